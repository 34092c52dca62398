//! Other shapes, layouts and dtypes for the same values.

use nd_core::{Axis, AxisList, DType, IntoShape, Order, Result, SliceItem};

use crate::NdArray;

/// # Views and copies
impl NdArray {
    /// A view of part of the array; [`s!`](nd_core::s) lists what can be asked for.
    ///
    /// ```
    /// # use {nd_core::{NewAxis, s}, nd_ops::array};
    /// let x = array![[1, 2, 3], [4, 5, 6]];
    /// assert_eq!(x.slice(s![-1, ..;-2])?, array![6, 4]);
    /// assert_eq!(x.slice(s![.., 0, NewAxis])?, array![[1], [4]]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there are more items than axes, an index is out of range, or a step is 0.
    #[inline]
    #[doc(alias("getRow", "getColumn", "stridedSlice", "createView"))]
    #[doc(alias = "getScalar")]
    pub fn slice(&self, items: &[SliceItem]) -> Result<Self> {
        self.0.slice(items).map(Self).map_err(|error| error.within("slice"))
    }

    /// The same elements in row-major order under another shape, in which one size may be
    /// [`INFER`](nd_core::INFER). It is a view unless no strides can express it.
    ///
    /// ```
    /// # use {nd_core::INFER, nd_ops::array};
    /// assert_eq!(array![1, 2, 3, 4].reshape([INFER, 2])?, array![[1, 2], [3, 4]]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the element counts differ.
    #[doc(alias = "setShape")]
    pub fn reshape(&self, shape: impl IntoShape) -> Result<Self> {
        self.reshape_in(shape, Order::C)
    }

    /// As [`reshape`](Self::reshape), with the elements taken and placed in `order`.
    pub fn reshape_in(&self, shape: impl IntoShape, order: Order) -> Result<Self> {
        self.0.reshape_in(shape, order).map(Self).map_err(|error| error.within("reshape"))
    }

    /// The elements in row-major order as a vector; a view if strides allow.
    #[doc(alias = "ravel")]
    pub fn flatten(&self) -> Result<Self> {
        self.0.flatten().map(Self).map_err(|error| error.within("reshape"))
    }

    /// A view whose axis `i` is axis `axes[i]` of this array.
    ///
    /// # Errors
    /// Unless every axis is named exactly once.
    #[doc(alias("permutei", "dimShuffle"))]
    #[doc(alias("transpose", "permute_dims"))]
    pub fn permute(&self, axes: impl AxisList) -> Result<Self> {
        self.0.permute(axes).map(Self).map_err(|error| error.within("permute"))
    }

    /// A view with two axes exchanged.
    ///
    /// # Errors
    /// If either is out of range.
    #[doc(alias = "swapAxes")]
    #[doc(alias("swapaxes", "matrix_transpose"))]
    pub fn swap_axes(&self, a: impl Axis, b: impl Axis) -> Result<Self> {
        self.0.swap_axes(a, b).map(Self).map_err(|error| error.within("swap_axes"))
    }

    /// A view with the axes in reverse order.
    #[must_use]
    #[doc(alias = "transposei")]
    #[doc(alias = "T")]
    pub fn transpose(&self) -> Self {
        Self(self.0.transpose())
    }

    /// A view stretched to `shape`: axes pair up from the last, and a size of 1 repeats.
    ///
    /// # Errors
    /// If the rank would shrink, or a size other than 1 would change.
    #[doc(alias = "broadcast")]
    pub fn broadcast_to(&self, shape: impl IntoShape) -> Result<Self> {
        self.0.broadcast_to(shape).map(Self).map_err(|error| error.within("broadcast_to"))
    }

    /// A row-major copy in memory of its own. Unlike a clone, it does not keep alive a larger
    /// array that this one is a view of.
    #[doc(alias("unsafeDuplication", "identity"))]
    #[doc(alias = "copy")]
    pub fn dup(&self) -> Result<Self> {
        self.0.dup_in(Order::C).map(Self)
    }

    /// This array if it is contiguous in `order`, and otherwise a copy that is.
    #[doc(alias("ascontiguousarray", "asfortranarray"))]
    pub fn to_contiguous(&self, order: Order) -> Result<Self> {
        self.0.to_contiguous(order).map(Self)
    }

    /// The values in another dtype, converted as by Rust's `as`: floats round to nearest, floats
    /// truncate and saturate into integers with NaN as 0, and integers wrap. Whatever is not zero
    /// is `true`. For the same dtype it is a view.
    ///
    /// ```
    /// # use {nd_core::DType, nd_ops::array};
    /// assert_eq!(array![-1.0, 2.9, 300.0].cast(DType::U8)?, array![0u8, 2, 255]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// Between strings and anything else.
    #[doc(alias = "castTo", alias = "astype")]
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        match dtype == self.dtype() {
            true => self.0.cast(dtype).map(Self),
            false => crate::debug::op("cast", &[self], || self.0.cast(dtype).map(Self)),
        }
    }
}
