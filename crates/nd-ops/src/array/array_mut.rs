//! Writing to an array.

use std::fmt;
use std::ops::Deref;

use nd_buffer::{HostArray, HostArrayMut};
use nd_core::{
    Axis, AxisList, DType, Element, Indices, IntoShape, Order, Result, Scalar, SliceItem, bail,
};

use super::operand::{Argument, Operand};
use crate::NdArray;

/// Exclusive access to some elements of an [`NdArray`]. Whatever is written lands in that array.
///
/// It derefs to an `NdArray`, so it can be read by any method and passed as any operand. Since its
/// elements may change, a clone or view of *that* is a copy.
///
/// ```
/// # use {nd_core::s, nd_ops::array};
/// let mut x = array![[1, 2], [3, 4]];
/// let before = x.clone();
/// x.slice_mut(s![1])?.mul_in_place(2)?;
/// assert_eq!(x, array![[1, 2], [6, 8]]);
/// assert_eq!(before, array![[1, 2], [3, 4]]);
/// # Ok::<(), nd_core::Error>(())
/// ```
pub struct NdArrayMut<'a>(pub(crate) HostArrayMut<'a>);

/// # Writing
///
/// If the array shares its memory or is a broadcast, these first give it a copy of its own.
impl NdArray {
    /// Opens the whole array for writing.
    #[inline]
    pub fn view_mut(&mut self) -> Result<NdArrayMut<'_>> {
        self.0.view_mut().map(NdArrayMut)
    }

    /// Sets one element. A negative index counts from the end of its axis.
    ///
    /// ```
    /// # use nd_ops::array;
    /// let mut x = array![[1, 2], [3, 4]];
    /// x.set([0, -1], 9)?;
    /// assert_eq!(x, array![[1, 9], [3, 4]]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the index is out of range, or the dtype cannot hold the value (see [`Scalar::to`]).
    #[inline]
    #[doc(alias("putScalar", "itemset"))]
    pub fn set(&mut self, index: impl Indices, value: impl Into<Scalar>) -> Result<()> {
        self.view_mut()?.set(index, value)
    }

    /// Sets every element.
    ///
    /// # Errors
    /// If the dtype cannot hold the value.
    pub fn fill(&mut self, value: impl Into<Scalar>) -> Result<()> {
        self.view_mut()?.fill(value)
    }

    /// Opens part of the array for writing; see [`slice`](Self::slice), also for the errors.
    #[inline]
    pub fn slice_mut(&mut self, items: &[SliceItem]) -> Result<NdArrayMut<'_>> {
        self.view_mut()?.into_slice(items)
    }

    /// Opens the parts before and from `index` on `axis`, which can be written at the same time.
    ///
    /// ```
    /// # use nd_ops::array;
    /// let mut x = array![1, 2, 10, 20];
    /// let (mut head, tail) = x.split_at_mut(2, 0)?;
    /// head += &tail;
    /// assert_eq!(x, array![11, 22, 10, 20]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the axis is out of range, or `index` is beyond its size.
    pub fn split_at_mut(
        &mut self,
        index: usize,
        axis: impl Axis,
    ) -> Result<(NdArrayMut<'_>, NdArrayMut<'_>)> {
        self.view_mut()?.into_split(index, axis)
    }
}

/// # Narrower views
///
/// The `_mut` methods lend this view out for a while; the `into_` ones use it up.
impl NdArrayMut<'_> {
    /// All of this view.
    #[inline]
    pub fn view_mut(&mut self) -> NdArrayMut<'_> {
        NdArrayMut(self.0.view_mut())
    }

    /// See [`NdArray::slice_mut`].
    #[inline]
    pub fn slice_mut(&mut self, items: &[SliceItem]) -> Result<NdArrayMut<'_>> {
        self.view_mut().into_slice(items)
    }

    /// See [`NdArray::split_at_mut`].
    pub fn split_at_mut(
        &mut self,
        index: usize,
        axis: impl Axis,
    ) -> Result<(NdArrayMut<'_>, NdArrayMut<'_>)> {
        self.view_mut().into_split(index, axis)
    }

    /// See [`NdArray::slice`].
    #[inline]
    pub fn into_slice(self, items: &[SliceItem]) -> Result<Self> {
        self.0.into_slice(items).map(Self).map_err(|error| error.within("slice"))
    }

    /// See [`NdArray::split_at_mut`].
    pub fn into_split(self, index: usize, axis: impl Axis) -> Result<(Self, Self)> {
        let (head, tail) = self.0.into_split(index, axis).map_err(|error| error.within("split"))?;
        Ok((Self(head), Self(tail)))
    }

    /// See [`NdArray::permute`].
    pub fn into_permuted(self, axes: impl AxisList) -> Result<Self> {
        self.0.into_permuted(axes).map(Self).map_err(|error| error.within("permute"))
    }

    /// See [`NdArray::reshape`]. Where that would copy, this fails.
    pub fn into_reshaped(self, shape: impl IntoShape) -> Result<Self> {
        self.0.into_reshaped_in(shape, Order::C).map(Self).map_err(|error| error.within("reshape"))
    }
}

