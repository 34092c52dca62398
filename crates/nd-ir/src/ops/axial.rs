//! The ops that work along some axes.

use nd_core::{DType, KeepDims, Result};
use nd_ops::{NdArray, nn};

use super::settings::{distinct, one_integer};
use super::{Cost, Rules, integers, take};
use crate::Dim;
use crate::fact::Facts;

#[derive(Clone, Debug)]
pub enum Axial {
    /// x, axes. No axes are none, not all.
    Reduce {
        how: Reduction,
        keeps_axes: bool,
    },
    /// x, axis. It passes over NaN.
    ArgReduce {
        is_max: bool,
        dtype: DType,
    },
    Softmax {
        axis: isize,
        is_log: bool,
    },
    CumulativeSum {
        axis: isize,
    },
    /// The order is stable, and the result is `i64`.
    ArgSort {
        axis: isize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Prod,
    Mean,
    Min,
    Max,
    Any,
    All,
    Norm2,
    /// The standard deviation, with a divisor of one less than the count.
    Std,
}

impl Rules for Axial {
    fn dtype(&self, inputs: Facts<'_>) -> Option<DType> {
        match self {
            Self::Reduce { how: Reduction::Any | Reduction::All, .. } => Some(DType::Bool),
            Self::Reduce { .. } | Self::Softmax { .. } | Self::CumulativeSum { .. } => {
                inputs.dtype(0)
            }
            Self::ArgReduce { dtype, .. } => Some(*dtype),
            Self::ArgSort { .. } => Some(DType::I64),
        }
    }

    fn shape(&self, inputs: Facts<'_>) -> Result<Vec<Dim>> {
        let mut shape = inputs.shape(0)?.to_vec();
        match self {
            Self::Reduce { keeps_axes, .. } => {
                for axis in distinct(&inputs.integers(1)?, shape.len())?.into_iter().rev() {
                    shape.splice(axis..=axis, keeps_axes.then_some(Dim::Fixed(1)));
                }
            }
            Self::ArgReduce { .. } => _ = shape.remove(inputs.axis(1, shape.len())?),
            Self::Softmax { .. } | Self::CumulativeSum { .. } | Self::ArgSort { .. } => {}
        }
        Ok(shape)
    }

    fn is_setting(&self, index: usize, _: usize) -> bool {
        index > 0
    }

    fn mixes(&self, inputs: Facts<'_>, _: usize, axis: usize) -> bool {
        match *self {
            Self::Reduce { .. } | Self::ArgReduce { .. } => false,
            Self::Softmax { axis: own, .. }
            | Self::CumulativeSum { axis: own }
            | Self::ArgSort { axis: own } => inputs.is_axis(own, axis),
        }
    }

    fn cost(&self, _: &[NdArray], _: &[usize]) -> Cost {
        Cost::PLAIN
    }

    fn eval(&self, inputs: &[NdArray]) -> Result<NdArray> {
        let only = || take(inputs).map(|[x]| x);
        match *self {
            Self::Reduce { how, keeps_axes } => {
                take(inputs).and_then(|[x, axes]| how.eval(x, axes, keeps_axes))
            }
            Self::ArgReduce { is_max, dtype } => {
                let [x, axis] = take(inputs)?;
                let worst = if is_max { f64::NEG_INFINITY } else { f64::INFINITY };
                let x = match x.dtype().is_float() && x.norm_max(..)?.item::<f64>()?.is_nan() {
                    true => &x.is_nan()?.select(worst, x)?,
                    false => x,
                };
                let axis = one_integer(axis)?;
                if is_max { x.argmax(axis) } else { x.argmin(axis) }?.cast_checked(dtype)
            }
            Self::Softmax { axis, is_log: false } => nn::softmax(only()?, axis),
            Self::Softmax { axis, is_log: true } => nn::log_softmax(only()?, axis),
            Self::CumulativeSum { axis } => only().and_then(|x| x.cumsum(axis)?.cast(x.dtype())),
            Self::ArgSort { axis } => only()?.argsort(axis),
        }
    }
}

impl Reduction {
    fn eval(self, x: &NdArray, list: &NdArray, keeps_axes: bool) -> Result<NdArray> {
        let list = distinct(&integers(list)?, x.rank())?;
        let (axes, is_test) = (KeepDims(&list), matches!(self, Self::Any | Self::All));
        if list.is_empty() {
            return x.cast(if is_test { DType::Bool } else { x.dtype() });
        }
        let count: usize = list.iter().map(|&axis| x.shape()[axis]).product();
        let result = match self {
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
                x.device().full(x.any(axes)?.shape(), start, x.dtype())
            }
            Self::Min => x.min(axes),
            Self::Max => x.max(axes),
            Self::Any => x.any(axes),
            Self::All => x.all(axes),
            Self::Norm2 => x.norm2(axes),
            Self::Std => x.std(axes),
        }?;
        let result = if is_test { result } else { result.cast(x.dtype())? };
        if keeps_axes { Ok(result) } else { result.squeeze(&list) }
    }
}
