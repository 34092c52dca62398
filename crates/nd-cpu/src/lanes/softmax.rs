//! Softmax and its logarithms. Subtracting a lane's greatest element keeps `exp` from overflowing.

use std::slice;

use nd_buffer::internal::{
    Input, Isa, Operand, Slot, Target, for_each_task, prefetch_beyond, threads_for, with_scratch,
};
use nd_buffer::{HostArray, vectorized};
use nd_core::{Order, Result, bail, with_type};

use super::block::sum_columns;
use super::{Block, Columns, Lanes};
use crate::number::Float;
use crate::reduce::fold::{Max, Same, Sum, fold_long_run, fold_run};
use crate::{math, no_kernel};

/// So many elements stay in the L1 cache between passes.
const GROUP_LEN: usize = 2048;
const GROUPS_A_TASK: usize = 16;
const PREFETCHED_LEN: usize = 128;

/// What is made of the powers of a lane and their sum.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Powers {
    /// Each over the sum.
    Shares,
    /// The logarithms of the shares.
    LogShares,
    /// One element: the logarithm of the sum.
    LogSum,
}

/// Writes `what` for each lane along `axis`. `out` holds floats.
pub fn powers(what: Powers, x: &HostArray, axis: usize, out: Target<'_>) -> Result<()> {
    let dtype = out.operand().dtype().computed_as();
    let lanes = Lanes::new(x.into(), axis, out)?;
    with_type!(float, dtype, T => {
        lanes.run::<T, T>(Columns::Below(64), 125 * size_of::<T>(), |block| {
            with_scratch(|slots| match block.by_columns {
                true => vectorized!(simd => of_columns(simd, what, block, slots)),
                false => vectorized!(simd => of_rows(simd, what, block, slots)),
            });
            Ok(())
        })
    }, else Err(no_kernel(dtype)))
}

/// Turns each sum into its inverse for shares, and otherwise into a logarithm.
#[inline(always)]
fn finish<S: Isa, T: Float>(simd: S, what: Powers, peaks: &[T], sums: &[f64], out: &mut [T]) {
    let triples = out.iter_mut().zip(sums).zip(peaks);
    if what == Powers::Shares {
        for ((out, sum), _) in triples {
            *out = T::of(1.0 / sum);
        }
        return;
    }
    for ((out, &sum), &peak) in triples {
        let logarithm = math::ln(simd, T::of(sum));
        let whole = if peak.magnitude() < T::HIGHEST { logarithm + peak } else { peak };
        *out = if what == Powers::LogSum { whole } else { logarithm };
    }
}

#[inline(always)]
fn of_rows<S: Isa, T: Float>(
    simd: S,
    what: Powers,
    mut block: Block<'_, T>,
    slots: &mut [Slot; 6],
) {
    let [peaks, sums, factors, spare, ..] = slots;
    let (sums, factors) = (sums.as_slice_mut::<f64>(), factors.as_slice_mut::<T>());
    for rows in block.groups() {
        let peaks = &mut peaks.as_slice_mut::<T>()[..rows.len()];
        for (peak, row) in peaks.iter_mut().zip(rows.clone()) {
            *peak = fold_run::<_, T, T, Max, Same>(simd, block.input(row));
        }
        for (i, row) in rows.clone().enumerate() {
            sums[i] = 0.0;
            for (number, run) in block.input(row).chunks(GROUP_LEN).enumerate() {
                let powers = match what {
                    Powers::Shares => &mut block.output(row)[number * GROUP_LEN..][..run.len()],
                    _ => &mut spare.as_slice_mut()[..run.len()],
                };
                write_powers(simd, run, peaks[i], powers);
                sums[i] += fold_run::<_, T, T, Sum, Same>(simd, powers).cast::<f64>();
            }
        }
        finish(simd, what, peaks, sums, factors);
        for ((row, &peak), &factor) in rows.zip(&*peaks).zip(&*factors) {
            let (values, out) = (block.input(row), block.output(row));
            match what {
                Powers::Shares => scale(out, factor),
                Powers::LogShares => {
                    for (y, &x) in out.iter_mut().zip(values) {
                        *y = x - peak - factor;
                    }
                }
                Powers::LogSum => out[0] = factor,
            }
        }
    }
}

