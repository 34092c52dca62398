//! Reductions that skip NaN. Each puts a value that changes nothing in its place, on the way into
//! the plain reduction.

use nd_core::internal::{AxisSet, BinaryOp, ReduceOp};
use nd_core::{Axes, KeepDims, Result, SliceItem, bail};

use super::reduce::reduce;
use super::rescale::{are_finite_from, has_extreme, rescaled, safe_sizes};
use crate::debug::op;
use crate::math::{first_index, real_op};
use crate::{Expr, NdArray};

/// # Reductions that skip NaN
///
/// Axes, dtypes and the answer for an empty axis are those of the [plain twins](Self::sum). Where
/// all values are NaN, the sum is 0, the product is 1, an index is an error, and the rest are NaN.
/// [`nanmedian`](Self::nanmedian) and [`nanpercentile`](Self::nanpercentile) skip NaN too.
///
/// ```
/// # use nd_ops::array;
/// let x = array![[1.0, f64::NAN], [3.0, 8.0]];
/// assert_eq!(x.nanmean(0)?, array![2.0, 8.0]);
/// assert_eq!(x.nanargmax(1)?, array![0i64, 1]);
/// assert_eq!(x.nanvar_ddof(0, 0)?, array![1.0, 0.0]);
/// # Ok::<(), nd_core::Error>(())
/// ```
impl NdArray {
    /// The sum of what is not NaN.
    pub fn nansum(&self, axes: impl Axes) -> Result<Self> {
        self.skipping("nansum", ReduceOp::Sum, 0, axes)
    }

    /// The product of what is not NaN.
    pub fn nanprod(&self, axes: impl Axes) -> Result<Self> {
        self.skipping("nanprod", ReduceOp::Prod, 0, axes)
    }

    /// The mean of what is not NaN.
    pub fn nanmean(&self, axes: impl Axes) -> Result<Self> {
        self.skipping("nanmean", ReduceOp::Mean, 0, axes)
    }

    /// The least element that is not NaN.
    pub fn nanmin(&self, axes: impl Axes) -> Result<Self> {
        self.skipping("nanmin", ReduceOp::Min, 0, axes)
    }

    /// The greatest element that is not NaN.
    pub fn nanmax(&self, axes: impl Axes) -> Result<Self> {
        self.skipping("nanmax", ReduceOp::Max, 0, axes)
    }

    /// The index of the first least element that is not NaN.
    pub fn nanargmin(&self, axes: impl Axes) -> Result<Self> {
        self.skipping("nanargmin", ReduceOp::ArgMin, 0, axes)
    }

    /// The index of the first greatest element that is not NaN.
    pub fn nanargmax(&self, axes: impl Axes) -> Result<Self> {
        self.skipping("nanargmax", ReduceOp::ArgMax, 0, axes)
    }

    /// The variance of the `n` values that are not NaN. Like [`var`](Self::var), and unlike
    /// NumPy's, it divides by `n - 1`.
    pub fn nanvar(&self, axes: impl Axes) -> Result<Self> {
        self.nanvar_ddof(1, axes)
    }

    /// The square root of [`nanvar`](Self::nanvar).
    pub fn nanstd(&self, axes: impl Axes) -> Result<Self> {
        self.nanstd_ddof(1, axes)
    }

    /// As [`nanvar`](Self::nanvar), divided by `n - ddof`. It is NaN unless that is positive.
    pub fn nanvar_ddof(&self, ddof: usize, axes: impl Axes) -> Result<Self> {
        self.skipping("nanvar", ReduceOp::Var, ddof, axes)
    }

    /// The square root of [`nanvar_ddof`](Self::nanvar_ddof).
    pub fn nanstd_ddof(&self, ddof: usize, axes: impl Axes) -> Result<Self> {
        self.skipping("nanstd", ReduceOp::Std, ddof, axes)
    }

    fn skipping(&self, name: &str, how: ReduceOp, ddof: usize, axes: impl Axes) -> Result<Self> {
        let axes = AxisSet::new(axes, self.rank()).map_err(|error| error.within(name))?;
        reduce_numbers(name, how, ddof, self, axes)
    }
}

