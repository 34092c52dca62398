//! Copies of operands in the form that a kernel reads.

use nd_buffer::Buffer;
use nd_buffer::internal::{Tile, with_scratch};
use nd_core::Result;

use super::lanes::Lanes;

/// Memory for one matrix after another, all of one type.
#[derive(Default)]
pub(crate) struct Staging(Option<Buffer>);

impl Staging {
    /// A dense tile, which is live until the next call.
    pub fn tile<T: Lanes>(&mut self, rows: usize, cols: usize) -> Result<Tile> {
        let buffer = match self.0.take().filter(|buffer| buffer.len() >= rows * cols) {
            Some(buffer) => self.0.insert(buffer),
            None => self.0.insert(Buffer::for_overwrite(rows * cols, T::DTYPE)?),
        };
        let first = buffer.as_bytes_mut()?.as_mut_ptr();
        Ok(Tile { first, dtype: T::DTYPE, rows, cols, row_step: cols as isize, col_step: 1 })
    }

    /// The tile as contiguous rows of `T`: itself if it is that already, and otherwise a copy.
    ///
    /// # Safety
    /// It must be live, and hold no strings.
    pub unsafe fn rows_of<T: Lanes>(&mut self, tile: &Tile) -> Result<Tile> {
        if tile.dtype == T::DTYPE && tile.has_runs() {
            return Ok(Tile { col_step: 1, ..*tile });
        }
        let staged = self.tile::<T>(tile.rows, tile.cols)?;
        // SAFETY: as the caller vouches, and the copy is ours.
        unsafe { convert(tile, &staged) };
        Ok(staged)
    }
}

/// Copies in squares that are small enough to stage, and wide enough to transpose in registers.
///
/// # Safety
/// As for [`Tile::convert_into`].
pub(crate) unsafe fn convert(from: &Tile, to: &Tile) {
    const SIZE: [usize; 2] = [32, 64];
    // SAFETY: these are parts of tiles that the caller vouches for. Whole rows need no staging.
    with_scratch(|[spare, ..]| unsafe {
        if from.has_runs() && to.has_runs() {
            return from.convert_into(to, spare);
        }
        // The last square overlaps its neighbour, since a sliver would be copied one by one.
        let starts =
            |len: usize, size| (0..len).step_by(size).map(move |at| at.min(len.saturating_sub(16)));
        for row in starts(from.rows, SIZE[0]) {
            for col in starts(from.cols, SIZE[1]) {
                let (rows, cols) = (SIZE[0].min(from.rows - row), SIZE[1].min(from.cols - col));
                from.part(row, col, rows, cols).convert_into(&to.part(row, col, rows, cols), spare);
            }
        }
    });
}

/// Makes a square matrix symmetric, from its lower triangle.
///
/// # Safety
/// It must be live and of type `T`.
pub(crate) unsafe fn mirror<T: Lanes>(square: &Tile) {
    const BAND: usize = 16;
    let square = Tile { dtype: T::DTYPE, ..*square };
    for start in (0..square.rows).step_by(BAND) {
        let rows = BAND.min(square.rows - start);
        // SAFETY: each source is below the diagonal, and each destination above it.
        unsafe {
            if start > 0 {
                let (from, to) =
                    (square.part(start, 0, rows, start), square.part(0, start, start, rows));
                convert(&from.transposed(), &to);
            }
            for row in start..start + rows {
                for col in start..row {
                    square.at(col, row).cast::<T>().write(square.at(row, col).cast::<T>().read());
                }
            }
        }
    }
}
