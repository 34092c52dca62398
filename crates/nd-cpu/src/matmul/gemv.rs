//! Matrix times vector. Each element of the matrix is used once, so nothing is packed.

use std::slice;

use nd_buffer::internal::{SLOT_BYTES, Slot, Tile, for_each_task, threads_for, with_scratch};

use super::lanes::Lanes;
use super::product::{Batch, Product};
use super::sweep::{add_dots, add_rows};

/// As many elements of any dtype as a slot holds.
const RUN_LEN: usize = SLOT_BYTES / 8;
/// Rows are read this far at a time, which keeps the vector in the cache and the sums accurate.
const UNSTAGED_RUN_LEN: usize = 4 << 10;
/// How many scaled columns are summed before they are added to the result.
const COLUMNS: usize = 256;
/// Shorter runs would leave vectors mostly empty.
const SHORT_RUN: usize = 16;

/// # Safety
/// The batch must be live, with results that are one column of type `T`.
pub(super) unsafe fn multiply<T: Lanes>(batch: &Batch, may_share: bool) {
    let Tile { rows, cols, row_step, col_step, .. } = batch.first.a;
    let by_columns = match row_step.unsigned_abs() < col_step.unsigned_abs() {
        true => rows >= SHORT_RUN || (rows > 1 && row_step == 1),
        false => cols < SHORT_RUN && rows > cols,
    };
    let bytes = batch.first.multiplications().saturating_mul(batch.len() * size_of::<T>());
    let threads = if may_share { threads_for(bytes / 32) } else { 1 };
    // Columns are read in runs as long as a block is high, so those blocks are not cut finer.
    let parts =
        (if by_columns || threads == 1 { threads } else { 8 * threads }).div_ceil(batch.len());
    let height = rows.div_ceil(parts).next_multiple_of(SHORT_RUN).min(RUN_LEN);
    let down = rows.div_ceil(height);
    for_each_task(batch.len() * down, threads, |task| {
        let product = batch.get(task / down).part(task % down * height, 0, height, 1);
        with_scratch(|[totals, slots @ ..]| {
            let totals = &mut totals.as_slice_mut()[..product.c.rows];
            totals.fill(T::ZERO);
            // SAFETY: this is part of the live batch, and only this task has its result.
            unsafe {
                match by_columns {
                    true => add_scaled_columns(&product, totals, slots),
                    false => add_row_products(&product, totals, slots),
                }
                product.transposed().store(0, 0, totals);
            }
        });
    });
}

/// A live tile of one row, as a slice of `T` that lasts until `slot` is next used.
unsafe fn run_of<'a, T: Lanes>(row: Tile, slot: &'a mut Slot, spare: &mut Slot) -> &'a [T] {
    // SAFETY: as the caller vouches; staging gives a contiguous row of `T`.
    unsafe { slice::from_raw_parts(row.staged(T::DTYPE, slot, spare).first.cast(), row.cols) }
}

fn is_ready<T: Lanes>(tile: &Tile) -> bool {
    tile.dtype == T::DTYPE && tile.has_runs()
}

unsafe fn add_row_products<T: Lanes>(
    product: &Product,
    totals: &mut [T],
    [left, right, spare, ..]: &mut [Slot; 5],
) {
    let is_unstaged = is_ready::<T>(&product.a) && is_ready::<T>(&product.b.transposed());
    let run_len = if is_unstaged { UNSTAGED_RUN_LEN } else { RUN_LEN };
    let height = if is_ready::<T>(&product.a) { totals.len() } else { 1 };
    for k in (0..product.a.cols).step_by(run_len) {
        let Product { a, b, .. } = product.terms(k, run_len);
        // SAFETY: the runs are parts of the live product, and staging gives rows of `T`.
        unsafe {
            let vector = run_of::<T>(b.transposed(), right, spare);
            for (i, totals) in totals.chunks_mut(height).enumerate() {
                let rows = a.part(i * height, 0, height, a.cols).staged(T::DTYPE, left, spare);
                add_dots(totals, &rows, vector);
            }
        }
    }
}

unsafe fn add_scaled_columns<T: Lanes>(
    product: &Product,
    totals: &mut [T],
    [left, right, spare, sums, _]: &mut [Slot; 5],
) {
    let sums = &mut sums.as_slice_mut::<T>()[..totals.len()];
    // Whether a block must be staged changes no bit, since each sum takes its terms in order.
    let count = if is_ready::<T>(&product.a.transposed()) { COLUMNS } else { 1 };
    for k in (0..product.a.cols).step_by(COLUMNS) {
        let Product { a, b, .. } = product.terms(k, COLUMNS);
        sums.fill(T::ZERO);
        // SAFETY: the runs are parts of the live product, and staging gives rows of `T`.
        unsafe {
            for (i, factors) in run_of::<T>(b.transposed(), right, spare).chunks(count).enumerate()
            {
                let columns = a.transposed().part(i * count, 0, factors.len(), a.rows);
                add_rows(sums, T::ONE, factors, &columns.staged(T::DTYPE, left, spare));
            }
        }
        for (total, &sum) in totals.iter_mut().zip(&*sums) {
            *total = total.plus(sum);
        }
    }
}
