//! The layers that go along time: those with a cell, and the two wrappers.

use nd_core::{Result, bail};
use nd_ir::ops::Binary;
use nd_ir::{Dim, Value};

use super::cells::{self, Scanned, Sequence, state_count};
use crate::config::Node;
use crate::lower::{Call, Tensor};

/// The sequence, and the first state if there is one. Before Keras 3 that follows in the same list.
fn inputs(b: &Call) -> Result<(Tensor, Vec<Value>)> {
    let (inputs, named) = (b.inputs()?, b.tensors(b.argument(1, &["initial_state"]))?);
    let Some((&x, listed)) = inputs.split_first() else { bail!(Format, "it has no input") };
    let state = if listed.is_empty() { &named } else { listed };
    let state = state.iter().map(|part| b.floats(part.value)).collect::<Result<_>>()?;
    Ok((Tensor { value: b.floats(x.value)?, ..x }, state))
}

/// The mask that the steps heed. Keras 3 hands a layer that of its input only if it has no other
/// tensor among its arguments.
fn heeded(b: &Call, x: Tensor, state: &[Value]) -> Tensor {
    let is_heeded = b.release.major() < 3 || state.is_empty() || b.json("mask").is_some();
    Tensor { mask: x.mask.filter(|_| is_heeded), ..x }
}

/// The cells of a layer, one after the other.
fn run_cells(b: &Call, mut sequence: Sequence) -> Result<Scanned> {
    let cells = match &b.layer.inner[..] {
        [] => std::slice::from_ref(b.layer),
        [stack] if stack.kind == "StackedRNNCells" => &stack.inner,
        cells => cells,
    };
    let (needed, given) =
        (cells.iter().map(|cell| state_count(&cell.kind)).sum(), sequence.state.len());
    if ![0, needed].contains(&given) {
        bail!(Format, "its state has {needed} arrays, but it is given {given}");
    } else if b.layer.inner.is_empty() {
        return cells::run(b, sequence);
    }
    let (node, mut last) = (Node::default(), Vec::new());
    for cell in cells {
        let state = sequence.state.split_off(..state_count(&cell.kind)).unwrap_or_default();
        let part = b.part_of(cell, &node);
        let (outputs, state) = cells::run(&part, Sequence { state, ..sequence })?;
        part.check_all_read()?;
        sequence.x = outputs;
        last.extend(state);
    }
    Ok((sequence.x, last))
}

/// A stateful layer starts each batch from the last state of the one before. That is one pass over
/// the batches laid end to end in time. The last batch is filled up with zeros.
fn run_stateful(b: &Call, sequence: Sequence) -> Result<Scanned> {
    let (x, shape) = (sequence.x, b.shape(sequence.x));
    let (steps, count) = (&shape[0], &shape[1]);
    let Some(size) = b.stated_batch_size().filter(|_| *count == Dim::symbol(0)) else {
        bail!(Unsupported, "it is stateful, but the model's input does not state its batch size");
    };
    if !sequence.state.is_empty() || b.flag("return_state", false)? {
        bail!(Unsupported, "a stateful layer cannot have an initial state or return_state");
    }
    // A masked first step would repeat the output of the batch before, where Keras gives zeros.
    if sequence.mask.is_some() {
        b.assume_at_least(&size.into(), count);
    }
    let (batches, size) = ((count + (size - 1)).div_floor(size), Dim::from(size));
    // Parts the first two axes into `[outer, inner, size]`, swaps `outer` and `inner`, and joins them again.
    let swap = |x, outer: &Dim, inner: &Dim, joined: [Dim; 2]| {
        let rest = &b.shape(x)[2..];
        let apart =
            b.reshape(x, &[&[outer.clone(), inner.clone(), size.clone()], rest].concat())?;
        b.reshape(b.move_axis(apart, 0, 1)?, &[&joined, rest].concat())
    };
    let end_to_end = |x| {
        let filling = [&[steps.clone(), &batches * &size - count], &b.shape(x)[2..]].concat();
        let x = if filling[1] == 0 { x } else { b.concat(&[x, b.zeros(&filling, x)?], 1)? };
        swap(x, steps, &batches, [&batches * steps, size.clone()])
    };
    let (x, mask) = (end_to_end(x)?, sequence.mask.map(end_to_end).transpose()?);
    let (outputs, last) = run_cells(b, Sequence { x, mask, ..sequence })?;
    let outputs = swap(outputs, &batches, steps, [steps.clone(), &batches * &size])?;
    Ok((b.narrow(outputs, 1, 0.into(), count.clone())?, last))
}

