//! The fields that only one class of layer or vertex has.

use nd_core::{DType, INFER, Order, Result, bail, error};
use nd_ops::NdArray;

use super::Class;
use super::layer::layer;
use super::window::{axes_of, each_axis, pool, widths, window};
use crate::config::json::Json;
use crate::config::{Activation, Combine, Kind, Settings};

/// The paper has 3. Each round costs as much as the layer, so a file could otherwise stall us.
const MOST_ROUTINGS: usize = 1000;

pub(super) fn kind(class: &str, fields: &Settings) -> Result<Kind> {
    use Kind::*;
    let axes = axes_of(class);
    let is_set = |key| fields.flag(key).map(|flag| flag == Some(true));
    let positive = |key| each_axis(fields, key, 1, 1).map(|sizes| sizes[0]);
    let inner = |key| layer(fields.need(key)?).map(Box::new);
    let heads = || fields.size("nheads").map(|heads| heads.unwrap_or(1).max(1));
    let gates = || {
        let saved = fields.activation("gateActivationFn");
        saved.map(|saved| saved.unwrap_or(crate::config::Activation::Sigmoid))
    };
    Ok(match class {
        "DenseLayer" | "OutputLayer" => Dense { has_layer_norm: is_set("hasLayerNorm")? },
        "CenterLossOutputLayer" => CenterLossOutput,
        "AutoEncoder" | "RBM" => AutoEncoder,
        "VariationalAutoencoder" => variational(fields)?,
        "OCNNOutputLayer" => OneClassOutput { hidden: fields.need("hiddenSize")? },
        "ElementWiseMultiplicationLayer" => ElementWiseMultiplication,
        "EmbeddingLayer" => Embedding,
        "EmbeddingSequenceLayer" => EmbeddingSequence,
        "ActivationLayer" => Activation,
        "PReLULayer" => PRelu { shape: slopes_shape(fields)? },
        "LossLayer" => Loss,
        "RnnLossLayer" | "CnnLossLayer" | "Cnn3DLossLayer" => SpatialLoss { axes },
        "DropoutLayer" | "IdentityLayer" | "PreprocessorVertex" => Identity,
        "BatchNormalization" => BatchNorm {
            epsilon: fields.need("eps")?,
            locked: match is_set("lockGammaBeta")? {
                true => Some((fields.need("gamma")?, fields.need("beta")?)),
                false => None,
            },
            has_log_std: is_set("useLogStd")?,
        },
        "LocalResponseNormalization" => LocalResponseNorm {
            radius: fields.need::<f64>("n")? as usize / 2,
            k: fields.need("k")?,
            alpha: fields.need("alpha")?,
            beta: fields.need("beta")?,
        },

        "ConvolutionLayer" | "Convolution1DLayer" | "Convolution3D" => {
            Convolution { window: window(fields, axes)? }
        }
        "Deconvolution2D" | "Deconvolution3D" => Deconvolution { window: window(fields, axes)? },
        "DepthwiseConvolution2D" => DepthwiseConvolution {
            window: window(fields, 2)?,
            multiplier: positive("depthMultiplier")?,
        },
        "SeparableConvolution2D" => SeparableConvolution {
            window: window(fields, 2)?,
            multiplier: positive("depthMultiplier")?,
        },
        "LocallyConnected1D" | "LocallyConnected2D" => LocallyConnected {
            window: window(fields, axes)?,
            input_space: each_axis(fields, "inputSize", axes, 1)?,
            output_space: each_axis(fields, "outputSize", axes, 1)?,
        },
        "SubsamplingLayer" | "Subsampling1DLayer" | "Subsampling3DLayer" => Pooling {
            window: window(fields, axes)?,
            pool: pool(
                fields,
                axes < 3 && fields.flag("avgPoolIncludePadInDivisor")? != Some(false),
            )?,
        },
        "GlobalPoolingLayer" => GlobalPooling {
            pool: pool(fields, false)?,
            axes: fields.get("poolingDimensions")?,
            keeps_axes: fields.flag("collapseDimensions")? == Some(false),
        },
        "Upsampling1D" | "Upsampling2D" | "Upsampling3D" => {
            Upsampling { scales: each_axis(fields, "size", axes, 1)? }
        }
        "ZeroPaddingLayer" | "ZeroPadding1DLayer" | "ZeroPadding3DLayer" => {
            ZeroPadding { widths: widths(fields, "padding", axes)? }
        }
        "Cropping1D" | "Cropping2D" | "Cropping3D" => {
            Cropping { widths: widths(fields, "cropping", axes)? }
        }
        "SpaceToDepthLayer" => SpaceToDepth { block: positive("blockSize")? },
        "SpaceToBatchLayer" => SpaceToBatch {
            block: each_axis(fields, "blocks", 2, 1)?,
            padding: widths(fields, "padding", 2)?,
        },
        "Yolo2OutputLayer" => Yolo2Output {
            priors: priors(fields.need("boundingBoxes")?)
                .map_err(|error| error.within("boundingBoxes"))?,
        },

        "LSTM" | "GravesLSTM" => Lstm { gate_activation: gates()?, has_peepholes: class != "LSTM" },
        "GravesBidirectionalLSTM" => GravesBidirectionalLstm { gate_activation: gates()? },
        "SimpleRnn" => SimpleRnn { has_layer_norm: is_set("hasLayerNorm")? },
        "RnnOutputLayer" => RnnOutput,
        "RepeatVector" => RepeatVector { steps: positive("n")? },
        "MaskLayer" => Mask,

        "Bidirectional" => Bidirectional {
            forward: inner("fwd")?,
            backward: inner("bwd")?,
            mode: combine(fields.need("mode")?)?,
        },
        "LastTimeStep" => LastTimeStep { layer: inner("underlying")? },
        "TimeDistributed" => TimeDistributed { layer: inner("underlying")? },
        "MaskZeroLayer" => MaskZero {
            layer: inner("underlying")?,
            value: fields.get("maskingValue")?.unwrap_or(0.0),
        },
        "FrozenLayer" | "FrozenLayerWithBackprop" => {
            Frozen { layer: inner(if fields.has("underlying") { "underlying" } else { "layer" })? }
        }

        "SelfAttentionLayer" => SelfAttention { heads: heads()? },
        "LearnedSelfAttentionLayer" => LearnedSelfAttention { heads: heads()? },
        "RecurrentAttentionLayer" => RecurrentAttention { heads: heads()? },
        "AttentionVertex" => Attention { heads: heads()? },
        "PrimaryCapsules" => PrimaryCapsules {
            window: window(fields, 2)?,
            capsules: positive("capsules")?,
            dimensions: positive("capsuleDimensions")?,
        },
        "CapsuleLayer" => Capsules {
            capsules: positive("capsules")?,
            dimensions: positive("capsuleDimensions")?,
            routings: match positive("routings")? {
                routings @ ..=MOST_ROUTINGS => routings,
                more => bail!(Limit, "{more} routings are above the limit of {MOST_ROUTINGS}"),
            },
        },
        "CapsuleStrengthLayer" => CapsuleStrength,

        "MergeVertex" => Merge { axis: fields.size("mergeAxis")?.unwrap_or(1) },
        "ElementWiseVertex" => ElementWise { mode: combine(fields.need("op")?)? },
        "SubsetVertex" => Subset { first: fields.need("from")?, last: fields.need("to")? },
        "StackVertex" => Stack,
        "UnstackVertex" => Unstack { part: fields.need("from")?, parts: positive("stackSize")? },
        "ScaleVertex" => Scale { factor: fields.need("scaleFactor")? },
        "ShiftVertex" => Shift { offset: fields.need("shiftFactor")? },
        "ReshapeVertex" => Reshape {
            shape: new_shape(fields.need("newShape")?)?,
            mask_shape: fields.get("maskShape")?.map(new_shape).transpose()?,
            order: if fields.text("reshapeOrder")? == Some("f") { Order::F } else { Order::C },
        },
        "PoolHelperVertex" => PoolHelper,
        "L2Vertex" => L2Distance,
        "L2NormalizeVertex" => L2Normalize {
            axes: fields.get("dimension")?.unwrap_or_default(),
            epsilon: fields.need("eps")?,
        },
        "LastTimeStepVertex" => LastStep { mask_of: fields.get("maskArrayInputName")? },
        "ReverseTimeSeriesVertex" => ReverseTime { mask_of: fields.get("maskArrayInputName")? },
        "DuplicateToTimeSeriesVertex" => DuplicateToTimeSeries { like: fields.need("inputName")? },
        _ => Unknown,
    })
}

