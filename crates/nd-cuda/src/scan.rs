//! Running sums, products and extremes. A long lane is cut into segments: one pass finds their
//! totals, those are scanned in turn, and a second pass starts each segment from there.

use nd_buffer::HostArray;
use nd_buffer::internal::{Operand, Target};
use nd_core::internal::ReduceOp;
use nd_core::{Order, Result, bail};

use crate::Gpu;
use crate::launch::{ENOUGH_THREADS, Launch, WARP, kernel};
use crate::reduce::{RUN_LEN, fold, keeps_order};

/// Both sides are row-major, and of one shape.
pub fn scan(op: ReduceOp, x: &HostArray, axis: usize, out: Target<'_>) -> Result<()> {
    let (gpu, out) = (Gpu::of(out.operand(), [x])?, out.operand());
    check_alike(x.into(), out)?;
    if x.is_empty() {
        return Ok(());
    }
    let (len, inner) = (x.shape()[axis], x.shape()[axis + 1..].iter().product::<usize>());
    let (outer, (fold, state)) = (x.len() / len / inner, fold(op, x.dtype())?);
    let is_serial = keeps_order(op, x.dtype(), len);
    let lanes = if inner == 1 && len >= WARP && !is_serial { WARP } else { 1 };
    let wanted = (ENOUGH_THREADS / lanes / outer / inner).min(len / lanes / RUN_LEN);
    let share = len.div_ceil(if is_serial { 1 } else { wanted.max(1) }).next_multiple_of(lanes);
    let segments = len.div_ceil(share);
    let units = outer * segments * inner;

    let launch = Launch::new(kernel!("scan", "ops", "group_fold"))
        .with_type("In", x.dtype())
        .with_type("Out", out.dtype())
        .with_type("Fold", fold)
        .array(x)
        .sizes([units, len, inner, segments, share, lanes]);
    let mut running = None;
    if segments > 1 {
        let totals = gpu.array([outer, segments, inner], state)?;
        launch.clone().sizes([0]).array(&totals).run(gpu, units * lanes)?;
        scan(op, &totals, 1, running.insert(gpu.array(totals.shape(), state)?).target()?)?;
    }
    launch.array(out).optional(running.as_ref()).run(gpu, units * lanes)
}

pub(crate) fn check_alike(x: Operand<'_>, out: Operand<'_>) -> Result<()> {
    let is_row_major = [x, out].iter().all(|side| side.layout().is_contiguous(Order::C));
    if !is_row_major || !x.layout().same_shape(out.layout()) {
        bail!(Shape, "the input and output must be row-major, and of one shape");
    }
    Ok(())
}
