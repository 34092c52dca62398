//! Where an array's elements lie in its buffer.

use std::cmp::Reverse;

use crate::axes::position_within;
use crate::axes::sealed::Signed;
use crate::dims::Dims;
use crate::grid::{Grid, measure};
use crate::{Indices, IntoShape, Result, bail, error};

/// The order in which consecutive elements fill a shape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Order {
    /// Row-major: the last axis varies fastest.
    #[default]
    C,
    /// Column-major: the first axis varies fastest.
    F,
}

/// A shape, a signed stride for each axis and an offset, all counted in elements.
///
/// Element `[i, j]` lies at `offset + i * strides[0] + j * strides[1]`. Every such position is in
/// `0..extent()` and fits an `isize`: constructors check this, and views only narrow it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    grid: Grid,
    offset: usize,
    len: usize,
    is_row_major: bool,
}

impl Layout {
    /// The layout of a rank-0 array.
    pub const SCALAR: Self = Self { grid: Grid::SCALAR, offset: 0, len: 1, is_row_major: true };

    /// The layout of a gapless array that starts at position 0.
    ///
    /// # Errors
    /// As [`Shape::element_count`](crate::Shape::element_count).
    #[inline]
    #[doc(alias = "getStrides")]
    pub fn dense(shape: impl IntoShape, order: Order) -> Result<Self> {
        let shape = shape.into_shape();
        shape.element_count()?;
        let axes = 0..shape.len();
        Ok(match order {
            Order::C => Self::packed(&shape, axes.rev()),
            Order::F => Self::packed(&shape, axes),
        })
    }

    /// A layout with any strides.
    ///
    /// # Errors
    /// If there is not one stride an axis, or an element would lie at a negative or
    /// unaddressable position.
    pub fn strided(shape: impl IntoShape, strides: &[isize], offset: usize) -> Result<Self> {
        let shape = shape.into_shape();
        if strides.len() != shape.len() {
            bail!(Shape, "strides {strides:?} do not match the shape {shape}");
        }
        if shape.element_count()? == 0 {
            return Self::dense(shape, Order::C);
        }
        let (mut lowest, mut highest) = (offset as i128, offset as i128);
        for (&size, &stride) in shape.iter().zip(strides) {
            let end = if stride < 0 { &mut lowest } else { &mut highest };
            *end = end.saturating_add((size as i128 - 1) * stride as i128);
        }
        if lowest < 0 || highest >= isize::MAX as i128 {
            bail!(
                Shape,
                "shape {shape} with strides {strides:?} at offset {offset} is out of bounds"
            );
        }
        // An axis of size 1 never steps, so nothing above has bounded its stride.
        let tamed = |(&size, &stride)| (size, if size > 1 { stride } else { 0 });
        Ok(Self::trusted(shape.iter().zip(strides).map(tamed).collect(), offset))
    }

    /// For parts that are known to keep the type's invariant.
    #[inline(always)]
    pub(crate) fn trusted(grid: Grid, offset: usize) -> Self {
        let (len, is_row_major) = grid.measure();
        Self { grid, offset: if len == 0 { 0 } else { offset }, len, is_row_major }
    }

    #[inline]
    fn packed(shape: &[usize], fastest_first: impl Iterator<Item = usize>) -> Self {
        let mut grid: Grid = shape.iter().map(|&size| (size, 0)).collect();
        let (strides, mut stride) = (grid.strides_mut(), 1);
        for axis in fastest_first {
            strides[axis] = stride;
            stride *= shape[axis].max(1) as isize;
        }
        Self::trusted(grid, 0)
    }

    /// The size of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        self.grid.parts().0
    }

    /// How far one step along each axis moves.
    #[inline]
    pub fn strides(&self) -> &[isize] {
        self.grid.parts().1
    }

    /// The position of the first element.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The number of axes.
    #[inline]
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether some axis has size 0.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether both have the same shape.
    #[inline]
    #[doc(hidden)]
    pub fn same_shape(&self, other: &Layout) -> bool {
        self.grid.same_sizes(&other.grid)
    }

    /// The fewest elements that a buffer under this layout must have.
    #[doc(hidden)]
    pub fn extent(&self) -> usize {
        if self.is_empty() {
            return 0;
        }
        let reach = self.axes().map(|(size, stride)| (size - 1) * stride.max(0) as usize);
        self.offset + reach.sum::<usize>() + 1
    }

    /// Whether the elements follow one another in `order`, from [`Layout::offset`] on.
    #[inline]
    pub fn is_contiguous(&self, order: Order) -> bool {
        match order {
            Order::C => self.is_row_major,
            Order::F => measure(self.shape().iter().zip(self.strides())).1,
        }
    }

    /// Whether two indices might name one position, as in a broadcast. Errs on the side of yes.
    #[inline]
    #[doc(hidden)]
    pub fn may_overlap(&self) -> bool {
        !self.is_row_major && !self.strides_nest()
    }

    fn strides_nest(&self) -> bool {
        let mut reach = 0;
        self.slowest_first().iter().rev().filter(|&&axis| self.shape()[axis] > 1).all(|&axis| {
            let stride = self.strides()[axis].unsigned_abs();
            let clears_faster_axes = stride > reach;
            reach += (self.shape()[axis] - 1) * stride;
            clears_faster_axes
        })
    }

    /// A gapless layout of this shape whose axes lie in memory in the same order as here, so that
    /// a copy between the two is sequential. A layout that overlaps itself gives row-major.
    #[inline(always)]
    #[doc(hidden)]
    pub fn compacted(&self) -> Self {
        if self.is_row_major { Self { offset: 0, ..self.clone() } } else { self.repacked() }
    }

    fn repacked(&self) -> Self {
        if self.may_overlap() {
            Self::packed(self.shape(), (0..self.rank()).rev())
        } else {
            Self::packed(self.shape(), self.slowest_first().iter().rev().copied())
        }
    }

    fn slowest_first(&self) -> Dims<usize> {
        let mut axes: Dims<usize> = (0..self.rank()).collect();
        axes.sort_by_key(|&axis| Reverse(self.strides()[axis].unsigned_abs()));
        axes
    }

    #[inline]
    pub(crate) fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> {
        self.shape().iter().copied().zip(self.strides().iter().copied())
    }

    /// The position of one element. A negative index counts from the end of its axis.
    ///
    /// # Errors
    /// If there is not one index an axis, or one is out of range.
    #[inline]
    #[doc(alias = "linearIndex")]
    pub fn position(&self, index: impl Indices) -> Result<usize> {
        let index = index.items();
        let step = |position: isize, (index, (size, stride)): (isize, (usize, isize))| {
            Some(position + position_within(index, size)? as isize * stride)
        };
        let signed = || index.iter().map(|index| index.signed());
        match signed().zip(self.axes()).try_fold(self.offset as isize, step) {
            Some(position) if index.len() == self.rank() => Ok(position as usize),
            _ => {
                let index: Vec<_> = signed().collect();
                Err(error!(
                    Index,
                    "index {index:?} is out of range for the shape {:?}",
                    self.shape()
                ))
            }
        }
    }
}
