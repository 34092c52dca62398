//! What `run`, `evaluate` and `fit` share: loading the model, and how it is fed.

use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use nd4rs::data::{self, DataSource, load_class_names};
use nd4rs::model::{AnyFile, AnyModel, AnyRunner, FrontEnd};
use nd4rs::{Device, Precision};

use crate::input::{self, Input};
use crate::normalizing::Normalizing;
use crate::reading::Reading;
use crate::{overwrite, progress, terminal};

pub const FLAGS: FrontEnd = FrontEnd {
    input: "--input",
    mask: "--mask",
    fetch: "--fetch",
    normalize: "--normalize",
    no_normalize: "--no-normalize",
    unit_pixels: "--normalizer 0..1",
    size: "--size",
    blue_first: "--colors bgr",
    grey: "--colors grey",
    row_sequences: "--sequences no",
    label: "--label",
    labels_from: "--labels-from",
    columns: "--columns",
    task: "--task",
    resume: "--resume",
    overwrite: "--overwrite",
    new_head: "--new-head",
    unfreeze: "--unfreeze",
    class_names: "--class-names",
    shape: "--input-shape",
};

/// The examples that `evaluate` and `fit` take.
#[derive(clap::Args)]
pub struct Examples {
    /// Further files, as a pattern like *.bin gives them
    #[arg(value_name = "FILE")]
    more: Vec<PathBuf>,
    /// A folder of pictures or sequences with a folder for each class, a table, or saved data sets.
    /// Repeat it for several
    #[arg(long, short, value_name = "PATH", required_unless_present = "more")]
    data: Vec<PathBuf>,
    /// Take the labels from this table or array, or for sequences from the files of the same names in this folder
    #[arg(long, value_name = "PATH", conflicts_with = "label")]
    pub labels_from: Option<PathBuf>,
}

impl Examples {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> + Clone {
        self.data.iter().chain(&self.more)
    }
}

#[derive(clap::Args)]
pub struct Running {
    /// A table's column of labels, which is no feature: its name, or its number from 0
    #[arg(long, value_name = "COLUMN", value_delimiter = ',', allow_negative_numbers = true)]
    label: Vec<String>,
    /// The classes in the order of the scores: a file with one on each line, a folder of classes, or
    /// a list like cat,dog [default: the model's]
    #[arg(long, value_name = "NAMES", allow_hyphen_values = true)]
    class_names: Option<PathBuf>,
    /// Take this layer's or node's result instead of the outputs. Repeat it for several
    #[arg(long, value_name = "NAME")]
    fetch: Vec<String>,
    #[command(flatten)]
    normalizing: Normalizing,
    /// Resize pictures to this, like 224x224 [default: the model's size]
    #[arg(long, value_name = "HEIGHTxWIDTH", value_parser = parse_size)]
    size: Option<[usize; 2]>,
    /// A picture's channels [default: as many as the model takes: bgr as in DL4J, but rgb for TensorFlow and Keras]
    #[arg(long, ignore_case = true)]
    colors: Option<Colors>,
    /// Whether each table is one sequence, with a row for each step [default: if a DL4J or Keras model takes such]
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new())]
    #[arg(hide_possible_values = true)]
    sequences: Option<bool>,
    /// Take this many examples at a time [default: a number that suits their size]
    #[arg(long, value_name = "N")]
    batch_size: Option<NonZeroUsize>,
    /// Let a result have this many elements, where the usual bound refuses it
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    allow_elements: usize,
    /// Where to run: cpu, cuda, or like cuda:1
    #[arg(long, default_value = "cpu")]
    device: String,
    /// How to multiply by weights: f32, or faster with fewer digits, bf16 on a processor or GPU that
    /// has it, and tf32 or f16 on a GPU
    #[arg(long, default_value = "f32")]
    precision: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Colors {
    Bgr,
    Rgb,
    #[value(alias = "gray")]
    Grey,
}

fn parse_size(text: &str) -> Result<[usize; 2]> {
    let (height, width) = text.split_once(['x', 'X', ',']).unwrap_or((text, text));
    let [height, width] = [height, width].map(|side| side.trim().parse::<NonZeroUsize>());
    Ok([height?.get(), width?.get()])
}

impl Running {
    pub fn placement(&self) -> Result<(Device, Precision)> {
        Ok((self.device.parse()?, self.precision.parse()?))
    }

    pub fn model(&self, path: &Path, reading: &Reading) -> Result<AnyModel> {
        let (device, precision) = self.placement()?;
        let model = Input::open(path, &reading.for_model())?.with(AnyFile::model)?;
        Ok(model.to(device)?.with_precision(precision)?)
    }

    /// A runner without inputs, which tells its notices and moves the `bar`.
    pub fn runner<'a>(
        &self,
        model: &'a AnyModel,
        reading: &Reading,
        bar: &'a ProgressBar,
    ) -> Result<AnyRunner<'a>> {
        let mut runner = model.runner().front_end(&FLAGS).on_notice(|text| terminal::note(text));
        runner = runner.on_progress(|examples, share| progress::report(bar, examples, share));
        runner = self.normalizing.apply(runner, reading)?;
        runner = runner.class_names(class_names(self.class_names.as_deref())?);
        if let Some(size) = self.batch_size {
            runner = runner.batch_size(size.get());
        }
        Ok(runner.fetch(&self.fetch).allow_elements(self.allow_elements))
    }

    /// The examples in these files and folders.
    pub fn source(&self, paths: &[&Path], reading: &Reading) -> Result<DataSource> {
        let mut source = self.label.iter().fold(plain_source(paths, reading)?, DataSource::label);
        if let Some([height, width]) = self.size {
            source = source.size(height, width);
        }
        let source = self.sequences.into_iter().fold(source, DataSource::sequences);
        let colors = self.colors.map(|colors| match colors {
            Colors::Bgr => data::Colors::Bgr,
            Colors::Rgb => data::Colors::Rgb,
            Colors::Grey => data::Colors::Grey,
        });
        Ok(colors.into_iter().fold(source, DataSource::colors))
    }

    /// Fails if `output` is one of the `inputs`, an example in one of their folders, or a file that a flag names.
    pub fn check_output<'a>(
        &'a self,
        output: &Path,
        inputs: impl Iterator<Item = &'a Path>,
    ) -> Result<()> {
        let named = self.class_names.as_deref().into_iter().chain(self.normalizing.file());
        overwrite::check_is_no_input(output, inputs.chain(named))
    }
}

/// The names that `--class-names` lists, or those in its file or folder.
pub fn class_names(flag: Option<&Path>) -> Result<Vec<String>> {
    let Some(names) = flag else { return Ok(Vec::new()) };
    Ok(match names.to_str().filter(|text| text.contains(',') && !names.exists()) {
        Some(list) => list.split(',').map(|name| name.trim().into()).collect(),
        None => load_class_names(names)?,
    })
}

/// These files and folders, under the flags for reading alone.
pub fn plain_source(paths: &[&Path], reading: &Reading) -> Result<DataSource> {
    let (first, others) = paths.split_first().context("there is no input")?;
    ensure!(
        !others.iter().any(|path| input::is_standard(path)),
        "standard input must be the first file"
    );
    let mut source = DataSource::new(first);
    if input::is_standard(first) {
        let (name, mut bytes) = (input::name(first), Vec::new());
        let read = |bar: &ProgressBar| bar.wrap_read(io::stdin()).read_to_end(&mut bytes);
        progress::during(&format!("reading {name}"), None, read).context(name.clone())?;
        source = DataSource::from_bytes(&name, bytes);
    }
    Ok(reading.apply_to_source(others.iter().fold(source, DataSource::and)))
}
