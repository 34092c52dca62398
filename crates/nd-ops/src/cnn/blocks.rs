//! Moving blocks of pixels between space, the channels and the batch. These keep any dtype.

use nd_core::{Result, bail};

use super::Channels;
use super::frames::{framed, reframed, space_of};
use crate::debug::op;
use crate::{NdArray, PadMode};

/// One factor for each spatial axis of `x`, whose channels are last.
fn factors(x: &NdArray, given: &[usize]) -> Result<Vec<usize>> {
    let axes = space_of(x).len();
    match given {
        _ if given.contains(&0) => bail!(Value, "the factors {given:?} must be positive"),
        &[all] => Ok(vec![all; axes]),
        _ if given.len() == axes => Ok(given.into()),
        _ => bail!(Shape, "{given:?} does not match the spatial sizes {:?}", space_of(x)),
    }
}

fn product(factors: &[usize]) -> usize {
    factors.iter().fold(1, |all, &factor| all.saturating_mul(factor))
}

/// `[batch, blocks.., cells.., channels]`.
fn cut(x: &NdArray, block: &[usize]) -> Result<NdArray> {
    let (space, axes) = (space_of(x), block.len());
    if space.iter().zip(block).any(|(size, block)| !size.is_multiple_of(*block)) {
        bail!(Shape, "blocks of {block:?} do not divide the spatial sizes {space:?}");
    }
    let pairs = space.iter().zip(block).flat_map(|(size, &block)| [size / block, block]);
    let order = (0..2).flat_map(|kind| (0..axes).map(move |axis| 1 + 2 * axis + kind));
    x.reshape(framed(x.shape()[0], pairs, x.shape()[axes + 1]))?.permute(framed(
        0,
        order,
        2 * axes + 1,
    ))
}

/// Undoes [`cut`].
fn joined(x: &NdArray) -> Result<NdArray> {
    let (axes, shape) = (x.rank() / 2 - 1, x.shape());
    let order = (1..=axes).flat_map(|axis| [axis, axis + axes]);
    let space = (1..=axes).map(|axis| shape[axis] * shape[axis + axes]);
    x.permute(framed(0, order, 2 * axes + 1))?.reshape(framed(shape[0], space, shape[2 * axes + 1]))
}

/// The size of the axis that has the cells of a block, without them.
fn without_cells(size: usize, block: &[usize], name: &str) -> Result<usize> {
    if !size.is_multiple_of(product(block)) {
        bail!(Shape, "{size} {name} do not make whole blocks of {block:?}");
    }
    Ok(size / product(block))
}

/// Repeats each pixel so often along each spatial axis, or with one scale along all.
#[doc(alias("upsampling2d", "upsampling3d"))]
pub fn upsample(x: &NdArray, scales: &[usize], channels: Channels) -> Result<NdArray> {
    op("upsample", &[x], || {
        let x = channels.to_last(x)?;
        let (scales, (outer, depth)) = (factors(&x, scales)?, x.shape().split_at(x.rank() - 1));
        let pixels = x.reshape([outer, &vec![1; scales.len()], depth].concat())?;
        channels.restore(joined(&pixels.broadcast_to([outer, &scales, depth].concat())?)?)
    })
}

/// Makes one pixel of each square block. Its channels are those of the block's first cell, then of
/// the next in row-major order, and so on.
///
/// ```
/// # use nd_ops::{array, cnn::{self, Channels}};
/// let image = array![[[[1, 2], [3, 4]]]];
/// let deep = cnn::space_to_depth(&image, 2, Channels::First)?;
/// assert_eq!(deep, array![[[[1]], [[2]], [[3]], [[4]]]]);
/// assert_eq!(cnn::depth_to_space(&deep, 2, Channels::First)?, image);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[doc(alias = "spaceToDepth")]
pub fn space_to_depth(x: &NdArray, block: usize, channels: Channels) -> Result<NdArray> {
    op("space_to_depth", &[x], || {
        let x = channels.to_last(x)?;
        let blocks = cut(&x, &factors(&x, &[block])?)?;
        let (outer, inner) = blocks.shape().split_at(x.rank() - 1);
        channels.restore(blocks.reshape([outer, &[product(inner)]].concat())?)
    })
}

/// Undoes [`space_to_depth`].
#[doc(alias = "depthToSpace")]
pub fn depth_to_space(x: &NdArray, block: usize, channels: Channels) -> Result<NdArray> {
    op("depth_to_space", &[x], || {
        let x = channels.to_last(x)?;
        let (block, (outer, depth)) = (factors(&x, &[block])?, x.shape().split_at(x.rank() - 1));
        let depth = without_cells(depth[0], &block, "channels")?;
        channels.restore(joined(&x.reshape([outer, &block, &[depth]].concat())?)?)
    })
}

/// Pads each spatial axis with `(before, after)` zeros, and makes an example of each cell of a
/// block: first the whole batch for the first cell, then for the next in row-major order.
#[doc(alias = "spaceToBatch")]
pub fn space_to_batch(
    x: &NdArray,
    block: &[usize],
    padding: &[(usize, usize)],
    channels: Channels,
) -> Result<NdArray> {
    op("space_to_batch", &[x], || {
        let x = channels
            .to_last(x)?
            .pad(&[&[(0, 0)], padding, &[(0, 0)]].concat(), PadMode::constant(0))?;
        let (block, axes) = (factors(&x, block)?, x.rank() - 2);
        let blocks = cut(&x, &block)?;
        let cells_first: Vec<_> =
            (axes + 1..=2 * axes).chain(0..=axes).chain([2 * axes + 1]).collect();
        let shape = framed(
            product(&block) * x.shape()[0],
            blocks.shape()[1..=axes].to_vec(),
            x.shape()[axes + 1],
        );
        channels.restore(blocks.permute(cells_first)?.reshape(shape)?)
    })
}

/// Undoes [`space_to_batch`], and crops `(before, after)` from each spatial axis.
#[doc(alias = "batchToSpace")]
pub fn batch_to_space(
    x: &NdArray,
    block: &[usize],
    crops: &[(usize, usize)],
    channels: Channels,
) -> Result<NdArray> {
    op("batch_to_space", &[x], || {
        let x = channels.to_last(x)?;
        let (block, axes) = (factors(&x, block)?, x.rank() - 2);
        let batch = without_cells(x.shape()[0], &block, "examples")?;
        let cells_later: Vec<_> = (axes..=2 * axes).chain(0..axes).chain([2 * axes + 1]).collect();
        let whole = joined(
            &x.reshape([&block, &[batch][..], &x.shape()[1..]].concat())?.permute(cells_later)?,
        )?;
        let kept = |(&size, &(before, after)): (&usize, &(usize, usize))| {
            Some((before as isize, size.checked_sub(before)?.checked_sub(after)?))
        };
        match space_of(&whole).iter().zip(crops).map(kept).collect::<Option<Vec<_>>>() {
            Some(frames) if crops.len() == axes => {
                channels.restore(reframed(&whole, frames.into_iter(), 0)?)
            }
            _ => bail!(
                Shape,
                "the crops {crops:?} do not fit the spatial sizes {:?}",
                space_of(&whole)
            ),
        }
    })
}
