//! `nd4rs run`: a model's results for the examples in some files.

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use nd4rs::io::Format;
use nd4rs::model::{AnyModel, AnyRunner, Feed};

use crate::output::{Content, Output, Target};
use crate::reading::Reading;
use crate::running::{Running, plain_source};
use crate::{predictions, progress};

#[derive(clap::Args)]
#[command(mut_arg("path", |path| {
    let help = "The file to write, whose extension chooses the format [default: print the results]";
    let path = path.short('o').long("output").display_order(1).help(help);
    path.required(false).default_value("-").hide_default_value(true)
}))]
pub struct Args {
    /// A DL4J or Keras model, a TensorFlow or SameDiff graph, or - for standard input
    model: PathBuf,
    /// Further files, as a pattern like *.jpg gives them
    #[arg(value_name = "FILE")]
    more: Vec<PathBuf>,
    /// A picture, a table, an array, a data set, or a folder of such. Give one for each input: by
    /// name, or in the order that `info` lists
    #[arg(long = "input", short, value_name = "[NAME=]FILE", display_order = 0)]
    inputs: Vec<PathBuf>,
    /// The mask of an input: 0 where it is only padding
    #[arg(long = "mask", value_name = "[NAME=]FILE")]
    masks: Vec<PathBuf>,
    /// Give the K likeliest classes of each example, with their scores
    #[arg(long, value_name = "K")]
    top: Option<NonZeroUsize>,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    reading: Reading,
}

/// What becomes of the results: all of them, or so many of the best classes.
enum Task {
    Print,
    Write(Target),
    PrintTop(usize),
    WriteTop(usize, Format),
}

pub fn run(args: &Args, out: &mut impl Write) -> Result<()> {
    let target = args.output.target_unless_printed()?;
    let task = match (args.top, target) {
        (None, None) => Task::Print,
        (None, Some(target)) => Task::Write(target),
        (Some(count), None) => Task::PrintTop(count.get()),
        (Some(count), Some(Target::Arrays(format @ (Format::Csv | Format::Tsv)))) => {
            Task::WriteTop(count.get(), format)
        }
        (Some(_), Some(_)) => bail!("--top is printed, or written as csv or tsv"),
    };
    let arguments =
        [&args.model].into_iter().chain(&args.more).chain(&args.inputs).chain(&args.masks);
    let files = arguments.flat_map(|it| [it.as_path()].into_iter().chain(split(it).map(|it| it.1)));
    args.running.check_output(&args.output.path, files.chain(args.reading.weights.as_deref()))?;
    let model = args.running.model(&args.model, &args.reading)?;

    // Lines that are printed show the progress themselves.
    let has_bar = target.is_some() || !io::stdout().is_terminal();
    let content = progress::over_examples(has_bar, |bar| {
        let runner = args.fed(args.running.runner(&model, &args.reading, bar)?, &model)?;
        match task {
            Task::Print => predictions::print(runner, &args.output, out).map(|()| None),
            Task::PrintTop(count) => predictions::print_top(runner, count, out).map(|()| None),
            Task::WriteTop(count, format) => {
                predictions::top_table(runner, count, args.output.separator(format))
                    .map(|it| Some(Content::Bytes(it)))
            }
            Task::Write(target) => {
                let results = args.output.cast(runner.run_all()?)?;
                let count = results.len();
                ensure!(
                    count == 1 || target != Target::Png,
                    "png holds one array, not {count}; choose one with --fetch"
                );
                args.output.content(target, results).map(Some)
            }
        }
    })?;
    match content.zip(target) {
        Some((content, target)) => args.output.save(&content, args.output.format(target), out),
        None => Ok(()),
    }
}

impl Args {
    fn fed<'a>(&self, mut runner: AnyRunner<'a>, model: &AnyModel) -> Result<AnyRunner<'a>> {
        let inputs =
            Vec::from_iter(self.inputs.iter().chain(&self.more).map(|it| named(it, model)));
        // The files for a model's only input follow one another.
        let are_joined =
            model.input_names().len() == 1 && inputs.iter().all(|(name, _)| name.is_none());
        for group in inputs.chunks(if are_joined { inputs.len().max(1) } else { 1 }) {
            let paths = Vec::from_iter(group.iter().map(|&(_, path)| path));
            runner = runner.input(feed(group[0].0, self.running.source(&paths, &self.reading)?));
        }
        for (name, path) in self.masks.iter().map(|it| named(it, model)) {
            runner = runner.mask(feed(name, plain_source(&[path], &self.reading)?));
        }
        Ok(runner)
    }
}

fn split(argument: &Path) -> Option<(&str, &Path)> {
    argument.to_str()?.split_once('=').map(|(name, path)| (name, path.as_ref()))
}

/// An argument is `NAME=FILE`, unless a file is called that and no input has the name.
fn named<'a>(argument: &'a Path, model: &AnyModel) -> (Option<&'a str>, &'a Path) {
    let is_input = |name| model.input_names().iter().any(|own| own == name);
    match split(argument) {
        Some((name, path)) if is_input(name) || !argument.exists() => (Some(name), path),
        _ => (None, argument),
    }
}

fn feed(name: Option<&str>, values: impl Into<Feed>) -> Feed {
    match name {
        Some(name) => (name, values).into(),
        None => values.into(),
    }
}
