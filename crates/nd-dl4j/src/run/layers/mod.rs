//! Preparing each kind of layer.

mod attention;
mod capsules;
mod convolution;
mod dense;
mod local;
mod norm;
mod pooling;
mod recurrent;
mod resize;
mod time;
mod vertices;
mod window;
mod wrappers;
mod yolo;

use nd_core::{Result, bail, error};
use nd_ops::{NdArray, nn};

pub(super) use self::norm::Affine;
use super::shapes::masked;
use super::{Forward, Signal, on_signal, on_values};
use crate::Call;
use crate::config::{Activation, Combine, Kind, Layer};
use crate::parameters::Parameters;
use crate::saved::Contents;

/// What a layer is prepared from.
#[derive(Clone, Copy)]
pub(super) struct Recipe<'a> {
    pub layer: &'a Layer,
    /// On the device, and in the dtype of the work.
    pub parameters: &'a Parameters,
    pub saved: &'a Contents,
    /// DL4J's LSTMs ignore a mask, unless one of two wrappers hands it to them.
    pub is_mask_forced: bool,
}

impl<'a> Recipe<'a> {
    fn get(&self, name: &str) -> Result<&'a NdArray> {
        self.parameters.get(name)
    }

    fn bias(&self) -> Option<&'a NdArray> {
        self.parameters.find("b")
    }

    fn activation(&self) -> Result<Function> {
        Function::new(&self.layer.activation)
    }

    /// Prepares a layer within this one.
    fn prepare_inner(self, layer: &'a Layer) -> Result<Forward> {
        let layer = layer.thawed();
        expect_input_count(layer, 1)?;
        prepare(Self { layer, ..self }, Tail { norm: None, activation: &layer.activation })
    }
}

/// What follows the product of a convolution or a dense layer: its own activation, or a chain.
pub(super) struct Tail<'a> {
    pub norm: Option<Affine>,
    pub activation: &'a Activation,
}

/// An activation that is known to run.
#[derive(Clone)]
enum Function {
    Identity,
    ElementWise(nn::Activation),
    Softmax,
}

impl Function {
    fn new(activation: &Activation) -> Result<Self> {
        Ok(match activation.element_wise()? {
            Some(nn::Activation::Identity) => Self::Identity,
            Some(function) => Self::ElementWise(function),
            None => Self::Softmax,
        })
    }

    fn apply(&self, x: NdArray) -> Result<NdArray> {
        match self {
            Self::Identity => Ok(x),
            Self::ElementWise(function) => function.apply(&x),
            Self::Softmax => nn::softmax(&x, -1),
        }
    }

    /// Products can apply this one as they write.
    fn is_relu(&self) -> bool {
        matches!(self, Self::ElementWise(nn::Activation::Relu))
    }
}

pub(super) fn expect_input_count(layer: &Layer, count: usize) -> Result<()> {
    let expected = match layer.kind {
        Kind::L2Distance | Kind::ElementWise { mode: Combine::Subtract } => 2,
        Kind::Attention { .. } => 3,
        Kind::Merge { .. } | Kind::ElementWise { .. } | Kind::Stack | Kind::Unknown => count,
        _ => 1,
    };
    if count != expected {
        bail!(Format, "expected {expected} of its vertexInputs, but found {count}");
    }
    Ok(())
}

