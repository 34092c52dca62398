//! The ops that work on one element of each input at a time.

use nd_core::internal::resolve_axis;
use nd_core::{DType, Result, Shape, UnaryOp, bail};
use nd_ops::nn::Activation;
use nd_ops::{Device, NdArray, math};

use super::{Cost, Rules, take};
use crate::Dim;
use crate::fact::{Facts, unknown};

#[derive(Clone, Debug)]
pub enum Elementwise {
    Unary(UnaryOp),
    Activation(Activation),
    Binary(Binary),
    Cast(DType),
    /// A cast of sizes or indices, which must fit.
    Narrow(DType),
    /// A cast between floats that rounds toward zero, for the pairs that [`dropped_bits`] knows.
    Truncate(DType),
    /// Condition, chosen, otherwise. With `by_rows`, a vector of conditions chooses whole rows.
    Select {
        by_rows: bool,
    },
    /// x, bias.
    BiasAdd {
        axis: isize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    FloorDiv,
    FloorMod,
    Pow,
    Minimum,
    Maximum,
    SquaredDifference,
    And,
    Or,
    Equal,
    NotEqual,
    /// Shapes that do not broadcast give one `false`.
    EqualOrFalse,
    /// Shapes that do not broadcast give one `true`.
    NotEqualOrTrue,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

impl Rules for Elementwise {
    fn dtype(&self, inputs: Facts<'_>) -> Option<DType> {
        match self {
            Self::Unary(op) => op.result_dtype(inputs.dtype(0)?).ok(),
            Self::Activation(_) | Self::BiasAdd { .. } => inputs.dtype(0),
            Self::Binary(op) if op.is_comparison() => Some(DType::Bool),
            Self::Binary(_) => inputs.dtype(0)?.promote(inputs.dtype(1)?).ok(),
            Self::Cast(dtype) | Self::Narrow(dtype) | Self::Truncate(dtype) => Some(*dtype),
            Self::Select { .. } => inputs.dtype(1),
        }
    }

    fn shape(&self, inputs: Facts<'_>) -> Result<Vec<Dim>> {
        let x = inputs.shape(0)?;
        match self {
            Self::Unary(_)
            | Self::Activation(_)
            | Self::Cast(_)
            | Self::Narrow(_)
            | Self::Truncate(_)
            | Self::BiasAdd { .. } => Ok(x.into()),
            Self::Binary(Binary::EqualOrFalse | Binary::NotEqualOrTrue) => {
                let y = inputs.shape(1)?;
                let is_sure = |(a, b): (&Dim, &Dim)| a == b || *a == 1 || *b == 1;
                match broadcast(x, y) {
                    Ok(shape) if x.iter().rev().zip(y.iter().rev()).all(is_sure) => Ok(shape),
                    Ok(_) => Err(unknown()),
                    Err(_) => Ok(Vec::new()),
                }
            }
            Self::Binary(_) => broadcast(x, inputs.shape(1)?),
            Self::Select { by_rows } => {
                let choices = broadcast(inputs.shape(1)?, inputs.shape(2)?)?;
                let is_of_rows = *by_rows && x.len() == 1 && inputs.shape(1)?.len() > 1;
                if is_of_rows { Ok(choices) } else { broadcast(x, &choices) }
            }
        }
    }

    fn is_setting(&self, _: usize, _: usize) -> bool {
        false
    }

    fn mixes(&self, inputs: Facts<'_>, index: usize, axis: usize) -> bool {
        match *self {
            Self::Select { by_rows: true } if let Ok([rows]) = inputs.shape(0) => {
                let choices = inputs.shape(1).ok().filter(|&it| inputs.shape(2).ok() == Some(it));
                choices.is_none_or(|shape| shape.first() != Some(rows))
            }
            Self::Binary(_) | Self::Select { .. } => inputs.clashes(index, axis),
            Self::Unary(_) | Self::Activation(_) => false,
            Self::Cast(_) | Self::Narrow(_) | Self::Truncate(_) => false,
            Self::BiasAdd { axis: own } => index > 0 || inputs.is_axis(own, axis),
        }
    }

    fn cost(&self, _: &[NdArray], _: &[usize]) -> Cost {
        Cost::PLAIN
    }

    fn eval(&self, inputs: &[NdArray]) -> Result<NdArray> {
        let only = || take(inputs).map(|[x]| x);
        match self {
            Self::Unary(op) => only()?.apply(*op),
            Self::Activation(function) => function.eval(only()?),
            Self::Binary(op) => take(inputs).and_then(|[a, b]| op.eval(a, b)),
            Self::Cast(dtype) => only()?.cast(*dtype),
            Self::Narrow(dtype) => only()?.cast_checked(*dtype),
            Self::Truncate(dtype) => truncate(only()?, *dtype),
            Self::Select { by_rows } => {
                let [condition, chosen, otherwise] = take(inputs)?;
                let is_of_rows = *by_rows && condition.rank() == 1 && chosen.rank() > 1;
                let condition = if is_of_rows { &along(condition, chosen, 0)? } else { condition };
                condition.select(chosen, otherwise)
            }
            Self::BiasAdd { axis } => {
                take(inputs).and_then(|[x, bias]| x.try_add(along(bias, x, *axis)?))
            }
        }
    }
}

impl Binary {
    fn is_comparison(self) -> bool {
        use Binary::*;
        match self {
            Add | Sub | Mul | Div | FloorDiv | FloorMod | Pow | Minimum | Maximum => false,
            SquaredDifference | And | Or => false,
            Equal | NotEqual | EqualOrFalse | NotEqualOrTrue => true,
            Less | LessEqual | Greater | GreaterEqual => true,
        }
    }

    fn eval(self, a: &NdArray, b: &NdArray) -> Result<NdArray> {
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
                if Shape::broadcast(a.shape(), b.shape()).is_err() =>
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

/// The shape that both stretch to. An open size that meets a fixed one must be that size or 1, so
/// the fixed one is the result's.
pub(crate) fn broadcast(a: &[Dim], b: &[Dim]) -> Result<Vec<Dim>> {
    let (longer, shorter) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = longer.to_vec();
    for (dim, other) in shape.iter_mut().rev().zip(shorter.iter().rev()) {
        match (dim.fixed(), other.fixed()) {
            _ if dim == other => {}
            (_, Some(1)) | (Some(0 | 2..), None) => {}
            (Some(1), _) | (None, Some(_)) => *dim = other.clone(),
            (None, None) => *dim = Dim::Unknown,
            (Some(_), Some(_)) => bail!(Shape, "the shapes {a:?} and {b:?} do not broadcast"),
        }
    }
    Ok(shape)
}

/// A vector, shaped to broadcast along one axis of `x`.
pub(super) fn along(vector: &NdArray, x: &NdArray, axis: isize) -> Result<NdArray> {
    let axis = resolve_axis(axis, x.rank())?;
    if ![1, x.shape()[axis]].contains(&vector.len()) {
        let (own, shape) = (vector.shape(), x.shape());
        bail!(Shape, "the shape {own:?} does not match axis {axis} of {shape:?}");
    }
    let mut shape = vec![1; x.rank() - axis];
    shape[0] = vector.len();
    vector.reshape(shape)
}

/// How many bits of the significand a truncating cast clears. TensorFlow rounds other pairs.
pub fn dropped_bits(from: DType, to: DType) -> Option<u32> {
    match (from, to) {
        (DType::F64, DType::F32) => Some(52 - 23),
        (DType::F64, DType::F16) => Some(52 - 10),
        (DType::F32, DType::F16) => Some(23 - 10),
        (DType::F32, DType::BF16) => Some(23 - 7),
        _ => None,
    }
}

fn truncate(x: &NdArray, dtype: DType) -> Result<NdArray> {
    let Some(bits) = dropped_bits(x.dtype(), dtype) else { return x.cast(dtype) };
    // Only the host can run a closure on each element.
    let x = x.to(Device::CPU)?;
    let cleared = match x.dtype() {
        DType::F64 => x.map(|x: f64| f64::from_bits(x.to_bits() >> bits << bits))?,
        _ => x.map(|x: f32| f32::from_bits(x.to_bits() >> bits << bits))?,
    };
    // A NaN may have no other bit set than those.
    x.is_nan()?.select(&x, cleared)?.cast(dtype)
}
