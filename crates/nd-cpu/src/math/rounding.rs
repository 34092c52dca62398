//! Rounding to whole numbers. Each function is given the standard library's, which is an instruction
//! wherever there is FMA, and otherwise a call for each element.

use nd_buffer::internal::Isa;

use crate::number::Float;

macro_rules! roundings {
    ($($name:ident: |$x:ident, $nearest:ident| $by_arithmetic:expr;)+) => {$(
        #[inline(always)]
        pub(crate) fn $name<S: Isa, T: Float>(_: S, $x: T, instruction: impl Fn(T) -> T) -> T {
            if S::HAS_FMA {
                return instruction($x);
            }
            // Every float from here on is whole, so adding it rounds.
            let first = T::of((1u64 << T::MANTISSA_BITS) as f64);
            let $nearest = ($x.magnitude() + first - first).with_sign_of($x);
            if $x.magnitude() < first { $by_arithmetic.with_sign_of($x) } else { $x }
        }
    )+};
}

#[inline(always)]
fn one_if<T: Float>(condition: bool) -> T {
    if condition { T::ONE } else { T::ZERO }
}

roundings! {
    round_ties_even: |x, nearest| nearest;
    floor: |x, nearest| nearest - one_if(nearest > x);
    ceil: |x, nearest| nearest + one_if(nearest < x);
    trunc: |x, nearest| nearest.magnitude() - one_if(nearest.magnitude() > x.magnitude());
    round: |x, nearest| {
        nearest.magnitude() + one_if(x.magnitude() - nearest.magnitude() == T::of(0.5))
    };
}
