//! The loops over the elements that indices pick from an array.

use std::hint::select_unpredictable;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use nd_buffer::internal::{Operand, for_each_task, threads_for};
use nd_buffer::{HostArray, vectorized};
use nd_core::internal::{Indexing, Loop, LoopNest};
use nd_core::{Result, bail};

const TASK_LEN: usize = 16 << 10;
/// A contiguous run is shared between threads only in parts as long as this.
const LEAST_RUN_LEN: usize = 256;

/// Each loop has a step in the array, in the indices and in the *picked* side, which is the result of
/// a gather or the updates of a scatter. In the array, the axis itself has no step.
pub(super) struct Picks<'a> {
    pub array: Operand<'a>,
    pub picked: Operand<'a>,
    loops: LoopNest<3>,
    indices: &'a [i64],
    size: usize,
    stride: isize,
}

/// The two inner loops, and the offsets at which they start.
#[derive(Clone, Copy)]
pub(super) struct Patch {
    starts: [isize; 3],
    rows: Loop<3>,
    pub cols: Loop<3>,
}

impl<'a> Picks<'a> {
    /// Checks that `picked` has the shape that the indices pick from `array`.
    pub(super) fn new(
        indexing: Indexing,
        indices: &'a HostArray,
        array: Operand<'a>,
        picked: Operand<'a>,
    ) -> Result<Self> {
        let (shape, strides) = (array.layout().shape(), array.layout().strides());
        let (Indexing::Slices(axis) | Indexing::Elements(axis)) = indexing;
        let own = |i: usize| (shape[i], strides[i], 0);
        let indexed = indices.shape().iter().zip(indices.layout().strides());
        let axes: Vec<_> = match indexing {
            Indexing::Slices(_) => {
                let indexed = indexed.map(|(&len, &step)| (len, 0, step));
                (0..axis).map(own).chain(indexed).chain((axis + 1..shape.len()).map(own)).collect()
            }
            Indexing::Elements(_) => {
                let matches = |i: usize| i == axis || shape[i] == indices.shape()[i];
                if shape.len() != indices.rank() || !(0..shape.len()).all(matches) {
                    bail!(Shape, "indices of shape {:?} do not match {shape:?}", indices.shape());
                }
                let stride = |i: usize| if i == axis { 0 } else { strides[i] };
                indexed.enumerate().map(|(i, (&len, &step))| (len, stride(i), step)).collect()
            }
        };
        let layout = picked.layout();
        if !axes.iter().map(|it| &it.0).eq(layout.shape()) {
            bail!(Shape, "{:?} does not hold what the indices pick", layout.shape());
        }
        let axes = axes.iter().zip(layout.strides()).map(|(&(len, a, b), &c)| (len, [a, b, c]));
        let (loops, indices) = (LoopNest::logical(axes), indices.as_slice()?);
        Ok(Self { array, picked, loops, indices, size: shape[axis], stride: strides[axis] })
    }

    pub(super) fn check_indices(&self) -> Result<()> {
        let (indices, size, is_wrong) = (self.indices, self.size as u64, AtomicBool::new(false));
        let is_outside = move |index: i64| (index as u64).wrapping_add(size) >= 2 * size;
        for_each_task(indices.len().div_ceil(TASK_LEN), threads_for(indices.len() / 8), |task| {
            let part = &indices[task * TASK_LEN..indices.len().min((task + 1) * TASK_LEN)];
            if vectorized!(_simd => part.iter().fold(false, |any, &index| any | is_outside(index)))
            {
                is_wrong.store(true, Relaxed);
            }
        });
        if is_wrong.into_inner()
            && let Some(index) = indices.iter().find(|&&it| is_outside(it))
        {
            bail!(Index, "index {index} is out of range for an axis of size {size}");
        }
        Ok(())
    }

