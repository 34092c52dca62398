//! A product or a convolution whose weights are packed for its device.

use std::sync::OnceLock;

use nd_core::{DType, ErrorKind, Result, f16};
use nd_ops::cnn::Conv;
use nd_ops::nn::{Activation, Linear};
use nd_ops::{Device, NdArray, Precision};

use crate::Value;
use crate::ops::{Geometry, Product, batch_norm_scale, groups};
use crate::passes::fuse::{ChannelOp, FoldedWeights, Multiplication};

#[allow(clippy::large_enum_variant, reason = "it lives behind a pointer")]
pub(super) enum PackedLayer {
    Product(Linear),
    Conv(Conv),
    /// Its groups are not known, so it is packed for the channels of the first input that it takes.
    OpenConv {
        affine: Affine,
        geometry: Geometry,
        precision: Precision,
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

    /// Packs a convolution for inputs with so many `channels`.
    fn conv(
        &self,
        geometry: &Geometry,
        channels: Option<usize>,
        precision: Precision,
    ) -> Result<Conv> {
        let (groups, window) = (groups(&self.weights, channels), geometry.window());
        Conv::for_model(&self.weights, self.bias.as_ref(), groups, &window, precision)
    }

    /// Whether folding has made a number infinite, or taken an output's weights out of the range of
    /// the `f16` that they will be rounded to.
    fn is_spoiled(&self, rounds_to_f16: bool) -> Result<bool> {
        if !self.is_scaled {
            return Ok(false);
        }
        let all = |each: NdArray| each.all(..)?.item::<bool>();
        for array in self.bias.iter().chain([&self.weights]) {
            if !all(array.is_finite()?)? {
                return Ok(true);
            }
        }
        if !rounds_to_f16 || self.weights.dtype() != DType::F32 || self.weights.is_empty() {
            return Ok(false);
        }
        let peaks = self.weights.norm_max(Vec::from_iter(1..self.weights.rank()))?;
        let is_normal =
            peaks.greater_equal(f16::MIN_POSITIVE)?.try_and(peaks.less_equal(f16::MAX)?)?;
        Ok(!all(is_normal.try_or(peaks.equal(0)?)?)?)
    }
}

impl PackedLayer {
    /// `array` gives each weight. The result is `None` if folding spoiled one.
    pub(super) fn new(
        layer: &FoldedWeights,
        array: impl Fn(Value) -> Result<NdArray>,
        device: Device,
        precision: Precision,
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
        if affine.is_spoiled(precision == Precision::F16 && device != Device::CPU)? {
            return Ok(None);
        }
        affine.weights = affine.weights.to(device)?;
        affine.bias = affine.bias.map(|bias| bias.to(device)).transpose()?;
        let (weights, bias) = (&affine.weights, affine.bias.as_ref());
        Ok(Some(match &layer.kind {
            Multiplication::Product { .. } => {
                Self::Product(Linear::with_precision(&weights.transpose(), bias, precision)?)
            }
            Multiplication::Conv { geometry, channels: None } => Self::OpenConv {
                affine,
                geometry: geometry.clone(),
                precision,
                packed: OnceLock::new(),
            },
            Multiplication::Conv { geometry, channels } => {
                Self::Conv(affine.conv(geometry, *channels, precision)?)
            }
            Multiplication::TransposedConv(geometry) => Self::Conv(Conv::transposed_for_model(
                &weights.swap_axes(0, 1)?,
                bias,
                &geometry.window(),
                precision,
            )?),
        }))
    }

    /// `added` comes before the activation.
    pub(super) fn apply(
        &self,
        x: &NdArray,
        added: Option<NdArray>,
        activation: &Activation,
    ) -> Result<NdArray> {
        match self {
            Self::Product(linear) => {
                Product::check_matrices(x)?;
                linear.apply_fused(x, added, activation)
            }
            Self::Conv(conv) => conv.apply_fused(x, added, activation),
            Self::OpenConv { affine, geometry, precision, packed } => {
                match packed.get().map(|conv| conv.apply_fused(x, added.clone(), activation)) {
                    Some(Err(error)) if error.kind() == ErrorKind::Shape => {}
                    Some(result) => return result,
                    None => {}
                }
                let channels = x.shape().get(geometry.channel_axis()).copied();
                let conv = affine.conv(geometry, channels, *precision)?;
                let result = conv.apply_fused(x, added, activation)?;
                packed.get_or_init(|| conv);
                Ok(result)
            }
        }
    }
}
