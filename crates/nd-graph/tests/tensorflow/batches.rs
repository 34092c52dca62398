//! Batches give the result of the whole, or are refused.

use nd_core::{DType, ErrorKind, Result};
use nd_graph::tensorflow::{Graph, Operation};
use nd_ops::{NdArray, array};

use crate::Cases;
use crate::golden::{agrees, manifest};

#[test]
fn batches_give_tensorflows_results() -> Result<()> {
    let mut split = 0;
    for mut cases in [Cases::open(), Cases::named("regressions.zip")] {
        for (case, inputs, outputs) in manifest(&mut cases) {
            let mut graph = cases.graph(&case);
            let arrays: Vec<_> =
                inputs.iter().map(|name| cases.array(&format!("{case}/{name}"))).collect();
            // Without a declared shape, any first axis may be taken for the examples.
            for (name, array) in inputs.iter().zip(&arrays) {
                if graph.operation(name).is_ok_and(|it| it.kind() == "Placeholder") {
                    graph.replace(Operation::placeholder(name, array.dtype(), None))?;
                }
            }
            let has_many = arrays.iter().any(|array| array.shape().first() > Some(&1));
            for (name, size) in outputs.keys().flat_map(|name| [(name, 1), (name, 2)]) {
                match graph.prepare(&inputs, [name])?.run_in_batches(&arrays, Some(size)) {
                    Ok(results) => {
                        let expected = cases.array(&format!("{case}/{name}"));
                        assert!(agrees(&results[0], &expected)?, "{case}/{name} by {size}");
                        split += usize::from(has_many && size == 1);
                    }
                    Err(error) => {
                        assert_eq!(error.kind(), ErrorKind::Unsupported, "{case}: {error}")
                    }
                }
            }
        }
    }
    assert!(split > 100, "only {split} results came from batches");
    Ok(())
}

/// `x` is rows of 2. `n` is their number as a list, and the other constants are named by value.
fn graph_of(operations: Vec<Operation>, rows: Option<usize>) -> Result<Graph> {
    let mut graph = Graph::new();
    graph.add(Operation::placeholder("x", DType::F32, Some(&[rows, Some(2)])))?;
    for (name, value) in [("zero", 0), ("one", 1), ("rest", -1)] {
        graph.add(Operation::constant(name, &array![value])?)?;
    }
    graph.add(Operation::constant("axis", &NdArray::scalar(0))?)?;
    graph.add(Operation::new("shape", "Shape", ["x"]))?;
    graph.add(Operation::new("n", "Slice", ["shape", "zero", "one"]))?;
    operations.into_iter().try_for_each(|operation| graph.add(operation))?;
    Ok(graph)
}

