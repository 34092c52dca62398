//! The vectors that products are computed in, and loads and stores of some of their lanes.

use std::ops::Range;

use fearless_simd::prelude::*;
use nd_buffer::internal::Isa;

use crate::number::{Float, Number};

/// A type that products are computed in, and its native vector.
pub(crate) trait Lanes: Number {
    type Vector<S: Isa>: SimdBase<S, Element = Self>;

    fn multiply_add<S: Isa>(
        a: Self::Vector<S>,
        b: Self::Vector<S>,
        c: Self::Vector<S>,
    ) -> Self::Vector<S>;

    #[inline(always)]
    fn splat<S: Isa>(self, simd: S) -> Self::Vector<S> {
        SimdBase::splat(simd, self)
    }

    /// # Safety
    /// A whole vector must be readable.
    #[inline(always)]
    unsafe fn load<S: Isa>(_: S, from: *const Self) -> Self::Vector<S> {
        // SAFETY: as the caller vouches. A vector is its lanes, and a proof of which we have one.
        unsafe { from.cast::<Self::Vector<S>>().read_unaligned() }
    }

    /// # Safety
    /// A whole vector must be writable.
    #[inline(always)]
    unsafe fn store<S: Isa>(vector: Self::Vector<S>, to: *mut Self) {
        // SAFETY: as the caller vouches.
        unsafe { to.cast::<Self::Vector<S>>().write_unaligned(vector) };
    }

    /// Reads these lanes, and has 0 in the others.
    ///
    /// # Safety
    /// They must be lanes of the vector, and readable.
    #[inline(always)]
    unsafe fn load_part<S: Isa>(simd: S, from: *const Self, part: Range<usize>) -> Self::Vector<S> {
        let mut vector = Self::ZERO.splat(simd);
        // SAFETY: as the caller vouches. Only AVX-512 and AVX2 have vectors of 64 and of 32 bytes.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            {
                use std::{arch::x86_64::*, mem::transmute_copy};
                match size_of_val(&vector) {
                    64 => {
                        let bits = bit_mask::<Self>(part);
                        return transmute_copy(&_mm512_maskz_loadu_epi32(bits, from.cast()));
                    }
                    32 => {
                        let mask = lane_mask::<Self>(part);
                        return transmute_copy(&_mm256_maskload_epi32(from.cast(), mask));
                    }
                    _ => {}
                }
            }
            for lane in 0..Self::Vector::<S>::LEN {
                if part.contains(&lane) {
                    vector[lane] = from.add(lane).read();
                }
            }
        }
        vector
    }

    /// # Safety
    /// They must be lanes of the vector, and writable.
    #[inline(always)]
    unsafe fn store_part<S: Isa>(vector: Self::Vector<S>, to: *mut Self, part: Range<usize>) {
        // SAFETY: as for `load_part`.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            {
                use std::{arch::x86_64::*, mem::transmute_copy};
                match size_of_val(&vector) {
                    64 => {
                        let bits = bit_mask::<Self>(part);
                        return _mm512_mask_storeu_epi32(to.cast(), bits, transmute_copy(&vector));
                    }
                    32 => {
                        let mask = lane_mask::<Self>(part);
                        return _mm256_maskstore_epi32(to.cast(), mask, transmute_copy(&vector));
                    }
                    _ => {}
                }
            }
            for lane in 0..Self::Vector::<S>::LEN {
                if part.contains(&lane) {
                    to.add(lane).write(vector[lane]);
                }
            }
        }
    }
}

/// One bit for each four bytes of these lanes.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn bit_mask<T>(part: Range<usize>) -> u16 {
    let words = size_of::<T>() / 4;
    (!(u32::MAX << (part.end * words)) & (u32::MAX << (part.start * words))) as u16
}

/// # Safety
/// The processor must have AVX2.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn lane_mask<T>(part: Range<usize>) -> std::arch::x86_64::__m256i {
    use std::arch::x86_64::*;
    let words = size_of::<T>() / 4;
    // SAFETY: as the caller vouches.
    unsafe {
        let places = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
        let early = _mm256_cmpgt_epi32(_mm256_set1_epi32((part.start * words) as i32), places);
        let within = _mm256_cmpgt_epi32(_mm256_set1_epi32((part.end * words) as i32), places);
        _mm256_andnot_si256(early, within)
    }
}

/// The floats among them.
pub(crate) trait FloatLanes: Lanes + Float {
    fn divide<S: Isa>(a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
}

macro_rules! lanes {
    ($($float:ty: $floats:ident, $integer:ty: $integers:ident;)+) => {$(
        lanes!($float, $floats, |a, b, c| a.mul_add(b, c));
        lanes!($integer, $integers, |a, b, c| a * b + c);

        impl FloatLanes for $float {
            #[inline(always)]
            fn divide<S: Isa>(a: S::$floats, b: S::$floats) -> S::$floats {
                a / b
            }
        }
    )+};
    ($type:ty, $vector:ident, |$a:ident, $b:ident, $c:ident| $body:expr) => {
        impl Lanes for $type {
            type Vector<S: Isa> = S::$vector;

            #[inline(always)]
            fn multiply_add<S: Isa>($a: S::$vector, $b: S::$vector, $c: S::$vector) -> S::$vector {
                $body
            }
        }
    };
}
lanes! {
    f32: f32s, i32: i32s;
    f64: f64s, i64: i64s;
}
