//! The summary of a model, for `info`.

use std::io::{self, Write};

use nd4rs::dl4j::config::{Activation, Config, Kind, Layer};
use serde_json::json;

use crate::terminal;

fn network(config: &Config) -> &'static str {
    if config.is_sequential { "MultiLayerNetwork" } else { "ComputationGraph" }
}

/// `None` if a class is unknown.
pub fn parameter_count(config: &Config) -> Option<usize> {
    let mut counts = config.nodes.iter().map(|node| node.layer.parameter_count());
    counts.try_fold(0usize, |sum, count| sum.checked_add(count?))
}

fn innermost(layer: &Layer) -> &Layer {
    layer.inner().map_or(layer, innermost)
}

/// As in `Bidirectional(LSTM)`.
fn class(layer: &Layer) -> String {
    layer.inner().map_or(layer.class.clone(), |inner| format!("{}({})", layer.class, class(inner)))
}

/// These kinds save one that they ignore.
fn activation(layer: &Layer) -> Option<String> {
    let layer = innermost(layer);
    let is_ignored = matches!(
        layer.kind,
        Kind::BatchNorm { .. }
            | Kind::Identity
            | Kind::Pooling { .. }
            | Kind::GlobalPooling { .. }
            | Kind::LocalResponseNorm { .. }
            | Kind::ZeroPadding { .. }
            | Kind::PRelu { .. }
            | Kind::RepeatVector { .. }
    );
    (!is_ignored && layer.activation != Activation::Identity)
        .then(|| format!("{:?}", layer.activation))
}

fn sizes(layer: &Layer) -> [Option<usize>; 2] {
    let layer = innermost(layer);
    [layer.input_size, layer.output_size].map(|size| (size > 0).then_some(size))
}

pub fn print(out: &mut impl Write, config: &Config) -> io::Result<()> {
    let total =
        parameter_count(config).map(|count| format!(", {}", terminal::count(count, "parameter")));
    let layers = terminal::count(config.nodes.len(), "layer");
    writeln!(out, "DL4J {}, {layers}{}", network(config), total.unwrap_or_default())?;
    writeln!(out, "inputs: {}", terminal::line(config.inputs.join(", ")))?;
    writeln!(out, "outputs: {}\n", terminal::line(config.outputs.join(", ")))?;

    let rows = config.nodes.iter().map(|node| {
        let [inputs, outputs] =
            sizes(&node.layer).map(|size| size.map_or("-".into(), |size| size.to_string()));
        let count = node.layer.parameter_count().map_or("?".into(), |count| count.to_string());
        let activation = activation(&node.layer).unwrap_or("-".into());
        [
            node.name.clone(),
            class(&node.layer),
            inputs,
            outputs,
            activation,
            count,
            node.inputs.join(", "),
        ]
        .map(terminal::line)
    });
    let titles =
        ["layer", "class", "in", "out", "activation", "parameters", "from"].map(String::from);
    terminal::table(out, &Vec::from_iter([titles].into_iter().chain(rows)))
}

pub fn as_json(config: &Config) -> serde_json::Value {
    let layers = config.nodes.iter().map(|node| {
        let [inputs, outputs] = sizes(&node.layer);
        json!({
            "name": node.name,
            "class": class(&node.layer),
            "in": inputs,
            "out": outputs,
            "activation": activation(&node.layer),
            "parameters": node.layer.parameter_count(),
            "from": node.inputs,
        })
    });
    json!({
        "network": network(config),
        "inputs": config.inputs,
        "outputs": config.outputs,
        "layers": layers.collect::<Vec<_>>(),
    })
}
