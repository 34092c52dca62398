//! A buffer under a layout: its views and its copies.

use std::ptr::NonNull;

use nd_core::{
    Axis, AxisList, DType, Element, IntoShape, Layout, Order, Result, Scalar, SliceItem, bail,
};

use crate::Buffer;
use crate::device::Place;
use crate::engine::cast::copy;
use crate::memory::Memory;

/// An n-dimensional array in host memory: what the file formats read and write.
///
/// Clones and views are O(1) and share memory, yet behave as independent values. Writing goes
/// through [`HostArray::view_mut`].
///
/// The one that an `NdArray` on a GPU lends is still there. Methods that give values or bytes fetch
/// them, and those that would lend the elements themselves fail.
pub struct HostArray {
    pub(crate) buffer: Buffer,
    /// Names only positions within `buffer`. If that is borrowed, only those may be touched.
    pub(crate) layout: Layout,
}

const _: () = assert!(size_of::<Result<HostArray>>() <= 128, "larger moves call `memcpy`");

impl HostArray {
    /// Lays any layout over a buffer.
    ///
    /// # Errors
    /// If the layout reaches past the buffer's end.
    #[doc(alias("createArrayFromShapeBuffer", "setData", "setOrder"))]
    #[doc(alias = "setShapeAndStride")]
    pub fn new(buffer: Buffer, layout: Layout) -> Result<Self> {
        if layout.extent() > buffer.len() {
            let (shape, strides, len) = (layout.shape(), layout.strides(), buffer.len());
            bail!(Shape, "shape {shape:?} with strides {strides:?} overruns its {len} elements");
        }
        Ok(Self { buffer, layout })
    }

    /// Fills `shape` with the buffer's elements in `order`, without a copy.
    ///
    /// # Errors
    /// If the element counts differ.
    pub fn from_buffer(buffer: Buffer, shape: impl IntoShape, order: Order) -> Result<Self> {
        let layout = Layout::dense(shape, order)?;
        if layout.len() != buffer.len() {
            bail!(Shape, "{} elements do not make the shape {:?}", buffer.len(), layout.shape());
        }
        Ok(Self { buffer, layout })
    }

    /// A row-major array of zeros.
    ///
    /// # Errors
    /// If the memory cannot be had.
    pub fn zeros(shape: impl IntoShape, dtype: DType) -> Result<Self> {
        let layout = Layout::dense(shape, Order::C)?;
        Ok(Self { buffer: Buffer::zeros(layout.len(), dtype)?, layout })
    }

    /// A rank-0 array, which needs no allocation.
    ///
    /// # Errors
    /// If `dtype` cannot hold the value; see [`Scalar::to`].
    #[inline]
    pub fn scalar(value: impl Into<Scalar>, dtype: DType) -> Result<Self> {
        let mut scalar = Self::for_overwrite(&Layout::SCALAR, dtype)?;
        // SAFETY: position 0 is the array's one element, and nothing shares it.
        unsafe { scalar.put_at(0, value.into()) }?;
        Ok(scalar)
    }

    /// A rank-0 array of the value's own type.
    #[doc(hidden)]
    #[inline(always)]
    pub fn of<T: Element>(value: T) -> Self {
        let mut bytes = 0u64;
        // SAFETY: no element is larger or more aligned than a `u64`, and none has padding.
        unsafe { (&raw mut bytes).cast::<T>().write(value) };
        let buffer = Buffer::on_host(Memory::inline(bytes), 1, T::DTYPE);
        Self { buffer, layout: Layout::SCALAR }
    }

