//! Keeping sums and squares from overflowing or underflowing.
//!
//! An op first computes the plain way. Only if that result is near an end of its dtype's range does
//! it look at the data, and compute again in `f64` on values that a power of two has brought nearer
//! to 1. The reductions of a GPU scale as they go instead, since a look at a result would wait for it.

use std::ops::RangeInclusive;

use nd_core::internal::{AxisSet, ReduceOp};
use nd_core::{DType, KeepDims, Result};

use super::reduce::{compute, of_all};
use crate::NdArray;

/// 2^600, which brings any `f64` that is too small within [`safe_sizes`], or near enough.
const SCALE: f64 = f64::from_bits((1023 + 600) << 52);

/// The magnitudes whose squares can be summed in `dtype`, and so can the squares of their last digits.
#[inline]
pub(crate) fn safe_sizes(dtype: DType) -> RangeInclusive<f64> {
    if dtype == DType::F64 { 1e-120..=1e120 } else { 1e-11..=1e12 }
}

/// Whether all `sizes` are finite and at least `least`. A `least` of 0 also admits negative ones.
#[inline]
pub(crate) fn are_finite_from(least: f64, sizes: &NdArray) -> Result<bool> {
    if sizes.len() == 1 {
        return Ok((least..f64::INFINITY).contains(&sizes.item::<f64>()?.abs()));
    }
    let extreme = |op| of_all(op, &sizes.0)?.item::<f64>();
    Ok(sizes.is_empty()
        || (extreme(ReduceOp::NormMax)?.is_finite()
            && (least == 0.0 || extreme(ReduceOp::Min)? >= least)))
}

/// Which of the `sizes` are neither 0, NaN nor among the [`safe_sizes`].
fn is_extreme(sizes: &NdArray) -> Result<NdArray> {
    let (least, most) = safe_sizes(sizes.dtype()).into_inner();
    sizes.less(least)?.try_and(sizes.greater(0)?)?.try_or(sizes.greater(most)?)
}

/// Whether any of these `f32` or `f64` norms or deviations calls for [`rescaled`] data.
pub(crate) fn has_extreme(sizes: &NdArray) -> Result<bool> {
    let is_safe = |size: f64| safe_sizes(sizes.dtype()).contains(&size);
    let is_end_safe = |op| of_all(op, &sizes.0)?.item().map(is_safe);
    if sizes.is_empty() || (is_end_safe(ReduceOp::Max)? && is_end_safe(ReduceOp::Min)?) {
        return Ok(false);
    }
    is_extreme(sizes)?.any(..)?.item()
}

/// `x` in `f64`, with each part over `axes` multiplied by a power of two that makes it safe to square;
/// and those factors, which broadcast to `x`.
pub(crate) fn rescaled(x: &NdArray, axes: AxisSet) -> Result<(NdArray, NdArray)> {
    let (least, most) = safe_sizes(DType::F64).into_inner();
    let peaks = x.norm_max(KeepDims(axes))?.cast(DType::F64)?;
    let scales =
        peaks.less(least)?.select(SCALE, peaks.greater(most)?.select(1.0 / SCALE, 1.0)?)?;
    Ok((x.try_mul(&scales)?, scales))
}

/// Whether the reduction can overflow or underflow on its way to an answer that fits.
#[inline]
pub(crate) const fn may_leave_range(op: ReduceOp) -> bool {
    matches!(op, ReduceOp::Mean | ReduceOp::Var | ReduceOp::Std | ReduceOp::Norm2)
}

/// The least result of a reduction of `x` that underflow cannot have harmed. It is `None` if no
/// result needs to be checked.
#[inline]
pub(crate) fn least_trusted(op: ReduceOp, x: &NdArray) -> Option<f64> {
    let least = match op {
        _ if !may_leave_range(op) => return None,
        // A root can be in range although the squares under it underflowed.
        ReduceOp::Norm2 | ReduceOp::Std => *safe_sizes(x.dtype()).start(),
        _ => 0.0,
    };
    // Integers and `f16` are summed in a type of far wider range.
    (matches!(x.dtype(), DType::F64 | DType::F32 | DType::BF16) && x.place().is_host())
        .then_some(least)
}

/// Whether neither overflow nor underflow can have harmed this `f32` or `f64` result of a reduction.
pub(crate) fn is_trusted(op: ReduceOp, result: &NdArray) -> Result<bool> {
    least_trusted(op, result).map_or(Ok(true), |least| are_finite_from(least, result))
}

/// The `plain` result of a reduction, with what overflow or underflow spoiled computed again.
pub(crate) fn repaired(
    plain: NdArray,
    op: ReduceOp,
    ddof: usize,
    x: &NdArray,
    axes: AxisSet,
) -> Result<NdArray> {
    let Some(least) = least_trusted(op, x) else { return Ok(plain) };
    if are_finite_from(least, &plain)? {
        return Ok(plain);
    }
    // Zeros, constants and NaN in the data explain most such results, and need no second try.
    let peaks = x.norm_max(axes)?;
    let is_doubtful = plain.abs()?.less(least)?.try_or(plain.is_finite()?.try_not()?)?;
    let is_spoiled = is_doubtful.try_and(is_extreme(&peaks)?)?;
    if !is_spoiled.any(..)?.item::<bool>()? {
        return Ok(plain);
    }
    let (x, scales) = rescaled(x, axes)?;
    let scales = scales.reshape(plain.shape())?;
    let mut again = compute(op, ddof, &x.0, axes)?.try_div(&scales)?;
    if op == ReduceOp::Var {
        again = again.try_div(&scales)?;
    }
    is_spoiled.select(again.cast(plain.dtype())?, plain)
}