    /// Calls `visit` with patches that make up the loops, and says whether it always succeeded. If it
    /// `writes_array`, the patches that may meet there are visited in order on one thread.
    pub(super) fn for_each_patch(
        &self,
        writes_array: bool,
        visit: &(dyn Fn(Patch) -> Option<()> + Sync),
    ) -> bool {
        let (loops, len) = (self.loops.loops(), self.picked.layout().len());
        let last = loops.last().copied().unwrap_or_default();
        let lookups = if last.steps[1] == 0 { 4 * (len / last.len) } else { len };
        let threads = threads_for(lookups / 2 + len / 16 * self.picked.dtype().size());

        // Cutting a loop that moves through the array also keeps each task's part of that in the cache.
        let least = |depth: usize| if depth + 1 == loops.len() { LEAST_RUN_LEN } else { 1 };
        let is_apart = |depth: &usize| loops[*depth].steps[0] != 0;
        let is_long = |depth: &usize| loops[*depth].len >= 2 * threads * least(*depth) - 1;
        let preferred = (0..loops.len())
            .filter(is_long)
            .find(|depth| is_apart(depth) && (writes_array || loops[*depth].steps[1] != 0));
        let allowed = || (0..loops.len()).filter(|depth| !writes_array || is_apart(depth));
        let cut = preferred
            .or_else(|| allowed().find(is_long))
            .or_else(|| allowed().max_by_key(|&depth| loops[depth].len / least(depth)));
        let (level, share) = cut.map_or((Loop::default(), 1), |depth| {
            (loops[depth], TASK_LEN.div_ceil(len / loops[depth].len).max(least(depth)))
        });

        let has_failed = AtomicBool::new(false);
        for_each_task(level.len.div_ceil(share), threads, |task| {
            let part = share.min(level.len - task * share);
            let mut outer = LoopNest::logical(loops.iter().enumerate().map(|(depth, level)| {
                (if cut == Some(depth) { part } else { level.len }, level.steps)
            }));
            let (cols, rows) = (outer.pop(), outer.pop());
            for place in 0..outer.count() {
                let offsets = outer.offsets(place);
                let starts =
                    [0, 1, 2].map(|i| offsets[i] + (task * share) as isize * level.steps[i]);
                if visit(Patch { starts, rows, cols }).is_none() {
                    return has_failed.store(true, Relaxed);
                }
            }
        });
        !has_failed.into_inner()
    }

    /// Assigns single elements of a vector, and says whether these picks are such. The indices must
    /// have been checked.
    ///
    /// A load may wait for the address of the store before it, so several come before their stores.
    ///
    /// # Safety
    /// Both sides must have elements as wide as `T`, and the array must be a target.
    pub(super) unsafe fn assign_in_groups<T: Copy + Default>(&self) -> bool {
        const GROUP: usize = 8;
        let (&[Loop { len, steps: [0, 1, 1] }], 1) = (self.loops.loops(), self.stride) else {
            return false;
        };
        let (array, size) = (self.array.first().cast::<T>(), self.size as u64);
        // SAFETY: the updates are `len` contiguous elements.
        let updates = unsafe { std::slice::from_raw_parts(self.picked.first().cast::<T>(), len) };
        let mut unused = T::default();
        let mut assign = |(&index, &update): (&i64, &T)| {
            let position = (index as u64).wrapping_add(size & (index >> 63) as u64);
            let place = array.wrapping_add(position as usize);
            // SAFETY: an index that has changed since its check, in a mapped file, goes nowhere.
            unsafe { *select_unpredictable(position < size, place, &raw mut unused) = update };
        };
        let (indices, updates) = (self.indices[..len].as_chunks(), updates.as_chunks());
        for (&indices, &updates) in indices.0.iter().zip(updates.0) {
            let (indices, updates): ([_; GROUP], [_; GROUP]) = (indices, updates);
            indices.iter().zip(&updates).for_each(&mut assign);
        }
        indices.1.iter().zip(updates.1).for_each(assign);
        true
    }

    /// Visits the start of each row of a patch whose columns have one index, as
    /// [`for_each_element`](Self::for_each_element) does.
    #[inline(always)]
    pub(super) fn for_each_run(&self, patch: Patch, visit: impl Fn(isize, isize)) -> Option<()> {
        let starts = Patch { rows: Loop::default(), cols: patch.rows, ..patch };
        self.walk(starts, patch.rows.steps, self.stride, visit)
    }

    /// Visits each element of a patch, with its offsets in the array and in the picked side, which lie
    /// within their layouts. It stops at an index that is out of range.
    #[inline(always)]
    pub(super) fn for_each_element(
        &self,
        patch: Patch,
        visit: impl Fn(isize, isize),
    ) -> Option<()> {
        // Constant steps make the loop over a contiguous last axis a third shorter.
        match (patch.cols.steps, self.stride) {
            ([0, 1, 1], 1) => self.walk(patch, [0, 1, 1], 1, visit),
            (steps, stride) => self.walk(patch, steps, stride, visit),
        }
    }

    #[inline(always)]
    fn walk(
        &self,
        patch: Patch,
        steps: [isize; 3],
        stride: isize,
        visit: impl Fn(isize, isize),
    ) -> Option<()> {
        let (indices, size, mut starts) = (self.indices, self.size as u64, patch.starts);
        for _ in 0..patch.rows.len {
            for col in 0..patch.cols.len as isize {
                let at = |side: usize| starts[side] + col * steps[side];
                // SAFETY: the loops follow the layout of the indices, which are row-major.
                let mut position = unsafe { *indices.get_unchecked(at(1) as usize) } as u64;
                if position >= size {
                    std::hint::cold_path();
                    position = Some(position.wrapping_add(size)).filter(|&it| it < size)?;
                }
                visit(at(0) + position as isize * stride, at(2));
            }
            starts = [0, 1, 2].map(|i| starts[i].wrapping_add(patch.rows.steps[i]));
        }
        Some(())
    }
}
