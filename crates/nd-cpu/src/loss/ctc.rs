//! The forward pass of connectionist temporal classification.

use nd_buffer::internal::threads_for;
use nd_buffer::{HostArray, HostArrayMut, vectorized};
use nd_core::{Result, bail, with_type};

use crate::number::Number;
use crate::pieces::for_each_piece;
use crate::{math, no_kernel};

/// Takes each example of `reached`, which is `[batch, 2 + states]`, through as many steps as its length.
/// `emitted` is `[batch, steps, states]`, and `jumps` is `[batch, states]`. All hold logarithms of
/// probabilities, and are row-major.
pub fn ctc_forward(
    emitted: &HostArray,
    jumps: &HostArray,
    lengths: &[i64],
    mut reached: HostArrayMut<'_>,
) -> Result<()> {
    let (batch, steps, count) = match *emitted.shape() {
        [batch, steps, count @ (1..)]
            if jumps.shape() == [batch, count]
                && reached.shape() == [batch, count + 2]
                && lengths.len() == batch =>
        {
            (batch, steps, count)
        }
        _ => bail!(Shape, "the states do not match {:?}", emitted.shape()),
    };
    with_type!(float, emitted.dtype(), T => {
        let (emitted, jumps) = (emitted.as_slice::<T>()?, jumps.as_slice::<T>()?);
        let examples = reached.as_slice_mut::<T>()?.chunks_mut(count + 2).take(batch);
        for_each_piece(examples, threads_for(2 * emitted.len()), |example, reached| {
            // Spare states at the end make whole vectors.
            let whole = count.next_multiple_of(16);
            let [mut last, mut next, mut costs] = [(); 3].map(|()| vec![T::LOWEST; whole + 2]);
            last[..count + 2].copy_from_slice(reached);
            costs[..count].copy_from_slice(&jumps[example * count..][..count]);
            let rows = emitted[example * steps * count..][..steps * count].chunks(count);
            for row in rows.take(lengths[example] as usize) {
                let sources = last[2..].iter().zip(&last[1..]).zip(last.iter().zip(&costs));
                let sums = next[2..].iter_mut().zip(sources);
                vectorized!(simd => for (sum, ((&stay, &step), (&skipped, &cost))) in sums {
                    // A finite shift keeps impossible states from giving NaN.
                    let jump = skipped + cost;
                    let shift = math::at_least(stay.greatest(step).greatest(jump), T::MIN);
                    let powers = math::exp_of_nonpositive(simd, stay - shift)
                        + math::exp_of_nonpositive(simd, step - shift)
                        + math::exp_of_nonpositive(simd, jump - shift);
                    *sum = math::ln(simd, powers) + shift;
                });
                next[2..].iter_mut().zip(row).for_each(|(sum, emitted)| *sum += emitted);
                (last, next) = (next, last);
            }
            reached.copy_from_slice(&last[..count + 2]);
        });
        Ok(())
    }, else Err(no_kernel(emitted.dtype())))
}
