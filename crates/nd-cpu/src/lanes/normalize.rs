//! Giving each lane a mean of 0 and a deviation of 1.
//!
//! The variance is summed around a first guess at the mean, and so is the guess's own error. That keeps
//! the digits of data whose mean is far larger than its deviation.

use std::sync::atomic::{AtomicBool, Ordering};

use nd_buffer::internal::{Isa, Slot, Target, with_scratch};
use nd_buffer::{HostArray, vectorized};
use nd_core::{Result, bail, with_type};

use super::block::sum_columns;
use super::{Block, Columns, Lanes};
use crate::no_kernel;
use crate::number::Float;
use crate::reduce::RUN_LEN;
use crate::reduce::fold::{Sum, fold_long_run};
use crate::reduce::moments::sums_around;

/// Writes `(x - mean) / sqrt(variance + epsilon)` along `axis`, times a gain and plus a bias if they
/// are given. Those are contiguous vectors as long as the axis, in the dtype that `out` is computed as.
///
/// The result is of no use, and this gives `false`, if a sum under a root is not finite or is below
/// `least`.
pub fn normalize(
    x: &HostArray,
    axis: usize,
    gain_and_bias: Option<[&HostArray; 2]>,
    epsilon: f64,
    least: f64,
    out: Target<'_>,
) -> Result<bool> {
    let dtype = out.operand().dtype().computed_as();
    let (lanes, is_sound) = (Lanes::new(x.into(), axis, out)?, AtomicBool::new(true));
    if gain_and_bias.iter().flatten().any(|it| it.len() != x.shape()[axis]) {
        bail!(Shape, "the gain and the bias must be as long as the axis");
    }
    with_type!(float, dtype, T => {
        let affine = match gain_and_bias {
            Some([gain, bias]) => Some([gain.as_slice::<T>()?, bias.as_slice()?]),
            None => None,
        };
        let kernel = &Normalize { affine, epsilon, least, is_sound: &is_sound };
        lanes.run(Columns::Below(48), 60 * size_of::<T>(), |block| {
            with_scratch(|slots| match block.by_columns {
                true => vectorized!(simd => kernel.of_columns(simd, block, slots)),
                false => vectorized!(simd => kernel.of_rows(simd, block, slots)),
            });
            Ok(())
        })?;
    }, else return Err(no_kernel(dtype)));
    Ok(is_sound.into_inner())
}

struct Normalize<'a, T> {
    affine: Option<[&'a [T]; 2]>,
    epsilon: f64,
    least: f64,
    is_sound: &'a AtomicBool,
}

impl<T: Float> Normalize<'_, T> {
    /// The error of each guess and then each scale, from the sums of the deviations and then of their
    /// squares.
    #[inline(always)]
    fn factors<'a>(&self, sums: &[f64], len: usize, slot: &'a mut Slot) -> (&'a [T], &'a [T]) {
        let (count, mut is_sound) = (sums.len() / 2, true);
        let (errors, scales) = slot.as_slice_mut::<T>()[..2 * count].split_at_mut(count);
        let sums = sums[..count].iter().zip(&sums[count..]);
        for ((error, scale), (deviations, squares)) in errors.iter_mut().zip(&mut *scales).zip(sums)
        {
            let mean = deviations / len as f64;
            let spread = (squares - deviations * mean) * (1.0 / len as f64);
            let variance = if spread < 0.0 { 0.0 } else { spread } + self.epsilon;
            is_sound &= (variance >= self.least) & (variance < f64::INFINITY);
            (*error, *scale) = (T::of(mean), T::of(1.0 / variance.sqrt()));
        }
        if !is_sound {
            self.is_sound.store(false, Ordering::Relaxed);
        }
        (errors, scales)
    }

    #[inline(always)]
    fn of_rows<S: Isa>(&self, simd: S, mut block: Block<'_, T>, slots: &mut [Slot; 6]) {
        let ([guesses, sums, factors, ..], [_, len]) = (slots, block.size());
        for rows in block.groups() {
            let guesses = &mut guesses.as_slice_mut::<T>()[..rows.len()];
            for (guess, row) in guesses.iter_mut().zip(rows.clone()) {
                *guess = T::of(fold_long_run::<_, T, Sum>(simd, block.input(row)) / len as f64);
            }
            let sums = &mut sums.as_slice_mut::<f64>()[..2 * rows.len()];
            for (i, row) in rows.clone().enumerate() {
                let mut totals = (0.0, 0.0);
                for run in block.input(row).chunks(RUN_LEN) {
                    let (deviations, squares) = sums_around(simd, run, guesses[i]);
                    totals =
                        (totals.0 + deviations.cast::<f64>(), totals.1 + squares.cast::<f64>());
                }
                (sums[i], sums[rows.len() + i]) = totals;
            }
            let (errors, scales) = self.factors(sums, len, factors);
            for (i, row) in rows.enumerate() {
                let (values, guess, error, scale) =
                    (block.input(row), guesses[i], errors[i], scales[i]);
                let pairs = block.output(row).iter_mut().zip(values);
                if let Some([gain, bias]) = self.affine {
                    for ((y, &x), (&gain, &bias)) in pairs.zip(gain.iter().zip(bias)) {
                        *y = ((x - guess - error) * scale).fma(simd, gain, bias);
                    }
                } else {
                    for (y, &x) in pairs {
                        *y = (x - guess - error) * scale;
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn of_columns<S: Isa>(&self, simd: S, mut block: Block<'_, T>, slots: &mut [Slot; 6]) {
        let ([guesses, sums, factors, ..], [len, count]) = (slots, block.size());
        let guesses = &mut guesses.as_slice_mut::<T>()[..count];
        let sums = &mut sums.as_slice_mut::<f64>()[..2 * count];
        sum_columns(
            len,
            guesses,
            &mut sums[..count],
            #[inline(always)]
            |row, partials| {
                for (partial, &x) in partials.iter_mut().zip(block.input(row)) {
                    *partial = *partial + x;
                }
            },
        );
        for (guess, sum) in guesses.iter_mut().zip(&*sums) {
            *guess = T::of(sum * (1.0 / len as f64));
        }
        sum_columns(
            len,
            &mut factors.as_slice_mut::<T>()[..2 * count],
            sums,
            #[inline(always)]
            |row, partials| {
                let (deviations, squares) = partials.split_at_mut(count);
                let pairs = block.input(row).iter().zip(&*guesses);
                for ((sum, square), (&x, &guess)) in deviations.iter_mut().zip(squares).zip(pairs) {
                    (*sum, *square) =
                        (*sum + (x - guess), (x - guess).fma(simd, x - guess, *square));
                }
            },
        );
        let (errors, scales) = self.factors(sums, len, factors);
        for row in 0..len {
            let (gain, bias) = self.affine.map_or((T::ONE, T::ZERO), |it| (it[0][row], it[1][row]));
            let terms = block.input(row).iter().zip(&*guesses).zip(errors.iter().zip(scales));
            for (y, ((&x, &guess), (&error, &scale))) in block.output(row).iter_mut().zip(terms) {
                *y = ((x - guess - error) * scale).fma(simd, gain, bias);
            }
        }
    }
}
