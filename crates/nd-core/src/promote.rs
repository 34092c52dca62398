//! Which dtype an op on mixed operands has.

use crate::DType::{self, *};
use crate::{Result, Scalar, bail};

impl DType {
    /// The type in which arrays of these two types combine. The order does not matter.
    ///
    /// | Operands | Result |
    /// |---|---|
    /// | two floats, two signed or two unsigned integers | the wider |
    /// | `f16` and `bf16` | `f32` |
    /// | a float and an integer | the float |
    /// | a signed and an unsigned integer | the narrowest signed type that holds both |
    /// | `bool` and a number | the number's |
    ///
    /// A Rust number takes the type of the array that it meets. With a float number, or in a real
    /// function such as `sqrt`, integers of 32 or 64 bits become `f64`, and narrower ones and bools
    /// `f32`.
    ///
    /// # Errors
    /// For `u64` with a signed integer, and for strings with anything else.
    #[inline]
    pub fn promote(self, other: DType) -> Result<DType> {
        if self == other { Ok(self) } else { promote_distinct(self, other) }
    }

    /// The type in which an array of this type combines with a Rust number.
    ///
    /// The number takes the array's type, unless it is of a higher kind: a float with an integer
    /// or `bool` array gives that type's [float](Self::as_float), and an integer with a `bool` array
    /// gives `i64`.
    #[inline]
    #[doc(hidden)]
    pub fn promote_scalar(self, scalar: Scalar) -> DType {
        match (self, scalar) {
            (Utf8, _) => Utf8,
            (_, Scalar::Float(_)) => self.as_float(),
            (Bool, Scalar::Int(_)) => I64,
            _ => self,
        }
    }

    /// The type of a real function of this one. A float stays as it is. Integers of 32 or 64 bits
    /// give `f64`, since `f32` would round them, and the rest `f32`.
    #[doc(hidden)]
    #[inline]
    pub fn as_float(self) -> DType {
        match self {
            F64 | F32 | F16 | BF16 => self,
            I64 | I32 | U64 | U32 => F64,
            _ => F32,
        }
    }

    /// The type that arithmetic on this one is carried out in: `f32` for the halves.
    #[doc(hidden)]
    #[inline]
    pub fn computed_as(self) -> DType {
        if matches!(self, F16 | BF16) { F32 } else { self }
    }
}

fn promote_distinct(a: DType, b: DType) -> Result<DType> {
    let wider = if a.size() >= b.size() { a } else { b };
    Ok(match (a, b) {
        (Utf8, _) | (_, Utf8) => bail!(DType, "{a} and {b} have no common type"),
        (Bool, number) | (number, Bool) => number,
        (F16, BF16) | (BF16, F16) => F32,
        _ if a.is_float() && b.is_float() => wider,
        _ if a.is_float() => a,
        _ if b.is_float() => b,
        _ if a.is_signed_integer() == b.is_signed_integer() => wider,
        _ => {
            let (signed, unsigned) = if a.is_signed_integer() { (a, b) } else { (b, a) };
            match signed.size().max(2 * unsigned.size()) {
                2 => I16,
                4 => I32,
                8 => I64,
                _ => bail!(DType, "no type holds both {a} and {b}; cast one of them"),
            }
        }
    })
}
