//! `cargo xtask fixtures`: the golden files, written by the real ND4J, DL4J and NumPy.

use std::collections::BTreeSet;
use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nd_io::zip::Archive;
use nd_ops::NdArray;

use crate::files;
use crate::tensorflow::{TOLERANCE, largest_error};
use crate::tools::{self, Release};

/// The files of `fixtures/` that are never regenerated.
const KEPT: [&str; 4] =
    ["README.md", ".gitattributes", "pickles/version-1.pickle", "version-1.zip"];
/// Their programs compute in `f32`, where the last bits depend on the processor.
const ROUNDED: [&str; 6] = [
    "keras/cases.zip",
    "models/M2.1.zip/attention-vertex-plain.zip",
    "models/M2.1.zip/attention-vertex-plain-masked.zip",
    "models/M2.1.zip/self-attention-plain.zip",
    "models/M2.1.zip/self-attention-plain-masked.zip",
    "tensorflow",
];
/// TensorFlow names and orders the functions of these graphs anew in each run.
const UNREPEATABLE: (&str, &str) = ("tensorflow/loops.zip", "graph.pb");

#[derive(clap::Args)]
pub struct Args {
    /// Change nothing, and fail if any file differs from a regenerated one by more than rounding
    #[arg(long)]
    check: bool,
    /// Take only the word vectors
    #[arg(long)]
    words: bool,
    /// Take only the models of Keras
    #[arg(long, conflicts_with = "words")]
    keras: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let fresh = tempfile::tempdir()?;
    let fresh = fresh.path();
    let fixtures = files::root().join("fixtures");
    let mut committed = fixtures.clone();
    if args.words {
        crate::words::generate(fresh)?;
        committed.push("words");
        fs::create_dir_all(&committed)?;
    } else if args.keras {
        crate::keras::generate(fresh, &committed.join("jobs/flowers.csv"))?;
        committed.push("keras");
        fs::create_dir_all(&committed)?;
    } else {
        generate(fresh)?;
    }

    let stale = differences(fresh, &committed)?;
    if args.check {
        let mut list = Vec::new();
        for file in &stale {
            let paths = [fresh.join(file), committed.join(file)];
            let name = paths[1].strip_prefix(&fixtures)?;
            let result = match paths.each_ref().map(fs::read) {
                [Ok(a), Ok(b)] => check_close(name, &a, &b),
                _ => Err(anyhow::anyhow!("{}", name.display())),
            };
            list.extend(result.err().map(|fault| format!("{fault:#}")));
        }
        ensure!(list.is_empty(), "`cargo xtask fixtures` would change:\n{}", list.join("\n"));
        println!("fixtures are up to date");
        return Ok(());
    }
    for file in &stale {
        let (from, to) = (fresh.join(file), committed.join(file));
        if from.exists() {
            fs::create_dir_all(to.parent().unwrap_or(&committed))?;
            fs::copy(from, to)?;
        } else {
            fs::remove_file(to)?;
        }
    }
    println!("{} files changed", stale.len());
    Ok(())
}

fn generate(out: &Path) -> Result<()> {
    crate::models::generate(&out.join("models"))?;
    crate::words::generate(&out.join("words"))?;
    let java_programs = [
        (Release::V091, "fixtures", "Fixtures091", "nd4j-0.9.1"),
        (Release::Beta3, "fixtures", "FixturesBeta3", "nd4j-beta3"),
        (Release::Beta6, "fixtures", "FixturesBeta6", "nd4j-beta6"),
        (Release::M21, "fixtures", "FixturesM21", "nd4j-M2.1"),
        (Release::M21, "fixtures", "Autoencoder", "autoencoder"),
        (Release::M21, "ops", "Ops", "ops"),
        (Release::M21, "samediff", "SaveGraphs", "samediff"),
        (Release::M21, "data", "Evaluations", "evaluation"),
    ];
    for (release, sources, class, folder) in java_programs {
        let mut java = tools::java(release, sources, class, &[])?;
        // With more threads, rounding and the order of threshold words vary from run to run.
        tools::output(java.env("OMP_NUM_THREADS", "1").arg(out.join(folder)))?;
    }

    let python_programs = [
        ("numpy_fixtures", "numpy"),
        ("numpy_page", "numpy-page"),
        ("safetensors_fixtures", "safetensors"),
        ("hdf5_fixtures", "hdf5"),
        ("ops", "ops"),
        ("picture_fixtures", "pictures"),
    ];
    for (program, folder) in python_programs {
        let folder = out.join(folder);
        fs::create_dir_all(&folder)?;
        tools::run(tools::python_program(program)?.arg(folder))?;
    }
    fs::create_dir(out.join("handwritten"))?;
    let mut digits = tools::python_with("scikit-learn", "scikit-learn==1.9.1 numpy==2.4.6")?;
    digits.arg(files::root().join("xtask/python/handwritten_digits.py"));
    tools::run(digits.arg(out.join("handwritten")))?;
    let mut loader = tools::java(Release::M21DataVec, "data", "Pictures", &[])?;
    tools::output(loader.arg(out.join("pictures")))?;
    let mut jobs = tools::java(Release::M21DataVec, "models", "Jobs", &[])?;
    tools::output(jobs.env("OMP_NUM_THREADS", "1").arg(out))?;
    crate::keras::generate(&out.join("keras"), &out.join("jobs/flowers.csv"))?;
    fs::create_dir(out.join("tensorflow"))?;
    tools::output(crate::tensorflow::oracle("fixtures")?.arg(out.join("tensorflow"))).map(drop)
}

