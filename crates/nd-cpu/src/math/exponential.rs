//! Exponentials, and the functions that are made of them.

use std::f64::consts::{LN_2, LOG2_E};

use super::coefficients::EXP2;
use super::real::{Real, biased_rounder, by_width, in_two_parts};
use super::register::Register;

/// `1/2!, 1/3!, ..`: the series of `(e^r - 1 - r) / r^2`.
const EXP_SERIES: [f64; 12] = {
    let (mut series, mut factorial, mut i) = ([0.0; 12], 1.0, 0);
    while i < series.len() {
        factorial *= (i + 2) as f64;
        series[i] = 1.0 / factorial;
        i += 1;
    }
    series
};

/// `1/2!, 1/4!, ..` from 0, and `1/3!, 1/5!, ..` from 1.
const fn every_other(first: usize) -> [f64; 6] {
    let (mut series, mut i) = ([0.0; 6], 0);
    while i < series.len() {
        series[i] = EXP_SERIES[first + 2 * i];
        i += 1;
    }
    series
}
const COSH_SERIES: [f64; 6] = every_other(0);
const SINH_SERIES: [f64; 6] = every_other(1);

/// ln 2 in two parts, the first so short that its product with any exponent is exact.
#[inline(always)]
pub(super) fn ln_2<R: Register>() -> (f64, f64) {
    in_two_parts::<R>(LN_2, 2.319_046_813_846_299_6e-17, by_width::<R, _>(9, 21))
}

/// `x` brought to just past where `e^x` becomes 0 or infinite.
#[inline(always)]
pub(super) fn within_reach<R: Register>(x: Real<R>) -> Real<R> {
    x.at_most(by_width::<R, _>(89.0, 710.0)).at_least(by_width::<R, _>(-105.0, -746.0))
}

/// `x = n ln 2 + r`, with a whole `n` and the least `r`.
pub(super) struct Reduced<R> {
    /// `n + biased_rounder`.
    shifted: Real<R>,
    pub(super) n: Real<R>,
    /// Exact, but for the second part of ln 2.
    pub(super) rough: Real<R>,
    pub(super) r: Real<R>,
}

impl<R: Register> Reduced<R> {
    #[inline(always)]
    pub(super) fn of(x: Real<R>) -> Self {
        let shifted = x.fma(LOG2_E, biased_rounder::<R>());
        let (n, (high, low)) = (shifted - biased_rounder::<R>(), ln_2::<R>());
        let rough = n.fma(-high, x);
        Self { shifted, n, rough, r: n.fma(-low, rough) }
    }

    /// `e^x`, as [`Real::scaled`] would give it, in two steps fewer.
    #[inline(always)]
    fn exp(self) -> Real<R> {
        let p = small_exp_m1(self.r);
        if let Some(scaled) = (p + 1.0).0.scalef(self.n.0) {
            return Real(scaled);
        }
        let half = self.n.fma(0.5, biased_rounder::<R>());
        let (scale, rest) = (half.power_of_two(), self.shifted - (half - biased_rounder::<R>()));
        p.fma(scale, scale) * rest.power_of_two()
    }

    /// `e^x - 1`, where `2^n` is normal.
    #[inline(always)]
    pub(super) fn exp_m1(self) -> Real<R> {
        let scale = self.shifted.power_of_two();
        small_exp_m1(self.r).fma(scale, scale - 1.0)
    }
}

/// `(e^r - 1 - r) / r^2`, for a reduced `r`.
#[inline(always)]
pub(super) fn exp_series<R: Register>(r: Real<R>) -> Real<R> {
    r.series(&EXP_SERIES[..by_width::<R, _>(6, 12)])
}

#[inline(always)]
pub(super) fn small_exp_m1<R: Register>(r: Real<R>) -> Real<R> {
    (r * r).fma(exp_series(r), r)
}

