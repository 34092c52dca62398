//! Cutting an element-wise op into tiles, and staging those that a kernel cannot take as they lie.

use std::array;
use std::ops::Range;

use nd_core::internal::{Loop, LoopNest};

use super::kernel::{Body, Kernel};
use super::operand::Operand;
use super::tile::{Tile, for_each_run};
use crate::runtime::scratch::{SLOT_BYTES, Slot, TILE_SLOTS};
use crate::runtime::stream::{CAN_STREAM, LINE, Lookahead, finish_streaming, stream_bytes};

/// Staged tiles this small leave room in the L1 cache for the operands that stream through it.
const STAGED_BYTES: usize = 4096;
/// Tiles that need no staging are limited only so that threads can share them.
const DIRECT_LEN: usize = 16 << 10;
/// Shorter rows are packed together, so that a kernel call has enough to do.
const SHORT_ROW: usize = 32;
/// A smaller tile takes longer to set up than to compute.
const SMALL_TILE: usize = 256;
/// Streaming such rows one by one would leave too many lines half written.
const SHORT_STREAMED_ROW: usize = 256;
/// The rows of a tile when an operand runs across the output's rows.
const CROSSED_ROWS: usize = 64;
/// A result this large will have left the cache before it is used.
const STREAMED_BYTES: usize = 16 << 20;
/// Reading and writing take turns this often, so that memory sees both all the time.
const STREAMED_CHUNK_BYTES: usize = 1024;

/// An op's elements as outer loops around a grid of tiles.
pub(super) struct Tiling<'a, B, const N: usize> {
    kernel: &'a B,
    operands: &'a [Operand<'a>; N],
    outer: LoopNest<N>,
    rows: Loop<N>,
    cols: Loop<N>,
    tile_rows: usize,
    tile_cols: usize,
    is_streamed: bool,
    packs_rows: bool,
    /// Runs in the kernel's place if each row has one element of the last operand.
    for_number: Option<Kernel<N>>,
}

