//! Ops that turn each lane along an axis into a new lane.
//!
//! A kernel gets a [`Block`] of lanes, which it reads from memory once and then finds in the cache.
//! Long contiguous lanes are the rows of the block. Other lanes are its columns, so that a vector has
//! an element of each. What does not lie that way, or has another dtype, is staged.

pub(crate) mod affine;
mod block;
pub(crate) mod normalize;
pub(crate) mod resample;
pub(crate) mod scan;
pub(crate) mod softmax;

use std::sync::OnceLock;

use nd_buffer::Buffer;
use nd_buffer::internal::{
    Operand, SLOT_BYTES, Target, Tile, for_each_task, threads_for, with_scratch,
};
use nd_core::internal::{Loop, LoopNest};
use nd_core::{DType, Element, Result, bail};

pub(crate) use self::block::Block;

/// The most lanes in a block.
pub(crate) const MOST_LANES: usize = 512;
/// Fewer columns would leave vectors mostly empty.
const LEAST_COLUMNS: usize = 8;
/// The side of the largest square that is transposed in registers.
const SQUARE: usize = 16;
const TASK_LEN: usize = 16 << 10;
/// A staged block has at most so many elements, or else one lane.
const MOST_STAGED: usize = 256 << 10;

/// When a kernel wants lanes as columns.
#[derive(Clone, Copy)]
pub(crate) enum Columns {
    /// Such a kernel keeps nothing for each lane, and so may get more than [`MOST_LANES`].
    Always,
    /// If there are enough of them, and they are shorter than this or lie that way.
    Below(usize),
    /// As `Below`, for a kernel that has no columns of this length or more.
    OnlyBelow(usize),
}

/// The lanes of an input and an output, in that order in each pair.
pub(crate) struct Lanes<'a> {
    sides: [Operand<'a>; 2],
    outer: LoopNest<2>,
    /// From one lane of a block to the next.
    across: Loop<2>,
    lens: [usize; 2],
    steps: [isize; 2],
}

impl<'a> Lanes<'a> {
    /// The shapes may differ along `axis`, and nowhere else. Neither side holds strings.
    pub(crate) fn new(x: Operand<'a>, axis: usize, out: Target<'a>) -> Result<Self> {
        let sides = [x, out.operand()];
        let [from, to] = sides.map(|side| side.layout().shape());
        let others = || (0..from.len()).filter(|&other| other != axis);
        if from.len() != to.len() || axis >= from.len() || others().any(|i| from[i] != to[i]) {
            bail!(Shape, "{from:?} and {to:?} differ on other axes than {axis}");
        }
        if sides.iter().any(|side| side.dtype() == DType::Utf8) {
            return Err(crate::no_kernel(DType::Utf8));
        }
        let strides = |axis: usize| sides.map(|side| side.layout().strides()[axis]);
        let mut outer = LoopNest::in_memory_order(others().map(|i| (from[i], strides(i))));
        let across = outer.pop();
        Ok(Self { sides, outer, across, lens: [from[axis], to[axis]], steps: strides(axis) })
    }

