//! What the first release wrote still opens, whole. `fixtures/README.md` describes the files.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nd4rs::io::{self, Reader};
use nd4rs::prelude::*;

/// These formats keep the order of the elements, but not every shape.
const FLAT: [&str; 4] = ["buffer", "json-row", "csv", "tsv"];
/// These name no dtype, or only that of the floats which a codec took.
const UNTYPED: [&str; 8] =
    ["csv", "tsv", "txt", "json-row", "json-vector", "binary.int", "binary.uint", "binary.float"];

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures")
}

fn unpacked() -> Result<tempfile::TempDir> {
    let folder = tempfile::tempdir()?;
    zip::ZipArchive::new(File::open(fixtures().join("version-1.zip"))?)?.extract(&folder)?;
    Ok(folder)
}

fn arrays(reader: Reader) -> Result<Vec<NdArray>> {
    let mut all = reader.all()?;
    // safetensors are written in an order of their own.
    all.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(all.into_iter().map(|(_, array)| array.into()).collect())
}

fn check(file: &Path, source: &Path) -> Result<()> {
    let name = file.file_name().and_then(|it| it.to_str()).context("it has a name")?;
    let is_among = |formats: &[&str]| formats.iter().any(|it| name.starts_with(it));
    let expected = arrays(Reader::open(source)?)?;
    let found = match name {
        "serde.json" => vec![serde_json::from_slice(&std::fs::read(file)?)?],
        "serde.postcard" => vec![postcard::from_bytes(&std::fs::read(file)?)?],
        _ if is_among(&UNTYPED) => arrays(Reader::open(file)?.text_dtype(expected[0].dtype()))?,
        _ => arrays(Reader::open(file)?)?,
    };
    ensure!(found.len() == expected.len(), "it has {} arrays", found.len());
    for (mut found, expected) in found.into_iter().zip(expected) {
        if is_among(&FLAT) {
            found = found.reshape(expected.shape())?;
        }
        if is_among(&UNTYPED) {
            found = found.cast(expected.dtype())?;
        }
        // The serde form has the dtype, the shape and every bit, and there a NaN equals itself.
        let [a, b] = [&found, &expected]
            .map(|it| serde_json::to_string(&it.to_contiguous(Order::C).unwrap()));
        ensure!(a? == b?, "{found:?} is not {expected:?}");
    }
    if name == "normalizer" {
        let [found, expected] = [file, source].map(|it| Reader::open(it)?.normalizer());
        ensure!(found? == expected?, "its settings differ");
    }
    Ok(())
}

#[test]
fn arrays_data_sets_and_normalizers_equal_their_sources() -> Result<()> {
    let (folder, mut faults) = (unpacked()?, Vec::new());
    let files = Vec::from_iter(nd4rs::data::files_below(folder.path()).map(|it| it.0));
    assert!(files.len() > 400);
    for file in files {
        let name = file.strip_prefix(&folder)?;
        if let Some(source) = name.parent().filter(|it| !it.starts_with("graphs")) {
            let result = check(&file, &fixtures().join(source));
            faults.extend(result.err().map(|fault| format!("{}: {fault}", name.display())));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

#[test]
fn graphs_give_what_tensorflow_gave() -> Result<()> {
    let folder = unpacked()?;
    for case in ["chain-norm", "chain-residual", "chain-dense"] {
        let folder = folder.path().join("graphs").join(case);
        let [x, y] =
            ["input.npy", "output.npy"].map(|it| io::load(folder.join(it)).map(NdArray::from));
        let (x, y) = (x?, y?);
        for graph in ["graph.pb", "graph.fb"] {
            let results = AnyModel::load(folder.join(graph))?.run([&x])?;
            assert!(results.all_close(&y, 1e-5, 1e-5)?, "{case}/{graph}");
        }
    }
    Ok(())
}
