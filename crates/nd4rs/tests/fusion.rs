//! The ops that a model really runs, as the trace shows them.

use std::fs;
use std::path::Path;

use nd4rs::cnn::{Channels, Conv, Padding, Pool, Window};
use nd4rs::dl4j::{Input, Loader, Model};
use nd4rs::graph::tensorflow::{Graph, Operation};
use nd4rs::io::Reader;
use nd4rs::io::zip::Archive;
use nd4rs::prelude::*;
use nd4rs::{Precision, Result, SimdLevel};

/// The result of `work`, and the names of its ops.
fn traced(work: impl FnOnce() -> Result<NdArray>) -> Result<(NdArray, String)> {
    let log = tempfile::NamedTempFile::new()?;
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    let dispatch = tracing::Dispatch::new(subscriber.with_writer(log.reopen()?).finish());
    // With one subscriber alone, tracing asks the first thread that reaches an op whether to trace it,
    // and that may be another test's.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let result = tracing::dispatcher::with_default(&dispatch, work)?;
    let log = fs::read_to_string(log)?;
    Ok((result, Vec::from_iter(log.split(' ').filter_map(|it| it.strip_prefix("op="))).join(" ")))
}

#[test]
fn a_mask_does_not_stop_fusion() -> Result<()> {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/models/M2.1.zip");
    let zip = Archive::open(cases)?.bytes("residual.zip")?;
    let array = |name| Reader::new(&zip[..]).entry(name).map(NdArray::from);
    let (model, x) =
        (Model::new(Loader::new().saved_from_bytes(&zip[..])?)?, array("test/input_0")?);
    for input in
        [Input::from(&x), Input::masked(x.clone(), NdArray::ones([2, 1, 4, 5], x.dtype())?)]
    {
        let (output, ops) = traced(|| model.output(input))?;
        assert!(output.all_close(array("test/output_0")?, 0.0, 1e-5)?);
        // Of its 13 layers, only the five convolutions are left.
        assert_eq!(ops, "conv conv conv conv conv");
    }
    Ok(())
}

#[test]
fn a_scale_that_would_overflow_the_weights_is_not_folded() -> Result<()> {
    for (factor, expected) in [(2f32, "linear"), (1e30, "linear mul eval")] {
        let mut graph = Graph::new();
        graph.add(Operation::placeholder("x", DType::F32, None))?;
        graph.add(Operation::constant("w", &array![[1e30f32]])?)?;
        graph.add(Operation::constant("factor", &array![factor])?)?;
        graph.add(Operation::new("product", "MatMul", ["x", "w"]))?;
        graph.add(Operation::new("scaled", "Mul", ["product", "factor"]))?;
        graph.add(Operation::new("y", "Relu", ["scaled"]))?;
        let (program, x) = (graph.prepare(["x"], ["y"])?, array![[1e-30f32]]);
        let (y, ops) = traced(|| Ok(program.run([x])?.remove(0)))?;
        assert!(y.all_close(array![[factor]], 1e-6, 0.0)?, "{y}");
        assert_eq!(ops, expected);
    }
    Ok(())
}

#[test]
fn a_layer_that_is_spelled_out_runs_as_one_op() -> Result<()> {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/tensorflow/cases.zip");
    let mut cases = Archive::open(cases)?;
    let manifest: serde_json::Value =
        serde_json::from_slice(&cases.bytes("manifest.json")?).unwrap();
    // The tests of nd-graph hold the results of these graphs against TensorFlow's.
    for (case, expected) in [
        ("norm", "layer_norm"),
        ("norm-twice", "layer_norm add layer_norm"),
        ("norm-divided", "layer_norm"),
        ("norm-squares", "layer_norm"),
        ("norm-then-shift", "layer_norm add"),
        ("gelu", "mul eval"),
        ("gelu-erf", "eval"),
        ("gelu-tanh", "eval"),
        ("hard-swish", "eval"),
        ("dense-residual", "linear"),
        ("attention", "attention"),
        ("attention-bias", "mul attention"),
        ("attention-columns", "attention"),
        ("padded-conv", "mul conv"),
        ("padded-pool", "eval pool"),
        ("flattened", "linear"),
    ] {
        let case = format!("spelled-{case}");
        let graph = Graph::read(&cases.bytes(&format!("{case}/graph.pb"))?[..])?;
        let program =
            graph.prepare(["x"], manifest[&case]["outputs"].as_object().unwrap().keys())?;
        let x = NdArray::ones([3, 4, 8], DType::F32)?;
        // Views cast their lists of axes.
        let ops = traced(|| Ok(program.run([x])?.remove(0)))?.1.replace("cast ", "");
        assert_eq!(ops.trim_end_matches(" cast"), expected, "{case}");
    }
    Ok(())
}

