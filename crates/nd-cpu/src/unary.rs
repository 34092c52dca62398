//! Functions of one element.

use nd_buffer::internal::{Input, Kernel, Target, map};
use nd_core::{DType, Element, Result, UnaryOp, with_type};

use crate::math::{erf, exponential, logarithm, power, real_kernel, rounding, trigonometry};
use crate::number::Number;
use crate::{kernel, no_kernel};

/// Writes `op` of each element of `x`, computed as `dtype`.
#[inline]
pub fn unary(op: UnaryOp, dtype: DType, x: Input<'_>, out: Target<'_>) -> Result<()> {
    map(kernel_for(op, dtype)?, [Input::Target, x], out)
}

pub(crate) fn kernel_for(op: UnaryOp, dtype: DType) -> Result<Kernel<2>> {
    let kernel: Option<Kernel<2>> = match (op, dtype.computed_as()) {
        (UnaryOp::Not, DType::Bool) => Some(kernel!(0, |_simd, x: bool| !x)),
        (_, dtype) if dtype.is_float() => for_float(op, dtype),
        (_, dtype) => for_integer(op, dtype),
    };
    kernel.ok_or_else(|| no_kernel(dtype))
}

fn for_integer(op: UnaryOp, dtype: DType) -> Option<Kernel<2>> {
    use UnaryOp::*;
    with_type!(integer, dtype, T => Some(match op {
        Neg => kernel!(0, |_simd, x: T| x.wrapping_neg()),
        Not => kernel!(0, |_simd, x: T| !x),
        CountOnes => kernel!(0, |_simd, x: T| x.count_ones().cast()),
        Abs => kernel!(0, |_simd, x: T| x.magnitude()),
        Sign => kernel!(0, |_simd, x: T| x.clamp(T::ZERO.saturating_sub(1), 1)),
        Square => kernel!(0, |_simd, x: T| x.times(x)),
        Floor | Ceil | Trunc | Round | RoundTiesEven => kernel!(scalar 0, |x: T| x),
        _ => return None,
    }), else None)
}

fn for_float(op: UnaryOp, dtype: DType) -> Option<Kernel<2>> {
    use UnaryOp::*;
    with_type!(float, dtype, T => Some(match op {
        Neg => kernel!(0, |_simd, x: T| -x),
        Abs => kernel!(0, |_simd, x: T| x.abs()),
        Sign => kernel!(0, |_simd, x: T| if x == 0.0 { 0.0 } else { x.signum() }),
        Square => kernel!(0, |_simd, x: T| x * x),
        Floor => kernel!(0, |simd, x: T| rounding::floor(simd, x, T::floor)),
        Ceil => kernel!(0, |simd, x: T| rounding::ceil(simd, x, T::ceil)),
        Trunc => kernel!(0, |simd, x: T| rounding::trunc(simd, x, T::trunc)),
        // An unoptimized `T::round` calls the C library, and MinGW's takes 0.49999997 to 1.
        Round => kernel!(0, |simd, x: T| {
            rounding::round(simd, x, |x: T| (x + (0.5 as T).next_down().copysign(x)).trunc())
        }),
        RoundTiesEven => kernel!(0, |simd, x: T| rounding::round_ties_even(simd, x, T::round_ties_even)),
        Recip => kernel!(100, |_simd, x: T| x.recip()),
        Sqrt => kernel!(100, |_simd, x: T| x.sqrt()),
        Rsqrt => kernel!(200, |_simd, x: T| x.sqrt().recip()),
        IsNan => kernel!(0, bool, |_simd, x: T| x.is_nan()),
        IsInfinite => kernel!(0, bool, |_simd, x: T| x.is_infinite()),
        IsFinite => kernel!(0, bool, |_simd, x: T| x.is_finite()),
        Cbrt => real_kernel!(400, T, power::cbrt(x)),
        Exp => real_kernel!(200, T, exponential::exp(x)),
        Exp2 => real_kernel!(200, T, exponential::exp2(x)),
        ExpM1 => real_kernel!(200, T, exponential::exp_m1(x)),
        Sinh => real_kernel!(300, T, exponential::sinh(x)),
        Cosh => real_kernel!(300, T, exponential::cosh(x)),
        Tanh => real_kernel!(300, T, exponential::tanh(x)),
        Sigmoid => real_kernel!(300, T, exponential::sigmoid(x)),
        Ln => real_kernel!(300, T, logarithm::ln(x)),
        Ln1p => real_kernel!(400, T, logarithm::ln_1p(x)),
        Log2 => real_kernel!(300, T, logarithm::log2(x)),
        Log10 => real_kernel!(300, T, logarithm::log10(x)),
        Asinh => real_kernel!(1000, T, logarithm::asinh(x)),
        Acosh => real_kernel!(800, T, logarithm::acosh(x)),
        Atanh => real_kernel!(600, T, logarithm::atanh(x)),
        Sin => real_kernel!(300, T, trigonometry::sin(x)),
        Cos => real_kernel!(300, T, trigonometry::cos(x)),
        Tan => real_kernel!(400, T, trigonometry::tan(x)),
        Asin => real_kernel!(500, T, trigonometry::asin(x)),
        Acos => real_kernel!(500, T, trigonometry::acos(x)),
        Atan => real_kernel!(400, T, trigonometry::atan(x)),
        Erf => real_kernel!(300, T, erf::erf(x)),
        Erfc => real_kernel!(700, T, erf::erfc(x)),
        PreciseGelu => real_kernel!(300, T, erf::precise_gelu(x)),
        _ => return None,
    }), else None)
}
