//! Capsule networks, whose activations are `[batch, capsules, dimensions]`.

use nd_core::{Result, UnaryOp, bail};
use nd_ir::ops::{Binary, Convolution, Reduction};
use nd_ir::{Builder, Dim, Value};
use nd_ops::cnn::Channels;

use super::Recipe;
use super::window::Slider;
use crate::config::Window;
use crate::lower::shapes::{check_example, shape_of};
use crate::lower::{Rule, on_values};

/// What DL4J adds under the root of a squared length.
const SQUASH_EPSILON: f64 = 1e-5;

/// Shrinks each capsule's vector to a length below 1.
fn squashed(b: &Builder, x: Value) -> Result<Value> {
    let square = b.reduce(Reduction::Sum, b.unary(UnaryOp::Square, x)?, &[2], true)?;
    let length = b.unary(UnaryOp::Sqrt, b.with_number(Binary::Add, square, SQUASH_EPSILON)?)?;
    let divisor = b.binary(Binary::Mul, b.with_number(Binary::Add, square, 1.0)?, length)?;
    b.binary(Binary::Div, b.binary(Binary::Mul, x, square)?, divisor)
}

pub(super) fn primary(recipe: Recipe, window: &Window, example: [usize; 2]) -> Result<Rule> {
    let (slider, stored) = (Slider::new(window, Channels::First)?, recipe.get("weight")?);
    let (inputs, outputs) = match recipe.shape(stored)[..] {
        [height, width, inputs, outputs] if window.kernel == [height, width] => (inputs, outputs),
        ref shape => {
            bail!(Format, "weights of shape {shape:?} do not fit the kernel {:?}", window.kernel)
        }
    };
    let weights = recipe.builder.permute(stored, &[3, 2, 0, 1])?;
    let (bias, function) = (recipe.bias("bias", outputs)?, recipe.activation()?);
    Ok(on_values(move |b, x| {
        let x = slider.admit(b, x, Some(inputs))?;
        let sums = b.add(Convolution::Forward(slider.geometry.clone()), &[x, weights])?;
        let images = function.apply(b, b.add_bias(sums, bias, 1)?)?;
        let (shape, [capsules, dimensions]) = (b.shape(images), example);
        if !b.assume_equal(&shape[1..].iter().product(), Dim::from(capsules) * dimensions) {
            bail!(
                Shape,
                "expected {capsules} capsules of {dimensions} from its convolution, but got {shape:?}"
            );
        }
        squashed(b, b.reshape(images, &shape_of(&shape[..1], &example))?)
    }))
}

pub(super) fn routed(recipe: Recipe, result: [usize; 2], routings: usize) -> Result<Rule> {
    let (b, stored, [capsules, dimensions]) = (recipe.builder, recipe.get("weight")?, result);
    let example = match recipe.shape(stored)[..] {
        [1, inputs, outputs, length, 1] if outputs == capsules * dimensions => [inputs, length],
        ref shape => bail!(
            Format,
            "weights of shape {shape:?} do not give {capsules} capsules of {dimensions}"
        ),
    };
    let weights = b.permute(b.squeeze(stored, &[0, 4])?, &[0, 2, 1])?;
    let bias =
        recipe.find("bias").map(|bias| b.reshape(bias, &shape_of(&[], &result))).transpose()?;
    Ok(on_values(move |b, x| {
        check_example(b, x, &example)?;
        // What each input predicts for each output: `[inputs, batch, capsules, dimensions]`.
        let outer = [example[0].into(), b.shape(x).remove(0)];
        let votes = b.matmul(b.permute(x, &[1, 0, 2])?, weights)?;
        let votes = b.reshape(votes, &shape_of(&outer, &result))?;
        let tally = |logits| {
            let weighted = b.binary(Binary::Mul, votes, b.softmax(logits, 2)?)?;
            let sums = b.reduce(Reduction::Sum, weighted, &[0], false)?;
            squashed(b, bias.map_or(Ok(sums), |bias| b.binary(Binary::Add, sums, bias))?)
        };
        let mut logits = b.zeros(&shape_of(&outer, &[capsules, 1]), x)?;
        if routings > 1 {
            // The sequence only counts the rounds.
            let rounds = b.zeros(&[(routings - 1).into()], x)?;
            let (_, last) = b.scan(&[rounds], &[logits], |round, logits| {
                let agreement = b.binary(Binary::Mul, votes, tally(logits[0])?)?;
                let gains = b.reduce(Reduction::Sum, agreement, &[3], true)?;
                Ok((round[0], vec![b.binary(Binary::Add, logits[0], gains)?]))
            })?;
            logits = last[0];
        }
        tally(logits)
    }))
}

pub(super) fn strength() -> Rule {
    on_values(|b, x| {
        check_example(b, x, &[0, 0])?;
        b.reduce(Reduction::Norm2, x, &[2], false)
    })
}