    /// Calls `kernel` with each block, unless a side is empty. It takes about `picoseconds` for an
    /// element, and must write all of its output.
    pub(crate) fn run<T: Element, U: Element>(
        &self,
        columns: Columns,
        picoseconds: usize,
        kernel: impl Fn(Block<'_, T, U>) -> Result<()> + Sync,
    ) -> Result<()> {
        self.run_untyped([T::DTYPE, U::DTYPE], columns, picoseconds, &|tiles, by_columns| {
            // SAFETY: the tiles are live, apart, and have contiguous rows of these dtypes.
            kernel(unsafe { Block::new(tiles, by_columns) })
        })
    }

    fn run_untyped(
        &self,
        dtypes: [DType; 2],
        columns: Columns,
        picoseconds: usize,
        kernel: &(dyn Fn([Tile; 2], bool) -> Result<()> + Sync),
    ) -> Result<()> {
        if self.sides.iter().any(|side| side.layout().is_empty()) {
            return Ok(());
        }
        let (len, count) = (self.lens[0].max(self.lens[1]), self.across.len);
        let are_neighbours = self.across.steps[0].unsigned_abs() < self.steps[0].unsigned_abs();
        let by_columns = match columns {
            Columns::Always => true,
            Columns::Below(short) => count >= LEAST_COLUMNS && (len < short || are_neighbours),
            Columns::OnlyBelow(short) => count >= LEAST_COLUMNS && len < short,
        };
        let steps = if by_columns { self.across.steps } else { self.steps };
        let is_staged = [0, 1].map(|i| steps[i] != 1 || self.sides[i].dtype() != dtypes[i]);
        let elements = self.outer.count().saturating_mul(count).saturating_mul(len);
        let threads = threads_for((elements >> 10).saturating_mul(picoseconds));

        let in_slot = SLOT_BYTES / dtypes[0].size().max(dtypes[1].size()) / len;
        let most = match (is_staged.contains(&true), by_columns) {
            (false, false) => TASK_LEN.div_ceil(len),
            (false, true) => usize::MAX,
            (true, _) => {
                let least = if are_neighbours && by_columns { 4 * SQUARE } else { SQUARE };
                (in_slot / SQUARE * SQUARE).max(least).min(MOST_STAGED.div_ceil(len))
            }
        };
        let for_each_thread = count.div_ceil(threads.div_ceil(self.outer.count()));
        let most = most.min(if by_columns { for_each_thread.max(SQUARE) } else { for_each_thread });
        let most_lanes =
            if matches!(columns, Columns::Always) { 8 * MOST_LANES } else { MOST_LANES };
        let width = count.div_ceil(count.div_ceil(most.min(most_lanes)));
        let width = if most >= SQUARE { width.next_multiple_of(SQUARE).min(count) } else { width };
        let across = count.div_ceil(width);
        let (blocks, share) = (self.outer.count() * across, TASK_LEN.div_ceil(width * len));

        let words = [0, 1].map(|i| match is_staged[i] {
            true => (width * self.lens[i]).saturating_mul(dtypes[i].size()).div_ceil(64) * 8,
            false => 0,
        });
        try_for_each_task(blocks.div_ceil(share), threads, &|task| {
            let mut memory = Buffer::for_overwrite(words[0] + words[1], DType::U64)?;
            let memory = memory.as_slice_mut::<u64>()?.as_mut_ptr();
            for block in task * share..blocks.min((task + 1) * share) {
                let (offsets, first) = (self.outer.offsets(block / across), block % across * width);
                let tiles = [0, 1].map(|i| {
                    let tile = self.sides[i].tile(
                        offsets[i] + first as isize * self.across.steps[i],
                        [width.min(count - first), self.lens[i]],
                        [self.across.steps[i], self.steps[i]],
                    );
                    if by_columns { tile.transposed() } else { tile }
                });
                let ready = [0, 1].map(|i| {
                    let first = memory.wrapping_add(i * words[0]).cast();
                    let (dtype, row_step) = (dtypes[i], tiles[i].cols as isize);
                    let staged = Tile { first, dtype, row_step, col_step: 1, ..tiles[i] };
                    if is_staged[i] { staged } else { tiles[i] }
                });
                // SAFETY: the loops keep the tiles within their arrays, the staged ones fit this
                // task's memory, and only this block has these lanes of the target.
                unsafe {
                    if is_staged[0] {
                        convert(&tiles[0], &ready[0]);
                    }
                    kernel(ready, by_columns)?;
                    if is_staged[1] {
                        convert(&ready[1], &tiles[1]);
                    }
                }
            }
            Ok(())
        })
    }
}

/// As [`Tile::convert_into`], for tiles of any size.
unsafe fn convert(from: &Tile, to: &Tile) {
    const SPARE_LEN: usize = SLOT_BYTES / 8;
    let needs_spare = from.dtype != to.dtype && !(from.has_runs() && to.has_runs());
    let (rows, cols) = match from.cols.min(SPARE_LEN / from.rows.min(4 * SQUARE)) {
        cols if needs_spare => (SPARE_LEN / cols, cols),
        _ => (from.rows, from.cols),
    };
    with_scratch(|[spare, ..]| {
        for row in (0..from.rows).step_by(rows) {
            for col in (0..from.cols).step_by(cols) {
                let (rows, cols) = (rows.min(from.rows - row), cols.min(from.cols - col));
                let [from, to] = [from, to].map(|tile| tile.part(row, col, rows, cols));
                // SAFETY: these are parts of the tiles that the caller vouches for.
                unsafe { from.convert_into(&to, spare) };
            }
        }
    });
}

/// As [`for_each_task`], for tasks that can fail. It gives one of their errors.
pub(crate) fn try_for_each_task(
    count: usize,
    threads: usize,
    task: &(dyn Fn(usize) -> Result<()> + Sync),
) -> Result<()> {
    let failure = OnceLock::new();
    for_each_task(count, threads, |number| {
        if let Err(error) = task(number) {
            failure.get_or_init(|| error);
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}
