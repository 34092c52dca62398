//! `nd4rs info`: what a file holds, from its headers.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use nd4rs::Order;
use nd4rs::io::{ArrayInfo, Format, Info};
use nd4rs::model::{AnyModel, ModelFormat, Summary};
use serde_json::{Value, json};

use crate::input::Input;
use crate::reading::Reading;
use crate::{graph, keras, layers, listing, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A file, or - for standard input. Several files or a folder give a line for each file
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: &Args, out: &mut impl Write) -> Result<()> {
    let mut input = match &args.files[..] {
        [only] if !only.is_dir() => Input::open(only, &args.reading)?,
        paths => return listing::run(paths, &args.reading, args.json, out),
    };
    let summary = input.summary(true)?;
    let keras = keras_model(&summary);
    let listed = summary.info.iter().filter(|_| summary.graph.is_none() || keras.is_some());
    input.tell(listed.flat_map(|info| &info.notices).chain(&summary.fault));
    match &summary.info {
        _ if args.json => Ok(writeln!(out, "{}", terminal::json(&as_json(&summary)?))?),
        Some(info) => print_entries(&summary, info, out),
        None if let Some(model) = keras => keras::print(out, &summary, model),
        None if summary.model_format == Some(ModelFormat::Keras) => {
            bail!("{}: it does not load", input.name)
        }
        None if summary.format == Format::Events => graph::print_series(&summary, out),
        None => graph::print_operations(&summary, out),
    }
}

fn keras_model(summary: &Summary) -> Option<&nd4rs::keras::Model> {
    summary.graph.as_ref().and_then(AnyModel::as_keras)
}

fn print_entries(summary: &Summary, info: &Info, out: &mut impl Write) -> Result<()> {
    if let Some((config, shapes)) = &summary.network {
        layers::print(out, summary, config, shapes)?;
        writeln!(out)?;
    } else if let Some(model) = keras_model(summary) {
        keras::print(out, summary, model)?;
        writeln!(out)?;
    }
    let count = terminal::count(info.arrays.len(), "array");
    writeln!(out, "{} ({}), {count}", info.format.description(), info.format)?;
    if let Some(class) = &info.java_class {
        writeln!(out, "Java class: {}", terminal::line(class))?;
    }
    if summary.network.is_none() {
        print_label_names(summary, out)?;
    }
    if summary.graph.is_some() && keras_model(summary).is_none() {
        graph::print_ends(summary, out)?;
    }
    if !info.arrays.is_empty() {
        let rows = info.arrays.iter().map(|array| {
            let codec = terminal::line(array.codec.as_deref().unwrap_or("-"));
            let (name, shape) = (terminal::line(&array.name), format!("{:?}", array.shape));
            [name, array.dtype.to_string(), shape, order(array).into(), codec]
        });
        section(out, ["name", "dtype", "shape", "order", "codec"], rows)?;
    }
    if !info.column_names.is_empty() {
        let names = info.column_names.iter().enumerate();
        section(
            out,
            ["column", "name"],
            names.map(|(at, name)| [at.to_string(), terminal::line(name)]),
        )?;
    }
    if !info.others.is_empty() {
        let rows = info.others.iter().map(|other| {
            [terminal::line(&other.name), other.bytes.to_string(), terminal::line(&other.reason)]
        });
        section(out, ["other entry", "bytes", "content"], rows)?;
    }
    if !info.metadata.is_empty() {
        let rows = info.metadata.iter().map(|(key, text)| [key, text].map(terminal::line));
        section(out, ["metadata", "text"], rows)?;
    }
    Ok(())
}

pub fn print_label_names(summary: &Summary, out: &mut impl Write) -> Result<()> {
    const SHOWN: usize = 30;
    let (shown, rest) = summary.label_names.split_at(summary.label_names.len().min(SHOWN));
    if !shown.is_empty() {
        let more =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        let what = if summary.network.is_some() { "class" } else { "label" };
        writeln!(out, "{what} names: {}{more}", terminal::line(shown.join(", ")))?;
    }
    Ok(())
}

fn section<const N: usize>(
    out: &mut impl Write,
    titles: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Result<()> {
    writeln!(out)?;
    let rows: Vec<_> = [titles.map(String::from)].into_iter().chain(rows).collect();
    Ok(terminal::table(out, &rows)?)
}

fn order(array: &ArrayInfo) -> &'static str {
    if array.order == Order::F { "f" } else { "c" }
}

/// What `info --json` prints.
pub fn as_json(summary: &Summary) -> Result<Value> {
    let mut json = match &summary.info {
        Some(info) => entries_as_json(info),
        None if summary.model_format.is_some() => json!({"format": summary.format.name()}),
        None => json!({"format": summary.format.name(), "notices": [summary.to_string()]}),
    };
    if let Some((config, shapes)) = &summary.network {
        json["model"] = layers::as_json(summary, config, shapes);
    } else if let Some(model) = keras_model(summary) {
        json["model"] = keras::as_json(summary, model);
    }
    if !summary.label_names.is_empty() {
        json["label_names"] = json!(summary.label_names);
    }
    if let Some(fault) = &summary.fault {
        json["fault"] = fault.as_str().into();
    }
    graph::add_json(summary, &mut json)?;
    Ok(json)
}

fn entries_as_json(info: &Info) -> Value {
    let arrays = info.arrays.iter().map(|array| {
        json!({
            "name": array.name,
            "dtype": array.dtype.name(),
            "shape": array.shape,
            "order": order(array),
            "codec": array.codec,
        })
    });
    let others = (info.others.iter())
        .map(|other| json!({"name": other.name, "bytes": other.bytes, "reason": other.reason}));
    let mut json = json!({
        "format": info.format.name(),
        "arrays": arrays.collect::<Vec<_>>(),
        "others": others.collect::<Vec<_>>(),
        "notices": info.notices,
        "metadata": info.metadata,
    });
    if let Some(class) = &info.java_class {
        json["java_class"] = class.as_str().into();
    }
    if !info.column_names.is_empty() {
        json["columns"] = json!(info.column_names);
    }
    json
}