fn combine(name: &str) -> Result<Combine> {
    Ok(match name {
        "CONCAT" => Combine::Concat,
        "ADD" | "Add" => Combine::Add,
        "Subtract" => Combine::Subtract,
        "MUL" | "Product" => Combine::Product,
        "AVERAGE" | "Average" => Combine::Average,
        "Max" => Combine::Max,
        other => bail!(Format, "the mode {other:?} is unknown"),
    })
}

fn new_shape(sizes: Vec<i64>) -> Result<Vec<usize>> {
    let size = |&size: &i64| match size {
        -1 => Ok(INFER),
        _ => size.try_into().map_err(|_| error!(Format, "{sizes:?} is no shape")),
    };
    sizes.iter().map(size).collect()
}

fn slopes_shape(fields: &Settings) -> Result<Vec<usize>> {
    let mut shape: Vec<usize> = fields.need("inputShape")?;
    for axis in fields.sizes("sharedAxes")?.unwrap_or_default() {
        if !(1..=shape.len()).contains(&axis) {
            bail!(Format, "sharedAxes: expected axes from 1 to {}, but found {axis}", shape.len());
        }
        shape[axis - 1] = 1;
    }
    Ok(shape)
}

fn priors(json: &Json) -> Result<Vec<[f64; 2]>> {
    let boxes = NdArray::from(nd_io::json::read(json.to_string().as_bytes())?);
    if boxes.is_empty() || !matches!(boxes.shape(), [_, 2]) {
        bail!(Format, "expected the shape [boxes, 2], but found {:?}", boxes.shape());
    }
    Ok(boxes.cast(DType::F64)?.to_vec()?.as_chunks().0.to_vec())
}

fn variational(fields: &Settings) -> Result<Kind> {
    Ok(Kind::VariationalAutoencoder {
        encoder: fields.need("encoderLayerSizes")?,
        decoder: fields.need("decoderLayerSizes")?,
        latent_activation: fields.activation("pzxActivationFn")?.unwrap_or(Activation::Identity),
        reconstruction_size: parameters_of(
            &fields.need("outputDistribution")?,
            fields.need("nin")?,
        )?,
    })
}

/// How many numbers describe a distribution over `size` values.
fn parameters_of(distribution: &Class, size: usize) -> Result<usize> {
    match distribution.name.trim_end_matches("ReconstructionDistribution") {
        "Gaussian" => Ok(2 * size),
        "Bernoulli" | "Exponential" | "LossFunctionWrapper" | "LossWrapper" => Ok(size),
        "Composite" => {
            let parts: Vec<Class> = distribution.fields.need("reconstructionDistributions")?;
            let sizes: Vec<usize> = distribution.fields.need("distributionSizes")?;
            parts.iter().zip(sizes).map(|(part, size)| parameters_of(part, size)).sum()
        }
        _ => bail!(Unsupported, "the distribution {} is unknown", distribution.full_name),
    }
}
