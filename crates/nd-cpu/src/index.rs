//! Gathering and scattering by lists of indices. Moving elements depends only on their width.

use std::ops::Range;

use nd_buffer::internal::{Body, Operand, Target, for_each_task, threads_for};
use nd_buffer::{Buffer, HostArray};
use nd_core::internal::{BinaryOp, Indexing, Loop, LoopNest};
use nd_core::{DType, Layout, Order, Result, bail};

use crate::binary::kernel_for;

const TASK_LEN: usize = 32 << 10;

/// Where the picked elements of an array lie, in the row-major order of a gather's result. There is a
/// block of runs for each outer place and each index. All lie within the array's layout.
struct PickedRuns {
    outer: LoopNest<1>,
    /// From the outer place to each block, as `i64`.
    offsets: Buffer,
    inner: LoopNest<1>,
    run: Loop<1>,
}

/// Turns the indices into offsets, which start from `starts`.
fn offsets(
    indices: &[i64],
    (size, stride): (usize, isize),
    starts: impl Iterator<Item = i64>,
) -> Result<Buffer> {
    let mut buffer = Buffer::for_overwrite(indices.len(), DType::I64)?;
    for ((offset, &index), start) in buffer.as_slice_mut()?.iter_mut().zip(indices).zip(starts) {
        let position = if index < 0 { index + size as i64 } else { index };
        if position as u64 >= size as u64 {
            bail!(Index, "index {index} is out of range for an axis of size {size}");
        }
        *offset = start + position * stride as i64;
    }
    Ok(buffer)
}

impl PickedRuns {
    /// Checks the indices against `array`, and that `dense` has a row-major element for each one that
    /// they pick.
    fn new(
        indexing: Indexing,
        indices: &HostArray,
        array: &Operand<'_>,
        dense: &Operand<'_>,
    ) -> Result<Self> {
        let runs = match indexing {
            Indexing::Slices(axis) => Self::slices(array.layout(), axis, indices.as_slice()?)?,
            Indexing::Elements(axis) => Self::elements(array.layout(), axis, indices)?,
        };
        if array.dtype() != dense.dtype()
            || !dense.layout().is_contiguous(Order::C)
            || dense.layout().len() != runs.blocks().saturating_mul(runs.block_len())
        {
            bail!(Shape, "{:?} does not hold what the indices pick", dense.layout().shape());
        }
        Ok(runs)
    }

    fn slices(layout: &Layout, axis: usize, indices: &[i64]) -> Result<Self> {
        let (shape, strides) = (layout.shape(), layout.strides());
        let nest = |axes: Range<usize>| LoopNest::logical(axes.map(|i| (shape[i], [strides[i]])));
        let offsets = offsets(indices, (shape[axis], strides[axis]), std::iter::repeat(0))?;
        let mut inner = nest(axis + 1..shape.len());
        let run = inner.pop();
        Ok(Self { outer: nest(0..axis), offsets, inner, run })
    }

    fn elements(layout: &Layout, axis: usize, indices: &HostArray) -> Result<Self> {
        let (shape, mut strides) = (layout.shape(), layout.strides().to_vec());
        let matches = |i: usize| i == axis || shape[i] == indices.shape()[i];
        if shape.len() != indices.rank() || !(0..shape.len()).all(matches) {
            bail!(Shape, "indices of shape {:?} do not match {shape:?}", indices.shape());
        }
        let stride = std::mem::take(&mut strides[axis]);
        let starts = match layout.is_empty() {
            true => Layout::SCALAR.broadcast_to(indices.shape())?,
            false => Layout::strided(indices.shape(), &strides, layout.offset())?,
        };
        let starts = starts.positions().map(|start| start as i64 - layout.offset() as i64);
        let offsets = offsets(indices.as_slice()?, (shape[axis], stride), starts)?;
        let once = || LoopNest::logical(std::iter::empty());
        Ok(Self { outer: once(), offsets, inner: once(), run: Loop::default() })
    }

    fn blocks(&self) -> usize {
        self.outer.count().saturating_mul(self.offsets.len())
    }

    fn block_len(&self) -> usize {
        self.inner.count() * self.run.len
    }

    /// Visits the runs of some blocks, with their offsets in the array and among the picked.
    #[inline(always)]
    fn for_each_run(&self, blocks: Range<usize>, mut visit: impl FnMut(isize, usize)) {
        let offsets = self.offsets.as_slice::<i64>().expect("made as i64");
        let (runs, mut dense) = (self.inner.count(), blocks.start * self.block_len());
        for place in blocks.start / offsets.len()..blocks.end.div_ceil(offsets.len()) {
            let ([start], first) = (self.outer.offsets(place), place * offsets.len());
            let here = blocks.start.saturating_sub(first)..offsets.len().min(blocks.end - first);
            for &offset in &offsets[here] {
                for run in 0..runs {
                    let within = if run == 0 { 0 } else { self.inner.offsets(run)[0] };
                    visit(start + offset as isize + within, dense);
                    dense += self.run.len;
                }
            }
        }
    }

