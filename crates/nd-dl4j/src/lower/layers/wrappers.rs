//! Layers that hold another.

use nd_core::Result;
use nd_ir::ops::{Binary, Reduction, channel_axis, first_spatial_axis};

use super::recurrent::check_whole_sequence;
use super::time::last_of;
use super::{Recipe, vertices};
use crate::config::{Combine, Layer};
use crate::lower::shapes::{check_batch, check_mask, check_rank_from};
use crate::lower::{Rule, Signal, on_signal};

pub(super) fn bidirectional(
    recipe: Recipe,
    [forward, backward]: [&Layer; 2],
    mode: Combine,
) -> Result<Rule> {
    let half = |prefix, layer| {
        Recipe { parameters: &recipe.parameters.after(prefix), ..recipe }.prepare_inner(layer)
    };
    let (forward, backward, channels) =
        (half('f', forward)?, half('b', backward)?, recipe.layer.channels);
    let time = first_spatial_axis(channels) as isize;
    Ok(on_signal(move |b, x| {
        check_whole_sequence(b)?;
        check_batch(b, x.values, 1, channels, None)?;
        let Signal { values: ahead, mask } = forward(b, x, &[])?;
        b.memory.take();
        let flipped = Signal {
            values: b.flip(x.values, time)?,
            mask: x.mask.map(|mask| b.flip(mask, -1)).transpose()?,
        };
        let mut back = backward(b, flipped, &[])?.values;
        if b.rank(back) == 3 {
            back = b.flip(back, time)?;
        }
        let values = match mode {
            Combine::Concat => b.concat(&[ahead, back], channel_axis(channels, b.rank(back)))?,
            _ => vertices::combine(b, &[ahead, back], mode)?,
        };
        Ok(Signal { values, mask })
    }))
}

pub(super) fn last_time_step(recipe: Recipe, layer: &Layer) -> Result<Rule> {
    let inner = Recipe { is_mask_forced: true, ..recipe }.prepare_inner(layer)?;
    let channels = recipe.layer.channels;
    Ok(on_signal(move |b, x| last_of(b, inner(b, x, &[])?, channels).map(Signal::from)))
}

/// Its mask goes no further, except to a wrapper around it.
pub(super) fn mask_zero(recipe: Recipe, layer: &Layer, filler: f64) -> Result<Rule> {
    let inner = Recipe { is_mask_forced: true, ..recipe }.prepare_inner(layer)?;
    let (channels, is_wrapped) = (recipe.layer.channels, recipe.is_mask_forced);
    // An embedding's layout is that of its result alone.
    let is_embedding = layer.class == "EmbeddingSequenceLayer";
    let channels = if is_embedding { Default::default() } else { channels };
    Ok(on_signal(move |b, Signal { values, .. }| {
        check_batch(b, values, 1, channels, None)?;
        let is_real = b.with_number(Binary::NotEqual, values, filler)?;
        let counts = b.reduce(Reduction::Any, is_real, &[channel_axis(channels, 3)], false)?;
        let result =
            inner(b, Signal { values, mask: Some(b.cast(counts, b.dtype(values))?) }, &[])?;
        Ok(Signal { mask: result.mask.filter(|_| is_wrapped), ..result })
    }))
}

pub(super) fn time_distributed(recipe: Recipe, layer: &Layer) -> Result<Rule> {
    let inner = recipe.prepare_inner(layer)?;
    let time = first_spatial_axis(recipe.layer.channels) as isize;
    Ok(on_signal(move |b, x| {
        check_rank_from(b, x.values, 3)?;
        let by_step = b.move_axis(x.values, time, 1)?;
        let shape = b.shape(by_step);
        let ((outer, example), count) = (shape.split_at(2), [&shape[0] * &shape[1]]);
        // DL4J orders the rows by example but their mask by step, and its models learned from that.
        let by_row = |mask| {
            check_mask(b, mask, outer)?;
            b.reshape(b.transpose(mask)?, &[count[0].clone(), 1.into()])
        };
        let rows = Signal {
            values: b.reshape(by_step, &[&count, example].concat())?,
            mask: x.mask.map(by_row).transpose()?,
        };
        let result = inner(b, rows, &[])?.values;
        check_rank_from(b, result, 2)?;
        let steps = b.reshape(result, &[outer, &b.shape(result)[1..]].concat())?;
        Ok(Signal { values: b.move_axis(steps, 1, time)?, ..x })
    }))
}
