//! Logarithms, and the inverse hyperbolic functions.

use std::f64::consts::{LOG2_E, LOG10_2, LOG10_E};

use super::exponential::ln_2;
use super::real::{Real, biased_rounder, by_width, in_two_parts};
use super::register::Register;

/// `2/3, 2/5, ..`: the series of `(2 atanh(s) - 2s) / s^3`, in `s^2`.
const ATANH_SERIES: [f64; 10] = {
    let (mut series, mut i) = ([0.0; 10], 0);
    while i < series.len() {
        series[i] = 2.0 / (2 * i + 3) as f64;
        i += 1;
    }
    series
};

/// From here on, 1 is lost beside the square of a number.
const LARGE: f64 = (1 << 28) as f64;

/// Which lanes are not positive, normal and finite.
#[inline(always)]
pub(super) fn is_unusual<R: Register>(x: Real<R>) -> R::Mask {
    !(x.gt(by_width::<R, _>(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE)) & x.lt(f64::INFINITY))
}

/// `f - ln(1 + f) - extra`, from `ln(1 + f) = 2 atanh(f / (2 + f))`. The caller takes it from the
/// exact `f` last.
#[inline(always)]
fn shortfall<R: Register>(f: Real<R>, two_plus_f: Real<R>, extra: Real<R>) -> Real<R> {
    let (s, half_square) = (f / two_plus_f, 0.5 * f * f);
    let series = (s * s).series(&ATANH_SERIES[..by_width::<R, _>(4, 10)]);
    half_square - s.fma((s * s).fma(series, half_square), extra)
}

#[inline(always)]
fn natural<R: Register>(f: Real<R>, two_plus_f: Real<R>, exponent: Real<R>) -> Real<R> {
    let (high, low) = ln_2::<R>();
    exponent.fma(high, f - shortfall(f, two_plus_f, exponent * low))
}

/// Puts in the logarithm of what is not positive and finite.
#[inline(always)]
fn with_edges<R: Register>(logarithm: Real<R>, x: Real<R>) -> Real<R> {
    let edge = x.but(x.lt(0.0), f64::NAN).but(x.eq(0.0), f64::NEG_INFINITY);
    edge.but(x.gt(0.0) & x.lt(f64::INFINITY), logarithm)
}

#[inline(always)]
fn logarithm<R: Register>(x: Real<R>, of_parts: impl Fn(Real<R>, Real<R>) -> Real<R>) -> Real<R> {
    let has_unusual = R::any(is_unusual(x));
    let (mantissa, exponent) = if has_unusual { x.split() } else { x.split_normal() };
    let finite = of_parts(mantissa, exponent);
    if has_unusual { with_edges(finite, x) } else { finite }
}

#[inline(always)]
pub(crate) fn ln<R: Register>(x: Real<R>) -> Real<R> {
    logarithm(
        x,
        #[inline(always)]
        |mantissa, exponent| natural(mantissa - 1.0, mantissa + 1.0, exponent),
    )
}

/// The logarithm to a base in which those of e and 2 are these.
#[inline(always)]
fn to_base<R: Register>(x: Real<R>, of_e: (f64, f64), of_two: (f64, f64)) -> Real<R> {
    logarithm(
        x,
        #[inline(always)]
        |mantissa, exponent| {
            let f = mantissa - 1.0;
            let small = shortfall(f, mantissa + 1.0, x.constant(-0.0)) * -(of_e.0 + of_e.1);
            let small = if of_two.1 == 0.0 { small } else { exponent.fma(of_two.1, small) };
            exponent.fma(of_two.0, f.fma(of_e.0, f.fma(of_e.1, small)))
        },
    )
}

#[inline(always)]
pub(crate) fn log2<R: Register>(x: Real<R>) -> Real<R> {
    to_base(x, in_two_parts::<R>(LOG2_E, 2.035_527_374_093_103_3e-17, 0), (1.0, 0.0))
}

#[inline(always)]
pub(crate) fn log10<R: Register>(x: Real<R>) -> Real<R> {
    let of_two = in_two_parts::<R>(LOG10_2, -2.803_728_127_785_170_4e-18, 11);
    to_base(x, in_two_parts::<R>(LOG10_E, 1.098_319_650_216_765e-17, 0), of_two)
}

/// `ln(1 + x) + doublings ln 2`.
#[inline(always)]
fn ln_1p_doubled<R: Register>(x: Real<R>, doublings: Real<R>) -> Real<R> {
    let sum = x + 1.0;
    let (mantissa, exponent) = sum.split_normal();
    // What the sum lost is put back. In a large one that no longer counts.
    let scale = (biased_rounder::<R>() - exponent.at_most(60.0)).power_of_two();
    let f = (x - (sum - 1.0)).fma(scale, mantissa - 1.0);
    let finite = natural(f, f + 2.0, exponent + doublings);
    if R::any(is_unusual(sum)) { with_edges(finite, sum) } else { finite }
}

#[inline(always)]
pub(crate) fn ln_1p<R: Register>(x: Real<R>) -> Real<R> {
    ln_1p_doubled(x, x.constant(-0.0)).with_sign_of(x)
}

#[inline(always)]
pub(crate) fn asinh<R: Register>(x: Real<R>) -> Real<R> {
    let (a, is_large) = (x.abs(), x.abs().gt(LARGE));
    let above_one = a + a * a / (a.fma(a, 1.0).sqrt() + 1.0);
    ln_1p_doubled(above_one.but(is_large, a - 1.0), x.constant(0.0).but(is_large, 1.0))
        .with_sign_of(x)
}

#[inline(always)]
pub(crate) fn acosh<R: Register>(x: Real<R>) -> Real<R> {
    let (t, is_large) = (x - 1.0, x.gt(LARGE));
    let above_one = (t + t.fma(t, t + t).sqrt()).but(is_large, t);
    ln_1p_doubled(above_one, x.constant(0.0).but(is_large, 1.0)).but(x.lt(1.0), f64::NAN)
}

#[inline(always)]
pub(crate) fn atanh<R: Register>(x: Real<R>) -> Real<R> {
    let (a, twice) = (x.abs(), x.abs() + x.abs());
    // `2a / (1 - a)`, with an exact first term.
    let above_one = twice.fma(a / (1.0 - a), twice).but(a.gt(1.0), f64::NAN);
    (ln_1p_doubled(above_one, x.constant(-0.0)) * 0.5).with_sign_of(x)
}
