//! `cargo xtask cuda`: runs the tests on emulated GPUs, counts the launches of the benchmark's
//! networks, and has NVRTC compile each kernel that was used. It needs Linux, g++ and OpenBLAS.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::emulator::Emulator;
use super::launches;
use crate::{files, tools, workspace};

/// The oldest NVRTC that we take and a new one, each with an architecture to compile for.
const COMPILERS: [(&str, &str); 2] =
    [("nvidia-cuda-nvrtc-cu12==12.0.140", "70"), ("nvidia-cuda-nvrtc==13.5.79", "90")];

#[derive(clap::Args)]
pub struct Args {
    /// Leave out NVIDIA's compiler, which takes most of the time
    #[arg(long)]
    no_nvrtc: bool,
    /// Record the launches of the networks anew
    #[arg(long)]
    bless: bool,
    /// Run only the tests whose name contains this. `launches` also counts those of the networks.
    filter: Option<String>,
}

pub fn run(args: &Args) -> Result<()> {
    // The README's test command has built these already.
    let workspace = ["--workspace", "--features", "nd4rs/full", "--tests"];
    let programs = super::build(&[&["test", "--no-run"], &workspace[..]].concat())?;
    let emulator = Emulator::build()?;
    let test = |name: &str| emulator.around(Command::new(&programs[name]));
    let (filter, log) = (args.filter.as_deref(), tempfile::NamedTempFile::new()?);
    tools::run(test("nd_cuda")?.arg("--ignored"))?;
    tools::run(
        test("gpu")?
            .args(["--ignored", "--skip", "without_free_memory", "--skip", "hardware"])
            .env("ND4RS_EMULATOR_LOG", log.path())
            .args(filter),
    )?;
    tools::run(test("gpu")?.args(["--ignored", "without_free_memory"]))?;
    tools::run(test("ops")?.arg(filter.unwrap_or("golden::")))?;
    // The older releases' cases differ in how they are read, not in their kernels.
    tools::run(
        test("models")?
            .args(filter.map_or(vec!["golden::newest", "running::", "custom::"], |own| vec![own])),
    )?;
    for (name, usual) in [
        ("training", &["golden::steps", "behaviour::narrower", "behaviour::a_resumed"][..]),
        ("tensorflow", &["golden::", "checks::"]),
        ("samediff", &["golden::"]),
        ("cli", &["models::runs", "graphs::a_graph_is_converted"]),
    ] {
        tools::run(test(name)?.args(filter.map_or(usual.into(), |own| vec![own])))?;
    }
    let docs = ["test", "--workspace", "--features", "nd4rs/full", "--doc", "cuda"];
    if filter.is_none() {
        tools::run(emulator.around(workspace::cargo())?.args(docs))?;
    }
    if filter.is_none_or(|it| it == "launches") {
        let bench = super::build(&[&["build", "--bin", "nd-bench-gpu"], &workspace[..]].concat())?;
        launches::check(&emulator, &bench["nd-bench-gpu"], args.bless)?;
    }
    for (wheel, architecture) in COMPILERS.into_iter().filter(|_| !args.no_nvrtc) {
        tools::run(
            Command::new(&programs["nvrtc"])
                .args(["--ignored", "--nocapture"])
                .env("ND4RS_NVRTC", nvrtc(wheel)?)
                .env("ND4RS_ARCHITECTURE", architecture)
                .env("ND4RS_KERNEL_SOURCES", emulator.0.join("sources")),
        )?;
    }
    Ok(())
}

/// The real library.
fn nvrtc(wheel: &str) -> Result<PathBuf> {
    let folder = tools::install(&wheel.replace("==", "-"), wheel.as_bytes(), |folder| {
        let pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", wheel];
        tools::run(tools::python()?.args(pip).arg("--target").arg(folder))
    })?;
    let is_library = |path: &PathBuf| path.file_stem() == Some("libnvrtc.so".as_ref());
    let library = files::below(&folder)?.into_iter().find(is_library);
    Ok(folder.join(library.context("the wheel has no libnvrtc")?))
}
