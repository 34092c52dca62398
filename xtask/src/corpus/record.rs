//! Writes `xtask/corpus.tsv`: each file goes to the program that can read it, or gets a reason.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::tools::{self, Release};

const HEADER: &str = "\
# Written by `cargo xtask corpus DIR --record`: a row for each array, other entry and other file.
# entry: - for a whole file; 0, 1, ... in a stream of arrays; otherwise the name within the file.
# outcome: array, attribute, objects, refused, recognised or not-array. note: the oracle of an array, or else the reason.
# sha256: of the row-major little-endian elements. A string is its u64 length, then its UTF-8.
# Delimited text has rank 2. Shape [] with the digest of no bytes is ND4J's rank-0 empty array.
path\tentry\toutcome\tdtype\tshape\tsha256\tnote
";

/// A program that prints the rows of the files named to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Oracle {
    Nd4j,
    OldNd4j,
    FlatGraph,
    OldFlatGraph,
    NumPy,
    H5py,
}

impl Oracle {
    fn command(self) -> Result<Command> {
        match self {
            Self::Nd4j => tools::java(Release::M21, "corpus", "Nd4jFiles", &[]),
            Self::OldNd4j => tools::java(Release::Rc38, "corpus", "OldMatrices", &[]),
            Self::FlatGraph => tools::java(Release::M21, "corpus", "FlatGraphs", &[]),
            Self::OldFlatGraph => tools::java(Release::Beta3, "corpus", "OldFlatGraphs", &[]),
            Self::NumPy => tools::python_program("corpus"),
            Self::H5py => tools::python_program("corpus_hdf5"),
        }
    }
}

enum Class {
    Read(Oracle),
    Recognised(&'static str),
    NotArray(&'static str),
}

/// Sorts a file by its place and name. Whatever is left must be readable by ND4J, or recording fails.
fn classify(path: &str, content: &[u8]) -> Class {
    let name = path.rsplit('/').next().unwrap_or(path);
    let extension = name.rsplit('.').next().unwrap_or(name);
    match (name, extension) {
        ("LICENSES.txt", _) => Class::NotArray("licence"),
        ("README.md" | "SOURCES.tsv", _) => Class::NotArray("description of the corpus"),
        ("dtypes", _) | (_, "shape") => Class::NotArray("description of a recorded tensor"),
        (_, "json") => Class::NotArray("JSON configuration or evaluation"),
        (_, "h5" | "hdf5") => Class::Read(Oracle::H5py),
        (_, "pb") => Class::Recognised("TensorFlow graph"),
        _ if name.starts_with("events.out.tfevents") => Class::Recognised("TensorBoard events"),
        (_, "npy" | "npz" | "csv" | "txt") => Class::Read(Oracle::NumPy),
        _ if path.starts_with("flatbuffers/libnd4j-older/") => Class::Read(Oracle::OldFlatGraph),
        (_, "fb" | "zip") if !content.starts_with(b"PK") => Class::Read(Oracle::FlatGraph),
        // The 0.4-rc3.8 layout starts with its rank.
        _ if content.starts_with(&[0, 0]) => Class::Read(Oracle::OldNd4j),
        _ => Class::Read(Oracle::Nd4j),
    }
}

pub fn run(corpus: &Path) -> Result<()> {
    let mut rows = Vec::new();
    let mut batches: BTreeMap<Oracle, Vec<String>> = BTreeMap::new();
    for path in super::paths(corpus)? {
        let (outcome, reason) = match classify(&path, &fs::read(corpus.join(&path))?) {
            Class::Read(oracle) => {
                batches.entry(oracle).or_default().push(path);
                continue;
            }
            Class::Recognised(format) => ("recognised", format),
            Class::NotArray(reason) => ("not-array", reason),
        };
        rows.push(format!("{path}\t-\t{outcome}\t-\t-\t-\t{reason}"));
    }

    for (oracle, paths) in batches {
        let printed = tools::output(oracle.command()?.arg(corpus).args(&paths))?;
        let answered: BTreeSet<_> = printed.lines().map(path_of).collect();
        let asked: BTreeSet<_> = paths.iter().map(String::as_str).collect();
        let unmatched: Vec<_> = asked.symmetric_difference(&answered).collect();
        ensure!(unmatched.is_empty(), "the {oracle:?} oracle skipped or added {unmatched:?}");
        rows.extend(printed.lines().map(str::to_owned));
    }

    rows.sort_by(|a, b| path_of(a).cmp(path_of(b)));
    fs::write(super::table(), format!("{HEADER}{}\n", rows.join("\n")))?;
    println!("recorded {} rows in xtask/corpus.tsv", rows.len());
    Ok(())
}

fn path_of(row: &str) -> &str {
    row.split_once('\t').map_or(row, |(path, _)| path)
}
