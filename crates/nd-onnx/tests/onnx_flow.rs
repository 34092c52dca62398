//! What the export makes of loops, branches and routines. `cargo xtask onnx` checks the numbers.

use nd_core::{DType, ErrorKind, Result, UnaryOp, bail};
use nd_ir::ops::{Binary, Elementwise, Routine, TensorList};
use nd_ir::{Dim, Fact, Graph, Value};
use nd_onnx::{Port, export, proto, with_shapes};
use nd_ops::NdArray;

fn exported(graph: &Graph) -> Result<proto::Graph> {
    let inputs = vec![Port::new("x"); graph.inputs.len()];
    Ok(proto::Model::read(&export(graph, &inputs, &[Port::new("y")], &[])?)?.graph)
}

fn only<'a>(graph: &'a proto::Graph, op: &str) -> &'a proto::Node {
    let nodes = Vec::from_iter(graph.node.iter().filter(|it| it.op_type == op));
    assert_eq!(nodes.len(), 1, "{op} in {graph:?}");
    nodes[0]
}

fn inner<'a>(node: &'a proto::Node, name: &str) -> &'a proto::Graph {
    node.attribute.iter().find(|it| it.name == name).and_then(|it| it.g.as_ref()).unwrap()
}

fn has(graph: &proto::Graph, op: &str) -> bool {
    graph.node.iter().any(|it| it.op_type == op)
}

/// A loop that collects the tanh of each slice of its input. With `reads_back` it adds the first
/// item that it has collected.
fn mapping(shape: Option<Vec<Dim>>, reads_back: bool) -> Result<Graph> {
    let mut graph = Graph::default();
    let x = graph.input(Fact::new(Some(DType::F32), shape));
    let [open, zero, one] = [-1i64, 0, 1].map(|it| graph.constant(NdArray::scalar(it)));
    let steps = graph.add(TensorList::Unstack, &[x])?;
    let len = graph.add(TensorList::Len, &[steps])?;
    let list = graph.add(TensorList::New { dtype: DType::F32, grows: false }, &[len, open])?;
    let last = graph.add_while(&[zero, list], &[steps, len], &mut |graph, region, given| {
        let [at, list, steps, len] = given.try_into().unwrap();
        if region == 0 {
            return Ok(vec![graph.add(Elementwise::Binary(Binary::Less), &[at, len])?]);
        }
        let step = graph.add(TensorList::Get, &[steps, at, open])?;
        let mut item = graph.add(Elementwise::Unary(UnaryOp::Tanh), &[step])?;
        if reads_back {
            let filled = graph.add(TensorList::Set { grows: false }, &[list, at, item])?;
            let first = graph.add(TensorList::Get, &[filled, zero, open])?;
            item = graph.add(Elementwise::Binary(Binary::Add), &[item, first])?;
        }
        let next = graph.add(Elementwise::Binary(Binary::Add), &[at, one])?;
        Ok(vec![next, graph.add(TensorList::Set { grows: false }, &[list, at, item])?])
    })?;
    graph.outputs = vec![graph.add(TensorList::Stack, &[last[1], open])?];
    Ok(graph)
}

fn open_rows() -> Option<Vec<Dim>> {
    Some(vec![Dim::symbol(0), 3.into()])
}

#[test]
fn a_list_that_a_loop_only_fills_is_not_handed_from_pass_to_pass() -> Result<()> {
    let graph = exported(&mapping(open_rows(), false)?)?;
    let node = only(&graph, "Loop");
    let body = inner(node, "body");
    // It has no count of passes, and its state is the counter. It stacks the places and the items.
    assert_eq!((&*node.input[0], node.input.len(), node.output.len()), ("", 3, 3));
    assert_eq!((body.input.len(), body.output.len()), (3, 4));
    assert_eq!(only(body, "Less").output[0], body.output[0].name);
    assert_eq!(only(body, "Gather").input[0], "x");
    assert_eq!(body.output[3].dims()[0].dim_value, Some(3));
    assert!(has(&graph, "Less") && has(&graph, "ScatterND") && !has(body, "ScatterND"));
    Ok(())
}

#[test]
fn a_list_that_a_loop_also_reads_is_part_of_its_state() -> Result<()> {
    let graph = exported(&mapping(open_rows(), true)?)?;
    let body = inner(only(&graph, "Loop"), "body");
    assert_eq!((body.input.len(), body.output.len()), (6, 5));
    assert!(has(body, "ScatterND") && !has(&graph, "ScatterND"));
    Ok(())
}

#[test]
fn a_shape_that_is_given_reaches_into_a_loop() -> Result<()> {
    let graph = mapping(None, false)?;
    assert_eq!(exported(&graph).unwrap_err().kind(), ErrorKind::Shape);
    let graph = exported(&with_shapes(&graph, &[Some(vec![None, Some(5)])])?)?;
    assert_eq!(graph.output[0].dims()[1].dim_value, Some(5));
    assert_eq!(inner(only(&graph, "Loop"), "body").output[3].dims()[0].dim_value, Some(5));
    Ok(())
}

/// `x` if a second input is false, and otherwise what `then` makes of it.
fn choice(then: impl Fn(&mut Graph, Value) -> Result<Value>) -> Result<Graph> {
    let mut graph = Graph::default();
    let x = graph.input(Fact::new(Some(DType::F32), open_rows()));
    let condition = graph.input(Fact::new(Some(DType::Bool), Some(Vec::new())));
    graph.naming = "choice".into();
    graph.outputs = graph.add_if(condition, &[x], &mut |graph, region, given| {
        Ok(vec![if region == 1 { then(graph, given[0])? } else { given[0] }])
    })?;
    Ok(graph)
}

#[test]
fn each_branch_makes_its_own_result() -> Result<()> {
    let graph = exported(&choice(|graph, x| graph.add(Elementwise::Unary(UnaryOp::Exp), &[x]))?)?;
    for (name, op) in [("then_branch", "Exp"), ("else_branch", "Identity")] {
        let branch = inner(only(&graph, "If"), name);
        let node = only(branch, op);
        assert_eq!((&*node.input[0], &node.output[0]), ("x", &branch.output[0].name));
    }
    Ok(())
}

#[test]
fn a_failed_branch_and_a_routine_without_a_form_are_refused_together() -> Result<()> {
    let mut graph = choice(|_, _| bail!(Unsupported, "no such op"))?;
    graph.naming = "mirror".into();
    let routine = Routine::new("+ -> +", |[x]| x.flip(0));
    graph.outputs = vec![graph.add(routine, &graph.outputs.clone())?];

    let listed = "choice (a branch that nd4rs cannot run: no such op); \
        mirror (an op that is not exported)";
    for graph in [&graph, &with_shapes(&graph, &[Some(vec![Some(2), Some(3)])])?] {
        let error = exported(graph).unwrap_err();
        assert_eq!(error.to_string(), format!("ONNX has no form for {listed}"));
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    }
    Ok(())
}

#[test]
fn an_op_within_a_branch_is_refused_by_its_own_name() -> Result<()> {
    let graph = choice(|graph, x| {
        graph.naming = "inside".into();
        graph.add(Routine::new("+ -> +", |[x]| x.flip(0)), &[x])
    })?;
    let error = exported(&graph).unwrap_err();
    assert_eq!(error.to_string(), "ONNX has no form for inside (an op that is not exported)");
    Ok(())
}
