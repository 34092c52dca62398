//! The ops that resize images, or move their pixels between axes.

use nd_core::{DType, Result, SliceItem, bail, error};
use nd_ops::cnn::{self, Channels};
use nd_ops::image::{Filter, Grid};
use nd_ops::{NdArray, PadMode};

use super::settings::{pairs, sizes};
use super::{Cost, Rules, channel_axis, first_spatial_axis, take};
use crate::Dim;
use crate::fact::{Facts, unknown};

#[derive(Clone, Debug)]
pub enum Spatial {
    /// x, with its channels last; the new sizes.
    Resize {
        filter: Filter,
        grid: Grid,
    },
    /// Repeats each pixel so often along each spatial axis.
    Upsample {
        scales: Vec<usize>,
        channels: Channels,
    },
    /// x, block, padding of `[axes, 2]`.
    SpaceToBatch,
    /// x, block, crops of `[axes, 2]`.
    BatchToSpace,
    SpaceToDepth {
        block: usize,
        channels: Channels,
    },
    DepthToSpace {
        block: usize,
        channels: Channels,
    },
}

impl Rules for Spatial {
    fn dtype(&self, inputs: Facts<'_>) -> Option<DType> {
        match self {
            Self::Resize { filter: Filter::Linear, .. } => Some(DType::F32),
            Self::Resize { .. }
            | Self::Upsample { .. }
            | Self::SpaceToBatch
            | Self::BatchToSpace
            | Self::SpaceToDepth { .. }
            | Self::DepthToSpace { .. } => inputs.dtype(0),
        }
    }

    fn shape(&self, inputs: Facts<'_>) -> Result<Vec<Dim>> {
        let mut x = inputs.shape(0)?.to_vec();
        let whole = x.clone();
        let divided = |size: &Dim, by: &Dim| match size.fixed().zip(by.fixed()) {
            Some((size, by)) if !size.is_multiple_of(by) => {
                bail!(Shape, "blocks of {by} do not divide the size {size} in {whole:?}")
            }
            _ => Ok(size.div(by)),
        };
        match *self {
            Self::Resize { .. } => {
                x = inputs.shape_of_rank(0, 4)?;
                x.splice(1..3, inputs.list(1)?);
            }
            Self::Upsample { ref scales, channels } => {
                let space = x.iter_mut().skip(first_spatial_axis(channels));
                space.zip(scales).for_each(|(size, &scale)| *size = &*size * scale);
            }
            Self::SpaceToBatch | Self::BatchToSpace => {
                let (batch, space) = x.split_first_mut().ok_or_else(unknown)?;
                let blocks = inputs.list(1)?.into_iter().zip(inputs.pairs(2)?);
                for (size, (block, [before, after])) in space.iter_mut().zip(blocks) {
                    (*batch, *size) = match self {
                        Self::SpaceToBatch => {
                            (&*batch * &block, divided(&(before + after + &*size), &block)?)
                        }
                        _ => (divided(batch, &block)?, block * &*size - before - after),
                    };
                }
            }
            Self::SpaceToDepth { block, channels } | Self::DepthToSpace { block, channels } => {
                let (depth, block) = (channel_axis(channels, 4), block.into());
                x = inputs.shape_of_rank(0, 4)?;
                for axis in (1..4).filter(|&axis| axis != depth) {
                    let is_to_depth = matches!(self, Self::SpaceToDepth { .. });
                    let (from, to) = if is_to_depth { (axis, depth) } else { (depth, axis) };
                    (x[from], x[to]) = (divided(&x[from], &block)?, &x[to] * &block);
                }
            }
        }
        Ok(x)
    }

    fn is_setting(&self, index: usize, _: usize) -> bool {
        index > 0
    }

    fn mixes(&self, _: Facts<'_>, _: usize, axis: usize) -> bool {
        axis > 0
    }

    fn cost(&self, _: &[NdArray], _: &[usize]) -> Cost {
        Cost::PLAIN
    }

    fn eval(&self, inputs: &[NdArray]) -> Result<NdArray> {
        let only = || take(inputs).map(|[x]| x);
        let blocks = || take(inputs).and_then(|[x, it, edges]| Ok((x, sizes(it)?, pairs(edges)?)));
        match *self {
            Self::Resize { filter, grid } => {
                take(inputs).and_then(|[x, new]| resize(x, &sizes(new)?, filter, grid))
            }
            Self::Upsample { ref scales, channels } => cnn::upsample(only()?, scales, channels),
            Self::SpaceToBatch => {
                blocks().and_then(|(x, it, edges)| space_to_batch(x, &it, &edges))
            }
            Self::BatchToSpace => {
                blocks().and_then(|(x, it, edges)| batch_to_space(x, &it, &edges))
            }
            Self::SpaceToDepth { block, channels } => cnn::space_to_depth(only()?, block, channels),
            Self::DepthToSpace { block, channels } => cnn::depth_to_space(only()?, block, channels),
        }
    }
}

