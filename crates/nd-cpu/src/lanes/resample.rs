//! Resizing an axis: each new element is a weighted sum of a few old ones.

use fearless_simd::prelude::*;
use nd_buffer::internal::{Isa, Target};
use nd_buffer::{HostArray, vectorized};
use nd_core::{Result, bail, with_type};

use super::{Block, Columns, Lanes};
use crate::no_kernel;
use crate::number::Float;

/// Writes the sums along `axis`, whose elements come in pixels of `depth` that do not mix. `indices`
/// and `weights` are row-major `[taps, new pixels]`, of `i64` and of the dtype that `out` is computed as.
pub fn resample(
    x: &HostArray,
    axis: usize,
    depth: usize,
    indices: &HostArray,
    weights: &HostArray,
    out: Target<'_>,
) -> Result<()> {
    let sides = [x.layout(), out.operand().layout()];
    let (lanes, sources) = (Lanes::new(x.into(), axis, out)?, indices.as_slice::<i64>()?);
    let [old, new] = sides.map(|side| side.shape()[axis] / depth.max(1));
    let count = sources.len() / new.max(1);
    if count == 0
        || new * depth != sides[1].shape()[axis]
        || [indices, weights].iter().any(|table| table.shape() != [count, new])
        || sources.iter().any(|&index| index as u64 >= old as u64)
    {
        bail!(Shape, "the taps do not take {:?} to {:?}", sides[0].shape(), sides[1].shape());
    }
    with_type!(float, weights.dtype(), T => {
        let weights = weights.as_slice::<T>()?;
        lanes.run(Columns::Always, 200 + 50 * count, |mut block: Block<'_, T>| {
            vectorized!(simd => for pixel in 0..new {
                for part in 0..depth {
                    let tap = |tap: usize| (sources[tap * new + pixel] as usize * depth + part, weights[tap * new + pixel]);
                    let row = pixel * depth + part;
                    for first in (0..count - 1).step_by(2) {
                        add_taps(simd, &mut block, [tap(first), tap(first + 1)], first == 0, row);
                    }
                    if count % 2 == 1 {
                        add_taps(simd, &mut block, [tap(count - 1)], count == 1, row);
                    }
                }
            });
            Ok(())
        })
    }, else Err(no_kernel(weights.dtype())))
}

/// Adds rows of the input, times their weights, to a `row` of the output or to nothing.
#[inline(always)]
fn add_taps<S: Isa, T: Float, const N: usize>(
    simd: S,
    block: &mut Block<'_, T>,
    taps: [(usize, T); N],
    are_first: bool,
    row: usize,
) {
    let (lanes, [_, cols]) = (T::Line::<S>::LEN, block.size());
    let mut inputs = [block.input(taps[0].0); N];
    for i in 1..N {
        inputs[i] = block.input(taps[i].0);
    }
    let (out, whole) = (&mut block.output(row)[..cols], cols / lanes * lanes);
    // Most rows are one line long, which a loop that the compiler vectorises would leave to its tail.
    let mut at = 0;
    while at < whole {
        let mut sums = T::Line::<S>::from_slice(simd, &inputs[0][at..][..lanes]) * taps[0].1;
        for i in 1..N {
            sums += T::Line::<S>::from_slice(simd, &inputs[i][at..][..lanes]) * taps[i].1;
        }
        if !are_first {
            sums += T::Line::<S>::from_slice(simd, &out[at..][..lanes]);
        }
        sums.store_slice(&mut out[at..][..lanes]);
        at += lanes;
    }
    for at in whole..cols {
        let mut sum = inputs[0][at] * taps[0].1;
        for i in 1..N {
            sum = sum + inputs[i][at] * taps[i].1;
        }
        out[at] = if are_first { sum } else { sum + out[at] };
    }
}
