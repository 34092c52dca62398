//! `nd4rs info`: what a file holds, from its headers.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use nd4rs::Order;
use nd4rs::dl4j::config::Config;
use nd4rs::dl4j::source::COEFFICIENTS;
use nd4rs::io::{ArrayInfo, Info};
use nd4rs::model::{AnyFile, AnyModel, ModelFormat};
use serde_json::json;

use crate::input::Input;
use crate::reading::Reading;
use crate::{graph, layers, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The file, or - for standard input
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: &Args, out: &mut impl Write) -> Result<()> {
    let mut input = Input::open(&args.file, &args.reading)?;
    let (config, graph) = match input.format() {
        Some(ModelFormat::TensorFlow) => return graph::describe(&mut input, args.json, out),
        Some(ModelFormat::Events) => return graph::list_series(&mut input, args.json, out),
        Some(ModelFormat::Dl4j) => (input.with(|file| file.zip()?.config()).map(Some), None),
        Some(ModelFormat::SameDiff) => (Ok(None), input.with(AnyFile::model).ok()),
        _ => (Ok(None), None),
    };
    let info = input.read(|reader, _| reader.info())?;
    input.tell(info.notices.iter().filter(|_| graph.is_none()));
    // The entries of a broken model are still worth listing.
    let config = config.inspect_err(|error| input.tell([error.to_string()])).unwrap_or(None);
    input.tell(config.as_ref().and_then(|config| misfit(config, &info)));
    if args.json {
        let mut json = as_json(&info);
        if let Some(config) = &config {
            json["model"] = layers::as_json(config);
        }
        if let Some(graph) = graph.as_ref().and_then(AnyModel::as_samediff) {
            (json["inputs"], json["outputs"]) = (graph.inputs().into(), graph.outputs().into());
            json["results"] = graph.results().into();
        }
        return Ok(writeln!(out, "{}", terminal::json(&json))?);
    }

    if let Some(config) = &config {
        layers::print(out, config)?;
        writeln!(out)?;
    }
    let count = terminal::count(info.arrays.len(), "array");
    writeln!(out, "{} ({}), {count}", info.format.description(), info.format)?;
    graph.iter().try_for_each(|graph| graph::print_ends(graph, out))?;
    if !info.arrays.is_empty() {
        let rows = info.arrays.iter().map(|array| {
            let codec = terminal::line(array.codec.as_deref().unwrap_or("-"));
            let (name, shape) = (terminal::line(&array.name), format!("{:?}", array.shape));
            [name, array.dtype.to_string(), shape, order(array).into(), codec]
        });
        section(out, ["name", "dtype", "shape", "order", "codec"], rows)?;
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

fn misfit(config: &Config, info: &Info) -> Option<String> {
    let stored = info.arrays.iter().find(|array| array.name == COEFFICIENTS)?;
    let (needed, present) =
        (layers::parameter_count(config)?, stored.shape.iter().product::<usize>());
    (needed != present)
        .then(|| format!("the layers have {needed} parameters, but {COEFFICIENTS} has {present}"))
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

fn as_json(info: &Info) -> serde_json::Value {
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
    json!({
        "format": info.format.name(),
        "arrays": arrays.collect::<Vec<_>>(),
        "others": others.collect::<Vec<_>>(),
        "notices": info.notices,
        "metadata": info.metadata,
    })
}
