//! What the ops compute.

use nd_core::{DType, KeepDims, Result, bail};
use nd_ops::cnn::{self, Channels};
use nd_ops::{NdArray, math, nn};

use super::arrange::{axes, axis_of, distinct, one_axis, pairs, sizes};
use super::op::{Binary, Op, Reduction, dropped_bits};
use super::result_shape::{broadcast, result_shape};
use super::{blocks, pool, resize, windows};

impl Op {
    pub(crate) fn apply(&self, inputs: Vec<NdArray>) -> Result<NdArray> {
        self.compute(&inputs).or_else(|error| {
            // These ops refuse some shapes for which there is just nothing to compute.
            let may_be_empty =
                matches!(self, Self::Conv { .. } | Self::ConvTransposed(_) | Self::Gather)
                    || matches!(self, Self::Pool { .. } | Self::MaxPool { .. });
            let shapes: Vec<_> = inputs.iter().map(NdArray::shape).collect();
            match result_shape(self, &shapes, |index| inputs.get(index), 1) {
                Some(shape) if may_be_empty && shape.contains(&0) => {
                    NdArray::zeros(shape, inputs[0].dtype())
                }
                _ => Err(error),
            }
        })
    }

    fn compute(&self, inputs: &[NdArray]) -> Result<NdArray> {
        match (self, inputs) {
            (Self::Constant(value), []) => Ok(value.clone()),
            (Self::Unary(op), [x]) => x.apply(*op),
            (Self::Activation(function), [x]) => function.lazy(x.lazy()).eval(),
            (Self::Binary(op), [a, b]) => op.apply(a, b),
            (Self::Cast(dtype), [x]) => x.cast(*dtype),
            (Self::Narrow(dtype), [x]) => x.cast_checked(*dtype),
            (Self::Truncate(dtype), [x]) => truncate(x, *dtype),
            (Self::Check(check), [x]) => check.apply(x).map(|()| x.clone()),
            (Self::Select { by_rows }, [condition, chosen, otherwise]) => {
                let is_of_rows = *by_rows && condition.rank() == 1 && chosen.rank() > 1;
                let condition = if is_of_rows { &along(condition, chosen, 0)? } else { condition };
                condition.select(chosen, otherwise)
            }
            (Self::Reduce { how, keeps_axes }, [x, list]) => how.apply(x, list, *keeps_axes),
            (Self::ArgReduce { is_max, dtype }, [x, axis]) => {
                let (axis, worst) =
                    (one_axis(axis)?, if *is_max { -1.0 } else { 1.0 } * f64::INFINITY);
                // TensorFlow passes over NaN.
                let x = match x.dtype().is_float() && x.norm_max(..)?.item::<f64>()?.is_nan() {
                    true => &x.is_nan()?.select(worst, x)?,
                    false => x,
                };
                if *is_max { x.argmax(axis) } else { x.argmin(axis) }?.cast_checked(*dtype)
            }
            (Self::Softmax { axis, is_log: false }, [x]) => nn::softmax(x, *axis),
            (Self::Softmax { axis, is_log: true }, [x]) => nn::log_softmax(x, *axis),
            (Self::MatMul { transposes }, [a, b]) => {
                matrices(a, transposes[0])?.matmul(&matrices(b, transposes[1])?)
            }
            (Self::BiasAdd { axis }, [x, bias]) => x.try_add(along(bias, x, *axis)?),
            (Self::BatchNorm { axis, epsilon }, [x, mean, variance, gain, bias]) => {
                let (scale, shift) = normalizing([mean, variance, gain, bias], *epsilon)?;
                let result = x.lazy() * along(&scale, x, *axis)? + along(&shift, x, *axis)?;
                result.eval()?.cast(x.dtype())
            }
            (&Self::LocalResponseNorm { radius, bias, alpha, beta }, [x]) => {
                cnn::local_response_norm(x, radius, bias, alpha, beta, Channels::Last)
            }

            (Self::Conv { slide, is_depthwise }, [x, weights]) => {
                let filters = windows::Filters::new(weights, *is_depthwise)?;
                sums_as(filters.conv(slide, None, x)?.apply(x)?, x.dtype())
            }
            (Self::ConvTransposed(slide), [x, weights, shape]) => {
                sums_as(windows::conv_transposed(x, weights, sizes(shape)?, slide)?, x.dtype())
            }
            (Self::Pool { how, kernel, slide }, [x]) => pool::pool(x, *how, kernel, slide),
            (Self::MaxPool { padding, channels }, [_, kernel, strides]) => {
                pool::max_pool([kernel, strides], padding, *channels)?.compute(&inputs[..1])
            }
            (&Self::MaxOfChannels(width), [x]) => pool::max_of_channels(x, width),
            (&Self::Resize { filter, grid }, [x, new]) => {
                resize::resize(x, &sizes(new)?, filter, grid)
            }
            (Self::SpaceToBatch, [x, block, padding]) => {
                blocks::space_to_batch(x, &sizes(block)?, &pairs(padding)?)
            }
            (Self::BatchToSpace, [x, block, crops]) => {
                blocks::batch_to_space(x, &sizes(block)?, &pairs(crops)?)
            }
            (&Self::SpaceToDepth { block, channels }, [x]) => {
                cnn::space_to_depth(x, block, channels)
            }
            (&Self::DepthToSpace { block, channels }, [x]) => {
                cnn::depth_to_space(x, block, channels)
            }
            _ => self.arrange(inputs),
        }
    }
}

