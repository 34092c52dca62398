//! Remainders, which are exact, and floor division.

use nd_core::Element;

use super::real::{Real, by_width, rounder};
use super::register::Register;
use crate::number::Float;

/// `|a| = quotient |b| + rest`, with a whole quotient and `rest` from 0 to below `|b|`.
struct Division<R: Register> {
    quotient: Real<R>,
    rest: Real<R>,
    /// The lanes that these do not hold for: the quotient has too many digits, or something is not
    /// finite.
    is_far: R::Mask,
}

#[inline(always)]
fn divide<R: Register>(a: Real<R>, b: Real<R>) -> Division<R> {
    let (a, b) = (a.abs(), b.abs());
    let nearest = (a / b).rounded();
    let rest = a.minus_product(nearest, b);
    let is_near = nearest.lt(rounder::<R>() / 3.0) & (a + b).lt(by_width::<R, _>(1e38, 1e307));
    let is_over = rest.lt(0.0);
    Division {
        quotient: nearest.but(is_over, nearest - 1.0),
        rest: rest.but(is_over, rest + b),
        is_far: !is_near,
    }
}

#[inline(always)]
pub(crate) fn rem<R: Register>(a: Real<R>, b: Real<R>) -> Real<R> {
    let Division { rest, is_far, .. } = divide(a, b);
    rest.with_sign_of(a).patched(is_far, [a, b], far_rem)
}

/// Whether a remainder has the other sign than its divisor, so that flooring differs from
/// truncating.
fn straddles<T: Float>(rest: T, divisor: T) -> bool {
    rest != T::ZERO && (rest < T::ZERO) != (divisor < T::ZERO)
}

fn far_rem<T: Float>(a: T, b: T) -> T {
    T::of(a.cast::<f64>() % b.cast::<f64>())
}

#[inline(always)]
pub(crate) fn floor_mod<R: Register>(a: Real<R>, b: Real<R>) -> Real<R> {
    let Division { rest, is_far, .. } = divide(a, b);
    let near = rest.but(a.xor(b).is_sign_negative() & rest.gt(0.0), b.abs() - rest);
    near.with_sign_of(b).patched(is_far, [a, b], |a, b| match far_rem(a, b) {
        rest if straddles(rest, b) => rest + b,
        rest => rest.with_sign_of(b),
    })
}

/// Flooring `a / b` would be one too high where that quotient rounds up to a whole number.
#[inline(always)]
pub(crate) fn floor_div<R: Register>(a: Real<R>, b: Real<R>) -> Real<R> {
    let Division { quotient, rest, is_far } = divide(a, b);
    let near = quotient.but(a.xor(b).is_sign_negative() & rest.gt(0.0), quotient + 1.0);
    near.times_sign_of(a.xor(b)).patched(is_far, [a, b], far_floor_div)
}

fn far_floor_div<T: Float>(a: T, b: T) -> T {
    if b == T::ZERO {
        return a / b;
    }
    let rest = far_rem(a, b);
    let whole = T::of(((a - rest) / b).cast::<f64>().round());
    (whole - straddles(rest, b).cast()).with_sign_of(a / b)
}

#[inline(always)]
pub(crate) fn ieee_remainder<R: Register>(a: Real<R>, b: Real<R>) -> Real<R> {
    let Division { quotient, rest, is_far } = divide(a, b);
    let is_odd = (quotient + rounder::<R>()).bit_as_sign(0).is_sign_negative();
    let rounds_up = (rest + rest).gt(b.abs()) | ((rest + rest).eq(b.abs()) & is_odd);
    let near = rest.abs().but(rounds_up, rest - b.abs()).times_sign_of(a);
    near.patched(is_far, [a, b], |a, b| libm::remainder(a.cast(), b.cast()).cast())
}
