//! Arrays from nested Rust arrays, slices and vectors.

use nd_core::{Element, Result, bail, bf16, f16};

use crate::NdArray;

/// An [`Element`], a `usize` or an `isize`, or an array, slice or `Vec` of things that are `Nested`.
/// A `usize` becomes a `u64`, and an `isize` an `i64`.
pub trait Nested: sealed::Flatten {}

mod sealed {
    use super::{Element, Result};

    pub trait Flatten {
        type Item: Element;

        /// Appends the sizes met on the way to the first element. An empty list has no `this`.
        fn measure(this: Option<&Self>, shape: &mut Vec<usize>);

        fn flatten(&self, shape: &[usize], values: &mut Vec<Self::Item>) -> Result<()>;
    }
}

macro_rules! leaf {
    ($($type:ty),+) => { leaf!($($type => $type),+); };
    ($($type:ty => $item:ty),+) => {$(
        impl Nested for $type {}

        impl sealed::Flatten for $type {
            type Item = $item;

            fn measure(_: Option<&Self>, _: &mut Vec<usize>) {}

            #[inline]
            fn flatten(&self, _: &[usize], values: &mut Vec<$item>) -> Result<()> {
                values.push(*self as $item);
                Ok(())
            }
        }
    )+};
}
leaf!(f64, f32, f16, bf16, i64, i32, i16, i8, u64, u32, u16, u8, bool);
leaf!(usize => u64, isize => i64);

macro_rules! list {
    ($([$($generics:tt)*] $type:ty: $fixed_len:expr),+) => {$(
        impl<N: Nested, $($generics)*> Nested for $type {}

        impl<N: Nested, $($generics)*> sealed::Flatten for $type {
            type Item = N::Item;

            fn measure(this: Option<&Self>, shape: &mut Vec<usize>) {
                shape.push(this.map_or($fixed_len, |items| items.len()));
                N::measure(this.and_then(|items| items.first()), shape);
            }

            fn flatten(&self, shape: &[usize], values: &mut Vec<N::Item>) -> Result<()> {
                if self.len() != shape[0] {
                    bail!(Shape, "a list of {} stands among lists of {}", self.len(), shape[0]);
                }
                self.iter().try_for_each(|item| item.flatten(&shape[1..], values))
            }
        }
    )+};
}
list!([const LEN: usize] [N; LEN]: LEN, [] Vec<N>: 0, [] [N]: 0, [] &[N]: 0);

impl NdArray {
    /// Copies nested arrays, slices or vectors. For a literal, use [`array!`](crate::array).
    ///
    /// ```
    /// # use nd_ops::NdArray;
    /// let rows = vec![vec![1u8, 2, 3], vec![4, 5, 6]];
    /// assert_eq!(NdArray::from_nested(&rows)?.shape(), [2, 3]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the lists at some depth differ in length.
    #[doc(alias = "createFromArray")]
    #[doc(alias = "asarray")]
    pub fn from_nested<N: Nested + ?Sized>(nested: &N) -> Result<Self> {
        let (mut shape, mut values) = (Vec::new(), Vec::new());
        N::measure(Some(nested), &mut shape);
        nested.flatten(&shape, &mut values).map_err(|error| error.within("from_nested"))?;
        Self::from_vec(values, shape)
    }
}

/// An [`NdArray`] from a literal. The dtype is the elements' Rust type, so unmarked numbers give
/// `f64` or `i32`.
///
/// ```
/// # use {nd_core::DType, nd_ops::array};
/// let x = array![[1.0f32, 2.0], [3.0, 4.0]];
/// assert_eq!((x.shape(), x.dtype()), (&[2, 2][..], DType::F32));
/// ```
#[macro_export]
macro_rules! array {
    ($($items:tt)*) => {
        $crate::NdArray::from_nested(&[$($items)*]).expect("array! takes a rectangular literal")
    };
}