/// Integers are convolved as floats, and then wrap as their own sums would.
fn sums_as(sums: NdArray, dtype: DType) -> Result<NdArray> {
    if dtype.is_integer() { sums.cast(DType::I64)?.cast(dtype) } else { Ok(sums) }
}

fn truncate(x: &NdArray, dtype: DType) -> Result<NdArray> {
    let Some(bits) = dropped_bits(x.dtype(), dtype) else { return x.cast(dtype) };
    let cleared = match x.dtype() {
        DType::F64 => x.map(|x: f64| f64::from_bits(x.to_bits() >> bits << bits))?,
        _ => x.map(|x: f32| f32::from_bits(x.to_bits() >> bits << bits))?,
    };
    // A NaN may have no other bit set than those.
    x.is_nan()?.select(x, cleared)?.cast(dtype)
}

/// Batch normalization as a scale and a shift, from its mean, variance, gain and bias.
pub(crate) fn normalizing(
    [mean, variance, gain, bias]: [&NdArray; 4],
    epsilon: f64,
) -> Result<(NdArray, NdArray)> {
    let scale = (gain / (variance.lazy() + epsilon).sqrt()).eval()?;
    let shift = (bias - mean.lazy() * &scale).eval()?;
    Ok((scale, shift))
}

/// A vector, shaped to broadcast along one axis of `x`.
fn along(vector: &NdArray, x: &NdArray, axis: isize) -> Result<NdArray> {
    let axis = axis_of(axis, x.rank())?;
    if ![1, x.shape()[axis]].contains(&vector.len()) {
        bail!(
            Shape,
            "the shape {:?} does not match axis {axis} of {:?}",
            vector.shape(),
            x.shape()
        );
    }
    let mut shape = vec![1; x.rank() - axis];
    shape[0] = vector.len();
    vector.reshape(shape)
}

pub(crate) fn matrices(x: &NdArray, is_transposed: bool) -> Result<NdArray> {
    if x.rank() < 2 {
        bail!(Shape, "the shape {:?} is no matrix", x.shape());
    }
    if is_transposed { x.swap_axes(-1, -2) } else { Ok(x.clone()) }
}

impl Binary {
    fn apply(self, a: &NdArray, b: &NdArray) -> Result<NdArray> {
        match self {
            Self::Add => a.try_add(b),
            Self::Sub => a.try_sub(b),
            Self::Mul => a.try_mul(b),
            Self::Div => a.try_div(b),
            // The rounded quotient is rounded down, so 1 by 0.1 is 10.
            Self::FloorDiv if a.dtype().is_float() => a.try_div(b)?.floor(),
            Self::FloorDiv => a.floor_div(b),
            Self::FloorMod => a.floor_mod(b),
            Self::Pow => a.pow(b),
            Self::Minimum => a.minimum(b),
            Self::Maximum => a.maximum(b),
            Self::SquaredDifference => math::squared_difference(a, b),
            Self::And => a.try_and(b),
            Self::Or => a.try_or(b),
            Self::EqualOrFalse | Self::NotEqualOrTrue
                if broadcast(a.shape(), b.shape(), 1).is_none() =>
            {
                Ok(NdArray::scalar(self == Self::NotEqualOrTrue))
            }
            Self::Equal | Self::EqualOrFalse => a.equal(b),
            Self::NotEqual | Self::NotEqualOrTrue => a.not_equal(b),
            Self::Less => a.less(b),
            Self::LessEqual => a.less_equal(b),
            Self::Greater => a.greater(b),
            Self::GreaterEqual => a.greater_equal(b),
        }
    }
}

impl Reduction {
    fn apply(self, x: &NdArray, list: &NdArray, keeps_axes: bool) -> Result<NdArray> {
        let list = distinct(&axes(list)?, x.rank())?;
        let (axes, is_test) = (KeepDims(&list), matches!(self, Self::Any | Self::All));
        let count: usize = list.iter().map(|&axis| x.shape()[axis]).product();
        let result = match self {
            _ if list.is_empty() => return x.cast(if is_test { DType::Bool } else { x.dtype() }),
            Self::Sum => x.sum(axes),
            Self::Prod => x.prod(axes),
            Self::Mean if x.dtype().is_integer() => x.sum(axes)?.try_div(count.max(1)),
            Self::Mean => x.mean(axes),
            Self::Min | Self::Max if count == 0 => {
                let (lowest, highest) = match x.dtype().is_float() {
                    true => (f64::NEG_INFINITY.into(), f64::INFINITY.into()),
                    false => x.dtype().limits()?.into_inner(),
                };
                let start = if self == Self::Min { highest } else { lowest };
                NdArray::full(x.any(axes)?.shape(), start, x.dtype())
            }
            Self::Min => x.min(axes),
            Self::Max => x.max(axes),
            Self::Any => x.any(axes),
            Self::All => x.all(axes),
        }?;
        let result = if is_test { result } else { result.cast(x.dtype())? };
        if keeps_axes { Ok(result) } else { result.squeeze(&list) }
    }
}
