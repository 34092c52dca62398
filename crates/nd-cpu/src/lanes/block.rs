//! Some lanes of an input and of an output, as slices.

use std::marker::PhantomData;
use std::ops::Range;
use std::slice;

use nd_buffer::internal::Tile;

use crate::number::Float;

/// Rows are taken in groups of about this many elements. That is enough to hide the wait for each
/// row's total behind the work on the next.
const GROUP_LEN: usize = 1024;
/// The most rows that a column sums in its own type.
const MOST_ROWS: usize = 64;

/// Rows of `T` to read, and rows of `U` to write.
pub(crate) struct Block<'a, T, U = T> {
    from: Tile,
    to: Tile,
    /// Whether each column is a lane, and not each row.
    pub(crate) by_columns: bool,
    elements: PhantomData<(&'a [T], &'a mut [U])>,
}

impl<'a, T, U> Block<'a, T, U> {
    /// # Safety
    /// The tiles must be live and apart, with contiguous rows of `T` and of `U`.
    #[inline(always)]
    pub(super) unsafe fn new([from, to]: [Tile; 2], by_columns: bool) -> Self {
        Self { from, to, by_columns, elements: PhantomData }
    }

    /// The rows and the columns of the input.
    #[inline(always)]
    pub(crate) fn size(&self) -> [usize; 2] {
        [self.from.rows, self.from.cols]
    }

    #[inline(always)]
    pub(crate) fn input(&self, row: usize) -> &'a [T] {
        let Tile { first, rows, cols, row_step, .. } = self.from;
        assert!(row < rows);
        // SAFETY: the row is one of a live tile's, and is contiguous.
        unsafe { slice::from_raw_parts(first.cast::<T>().offset(row as isize * row_step), cols) }
    }

    #[inline(always)]
    pub(crate) fn output(&mut self, row: usize) -> &mut [U] {
        let Tile { first, rows, cols, row_step, .. } = self.to;
        assert!(row < rows);
        // SAFETY: as for the input, and the block is borrowed for as long as the row.
        unsafe {
            slice::from_raw_parts_mut(first.cast::<U>().offset(row as isize * row_step), cols)
        }
    }

    /// The rows, in groups that stay in the L1 cache.
    #[inline(always)]
    pub(super) fn groups(&self) -> impl Iterator<Item = Range<usize>> + use<T, U> {
        let [rows, cols] = self.size();
        let count = GROUP_LEN.div_ceil(cols);
        (0..rows).step_by(count).map(move |first| first..rows.min(first + count))
    }
}

/// Sums down columns, with the rounding error kept down however long they are. `add` adds the terms of
/// a row to `partials`, which is as long as `totals`.
#[inline(always)]
pub(super) fn sum_columns<T: Float>(
    rows: usize,
    partials: &mut [T],
    totals: &mut [f64],
    mut add: impl FnMut(usize, &mut [T]),
) {
    totals.fill(0.0);
    for first in (0..rows).step_by(MOST_ROWS) {
        partials.fill(T::ZERO);
        for row in first..rows.min(first + MOST_ROWS) {
            add(row, partials);
        }
        for (total, partial) in totals.iter_mut().zip(&*partials) {
            *total += partial.cast::<f64>();
        }
    }
}
