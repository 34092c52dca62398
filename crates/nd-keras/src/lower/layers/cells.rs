//! The recurrent cells. A sequence is `[steps, batch, ..]` here.

use nd_core::{Result, bail};
use nd_ir::ops::{Binary, Geometry, Lstm, Recurrent};
use nd_ir::{Dim, Value};
use nd_ops::rnn::Gate;

use super::convolution::Window;
use crate::lower::Call;
use crate::lower::activation::Function;

/// What a cell loops over.
#[derive(Clone, Copy)]
pub(super) struct Sequence<'a> {
    pub x: Value,
    /// A masked step keeps the state, and repeats the last output.
    pub mask: Option<Value>,
    /// Empty for zeros.
    pub state: &'a [Value],
}

/// The output of each step, and the last state.
pub(super) type Scanned = (Value, Vec<Value>);

/// How many arrays the state of a cell has.
pub(super) fn state_count(kind: &str) -> usize {
    if kind.contains("LSTM") { 2 } else { 1 }
}

/// `b` has the settings and the weights of the cell.
pub(super) fn run(b: &Call, sequence: Sequence) -> Result<Scanned> {
    match b.layer.kind.trim_end_matches("Cell") {
        "SimpleRNN" => simple(b, sequence),
        "GRU" => gru(b, sequence),
        "LSTM" => lstm(b, sequence),
        "ConvLSTM" if b.layer.axes > 0 => conv_lstm(b, sequence),
        _ => bail!(Unsupported, "{} is no cell that is supported", b.layer.title()),
    }
}

/// The weights of the input and of the state, for so many gates, and the shape of the state.
fn kernels(b: &Call, x: Value, gates: usize) -> Result<([Value; 2], [Dim; 2])> {
    let (shape, units) = (b.shape_of(x, 3..=3)?, Dim::from(b.count("units")?));
    let input = b.weight(&[shape[2].clone(), &units * gates])?;
    Ok(([input, b.weight(&[units.clone(), &units * gates])?], [shape[1].clone(), units]))
}

fn first_state(b: &Call, sequence: Sequence, shape: &[Dim]) -> Result<Vec<Value>> {
    if sequence.state.is_empty() {
        return Ok(vec![b.zeros(shape, sequence.x)?; state_count(&b.layer.kind)]);
    }
    let fitted = |&part: &Value| match b.assume_shape(part, shape) {
        true => b.reshape(part, shape),
        false => bail!(Shape, "expected a state of {shape:?}, but got {:?}", b.shape(part)),
    };
    sequence.state.iter().map(fitted).collect()
}

/// A loop over the `sums` of the input. `step` gives the next state, whose first part is the output.
fn scan(
    b: &Call,
    sequence: Sequence,
    sums: Value,
    shape: &[Dim],
    step: impl FnOnce(Value, &[Value]) -> Result<Vec<Value>>,
) -> Result<Scanned> {
    let mut state = first_state(b, sequence, shape)?;
    let count = state.len();
    // Before the first valid step the output is 0, which a given state need not be.
    if sequence.mask.is_some() && !sequence.state.is_empty() {
        state.push(b.zeros(shape, sums)?);
    }
    let sequences = [&[sums], sequence.mask.as_slice()].concat();
    let (outputs, mut last) = b.scan(&sequences, &state, |steps, state| {
        let mut next = step(steps[0], state)?;
        next.resize(state.len(), next[0]);
        if let Some(&mask) = steps.get(1) {
            next = next
                .iter()
                .zip(state)
                .map(|(&new, &old)| b.masked(mask, new, old))
                .collect::<Result<_>>()?;
        }
        Ok((*next.get(count).unwrap_or(&next[0]), next))
    })?;
    last.truncate(count);
    Ok((outputs, last))
}

fn simple(b: &Call, sequence: Sequence) -> Result<Scanned> {
    let (([input, recurrent], shape), function) =
        (kernels(b, sequence.x, 1)?, Function::of(b, "activation")?);
    let sums =
        b.add_bias(b.matmul(sequence.x, input)?, b.weight_if("use_bias", &shape[1..])?, -1)?;
    scan(b, sequence, sums, &shape, |sums, state| {
        Ok(vec![function.apply(b, b.binary(Binary::Add, b.matmul(state[0], recurrent)?, sums)?)?])
    })
}

fn functions(b: &Call) -> Result<[Function; 2]> {
    Ok([Function::of(b, "recurrent_activation")?, Function::of(b, "activation")?])
}

