//! The real DL4J opens the zips that we make of pairs and of serialized networks, and finds in each
//! the model that its own release saved.

use std::collections::BTreeMap;
use std::fs;
use std::io::Cursor;

use anyhow::{Result, ensure};
use nd_dl4j::Loader;
use nd_io::zip::Archive;

use crate::files;
use crate::tools::{self, Release};

pub fn run() -> Result<()> {
    let (folder, fixtures) = (tempfile::tempdir()?, files::root().join("fixtures/models"));
    let [ours, theirs, flat] = ["ours", "theirs", "flat.bin"].map(|name| folder.path().join(name));
    [&ours, &theirs].into_iter().try_for_each(fs::create_dir)?;
    let mut names = Vec::new();
    for release in ["0.9.1", "beta3", "beta6", "M2.1"] {
        let mut cases = Archive::open(fixtures.join(format!("{release}.zip")))?;
        let forms =
            Archive::open(fixtures.join(format!("forms/{release}.zip")))?.bytes("forms.zip")?;
        let mut forms = Archive::new(Cursor::new(forms))?;
        for form in Vec::from_iter(forms.names().filter(|it| !it.contains('/')).map(String::from)) {
            let (case, kind) = form.rsplit_once('.').unwrap_or_default();
            let (zip, name) = (cases.bytes(&format!("{case}.zip"))?, format!("{release}-{form}"));
            // A model without parameters is no pair.
            let parameters = Archive::new(Cursor::new(&zip))?.bytes("coefficients.bin");
            let Some(parameters) = parameters.ok().filter(|it| !it.is_empty()) else { continue };
            fs::write(&flat, parameters)?;
            let loader = if kind == "yaml" { Loader::new().weights(&flat) } else { Loader::new() };
            loader.saved_from_bytes(forms.bytes(&form)?)?.save(ours.join(&name))?;
            fs::write(theirs.join(&name), zip)?;
            names.push((format!("{release} {kind}"), name));
        }
        if release == "0.9.1" {
            let bundle = Loader::new().saved_from_bytes(forms.bytes("bundles/classifier.ser")?)?;
            bundle.save(folder.path().join("classifier.zip"))?;
        }
    }
    let mut java = tools::java(Release::M21, "interop", "SameModels", &[])?;
    let printed = tools::output(java.current_dir(folder.path()).arg(folder.path()))?;
    let mut counts = BTreeMap::<_, [usize; 2]>::new();
    for (group, name) in names {
        let is_same = printed.lines().any(|line| line.strip_prefix("same ") == Some(&name));
        counts.entry(group).or_default()[usize::from(!is_same)] += 1;
    }
    for (group, [same, unopened]) in counts {
        println!(
            "DL4J M2.1 agrees on {same} zips of {group}, and cannot open {unopened} originals"
        );
        ensure!(same > unopened, "too few of the originals open");
    }
    Ok(())
}
