//! Finding elements. Indices are `i64`, and over several axes count through them in row-major order.

use nd_core::internal::{AxisSet, ReduceOp};
use nd_core::{Axes, DType, KeepDims, Result, bail, s};

use crate::debug::op;
use crate::{Device, NdArray, Scatter, backend};

fn find_by_magnitude(op: ReduceOp, x: &NdArray, axes: impl Axes) -> Result<NdArray> {
    let axes = AxisSet::new(axes, x.rank())?;
    // The lowest value of an integer type has no absolute value in that type.
    let unsigned = match x.dtype() {
        DType::I8 => DType::U8,
        DType::I16 => DType::U16,
        DType::I32 => DType::U32,
        DType::I64 => DType::U64,
        _ => return x.lazy().abs().reduce(op, axes),
    };
    x.abs()?.cast(unsigned)?.lazy().reduce(op, axes)
}

/// The index of the first element of the greatest absolute value.
#[doc(alias = "iamax")]
pub fn argmax_abs(x: &NdArray, axes: impl Axes) -> Result<NdArray> {
    op("argmax_abs", &[x], || find_by_magnitude(ReduceOp::ArgMax, x, axes))
}

/// The index of the first element of the least absolute value.
#[doc(alias = "iamin")]
pub fn argmin_abs(x: &NdArray, axes: impl Axes) -> Result<NdArray> {
    op("argmin_abs", &[x], || find_by_magnitude(ReduceOp::ArgMin, x, axes))
}

/// The index of the first element that is true or not 0, or -1 if there is none.
///
/// ```
/// # use nd_ops::{array, math};
/// let is_large = array![[1, 7, 9], [0, 1, 2]].greater(5)?;
/// assert_eq!(math::first_index(&is_large, 1)?, array![1i64, -1]);
/// assert_eq!(math::last_index(&is_large, 1)?, array![2i64, -1]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[doc(alias = "firstIndex")]
pub fn first_index(mask: &NdArray, axes: impl Axes) -> Result<NdArray> {
    op("first_index", &[mask], || {
        let (mask, axes) = (mask.cast(DType::Bool)?, AxisSet::new(axes, mask.rank())?);
        let found = mask.any(axes)?;
        if mask.is_empty() { found.select(0, -1) } else { found.select(mask.argmax(axes)?, -1) }
    })
}

/// The index of the last element that is true or not 0, or -1 if there is none.
#[doc(alias = "lastIndex")]
pub fn last_index(mask: &NdArray, axes: impl Axes) -> Result<NdArray> {
    op("last_index", &[mask], || {
        let axes = AxisSet::new(axes, mask.rank())?;
        let from_end = first_index(&mask.flip(axes)?, axes)?;
        let last = axes.reduced_count(mask.shape()) as i64 - 1;
        from_end.less(0)?.select(-1, (last - from_end.lazy()).eval()?)
    })
}

/// A mask of `x`'s shape that marks what [`NdArray::argmax`] finds.
#[doc(alias = "isMax")]
pub fn is_max(x: &NdArray, axes: impl Axes) -> Result<NdArray> {
    op("is_max", &[x], || {
        let axes = AxisSet::new(axes, x.rank())?;
        if x.is_empty() {
            return x.cast(DType::Bool);
        }
        let spanned = |(axis, &size)| if axes.contains(axis) { size } else { 1 };
        let indices = x.device().count_to(axes.reduced_count(x.shape()))?;
        let indices =
            indices.reshape(x.shape().iter().enumerate().map(spanned).collect::<Vec<_>>())?;
        indices.equal(x.argmax(KeepDims(axes))?)
    })
}

/// Whether no element, in row-major order, is less than the one before it. With a NaN beside
/// another element it is false.
#[doc(alias = "isNonDecreasing")]
pub fn is_non_decreasing(x: &NdArray) -> Result<bool> {
    let flat = x.flatten()?;
    flat.slice(s![1..])?.greater_equal(flat.slice(s![..-1])?)?.all(..)?.item()
}

/// Whether every element, in row-major order, is greater than the one before it.
#[doc(alias = "isStrictlyIncreasing")]
pub fn is_strictly_increasing(x: &NdArray) -> Result<bool> {
    let flat = x.flatten()?;
    flat.slice(s![1..])?.greater(flat.slice(s![..-1])?)?.all(..)?.item()
}

/// The elements of `x` that are not among those of `excluded`, in row-major order, and their
/// indices in that order.
#[doc(alias = "listDiff", alias = "setdiff1d")]
pub fn list_diff(x: &NdArray, excluded: &NdArray) -> Result<(NdArray, NdArray)> {
    op("list_diff", &[x, excluded], || {
        let is_kept = is_in(x, excluded)?.try_not()?.flatten()?;
        let x = x.to(is_kept.device())?.flatten()?;
        Ok((x.filter(&is_kept)?, is_kept.argwhere()?.flatten()?))
    })
}

/// Where an element of `x` equals one of `values`.
#[doc(alias = "isin")]
pub fn is_in(x: &NdArray, values: &NdArray) -> Result<NdArray> {
    op("is_in", &[x, values], || {
        let device = Device::shared_by(&[x, values])?;
        if values.is_empty() {
            return device.zeros(x.shape(), DType::Bool);
        }
        if let Some(marks) = looked_up(x, values)? {
            return Ok(marks);
        }
        let sorted = values.to(device)?.flatten()?.sort(0)?;
        x.equal(sorted.take(&search_sorted(&sorted, x)?.minimum(sorted.len() - 1)?, 0)?)
    })
}

/// [`is_in`] by a table, for integers on the processor that lie close enough together.
fn looked_up(x: &NdArray, values: &NdArray) -> Result<Option<NdArray>> {
    let suits =
        |x: &NdArray| x.dtype().is_integer() && x.dtype() != DType::U64 && x.place().is_host();
    if !suits(x) || !suits(values) {
        return Ok(None);
    }
    // The first and the last place stand for all that lies outside.
    let ends = (
        values.min(..)?.item::<i64>()?.checked_sub(1),
        values.max(..)?.item::<i64>()?.checked_add(1),
    );
    let (Some(low), Some(high)) = ends else { return Ok(None) };
    if high.abs_diff(low) / 8 > (x.len() + values.len()) as u64 {
        return Ok(None);
    }
    let mut table = NdArray::zeros(high.abs_diff(low) as usize + 1, DType::Bool)?;
    table.view_mut()?.scatter(
        Scatter::Assign,
        &values.cast(DType::I64)?.try_sub(low)?.flatten()?,
        true,
        0,
    )?;
    table.take(&(x.cast(DType::I64)?.lazy().maximum(low).minimum(high) - low).eval()?, 0).map(Some)
}

/// For each element of `x`, how many elements of the ascending vector `sorted` are less than it.
#[doc(alias = "searchsorted")]
pub fn search_sorted(sorted: &NdArray, x: &NdArray) -> Result<NdArray> {
    op("search_sorted", &[sorted, x], || {
        if sorted.rank() != 1 {
            bail!(Shape, "the shape {:?} is no vector", sorted.shape());
        }
        let dtype = crate::array::compare::compared_as(sorted.dtype(), x.dtype())?;
        let (sorted, x) = (sorted.row_major_as(dtype)?, x.cast(dtype)?.to(sorted.device())?);
        backend::search_sorted(&sorted.0, &x.0).map(NdArray)
    })
}
