//! Division and powers of integers, for which vectors have no instruction.

use std::slice;

use nd_buffer::internal::Kernel;
use nd_buffer::vectorized;
use nd_core::internal::BinaryOp;
use nd_core::{DType, Element, with_type};

use crate::number::Number;

/// Each block takes the way that suits its operands, and goes through a buffer if it replaces one.
const BLOCK_LEN: usize = 512;

/// The kernel of a division, a remainder or a power.
pub(crate) fn kernel_for(op: BinaryOp, dtype: DType) -> Option<Kernel<3>> {
    macro_rules! kernel {
        ($T:ty, $block:expr) => {
            // SAFETY: `in_blocks` is given the run's pointers, and writes the whole output.
            Kernel::new(dtype, dtype, 100 * size_of::<$T>() as u32, |run| unsafe {
                run.write_with::<$T>(|pointers, len| in_blocks(pointers, len, $block))
            })
        };
    }
    with_type!(integer, dtype, T => Some(match op {
        BinaryOp::Div => kernel!(T, |a, b, out| T::divide(a, b, out, false, false)),
        BinaryOp::Rem => kernel!(T, |a, b, out| T::divide(a, b, out, false, true)),
        BinaryOp::FloorDiv => kernel!(T, |a, b, out| T::divide(a, b, out, true, false)),
        BinaryOp::FloorMod => kernel!(T, |a, b, out| T::divide(a, b, out, true, true)),
        BinaryOp::Pow => kernel!(T, T::power),
        _ => return None,
    }), else None)
}

/// # Safety
/// Each pointer must be to `len` elements, and the first writable.
#[inline(never)]
unsafe fn in_blocks<T: Number>(
    [out, a, b]: [*mut T; 3],
    len: usize,
    block: fn(&[T], &[T], &mut [T]),
) {
    let mut results = (out == a || out == b).then_some([T::ZERO; BLOCK_LEN]);
    for start in (0..len).step_by(BLOCK_LEN) {
        let count = BLOCK_LEN.min(len - start);
        // SAFETY: the block is within `len`, and an input's slice is gone before it is written.
        unsafe {
            let inputs = (
                slice::from_raw_parts(a.add(start), count),
                slice::from_raw_parts(b.add(start), count),
            );
            let to = results.as_mut().map_or(out.add(start), |results| results.as_mut_ptr());
            block(inputs.0, inputs.1, slice::from_raw_parts_mut(to, count));
            if results.is_some() {
                out.add(start).copy_from_nonoverlapping(to, count);
            }
        }
    }
}

/// The slices have one length, which is not 0.
trait Integer: Number {
    /// A divisor of 0 gives an unspecified value.
    fn divide(a: &[Self], b: &[Self], out: &mut [Self], floors: bool, gives_rest: bool);

    /// `wrapping_pow`, for exponents beyond `u32` too.
    fn power(bases: &[Self], exponents: &[Self], out: &mut [Self]);
}

macro_rules! integers {
    ($($T:ident: $Unsigned:ident $Double:ident $Float:ident),+) => {$(
        impl Integer for $T {
            #[inline(never)]
            fn divide(a: &[$T], b: &[$T], out: &mut [$T], floors: bool, gives_rest: bool) {
                let magnitude = |x: $T| x.magnitude() as $Unsigned;
                let divisor_of = move |b: $T| magnitude(b).max(1);
                let [floors, rests] = [floors, gives_rest].map(|it| $T::from(it).wrapping_neg());
                // The signs and the flooring, around a division of magnitudes.
                macro_rules! each {
                    ($divisors:expr, |$dividend:ident, $divisor:pat_param| $quotient:expr) => {
                        for ((out, &a), b) in out.iter_mut().zip(a).zip($divisors) {
                            let sign = $T::from((a < $T::ZERO) != (b < $T::ZERO)).wrapping_neg();
                            let rounding = (divisor_of(b) - 1) & (sign & floors) as $Unsigned;
                            let ($dividend, $divisor) = (magnitude(a) + rounding, divisor_of(b));
                            let quotient = ($quotient as $T ^ sign).wrapping_sub(sign);
                            let factor = (b.wrapping_neg() & rests) | (1 & !rests);
                            *out = (a & rests).wrapping_add(quotient.wrapping_mul(factor));
                        }
                    };
                }
                vectorized!(_simd => {
                    let first = b[0];
                    let fits_floats = || $T::BITS < 64 || {
                        let pairs = a.iter().zip(b);
                        let all = pairs.fold(0, |all, (&a, &b)| all | magnitude(a) | magnitude(b));
                        u64::from(all) < 1 << 49
                    };
                    let is_one_divisor = b[b.len() - 1] == first && b.iter().fold(0, |any, b| any | b ^ first) == 0;
                    if is_one_divisor && $T::BITS == 64 && fits_floats() {
                        // Half a unit more keeps the product further from a whole number than it errs.
                        let reciprocal = 1.0 / divisor_of(first) as f64;
                        each!(std::iter::repeat(first), |dividend, _| {
                            // SAFETY: it is from 0 to less than the dividend plus 1.
                            unsafe { ((dividend as f64 + 0.5) * reciprocal).to_int_unchecked::<$Unsigned>() }
                        });
                    } else if is_one_divisor {
                        // Granlund and Montgomery's reciprocal, less its leading bit.
                        let divisor = $Double::from(divisor_of(first));
                        let bits = divisor.next_power_of_two().ilog2();
                        let reciprocal = ((((1 << bits) - divisor) << $T::BITS) / divisor + 1) as $Unsigned;
                        let (halving, shift) = (bits.min(1), bits.saturating_sub(1));
                        each!(std::iter::repeat(first), |dividend, _| {
                            let product = $Double::from(dividend) * $Double::from(reciprocal);
                            let high = (product >> $T::BITS) as $Unsigned;
                            (high + ((dividend - high) >> halving)) >> shift
                        });
                    } else if fits_floats() {
                        // The dividend has too few bits for the quotient to round up to a whole one.
                        each!(b.iter().copied(), |dividend, divisor| {
                            let quotient = dividend as $Float / divisor as $Float;
                            // SAFETY: it is from 0 to the dividend.
                            unsafe { quotient.to_int_unchecked::<$Unsigned>() }
                        });
                    } else {
                        each!(b.iter().copied(), |dividend, divisor| dividend / divisor);
                    }
                });
            }

            #[inline(never)]
            fn power(bases: &[$T], exponents: &[$T], out: &mut [$T]) {
                if $T::DTYPE != $Unsigned::DTYPE {
                    let [bases, exponents] = [bases, exponents].map(bytemuck::cast_slice);
                    return $Unsigned::power(bases, exponents, bytemuck::cast_slice_mut(out));
                }
                vectorized!(_simd => {
                    let all = exponents.iter().fold(0, |all, exponent| all | exponent);
                    let mut bit: $T = 1 << (all | 1).ilog2();
                    for ((out, &base), exponent) in out.iter_mut().zip(bases).zip(exponents) {
                        *out = if exponent & bit == 0 { 1 } else { base };
                    }
                    while bit > 1 {
                        bit >>= 1;
                        for ((out, &base), exponent) in out.iter_mut().zip(bases).zip(exponents) {
                            *out = out.times(*out).times(if exponent & bit == 0 { 1 } else { base });
                        }
                    }
                });
            }
        }
    )+};
}
integers!(
    i8: u8 u16 f32, i16: u16 u32 f32, i32: u32 u64 f64, i64: u64 u128 f64,
    u8: u8 u16 f32, u16: u16 u32 f32, u32: u32 u64 f64, u64: u64 u128 f64
);
