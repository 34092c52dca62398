//! Reductions. How the work is cut depends on the layout alone, so answers repeat on every GPU.

use nd_buffer::HostArray;
use nd_buffer::internal::{Operand, Target};
use nd_core::internal::{AxisSet, LoopNest, ReduceOp};
use nd_core::{DType, Layout, Order, Result, bail};

use crate::launch::{BLOCK, ENOUGH_THREADS, Launch, WARP, kernel};
use crate::{Gpu, map};

/// A thread folds about this many elements before it is worth adding another.
pub(crate) const RUN_LEN: usize = 32;
/// Up to here, floats are multiplied in their own order, which decides whether a product overflows.
const LONGEST_ORDERED_PRODUCT: usize = 4096;
/// The largest state of `reductions.cu`, in `u64`s.
const STATE_WORDS: usize = 3;

/// Reduces `x` over `axes` into `out`, which is row-major.
pub fn reduce(
    op: ReduceOp,
    ddof: usize,
    x: &HostArray,
    axes: AxisSet,
    out: Target<'_>,
) -> Result<()> {
    reduce_into(Gpu::of(out.operand(), [x])?, op, ddof, x.into(), axes, out.operand())
}

pub(crate) fn keeps_order(op: ReduceOp, dtype: DType, count: usize) -> bool {
    op == ReduceOp::Prod && dtype.is_float() && count <= LONGEST_ORDERED_PRODUCT
}

/// `out` is row-major.
pub(crate) fn reduce_into(
    gpu: &Gpu,
    op: ReduceOp,
    ddof: usize,
    x: Operand<'_>,
    axes: AxisSet,
    out: Operand<'_>,
) -> Result<()> {
    use ReduceOp::*;
    let (shape, strides) = (x.layout().shape(), x.layout().strides());
    let (count, results) = (axes.reduced_count(shape), out.layout().len());
    let kept_shape: Vec<_> =
        (0..shape.len()).map(|i| if axes.contains(i) { 1 } else { shape[i] }).collect();
    let answers = Layout::dense(kept_shape, Order::C)?;
    if answers.len() != results || !out.layout().is_contiguous(Order::C) {
        bail!(Shape, "the output must be row-major, with one element for each result");
    }
    if count == 0 {
        return map::assign(&HostArray::of(op.of_nothing(shape)?), out);
    }
    if results == 0 {
        return Ok(());
    }
    // The first element is center enough for what has far fewer digits than the sums.
    let mut centers = None;
    if matches!(op, Var | Std) && out.dtype() == DType::F64 {
        reduce_into(
            gpu,
            Mean,
            0,
            x,
            axes,
            (&*centers.insert(gpu.array(results, DType::F64)?)).into(),
        )?;
    }

    let kept = (0..shape.len()).filter(|&i| !axes.contains(i));
    let kept =
        LoopNest::in_memory_order(kept.map(|i| (shape[i], [strides[i], answers.strides()[i]])));
    let reduced = (0..shape.len()).filter(|&i| axes.contains(i)).map(|i| (shape[i], [strides[i]]));
    let is_serial = keeps_order(op, x.dtype(), count);
    let reduced = match is_serial || matches!(op, ArgMin | ArgMax) {
        true => LoopNest::logical(reduced),
        false => LoopNest::in_memory_order(reduced),
    };
    // A step of 0 counts as the longest.
    let length = |step: Option<isize>| step.unwrap_or(0).unsigned_abs().wrapping_sub(1);
    let is_along_memory = length(reduced.loops().last().map(|level| level.steps[0]))
        <= length(kept.loops().last().map(|level| level.steps[0]));
    let groups = ThreadGroups::new(results, if is_serial { 1 } else { count }, is_along_memory);

    let launch = Launch::new(kernel!("reduce", "ops", "group_fold", "reductions"))
        .with_type("In", x.dtype())
        .with_type("Out", out.dtype())
        .with_type("Reduction", reduction(op, x.dtype())?)
        .array(x)
        .array(out)
        .optional(centers.as_ref())
        .floats([count.saturating_sub(ddof) as f64])
        .walk("KEPT_LOOPS", kept.loops())
        .walk("REDUCED_LOOPS", reduced.loops());
    if groups.parts == 1 {
        return groups.run(gpu, launch.sizes([0, 0]), count);
    }
    let partials = gpu.array([results, groups.parts, STATE_WORDS], DType::U64)?;
    let launch = launch.array(&partials);
    groups.run(gpu, launch.clone().sizes([0]), count)?;
    ThreadGroups { parts: 1, ..ThreadGroups::new(results, groups.parts, true) }.run(
        gpu,
        launch.sizes([groups.parts]),
        count,
    )
}

