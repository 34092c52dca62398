//! Writing a model's zip again, and zips that people have packed anew.

use std::fs;

use nd_core::{DType, Result};
use nd_dl4j::Loader;
use nd_io::zip::Archive;
use nd_ops::data::Normalizer;

use crate::case::{Case, errors, fixture, zip_of};

fn entries(zip: &[u8]) -> Vec<(String, Vec<u8>)> {
    let mut archive = Archive::new(std::io::Cursor::new(zip)).unwrap();
    let names: Vec<_> = archive.names().map(String::from).collect();
    names.into_iter().map(|name| (name.clone(), archive.bytes(&name).unwrap())).collect()
}

fn rewritten(loader: &Loader, zip: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    loader.saved_from_bytes(zip)?.write(&mut bytes).map(|()| bytes)
}

/// With the model's entries under `folder`, and what macOS adds.
fn in_folder(folder: &str, zip: &[u8]) -> Vec<(String, Vec<u8>)> {
    let moved = entries(zip).into_iter().map(|(name, bytes)| (format!("{folder}{name}"), bytes));
    moved.chain([(format!("__MACOSX/{folder}._configuration.json"), vec![0, 5])]).collect()
}

fn zipped(entries: &[(String, Vec<u8>)]) -> Vec<u8> {
    zip_of(entries.iter().map(|(name, bytes)| (name.as_str(), bytes)))
}

#[test]
fn only_the_arrays_that_are_cast_change() -> Result<()> {
    let original = fs::read(fixture("prices/prices.zip"))?;
    assert_eq!(entries(&rewritten(&Loader::new(), &original)?), entries(&original));

    let halves = rewritten(&Loader::new().dtype(DType::F16), &original)?;
    let pairs = entries(&halves).into_iter().zip(entries(&original));
    let changed: Vec<_> = pairs.filter(|(new, old)| new != old).map(|(new, _)| new.0).collect();
    assert_eq!(changed, ["coefficients.bin", "updaterState.bin"]);
    assert_eq!(entries(&halves).len(), 5);
    // Both hold small multiples of 1/256, which halves have exactly.
    let [new, old] = [halves, original].map(|zip| Loader::new().saved_from_bytes(zip).unwrap());
    assert_eq!(new.coefficients(), &old.coefficients().cast(DType::F16)?);
    assert_eq!(new.updater_state()?.unwrap(), old.updater_state()?.unwrap().cast(DType::F16)?);
    Ok(())
}

#[test]
fn a_model_that_was_zipped_again_loads() -> Result<()> {
    let (folder, original) = (tempfile::tempdir()?, fs::read(fixture("prices/prices.zip"))?);
    let whole =
        [("Desktop/Prices.ZIP".into(), original.clone()), ("Desktop/.DS_Store".into(), vec![0])];
    for entries_anew in [&in_folder("my models/prices/", &original)[..], &whole] {
        let written = entries(&rewritten(&Loader::new(), &zipped(entries_anew))?);
        assert_eq!(written[..5], entries(&original));
    }
    let path = folder.path().join("again.zip");
    fs::write(&path, zipped(&in_folder("prices/", &original)))?;
    assert_eq!(Normalizer::load(path)?, Normalizer::load(fixture("prices/prices.zip"))?);
    Ok(())
}

#[test]
fn what_cannot_be_written_or_told_apart_is_refused() {
    let case = Case::new("lenet");
    let mut large = Vec::new();
    let values = nd_ops::NdArray::full([225], 1e5, DType::F64).unwrap();
    nd_io::binary::write(&mut large, &values).unwrap();
    let cast = |dtype, zip: &[u8]| rewritten(&Loader::new().dtype(dtype), zip);
    insta::assert_snapshot!(errors([
        cast(DType::BF16, &case.zip),
        cast(DType::F16, &case.with("coefficients.bin", Some(&large)).zip),
        cast(DType::F32, &case.with("../outside", Some(b"")).zip),
        cast(
            DType::F32,
            &zipped(&[in_folder("a/", &case.zip), in_folder("b/", &case.zip)].concat())
        ),
    ]));
}
