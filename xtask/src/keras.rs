//! `cargo xtask keras`: our predictions beside those of the real Keras, and its fixtures.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use nd_ops::NdArray;
use nd4rs::model::Options;

use crate::tensorflow::{TOLERANCE, largest_error};
use crate::{files, tools};

/// A hundred layers and more gather more rounding than the small cases do.
const NETWORK_TOLERANCE: f64 = 1e-4;
/// Keras 1 and Theano need Python 3.7.
const OLD_PACKAGES: &str = "keras==1.2.2 theano==0.9.0 tensorflow==1.13.2 numpy==1.16.6 \
    scipy==1.7.3 h5py==2.10.0 protobuf==3.20.3";
/// Without a compiler, and in the floats that Keras takes.
const THEANO_FLAGS: &str = "cxx=,optimizer=None,floatX=float32";

/// A version of Keras, and its back end.
type Release = (&'static str, &'static str);

const OLD: [Release; 4] =
    [("1.2.2", "tensorflow"), ("1.2.2", "theano"), ("2.2.4", "tensorflow"), ("2.2.4", "theano")];
const KERAS_2: Release = ("2.15.0", "tensorflow");
const KERAS_3: Release = ("3.16.0", "tensorflow");
/// Further releases, whose masks or files follow other rules: the cases that are fixtures, and more
/// that are only compared. Most of them compute some convolutions with the channels first wrongly.
const EARLIER: [(&str, &str, &str); 5] = [
    ("2.13.1", "nested", "recurrent masks attention sequential"),
    ("3.3.3", "masks", "activations arrays nested shared operators states"),
    ("3.8.0", "", "activations arrays nested shared operators recurrent states masks"),
    ("3.12.0", "masks states attention", "activations arrays nested shared operators recurrent"),
    ("3.15.1", "", "activations arrays nested shared operators recurrent states masks attention"),
];

#[derive(clap::Args)]
pub struct Args {
    /// Also run each `.h5` model in this folder, and compare with any `*_inputs_and_outputs.h5`
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    /// Only compare the cases in this folder, which the Python programs have written
    #[arg(long, value_name = "DIR", conflicts_with = "corpus")]
    cases: Option<PathBuf>,
}

/// The program `xtask/python/{name}.py` under a release, ready for its arguments.
fn program((version, backend): Release, name: &str) -> Result<Command> {
    let mut command = match version {
        "1.2.2" | "2.2.4" => old_python()?,
        "2.13.1" | "2.15.0" => tools::python_with("keras2", "tensorflow-cpu==2.15.1")?,
        _ => Command::new(crate::tensorflow::program(name)?.get_program()),
    };
    // Any other release lies in front of the one that its environment has.
    if !["1.2.2", KERAS_2.0, KERAS_3.0].contains(&version) {
        let packages = format!("keras=={version} theano==1.0.5");
        let packages =
            Vec::from_iter(packages.split(' ').take(if version == "2.2.4" { 2 } else { 1 }));
        let folder =
            tools::install(&format!("keras-{version}"), packages.concat().as_bytes(), |folder| {
                let mut pip = Command::new(command.get_program());
                tools::output(
                    pip.args(["-m", "pip", "install", "--no-deps", "--target"])
                        .arg(folder)
                        .args(&packages),
                )
                .map(drop)
            })?;
        command.env("PYTHONPATH", folder);
    }
    command.env("KERAS_BACKEND", backend).env("THEANO_FLAGS", THEANO_FLAGS);
    // TensorFlow's own kernels cannot put the channels first.
    command.env("TF_ENABLE_ONEDNN_OPTS", "1").env("PYTHONHASHSEED", "0");
    command.arg(files::root().join(format!("xtask/python/{name}.py")));
    Ok(command)
}

fn old_python() -> Result<Command> {
    let folder = tools::install("keras1", OLD_PACKAGES.as_bytes(), |folder| {
        let mut create = Command::new("micromamba");
        create.args(["create", "--yes", "--channel", "conda-forge", "--prefix"]);
        tools::output(create.arg(folder.join("env")).args(["python=3.7", "pip"]))?;
        let mut pip = Command::new(folder.join("env/bin/python"));
        tools::output(pip.args(["-m", "pip", "install"]).args(OLD_PACKAGES.split(' '))).map(drop)
    })?;
    Ok(Command::new(folder.join("env/bin/python")))
}

/// Writes these cases of a release, or all, into a folder of its name.
fn write_cases(release: Release, folder: &Path, names: &str) -> Result<()> {
    let name = if OLD.contains(&release) { "keras_old_cases" } else { "keras_cases" };
    let folder = folder.join(format!("{}-{}", release.0, release.1));
    tools::output(program(release, name)?.arg(folder).args(names.split_whitespace())).map(drop)
}

