//! What can stand on either side of an element-wise op.

use nd_buffer::HostArray;
use nd_buffer::internal::Place;
use nd_core::{DType, Layout, Order, Result, Scalar, Shape, bf16, f16};

use crate::{NdArray, NdArrayMut};

/// The other side of an element-wise op: `&NdArray`, `&NdArrayMut`, a Rust number or `bool`, or an
/// `NdArray` by value, whose memory may then be reused for the result.
///
/// Two arrays broadcast, and combine in the dtype that [`DType::promote`] gives. A number takes the
/// array's dtype, and is an error if it does not fit. A float number makes `f64` of integers of 32
/// or 64 bits, and `f32` of narrower ones and bools.
pub trait Operand: sealed::ToArgument {}

pub(crate) use sealed::Argument;

mod sealed {
    use super::{NdArray, Scalar};

    pub enum Argument<'a> {
        Array(&'a NdArray),
        /// Its owner has no more use for it.
        Spent(&'a mut NdArray),
        Number(Scalar),
    }

    pub trait ToArgument {
        fn argument(&mut self) -> Argument<'_>;
    }
}

macro_rules! operand {
    ($($type:ty),+; |$this:ident| $argument:expr) => {$(
        impl Operand for $type {}

        impl sealed::ToArgument for $type {
            #[inline]
            fn argument(&mut self) -> Argument<'_> {
                let $this = self;
                $argument
            }
        }
    )+};
}

operand!(NdArray; |array| Argument::Spent(array));
operand!(&NdArray, &NdArrayMut<'_>; |array| Argument::Array(array));
operand!(Scalar; |value| Argument::Number(*value));
operand!(
    f64, f32, f16, bf16, i64, i32, i16, i8, isize, u64, u32, u16, u8, usize, bool;
    |value| Argument::Number((*value).into())
);

impl Argument<'_> {
    /// The array, or the number.
    #[inline]
    pub(crate) fn get(&self) -> Result<&NdArray, Scalar> {
        match self {
            Self::Array(array) => Ok(array),
            Self::Spent(array) => Ok(array),
            Self::Number(value) => Err(*value),
        }
    }

    /// The dtype in which this combines with an array of `dtype`.
    #[inline]
    pub(crate) fn promote(&self, dtype: DType) -> Result<DType> {
        match self.get() {
            Ok(array) => dtype.promote(array.dtype()),
            Err(number) => Ok(dtype.promote_scalar(number)),
        }
    }

    /// This without the right to reuse its memory.
    pub(crate) fn borrowed(&self) -> Argument<'_> {
        self.get().map_or_else(Argument::Number, Argument::Array)
    }

    /// This as an array; a number becomes a scalar of `dtype`.
    pub(crate) fn to_array(&self, dtype: DType) -> Result<NdArray> {
        match self.get() {
            Ok(array) => array.cast(array.dtype()),
            Err(number) => HostArray::scalar(number, dtype).map(NdArray),
        }
    }

    /// Lends this as an array; a number becomes a scalar of `dtype`.
    #[inline]
    pub(crate) fn with_array<R>(
        &self,
        dtype: DType,
        work: impl FnOnce(&HostArray) -> Result<R>,
    ) -> Result<R> {
        let scalar;
        work(match self.get() {
            Ok(array) => &array.0,
            Err(number) => {
                scalar = HostArray::scalar(number, dtype)?;
                &scalar
            }
        })
    }
}

/// Room for the result of an element-wise op. It follows the layout of the operands that have its
/// shape, and is row-major if one of them is.
#[inline]
pub(crate) fn allocate_result(a: &HostArray, b: &HostArray, dtype: DType) -> Result<HostArray> {
    let (place, a, b) = (Place::shared_by([a, b])?, a.layout(), b.layout());
    if a.same_shape(b) {
        return HostArray::for_overwrite_at(
            place,
            if b.is_contiguous(Order::C) { b } else { a },
            dtype,
        );
    }
    let shape = Shape::broadcast(a.shape(), b.shape())?;
    match [a, b].into_iter().find(|layout| *layout.shape() == *shape) {
        Some(like) => HostArray::for_overwrite_at(place, like, dtype),
        None => HostArray::for_overwrite_at(place, &Layout::dense(shape, Order::C)?, dtype),
    }
}

/// Takes a spent array from its owner, who is about to drop it.
#[inline]
pub(crate) fn take(spent: &mut NdArray) -> NdArray {
    std::mem::replace(spent, NdArray::scalar(false))
}
