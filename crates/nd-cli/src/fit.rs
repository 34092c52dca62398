//! `nd4rs fit`: trains a DL4J model, and saves it after each epoch.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, ensure};
use nd4rs::Precision;
use nd4rs::data::DataSource;
use nd4rs::dl4j::build::Object;
use nd4rs::io::Format;
use nd4rs::model::{AnyFile, AnyModel, Ending, FitOptions, Progress};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::input::{self, Input};
use crate::reading::Reading;
use crate::running::{Examples, Running};
use crate::{progress, terminal};

/// What a shell reports for a command that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
#[command(mut_arg("fetch", |it| it.hide(true)), mut_arg("precision", |it| it.hide(true)))]
#[command(mut_arg("batch_size", |it| it.help("The examples in a minibatch [default: each saved data set, or else 32]")))]
pub struct Args {
    /// A DL4J model, or its configuration alone for new weights
    model: PathBuf,
    #[command(flatten)]
    examples: Examples,
    /// The zip that is saved after each epoch. Ctrl-C saves OUT.interrupted.zip
    #[arg(long, short, value_name = "OUT.zip")]
    output: PathBuf,
    /// Pass over the examples this many times
    #[arg(long, value_name = "N", default_value = "1")]
    epochs: NonZeroUsize,
    /// If the output exists, go on from it until those epochs are done
    #[arg(long)]
    resume: bool,
    /// If the output exists, replace it
    #[arg(long, conflicts_with = "resume")]
    overwrite: bool,
    /// Score the model on these examples after each epoch. Repeat it for several
    #[arg(long, value_name = "PATH")]
    validation: Vec<PathBuf>,
    /// As --labels-from, for those
    #[arg(long, value_name = "PATH", requires = "validation", conflicts_with = "label")]
    validation_labels_from: Option<PathBuf>,
    /// Stop once the validation loss has not fallen for N epochs. The output is then the best model,
    /// and OUT.last.zip the latest
    #[arg(long, value_name = "N", requires = "validation")]
    patience: Option<NonZeroUsize>,
    /// Give the model a new last layer for the classes of the examples. Of a trained model only
    /// that layer learns, unless one of the next three flags is given
    #[arg(long)]
    new_head: bool,
    /// Keep this layer as it is. Repeat it for several
    #[arg(long, value_name = "LAYER")]
    freeze: Vec<String>,
    /// Keep this layer and all that leads to it as they are
    #[arg(long, value_name = "LAYER")]
    freeze_up_to: Vec<String>,
    /// First let the layers that are frozen in the model learn again
    #[arg(long)]
    unfreeze: bool,
    /// Use this updater, such as adam or nesterovs, with DL4J's defaults [default: the model's]
    #[arg(long, value_name = "NAME")]
    updater: Option<String>,
    /// Use this learning rate [default: the updater's]
    #[arg(long, value_name = "RATE")]
    learning_rate: Option<f64>,
    /// Shuffle by this seed [default: the model's]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Fit a normalizer that standardizes the features, and save it with the model
    #[arg(long, conflicts_with_all = ["normalize", "no_normalize", "normalizer"])]
    standardize: bool,
    /// Write TensorBoard's events into this folder
    #[arg(long, value_name = "FOLDER")]
    events: Option<PathBuf>,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: &Args, out: &mut impl Write) -> Result<u8> {
    let (device, precision) = args.running.placement()?;
    ensure!(precision == Precision::F32, "training takes no --precision");
    args.check_files()?;
    let draft = Input::open(&args.model, &args.reading.for_model())?.with(AnyFile::draft)?;
    let model = AnyModel::from(draft.model()?).to(device)?;
    let examples = args.source(args.examples.paths(), &args.examples.labels_from)?;

    let interrupt = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // A second signal does not wait for the checkpoint.
        let status = INTERRUPTED.into();
        signal_hook::flag::register_conditional_shutdown(signal, status, interrupt.clone())?;
        signal_hook::flag::register(signal, interrupt.clone())?;
    }
    // Training goes on even if nobody reads what it prints.
    let mut print = |line: String| {
        progress::aside(|| drop(writeln!(out, "{line}").and_then(|()| out.flush())));
    };
    let fitted = progress::over_examples(true, |bar| -> Result<_> {
        let options = args.options()?.interrupted_by(&interrupt);
        let options = options.on_step(|at| progress::report_epoch(bar, at));
        let runner = args.running.runner(&model, &args.reading, bar)?;
        Ok(runner.input(examples).fit(options.on_epoch(|at| print(line_of(at))))?)
    })?;

    let config = fitted.model.as_dl4j().expect("no other is trained").config();
    let ending = match fitted.ending {
        Ending::StoppedEarly => "stopped early; ",
        Ending::Interrupted => "interrupted; ",
        _ => "",
    };
    print(match &fitted.path {
        Some(path) => format!(
            "{ending}{} has the model after {} and {}",
            terminal::line(path.display()),
            terminal::count(config.epochs, "epoch"),
            terminal::count(config.iterations, "step")
        ),
        None => format!("{ending}nothing was saved"),
    });
    Ok(if fitted.ending == Ending::Interrupted { INTERRUPTED } else { 0 })
}

