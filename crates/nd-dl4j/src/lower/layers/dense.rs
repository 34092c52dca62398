//! Layers that work on rows: dense ones, embeddings, and what else is that simple.

use std::iter;

use nd_core::{Result, bail};
use nd_ir::ops::{Binary, Control, Normalization};
use nd_ir::{Builder, Value};
use nd_ops::cnn::Channels;

use super::{Function, Recipe};
use crate::config::{Activation, Kind};
use crate::lower::shapes::{
    batch_first, check_batch, check_example, check_rows, masked, shape_of, steps_first,
    with_channels_last,
};
use crate::lower::{Rule, Signal, on_signal, on_values};

/// `x w + b`, on the last axis.
#[derive(Clone, Copy)]
pub(super) struct Dense {
    weights: Value,
    bias: Option<Value>,
}

impl Dense {
    /// With the bias of this name, if the layer has one.
    pub(super) fn new(recipe: Recipe, weights: Value, bias: Option<&str>) -> Result<Self> {
        let [_, outputs] = recipe.shape(weights)[..] else {
            bail!(Shape, "weights of shape {:?} are no matrix", recipe.shape(weights));
        };
        Ok(Self { weights, bias: bias.map_or(Ok(None), |name| recipe.bias(name, outputs))? })
    }

    /// From the parameters `W` and `b`.
    pub(super) fn usual(recipe: Recipe) -> Result<Self> {
        Self::new(recipe, recipe.get("W")?, Some("b"))
    }

    pub(super) fn apply(self, b: &Builder, x: Value) -> Result<Value> {
        b.add_bias(b.matmul(x, self.weights)?, self.bias, -1)
    }

    /// With a `gain`, layer normalization comes between the product and the bias.
    pub(super) fn apply_normalized(
        self,
        b: &Builder,
        x: Value,
        gain: Option<Value>,
    ) -> Result<Value> {
        let Some(gain) = gain else { return self.apply(b, x) };
        let inputs = [b.matmul(x, self.weights)?, gain].into_iter().chain(self.bias);
        b.add(Normalization::Layer { epsilon: 0.0 }, &Vec::from_iter(inputs))
    }
}

/// DL4J masks rows both before and after their activation.
fn activate_rows(
    b: &Builder,
    sums: Value,
    function: &Function,
    mask: Option<Value>,
) -> Result<Value> {
    let hide = |rows| masked(b, rows, mask, Channels::First);
    hide(function.apply(b, hide(sums)?)?)
}

pub(super) fn dense(recipe: Recipe) -> Result<Rule> {
    let (linear, gain, function) = (Dense::usual(recipe)?, recipe.find("g"), recipe.activation()?);
    let (inputs, heeds_mask) = (recipe.layer.input_size, recipe.layer.kind != Kind::AutoEncoder);
    Ok(on_signal(move |b, x| {
        check_rows(b, x.values, inputs)?;
        let sums = linear.apply_normalized(b, x.values, gain)?;
        Ok(Signal {
            values: activate_rows(b, sums, &function, x.mask.filter(|_| heeds_mask))?,
            ..x
        })
    }))
}

/// `RnnOutputLayer`.
pub(super) fn each_step(recipe: Recipe) -> Result<Rule> {
    let (inputs, channels) = (recipe.layer.input_size, recipe.layer.channels);
    let (linear, function) = (Dense::usual(recipe)?, recipe.activation()?);
    Ok(on_signal(move |b, x| {
        let sums = linear.apply(b, steps_first(b, x.values, channels, Some(inputs))?)?;
        batch_first(b, function.apply(b, sums)?, channels).map(Signal::from)
    }))
}

pub(super) fn latent_mean(recipe: Recipe, hidden: usize, latent: &Activation) -> Result<Rule> {
    // The parameters begin with the weights and bias of each hidden layer, and then of the mean.
    let activations = iter::repeat_n(&recipe.layer.activation, hidden).chain([latent]);
    let pairs = recipe.parameters.0.as_chunks().0.iter().zip(activations);
    let layers = pairs.map(|(&[(_, weights), (_, bias)], activation)| {
        Ok((Dense { weights, bias: Some(bias) }, Function::new(activation)?))
    });
    let (layers, inputs) = (layers.collect::<Result<Vec<_>>>()?, recipe.layer.input_size);
    Ok(on_values(move |b, x| {
        check_rows(b, x, inputs)?;
        layers.iter().try_fold(x, |x, (linear, function)| function.apply(b, linear.apply(b, x)?))
    }))
}

