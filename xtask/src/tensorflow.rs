//! The real TensorFlow as an oracle, and whether it loads a graph that we edited.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use nd_core::DType;
use nd_graph::tensorflow::{Graph, Operation};
use nd_ops::random::Rng;
use nd_ops::{NdArray, array};

use crate::{files, tools};

/// As a share of the larger of 1 and the expected magnitude.
pub const TOLERANCE: f64 = 1e-5;
const PACKAGE: &str = "tensorflow-cpu==2.22.0";

pub type Arrays = Vec<(String, NdArray)>;

/// The program `xtask/python/{name}.py`, ready for its arguments. TensorFlow has an environment of
/// its own, since it is large and pins its own NumPy and h5py.
pub fn program(name: &str) -> Result<Command> {
    let mut command = tools::python_with("tensorflow", PACKAGE)?;
    command.env("TF_CPP_MIN_LOG_LEVEL", "2").env("TF_ENABLE_ONEDNN_OPTS", "1");
    command.arg(files::root().join(format!("xtask/python/{name}.py")));
    Ok(command)
}

/// A job of `tensorflow_oracle.py`, ready for its paths.
pub fn oracle(job: &str) -> Result<Command> {
    let mut command = program("tensorflow_oracle")?;
    command.arg(job);
    Ok(command)
}

pub fn run_in_tensorflow(graph: &[u8], inputs: &Arrays, outputs: &[&str]) -> Result<Vec<NdArray>> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("graph.pb");
    fs::write(&file, graph)?;
    fs::write(file.with_extension("txt"), outputs.join("\n"))?;
    nd_io::save_all(file.with_extension("npz"), inputs.iter().cloned())?;
    tools::output(oracle("run")?.arg(&file))?;
    Ok(nd_io::load_all(file.with_extension("out.npz"))?.into_iter().map(|it| it.1.into()).collect())
}

/// Fails if the largest error is above `tolerance`.
pub fn largest_error<'a>(
    results: &[NdArray],
    expected: impl IntoIterator<Item = &'a NdArray>,
    tolerance: f64,
) -> Result<f64> {
    let mut largest = 0f64;
    for (result, expected) in results.iter().zip(expected) {
        let shapes = (result.shape(), expected.shape());
        ensure!(shapes.0 == shapes.1, "the shape is {:?}, not {:?}", shapes.0, shapes.1);
        let values = [result, expected].map(|array| array.cast(DType::F64)?.into_vec::<f64>());
        let [ours, theirs] = values;
        for (ours, theirs) in ours?.into_iter().zip(theirs?) {
            let is_same = ours == theirs || (ours.is_nan() && theirs.is_nan());
            let error = if is_same { 0.0 } else { (ours - theirs).abs() / theirs.abs().max(1.0) };
            ensure!(error <= tolerance, "{ours} is not {theirs}");
            largest = largest.max(error);
        }
    }
    Ok(largest)
}

/// Makes each kind of edit to a graph that TensorFlow wrote, and has it run the result.
pub fn check_edited() -> Result<()> {
    let cases = files::root().join("fixtures/tensorflow/cases.zip");
    let mut graph = Graph::load_entry(cases, "chain-read-twice/graph.pb")?;
    let typed = |name, kind, inputs: &[&str]| {
        Operation::new(name, kind, inputs.iter().copied()).with("T", DType::F32)
    };
    graph.add(Operation::placeholder("gain", DType::F32, Some(&[Some(4)])))?;
    graph.add(typed("scaled", "Mul", &["x", "gain"])?)?;
    graph.rewire("x", "scaled")?;
    graph.replace(Operation::constant("add/y", &array![1f32, -2.0, 3.0, -4.0])?)?;
    graph.replace(graph.operation("Conv2D")?.clone().with("padding", "VALID")?)?;
    let pool = typed("pool", "AvgPool", &["add"])?.with("padding", "SAME")?;
    graph.add(pool.with("ksize", [1, 2, 2, 1])?.with("strides", [1; 4])?)?;
    graph.prune(["pool"])?;

    let (mut bytes, mut rng) = (Vec::new(), Rng::new(1));
    graph.write(&mut bytes)?;
    let x = rng.uniform([2, 4, 4, 4], -1.0, 1.0, DType::F32)?;
    let inputs = vec![("x".into(), x), ("gain".into(), array![2f32, 0.5, -1.0, 3.0])];
    let expected = run_in_tensorflow(&bytes, &inputs, &["pool"])?;
    let error = largest_error(&graph.run(inputs, ["pool"])?, &expected, TOLERANCE)?;
    println!("TensorFlow runs a graph that we edited, within {error:.1e} of us");
    Ok(())
}
