//! Batch and local response normalization.

use std::f64::consts::LN_10;

use nd_core::{DType, Result, UnaryOp, bail};
use nd_ir::ops::{Binary, Normalization, channel_axis};
use nd_ops::cnn::Channels;

use super::Recipe;
use crate::config::Kind;
use crate::lower::shapes::{check_batch, with_channels_last};
use crate::lower::{Rule, on_values};
use crate::slots::has_statistics;

pub(super) fn batch(recipe: Recipe) -> Result<Rule> {
    let (&Kind::BatchNorm { epsilon, locked, has_log_std }, true) =
        (&recipe.layer.kind, has_statistics(recipe.layer))
    else {
        bail!(Unsupported, "DL4J 0.5.0 did not save the mean and variance that it needs");
    };
    let (b, mean) = (recipe.builder, recipe.get("mean")?);
    let variance = match has_log_std {
        true => {
            let log = b.cast(recipe.get("log10stdev")?, DType::F64)?;
            let variance = b.unary(UnaryOp::Exp, b.with_number(Binary::Mul, log, 2.0 * LN_10)?)?;
            b.cast(variance, recipe.dtype)?
        }
        false => recipe.get("var")?,
    };
    let (gain, bias) = match locked {
        None => (recipe.get("gamma")?, recipe.get("beta")?),
        // DL4J applies both constants or neither.
        Some((gamma, beta)) if gamma != 1.0 && beta != 0.0 => {
            (recipe.number(gamma)?, recipe.number(beta)?)
        }
        Some(_) => (recipe.number(1.0)?, recipe.number(0.0)?),
    };
    let (count, channels) = (b.len(mean).fixed(), recipe.layer.channels);
    Ok(on_values(move |b, x| {
        check_batch(b, x, b.rank(x).clamp(2, 5) - 2, channels, count)?;
        let axis = channel_axis(channels, b.rank(x)) as isize;
        b.add(Normalization::Batch { axis, epsilon }, &[x, mean, variance, gain, bias])
    }))
}

pub(super) fn local_response(
    channels: Channels,
    radius: usize,
    [bias, alpha, beta]: [f64; 3],
) -> Rule {
    on_values(move |b, x| {
        check_batch(b, x, 2, channels, None)?;
        let op = Normalization::LocalResponse { radius, bias, alpha, beta };
        with_channels_last(b, x, channels, |x| b.add(op, &[x]))
    })
}
