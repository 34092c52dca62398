//! Reductions.

use nd_buffer::HostArray;
use nd_core::internal::AxisSet;
use nd_core::internal::ReduceOp::{self, *};
use nd_core::{Axes, Result};

use super::rescale::{are_finite_from, least_trusted, may_leave_range, repaired};
use crate::{Device, NdArray, backend, debug};

/// `MAY_LEAVE_RANGE` is a constant so that a program which only sums or compares neither looks at its
/// results nor links the kernels that repair them.
#[inline]
pub(crate) fn reduce<const MAY_LEAVE_RANGE: bool>(
    op: ReduceOp,
    ddof: usize,
    x: &NdArray,
    axes: impl Axes,
) -> Result<NdArray> {
    let axes = AxisSet::new(axes, x.rank()).map_err(|error| error.within(op))?;
    let is_whole = axes.leaves_a_scalar(x.rank()) && !debug::is_watched();
    if MAY_LEAVE_RANGE && let Some(least) = least_trusted(op, x) {
        return match is_whole.then(|| backend::reduce_small(op, ddof, &x.0)).flatten().map(NdArray)
        {
            Some(result) if are_finite_from(least, &result)? => Ok(result),
            _ => reduce_in_range(op, ddof, x, axes),
        };
    }
    if is_whole { reduce_whole(op, ddof, x, axes) } else { reduce_set(op, ddof, x, axes) }
}

fn reduce_whole(op: ReduceOp, ddof: usize, x: &NdArray, axes: AxisSet) -> Result<NdArray> {
    match backend::reduce_small(op, ddof, &x.0) {
        Some(result) => Ok(NdArray(result)),
        None => reduce_set(op, ddof, x, axes),
    }
}

#[inline(never)]
fn reduce_set(op: ReduceOp, ddof: usize, x: &NdArray, axes: AxisSet) -> Result<NdArray> {
    debug::op(op, &[x], || compute(op, ddof, &x.0, axes))
}

#[inline(never)]
fn reduce_in_range(op: ReduceOp, ddof: usize, x: &NdArray, axes: AxisSet) -> Result<NdArray> {
    debug::op(op, &[x], || repaired(compute(op, ddof, &x.0, axes)?, op, ddof, x, axes))
}

pub(crate) fn compute(op: ReduceOp, ddof: usize, x: &HostArray, axes: AxisSet) -> Result<NdArray> {
    let mut result = Device(x.place())
        .for_overwrite(axes.reduced_shape(x.shape()), op.result_dtype(x.dtype())?)?;
    backend::reduce(op, ddof, x, axes, result.0.target()?)?;
    Ok(result)
}

pub(crate) fn of_all(op: ReduceOp, x: &HostArray) -> Result<NdArray> {
    match backend::reduce_small(op, 0, x) {
        Some(result) => Ok(NdArray(result)),
        None => compute(op, 0, x, AxisSet::new(.., x.rank())?),
    }
}

pub(crate) fn has_zero(x: &HostArray) -> Result<bool> {
    Ok(!of_all(All, x)?.item::<bool>()?)
}

pub(crate) fn has_negative(x: &HostArray) -> Result<bool> {
    Ok(x.dtype().is_signed_integer() && !x.is_empty() && of_all(Min, x)?.item::<i64>()? < 0)
}

macro_rules! reductions {
    ($($(#[$doc:meta])* $method:ident: $op:ident;)+) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $method(&self, axes: impl Axes) -> Result<NdArray> {
            reduce::<{ may_leave_range($op) }>($op, 1, self, axes)
        }
    )+};
}

/// # Reductions
///
/// Each takes one axis, a list of them, or `..` for all, and removes them unless they are wrapped
/// in [`KeepDims`](nd_core::KeepDims). An axis that is out of range or named twice is an error.
///
/// NaN propagates. Sums are taken in blocks along every axis and joined in 64 bits, so their error
/// hardly grows with the count. Floats keep their dtype; for other dtypes, the mean, variance and
/// norms are `f64`. Means, variances, deviations and norms do not overflow or underflow on the way
/// to an answer that fits the dtype.
///
/// ```
/// # use {nd_core::KeepDims, nd_ops::array};
/// let x = array![[1.0, 3.0], [2.0, 6.0]];
/// assert_eq!(x.sum(0)?, array![3.0, 9.0]);
/// assert_eq!(x.max(..)?.item::<f64>()?, 6.0);
/// assert_eq!(&x / x.sum(KeepDims(-1))?, array![[0.25, 0.75], [0.25, 0.75]]);
/// # Ok::<(), nd_core::Error>(())
/// ```
impl NdArray {
    reductions! {
        /// The sum, or 0 of nothing. Signed integers and bools give `i64`, and unsigned ones `u64`.
        #[doc(alias = "sumNumber")]
        sum: Sum;
        /// The product, or 1 of nothing, in the dtype that [`sum`](Self::sum) has.
        #[doc(alias = "prodNumber")]
        prod: Prod;
        /// The mean, or NaN of nothing.
        #[doc(alias = "meanNumber")]
        mean: Mean;
        /// The least element. An empty axis is an error.
        #[doc(alias("minNumber", "reduceMin"))]
        #[doc(alias = "amin")]
        min: Min;
        /// The greatest element. An empty axis is an error.
        #[doc(alias("maxNumber", "reduceMax"))]
        #[doc(alias = "amax")]
        max: Max;
        /// The sample variance, which divides by `n - 1` as in ND4J; see
        /// [`var_ddof`](Self::var_ddof).
        #[doc(alias("varNumber", "variance"))]
        var: Var;
        /// The square root of [`var`](Self::var).
        #[doc(alias("stdNumber", "standardDeviation"))]
        std: Std;
        /// The sum of the absolute values.
        #[doc(alias = "norm1Number")]
        norm1: Norm1;
        /// The square root of the sum of the squares.
        #[doc(alias = "norm2Number")]
        #[doc(alias("norm", "vector_norm"))]
        norm2: Norm2;
        /// The greatest absolute value, or 0 of nothing.
        #[doc(alias("normmax", "normmaxNumber", "normMax", "amax", "amaxNumber"))]
        #[doc(alias = "reduceAMax")]
        norm_max: NormMax;
        /// The `i64` index of the first least element, or of the first NaN. Over several axes it
        /// counts through them in row-major order. An empty axis is an error.
        #[doc(alias = "argMin")]
        argmin: ArgMin;
        /// As [`argmin`](Self::argmin), for the greatest element.
        #[doc(alias = "argMax")]
        argmax: ArgMax;
        /// Whether some element is not zero.
        #[doc(alias = "none")]
        any: Any;
        /// Whether no element is zero.
        all: All;
    }

    /// The variance that divides by `n - ddof`. NumPy's default is 0.
    pub fn var_ddof(&self, ddof: usize, axes: impl Axes) -> Result<NdArray> {
        reduce::<true>(Var, ddof, self, axes)
    }

    /// The square root of [`var_ddof`](Self::var_ddof).
    pub fn std_ddof(&self, ddof: usize, axes: impl Axes) -> Result<NdArray> {
        reduce::<true>(Std, ddof, self, axes)
    }
}
