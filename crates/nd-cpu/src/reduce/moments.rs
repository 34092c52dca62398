//! Variance in one pass over memory: sums around a guess at each tile's mean, and then Chan's rule
//! to join tiles.

use std::marker::PhantomData;

use bytemuck::Pod;
use fearless_simd::prelude::*;
use nd_buffer::internal::{Isa, Slot, prefetch_beyond};

use super::fold::{Same, Sum, fold_columns, fold_run};
use super::{Reduction, Rows};
use crate::number::Float;

const SAMPLE_LEN: usize = 64;

/// The partial result is the sum of squared deviations, and the mean.
pub(super) struct Moments<T, M>(PhantomData<(T, M)>);

/// A mean with more digits than the data. Joining tiles takes the differences of their means, which
/// would otherwise be mostly rounding where the mean is far larger than the deviation.
pub(super) trait Mean: Pod {
    fn new(guess: f64, error: f64) -> Self;
    fn minus(self, other: Self) -> f64;
    fn plus(self, step: f64) -> Self;
}

impl Mean for f64 {
    #[inline(always)]
    fn new(guess: f64, error: f64) -> Self {
        guess + error
    }

    #[inline(always)]
    fn minus(self, other: Self) -> f64 {
        self - other
    }

    #[inline(always)]
    fn plus(self, step: f64) -> Self {
        self + step
    }
}

/// The guess and its error, which are never added.
impl Mean for [f64; 2] {
    #[inline(always)]
    fn new(guess: f64, error: f64) -> Self {
        [guess, error]
    }

    #[inline(always)]
    fn minus(self, other: Self) -> f64 {
        (self[0] - other[0]) + (self[1] - other[1])
    }

    #[inline(always)]
    fn plus(self, step: f64) -> Self {
        [self[0], self[1] + step]
    }
}

/// Corrects sums taken around `guess`, which is the mean only up to rounding.
#[inline(always)]
fn corrected<T: Float, M: Mean>(guess: T, deviations: T, squares: T, count: usize) -> (f64, M) {
    let (deviations, squares) = (deviations.cast::<f64>(), squares.cast::<f64>());
    let error = deviations / count as f64;
    let spread = squares - deviations * error;
    (if spread < 0.0 { 0.0 } else { spread }, M::new(guess.cast(), error))
}

/// The sum of the differences from `guess`, and of their squares.
#[inline(always)]
pub(crate) fn sums_around<S: Isa, T: Float>(simd: S, run: &[T], guess: T) -> (T, T) {
    let lanes = T::Line::<S>::LEN;
    let (zero, guesses) = (T::Line::<S>::splat(simd, T::ZERO), T::Line::<S>::splat(simd, guess));
    let (mut deviations, mut squares) = ([zero; 2], [zero; 2]);
    let mut pairs = run.chunks_exact(2 * lanes);
    for pair in &mut pairs {
        prefetch_beyond(pair.as_ptr(), size_of_val(pair));
        for i in 0..2 {
            let deviation = T::Line::<S>::from_slice(simd, &pair[i * lanes..][..lanes]) - guesses;
            deviations[i] += deviation;
            squares[i] += deviation * deviation;
        }
    }
    let mut sums =
        ((deviations[0] + deviations[1]).reduce_sum(), (squares[0] + squares[1]).reduce_sum());
    for &value in pairs.remainder() {
        sums = (sums.0 + (value - guess), sums.1 + (value - guess) * (value - guess));
    }
    sums
}

impl<T: Float, M: Mean> Reduction for Moments<T, M> {
    type Input = T;
    type Value = f64;
    type Extra = M;

    #[inline(always)]
    fn of_run<S: Isa>(simd: S, run: &[T]) -> (f64, M) {
        let sample = &run[..run.len().min(SAMPLE_LEN)];
        let mut guess = fold_run::<_, T, T, Sum, Same>(simd, sample) / T::of(sample.len() as f64);
        let (mut deviations, mut squares) = sums_around(simd, run, guess);
        // A guess that is off by half a deviation would cost digits, so then it is done again.
        if deviations * deviations * T::of(4.0) > squares * T::of(run.len() as f64) {
            guess = guess + deviations / T::of(run.len() as f64);
            (deviations, squares) = sums_around(simd, run, guess);
        }
        corrected(guess, deviations, squares, run.len())
    }

    #[inline(always)]
    fn of_columns<S: Isa>(
        _: S,
        rows: Rows<'_, T>,
        (spreads, means): (&mut [f64], &mut [M]),
        [first, second]: &mut [Slot; 2],
    ) {
        let len = spreads.len();
        let guesses = &mut first.as_slice_mut::<T>()[..len];
        fold_columns::<T, T, Sum, Same>(rows, guesses);
        for guess in guesses.iter_mut() {
            *guess = *guess / T::of(rows.count() as f64);
        }
        let sums = &mut second.as_slice_mut::<T>()[..2 * len];
        sums.fill(T::ZERO);
        let (deviations, squares) = sums.split_at_mut(len);
        for row in 0..rows.count() {
            let row = &rows.get(row)[..len];
            for i in 0..len {
                let deviation = row[i] - guesses[i];
                deviations[i] = deviations[i] + deviation;
                squares[i] = squares[i] + deviation * deviation;
            }
        }
        for i in 0..len {
            (spreads[i], means[i]) = corrected(guesses[i], deviations[i], squares[i], rows.count());
        }
    }

    #[inline(always)]
    fn merge(earlier: (f64, M), later: (f64, M), counts: [usize; 2]) -> (f64, M) {
        let later_share = counts[1] as f64 / (counts[0] + counts[1]) as f64;
        let gap = later.1.minus(earlier.1);
        let between = gap * gap * (counts[0] as f64 * later_share);
        (earlier.0 + (later.0 + between), earlier.1.plus(gap * later_share))
    }
}