/// A graph that widens, filters and narrows its images, adds them, and widens and pools that. With it
/// comes its result for `x`, made one op after another.
fn inverted_residual(x: &NdArray) -> Result<(Graph, NdArray)> {
    let (mut graph, mut rng, mut y) = (Graph::new(), Rng::new(1), x.clone());
    let window = Window::new().padding(Padding::Same).channels(Channels::Last);
    graph.add(Operation::placeholder(
        "0",
        DType::F32,
        Some(&[None, Some(61), Some(50), Some(8)]),
    ))?;
    let layers = [[1, 1, 8, 72], [3, 3, 72, 1], [1, 1, 72, 8], [3, 3, 8, 64]];
    for (index, shape) in layers.into_iter().enumerate() {
        let weights = rng.integers(shape, -1..=1, DType::I32)?.cast(DType::F32)?;
        let [input, w, conv] = ["", "w", "conv"].map(|prefix| format!("{prefix}{index}"));
        let (kind, order, groups) = match shape[3] {
            1 => ("DepthwiseConv2dNative", [2, 3, 0, 1], shape[2]),
            _ => ("Conv2D", [3, 2, 0, 1], 1),
        };
        graph.add(Operation::constant(&w, &weights)?)?;
        let op = Operation::new(&conv, kind, [input, w]);
        graph.add(op.with("strides", [1; 4])?.with("padding", "SAME")?)?;
        y = Conv::grouped(&weights.permute(order)?, None, groups, &window)?.apply(&y)?;
        let next = (index + 1).to_string();
        (y, _) = match index {
            2 => (y + x, graph.add(Operation::new(&next, "AddV2", [&*conv, "0"]))?),
            _ => (y.clip(0, 6)?, graph.add(Operation::new(&next, "Relu6", [conv]))?),
        };
    }
    let pool = Operation::new("y", "MaxPool", ["4"]).with("padding", "SAME")?;
    graph.add(pool.with("ksize", [1, 3, 3, 1])?.with("strides", [1, 2, 2, 1])?)?;
    Ok((graph, cnn::pool(&y, Pool::Max, &[3, 3], &window.stride(&[2]))?))
}

#[test]
fn bands_of_rows_and_pieces_of_a_batch_change_no_result() -> Result<()> {
    for batch in [1, 2, 7] {
        let x = Rng::new(2).integers([batch, 61, 50, 8], -2..=2, DType::I32)?.cast(DType::F32)?;
        let (graph, expected) = inverted_residual(&x)?;
        let program = graph.prepare(["0"], ["y"])?;
        // The second run is not checked against the budget again.
        for _ in 0..2 {
            assert!(program.run([&x])?[0] == expected, "a batch of {batch}");
        }
    }
    Ok(())
}

#[test]
fn a_batch_whose_examples_meet_is_run_whole() -> Result<()> {
    let x = Rng::new(2).integers([4, 61, 50, 8], -2..=2, DType::I32)?.cast(DType::F32)?;
    let (mut graph, y) = inverted_residual(&x)?;
    graph.add(Operation::constant("axis", &array![0])?)?;
    graph.add(Operation::new("reversed", "ReverseV2", ["y", "axis"]))?;
    assert!(graph.prepare(["0"], ["reversed"])?.run([&x])?[0] == y.flip(0)?);
    Ok(())
}

#[test]
fn bf16_rounds_both_factors_where_the_processor_has_it() -> Result<()> {
    // Each is halfway between two numbers of `bf16`, and rounds to 1.
    let factor = 1f32 + 1.0 / 256.0;
    let mut graph = Graph::new();
    graph.add(Operation::placeholder("x", DType::F32, None))?;
    graph.add(Operation::constant("w", &array![[factor]])?)?;
    graph.add(Operation::new("y", "MatMul", ["x", "w"]))?;
    let (program, x) = (graph.prepare(["x"], ["y"])?, array![[factor]]);
    #[cfg(target_arch = "x86_64")]
    let has_bf16 = is_x86_feature_detected!("avx512bf16");
    #[cfg(not(target_arch = "x86_64"))]
    let has_bf16 = false;
    let is_rounded = has_bf16 && SimdLevel::current() == SimdLevel::Avx512;
    let rounded = program.with_precision(Precision::Bf16)?.run([&x])?.remove(0);
    assert_eq!(rounded, array![[if is_rounded { 1.0 } else { factor * factor }]]);
    assert_eq!(program.run([&x])?[0], array![[factor * factor]]);
    Ok(())
}

#[test]
fn the_number_of_threads_changes_no_bit_of_a_batch() -> Result<()> {
    let x = Rng::new(3).uniform([5, 61, 50, 8], -1.0, 1.0, DType::F32)?;
    let (mut graph, _) = inverted_residual(&x.slice(s![..1])?)?;
    graph.add(Operation::constant("axes", &array![1, 2])?)?;
    graph.add(Operation::new("mean", "Mean", ["y", "axes"]))?;
    // A product with weights that are fed takes another kernel for one row than for several.
    graph.add(Operation::placeholder("w", DType::F32, Some(&[Some(64), Some(40)])))?;
    graph.add(Operation::new("scores", "MatMul", ["mean", "w"]))?;
    let program = graph.prepare(["0", "w"], ["scores"])?;
    let w = Rng::new(4).uniform([64, 40], -1.0, 1.0, DType::F32)?;
    let [alone, shared] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| program.run([&x, &w]))
    });
    assert!(alone? == shared?);
    Ok(())
}
