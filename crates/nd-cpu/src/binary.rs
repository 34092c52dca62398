//! Functions of two elements.

use nd_buffer::HostArray;
use nd_buffer::internal::{Input, Kernel, Target, map, map_small};
use nd_core::internal::{BinaryOp, CompareOp};
use nd_core::{DType, Element, Result, with_type};

use crate::number::Number;
use crate::{IS_MINGW, kernel, no_kernel};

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

/// Whether a remainder has the other sign than its divisor, so that flooring differs from
/// truncating.
#[inline(always)]
fn straddles<T: Number>(remainder: T, divisor: T) -> bool {
    remainder != T::ZERO && (remainder < T::ZERO) != (divisor < T::ZERO)
}

fn for_float(op: BinaryOp, dtype: DType) -> Option<Kernel<3>> {
    use BinaryOp::*;
    const LIBRARY_CALL: u32 = 10_000;
    with_type!(float, dtype, T => Some(match op {
        Add => kernel!(0, |_simd, a, b: T| a + b),
        Sub => kernel!(0, |_simd, a, b: T| a - b),
        Mul => kernel!(0, |_simd, a, b: T| a * b),
        Div => kernel!(100, |_simd, a, b: T| a / b),
        Minimum => kernel!(0, |_simd, a, b: T| a.least(b)),
        Maximum => kernel!(0, |_simd, a, b: T| a.greatest(b)),
        Rem => kernel!(scalar LIBRARY_CALL, |a, b: T| a % b),
        FloorMod => kernel!(scalar LIBRARY_CALL, |a, b: T| match a % b {
            0.0 => T::ZERO.copysign(b),
            remainder if straddles(remainder, b) => remainder + b,
            remainder => remainder,
        }),
        // Flooring `a / b` would be one too high where that quotient rounds up to a whole number.
        FloorDiv => kernel!(scalar LIBRARY_CALL, |a, b: T| match a % b {
            _ if b == 0.0 => a / b,
            remainder => {
                let floored = ((a - remainder) / b).round() - T::from(straddles(remainder, b));
                floored.copysign(a / b)
            }
        }),
        Pow if IS_MINGW => kernel!(scalar LIBRARY_CALL, |a, b: T| libm::Libm::<T>::pow(a, b)),
        Pow => kernel!(scalar LIBRARY_CALL, |a, b: T| a.powf(b)),
        Atan2 => kernel!(scalar LIBRARY_CALL, |a, b: T| a.atan2(b)),
        IeeeRem => kernel!(scalar LIBRARY_CALL, |a, b: T| libm::Libm::<T>::remainder(a, b)),
        And | Or | Xor | ShiftLeft | ShiftRight | RotateLeft | RotateRight => return None,
    }), else None)
}

fn for_integer(op: BinaryOp, dtype: DType) -> Option<Kernel<3>> {
    use BinaryOp::*;
    const DIVISION: u32 = 3000;
    with_type!(integer, dtype, T => {
        fn div_rem(a: T, b: T) -> (T, T) {
            if b == 0 { (0, 0) } else { (a.wrapping_div(b), a.wrapping_rem(b)) }
        }
        Some(match op {
            Add => kernel!(0, |_simd, a, b: T| a.wrapping_add(b)),
            Sub => kernel!(0, |_simd, a, b: T| a.wrapping_sub(b)),
            Mul => kernel!(0, |_simd, a, b: T| a.wrapping_mul(b)),
            Minimum => kernel!(0, |_simd, a, b: T| a.min(b)),
            Maximum => kernel!(0, |_simd, a, b: T| a.max(b)),
            And => kernel!(0, |_simd, a, b: T| a & b),
            Or => kernel!(0, |_simd, a, b: T| a | b),
            Xor => kernel!(0, |_simd, a, b: T| a ^ b),
            Div => kernel!(scalar DIVISION, |a, b: T| div_rem(a, b).0),
            Rem => kernel!(scalar DIVISION, |a, b: T| div_rem(a, b).1),
            FloorDiv => kernel!(scalar DIVISION, |a, b: T| {
                let (quotient, remainder) = div_rem(a, b);
                quotient.wrapping_sub(straddles(remainder, b).into())
            }),
            FloorMod => kernel!(scalar DIVISION, |a, b: T| match div_rem(a, b).1 {
                remainder if straddles(remainder, b) => remainder.wrapping_add(b),
                remainder => remainder,
            }),
            Pow => kernel!(scalar DIVISION, |a, b: T| power(a, b)),
            ShiftLeft => kernel!(0, |_simd, a, b: T| a.unbounded_shl(b.cast())),
            ShiftRight => kernel!(0, |_simd, a, b: T| a.unbounded_shr(b.cast())),
            RotateLeft => kernel!(0, |_simd, a, b: T| a.rotate_left(b.cast())),
            RotateRight => kernel!(0, |_simd, a, b: T| a.rotate_right(b.cast())),
            Atan2 | IeeeRem => return None,
        })
    }, else None)
}

/// `wrapping_pow`, for exponents beyond `u32` too.
fn power<T: Number>(mut base: T, exponent: T) -> T {
    let (mut result, mut bits) = (T::ONE, exponent.cast::<u64>());
    while bits != 0 {
        if bits & 1 == 1 {
            result = result.times(base);
        }
        base = base.times(base);
        bits >>= 1;
    }
    result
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