fn reduce_numbers(
    name: &str,
    how: ReduceOp,
    ddof: usize,
    x: &NdArray,
    axes: AxisSet,
) -> Result<NdArray> {
    use ReduceOp::*;
    if matches!(how, Mean | Var | Std) {
        return real_op(name, [x], axes, |[x], axes| moment_in_range(how, ddof, &x, axes));
    }
    op(name, &[x], || {
        if !x.dtype().is_float() || x.is_empty() {
            return reduce::<false>(how, ddof, x, axes);
        }
        let neutral = match how {
            Prod => 1.0,
            Min | ArgMin => f64::INFINITY,
            Max | ArgMax => f64::NEG_INFINITY,
            _ => 0.0,
        };
        let result = with_nan_as(neutral, x.lazy()).reduce(how, axes)?;
        match how {
            Min | Max if result.equal(neutral)?.any(..)?.item()? => {
                x.is_nan()?.all(axes)?.select(f64::NAN, result)
            }
            ArgMin | ArgMax => moved_off_nan(result, x, axes),
            _ => Ok(result),
        }
    })
}

fn with_nan_as(value: f64, x: Expr) -> Expr {
    x.combine(BinaryOp::ReplaceNan, value.into())
}

/// The infinity that stood for NaN wins only where every value ties with it, and so at index 0.
fn moved_off_nan(indices: NdArray, x: &NdArray, axes: AxisSet) -> Result<NdArray> {
    let first = |axis| if axes.contains(axis) { SliceItem::from(0) } else { (..).into() };
    let firsts = x.slice(&(0..x.rank()).map(first).collect::<Vec<_>>())?;
    let is_on_nan = firsts.is_nan()?.reshape(indices.shape())?.try_and(indices.equal(0)?)?;
    if !is_on_nan.any(..)?.item::<bool>()? {
        return Ok(indices);
    }
    let first_numbers = first_index(&x.is_nan()?.try_not()?, axes)?;
    if first_numbers.less(0)?.any(..)?.item()? {
        bail!(Value, "a slice of {:?} holds only NaN, so it has no such index", x.shape());
    }
    is_on_nan.select(first_numbers, indices)
}

/// The [`moment`], computed again on scaled values if it may have overflowed or underflowed.
fn moment_in_range(how: ReduceOp, ddof: usize, x: &NdArray, axes: AxisSet) -> Result<NdArray> {
    let plain = moment(how, ddof, x, axes)?;
    let least = if how == ReduceOp::Std { *safe_sizes(x.dtype()).start() } else { 0.0 };
    if are_finite_from(least, &plain)? {
        return Ok(plain);
    }
    let numbers = with_nan_as(0.0, x.lazy());
    if !has_extreme(&numbers.clone().reduce(ReduceOp::NormMax, axes)?)? {
        return Ok(plain);
    }
    let scales = rescaled(&numbers.eval()?, axes)?.1;
    let scaled = moment(how, ddof, &x.try_mul(&scales)?, axes)?;
    let scales = scales.reshape(plain.shape())?;
    let result = scaled.try_div(&scales)?;
    if how == ReduceOp::Var { result.try_div(&scales) } else { Ok(result) }
}

/// The mean, variance or deviation of `f32` or `f64` values.
fn moment(how: ReduceOp, ddof: usize, x: &NdArray, axes: AxisSet) -> Result<NdArray> {
    let (kept, shape) = (AxisSet::new(KeepDims(axes), x.rank())?, axes.reduced_shape(x.shape()));
    let sum = |terms: Expr| terms.reduce(ReduceOp::Sum, kept);
    let counts = axes.reduced_count(x.shape()) as f64 - x.is_nan()?.sum(kept)?.lazy();
    let counts = counts.eval()?;
    let mean = sum(with_nan_as(0.0, x.lazy()))?.try_div(&counts)?.cast(x.dtype())?;
    if how == ReduceOp::Mean {
        return mean.reshape(shape);
    }
    let squares = sum(with_nan_as(0.0, x.lazy() - &mean).square())?;
    // An infinity less its mean is a NaN that must not be skipped.
    let is_defined = counts.greater(ddof)?.try_and(mean.is_finite()?)?;
    let variance = (squares.lazy() / (counts.lazy() - ddof)).eval()?;
    let variance = is_defined.select(variance, f64::NAN)?;
    let result = if how == ReduceOp::Std { variance.sqrt()? } else { variance };
    result.cast(x.dtype())?.reshape(shape)
}
