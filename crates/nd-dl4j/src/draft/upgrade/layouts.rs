//! Weights that an older release stored in another order than M2.1 does.

use nd_core::{Result, bail};
use nd_ops::NdArray;
use nd_ops::cnn::Channels;

use crate::config::classes::object;
use crate::config::json::Json;
use crate::config::vertices::{map_innermost, map_layer_vertex};
use crate::config::{Config, Kind, Layer, Settings};
use crate::draft::Draft;
use crate::release::Era;

/// The fields of a locally connected layer that have a height and a width.
const PAIRS: [&str; 7] =
    ["kernel", "stride", "padding", "paddingBr", "dilation", "inputSize", "outputSize"];

/// Brings the weights of a release of `era`, and their moments, into M2.1's order.
pub(in crate::draft) fn relayout(draft: &mut Draft, era: Era) -> Result<()> {
    let mut transposed = Vec::new();
    for (node, own) in draft.config.nodes.iter().zip(&mut draft.parameters) {
        let layer = node.layer.innermost();
        let change: &dyn Fn(&NdArray) -> Result<NdArray> = match &layer.kind {
            Kind::Convolution { window } if window.kernel.len() == 1 && !era.is_since_m1()? => {
                &|weights| weights.permute([2, 1, 0])
            }
            Kind::DepthwiseConvolution { .. } if !era.is_since_beta3()? => {
                &|weights| weights.permute([2, 3, 1, 0])
            }
            Kind::LocallyConnected { window, output_space, .. }
                if matches!(output_space[..], [(2..), (2..)]) && !era.is_since_m1()? =>
            {
                if output_space[0] != output_space[1] || node.layer.thawed() != layer {
                    bail!(
                        Unsupported,
                        "{node}: DL4J 1.0.0-M2.1 has no layer that predicts the same"
                    );
                }
                transposed.push((node.name.clone(), layer.channels));
                &|weights| with_kernel_transposed(weights, layer, &window.kernel)
            }
            _ => continue,
        };
        for (_, it) in own.0.iter_mut().filter(|(name, _)| name.ends_with('W')) {
            for array in [&mut it.values].into_iter().chain(&mut it.moments) {
                *array = change(array)?;
            }
        }
    }
    if !transposed.is_empty() {
        draft.config = with_images_transposed(&draft.config, &transposed)?;
        draft.notices.push(
            "M1 changed how LocallyConnected2D reads an image, so its input is now transposed"
                .into(),
        );
    }
    Ok(())
}

fn with_kernel_transposed(weights: &NdArray, layer: &Layer, kernel: &[usize]) -> Result<NdArray> {
    let shape = [weights.shape()[0], layer.input_size, kernel[0], kernel[1], layer.output_size];
    weights.reshape(shape)?.permute([0, 1, 3, 2, 4])?.reshape(weights.shape())
}

/// From M1 on, a locally connected layer takes its patches by columns and gives its results by rows.
/// On a transposed image, with a transposed window, that is what it did before.
fn with_images_transposed(config: &Config, nodes: &[(String, Channels)]) -> Result<Config> {
    let swap = |layer: &Settings| {
        PAIRS.iter().try_fold(layer.clone(), |layer, key| match layer.sizes(key)?.as_deref() {
            Some(&[height, width]) => Ok(layer.with(key, vec![width, height])),
            _ => Ok(layer),
        })
    };
    let mut vertices = config.vertices()?;
    for vertex in &mut vertices {
        let Some((_, channels)) = nodes.iter().find(|(name, _)| *name == vertex.name) else {
            continue;
        };
        let axes: [usize; 3] = if *channels == Channels::First { [1, 3, 2] } else { [2, 1, 3] };
        let permute = object("PermutePreprocessor").with("permutationIndices", axes.to_vec());
        vertex.json = map_layer_vertex(&map_innermost(&vertex.json, &swap)?, |json| {
            let both = |first: &Json| {
                let both = vec![first.clone(), permute.clone().into()];
                object("ComposableInputPreProcessor").with("inputPreProcessors", both)
            };
            Ok(json.with("preProcessor", json.get("preProcessor")?.map_or(permute.clone(), both)))
        })?;
    }
    Config::of_vertices(&config.settings, &vertices)
}
