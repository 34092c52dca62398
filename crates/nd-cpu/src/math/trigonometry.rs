//! The trigonometric functions, and their inverses.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4};

use nd_core::Element;

use super::coefficients::{ASIN, ATAN, COS, SIN, TAN};
use super::real::{Real, by_width, in_two_parts, rounder};
use super::register::Register;

/// pi / 2 as a sum of three floats.
#[inline(always)]
fn right_angle<R: Register>() -> [f64; 3] {
    by_width::<R, _>(
        [1.570_796_370_506_286_6, -4.371_138_828_673_793e-8, -1.715_124_510_005_881_9e-15],
        [FRAC_PI_2, 6.123_233_995_736_766e-17, -1.497_384_904_859_169_8e-33],
    )
}

/// Which magnitudes are too large for three floats of pi to leave every digit of the rest.
#[inline(always)]
fn is_far<R: Register>(a: Real<R>) -> R::Mask {
    a.gt(by_width::<R, _>(1u64 << 17, 1 << 40) as f64)
}

/// `a = n pi / 2 + r` with a whole `n` and the least `r`. Gives `n + rounder`, and `r` as a sum of
/// two floats, of which the second is left out unless it `is_wanted` or costs nothing.
#[inline(always)]
fn reduce<R: Register>(a: Real<R>, is_wanted: bool) -> (Real<R>, Real<R>, Real<R>) {
    let shifted = a.fma(FRAC_2_PI, rounder::<R>());
    let (n, [first, second, third]) = (shifted - rounder::<R>(), right_angle::<R>());
    let exact = a.minus_product(n, first);
    if R::HAS_FMA && !is_wanted {
        return (shifted, n.fma(-third, n.fma(-second, exact)), a.constant(-0.0));
    }
    let (product, product_low) = n.two_product(-second);
    let (sum, sum_low) = exact.two_sum(product);
    let (r, r_low) = sum.two_sum(n.fma(-third, product_low) + sum_low);
    (shifted, r, r_low)
}

/// The sine of `a` plus so many right angles.
#[inline(always)]
fn sine<R: Register>(a: Real<R>, right_angles: Option<f64>) -> Real<R> {
    let (shifted, r, r_low) = reduce(a, false);
    let (quadrant, square) = (shifted + right_angles.unwrap_or(-0.0), r * r);
    let sine = match R::HAS_FMA {
        true => (square * r).fma(square.polynomial(SIN), r),
        false => (square * r).fma(square.polynomial(SIN), r_low) + r,
    };
    let cosine = square.fma(square.polynomial(COS), 1.0);
    let is_odd = quadrant.bit_as_sign(0).is_sign_negative();
    sine.but(is_odd, cosine).xor(quadrant.bit_as_sign(1))
}

#[inline(always)]
pub(crate) fn sin<R: Register>(x: Real<R>) -> Real<R> {
    let near = sine(x.abs(), None).times_sign_of(x);
    near.patched(is_far(x.abs()), [x, x], |x, _| libm::sin(x.cast()).cast())
}

#[inline(always)]
pub(crate) fn cos<R: Register>(x: Real<R>) -> Real<R> {
    sine(x.abs(), Some(1.0)).patched(is_far(x.abs()), [x, x], |x, _| libm::cos(x.cast()).cast())
}

#[inline(always)]
pub(crate) fn tan<R: Register>(x: Real<R>) -> Real<R> {
    let (quadrant, r, r_low) = reduce(x.abs(), true);
    let square = r * r;
    let tangent = r + square.fma(r.fma(square.polynomial(TAN), r_low), r_low);
    let near = tangent.but(quadrant.bit_as_sign(0).is_sign_negative(), -1.0 / tangent);
    near.times_sign_of(x).patched(is_far(x.abs()), [x, x], |x, _| libm::tan(x.cast()).cast())
}

/// pi / 4 in two parts, of which the first can be tripled exactly.
#[inline(always)]
fn eighth_turn<R: Register>() -> (f64, f64) {
    in_two_parts::<R>(FRAC_PI_4, 3.061_616_997_868_383e-17, 2)
}

/// `eighths pi / 4 + x + x z polynomial`, with the small terms summed first.
#[inline(always)]
fn angle<R: Register>(eighths: Real<R>, x: Real<R>, z: Real<R>, polynomial: Real<R>) -> Real<R> {
    let (high, low) = eighth_turn::<R>();
    let (sum, sum_low) = (eighths * high).two_sum(x);
    sum + (x * z).fma(polynomial, eighths.fma(low, sum_low))
}

/// Whether `|x|` is above 1/2, and then `2 sqrt(z)` and `z = (1 - |x|) / 2`, since
/// `acos |x| = 2 asin sqrt(z)`. Otherwise `|x|` and its square.
#[inline(always)]
fn folded<R: Register>(x: Real<R>) -> (R::Mask, Real<R>, Real<R>) {
    let (a, is_high) = (x.abs(), x.abs().gt(0.5));
    (is_high, a.but(is_high, a.fma(-2.0, 2.0).sqrt()), (a * a).but(is_high, a.fma(-0.5, 0.5)))
}

#[inline(always)]
pub(crate) fn asin<R: Register>(x: Real<R>) -> Real<R> {
    let (is_high, s, z) = folded(x);
    let eighths = x.constant(0.0).but(is_high, 2.0);
    angle(eighths, s.but(is_high, -s), z, z.polynomial(ASIN)).times_sign_of(x)
}

#[inline(always)]
pub(crate) fn acos<R: Register>(x: Real<R>) -> Real<R> {
    let (is_high, s, z) = folded(x);
    let eighths = x.constant(2.0).but(is_high, 2.0 - x.constant(2.0).times_sign_of(x));
    angle(eighths, (-x).but(is_high, s.times_sign_of(x)), z, z.polynomial(ASIN))
}

/// The angle of the point `(x, y)` in the first quadrant, as eighths of a turn and the tangent of
/// the rest. Points near the diagonal are turned onto the axis, which keeps that within 1/2.
#[inline(always)]
fn octant<R: Register>(y: Real<R>, x: Real<R>) -> (Real<R>, Real<R>) {
    let (is_steep, is_flat) = (y.gt(x + x), (y + y).lt(x));
    let above = (y - x).but(is_flat, y).but(is_steep, -x);
    let below = (y + x).but(is_flat, x).but(is_steep, y);
    (y.constant(1.0).but(is_flat, 0.0).but(is_steep, 2.0), above / below)
}

#[inline(always)]
pub(crate) fn atan<R: Register>(x: Real<R>) -> Real<R> {
    let (eighths, t) = octant(x.abs(), x.constant(1.0));
    angle(eighths, t, t * t, (t * t).polynomial(ATAN)).times_sign_of(x)
}

#[inline(always)]
pub(crate) fn atan2<R: Register>(y: Real<R>, x: Real<R>) -> Real<R> {
    let (mut b, mut a) = (y.abs(), x.abs());
    let is_huge = (a + b).eq(f64::INFINITY);
    if R::any(is_huge | (a + b).eq(0.0)) {
        let is_corner = a.eq(b) & is_huge;
        a = a.but(is_huge, a * 0.25).but(is_corner | (a + b).eq(0.0), 1.0);
        b = b.but(is_huge, b * 0.25).but(is_corner, 1.0);
    }
    let (eighths, t) = octant(b, a);
    let eighths = eighths.but(x.is_sign_negative(), 4.0 - eighths);
    angle(eighths, t.times_sign_of(x), t * t, (t * t).polynomial(ATAN)).with_sign_of(y)
}
