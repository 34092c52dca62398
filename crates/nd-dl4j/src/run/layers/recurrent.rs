//! LSTMs and the simple recurrent layer.

use nd_core::{NewAxis, Result, bail, s};
use nd_ops::NdArray;
use nd_ops::nn::{self, Linear};
use nd_ops::rnn::{Gate, Lstm, LstmState, Mask};

use super::{Function, Recipe};
use crate::config::Activation;
use crate::run::shapes::{batch_first, steps_first, steps_mask};
use crate::run::{Forward, Pass, Signal, on_signal};

/// Takes `[steps, batch, features]`, a mask of `[steps, batch]`, and the state to go on from and to
/// replace, which is empty for zeros.
type Scan =
    Box<dyn Fn(&NdArray, Option<&NdArray>, &mut Vec<NdArray>) -> Result<NdArray> + Send + Sync>;

fn layer_of(
    recipe: Recipe,
    heeds_mask: bool,
    scan: impl Fn(&NdArray, Option<&NdArray>, &mut Pass) -> Result<NdArray> + Send + Sync + 'static,
) -> Forward {
    let (inputs, channels) = (recipe.layer.input_size, recipe.layer.channels);
    on_signal(move |x, pass| {
        let steps = steps_first(&x.values, channels, Some(inputs))?;
        let mask = x.mask.as_ref().map(|mask| steps_mask(mask, &steps)).transpose()?;
        let outputs = scan(&steps, mask.as_ref().filter(|_| heeds_mask), pass)?;
        Ok(Signal { values: batch_first(&outputs, channels)?, ..x })
    })
}

pub(super) fn expect_whole_sequence(pass: &Pass) -> Result<()> {
    if pass.is_stepping {
        bail!(Unsupported, "it reads from the end of a sequence too, so it cannot go step by step");
    }
    Ok(())
}

pub(super) fn lstm(recipe: Recipe, gates: &Activation) -> Result<Forward> {
    let scan = lstm_scan(recipe, "", gates)?;
    Ok(layer_of(recipe, recipe.is_mask_forced, move |x, mask, pass| {
        scan(x, mask, &mut pass.memory)
    }))
}

/// `GravesBidirectionalLSTM`.
pub(super) fn both_ways(recipe: Recipe, gates: &Activation) -> Result<Forward> {
    let (forward, backward) = (lstm_scan(recipe, "F", gates)?, lstm_scan(recipe, "B", gates)?);
    Ok(layer_of(recipe, true, move |x, mask, pass| {
        expect_whole_sequence(pass)?;
        let flipped = mask.map(|mask| mask.flip(0)).transpose()?;
        let backward = backward(&x.flip(0)?, flipped.as_ref(), &mut Vec::new())?.flip(0)?;
        backward.try_add(forward(x, mask, &mut Vec::new())?)
    }))
}

fn lstm_scan(recipe: Recipe, suffix: &str, gates: &Activation) -> Result<Scan> {
    let get = |name: &str| recipe.get(&format!("{name}{suffix}"));
    let (units, stored) = (recipe.layer.output_size, get("RW")?);
    let recurrent = stored.slice(s![.., ..4 * units])?;
    // Graves's three further columns are those of the forget, output and input gates.
    let peepholes: Vec<_> = stored.slice(s![.., 4 * units..])?.iter_axis(1)?.collect();
    let (gates, cell) = match (gates.element_wise()?, recipe.layer.activation.element_wise()?) {
        (Some(gates), Some(cell)) => (gates, cell),
        _ => {
            let (input, recurrent) =
                (Linear::new(get("W")?, Some(get("b")?))?, Linear::new(&recurrent, None)?);
            let functions = [Function::new(gates)?, recipe.activation()?];
            return Ok(Box::new(move |x, mask, state| {
                scan(&input.apply(x)?, units, mask, state, |input, state| {
                    step_with_softmax(
                        &input.try_add(recurrent.apply(&state[0])?)?,
                        &state[1],
                        &peepholes,
                        &functions,
                    )
                })
            }));
        }
    };
    let order = [Gate::Candidate, Gate::Forget, Gate::Output, Gate::Input];
    let mut lstm = Lstm::new(get("W")?, &recurrent, Some(get("b")?), order)?.activations(
        gates,
        cell.clone(),
        cell,
    );
    if let [forget, output, input] = &peepholes[..] {
        lstm = lstm.peepholes(input, forget, output)?;
    }
    Ok(Box::new(move |x, mask, state| {
        let start =
            starting_state(state, x, units)?.map(|[hidden, cell]| LstmState::new(hidden, cell));
        let (outputs, end) = lstm.apply(x, start.as_ref(), mask.map(Mask::Reset))?;
        *state = vec![end.hidden, end.cell];
        Ok(outputs)
    }))
}

