//! The error function, and the GELU that is made of it.

use std::f64::consts::FRAC_1_SQRT_2;

use super::coefficients::{ERF, ERFC, EXP2, NORMAL_TAIL};
use super::exponential::{Reduced, ln_2, small_exp_m1};
use super::real::{Real, by_width};
use super::register::Register;

/// `1 - e^(-a (1 + p(a)))` is accurate near 0 and near 1 alike, so one formula serves.
#[inline(always)]
pub(crate) fn erf<R: Register>(x: Real<R>) -> Real<R> {
    let a = x.abs().at_most(by_width::<R, _>(4.0, 6.0));
    Reduced::of((-a).fma(a.polynomial(ERF), -a)).exp_m1().with_sign_of(x)
}

/// `erfc(a)` as a factor and a power of two, given `-a^2` as a sum of two floats. `a` is not
/// negative.
#[inline(always)]
fn tail<R: Register>(a: Real<R>, (exponent, low): (Real<R>, Real<R>)) -> (Real<R>, Real<R>) {
    let (p, divisor) = (((a - 3.0) / (a + 3.0)).polynomial(ERFC), a.fma(2.0, 1.0));
    // `(1 + p) / divisor`, with the rounding of the divisor and of its inverse made up for.
    let inverse = 1.0 / divisor;
    let lost = a.fma(-2.0, divisor - 1.0);
    let error = lost.fma(inverse, a.constant(1.0).minus_product(inverse, divisor));
    let scaled = inverse.fma(error.fma(p, error) + p, inverse);
    let Reduced { n, rough, .. } = Reduced::of(exponent);
    (scaled.fma(small_exp_m1(rough + n.fma(-ln_2::<R>().1, low)), scaled), n)
}

#[inline(always)]
pub(crate) fn erfc<R: Register>(x: Real<R>) -> Real<R> {
    // For a negative `x`, the tail is soon lost beside 2, and subnormal numbers are slow.
    let a = x.at_least(-6.0).abs().at_most(by_width::<R, _>(10.2, 27.5));
    let (factor, n) = tail(a, a.two_product(-a));
    let tail = factor.scaled(n);
    tail.but(x.lt(0.0), 2.0 - tail).but(x.eq(0.0), 1.0)
}

/// `max(x, 0) - |x| q`, where `q` of a standard normal distribution lies above `|x|`.
#[inline(always)]
pub(crate) fn precise_gelu<R: Register>(x: Real<R>) -> Real<R> {
    const NEAR: f64 = 6.0;
    let (positive, mut result) = (x.at_least(-0.0), x);
    if Real::<R>::IS_SINGLE {
        let a = x.abs().at_most(NEAR);
        let logarithm = a.fma(a.polynomial(NORMAL_TAIL), -1.0);
        let (n, r) = (logarithm.rounded(), logarithm - logarithm.rounded());
        result = (-a).fma(r.polynomial(EXP2).fma(r, 1.0).scaled(n), positive);
        if !R::any(x.lt(-NEAR)) {
            return result;
        }
    }
    let a = x.at_most(9.0).abs().at_most(by_width::<R, _>(14.5, 38.8));
    let (factor, n) = tail(a * FRAC_1_SQRT_2, a.two_product(a * -0.5));
    let far = positive - (factor * a).scaled(n - 1.0);
    if Real::<R>::IS_SINGLE { result.but(x.lt(-NEAR), far) } else { far }
}