#[inline(always)]
pub(crate) fn exp<R: Register>(x: Real<R>) -> Real<R> {
    Reduced::of(within_reach(x)).exp()
}

/// A shorter [`exp`] for what is not above 0. Results below the normal numbers are 0.
#[inline(always)]
pub(crate) fn exp_of_nonpositive<R: Register>(x: Real<R>) -> Real<R> {
    let Reduced { shifted, r, .. } = Reduced::of(x);
    let scale = shifted.power_of_two();
    small_exp_m1(r).fma(scale, scale).but(x.lt(by_width::<R, _>(-87.3, -708.3)), 0.0)
}

#[inline(always)]
pub(crate) fn exp2<R: Register>(x: Real<R>) -> Real<R> {
    let x = x.at_most(by_width::<R, _>(129.0, 1025.0)).at_least(by_width::<R, _>(-152.0, -1077.0));
    let n = x.rounded();
    (x - n).polynomial(EXP2).fma(x - n, 1.0).scaled(n)
}

#[inline(always)]
pub(crate) fn exp_m1<R: Register>(x: Real<R>) -> Real<R> {
    // Beyond this, one of the two terms is lost in the other.
    const FAR: f64 = 40.0;
    let near = Reduced::of(x.at_least(-FAR)).exp_m1().with_sign_of(x);
    if R::any(x.gt(FAR)) { near.but(x.gt(FAR), exp(x)) } else { near }
}

/// By the sum formulas, from the functions of `r` and of `n ln 2`, which need no division.
#[inline(always)]
fn hyperbolic<R: Register>(x: Real<R>, is_sine: bool) -> Real<R> {
    let Reduced { n, r, .. } = Reduced::of(x.abs().at_most(by_width::<R, _>(90.0, 711.0)));
    // The functions of `n ln 2`, over `2^(n - 1)`.
    let small = n.at_most(30.0).fma(-2.0, biased_rounder::<R>()).power_of_two();
    let (own, other) =
        if is_sine { (1.0 - small, 1.0 + small) } else { (1.0 + small, 1.0 - small) };
    let (square, terms) = (r * r, by_width::<R, _>(3, 6));
    let (odd, even) = (square.series(&SINH_SERIES[..terms]), square.series(&COSH_SERIES[..terms]));
    let higher = square * (other * r).fma(odd, own * even);
    (own + other.fma(r, higher)).scaled(n - 1.0)
}

#[inline(always)]
pub(crate) fn sinh<R: Register>(x: Real<R>) -> Real<R> {
    hyperbolic(x, true).times_sign_of(x)
}

#[inline(always)]
pub(crate) fn cosh<R: Register>(x: Real<R>) -> Real<R> {
    hyperbolic(x, false)
}

/// `t / (t + 2)` with `t = e^(2|x|) - 1`, which has no cancellation near 0.
#[inline(always)]
pub(crate) fn tanh<R: Register>(x: Real<R>) -> Real<R> {
    let magnitude = x.abs().at_most(by_width::<R, _>(10.0, 20.0));
    let t = Reduced::of(magnitude + magnitude).exp_m1();
    (t / (t + 2.0)).times_sign_of(x)
}

/// Built on `e^-|x|`, which cannot overflow and keeps tiny results accurate.
#[inline(always)]
pub(crate) fn sigmoid<R: Register>(x: Real<R>) -> Real<R> {
    let e = Reduced::of((-x.abs()).at_least(by_width::<R, _>(-105.0, -746.0))).exp();
    x.constant(1.0).but(x.lt(0.0), e) / (e + 1.0)
}

#[inline(always)]
pub(crate) fn swish<R: Register>(x: Real<R>, slope: Real<R>) -> Real<R> {
    sigmoid(x * slope) * x
}

#[inline(always)]
pub(crate) fn elu<R: Register>(x: Real<R>, alpha: Real<R>) -> Real<R> {
    x.but(x.lt(0.0), exp_m1(x.at_most(0.0)) * alpha)
}
