//! Locally connected layers: convolutions with weights of their own at each place.

use nd_core::{Result, SliceItem, bail};
use nd_ops::cnn::{self, Channels, Padding};

use super::Recipe;
use crate::config::{ConvolutionMode, Window};
use crate::run::shapes::expect_example;
use crate::run::{Forward, on_values};

pub(super) fn prepare(
    recipe: Recipe,
    window: &Window,
    input_space: &[usize],
    output_space: &[usize],
) -> Result<Forward> {
    let (layer, weights, bias) = (recipe.layer, recipe.get("W")?.clone(), recipe.bias().cloned());
    let product =
        |sizes: &[usize]| sizes.iter().fold(1usize, |all, &size| all.saturating_mul(size));
    let shape = [
        product(output_space),
        product(&window.kernel).saturating_mul(layer.input_size),
        layer.output_size,
    ];
    if weights.shape() != shape {
        bail!(Format, "expected W of shape {shape:?}, but found {:?}", weights.shape());
    }
    let [places, features, outputs] = shape;

    // The mode and the dilation count only towards the sizes that the file states.
    let after = match window.mode {
        ConvolutionMode::Same => {
            layer.settings.need(if output_space.len() == 1 { "paddingR" } else { "paddingBr" })?
        }
        _ => window.padding.clone(),
    };
    let widths: Vec<_> = window
        .padding
        .iter()
        .zip(after)
        .map(|(&before, after)| (before as isize, after as isize))
        .collect();
    let padded: Vec<_> = input_space
        .iter()
        .zip(&widths)
        .map(|(size, (before, after))| size + (before + after) as usize)
        .collect();
    let (channels, kernel, inputs) = (layer.channels, window.kernel.clone(), layer.input_size);
    let moves = cnn::Window::new()
        .stride(&window.stride)
        .padding(Padding::Explicit(widths))
        .channels(channels);

    let mut example = input_space.to_vec();
    example.insert(if channels == Channels::First { 0 } else { input_space.len() }, inputs);
    let used: Vec<_> = [SliceItem::from(..)]
        .into_iter()
        .chain(output_space.iter().map(|&size| (..size).into()))
        .collect();
    // From M1 on the patches are numbered by columns, yet the results are still read by rows.
    let is_by_columns = output_space.iter().filter(|&&size| size > 1).count() == 2
        && recipe.saved.era.is_since_m1()?;
    let (function, output_space) = (recipe.activation()?, output_space.to_vec());
    Ok(on_values(move |x, pass| {
        expect_example(&x, &example)?;
        let batch = x.shape()[0];
        pass.expect_room(padded.iter().copied().chain([batch, inputs]))?;
        let mut patches = cnn::patches(&x, &kernel, &moves)?.slice(&used)?;
        if is_by_columns {
            patches = patches.swap_axes(1, 2)?;
        }
        let mut sums =
            patches.reshape([batch, places, features])?.swap_axes(0, 1)?.matmul(&weights)?;
        if let Some(bias) = &bias {
            sums = sums.try_add(bias.reshape([outputs])?)?;
        }
        let last =
            sums.swap_axes(0, 1)?.reshape([&[batch], &output_space[..], &[outputs]].concat())?;
        function.apply(if channels == Channels::First { last.move_axis(-1, 1)? } else { last })
    }))
}
