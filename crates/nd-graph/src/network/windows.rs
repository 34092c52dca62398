//! Convolutions, from TensorFlow's layouts of their weights.

use nd_core::{Result, bail, error};
use nd_ops::NdArray;
use nd_ops::cnn::{Channels, Conv, Padding};

use super::op::Slide;

/// Weights as `[outputs, inputs of a group, kernel..]`.
pub(crate) struct Filters(pub NdArray);

impl Filters {
    pub(crate) fn new(weights: &NdArray, is_depthwise: bool) -> Result<Self> {
        let [kernel @ .., inputs, outputs] = weights.shape() else {
            bail!(Shape, "weights of shape {:?} have no kernel", weights.shape());
        };
        let weights = match is_depthwise {
            true => &weights.reshape([kernel, &[1, inputs * outputs]].concat())?,
            false => weights,
        };
        weights.move_axis(-1, 0)?.move_axis(-1, 1).map(Self)
    }

    /// Only the input tells how many groups there are.
    pub(crate) fn conv(&self, slide: &Slide, bias: Option<&NdArray>, x: &NdArray) -> Result<Conv> {
        let axis = if slide.channels == Channels::First { 1 } else { x.rank().saturating_sub(1) };
        let groups = x.shape().get(axis).and_then(|inputs| inputs.checked_div(self.0.shape()[1]));
        Conv::grouped(&self.0, bias, groups.unwrap_or(1).max(1), &slide.window())
    }
}

/// The shape of a transposed convolution's result, which may be `given` by its spatial sizes alone.
pub(super) fn transposed_shape(
    x: &[usize],
    weights: &[usize],
    given: Vec<usize>,
    slide: &Slide,
) -> Vec<usize> {
    match (x.first(), weights) {
        (Some(&batch), &[.., depth, _]) if given.len() == slide.stride.len() => {
            match slide.channels {
                Channels::First => [&[batch, depth], &given[..]].concat(),
                _ => [&[batch], &given[..], &[depth]].concat(),
            }
        }
        _ => given,
    }
}

/// The transpose of the convolution that takes an array of `shape` to one like `x`.
pub(super) fn conv_transposed(
    x: &NdArray,
    weights: &NdArray,
    sizes: Vec<usize>,
    slide: &Slide,
) -> Result<NdArray> {
    let shape = &transposed_shape(x.shape(), weights.shape(), sizes, slide)[..];
    let misfit = || error!(Shape, "no such convolution takes {shape:?} to {:?}", x.shape());
    let Filters(weights) = Filters::new(weights, false)?;
    let (sizes, counts) = slide.space(shape).zip(slide.space(x.shape())).ok_or_else(misfit)?;
    if x.is_empty() {
        return NdArray::zeros(shape, x.dtype());
    }
    let crop = |axis: usize| {
        let kernel = *weights.shape().get(2 + axis)?;
        let (before, count) = slide.fit(axis, sizes[axis], kernel)?;
        let span =
            count.checked_sub(1)? * slide.stride[axis] + (kernel - 1) * slide.dilation[axis] + 1;
        let after = (span as isize).checked_sub(before)?.checked_sub(sizes[axis] as isize)?;
        (count == counts[axis]).then_some((before, after))
    };
    let crops = (0..sizes.len()).map(crop).collect::<Option<_>>().ok_or_else(misfit)?;
    let window = slide.window().padding(Padding::Explicit(crops));
    let result = Conv::transposed(&weights, None, &window)?.apply(x)?;
    if result.shape() == shape { Ok(result) } else { Err(misfit()) }
}
