//! The array type and what it tells about itself. Each module here adds one family of its methods.

pub(crate) mod along_axis;
pub(crate) mod arithmetic;
pub(crate) mod array_mut;
mod axes;
mod cast;
pub(crate) mod compare;
mod create;
mod elements;
#[cfg(feature = "io")]
mod files;
pub(crate) mod index;
pub(crate) mod index_list;
pub(crate) mod join;
mod mask;
mod matmul;
#[cfg(feature = "ndarray")]
mod ndarray;
pub(crate) mod nested;
pub(crate) mod operand;
mod operators;
pub(crate) mod pad;
pub(crate) mod percentile;
pub(crate) mod reduce;
pub(crate) mod rescale;
mod scan;
mod skip_nan;
mod sort;
pub(crate) mod split;
mod triangular;
mod unary;
mod view;

use std::fmt;

use nd_buffer::HostArray;
use nd_core::{DType, Order};

/// An n-dimensional array whose dtype, rank and [device](crate::Device) are known at run time.
///
/// - **It is a value.** Clones and views ([`slice`](Self::slice), [`permute`](Self::permute), most
///   [`reshape`](Self::reshape)s) are O(1) and share memory, but a write to one is never seen in
///   another.
/// - **Writing has its own type.** [`view_mut`](Self::view_mut) and
///   [`slice_mut`](Self::slice_mut) give an [`NdArrayMut`](crate::NdArrayMut), which writes through.
/// - **Layout never changes meaning.** Elements are numbered in row-major order however they lie
///   in memory.
/// - **Methods return errors, and operators panic** with the same message. Each operator has a
///   twin such as [`try_add`](Self::try_add). Whatever allocates can fail with
///   [`OutOfMemory`](nd_core::ErrorKind::OutOfMemory), and whatever computes fails on strings.
///
/// `==` is exact, and wants the same dtype and shape, on any devices; see [`all_close`](Self::all_close).
/// `Display` prints like NumPy, abbreviating above 1000 elements: `{:.3}` limits the decimals,
/// `{:10.2}` prints each element as Rust would, and `{:#}` prints everything. With the `serde` feature
/// it is serialized as a [`HostArray`] is.
#[derive(Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
#[repr(transparent)]
#[doc(alias = "INDArray")]
pub struct NdArray(pub(crate) HostArray);

impl NdArray {
    /// The type of the elements.
    #[inline]
    #[doc(alias("dataType", "isR", "isZ", "isNumericTensor", "isB", "isS"))]
    pub fn dtype(&self) -> DType {
        self.0.dtype()
    }

    /// The size of each axis.
    #[inline]
    #[doc(alias("size", "sizeAt", "rows", "columns", "isScalar", "isVector"))]
    #[doc(alias("isVectorOrScalar", "isMatrix", "isSquare", "isRowVector"))]
    #[doc(alias("isRowVectorOrScalar", "isColumnVector"))]
    #[doc(alias("isColumnVectorOrScalar", "getLeadingOnes"))]
    #[doc(alias("getTrailingOnes", "equalShapes"))]
    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    /// How many elements apart in memory the neighbours along each axis are.
    #[inline]
    #[doc(alias = "stride")]
    pub fn strides(&self) -> &[isize] {
        self.0.layout().strides()
    }

    /// The number of axes.
    #[inline]
    #[doc(alias = "ndim")]
    pub fn rank(&self) -> usize {
        self.0.rank()
    }

    /// The number of elements.
    #[inline]
    #[doc(alias = "length")]
    #[doc(alias = "size")]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether some axis has size 0.
    #[inline]
    #[doc(alias = "isEmpty")]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the elements follow one another in memory in `order`.
    #[inline]
    #[doc(alias("ordering", "elementWiseStride"))]
    pub fn is_contiguous(&self, order: Order) -> bool {
        self.0.layout().is_contiguous(order)
    }
}

impl PartialEq for NdArray {
    fn eq(&self, other: &Self) -> bool {
        let is_alike = self.dtype() == other.dtype() && self.shape() == other.shape();
        match is_alike && self.place() == other.place() && !self.place().is_host() {
            true => matches!(self.equal(other).and_then(|same| same.all(..)?.item()), Ok(true)),
            false => self.0 == other.0,
        }
    }
}

impl From<HostArray> for NdArray {
    #[inline]
    fn from(array: HostArray) -> Self {
        Self(array)
    }
}

impl From<NdArray> for HostArray {
    #[inline]
    fn from(array: NdArray) -> Self {
        array.0
    }
}

impl AsRef<NdArray> for NdArray {
    #[inline]
    fn as_ref(&self) -> &NdArray {
        self
    }
}

impl AsRef<HostArray> for NdArray {
    #[inline]
    fn as_ref(&self) -> &HostArray {
        &self.0
    }
}

impl fmt::Display for NdArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Debug for NdArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}
