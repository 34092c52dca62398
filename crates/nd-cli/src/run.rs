//! `nd4rs run`: a model's outputs for the arrays in some files.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use nd4rs::model::{AnyFile, AnyModel, Feed, FrontEnd};
use nd4rs::{Device, Precision};

use crate::input::{self, Input};
use crate::output::{Output, Target};
use crate::reading::Reading;
use crate::{overwrite, terminal};

const FLAGS: FrontEnd = FrontEnd {
    input: "--input",
    mask: "--mask",
    fetch: "--fetch",
    normalize: "--normalize",
    no_normalize: "--no-normalize",
    note: |text| terminal::note(text),
};

#[derive(clap::Args)]
#[command(mut_arg("path", |path| path.short('o').long("output").display_order(0)))]
pub struct Args {
    /// A DL4J model zip, a TensorFlow or SameDiff graph, or - for standard input
    model: PathBuf,
    /// An array or a data set. Give one for each input: by name, or in the order that `info` lists
    #[arg(long = "input", short, value_name = "[NAME=]FILE")]
    inputs: Vec<PathBuf>,
    /// The mask of an input: 0 where it is only padding
    #[arg(long = "mask", value_name = "[NAME=]FILE")]
    masks: Vec<PathBuf>,
    /// Write this layer's or node's result instead of the outputs. Repeat it for several
    #[arg(long, value_name = "NAME")]
    fetch: Vec<String>,
    /// The inputs are raw: apply the model's normalizer, and revert outputs that it scaled
    #[arg(long)]
    normalize: bool,
    /// The inputs are normalized already: leave the model's normalizer out
    #[arg(long, conflicts_with = "normalize")]
    no_normalize: bool,
    /// Take this many examples at a time [default: a number that suits their size]
    #[arg(long, value_name = "N")]
    batch_size: Option<NonZeroUsize>,
    /// Let a result have this many elements, where the usual bound refuses it
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    max_elements: usize,
    /// Where to run: cpu, cuda, or like cuda:1
    #[arg(long, default_value = "cpu")]
    device: String,
    /// How to multiply by weights: f32, or bf16, which is faster on processors that have it and keeps
    /// about two digits
    #[arg(long, default_value = "f32")]
    precision: String,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: &Args, out: &mut impl Write) -> Result<()> {
    let (target, device) = (args.output.target()?, args.device.parse::<Device>()?);
    let precision = args.precision.parse::<Precision>()?;
    for argument in [&args.model].into_iter().chain(&args.inputs).chain(&args.masks) {
        let file = argument.to_str().and_then(|text| text.split_once('='));
        let mut paths =
            [argument.as_path()].into_iter().chain(file.map(|(_, file)| Path::new(file)));
        ensure!(
            paths.all(|path| !overwrite::is_same_file(path, &args.output.path)),
            "{}: is an input too, which the results would replace; write to another file",
            args.output.path.display()
        );
    }
    let model = Input::open(&args.model, &args.reading)?.with(AnyFile::model)?.to(device)?;
    let model = model.with_precision(precision)?;
    let mut runner = model.runner().front_end(&FLAGS);
    runner = args.inputs.iter().fold(runner, |runner, it| runner.input(args.feed(it, &model)));
    runner = args.masks.iter().fold(runner, |runner, it| runner.mask(args.feed(it, &model)));
    if args.normalize || args.no_normalize {
        runner = runner.normalize(args.normalize);
    }
    if let Some(size) = args.batch_size {
        runner = runner.batch_size(size.get());
    }
    let results = runner.fetch(&args.fetch).allow_elements(args.max_elements).run()?;
    let count = results.len();
    ensure!(
        count == 1 || target != Target::Png,
        "png holds one array, not {count}; choose one with --fetch"
    );
    let content = args.output.content(target, results)?;
    args.output.save(&content, args.output.format(target), out)
}

impl Args {
    /// An argument is `NAME=FILE`, unless a file is called that and no input has the name.
    fn feed<'a>(&'a self, argument: &'a Path, model: &AnyModel) -> Feed<'a> {
        let file = |path: &'a Path| {
            Feed::file(&input::name(path), || Input::open(path, &self.reading)?.arrays(None))
        };
        let is_input = |name| model.input_names().iter().any(|own| own == name);
        match argument.to_str().and_then(|text| text.split_once('=')) {
            Some((name, path)) if is_input(name) || !argument.exists() => {
                (name, file(path.as_ref())).into()
            }
            _ => file(argument),
        }
    }
}