/// The fold of `group_fold.cu` behind `Sum`, `Prod`, `Min` or `Max`, and the dtype of its state.
pub(crate) fn fold(op: ReduceOp, dtype: DType) -> Result<(String, DType)> {
    let state = match op {
        ReduceOp::Sum | ReduceOp::Prod if dtype.is_float() => DType::F64,
        ReduceOp::Sum | ReduceOp::Prod | ReduceOp::Min | ReduceOp::Max => {
            op.result_dtype(dtype)?.computed_as()
        }
        _ => bail!(Unsupported, "there is no running {op}"),
    };
    Ok((format!("{op:?}<{state}>"), state))
}

/// The type in `reductions.cu`.
fn reduction(op: ReduceOp, dtype: DType) -> Result<String> {
    use ReduceOp::*;
    Ok(match op {
        Sum | Prod | Min | Max => format!("Plain<{}>", fold(op, dtype)?.0),
        ArgMin => format!("Position<{}>", fold(Min, dtype)?.0),
        ArgMax => format!("Position<{}>", fold(Max, dtype)?.0),
        NormMax => format!("OfMagnitudes<{}>", fold(Max, op.result_dtype(dtype)?)?.0),
        Norm1 => "OfMagnitudes<Sum<f64>>".into(),
        Norm2 | Mean if dtype == DType::F64 => format!("Rescaled<{op:?}>"),
        Var if dtype == DType::F64 => "Rescaled<Spread<false>, true>".into(),
        Std if dtype == DType::F64 => "Rescaled<Spread<true>>".into(),
        Norm2 => "Norm2".into(),
        Mean => "Mean".into(),
        Var => "Spread<false>".into(),
        Std => "Spread<true>".into(),
        Any => "Plain<Max<bool>>".into(),
        All => "Plain<Min<bool>>".into(),
    })
}

/// How threads share the work. Neighbouring threads read neighbouring elements.
#[derive(Clone, Copy)]
pub(crate) struct ThreadGroups {
    results: usize,
    /// The threads of a group.
    pub(crate) lanes: usize,
    /// The groups of a block.
    across: usize,
    /// The groups that one result has.
    parts: usize,
    /// Whether the elements of one result are neighbours in memory.
    is_along_memory: bool,
}

impl ThreadGroups {
    pub(crate) fn new(results: usize, count: usize, is_along_memory: bool) -> Self {
        let up_to = |len: usize, most: usize| len.min(most).next_power_of_two();
        let lanes = match is_along_memory {
            true => up_to(count / RUN_LEN, BLOCK).max(up_to(count, WARP)),
            false => up_to(count / RUN_LEN, BLOCK / up_to(results, WARP)),
        };
        let across = up_to(results, BLOCK / lanes).max(WARP / lanes);
        let parts = (ENOUGH_THREADS / lanes / results).min(count / lanes / RUN_LEN).max(1);
        Self { results, lanes, across, parts, is_along_memory }
    }

    pub(crate) fn block_threads(self) -> usize {
        self.lanes * self.across
    }

    /// The blocks for one part.
    pub(crate) fn blocks(self) -> usize {
        self.results.div_ceil(self.across)
    }

    fn run(self, gpu: &Gpu, launch: Launch, count: usize) -> Result<()> {
        let gap = if self.is_along_memory { 1 } else { self.across };
        let share = count.div_ceil(self.parts).next_multiple_of(self.lanes);
        launch.sizes([self.lanes, gap, self.parts, share]).run_blocks(
            gpu,
            self.blocks() * self.parts,
            self.block_threads(),
        )
    }
}
