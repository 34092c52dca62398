//! The innermost kernel of a matrix product: a few rows by a few vectors, summed in registers.
#![allow(clippy::needless_range_loop, reason = "constant bounds are what unrolls these loops")]

use fearless_simd::prelude::*;
use nd_buffer::internal::{Isa, Tile, Token};
use nd_buffer::vectorized;

pub(super) use super::lanes::Lanes;
use super::product::Product;

/// The rows of the result that are in registers at once.
pub(crate) const ROWS: usize = 6;
/// With strips of this height as well, no even number of rows but 2 wastes any.
const FEWER_ROWS: usize = 4;

/// A right side of one vector's width and this height fits the registers.
const FEW_TERMS: usize = 8;

/// The columns in one vector, and in one panel: as many vectors as the registers have room for.
#[inline(always)]
pub(crate) fn widths<S: Isa, T: Lanes>(_: S) -> (usize, usize) {
    (T::Vector::<S>::LEN, T::Vector::<S>::LEN * S::REGISTERS / 8)
}

/// Runs a product whose right side is cut into panels, each `step` elements after the one before.
///
/// # Safety
/// All three must be live and of type `T`. The panels must have contiguous rows, which are readable
/// up to a whole number of vectors.
#[inline(never)]
pub(crate) unsafe fn multiply<T: Lanes>(token: Token, product: &Product, step: usize) {
    // A constant dtype spares each address a multiplication.
    let typed = |tile: Tile| Tile { dtype: T::DTYPE, ..tile };
    // SAFETY: as the caller vouches.
    vectorized!(simd = token => unsafe {
        let Product { c, a, b, .. } = *product;
        in_strips::<_, T>(simd, Product { c: typed(c), a: typed(a), b: typed(b), ..*product }, step);
    });
}

#[inline(always)]
unsafe fn in_strips<S: Isa, T: Lanes>(simd: S, whole: Product, step: usize) {
    let ((lanes, width), factors, mut row) = (widths::<S, T>(simd), whole.factors::<T>(), 0);
    if whole.c.cols <= lanes
        && whole.a.cols <= FEW_TERMS
        && whole.c.col_step == 1
        && whole.is_whole()
    {
        // SAFETY: as the caller vouches.
        return unsafe { row_by_row::<S, T>(simd, &whole, factors) };
    }
    while row < whole.c.rows {
        let rows = match whole.c.rows - row {
            7 | 8 => FEWER_ROWS,
            left => left.min(ROWS),
        };
        let (start, end) = (whole.columns_of(row).start, whole.columns_of(row + rows - 1).end);
        let mut col = start - start % lanes;
        while col < end {
            let cols = (width - col % width).min(end - col);
            let mut block = whole.part(row, col, rows, cols);
            block.b.first = whole.b.at(0, col / width * step + col % width);
            macro_rules! with_vectors {
                ($count:literal) => {
                    match rows <= FEWER_ROWS {
                        true => in_registers::<S, T, FEWER_ROWS, $count>(simd, &block, factors),
                        false => in_registers::<S, T, ROWS, $count>(simd, &block, factors),
                    }
                };
            }
            // SAFETY: the block is part of what the caller vouches for.
            unsafe {
                match cols.div_ceil(lanes) {
                    1 => with_vectors!(1),
                    3 if S::REGISTERS > 16 => with_vectors!(3),
                    4 if S::REGISTERS > 16 => with_vectors!(4),
                    _ => with_vectors!(2),
                }
            }
            col += cols;
        }
        row += rows;
    }
}

