//! The ops that shift and scale by statistics.

use nd_core::{DType, Result};
use nd_ops::cnn::{self, Channels};
use nd_ops::{NdArray, nn};

use super::elementwise::along;
use super::{Cost, Rules, miscounted, take};
use crate::fact::Facts;
use crate::{Dim, bulk};

#[derive(Clone, Debug)]
pub enum Normalization {
    /// x, mean, variance, gain, bias.
    Batch { axis: isize, epsilon: f64 },
    /// x, perhaps a gain, and then perhaps a bias. It works along the last axis.
    Layer { epsilon: f64 },
    /// x, with its channels last.
    LocalResponse { radius: usize, bias: f64, alpha: f64, beta: f64 },
}

impl Rules for Normalization {
    fn dtype(&self, inputs: Facts<'_>) -> Option<DType> {
        inputs.dtype(0)
    }

    fn shape(&self, inputs: Facts<'_>) -> Result<Vec<Dim>> {
        inputs.shape(0).map(Vec::from)
    }

    fn is_setting(&self, _: usize, _: usize) -> bool {
        false
    }

    fn mixes(&self, inputs: Facts<'_>, index: usize, axis: usize) -> bool {
        let own = match *self {
            Self::Batch { axis, .. } => axis,
            Self::Layer { .. } | Self::LocalResponse { .. } => -1,
        };
        index > 0 || inputs.is_axis(own, axis)
    }

    fn cost(&self, _: &[NdArray], result: &[usize]) -> Cost {
        match *self {
            Self::Batch { .. } | Self::Layer { .. } => Cost::PLAIN,
            Self::LocalResponse { radius, .. } => {
                let neighbours = radius.min(result.last().copied().unwrap_or(0));
                Cost { work: bulk(result) * neighbours as f64, ..Cost::PLAIN }
            }
        }
    }

    fn eval(&self, inputs: &[NdArray]) -> Result<NdArray> {
        match *self {
            Self::Batch { axis, epsilon } => {
                let [x, mean, variance, gain, bias] = take(inputs)?;
                let scale = batch_norm_scale(variance, gain, epsilon)?;
                let spread = |vector| along(vector, x, axis);
                let result = (x.lazy() - spread(mean)?) * spread(&scale)? + spread(bias)?;
                result.eval()?.cast(x.dtype())
            }
            Self::Layer { epsilon } => match inputs {
                [x, rest @ ..] => nn::layer_norm(x, rest.first(), rest.get(1), epsilon, -1),
                _ => Err(miscounted(inputs)),
            },
            Self::LocalResponse { radius, bias, alpha, beta } => {
                let [x] = take(inputs)?;
                cnn::local_response_norm(x, radius, bias, alpha, beta, Channels::Last)
            }
        }
    }
}

/// What batch normalization multiplies by, once it has taken off the mean.
pub(crate) fn batch_norm_scale(
    variance: &NdArray,
    gain: &NdArray,
    epsilon: f64,
) -> Result<NdArray> {
    (gain / (variance.lazy() + epsilon).sqrt()).eval()
}