#[test]
fn examples_are_split_only_if_nothing_mixes_them() -> Result<()> {
    let op = |name, kind, inputs: &[&str]| Operation::new(name, kind, inputs.iter().copied());
    let flat = || op("flat", "Reshape", &["x", "rest"]);
    let back = |from| op("y", "Reshape", &[from, "shape"]);
    let count = op("count", "Cast", &["n"]).with("DstT", DType::F32)?;
    let constant = |name, value: NdArray| Operation::constant(name, &value);
    let in_blocks = |between: Operation| {
        Ok::<_, nd_core::Error>(vec![
            constant("block", array![2])?,
            constant("edges", array![[0, 0]])?,
            op("blocks", "SpaceToBatchND", &["x", "block", "edges"]),
            between,
            op("y", "BatchToSpaceND", &["r", "block", "edges"]),
        ])
    };
    let token = vec![
        constant("token", array![[5f32, 7.0]])?,
        op("counts", "ConcatV2", &["n", "one", "axis"]),
        op("tokens", "Tile", &["token", "counts"]),
        op("y", "Add", &["x", "tokens"]),
    ];
    let zeros_then_ones = vec![
        constant("naught", NdArray::scalar(0f32))?,
        constant("unit", NdArray::scalar(1f32))?,
        constant("pairs", array![-1, 2])?,
        op("zeros", "Fill", &["n", "naught"]),
        op("ones", "Fill", &["n", "unit"]),
        op("both", "ConcatV2", &["zeros", "ones", "axis"]),
        op("r", "Reshape", &["both", "pairs"]),
        op("y", "Add", &["x", "r"]),
    ];
    // Each row is as long as the batch, and meets the greatest of every row.
    let by_all_rows = vec![
        constant("wide", array![1, 300])?,
        op("square", "Tile", &["x", "wide"]),
        op("greatest", "Max", &["square", "one"]),
        op("y", "Sub", &["square", "greatest"]),
    ];
    let chosen_rows = vec![
        constant("is_odd", (0..600).map(|row| row % 2 == 1).collect())?,
        op("minus", "Neg", &["x"]),
        op("y", "Select", &["is_odd", "x", "minus"]),
    ];
    let by_width = vec![
        op("sizes", "Cast", &["shape"]).with("DstT", DType::F32)?,
        op("width", "Slice", &["sizes", "one", "one"]),
        op("y", "RealDiv", &["x", "width"]),
    ];
    let graphs = [
        (false, zeros_then_ones),
        (false, by_all_rows),
        (false, chosen_rows),
        (true, by_width),
        (true, vec![op("r", "ExpandDims", &["x", "one"]), op("y", "Squeeze", &["r"])]),
        (true, token),
        (true, in_blocks(op("r", "Relu", &["blocks"]))?),
        (false, in_blocks(op("r", "ReverseV2", &["blocks", "zero"]))?),
        (true, vec![op("y", "Softmax", &["x"])]),
        (true, vec![flat(), op("r", "Relu", &["flat"]), back("r")]),
        (true, vec![op("y", "ReverseV2", &["x", "one"])]),
        (false, vec![op("y", "ReverseV2", &["x", "zero"])]),
        (false, vec![flat(), op("r", "Softmax", &["flat"]), back("r")]),
        (false, vec![op("mean", "Mean", &["x", "zero"]), op("y", "Sub", &["x", "mean"])]),
        (false, vec![count, op("y", "RealDiv", &["x", "count"])]),
        (false, vec![op("y", "MatMul", &["x", "x"]).with("transpose_b", true)?]),
        (false, vec![op("y", "ConcatV2", &["x", "x", "axis"])]),
    ];
    let x =
        NdArray::from((0..1200).map(|i| (i as f32).sin()).collect::<Vec<_>>()).reshape([600, 2])?;
    for (index, (splits, operations)) in graphs.into_iter().enumerate() {
        let program = graph_of(operations, None)?.prepare(["x"], ["y"])?;
        let whole = program.run([&x])?;
        assert_eq!(program.run_in_batches([&x], None)?, whole, "graph {index}");
        let by_seven = program.run_in_batches([&x], Some(7)).ok();
        assert_eq!(by_seven, splits.then_some(whole), "graph {index}");
    }
    Ok(())
}

#[test]
fn a_fixed_batch_runs_on_its_multiples_when_asked() -> Result<()> {
    let reversed = Operation::new("y", "ReverseV2", ["x", "zero"]);
    let program = graph_of(vec![reversed], Some(2))?.prepare(["x"], ["y"])?;
    let x = array![[1f32, 1.0], [2.0, 2.0], [3.0, 3.0], [4.0, 4.0]];
    let by_twos = array![[2f32, 2.0], [1.0, 1.0], [4.0, 4.0], [3.0, 3.0]];
    assert_eq!(program.run_in_batches([&x], Some(2))?, [by_twos]);
    assert_eq!(program.run_in_batches([&x], None).unwrap_err().kind(), ErrorKind::Shape);
    Ok(())
}

#[test]
fn a_squeeze_of_all_axes_is_not_given_a_batch_of_one() -> Result<()> {
    let graph = graph_of(vec![Operation::new("y", "Squeeze", ["x"])], None)?;
    let x = NdArray::ones([5, 2], DType::F32)?;
    let error = graph.prepare(["x"], ["y"])?.run_in_batches([x], Some(2)).unwrap_err();
    assert_eq!(error.to_string(), "it cannot run in batches: y may mix the examples");
    Ok(())
}
