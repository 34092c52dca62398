//! The flags that say how inputs are read, which every command has.

use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use clap::ValueEnum;
use nd4rs::data::DataSource;
use nd4rs::io::{Format, Limits, Reader, delimited};
use nd4rs::model::{ModelFormat, Options};
use nd4rs::{DType, INFER, IntoShape, Shape};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// Read as this format, whatever the content looks like
    #[arg(long, value_name = "FORMAT")]
    from: Option<Format>,
    /// Parse text that names no dtype as this one, instead of f64
    #[arg(long, value_name = "DTYPE")]
    pub text_dtype: Option<DType>,
    /// What stands between the cells of delimited text
    #[arg(long, ignore_case = true)]
    separator: Option<Separator>,
    /// What stands before the fractions in delimited text
    #[arg(long, value_name = "MARK", ignore_case = true)]
    decimal_mark: Option<DecimalMark>,
    /// Whether the first row of delimited text holds column names
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new())]
    #[arg(hide_possible_values = true)]
    header: Option<bool>,
    /// Whether an empty row among the values of delimited text is a gap or a row of NaN
    #[arg(long, value_name = "MEANING", ignore_case = true)]
    empty_rows: Option<EmptyRows>,
    /// Take only these columns of delimited text, by name or by number from 0: width,height or 0,2-5
    #[arg(long, value_name = "NAMES", value_delimiter = ',', allow_negative_numbers = true)]
    columns: Vec<String>,
    /// Ignore this many lines at the start of delimited text
    #[arg(long, value_name = "N")]
    skip_lines: Option<usize>,
    /// Read a file without a header as little-endian numbers of this dtype
    #[arg(long, value_name = "DTYPE")]
    raw: Option<DType>,
    /// The shape of raw numbers, like 100,784. One size may be -1 [default: a vector]
    #[arg(long, value_name = "SIZES", requires = "raw", allow_hyphen_values = true, value_parser = parse_shape)]
    shape: Option<Shape>,
    /// The release that saved a model, if the file does not show it: DL4J's beta7 or M1.1, or Keras's 3.16
    #[arg(long, value_name = "RELEASE", value_parser = |it: &str| Options::new().saved_by(it))]
    saved_by: Option<Options>,
    /// The weights of a DL4J configuration or a Keras architecture, which make it a model
    #[arg(long, value_name = "FILE", value_parser = parse_file)]
    pub weights: Option<PathBuf>,
    /// The network to take from a Java object that holds several: the path that `info` lists it under
    #[arg(long, value_name = "PATH")]
    pub network: Option<String>,

    /// The most axes of an array
    #[arg(long, value_name = "N", default_value_t = Limits::default().rank)]
    max_rank: usize,
    /// The longest header, or line of delimited text
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(Limits::default().header_bytes as u64))]
    max_header: ByteSize,
    /// The deepest nesting of brackets in text
    #[arg(long, value_name = "N", default_value_t = Limits::default().nesting)]
    max_nesting: usize,
    /// The most arrays or archive entries in a file
    #[arg(long, value_name = "N", default_value_t = Limits::default().entries)]
    max_entries: usize,
    /// The most that a file's compressed parts may expand to
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(Limits::default().decompressed_bytes))]
    max_decompressed: ByteSize,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Separator {
    #[value(alias = ",")]
    Comma,
    #[value(alias = ";")]
    Semicolon,
    #[value(aliases = ["\t", "\\t"])]
    Tab,
    #[value(alias = "|")]
    Pipe,
    #[value(aliases = [" ", "space"])]
    Spaces,
}

