//! `cargo xtask bench --python` and `--cluster`: what the Python package adds to the library.

use anyhow::{Context, Result, ensure};

use super::contestant::Contestant;
use super::{AGREEMENT, lineup};
use crate::{files, python, tools};

const REQUEST: &str = "mlp f32 1x784";
const MOST_ADDED_NANOSECONDS: f64 = 5000.0;
const ROUNDS: usize = 20;

pub fn run() -> Result<()> {
    let (site, networks) = (python::build(true)?, lineup::networks()?);
    let package = |job: &str| -> Result<_> {
        let mut command = tools::python_program("bench_package")?;
        command.arg(job).env("PYTHONPATH", &site).env("ND4RS_BENCH_MODELS", &networks);
        Ok(command)
    };
    let mut rust = lineup::nd_bench()?;
    let mut both = [
        Contestant::start("Rust", rust.arg("nd4rs").env("ND4RS_BENCH_MODELS", &networks))?,
        Contestant::start("Python", &mut package("contend")?)?,
    ];
    let mut sums = Vec::new();
    for contestant in &mut both {
        sums.push(contestant.alone(|it| it.prepare(REQUEST))?.context("it has no MLP")?[0]);
    }
    ensure!((sums[0] - sums[1]).abs() <= AGREEMENT * sums[0], "the results differ: {sums:?}");
    let mut best = [f64::INFINITY; 2];
    for _ in 0..ROUNDS {
        for (contestant, best) in both.iter_mut().zip(&mut best) {
            *best = best.min(contestant.alone(Contestant::nanoseconds)?);
        }
    }
    let [rust, python, target] = [best[0], best[1], MOST_ADDED_NANOSECONDS].map(|it| it / 1e3);
    println!(
        "MLP, batch 1: {rust:.2} µs in Rust and {python:.2} µs in Python, which adds {:.2} µs \
         (target: under {target})",
        python - rust
    );
    drop(both);
    tools::run(&mut package("load")?)
}

pub fn run_cluster(filter: Option<&str>) -> Result<()> {
    let mut python = python::cluster_python(&python::build(true)?)?;
    python.arg(files::root().join("xtask/python/bench_cluster.py")).args(filter);
    tools::run(python.env("ND4RS_BENCH_MODELS", lineup::networks()?))
}
