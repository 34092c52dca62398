//! Two registers as one. The functions are long chains of steps that each wait for the one before,
//! and with two chains side by side the processor has something to do meanwhile.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use nd_buffer::internal::Isa;

use super::register::Register;
use crate::number::Float;

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Pair<R>(pub R, pub R);

macro_rules! on_both {
    ($($name:ident($($other:ident),*) -> $result:ty;)+) => {$(
        #[inline(always)]
        fn $name(self $(, $other: Self)*) -> $result {
            Pair(self.0.$name($($other.0),*), self.1.$name($($other.1),*))
        }
    )+};
}

macro_rules! logic {
    ($($trait:ident $name:ident($($other:ident)?)),+) => {$(
        impl<M: $trait<Output = M>> $trait for Pair<M> {
            type Output = Self;

            on_both!($name($($other)?) -> Self;);
        }
    )+};
}
logic!(BitAnd bitand(b), BitOr bitor(b), BitXor bitxor(b), Not not());

impl<R: Register> Register for Pair<R> {
    type Element = R::Element;
    type Mask = Pair<R::Mask>;
    const HAS_FMA: bool = R::HAS_FMA;

    on_both! {
        add(b) -> Self; sub(b) -> Self; mul(b) -> Self; div(b) -> Self; fma(b, c) -> Self;
        sqrt() -> Self; neg() -> Self; at_most(b) -> Self; at_least(b) -> Self;
        and(b) -> Self; xor(b) -> Self; add_bits(b) -> Self;
        lt(b) -> Self::Mask; eq(b) -> Self::Mask;
    }

    #[inline(always)]
    fn lanes(&mut self) -> &mut [R::Element] {
        let len = size_of::<Self>() / size_of::<R::Element>();
        // SAFETY: a register is nothing but its elements, so two are twice as many with no gap.
        unsafe { std::slice::from_raw_parts_mut(std::ptr::from_mut(self).cast(), len) }
    }

    #[inline(always)]
    fn splat(self, value: R::Element) -> Self {
        Pair(self.0.splat(value), self.0.splat(value))
    }

    #[inline(always)]
    fn select(mask: Self::Mask, a: Self, b: Self) -> Self {
        Pair(R::select(mask.0, a.0, b.0), R::select(mask.1, a.1, b.1))
    }

    #[inline(always)]
    fn any(mask: Self::Mask) -> bool {
        R::any(mask.0 | mask.1)
    }

    #[inline(always)]
    fn shl(self, places: u32) -> Self {
        Pair(self.0.shl(places), self.1.shl(places))
    }

    #[inline(always)]
    fn shr(self, places: u32) -> Self {
        Pair(self.0.shr(places), self.1.shr(places))
    }

    #[inline(always)]
    fn scalef(self, n: Self) -> Option<Self> {
        Some(Pair(self.0.scalef(n.0)?, self.1.scalef(n.1)?))
    }
}

/// What a function is computed in: a pair, unless that would only add machine code.
pub(crate) trait Width<T>: Isa {
    type Register: Register<Element = T>;

    fn ones(self) -> Self::Register;
}

macro_rules! width {
    ($($set:ident),+: $register:ty, |$one:ident| $ones:expr) => {$(
        impl<T: Float> Width<T> for fearless_simd::$set {
            type Register = $register;

            #[inline(always)]
            fn ones(self) -> $register {
                let $one = T::ONE.in_every_lane(self);
                $ones
            }
        }
    )+};
}
#[cfg(target_arch = "x86_64")]
width!(Avx512, Avx2: Pair<T::Register<Self>>, |one| Pair(one, one));
#[cfg(target_arch = "x86_64")]
width!(Sse2: T::Register<Self>, |one| one);
#[cfg(target_arch = "aarch64")]
width!(Neon: T::Register<Self>, |one| one);
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
width!(Fallback: T::Register<Self>, |one| one);