fn line_of(at: &Progress) -> String {
    let figures = [
        ("loss", Some(at.loss)),
        ("validation loss", at.validation_loss),
        ("accuracy", at.validation_accuracy),
    ];
    let shown = figures.into_iter().filter_map(|(name, it)| Some(format!("  {name} {:.4}", it?)));
    format!("epoch {}/{}{}", at.epoch, at.last_epoch, String::from_iter(shown))
}

impl Args {
    fn check_files(&self) -> Result<()> {
        let apart = self.examples.labels_from.iter().chain(&self.validation_labels_from);
        for path in apart.clone().chain(&self.validation).chain([&self.output]) {
            ensure!(
                !input::is_standard(path),
                "only the model and --data can be standard input or output"
            );
        }
        let inputs = self.examples.paths().chain(&self.validation).chain(apart);
        self.running.check_output(
            &self.output,
            inputs.chain(&self.reading.weights).map(PathBuf::as_path),
        )?;
        let is_onnx = self.output.extension().is_some_and(|it| it.eq_ignore_ascii_case("onnx"));
        let format = Format::from_extension(&self.output).ok();
        ensure!(
            !is_onnx && matches!(format, None | Some(Format::Zip | Format::Binary)),
            "{}: fit writes DL4J's zip; convert makes another format of that",
            self.output.display()
        );
        Ok(())
    }

    fn source<'a>(
        &self,
        paths: impl Iterator<Item = &'a PathBuf>,
        labels: &Option<PathBuf>,
    ) -> Result<DataSource> {
        let paths: Vec<&Path> = paths.map(PathBuf::as_path).collect();
        Ok(labels.iter().fold(self.running.source(&paths, &self.reading)?, DataSource::labels_from))
    }

    fn options<'a>(&self) -> Result<FitOptions<'a>> {
        let mut options = FitOptions::epochs(self.epochs.get())
            .output(&self.output)
            .resume(self.resume)
            .overwrite(self.overwrite)
            .new_head(self.new_head)
            .unfreeze(self.unfreeze)
            .standardize(self.standardize);
        if !self.validation.is_empty() {
            options = options
                .validation(self.source(self.validation.iter(), &self.validation_labels_from)?);
        }
        let options = self.freeze.iter().fold(options, FitOptions::freeze);
        let options = self.freeze_up_to.iter().fold(options, FitOptions::freeze_up_to);
        let options = self.updater.iter().fold(options, |it, name| it.updater(Object::new(name)));
        let options = self.learning_rate.into_iter().fold(options, FitOptions::learning_rate);
        let options = self.patience.iter().map(|it| it.get()).fold(options, FitOptions::patience);
        let options = self.seed.into_iter().fold(options, FitOptions::seed);
        Ok(self.events.iter().fold(options, FitOptions::events))
    }
}
