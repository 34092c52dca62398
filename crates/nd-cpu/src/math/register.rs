//! The instructions that the real functions are made of, for a vector and for a single float.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use fearless_simd::prelude::*;
use nd_buffer::internal::Isa;

use crate::number::{Float, Number};

/// There the minimum and maximum give their second operand if either is NaN.
const IS_X86: bool = cfg!(target_arch = "x86_64");

/// Floats side by side. No lane's result depends on another lane.
pub(crate) trait Register: Copy {
    type Element: Float;
    type Mask: Copy
        + BitAnd<Output = Self::Mask>
        + BitOr<Output = Self::Mask>
        + BitXor<Output = Self::Mask>
        + Not<Output = Self::Mask>;
    const HAS_FMA: bool;

    fn lanes(&mut self) -> &mut [Self::Element];
    /// Another register, which takes only the proof of the instruction set from this one.
    fn splat(self, value: Self::Element) -> Self;

    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn div(self, other: Self) -> Self;
    fn fma(self, factor: Self, term: Self) -> Self;
    fn sqrt(self) -> Self;
    fn neg(self) -> Self;
    /// Both keep a NaN in `self`.
    fn at_most(self, limit: Self) -> Self;
    fn at_least(self, limit: Self) -> Self;

    fn lt(self, other: Self) -> Self::Mask;
    fn eq(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, chosen: Self, otherwise: Self) -> Self;
    /// Whether work for these lanes is due. A single float always does it, since a branch would
    /// keep the loop around it from being vectorised.
    fn any(mask: Self::Mask) -> bool;

    /// These take the bits as an unsigned integer.
    fn and(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn add_bits(self, other: Self) -> Self;
    fn shl(self, places: u32) -> Self;
    fn shr(self, places: u32) -> Self;

    /// `self * 2^n`, where that is one instruction.
    #[inline(always)]
    fn scalef(self, _n: Self) -> Option<Self> {
        None
    }
}

/// One float, in a loop that the compiler vectorises.
#[derive(Clone, Copy)]
pub(crate) struct One<S, T>(pub(crate) S, pub(crate) T);

macro_rules! methods {
    ($(fn $name:ident($($parameters:tt)*) -> $result:ty = $body:expr;)+) => {$(
        #[inline(always)]
        fn $name($($parameters)*) -> $result { $body }
    )+};
}

macro_rules! registers {
    ($T:ident, $Vector:ident, $vector:ident, $mask:ident, $scalef:ident) => {
        impl<S: Isa> Register for One<S, $T> {
            type Element = $T;
            type Mask = bool;
            const HAS_FMA: bool = S::HAS_FMA;

            methods! {
                fn lanes(&mut self) -> &mut [$T] = std::slice::from_mut(&mut self.1);
                fn splat(self, value: $T) -> Self = Self(self.0, value);
                fn add(self, b: Self) -> Self = Self(self.0, self.1 + b.1);
                fn sub(self, b: Self) -> Self = Self(self.0, self.1 - b.1);
                fn mul(self, b: Self) -> Self = Self(self.0, self.1 * b.1);
                fn div(self, b: Self) -> Self = Self(self.0, self.1 / b.1);
                fn fma(self, b: Self, c: Self) -> Self = Self(self.0, self.1.fma(self.0, b.1, c.1));
                fn sqrt(self) -> Self = Self(self.0, self.1.sqrt());
                fn neg(self) -> Self = Self(self.0, -self.1);
                fn at_most(self, b: Self) -> Self = Self(self.0, super::at_most(self.1, b.1));
                fn at_least(self, b: Self) -> Self = Self(self.0, super::at_least(self.1, b.1));
                fn lt(self, b: Self) -> bool = self.1 < b.1;
                fn eq(self, b: Self) -> bool = self.1 == b.1;
                fn select(mask: bool, a: Self, b: Self) -> Self = if mask { a } else { b };
                fn any(_mask: bool) -> bool = true;
                fn and(self, b: Self) -> Self =
                    Self(self.0, $T::from_bits(self.1.to_bits() & b.1.to_bits()));
                fn xor(self, b: Self) -> Self =
                    Self(self.0, $T::from_bits(self.1.to_bits() ^ b.1.to_bits()));
                fn add_bits(self, b: Self) -> Self =
                    Self(self.0, $T::from_bits(self.1.to_bits().wrapping_add(b.1.to_bits())));
                fn shl(self, by: u32) -> Self = Self(self.0, $T::from_bits(self.1.to_bits() << by));
                fn shr(self, by: u32) -> Self = Self(self.0, $T::from_bits(self.1.to_bits() >> by));
            }
        }

        /// The widest vector of an instruction set.
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub(crate) struct $Vector<S: Isa>(pub(crate) S::$vector);

        impl<S: Isa> Register for $Vector<S> {
            type Element = $T;
            type Mask = S::$mask;
            const HAS_FMA: bool = S::HAS_FMA;

            methods! {
                fn lanes(&mut self) -> &mut [$T] = self.0.as_mut_slice();
                fn splat(self, value: $T) -> Self = Self(SimdBase::splat(self.0.token(), value));
                fn add(self, b: Self) -> Self = Self(self.0 + b.0);
                fn sub(self, b: Self) -> Self = Self(self.0 - b.0);
                fn mul(self, b: Self) -> Self = Self(self.0 * b.0);
                fn div(self, b: Self) -> Self = Self(self.0 / b.0);
                fn fma(self, b: Self, c: Self) -> Self = Self(self.0.mul_add(b.0, c.0));
                fn sqrt(self) -> Self = Self(self.0.sqrt());
                fn neg(self) -> Self = Self(-self.0);
                fn at_most(self, b: Self) -> Self =
                    if IS_X86 { Self(b.0.min(self.0)) } else { Self::select(b.lt(self), b, self) };
                fn at_least(self, b: Self) -> Self =
                    if IS_X86 { Self(b.0.max(self.0)) } else { Self::select(self.lt(b), b, self) };
                fn lt(self, b: Self) -> S::$mask = self.0.simd_lt(b.0);
                fn eq(self, b: Self) -> S::$mask = self.0.simd_eq(b.0);
                fn select(mask: S::$mask, a: Self, b: Self) -> Self = Self(mask.select(a.0, b.0));
                fn any(mask: S::$mask) -> bool = mask.any_true();
                fn and(self, b: Self) -> Self = Self((self.0.to_bits() & b.0.to_bits()).bitcast());
                fn xor(self, b: Self) -> Self = Self((self.0.to_bits() ^ b.0.to_bits()).bitcast());
                fn add_bits(self, b: Self) -> Self =
                    Self((self.0.to_bits() + b.0.to_bits()).bitcast());
                fn shl(self, by: u32) -> Self = Self((self.0.to_bits() << by).bitcast());
                fn shr(self, by: u32) -> Self = Self((self.0.to_bits() >> by).bitcast());
            }

            #[cfg(target_arch = "x86_64")]
            #[inline(always)]
            fn scalef(self, n: Self) -> Option<Self> {
                use std::{arch::x86_64::$scalef, mem::transmute_copy};
                if size_of::<Self>() != 64 {
                    return None;
                }
                // SAFETY: only AVX-512 has vectors of this size, and `self` proves that it is there.
                Some(unsafe { transmute_copy(&$scalef(transmute_copy(&self), transmute_copy(&n))) })
            }
        }
    };
}
registers!(f32, F32s, f32s, mask32s, _mm512_scalef_ps);
registers!(f64, F64s, f64s, mask64s, _mm512_scalef_pd);
