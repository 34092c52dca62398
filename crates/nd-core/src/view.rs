//! Layouts derived from other layouts. Each names only positions that its parent names.

use crate::axes::{position_within, resolve_axis};
use crate::dims::Dims;
use crate::grid::Grid;
use crate::loop_nest::LoopNest;
use crate::{Axis, AxisList, IntoShape, Layout, MAX_RANK, Order, Result, Shape, SliceItem, bail};

impl Layout {
    fn from_axes(axes: impl Iterator<Item = (usize, isize)>, offset: usize) -> Self {
        Self::trusted(axes.collect(), offset)
    }

    /// The part that `items` select; see [`s!`](crate::s).
    ///
    /// # Errors
    /// If there are more items than axes or two ellipses, an index is out of range, or a step is 0.
    #[inline]
    pub fn slice(&self, items: &[SliceItem]) -> Result<Self> {
        let takes_axis = |item: &&_| matches!(item, SliceItem::Index(_) | SliceItem::Range(_));
        let taken = items.iter().filter(takes_axis).count();
        let (sizes, steps) = (self.shape(), self.strides());
        if taken > sizes.len() {
            bail!(Index, "{taken} indices are too many for the shape {sizes:?}");
        }
        let mut grid = Grid::SCALAR;
        let mut push = |size, stride| grid.push(size, stride);
        let mut offset = self.offset() as isize;
        let mut axis = 0;
        let mut left_over = Some(sizes.len() - taken);
        for &item in items {
            match item {
                SliceItem::Index(index) => {
                    let Some(position) = position_within(index, sizes[axis]) else {
                        bail!(Index, "index {index} is out of range for axis {axis} of {sizes:?}");
                    };
                    offset += position as isize * steps[axis];
                    axis += 1;
                }
                SliceItem::Range(range) => {
                    let (first, count, step) = range.resolve(sizes[axis])?;
                    offset += if count > 0 { first as isize * steps[axis] } else { 0 };
                    push(count, if count > 1 { steps[axis] * step } else { steps[axis] });
                    axis += 1;
                }
                SliceItem::NewAxis => push(1, 0),
                SliceItem::Ellipsis => {
                    let Some(count) = left_over.take() else {
                        bail!(Index, "a slice can have only one ellipsis");
                    };
                    (axis..axis + count).for_each(|axis| push(sizes[axis], steps[axis]));
                    axis += count;
                }
            }
        }
        (axis..sizes.len()).for_each(|axis| push(sizes[axis], steps[axis]));
        let rank = grid.parts().0.len();
        if rank > MAX_RANK {
            bail!(Limit, "rank {rank} is above the limit of {MAX_RANK}");
        }
        Ok(Self::trusted(grid, offset as usize))
    }

    /// The positions before `index` on `axis`, and the rest.
    ///
    /// # Errors
    /// If the axis is out of range, or `index` is beyond its size.
    pub fn split_at(&self, index: usize, axis: impl Axis) -> Result<(Self, Self)> {
        let axis = resolve_axis(axis, self.rank())?;
        if index > self.shape()[axis] {
            bail!(Index, "index {index} is out of range for axis {axis} of {:?}", self.shape());
        }
        let mut items = vec![SliceItem::from(..); axis + 1];
        let mut part = |range: SliceItem| {
            items[axis] = range;
            self.slice(&items)
        };
        Ok((part((..index).into())?, part((index..).into())?))
    }

    /// Reorders the axes: axis `i` of the result is axis `axes[i]` of this.
    ///
    /// # Errors
    /// Unless every axis is named exactly once.
    pub fn permute(&self, axes: impl AxisList) -> Result<Self> {
        let axes = axes.resolve_list(self.rank())?;
        if axes.len() != self.rank() {
            bail!(Shape, "{axes:?} does not name every axis of {:?}", self.shape());
        }
        let permuted = axes.iter().map(|&axis| (self.shape()[axis], self.strides()[axis]));
        Ok(Self::from_axes(permuted, self.offset()))
    }

    /// Exchanges two axes.
    ///
    /// # Errors
    /// If either is out of range.
    pub fn swap_axes(&self, a: impl Axis, b: impl Axis) -> Result<Self> {
        let mut axes: Dims<_> = self.axes().collect();
        axes.swap(resolve_axis(a, self.rank())?, resolve_axis(b, self.rank())?);
        Ok(Self::from_axes(axes.iter().copied(), self.offset()))
    }

