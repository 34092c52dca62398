//! Where `convert` and `run` write, and how.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use nd4rs::dl4j::SavedModel;
use nd4rs::io::normalizer::HostNormalizer;
use nd4rs::io::{Era, Format, Writer, delimited, words};
use nd4rs::{DType, HostArray, NdArray, Order};

use crate::cast::tell_of_misfits;
use crate::input::{self, Arrays};
use crate::picture::{Channels, Picture};
use crate::reading::Separator;
use crate::{progress, terminal};

#[derive(clap::Args)]
pub struct Output {
    /// The file to write, or - for standard output. Its extension chooses the format
    #[arg(value_name = "OUTPUT")]
    pub path: PathBuf,
    #[arg(long, value_name = "FORMAT", value_parser = parse_target, help = target_help())]
    pub to: Option<Target>,
    /// Cast to this dtype, such as f32, i64 or bool
    #[arg(long)]
    pub dtype: Option<DType>,
    /// Compress: deflate for npz and zip; for ND4J's binary formats gzip, noop, float16, float8,
    /// int16, int8, uint8 or threshold
    #[arg(long)]
    codec: Option<String>,
    /// Store row-major (c) or column-major (f), where the format has a choice
    #[arg(long, ignore_case = true)]
    order: Option<StoredOrder>,
    /// Write the headers of these ND4J releases
    #[arg(long, ignore_case = true, default_value = "current")]
    era: Releases,
    /// Write csv with this separator, instead of commas
    #[arg(long, value_name = "SEPARATOR", ignore_case = true)]
    output_separator: Option<Separator>,
    /// Where a png's channels are, if the shape allows both [default: first]
    #[arg(long, ignore_case = true)]
    channels: Option<Channels>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum StoredOrder {
    C,
    F,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Releases {
    Current,
    Beta3,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Arrays(Format),
    Png,
    /// A graph, drawn for Graphviz.
    Dot,
    Onnx,
}

fn parse_target(text: &str) -> Result<Target> {
    match &*text.trim_start_matches('.').to_lowercase() {
        "png" => Ok(Target::Png),
        "dot" => Ok(Target::Dot),
        "onnx" => Ok(Target::Onnx),
        _ => text.parse().map(Target::Arrays).or_else(|error| bail!("{error}, dot, onnx")),
    }
}

fn target_help() -> String {
    use Format::{Configuration, Events, Hdf5, JavaObject, WordJson};
    let is_read_only =
        |it: &Format| matches!(it, Configuration | Events | Hdf5 | JavaObject | WordJson);
    let written = Format::ALL.iter().filter(|it| !is_read_only(it));
    let names: Vec<_> = written.filter(|it| !it.is_picture()).map(|format| format.name()).collect();
    format!("Write this format, whatever the extension: {}, png, dot, onnx", names.join(", "))
}

pub enum Content {
    /// With the metadata of safetensors.
    Arrays(Arrays, BTreeMap<String, String>),
    /// With the names of its columns.
    Table(NdArray, Vec<String>),
    Model(SavedModel),
    /// With the ranges and strategies that its arrays alone would lose.
    Normalizer(Box<HostNormalizer>),
    Picture(Picture),
    /// A whole file.
    Bytes(Vec<u8>),
}

impl Output {
    /// Known before a long read, as are flags that do not go with it.
    pub fn target(&self) -> Result<Target> {
        let extension = self.path.extension().unwrap_or_default().to_string_lossy();
        let target = match self.to {
            Some(target) => target,
            None if input::is_standard(&self.path) => bail!("name the output's format with --to"),
            None if extension.eq_ignore_ascii_case("png") => Target::Png,
            None if extension.eq_ignore_ascii_case("dot") => Target::Dot,
            None if extension.eq_ignore_ascii_case("onnx") => Target::Onnx,
            None => Format::from_extension(&self.path).map(Target::Arrays).or_else(|error| {
                bail!("{}: {error}, .png, .dot, .onnx (--to names a format)", self.path.display())
            })?,
        };
        let is_stored =
            self.codec.is_some() || self.order.is_some() || self.era != Releases::Current;
        ensure!(target != Target::Png || !is_stored, "png takes no --codec, --order or --era");
        ensure!(target != Target::Onnx || !is_stored, "onnx takes no --codec, --order or --era");
        ensure!(target == Target::Png || self.channels.is_none(), "--channels is for png");
        let is_csv = target == Target::Arrays(Format::Csv);
        ensure!(is_csv || self.output_separator.is_none(), "--output-separator is for csv");
        let garbles = self.is_shown() && !is_text(target);
        ensure!(!garbles, "binary output would garble the terminal; redirect it");
        Ok(target)
    }

    /// As [`target`](Self::target), or `None` if neither a file nor a format is named.
    pub fn target_unless_printed(&self) -> Result<Option<Target>> {
        let has_settings = self.codec.is_some()
            || self.order.is_some()
            || self.output_separator.is_some()
            || self.channels.is_some()
            || self.era != Releases::Current;
        let is_printed = input::is_standard(&self.path) && self.to.is_none() && !has_settings;
        (!is_printed).then(|| self.target()).transpose()
    }

    /// The format of arrays, unless `.bin` leaves it open.
    pub fn format(&self, target: Target) -> Option<Format> {
        match target {
            Target::Arrays(Format::Binary) if self.to.is_none() => None,
            Target::Arrays(format) => Some(format),
            Target::Png | Target::Dot | Target::Onnx => None,
        }
    }

    /// The format of word vectors that is asked for, or that `.bin` or `.txt` means for these arrays.
    pub fn word_format(&self, target: Target, arrays: &Arrays) -> Option<Format> {
        match target {
            Target::Arrays(format @ (Format::WordText | Format::WordBinary)) => Some(format),
            Target::Arrays(format) if self.to.is_none() => {
                words::format_for(format, arrays.iter().map(|(name, it)| (&**name, it.as_ref())))
            }
            _ => None,
        }
    }

    /// As [`Output::content`], for pixels that were read from a picture, which has channels last.
    pub fn content_of_picture(&self, target: Target, arrays: Arrays) -> Result<Content> {
        match (target, self.channels, &arrays[..]) {
            (Target::Png, None, [(_, pixels)]) => {
                Ok(Content::Picture(Picture::new(pixels, Some(Channels::Last))?))
            }
            _ => self.content(target, arrays),
        }
    }

    /// The arrays, or a picture of the only one.
    pub fn content(&self, target: Target, arrays: Arrays) -> Result<Content> {
        match (target, &arrays[..]) {
            (Target::Png, [(_, array)]) => {
                Ok(Content::Picture(Picture::new(array, self.channels)?))
            }
            (Target::Png, _) => bail!("png holds one array, not {}; use --entry", arrays.len()),
            (Target::Dot, _) => bail!("dot draws a TensorFlow graph, not arrays"),
            (Target::Onnx, _) => bail!("onnx holds a model, not arrays; `convert` writes it"),
            _ => Ok(Content::Arrays(arrays, BTreeMap::new())),
        }
    }

    /// What stands between the cells of a table in this format.
    pub fn separator(&self, format: Format) -> char {
        match self.output_separator {
            _ if format == Format::Tsv => '\t',
            None | Some(Separator::Comma) => ',',
            Some(Separator::Semicolon) => ';',
            Some(Separator::Tab) => '\t',
            Some(Separator::Pipe) => '|',
            Some(Separator::Spaces) => ' ',
        }
    }

    fn is_shown(&self) -> bool {
        input::is_standard(&self.path) && io::stdout().is_terminal()
    }

    /// With no `format`, the writer chooses among those of `.bin`.
    pub fn save(
        &self,
        content: &Content,
        format: Option<Format>,
        out: &mut impl Write,
    ) -> Result<()> {
        if self.is_shown() {
            let text = self.to_bytes(content, format)?;
            return Ok(out.write_all(terminal::lines(str::from_utf8(&text)?).as_bytes())?);
        }
        let drops_names =
            matches!(content, Content::Arrays(arrays, _) if loses_names(arrays, format));
        let stream = input::is_standard(&self.path).then_some(out as &mut dyn Write);
        progress::during(&format!("writing {}", self.path.display()), None, |bar| {
            self.write(content, format, stream, &|bytes| bar.inc(bytes))
        })?;
        if drops_names {
            terminal::note(
                "this format keeps the arrays' order but not their names; zip keeps both",
            );
        }
        self.tell_of_clamping(content)?;
        self.warn_of_java();
        Ok(())
    }

    pub fn to_bytes(&self, content: &Content, format: Option<Format>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write(content, format, Some(&mut bytes), &|_| ())?;
        Ok(bytes)
    }

    /// A model's zip is written as DL4J reads it, so most flags have no say.
    pub fn check_takes_model(&self) -> Result<()> {
        let deflates =
            self.codec.as_ref().is_none_or(|codec| codec.eq_ignore_ascii_case("deflate"));
        let is_plain = deflates && self.order.is_none() && self.era == Releases::Current;
        ensure!(
            is_plain,
            "a model's zip takes no --codec, --order or --era; --entry takes one array"
        );
        Ok(())
    }

    /// Writes to `stream`, or else to the output file.
    fn write(
        &self,
        content: &Content,
        format: Option<Format>,
        stream: Option<&mut dyn Write>,
        report: &dyn Fn(u64),
    ) -> nd4rs::Result<()> {
        let writer = |stream| self.writer(format, stream, report);
        match (content, stream) {
            (Content::Arrays(arrays, metadata), stream) => (writer(stream)?
                .metadata(metadata.clone()))
            .all(arrays.iter().map(|(name, array)| (name, array))),
            (Content::Table(array, names), stream) => {
                writer(stream)?.delimited(self.delimited().columns(names)).array(array)
            }
            (Content::Model(saved), Some(stream)) => saved.write(stream),
            (Content::Model(saved), None) => saved.save(&self.path),
            (Content::Normalizer(normalizer), stream) => writer(stream)?.normalizer(normalizer),
            (Content::Bytes(bytes), Some(stream)) => Ok(stream.write_all(bytes)?),
            (Content::Bytes(bytes), None) => {
                nd4rs::io::write_file(&self.path, |file| Ok(file.write_all(bytes)?))
            }
            (Content::Picture(picture), Some(stream)) => Ok(picture.write(stream)?),
            (Content::Picture(picture), None) => {
                nd4rs::io::write_file(&self.path, |file| Ok(picture.write(file)?))
            }
        }
    }

    fn writer<'a>(
        &self,
        format: Option<Format>,
        stream: Option<impl Write + 'a>,
        report: &'a dyn Fn(u64),
    ) -> nd4rs::Result<Writer<'a>> {
        let mut writer = match stream {
            Some(stream) => Writer::new(stream, format.unwrap_or(Format::Binary)),
            None => format.into_iter().fold(Writer::create(&self.path), Writer::format),
        };
        if let Some(order) = self.order {
            writer = writer.order(match order {
                StoredOrder::C => Order::C,
                StoredOrder::F => Order::F,
            });
        }
        if self.era == Releases::Beta3 {
            writer = writer.era(Era::Beta3);
        }
        let writer = writer.delimited(self.delimited()).progress(report);
        self.codec.iter().try_fold(writer, |writer, name| writer.codec_named(name))
    }