pub(super) fn one_class(recipe: Recipe) -> Result<Rule> {
    let (hidden, function) = (Dense::new(recipe, recipe.get("v")?, None)?, recipe.activation()?);
    let score = Dense::new(recipe, recipe.builder.expand_dims(recipe.get("w")?, 1)?, None)?;
    let inputs = recipe.layer.input_size;
    Ok(on_values(move |b, x| {
        check_rows(b, x, inputs)?;
        b.squeeze(score.apply(b, function.apply(b, hidden.apply(b, x)?)?)?, &[1])
    }))
}

pub(super) fn element_wise(recipe: Recipe) -> Result<Rule> {
    let (weights, bias, function) = (recipe.get("W")?, recipe.get("b")?, recipe.activation()?);
    let inputs = recipe.shape(weights).into_iter().product();
    Ok(on_signal(move |b, x| {
        check_rows(b, x.values, inputs)?;
        let sums = b.binary(Binary::Add, b.binary(Binary::Mul, x.values, weights)?, bias)?;
        Ok(Signal { values: activate_rows(b, sums, &function, x.mask)?, ..x })
    }))
}

pub(super) fn embedding(recipe: Recipe) -> Result<Rule> {
    let table = recipe.builder.add_bias(recipe.get("W")?, recipe.find("b"), -1)?;
    let (count, function) = (recipe.shape(table)[0], recipe.activation()?);
    let (is_sequence, channels) =
        (recipe.layer.kind == Kind::EmbeddingSequence, recipe.layer.channels);
    Ok(on_signal(move |b, Signal { values: x, mask }| {
        let shape = match (is_sequence, &b.shape(x)[..]) {
            (false, [_]) => vec![b.len(x)],
            (false, [rows, cols]) if *rows == 1 || *cols == 1 => vec![b.len(x)],
            (true, batch @ [_]) => shape_of(batch, &[1]),
            (true, [batch, one @ .., steps]) if one.len() < 2 && one.iter().all(|it| *it == 1) => {
                vec![batch.clone(), steps.clone()]
            }
            (false, shape) => {
                bail!(Shape, "expected indices of shape [batch, 1], but got {shape:?}")
            }
            (true, shape) => {
                bail!(Shape, "expected indices of shape [batch, steps], but got {shape:?}")
            }
        };
        let mut rows =
            b.take(table, b.add(Control::Indices(count), &[b.reshape(x, &shape)?])?, 0)?;
        if is_sequence && channels == Channels::First {
            rows = b.permute(rows, &[0, 2, 1])?;
        }
        Ok(Signal { values: masked(b, function.apply(b, rows)?, mask, channels)?, mask })
    }))
}

pub(super) fn prelu(recipe: Recipe, shape: &[usize]) -> Result<Rule> {
    let slopes = recipe.get("W")?;
    let example: Vec<_> = shape.iter().map(|&size| if size == 1 { 0 } else { size }).collect();
    Ok(on_values(move |b, x| {
        check_example(b, x, &example)?;
        let below = b.binary(Binary::Mul, b.with_number(Binary::Minimum, x, 0.0)?, slopes)?;
        b.binary(Binary::Add, b.with_number(Binary::Maximum, x, 0.0)?, below)
    }))
}

pub(super) fn loss(recipe: Recipe) -> Result<Rule> {
    let function = recipe.activation()?;
    Ok(on_signal(move |b, x| {
        Ok(Signal {
            values: masked(b, function.apply(b, x.values)?, x.mask, Channels::First)?,
            ..x
        })
    }))
}

pub(super) fn spatial_loss(recipe: Recipe, axes: usize) -> Result<Rule> {
    let (function, channels) = (recipe.activation()?, recipe.layer.channels);
    Ok(on_signal(move |b, x| {
        check_batch(b, x.values, axes, channels, None)?;
        with_channels_last(b, x.values, channels, |x| function.apply(b, x)).map(Signal::from)
    }))
}
