//! The driver of element-wise kernels.

use std::array;

use nd_core::internal::LoopNest;
use nd_core::{DType, Order, Result};

use super::kernel::{Body, Kernel};
use super::operand::{Input, Operand, Target};
use super::tiling::Tiling;
use crate::runtime::parallel::{for_each_task, threads_for};
use crate::runtime::scratch::with_tile_slots;
use crate::{Buffer, HostArray};

/// No kernel is slow enough for threads to pay on this many elements.
const SMALL_LEN: usize = 4096;
/// A task of one huge page keeps two threads from faulting on the same one.
const LARGEST_TASK_BYTES: usize = 2 << 20;

/// Runs `kernel` over every element of `target`. Operands of other dtypes than the kernel's are
/// cast on the way. `operands[0]` stands for the output, and is ignored.
///
/// # Errors
/// If an input does not broadcast to the target's shape, or is on a device.
#[inline]
pub fn map<const N: usize>(
    kernel: impl Body<N>,
    operands: [Input<'_>; N],
    target: Target<'_>,
) -> Result<()> {
    let out = target.operand();
    for input in &operands[1..] {
        if let Input::Array(array) = input {
            out.place().check_readable(array)?;
        }
    }
    let operands: [Operand<'_>; N] = array::from_fn(|i| match operands[i] {
        Input::Array(array) if i > 0 => array.into(),
        _ => out,
    });
    let is_one_run = operands[..kernel.operands()].iter().enumerate().all(|(i, operand)| {
        operand.dtype() == kernel.dtype_of(i)
            && operand.layout().is_contiguous(Order::C)
            && (i == 0 || operand.layout().same_shape(out.layout()))
    });
    if is_one_run && threads_for(kernel.nanoseconds(out.layout().len())) == 1 {
        // SAFETY: each operand is one run of the right dtype, and `out` is a target.
        unsafe { kernel.call(operands.map(|operand| operand.first()), out.layout().len()) };
        return Ok(());
    }
    map_tiled(&kernel, &operands)
}

/// The short way to a new array, for inputs that are alike, row-major, of the kernel's dtype and
/// too small for threads. `None` for any others. `inputs[0]` stands for the output, and is ignored.
#[inline(always)]
pub fn map_small<const N: usize>(
    kernel: Kernel<N>,
    inputs: [&HostArray; N],
) -> Option<Result<HostArray>> {
    let like = inputs[1].layout();
    let is_one_run = (1..N).all(|i| {
        let layout = inputs[i].layout();
        inputs[i].dtype() == kernel.dtype_of(i)
            && inputs[i].place().is_host()
            && layout.is_contiguous(Order::C)
            && (i == 1 || layout.same_shape(like))
    });
    if !is_one_run || like.len() > SMALL_LEN {
        return None;
    }
    Some(Buffer::for_overwrite(like.len(), kernel.dtype_of(0)).map(|mut buffer| {
        let mut pointers = inputs.map(|input| Operand::from(input).first());
        pointers[0] = buffer.memory.as_mut_ptr().as_ptr();
        // SAFETY: each input is one run of the right dtype, and the buffer is new.
        unsafe { kernel.call(pointers, like.len()) };
        HostArray { buffer, layout: like.compacted() }
    }))
}

fn map_tiled<const N: usize>(kernel: &impl Body<N>, operands: &[Operand<'_>; N]) -> Result<()> {
    assert!(operands.iter().all(|operand| operand.dtype() != DType::Utf8));
    let nest = LoopNest::elementwise(operands.each_ref().map(Operand::layout))?;
    let len = operands[0].layout().len();
    if len == 0 {
        return Ok(());
    }
    let tiling = Tiling::new(kernel, operands, nest);
    let slowdown = if tiling.is_scattered() { 3 } else { 1 };
    let threads = threads_for(kernel.nanoseconds(len).saturating_mul(slowdown));
    let tiles = tiling.count();
    if threads == 1 {
        with_tile_slots(|slots| tiling.run(0..tiles, slots));
        return Ok(());
    }
    let tasks = (8 * threads).max(len / (LARGEST_TASK_BYTES / operands[0].dtype().size()));
    let share = tiles.div_ceil(tasks);
    for_each_task(tiles.div_ceil(share), threads, |task| {
        with_tile_slots(|slots| tiling.run(task * share..tiles.min((task + 1) * share), slots));
    });
    Ok(())
}
