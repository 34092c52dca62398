//! The vertices that join, cut and reshape.

use nd_core::{KeepDims, Order, Result, Shape, bail, s};
use nd_ops::{Expr, NdArray, PadMode};

use crate::config::Combine;
use crate::run::shapes::expect_rank_from;
use crate::run::{Forward, Pass, Signal, on_signal, on_values};

/// A vertex of any number of inputs, whose result is masked only where all of them are.
fn joining(
    join: impl Fn(&[&NdArray], &Pass) -> Result<NdArray> + Send + Sync + 'static,
) -> Forward {
    Box::new(move |first, others, pass| {
        let values: Vec<_> = [&first].into_iter().chain(others).map(|x| &x.values).collect();
        let values = join(&values, pass)?;
        let mut mask = first.mask;
        for other in others {
            mask = mask.zip(other.mask.as_ref()).map(|(a, b)| a.maximum(b)).transpose()?;
        }
        Ok(Signal { values, mask })
    })
}

/// Channels that are last in memory stay so, for the convolution or recurrent layer that follows.
pub(super) fn concat(parts: &[&NdArray], axis: usize) -> Result<NdArray> {
    let first = parts[0];
    // If the shapes do not fit, the error should show them as they were given.
    let fits = |part: &&NdArray| part.rank() > 2 && part.shape()[2..] == first.shape()[2..];
    if axis != 1 || !parts.iter().all(fits) || first.strides()[1] != 1 {
        return NdArray::concat(parts, axis);
    }
    let last = parts.iter().map(|part| part.move_axis(1, -1)).collect::<Result<Vec<_>>>()?;
    NdArray::concat(last, -1)?.move_axis(-1, 1)
}

pub(super) fn merge(axis: usize) -> Forward {
    joining(move |parts, pass| match parts {
        [only] => Ok((*only).clone()),
        _ => {
            pass.expect_room([parts.iter().map(|part| part.len()).sum()])?;
            concat(parts, axis)
        }
    })
}

pub(super) fn combine(parts: &[&NdArray], mode: Combine) -> Result<NdArray> {
    let join = |all: Expr, &next: &&NdArray| match mode {
        Combine::Subtract => all - next,
        Combine::Product => all * next,
        Combine::Max => all.maximum(next),
        _ => all + next,
    };
    let all = parts[1..].iter().fold(parts[0].lazy(), join);
    if mode == Combine::Average { all / parts.len() } else { all }.eval()
}

fn expect_room_to_broadcast(parts: &[&NdArray], pass: &Pass) -> Result<()> {
    let shape = parts
        .iter()
        .try_fold(Shape::default(), |shape, part| Shape::broadcast(&shape, part.shape()))?;
    pass.expect_room(shape.iter().copied())
}

pub(super) fn sum(a: NdArray, b: &NdArray, pass: &Pass) -> Result<NdArray> {
    expect_room_to_broadcast(&[&a, b], pass)?;
    b.try_add(a)
}

pub(super) fn element_wise(mode: Combine) -> Forward {
    joining(move |parts, pass| {
        expect_room_to_broadcast(parts, pass)?;
        if mode == Combine::Concat { concat(parts, 1) } else { combine(parts, mode) }
    })
}

pub(super) fn subset(first: usize, last: usize) -> Forward {
    on_values(move |x, _| {
        if first > last || x.shape().get(1).is_none_or(|&size| last >= size) {
            bail!(
                Shape,
                "expected the indices {first} to {last} on axis 1, but got {:?}",
                x.shape()
            );
        }
        x.slice(s![.., first..=last])
    })
}

/// Sequences of different lengths, and their masks, get zeros at the end.
pub(super) fn stack() -> Forward {
    Box::new(|first, others, pass| {
        let parts: Vec<_> = [&first].into_iter().chain(others).collect();
        let are_sequences = parts.iter().all(|x| x.values.rank() == 3);
        let steps_of = |x: &&Signal| if are_sequences { x.values.shape()[2] } else { 1 };
        let steps = parts.iter().map(steps_of).max().unwrap_or(1);
        pass.expect_room([parts.iter().map(|x| x.values.len() / steps_of(x)).sum(), steps])?;
        let lengthened = |x: &NdArray| match x.shape().last() {
            Some(&own) if own < steps => x.pad_axis((0, steps - own), PadMode::constant(0), -1),
            _ => Ok(x.clone()),
        };
        let joined = |parts: Vec<&NdArray>| {
            NdArray::concat(parts.into_iter().map(lengthened).collect::<Result<Vec<_>>>()?, 0)
        };
        let masks: Vec<_> = parts.iter().filter_map(|x| x.mask.as_ref()).collect();
        let mask = match masks.len() {
            0 => None,
            count if count == parts.len() => Some(joined(masks)?),
            _ => bail!(Shape, "expected a mask for all of its inputs or for none"),
        };
        Ok(Signal { values: joined(parts.iter().map(|x| &x.values).collect())?, mask })
    })
}

pub(super) fn unstack(part: usize, parts: usize) -> Forward {
    on_signal(move |x, _| {
        let (shape, len) = (x.values.shape(), x.values.shape()[0] / parts);
        if part >= parts || !shape[0].is_multiple_of(parts) {
            bail!(
                Shape,
                "expected a batch with part {part} of {parts} equal ones, but got {shape:?}"
            );
        }
        let cut = |x: &NdArray| x.slice(s![part * len..(part + 1) * len]);
        Ok(Signal { values: cut(&x.values)?, mask: x.mask.as_ref().map(cut).transpose()? })
    })
}

pub(super) fn reshape(shape: Vec<usize>, mask_shape: Option<Vec<usize>>, order: Order) -> Forward {
    on_signal(move |x, _| {
        let values = x.values.reshape_in(&shape[..], order)?;
        let follow = |mask: NdArray| {
            let is_of_rows = mask.shape().get(1).is_none_or(|&steps| steps == 1);
            match (&mask_shape, values.shape()) {
                (Some(shape), _) => mask.reshape_in(&shape[..], order),
                (None, &[batch, _, steps]) if is_of_rows => mask.reshape_in([batch, steps], order),
                (None, shape) if shape.len() != 3 && !is_of_rows => {
                    mask.reshape_in([mask.len(), 1], order)
                }
                _ => Ok(mask),
            }
        };
        Ok(Signal { mask: x.mask.map(follow).transpose()?, values })
    })
}

fn all_but_the_batch(x: &NdArray) -> Result<Vec<usize>> {
    expect_rank_from(x, 2).map(|()| (1..x.rank()).collect())
}

pub(super) fn distance() -> Forward {
    Box::new(|a, others, _| {
        let (shape, b) = (a.values.shape(), &others[0].values);
        if shape != b.shape() {
            bail!(Shape, "expected two inputs of one shape, but got {shape:?} and {:?}", b.shape());
        }
        let values = a.values.try_sub(b)?.norm2(all_but_the_batch(b)?)?.expand_dims(1)?;
        Ok(Signal { values, ..a })
    })
}

pub(super) fn normalize(axes: Vec<usize>, epsilon: f64) -> Forward {
    on_values(move |x, _| {
        let axes = if axes.is_empty() { all_but_the_batch(&x)? } else { axes.clone() };
        (x.lazy() / x.norm2(KeepDims(axes))?.lazy().maximum(epsilon)).eval()
    })
}
