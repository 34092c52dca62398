//! Scaled dot-product attention, and the four layers that use it.

use nd_core::{Result, bail};
use nd_ir::ops::{Binary, Product};
use nd_ir::{Builder, Value};
use nd_ops::cnn::Channels;

use super::Recipe;
use super::dense::Dense;
use super::recurrent::check_whole_sequence;
use crate::lower::shapes::{batch_first, check_batch, check_mask, masked, shape_of, steps_first};
use crate::lower::{Rule, Signal, on_signal};

/// From features to the heads side by side.
struct Projection {
    linear: Dense,
    inputs: usize,
    heads: [usize; 2],
}

impl Projection {
    fn new(recipe: Recipe, name: &str) -> Result<Self> {
        let (b, weights) = (recipe.builder, recipe.get(name)?);
        let [heads, size, inputs] = recipe.shape(weights)[..] else {
            let shape = recipe.shape(weights);
            bail!(Format, "expected weights of [heads, size, inputs], but found {shape:?}");
        };
        let matrix = b.transpose(b.reshape(weights, &shape_of(&[], &[heads * size, inputs]))?)?;
        Ok(Self { linear: Dense::new(recipe, matrix, None)?, inputs, heads: [heads, size] })
    }
}

/// Without `projectInput` there are no matrices, and one head.
struct Attention {
    projections: Option<[Projection; 3]>,
    output: Option<Dense>,
}

impl Attention {
    fn new(recipe: Recipe) -> Result<Self> {
        let Some(output) = recipe.find("Wo") else {
            return Ok(Self { projections: None, output: None });
        };
        let projection = |name| Projection::new(recipe, name);
        let projections = [projection("Wq")?, projection("Wk")?, projection("Wv")?];
        Ok(Self { projections: Some(projections), output: Some(Dense::new(recipe, output, None)?) })
    }

    /// Takes `[batch, features, steps]` to `[batch, heads, steps, size]`.
    fn project(&self, b: &Builder, which: usize, x: Value) -> Result<Value> {
        let projection = self.projections.as_ref().map(|all| &all[which]);
        check_batch(b, x, 1, Channels::First, projection.map(|projection| projection.inputs))?;
        let steps = b.permute(x, &[0, 2, 1])?;
        let Some(Projection { linear, heads, .. }) = projection else {
            return b.expand_dims(steps, 1);
        };
        let by_head = b.reshape(linear.apply(b, steps)?, &shape_of(&b.shape(steps)[..2], heads))?;
        b.permute(by_head, &[0, 2, 1, 3])
    }

    /// The projected keys and values, and their mask if they have one.
    fn memory(&self, b: &Builder, keys: Signal, values: Value) -> Result<Vec<Value>> {
        let mut memory = vec![self.project(b, 1, keys.values)?, self.project(b, 2, values)?];
        if let Some(mask) = keys.mask {
            let shape = b.shape(memory[0]);
            let [batch, steps] = [0, 2].map(|axis| shape[axis].clone());
            check_mask(b, mask, &[batch.clone(), steps.clone()])?;
            memory.push(b.reshape(mask, &[batch, 1.into(), 1.into(), steps])?);
        }
        Ok(memory)
    }

    /// Takes and gives `[batch, features, steps]`.
    fn attend(&self, b: &Builder, queries: Value, memory: &[Value]) -> Result<Value> {
        let inputs = [&[self.project(b, 0, queries)?], memory].concat();
        let heads = b.permute(b.add(Product::Attention, &inputs)?, &[0, 2, 1, 3])?;
        let shape = b.shape(heads);
        let joined = b.reshape(heads, &[&shape[..2], &[&shape[2] * &shape[3]]].concat())?;
        b.permute(self.output.map_or(Ok(joined), |output| output.apply(b, joined))?, &[0, 2, 1])
    }
}

pub(super) fn own(recipe: Recipe) -> Result<Rule> {
    let attention = Attention::new(recipe)?;
    Ok(on_signal(move |b, x| {
        Ok(Signal {
            values: attention.attend(b, x.values, &attention.memory(b, x, x.values)?)?,
            ..x
        })
    }))
}

pub(super) fn learned(recipe: Recipe) -> Result<Rule> {
    let (attention, queries) = (Attention::new(recipe)?, recipe.get("Q")?);
    Ok(on_signal(move |b, x| {
        attention.attend(b, queries, &attention.memory(b, x, x.values)?).map(Signal::from)
    }))
}

/// Each step adds what the output of the step before saw in the whole sequence.
pub(super) fn recurrent(recipe: Recipe) -> Result<Rule> {
    let (attention, function, inputs) =
        (Attention::new(recipe)?, recipe.activation()?, recipe.layer.input_size);
    let (input, carry) = (Dense::usual(recipe)?, Dense::new(recipe, recipe.get("RW")?, None)?);
    Ok(on_signal(move |b, x| {
        check_whole_sequence(b)?;
        let sums = input.apply(b, steps_first(b, x.values, Channels::First, Some(inputs))?)?;
        let (memory, nothing) =
            (attention.memory(b, x, x.values)?, b.zeros(&b.shape(sums)[1..], sums)?);
        let (outputs, _) = b.scan(&[sums], &[nothing], |sums, carried| {
            let output = function.apply(b, b.binary(Binary::Add, sums[0], carried[0])?)?;
            let seen = b.squeeze(attention.attend(b, b.expand_dims(output, 2)?, &memory)?, &[2])?;
            Ok((output, vec![carry.apply(b, seen)?]))
        })?;
        Ok(Signal { values: batch_first(b, outputs, Channels::First)?, ..x })
    }))
}

pub(super) fn vertex(recipe: Recipe) -> Result<Rule> {
    let attention = Attention::new(recipe)?;
    Ok(Box::new(move |b, queries, others| {
        let (keys, values) = (others[0], others[1]);
        let mask = match (keys.mask, values.mask) {
            (Some(first), Some(second)) => Some(b.binary(Binary::Minimum, first, second)?),
            (first, second) => first.or(second),
        };
        let memory = attention.memory(b, Signal { mask, ..keys }, values.values)?;
        let seen = attention.attend(b, queries.values, &memory)?;
        Ok(Signal { values: masked(b, seen, queries.mask, Channels::First)?, ..queries })
    }))
}
