//! The summary of a Keras model, for `info`.

use std::io::Write;

use anyhow::Result;
use nd4rs::keras::{LayerInfo, Model, TensorInfo};
use nd4rs::model::Summary;
use serde_json::{Value, json};

use crate::{graph, layers, terminal};

/// The key of an input or an output may hide the layer's plain name.
fn result<'a>(model: &'a Model, layer: &LayerInfo) -> Option<&'a TensorInfo> {
    model.tensor(&format!("{}:0", layer.name))
}

pub fn print(out: &mut impl Write, summary: &Summary, model: &Model) -> Result<()> {
    let version = model.version().map(|it| format!(" {it}")).unwrap_or_default();
    let mut parts = vec![format!("Keras{version} {}", model.class())];
    parts.push(terminal::count(model.layers().len(), "layer"));
    let total = model.parameter_count();
    parts.extend((total > 0).then(|| terminal::count(total, "parameter")));
    writeln!(out, "{}", terminal::line(parts.join(", ")))?;
    graph::print_ends(summary, out)?;
    writeln!(out)?;
    let row = |layer: &LayerInfo| {
        [
            Some(layer.name.clone()),
            Some(layer.class.clone()),
            result(model, layer).and_then(layers::shape),
            layer.activation.clone(),
            (total > 0).then(|| layer.parameter_count().to_string()),
            // In a sequence each layer reads the one above it.
            Some(layer.inputs.join(", "))
                .filter(|it| !it.is_empty() && model.class() != "Sequential"),
        ]
    };
    let rows = Vec::from_iter(model.layers().iter().map(row));
    layers::print_table(out, "layer class shape activation parameters from", &rows)
}

pub fn as_json(summary: &Summary, model: &Model) -> Value {
    let layer = |layer: &LayerInfo| {
        json!({
            "name": layer.name,
            "class": layer.class,
            "shape": result(model, layer).map(|it| &it.shape),
            "activation": layer.activation,
            "parameters": layer.parameter_count(),
            "from": layer.inputs,
        })
    };
    let layers = Value::from_iter(model.layers().iter().map(layer));
    let mut json =
        json!({"network": model.class(), "keras_version": model.version(), "layers": layers});
    graph::add_ends(summary, &mut json);
    json
}
