//! Linear interpolation between points.

use nd_buffer::internal::threads_for;

use crate::pieces::for_each_piece;
use crate::sort::search::{BATCH_LEN, TASK_LEN, last_passing};

/// Writes, for each of `x`, the height of the line through the points `(xp[i], fp[i])`. There is at
/// least one point, and `xp` ascends.
pub fn interp(x: &[f64], xp: &[f64], fp: &[f64], out: &mut [f64]) {
    let threads = threads_for(x.len().saturating_mul(2 + xp.len().ilog2() as usize / 2));
    let tasks = out.chunks_mut(TASK_LEN).zip(x.chunks(TASK_LEN));
    for_each_piece(tasks, threads, |_, (out, x)| {
        let mut last = 0;
        for (out, x) in out.chunks_mut(BATCH_LEN).zip(x.chunks(BATCH_LEN)) {
            // Positions often come in order, and then lie just after the last one.
            let near = &xp[last..xp.len().min(last + 4 * BATCH_LEN)];
            let span = near[0]..near[near.len() - 1];
            let (first, known) = match x.iter().all(|x| span.contains(x)) {
                true => (last, near),
                false => (0, xp),
            };
            let starts = last_passing(known, x, |known, x| known <= x);
            for ((out, &x), start) in out.iter_mut().zip(x).zip(starts) {
                last = first + start;
                *out = height(x, &xp[last..], &fp[last..]);
            }
        }
    });
}

/// The height at `x`, which is before the second point, if there is one.
#[inline(always)]
fn height(x: f64, xp: &[f64], fp: &[f64]) -> f64 {
    match (xp, fp) {
        (&[x0, x1, ..], &[f0, f1, ..]) if x > x0 => {
            let slope = (f1 - f0) / (x1 - x0);
            let height = slope * (x - x0) + f0;
            // From an infinite end only the way back from the other end gives a number.
            match height.is_nan() {
                false => height,
                true if f0 == f1 => f0,
                true => slope * (x - x1) + f1,
            }
        }
        _ if x.is_nan() => x,
        _ => fp[0],
    }
}
