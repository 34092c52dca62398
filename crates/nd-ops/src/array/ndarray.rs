//! To and from the `ndarray` crate.

use nd_buffer::HostArray;
use nd_core::{Element, Error, Result};
use ndarray::{Array, ArrayD, ArrayViewD, ArrayViewMutD, Dimension};

use crate::{NdArray, NdArrayMut};

/// # The `ndarray` crate
///
/// These fail if the elements are not of type `T`.
///
/// ```
/// # use nd_ops::{NdArray, array};
/// let mut x = NdArray::try_from(ndarray::array![[1.0, 2.0], [3.0, 4.0]])?;
/// x.view_mut()?.into_ndarray_mut::<f64>()?.mapv_inplace(f64::recip);
/// assert_eq!(x.transpose().as_ndarray::<f64>()?[[1, 0]], 0.5);
/// assert!(x.into_ndarray::<f32>().is_err());
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// Needs the `ndarray` feature.
impl NdArray {
    /// A view of the elements, whatever their layout.
    pub fn as_ndarray<T: Element>(&self) -> Result<ArrayViewD<'_, T>> {
        self.0.as_ndarray()
    }

    /// An owned array. It gets the memory if that came from a `Vec` or an `ndarray` array, is all
    /// in use in row- or column-major order, and has no other owner. Otherwise it gets a copy.
    pub fn into_ndarray<T: Element>(self) -> Result<ArrayD<T>> {
        self.0.into_ndarray()
    }
}

/// Needs the `ndarray` feature.
impl<'a> NdArrayMut<'a> {
    /// An `ndarray` view that writes through; see [`NdArray::as_ndarray`].
    pub fn into_ndarray_mut<T: Element>(self) -> Result<ArrayViewMutD<'a, T>> {
        self.0.into_ndarray_mut()
    }
}

/// Adopts the memory, whatever the layout. It fails only above [`MAX_RANK`](nd_core::MAX_RANK).
/// Needs the `ndarray` feature.
impl<T: Element, D: Dimension> TryFrom<Array<T, D>> for NdArray {
    type Error = Error;

    fn try_from(array: Array<T, D>) -> Result<Self> {
        HostArray::try_from(array).map(Self)
    }
}
