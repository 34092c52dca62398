//! Cuts a reduction into tiles and tasks.

use std::ops::Range;
use std::sync::Mutex;

use nd_buffer::Buffer;
use nd_buffer::internal::{
    Operand, SLOT_BYTES, Slot, Target, Tile, for_each_task, threads_for, with_scratch,
};
use nd_core::internal::{AxisSet, Loop, LoopNest};
use nd_core::{DType, Result, bail};

use super::mapped::Mapped;
use super::{Finish, Partials, RUN_LEN, Reducer};

/// As many partial results of two words as a slot holds.
const MOST_KEPT: usize = SLOT_BYTES / 16;
/// The most rows that a column sums in its own type.
const MOST_ROWS: usize = 64;
/// Axes shorter than these would leave vectors mostly empty, so the tile is transposed.
const SHORT_REDUCED: usize = 32;
const SHORT_KEPT: usize = 16;
/// With fewer units of output than this, the reduced elements are split into segments as well.
const TASKS: usize = 64;
const LEAST_TASK_LEN: usize = 64 << 10;

#[inline]
pub(super) fn run(
    reducer: &Reducer,
    finish: Finish,
    x: Operand<'_>,
    mapped: Option<Mapped<'_>>,
    axes: AxisSet,
    out: Target<'_>,
) -> Result<()> {
    Job::new(reducer, finish, x, mapped, axes, out.operand())?.map_or(Ok(()), |job| job.run())
}

/// A *unit* is a stretch of `tile_kept` results, and a *step* one tile of input towards them.
struct Job<'a> {
    reducer: &'a Reducer,
    finish: Finish,
    x: Operand<'a>,
    /// What is reduced instead of `x`, which then gives only the layout.
    mapped: Option<Mapped<'a>>,
    out: Operand<'a>,
    /// Over the input and the output.
    outer_kept: LoopNest<2>,
    kept: Loop<2>,
    outer_reduced: LoopNest<1>,
    reduced: Loop<1>,
    /// Whether the vectors run along the kept axis.
    by_columns: bool,
    tile_kept: usize,
    tile_reduced: usize,
}

impl<'a> Job<'a> {
    /// `None` if there is nothing to write.
    fn new(
        reducer: &'a Reducer,
        finish: Finish,
        x: Operand<'a>,
        mapped: Option<Mapped<'a>>,
        axes: AxisSet,
        out: Operand<'a>,
    ) -> Result<Option<Self>> {
        let (shape, strides) = (x.layout().shape(), x.layout().strides());
        if *axes.reduced_shape(shape) != *out.layout().shape() {
            bail!(Shape, "{shape:?} does not reduce to {:?}", out.layout().shape());
        }
        if x.layout().is_empty() {
            return Ok(None);
        }
        let keeps_dims = out.layout().rank() == shape.len();
        let kept_axes = (0..shape.len()).filter(|&axis| !axes.contains(axis)).enumerate();
        let mut outer_kept = LoopNest::in_memory_order(kept_axes.map(|(place, axis)| {
            let out_stride = out.layout().strides()[if keeps_dims { axis } else { place }];
            (shape[axis], [strides[axis], out_stride])
        }));
        let reduced_axes = (0..shape.len()).filter(|&axis| axes.contains(axis));
        let reduced_axes = reduced_axes.map(|axis| (shape[axis], [strides[axis]]));
        let mut outer_reduced = match finish {
            Finish::TakeIndex => LoopNest::logical(reduced_axes),
            _ => LoopNest::in_memory_order(reduced_axes),
        };
        let (kept, reduced) = (outer_kept.pop(), outer_reduced.pop());

        // A step of 0 wraps to the largest: it reads nothing new.
        let distance = |step: isize| step.unsigned_abs().wrapping_sub(1);
        let kept_is_nearer = distance(kept.steps[0]) < distance(reduced.steps[0]);
        let by_columns = match kept_is_nearer {
            true => kept.len >= SHORT_KEPT || kept.len > reduced.len,
            false => reduced.len < SHORT_REDUCED && kept.len > reduced.len,
        };
        let along = if by_columns { kept.steps[0] } else { reduced.steps[0] };
        let dtype = mapped.map_or(x.dtype(), |mapped| mapped.body.dtype_of(0));
        let capacity = match (along == 1 && dtype == reducer.reads, mapped) {
            (true, None) => MOST_KEPT * MOST_ROWS,
            // With few rows, merging their partial results would take most of the time.
            (true, Some(_)) if by_columns => Mapped::MOST_BYTES / dtype.size(),
            _ => SLOT_BYTES / dtype.size().max(reducer.reads.size()),
        };
        // The nearer axis gets first call on the tile's room, so that memory is read in order.
        let most_reduced = reduced.len.min(if by_columns { MOST_ROWS } else { RUN_LEN });
        let most_kept = kept.len.min(MOST_KEPT / reducer.words.div_ceil(2));
        let (tile_kept, tile_reduced) = if kept_is_nearer {
            let tile_kept = most_kept.min(capacity / 8);
            (tile_kept, most_reduced.min(capacity / tile_kept))
        } else {
            let tile_reduced = most_reduced.min(capacity);
            (most_kept.min(capacity / tile_reduced), tile_reduced)
        };
        Ok(Some(Self {
            reducer,
            finish,
            x,
            mapped,
            out,
            outer_kept,
            kept,
            outer_reduced,
            reduced,
            by_columns,
            tile_kept,
            tile_reduced,
        }))
    }

