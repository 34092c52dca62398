//! Binary search.

use nd_buffer::HostArray;
use nd_core::{DType, Layout, Order, Result, with_type};

/// For each element of `x`, how many of `sorted` are below it, as `i64`. NaN is above everything.
/// `sorted` is contiguous, and of the dtype of `x`.
pub fn search_sorted(sorted: &HostArray, x: &HostArray) -> Result<HostArray> {
    let mut counts = HostArray::for_overwrite(&Layout::dense(x.shape(), Order::C)?, DType::I64)?;
    let mut view = counts.view_mut()?;
    let out = view.as_slice_mut()?;
    with_type!(element, x.dtype(), T => count_below(sorted.as_slice::<T>()?, x.iter()?, out),
        else count_below(&sorted.strings()?.collect::<Vec<_>>(), x.strings()?, out));
    Ok(counts)
}

fn count_below<T: PartialOrd>(sorted: &[T], values: impl Iterator<Item = T>, out: &mut [i64]) {
    let is_nan = |value: &T| value.partial_cmp(value).is_none();
    for (count, x) in out.iter_mut().zip(values) {
        *count =
            sorted.partition_point(|known| *known < x || (is_nan(&x) && !is_nan(known))) as i64;
    }
}