/// The `rnn` namespace takes only element-wise activations, but DL4J takes any.
fn step_with_softmax(
    sums: &NdArray,
    cell: &NdArray,
    peepholes: &[NdArray],
    [of_gates, of_cell]: &[Function; 2],
) -> Result<[NdArray; 2]> {
    let blocks = sums.split(4, 1)?;
    let gate = |index: usize, cell: &NdArray| match peepholes.get(index) {
        Some(weights) => of_gates.apply((cell.lazy() * weights + &blocks[index + 1]).eval()?),
        None => of_gates.apply(blocks[index + 1].clone()),
    };
    let candidate = of_cell.apply(blocks[0].clone())?;
    let cell = (gate(0, cell)?.lazy() * cell + gate(2, cell)?.lazy() * candidate).eval()?;
    Ok([gate(1, &cell)?.try_mul(of_cell.apply(cell.clone())?)?, cell])
}

pub(super) fn simple(recipe: Recipe) -> Result<Forward> {
    let (units, bias, function) =
        (recipe.layer.output_size, recipe.get("b")?.clone(), recipe.activation()?);
    let gains = recipe.parameters.find("g").map(|gains| gains.split(2, 0)).transpose()?;
    let input = Linear::new(recipe.get("W")?, gains.is_none().then_some(&bias))?;
    let recurrent = Linear::new(recipe.get("RW")?, None)?;
    Ok(layer_of(recipe, true, move |x, mask, pass| {
        let mut inputs = input.apply(x)?;
        if let Some(gains) = &gains {
            inputs = nn::layer_norm(&inputs, Some(&gains[0]), Some(&bias), 0.0, -1)?;
        }
        scan(&inputs, units, mask, &mut pass.memory, |input, [hidden]| {
            let mut carried = recurrent.apply(hidden)?;
            if let Some(gains) = &gains {
                carried = nn::layer_norm(&carried, Some(&gains[1]), None, 0.0, -1)?;
            }
            Ok([function.apply(input.try_add(carried)?)?])
        })
    }))
}

/// The `N` arrays of a state, checked and made like `sequence`, or `None` if it is empty.
fn starting_state<const N: usize>(
    state: &[NdArray],
    sequence: &NdArray,
    units: usize,
) -> Result<Option<[NdArray; N]>> {
    let shape = [sequence.shape()[1], units];
    if !state.is_empty() && (state.len() != N || state.iter().any(|part| part.shape() != shape)) {
        let shapes: Vec<_> = state.iter().map(NdArray::shape).collect();
        bail!(Shape, "expected a state of the shapes {:?}, but got {shapes:?}", [shape; N]);
    }
    let alike = state.iter().map(|part| part.cast(sequence.dtype())?.to(sequence.device()));
    Ok(alike.collect::<Result<Vec<_>>>()?.try_into().ok())
}

/// Calls `step` with each step of `inputs` and the state, whose first part is also the output. A
/// mask multiplies the state.
fn scan<const N: usize>(
    inputs: &NdArray,
    units: usize,
    mask: Option<&NdArray>,
    memory: &mut Vec<NdArray>,
    step: impl Fn(NdArray, &[NdArray; N]) -> Result<[NdArray; N]>,
) -> Result<NdArray> {
    let zeros = inputs.device().zeros([inputs.shape()[1], units], inputs.dtype())?;
    let mut state = starting_state(memory, inputs, units)?
        .unwrap_or_else(|| std::array::from_fn(|_| zeros.clone()));
    let mut outputs = Vec::new();
    for (t, input) in inputs.iter_axis(0)?.enumerate() {
        state = step(input, &state)?;
        if let Some(mask) = mask {
            let factors = mask.slice(s![t, .., NewAxis])?;
            state.iter_mut().try_for_each(|part| part.view_mut()?.mul_in_place(&factors))?;
        }
        outputs.push(state[0].clone());
    }
    *memory = state.into();
    NdArray::stack(outputs, 0)
}