    /// A gapless array of unspecified values, with the shape and axis order of `like`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn for_overwrite(like: &Layout, dtype: DType) -> Result<Self> {
        Ok(Self { buffer: Buffer::for_overwrite(like.len(), dtype)?, layout: like.compacted() })
    }

    /// The opposite of [`new`](Self::new), on the host.
    #[doc(hidden)]
    pub fn into_parts(self) -> Result<(Buffer, Layout)> {
        self.place().check_host().map(|()| (self.buffer, self.layout))
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.buffer.dtype
    }

    /// Where the elements lie.
    #[inline]
    #[doc(alias("shapeInfo", "shapeInfoJava", "shapeInfoDataBuffer"))]
    #[doc(alias("shapeInfoToString", "shapeDescriptor"))]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The size of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The number of axes.
    #[inline]
    pub fn rank(&self) -> usize {
        self.layout.rank()
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether some axis has size 0.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.layout.is_empty()
    }

    /// A view; see [`Layout::slice`], also for the errors.
    #[inline]
    pub fn slice(&self, items: &[SliceItem]) -> Result<Self> {
        self.part(self.layout.slice(items)?)
    }

    /// A view; see [`Layout::permute`], also for the errors.
    pub fn permute(&self, axes: impl AxisList) -> Result<Self> {
        self.part(self.layout.permute(axes)?)
    }

    /// A view; see [`Layout::swap_axes`], also for the errors.
    pub fn swap_axes(&self, a: impl Axis, b: impl Axis) -> Result<Self> {
        self.part(self.layout.swap_axes(a, b)?)
    }

    /// A view with the axes in reverse order.
    #[must_use]
    pub fn transpose(&self) -> Self {
        let Self { buffer, layout } = self.clone();
        Self { buffer, layout: layout.transpose() }
    }

    /// A view; see [`Layout::diagonal`], also for the errors.
    pub fn diagonal(&self, above: isize) -> Result<Self> {
        self.part(self.layout.diagonal(above)?)
    }

    /// A view; see [`Layout::broadcast_to`], also for the errors.
    pub fn broadcast_to(&self, shape: impl IntoShape) -> Result<Self> {
        let Self { buffer, layout } = self.part(self.layout.clone())?;
        Ok(Self { buffer, layout: layout.broadcast_to(shape)? })
    }

    /// A view where strides allow, and otherwise a copy; see [`Layout::reshape_in`], also for the
    /// errors.
    pub fn reshape_in(&self, shape: impl IntoShape, order: Order) -> Result<Self> {
        let shape = shape.into_shape();
        match self.layout.reshape_in(&shape, order)? {
            Some(layout) => self.part(layout),
            None => self.dup_in(order)?.reshape_in(shape, order),
        }
    }

    /// The elements in row-major order, as a vector.
    #[doc(hidden)]
    #[inline]
    pub fn flatten(&self) -> Result<Self> {
        match self.layout.as_run() {
            Some(layout) => self.part(layout),
            None => self.reshape_in(self.len(), Order::C),
        }
    }

    /// A copy in memory of its own, laid out in `order`.
    ///
    /// # Errors
    /// If the memory cannot be had.
    pub fn dup_in(&self, order: Order) -> Result<Self> {
        self.copy_as(&Layout::dense(self.shape(), order)?, self.dtype())
    }

    /// This array if it is contiguous in `order`, and otherwise a copy that is.
    ///
    /// # Errors
    /// If the memory cannot be had.
    pub fn to_contiguous(&self, order: Order) -> Result<Self> {
        let is_ready = self.layout.is_contiguous(order) && !self.is_borrowed();
        if is_ready { Ok(self.clone()) } else { self.dup_in(order) }
    }

    /// Exactly this array's elements, in `order`; shared if they lie that way already.
    ///
    /// # Errors
    /// If the memory cannot be had.
    pub fn to_buffer(&self, order: Order) -> Result<Buffer> {
        let Self { buffer, layout } = match self.place().is_host() {
            true => self.to_contiguous(order)?,
            false => return self.to_contiguous(order)?.to_place(Place::HOST)?.to_buffer(order),
        };
        buffer.view(layout.offset()..layout.offset() + layout.len())
    }

    /// The values converted as by [`Element::cast`](nd_core::Element::cast); shares the memory if
    /// the dtype is the same.
    ///
    /// # Errors
    /// Between strings and anything else.
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        match dtype == self.dtype() {
            true => self.part(self.layout.clone()),
            false => self.copy_as(&self.layout, dtype),
        }
    }

    /// A row-major copy in `dtype`, made in one pass.
    #[doc(hidden)]
    pub fn dup_as(&self, dtype: DType) -> Result<Self> {
        self.copy_as(&Layout::dense(self.shape(), Order::C)?, dtype)
    }

    /// This array if it is row-major and of `dtype`, and otherwise a copy that is.
    #[doc(hidden)]
    pub fn row_major_as(&self, dtype: DType) -> Result<Self> {
        if self.dtype() == dtype { self.to_contiguous(Order::C) } else { self.dup_as(dtype) }
    }

    pub(crate) fn copy_as(&self, like: &Layout, dtype: DType) -> Result<Self> {
        let mut result = Self::for_overwrite_at(self.place(), like, dtype)?;
        copy(self, result.target()?)?;
        Ok(result)
    }

    #[inline]
    pub(crate) fn is_borrowed(&self) -> bool {
        self.buffer.memory.is_borrowed()
    }

    /// An independent array of some of our positions. Borrowed memory may change or go, so that
    /// takes a copy.
    #[inline(always)]
    fn part(&self, layout: Layout) -> Result<Self> {
        match self.buffer.memory.share(0) {
            Some(memory) => Ok(Self { buffer: Buffer { memory, ..self.buffer }, layout }),
            None => self.copy_of_part(layout),
        }
    }

    #[cold]
    fn copy_of_part(&self, layout: Layout) -> Result<Self> {
        self.with_part(layout, |part| part.copy_as(&part.layout, part.dtype()))
    }

    /// Lends out some of our positions, never copying.
    pub(crate) fn with_part<R>(&self, layout: Layout, visit: impl FnOnce(&Self) -> R) -> R {
        let data = NonNull::new(self.buffer.memory.as_ptr().cast_mut()).expect("never null");
        let memory = self.buffer.memory.share(0).unwrap_or_else(|| Memory::borrowed(data));
        visit(&Self { buffer: Buffer { memory, ..self.buffer }, layout })
    }
}

/// O(1), except on the array that a [`HostArrayMut`](crate::HostArrayMut) derefs to: that copies.
impl Clone for HostArray {
    #[inline]
    fn clone(&self) -> Self {
        self.part(self.layout.clone()).unwrap_or_else(|error| panic!("clone: {error}"))
    }
}

/// A vector of the buffer's elements.
impl From<Buffer> for HostArray {
    fn from(buffer: Buffer) -> Self {
        Self { layout: buffer.layout(), buffer }
    }
}

impl AsRef<HostArray> for HostArray {
    #[inline]
    fn as_ref(&self) -> &HostArray {
        self
    }
}
