//! Functions of two elements.

use nd_buffer::HostArray;
use nd_buffer::internal::{Input, Kernel, Target, map, map_small};
use nd_core::internal::{BinaryOp, CompareOp};
use nd_core::{DType, Element, Result, UnaryOp, with_type};

use crate::math::{exponential, power, real_kernel, remainder, trigonometry};
use crate::number::Number;
use crate::unary::unary;
use crate::{integer, kernel, no_kernel};

/// Writes `op` of each pair of elements, computed as `dtype`. Integer ops never trap: a zero
/// divisor or a negative exponent, which the caller is to rule out, gives an unspecified value.
#[inline]
pub fn binary(
    op: BinaryOp,
    dtype: DType,
    a: Input<'_>,
    b: &HostArray,
    out: Target<'_>,
) -> Result<()> {
    if op == BinaryOp::Pow
        && b.is_number()
        && dtype.is_float()
        && b.item().is_ok_and(|exponent| exponent.to_f64() == 2.0)
    {
        return unary(UnaryOp::Square, dtype, a, out);
    }
    map(kernel_for(op, dtype)?, [Input::Target, a, Input::Array(b)], out)
}

#[inline]
pub(crate) fn kernel_for(op: BinaryOp, dtype: DType) -> Result<Kernel<3>> {
    let kernel = match dtype.computed_as() {
        DType::Bool => for_bool(op),
        dtype if dtype.is_float() => for_float(op, dtype),
        dtype => for_integer(op, dtype),
    };
    kernel.ok_or_else(|| no_kernel(dtype))
}

/// The short way to `op` of two small, row-major float arrays that are alike. `None` for any others.
#[inline(always)]
pub fn binary_small(op: BinaryOp, a: &HostArray, b: &HostArray) -> Option<Result<HostArray>> {
    map_small(for_float(op, a.dtype())?, [a, a, b])
}

fn for_bool(op: BinaryOp) -> Option<Kernel<3>> {
    use BinaryOp::*;
    Some(match op {
        And | Minimum => kernel!(0, |_simd, a, b: bool| a & b),
        Or | Maximum => kernel!(0, |_simd, a, b: bool| a | b),
        Xor => kernel!(0, |_simd, a, b: bool| a ^ b),
        _ => return None,
    })
}

fn for_float(op: BinaryOp, dtype: DType) -> Option<Kernel<3>> {
    use BinaryOp::*;
    with_type!(float, dtype, T => Some(match op {
        Add => kernel!(with_number 0, |_simd, a, b: T| a + b),
        Sub => kernel!(with_number 0, |_simd, a, b: T| a - b),
        Mul => kernel!(with_number 0, |_simd, a, b: T| a * b),
        Div => kernel!(with_number 100, |_simd, a, b: T| a / b),
        Minimum => kernel!(0, |_simd, a, b: T| a.least(b)),
        Maximum => kernel!(0, |_simd, a, b: T| a.greatest(b)),
        Rem => real_kernel!(300, T, remainder::rem(a, b)),
        FloorMod => real_kernel!(300, T, remainder::floor_mod(a, b)),
        FloorDiv => real_kernel!(300, T, remainder::floor_div(a, b)),
        IeeeRem => real_kernel!(300, T, remainder::ieee_remainder(a, b)),
        Pow => real_kernel!(1000, T, power::pow(a, b)),
        Atan2 => real_kernel!(500, T, trigonometry::atan2(a, b)),
        LeakyRelu => kernel!(0, |_simd, x, slope: T| if x < 0.0 { x * slope } else { x }),
        ThresholdedRelu => kernel!(0, |_simd, x, cutoff: T| if x <= cutoff { 0.0 } else { x }),
        ReplaceNan => kernel!(with_number 0, |_simd, x, value: T| if x.is_nan() { value } else { x }),
        Elu => real_kernel!(200, T, exponential::elu(x, alpha)),
        Swish => real_kernel!(300, T, exponential::swish(x, slope)),
        And | Or | Xor | ShiftLeft | ShiftRight | RotateLeft | RotateRight => return None,
    }), else None)
}

fn for_integer(op: BinaryOp, dtype: DType) -> Option<Kernel<3>> {
    use BinaryOp::*;
    with_type!(integer, dtype, T => {
        Some(match op {
            Add => kernel!(0, |_simd, a, b: T| a.wrapping_add(b)),
            Sub => kernel!(0, |_simd, a, b: T| a.wrapping_sub(b)),
            Mul => kernel!(0, |_simd, a, b: T| a.wrapping_mul(b)),
            Minimum => kernel!(0, |_simd, a, b: T| a.min(b)),
            Maximum => kernel!(0, |_simd, a, b: T| a.max(b)),
            And => kernel!(0, |_simd, a, b: T| a & b),
            Or => kernel!(0, |_simd, a, b: T| a | b),
            Xor => kernel!(0, |_simd, a, b: T| a ^ b),
            Div | Rem | FloorDiv | FloorMod | Pow => return integer::kernel_for(op, dtype),
            ShiftLeft => kernel!(0, |_simd, a, b: T| a.unbounded_shl(b.min(64).cast())),
            ShiftRight => kernel!(0, |_simd, a, b: T| a.unbounded_shr(b.min(64).cast())),
            RotateLeft => kernel!(0, |_simd, a, b: T| a.rotate_left(b.cast())),
            RotateRight => kernel!(0, |_simd, a, b: T| a.rotate_right(b.cast())),
            Atan2 | IeeeRem | LeakyRelu | ThresholdedRelu | Elu | Swish | ReplaceNan => return None,
        })
    }, else None)
}

/// Writes whether `op` holds for each pair of elements, compared as `dtype`.
#[inline]
pub fn compare(
    op: CompareOp,
    dtype: DType,
    a: &HostArray,
    b: &HostArray,
    out: Target<'_>,
) -> Result<()> {
    use CompareOp::*;
    let (a, b) = if matches!(op, Greater | GreaterEqual) { (b, a) } else { (a, b) };
    let computed = if dtype == DType::Bool { DType::U8 } else { dtype.computed_as() };
    macro_rules! select {
        ($T:ty) => {
            match op {
                Equal => kernel!(0, bool, |_simd, a, b: $T| a == b),
                NotEqual => kernel!(0, bool, |_simd, a, b: $T| a != b),
                Less | Greater => kernel!(0, bool, |_simd, a, b: $T| a < b),
                LessEqual | GreaterEqual => kernel!(0, bool, |_simd, a, b: $T| a <= b),
            }
        };
    }
    let kernel: Kernel<3> = with_type!(float, computed, T => select!(T),
        else with_type!(integer, computed, T => select!(T), else return Err(no_kernel(dtype))));
    map(kernel, [Input::Target, Input::Array(a), Input::Array(b)], out)
}
