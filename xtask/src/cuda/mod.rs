//! The proof of the CUDA back end: without a GPU, and packed for a machine that has one.

pub mod bundle;
pub mod emulated;

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::workspace;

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
