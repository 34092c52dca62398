//! Softmax and normalization along the last axis.

use nd_buffer::HostArray;
use nd_buffer::internal::{Input, Operand, Target};
use nd_core::internal::{AxisSet, BinaryOp, ReduceOp};
use nd_core::{DType, KeepDims, Order, Result};

use crate::Gpu;
use crate::formula::Formula;
use crate::launch::{Launch, kernel};
use crate::reduce::{ThreadGroups, reduce_into};
use crate::scan::check_alike;

/// A longer row is too much for one block, and no longer stays in its cache.
const LONGEST_ROW: usize = 64 << 10;

/// Both sides are row-major, of one shape, and both `f32` or both `f64`.
pub fn softmax(x: Input<'_>, out: Target<'_>) -> Result<()> {
    let out = out.operand();
    let (gpu, x) = match x {
        Input::Array(x) => (Gpu::of(out, [x])?, x.into()),
        Input::Target => (Gpu::of(out, [])?, out),
    };
    check_alike(x, out)?;
    let cols = out.layout().shape().last().copied().unwrap_or(1);
    if out.layout().is_empty() {
        return Ok(());
    }
    if cols > LONGEST_ROW {
        return of_long_rows(gpu, x, out);
    }
    let rows = out.layout().len() / cols;
    let groups = ThreadGroups::new(rows, cols, true);
    Launch::new(kernel!("softmax", "math", "ops", "group_fold"))
        .with_type("T", out.dtype())
        .array(x)
        .array(out)
        .sizes([rows, cols, groups.lanes])
        .run_blocks(gpu, groups.blocks(), groups.block_threads())
}

/// Each row less its mean, over the root of its variance plus `epsilon`. `None` unless they are `f32`,
/// and neither empty nor very long.
pub fn normalize(x: &HostArray, epsilon: f64) -> Result<Option<HostArray>> {
    let (gpu, cols) = (Gpu::of(x.into(), [])?, x.shape().last().copied().unwrap_or(1));
    if x.dtype() != DType::F32 || x.is_empty() || cols > LONGEST_ROW {
        return Ok(None);
    }
    let (x, out, rows) =
        (x.to_contiguous(Order::C)?, gpu.array(x.shape(), x.dtype())?, x.len() / cols);
    let groups = ThreadGroups::new(rows, cols, true);
    Launch::new(kernel!("normalize", "math", "ops", "group_fold"))
        .array(&x)
        .array(&out)
        .sizes([rows, cols, groups.lanes])
        .floats([epsilon])
        .run_blocks(gpu, groups.blocks(), groups.block_threads())?;
    Ok(Some(out))
}

fn of_long_rows(gpu: &Gpu, x: Operand<'_>, out: Operand<'_>) -> Result<()> {
    let (axes, dtype) = (AxisSet::new(KeepDims(-1), out.layout().rank())?, out.dtype());
    let of_row = gpu.array(axes.reduced_shape(out.layout().shape()), dtype)?;

    reduce_into(gpu, ReduceOp::Max, 0, x, axes, (&of_row).into())?;
    let mut formula = Formula::writing(out);
    let pair = [formula.element(x), formula.element(&of_row)];
    let shifted = formula.steps.call(BinaryOp::Sub, &pair, dtype);
    let power = formula.steps.call("exp_of_nonpositive", &[shifted], dtype);
    formula.run(power)?;

    reduce_into(gpu, ReduceOp::Sum, 0, out, axes, (&of_row).into())?;
    let mut formula = Formula::writing(out);
    let pair = [formula.element(out), formula.element(&of_row)];
    let share = formula.steps.call(BinaryOp::Div, &pair, dtype);
    formula.run(share)
}
