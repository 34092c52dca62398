//! Reading a host array's elements.

use std::marker::PhantomData;
use std::slice;

use nd_core::{
    DType, Element, FromScalar, Indices, Layout, Order, Positions, Result, Scalar, bail, error,
    with_type,
};

use crate::HostArray;
use crate::buffer::check_dtype;
use crate::device::Place;
use crate::memory::reserve;

impl HostArray {
    /// One element. A negative index counts from the end of its axis.
    ///
    /// # Errors
    /// If there is not one index an axis, one is out of range, or the elements are strings.
    #[inline]
    pub fn get(&self, index: impl Indices) -> Result<Scalar> {
        // SAFETY: the position is one of the layout's.
        unsafe { self.scalar_at(self.layout.position(index)?) }
    }

    /// The only element, of an array of any rank.
    ///
    /// # Errors
    /// If there is not exactly one element, or it is a string.
    #[inline]
    pub fn item(&self) -> Result<Scalar> {
        if self.len() != 1 {
            bail!(Shape, "item: the shape {:?} is not a single element", self.shape());
        }
        // SAFETY: the first element lies at the offset.
        unsafe { self.scalar_at(self.layout.offset()) }
    }

    /// # Safety
    /// `position` must be one of the layout's.
    #[inline]
    pub(crate) unsafe fn scalar_at(&self, position: usize) -> Result<Scalar> {
        if !self.place().is_host() {
            return self.fetch(position);
        }
        let data = self.buffer.memory.as_ptr();
        with_type!(element, self.dtype(), T => {
            // SAFETY: `T` is the dtype, and the caller vouches for the position.
            Ok(unsafe { data.cast::<T>().add(position).read() }.into())
        }, else Err(error!(DType, "a string is not a scalar")))
    }

    #[cold]
    fn fetch(&self, position: usize) -> Result<Scalar> {
        self.with_part(Layout::strided([], &[], position)?, |x| x.to_place(Place::HOST))?.item()
    }

    /// Checks that the elements may be read here, as `dtype`.
    #[inline]
    pub(crate) fn check_elements(&self, dtype: DType) -> Result<()> {
        check_dtype(self.dtype(), dtype)?;
        self.place().check_host()
    }

