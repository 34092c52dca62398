//! Layers that work on rows: dense ones, embeddings, and what else is that simple.

use nd_core::{DType, Order, Result, bail};
use nd_ops::NdArray;
use nd_ops::cnn::Channels;
use nd_ops::nn::{self, Linear};

use super::{Function, Recipe, Tail};
use crate::config::{Activation, Kind};
use crate::run::shapes::{
    batch_first, expect, expect_example, expect_rows, masked, steps_first, with_channels_last,
};
use crate::run::{Forward, Signal, on_signal, on_values};

/// `activation(x w + b)`, on the last axis.
struct Dense {
    linear: Linear,
    function: Function,
}

impl Dense {
    fn new(weights: &NdArray, bias: Option<&NdArray>, activation: &Activation) -> Result<Self> {
        Ok(Self { linear: Linear::new(weights, bias)?, function: Function::new(activation)? })
    }

    fn apply(&self, x: &NdArray) -> Result<NdArray> {
        match self.function.is_relu() {
            true => self.linear.apply_relu(x),
            false => self.function.apply(self.linear.apply(x)?),
        }
    }
}

/// DL4J masks rows both before and after their activation.
fn activate_rows(sums: NdArray, function: &Function, mask: Option<NdArray>) -> Result<Signal> {
    let hide = |rows| masked(rows, mask.as_ref(), Channels::First);
    Ok(Signal { values: hide(function.apply(hide(sums)?)?)?, mask })
}

pub(super) fn dense(recipe: Recipe, tail: Tail) -> Result<Forward> {
    let (inputs, weights, bias) = (recipe.layer.input_size, recipe.get("W")?, recipe.bias());
    if let Some(gain) = recipe.parameters.find("g").cloned() {
        let (linear, function) = (Linear::new(weights, None)?, Function::new(tail.activation)?);
        let bias = bias.cloned();
        return Ok(on_signal(move |x, _| {
            expect_rows(&x.values, inputs)?;
            let sums =
                nn::layer_norm(&linear.apply(&x.values)?, Some(&gain), bias.as_ref(), 0.0, -1)?;
            activate_rows(sums, &function, x.mask)
        }));
    }
    let layer = match &tail.norm {
        Some(norm) => {
            let (weights, bias) = norm.fold(weights, 1, bias)?;
            Dense::new(&weights, Some(&bias), tail.activation)?
        }
        None => Dense::new(weights, bias, tail.activation)?,
    };
    let heeds_mask = recipe.layer.kind != Kind::AutoEncoder;
    Ok(on_signal(move |x, _| {
        expect_rows(&x.values, inputs)?;
        match heeds_mask && x.mask.is_some() {
            true => activate_rows(layer.linear.apply(&x.values)?, &layer.function, x.mask),
            false => Ok(Signal { values: layer.apply(&x.values)?, ..x }),
        }
    }))
}

/// `RnnOutputLayer`.
pub(super) fn each_step(recipe: Recipe) -> Result<Forward> {
    let (inputs, channels) = (recipe.layer.input_size, recipe.layer.channels);
    let layer = Dense::new(recipe.get("W")?, recipe.bias(), &recipe.layer.activation)?;
    Ok(on_signal(move |x, _| {
        let steps = layer.apply(&steps_first(&x.values, channels, Some(inputs))?)?;
        batch_first(&steps, channels).map(Signal::from)
    }))
}

pub(super) fn latent_mean(recipe: Recipe, hidden: usize, latent: &Activation) -> Result<Forward> {
    // The parameters begin with the weights and bias of each hidden layer, and then of the mean.
    let activations = std::iter::repeat_n(&recipe.layer.activation, hidden).chain([latent]);
    let pairs = recipe.parameters.0.as_chunks().0.iter().zip(activations);
    let layers = pairs
        .map(|([(_, weights), (_, bias)], activation)| Dense::new(weights, Some(bias), activation));
    let layers = layers.collect::<Result<Vec<_>>>()?;
    let inputs = recipe.layer.input_size;
    Ok(on_values(move |x, _| {
        expect_rows(&x, inputs)?;
        layers.iter().try_fold(x, |x, layer| layer.apply(&x))
    }))
}

