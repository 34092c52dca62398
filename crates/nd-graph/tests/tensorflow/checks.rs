//! A run stops at an input that would change, and where the graph's own checks fail.

use nd_core::{DType, ErrorKind, Result};
use nd_graph::tensorflow::{Graph, Operation};
use nd_ops::{NdArray, array};

use crate::Cases;
use crate::device::moved;

fn refusal(graph: &Graph, x: NdArray, output: &str) -> String {
    let program = graph.prepare(["x"], [output]).and_then(moved);
    program.and_then(|program| program.run([x])).unwrap_err().to_string()
}

#[test]
fn an_input_must_fit_the_declared_dtype() -> Result<()> {
    let refused = |dtype, x| {
        let mut graph = Graph::new();
        graph.add(Operation::placeholder("x", dtype, None)).unwrap();
        refusal(&graph, x, "x")
    };
    assert_eq!(refused(DType::U8, array![0.0, 300.0, -1.0]), "x: 300.0 does not fit u8");
    assert_eq!(refused(DType::I32, array![(1i64 << 32) + 5]), "x: 4294967301 does not fit i32");
    assert_eq!(refused(DType::I64, array![1.9]), "x: 1.9 does not fit i64");
    assert_eq!(refused(DType::F32, array![0.1, 1e39]), "x: 1e39 does not fit f32");
    assert_eq!(refused(DType::Bool, array![2]), "x: 2 does not fit bool");
    Ok(())
}

#[test]
fn indices_and_sizes_are_not_wrapped() -> Result<()> {
    let mut graph = Graph::new();
    graph.add(Operation::placeholder("x", DType::U64, None))?;
    graph.add(Operation::constant("row", &array![[1, 2]])?)?;
    graph.add(Operation::new("sum", "Sum", ["row", "x"]))?;
    assert_eq!(
        refusal(&graph, array![u64::MAX], "sum"),
        "sum: 18446744073709551615 does not fit i64"
    );

    graph.add(Operation::new("wide", "BroadcastTo", ["row", "x"]))?;
    graph.add(Operation::new("size", "Size", ["wide"]))?;
    let program = graph.prepare(["x"], ["size"])?.allow_elements(usize::MAX);
    let error = program.run([array![1u64 << 31, 2]]).unwrap_err();
    assert_eq!(error.to_string(), "size: 4294967296 does not fit i32");
    Ok(())
}

#[test]
fn checks_fail_where_tensorflows_do() {
    let mut cases = Cases::named("regressions.zip");
    let mut refused = |case, x, output| refusal(&cases.graph(case), x, output);
    assert_eq!(refused("Assert", array![-1, 4], "Sqrt"), "Assert: the assertion failed");
    for (case, output) in
        [("Assert-in-If", "Sqrt"), ("Assert-in-Switch", "Sqrt"), ("Assert-frozen", "f/Identity")]
    {
        let error = refused(case, array![-1, 4], output);
        assert!(
            error.contains("AssertGuard") && error.ends_with("the assertion failed"),
            "{error}"
        );
    }
    assert_eq!(
        refused("CheckNumerics", array![-1, 4], "CheckNumerics"),
        "CheckNumerics: the check \"root\" found NaN"
    );
    assert_eq!(
        refused("EnsureShape", array![1, 2, 3], "EnsureShape"),
        "EnsureShape: expected f32 [2], but got the shape [3]"
    );
}

#[test]
fn an_assertion_is_asked_of_each_batch() -> Result<()> {
    let graph = Cases::named("regressions.zip").graph("Assert-in-If");
    let program = moved(graph.prepare(["x"], ["Sqrt"])?)?;
    assert_eq!(program.run_in_batches([array![1, 4, 9]], Some(2))?, [array![1f32, 2.0, 3.0]]);
    let error = program.run_in_batches([array![1, 4, -9]], Some(2)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Value);
    Ok(())
}

#[test]
fn an_assertion_that_is_not_fed_or_not_reached_does_not_stop_a_run() -> Result<()> {
    let mut graph = Graph::new();
    graph.add(Operation::placeholder("x", DType::F32, None))?;
    graph.add(Operation::placeholder("unfed", DType::Bool, None))?;
    graph.add(Operation::constant("never", &NdArray::scalar(false))?)?;
    graph.add(Operation::new("switch", "Switch", ["never", "never"]))?;
    graph.add(Operation::new("untaken", "Identity", ["switch:1"]))?;
    for condition in ["unfed", "untaken"] {
        graph.add(Operation::new(&format!("if_{condition}"), "Assert", [condition, "x"]))?;
    }
    graph.add(Operation::new("branches", "Merge", ["x", "^if_untaken"]))?;
    graph.add(Operation::new("y", "Neg", ["x", "^if_unfed", "^branches"]))?;
    assert_eq!(graph.run([("x", array![1])], ["y"])?, [array![-1f32]]);

    let fed = [("x", array![1]), ("unfed", NdArray::scalar(false))];
    assert_eq!(graph.run(fed, ["y"]).unwrap_err().kind(), ErrorKind::Value);
    Ok(())
}

#[test]
fn an_assertion_that_needs_a_missing_op_is_not_dropped() -> Result<()> {
    let mut graph = Graph::new();
    graph.add(Operation::placeholder("x", DType::F32, None))?;
    graph.add(Operation::new("unknown", "Mystery", ["x"]))?;
    graph.add(Operation::new("check", "Assert", ["unknown", "x"]))?;
    graph.add(Operation::new("y", "Neg", ["x", "^check"]))?;
    let error = refusal(&graph, array![1], "y");
    assert!(error.starts_with("unknown: ") && error.ends_with("feed its result"), "{error}");

    let fed = [("x", array![1]), ("unknown", NdArray::scalar(true))];
    assert_eq!(graph.run(fed, ["y"])?, [array![-1f32]]);
    Ok(())
}

#[test]
fn an_empty_axis_is_not_split_into_no_parts() -> Result<()> {
    let mut graph = Graph::new();
    graph.add(Operation::placeholder("x", DType::F32, None))?;
    graph.add(Operation::constant("axis", &NdArray::scalar(0))?)?;
    graph.add(Operation::new("y", "Split", ["axis", "x"]).with("num_split", 0i64)?)?;
    assert_eq!(refusal(&graph, NdArray::zeros([0], DType::F32)?, "y"), "y: 0 parts have no part 0");
    Ok(())
}
