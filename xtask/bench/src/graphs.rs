//! The frozen TensorFlow graphs.

use std::path::Path;

use anyhow::{Result, ensure};
use nd4rs::graph::{samediff, tensorflow};
use nd4rs::{NdArray, Precision};

use crate::Job;
use crate::ours::job;

const INPUTS: [&str; 1] = ["x"];
const OUTPUTS: [&str; 1] = ["Identity"];
/// As a share of the largest probability.
const TOLERANCE: f32 = 1e-3;

/// A graph of Keras, which is first held against TensorFlow's own output.
pub(crate) fn prepare(stem: &Path, image: NdArray) -> Result<Option<Job>> {
    let graph = tensorflow::Graph::load(stem.with_extension("pb"))?;
    let mut flat = Vec::new();
    samediff::Graph::from_tensorflow(&graph, OUTPUTS)?.write(&mut flat)?;
    let copy = samediff::Graph::read(&flat[..])?.prepare(INPUTS, OUTPUTS)?;
    let program = graph.prepare(INPUTS, OUTPUTS)?;

    let expected = NdArray::load(stem.with_extension("npy"))?;
    let largest = expected.max(..)?.item::<f32>()?;
    for (program, route) in [(&program, "directly"), (&copy, "through FlatBuffers")] {
        let error = (&program.run([&image])?[0] - &expected).norm_max(..)?.item::<f32>()?;
        eprintln!("{route}, it is within {error:.1e} of probabilities up to {largest:.1e}");
        ensure!(error <= 1e-5 && error <= TOLERANCE * largest, "that is not TensorFlow's output");
    }
    job(move || Ok(program.run([&image])?.remove(0)))
}

/// A graph of `bench_architectures.py`. It takes its images with their channels last.
pub(crate) fn prepare_seeded(
    stem: &Path,
    x: &NdArray,
    precision: Precision,
) -> Result<Option<Job>> {
    let program = tensorflow::Graph::load(stem.with_extension("pb"))?.prepare(INPUTS, ["y"])?;
    let program = program.with_precision(precision)?;
    let x = if x.rank() == 4 { x.move_axis(1, -1)?.dup()? } else { x.clone() };
    job(move || Ok(program.run([&x])?.remove(0)))
}