/// The output of a layer that has cells, and its last state if that is asked for. `zeroes` replaces
/// its setting of whether a masked step gives zeros.
fn run(b: &Call, x: Tensor, state: &[Value], zeroes: Option<bool>) -> Result<Vec<Value>> {
    let steps = b.shape_of(x.value, 3..)?.swap_remove(1);
    if !b.assume_at_least(&steps, 1)
        || x.mask.is_some_and(|mask| !b.assume_shape(mask, &b.shape(x.value)[..2]))
    {
        bail!(
            Shape,
            "the sequence of {:?} is empty, or its mask does not fit it",
            b.shape(x.value)
        );
    }
    let is_backward = b.flag("go_backwards", false)?;
    let by_step =
        |x| b.move_axis(x, 1, 0).and_then(|x| if is_backward { b.flip(x, 0) } else { Ok(x) });
    let mask = x.mask.map(by_step).transpose()?;
    let scan = if b.flag("stateful", false)? { run_stateful } else { run_cells };
    let (outputs, last) = scan(b, Sequence { x: by_step(x.value)?, mask, state })?;
    let zeroes = zeroes.unwrap_or(b.flag("zero_output_for_mask", false)?);
    let outputs = b.zeroed(mask.filter(|_| zeroes), outputs)?;
    let output = match b.flag("return_sequences", false)? {
        true => b.move_axis(outputs, 0, 1)?,
        false => b.squeeze(b.narrow(outputs, 0, steps - 1, 1.into())?, &[0])?,
    };
    Ok([vec![output], if b.flag("return_state", false)? { last } else { Vec::new() }].concat())
}

/// Gives the first `count` results the mask of the input, if they are sequences.
fn with_masks(b: &Call, x: Tensor, results: Vec<Value>, count: usize) -> Vec<Tensor> {
    let passes = |index, value| {
        index < count && b.rank(value) == b.rank(x.value) && b.release.loops_keep_masks()
    };
    let tensor = |(index, value)| Tensor { value, mask: x.mask.filter(|_| passes(index, value)) };
    results.into_iter().enumerate().map(tensor).collect()
}

pub(in crate::lower) fn one_way(b: &Call) -> Result<Vec<Tensor>> {
    let (x, state) = inputs(b)?;
    Ok(with_masks(b, x, run(b, heeded(b, x, &state), &state, None)?, 1))
}

pub(in crate::lower) fn both_ways(b: &Call) -> Result<Vec<Tensor>> {
    let ((x, state), node) = (inputs(b)?, Node::default());
    let is_sequence = b.layer.inner[0].is_set("return_sequences", false);
    let way = |index: usize, half| {
        let part = b.part_of(&b.layer.inner[index], &node);
        let zeroes = b.release.is_tf_keras.then_some(is_sequence);
        let results = run(&part, heeded(b, x, &state), half, zeroes)?;
        part.check_all_read().map(|()| results)
    };
    let (first, second) = state.split_at(state.len() / 2);
    let (forward, backward) = (way(0, first)?, way(1, second)?);
    let both = [forward[0], if is_sequence { b.flip(backward[0], 1)? } else { backward[0] }];
    let joined = |op| b.binary(op, both[0], both[1]);
    let outputs = match b.get::<String>("merge_mode")?.as_deref() {
        None => both.into(),
        Some("concat") => vec![b.concat(&both, b.rank(both[0]) - 1)?],
        Some("sum") => vec![joined(Binary::Add)?],
        Some("mul") => vec![joined(Binary::Mul)?],
        Some("ave") => vec![b.with_number(Binary::Mul, joined(Binary::Add)?, 0.5)?],
        Some(other) => bail!(Unsupported, "its merge mode {other:?} is not supported"),
    };
    Ok(with_masks(b, x, [&outputs, &forward[1..], &backward[1..]].concat(), outputs.len()))
}

/// Each step is an example to the layer within.
pub(in crate::lower) fn time_distributed(b: &Call) -> Result<Vec<Tensor>> {
    let x = b.input()?;
    let outer = b.shape_of(x.value, 2..)?[..2].to_vec();
    let joined = |x| b.reshape(x, &[&[outer.iter().product()], &b.shape(x)[2..]].concat());
    let apart = |y| b.reshape(y, &[&outer, &b.shape_of(y, 1..)?[1..]].concat());
    let mask = x.mask.filter(|&mask| b.rank(mask) > 2).map(joined).transpose()?;
    let tensor = |y: Tensor| {
        let mask = match (b.release.major(), y.mask, x.mask) {
            (2, Some(own), _) => Some(apart(own)?),
            (2, _, Some(mask)) => Some((2..b.rank(mask)).try_fold(mask, |it, _| b.any(it, false))?),
            _ => x.mask.filter(|_| b.release.loops_keep_masks()),
        };
        Ok(Tensor { value: apart(y.value)?, mask })
    };
    b.apply(&b.layer.inner[0], &[Tensor { value: joined(x.value)?, mask }])?
        .into_iter()
        .map(tensor)
        .collect()
}
