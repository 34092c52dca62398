//! Convolutions, from the layouts in which DL4J stores their weights.

use nd_core::{ErrorKind, Result};
use nd_ops::NdArray;
use nd_ops::cnn::{self, Conv};

use super::window::Slider;
use super::{Function, Recipe, Tail};
use crate::config::{Kind, Window};
use crate::run::shapes::masked;
use crate::run::{Forward, Signal};

/// The weights as `[outputs, inputs of a group, kernel..]`; if separable, the depthwise ones.
fn weights(recipe: Recipe, window: &Window) -> Result<NdArray> {
    let (stored, era, axes) = (recipe.get("W")?, recipe.saved.era, window.kernel.len());
    let depthwise = |by_input: NdArray| {
        let outputs = by_input.shape()[0] * by_input.shape()[1];
        by_input.reshape([&[outputs, 1], &window.kernel[..]].concat())
    };
    match recipe.layer.kind {
        Kind::Convolution { .. } if axes == 1 && era.is_since_m1()? => Ok(stored.transpose()),
        Kind::Convolution { .. } => Ok(stored.clone()),
        Kind::Deconvolution { .. } if axes == 3 => stored.permute([3, 4, 0, 1, 2]),
        Kind::DepthwiseConvolution { .. } if era.is_since_beta3()? => {
            depthwise(stored.permute([2, 3, 0, 1])?)
        }
        Kind::Deconvolution { .. } => stored.swap_axes(0, 1),
        _ => depthwise(stored.swap_axes(0, 1)?),
    }
}

/// A second input, if there is one, is added before the activation.
pub(super) fn prepare(recipe: Recipe, window: &Window, tail: Tail) -> Result<Forward> {
    let (kind, inputs, channels) =
        (&recipe.layer.kind, recipe.layer.input_size, recipe.layer.channels);
    let is_transposed = matches!(kind, Kind::Deconvolution { .. });
    let slider = if is_transposed {
        Slider::transposed(window, channels)
    } else {
        Slider::new(window, channels)
    }?;

    let (mut weights, mut bias) = (weights(recipe, window)?, recipe.bias().cloned());
    let mut depthwise_part = None;
    if let Some(pointwise) = recipe.parameters.find("pW") {
        depthwise_part = Some(Conv::grouped(&weights, None, inputs, &slider.moves)?);
        weights = pointwise.clone();
    }
    if let Some(norm) = &tail.norm {
        let folded = norm.fold(&weights, 0, bias.as_ref())?;
        (weights, bias) = (folded.0, Some(folded.1));
    }
    let (outputs, bias) = (weights.shape()[0], bias.as_ref());
    let conv = match kind {
        Kind::Deconvolution { .. } => {
            Conv::transposed(&weights.swap_axes(0, 1)?, bias, &slider.moves)
        }
        Kind::DepthwiseConvolution { .. } => Conv::grouped(&weights, bias, inputs, &slider.moves),
        Kind::SeparableConvolution { .. } => {
            Conv::new(&weights, bias, &cnn::Window::new().channels(channels))
        }
        _ => Conv::new(&weights, bias, &slider.moves),
    }?;

    let function = Function::new(tail.activation)?;
    let hides_masked = recipe.is_mask_forced && window.kernel.len() == 1;
    Ok(Box::new(move |Signal { values: x, mask }, added, pass| {
        let (mut x, mask) = match is_transposed {
            true => (slider.admit_transposed(&x, inputs, outputs, pass).map(|()| x)?, mask),
            false => (slider.admit(x, Some(inputs), outputs, pass)?, slider.reduce_mask(mask)?),
        };
        if let Some(depthwise) = &depthwise_part {
            x = depthwise.apply(&x)?;
        }
        let added = added.first().map(|added| &added.values);
        let values = match (conv.apply_fused(&x, added, function.is_relu()), added) {
            (Ok(values), _) if function.is_relu() => values,
            // The sum may be larger than the convolution, which then is the one to broadcast.
            (Err(error), Some(added)) if error.kind() == ErrorKind::Shape => {
                function.apply(super::vertices::sum(conv.apply(&x)?, added, pass)?)?
            }
            (sums, _) => function.apply(sums?)?,
        };
        Ok(Signal {
            values: masked(values, mask.as_ref().filter(|_| hides_masked), channels)?,
            mask,
        })
    }))
}
