//! Shares that add up to 1.

use nd_buffer::internal::Input;
use nd_core::internal::{AxisSet, ReduceOp, resolve_axis};
use nd_core::{Axis, DType, KeepDims, Order, Result, UnaryOp};

use super::{check_spreads, float_op};
use crate::backend::host::{Powers, powers};
use crate::debug::op;
use crate::{Expr, NdArray, backend};

/// `e^x` divided by its sum along `axis`. Large inputs do not overflow, and a share too small
/// for a normal number is 0.
///
/// ```
/// # use nd_ops::{array, nn};
/// let scores = array![[1000.0, 1000.0], [0.0, f64::NEG_INFINITY]];
/// assert_eq!(nn::softmax(&scores, -1)?, array![[0.5, 0.5], [1.0, 0.0]]);
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// # Errors
/// If the axis is out of range.
pub fn softmax(x: &NdArray, axis: impl Axis) -> Result<NdArray> {
    op("softmax", &[x], || {
        let (dtype, axis) = (UnaryOp::Exp.result_dtype(x.dtype())?, resolve_axis(axis, x.rank())?);
        if x.place().is_host() {
            return on_processor(Powers::Shares, x, axis, dtype);
        }
        let rows = x.swap_axes(axis, -1)?;
        let mut result;
        if rows.dtype() == dtype.computed_as() && rows.is_contiguous(Order::C) {
            result = x.device().for_overwrite(rows.shape(), rows.dtype())?;
            backend::softmax(Input::Array(&rows.0), result.0.target()?)?;
        } else {
            result = rows.dup_as(dtype.computed_as())?;
            backend::softmax(Input::Target, result.0.target()?)?;
        }
        result.cast(dtype)?.swap_axes(axis, -1)
    })
}

fn on_processor(what: Powers, x: &NdArray, axis: usize, dtype: DType) -> Result<NdArray> {
    let mut result = x.device().for_overwrite_like(x.0.layout(), dtype)?;
    powers(what, &x.0, axis, result.0.target()?)?;
    Ok(result)
}

/// The logarithm of [`softmax`], which stays finite where a share is too small for a float.
#[doc(alias = "logSoftmax")]
pub fn log_softmax(x: &NdArray, axis: impl Axis) -> Result<NdArray> {
    float_op("log_softmax", [x], |[x]| log_shares(&x, resolve_axis(axis, x.rank())?)?.eval())
}

/// [`log_softmax`] of `f32` or `f64`, less its last pass on a GPU.
pub(crate) fn log_shares(x: &NdArray, axis: usize) -> Result<Expr> {
    if x.is_empty() {
        return Ok(x.lazy());
    }
    if x.place().is_host() {
        return on_processor(Powers::LogShares, x, axis, x.dtype()).map(Expr::from);
    }
    let shifted = x.lazy() - x.max(KeepDims(axis))?;
    let sums = shifted.clone().exp().eval()?.sum(KeepDims(axis))?;
    Ok(shifted - sums.ln()?)
}

/// Takes the `gradient` of a result of [`softmax`] back to its input `x`.
///
/// # Errors
/// If the gradient does not broadcast to `x`.
#[doc(alias = "softmaxDerivative")]
pub fn softmax_derivative(x: &NdArray, gradient: &NdArray, axis: impl Axis) -> Result<NdArray> {
    float_op("softmax_derivative", [x, gradient], |[x, gradient]| {
        check_spreads("gradient", &gradient, x.shape())?;
        let shares = softmax(&x, axis)?;
        let kept = AxisSet::new(KeepDims(resolve_axis(axis, x.rank())?), x.rank())?;
        let mean = (shares.lazy() * &gradient).reduce(ReduceOp::Sum, kept)?;
        ((gradient.lazy() - mean) * shares).eval()
    })
}
