//! Copying between tiles of any strides. It depends on the elements' width, not their type.

use std::slice;

use fearless_simd::prelude::*;

use super::tile::Tile;
use super::transpose::transpose;
use crate::vectorized;

/// Below this, starting a row costs more than copying it, so the loop runs down the columns.
const SHORT_ROW: usize = 8;

/// # Safety
/// The tiles must be live, apart, of one size and dtype, and not strings.
pub(crate) unsafe fn copy_strided(from: &Tile, to: &Tile) {
    let (mut from, mut to, size) = (*from, *to, from.dtype.size());
    if from.is_dense() && to.is_dense() {
        // SAFETY: both are contiguous, and the caller vouches for them.
        return unsafe {
            to.first.copy_from_nonoverlapping(from.first, from.rows * from.cols * size)
        };
    }
    if to.cols == 1 || (to.rows > 1 && to.col_step != 1 && to.row_step == 1) {
        (from, to) = (from.transposed(), to.transposed());
    }
    if from.col_step == 1 && to.col_step == 1 {
        for row in 0..from.rows {
            // SAFETY: these are contiguous rows of the tiles.
            unsafe { copy_bytes(from.at(row, 0), to.at(row, 0), from.cols * size) };
        }
        return;
    }
    // SAFETY: each vector's lanes have the elements' width; the caller vouches for the rest.
    unsafe {
        match size {
            1 => vectorized!(simd => copy::<_, fearless_simd::u8x16<_>>(simd, from, to)),
            2 => vectorized!(simd => copy::<_, fearless_simd::u16x8<_>>(simd, from, to)),
            4 => vectorized!(simd => copy_native_32(simd, from, to)),
            _ => vectorized!(simd => copy_native_64(simd, from, to)),
        }
    }
}

/// As `ptr::copy_nonoverlapping`, without a call for a short run: two moves that may overlap cover it.
///
/// # Safety
/// As for that function.
#[inline(always)]
pub unsafe fn copy_bytes(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: no move is longer than the run, and each starts or ends where it does.
    unsafe {
        let ends = |len: usize| {
            to.copy_from_nonoverlapping(from, len);
            to.add(bytes - len).copy_from_nonoverlapping(from.add(bytes - len), len);
        };
        match bytes {
            32..=64 => ends(32),
            16..32 => ends(16),
            8..16 => ends(8),
            4..8 => ends(4),
            2..4 => ends(2),
            _ => to.copy_from_nonoverlapping(from, bytes),
        }
    }
}

#[inline(always)]
unsafe fn copy_native_32<S: Simd>(simd: S, from: Tile, to: Tile) {
    // SAFETY: as the caller vouches.
    unsafe { copy::<S, S::u32s>(simd, from, to) }
}

#[inline(always)]
unsafe fn copy_native_64<S: Simd>(simd: S, from: Tile, to: Tile) {
    // SAFETY: as the caller vouches.
    unsafe { copy::<S, S::u64s>(simd, from, to) }
}

#[inline(always)]
unsafe fn copy<S: Simd, V: SimdBase<S>>(simd: S, mut from: Tile, mut to: Tile) {
    // SAFETY: what is left of the tiles lies within those that the caller vouches for.
    unsafe {
        if from.row_step == 1 && to.col_step == 1 {
            let [row, col] = transpose::<S, V>(simd, from, to);
            [from, to] = [from, to].map(|it| it.part(row, col, it.rows - row, it.cols - col));
        }
        if from.cols < SHORT_ROW && from.rows > from.cols {
            (from, to) = (from.transposed(), to.transposed());
        }
        copy_rows::<V::Element>(from, to);
    }
}

#[inline(always)]
unsafe fn copy_rows<T: Copy>(from: Tile, to: Tile) {
    for row in 0..from.rows as isize {
        // SAFETY: every access is to an element of this row of either tile.
        unsafe {
            let source = from.first.cast::<T>().offset(row * from.row_step);
            let target = to.first.cast::<T>().offset(row * to.row_step);
            // Constant steps let the common cases vectorise.
            macro_rules! run {
                ($from_step:expr, $to_step:expr) => {
                    for i in 0..from.cols as isize {
                        let (from_step, to_step) = ($from_step, $to_step);
                        target.offset(i * to_step).write(source.offset(i * from_step).read());
                    }
                };
            }
            match (from.col_step, to.col_step) {
                (0, 1) => slice::from_raw_parts_mut(target, from.cols).fill(source.read()),
                (-1, 1) => run!(-1, 1),
                (2, 1) => run!(2, 1),
                (from_step, to_step) => run!(from_step, to_step),
            }
        }
    }
}