/// The generated files that differ between two folders, or that only one of them has.
fn differences(a: &Path, b: &Path) -> Result<BTreeSet<PathBuf>> {
    let mut names: BTreeSet<_> = files::below(a)?.into_iter().chain(files::below(b)?).collect();
    names.retain(|name| {
        !KEPT.iter().any(|kept| name == Path::new(kept))
            && fs::read(a.join(name)).ok() != fs::read(b.join(name)).ok()
    });
    Ok(names)
}

/// Checks that two files differ only in the rounding of the [`ROUNDED`] arrays, through any zips.
fn check_close(name: &Path, a: &[u8], b: &[u8]) -> Result<()> {
    if a == b || (name.starts_with(UNREPEATABLE.0) && name.ends_with(UNREPEATABLE.1)) {
        return Ok(());
    }
    let is_related = |it: &&str| name.starts_with(it) || Path::new(it).starts_with(name);
    ensure!(ROUNDED.iter().any(is_related), "{}", name.display());
    if let [Ok(mut a), Ok(mut b)] = [a, b].map(|it| Archive::new(Cursor::new(it))) {
        ensure!(a.names().eq(b.names()), "{}: the entries differ", name.display());
        let names = Vec::from_iter(a.names().map(String::from));
        let check = |it: &String| check_close(&name.join(it), &a.bytes(it)?, &b.bytes(it)?);
        return names.iter().try_for_each(check);
    }
    let compare = || {
        let [a, b] = [a, b].map(|it| nd_io::Reader::new(it).array().map(NdArray::from));
        let (a, b) = (a?, b?);
        ensure!(a.dtype() == b.dtype() && a.dtype().is_float(), "not floats of one dtype");
        largest_error(&[a], [&b], TOLERANCE).map(drop)
    };
    compare().with_context(|| name.display().to_string())
}

#[cfg(test)]
mod tests {
    use nd_ops::array;

    use super::*;

    #[test]
    fn only_the_rounding_of_floats_may_differ() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let is_close = |a: (&str, NdArray), b: (&str, NdArray)| -> Result<bool> {
            let path = folder.path().join("a.npz");
            let [a, b] = [a, b].map(|it| -> Result<_> {
                nd_io::save_all(&path, [it])?;
                Ok(fs::read(&path)?)
            });
            let (a, b) = (a?, b?);
            assert!(check_close("numpy/a.npz".as_ref(), &a, &b).is_err());
            Ok(check_close("tensorflow/a.npz".as_ref(), &a, &b).is_ok())
        };
        assert!(is_close(("x", array![1f32]), ("x", array![1f32.next_up()]))?);
        assert!(!is_close(("x", array![1f32]), ("x", array![1.001f32]))?);
        assert!(!is_close(("x", array![1f32]), ("y", array![1f32]))?);
        assert!(!is_close(("x", array![1f32]), ("x", array![1f64]))?);
        assert!(!is_close(("x", array![1_000_000]), ("x", array![1_000_001]))?);
        Ok(())
    }

    #[test]
    fn changed_missing_and_extra_files_differ() -> Result<()> {
        let (a, b) = (tempfile::tempdir()?, tempfile::tempdir()?);
        for (name, text) in [("same", "1"), ("changed", "1"), ("missing", "")] {
            fs::write(a.path().join(name), text)?;
        }
        for (name, text) in [("same", "1"), ("changed", "2"), ("extra", ""), ("README.md", "")] {
            fs::write(b.path().join(name), text)?;
        }
        let expected = ["changed", "extra", "missing"].map(PathBuf::from);
        assert_eq!(differences(a.path(), b.path())?, expected.into());
        Ok(())
    }
}