/// TensorFlow and SameDiff work out a pixel's place in `f32`. Along a long axis its rounding decides
/// which pixel is the nearest, so the exact places of [`nd_ops::image::Resize`] would not do.
fn resize(x: &NdArray, sizes: &[usize], filter: Filter, grid: Grid) -> Result<NdArray> {
    let (&[_, height @ (1..), width @ (1..), _], &[new_height @ (1..), new_width @ (1..)]) =
        (x.shape(), sizes)
    else {
        bail!(Shape, "cannot resize images of shape {:?} to {sizes:?}", x.shape());
    };
    // Shrinking first keeps what lies in between small.
    let mut axes = [(2, width, new_width), (1, height, new_height)];
    axes.sort_by_key(|&(_, old, new)| new > old);
    let mut x = x.clone();
    for (axis, old, new) in axes {
        let scale = match grid {
            Grid::Corners if new > 1 => (old - 1) as f32 / (new - 1) as f32,
            _ => old as f32 / new as f32,
        };
        let half = if grid == Grid::Centers { 0.5 } else { 0.0 };
        let places = NdArray::arange(0, new, 1, DType::F32)?.try_add(half)?.try_mul(scale)?;
        let places = places.to(x.device())?;
        let pixels = |places: NdArray| x.take(&places.cast(DType::I64)?.clip(0, old - 1)?, axis);
        x = match (filter, grid) {
            (Filter::Nearest, Grid::Corners) => pixels(places.round()?)?,
            (Filter::Nearest, _) => pixels(places.floor()?)?,
            _ => {
                let places = places.try_sub(half)?;
                let low = pixels(places.floor()?)?.cast(DType::F32)?;
                let high = pixels(places.ceil()?)?.cast(DType::F32)?;
                let shares = places.try_sub(places.floor()?)?.reshape(&[new, 1, 1][..4 - axis])?;
                ((high.lazy() - &low) * shares + low).eval()?
            }
        };
    }
    Ok(x)
}

type Widths = [(usize, usize)];

fn space_to_batch(x: &NdArray, block: &[usize], padding: &Widths) -> Result<NdArray> {
    let (cells, axes) = (cell_count(x, block, padding)?, block.len());
    let widths = [&[(0, 0)], padding, &vec![(0, 0); x.rank() - 1 - axes]].concat();
    let x = x.pad(&widths, PadMode::constant(0))?;
    let (batch, (space, rest)) = (x.shape()[0], x.shape()[1..].split_at(axes));
    if space.iter().zip(block).any(|(size, &block)| !size.is_multiple_of(block)) {
        bail!(Shape, "blocks of {block:?} do not divide the spatial sizes {space:?}");
    }
    let counts: Vec<_> = space.iter().zip(block).map(|(size, block)| size / block).collect();
    let cut: Vec<_> =
        counts.iter().zip(block).flat_map(|(&count, &block)| [count, block]).collect();
    let cut = x.reshape([&[batch], &cut[..], &[rest.iter().product()]].concat())?;
    let within = (1..=axes).map(|axis| 2 * axis);
    let order = within.chain([0]).chain((0..=axes).map(|axis| 2 * axis + 1));
    let shape = [&[batch.saturating_mul(cells)], &counts[..], rest].concat();
    cut.permute(order.collect::<Vec<_>>())?.reshape(shape)
}

fn batch_to_space(x: &NdArray, block: &[usize], crops: &Widths) -> Result<NdArray> {
    let (cells, axes) = (cell_count(x, block, crops)?, block.len());
    if !x.shape()[0].is_multiple_of(cells) {
        bail!(Shape, "{} examples do not make whole blocks of {block:?}", x.shape()[0]);
    }
    let (batch, (counts, rest)) = (x.shape()[0] / cells, x.shape()[1..].split_at(axes));
    let cut = x.reshape([block, &[batch], counts, &[rest.iter().product()]].concat())?;
    let pairs = (0..axes).flat_map(|axis| [axes + 1 + axis, axis]);
    let order: Vec<_> = [axes].into_iter().chain(pairs).chain([2 * axes + 1]).collect();
    let space: Vec<_> =
        counts.iter().zip(block).map(|(n, &block)| n.saturating_mul(block)).collect();
    let mut items = vec![SliceItem::from(..)];
    for (&size, &(before, after)) in space.iter().zip(crops) {
        let end = size.checked_sub(after).filter(|&end| before <= end);
        let too_wide =
            || error!(Shape, "the crops {crops:?} do not fit the spatial sizes {space:?}");
        items.push((before..end.ok_or_else(too_wide)?).into());
    }
    cut.permute(order)?.reshape([&[batch], &space[..], rest].concat())?.slice(&items)
}

fn cell_count(x: &NdArray, block: &[usize], edges: &Widths) -> Result<usize> {
    if block.contains(&0) || block.len() >= x.rank() || edges.len() != block.len() {
        bail!(Shape, "blocks of {block:?} with the edges {edges:?} do not fit {:?}", x.shape());
    }
    Ok(block.iter().fold(1, |cells, &size| size.saturating_mul(cells)))
}