/// # Setting elements
///
/// A number that the dtype cannot hold (see [`Scalar::to`]) is an error.
impl NdArrayMut<'_> {
    /// Sets one element. A negative index counts from the end of its axis.
    #[inline]
    #[doc(alias("putScalar", "putScalarUnsafe"))]
    pub fn set(&mut self, index: impl Indices, value: impl Into<Scalar>) -> Result<()> {
        self.0.set(index, value)
    }

    /// Sets every element.
    #[doc(alias = "scalarSet")]
    pub fn fill(&mut self, value: impl Into<Scalar>) -> Result<()> {
        self.0.fill(value).map_err(|error| error.within("fill"))
    }

    /// Copies `source` in, broadcast to this shape and [cast](NdArray::cast) to this dtype.
    ///
    /// # Errors
    /// If it does not broadcast, or only one side holds strings.
    #[doc(alias("put", "putRow", "putColumn", "putSlice", "putiRowVector"))]
    #[doc(alias = "putiColumnVector")]
    #[doc(alias = "copyto")]
    pub fn assign(&mut self, mut source: impl Operand) -> Result<()> {
        match source.argument() {
            Argument::Number(value) => self.0.fill(value),
            Argument::Array(array) => self.0.assign(&array.0),
            Argument::Spent(array) => self.0.assign(&array.0),
        }
        .map_err(|error| error.within("assign"))
    }

    /// Copies one part of this view onto another, which may overlap it.
    ///
    /// ```
    /// # use {nd_core::s, nd_ops::array};
    /// let mut x = array![1, 2, 3, 4];
    /// x.view_mut()?.copy_within(s![..3], s![1..])?;
    /// assert_eq!(x, array![1, 1, 2, 3]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    pub fn copy_within(&mut self, from: &[SliceItem], to: &[SliceItem]) -> Result<()> {
        if let Some([from, to]) = self.0.parts_apart([from, to]) {
            return NdArrayMut(to).assign(&*NdArrayMut(from));
        }
        let copy = self.slice(from)?;
        self.slice_mut(to)?.assign(copy)
    }

    /// Exchanges two parts of this view. Where they overlap, the values from `a` win.
    ///
    /// # Errors
    /// If their shapes differ.
    pub fn swap(&mut self, a: &[SliceItem], b: &[SliceItem]) -> Result<()> {
        let (from_a, from_b) = (self.slice(a)?, self.slice(b)?);
        if from_a.shape() != from_b.shape() {
            bail!(Shape, "swap: the shapes {:?} and {:?} differ", from_a.shape(), from_b.shape());
        }
        self.slice_mut(a)?.assign(from_b)?;
        self.slice_mut(b)?.assign(from_a)
    }

    /// The elements as a mutable slice.
    ///
    /// # Errors
    /// If they are not of type `T`, or not contiguous in row-major order.
    #[inline]
    pub fn as_slice_mut<T: Element>(&mut self) -> Result<&mut [T]> {
        self.0.as_slice_mut()
    }

    /// Replaces each element with `f` of it, called in row-major order on this thread.
    ///
    /// # Errors
    /// If the elements are not of type `T`.
    pub fn map_in_place<T: Element>(&mut self, f: impl FnMut(T) -> T) -> Result<()> {
        self.0.map_in_place(f)
    }
}

/// Checks that a result may be stored in an existing array: it may narrow, but not lose its kind.
#[inline]
pub(crate) fn check_storable(result: DType, destination: DType) -> Result<()> {
    let is_storable = result == destination
        || (destination.is_float() && result != DType::Utf8)
        || (destination.is_integer() && (result.is_integer() || result == DType::Bool));
    if !is_storable {
        bail!(DType, "the result is {result}, and cannot be stored in {destination}");
    }
    Ok(())
}

/// Lets the gradient encodings of [`nd_buffer::codec`] write to an array.
impl<'a> From<NdArrayMut<'a>> for HostArrayMut<'a> {
    fn from(view: NdArrayMut<'a>) -> Self {
        view.0
    }
}

impl Deref for NdArrayMut<'_> {
    type Target = NdArray;

    #[inline]
    #[allow(unsafe_code)]
    fn deref(&self) -> &NdArray {
        // SAFETY: `NdArray` is a transparent wrapper of `HostArray`.
        unsafe { &*std::ptr::from_ref::<HostArray>(&self.0).cast() }
    }
}

impl fmt::Display for NdArrayMut<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&**self, f)
    }
}

impl fmt::Debug for NdArrayMut<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}
