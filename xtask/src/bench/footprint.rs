//! What nd4rs costs before it computes: time to build, size on disk, and time and memory to start.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};

use super::lineup;
use crate::files;
use crate::tools::{self, Release};

const RUNS: usize = 21;

/// Prints a Markdown table. It builds from nothing, and needs GNU `time` and `strip`.
pub fn run() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let built = |name: &str| folder.path().join("release").join(name);
    let build = |arguments: &[&str]| {
        let (mut cargo, start) = (Command::new(env!("CARGO")), Instant::now());
        cargo.current_dir(files::root()).args(["build", "--quiet", "--release"]).args(arguments);
        tools::run(cargo.arg("--target-dir").arg(folder.path()))
            .map(|()| start.elapsed().as_secs_f64())
    };
    println!("| Measure | nd4rs | Target |\n|---|--:|---|");
    report("Clean release build of the default features", build(&["-p", "nd4rs"])?, 240.0, "s");

    build(&["-p", "nd4rs", "--example", "multiply", "-p", "nd-cli", "--bin", "nd4rs"])?;
    let multiply = built("examples/multiply");
    tools::run(Command::new("strip").arg(&multiply))?;
    report(
        "A load-and-multiply program, stripped",
        fs::metadata(&multiply)?.len() as f64 / 1e6,
        6.0,
        "MB",
    );

    let nd4rs = |verb: &str, file: &Path| {
        let mut command = Command::new(built("nd4rs"));
        command.arg(verb).arg(file);
        command
    };
    let mut stats = nd4rs("stats", &files::root().join("fixtures/autoencoder/input.bin"));
    report("`nd4rs stats` on a small file", median_milliseconds(&mut stats)?, 10.0, "ms");
    report("Its peak memory", peak_megabytes(&stats)?, 10.0, "MB");

    let networks = lineup::networks()?;
    let [model, digit] = ["lenet.zip", "digit.bin"].map(|name| networks.join(name));
    let (mut ours, output) = (nd4rs("run", &model), folder.path().join("output.bin"));
    ours.arg("--input").arg(&digit).arg("-o").arg(&output);
    let mut dl4j = tools::java(Release::M21, "bench", "FirstPrediction", &[])?;
    dl4j.args([model, digit, output]);
    let (time, memory) = (median_milliseconds(&mut dl4j)?, peak_megabytes(&dl4j)?);
    let name = format!("From process start to LeNet's first prediction (DL4J: {time:.0} ms)");
    report(&name, median_milliseconds(&mut ours)?, time.round() / 100.0, "ms");
    let name = format!("Its peak memory (DL4J: {memory:.0} MB)");
    report(&name, peak_megabytes(&ours)?, memory.round() / 10.0, "MB");

    let (npy, large) = (folder.path().join("large.npy"), folder.path().join("large.bin"));
    let write_npy = "import sys, numpy; numpy.save(sys.argv[1], numpy.ones(250_000_000, 'f4'))";
    tools::run(tools::python()?.args(["-c", write_npy]).arg(&npy))?;
    tools::run(nd4rs("convert", &npy).arg(&large))?;
    let peak = peak_megabytes(&nd4rs("show", &large))?;
    report("Peak memory to load an ND4J file of 1000 MB", peak, 1100.0, "MB");
    Ok(())
}

fn report(name: &str, value: f64, limit: f64, unit: &str) {
    let outcome = if value < limit { "met" } else { "MISSED" };
    println!("| {name} | {value:.1} {unit} | under {limit} {unit} {outcome} |");
}

fn median_milliseconds(command: &mut Command) -> Result<f64> {
    let time = |_| {
        let start = Instant::now();
        tools::output(command).map(|_| start.elapsed())
    };
    let mut times = (0..RUNS).map(time).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[RUNS / 2].as_secs_f64() * 1e3)
}

fn peak_megabytes(command: &Command) -> Result<f64> {
    let mut time = Command::new("time");
    time.args(["--format=%M", "--append", "--output=/dev/stdout"]);
    let printed = tools::output(time.arg(command.get_program()).args(command.get_args()))?;
    let kibibytes: f64 = printed.lines().last().context("time printed nothing")?.parse()?;
    Ok(kibibytes * 1024.0 / 1e6)
}
