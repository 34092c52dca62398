//! Binary search.

use nd_buffer::HostArray;
use nd_buffer::internal::threads_for;
use nd_core::{DType, Element, Layout, Order, Result, with_type};

use super::sort_dtype;
use crate::no_kernel;
use crate::pieces::for_each_piece;

/// So many searches go on together, and none waits for the loads of another.
pub(crate) const BATCH_LEN: usize = 8;
pub(crate) const TASK_LEN: usize = 4096;

/// For each element of `x`, how many of `sorted` are below it, as `i64`. NaN is above everything.
/// `sorted` is contiguous, and of the dtype of `x`.
pub fn search_sorted(sorted: &HostArray, x: &HostArray) -> Result<HostArray> {
    let mut counts = HostArray::for_overwrite(&Layout::dense(x.shape(), Order::C)?, DType::I64)?;
    let mut view = counts.view_mut()?;
    let out = view.as_slice_mut()?;
    if x.dtype() == DType::Utf8 {
        let sorted: Vec<_> = sorted.strings()?.collect();
        for (count, x) in out.iter_mut().zip(x.strings()?) {
            *count = sorted.partition_point(|known| *known < x) as i64;
        }
        return Ok(counts);
    }
    let dtype = sort_dtype(x.dtype());
    let (sorted, x) = (sorted.cast(dtype)?, x.cast(dtype)?.to_contiguous(Order::C)?);
    with_type!([F64 f64, F32 f32, I64 i64, I32 i32, U64 u64, U32 u32], dtype,
        T => count_below::<T>(sorted.as_slice()?, x.as_slice()?, out),
        else return Err(no_kernel(dtype)));
    Ok(counts)
}

fn count_below<T: Element>(sorted: &[T], values: &[T], out: &mut [i64]) {
    let is_nan = |value: &T| value.partial_cmp(value).is_none();
    let numbers = &sorted[..sorted.partition_point(|known| !is_nan(known))];
    let Some(steps) = numbers.len().checked_ilog2() else { return out.fill(0) };
    let threads = threads_for(values.len().saturating_mul(1 + steps as usize / 2));
    for_each_piece(
        out.chunks_mut(TASK_LEN).zip(values.chunks(TASK_LEN)),
        threads,
        |_, (out, values)| {
            for (out, values) in out.chunks_mut(BATCH_LEN).zip(values.chunks(BATCH_LEN)) {
                let starts = last_passing(numbers, values, |known, value| known < value);
                for (count, (start, value)) in out.iter_mut().zip(starts.into_iter().zip(values)) {
                    let below = start + usize::from(numbers[start] < *value);
                    *count = if is_nan(value) { numbers.len() } else { below } as i64;
                }
            }
        },
    );
}

/// For each of up to [`BATCH_LEN`] values, the index of the last of `sorted` that passes the test, or
/// 0 if none does. Those that pass come first.
#[inline(always)]
pub(crate) fn last_passing<T: Copy>(
    sorted: &[T],
    values: &[T],
    passes: impl Fn(T, T) -> bool,
) -> [usize; BATCH_LEN] {
    let values: [T; BATCH_LEN] = std::array::from_fn(|i| values[i.min(values.len() - 1)]);
    let (mut starts, mut len) = ([0; BATCH_LEN], sorted.len());
    while len > 1 {
        let half = len / 2;
        for (start, value) in starts.iter_mut().zip(values) {
            // SAFETY: each search still has `len` of the numbers, from its start on.
            let is_passed = passes(unsafe { *sorted.get_unchecked(*start + half) }, value);
            *start = std::hint::select_unpredictable(is_passed, *start + half, *start);
        }
        len -= half;
    }
    starts
}
