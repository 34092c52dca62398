//! Recurrent layers and cells.

use nd_core::{Result, bail, error};
use nd_ir::Value;
use nd_ir::ops::{self, Assembly, Binary, FullLstm, Recurrent, Slicing, Standard, View};
use nd_ops::nn::Activation;

use super::{Call, Table};
use crate::common::cells;

pub(super) const RULES: Table = &[
    ("gru", |call| call.add(Standard::Gru.routine()?, call.inputs)),
    ("gruCell", |call| call.giving(cells::gru(call, call.take()?)?)),
    ("lstmBlock", |call| match call.is_set(1) {
        true => bail!(Unsupported, "its steps must come first"),
        false => call.giving(cell(call)?.steps(call, call.take()?)?),
    }),
    ("lstmBlockCell", |call| call.giving(cell(call)?.step(call, call.take()?)?)),
    ("lstmLayer", lstm_layer),
];

fn cell(call: &Call<'_>) -> Result<cells::Lstm> {
    let (forget_bias, limit) = (call.float(0)?, call.float(1)?);
    Ok(cells::Lstm { has_peepholes: call.is_set(0), forget_bias, limit, forgets_second: false })
}

fn activation(call: &Call<'_>, argument: usize) -> Result<Activation> {
    Ok(match call.integer(argument)? {
        0 => Activation::Tanh,
        1 => Activation::Relu,
        2 => Activation::Sigmoid,
        7 => Activation::HardSigmoid,
        9 => Activation::Softsign,
        10 => Activation::Softplus,
        other => bail!(Unsupported, "the activation {other} is not supported"),
    })
}

/// Its arguments are the layout, the direction and three activations. Its flags tell which inputs
/// follow the weights, and which outputs it has.
fn lstm_layer(call: &Call<'_>) -> Result<Value> {
    let (layout, direction) = (call.integer(0)?, call.integer(1)?);
    let (into, back): (&[i64], &[i64]) = match layout {
        1 => (&[1, 0, 2], &[1, 0, 2]),
        2 => (&[2, 0, 1], &[1, 2, 0]),
        _ => (&[0, 1, 2], &[0, 1, 2]),
    };
    let mut rest = call.inputs.iter().copied().skip(3);
    let [bias, lengths, hidden, cell, peepholes] =
        [0, 1, 2, 3, 4].map(|it| call.flag(it).then(|| rest.next()).flatten());
    let x = call.permute(call.input(0)?, into)?;
    let given = [Some(call.input(1)?), Some(call.input(2)?), bias, hidden, cell, peepholes];
    let flip = |x| call.add(View::Reverse, &[x, call.index(0)]);

    let [steps, hidden, cell] = match direction {
        0 => one_way(call, x, given, lengths)?,
        1 => {
            one_way(call, flip(x)?, given, lengths).and_then(|[it, a, b]| Ok([flip(it)?, a, b]))?
        }
        _ => {
            // Here each sequence is reversed within its own length.
            let within = Standard::ReverseSequence { step_axis: 0, batch_axis: 1 }.routine()?;
            let turn = |x| lengths.map_or_else(|| flip(x), |it| call.add(within.clone(), &[x, it]));
            let half = |x, index| {
                let mut own = given;
                for value in own.iter_mut().flatten() {
                    *value = call.add(Slicing::Unstack { axis: 0, index, count: 2 }, &[*value])?;
                }
                one_way(call, x, own, lengths)
            };
            let (ahead, behind) = (half(x, 0)?, half(turn(x)?, 1)?);
            let both = [ahead[0], turn(behind[0])?];
            let steps = match direction {
                2 => call.binary(Binary::Add, both[0], both[1]),
                3 => call.concat(&both, 2),
                _ => call.add(Assembly::Stack { axis: 1 }, &both),
            };
            let stacked =
                |at: usize| call.add(Assembly::Stack { axis: 0 }, &[ahead[at], behind[at]]);
            [steps?, stacked(1)?, stacked(2)?]
        }
    };
    let steps = if direction < 4 { call.permute(steps, back)? } else { steps };
    let wanted = (5..).zip([steps, hidden, cell]).filter(|&(flag, _)| call.flag(flag));
    call.giving(wanted.map(|(_, value)| value).collect())
}

/// It gives the outputs of the steps, the last of them, and the last cell. `given` has the two weights,
/// the bias, the first output and cell, and the peepholes.
fn one_way(
    call: &Call<'_>,
    x: Value,
    given: [Option<Value>; 6],
    lengths: Option<Value>,
) -> Result<[Value; 3]> {
    let [Some(of_x), Some(of_hidden), bias, hidden, cell, peepholes] = given else {
        bail!(Format, "it has no weights")
    };
    let or_zeros = |value: Option<Value>, sizes: &[Value]| {
        value.map_or_else(
            || call.add(View::BroadcastTo, &[call.number_like(of_x, 0.0)?, call.concat(sizes, 0)?]),
            Ok,
        )
    };
    let state = [call.sizes(x, &[1])?, call.sizes(of_hidden, &[0])?];
    let bias = or_zeros(bias, &[call.sizes(of_hidden, &[1])?])?;
    let mut inputs =
        vec![x, or_zeros(hidden, &state)?, or_zeros(cell, &state)?, of_x, of_hidden, bias];
    inputs.extend(peepholes.map(|all| call.split::<3>(all, 0)).transpose()?.into_iter().flatten());
    let (gates, inner, outer) = (activation(call, 2)?, activation(call, 3)?, activation(call, 4)?);
    let (limit, has_peepholes) = (call.float(0)?, peepholes.is_some());

    // The graph's own op packs its weights once, but has fewer settings.
    let is_plain = lengths.is_none() && limit == 0.0 && call.integer(3)? == call.integer(4)?;
    let results = if is_plain
        && call.rank(x) == Some(3)
        && inputs[3..].iter().all(|&it| call.constant_of(it).is_some())
    {
        let lstm = ops::Lstm {
            order: FullLstm::GATES,
            gate_activation: gates,
            cell_activation: inner,
            has_peepholes,
        };
        call.add_all(Recurrent::Lstm(lstm), &inputs)
    } else {
        inputs.extend(lengths);
        let lstm = FullLstm { activations: [gates, inner, outer], limit, has_peepholes };
        call.add_all(Standard::Lstm(lstm).routine()?, &inputs)
    };
    results?.try_into().map_err(|_| error!(Format, "it has other results than an LSTM"))
}
