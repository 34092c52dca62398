//! `nd4rs convert`: any format to any other.

use std::collections::BTreeMap;
use std::io::Write;
use std::mem;
use std::ops::ControlFlow::{Break, Continue};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use nd4rs::DType;
use nd4rs::dl4j::source::{COEFFICIENTS, ModelZip};
use nd4rs::io::Format;
use nd4rs::io::words::HostWordVectors;
use nd4rs::model::ModelFormat;
use serde_json::Value;

use crate::input::{self, Input, Loaded, Selection};
use crate::output::{Content, Output, Target};
use crate::reading::Reading;
use crate::{graph, onnx, overwrite};

#[derive(clap::Args)]
pub struct Args {
    /// The file to read, or - for standard input
    input: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// Keep only the part of a TensorFlow graph, or of a model for ONNX, that gives this tensor or
    /// layer. Repeat it for several
    #[arg(long, value_name = "NODE")]
    fetch: Vec<String>,
    /// Whether csv and tsv keep the input's header [default: yes]
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new())]
    #[arg(hide_possible_values = true)]
    output_header: Option<bool>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    onnx: onnx::Export,
}

pub fn run(args: &Args, out: &mut impl Write) -> Result<()> {
    let (target, mut reading) = (args.output.target()?, args.reading.clone());
    reading.text_dtype = reading.text_dtype.or(args.output.dtype);
    overwrite::check_is_no_input(&args.output.path, reading.weights.as_deref())?;
    args.onnx.check(target, &args.output.path)?;
    if target == Target::Onnx {
        reading = reading.for_model();
    }
    let input = Input::open(&args.input, &reading)?;
    let (source, (content, format)) = (input.format(), args.load(input, target)?);
    if overwrite::is_same_file(&args.input, &args.output.path) {
        args.check_overwrite(source, &content, format).map_err(|loss| {
            anyhow!(
                "{}: is the input too, and {loss}; write to another file",
                args.output.path.display()
            )
        })?;
    }
    args.output.save(&content, format, out)
}

impl Args {
    /// Fails, saying why, unless the content may take the place of the input.
    fn check_overwrite(
        &self,
        source: Option<ModelFormat>,
        content: &Content,
        format: Option<Format>,
    ) -> Result<()> {
        let old = &self.output.path;
        let is_redirected = input::is_standard(old) || overwrite::is_same_file(old, "-".as_ref());
        ensure!(!is_redirected, "the output would be added to it");
        if source == Some(ModelFormat::TensorFlow) && format == Some(Format::TensorFlow) {
            ensure!(self.fetch.is_empty(), "the output would be only a part of its graph");
            return Ok(());
        }
        let new = self.output.to_bytes(content, format)?;
        overwrite::check_keeps_all(old, &new, self.reading.limits())
    }

    /// What to write, and in which format if that is settled.
    fn load(&self, mut input: Input, target: Target) -> Result<(Content, Option<Format>)> {
        let entry = self.selection.entry.as_deref();
        let is_untouched = self.selection.is_all() && self.output.dtype.is_none();
        let mut format = self.output.format(target);
        // A zip of a network's arrays would pass for a model.
        let is_model = input.format() == Some(ModelFormat::Dl4j)
            || (input.has_network() && format == Some(Format::Zip));
        if let Some(bytes) = self.whole_file(&mut input, target, is_untouched)? {
            return Ok((Content::Bytes(bytes), format));
        } else if entry.is_none() && is_model {
            return Ok((self.model(&mut input, target)?, format));
        } else if let Some(arrays) = self.selection.of_model(&mut input)? {
            return Ok((self.output.content(target, self.output.cast(arrays)?)?, format));
        }

        let mut is_picture = false;
        let found = input.read(|reader, source| {
            is_picture = source.is_picture();
            // Java gives these the extension `.bin` too, so they stay what they are.
            let has_roles =
                matches!(source, Format::DataSet | Format::MultiDataSet | Format::Normalizer);
            if has_roles && entry.is_none() && target != Target::Png {
                format.get_or_insert(source);
            }
            if is_untouched && source == Format::Normalizer && format == Some(source) {
                return Ok(Break(Content::Normalizer(Box::new(reader.normalizer()?))));
            }
            let has_names = matches!(format, Some(Format::Npz | Format::Zip | Format::Safetensors));
            if source == Format::Normalizer && has_names && self.selection.is_all() {
                return Loaded::normalizer(reader).map(Continue);
            }
            self.selection.read(reader).map(Continue)
        })?;
        let (metadata, arrays) = match found {
            Break(whole) => return Ok((whole, format)),
            Continue(mut loaded) => (mem::take(&mut loaded.metadata), input.accept(loaded)),
        };
        let names = mem::take(&mut input.column_names);
        ensure!(!arrays.is_empty(), "{}: holds no array", input.name);
        if let Some(format) = self.output.word_format(target, &arrays) {
            let words =
                HostWordVectors::unrounded(&self.output.cast(arrays)?, self.output.to.is_some())?;
            input.tell(words.notices());
            input.tell((!metadata.is_empty()).then_some("only safetensors keeps its metadata"));
            let arrays = words.entries().map(|(name, array)| (name.into(), array.clone().into()));
            return Ok((self.output.content(target, arrays.into())?, Some(format)));
        }
        let mut arrays = self.output.cast(arrays)?;
        let is_named =
            matches!(target, Target::Arrays(_)) && format.is_none_or(Format::holds_label_names);
        match input.label_names.take() {
            Some(names) if is_named => arrays.push(names),
            names => input.tell(names.map(|_| "skipped its label names; .bin and .npz keep them")),
        }
        if matches!(format, Some(Format::Csv | Format::Tsv))
            && !names.is_empty()
            && self.output_header != Some(false)
        {
            return Ok((Content::Table(arrays[0].1.clone(), names), format));
        }
        if format == Some(Format::Safetensors) {
            return Ok((Content::Arrays(arrays, metadata), format));
        } else if is_picture {
            return Ok((self.output.content_of_picture(target, arrays)?, format));
        }
        input.tell((!metadata.is_empty()).then_some("only safetensors keeps its metadata"));
        Ok((self.output.content(target, arrays)?, format))
    }

