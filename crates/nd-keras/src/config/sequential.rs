//! A `Sequential`, wired as a functional model is.

use nd_core::{Result, bail};
use serde_json::{Value as Json, json};

use super::json::take;
use super::{Layer, Node, Source, Wiring, keras1};
use crate::release::Release;

pub(super) fn parse(model: &mut Layer, build: &Json, release: Release) -> Result<()> {
    let stated = [take(&mut model.settings, "build_input_shape"), build["input_shape"].clone()];
    let (layers, mut wiring) = (take(&mut model.settings, "layers"), Wiring::default());
    let shape = stated.iter().find(|shape| shape.is_array());
    let last = chain(layers, shape, &mut model.inner, &mut wiring, release)?;
    wiring.outputs = vec![last];
    wiring.order = Vec::from_iter(0..wiring.nodes.len());
    model.wiring = Some(wiring);
    Ok(())
}

/// Adds a list of layers, each of which reads the one before it, and gives the last result.
fn chain(
    list: Json,
    shape: Option<&Json>,
    layers: &mut Vec<Layer>,
    wiring: &mut Wiring,
    release: Release,
) -> Result<Source> {
    let Json::Array(list) = list else { bail!(Format, "it has no list of layers") };
    let mut sources = Vec::new();
    for json in list {
        let mut layer = Layer::parse(json, release)?;
        // Keras 1 joins several models by starting with a `Merge` that holds them.
        if layer.kind == "Merge" && sources.is_empty() {
            for mut branch in take(&mut layer.settings, "layers")
                .as_array_mut()
                .into_iter()
                .flat_map(std::mem::take)
            {
                if branch["class_name"] != "Sequential" {
                    bail!(Unsupported, "{}: only Sequential models can be merged", layer.title());
                }
                sources.push(chain(take(&mut branch, "config"), None, layers, wiring, release)?);
            }
            keras1::upgrade_merge(&mut layer);
        } else if sources.is_empty() && layer.kind != "InputLayer" {
            sources.push(add(input_of(&layer, shape), Vec::new(), layers, wiring));
        }
        sources = vec![add(layer, sources, layers, wiring)];
    }
    match sources[..] {
        [last] => Ok(last),
        _ => bail!(Format, "it has no layers"),
    }
}

fn add(layer: Layer, sources: Vec<Source>, layers: &mut Vec<Layer>, wiring: &mut Wiring) -> Source {
    let node = wiring.nodes.len();
    wiring.inputs.extend((layer.kind == "InputLayer" && sources.is_empty()).then_some(node));
    wiring.nodes.push(Node::plain(layers.len(), sources));
    layers.push(layer);
    Source { node, result: 0 }
}

/// The input layer that Keras puts before a `first` layer of another kind.
fn input_of(first: &Layer, shape: Option<&Json>) -> Layer {
    let stating =
        std::iter::successors(Some(first), |layer| layer.wiring.as_ref().and(layer.inner.first()))
            .find(|layer| layer.batch_shape().is_some());
    let settings = &stating.unwrap_or(first).settings;
    let dtype = settings.get("input_dtype").unwrap_or(&settings["dtype"]);
    let shape = stating.and_then(Layer::batch_shape).or(shape);
    Layer {
        name: format!("{}_input", first.name),
        class: "InputLayer".into(),
        kind: "InputLayer".into(),
        settings: json!({ "batch_shape": shape, "dtype": dtype }),
        ..Layer::default()
    }
}
