//! Printing and converting graphs and event files.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use nd4rs::graph::samediff;
use nd4rs::graph::tensorflow::events::{Events, Series};
use nd4rs::io::Format;
use nd4rs::model::{AnyFile, AnyModel, ModelFormat};
use serde_json::json;

use crate::input::Input;
use crate::terminal;

/// What `info` prints for an event file: a line for each series.
pub fn list_series(input: &mut Input, as_json: bool, out: &mut impl Write) -> Result<()> {
    let series = input.with(|file| file.events(Events::series))?;
    if as_json {
        let series = series.iter().map(|Series { tag, kind, count, first_step, last_step, .. }| {
            json!({"tag": tag, "kind": kind, "events": count, "steps": [first_step, last_step]})
        });
        let json = json!({"format": Format::Events.name(), "series": series.collect::<Vec<_>>()});
        return Ok(writeln!(out, "{}", terminal::json(&json))?);
    }
    let (format, count) = (Format::Events, series.len());
    writeln!(out, "{} ({format}), {count} series\n", format.description())?;
    let rows = series.iter().map(|Series { tag, kind, count, first_step, last_step, .. }| {
        let steps = format!("{first_step} to {last_step}");
        [terminal::line(tag), kind.to_string(), count.to_string(), steps]
    });
    let titles = ["tag", "kind", "events", "steps"].map(String::from);
    Ok(terminal::table(out, &[titles].into_iter().chain(rows).collect::<Vec<_>>())?)
}

/// What `info` prints for a TensorFlow graph.
pub fn describe(input: &mut Input, as_json: bool, out: &mut impl Write) -> Result<()> {
    let model = input.with(AnyFile::model)?;
    let graph = model.as_tensorflow().context("it is no TensorFlow graph")?;
    let description = graph.describe().with_context(|| input.name.clone())?;
    if as_json {
        let operations: serde_json::Value = description.to_json().parse()?;
        let (format, inputs, outputs) =
            (Format::TensorFlow.name(), graph.inputs(), graph.outputs());
        let json = json!({"format": format, "inputs": inputs, "outputs": outputs, "operations": operations});
        return Ok(writeln!(out, "{}", terminal::json(&json))?);
    }
    let count = terminal::count(graph.operations().len(), "operation");
    writeln!(out, "{} ({}), {count}", Format::TensorFlow.description(), Format::TensorFlow)?;
    print_ends(&model, out)?;
    Ok(write!(out, "\n{}", terminal::lines(&description.to_string()))?)
}

pub fn print_ends(model: &AnyModel, out: &mut impl Write) -> Result<()> {
    let [inputs, outputs] =
        [model.input_names(), model.output_names()].map(|names| terminal::line(names.join(", ")));
    writeln!(out, "inputs: {inputs}\noutputs: {outputs}")?;
    // No operations are listed, and a trained graph's only output may be its loss.
    if let Some(graph) = model.as_samediff() {
        writeln!(out, "results: {}", terminal::line(graph.results().join(", ")))?;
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
