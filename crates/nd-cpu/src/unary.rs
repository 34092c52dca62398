//! Functions of one element.

use nd_buffer::internal::{Input, Kernel, Target, map};
use nd_core::{DType, Element, Result, UnaryOp, with_type};

use crate::number::Number;
use crate::{IS_MINGW, kernel, math, no_kernel};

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
    const LIBRARY_CALL: u32 = 8000;
    with_type!(float, dtype, T => Some(match op {
        Neg => kernel!(0, |_simd, x: T| -x),
        Abs => kernel!(0, |_simd, x: T| x.abs()),
        Sign => kernel!(0, |_simd, x: T| if x == 0.0 { 0.0 } else { x.signum() }),
        Square => kernel!(0, |_simd, x: T| x * x),
        Floor => kernel!(0, |_simd, x: T| x.floor()),
        Ceil => kernel!(0, |_simd, x: T| x.ceil()),
        Trunc => kernel!(0, |_simd, x: T| x.trunc()),
        Round => kernel!(0, |_simd, x: T| x.round()),
        RoundTiesEven => kernel!(0, |_simd, x: T| x.round_ties_even()),
        Recip => kernel!(100, |_simd, x: T| x.recip()),
        Sqrt => kernel!(100, |_simd, x: T| x.sqrt()),
        Rsqrt => kernel!(200, |_simd, x: T| x.sqrt().recip()),
        Exp => kernel!(200, |simd, x: T| math::exp(simd, x)),
        Ln => kernel!(300, |simd, x: T| math::ln(simd, x)),
        Tanh => kernel!(300, |simd, x: T| math::tanh(simd, x)),
        Sigmoid => kernel!(300, |simd, x: T| math::sigmoid(simd, x)),
        IsNan => kernel!(0, bool, |_simd, x: T| x.is_nan()),
        IsInfinite => kernel!(0, bool, |_simd, x: T| x.is_infinite()),
        IsFinite => kernel!(0, bool, |_simd, x: T| x.is_finite()),
        Cbrt => kernel!(scalar LIBRARY_CALL, |x: T| x.cbrt()),
        Exp2 => kernel!(scalar LIBRARY_CALL, |x: T| x.exp2()),
        ExpM1 => kernel!(scalar LIBRARY_CALL, |x: T| x.exp_m1()),
        Ln1p => kernel!(scalar LIBRARY_CALL, |x: T| x.ln_1p()),
        Log2 => kernel!(scalar LIBRARY_CALL, |x: T| x.log2()),
        Log10 => kernel!(scalar LIBRARY_CALL, |x: T| x.log10()),
        Sin if IS_MINGW => kernel!(scalar LIBRARY_CALL, |x: T| libm::Libm::<T>::sin(x)),
        Sin => kernel!(scalar LIBRARY_CALL, |x: T| x.sin()),
        Cos if IS_MINGW => kernel!(scalar LIBRARY_CALL, |x: T| libm::Libm::<T>::cos(x)),
        Cos => kernel!(scalar LIBRARY_CALL, |x: T| x.cos()),
        Tan if IS_MINGW => kernel!(scalar LIBRARY_CALL, |x: T| libm::Libm::<T>::tan(x)),
        Tan => kernel!(scalar LIBRARY_CALL, |x: T| x.tan()),
        Asin => kernel!(scalar LIBRARY_CALL, |x: T| x.asin()),
        Acos => kernel!(scalar LIBRARY_CALL, |x: T| x.acos()),
        Atan => kernel!(scalar LIBRARY_CALL, |x: T| x.atan()),
        Sinh => kernel!(scalar LIBRARY_CALL, |x: T| x.sinh()),
        Cosh => kernel!(scalar LIBRARY_CALL, |x: T| x.cosh()),
        // std's inverse hyperbolic functions overflow early or lose digits, and it has no erf.
        Asinh => kernel!(scalar LIBRARY_CALL, |x: T| libm::Libm::<T>::asinh(x)),
        Acosh => kernel!(scalar LIBRARY_CALL, |x: T| {
            if x < 1.0 { T::NAN } else { libm::Libm::<T>::acosh(x) }
        }),
        Atanh => kernel!(scalar LIBRARY_CALL, |x: T| libm::Libm::<T>::atanh(x)),
        Erf => kernel!(scalar LIBRARY_CALL, |x: T| libm::Libm::<T>::erf(x)),
        Erfc => kernel!(scalar LIBRARY_CALL, |x: T| libm::Libm::<T>::erfc(x)),
        _ => return None,
    }), else None)
}