    fn run(&self) -> Result<()> {
        let len = self.x.layout().len();
        let units = self.outer_kept.count() * self.kept.len.div_ceil(self.tile_kept);
        let steps = self.outer_reduced.count() * self.reduced.len.div_ceil(self.tile_reduced);
        let mapping = self.mapped.map_or(0, |mapped| mapped.body.nanoseconds(len));
        let threads = threads_for(len / 32 * self.reducer.reads.size() + mapping);
        let tasks = (len / LEAST_TASK_LEN).clamp(1, TASKS);
        let steps_a_segment = steps.div_ceil(tasks.div_ceil(units));
        if steps_a_segment == steps {
            let share = units.div_ceil(tasks.max(threads));
            for_each_task(units.div_ceil(share), threads, |task| {
                with_scratch(|[results, slots @ ..]| {
                    for unit in task * share..units.min((task + 1) * share) {
                        let unit = self.unit(unit);
                        let mut partials = self.reducer.partials(results.as_slice_mut(), unit.len);
                        self.accumulate(&unit, 0..steps, &mut partials, slots);
                        self.write(&unit, partials, &mut slots[0]);
                    }
                });
            });
            return Ok(());
        }

        let segments = steps.div_ceil(steps_a_segment);
        // One block from the pool: fresh pages for each task would take a third of the time.
        let part_len = self.reducer.words * self.tile_kept;
        let mut words = Buffer::for_overwrite(units * segments * part_len, DType::U64)?;
        let parts = words.as_slice_mut()?.chunks_mut(part_len);
        let mut parts: Vec<_> = parts.map(|words| Mutex::new((words, 0))).collect();
        for_each_task(parts.len(), threads, |task| {
            let (unit, first) = (self.unit(task % units), task / units * steps_a_segment);
            let (words, count) = &mut *parts[task].lock().expect("only this task takes it");
            let mut partials = self.reducer.partials(words, unit.len);
            let steps = first..steps.min(first + steps_a_segment);
            *count =
                with_scratch(|[_, slots @ ..]| self.accumulate(&unit, steps, &mut partials, slots));
        });
        for index in 0..units {
            let unit = self.unit(index);
            let mut parts = parts[index..].iter_mut().step_by(units).flat_map(Mutex::get_mut);
            let (words, count) = parts.next().expect("there is a segment");
            let mut partials = self.reducer.partials(words, unit.len);
            for (later, later_count) in parts {
                let later = &mut self.reducer.partials(later, unit.len);
                (self.reducer.merge)(&mut partials, later, [*count, *later_count]);
                *count += *later_count;
            }
            with_scratch(|[spare, ..]| self.write(&unit, partials, spare));
        }
        Ok(())
    }

    fn unit(&self, index: usize) -> Unit {
        let across = self.kept.len.div_ceil(self.tile_kept);
        let (outer, first) =
            (self.outer_kept.offsets(index / across), index % across * self.tile_kept);
        let [x_offset, out_offset] = [0, 1].map(|i| outer[i] + first as isize * self.kept.steps[i]);
        Unit { x_offset, out_offset, len: self.tile_kept.min(self.kept.len - first) }
    }

    /// Reduces some steps of a unit, and tells how many elements went into each result.
    fn accumulate(
        &self,
        unit: &Unit,
        steps: Range<usize>,
        partials: &mut Partials<'_>,
        [staged, spare, latest, scratch @ ..]: &mut [Slot; 5],
    ) -> usize {
        let along = self.reduced.len.div_ceil(self.tile_reduced);
        let latest = &mut self.reducer.partials(latest.as_slice_mut(), unit.len);
        let mut count = 0;
        for step in steps {
            let first = step % along * self.tile_reduced;
            let len = self.tile_reduced.min(self.reduced.len - first);
            let offset = self.outer_reduced.offsets(step / along)[0]
                + first as isize * self.reduced.steps[0];
            let steps = [self.kept.steps[0], self.reduced.steps[0]];
            let tile = self.x.tile(unit.x_offset + offset, [unit.len, len], steps);
            let into = &mut if count == 0 { partials.reborrowed() } else { latest.reborrowed() };
            // SAFETY: the loop nests keep the tile within the input, and staging gives it the form
            // that the kernels read.
            let mut reduce = |tile: Tile| unsafe {
                let tile = if self.by_columns { tile.transposed() } else { tile };
                let tile = tile.staged(self.reducer.reads, staged, spare);
                match self.by_columns {
                    true => (self.reducer.of_columns)(&tile, into, scratch),
                    false => (self.reducer.of_rows)(&tile, into),
                }
            };
            match self.mapped {
                None => reduce(tile),
                Some(mapped) => with_scratch(|slots| {
                    // SAFETY: the input is row-major, so one of the tile's loops is its innermost.
                    reduce(unsafe { mapped.compute(&tile, unit.x_offset + offset, slots) });
                }),
            }
            if count > 0 {
                (self.reducer.merge)(partials, latest, [count, len]);
            }
            count += len;
        }
        count
    }

    fn write(&self, unit: &Unit, partials: Partials<'_>, spare: &mut Slot) {
        let (answers, dtype) = self.finish.apply(partials, self.reducer.yields);
        let to = self.out.tile(unit.out_offset, [1, unit.len], [0, self.kept.steps[1]]);
        let from = Tile { first: answers.as_mut_ptr().cast(), dtype, col_step: 1, ..to };
        // SAFETY: `from` is the answers, and `to` is this unit's own part of the target.
        unsafe { from.convert_into(&to, spare) };
    }
}

struct Unit {
    x_offset: isize,
    out_offset: isize,
    len: usize,
}
