//! The loop planner: turns the layouts of an op's operands into as few nested loops as possible.
//! It knows no element type and no device.

use std::cmp::Reverse;

use crate::dims::Dims;
use crate::{Layout, Result, bail};

/// One level of a loop nest over `N` operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop<const N: usize> {
    /// How often it runs.
    pub len: usize,
    /// How many elements each operand advances each time.
    pub steps: [isize; N],
}

/// A loop that runs once.
impl<const N: usize> Default for Loop<N> {
    fn default() -> Self {
        Self { len: 1, steps: [0; N] }
    }
}

/// Nested loops, outermost first. Offsets count from each operand's first element.
#[derive(Clone, Debug)]
pub struct LoopNest<const N: usize> {
    loops: Dims<Loop<N>>,
}

impl<const N: usize> LoopNest<N> {
    /// Visits the axes, given as sizes and steps, in their own order.
    pub fn logical(axes: impl Iterator<Item = (usize, [isize; N])>) -> Self {
        let mut loops = Dims::<Loop<N>>::default();
        for (len, steps) in axes.filter(|&(len, _)| len != 1) {
            let whole = steps.map(|step| step.checked_mul(len as isize));
            match loops.last_mut() {
                Some(outer) if outer.steps.map(Some) == whole => {
                    *outer = Loop { len: outer.len * len, steps };
                }
                _ => loops.push(Loop { len, steps }),
            }
        }
        Self { loops }
    }

    /// Visits the axes in the order in which they lie in the first operand's memory.
    pub fn in_memory_order(axes: impl Iterator<Item = (usize, [isize; N])>) -> Self {
        let mut loops: Dims<_> = axes.map(|(len, steps)| Loop { len, steps }).collect();
        // A repeated axis touches no new memory, so it goes outside and leaves real runs inside.
        loops.sort_by_key(|axis| Reverse(axis.steps[0].unsigned_abs().wrapping_sub(1)));
        Self::logical(loops.iter().map(|axis| (axis.len, axis.steps)))
    }

    /// Plans an element-wise op: the first layout is the output, and the others broadcast to it.
    pub fn elementwise(layouts: [&Layout; N]) -> Result<Self> {
        let shape = layouts[0].shape();
        let mut axes: Dims<_> = shape.iter().map(|&len| Loop { len, steps: [0; N] }).collect();
        for (operand, layout) in layouts.iter().enumerate() {
            for (axis, &stride) in axes.iter_mut().zip(&*layout.strides_broadcast_to(shape)?) {
                axis.steps[operand] = stride;
            }
        }
        Ok(Self::in_memory_order(axes.iter().map(|axis| (axis.len, axis.steps))))
    }

    /// The loops, outermost first.
    pub fn loops(&self) -> &[Loop<N>] {
        &self.loops
    }

    /// Takes out the innermost loop, or one that runs once if there is none.
    #[inline]
    pub fn pop(&mut self) -> Loop<N> {
        self.loops.pop().unwrap_or_default()
    }

    /// Takes out the loop at `index`.
    pub fn remove(&mut self, index: usize) -> Loop<N> {
        self.loops[index..].rotate_left(1);
        self.pop()
    }

    /// How often the innermost body runs.
    #[inline]
    pub fn count(&self) -> usize {
        self.loops.iter().map(|level| level.len).product()
    }

    /// Each operand's offset at the given iteration, which must be below [`LoopNest::count`].
    #[inline]
    pub fn offsets(&self, mut iteration: usize) -> [isize; N] {
        let mut offsets = [0; N];
        for (depth, level) in self.loops.iter().enumerate().rev() {
            // What is left for the outermost loop is in range already, which saves a division.
            let index = if depth == 0 { iteration } else { iteration % level.len };
            iteration = if depth == 0 { 0 } else { iteration / level.len };
            for (offset, step) in offsets.iter_mut().zip(level.steps) {
                *offset += index as isize * step;
            }
        }
        offsets
    }
}

impl LoopNest<3> {
    /// Plans the leading axes of a matrix product: the layouts are the result's and the operands'.
    pub fn batch(layouts: [&Layout; 3]) -> Result<Self> {
        let leading = |i: usize| layouts[i].shape().len() - 2;
        let shape = &layouts[0].shape()[..leading(0)];
        let broadcasts = |i: usize| {
            let own = &layouts[i].shape()[..leading(i)];
            own.len() <= shape.len()
                && own
                    .iter()
                    .rev()
                    .zip(shape.iter().rev())
                    .all(|(&own, &size)| own == size || own == 1)
        };
        if !(broadcasts(1) && broadcasts(2)) {
            bail!(Shape, "the leading axes do not broadcast to {shape:?}");
        }
        let step = |i: usize, axis: usize| match (axis + leading(i)).checked_sub(shape.len()) {
            Some(own) if layouts[i].shape()[own] > 1 => layouts[i].strides()[own],
            _ => 0,
        };
        Ok(Self::logical(
            (0..shape.len()).map(|axis| (shape[axis], [0, 1, 2].map(|i| step(i, axis)))),
        ))
    }
}