    /// # Safety
    /// The operands must be those given to [`PickedRuns::new`] and have elements as wide as `T`,
    /// and the one that is written must be a target.
    unsafe fn copy<T: Clone, const GATHERS: bool>(
        &self,
        blocks: Range<usize>,
        picked: &Operand<'_>,
        dense: &Operand<'_>,
    ) {
        let (picked, dense) = (picked.first().cast::<T>(), dense.first().cast::<T>());
        let Loop { len, steps: [step] } = self.run;
        let ends = |offset: isize, at: usize| {
            let (picked, dense) = (picked.wrapping_offset(offset), dense.wrapping_add(at));
            if GATHERS { (dense, picked) } else { (picked, dense) }
        };
        // SAFETY: every offset lies within the layout, and the caller vouches for the rest.
        unsafe {
            let copy_one = |(to, from): (*mut T, *mut T)| (*to).clone_from(&*from);
            match (len, step) {
                (1, _) => self.for_each_run(blocks, |offset, at| copy_one(ends(offset, at))),
                (8.., 1) => self.for_each_run(blocks, |offset, at| {
                    let (to, from) = ends(offset, at);
                    let to = std::slice::from_raw_parts_mut(to, len);
                    to.clone_from_slice(std::slice::from_raw_parts(from, len));
                }),
                _ => self.for_each_run(blocks, |offset, at| {
                    (0..len).for_each(|i| copy_one(ends(offset + i as isize * step, at + i)));
                }),
            }
        }
    }
}

type Mover = unsafe fn(&PickedRuns, Range<usize>, &Operand<'_>, &Operand<'_>);

fn mover<const GATHERS: bool>(dtype: DType) -> Mover {
    match dtype.size() {
        _ if dtype == DType::Utf8 => PickedRuns::copy::<String, GATHERS>,
        1 => PickedRuns::copy::<u8, GATHERS>,
        2 => PickedRuns::copy::<u16, GATHERS>,
        4 => PickedRuns::copy::<u32, GATHERS>,
        _ => PickedRuns::copy::<u64, GATHERS>,
    }
}

/// Copies the picked elements of `x` into `out`, which is row-major and of the same dtype.
pub fn gather(
    indexing: Indexing,
    indices: &HostArray,
    x: &HostArray,
    out: Target<'_>,
) -> Result<()> {
    let (x, out) = (x.into(), out.operand());
    let runs = &PickedRuns::new(indexing, indices, &x, &out)?;
    if out.layout().is_empty() {
        return Ok(());
    }
    let (blocks, share) = (runs.blocks(), TASK_LEN.div_ceil(runs.block_len()));
    let threads = threads_for(blocks + out.layout().len() / 16 * out.dtype().size());
    let copy = mover::<true>(out.dtype());
    for_each_task(blocks.div_ceil(share), threads, |task| {
        // SAFETY: they have been checked, and each task writes its own blocks of the target.
        unsafe { copy(runs, task * share..blocks.min((task + 1) * share), &x, &out) };
    });
    Ok(())
}

/// Replaces each picked element of `out` with its update, or with `op` of itself and that. An
/// element that is picked twice takes its updates in order. `updates` is row-major, and of `out`'s
/// dtype; with an op that must be one that kernels compute in.
pub fn scatter(
    op: Option<BinaryOp>,
    indexing: Indexing,
    indices: &HostArray,
    updates: &HostArray,
    out: Target<'_>,
) -> Result<()> {
    let (out, updates, dtype) = (out.operand(), Operand::from(updates), updates.dtype());
    let runs = &PickedRuns::new(indexing, indices, &out, &updates)?;
    let kernel = op.map(|op| kernel_for(op, dtype)).transpose()?;
    let (blocks, Loop { len, steps: [step] }) = (0..runs.blocks(), runs.run);
    match kernel {
        _ if updates.layout().is_empty() => {}
        // SAFETY: they have been checked, and `out` is a target.
        None => unsafe { mover::<false>(dtype)(runs, blocks, &out, &updates) },
        Some(kernel) if kernel.dtype_of(0) == dtype => {
            let (calls, len) = if step == 1 { (1, len) } else { (len, 1) };
            runs.for_each_run(blocks, |offset, at| {
                for i in 0..calls {
                    let own = out.tile(offset + i as isize * step, [1, 1], [0, 0]).first;
                    let update = updates.first().wrapping_add((at + i) * dtype.size());
                    // SAFETY: both are runs of `len` elements of the kernel's dtype.
                    unsafe { kernel.call([own, own, update], len) };
                }
            });
        }
        Some(_) => return Err(crate::no_kernel(dtype)),
    }
    Ok(())
}
