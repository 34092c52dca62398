//! The summary of a model, for `info`.

use std::io::Write;

use anyhow::Result;
use nd4rs::dl4j::config::{Activation, Config, Layer, Node, Shapes, Window};
use nd4rs::model::{Summary, TensorInfo};
use serde_json::{Value, json};

use crate::{graph, info, terminal};

/// As in `Bidirectional(LSTM)`.
fn class(layer: &Layer) -> String {
    layer.inner().map_or(layer.class.clone(), |inner| format!("{}({})", layer.class, class(inner)))
}

fn activation(layer: &Layer) -> Option<String> {
    let activation = layer.applied_activation();
    (*activation != Activation::Identity).then(|| format!("{activation:?}"))
}

fn sizes(layer: &Layer) -> [Option<usize>; 2] {
    let layer = layer.innermost();
    [layer.input_size, layer.output_size].map(|size| (size > 0).then_some(size))
}

fn preprocessor(node: &Node) -> Option<String> {
    let steps: Vec<_> = node.preprocessors.iter().map(ToString::to_string).collect();
    (!steps.is_empty()).then(|| steps.join(", "))
}

/// Like `[?, 10]`.
pub fn shape(info: &TensorInfo) -> Option<String> {
    let size = |size: &Option<usize>| size.map_or("?".into(), |size| size.to_string());
    Some(format!("[{}]", info.shape.as_ref()?.iter().map(size).collect::<Vec<_>>().join(", ")))
}

pub fn print(
    out: &mut impl Write,
    summary: &Summary,
    config: &Config,
    shapes: &Shapes,
) -> Result<()> {
    let total =
        config.parameter_count().map(|count| format!(", {}", terminal::count(count, "parameter")));
    let layers = terminal::count(config.nodes.len(), "layer");
    writeln!(out, "DL4J {}, {layers}{}", config.class(), total.unwrap_or_default())?;
    graph::print_ends(summary, out)?;
    summary.normalizer.iter().try_for_each(|kind| writeln!(out, "normalizer: {kind}"))?;
    info::print_label_names(summary, out)?;
    if shapes.usual_inputs != shapes.inputs {
        let usual: Vec<_> = shapes.usual_inputs.iter().filter_map(shape).collect();
        writeln!(out, "a few sizes of image fit; the shapes are those for {}", usual.join(", "))?;
    }
    writeln!(out)?;

    let row = |(node, result): (&Node, &TensorInfo)| {
        let (layer, count) = (&node.layer, node.layer.parameter_count());
        let [inputs, outputs] = sizes(layer).map(|size| size.map(|size| size.to_string()));
        [
            Some(node.name.clone()),
            Some(class(layer)),
            inputs,
            outputs,
            shape(result),
            layer.window().map(Window::to_string),
            activation(layer),
            layer.loss().map(String::from),
            Some(count.map_or("?".into(), |count| count.to_string())),
            preprocessor(node),
            // In a sequence each layer reads the one above it.
            (!config.is_sequential).then(|| node.inputs.join(", ")),
        ]
    };
    let rows: Vec<_> = config.nodes.iter().zip(&shapes.nodes).map(row).collect();
    let titles = "layer class in out shape window activation loss parameters preprocessor from";
    print_table(out, titles, &rows)
}

/// Leaves out the columns that have no cells. The `titles` have spaces between them.
pub fn print_table<const N: usize>(
    out: &mut impl Write,
    titles: &str,
    rows: &[[Option<String>; N]],
) -> Result<()> {
    let is_used = |&(column, _): &(usize, _)| rows.iter().any(|row| row[column].is_some());
    let columns: Vec<_> = titles.split(' ').enumerate().filter(is_used).collect();
    let cell = |cell: &Option<String>| terminal::line(cell.as_deref().unwrap_or("-"));
    let mut table: Vec<Vec<_>> = vec![columns.iter().map(|&(_, title)| title.into()).collect()];
    table.extend(rows.iter().map(|row| columns.iter().map(|&(at, _)| cell(&row[at])).collect()));
    Ok(terminal::table(out, &table)?)
}

pub fn as_json(summary: &Summary, config: &Config, shapes: &Shapes) -> Value {
    let window = |Window { kernel, stride, padding, dilation, mode, .. }: &Window| {
        let mode = format!("{mode:?}");
        json!({"kernel": kernel, "stride": stride, "padding": padding, "dilation": dilation, "mode": mode})
    };
    let layers = config.nodes.iter().zip(&shapes.nodes).map(|(node, result)| {
        let [inputs, outputs] = sizes(&node.layer);
        json!({
            "name": node.name,
            "class": class(&node.layer),
            "in": inputs,
            "out": outputs,
            "shape": result.shape,
            "window": node.layer.window().map(window),
            "activation": activation(&node.layer),
            "loss": node.layer.loss(),
            "parameters": node.layer.parameter_count(),
            "preprocessor": preprocessor(node),
            "from": node.inputs,
        })
    });
    let mut json = json!({
        "network": config.class(),
        "usual_input_shapes": shapes.usual_inputs.iter().map(|it| &it.shape).collect::<Vec<_>>(),
        "normalizer": summary.normalizer,
        "layers": layers.collect::<Vec<_>>(),
    });
    graph::add_ends(summary, &mut json);
    json
}
