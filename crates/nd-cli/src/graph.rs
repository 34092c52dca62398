//! Printing and converting graphs and event files.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use nd4rs::graph::samediff;
use nd4rs::graph::tensorflow::events::Series;
use nd4rs::io::Format;
use nd4rs::model::{AnyFile, AnyModel, ModelFormat, Summary, TensorInfo};
use serde_json::{Value, json};

use crate::input::Input;
use crate::terminal;

/// What `info` prints for an event file: a line for each series.
pub fn print_series(summary: &Summary, out: &mut impl Write) -> Result<()> {
    let (format, series) = (summary.format, &summary.series);
    writeln!(out, "{} ({format}), {} series\n", format.description(), series.len())?;
    let rows = series.iter().map(|Series { tag, kind, count, first_step, last_step, .. }| {
        let steps = format!("{first_step} to {last_step}");
        [terminal::line(tag), kind.to_string(), count.to_string(), steps]
    });
    let titles = ["tag", "kind", "events", "steps"].map(String::from);
    Ok(terminal::table(out, &[titles].into_iter().chain(rows).collect::<Vec<_>>())?)
}

/// What `info` prints for a TensorFlow graph.
pub fn print_operations(summary: &Summary, out: &mut impl Write) -> Result<()> {
    let graph = summary.graph.as_ref().and_then(AnyModel::as_tensorflow);
    let (graph, operations) =
        graph.zip(summary.operations.as_ref()).context("it is no TensorFlow graph")?;
    let count = terminal::count(graph.operations().len(), "operation");
    writeln!(out, "{} ({}), {count}", summary.format.description(), summary.format)?;
    print_ends(summary, out)?;
    Ok(write!(out, "\n{}", terminal::lines(&operations.to_string()))?)
}

/// The inputs and outputs of any model.
pub fn print_ends(summary: &Summary, out: &mut impl Write) -> Result<()> {
    let end = |(name, info): &(String, TensorInfo)| match (info.dtype, &info.shape) {
        (None, None) => name.clone(),
        _ => format!("{name} {info}"),
    };
    let [inputs, outputs] = [&summary.inputs, &summary.outputs]
        .map(|ends| terminal::line(ends.iter().map(end).collect::<Vec<_>>().join(", ")));
    writeln!(out, "inputs: {inputs}\noutputs: {outputs}")?;
    // No operations are listed, and a trained graph's only output may be its loss.
    if let Some(graph) = summary.graph.as_ref().and_then(AnyModel::as_samediff) {
        writeln!(out, "results: {}", terminal::line(graph.results().join(", ")))?;
    }
    Ok(())
}

/// Adds the names, dtypes and shapes of any model's inputs and outputs.
pub fn add_ends(summary: &Summary, json: &mut Value) {
    for (side, ends) in [("input", &summary.inputs), ("output", &summary.outputs)] {
        let infos = || ends.iter().map(|(_, info)| info);
        json[format!("{side}s")] = ends.iter().map(|(name, _)| name.as_str()).collect();
        json[format!("{side}_dtypes")] = infos().map(|it| it.dtype.map(|it| it.name())).collect();
        json[format!("{side}_shapes")] = infos().map(|it| json!(it.shape)).collect();
    }
}

/// Adds what `info --json` tells of a graph or an event file.
pub fn add_json(summary: &Summary, json: &mut Value) -> Result<()> {
    if summary.format == Format::Events {
        let series = |Series { tag, kind, count, first_step, last_step, .. }: &Series| json!({"tag": tag, "kind": kind, "events": count, "steps": [first_step, last_step]});
        json["series"] = summary.series.iter().map(series).collect();
    }
    let Some(graph) = &summary.graph else { return Ok(()) };
    add_ends(summary, json);
    if let Some(graph) = graph.as_samediff() {
        json["results"] = graph.results().into();
    }
    if let Some(operations) = &summary.operations {
        json["operations"] = operations.to_json().parse()?;
    }
    Ok(())
}

/// The graph in a file of this format, or else drawn for Graphviz. `fetch` keeps only a part.
pub fn convert(input: &mut Input, format: Option<Format>, fetch: &[String]) -> Result<Vec<u8>> {
    let is_graph = matches!(input.format(), Some(ModelFormat::TensorFlow | ModelFormat::Events));
    ensure!(is_graph, "{}: only a TensorFlow graph can be written as a graph", input.name);
    let graph = input.with(AnyFile::model)?.as_tensorflow().cloned();
    let (mut graph, mut bytes) = (graph.context("it is no TensorFlow graph")?, Vec::new());
    let mut write = || {
        if !fetch.is_empty() {
            graph.prune(fetch)?;
        }
        match (format, fetch) {
            (Some(Format::TensorFlow), _) => graph.write(&mut bytes),
            (Some(_), []) => {
                samediff::Graph::from_tensorflow(&graph, graph.outputs())?.write(&mut bytes)
            }
            (Some(_), _) => samediff::Graph::from_tensorflow(&graph, fetch)?.write(&mut bytes),
            (None, _) => Ok(bytes.write_all(graph.describe()?.to_dot().as_bytes())?),
        }
    };
    write().with_context(|| input.name.clone())?;
    Ok(bytes)
}
