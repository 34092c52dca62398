//! Powers and cube roots.

use super::coefficients::{ATANH_TAIL, INVERSE_CBRT};
use super::exponential::{Reduced, exp_series, ln_2, within_reach};
use super::logarithm::is_unusual;
use super::real::{Real, biased_rounder, in_two_parts, rounder};
use super::register::Register;

#[inline(always)]
pub(crate) fn cbrt<R: Register>(x: Real<R>) -> Real<R> {
    const CBRT_2: f64 = 1.259_921_049_894_873_2;
    let a = x.abs();
    let (mantissa, exponent) = if R::any(is_unusual(a)) { a.split() } else { a.split_normal() };
    // `a = z 8^thirds`, where `z = mantissa 2^rest` and `rest` is -1, 0 or 1.
    let shifted = exponent.fma(1.0 / 3.0, biased_rounder::<R>());
    let rest = (shifted - biased_rounder::<R>()).fma(-3.0, exponent);
    let z = mantissa * (rest + biased_rounder::<R>()).power_of_two();
    let of_rest = [1.0, (1.0 / CBRT_2 - CBRT_2) / 2.0, (1.0 / CBRT_2 + CBRT_2) / 2.0 - 1.0];
    let mut inverse = (mantissa - 1.0).polynomial(INVERSE_CBRT) * rest.series(&of_rest);
    // Newton's method, first for the inverse root and then for the root.
    if !Real::<R>::IS_SINGLE {
        let residual = (z * inverse).fma(inverse * inverse, -1.0);
        inverse = residual.fma(inverse * (-1.0 / 3.0), inverse);
    }
    let root = z * (inverse * inverse);
    let residual = z.minus_product(root * root, root);
    let root = residual.fma(inverse * inverse * (1.0 / 3.0), root) * shifted.power_of_two();
    x.but(a.gt(0.0) & a.lt(f64::INFINITY), root.times_sign_of(x))
}

/// `ln(mantissa 2^exponent)` as a sum of two floats, since a power multiplies its error by up to
/// 745. It is `2s + s^3 w`, where `s = (mantissa - 1) / (mantissa + 1)` and `w` is near 2/3.
#[inline(always)]
fn precise_ln<R: Register>(mantissa: Real<R>, exponent: Real<R>) -> (Real<R>, Real<R>) {
    let (f, divisor) = (mantissa - 1.0, mantissa + 1.0);
    let (inverse, divisor_low) = (1.0 / divisor, mantissa - (divisor - 1.0));
    let s = f * inverse;
    let s_low = (-s).fma(divisor_low, f.minus_product(s, divisor)) * inverse;

    let (square, square_low) = s.two_product(s);
    let (cube, cube_low) = square.two_product(s);
    let (high, low) = in_two_parts::<R>(2.0 / 3.0, 3.700_743_415_417_188e-17, 0);
    let (w, w_low) = s.constant(high).two_sum(square.fma(square.polynomial(ATANH_TAIL), low));
    let (term, term_low) = cube.two_product(w);
    let small = cube.fma(w_low, square_low.fma(s, cube_low).fma(w, term_low));
    let small = s_low.fma(square.series(&[2.0, 2.0, 2.0]), small);

    let (of_mantissa, first_error) = (s + s).two_sum(term);
    let (sum, second_error) = (exponent * ln_2::<R>().0).two_sum(of_mantissa);
    (sum, exponent.fma(ln_2::<R>().1, small + first_error) + second_error)
}

/// `(mantissa 2^exponent)^y`. Only the last sum rounds by much, so a result that fits is exact.
#[inline(always)]
fn of_positive<R: Register>(mantissa: Real<R>, exponent: Real<R>, y: Real<R>) -> Real<R> {
    let (ln, ln_low) = precise_ln(mantissa, exponent);
    let (product, error) = y.two_product(ln);
    let reachable = within_reach(product);
    let tail = y.constant(0.0).but(reachable.eq(product), y.fma(ln_low, error));
    let Reduced { n, rough, .. } = Reduced::of(reachable);
    let (r, r_low) = rough.two_sum(n.fma(-ln_2::<R>().1, tail));
    let (sum, sum_low) = y.constant(1.0).two_sum(r);
    (sum + (r * r).fma(exp_series(r), r_low.fma(sum, sum_low))).scaled(n)
}

/// The cases of C's `pow` in which `x` is not positive and finite, or `y` is not finite.
#[inline(always)]
fn with_edges<R: Register>(of_magnitude: Real<R>, x: Real<R>, y: Real<R>) -> Real<R> {
    let (a, b) = (x.abs(), y.abs());
    let is_limit = a.eq(0.0) | a.eq(f64::INFINITY) | b.eq(f64::INFINITY);
    let limit = x.constant(f64::INFINITY).but(a.lt(1.0) ^ y.lt(0.0), 0.0);
    let magnitude = of_magnitude.but(is_limit, limit).but(!(x.eq(x) & y.eq(y)), f64::NAN);
    let magnitude = magnitude.but(y.eq(0.0) | x.eq(1.0) | (a.eq(1.0) & is_limit), 1.0);

    // Every float from here on is whole.
    let first = rounder::<R>() / 1.5;
    let (half, is_whole) = (b * 0.5, (b + first - first).eq(b) | b.gt(first));
    let is_odd = is_whole & b.lt(2.0 * first) & !(half + first - first).eq(half);
    let is_complex = x.lt(0.0) & !is_whole & !is_limit;
    magnitude.but(is_odd, magnitude.times_sign_of(x)).but(is_complex, f64::NAN)
}

/// The usual exponents have short ways, which a lane takes whatever its neighbours do.
#[inline(always)]
pub(crate) fn pow<R: Register>(x: Real<R>, y: Real<R>) -> Real<R> {
    if !R::any(!y.eq(2.0)) {
        return x * x;
    }
    let (is_root, is_product) = (y.abs().eq(0.5), y.eq(2.0) | y.eq(3.0) | y.eq(-1.0));
    let mut result = x;
    if R::any(!(is_root | is_product)) {
        let has_unusual = R::any(is_unusual(x) | !y.abs().lt(f64::INFINITY));
        let (mantissa, exponent) = if has_unusual { x.abs().split() } else { x.split_normal() };
        result = of_positive(mantissa, exponent, y);
        if has_unusual {
            result = with_edges(result, x, y);
        }
    }
    if R::any(is_root | is_product) {
        let square = x * x;
        result = result.but(y.eq(2.0), square).but(y.eq(3.0), square * x);
        if R::any(is_root) {
            let root = (x + 0.0).sqrt().but(x.eq(f64::NEG_INFINITY), f64::INFINITY);
            result = result.but(is_root, root);
        }
        let is_inverted = y.eq(-1.0) | y.eq(-0.5);
        if R::any(is_inverted) {
            result = result.but(is_inverted, 1.0 / x.but(is_root, result));
        }
    }
    result
}
