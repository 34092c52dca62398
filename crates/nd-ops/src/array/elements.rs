//! Getting elements out as Rust values.

use nd_buffer::{Buffer, HostArray, Iter};
use nd_core::{Element, FromScalar, Indices, Order, Result};

use crate::NdArray;

/// # Elements
///
/// Those that copy elements out convert them to any type that holds the values, `usize` too. Those
/// that lend them check once that `T` is the array's dtype, and fail if it is not.
///
/// On a GPU, those that give values fetch them. Those that lend the elements, and [`map`](Self::map),
/// fail; move the array with [`to`](Self::to) first.
impl NdArray {
    /// One element. A negative index counts from the end of its axis.
    ///
    /// ```
    /// # use nd_ops::array;
    /// let x = array![[1u8, 2], [3, 4]];
    /// assert_eq!(x.get::<f64>([-1, 0])?, 3.0);
    /// assert_eq!(x.sum(0)?.get::<usize>(1)?, 6);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the index is out of range, or `T` cannot hold the value (see [`nd_core::Scalar::to`]).
    #[inline]
    #[doc(alias("getDouble", "getFloat", "getInt", "getLong", "getNumber"))]
    #[doc(alias = "getDoubleUnsafe")]
    pub fn get<T: FromScalar>(&self, index: impl Indices) -> Result<T> {
        self.0.get(index)?.to()
    }

    /// The only element, of an array of any rank.
    ///
    /// # Errors
    /// If there is not exactly one, or `T` cannot hold it.
    #[inline]
    #[doc(alias = "element")]
    pub fn item<T: FromScalar>(&self) -> Result<T> {
        self.0.item()?.to()
    }

    /// The elements as a slice, without a copy.
    ///
    /// # Errors
    /// If `T` is not the dtype, or they are not contiguous in row-major order; see
    /// [`to_contiguous`](Self::to_contiguous).
    #[inline]
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        self.0.as_slice()
    }

    /// The elements in row-major order. `T` must be the dtype.
    #[doc(alias("flat", "nditer"))]
    pub fn iter<T: Element>(&self) -> Result<Iter<'_, T>> {
        self.0.iter()
    }

    /// The elements of a string array in row-major order.
    pub fn strings(&self) -> Result<impl ExactSizeIterator<Item = &str>> {
        self.0.strings()
    }

    /// One element of a string array.
    #[doc(alias = "getString")]
    pub fn get_str(&self, index: impl Indices) -> Result<&str> {
        self.0.get_str(index)
    }

    /// A copy of the elements in row-major order. A float `T` gets the nearest value.
    ///
    /// ```
    /// # use nd_ops::array;
    /// let scores = array![[0.25f32, 0.75], [1.0, 0.0]];
    /// assert_eq!(scores.argmax(1)?.to_vec::<usize>()?, [1, 0]);
    /// assert_eq!(scores.to_vec::<f64>()?, [0.25, 0.75, 1.0, 0.0]);
    /// assert!(scores.to_vec::<i32>().is_err() && array![-1].to_vec::<usize>().is_err());
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `T` cannot hold an element.
    #[doc(alias("toFloatVector", "toDoubleVector", "toIntVector"))]
    #[doc(alias("toLongVector", "toDoubleMatrix", "toFloatMatrix"))]
    #[doc(alias("toIntMatrix", "toLongMatrix"))]
    #[doc(alias = "tolist")]
    pub fn to_vec<T: FromScalar>(&self) -> Result<Vec<T>> {
        self.0.to_vec()
    }

    /// As [`to_vec`](Self::to_vec), but gives back the very `Vec` that the array was made from if
    /// the array is still all of it, in its order, and its only owner.
    pub fn into_vec<T: FromScalar>(self) -> Result<Vec<T>> {
        self.0.into_vec()
    }

    /// Exactly this array's elements in `order`; shared if they lie that way already.
    #[doc(alias = "data")]
    #[doc(alias = "tobytes")]
    pub fn to_buffer(&self, order: Order) -> Result<Buffer> {
        self.0.to_buffer(order)
    }

    /// A new array of `f` of each element, called in row-major order on this thread. `T` must be
    /// the dtype.
    ///
    /// ```
    /// # use nd_ops::array;
    /// assert_eq!(array![1, 2, 3].map(|x: i32| x % 2 == 1)?, array![true, false, true]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    #[doc(alias = "vectorize")]
    pub fn map<T: Element, U: Element>(&self, mut f: impl FnMut(T) -> U) -> Result<Self> {
        self.place().check_host()?;
        let mut mapped = Buffer::for_overwrite(self.len(), U::DTYPE)?;
        let mut rest = mapped.as_slice_mut::<U>()?;
        self.0.for_each_piece(&mut |piece| {
            let values = piece.as_slice::<T>()?;
            let results =
                rest.split_off_mut(..values.len()).expect("the pieces add up to the array");
            results.iter_mut().zip(values).for_each(|(result, &value)| *result = f(value));
            Ok(())
        })?;
        HostArray::from_buffer(mapped, self.shape(), Order::C).map(Self)
    }
}