pub(super) fn one_class(recipe: Recipe) -> Result<Forward> {
    let hidden = Dense::new(recipe.get("v")?, None, &recipe.layer.activation)?;
    let (score, inputs) =
        (Linear::new(&recipe.get("w")?.expand_dims(1)?, None)?, recipe.layer.input_size);
    Ok(on_values(move |x, _| {
        expect_rows(&x, inputs)?;
        score.apply(&hidden.apply(&x)?)?.flatten()
    }))
}

pub(super) fn element_wise(recipe: Recipe) -> Result<Forward> {
    let (weights, bias) = (recipe.get("W")?.clone(), recipe.get("b")?.clone());
    let function = recipe.activation()?;
    Ok(on_signal(move |x, _| {
        expect_rows(&x.values, weights.len())?;
        activate_rows((x.values.lazy() * &weights + &bias).eval()?, &function, x.mask)
    }))
}

pub(super) fn embedding(recipe: Recipe) -> Result<Forward> {
    // The rows of the file's table are scattered.
    let table = recipe.get("W")?.to_contiguous(Order::C)?;
    let table = recipe.bias().map_or(Ok(table.clone()), |bias| table.try_add(bias))?;
    let (function, channels) = (recipe.activation()?, recipe.layer.channels);
    let is_sequence = recipe.layer.kind == Kind::EmbeddingSequence;
    Ok(on_signal(move |Signal { values: x, mask }, _| {
        let indices = match (is_sequence, x.shape()) {
            (false, [_] | [_, 1] | [1, _]) => x.flatten()?,
            (true, &([batch, steps] | [batch, 1, steps])) => x.reshape([batch, steps])?,
            (true, &[batch]) => x.reshape([batch, 1])?,
            (false, shape) => {
                bail!(Shape, "expected indices of shape [batch, 1], but got {shape:?}")
            }
            (true, shape) => {
                bail!(Shape, "expected indices of shape [batch, steps], but got {shape:?}")
            }
        };
        let mut rows = table.take(&checked_indices(&indices, table.shape()[0])?, 0)?;
        if is_sequence && channels == Channels::First {
            rows = rows.swap_axes(1, 2)?;
        }
        Ok(Signal { values: masked(function.apply(rows)?, mask.as_ref(), channels)?, mask })
    }))
}

/// `take` alone would count a negative index from the end.
fn checked_indices(indices: &NdArray, count: usize) -> Result<NdArray> {
    for extreme in [indices.min(..)?, indices.max(..)?] {
        let index = extreme.cast(DType::F64)?.item::<f64>()?;
        if !(0.0..count as f64).contains(&index) {
            bail!(Index, "expected indices from 0 to {}, but got {index}", count - 1);
        }
    }
    indices.cast_checked(DType::I64).map_err(|error| error.within("an index must be whole"))
}

pub(super) fn prelu(recipe: Recipe, shape: Vec<usize>) -> Result<Forward> {
    let slopes = recipe.get("W")?.clone();
    let example: Vec<_> = shape.iter().map(|&size| if size == 1 { 0 } else { size }).collect();
    Ok(on_values(move |x, _| {
        expect_example(&x, &example)?;
        nn::prelu(&x, &slopes)
    }))
}

pub(super) fn loss(recipe: Recipe) -> Result<Forward> {
    let function = recipe.activation()?;
    Ok(on_signal(move |x, _| {
        Ok(Signal {
            values: masked(function.apply(x.values)?, x.mask.as_ref(), Channels::First)?,
            ..x
        })
    }))
}

pub(super) fn spatial_loss(recipe: Recipe, axes: usize) -> Result<Forward> {
    let (function, channels) = (recipe.activation()?, recipe.layer.channels);
    Ok(on_signal(move |x, _| {
        expect(&x.values, axes, channels, None)?;
        with_channels_last(&x.values, channels, |x| function.apply(x.clone())).map(Signal::from)
    }))
}
