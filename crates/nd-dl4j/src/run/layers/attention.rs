//! Scaled dot-product attention, and the four layers that use it.

use nd_core::{INFER, NewAxis, Result, bail, s};
use nd_ops::NdArray;
use nd_ops::cnn::Channels;
use nd_ops::nn::{self, Linear};

use super::Recipe;
use crate::run::shapes::{expect, expect_mask, masked};
use crate::run::{Forward, Pass, Signal, on_signal};

/// From features to the heads side by side.
struct Projection {
    linear: Linear,
    inputs: usize,
    heads: [usize; 2],
}

impl Projection {
    fn new(weights: &NdArray) -> Result<Self> {
        let &[heads, size, inputs] = weights.shape() else {
            bail!(
                Format,
                "expected weights of [heads, size, inputs], but found {:?}",
                weights.shape()
            );
        };
        let linear = Linear::new(&weights.reshape([heads * size, inputs])?.transpose(), None)?;
        Ok(Self { linear, inputs, heads: [heads, size] })
    }
}

/// Without `projectInput` there are no matrices, and one head.
struct Attention {
    projections: Option<[Projection; 3]>,
    output: Option<Linear>,
}

/// Keys and values as `[batch, heads, steps, size]`, and their mask.
struct Memory {
    keys: NdArray,
    values: NdArray,
    mask: Option<NdArray>,
}

impl Attention {
    fn new(recipe: Recipe) -> Result<Self> {
        let Some(output) = recipe.parameters.find("Wo") else {
            return Ok(Self { projections: None, output: None });
        };
        let projection = |name| Projection::new(recipe.get(name)?);
        let projections = [projection("Wq")?, projection("Wk")?, projection("Wv")?];
        Ok(Self { projections: Some(projections), output: Some(Linear::new(output, None)?) })
    }

    /// Takes `[batch, features, steps]` to `[batch, heads, steps, size]`.
    fn project(&self, which: usize, x: &NdArray) -> Result<NdArray> {
        let projection = self.projections.as_ref().map(|all| &all[which]);
        expect(x, 1, Channels::First, projection.map(|projection| projection.inputs))?;
        let steps = x.swap_axes(1, 2)?;
        let Some(Projection { linear, heads, .. }) = projection else {
            return steps.expand_dims(1);
        };
        linear.apply(&steps)?.reshape([&steps.shape()[..2], heads].concat())?.swap_axes(1, 2)
    }

    fn remember(&self, keys: &NdArray, values: &NdArray, mask: Option<&NdArray>) -> Result<Memory> {
        let (keys, values) = (self.project(1, keys)?, self.project(2, values)?);
        let spread = |mask: &NdArray| {
            expect_mask(mask, &[keys.shape()[0], keys.shape()[2]])?;
            mask.slice(s![.., NewAxis, NewAxis])
        };
        Ok(Memory { mask: mask.map(spread).transpose()?, keys, values })
    }

    /// Takes and gives `[batch, features, steps]`.
    fn attend(&self, queries: &NdArray, memory: &Memory, pass: &Pass) -> Result<NdArray> {
        let (queries, Memory { keys, values, mask }) = (self.project(0, queries)?, memory);
        pass.expect_weighted_room(score_count(keys, queries.shape()[2]))?;
        let heads = nn::attention(&queries, keys, values, mask.as_ref(), None)?.swap_axes(1, 2)?;
        let joined = heads.reshape([heads.shape()[0], heads.shape()[1], INFER])?;
        self.output
            .as_ref()
            .map_or(Ok(joined.clone()), |output| output.apply(&joined))?
            .swap_axes(1, 2)
    }
}

/// How often a key meets a query.
fn score_count(keys: &NdArray, queries: usize) -> f64 {
    keys.shape()[..3].iter().product::<usize>() as f64 * queries as f64
}

pub(super) fn own(recipe: Recipe) -> Result<Forward> {
    let attention = Attention::new(recipe)?;
    Ok(on_signal(move |x, pass| {
        let memory = attention.remember(&x.values, &x.values, x.mask.as_ref())?;
        Ok(Signal { values: attention.attend(&x.values, &memory, pass)?, ..x })
    }))
}

pub(super) fn learned(recipe: Recipe) -> Result<Forward> {
    let (attention, queries) = (Attention::new(recipe)?, recipe.get("Q")?.clone());
    Ok(on_signal(move |x, pass| {
        let memory = attention.remember(&x.values, &x.values, x.mask.as_ref())?;
        attention.attend(&queries, &memory, pass).map(Signal::from)
    }))
}

pub(super) fn recurrent(recipe: Recipe) -> Result<Forward> {
    let (attention, function, inputs) =
        (Attention::new(recipe)?, recipe.activation()?, recipe.layer.input_size);
    let (input, carry) =
        (Linear::new(recipe.get("W")?, recipe.bias())?, Linear::new(recipe.get("RW")?, None)?);
    Ok(on_signal(move |x, pass| {
        super::recurrent::expect_whole_sequence(pass)?;
        expect(&x.values, 1, Channels::First, Some(inputs))?;
        let memory = attention.remember(&x.values, &x.values, x.mask.as_ref())?;
        pass.expect_weighted_room(score_count(&memory.keys, x.values.shape()[2]))?;
        let mut outputs: Vec<NdArray> = Vec::new();
        for mut sums in input.apply(&x.values.permute([2, 0, 1])?)?.iter_axis(0)? {
            if let Some(last) = outputs.last() {
                let seen = attention.attend(&last.expand_dims(2)?, &memory, pass)?.squeeze(2)?;
                sums = sums.try_add(carry.apply(&seen)?)?;
            }
            outputs.push(function.apply(sums)?);
        }
        Ok(Signal { values: NdArray::stack(outputs, 2)?, ..x })
    }))
}

pub(super) fn vertex(recipe: Recipe) -> Result<Forward> {
    let attention = Attention::new(recipe)?;
    Ok(Box::new(move |queries, others, pass| {
        let (keys, values) = (&others[0], &others[1]);
        let mask = match (&keys.mask, &values.mask) {
            (Some(a), Some(b)) => Some(a.minimum(b)?),
            (a, b) => a.clone().or(b.clone()),
        };
        let memory = attention.remember(&keys.values, &values.values, mask.as_ref())?;
        let seen = attention.attend(&queries.values, &memory, pass)?;
        Ok(Signal { values: masked(seen, queries.mask.as_ref(), Channels::First)?, ..queries })
    }))
}
