//! The proof of the CUDA back end: without a GPU, and packed for a machine that has one.

pub mod bundle;
pub mod emulated;
mod emulator;
mod launches;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::bench::lineup;
use crate::{files, workspace};

/// Runs cargo, and returns the programs that it built by the names of their targets.
fn build(arguments: &[&str]) -> Result<HashMap<String, PathBuf>> {
    let mut cargo = workspace::cargo();
    cargo.args(arguments).arg("--message-format=json-render-diagnostics");
    let output = cargo.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "cargo failed");
    let mut programs = HashMap::new();
    for message in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
        let message = message?;
        if let (Some(name), Some(path)) =
            (message["target"]["name"].as_str(), message["executable"].as_str())
        {
            programs.insert(name.to_owned(), path.into());
        }
    }
    Ok(programs)
}

/// Writes `NAME.json` for each network that DL4J builds for the benchmark. The weights would be most
/// of a bundle, so `nd-bench-gpu` seeds its own.
fn write_configurations(folder: &Path) -> Result<()> {
    let networks = lineup::networks()?;
    fs::create_dir_all(folder)?;
    for name in files::below(&networks)?.iter().filter(|it| it.extension() == Some("zip".as_ref()))
    {
        let mut model = zip::ZipArchive::new(File::open(networks.join(name))?)?;
        let mut copy = File::create(folder.join(name).with_extension("json"))?;
        io::copy(&mut model.by_name("configuration.json")?, &mut copy)?;
    }
    Ok(())
}