    fn delimited(&self) -> delimited::Options {
        self.output_separator
            .into_iter()
            .map(Into::into)
            .fold(delimited::Options::new(), delimited::Options::separator)
    }

    fn tell_of_clamping(&self, content: &Content) -> Result<()> {
        let codec = self.codec.as_ref().and_then(|name| nd4rs::codec::find(name).ok());
        let Some(codec) = codec.filter(|codec| !codec.is_lossless()) else { return Ok(()) };
        let arrays: Vec<(String, &HostArray)> = match content {
            Content::Arrays(arrays, _) => {
                arrays.iter().map(|(name, array)| (name.clone(), array.as_ref())).collect()
            }
            Content::Normalizer(normalizer) => normalizer.entries(),
            _ => Vec::new(),
        };
        for (name, array) in arrays {
            let misfits = codec.count_clamped(&array.to_buffer(Order::C)?)?;
            tell_of_misfits(&name, misfits, array.len(), codec.name());
        }
        Ok(())
    }

    fn warn_of_java(&self) {
        let codec = self.codec.as_deref().unwrap_or_default().to_uppercase();
        match codec.as_str() {
            "NOOP" => terminal::note("no ND4J release can read NOOP data"),
            "FLOAT16" | "FLOAT8" | "INT16" | "INT8" | "UINT8" if self.era != Releases::Beta3 => {
                terminal::note(format_args!(
                    "ND4J dropped {codec} after beta3; for Java to read it, add --era beta3"
                ));
            }
            _ => {}
        }
    }
}

fn is_text(target: Target) -> bool {
    use Format::{Base64, Csv, Json, JsonBase64, JsonRow, JsonVector, Tsv, Txt};
    matches!(
        target,
        Target::Arrays(Base64 | Csv | Json | JsonBase64 | JsonRow | JsonVector | Tsv | Txt)
            | Target::Arrays(Format::WordText)
            | Target::Dot
    )
}

fn loses_names(arrays: &Arrays, format: Option<Format>) -> bool {
    let is_stream = matches!(format, Some(Format::Binary | Format::Base64));
    let mut places = arrays.iter().enumerate();
    is_stream && arrays.len() > 1 && places.any(|(place, (name, _))| *name != place.to_string())
}
