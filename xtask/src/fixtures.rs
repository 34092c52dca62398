//! `cargo xtask fixtures`: the golden files, written by the real ND4J, DL4J and NumPy.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::files;
use crate::tools::{self, Release};

/// The files of `fixtures/` that no program writes.
const HANDWRITTEN: [&str; 3] = ["README.md", ".gitattributes", "pickles/version-1.pickle"];
/// TensorFlow names and orders its functions anew in each run.
const UNREPEATABLE: &str = "tensorflow/loops.zip";

#[derive(clap::Args)]
pub struct Args {
    /// Change nothing, and fail if any file differs from a regenerated one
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
    let mut committed = files::root().join("fixtures");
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
        let mut list: Vec<_> = stale.iter().map(|file| file.display().to_string()).collect();
        list.retain(|file| Path::new(file) != Path::new(UNREPEATABLE));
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
        !HANDWRITTEN.iter().any(|handwritten| name == Path::new(handwritten))
            && fs::read(a.join(name)).ok() != fs::read(b.join(name)).ok()
    });
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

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