impl From<Separator> for delimited::Separator {
    fn from(separator: Separator) -> Self {
        match separator {
            Separator::Comma => Self::Comma,
            Separator::Semicolon => Self::Semicolon,
            Separator::Tab => Self::Tab,
            Separator::Pipe => Self::Pipe,
            Separator::Spaces => Self::Spaces,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum DecimalMark {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
}

#[derive(Clone, Copy, ValueEnum)]
enum EmptyRows {
    Skip,
    Missing,
}

fn parse_file(text: &str) -> anyhow::Result<PathBuf> {
    anyhow::ensure!(text != "-", "this takes a file, not standard input");
    Ok(text.into())
}

fn parse_shape(text: &str) -> anyhow::Result<Shape> {
    let sizes = text.trim_matches(['[', ']', '(', ')']).split_terminator([',', 'x']).map(str::trim);
    sizes.map(|size| Ok(if size == "-1" { INFER } else { size.parse()? })).collect()
}

impl Reading {
    /// The reader under the flags for text, and the format that it will read.
    pub fn apply<'a>(&self, reader: Reader<'a>) -> nd4rs::Result<(Reader<'a>, Format)> {
        let mut reader = reader.delimited(self.delimited());
        if let Some(dtype) = self.text_dtype {
            reader = reader.text_dtype(dtype);
        }
        if let Some((dtype, shape)) = self.raw() {
            reader = reader.raw(dtype, shape);
        }
        let format = reader.detect()?;
        Ok((reader.format(format), format))
    }

    pub fn apply_to_source(&self, source: DataSource) -> DataSource {
        let delimited =
            self.text_dtype.into_iter().fold(self.delimited(), delimited::Options::dtype);
        let source = source.delimited(delimited).limits(self.limits());
        let source = self.raw().into_iter().fold(source, |it, (dtype, shape)| it.raw(dtype, shape));
        self.from.filter(|&it| !holds_a_graph(it)).into_iter().fold(source, DataSource::format)
    }

    /// Beside a model, `--from` speaks of it only if it names a format of graphs.
    pub fn for_model(&self) -> Self {
        Self { from: self.from.filter(|&it| holds_a_graph(it)), ..self.clone() }
    }

    /// For one of several files. It keeps `--weights` and `--network` only if they apply to it.
    pub fn for_file(&self, path: &Path) -> Self {
        if self.weights.is_none() && self.network.is_none() {
            return self.clone();
        }
        let format = path.is_file().then(|| Reader::open(path).and_then(|mut it| it.detect()).ok());
        let is = |wanted| format.is_none_or(|format| format == Some(wanted));
        let is_keras = || {
            Options::new().open(path).is_ok_and(|it| it.model_format() == Some(ModelFormat::Keras))
        };
        Self {
            weights: self
                .weights
                .clone()
                .filter(|_| is(Format::Configuration) || is(Format::Json) && is_keras()),
            network: self.network.clone().filter(|_| is(Format::JavaObject)),
            ..self.clone()
        }
    }

    fn raw(&self) -> Option<(DType, Shape)> {
        Some((self.raw?, self.shape.clone().unwrap_or(INFER.into_shape())))
    }

    pub fn options(&self) -> Options {
        let options = self.saved_by.clone().unwrap_or_default().limits(self.limits());
        let options = self.network.iter().fold(options, Options::network);
        let options = self.weights.iter().fold(options, Options::weights);
        self.from.into_iter().fold(options, Options::format)
    }

    pub fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.rank = self.max_rank;
        limits.header_bytes = self.max_header.0.try_into().unwrap_or(usize::MAX);
        limits.nesting = self.max_nesting;
        limits.entries = self.max_entries;
        limits.decompressed_bytes = self.max_decompressed.0;
        limits
    }

    fn delimited(&self) -> delimited::Options {
        let mut options = delimited::Options::new().skip_lines(self.skip_lines.unwrap_or(0));
        if let Some(separator) = self.separator {
            options = options.separator(separator.into());
        }
        if let Some(mark) = self.decimal_mark {
            options = options.decimal_mark(match mark {
                DecimalMark::Point => delimited::DecimalMark::Point,
                DecimalMark::Comma => delimited::DecimalMark::Comma,
            });
        }
        if let Some(meaning) = self.empty_rows {
            options = options.empty_rows(match meaning {
                EmptyRows::Skip => delimited::EmptyRows::Skip,
                EmptyRows::Missing => delimited::EmptyRows::Missing,
            });
        }
        self.header.into_iter().fold(options.columns(&self.columns), delimited::Options::header)
    }
}

fn holds_a_graph(format: Format) -> bool {
    matches!(format, Format::TensorFlow | Format::Events | Format::FlatGraph)
}
