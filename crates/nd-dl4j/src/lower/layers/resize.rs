//! Layers that only move, repeat, add or drop pixels.

use nd_core::bail;
use nd_ir::ops::{Spatial, first_spatial_axis};
use nd_ops::cnn::Channels;

use crate::lower::shapes::{check_batch, with_channels_last};
use crate::lower::{Rule, on_values};

pub(super) fn upsample(scales: Vec<usize>, channels: Channels) -> Rule {
    on_values(move |b, x| {
        check_batch(b, x, scales.len(), channels, None)?;
        b.add(Spatial::Upsample { scales: scales.clone(), channels }, &[x])
    })
}

pub(super) fn pad(widths: &[(usize, usize)], channels: Channels) -> Rule {
    let all = [&[(0, 0)], widths, &[(0, 0)]].concat();
    on_values(move |b, x| {
        check_batch(b, x, all.len() - 2, channels, None)?;
        with_channels_last(b, x, channels, |x| b.pad(x, &all))
    })
}

pub(super) fn crop(widths: Vec<(usize, usize)>, channels: Channels) -> Rule {
    on_values(move |b, mut x| {
        check_batch(b, x, widths.len(), channels, None)?;
        let shape = b.shape(x);
        for (axis, &(before, after)) in (first_spatial_axis(channels)..).zip(&widths) {
            let left = &shape[axis] - before - after;
            if !b.assume_at_least(&left, 1) {
                bail!(Shape, "expected more than the {widths:?} that it crops, but got {shape:?}");
            }
            x = b.narrow(x, axis, before.into(), left)?;
        }
        Ok(x)
    })
}

pub(super) fn space_to_depth(block: usize, channels: Channels) -> Rule {
    on_values(move |b, x| {
        check_batch(b, x, 2, channels, None)?;
        b.add(Spatial::SpaceToDepth { block, channels }, &[x])
    })
}

pub(super) fn space_to_batch(
    block: Vec<usize>,
    padding: Vec<(usize, usize)>,
    channels: Channels,
) -> Rule {
    on_values(move |b, x| {
        check_batch(b, x, 2, channels, None)?;
        with_channels_last(b, x, channels, |x| b.space_to_batch(x, &block, &padding))
    })
}
