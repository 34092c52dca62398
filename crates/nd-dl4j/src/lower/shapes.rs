//! Checks of a layer's input, and views of it in the order that the ops take.

use nd_core::{Order, Result, bail};
use nd_ir::ops::{Binary, channel_axis, first_spatial_axis};
use nd_ir::{Builder, Dim, Value};
use nd_ops::cnn::Channels;

/// Checks that `x` is a batch of rows, sequences, images or volumes, by its number of spatial
/// `axes`, and that it has `count` channels if that is given.
pub(super) fn check_batch(
    b: &Builder,
    x: Value,
    axes: usize,
    channels: Channels,
    count: Option<usize>,
) -> Result<()> {
    let (shape, axis) = (b.shape(x), channel_axis(channels, axes + 2));
    if shape.len() == axes + 2 && count.is_none_or(|count| b.assume_equal(&shape[axis], count)) {
        return Ok(());
    }
    let space: &[_] =
        if axes == 1 { &["steps"] } else { &["depth", "height", "width"][3 - axes..] };
    let count =
        count.map_or(if axes < 2 { "features" } else { "channels" }.into(), |n| n.to_string());
    let mut names = [&["batch"], space].concat();
    names.insert(axis, &count);
    bail!(Shape, "expected the shape [{}], but got {shape:?}", names.join(", "))
}

/// Checks for `[batch, count]`.
pub(super) fn check_rows(b: &Builder, x: Value, count: usize) -> Result<()> {
    check_batch(b, x, 0, Channels::First, Some(count))
}

/// Checks the shape of an example, in which 0 stands for any size.
pub(super) fn check_example(b: &Builder, x: Value, example: &[usize]) -> Result<()> {
    let shape = b.shape(x);
    let fits = |(size, &expected): (&Dim, &usize)| expected == 0 || b.assume_equal(size, expected);
    if shape.len() == example.len() + 1 && shape[1..].iter().zip(example).all(fits) {
        return Ok(());
    }
    let name = |&size: &usize| if size == 0 { ", any".into() } else { format!(", {size}") };
    let sizes: String = example.iter().map(name).collect();
    bail!(Shape, "expected the shape [batch{sizes}], but got {shape:?}")
}

pub(super) fn check_rank_from(b: &Builder, x: Value, least: usize) -> Result<()> {
    if b.rank(x) < least {
        bail!(Shape, "expected at least {least} axes, but got the shape {:?}", b.shape(x));
    }
    Ok(())
}

pub(super) fn check_mask(b: &Builder, mask: Value, shape: &[Dim]) -> Result<()> {
    if !b.assume_shape(mask, shape) {
        bail!(Shape, "expected a mask of shape {shape:?}, but got {:?}", b.shape(mask));
    }
    Ok(())
}

/// The sizes of the `outer` axes, and then fixed ones.
pub(super) fn shape_of(outer: &[Dim], inner: &[usize]) -> Vec<Dim> {
    outer.iter().cloned().chain(inner.iter().map(|&size| size.into())).collect()
}

pub(super) fn reshape_in(b: &Builder, x: Value, shape: &[Dim], order: Order) -> Result<Value> {
    // If the sizes do not fit, this error shows them in the order in which they were given.
    let by_rows = b.reshape(x, shape)?;
    if order == Order::C {
        return Ok(by_rows);
    }
    b.transpose(b.reshape(b.transpose(x)?, &Vec::from_iter(shape.iter().rev().cloned()))?)
}

/// Calls `work` on a view whose channels are last, and puts those of its result back. Whatever it
/// allocates is then in the layout that convolutions take.
pub(super) fn with_channels_last(
    b: &Builder,
    x: Value,
    channels: Channels,
    work: impl FnOnce(Value) -> Result<Value>,
) -> Result<Value> {
    match channels {
        Channels::First => b.move_axis(work(b.move_axis(x, 1, -1)?)?, -1, 1),
        _ => work(x),
    }
}

/// A sequence as `[steps, batch, features]`.
pub(super) fn steps_first(
    b: &Builder,
    x: Value,
    channels: Channels,
    features: Option<usize>,
) -> Result<Value> {
    check_batch(b, x, 1, channels, features)?;
    b.permute(x, if channels == Channels::First { &[2, 0, 1] } else { &[1, 0, 2] })
}

/// Undoes [`steps_first`].
pub(super) fn batch_first(b: &Builder, x: Value, channels: Channels) -> Result<Value> {
    b.permute(x, if channels == Channels::First { &[1, 2, 0] } else { &[1, 0, 2] })
}

/// The mask of a sequence that is `[steps, batch, features]`, as `[steps, batch]`.
pub(super) fn steps_mask(b: &Builder, mask: Value, sequence: Value) -> Result<Value> {
    let shape = b.shape(sequence);
    check_mask(b, mask, &[shape[1].clone(), shape[0].clone()])?;
    b.transpose(mask)
}

/// A view of a mask that broadcasts against rows, a sequence or images.
pub(super) fn spread_mask(b: &Builder, mask: Value, x: Value, channels: Channels) -> Result<Value> {
    let (own, shape) = (b.shape(mask), b.shape(x));
    let fits = |(own, size): (&Dim, &Dim)| *own == 1 || b.assume_equal(own, size);
    if shape.len() == 3 {
        check_mask(b, mask, &[shape[0].clone(), shape[first_spatial_axis(channels)].clone()])?;
        return b.expand_dims(mask, channel_axis(channels, 3));
    } else if own.len() != shape.len() || !own.iter().zip(&shape).all(fits) {
        bail!(Shape, "a mask of shape {own:?} does not fit the shape {shape:?}");
    }
    Ok(mask)
}

/// `x` with zeros where it is masked.
pub(super) fn masked(
    b: &Builder,
    x: Value,
    mask: Option<Value>,
    channels: Channels,
) -> Result<Value> {
    mask.map_or(Ok(x), |mask| b.binary(Binary::Mul, x, spread_mask(b, mask, x, channels)?))
}