impl<'a, B: Body<N>, const N: usize> Tiling<'a, B, N> {
    pub(super) fn new(
        kernel: &'a B,
        operands: &'a [Operand<'a>; N],
        mut outer: LoopNest<N>,
    ) -> Self {
        let (out, used) = (operands[0], kernel.operands());
        let cols = outer.pop();
        // An operand that is contiguous along another axis is transposed, a tile at a time.
        let crossed = (0..N).filter(|&i| cols.steps[i].unsigned_abs() > 1).find_map(|i| {
            outer.loops().iter().rposition(|level| level.steps[i].unsigned_abs() == 1)
        });
        // The rows are the nearest loop that fills a tile, or else the longest.
        let least = if kernel.is_copy() || cols.len >= SHORT_ROW { SMALL_TILE } else { SHORT_ROW };
        let filling = outer.loops().iter().rposition(|level| cols.len * level.len >= least);
        let longest = (0..outer.loops().len()).max_by_key(|&level| outer.loops()[level].len);
        let rows = match (crossed, filling.or(longest)) {
            (Some(level), _) if cols.len * outer.loops()[level].len >= SHORT_ROW => {
                outer.remove(level)
            }
            (_, Some(level)) => outer.remove(level),
            _ => outer.pop(),
        };

        let is_in_place = operands[1..used].iter().any(|input| input.first() == out.first());
        let is_streamed = CAN_STREAM
            && out.layout().len() * out.dtype().size() >= STREAMED_BYTES
            && cols.steps[0] == 1
            && (cols.len >= SHORT_STREAMED_ROW || rows.steps[0] == cols.len as isize)
            && !is_in_place;
        let packs_rows = cols.len < if is_streamed { SHORT_STREAMED_ROW } else { SHORT_ROW };
        let has_step =
            |i: usize, step| cols.steps[i] == step && operands[i].dtype() == kernel.dtype_of(i);
        let has_number = !packs_rows
            && !is_streamed
            && (0..N).all(|i| i < used && has_step(i, (i < N - 1).into()));
        let for_number = kernel.for_number().filter(|_| has_number);
        let is_direct = for_number.is_some() || (!packs_rows && (0..used).all(|i| has_step(i, 1)));
        let is_direct = is_direct || (kernel.is_copy() && !is_streamed && cols.len >= SHORT_ROW);
        let widest = (0..used).map(|i| operands[i].dtype().size().max(kernel.dtype_of(i).size()));
        let widest = widest.max().unwrap_or(1);
        let (capacity, most_cols) = match crossed {
            Some(_) => (SLOT_BYTES / widest, SLOT_BYTES / widest / rows.len.min(CROSSED_ROWS)),
            None if is_direct => (DIRECT_LEN, DIRECT_LEN),
            None => (STAGED_BYTES / widest, STAGED_BYTES / widest),
        };
        let tile_cols = cols.len.min(most_cols);
        let tile_rows = rows.len.min(capacity / tile_cols);
        Self {
            kernel,
            operands,
            outer,
            rows,
            cols,
            tile_rows,
            tile_cols,
            is_streamed,
            packs_rows,
            for_number,
        }
    }

    /// Whether tiles must be gathered, which takes about three times as long.
    pub(super) fn is_scattered(&self) -> bool {
        self.cols.len < SHORT_ROW || self.cols.steps.iter().any(|&step| step != 1 && step != 0)
    }

    pub(super) fn count(&self) -> usize {
        let grid = self.rows.len.div_ceil(self.tile_rows) * self.cols.len.div_ceil(self.tile_cols);
        self.outer.count() * grid
    }

    /// Computes the tiles with these numbers. No two tiles share an element of the output.
    pub(super) fn run(&self, tiles: Range<usize>, [spare, slots @ ..]: &mut [Slot; TILE_SLOTS]) {
        let across = self.cols.len.div_ceil(self.tile_cols);
        let down = self.rows.len.div_ceil(self.tile_rows);
        let mut col = tiles.start % across * self.tile_cols;
        let mut row = tiles.start / across % down * self.tile_rows;
        let mut grid = tiles.start / across / down;
        let mut offsets = self.outer.offsets(grid);
        let mut in_slots = [None; N];
        for _ in tiles {
            if row >= self.rows.len {
                (row, grid) = (0, grid + 1);
                offsets = self.outer.offsets(grid);
            }
            let size =
                [self.tile_rows.min(self.rows.len - row), self.tile_cols.min(self.cols.len - col)];
            let tiles = array::from_fn(|i| {
                let steps = [self.rows.steps[i], self.cols.steps[i]];
                let offset = offsets[i] + row as isize * steps[0] + col as isize * steps[1];
                self.operands[i].tile(offset, size, steps)
            });
            // SAFETY: the loop nest keeps each tile within its operand, and only this call is given
            // this tile of the target.
            unsafe { self.compute(&tiles, &mut in_slots, slots, spare) };
            col += self.tile_cols;
            if col >= self.cols.len {
                (col, row) = (0, row + self.tile_rows);
            }
        }
        if self.is_streamed {
            finish_streaming();
        }
    }

    /// `in_slots` remembers which tile each slot holds, so that a broadcast one is staged once.
    ///
    /// # Safety
    /// The tiles must be live.
    #[inline]
    unsafe fn compute(
        &self,
        tiles: &[Tile; N],
        in_slots: &mut [Option<Tile>; N],
        slots: &mut [Slot],
        spare: &mut Slot,
    ) {
        let is_ready = |i: usize| {
            let tile: &Tile = &tiles[i];
            let is_laid_out = if self.packs_rows { tile.is_dense() } else { tile.has_runs() };
            is_laid_out && tile.dtype == self.kernel.dtype_of(i)
        };
        let (out, mut ready) = (&tiles[0], *tiles);
        // SAFETY: the tiles are live, the staged ones lie in our slots, and a copy's input is
        // never its target.
        unsafe {
            if let Some(kernel) = &self.for_number {
                return (0..out.rows).for_each(|row| {
                    kernel.call(array::from_fn(|i| tiles[i].at(row, 0)), out.cols)
                });
            }
            if self.kernel.is_copy() && !self.is_streamed {
                return tiles[1].convert_into(out, spare);
            }
            for i in (1..self.kernel.operands()).filter(|&i| !is_ready(i)) {
                ready[i] = tiles[i].shaped_in(&mut slots[i], self.kernel.dtype_of(i));
                if in_slots[i].replace(tiles[i]) != Some(tiles[i]) {
                    tiles[i].convert_into(&ready[i], spare);
                }
            }
            if self.kernel.is_copy() {
                return ready[1].stream_into(out);
            }
            if self.is_streamed && out.dtype == self.kernel.dtype_of(0) {
                let mut row = 0;
                return for_each_run(ready.each_ref(), |pointers, len| {
                    let mut ahead = Lookahead::default();
                    (1..self.kernel.operands())
                        .for_each(|i| follow(&mut ahead, &tiles[i], row, out, is_ready(i)));
                    self.stream(pointers, len, &mut ahead, &mut slots[0]);
                    row += 1;
                });
            }
            if !is_ready(0) {
                ready[0] = out.shaped_in(&mut slots[0], self.kernel.dtype_of(0));
                // Unused operands stand for the output, and must not keep its rows apart.
                (self.kernel.operands()..N).for_each(|i| ready[i] = ready[0]);
            }
            for_each_run(ready.each_ref(), |pointers, len| self.kernel.call(pointers, len));
            if self.is_streamed {
                let converted = out.shaped_in(spare, out.dtype);
                ready[0].cast_rows_into(&converted);
                converted.stream_into(out);
            } else if !is_ready(0) {
                ready[0].convert_into(out, spare);
            }
        }
    }

    /// Computes a run a chunk at a time into `slot`, and stores that past the cache.
    ///
    /// # Safety
    /// As for [`Body::call`].
    #[inline]
    unsafe fn stream(
        &self,
        mut pointers: [*mut u8; N],
        len: usize,
        ahead: &mut Lookahead,
        slot: &mut Slot,
    ) {
        let used = self.kernel.operands();
        let widths: [usize; N] =
            array::from_fn(|i| if i < used { self.kernel.dtype_of(i).size() } else { 0 });
        let chunk = STREAMED_CHUNK_BYTES >> widths[0].ilog2();
        // A shorter first chunk lets the others start on a line.
        let (mut count, mut left) =
            (chunk - ((pointers[0].addr() % LINE) >> widths[0].ilog2()), len);
        while left > 0 {
            count = count.min(left);
            let mut staged = pointers;
            staged[0] = slot.as_mut_ptr();
            // SAFETY: the chunk is part of the run, and fits the slot.
            unsafe {
                self.kernel.call(staged, count);
                stream_bytes(staged[0], pointers[0], count * widths[0], ahead);
            }
            ahead.advance((count * widths[0]).div_ceil(LINE));
            for i in 0..used {
                pointers[i] = pointers[i].wrapping_add(count * widths[i]);
            }
            (left, count) = (left - count, chunk);
        }
    }
}

/// Has a row of an input prefetched, if it is read forwards in short steps.
#[inline]
fn follow(ahead: &mut Lookahead, input: &Tile, row: usize, out: &Tile, is_read_in_place: bool) {
    const WIDEST_STEP: isize = 4;
    if (1..=WIDEST_STEP).contains(&input.col_step) && (is_read_in_place || input.rows == 1) {
        // A staged tile has been read by now, so the next one is due.
        let next = input.at(row, if is_read_in_place { 0 } else { input.cols });
        let elements_a_line = LINE >> out.dtype.size().ilog2();
        ahead.follow(next, elements_a_line * input.col_step as usize * input.dtype.size());
    }
}