/// The next row, and the room for its result, are fetched while this one's powers are worked out.
#[inline(always)]
fn write_powers<S: Isa, T: Float>(simd: S, run: &[T], peak: T, powers: &mut [T]) {
    for (values, powers) in run.chunks(PREFETCHED_LEN).zip(powers.chunks_mut(PREFETCHED_LEN)) {
        let bytes = PREFETCHED_LEN * size_of::<T>();
        prefetch_beyond(values.as_ptr().wrapping_add(2 * PREFETCHED_LEN), bytes);
        prefetch_beyond(powers.as_ptr(), bytes);
        for (power, &value) in powers.iter_mut().zip(values) {
            *power = math::exp_of_nonpositive(simd, value - peak);
        }
    }
}

#[inline(always)]
fn scale<T: Float>(row: &mut [T], factor: T) {
    for value in row {
        *value = *value * factor;
    }
}

#[inline(always)]
fn of_columns<S: Isa, T: Float>(
    simd: S,
    what: Powers,
    mut block: Block<'_, T>,
    slots: &mut [Slot; 6],
) {
    let ([peaks, sums, factors, spare, ..], [len, count]) = (slots, block.size());
    let (peaks, factors) =
        (&mut peaks.as_slice_mut()[..count], &mut factors.as_slice_mut()[..count]);
    let sums = &mut sums.as_slice_mut::<f64>()[..count];
    peaks.copy_from_slice(block.input(0));
    for row in 1..len {
        for (peak, &x) in peaks.iter_mut().zip(block.input(row)) {
            *peak = peak.greatest(x);
        }
    }
    sum_columns(
        len,
        factors,
        sums,
        #[inline(always)]
        |row, partials: &mut [T]| {
            let pairs = block.input(row).iter().zip(&*peaks);
            let powers =
                if what == Powers::Shares { block.output(row) } else { spare.as_slice_mut() };
            for ((power, partial), (&x, &peak)) in powers.iter_mut().zip(partials).zip(pairs) {
                *power = math::exp_of_nonpositive(simd, x - peak);
                *partial = *partial + *power;
            }
        },
    );
    finish(simd, what, peaks, sums, factors);
    if what == Powers::LogSum {
        return block.output(0).copy_from_slice(factors);
    }
    for row in 0..len {
        let (values, out) = (block.input(row), block.output(row));
        if what == Powers::Shares {
            for (y, &factor) in out.iter_mut().zip(&*factors) {
                *y = *y * factor;
            }
        } else {
            for ((y, &x), (&peak, &log)) in
                out.iter_mut().zip(values).zip(peaks.iter().zip(&*factors))
            {
                *y = x - peak - log;
            }
        }
    }
}

/// Writes the softmax of each row of `x`. In place, `out` must be row-major `f32` or `f64`.
pub fn softmax(x: Input<'_>, out: Target<'_>) -> Result<()> {
    if let Input::Array(x) = x {
        return powers(Powers::Shares, x, x.rank().saturating_sub(1), out);
    }
    let out = out.operand();
    if !out.layout().is_contiguous(Order::C) {
        bail!(Shape, "the rows must be row-major");
    }
    // SAFETY: `T` is the dtype, and `out` is a row-major target.
    with_type!(float, out.dtype(), T => unsafe { in_place::<T>(out) }, else return Err(no_kernel(out.dtype())));
    Ok(())
}

unsafe fn in_place<T: Float>(out: Operand<'_>) {
    let len = out.layout().len();
    let cols = out.layout().shape().last().map_or(1, |&cols| cols.max(1));
    let group_len = (GROUP_LEN / cols).max(1) * cols;
    let task_len = if cols > GROUP_LEN * GROUPS_A_TASK { cols } else { group_len * GROUPS_A_TASK };
    for_each_task(len.div_ceil(task_len), threads_for(len / 2), |task| {
        let (start, count) = (task * task_len, task_len.min(len - task * task_len));
        // SAFETY: the target is `len` contiguous elements, of which these are this task's.
        let part = unsafe { slice::from_raw_parts_mut(out.first().cast::<T>().add(start), count) };
        vectorized!(simd => for group in part.chunks_mut(group_len) {
            for row in group.chunks_exact_mut(cols) {
                let peak = fold_run::<_, T, T, Max, Same>(simd, row);
                for value in row {
                    *value = *value - peak;
                }
            }
            // One pass over the whole group fills the vectors even when rows are short.
            for value in group.iter_mut() {
                *value = math::exp_of_nonpositive(simd, *value);
            }
            for row in group.chunks_exact_mut(cols) {
                let sum = fold_long_run::<_, T, Sum>(simd, row);
                scale(row, T::of(1.0 / sum));
            }
        });
    });
}
