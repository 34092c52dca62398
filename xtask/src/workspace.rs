//! The published crates, as cargo describes them.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;

use crate::{files, tools};

#[derive(Deserialize)]
pub struct Crate {
    pub name: String,
    pub version: String,
    pub features: BTreeMap<String, Vec<String>>,
    pub dependencies: Vec<Dependency>,
    /// The registries that it may go to, or `None` for any.
    publish: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct Dependency {
    pub name: String,
    /// `dev` or `build`, or `None` for one that users get too.
    pub kind: Option<String>,
    pub path: Option<String>,
}

impl Crate {
    pub fn is_library(&self) -> bool {
        self.name != "nd-cli"
    }
}

pub fn crates() -> Result<Vec<Crate>> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Crate>,
    }
    let json = tools::output(cargo().args(["metadata", "--format-version=1", "--no-deps"]))?;
    let Metadata { packages } = serde_json::from_str(&json)?;
    Ok(packages.into_iter().filter(|package| package.publish.is_none()).collect())
}

/// Cargo, in the repository's top folder.
pub fn cargo() -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(files::root());
    command
}

/// As [`cargo`], of the oldest Rust that the crates support.
pub fn pinned_cargo() -> Command {
    let mut command = Command::new("rustup");
    let toolchain = concat!(env!("CARGO_PKG_RUST_VERSION"), ".0");
    command.current_dir(files::root()).args(["run", toolchain, "cargo"]);
    command
}
