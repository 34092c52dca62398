//! Writing to a host array.

use std::marker::PhantomData;
use std::ops::Deref;
use std::{fmt, slice};

use nd_core::{
    Axis, AxisList, Element, Indices, IntoShape, Layout, Order, Result, Scalar, SliceItem, error,
    with_type,
};

use crate::engine::cast::copy;
use crate::engine::operand::Target;
use crate::memory::Memory;
use crate::{Buffer, HostArray};

/// Exclusive access to some elements of a [`HostArray`]. It derefs to one for reading.
pub struct HostArrayMut<'a> {
    /// Its memory is borrowed, and its layout names no position twice, nor any that another
    /// live view names. Neighbouring positions may be another thread's.
    view: HostArray,
    owner: PhantomData<&'a mut Buffer>,
}

impl Buffer {
    /// `layout` must lie within the buffer and not overlap itself.
    pub(crate) fn view_mut(&mut self, layout: Layout) -> Result<HostArrayMut<'_>> {
        self.make_exclusive()?;
        Ok(HostArrayMut::borrowing(self, layout))
    }
}

impl HostArray {
    /// Whether writing needs no copy: the memory is writable and unshared, and no element repeats.
    #[inline]
    #[doc(hidden)]
    pub fn is_exclusive(&self) -> bool {
        self.buffer.memory.is_exclusive() && !self.layout.may_overlap()
    }

    /// Whether it [is exclusive](HostArray::is_exclusive) and fills its buffer, so that it can
    /// serve as a result without pinning unused memory.
    #[doc(hidden)]
    #[inline]
    pub fn is_compact(&self) -> bool {
        self.len() == self.buffer.len() && self.is_exclusive()
    }

    #[inline]
    fn make_exclusive(&mut self) -> Result<()> {
        if !self.is_exclusive() {
            *self = self.copy_as(&self.layout, self.dtype())?;
        }
        Ok(())
    }

    /// Opens the array for writing. Unless it [is exclusive](HostArray::is_exclusive), its visible
    /// elements are first copied, so that no other array ever sees a write.
    ///
    /// # Errors
    /// If that copy cannot be allocated.
    #[inline]
    pub fn view_mut(&mut self) -> Result<HostArrayMut<'_>> {
        self.make_exclusive()?;
        Ok(HostArrayMut::borrowing(&mut self.buffer, self.layout.clone()))
    }

    /// As [`HostArray::view_mut`], in the form that `nd-cpu`'s kernels take.
    #[inline]
    #[doc(hidden)]
    pub fn target(&mut self) -> Result<Target<'_>> {
        self.make_exclusive()?;
        // SAFETY: just made so.
        Ok(unsafe { Target::new(self) })
    }

    /// # Safety
    /// `position` must be one of the layout's, and the array exclusive and on the host.
    #[inline]
    pub(crate) unsafe fn put_at(&mut self, position: usize, value: Scalar) -> Result<()> {
        let data = self.buffer.memory.as_mut_ptr();
        with_type!(element, self.buffer.dtype, T => {
            // SAFETY: `T` is the dtype, and the caller vouches for the rest.
            unsafe { data.cast::<T>().add(position).write(value.to()?) };
            Ok(())
        }, else Err(error!(DType, "a string array cannot hold the number {value}")))
    }
}

impl<'a> HostArrayMut<'a> {
    #[inline]
    fn borrowing(buffer: &mut Buffer, layout: Layout) -> Self {
        let memory = Memory::borrowed(buffer.memory.as_mut_ptr());
        let buffer = Buffer { memory, ..*buffer };
        Self { view: HostArray { buffer, layout }, owner: PhantomData }
    }

    #[inline]
    fn narrowed(mut self, layout: Layout) -> Self {
        self.view.layout = layout;
        self
    }

