//! Element-wise comparisons.

use nd_buffer::HostArray;
use nd_core::internal::CompareOp::{self, *};
use nd_core::{DType, Result, Scalar, Shape};

use super::operand::{Argument, Operand, allocate_result};
use crate::{Device, NdArray, backend, debug};

fn evaluate(op: CompareOp, a: &NdArray, b: Argument<'_>) -> Result<NdArray> {
    match b.get() {
        Ok(b) => debug::op(op, &[a, b], || with_array(op, &a.0, &b.0)),
        Err(number) => debug::op(op, &[a], || with_number(op, &a.0, number)),
    }
}

/// The promoted dtype, unless that is a float too narrow to tell the other side's integers apart.
pub(crate) fn compared_as(a: DType, b: DType) -> Result<DType> {
    let promoted = a.promote(b)?;
    Ok(match promoted.is_float() && (a.is_integer() || b.is_integer()) {
        true if [a, b].iter().any(|dtype| dtype.is_integer() && dtype.size() > 2) => DType::F64,
        _ => promoted.computed_as(),
    })
}

fn with_array(op: CompareOp, a: &HostArray, b: &HostArray) -> Result<NdArray> {
    let dtype = compared_as(a.dtype(), b.dtype())?;
    if dtype == DType::Utf8 {
        return of_strings(op, a, b);
    }
    let mut result = allocate_result(a, b, DType::Bool)?;
    backend::compare(op, dtype, a, b, result.target()?)?;
    Ok(NdArray(result))
}

fn with_number(op: CompareOp, a: &HostArray, number: Scalar) -> Result<NdArray> {
    let dtype = a.dtype();
    if number.fits(dtype) || dtype == DType::Utf8 {
        return with_array(op, a, &HostArray::scalar(number, dtype)?);
    }
    let value = number.to_f64();
    if dtype.is_float() {
        return with_array(op, a, &HostArray::scalar(value, DType::F64)?);
    }
    // The number lies between two of the type's integers, or beyond them all.
    let is_fraction = matches!(number, Scalar::Float(value) if value.fract().abs() > 0.0);
    let everywhere = match op {
        Less | LessEqual if is_fraction => return with_number(LessEqual, a, value.floor().into()),
        Greater | GreaterEqual if is_fraction => {
            return with_number(GreaterEqual, a, value.ceil().into());
        }
        Less | LessEqual => value > 0.0,
        Greater | GreaterEqual => value < 0.0,
        Equal => false,
        NotEqual => true,
    };
    Device(a.place()).full(a.shape(), everywhere, DType::Bool)
}

fn of_strings(op: CompareOp, a: &HostArray, b: &HostArray) -> Result<NdArray> {
    let shape = Shape::broadcast(a.shape(), b.shape())?;
    let (a, b) = (a.broadcast_to(&shape)?, b.broadcast_to(&shape)?);
    let mut result = NdArray::zeros(shape, DType::Bool)?;
    let pairs = a.strings()?.zip(b.strings()?);
    for (holds, (a, b)) in result.view_mut()?.as_slice_mut()?.iter_mut().zip(pairs) {
        *holds = match op {
            Equal => a == b,
            NotEqual => a != b,
            Less => a < b,
            LessEqual => a <= b,
            Greater => a > b,
            GreaterEqual => a >= b,
        };
    }
    Ok(result)
}

macro_rules! comparisons {
    ($($(#[$doc:meta])* $method:ident: $op:ident;)+) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $method(&self, mut other: impl Operand) -> Result<NdArray> {
            evaluate($op, self, other.argument())
        }
    )+};
}

/// # Comparisons
///
/// They broadcast, and give bools. NaN is unequal to everything. A number that the array's dtype
/// cannot hold is compared exactly. A 64-bit integer array meets a float array in `f64`, which
/// rounds above 2^53. Strings compare with strings, by their bytes.
///
/// ```
/// # use nd_ops::array;
/// let x = array![1u8, 2, 3];
/// assert_eq!(x.greater(1.5)? & x.less(300)?, array![false, true, true]);
/// # Ok::<(), nd_core::Error>(())
/// ```
impl NdArray {
    comparisons! {
        /// Where `self == other`.
        #[doc(alias = "eq")]
        equal: Equal;
        /// Where `self != other`.
        #[doc(alias = "neq")]
        not_equal: NotEqual;
        /// Where `self < other`.
        #[doc(alias = "lt")]
        less: Less;
        /// Where `self <= other`.
        #[doc(alias = "lte")]
        less_equal: LessEqual;
        /// Where `self > other`.
        #[doc(alias("gt", "cond", "match", "matchCondition"))]
        greater: Greater;
        /// Where `self >= other`.
        #[doc(alias = "gte")]
        greater_equal: GreaterEqual;
    }

    /// Where `|self - other| <= atol + rtol * |other|`, worked out in `f64`. An infinity is close
    /// to itself alone, and NaN to nothing.
    #[doc(alias = "eps")]
    #[doc(alias = "isclose")]
    pub fn is_close(&self, mut other: impl Operand, rtol: f64, atol: f64) -> Result<NdArray> {
        let other = other.argument().to_array(DType::F64)?;
        debug::op("is_close", &[self, &other], || {
            let has_strings = [self, &other].iter().any(|x| x.dtype() == DType::Utf8);
            if !has_strings
                && other.place() == self.place()
                && let Some(kernel) = backend::layers::is_close(self.place())
            {
                let mut result = allocate_result(&self.0, &other.0, DType::Bool)?;
                kernel(&self.0, &other.0, rtol, atol, result.target()?)?;
                return Ok(NdArray(result));
            }
            let (this, other) = (self.cast(DType::F64)?, other.cast(DType::F64)?);
            let allowed = (other.lazy().abs() * rtol + atol).eval()?;
            let is_near = (this.lazy() - &other).abs().eval()?.less_equal(allowed)?;
            is_near.try_and(other.is_finite()?)?.try_or(this.equal(other)?)
        })
    }

    /// Whether every element [is close](Self::is_close).
    #[doc(alias = "equalsWithEps", alias = "allclose")]
    pub fn all_close(&self, other: impl Operand, rtol: f64, atol: f64) -> Result<bool> {
        self.is_close(other, rtol, atol)?.all(..)?.item()
    }
}
