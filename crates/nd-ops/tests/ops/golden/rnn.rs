use nd_core::{Result, s};
use nd_ops::rnn::{Gate, Gru, Lstm, LstmState, Mask, ResetGate, Sru};
use nd_ops::{NdArray, base};

use super::nn::activation;
use crate::checker::{Case, check};

fn lstm(case: &Case, inputs: &[NdArray]) -> Result<Lstm> {
    let gates = [Gate::Input, Gate::Forget, Gate::Candidate, Gate::Output];
    let letters = case.arg_or("order", String::from("ifco"));
    let order = std::array::from_fn(|i| gates["ifco".find(&letters[i..=i]).unwrap()]);
    let mut lstm = Lstm::new(&inputs[1], &inputs[2], Some(&inputs[3]), order)?;
    if let Some(rows) = inputs.get(6) {
        lstm = lstm.peepholes(&rows.slice(s![0])?, &rows.slice(s![1])?, &rows.slice(s![2])?)?;
    }
    if let Some(names) = case.arg::<Option<[String; 3]>>("activations") {
        let [gates, candidate, output] = names.map(|name| activation(&name, 0.0));
        lstm = lstm.activations(gates, candidate, output);
    }
    Ok(case.arg::<Option<f64>>("limit").into_iter().fold(lstm, Lstm::cell_limit))
}

/// The outputs, and as much of the last state as the case records.
pub fn call(case: &Case, inputs: &[NdArray]) -> Result<Vec<NdArray>> {
    let (last, others) = inputs.split_last().unwrap();
    let (inputs, mask) = match case.arg::<Option<String>>("mask").as_deref() {
        Some("Skip") => (others, Some(Mask::Skip(last))),
        Some(_) => (others, Some(Mask::Reset(last))),
        None => (inputs, None),
    };
    let mut results = match (&*case.op, inputs) {
        ("lstm", [x, _, _, _, hidden, cell, ..]) => {
            let state = LstmState::new(hidden.clone(), cell.clone());
            let turned = |x: &NdArray| match case.arg::<Option<String>>("turned").as_deref() {
                Some("Whole") => x.flip(0),
                Some(_) => base::reverse_sequence(x, &last.sum(0)?, 0, 1),
                None => Ok(x.clone()),
            };
            let (outputs, state) = lstm(case, inputs)?.apply(&turned(x)?, Some(&state), mask)?;
            vec![turned(&outputs)?, state.hidden, state.cell]
        }
        ("gru", [x, w, r, bias, hidden]) => {
            let is_before = case.arg_or("reset", String::new()) == "Before";
            let reset = if is_before { ResetGate::Before } else { ResetGate::After };
            <[_; 2]>::from(Gru::new(w, r, Some(bias), reset)?.apply(x, Some(hidden), mask)?).into()
        }
        ("sru", [x, w, bias, cell]) => {
            <[_; 2]>::from(Sru::new(w, Some(bias))?.apply(x, Some(cell), mask)?).into()
        }
        (op, _) => unreachable!("{op}"),
    };
    results.truncate(case.expected.as_ref().map_or(usize::MAX, Vec::len));
    Ok(results)
}

#[test]
fn layers() {
    check("rnn", call);
}
