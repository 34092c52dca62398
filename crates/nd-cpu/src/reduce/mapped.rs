//! Reductions of element-wise results, which are made a tile at a time and never leave the cache.

use nd_buffer::HostArray;
use nd_buffer::internal::{Body, Operand, SLOT_BYTES, Slot, Target, Tile};
use nd_core::internal::{AxisSet, MOST_INPUTS, ReduceOp, Term};
use nd_core::{Order, Result, UnaryOp, bail};

use super::{Finish, driver, select};
use crate::{fused, no_kernel};

/// A kernel and its inputs, which are row-major, not empty, and of one shape.
#[derive(Clone, Copy)]
pub(crate) struct Mapped<'a> {
    pub(super) body: &'a dyn Body<{ MOST_INPUTS + 1 }>,
    inputs: &'a [&'a HostArray],
}

impl<'a> Mapped<'a> {
    /// The size of the largest tile of results.
    pub(super) const MOST_BYTES: usize = 6 * SLOT_BYTES;

    pub(crate) fn new(
        body: &'a dyn Body<{ MOST_INPUTS + 1 }>,
        inputs: &'a [&'a HostArray],
    ) -> Result<Self> {
        let suits = |(x, operand): (&&HostArray, usize)| {
            x.layout().is_contiguous(Order::C)
                && x.layout().same_shape(inputs[0].layout())
                && x.dtype() == body.dtype_of(operand)
        };
        if body.operands() != 1 + inputs.len()
            || inputs.first().is_none_or(|x| x.is_empty())
            || !inputs.iter().zip(1..).all(suits)
        {
            bail!(Shape, "the inputs must be row-major, not empty, and of one shape");
        }
        Ok(Self { body, inputs })
    }

    pub(crate) fn reduce(self, op: ReduceOp, axes: AxisSet, out: Target<'_>) -> Result<()> {
        run(op, op, self.inputs[0], Some(self), axes, out)
    }

    /// The results for a tile of the first input, which starts at `offset`, in `slots`.
    ///
    /// # Safety
    /// The tile must be live, and have contiguous rows or columns.
    pub(super) unsafe fn compute(self, tile: &Tile, offset: isize, slots: &mut [Slot]) -> Tile {
        let is_turned = tile.col_step != 1 && tile.row_step == 1;
        let tile = if is_turned { tile.transposed() } else { *tile };
        let (first, dtype) = (slots.as_mut_ptr().cast(), self.body.dtype_of(0));
        assert!(tile.rows * tile.cols * dtype.size() <= size_of_val(slots));
        let results = Tile { first, dtype, row_step: tile.cols as isize, col_step: 1, ..tile };
        let (runs, len) =
            if tile.is_dense() { (1, tile.rows * tile.cols) } else { (tile.rows, tile.cols) };
        let mut pointers = [std::ptr::null_mut(); _];
        for run in 0..runs {
            pointers[0] = results.at(run, 0);
            for (pointer, &x) in pointers[1..].iter_mut().zip(self.inputs) {
                *pointer = Operand::from(x)
                    .tile(offset + run as isize * tile.row_step, [1, len], [0, 1])
                    .first;
            }
            // SAFETY: every input has this run where the first has it, and the slots have room for it.
            unsafe { self.body.call(pointers, len) };
        }
        if is_turned { results.transposed() } else { results }
    }
}

/// Reduces the value of `terms`, as [`fused`](crate::fused::fused) would give it, over `axes`. The inputs
/// are row-major, not empty, and of one shape, and the value is `f32` or `f64`.
pub fn reduce_fused(
    op: ReduceOp,
    terms: &[Term],
    inputs: &[&HostArray],
    axes: AxisSet,
    out: Target<'_>,
) -> Result<()> {
    // The folds of the norms take these steps in registers.
    let (fold, terms) = match (op, terms) {
        (ReduceOp::Sum | ReduceOp::Mean, [rest @ .., Term::Unary(UnaryOp::Abs, _)]) => {
            (ReduceOp::Norm1, rest)
        }
        (ReduceOp::Sum | ReduceOp::Mean, [rest @ .., Term::Unary(UnaryOp::Square, _)]) => {
            (ReduceOp::Norm2, rest)
        }
        _ => (op, terms),
    };
    if let [Term::Input(index)] = *terms {
        return run(op, fold, inputs[index], None, axes, out);
    }
    let body = fused::compile(terms, inputs.iter().map(|input| input.dtype()))?;
    let mapped = Mapped::new(&body, inputs)?;
    run(op, fold, inputs[0], Some(mapped), axes, out)
}

/// Folds as `fold` does, and finishes as `op` does.
fn run(
    op: ReduceOp,
    fold: ReduceOp,
    x: &HostArray,
    mapped: Option<Mapped<'_>>,
    axes: AxisSet,
    out: Target<'_>,
) -> Result<()> {
    let dtype = mapped.map_or(x.dtype(), |mapped| mapped.body.dtype_of(0));
    let reducer = select(fold, dtype).ok_or_else(|| no_kernel(dtype))?;
    driver::run(
        &reducer,
        Finish::of(op, axes.reduced_count(x.shape()), 1),
        x.into(),
        mapped,
        axes,
        out,
    )
}
