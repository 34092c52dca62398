//! Pairs of cheap ops that run as one kernel, since a pass costs more than either. Each op still
//! rounds by itself.

use nd_buffer::internal::Kernel;
use nd_core::internal::BinaryOp::{Add, Maximum, Minimum, Mul};
use nd_core::internal::Term::{self, Binary, Input, Number};
use nd_core::{Scalar, with_type};

use crate::kernel;
use crate::math::{at_least, at_most};

/// If the terms start with such a pair: how many it spans, and its kernel. That takes the last three
/// values, once the inputs and numbers within the span have been pushed.
pub(super) fn pair_at(terms: &[Term]) -> Option<(usize, Kernel<4>)> {
    let is_nan = |limit| matches!(limit, Scalar::Float(value) if value.is_nan());
    match *terms {
        [Number(low, dtype), Binary(Maximum, a), Number(high, b), Binary(Minimum, c), ..]
            if [a, b, c] == [dtype; 3] && !is_nan(low) && !is_nan(high) =>
        {
            with_type!([F64 f64, F32 f32, I64 i64, I32 i32], dtype, T => {
                Some((4, kernel!(0, |_simd, x, low, high: T| at_most(at_least(x, low), high))))
            }, else None)
        }
        [Binary(first, dtype), Input(_) | Number(..), Binary(second, last), ..]
            if last == dtype =>
        {
            with_type!(float, dtype, T => Some((3, match (first, second) {
                (Mul, Add) => kernel!(0, |_simd, a, b, c: T| a * b + c),
                (Mul, Mul) => kernel!(0, |_simd, a, b, c: T| a * b * c),
                (Add, Add) => kernel!(0, |_simd, a, b, c: T| a + b + c),
                _ => return None,
            })), else None)
        }
        [Binary(Mul, dtype), Binary(Add, sum), ..] if sum == dtype => {
            with_type!(float, dtype, T => Some((2, kernel!(0, |_simd, a, b, c: T| a + b * c))), else None)
        }
        _ => None,
    }
}
