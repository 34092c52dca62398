//! `nd4rs evaluate`: how well a model does on examples that have labels.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use nd4rs::data::{DataSource, Evaluation, Task};
use serde_json::Value;

use crate::reading::Reading;
use crate::running::{Examples, Running};
use crate::{confusion, progress, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A DL4J or Keras model, a TensorFlow or SameDiff graph, or - for standard input
    model: PathBuf,
    #[command(flatten)]
    examples: Examples,
    /// What the outputs mean [default: what the last layer and the labels show]
    #[arg(long, ignore_case = true)]
    task: Option<Meaning>,
    /// Also tell how often the right class is among the N likeliest
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
    /// Draw the confusion matrix as .svg or .png, or write it in a format of arrays
    #[arg(long, value_name = "FILE")]
    confusion: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Meaning {
    Classification,
    MultiLabel,
    Regression,
}

pub fn run(args: &Args, out: &mut impl Write) -> Result<()> {
    let paths = Vec::from_iter(args.examples.paths().map(PathBuf::as_path));
    if let Some(drawing) = &args.confusion {
        confusion::check_format(drawing)?;
        let others = [args.model.as_path()].into_iter().chain(args.examples.labels_from.as_deref());
        let others = others.chain(args.reading.weights.as_deref());
        args.running.check_output(drawing, paths.iter().copied().chain(others))?;
    }
    let is_piped = args.examples.labels_from.as_deref().is_some_and(crate::input::is_standard);
    ensure!(!is_piped, "--labels-from takes a file or a folder, not standard input");
    let model = args.running.model(&args.model, &args.reading)?;
    let source = args.running.source(&paths, &args.reading)?;
    let evaluations = progress::over_examples(true, |bar| -> Result<_> {
        let runner = args.running.runner(&model, &args.reading, bar)?;
        let runner = args.task.into_iter().fold(runner, |runner, task| {
            runner.task(match task {
                Meaning::Classification => Task::Classification,
                Meaning::MultiLabel => Task::MultiLabel,
                Meaning::Regression => Task::Regression,
            })
        });
        Ok(runner
            .input(args.examples.labels_from.iter().fold(source, DataSource::labels_from))
            .evaluate_all()?)
    })?;

    if args.json {
        writeln!(out, "{}", terminal::json(&args.json(&evaluations)))?;
    } else {
        args.print(&evaluations, out)?;
    }
    // The figures took long to get, so they are out before a drawing can fail.
    out.flush()?;
    let Some(path) = &args.confusion else { return Ok(()) };
    ensure!(evaluations.len() == 1, "--confusion draws one result; choose it with --fetch");
    confusion::save(path, &evaluations[0].1)
}

impl Args {
    /// The figures of the first output, and under `outputs` those of each if there are several.
    fn json(&self, evaluations: &[(String, Evaluation)]) -> Value {
        let object = |(name, evaluation): &(String, Evaluation)| {
            let mut object = evaluation.to_value();
            object["output"] = name.as_str().into();
            if let Some(count) = self.top {
                object["top_n"] = count.get().into();
                object["top_n_accuracy"] = evaluation.top_n_accuracy(count.get()).into();
            }
            object
        };
        let mut first = object(&evaluations[0]);
        if evaluations.len() > 1 {
            first["outputs"] = evaluations.iter().map(object).collect();
        }
        first
    }

    fn print(&self, evaluations: &[(String, Evaluation)], out: &mut impl Write) -> Result<()> {
        for (place, (name, evaluation)) in evaluations.iter().enumerate() {
            if evaluations.len() > 1 {
                writeln!(
                    out,
                    "{}output {}",
                    if place > 0 { "\n" } else { "" },
                    terminal::line(name)
                )?;
            }
            writeln!(out, "{}", terminal::lines(evaluation.to_string().trim_end()))?;
            if let Some(count) = self.top.filter(|_| evaluation.task() == Task::Classification) {
                writeln!(
                    out,
                    "\ntop-{count} accuracy  {:.4}",
                    evaluation.top_n_accuracy(count.get())
                )?;
            }
        }
        Ok(())
    }
}
