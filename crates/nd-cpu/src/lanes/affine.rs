//! Shifting and scaling by the place along an axis, as batch normalization does.

use nd_buffer::internal::Target;
use nd_buffer::{HostArray, vectorized};
use nd_core::{Result, bail, with_type};

use super::{Block, Columns, Lanes};
use crate::no_kernel;

/// Writes `(x - mean) scale + bias`. The three `terms` are contiguous vectors as long as the axis, in the
/// dtype that `out` is computed as.
pub fn affine(x: &HostArray, axis: usize, terms: [&HostArray; 3], out: Target<'_>) -> Result<()> {
    let (lanes, [means, scales, biases]) = (Lanes::new(x.into(), axis, out)?, terms);
    if terms.iter().any(|term| term.len() != x.shape()[axis]) {
        bail!(Shape, "the terms must be as long as the axis");
    }
    with_type!(float, means.dtype(), T => {
        let [means, scales, biases]: [&[T]; 3] = [means.as_slice()?, scales.as_slice()?, biases.as_slice()?];
        lanes.run(Columns::Below(16), 50 * size_of::<T>(), |mut block: Block<'_, T>| {
            vectorized!(_simd => for row in 0..block.size()[0] {
                let (values, by_columns) = (block.input(row), block.by_columns);
                let pairs = block.output(row).iter_mut().zip(values);
                if by_columns {
                    let (mean, scale, bias) = (means[row], scales[row], biases[row]);
                    for (y, x) in pairs {
                        *y = (x - mean) * scale + bias;
                    }
                } else {
                    for ((y, x), ((mean, scale), bias)) in pairs.zip(means.iter().zip(scales).zip(biases)) {
                        *y = (x - mean) * scale + bias;
                    }
                }
            });
            Ok(())
        })
    }, else Err(no_kernel(means.dtype())))
}
