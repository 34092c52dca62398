//! ND4J's `bitwise` namespace, for integers. `&`, `|`, `^` and `!` are operators.
//!
//! The result has the dtype of `x`. The number of `bits` is an integer or an array of them, and
//! broadcasts.
//!
//! ```
//! # use nd_ops::{array, bitwise};
//! assert_eq!(bitwise::shift_right(&array![-8, 8], 2)?, array![-2, 2]);
//! assert_eq!(bitwise::rotate_left(&array![-8], 2)?, array![-29]);
//! assert_eq!(bitwise::count_ones(&array![-1i8, 5])?, array![8i8, 2]);
//! # Ok::<(), nd_core::Error>(())
//! ```

use nd_core::internal::BinaryOp;
use nd_core::{Axes, DType, Result, UnaryOp, bail};

use crate::array::reduce::has_negative;
use crate::debug::op;
use crate::{NdArray, Operand};

fn move_bits(how: BinaryOp, x: &NdArray, mut bits: impl Operand) -> Result<NdArray> {
    let bits = bits.argument().to_array(DType::I64).map_err(|error| error.within(how))?;
    op(how, &[x, &bits], || {
        if let Some(other) = [x, &bits].into_iter().find(|x| !x.dtype().is_integer()) {
            bail!(DType, "not defined for {}", other.dtype());
        }
        // Either fits every dtype, and narrowing keeps the low bits that a rotation goes by.
        let bits = match how {
            BinaryOp::RotateLeft | BinaryOp::RotateRight => bits.clone(),
            _ if has_negative(&bits.0)? => bail!(Value, "the number of bits is negative"),
            _ if bits.dtype() == x.dtype() => bits.clone(),
            _ => bits.minimum(64)?,
        };
        crate::array::arithmetic::unnamed(how, x, &bits.cast(x.dtype())?)
    })
}

/// `x << bits`, which is 0 from the dtype's width on. A negative number of bits is an error.
#[doc(alias = "bitShift", alias = "leftShift")]
#[doc(alias = "left_shift")]
pub fn shift_left(x: &NdArray, bits: impl Operand) -> Result<NdArray> {
    move_bits(BinaryOp::ShiftLeft, x, bits)
}

/// `x >> bits`, which keeps the sign. A negative number of bits is an error.
#[doc(alias = "bitShiftRight", alias = "rightShift")]
#[doc(alias = "right_shift")]
pub fn shift_right(x: &NdArray, bits: impl Operand) -> Result<NdArray> {
    move_bits(BinaryOp::ShiftRight, x, bits)
}

/// Shifts left, and brings in the bits that fall out.
#[doc(alias = "bitRotl", alias = "leftShiftCyclic", alias = "bitShiftRotl")]
pub fn rotate_left(x: &NdArray, bits: impl Operand) -> Result<NdArray> {
    move_bits(BinaryOp::RotateLeft, x, bits)
}

/// Shifts right, and brings in the bits that fall out.
#[doc(alias = "bitRotr", alias = "rightShiftCyclic", alias = "bitShiftRotr")]
pub fn rotate_right(x: &NdArray, bits: impl Operand) -> Result<NdArray> {
    move_bits(BinaryOp::RotateRight, x, bits)
}

/// How many bits of each element are set.
#[doc(alias = "bitwise_count")]
pub fn count_ones(x: &NdArray) -> Result<NdArray> {
    x.apply(UnaryOp::CountOnes)
}

/// How many bits differ over `axes`, as `i64`. The operands are promoted first.
#[doc(alias = "bitsHammingDistance")]
pub fn hamming_distance(a: &NdArray, b: &NdArray, axes: impl Axes) -> Result<NdArray> {
    op("hamming_distance", &[a, b], || count_ones(&a.try_xor(b)?)?.sum(axes)?.cast(DType::I64))
}
