//! The ops that a model really runs, as the trace shows them.

use std::fs;
use std::path::Path;

use nd4rs::Result;
use nd4rs::dl4j::{Input, Loader, Model};
use nd4rs::graph::tensorflow::{Graph, Operation};
use nd4rs::io::Reader;
use nd4rs::io::zip::Archive;
use nd4rs::prelude::*;

/// The result of `work`, and the names of its ops.
fn traced(work: impl FnOnce() -> Result<NdArray>) -> Result<(NdArray, String)> {
    let log = tempfile::NamedTempFile::new()?;
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    let result =
        tracing::subscriber::with_default(subscriber.with_writer(log.reopen()?).finish(), work)?;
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
        // Of its 13 layers, only the five convolutions and two of tanh are left.
        assert_eq!(ops, "conv tanh conv conv conv conv tanh");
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
