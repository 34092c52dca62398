//! `cargo xtask onnx`: exports every model that we run, and has the real ONNX check it and the real
//! ONNX Runtime run it.

mod find;
mod samples;
mod trials;

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use self::trials::Outcome;
use crate::{files, tensorflow, tools};

const PACKAGES: &str = "flatbuffers==26.12.11 ml_dtypes==0.7.0 numpy==2.4.6 onnx==1.24.0 \
    onnxruntime==1.32.0 packaging==26.4 protobuf==7.37.1";

/// Every file below these that is a model is checked, and so is every such entry of a zip.
const FIXTURES: &[&str] = &["autoencoder", "jobs", "keras", "models", "samediff", "tensorflow"];

/// The reasons for which a model may be refused. Any other fails the check.
const REFUSALS: &[&str] = &[
    "a convolution of i32",
    "that only a run tells",
    "an array that is always empty",
    "computing with u64",
    "that rounds toward zero",
    "an op that is not exported",
    "an LSTM that limits its cell",
    "a branch that nd4rs cannot run",
];

#[derive(clap::Args)]
pub struct Args {
    /// Also check the models in this folder
    corpus: Option<PathBuf>,
    /// Check only the models whose path has this text
    #[arg(long, default_value = "", hide_default_value = true)]
    filter: String,
    /// Write the exported models and their inputs to this new folder, and keep them
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Also check recurrent models and list ops that the real TensorFlow builds
    #[arg(long)]
    tensorflow: bool,
    /// Tell what becomes of each model
    #[arg(long)]
    verbose: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let temporary = tempfile::tempdir()?;
    args.keep.iter().try_for_each(fs::create_dir)?;
    let folder = args.keep.as_deref().unwrap_or(temporary.path());
    let fixtures = FIXTURES.iter().map(|name| files::root().join("fixtures").join(name));
    let (mut counts, mut faults, mut number) = (BTreeMap::new(), 0, 0);
    let built = tempfile::tempdir()?;
    if args.tensorflow {
        tools::run(tensorflow::program("onnx_graphs")?.arg(built.path().join("built.zip")))?;
    }
    for root in fixtures.chain([built.path().into()]).chain(args.corpus.clone()) {
        find::models(&root, &args.filter, &mut |found| {
            let mut cases = VecDeque::from(trials::cases(&found));
            while let Some(case) = cases.pop_front() {
                number += 1;
                let outcome = case.write(&folder.join(format!("{number:05}")))?;
                // One output that fails must not hide the others.
                let parts = case.parts();
                if matches!(outcome, Outcome::Refused(_) | Outcome::DoesNotRun(_))
                    && !parts.is_empty()
                {
                    cases.extend(parts);
                    continue;
                }
                let kind = match &outcome {
                    Outcome::Exported => "exported as they are".into(),
                    Outcome::ExportedWithShapes => "exported once a shape is given".into(),
                    Outcome::DoesNotRun(error) if error.contains("cannot go step by step") => {
                        "left out with a state, since they read a sequence from both ends".into()
                    }
                    Outcome::DoesNotRun(_) => {
                        "left out, since we ran them on none of the inputs tried".into()
                    }
                    Outcome::Refused(error) => {
                        match REFUSALS.iter().find(|it| error.contains(**it)) {
                            Some(reason) => format!("refused: {reason}"),
                            None => {
                                faults += 1;
                                "refused for no known reason".into()
                            }
                        }
                    }
                };
                if args.verbose || kind.ends_with("no known reason") {
                    println!("{}: {outcome:?}", case.name);
                }
                *counts.entry(kind).or_insert(0) += 1;
            }
            Ok(())
        })?;
    }
    counts.iter().for_each(|(kind, count): (&String, _)| println!("{count:5}  {kind}"));
    check(folder)?;
    ensure!(faults == 0, "{faults} models are refused");
    Ok(())
}

fn check(folder: &Path) -> Result<()> {
    let program = files::root().join("xtask/python/onnx_check.py");
    tools::run(tools::python_with("onnx", PACKAGES)?.arg(program).arg(folder))
}
