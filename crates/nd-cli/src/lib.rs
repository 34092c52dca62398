//! The `nd4rs` command. Its manual is `docs/cli.md`.
//!
//! It is a library only so that the Python package can install it too.
#![forbid(unsafe_code)]

mod cast;
mod compare;
mod confusion;
mod convert;
mod diff;
mod evaluate;
mod fit;
mod graph;
mod hint;
mod info;
mod input;
mod keras;
mod layers;
mod listing;
mod nearest;
mod normalizing;
mod onnx;
mod output;
mod overwrite;
mod picture;
mod predictions;
mod progress;
mod reading;
mod run;
mod running;
mod show;
mod stats;
mod summary;
mod terminal;
mod values;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};

use anyhow::Result;
use clap::{CommandFactory, Parser};
use clap_complete::Shell;
#[doc(hidden)]
pub use info::as_json as info_json;

/// Look at, compare and convert the array files of ND4J, NumPy and safetensors, and run and score the
/// models of DL4J and Keras and the graphs of TensorFlow and SameDiff, and train DL4J's.
///
/// An input's format is told from its content. A file named - is standard input or output.
#[derive(Parser)]
#[command(name = "nd4rs", bin_name = "nd4rs", version)]
enum Command {
    /// List a file's arrays and a model's layers, or say what each file in a folder is
    Info(info::Args),
    /// Print values, or a text entry of a zip
    Show(show::Args),
    /// Print the count, NaNs, min, max, mean, std and a histogram
    Stats(stats::Args),
    /// Write a file in another format, or draw it as a .png
    Convert(convert::Args),
    /// Compare two files, and exit with 1 if they differ
    Diff(diff::Args),
    /// Run a model or a graph on pictures, tables, arrays or data sets
    Run(run::Args),
    /// Score a model or a graph on examples that have labels
    Evaluate(evaluate::Args),
    /// Train a DL4J model on examples that have labels, and save it for DL4J
    Fit(fit::Args),
    /// Print the words whose vectors are nearest to a word's, or that complete an analogy
    Nearest(nearest::Args),
    /// Print the script that lets a shell complete these commands
    Completions {
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

/// Runs the command, and gives its exit status. The first of the `arguments` is its name.
#[doc(hidden)]
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    match run(Command::parse_from(arguments)) {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => 0,
        Err(error) => {
            terminal::report("error", format_args!("{error:#}"));
            if let Some(hint) = hint::of(&error) {
                terminal::report("hint", hint);
            }
            2
        }
    }
}

fn run(command: Command) -> Result<u8> {
    let out = &mut BufWriter::new(io::stdout());
    match command {
        Command::Info(args) => info::run(&args, out)?,
        Command::Show(args) => show::run(&args, out)?,
        Command::Stats(args) => stats::run(&args, out)?,
        Command::Convert(args) => convert::run(&args, out)?,
        Command::Run(args) => run::run(&args, out)?,
        Command::Evaluate(args) => evaluate::run(&args, out)?,
        Command::Fit(args) => return fit::run(&args, out),
        Command::Nearest(args) => nearest::run(&args, out)?,
        Command::Completions { shell } => {
            // The generator panics if its output fails, as a closed pipe does.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "nd4rs", &mut script);
            out.write_all(&script)?;
        }
        Command::Diff(args) => {
            let (report, differ) = diff::run(&args)?;
            // The verdict stands even if nobody reads the report.
            return match out.write_all(report.as_bytes()).and_then(|()| out.flush()) {
                Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
                _ => Ok(u8::from(differ)),
            };
        }
    }
    out.flush()?;
    Ok(0)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let ours = error.downcast_ref::<nd4rs::Error>().and_then(nd4rs::Error::io_error);
    ours.or(error.downcast_ref()).is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
