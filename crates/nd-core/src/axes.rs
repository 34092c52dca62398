//! Ways to name axes. A negative axis counts from the last.

use std::ops::RangeFull;

use crate::dims::Dims;
use crate::{Result, Shape, bail};

/// One axis: an `i32`, `isize` or `usize`.
pub trait Axis: Copy + sealed::Signed {}

/// Axes in a given order: an array, slice or `Vec` of [`Axis`].
pub trait AxisList: sealed::List {}

/// The axes that a reduction removes: one [`Axis`], an [`AxisList`], or `..` for all.
/// Wrap them in [`KeepDims`] to leave them in the result with size 1.
pub trait Axes: sealed::Set {}

/// The place of one element, with an index for each axis: an array, slice or `Vec` of `i32`,
/// `isize` or `usize`, or for a vector the bare number. A negative index counts from the end of its
/// axis.
pub trait Indices: sealed::Items {}

/// Keeps reduced axes, with size 1, so that the result broadcasts against the input.
#[derive(Clone, Copy, Debug)]
pub struct KeepDims<A>(pub A);

pub(crate) mod sealed {
    use super::{AxisSet, Dims, Result};

    pub trait Signed: Copy {
        fn signed(self) -> isize;
    }

    pub trait List {
        /// The axes counted from 0, each in range and none twice.
        fn resolve_list(&self, rank: usize) -> Result<Dims<usize>>;
    }

    pub trait Items {
        fn items(&self) -> &[impl Signed];
    }

    pub trait Set {
        fn resolve_set(&self, rank: usize) -> Result<AxisSet>;
    }
}

/// The position of `axis` among `rank` axes.
#[inline]
pub fn resolve_axis(axis: impl Axis, rank: usize) -> Result<usize> {
    let axis = axis.signed();
    match position_within(axis, rank) {
        Some(axis) => Ok(axis),
        None => bail!(Index, "axis {axis} is out of range for rank {rank}"),
    }
}

/// The positions of `axes` among `rank` axes, in their given order.
pub fn resolve_axes(axes: impl AxisList, rank: usize) -> Result<Dims<usize>> {
    axes.resolve_list(rank)
}

/// Counts a negative index from the end, and checks it against `size`.
#[inline]
pub(crate) fn position_within(index: isize, size: usize) -> Option<usize> {
    let position = if index < 0 { size.checked_add_signed(index)? } else { index as usize };
    (position < size).then_some(position)
}

/// The resolved axes of a reduction.
#[derive(Clone, Copy, Debug)]
pub struct AxisSet {
    members: u64,
    keep: bool,
}

impl AxisSet {
    /// Resolves `axes` for an array of the given rank.
    #[inline]
    pub fn new(axes: impl Axes, rank: usize) -> Result<Self> {
        axes.resolve_set(rank)
    }

    /// Whether `axis` is reduced.
    #[inline]
    pub fn contains(self, axis: usize) -> bool {
        self.members >> axis & 1 == 1
    }

    /// Whether nothing is left of an array of the given rank.
    #[inline]
    pub fn leaves_a_scalar(self, rank: usize) -> bool {
        !self.keep && self.members.trailing_ones() as usize >= rank
    }

    /// How many elements go into each result.
    #[inline]
    pub fn reduced_count(self, shape: &[usize]) -> usize {
        let reduced = shape.iter().enumerate().filter(|&(axis, _)| self.contains(axis));
        reduced.map(|(_, &size)| size).product()
    }

    /// The shape of the result.
    #[inline]
    pub fn reduced_shape(self, shape: &[usize]) -> Shape {
        let size_after = |(axis, &size)| match self.contains(axis) {
            true => self.keep.then_some(1),
            false => Some(size),
        };
        shape.iter().enumerate().filter_map(size_after).collect()
    }
}

macro_rules! axis {
    ($($type:ty),+) => {$(
        impl Axis for $type {}
        impl Axes for $type {}
        impl Indices for $type {}

        impl sealed::Items for $type {
            #[inline]
            fn items(&self) -> &[impl sealed::Signed] {
                std::slice::from_ref(self)
            }
        }

        impl sealed::Signed for $type {
            #[inline]
            fn signed(self) -> isize {
                isize::try_from(self).unwrap_or(isize::MAX)
            }
        }

        impl sealed::Set for $type {
            #[inline]
            fn resolve_set(&self, rank: usize) -> Result<AxisSet> {
                Ok(AxisSet { members: 1 << resolve_axis(*self, rank)?, keep: false })
            }
        }
    )+};
}
axis!(i32, isize, usize);

fn resolve_all(axes: &[impl Axis], rank: usize) -> Result<Dims<usize>> {
    let mut resolved = Dims::default();
    for &axis in axes {
        let axis = resolve_axis(axis, rank)?;
        if resolved.contains(&axis) {
            bail!(Index, "axis {axis} is named twice");
        }
        resolved.push(axis);
    }
    Ok(resolved)
}

macro_rules! axis_list {
    ($([$($generics:tt)*] $type:ty),+) => {$(
        impl<A: Axis, $($generics)*> AxisList for $type {}
        impl<A: Axis, $($generics)*> Axes for $type {}
        impl<A: Axis, $($generics)*> Indices for $type {}

        impl<A: Axis, $($generics)*> sealed::Items for $type {
            #[inline]
            fn items(&self) -> &[impl sealed::Signed] {
                &self[..]
            }
        }

        impl<A: Axis, $($generics)*> sealed::List for $type {
            fn resolve_list(&self, rank: usize) -> Result<Dims<usize>> {
                resolve_all(&self[..], rank)
            }
        }

        impl<A: Axis, $($generics)*> sealed::Set for $type {
            fn resolve_set(&self, rank: usize) -> Result<AxisSet> {
                let members = resolve_all(&self[..], rank)?.iter().map(|axis| 1 << axis).sum();
                Ok(AxisSet { members, keep: false })
            }
        }
    )+};
}
axis_list!([const N: usize] [A; N], [const N: usize] &[A; N], [] &[A], [] Vec<A>, [] &Vec<A>);

#[doc(hidden)]
impl Axes for AxisSet {}

impl sealed::Set for AxisSet {
    #[inline]
    fn resolve_set(&self, _rank: usize) -> Result<AxisSet> {
        Ok(*self)
    }
}

impl Axes for RangeFull {}

impl sealed::Set for RangeFull {
    #[inline]
    fn resolve_set(&self, _rank: usize) -> Result<AxisSet> {
        Ok(AxisSet { members: u64::MAX, keep: false })
    }
}

impl<A: Axes> Axes for KeepDims<A> {}

impl<A: Axes> sealed::Set for KeepDims<A> {
    #[inline]
    fn resolve_set(&self, rank: usize) -> Result<AxisSet> {
        Ok(AxisSet { keep: true, ..self.0.resolve_set(rank)? })
    }
}