    /// A model stays one in a zip. Other formats get as much of it as they have names for.
    fn model(&self, input: &mut Input, target: Target) -> Result<Content> {
        let arrays = match self.output.format(target) {
            Some(Format::Zip) => {
                ensure!(self.selection.slice.is_none(), "a model takes --slice only with --entry");
                self.output.check_takes_model()?;
                let saved = input.zip(|zip| zip.saved(self.output.dtype))?;
                let left_out = input.zip(|zip| Ok(zip.left_out.notice.clone()))?;
                input.tell(left_out);
                return Ok(Content::Model(saved));
            }
            Some(format @ (Format::Npz | Format::Safetensors)) => {
                let mut metadata = BTreeMap::new();
                let saved = input.zip(|zip| zip.saved(None))?;
                input.tell(saved.notices());
                let parameters = saved.parameters().map(|(name, array)| (name, array.clone()));
                let mut arrays = self.output.cast(self.selection.sliced(parameters.collect())?)?;
                // These are not cast: they are small, and a mean may be too large for a half.
                arrays.extend(input.zip(ModelZip::normalizer)?);
                let mut objects = input.zip(ModelZip::objects)?;
                if format == Format::Safetensors {
                    for (name, list) in objects.extract_if(.., |it| it.1.dtype() == DType::Utf8) {
                        metadata.insert(name, Value::from_iter(list.strings()?).to_string());
                    }
                }
                let mut left_out = input.zip(|zip| Ok(zip.further_entries()))?;
                left_out.retain(|entry| {
                    let is_within = |name: &String| Path::new(name).starts_with(entry);
                    !objects.iter().map(|it| &it.0).chain(metadata.keys()).any(is_within)
                        && !saved.notices().iter().any(|notice| notice.contains(entry))
                });
                arrays.extend(objects);
                if let Some(first) = left_out.first() {
                    let more = if left_out.len() > 1 {
                        format!(" and {} more", left_out.len() - 1)
                    } else {
                        String::new()
                    };
                    input.tell([format!("skipped {first}{more}; a .zip keeps every entry")]);
                }
                return Ok(Content::Arrays(arrays, metadata));
            }
            _ => {
                input.tell([
                    "only its parameters are written, as one vector; a .zip keeps the model",
                ]);
                let flat = (COEFFICIENTS.into(), input.zip(ModelZip::coefficients)?);
                self.output.cast(self.selection.sliced(vec![flat])?)?
            }
        };
        self.output.content(target, arrays)
    }

    /// The output, if it is a graph, an ONNX model or a table of events rather than arrays.
    fn whole_file(
        &self,
        input: &mut Input,
        target: Target,
        is_untouched: bool,
    ) -> Result<Option<Vec<u8>>> {
        let (source, format) = (input.format(), self.output.format(target));
        if target == Target::Onnx {
            ensure!(
                self.selection.is_all(),
                "onnx takes no --entry or --slice; --fetch chooses a part"
            );
            ensure!(self.output.dtype.is_none_or(|it| it == DType::F32), "onnx is written in f32");
            return self.onnx.convert(input, &self.fetch, &self.reading).map(Some);
        }
        let is_graph = match format {
            Some(Format::TensorFlow | Format::FlatGraph) => true,
            // `.fb` stands for both of ND4J's FlatBuffers.
            Some(Format::FlatArray) => source == Some(ModelFormat::TensorFlow) && is_untouched,
            _ => target == Target::Dot,
        };
        if is_graph {
            ensure!(is_untouched, "a graph takes no --entry, --slice or --dtype");
            return graph::convert(input, format, &self.fetch).map(Some);
        }
        ensure!(self.fetch.is_empty(), "--fetch is for writing a graph");
        match (source, format) {
            (Some(ModelFormat::Events), Some(format @ (Format::Csv | Format::Tsv))) => {
                ensure!(
                    self.selection.slice.is_none() && self.output.dtype.is_none(),
                    "events take no --slice or --dtype"
                );
                let (only, separator) =
                    (self.selection.entry.as_deref(), self.output.separator(format));
                Ok(Some(
                    input
                        .with(|file| file.events(|events| events.scalar_table(only, separator)))?,
                ))
            }
            _ => Ok(None),
        }
    }
}
