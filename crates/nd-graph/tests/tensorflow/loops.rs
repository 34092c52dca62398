//! Loops, branches and calls at their edges. `golden` has their results.

use nd_core::{DType, ErrorKind, Result, s};
use nd_graph::tensorflow::{Graph, Operation};
use nd_ops::{NdArray, array};

use crate::golden::agrees;
use crate::{Cases, bytes_of};

fn case(name: &str) -> Graph {
    Cases::named("loops.zip").graph(name)
}

/// Counts from 0 while the count is not `x`.
fn counting() -> Result<Graph> {
    let mut graph = Graph::new();
    graph.add(Operation::placeholder("x", DType::I32, None))?;
    graph.add(Operation::constant("zero", &NdArray::scalar(0))?)?;
    graph.add(Operation::constant("one", &NdArray::scalar(1))?)?;
    let nodes: [(_, _, &[_]); 9] = [
        ("limit", "Enter", &["x"]),
        ("first", "Enter", &["zero"]),
        ("count", "Merge", &["first", "first"]),
        ("differs", "NotEqual", &["count", "limit"]),
        ("goes_on", "LoopCond", &["differs"]),
        ("switch", "Switch", &["count", "goes_on"]),
        ("more", "Add", &["switch:1", "one"]),
        ("next", "NextIteration", &["more"]),
        ("y", "Exit", &["switch"]),
    ];
    nodes.iter().try_for_each(|it| graph.add(Operation::new(it.0, it.1, it.2.iter().copied())))?;
    graph.replace(Operation::new("count", "Merge", ["first", "next"]))?;
    Ok(graph)
}

#[test]
fn a_loop_runs_as_often_as_its_input_says_and_its_inside_cannot_be_fetched() -> Result<()> {
    let program = counting()?.prepare(["x"], ["y"])?;
    for count in [0, 1, 300] {
        assert_eq!(program.run([NdArray::scalar(count)])?, [NdArray::scalar(count)]);
    }
    let error = counting()?.prepare(["x"], ["more"]).unwrap_err();
    assert_eq!(error.to_string(), "count: it has a value only inside its loop");
    Ok(())
}

#[test]
fn an_endless_loop_meets_its_bound() -> Result<()> {
    // With nothing to compute in a pass, a million of them are quick.
    let mut graph = counting()?;
    graph.replace(Operation::constant("differs", &NdArray::scalar(true))?)?;
    graph.replace(Operation::new("more", "Identity", ["switch:1"]))?;
    let error = graph.run([("x", NdArray::scalar(0))], ["y"]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.to_string().starts_with("y: the loop may be endless: the run has made 1000000"));
    Ok(())
}

#[test]
fn a_loop_whose_state_keeps_growing_meets_the_bound_on_memory() -> Result<()> {
    let mut graph = counting()?;
    graph.replace(Operation::constant("differs", &NdArray::scalar(true))?)?;
    graph.replace(Operation::constant("one", &array![1i64 << 20])?)?;
    graph.replace(Operation::constant("zero", &array![0u8])?)?;
    graph.replace(Operation::new("more", "Tile", ["switch:1", "one"]))?;
    let error = graph.run([("x", NdArray::scalar(0))], ["y"]).unwrap_err();
    assert!(error.to_string().starts_with("y: more: it would need"), "{error}");
    Ok(())
}

#[test]
fn one_program_of_an_lstm_takes_another_batch() -> Result<()> {
    for name in ["dynamic_rnn", "keras-masked-switches", "keras-masked-functions"] {
        let mut cases = Cases::named("loops.zip");
        let (_, _, outputs) =
            crate::golden::manifest(&mut cases).into_iter().find(|it| it.0 == name).unwrap();
        let output = outputs.iter().find(|it| it.1.as_ref().unwrap().len() == 3).unwrap().0;
        let [x, expected] = ["x:0", output].map(|entry| cases.array(&format!("{name}/{entry}")));
        let program = case(name).prepare(["x"], [output])?;
        let results = program.run([x.slice(s![2..])?])?;
        assert!(agrees(&results[0], &expected.slice(s![2..])?)?, "{name}");
    }
    Ok(())
}