/// Writes the fixtures. One of their models is fitted to the table of `flowers`.
pub fn generate(out: &Path, flowers: &Path) -> Result<()> {
    let cases = out.join("cases");
    OLD.into_iter().chain([KERAS_2, KERAS_3]).try_for_each(|it| write_cases(it, &cases, ""))?;
    for (version, names, _) in EARLIER.into_iter().filter(|it| !it.1.is_empty()) {
        write_cases((version, "tensorflow"), &cases, names)?;
    }
    tools::output(program(KERAS_3, "keras_examples")?.arg(out).arg(flowers)).map(drop)
}

pub fn run(args: &Args) -> Result<()> {
    if let Some(cases) = &args.cases {
        return compare(cases, TOLERANCE);
    }
    if let Some(corpus) = &args.corpus {
        check_corpus(corpus)?;
    }
    let (cases, networks) = (tempfile::tempdir()?, tempfile::tempdir()?);
    for (version, _, names) in EARLIER {
        write_cases((version, "tensorflow"), cases.path(), names)?;
    }
    compare(cases.path(), TOLERANCE)?;
    for release in [KERAS_2, KERAS_3] {
        tools::output(program(release, "keras_networks")?.arg(networks.path().join(release.0)))?;
    }
    compare(networks.path(), NETWORK_TOLERANCE)
}

fn check_corpus(corpus: &Path) -> Result<()> {
    let paths = Vec::from_iter(files::below(corpus)?.into_iter().map(|it| corpus.join(it)));
    let cases = tempfile::tempdir()?;
    for release in [OLD[0], OLD[1], OLD[3], KERAS_2] {
        tools::output(program(release, "keras_recorder")?.arg(cases.path()).args(&paths))?;
    }
    compare(cases.path(), TOLERANCE)?;
    for path in &paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_model = Options::new().open(path)?.model_format().is_some();
        ensure!(!is_model || cases.path().join(&*name).exists(), "no Keras has run {name}");
        let Some(stem) = name.strip_suffix("_inputs_and_outputs.h5") else { continue };
        let [inputs, expected] = ["inputs/", "predictions/"].map(|group| arrays(path, group));
        let (inputs, expected) = (inputs?, expected?);
        // Its `outputs` may be labels.
        if !expected.is_empty() {
            let model = corpus.join(format!("{stem}_model.h5"));
            let error = error_of(Options::new(), &model, &inputs, &expected, TOLERANCE)?;
            println!("{error:.1e}  the recorded predictions of {stem}");
        }
    }
    Ok(())
}

fn arrays(path: &Path, prefix: &str) -> Result<Vec<NdArray>> {
    let all = nd_io::load_all(path)?.into_iter();
    Ok(all.filter(|(name, _)| name.starts_with(prefix)).map(|(_, array)| array.into()).collect())
}

/// Runs each model below a folder on the `inputs.npz` beside it.
fn compare(folder: &Path, tolerance: f64) -> Result<()> {
    let (mut count, mut failures) = (0, 0);
    for file in files::below(folder)? {
        let path = folder.join(&file);
        let options = match path.file_name().and_then(|name| name.to_str()) {
            Some("model.h5" | "model.keras") => Options::new(),
            Some("model.json") => {
                let names = ["weights.h5", "model.weights.h5"].map(|it| path.with_file_name(it));
                names.into_iter().filter(|it| it.exists()).fold(Options::new(), Options::weights)
            }
            _ => continue,
        };
        let [inputs, expected] =
            ["inputs.npz", "outputs.npz"].map(|it| arrays(&path.with_file_name(it), ""));
        match error_of(options, &path, &inputs?, &expected?, tolerance) {
            Ok(error) => println!("{error:.1e}  {}", file.display()),
            Err(error) => {
                println!("FAILED  {}: {error:#}", file.display());
                failures += 1;
            }
        }
        count += 1;
    }
    ensure!(count > 0 && failures == 0, "{failures} of {count} models differ from Keras");
    Ok(())
}

fn error_of(
    options: Options,
    path: &Path,
    inputs: &[NdArray],
    expected: &[NdArray],
    tolerance: f64,
) -> Result<f64> {
    let model = options.open_bytes(fs::read(path)?)?.model()?;
    let results = inputs.iter().fold(model.runner(), |it, input| it.input(input)).run_all()?;
    ensure!(results.len() == expected.len(), "there are {} results", results.len());
    let error = |((name, result), expected): ((String, _), _)| {
        largest_error(&[result], [expected], tolerance).context(name)
    };
    results.into_iter().zip(expected).map(error).try_fold(0f64, |most, it| Ok(most.max(it?)))
}
