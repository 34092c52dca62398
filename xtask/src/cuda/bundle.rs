//! `cargo xtask gpu-bundle`: packs the tests and the benchmark for a Linux machine that has a GPU and
//! PyTorch, but no Rust and no network.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use super::emulator::Emulator;
use crate::{files, tools};

/// SameDiff's graphs run the same ops as TensorFlow's, and their tests would not fit.
const TESTS: [&str; 4] = ["ops", "gpu", "models", "tensorflow"];
const SCRIPTS: [&str; 4] = ["bench_gpu.py", "bench_networks.py", "bench_training.py", "contest.py"];
/// With the checkout beside it, this stays below 64 MiB.
const MOST_BYTES: u64 = 50_000_000;

#[derive(clap::Args)]
pub struct Args {
    /// Then run its script on the emulator, with small sizes and PyTorch on the processor
    #[arg(long)]
    emulate: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let mut arguments = vec!["build", "--release", "--bin", "nd-bench-gpu"];
    arguments.extend(["--features", "nd-ops/cuda,nd-ops/linalg,nd4rs/cuda"]);
    arguments.extend(
        ["nd-ops", "nd-dl4j", "nd-graph", "nd4rs", "nd-bench"].iter().flat_map(|it| ["-p", it]),
    );
    arguments.extend(TESTS.iter().flat_map(|name| ["--test", name]));
    let programs = super::build(&arguments)?;

    let (root, bundle) = (files::root(), files::root().join("target/gpu-bundle"));
    if bundle.exists() {
        fs::remove_dir_all(&bundle)?;
    }
    fs::create_dir_all(&bundle)?;
    // Each program has its own copy of the library, so together they are too large as they are.
    let stripped = tempfile::tempdir()?;
    let mut tar = Command::new("tar");
    tar.arg("-czf").arg(bundle.join("programs.tar.gz")).arg("-C").arg(stripped.path());
    for name in TESTS.into_iter().chain(["nd-bench-gpu"]) {
        let copy = stripped.path().join(name);
        tools::run(Command::new("strip").arg("-o").arg(copy).arg(&programs[name]))?;
        tar.arg(name);
    }
    tools::run(&mut tar)?;
    for folder in ["fixtures/ops", "fixtures/models", "fixtures/tensorflow"] {
        files::copy_folder(&root.join(folder), &bundle.join(folder))?;
    }
    fs::copy(root.join("xtask/cuda/run.sh"), bundle.join("run.sh"))?;
    for name in SCRIPTS {
        fs::copy(root.join("xtask/python").join(name), bundle.join(name))?;
    }
    super::write_configurations(&bundle.join("networks"))?;

    let sizes =
        files::below(&bundle)?.into_iter().map(|name| Ok(fs::metadata(bundle.join(name))?.len()));
    let bytes = sizes.sum::<Result<u64>>()?;
    ensure!(bytes < MOST_BYTES, "the bundle has {bytes} bytes, and may have {MOST_BYTES}");
    println!("Copy {} ({:.1} MB), and start its run.sh", bundle.display(), bytes as f64 / 1e6);
    if args.emulate {
        let mut script = Emulator::build()?.around(Command::new(bundle.join("run.sh")))?;
        tools::run(script.env("PYTHON", tools::pytorch()?))?;
    }
    Ok(())
}
