//! The loops of a matrix with vectors: dot products of its rows, and sums of its scaled rows.
#![allow(clippy::needless_range_loop, reason = "constant bounds are what unrolls these loops")]

use fearless_simd::prelude::*;
use nd_buffer::internal::{Isa, Tile, prefetch_beyond};
use nd_buffer::vectorized;

use super::lanes::Lanes;

/// Rows are taken this many at a time, which share the loads and stores of the vectors.
pub(crate) const GROUP: usize = 4;
/// Rows this long are likely to come from memory.
const PREFETCHED_BYTES: usize = 8 << 10;

/// Adds the product of each row with `x` to its total.
///
/// # Safety
/// The matrix must be live and of type `T`, with contiguous rows.
#[inline(never)]
pub(crate) unsafe fn add_dots<T: Lanes>(totals: &mut [T], matrix: &Tile, x: &[T]) {
    assert!(totals.len() == matrix.rows && x.len() == matrix.cols);
    let (groups, rest) = totals.as_chunks_mut::<GROUP>();
    let whole = groups.len() * GROUP;
    // SAFETY: as the caller vouches, and the sizes agree.
    vectorized!(simd => unsafe {
        for (i, group) in groups.iter_mut().enumerate() {
            let dots = sweep::<_, T, GROUP>(simd, matrix, i * GROUP, Some(x), None);
            for j in 0..GROUP {
                group[j] = group[j].plus(dots[j]);
            }
        }
        for (i, total) in rest.iter_mut().enumerate() {
            *total = total.plus(sweep::<_, T, 1>(simd, matrix, whole + i, Some(x), None)[0]);
        }
    });
}

/// Adds each row times its factor and `alpha` to `y`.
///
/// # Safety
/// As for [`add_dots`].
#[inline(never)]
pub(crate) unsafe fn add_rows<T: Lanes>(y: &mut [T], alpha: T, factors: &[T], matrix: &Tile) {
    assert!(factors.len() == matrix.rows && y.len() == matrix.cols);
    let (groups, rest) = factors.as_chunks::<GROUP>();
    // SAFETY: as the caller vouches, and the sizes agree.
    vectorized!(simd => unsafe {
        for (i, &(mut group)) in groups.iter().enumerate() {
            for factor in &mut group {
                *factor = factor.times(alpha);
            }
            sweep(simd, matrix, i * GROUP, None, Some((&mut *y, group)));
        }
        for (i, factor) in rest.iter().enumerate() {
            sweep(simd, matrix, groups.len() * GROUP + i, None, Some((&mut *y, [factor.times(alpha)])));
        }
    });
}

/// Reads `ROWS` rows once, to give their products with `x` and to add them to `y` by the factors.
///
/// # Safety
/// As for [`add_dots`]. The matrix must have these rows, and the vectors their length.
#[inline(always)]
pub(crate) unsafe fn sweep<S: Isa, T: Lanes, const ROWS: usize>(
    simd: S,
    matrix: &Tile,
    first: usize,
    x: Option<&[T]>,
    mut y: Option<(&mut [T], [T; ROWS])>,
) -> [T; ROWS] {
    let (lanes, len, zero) = (T::Vector::<S>::LEN, matrix.cols, T::ZERO.splat(simd));
    let mut rows = [matrix.first.cast::<T>(); ROWS];
    for i in 0..ROWS {
        rows[i] = rows[i].wrapping_offset((first + i) as isize * matrix.row_step);
    }
    // A lone row has as many sums as a group, to hide the latency of the additions.
    let (chains, mut sums, mut done) = (GROUP / ROWS, [zero; GROUP], 0);
    macro_rules! take {
        ($chain:expr, $load:ident, $store:ident $(, $part:expr)?) => {
            let mut elements = [zero; ROWS];
            for i in 0..ROWS {
                elements[i] = T::$load(simd, rows[i].add(done) $(, $part)?);
            }
            if let Some(x) = x {
                let x = T::$load(simd, x.as_ptr().add(done) $(, $part)?);
                for i in 0..ROWS {
                    sums[$chain + i] = T::multiply_add::<S>(elements[i], x, sums[$chain + i]);
                }
            }
            if let Some((y, factors)) = &mut y {
                let mut sum = T::$load(simd, y.as_ptr().add(done) $(, $part)?);
                for i in 0..ROWS {
                    sum = T::multiply_add::<S>(elements[i], factors[i].splat(simd), sum);
                }
                T::$store::<S>(sum, y.as_mut_ptr().add(done) $(, $part)?);
            }
        };
    }
    // SAFETY: all stay below the length of the rows, which the caller vouches for.
    unsafe {
        while len - done >= chains * lanes {
            if len * size_of::<T>() >= PREFETCHED_BYTES {
                for row in rows {
                    prefetch_beyond(row.add(done), chains * lanes * size_of::<T>());
                }
            }
            for chain in 0..chains {
                take!(chain, load, store);
                done += lanes;
            }
        }
        while chains > 1 && len - done >= lanes {
            take!(0, load, store);
            done += lanes;
        }
        if done < len {
            take!(0, load_part, store_part, 0..len - done);
        }
    }
    if ROWS == 1 {
        sums[0] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    let mut dots = [T::ZERO; ROWS];
    for i in 0..ROWS {
        dots[i] = sums[i].reduce_sum();
    }
    dots
}