    /// A shorter-lived view of the same elements, which leaves this one usable afterwards.
    #[inline]
    pub fn view_mut(&mut self) -> HostArrayMut<'_> {
        HostArrayMut::borrowing(&mut self.view.buffer, self.view.layout.clone())
    }

    /// Narrows the view; see [`Layout::slice`], also for the errors.
    #[inline]
    pub fn into_slice(self, items: &[SliceItem]) -> Result<Self> {
        let layout = self.layout.slice(items)?;
        Ok(self.narrowed(layout))
    }

    /// Reorders the axes; see [`Layout::permute`], also for the errors.
    pub fn into_permuted(self, axes: impl AxisList) -> Result<Self> {
        let layout = self.layout.permute(axes)?;
        Ok(self.narrowed(layout))
    }

    /// Narrows the view; see [`Layout::diagonal`], also for the errors.
    pub fn into_diagonal(self, above: isize) -> Result<Self> {
        let layout = self.layout.diagonal(above)?;
        Ok(self.narrowed(layout))
    }

    /// Changes the shape; see [`Layout::reshape_in`].
    ///
    /// # Errors
    /// If the element counts differ, or the new shape would take a copy.
    pub fn into_reshaped_in(self, shape: impl IntoShape, order: Order) -> Result<Self> {
        let shape = shape.into_shape();
        let layout = self.layout.reshape_in(&shape, order)?.ok_or_else(|| {
            let (old, strides) = (self.shape(), self.layout.strides());
            error!(Shape, "shape {old:?} with strides {strides:?} cannot become {shape} in place")
        })?;
        Ok(self.narrowed(layout))
    }

    /// Two views that can be written at once; see [`Layout::split_at`], also for the errors.
    pub fn into_split(mut self, index: usize, axis: impl Axis) -> Result<(Self, Self)> {
        let (head, tail) = self.layout.split_at(index, axis)?;
        Ok((Self::borrowing(&mut self.view.buffer, head), self.narrowed(tail)))
    }

    /// Views of two parts, if all of one lies before the other in memory.
    #[doc(hidden)]
    pub fn parts_apart(&mut self, items: [&[SliceItem]; 2]) -> Option<[HostArrayMut<'_>; 2]> {
        let parts = [self.layout.slice(items[0]).ok()?, self.layout.slice(items[1]).ok()?];
        let start = |part: &Layout| {
            let axes = part.shape().iter().zip(part.strides());
            let back: isize =
                axes.map(|(&size, &stride)| (size as isize - 1) * stride.min(0)).sum();
            part.offset().wrapping_add_signed(back)
        };
        let is_before = |a: usize, b: usize| parts[a].extent() <= start(&parts[b]);
        let are_apart = !parts.iter().any(Layout::is_empty) && (is_before(0, 1) || is_before(1, 0));
        are_apart.then(|| parts.map(|part| HostArrayMut::borrowing(&mut self.view.buffer, part)))
    }

    /// Sets one element. A negative index counts from the end of its axis.
    ///
    /// # Errors
    /// If the index is out of range, or the dtype cannot hold `value` (see [`Scalar::to`]).
    #[inline]
    pub fn set(&mut self, index: impl Indices, value: impl Into<Scalar>) -> Result<()> {
        let position = self.layout.position(index)?;
        if !self.place().is_host() {
            return self.view_mut().narrowed(Layout::strided([], &[], position)?).fill(value);
        }
        // SAFETY: the position is one of ours, and we have them exclusively.
        unsafe { self.view.put_at(position, value.into()) }
    }

    /// Sets every element.
    ///
    /// # Errors
    /// If the dtype cannot hold `value`; see [`Scalar::to`].
    pub fn fill(&mut self, value: impl Into<Scalar>) -> Result<()> {
        self.assign(&HostArray::scalar(value, self.dtype())?)
    }

    /// Copies `source` in, broadcast to this shape and cast to this dtype.
    ///
    /// # Errors
    /// If it does not broadcast, or only one side holds strings.
    pub fn assign(&mut self, source: &HostArray) -> Result<()> {
        copy(source, self.target())
    }

    /// The elements as a mutable slice.
    ///
    /// # Errors
    /// If they are not of type `T`, or not contiguous in row-major order.
    #[inline]
    pub fn as_slice_mut<T: Element>(&mut self) -> Result<&mut [T]> {
        self.check_run_of(T::DTYPE)?;
        let data = self.view.buffer.memory.as_mut_ptr().as_ptr().cast::<T>();
        // SAFETY: the layout names exactly these positions, and we have them exclusively.
        Ok(unsafe { slice::from_raw_parts_mut(data.add(self.layout.offset()), self.len()) })
    }

    /// Replaces each element with `change` of it, in row-major order.
    ///
    /// # Errors
    /// If the elements are not of type `T`.
    pub fn map_in_place<T: Element>(&mut self, mut change: impl FnMut(T) -> T) -> Result<()> {
        self.check_elements(T::DTYPE)?;
        if self.layout.is_contiguous(Order::C) {
            self.as_slice_mut()?.iter_mut().for_each(|value| *value = change(*value));
            return Ok(());
        }
        let data = self.view.buffer.memory.as_mut_ptr().cast::<T>();
        for position in self.layout.positions() {
            // SAFETY: `T` is the dtype, the position is one of ours, and we have them exclusively.
            let value = unsafe { data.add(position).as_mut() };
            *value = change(*value);
        }
        Ok(())
    }

    /// This view in the form that `nd-cpu`'s kernels take.
    #[inline]
    #[doc(hidden)]
    pub fn target(&mut self) -> Target<'_> {
        // SAFETY: we have our positions exclusively, and none repeats.
        unsafe { Target::new(&mut self.view) }
    }
}

impl Deref for HostArrayMut<'_> {
    type Target = HostArray;

    #[inline]
    fn deref(&self) -> &HostArray {
        &self.view
    }
}

impl fmt::Debug for HostArrayMut<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view.fmt(f)
    }
}
