//! The real DL4J opens a model that we wrote again in another dtype, with all that it held.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use nd_core::DType;
use nd_dl4j::{Loader, Model};
use nd_io::zip::Archive;
use nd_ops::NdArray;

use crate::files;
use crate::tensorflow::largest_error;
use crate::tools::{self, Release};

pub fn run() -> Result<()> {
    let (folder, fixtures) = (tempfile::tempdir()?, files::root().join("fixtures/models"));
    let mut models = vec![(fixtures.join("prices/prices.zip"), fixtures.join("prices/houses.bin"))];
    for (release, case) in [("M2.1", "two-heads"), ("beta3", "lenet"), ("0.9.1", "lenet")] {
        let path = folder.path().join(format!("{release}-{case}.zip"));
        let mut cases = Archive::open(fixtures.join(format!("{release}.zip")))?;
        fs::write(&path, cases.bytes(&format!("{case}.zip"))?)?;
        NdArray::load_entry(&path, "test/input_0")?.save(path.with_extension("bin"))?;
        models.push((path.clone(), path.with_extension("bin")));
    }

    let (mut java, mut jobs) =
        (tools::java(Release::M21, "interop", "OpenModels", &[])?, Vec::new());
    for (original, input) in &models {
        for dtype in [DType::F16, DType::F32, DType::F64] {
            let copy = folder.path().join(format!("{}.zip", jobs.len()));
            Loader::new().dtype(dtype).load_saved(original)?.save(&copy)?;
            java.args([&copy, input, &copy.with_extension("out")]);
            jobs.push((original, input, dtype, copy.with_extension("out")));
        }
    }
    tools::output(java.current_dir(folder.path()))?;
    for (original, input, dtype, answer) in &jobs {
        check(original, input, *dtype, answer)
            .with_context(|| format!("{} as {dtype}", original.display()))?;
    }
    println!("DL4J M2.1 opens and runs {} converted models", jobs.len());
    Ok(())
}

fn check(original: &Path, input: &Path, dtype: DType, answer: &Path) -> Result<()> {
    let (model, input) = (Model::load(original)?, NdArray::load(input)?);
    let expected = match model.normalizer()? {
        None => model.output_all([input])?,
        Some(normalizer) => {
            let input = normalizer.transform_features(&input)?;
            let state = model.saved().updater_state()?.context("no updater state")?;
            vec![model.output(&input)?, input, state]
        }
    };
    let theirs = nd_io::load_all(answer)?.into_iter().map(|(_, array)| NdArray::from(array));
    let theirs: Vec<_> = theirs.collect();
    ensure!(theirs.len() == expected.len(), "DL4J gave {} arrays", theirs.len());
    ensure!(theirs[0].dtype() == dtype, "DL4J ran it in {}", theirs[0].dtype());
    let flat =
        |arrays: &[NdArray]| arrays.iter().map(NdArray::flatten).collect::<Result<Vec<_>, _>>();
    // DL4J rounds every layer of a half model to 11 bits.
    let tolerance = if dtype == DType::F16 { 1e-2 } else { 1e-5 };
    largest_error(&flat(&theirs)?, &flat(&expected)?, tolerance).map(drop)
}