    /// Reverses the order of the axes.
    #[must_use]
    pub fn transpose(&self) -> Self {
        Self::from_axes(self.axes().rev(), self.offset())
    }

    /// The diagonal of the last two axes, as one last axis. A positive `above` takes one that far
    /// above the main diagonal, and a negative one below it.
    ///
    /// # Errors
    /// If there are fewer than two axes.
    pub fn diagonal(&self, above: isize) -> Result<Self> {
        if self.rank() < 2 {
            bail!(Shape, "the shape {:?} is no matrix", self.shape());
        }
        let (row, col) = (above.min(0).unsigned_abs(), above.max(0));
        let corner = if above == 0 {
            self
        } else {
            &self.slice(crate::s![crate::Ellipsis, row.., col..])?
        };
        let mut axes: Dims<_> = corner.axes().collect();
        let [(cols, col_step), (rows, row_step)] = [(); 2].map(|()| axes.pop().unwrap_or_default());
        let len = rows.min(cols);
        axes.push((len, if len > 1 { row_step + col_step } else { 0 }));
        Ok(Self::from_axes(axes.iter().copied(), corner.offset()))
    }

    /// Stretches to `shape` with strides of 0: axes pair up from the last, and a size of 1 repeats.
    ///
    /// # Errors
    /// If the rank would shrink, or a size other than 1 would change.
    pub fn broadcast_to(&self, shape: impl IntoShape) -> Result<Self> {
        let shape = shape.into_shape();
        shape.element_count()?;
        let strides = self.strides_broadcast_to(&shape)?;
        Ok(Self::from_axes(shape.iter().copied().zip(strides.iter().copied()), self.offset()))
    }

    pub(crate) fn strides_broadcast_to(&self, shape: &[usize]) -> Result<Dims<isize>> {
        let mut pairs = self.shape().iter().rev().zip(shape.iter().rev());
        if self.rank() > shape.len() || pairs.any(|(&from, &to)| from != to && from != 1) {
            bail!(Shape, "shape {:?} does not broadcast to {shape:?}", self.shape());
        }
        let mut strides = Dims::repeat(0, shape.len());
        for (stretched, (size, stride)) in strides.iter_mut().rev().zip(self.axes().rev()) {
            *stretched = if size == 1 { 0 } else { stride };
        }
        Ok(strides)
    }

    /// The same elements, taken and placed in `order`, under another shape, in which one size may
    /// be [`INFER`](crate::INFER). `None` if no strides can express that, so that it takes a copy.
    ///
    /// # Errors
    /// If the element counts differ.
    pub fn reshape_in(&self, shape: impl IntoShape, order: Order) -> Result<Option<Self>> {
        let mut shape = shape.into_shape().resolve(self.shape())?;
        if self.is_empty() {
            return Self::dense(shape, order).map(Some);
        }
        Ok(match order {
            Order::C => self.regrouped(shape),
            Order::F => {
                shape.0.reverse();
                self.transpose().regrouped(shape).map(|layout| layout.transpose())
            }
        })
    }

    /// All the elements as a vector, if they follow one another in row-major order.
    #[doc(hidden)]
    #[inline]
    pub fn as_run(&self) -> Option<Self> {
        let is_run = self.is_contiguous(Order::C) && !self.is_empty();
        is_run.then(|| Self::from_axes([(self.len(), 1)].into_iter(), self.offset()))
    }

    /// Fuses the axes as far as they go, then cuts the new ones out of those evenly strided runs.
    fn regrouped(&self, shape: Shape) -> Option<Self> {
        let mut runs = LoopNest::logical(self.axes().map(|(size, stride)| (size, [stride])));
        let mut strides = Dims::repeat(0, shape.len());
        let (mut left, mut step) = (1, 1);
        for (stride, &size) in strides.iter_mut().zip(shape.iter()).rev() {
            if left == 1 && size > 1 {
                let run = runs.pop();
                (left, step) = (run.len, run.steps[0]);
            }
            if left % size != 0 {
                return None;
            }
            *stride = step;
            left /= size;
            step = if left > 1 { step * size as isize } else { step };
        }
        Some(Self::from_axes(shape.iter().copied().zip(strides.iter().copied()), self.offset()))
    }
}
