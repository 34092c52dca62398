//! A symmetric or triangular matrix with one vector. Each stored element is read once.

use std::ops::Range;

use nd_buffer::internal::{Tile, threads_for};
use nd_buffer::{Buffer, vectorized};
use nd_core::internal::Triangular;
use nd_core::{Diagonal, Result, Triangle};

use crate::matmul::lanes::FloatLanes;
use crate::matmul::sweep::{GROUP, add_dots, add_rows, sweep};
use crate::pieces::for_each_piece;

/// The rows that are taken together, around a small triangle of single elements.
const BAND: usize = 8;

/// A triangle as it lies in memory: the matrix or its transpose, whichever has contiguous rows.
#[derive(Clone, Copy)]
struct Stored {
    tile: Tile,
    is_lower: bool,
    is_transposed: bool,
}

// SAFETY: tasks only read it.
unsafe impl Sync for Stored {}

impl Stored {
    fn of(a: &Tile, triangle: Triangle) -> Self {
        let is_transposed = !a.has_runs();
        let tile = if is_transposed { a.transposed() } else { *a };
        Self { tile, is_lower: (triangle == Triangle::Lower) != is_transposed, is_transposed }
    }

    /// The columns that all these rows have, beside their small triangle, and the block there.
    #[inline(always)]
    fn block<T: FloatLanes>(&self, rows: &Range<usize>) -> (Range<usize>, Tile) {
        let cols = if self.is_lower { 0..rows.start } else { rows.end..self.tile.cols };
        let tile = Tile { dtype: T::DTYPE, ..self.tile };
        (cols.clone(), tile.part(rows.start, cols.start, rows.len(), cols.len()))
    }

    /// The columns of a row in the small triangle of `rows`, without the diagonal.
    #[inline(always)]
    fn beside(&self, row: usize, rows: &Range<usize>) -> Range<usize> {
        if self.is_lower { rows.start..row } else { row + 1..rows.end }
    }

    #[inline(always)]
    unsafe fn get<T: FloatLanes>(&self, row: usize, col: usize) -> T {
        // SAFETY: the caller asks only for elements of a live tile of `T`.
        unsafe {
            self.tile
                .first
                .cast::<T>()
                .offset(row as isize * self.tile.row_step + col as isize)
                .read()
        }
    }
}

/// Has `add` add the share of each band of rows to `y`, which starts as 0. The bands are dealt out
/// to a number of sums that the size alone decides.
fn sum_bands<T: FloatLanes>(
    y: &mut [T],
    add: impl Fn(&mut [T], &mut dyn Iterator<Item = Range<usize>>) + Sync,
) -> Result<()> {
    const DEALT_ROWS: usize = 4 * BAND;
    let size = y.len();
    y.fill(T::ZERO);
    let bytes = size * size / 2 * size_of::<T>();
    let parts = (bytes >> 19).next_power_of_two().min(16);
    if parts == 1 {
        add(y, &mut std::iter::once(0..size));
        return Ok(());
    }
    let mut sums = Buffer::zeros(parts * size, T::DTYPE)?;
    let sums = sums.as_slice_mut::<T>()?;
    for_each_piece(sums.chunks_mut(size), threads_for(bytes / 32), |part, sum| {
        let starts = (part * DEALT_ROWS..size).step_by(parts * DEALT_ROWS);
        add(sum, &mut starts.map(|start| start..size.min(start + DEALT_ROWS)));
    });
    for sum in sums.chunks(size) {
        y.iter_mut().zip(sum).for_each(|(total, &part)| *total = *total + part);
    }
    Ok(())
}

