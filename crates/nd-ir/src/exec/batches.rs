//! Running a model on a few of its examples at a time, so that its memory stays small.

use std::ops::Range;

use nd_core::{Result, bail, s};
use nd_ops::{Device, NdArray};

/// What a batch may hold of the inputs. The layers make tens of times as much of it.
const BATCH_ELEMENTS: usize = 1 << 20;
/// Fewer examples would read the weights too often, and more are no faster.
const BATCH_SIZES: (usize, usize) = (4, 256);

/// The size of a batch, for `count` examples of `elements` in all. The batches come out about
/// equal, so that the last is not one of a few examples.
pub fn batch_size(count: usize, elements: usize) -> usize {
    let each = elements.div_ceil(count.max(1)).max(1);
    let most = (BATCH_ELEMENTS / each).clamp(BATCH_SIZES.0, BATCH_SIZES.1);
    count.div_ceil(count.div_ceil(most).max(1)).max(1)
}

/// Calls `run` with each `size` of `count` examples, and joins each of its results along axis 0,
/// on the processor.
///
/// # Errors
/// If `run` fails, or its results do not have a row for each example.
pub fn in_batches(
    count: usize,
    size: usize,
    mut run: impl FnMut(Range<usize>) -> Result<Vec<NdArray>>,
) -> Result<Vec<NdArray>> {
    let mut whole: Vec<NdArray> = Vec::new();
    for start in (0..count).step_by(size) {
        let rows = start..count.min(start.saturating_add(size));
        for (index, part) in run(rows.clone())?.into_iter().enumerate() {
            let example = part.shape().get(1..).unwrap_or_default();
            if start == 0 {
                whole.push(NdArray::zeros([&[count], example].concat(), part.dtype())?);
            }
            let mut place = whole[index].slice_mut(s![rows.clone()])?;
            if place.shape() != part.shape() {
                bail!(Shape, "a batch gave the shape {:?}, not {:?}", part.shape(), place.shape());
            }
            place.assign(part.to(Device::CPU)?)?;
        }
    }
    Ok(whole)
}
