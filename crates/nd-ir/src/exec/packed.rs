//! A product or a convolution whose weights are packed for its device.

use std::sync::OnceLock;

use nd_core::{ErrorKind, Result};
use nd_ops::cnn::Conv;
use nd_ops::nn::Linear;
use nd_ops::{Device, NdArray};

use crate::Value;
use crate::ops::{Geometry, Product, batch_norm_scale, grouped};
use crate::passes::fuse::{ChannelOp, FoldedWeights, Multiplication, Tail};

#[allow(clippy::large_enum_variant, reason = "it lives behind a pointer")]
pub(super) enum PackedLayer {
    Product(Linear),
    Conv(Conv),
    /// Its groups are not known, so it is packed for the channels of the first input that it takes.
    OpenConv {
        affine: Affine,
        geometry: Geometry,
        packed: OnceLock<Conv>,
    },
}

/// Weights whose first axis is that of the outputs, and a bias.
pub(super) struct Affine {
    weights: NdArray,
    bias: Option<NdArray>,
    is_scaled: bool,
}

impl Affine {
    fn scale(&mut self, factors: &NdArray) -> Result<()> {
        let factors = factors.flatten()?;
        self.weights = self.weights.transpose().try_mul(&factors)?.transpose();
        self.bias = self.bias.as_ref().map(|bias| bias.try_mul(&factors)).transpose()?;
        self.is_scaled = true;
        Ok(())
    }

    fn shift(&mut self, terms: &NdArray) -> Result<()> {
        let terms = terms.flatten()?.broadcast_to(self.weights.shape()[0])?;
        self.bias = Some(self.bias.take().map_or(Ok(terms.clone()), |bias| bias.try_add(&terms))?);
        Ok(())
    }

    fn has_overflowed(&self) -> bool {
        let is_finite = |x: &NdArray| x.is_finite().and_then(|each| each.all(..)?.item::<bool>());
        let mut arrays = self.bias.iter().chain([&self.weights]);
        self.is_scaled && !arrays.all(|array| is_finite(array).unwrap_or(false))
    }
}

impl PackedLayer {
    /// `array` gives each weight. The result is `None` if folding made one infinite.
    pub(super) fn new(
        layer: &FoldedWeights,
        array: impl Fn(Value) -> Result<NdArray>,
        device: Device,
    ) -> Result<Option<Self>> {
        let weights = match layer.kind {
            Multiplication::Product { is_transposed: false }
            | Multiplication::TransposedConv(_) => array(layer.weights)?.swap_axes(0, 1)?,
            Multiplication::Product { is_transposed: true } | Multiplication::Conv { .. } => {
                array(layer.weights)?
            }
        };
        let mut affine = Affine { weights, bias: None, is_scaled: false };
        for fold in &layer.folds {
            match *fold {
                ChannelOp::Add(terms) => affine.shift(&array(terms)?)?,
                ChannelOp::Sub(terms) => affine.shift(&array(terms)?.try_mul(-1)?)?,
                ChannelOp::Mul(factors) => affine.scale(&array(factors)?)?,
                ChannelOp::BatchNorm(operands, epsilon) => {
                    let [mean, variance, gain, bias] = operands.map(|it| array(it)?.flatten());
                    affine.shift(&mean?.try_mul(-1)?)?;
                    affine.scale(&batch_norm_scale(
                        &variance?,
                        &gain?,
                        f64::from_bits(epsilon),
                    )?)?;
                    affine.shift(&bias?)?;
                }
            }
        }
        if affine.has_overflowed() {
            return Ok(None);
        }
        affine.weights = affine.weights.to(device)?;
        affine.bias = affine.bias.map(|bias| bias.to(device)).transpose()?;
        let (weights, bias) = (&affine.weights, affine.bias.as_ref());
        Ok(Some(match &layer.kind {
            Multiplication::Product { .. } => {
                Self::Product(Linear::new(&weights.transpose(), bias)?)
            }
            Multiplication::Conv { geometry, channels: None } => {
                Self::OpenConv { affine, geometry: geometry.clone(), packed: OnceLock::new() }
            }
            Multiplication::Conv { geometry, channels } => {
                Self::Conv(grouped(weights, bias, geometry, *channels)?)
            }
            Multiplication::TransposedConv(geometry) => {
                Self::Conv(Conv::transposed(&weights.swap_axes(0, 1)?, bias, &geometry.window())?)
            }
        }))
    }

    /// `added` comes before the activation.
    pub(super) fn apply(
        &self,
        x: &NdArray,
        added: Option<&NdArray>,
        tail: Tail,
    ) -> Result<NdArray> {
        let relu = tail != Tail::None;
        let result = match self {
            Self::Product(linear) => {
                Product::check_matrices(x)?;
                if relu { linear.apply_relu(x) } else { linear.apply(x) }?
            }
            Self::Conv(conv) => convolve(conv, x, added, relu)?,
            Self::OpenConv { affine, geometry, packed } => {
                match packed.get().map(|conv| conv.apply_fused(x, added, relu)) {
                    Some(Ok(result)) => result,
                    Some(Err(error)) if error.kind() != ErrorKind::Shape => return Err(error),
                    _ => {
                        let channels = x.shape().get(geometry.channel_axis()).copied();
                        let bias = affine.bias.as_ref();
                        let conv = grouped(&affine.weights, bias, geometry, channels)?;
                        let result = convolve(&conv, x, added, relu)?;
                        packed.get_or_init(|| conv);
                        result
                    }
                }
            }
        };
        if tail == Tail::Relu6 { result.minimum(6) } else { Ok(result) }
    }
}

/// The sum may be larger than the convolution, which then is the one to broadcast.
fn convolve(conv: &Conv, x: &NdArray, added: Option<&NdArray>, relu: bool) -> Result<NdArray> {
    match (conv.apply_fused(x, added, relu), added) {
        (Err(error), Some(added)) if error.kind() == ErrorKind::Shape => {
            let sums = conv.apply(x)?.lazy() + added;
            if relu { sums.maximum(0) } else { sums }.eval()
        }
        (result, _) => result,
    }
}
