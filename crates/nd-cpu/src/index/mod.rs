//! Gathering and scattering by lists of indices. Moving elements depends only on their width.

mod picks;

use nd_buffer::internal::{Body, Kernel, Target, copy_bytes};
use nd_buffer::{HostArray, vectorized};
use nd_core::internal::{BinaryOp, Indexing};
use nd_core::{DType, Result, bail, with_type};

use self::picks::{Patch, Picks};
use crate::binary::kernel_for;
use crate::number::Number;

/// Copies the picked elements of `x` into `out`, which has the same dtype.
pub fn gather(
    indexing: Indexing,
    indices: &HostArray,
    x: &HostArray,
    out: Target<'_>,
) -> Result<()> {
    let picks = &Picks::new(indexing, indices, x.into(), out.operand())?;
    if picks.picked.dtype() != x.dtype() {
        bail!(DType, "the result must be {}", x.dtype());
    }
    if picks.picked.layout().is_empty() {
        return picks.check_indices();
    }
    let copy = mover::<true>(x.dtype());
    // SAFETY: the mover is that of the dtype, and the picked side is a target.
    finish(picks, picks.for_each_patch(false, &|patch| unsafe { copy(picks, patch) }))
}

/// Replaces each picked element of `out` with its update, or with `op` of itself and that. An
/// element that is picked twice takes its updates in order. `updates` has `out`'s dtype; with an op
/// that must be one that kernels compute in, and `f32`s may also be added to `f64`s.
pub fn scatter(
    op: Option<BinaryOp>,
    indexing: Indexing,
    indices: &HostArray,
    updates: &HostArray,
    out: Target<'_>,
) -> Result<()> {
    let picks = &Picks::new(indexing, indices, out.operand(), updates.into())?;
    let dtype = picks.array.dtype();
    picks.check_indices()?;
    let adder = match (op, dtype, updates.dtype()) {
        (Some(BinaryOp::Add), DType::F64, DType::F32) => Some(add::<f64, f32> as Visitor),
        _ if updates.dtype() != dtype => bail!(DType, "the updates must be {dtype}"),
        (Some(BinaryOp::Add), ..) => {
            with_type!([F64 f64, F32 f32, I64 u64, U64 u64, I32 u32, U32 u32], dtype,
            T => Some(add::<T, T> as Visitor), else None)
        }
        _ => None,
    };
    let kernel = op.map(|op| kernel_for(op, dtype)).transpose()?;
    if updates.is_empty() {
        return Ok(());
    }
    if kernel.is_some_and(|kernel| kernel.dtype_of(0) != dtype) {
        return Err(crate::no_kernel(dtype));
    }
    // SAFETY: both sides have this width, and the array is a target.
    let is_done = unsafe {
        match (op, dtype.size()) {
            _ if dtype == DType::Utf8 => false,
            (None, 4) => picks.assign_in_groups::<u32>(),
            (None, 8) => picks.assign_in_groups::<u64>(),
            _ => false,
        }
    };
    if is_done {
        return Ok(());
    }
    // SAFETY: each visitor is that of the dtypes, and the array is a target.
    let visit = |patch: Patch| unsafe {
        match (adder, kernel) {
            (Some(add), _) => add(picks, patch),
            (_, Some(kernel)) => combine(kernel, picks, patch),
            _ => mover::<false>(dtype)(picks, patch),
        }
    };
    finish(picks, picks.for_each_patch(true, &visit))
}

fn finish(picks: &Picks<'_>, is_complete: bool) -> Result<()> {
    if !is_complete {
        picks.check_indices()?;
        // Another process can write to a mapped file.
        bail!(Index, "the indices changed while they were read");
    }
    Ok(())
}

/// Whether each row has one index, and is contiguous on both sides.
fn has_runs(patch: &Patch) -> bool {
    patch.cols.steps == [1, 0, 1]
}

/// The side that it writes must be a target, and the patch one of these picks.
type Visitor = unsafe fn(&Picks<'_>, Patch) -> Option<()>;

fn mover<const GATHERS: bool>(dtype: DType) -> Visitor {
    match dtype.size() {
        _ if dtype == DType::Utf8 => copy::<String, GATHERS>,
        1 => copy::<u8, GATHERS>,
        2 => copy::<u16, GATHERS>,
        4 => copy::<u32, GATHERS>,
        _ => copy::<u64, GATHERS>,
    }
}

unsafe fn copy<T: Clone, const GATHERS: bool>(picks: &Picks<'_>, patch: Patch) -> Option<()> {
    let (array, picked) = (picks.array.first().cast::<T>(), picks.picked.first().cast::<T>());
    let ends = move |own: isize, other: isize| {
        let (own, other) = (array.wrapping_offset(own), picked.wrapping_offset(other));
        if GATHERS { (own, other) } else { (other, own) }
    };
    if has_runs(&patch) && !std::mem::needs_drop::<T>() {
        return picks.for_each_run(patch, move |own, other| {
            let (from, to) = ends(own, other);
            // SAFETY: the runs lie within the layouts, and their elements are only bytes.
            unsafe { copy_bytes(from.cast(), to.cast(), patch.cols.len * size_of::<T>()) };
        });
    }
    picks.for_each_element(patch, move |own, other| {
        let (from, to) = ends(own, other);
        // SAFETY: the offsets lie within the layouts.
        unsafe { (*to).clone_from(&*from) };
    })
}

unsafe fn add<T: Number, U: Number>(picks: &Picks<'_>, patch: Patch) -> Option<()> {
    let (array, updates) = (picks.array.first().cast::<T>(), picks.picked.first().cast::<U>());
    // SAFETY: the offsets lie within the layouts.
    let add = move |own: isize, other: isize| unsafe {
        *array.offset(own) = (*array.offset(own)).plus((*updates.offset(other)).cast());
    };
    if !has_runs(&patch) {
        return picks.for_each_element(patch, add);
    }
    vectorized!(_simd => picks.for_each_run(
        patch,
        #[inline(always)]
        |own, other| for i in 0..patch.cols.len as isize {
            add(own + i, other + i);
        },
    ))
}

unsafe fn combine(kernel: Kernel<3>, picks: &Picks<'_>, patch: Patch) -> Option<()> {
    let (array, updates) = (picks.array.first(), picks.picked.first());
    let size = picks.array.dtype().size() as isize;
    // SAFETY: both are runs of `len` elements of the kernel's dtype, within the layouts.
    let call = |own: isize, other: isize, len| unsafe {
        let own = array.offset(own * size);
        kernel.call([own, own, updates.offset(other * size)], len);
    };
    match has_runs(&patch) {
        true => picks.for_each_run(patch, |own, other| call(own, other, patch.cols.len)),
        false => picks.for_each_element(patch, |own, other| call(own, other, 1)),
    }
}