#[test]
fn a_branch_with_an_op_that_we_lack_fails_only_when_it_is_taken() -> Result<()> {
    for (name, output) in
        [("dropout-switches", "cond/Merge"), ("dropout-functions", "cond/Identity")]
    {
        let program = case(name).prepare(["x", "x_1"], [output])?;
        let x = array![[1f32, 2.0, 3.0]];
        assert_eq!(program.run([&x, &array![false]])?, [array![[2f32, 3.0, 4.0]]]);
        let error = program.run([&x, &array![true]]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(error.to_string().contains("not supported: RandomUniform"), "{error}");
    }
    Ok(())
}

#[test]
fn a_tensor_within_a_branch_can_be_fetched_if_that_is_taken() -> Result<()> {
    let program = case("dropout-switches").prepare(["x", "x_1"], ["cond/add"])?;
    let x = array![[1f32, 2.0, 3.0]];
    assert_eq!(program.run([&x, &array![false]])?, [array![[2f32, 3.0, 4.0]]]);
    assert_eq!(program.run([&x, &array![true]]).unwrap_err().kind(), ErrorKind::Value);
    Ok(())
}

/// A field of a protocol buffer that holds less than 16 KiB.
fn field(number: u8, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let len = bytes.as_ref().len();
    [&[number << 3 | 2, len as u8 | 0x80, (len >> 7) as u8], bytes.as_ref()].concat()
}

fn call(name: &str, input: &str, function: &str) -> Vec<u8> {
    let attribute = [field(1, "f"), field(2, field(10, field(1, function)))].concat();
    [field(1, name), field(2, "PartitionedCall"), field(3, input), field(5, attribute)].concat()
}

/// `y` calls the function `0`. Each function calls that of its `callee` twice, or with none negates.
fn calling(count: usize, callee: impl Fn(usize) -> Option<usize>) -> Result<Graph> {
    let mut graph = Graph::new();
    graph.add(Operation::placeholder("x", DType::F32, None))?;
    let mut bytes = [bytes_of(&graph), field(1, call("y", "x", "0"))].concat();
    for number in 0..count {
        let ends = [field(1, number.to_string()), field(2, field(1, "a")), field(3, field(1, "r"))];
        let nodes = match callee(number).map(|callee| callee.to_string()) {
            Some(callee) => vec![call("b", "a", &callee), call("c", "b:output:0", &callee)],
            None => vec![[field(1, "c"), field(2, "Neg"), field(3, "a")].concat()],
        };
        let result = field(4, [field(1, "r"), field(2, "c:output:0")].concat());
        let nodes = nodes.iter().flat_map(|node| field(3, node)).collect();
        bytes.extend(field(2, field(1, [field(1, ends.concat()), nodes, result].concat())));
    }
    Graph::read(&bytes[..])
}

#[test]
fn calls_cannot_recur_or_expand_without_bound() -> Result<()> {
    let run = |graph: Graph| graph.run([("x", array![2f32])], ["y"]);
    let chain = |count: usize| calling(count, |number| Some(number + 1).filter(|&it| it < count));
    assert_eq!(run(chain(1)?)?, [array![-2f32]]);
    assert_eq!(run(chain(6)?)?, [array![2f32]]);
    let failures = [
        (calling(1, Some)?, ErrorKind::Limit, "nested more than 32 deep"),
        (chain(30)?, ErrorKind::Limit, "expand to too many ops"),
        (calling(1, |_| Some(7))?, ErrorKind::NotFound, "no function \"7\""),
    ];
    for (graph, kind, words) in failures {
        let error = run(graph).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(words), "{error}");
    }
    Ok(())
}

#[test]
fn a_number_cannot_ask_a_routine_or_a_list_for_any_amount_of_memory() -> Result<()> {
    let mut graph = Graph::new();
    graph.add(Operation::placeholder("x", DType::F32, None))?;
    let huge = i32::MAX - 1;
    let constants = [
        ("huge", NdArray::scalar(huge)),
        ("open", NdArray::scalar(-1)),
        ("zero", NdArray::scalar(0f32)),
        ("ids", array![huge]),
        ("sizes", array![huge, huge]),
        ("at", array![[0, 0]]),
        ("image", array![[[[1f32]]]]),
    ];
    constants.iter().try_for_each(|(name, it)| graph.add(Operation::constant(name, it)?))?;
    let list = Operation::new("list", "TensorListReserve", ["open", "huge"]);
    graph.add(list.with("element_dtype", DType::F32)?)?;
    let greedy: [(_, &[_]); 10] = [
        ("Bincount", &["ids", "huge", "x"]),
        ("DynamicStitch", &["ids", "x"]),
        ("LinSpace", &["zero", "zero", "huge"]),
        ("MatrixDiagV3", &["x", "huge", "open", "open", "zero"]),
        ("OneHot", &["ids", "huge", "zero", "zero"]),
        ("ResizeArea", &["image", "sizes"]),
        ("ScatterNd", &["at", "x", "sizes"]),
        ("SegmentSum", &["x", "ids"]),
        ("TensorListLength", &["list"]),
        ("UnsortedSegmentSum", &["x", "ids", "huge"]),
    ];
    for (kind, inputs) in greedy {
        let mut graph = graph.clone();
        graph.add(Operation::new("y", kind, inputs.iter().copied()))?;
        let error = graph.run([("x", array![1f32])], ["y"]).unwrap_err();
        assert!(error.to_string().contains("it would need"), "{kind}: {error}");
    }
    let error = graph.prepare(["x"], ["list"]).unwrap_err();
    assert_eq!(error.to_string(), "list is a list, and only arrays can be fetched");
    Ok(())
}

#[test]
fn the_outputs_of_a_graph_with_loops_can_all_be_fetched() -> Result<()> {
    for name in ["collatz-switches", "collatz-functions", "scan-switches", "scan-functions"] {
        let (graph, x) = (case(name), Cases::named("loops.zip").array(&format!("{name}/x:0")));
        let results = graph.run([("x", &x)], graph.outputs())?;
        assert!(results.iter().any(|result| result.shape() == x.shape()), "{name}");
    }
    Ok(())
}

#[test]
fn an_assertion_in_or_before_a_loop_or_a_branch_stops_the_run() -> Result<()> {
    let mut cases = crate::golden::manifest(&mut Cases::named("loops.zip"));
    cases.retain(|case| case.0.starts_with("assert-"));
    assert_eq!(cases.len(), 12);
    for (name, inputs, outputs) in cases {
        let program = case(&name).prepare(inputs, outputs.keys())?;
        let outcome = program.run([array![1f32], array![-1f32]]).map_err(|it| it.to_string());
        assert!(
            outcome.as_ref().is_err_and(|it| it.ends_with("the assertion failed")),
            "{name}: {outcome:?}"
        );
    }
    // Without what the assertion reads, the rest still runs.
    let results = case("assert-in_loop-switches").run([("x", array![1f32])], ["while/Exit"])?;
    assert_eq!(results, [array![3f32]]);
    Ok(())
}
