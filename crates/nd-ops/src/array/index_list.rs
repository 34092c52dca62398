//! What can be passed as indices.

use std::borrow::Cow;
use std::cell::{Ref, RefMut};
use std::rc::Rc;
use std::sync::{Arc, LazyLock, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

use nd_core::Result;

use crate::{Device, NdArray, NdArrayMut, Nested};

/// Indices: a reference to an [`NdArray`] of integers, or a slice, array or `Vec` of Rust's
/// integers, which may be nested. A plain list goes to the device that needs it.
///
/// ```
/// # use nd_ops::array;
/// let x = array![[1, 2], [3, 4], [5, 6]];
/// let rows: Vec<usize> = vec![2, 0];
/// assert_eq!(x.take(&rows, 0)?, array![[5, 6], [1, 2]]);
/// assert_eq!(x.take(&rows[..1], 0)?, x.take([-1], 0)?);
/// assert_eq!(x.take_along([[1], [0], [0]], 1)?, array![[2], [3], [5]]);
/// # Ok::<(), nd_core::Error>(())
/// ```
pub trait IndexList: sealed::ToIndices {}

impl<T: sealed::ToIndices + ?Sized> IndexList for &T {}
impl<T: sealed::ToIndices + ?Sized> IndexList for &mut T {}
impl<N: Nested, const LEN: usize> IndexList for [N; LEN] {}
impl<N: Nested> IndexList for Vec<N> {}

mod sealed {
    use super::{Cow, Device, NdArray, Result};

    pub trait ToIndices {
        /// An array as it is, or a list as an array on `device`. An error gets the op's `name`.
        fn for_op(&self, name: &str, device: Device) -> Result<Cow<'_, NdArray>>;
    }
}

impl sealed::ToIndices for NdArray {
    #[inline]
    fn for_op(&self, _: &str, _: Device) -> Result<Cow<'_, NdArray>> {
        Ok(Cow::Borrowed(self))
    }
}

impl<N: Nested> sealed::ToIndices for [N] {
    fn for_op(&self, name: &str, device: Device) -> Result<Cow<'_, NdArray>> {
        let indices = NdArray::from_nested(self).and_then(|indices| indices.to(device));
        indices.map(Cow::Owned).map_err(|error| error.within(name))
    }
}

impl<N: Nested, const LEN: usize> sealed::ToIndices for [N; LEN] {
    fn for_op(&self, name: &str, device: Device) -> Result<Cow<'_, NdArray>> {
        self[..].for_op(name, device)
    }
}

/// A generic argument gets no deref coercion, so each usual pointer passes the call on.
macro_rules! through {
    (@one [$($generics:tt)*] $pointer:ty) => {
        impl<$($generics)*> sealed::ToIndices for $pointer {
            #[inline]
            fn for_op(&self, name: &str, device: Device) -> Result<Cow<'_, NdArray>> {
                (**self).for_op(name, device)
            }
        }
    };
    ($generics:tt $($pointer:ty),+) => { $(through!(@one $generics $pointer);)+ };
}
through!([N: Nested] Vec<N>);
through!([] NdArrayMut<'_>, Cow<'_, NdArray>, LazyLock<NdArray>);
through!([T: sealed::ToIndices + ?Sized] &T, &mut T, Box<T>, Rc<T>, Arc<T>, Ref<'_, T>, RefMut<'_, T>,
    MutexGuard<'_, T>, RwLockReadGuard<'_, T>, RwLockWriteGuard<'_, T>);
