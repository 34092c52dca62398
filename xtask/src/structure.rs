//! `cargo xtask structure`: the crates depend on each other as the docs say, only the back end
//! calls kernels, and each feature builds alone.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result, ensure};

use crate::workspace::{self, Crate};
use crate::{files, tools};

/// The only folders under `crates` whose sources may name a crate of kernels.
const KERNEL_USERS: [&str; 3] = ["nd-cpu", "nd-cuda", "nd-ops/src/backend"];

type Graph = BTreeMap<String, BTreeSet<String>>;

pub fn run() -> Result<()> {
    let crates = workspace::crates()?;
    let (real, documented) = (real_graph(&crates), documented_graph()?);
    for name in real.keys().chain(documented.keys()) {
        let (real, documented) = (real.get(name), documented.get(name));
        ensure!(real == documented, "{name} depends on {real:?}; the docs say {documented:?}");
    }
    check_seam()?;

    for Crate { name, features, .. } in crates.iter().filter(|it| !it.features.is_empty()) {
        for feature in features.keys().map(String::as_str).chain([""]) {
            println!("{name} with [{feature}]");
            let mut clippy = workspace::cargo();
            clippy.args(["clippy", "--quiet", "--locked", "--no-default-features", "-p", name]);
            tools::run(clippy.args(["--features", feature, "--", "-D", "warnings"]))?;
        }
    }
    Ok(())
}

fn check_seam() -> Result<()> {
    let folder = files::root().join("crates");
    for path in files::below(&folder)? {
        let is_source = path.iter().nth(1).is_some_and(|part| part == "src")
            && path.extension().is_some_and(|extension| extension == "rs");
        if !is_source || KERNEL_USERS.iter().any(|user| path.starts_with(user)) {
            continue;
        }
        for (number, line) in (1..).zip(fs::read_to_string(folder.join(&path))?.lines()) {
            ensure!(
                !line.contains("nd_cpu") && !line.contains("nd_cuda"),
                "crates/{}:{number} names a crate of kernels; go through nd-ops' backend module",
                path.display()
            );
        }
    }
    Ok(())
}

fn real_graph(crates: &[Crate]) -> Graph {
    let siblings = |package: &Crate| {
        let ours = package.dependencies.iter().filter(|it| it.path.is_some() && it.kind.is_none());
        ours.map(|dependency| dependency.name.clone()).collect()
    };
    crates.iter().map(|package| (package.name.clone(), siblings(package))).collect()
}

/// The table of crates, whose third column leaves out the prefix `nd-`.
fn documented_graph() -> Result<Graph> {
    let page = fs::read_to_string(files::root().join("docs/architecture.md"))?;
    let full_name = |name: &str| if name == "nd4rs" { name.into() } else { format!("nd-{name}") };
    let row = |line: &str| {
        let cells: Vec<_> = line.split('|').map(|cell| cell.trim().trim_matches('`')).collect();
        let names = cells.get(3).context("the table of crates lacks a column")?.split(", ");
        Ok((cells[1].to_owned(), names.filter(|name| !name.is_empty()).map(full_name).collect()))
    };
    // The Python package is no published crate.
    let is_row = |line: &&str| line.starts_with("| `nd") && !line.starts_with("| `nd-python`");
    page.lines().filter(is_row).map(row).collect()
}