/// For sums so short that setting up a strip would take longer than they do.
#[inline(always)]
unsafe fn row_by_row<S: Isa, T: Lanes>(
    simd: S,
    Product { a, b, c, .. }: &Product,
    [alpha, beta]: [T; 2],
) {
    let zero = T::ZERO.splat(simd);
    // A plain store that runs on into the next rows, which are written later, beats a masked one.
    const SHORT_STORE: usize = 16;
    let (row_bytes, is_dense) = (c.cols * size_of::<T>(), c.row_step == c.cols as isize);
    let overrunning = match is_dense && beta == T::ZERO && row_bytes <= SHORT_STORE {
        true => c.rows.saturating_sub(SHORT_STORE / row_bytes),
        false => 0,
    };
    let mut right = [zero; FEW_TERMS];
    // SAFETY: every pointer stays within the rows that the caller vouches for.
    unsafe {
        for k in 0..FEW_TERMS {
            right[k] = T::load(simd, b.at(k.min(a.cols - 1), 0).cast());
        }
        for row in 0..c.rows {
            let (mut sum, to) = (zero, c.at(row, 0).cast::<T>());
            for k in 0..FEW_TERMS {
                if k == a.cols {
                    break;
                }
                sum = T::multiply_add::<S>(
                    a.at(row, k).cast::<T>().read().splat(simd),
                    right[k],
                    sum,
                );
            }
            let before =
                if beta == T::ZERO { zero } else { T::load_part(simd, to, 0..c.cols) * beta };
            let result = T::multiply_add::<S>(sum, alpha.splat(simd), before);
            match row < overrunning {
                true => to.cast::<[u8; SHORT_STORE]>().write(std::mem::transmute_copy(&result)),
                false => T::store_part::<S>(result, to, 0..c.cols),
            }
        }
    }
}

#[inline(always)]
unsafe fn in_registers<S: Isa, T: Lanes, const HEIGHT: usize, const VECTORS: usize>(
    simd: S,
    block: &Product,
    [alpha, beta]: [T; 2],
) {
    let (Product { a, b, c, .. }, lanes, zero) = (block, T::Vector::<S>::LEN, T::ZERO.splat(simd));
    // SAFETY: every pointer stays within the rows that the caller vouches for.
    unsafe {
        // A short block repeats its last row, and later drops those sums.
        let mut a_rows = [a.first.cast::<T>(); HEIGHT];
        for i in 0..HEIGHT {
            a_rows[i] = a.at(i.min(c.rows - 1), 0).cast();
        }
        let mut sums = [[zero; VECTORS]; HEIGHT];
        let (mut b_row, mut a_offset) = (b.first.cast::<T>(), 0);
        for _ in 0..a.cols {
            let mut right = [zero; VECTORS];
            for j in 0..VECTORS {
                right[j] = T::load(simd, b_row.add(j * lanes));
            }
            for i in 0..HEIGHT {
                let left = a_rows[i].offset(a_offset).read().splat(simd);
                for j in 0..VECTORS {
                    sums[i][j] = T::multiply_add::<S>(left, right[j], sums[i][j]);
                }
            }
            (b_row, a_offset) = (b_row.wrapping_offset(b.row_step), a_offset + a.col_step);
        }

        let (alphas, betas) = (alpha.splat(simd), beta.splat(simd));
        let has_rows = c.col_step == 1 && block.is_whole();
        if has_rows && c.cols == VECTORS * lanes {
            for i in 0..HEIGHT {
                for j in 0..VECTORS {
                    if i < c.rows {
                        let to = c.at(i, 0).cast::<T>().add(j * lanes);
                        let before = if beta == T::ZERO { zero } else { T::load(simd, to) * betas };
                        T::store::<S>(T::multiply_add::<S>(sums[i][j], alphas, before), to);
                    }
                }
            }
            return;
        }
        // Indexing `sums` itself by a variable would keep it out of registers in the loop above. So
        // would more work in the last loop, which the compiler would then no longer unroll.
        let mut spilled = [[zero; VECTORS]; HEIGHT];
        for i in 0..HEIGHT {
            for j in 0..VECTORS {
                spilled[i][j] = sums[i][j];
            }
        }
        if has_rows {
            for i in 0..c.rows.min(HEIGHT) {
                for j in 0..VECTORS {
                    let part = 0..if j + 1 < VECTORS { lanes } else { c.cols - j * lanes };
                    let to = c.at(i, 0).cast::<T>().add(j * lanes);
                    let before = if beta == T::ZERO {
                        zero
                    } else {
                        T::load_part(simd, to, part.clone()) * betas
                    };
                    T::store_part::<S>(
                        T::multiply_add::<S>(spilled[i][j], alphas, before),
                        to,
                        part,
                    );
                }
            }
            return;
        }
        for i in 0..c.rows.min(HEIGHT) {
            for j in 0..VECTORS {
                block.store_vector(simd, i, j * lanes, spilled[i][j], [alpha, beta]);
            }
        }
    }
}
