//! The shifted QR iterations that make a tridiagonal or a bidiagonal matrix diagonal.
//!
//! Both take elements of about 1 at most. They work in `f64`, which is as fast for single numbers,
//! and stop at the precision of the vectors.

use std::ops::Range;

use nd_core::Result;

use super::matrix::Float;
use super::no_convergence;
use super::reduction::Diagonals;
use super::rotations::Rotated;

/// A side element below this counts as 0, so that no square underflows.
const NEGLIGIBLE: f64 = 1e-100;
/// A block that has not split after this many sweeps gives up on the digits of its small values.
const PATIENCE: usize = 12;

/// The cosine and sine that turn `(x, y)` into `(length, 0)`, and that length.
#[inline(always)]
fn givens(x: f64, y: f64) -> (f64, f64, f64) {
    let square = x * x + y * y;
    if square < 1e-280 {
        return givens_of_tiny(x, y);
    }
    let length = square.sqrt();
    (x / length, y / length, length)
}

#[cold]
fn givens_of_tiny(x: f64, y: f64) -> (f64, f64, f64) {
    const GAIN: f64 = 1e200;
    if y == 0.0 {
        return (1.0, 0.0, x);
    }
    let (cos, sin, length) = givens(x * GAIN, y * GAIN);
    (cos, sin, length / GAIN)
}

/// Wilkinson's shift: the eigenvalue of a symmetric 2 by 2 matrix that is nearer to its `last`.
fn shift(first: f64, side: f64, last: f64) -> f64 {
    let gap = (first - last) / 2.0;
    let divisor = gap + gap.hypot(side).copysign(gap);
    if divisor == 0.0 { last } else { last - side * (side / divisor) }
}

fn greatest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, x| if x.abs() > most { x.abs() } else { most })
}

/// Calls `sweep` on the last block whose side diagonal has no negligible element, until there is
/// none. It is given the block's two diagonals, and the place of the side one.
fn deflate<T: Float>(
    Diagonals { main, side }: &mut Diagonals,
    mut sweep: impl FnMut(&mut [f64], &mut [f64], Range<usize>),
) -> Result<()> {
    let half_epsilon = 0.5 / (1u64 << T::MANTISSA_BITS) as f64;
    let (mut end, mut sweeps_left) = (side.len(), 30 * main.len() + 100);
    let (mut last_block, mut repeats, mut floor) = (0..0, 0, NEGLIGIBLE);
    while end > 0 {
        let is_negligible =
            |i: usize| side[i].abs() <= half_epsilon * (main[i].abs() + main[i + 1].abs()) + floor;
        let start = (0..end).rev().find(|&i| is_negligible(i)).map_or(0, |i| i + 1);
        if start > 0 {
            side[start - 1] = 0.0;
        }
        if start == end {
            (end, floor) = (end - 1, NEGLIGIBLE);
            continue;
        }
        sweeps_left = sweeps_left.checked_sub(1).ok_or_else(|| no_convergence(()))?;
        let (main, side) = (&mut main[start..=end], &mut side[start..end]);
        repeats = if last_block == (start..end) { repeats + 1 } else { 0 };
        floor = NEGLIGIBLE;
        if repeats >= PATIENCE {
            floor += 4.0 * half_epsilon * greatest(main).max(greatest(side));
        }
        last_block = start..end;
        sweep(main, side, start..end);
    }
    Ok(())
}

/// Leaves the eigenvalues on the main diagonal, in any order.
pub(super) fn tridiagonal<T: Float>(
    matrix: &mut Diagonals,
    vectors: &mut Rotated<'_, T>,
) -> Result<()> {
    deflate::<T>(matrix, |main, side, place| {
        let last = side.len();
        let (mut x, mut bulge) =
            (main[0] - shift(main[last - 1], side[last - 1], main[last]), side[0]);
        for (i, rotation) in vectors.sweep(place).iter_mut().enumerate() {
            let (cos, sin, length) = givens(x, bulge);
            *rotation = [T::of(cos), T::of(sin)];
            if i > 0 {
                side[i - 1] = length;
            }
            let mixed = (main[i + 1] - main[i]) * sin + 2.0 * side[i] * cos;
            (main[i], main[i + 1]) = (main[i] + sin * mixed, main[i + 1] - sin * mixed);
            x = cos * mixed - side[i];
            if i + 1 < last {
                (bulge, side[i + 1]) = (sin * side[i + 1], cos * side[i + 1]);
            }
        }
        side[last - 1] = x;
    })
}

/// Leaves the singular values on the main diagonal, in any order and with any signs.
pub(super) fn bidiagonal<T: Float>(
    matrix: &mut Diagonals,
    [u, v]: &mut [Rotated<'_, T>; 2],
) -> Result<()> {
    deflate::<T>(matrix, |main, side, place| {
        let rotations = u.sweep(place.clone()).iter_mut().zip(v.sweep(place));
        let lost = f64::EPSILON * greatest(main).max(greatest(side));
        match main.iter().any(|x| x.abs() <= lost) {
            true => sweep_without_shift(main, side, rotations),
            false => sweep_with_shift(main, side, rotations),
        }
    })
}

/// Golub and Kahan's.
fn sweep_with_shift<'a, T: Float>(
    main: &mut [f64],
    side: &mut [f64],
    rotations: impl Iterator<Item = (&'a mut [T; 2], &'a mut [T; 2])>,
) {
    let last = side.len();
    let (before, corner, above) =
        (main[last - 1], side[last - 1], if last > 1 { side[last - 2] } else { 0.0 });
    let square = shift(
        before * before + above * above,
        before * corner,
        main[last] * main[last] + corner * corner,
    );
    let (mut x, mut bulge) = (main[0] - square / main[0], side[0]);
    for (i, (left, right)) in rotations.enumerate() {
        let (cos, sin, length) = givens(x, bulge);
        *right = [T::of(cos), T::of(sin)];
        if i > 0 {
            side[i - 1] = length;
        }
        let (beside, next) = (cos * side[i] - sin * main[i], cos * main[i + 1]);
        let (cos, sin, length) = givens(cos * main[i] + sin * side[i], sin * main[i + 1]);
        *left = [T::of(cos), T::of(sin)];
        (main[i], x, main[i + 1]) = (length, cos * beside + sin * next, cos * next - sin * beside);
        if i + 1 < last {
            (bulge, side[i + 1]) = (sin * side[i + 1], cos * side[i + 1]);
        }
    }
    side[last - 1] = x;
}

/// Demmel and Kahan's. It subtracts nothing, so tiny values keep their digits, and it moves a 0 on
/// the main diagonal to the end.
fn sweep_without_shift<'a, T: Float>(
    main: &mut [f64],
    side: &mut [f64],
    rotations: impl Iterator<Item = (&'a mut [T; 2], &'a mut [T; 2])>,
) {
    let (last, mut right_cos, mut left_cos, mut left_sin) = (side.len(), 1.0, 1.0, 0.0);
    for (i, (left, right)) in rotations.enumerate() {
        let (cos, sin, length) = givens(main[i] * right_cos, side[i]);
        if i > 0 {
            side[i - 1] = left_sin * length;
        }
        (left_cos, left_sin, main[i]) = givens(left_cos * length, main[i + 1] * sin);
        (*right, *left, right_cos) =
            ([T::of(cos), T::of(sin)], [T::of(left_cos), T::of(left_sin)], cos);
    }
    let end = main[last] * right_cos;
    (main[last], side[last - 1]) = (end * left_cos, end * left_sin);
}