/// `y = a x`, where `a` is symmetric and given by its lower triangle.
///
/// # Safety
/// `a` must be live and of type `T`, with contiguous rows or columns.
pub(crate) unsafe fn symmetric<T: FloatLanes>(y: &mut [T], a: &Tile, x: &[T]) -> Result<()> {
    assert!([a.rows, a.cols, x.len()] == [y.len(); 3]);
    let a = &Stored::of(a, Triangle::Lower);
    sum_bands(y, |y, bands| {
        // SAFETY: the caller vouches for the matrix, and all indices are below its size.
        vectorized!(simd => unsafe {
            for band in bands {
                for start in band.clone().step_by(GROUP) {
                    let rows = start..band.end.min(start + GROUP);
                    let (cols, block) = a.block::<T>(&rows);
                    let (along, mut dots) = (Some(&x[cols.clone()]), [T::ZERO; GROUP]);
                    if let Ok(factors) = <[T; GROUP]>::try_from(&x[rows.clone()]) {
                        dots = sweep(simd, &block, 0, along, Some((&mut y[cols], factors)));
                    } else {
                        for i in 0..rows.len() {
                            let sum = Some((&mut y[cols.clone()], [x[start + i]]));
                            [dots[i]] = sweep(simd, &block, i, along, sum);
                        }
                    }
                    // The small triangle serves as its own mirror image.
                    for (i, mut sum) in rows.clone().zip(dots) {
                        for j in rows.clone() {
                            let (row, col) = if (j < i) == a.is_lower { (i, j) } else { (j, i) };
                            sum = a.get::<T>(row, col).fma(simd, x[j], sum);
                        }
                        y[i] = y[i] + sum;
                    }
                }
            }
        });
    })
}

/// Applies a triangular matrix to `x`. `spare` is as long as that.
///
/// # Safety
/// As for [`symmetric`].
pub(crate) unsafe fn triangular<T: FloatLanes>(
    job: Triangular,
    a: &Tile,
    x: &mut [T],
    spare: &mut [T],
) -> Result<()> {
    assert!([a.rows, a.cols, spare.len()] == [x.len(); 3]);
    let a = &Stored::of(a, job.triangle);
    // SAFETY: the caller vouches for the matrix, and all indices are below its size.
    unsafe {
        let diagonal = |i| if job.diagonal == Diagonal::Unit { T::ONE } else { a.get(i, i) };
        if job.solves {
            substitute(a, diagonal, x);
            return Ok(());
        }
        spare.copy_from_slice(x);
        let (y, x) = (x, &*spare);
        sum_bands(y, |y, bands| {
            for rows in bands
                .flat_map(|band| band.clone().step_by(BAND).map(move |i| i..band.end.min(i + BAND)))
            {
                let (cols, block) = a.block::<T>(&rows);
                match a.is_transposed {
                    true => add_rows(&mut y[cols], T::ONE, &x[rows.clone()], &block),
                    false => add_dots(&mut y[rows.clone()], &block, &x[cols]),
                }
                for i in rows.clone() {
                    y[i] = y[i] + diagonal(i) * x[i];
                    for j in a.beside(i, &rows) {
                        let (to, from) = if a.is_transposed { (j, i) } else { (i, j) };
                        y[to] = y[to] + a.get::<T>(i, j) * x[from];
                    }
                }
            }
        })
    }
}

unsafe fn substitute<T: FloatLanes>(a: &Stored, diagonal: impl Fn(usize) -> T, x: &mut [T]) {
    let (size, is_forward) = (x.len(), a.is_lower != a.is_transposed);
    for done in (0..size).step_by(BAND) {
        let count = BAND.min(size - done);
        let rows = if is_forward { done..done + count } else { size - done - count..size - done };
        let ((cols, block), mut own) = (a.block::<T>(&rows), [T::ZERO; BAND]);
        let own = &mut own[..count];
        // SAFETY: as the caller vouches, and all indices are below the size.
        unsafe {
            if !a.is_transposed {
                add_dots(own, &block, &x[cols.clone()]);
            }
            own.iter_mut().zip(&x[rows.clone()]).for_each(|(own, &x)| *own = x - *own);
            for step in 0..count {
                let (i, later) = if is_forward {
                    (step, step + 1..count)
                } else {
                    (count - 1 - step, 0..count - 1 - step)
                };
                own[i] = own[i] / diagonal(rows.start + i);
                for j in later {
                    let (row, col) = if a.is_transposed { (i, j) } else { (j, i) };
                    own[j] = own[j] - a.get::<T>(rows.start + row, rows.start + col) * own[i];
                }
            }
            x[rows].copy_from_slice(own);
            if a.is_transposed {
                add_rows(&mut x[cols], -T::ONE, own, &block);
            }
        }
    }
}
