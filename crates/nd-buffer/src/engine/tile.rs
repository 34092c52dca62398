//! Two-dimensional pieces of arrays, and staging them into the form a kernel reads.

use nd_core::DType;

use super::cast::cast_run;
use super::strided::copy_strided;
use crate::runtime::scratch::{SLOT_BYTES, Slot};
use crate::runtime::stream::{Lookahead, stream_bytes};

/// Rows and columns of elements somewhere in memory. Steps count elements.
///
/// A tile is *live* if all its elements can be read, and written too when it is a destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Tile {
    pub first: *mut u8,
    pub dtype: DType,
    pub rows: usize,
    pub cols: usize,
    pub row_step: isize,
    pub col_step: isize,
}

impl Tile {
    /// The address of an element.
    #[inline(always)]
    pub fn at(&self, row: usize, col: usize) -> *mut u8 {
        let offset = row as isize * self.row_step + col as isize * self.col_step;
        self.first.wrapping_offset(offset * self.dtype.size() as isize)
    }

    /// Some of the rows and columns.
    #[inline(always)]
    #[must_use]
    pub fn part(&self, row: usize, col: usize, rows: usize, cols: usize) -> Self {
        Self { first: self.at(row, col), rows, cols, ..*self }
    }

    /// The same elements with rows and columns exchanged.
    #[inline(always)]
    #[must_use]
    pub fn transposed(&self) -> Self {
        let Self { rows, cols, row_step, col_step, .. } = *self;
        Self { rows: cols, cols: rows, row_step: col_step, col_step: row_step, ..*self }
    }

    /// Whether each row is contiguous.
    #[inline(always)]
    pub fn has_runs(&self) -> bool {
        self.col_step == 1 || self.cols == 1
    }

    /// Whether the whole tile is contiguous.
    #[inline(always)]
    pub fn is_dense(&self) -> bool {
        self.has_runs() && (self.row_step == self.cols as isize || self.rows == 1)
    }

    /// A dense tile of this size and the given dtype, at the start of `slot`.
    #[inline]
    #[must_use]
    pub fn shaped_in(&self, slot: &mut Slot, dtype: DType) -> Self {
        assert!(self.rows * self.cols * dtype.size() <= SLOT_BYTES, "the tile overruns its slot");
        let (first, row_step) = (slot.as_mut_ptr(), self.cols as isize);
        Self { first, dtype, row_step, col_step: 1, ..*self }
    }

    /// This tile as contiguous rows of `dtype`: itself if it is that already, and otherwise a copy
    /// in `slot`.
    ///
    /// # Safety
    /// The tile must be live and hold no strings.
    #[inline]
    pub unsafe fn staged(&self, dtype: DType, slot: &mut Slot, spare: &mut Slot) -> Self {
        if self.dtype == dtype && self.has_runs() {
            return *self;
        }
        let staged = self.shaped_in(slot, dtype);
        // SAFETY: the caller vouches for this tile, and the slot is ours.
        unsafe { self.convert_into(&staged, spare) };
        staged
    }

    /// Copies this tile into another of its size, casting to that one's dtype.
    ///
    /// # Safety
    /// Both must be live, apart and not strings. If the dtypes differ, one must have contiguous
    /// rows.
    #[inline]
    pub unsafe fn convert_into(&self, to: &Tile, spare: &mut Slot) {
        // SAFETY: the caller vouches for both tiles, and the slot is ours.
        unsafe {
            if self.dtype == to.dtype {
                copy_strided(self, to);
            } else if !to.has_runs() {
                let cast = to.shaped_in(spare, to.dtype);
                self.cast_rows_into(&cast);
                copy_strided(&cast, to);
            } else if !self.has_runs() {
                let gathered = self.shaped_in(spare, self.dtype);
                copy_strided(self, &gathered);
                gathered.cast_rows_into(to);
            } else {
                self.cast_rows_into(to);
            }
        }
    }

    /// As [`Tile::convert_into`], for two tiles with contiguous rows.
    pub(super) unsafe fn cast_rows_into(&self, to: &Tile) {
        for_each_run([to, self], |[to_run, run], len| {
            // SAFETY: the runs are rows of tiles that the caller vouches for.
            unsafe { cast_run(run, self.dtype, to_run, to.dtype, len) }
        });
    }

    /// As [`Tile::convert_into`] for contiguous rows of one dtype, but past the cache.
    pub(crate) unsafe fn stream_into(&self, to: &Tile) {
        let nothing = Lookahead::default();
        for_each_run([to, self], |[to_run, run], len| {
            // SAFETY: the runs are rows of tiles that the caller vouches for.
            unsafe { stream_bytes(run, to_run, len * self.dtype.size(), &nothing) }
        });
    }
}

/// Visits tiles of one size, which have contiguous rows, in as few runs as they allow.
#[inline]
pub(crate) fn for_each_run<const N: usize>(
    tiles: [&Tile; N],
    mut visit: impl FnMut([*mut u8; N], usize),
) {
    let Tile { rows, cols, .. } = *tiles[0];
    let (runs, len) =
        if tiles.iter().all(|tile| tile.is_dense()) { (1, rows * cols) } else { (rows, cols) };
    (0..runs).for_each(|row| visit(tiles.map(|tile| tile.at(row, 0)), len));
}
