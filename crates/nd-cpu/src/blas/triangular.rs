//! Multiplying by a triangular matrix, and solving with one.
//!
//! Each panel of right sides is copied out and taken a strip of rows at a time, so that all but the
//! strip's own small triangle is the kernel of the matrix product.
#![allow(clippy::needless_range_loop, reason = "constant bounds are what unrolls these loops")]

use std::slice;
use std::sync::OnceLock;

use fearless_simd::prelude::*;
use nd_buffer::internal::{Isa, Tile, Token, for_each_task, threads_for, token};
use nd_buffer::vectorized;
use nd_core::internal::Triangular;
use nd_core::{Diagonal, Result, Triangle};

use super::level2;
use crate::matmul::lanes::FloatLanes;
use crate::matmul::micro::{self, ROWS};
use crate::matmul::product::Product;
use crate::matmul::staging::{Staging, convert};

/// A larger triangle would not stay in the cache from one panel to the next, so it is halved.
const LARGEST: usize = 400;

/// Applies `a` to `b` from the left.
///
/// # Safety
/// Both must be live, apart and of type `T`. `a` must be square, with as many rows as `b`.
pub(crate) unsafe fn apply<T: FloatLanes>(job: Triangular, a: &Tile, b: &Tile) -> Result<()> {
    let (size, mut memory) = (a.rows, Staging::default());
    // SAFETY: as the caller vouches. The halves are apart, and `memory` keeps the copies alive.
    unsafe {
        if size == 0 || b.cols == 0 {
            Ok(())
        } else if b.cols == 1 && (a.col_step == 1 || a.row_step == 1) {
            let both = memory.tile::<T>(2, size)?;
            let (x, spare) =
                slice::from_raw_parts_mut(both.first.cast(), 2 * size).split_at_mut(size);
            let row = |x: &mut [T]| Tile { first: x.as_mut_ptr().cast(), rows: 1, ..both };
            convert(&b.transposed(), &row(x));
            level2::triangular::<T>(job, a, x, spare)?;
            convert(&row(x), &b.transposed());
            Ok(())
        } else if size <= LARGEST {
            // Far-apart columns would compete for the same few places in the cache.
            let is_scattered = a.col_step.unsigned_abs().is_multiple_of(256 / size_of::<T>());
            let a = if is_scattered { memory.rows_of::<T>(a)? } else { *a };
            by_panels::<T>(&Operands { job, a, b: *b })
        } else {
            // The rows of the free half depend only on each other, and those of the bound half on both.
            let half = (size / 2).next_multiple_of(16);
            let (top, bottom) = ((0, half), (half, size - half));
            let (free, bound) =
                if job.triangle == Triangle::Lower { (top, bottom) } else { (bottom, top) };
            let rows = |(start, len)| b.part(start, 0, len, b.cols);
            let own = |(start, len)| {
                apply::<T>(job, &a.part(start, start, len, len), &rows((start, len)))
            };
            let (first, sign, last) =
                if job.solves { (free, -1.0, bound) } else { (bound, 1.0, free) };
            own(first)?;
            let block = a.part(bound.0, free.0, bound.1, free.1);
            Product::new(rows(bound), sign, block, rows(free), 1.0).run::<T>()?;
            own(last)
        }
    }
}

struct Operands {
    job: Triangular,
    a: Tile,
    b: Tile,
}

// SAFETY: tasks only read `a`, and write separate columns of `b`.
unsafe impl Sync for Operands {}

