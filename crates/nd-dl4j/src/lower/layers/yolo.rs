//! The activations of `Yolo2OutputLayer`.

use nd_core::{Result, UnaryOp};
use nd_ir::ops::Binary;
use nd_ops::NdArray;

use super::Recipe;
use crate::lower::shapes::{check_batch, shape_of, with_channels_last};
use crate::lower::{Rule, on_values};
use crate::yolo::{BOX_LEN, entry_count};

pub(super) fn prepare(recipe: Recipe, priors: &[[f64; 2]]) -> Result<Rule> {
    let (count, channels) = (priors.len(), recipe.layer.channels);
    let priors = NdArray::from_slice(priors.as_flattened(), [count, 2])?.cast(recipe.dtype)?;
    let priors = recipe.builder.constant(priors);
    Ok(on_values(move |b, x| {
        check_batch(b, x, 2, channels, None)?;
        with_channels_last(b, x, channels, |grid| {
            let shape = b.shape(grid);
            let entries = entry_count(shape[3].value()?, count, &b.shape(x))?;
            let boxes = b.reshape(grid, &shape_of(&shape[..3], &[count, entries]))?;
            let part =
                |start: usize, end: usize| b.narrow(boxes, 4, start.into(), (end - start).into());
            let parts = [
                b.unary(UnaryOp::Sigmoid, part(0, 2)?)?,
                b.binary(Binary::Mul, b.unary(UnaryOp::Exp, part(2, 4)?)?, priors)?,
                b.unary(UnaryOp::Sigmoid, part(4, BOX_LEN)?)?,
                b.softmax(part(BOX_LEN, entries)?, -1)?,
            ];
            b.reshape(b.concat(&parts, 4)?, &shape)
        })
    }))
}