/// Its gates are update, reset and candidate.
fn gru(b: &Call, sequence: Sequence) -> Result<Scanned> {
    let (([input, recurrent], shape), [gate, function]) =
        (kernels(b, sequence.x, 3)?, functions(b)?);
    let (resets_after, units) = (b.flag("reset_after", false)?, &shape[1]);
    // If the reset comes after the product with the state, that product has a bias of its own.
    let stored = [2.into(), units * 3];
    let biases = b.weight_if("use_bias", &stored[usize::from(!resets_after)..])?;
    let bias = |row| match resets_after {
        true => biases.map(|both| b.squeeze(b.part(both, 0, row, 2)?, &[0])).transpose(),
        false => Ok(biases),
    };
    let sums = b.add_bias(b.matmul(sequence.x, input)?, bias(0)?, -1)?;
    let of_gates = b.narrow(recurrent, 1, 0.into(), units * 2)?;
    let (of_candidate, recurrent_bias) = (b.part(recurrent, 1, 2, 3)?, bias(1)?);
    scan(b, sequence, sums, &shape, |sums, state| {
        let (carried, parts) = match resets_after {
            true => (b.add_bias(b.matmul(state[0], recurrent)?, recurrent_bias, -1)?, 3),
            false => (b.matmul(state[0], of_gates)?, 2),
        };
        let plus = |index, other| b.binary(Binary::Add, other, b.part(sums, 1, index, 3)?);
        let gate = |index| gate.apply(b, plus(index, b.part(carried, 1, index, parts)?)?);
        let (update, reset) = (gate(0)?, gate(1)?);
        let recalled = match resets_after {
            true => b.binary(Binary::Mul, reset, b.part(carried, 1, 2, 3)?)?,
            false => b.matmul(b.binary(Binary::Mul, reset, state[0])?, of_candidate)?,
        };
        let candidate = function.apply(b, plus(2, recalled)?)?;
        let kept = b.binary(Binary::Mul, update, b.binary(Binary::Sub, state[0], candidate)?)?;
        Ok(vec![b.binary(Binary::Add, candidate, kept)?])
    })
}

fn lstm(b: &Call, sequence: Sequence) -> Result<Scanned> {
    let (([input, recurrent], shape), functions) = (kernels(b, sequence.x, 4)?, functions(b)?);
    let bias = b.weight_if("use_bias", &[&shape[1] * 4])?;
    // The op's own mask would clear the state.
    if let ([Function::Native(gates), Function::Native(cell)], None) = (&functions, sequence.mask) {
        let bias = bias.map_or_else(|| b.zeros(&[&shape[1] * 4], input), Ok)?;
        let op = Lstm {
            order: [Gate::Input, Gate::Forget, Gate::Candidate, Gate::Output],
            gate_activation: gates.clone(),
            cell_activation: cell.clone(),
            has_peepholes: false,
        };
        if b.is_weight(bias) {
            let inputs =
                [vec![sequence.x], first_state(b, sequence, &shape)?, vec![input, recurrent, bias]];
            return b.add_several(Recurrent::Lstm(op), &inputs.concat());
        }
    }
    let sums = b.add_bias(b.matmul(sequence.x, input)?, bias, -1)?;
    scan(b, sequence, sums, &shape, |sums, state| {
        lstm_step(
            b,
            b.binary(Binary::Add, b.matmul(state[0], recurrent)?, sums)?,
            1,
            state[1],
            &functions,
        )
    })
}

/// The gates lie along the `axis` of the `sums`: input, forget, candidate and output.
fn lstm_step(
    b: &Call,
    sums: Value,
    axis: usize,
    cell: Value,
    [gate, function]: &[Function; 2],
) -> Result<Vec<Value>> {
    let gated = |index, x| b.binary(Binary::Mul, gate.apply(b, b.part(sums, axis, index, 4)?)?, x);
    let candidate = function.apply(b, b.part(sums, axis, 2, 4)?)?;
    let cell = b.binary(Binary::Add, gated(1, cell)?, gated(0, candidate)?)?;
    Ok(vec![gated(3, function.apply(b, cell)?)?, cell])
}

fn conv_lstm(b: &Call, sequence: Sequence) -> Result<Scanned> {
    let (shape, filters) = (b.shape_of(sequence.x, 4..)?, Dim::from(b.count("filters")?));
    // With the examples outermost, the graph can tell that they do not mix.
    let frames = b.reshape(
        b.move_axis(sequence.x, 0, 1)?,
        &[&[&shape[0] * &shape[1]], &shape[2..]].concat(),
    )?;
    let (outer, functions) = (Window::of(b, frames)?, functions(b)?);
    let geometry = Geometry::plain(b.layer.axes, outer.geometry.channels);
    let inner = Window { kernel: outer.kernel.clone(), geometry }.padded(b, "same")?;
    let input = outer.weights(b, [outer.channels_of(b, frames), &filters * 4])?;
    let recurrent = inner.weights(b, [filters.clone(), &filters * 4])?;
    let sums = outer.with_bias(b, outer.apply(b, frames, input)?)?;

    let (mut state, axis) = (b.shape(sums), inner.geometry.channel_axis());
    let sums = b.reshape(sums, &[&[shape[1].clone(), shape[0].clone()], &state[1..]].concat())?;
    (state[0], state[axis]) = (shape[1].clone(), filters);
    scan(b, sequence, b.move_axis(sums, 0, 1)?, &state, |sums, state| {
        let sums = b.binary(Binary::Add, inner.apply(b, state[0], recurrent)?, sums)?;
        lstm_step(b, sums, axis, state[1], &functions)
    })
}