unsafe fn by_panels<T: FloatLanes>(operands: &Operands) -> Result<()> {
    let (token, Tile { rows, cols, .. }) = (token(), operands.b);
    let (lanes, width) = vectorized!(simd = token => micro::widths::<_, T>(simd));
    let vectors = cols.div_ceil(lanes);
    let threads = threads_for(vectors.saturating_mul(rows * (rows / 8 + 4)));
    let panels = cols.div_ceil(width).next_multiple_of(threads).min(vectors);
    let failure = OnceLock::new();
    for_each_task(panels, threads, |number| {
        let Operands { job, a, b } = operands;
        let [start, end] = [number, number + 1].map(|number| vectors * number / panels * lanes);
        let (b, mut memory) = (b.part(0, start, rows, end.min(cols) - start), Staging::default());
        match memory.tile::<T>(rows, end - start) {
            // SAFETY: the panel is ours, and only this task has these columns of `b`.
            Ok(panel) => unsafe {
                if b.cols < panel.cols {
                    panel.first.cast::<T>().write_bytes(0, rows * panel.cols);
                }
                convert(&b, &panel.part(0, 0, rows, b.cols));
                match job.triangle {
                    Triangle::Lower => lower::<T>(token, *job, a, &panel),
                    _ => lower::<T>(
                        token,
                        *job,
                        &upside_down(&upside_down(a).transposed()).transposed(),
                        &upside_down(&panel),
                    ),
                }
                convert(&panel.part(0, 0, rows, b.cols), &b);
            },
            Err(error) => _ = failure.set(error),
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}

fn upside_down(tile: &Tile) -> Tile {
    Tile { first: tile.at(tile.rows - 1, 0), row_step: -tile.row_step, ..*tile }
}

/// The panel's rows are contiguous, and whole vectors.
unsafe fn lower<T: FloatLanes>(token: Token, job: Triangular, a: &Tile, panel: &Tile) {
    let strips = a.rows.div_ceil(ROWS);
    for step in 0..strips {
        // Solving needs the rows above when they are done, and multiplying before they are.
        let start = ROWS * if job.solves { step } else { strips - 1 - step };
        let (rows, sign) = (ROWS.min(a.rows - start), if job.solves { -1.0 } else { 1.0 });
        let (strip, corner) =
            (panel.part(start, 0, rows, panel.cols), a.part(start, start, rows, rows));
        let above = Product::new(
            strip,
            sign,
            a.part(start, 0, rows, start),
            panel.part(0, 0, start, panel.cols),
            1.0,
        );
        // SAFETY: these are parts of what the caller vouches for, and the strip is not above itself.
        unsafe {
            if job.solves && start > 0 {
                micro::multiply::<T>(token, &above, 0);
            }
            vectorized!(simd = token => in_strip::<_, T>(simd, job, &corner, &strip));
            if !job.solves && start > 0 {
                micro::multiply::<T>(token, &above, 0);
            }
        }
    }
}

#[inline(always)]
unsafe fn in_strip<S: Isa, T: FloatLanes>(simd: S, job: Triangular, corner: &Tile, strip: &Tile) {
    let (corner, strip) = (Tile { dtype: T::DTYPE, ..*corner }, Tile { dtype: T::DTYPE, ..*strip });
    let (sign, is_unit) =
        (if job.solves { -T::ONE } else { T::ONE }, job.diagonal == Diagonal::Unit);
    for col in (0..strip.cols).step_by(T::Vector::<S>::LEN) {
        let mut above = [T::ZERO.splat(simd); ROWS];
        for i in 0..ROWS {
            if i < strip.rows {
                // SAFETY: the indices are within the tiles, which the caller vouches for.
                unsafe {
                    let (row, diagonal) =
                        (strip.at(i, col).cast::<T>(), corner.at(i, i).cast::<T>());
                    above[i] = T::load(simd, row);
                    let mut sum =
                        if job.solves || is_unit { above[i] } else { above[i] * diagonal.read() };
                    for j in 0..i {
                        let factor = sign * corner.at(i, j).cast::<T>().read();
                        sum = T::multiply_add::<S>(above[j], factor.splat(simd), sum);
                    }
                    if job.solves {
                        sum = if is_unit {
                            sum
                        } else {
                            T::divide::<S>(sum, diagonal.read().splat(simd))
                        };
                        above[i] = sum;
                    }
                    T::store::<S>(sum, row);
                }
            }
        }
    }
}
