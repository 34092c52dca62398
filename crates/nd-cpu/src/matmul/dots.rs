//! Products with few columns, as dot products, so that the terms of a sum fill the vectors.
#![allow(clippy::needless_range_loop, reason = "constant bounds are what unrolls these loops")]

use fearless_simd::prelude::*;
use nd_buffer::internal::{Isa, Token};
use nd_buffer::vectorized;

use super::lanes::Lanes;
use super::product::Product;

/// The rows that are in registers at once, and the most columns.
const ROWS: usize = 4;
const MOST_COLS: usize = 4;

/// # Safety
/// The product must be live and of type `T`. The rows of `a` and the columns of `b` must be
/// contiguous.
#[inline(never)]
pub(super) unsafe fn multiply<T: Lanes>(token: Token, product: &Product) {
    // SAFETY: as the caller vouches.
    vectorized!(simd = token => unsafe { in_blocks::<_, T>(simd, product) });
}

#[inline(always)]
unsafe fn in_blocks<S: Isa, T: Lanes>(simd: S, product: &Product) {
    let (Product { a, b, c, .. }, [alpha, beta]) = (*product, product.factors::<T>());
    let cols = S::REGISTERS / 8;
    // SAFETY: a short block repeats its last row and column, so all stay within the product.
    unsafe {
        for row in (0..c.rows).step_by(ROWS) {
            for col in (0..c.cols).step_by(cols) {
                let (mut left, mut right) =
                    ([a.first.cast::<T>(); ROWS], [b.first.cast::<T>(); MOST_COLS]);
                for i in 0..ROWS {
                    left[i] = left[i].offset((row + i).min(c.rows - 1) as isize * a.row_step);
                }
                for j in 0..cols {
                    right[j] = right[j].offset((col + j).min(c.cols - 1) as isize * b.col_step);
                }
                let dots = dots::<S, T>(simd, left, right, a.cols);
                for i in 0..ROWS.min(c.rows - row) {
                    for j in 0..cols.min(c.cols - col) {
                        let offset =
                            (row + i) as isize * c.row_step + (col + j) as isize * c.col_step;
                        let to = c.first.cast::<T>().offset(offset);
                        let before = if beta == T::ZERO { beta } else { to.read().times(beta) };
                        to.write(dots[i * cols + j].fma(simd, alpha, before));
                    }
                }
            }
        }
    }
}

/// The product of each run on the left with each on the right, row by row.
#[inline(always)]
unsafe fn dots<S: Isa, T: Lanes>(
    simd: S,
    left: [*mut T; ROWS],
    right: [*mut T; MOST_COLS],
    len: usize,
) -> [T; ROWS * MOST_COLS] {
    let (cols, lanes, zero) = (S::REGISTERS / 8, T::Vector::<S>::LEN, T::ZERO.splat(simd));
    let (mut sums, mut done) = ([zero; ROWS * MOST_COLS], 0);
    macro_rules! take {
        ($load:ident $(, $part:expr)?) => {
            let mut columns = [zero; MOST_COLS];
            for j in 0..cols {
                columns[j] = T::$load(simd, right[j].add(done) $(, $part)?);
            }
            for i in 0..ROWS {
                let row = T::$load(simd, left[i].add(done) $(, $part)?);
                for j in 0..cols {
                    sums[i * cols + j] = T::multiply_add::<S>(row, columns[j], sums[i * cols + j]);
                }
            }
        };
    }
    // SAFETY: the caller vouches for `len` elements of each run.
    unsafe {
        while len - done >= lanes {
            take!(load);
            done += lanes;
        }
        if done < len {
            take!(load_part, 0..len - done);
        }
    }
    // Each round joins two neighbouring vectors, and halves the lanes that a sum is spread over.
    macro_rules! rounds {
        ($($spread:literal)+) => {$(
            if lanes >= $spread {
                for i in 0..ROWS * cols / $spread {
                    let (even, odd) = sums[2 * i].deinterleave(sums[2 * i + 1]);
                    sums[i] = even + odd;
                }
            }
        )+};
    }
    rounds!(2 4 8 16);
    let mut dots = [T::ZERO; ROWS * MOST_COLS];
    for i in 0..ROWS * cols / lanes {
        sums[i].store_slice(&mut dots[i * lanes..][..lanes]);
    }
    dots
}
