//! Batch normalization by the batch's own statistics.

use nd_core::{Result, bail};

use super::{check, dense};
use crate::backend::training as kernels;
use crate::nn::is_positive;
use crate::{Expr, NdArray};

/// `x` with `axis` last, the other axes of that, and the number of values in each channel.
fn channels_last(x: &NdArray, axis: usize) -> Result<(NdArray, Vec<usize>, f64)> {
    if axis >= x.rank() {
        bail!(Shape, "batch_norm: the shape {:?} has no axis {axis}", x.shape());
    }
    let count = x.len() / x.shape()[axis].max(1);
    Ok((x.move_axis(axis, -1)?, (0..x.rank() - 1).collect(), count as f64))
}

/// Whether the processor's kernels take `x`.
fn has_kernels(x: &NdArray) -> bool {
    x.place().is_host() && !x.is_empty()
}

/// Normalizes each channel along `axis`. Returns the result, and each channel's mean and population
/// variance.
pub fn batch_norm_training(
    x: &NdArray,
    gain: &NdArray,
    bias: &NdArray,
    axis: usize,
    epsilon: f64,
) -> Result<[NdArray; 3]> {
    normalize(x, [gain, bias], None, false, axis, epsilon)
}

/// As [`batch_norm_training`], plus what is `added`, and then with 0 for what is negative.
pub fn batch_norm_relu(
    x: &NdArray,
    gain_and_bias: [&NdArray; 2],
    added: Option<&NdArray>,
    axis: usize,
    epsilon: f64,
) -> Result<[NdArray; 3]> {
    normalize(x, gain_and_bias, added, true, axis, epsilon)
}

fn normalize(
    x: &NdArray,
    vectors @ [gain, bias]: [&NdArray; 2],
    added: Option<&NdArray>,
    rectifies: bool,
    axis: usize,
    epsilon: f64,
) -> Result<[NdArray; 3]> {
    added.iter().try_for_each(|it| check(it, x.shape(), x))?;
    let (x, others, _) = channels_last(x, axis)?;
    vectors.iter().try_for_each(|it| check(it, &x.shape()[others.len()..], &x))?;
    let added = added.map(|it| it.move_axis(axis, -1)).transpose()?;
    let least = if rectifies { 0.0 } else { f64::NEG_INFINITY };
    let [y, mean, variance] = if has_kernels(&x) {
        let (vectors, added) =
            ([&dense(gain)?, &dense(bias)?], added.as_ref().map(dense).transpose()?);
        kernels::batch_norm_training(&dense(&x)?, vectors, added.as_ref(), least, epsilon)?
            .map(NdArray)
    } else {
        let (mean, variance) = (x.mean(others.clone())?, x.var_ddof(0, others)?);
        let y = normalized(&x, [&mean, &variance], epsilon)? * gain + bias;
        [added.into_iter().fold(y, |y, added| y + added).maximum(least).eval()?, mean, variance]
    };
    Ok([y.move_axis(-1, axis)?, mean, variance])
}

fn normalized(x: &NdArray, [mean, variance]: [&NdArray; 2], epsilon: f64) -> Result<Expr> {
    Ok((x.lazy() - mean) / (variance.lazy() + epsilon).sqrt().eval()?)
}

/// The gradients of `x`, the gain and the bias of [`batch_norm_training`]. That of `x` also goes
/// through the statistics.
pub fn batch_norm_gradient(
    x: &NdArray,
    dy: &NdArray,
    mean: &NdArray,
    variance: &NdArray,
    gain: &NdArray,
    axis: usize,
    epsilon: f64,
) -> Result<[NdArray; 3]> {
    gradients(x, dy, [mean, variance, gain], None, axis, epsilon)
}

/// As [`batch_norm_gradient`], for a [`batch_norm_relu`] that adds nothing. The vectors are the mean,
/// the variance, the gain and the bias.
pub fn batch_norm_relu_gradient(
    x: &NdArray,
    dy: &NdArray,
    [mean, variance, gain, bias]: [&NdArray; 4],
    axis: usize,
    epsilon: f64,
) -> Result<[NdArray; 3]> {
    gradients(x, dy, [mean, variance, gain], Some(bias), axis, epsilon)
}

/// With a `bias`, `dy` counts only where the result was positive.
fn gradients(
    x: &NdArray,
    dy: &NdArray,
    vectors @ [mean, variance, gain]: [&NdArray; 3],
    bias: Option<&NdArray>,
    axis: usize,
    epsilon: f64,
) -> Result<[NdArray; 3]> {
    check(dy, x.shape(), x)?;
    let ((x, others, count), mut dy) = (channels_last(x, axis)?, dy.move_axis(axis, -1)?);
    vectors.iter().chain(&bias).try_for_each(|it| check(it, &x.shape()[others.len()..], &x))?;
    let [dx, d_gain, d_bias] = if has_kernels(&x) {
        let (arrays, bias) = ([&dense(&x)?, &dense(&dy)?], bias.map(dense).transpose()?);
        let vectors = [&dense(mean)?, &dense(variance)?, &dense(gain)?];
        kernels::batch_norm_gradient(arrays, vectors, bias.as_ref(), epsilon)?.map(NdArray)
    } else {
        let normalized = normalized(&x, [mean, variance], epsilon)?;
        if let Some(bias) = bias {
            dy = (is_positive(normalized.clone() * gain + bias) * dy).eval()?;
        }
        let d_bias = dy.sum(others.clone())?;
        let d_gain = (normalized.clone() * &dy).eval()?.sum(others)?;
        let centred = dy.lazy() - (normalized * &d_gain + &d_bias) / count;
        [(centred * (gain / (variance.lazy() + epsilon).sqrt()).eval()?).eval()?, d_gain, d_bias]
    };
    Ok([dx.move_axis(-1, axis)?, d_gain, d_bias])
}