    /// The elements as a slice, without a copy.
    ///
    /// # Errors
    /// If they are not of type `T`, or not contiguous in row-major order.
    #[inline]
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        self.check_run_of(T::DTYPE)?;
        let data = self.buffer.memory.as_ptr().cast::<T>();
        // SAFETY: the layout names exactly these positions.
        Ok(unsafe { slice::from_raw_parts(data.add(self.layout.offset()), self.len()) })
    }

    #[inline]
    pub(crate) fn check_run_of(&self, dtype: DType) -> Result<()> {
        self.check_elements(dtype)?;
        if !self.layout.is_contiguous(Order::C) {
            let (shape, strides) = (self.shape(), self.layout.strides());
            bail!(
                Shape,
                "shape {shape:?} with strides {strides:?} is not contiguous in row-major order"
            );
        }
        Ok(())
    }

    /// The elements in row-major order, whatever the layout.
    ///
    /// # Errors
    /// If they are not of type `T`.
    pub fn iter<T: Element>(&self) -> Result<Iter<'_, T>> {
        self.check_elements(T::DTYPE)?;
        Ok(Iter { array: self, positions: self.layout.positions(), element: PhantomData })
    }

    /// The elements of a string array in row-major order.
    ///
    /// # Errors
    /// If they are not strings.
    pub fn strings(&self) -> Result<impl ExactSizeIterator<Item = &str>> {
        check_dtype(self.dtype(), DType::Utf8)?;
        // SAFETY: the positions are the layout's, and the dtype has been checked.
        Ok(self.layout.positions().map(|position| unsafe { self.string_at(position) }))
    }

    /// One element of a string array.
    ///
    /// # Errors
    /// If they are not strings, or the index is out of range.
    pub fn get_str(&self, index: impl Indices) -> Result<&str> {
        check_dtype(self.dtype(), DType::Utf8)?;
        // SAFETY: the position is one of the layout's, and the dtype has been checked.
        Ok(unsafe { self.string_at(self.layout.position(index)?) })
    }

    /// # Safety
    /// The elements must be strings, and `position` one of the layout's.
    pub(crate) unsafe fn string_at(&self, position: usize) -> &str {
        // SAFETY: as the caller vouches.
        unsafe { &*self.buffer.memory.as_ptr().cast::<String>().add(position) }
    }

    /// A copy of the elements in row-major order, converted as by [`Scalar::to`].
    ///
    /// # Errors
    /// If `T` cannot hold one, they are strings, or the memory cannot be had.
    pub fn to_vec<T: FromScalar>(&self) -> Result<Vec<T>> {
        T::from_all_stored(self.collect()?)
    }

    fn collect<T: Element>(&self) -> Result<Vec<T>> {
        if self.dtype() == DType::Utf8 {
            bail!(DType, "the elements are strings, not {}", T::DTYPE);
        }
        let mut values = Vec::new();
        reserve(&mut values, self.len())?;
        self.for_each_piece(&mut |piece| {
            if piece.dtype() == T::DTYPE {
                values.extend_from_slice(piece.as_slice()?);
            } else if T::DTYPE == DType::F64 {
                // Every number fits, so none needs a look.
                values.extend_from_slice(piece.cast(T::DTYPE)?.as_slice()?);
            } else {
                for index in 0..piece.len() {
                    values.push(piece.get(index)?.to()?);
                }
            }
            Ok(())
        })?;
        Ok(values)
    }

    /// As [`to_vec`](Self::to_vec). The vector that the array was made from comes back without a
    /// copy if the array is still all of it, in its order, and its only owner.
    pub fn into_vec<T: FromScalar>(self) -> Result<Vec<T>> {
        let is_whole = self.layout.is_contiguous(Order::C) && self.len() == self.buffer.len();
        match is_whole && self.place().is_host() && self.dtype() == T::As::DTYPE {
            true => T::from_all_stored(self.buffer.into_vec()?),
            false => self.to_vec(),
        }
    }
}

/// Exact: the same dtype, shape and values, in any layouts. NaN equals nothing.
impl PartialEq for HostArray {
    fn eq(&self, other: &Self) -> bool {
        fn same<T: Element>(a: &HostArray, b: &HostArray) -> Result<bool> {
            if !(a.place().is_host() && b.place().is_host()) {
                return same::<T>(&a.to_place(Place::HOST)?, &b.to_place(Place::HOST)?);
            }
            if a.layout.is_contiguous(Order::C) && b.layout.is_contiguous(Order::C) {
                return Ok(a.as_slice::<T>()? == b.as_slice::<T>()?);
            }
            Ok(a.iter::<T>()?.eq(b.iter()?))
        }
        let same_strings = || Ok(self.strings()?.eq(other.strings()?));
        self.dtype() == other.dtype()
            && self.layout.same_shape(&other.layout)
            && with_type!(element, self.dtype(), T => same::<T>(self, other), else same_strings())
                .unwrap_or(false)
    }
}

/// An array's elements in row-major order.
#[derive(Clone, Debug)]
pub struct Iter<'a, T> {
    array: &'a HostArray,
    positions: Positions,
    element: PhantomData<T>,
}

impl<T: Element> Iterator for Iter<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        let position = self.positions.next()?;
        // SAFETY: `HostArray::iter` checked `T`, and the position is one of the layout's.
        Some(unsafe { self.array.buffer.memory.as_ptr().cast::<T>().add(position).read() })
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.positions.size_hint()
    }
}

impl<T: Element> ExactSizeIterator for Iter<'_, T> {}
