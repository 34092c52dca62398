//! Moving the cells of blocks between the batch and any number of axes after it.

use nd_core::{Result, SliceItem, bail, error};
use nd_ops::{NdArray, PadMode};

type Widths = [(usize, usize)];

pub(super) fn space_to_batch(x: &NdArray, block: &[usize], padding: &Widths) -> Result<NdArray> {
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

pub(super) fn batch_to_space(x: &NdArray, block: &[usize], crops: &Widths) -> Result<NdArray> {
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