pub(super) fn prepare(recipe: Recipe, tail: Tail) -> Result<Forward> {
    use Kind::*;
    let channels = recipe.layer.channels;
    Ok(match &recipe.layer.kind {
        Dense { .. } | CenterLossOutput | AutoEncoder => dense::dense(recipe, tail)?,
        RnnOutput => dense::each_step(recipe)?,
        VariationalAutoencoder { encoder, latent_activation, .. } => {
            dense::latent_mean(recipe, encoder.len(), latent_activation)?
        }
        OneClassOutput { .. } => dense::one_class(recipe)?,
        ElementWiseMultiplication => dense::element_wise(recipe)?,
        Embedding | EmbeddingSequence => dense::embedding(recipe)?,
        Activation => {
            let function = recipe.activation()?;
            on_values(move |x, _| function.apply(x))
        }
        PRelu { shape } => dense::prelu(recipe, shape.clone())?,
        Loss => dense::loss(recipe)?,
        SpatialLoss { axes } => dense::spatial_loss(recipe, *axes)?,
        Identity => on_values(|x, _| Ok(x)),
        Mask => on_signal(move |x, _| {
            Ok(Signal { values: masked(x.values, x.mask.as_ref(), channels)?, ..x })
        }),
        BatchNorm { .. } => norm::batch(recipe)?,
        &LocalResponseNorm { radius, k, alpha, beta } => {
            norm::local_response(channels, radius, [k, alpha, beta])
        }

        Convolution { window }
        | Deconvolution { window }
        | DepthwiseConvolution { window, .. }
        | SeparableConvolution { window, .. } => convolution::prepare(recipe, window, tail)?,
        LocallyConnected { window, input_space, output_space } => {
            local::prepare(recipe, window, input_space, output_space)?
        }
        Pooling { window, pool } => pooling::windowed(window, *pool, channels)?,
        GlobalPooling { pool, axes, keeps_axes } => {
            pooling::global(*pool, axes.clone(), *keeps_axes)
        }
        Upsampling { scales } => resize::upsample(scales.clone(), channels),
        ZeroPadding { widths } => resize::pad(widths.clone(), channels),
        Cropping { widths } => resize::crop(widths.clone(), channels),
        PoolHelper => resize::crop(vec![(1, 0); 2], channels),
        SpaceToDepth { block } => resize::space_to_depth(*block, channels),
        SpaceToBatch { block, padding } => {
            resize::space_to_batch(block.clone(), padding.clone(), channels)
        }
        Yolo2Output { priors } => yolo::prepare(priors, channels)?,

        Lstm { gate_activation, .. } => recurrent::lstm(recipe, gate_activation)?,
        GravesBidirectionalLstm { gate_activation } => {
            recurrent::both_ways(recipe, gate_activation)?
        }
        SimpleRnn { .. } => recurrent::simple(recipe)?,
        RepeatVector { steps } => time::repeat(*steps, channels),
        DuplicateToTimeSeries { like } => time::duplicate(input_number(recipe, like)?),
        LastStep { mask_of } => time::last_step(mask_number(recipe, mask_of)?),
        ReverseTime { mask_of } => time::reverse(mask_number(recipe, mask_of)?),

        Bidirectional { forward, backward, mode } => {
            wrappers::bidirectional(recipe, [forward, backward], *mode)?
        }
        LastTimeStep { layer } => wrappers::last_time_step(recipe, layer)?,
        TimeDistributed { layer } => wrappers::time_distributed(recipe, layer)?,
        MaskZero { layer, value } => wrappers::mask_zero(recipe, layer, *value)?,
        Frozen { layer } => recipe.prepare_inner(layer)?,

        SelfAttention { .. } => attention::own(recipe)?,
        LearnedSelfAttention { .. } => attention::learned(recipe)?,
        RecurrentAttention { .. } => attention::recurrent(recipe)?,
        Attention { .. } => attention::vertex(recipe)?,
        PrimaryCapsules { window, capsules, dimensions } => {
            capsules::primary(recipe, window, [*capsules, *dimensions])?
        }
        Capsules { capsules, dimensions, routings } => {
            capsules::routed(recipe, [*capsules, *dimensions], *routings)?
        }
        CapsuleStrength => capsules::strength(),

        Merge { axis } => vertices::merge(*axis),
        ElementWise { mode } => vertices::element_wise(*mode),
        Subset { first, last } => vertices::subset(*first, *last),
        Stack => vertices::stack(),
        Unstack { part, parts } => vertices::unstack(*part, *parts),
        &Scale { factor } => on_values(move |x, _| (x.lazy() * factor).eval()),
        &Shift { offset } => on_values(move |x, _| (x.lazy() + offset).eval()),
        Reshape { shape, mask_shape, order } => {
            vertices::reshape(shape.clone(), mask_shape.clone(), *order)
        }
        L2Distance => vertices::distance(),
        L2Normalize { axes, epsilon } => vertices::normalize(axes.clone(), *epsilon),
        Unknown => custom(recipe)?,
    })
}

fn input_number(recipe: Recipe, name: &str) -> Result<usize> {
    let number = recipe.saved.config.inputs.iter().position(|own| own == name);
    number.ok_or_else(|| error!(Format, "the network has no input named {name:?}"))
}

fn mask_number(recipe: Recipe, name: &Option<String>) -> Result<Option<usize>> {
    name.as_deref().map(|name| input_number(recipe, name)).transpose()
}

fn custom(recipe: Recipe) -> Result<Forward> {
    let (layer, parameters) = (recipe.layer.clone(), recipe.parameters.clone());
    let Some(custom) = recipe.saved.customs.find(&layer.class).cloned() else {
        bail!(Unsupported, "the class {} is not built in", layer.class);
    };
    Ok(Box::new(move |first, others, _| {
        let inputs: Vec<_> = [&first].into_iter().chain(others).map(|x| x.values.clone()).collect();
        let call = Call {
            layer: &layer,
            parameters: &parameters,
            inputs: &inputs,
            mask: first.mask.as_ref(),
        };
        Ok(Signal { values: custom.forward(&call)?, ..first })
    }))
}
