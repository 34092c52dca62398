//! Reading the axes and sizes that ops are given.

use nd_core::internal::resolve_axis;
use nd_core::{DType, Result, bail, error};
use nd_ops::NdArray;

/// A broadcast constant costs a file nothing, however long it is.
const LONGEST_SETTING: usize = 1 << 16;

/// A list of integers that may be negative.
pub fn integers(list: &NdArray) -> Result<Vec<isize>> {
    if !list.dtype().is_integer() || list.len() > LONGEST_SETTING {
        bail!(Value, "expected a few integers, but got {} {:?}", list.dtype(), list.shape());
    }
    Ok(list.cast_checked(DType::I64)?.iter::<i64>()?.map(|value| value as isize).collect())
}

pub fn one_integer(list: &NdArray) -> Result<isize> {
    match integers(list)?[..] {
        [integer] => Ok(integer),
        ref list => bail!(Value, "expected one integer, but got {}", list.len()),
    }
}

/// The axes in ascending order, each once.
pub(super) fn distinct(axes: &[isize], rank: usize) -> Result<Vec<usize>> {
    let mut axes = axes.iter().map(|&axis| resolve_axis(axis, rank)).collect::<Result<Vec<_>>>()?;
    axes.sort_unstable();
    axes.dedup();
    Ok(axes)
}

pub(super) fn size_of(size: isize) -> Result<usize> {
    usize::try_from(size).map_err(|_| error!(Value, "the size {size} is negative"))
}

pub fn sizes(list: &NdArray) -> Result<Vec<usize>> {
    integers(list)?.into_iter().map(size_of).collect()
}

pub(super) fn pairs(list: &NdArray) -> Result<Vec<(usize, usize)>> {
    if !matches!(list.shape(), [_, 2]) {
        bail!(Shape, "widths of shape {:?} are not pairs", list.shape());
    }
    Ok(sizes(list)?.chunks(2).map(|pair| (pair[0], pair[1])).collect())
}
