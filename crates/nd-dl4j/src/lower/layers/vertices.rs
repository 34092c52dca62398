//! The vertices that join, cut and reshape.

use nd_core::{INFER, Order, Result, bail};
use nd_ir::ops::{Binary, Reduction};
use nd_ir::{Builder, Dim, Value};

use crate::config::Combine;
use crate::lower::shapes::{check_rank_from, reshape_in};
use crate::lower::{Rule, Signal, on_signal, on_values};

/// A vertex of any number of inputs, whose result is masked only where all of them are.
fn joining(join: impl Fn(&Builder, &[Value]) -> Result<Value> + Send + Sync + 'static) -> Rule {
    Box::new(move |b, first, others| {
        let values =
            join(b, &Vec::from_iter([&first].into_iter().chain(others).map(|x| x.values)))?;
        let mut mask = first.mask;
        for other in others {
            let both = mask.zip(other.mask);
            mask = both.map(|(own, other)| b.binary(Binary::Maximum, own, other)).transpose()?;
        }
        Ok(Signal { values, mask })
    })
}

pub(super) fn merge(axis: usize) -> Rule {
    joining(move |b, parts| if let [only] = parts { Ok(*only) } else { b.concat(parts, axis) })
}

pub(super) fn combine(b: &Builder, parts: &[Value], mode: Combine) -> Result<Value> {
    let op = match mode {
        Combine::Concat => return b.concat(parts, 1),
        Combine::Subtract => Binary::Sub,
        Combine::Product => Binary::Mul,
        Combine::Max => Binary::Maximum,
        Combine::Add | Combine::Average => Binary::Add,
    };
    let all = parts[1..].iter().try_fold(parts[0], |all, &next| b.binary(op, all, next))?;
    if mode == Combine::Average {
        b.with_number(Binary::Div, all, parts.len() as f64)
    } else {
        Ok(all)
    }
}

pub(super) fn element_wise(mode: Combine) -> Rule {
    joining(move |b, parts| combine(b, parts, mode))
}

/// `op` with a number on its right.
pub(super) fn with_number(op: Binary, number: Value) -> Rule {
    on_values(move |b, x| b.binary(op, x, number))
}

pub(super) fn subset(first: usize, last: usize) -> Rule {
    on_values(move |b, x| {
        let shape = b.shape(x);
        if first > last || !shape.get(1).is_some_and(|size| b.assume_at_least(size, last + 1)) {
            bail!(Shape, "expected the indices {first} to {last} on axis 1, but got {shape:?}");
        }
        b.narrow(x, 1, first.into(), (last + 1 - first).into())
    })
}

/// Sequences of different lengths, and their masks, get zeros at the end.
pub(super) fn stack() -> Rule {
    Box::new(|b, first, others| {
        let parts: Vec<_> = [&first].into_iter().chain(others).collect();
        let are_sequences = parts.iter().all(|x| b.rank(x.values) == 3);
        let length = |x: Value| b.shape(x).pop().filter(|_| are_sequences);
        let mut steps = length(first.values);
        for own in others.iter().map(|x| length(x.values)) {
            if let Some((own, most)) = own.zip(steps.clone()).filter(|(own, most)| own != most) {
                steps = Some(own.value()?.max(most.value()?).into());
            }
        }
        let lengthened = |x: Value| match length(x).zip(steps.as_ref()) {
            Some((own, steps)) if own != *steps => {
                let mut widths = vec![(0, 0); b.rank(x) - 1];
                widths.push((0, steps.value()?.saturating_sub(own.value()?)));
                b.pad(x, &widths)
            }
            _ => Ok(x),
        };
        let joined = |parts: Vec<Value>| {
            b.concat(&parts.into_iter().map(lengthened).collect::<Result<Vec<_>>>()?, 0)
        };
        let masks: Vec<_> = parts.iter().filter_map(|x| x.mask).collect();
        let mask = match masks.len() {
            0 => None,
            count if count == parts.len() => Some(joined(masks)?),
            _ => bail!(Shape, "expected a mask for all of its inputs or for none"),
        };
        Ok(Signal { values: joined(parts.iter().map(|x| x.values).collect())?, mask })
    })
}

pub(super) fn unstack(part: usize, parts: usize) -> Rule {
    on_signal(move |b, x| {
        let shape = b.shape(x.values);
        if part >= parts || !b.assume_multiple(&shape[0], parts) {
            bail!(
                Shape,
                "expected a batch with part {part} of {parts} equal ones, but got {shape:?}"
            );
        }
        let cut = |x| b.part(x, 0, part, parts);
        Ok(Signal { values: cut(x.values)?, mask: x.mask.map(cut).transpose()? })
    })
}

pub(super) fn reshape(shape: &[usize], mask_shape: Option<&[usize]>, order: Order) -> Rule {
    let dim = |&size: &usize| if size == INFER { Dim::Fixed(-1) } else { size.into() };
    let dims = |shape: &[usize]| shape.iter().map(dim).collect::<Vec<_>>();
    let (shape, mask_shape) = (dims(shape), mask_shape.map(dims));
    on_signal(move |b, x| {
        let values = reshape_in(b, x.values, &shape, order)?;
        let follow = |mask: Value| {
            let is_of_rows = b.shape(mask).get(1).map_or(Ok(true), |steps| steps.is(1))?;
            let shape = match (&mask_shape, &b.shape(values)[..]) {
                (Some(shape), _) => shape.clone(),
                (None, [batch, _, steps]) if is_of_rows => vec![batch.clone(), steps.clone()],
                (None, shape) if shape.len() != 3 && !is_of_rows => vec![b.len(mask), 1.into()],
                _ => return Ok(mask),
            };
            reshape_in(b, mask, &shape, order)
        };
        Ok(Signal { mask: x.mask.map(follow).transpose()?, values })
    })
}

fn all_but_the_batch(b: &Builder, x: Value) -> Result<Vec<usize>> {
    check_rank_from(b, x, 2).map(|()| (1..b.rank(x)).collect())
}

pub(super) fn distance() -> Rule {
    Box::new(|b, x, others| {
        let (shape, y) = (b.shape(x.values), others[0].values);
        if !b.assume_shape(y, &shape) {
            bail!(
                Shape,
                "expected two inputs of one shape, but got {shape:?} and {:?}",
                b.shape(y)
            );
        }
        let difference = b.binary(Binary::Sub, x.values, y)?;
        let lengths = b.reduce(Reduction::Norm2, difference, &all_but_the_batch(b, y)?, false)?;
        Ok(Signal { values: b.expand_dims(lengths, 1)?, ..x })
    })
}

pub(super) fn normalize(axes: Vec<usize>, epsilon: f64) -> Rule {
    on_values(move |b, x| {
        let axes = if axes.is_empty() { all_but_the_batch(b, x)? } else { axes.clone() };
        let lengths = b.reduce(Reduction::Norm2, x, &axes, true)?;
        b.binary(Binary::Div, x, b.with_number(Binary::Maximum, lengths, epsilon)?)
    })
}
