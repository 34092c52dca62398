//! A flat run of elements of one dtype.

use std::fmt;
use std::ops::{Bound, Range, RangeBounds};
use std::slice;

use nd_core::{DType, Element, Layout, Order, Result, Scalar, bail, error};

use crate::HostArray;
use crate::device::Place;
use crate::memory::{Memory, reserve};

/// A flat run of elements whose dtype is known at run time.
///
/// Clones and [views](Buffer::view) are O(1) and share memory, yet behave as independent values:
/// writing to a shared buffer copies it first.
///
/// ```
/// use nd_buffer::Buffer;
/// use nd_core::Scalar;
///
/// let whole = Buffer::from_vec(vec![1i64, 2, 3, 4]);
/// let mut tail = whole.view(2..)?;
/// tail.set(0, 9_007_199_254_740_993i64)?;
/// assert_eq!(tail.get(0)?, Scalar::Int(9_007_199_254_740_993));
/// assert_eq!(whole.cast_range::<f32>(1..3)?, [2.0, 3.0]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[doc(alias = "DataBuffer")]
pub struct Buffer {
    /// Holds `len` valid values of `dtype`, aligned. It is borrowed only inside a `HostArrayMut`,
    /// which never hands its buffer out.
    pub(crate) memory: Memory,
    pub(crate) len: usize,
    pub(crate) dtype: DType,
    /// The host, except inside an array that never hands its buffer out.
    pub(crate) place: Place,
}

/// The size of `len` elements, which must be addressable.
#[inline]
pub(crate) fn byte_size(len: usize, dtype: DType) -> Result<usize> {
    len.checked_mul(dtype.size())
        .filter(|&bytes| isize::try_from(bytes).is_ok())
        .ok_or_else(|| error!(Limit, "{len} {dtype} values are too many to address"))
}

#[inline]
pub(crate) fn check_dtype(held: DType, wanted: DType) -> Result<()> {
    if held != wanted {
        let can_cast = held != DType::Utf8 && wanted != DType::Utf8;
        let hint = if can_cast { "; cast them first" } else { "" };
        bail!(DType, "the elements are {held}, not {wanted}{hint}");
    }
    Ok(())
}

impl Buffer {
    #[inline(always)]
    pub(crate) fn on_host(memory: Memory, len: usize, dtype: DType) -> Self {
        Self { memory, len, dtype, place: Place::HOST }
    }

    /// `len` zeros; `false` for bools, and empty strings.
    ///
    /// # Errors
    /// If the memory cannot be had.
    pub fn zeros(len: usize, dtype: DType) -> Result<Self> {
        Self::allocate(len, dtype, true)
    }

    /// `len` valid but unspecified values, for a caller that will overwrite them all.
    #[doc(hidden)]
    #[inline(always)]
    pub fn for_overwrite(len: usize, dtype: DType) -> Result<Self> {
        // Recycled bytes are valid numbers, but not valid bools.
        Self::allocate(len, dtype, dtype == DType::Bool)
    }

    #[inline(always)]
    fn allocate(len: usize, dtype: DType, zeroed: bool) -> Result<Self> {
        let bytes = byte_size(len, dtype)?;
        if dtype == DType::Utf8 {
            return Self::empty_strings(len);
        }
        Ok(Self::on_host(Memory::allocate(bytes, zeroed)?, len, dtype))
    }

    fn empty_strings(len: usize) -> Result<Self> {
        let mut strings = Vec::new();
        reserve(&mut strings, len)?;
        strings.resize(len, String::new());
        Ok(Self::from_strings(strings))
    }

    /// Adopts the vector's memory, without a copy.
    #[doc(alias("createBuffer", "createBufferDetached", "createTypedBuffer"))]
    #[doc(alias = "createTypedBufferDetached")]
    pub fn from_vec<T: Element>(values: Vec<T>) -> Self {
        let len = values.len();
        Self::on_host(Memory::from_vec(values), len, T::DTYPE)
    }

    /// A copy of the values.
    ///
    /// # Errors
    /// If the memory cannot be had.
    pub fn from_slice<T: Element>(values: &[T]) -> Result<Self> {
        let mut buffer = Self::for_overwrite(values.len(), T::DTYPE)?;
        buffer.as_slice_mut()?.copy_from_slice(values);
        Ok(buffer)
    }

    /// A buffer of dtype [`DType::Utf8`].
    pub fn from_strings(strings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let strings: Vec<String> = strings.into_iter().map(Into::into).collect();
        let len = strings.len();
        Self::on_host(Memory::from_vec(strings), len, DType::Utf8)
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The elements in `range`, sharing this buffer's memory.
    ///
    /// # Errors
    /// If the range is out of bounds.
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        if start > end || end > self.len {
            bail!(Index, "{start}..{end} is out of range for a buffer of {}", self.len);
        }
        Ok(self.shared(start..end))
    }

    #[inline]
    fn shared(&self, range: Range<usize>) -> Self {
        let memory = self.memory.share(range.start * self.dtype.size());
        let memory = memory.expect("a borrowed buffer is never handed out");
        Self { memory, len: range.len(), ..*self }
    }

