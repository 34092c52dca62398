//! Keeping the elements that a mask marks. Every element is written and only a marked one is kept,
//! so there is no branch to mispredict.

use std::slice;

use nd_buffer::internal::{Operand, for_each_task, threads_for};
use nd_buffer::{Buffer, HostArray, vectorized};
use nd_core::{DType, Order, Result, bail};

const CHUNK_LEN: usize = 64 << 10;
/// The space that is left in the result is checked once for so many elements.
const BLOCK_LEN: usize = 64;

/// The `i64` positions of the true elements.
pub fn true_positions(mask: &[bool]) -> Result<HostArray> {
    // SAFETY: `i64` is the dtype.
    unsafe { keep(mask, DType::I64, |position| position as i64) }
}

/// The elements of `x`, which is row-major and not of strings, where `mask` is true.
pub fn compress(x: &HostArray, mask: &[bool]) -> Result<HostArray> {
    if !x.layout().is_contiguous(Order::C) || x.len() != mask.len() || x.dtype() == DType::Utf8 {
        bail!(Shape, "the elements must be row-major numbers, one for each of the mask's");
    }
    if x.is_empty() {
        return HostArray::zeros(0, x.dtype());
    }
    unsafe fn by_width<T: Copy + Default + Sync>(
        x: Operand<'_>,
        mask: &[bool],
    ) -> Result<HostArray> {
        // SAFETY: as the caller vouches.
        unsafe {
            let values = slice::from_raw_parts(x.first().cast::<T>(), mask.len());
            keep(mask, x.dtype(), move |position| *values.get_unchecked(position))
        }
    }
    // SAFETY: the type has the elements' width, and there is one at each position of the mask.
    unsafe {
        match x.dtype().size() {
            1 => by_width::<u8>(x.into(), mask),
            2 => by_width::<u16>(x.into(), mask),
            4 => by_width::<u32>(x.into(), mask),
            _ => by_width::<u64>(x.into(), mask),
        }
    }
}

fn count_true(mask: &[bool]) -> usize {
    vectorized!(_simd => {
        let mut count = 0;
        for block in mask.chunks(192) {
            count += usize::from(block.iter().fold(0u8, |sum, &is_set| sum + u8::from(is_set)));
        }
        count
    })
}

/// # Safety
/// Each `element` must be a valid value of `dtype`, and of its width.
unsafe fn keep<T: Copy + Default>(
    mask: &[bool],
    dtype: DType,
    element: impl Fn(usize) -> T + Sync + Copy,
) -> Result<HostArray> {
    let mut starts = vec![0];
    for chunk in mask.chunks(CHUNK_LEN) {
        starts.push(starts[starts.len() - 1] + count_true(chunk));
    }
    let chunks = starts.len() - 1;
    let mut kept = HostArray::from(Buffer::for_overwrite(starts[chunks], dtype)?);
    let out = kept.target()?.operand();
    for_each_task(chunks, threads_for(mask.len() / 2), |task| {
        let (start, len) = (task * CHUNK_LEN, starts[task + 1] - starts[task]);
        // SAFETY: `T` has the elements' width, and this part of the result is this task's alone.
        let part =
            unsafe { slice::from_raw_parts_mut(out.first().cast::<T>().add(starts[task]), len) };
        let chunk = &mask[start..mask.len().min(start + CHUNK_LEN)];
        // A copy of the closure stays in registers, since no store can reach it.
        fill_with_marked(part, chunk, move |position| element(start + position));
    });
    Ok(kept)
}

/// Fills `out` with the elements at which `mask` is true. It does not trust the two to agree, since
/// another process may have changed a mapped mask after it was counted.
#[inline]
fn fill_with_marked<T: Copy + Default>(
    mut out: &mut [T],
    mask: &[bool],
    element: impl Fn(usize) -> T,
) {
    let mut spare = [T::default(); BLOCK_LEN];
    for (start, block) in (0..).step_by(BLOCK_LEN).zip(mask.chunks(BLOCK_LEN)) {
        if out.is_empty() {
            return;
        }
        let fits = block.len() <= out.len();
        let (to, mut count) = (if fits { out.as_mut_ptr() } else { spare.as_mut_ptr() }, 0);
        for (position, &is_set) in (start..).zip(block) {
            // SAFETY: `count` is below the block's length, and `to` has at least so many elements.
            unsafe { to.add(count).write(element(position)) };
            count += usize::from(is_set);
        }
        if !fits && count > 0 {
            count = count.min(out.len());
            out[..count].copy_from_slice(&spare[..count]);
        }
        out = &mut out[count..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_with_more_marks_than_were_counted_does_not_overrun_the_result() {
        let mask: Vec<_> = (0..500).map(|position| position % 2 == 1).collect();
        for len in 0..200 {
            let mut memory = [0; 300];
            fill_with_marked(&mut memory[..len], &mask, |position| position);
            assert_eq!(memory, std::array::from_fn(|i| if i < len { 2 * i + 1 } else { 0 }));
        }
    }
}
