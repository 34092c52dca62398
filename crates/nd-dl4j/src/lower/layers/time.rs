//! Making, ending and reversing sequences.

use nd_core::{DType, Result, UnaryOp};
use nd_ir::ops::{Axial, Binary};
use nd_ir::{Builder, Dim, Value};
use nd_ops::cnn::Channels;

use crate::lower::shapes::{batch_first, check_batch, steps_first, steps_mask};
use crate::lower::{Context, Rule, Signal, on_signal, on_values};

fn repeated(b: &Builder, x: Value, steps: Dim, channels: Channels) -> Result<Value> {
    check_batch(b, x, 0, channels, None)?;
    batch_first(b, b.broadcast_to(x, &[vec![steps], b.shape(x)].concat())?, channels)
}

pub(super) fn repeat(steps: usize, channels: Channels) -> Rule {
    on_values(move |b, x| repeated(b, x, steps.into(), channels))
}

pub(super) fn duplicate(input: usize) -> Rule {
    on_signal(move |b, x| {
        let like = b.inputs[input];
        check_batch(b, like.values, 1, Channels::First, None)?;
        let values = repeated(b, x.values, b.shape(like.values).remove(2), Channels::First)?;
        Ok(Signal { values, ..like })
    })
}

/// The last step of each example that is not masked; if all are, the first.
pub(super) fn last_of(b: &Builder, x: Signal, channels: Channels) -> Result<Value> {
    let steps = steps_first(b, x.values, channels, None)?;
    let mut shape = b.shape(steps);
    let Some(mask) = x.mask else {
        return b.squeeze(b.narrow(steps, 0, &shape[0] - 1, 1.into())?, &[0]);
    };
    let is_real = b.with_number(Binary::NotEqual, steps_mask(b, mask, steps)?, 0.0)?;
    let counts = b.add(Axial::CumulativeSum { axis: 0 }, &[b.cast(is_real, DType::I64)?])?;
    shape[0] = 1.into();
    let last = b.broadcast_to(b.expand_dims(b.argmax(counts, 0)?, 1)?, &shape)?;
    b.squeeze(b.take_along(steps, last, 0)?, &[0])
}

fn mask_of(b: &Context<'_>, input: Option<usize>) -> Option<Value> {
    b.inputs[input?].mask
}

pub(super) fn last_step(input: Option<usize>) -> Rule {
    on_signal(move |b, x| {
        last_of(b, Signal { mask: mask_of(b, input), ..x }, Channels::First).map(Signal::from)
    })
}

/// With a mask, the steps that count change places among themselves, and the others become zeros.
pub(super) fn reverse(input: Option<usize>) -> Rule {
    on_values(move |b, x| {
        let steps = steps_first(b, x, Channels::First, None)?;
        let Some(mask) = mask_of(b, input) else { return b.flip(x, 2) };
        let is_padding = b.with_number(Binary::Equal, steps_mask(b, mask, steps)?, 0.0)?;
        // The steps that count come first here, in their order.
        let in_order = b.add(Axial::ArgSort { axis: 0 }, &[b.cast(is_padding, DType::I32)?])?;
        let ones = b.cast(b.unary(UnaryOp::Not, is_padding)?, DType::I64)?;
        let from_here = b.flip(b.add(Axial::CumulativeSum { axis: 0 }, &[b.flip(ones, 0)?])?, 0)?;
        let sources = b.take_along(in_order, b.binary(Binary::Sub, from_here, ones)?, 0)?;
        let sources = b.broadcast_to(b.expand_dims(sources, 2)?, &b.shape(steps))?;
        let reversed = b.take_along(steps, sources, 0)?;
        let result = b.select(b.expand_dims(is_padding, 2)?, b.number(0.0, x)?, reversed)?;
        batch_first(b, result, Channels::First)
    })
}