    /// A copy in memory of its own.
    ///
    /// # Errors
    /// If the memory cannot be had.
    pub fn dup(&self) -> Result<Self> {
        self.as_array().dup_in(Order::C)?.to_buffer(Order::C)
    }

    /// The values converted as by [`Element::cast`]; shares the memory if the dtype is the same.
    ///
    /// # Errors
    /// Between strings and anything else.
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        self.as_array().cast(dtype)?.to_buffer(Order::C)
    }

    /// One element.
    ///
    /// # Errors
    /// If `index` is out of range, or the elements are strings.
    pub fn get(&self, index: usize) -> Result<Scalar> {
        self.as_array().get([index])
    }

    /// Sets one element.
    ///
    /// # Errors
    /// If `index` is out of range, or the dtype cannot hold `value` (see [`Scalar::to`]).
    pub fn set(&mut self, index: usize, value: impl Into<Scalar>) -> Result<()> {
        let layout = self.layout();
        self.view_mut(layout)?.set([index], value)
    }

    /// The elements in `range`, converted to `T` as by [`Element::cast`].
    ///
    /// # Errors
    /// If the range is out of bounds, or the elements are strings.
    pub fn cast_range<T: Element>(&self, range: impl RangeBounds<usize>) -> Result<Vec<T>> {
        self.view(range)?.cast(T::DTYPE)?.into_vec()
    }

    /// Copies `sources` one after another to the start of this buffer, casting to its dtype.
    /// Elements beyond them stay as they are.
    ///
    /// # Errors
    /// If they do not fit, or only one side holds strings. Nothing is written then.
    pub fn assign<'a>(&mut self, sources: impl IntoIterator<Item = &'a Buffer>) -> Result<()> {
        let sources: Vec<_> = sources.into_iter().collect();
        let total = sources.iter().fold(0usize, |total, source| total.saturating_add(source.len));
        if total > self.len {
            bail!(Shape, "assign: {total} elements do not fit a buffer of {}", self.len);
        }
        for source in &sources {
            crate::engine::cast::check_castable(source.dtype, self.dtype)?;
        }
        let mut offset = 0;
        for source in sources {
            let part = Layout::strided(source.len, &[1], offset)?;
            self.view_mut(part)?.assign(&source.as_array())?;
            offset += source.len;
        }
        Ok(())
    }

    /// The elements as a slice.
    ///
    /// # Errors
    /// If they are not of type `T`.
    #[inline]
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        check_dtype(self.dtype, T::DTYPE)?;
        // SAFETY: the memory holds `len` aligned values of this dtype.
        Ok(unsafe { slice::from_raw_parts(self.memory.as_ptr().cast(), self.len) })
    }

    /// The elements as a mutable slice. A shared or mapped buffer is copied first.
    ///
    /// # Errors
    /// If they are not of type `T`, or the copy cannot be allocated.
    #[inline]
    pub fn as_slice_mut<T: Element>(&mut self) -> Result<&mut [T]> {
        check_dtype(self.dtype, T::DTYPE)?;
        self.make_exclusive()?;
        // SAFETY: as in `as_slice`, and the memory is now ours alone.
        Ok(unsafe { slice::from_raw_parts_mut(self.memory.as_mut_ptr().as_ptr().cast(), self.len) })
    }

    /// The elements of a string buffer.
    ///
    /// # Errors
    /// If they are not strings.
    pub fn as_strings(&self) -> Result<&[String]> {
        check_dtype(self.dtype, DType::Utf8)?;
        // SAFETY: the memory of a `Utf8` buffer is part of a `Vec<String>`.
        Ok(unsafe { slice::from_raw_parts(self.memory.as_ptr().cast(), self.len) })
    }

    /// The elements as a vector: the very one given to [`Buffer::from_vec`] if this buffer is all
    /// of it and its only owner, and otherwise a copy.
    ///
    /// # Errors
    /// If they are not of type `T`.
    pub fn into_vec<T: Element>(self) -> Result<Vec<T>> {
        let Self { memory, len, dtype, .. } = self;
        check_dtype(dtype, T::DTYPE)?;
        memory.into_vec(len).or_else(|memory| Self::on_host(memory, len, dtype).as_array().to_vec())
    }

    #[inline]
    pub(crate) fn make_exclusive(&mut self) -> Result<()> {
        if !self.memory.is_exclusive() {
            *self = self.dup()?;
        }
        Ok(())
    }

    pub(crate) fn layout(&self) -> Layout {
        Layout::dense(self.len, Order::C).expect("a buffer's elements are addressable")
    }

    fn as_array(&self) -> HostArray {
        self.clone().into()
    }
}

impl Clone for Buffer {
    #[inline]
    fn clone(&self) -> Self {
        self.shared(0..self.len)
    }
}

/// Exact: the same dtype, length and values. NaN equals nothing.
impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        self.as_array() == other.as_array()
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_array().fmt(f)
    }
}
