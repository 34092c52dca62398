//! A small graph cannot ask for any amount of memory or work.

use nd_core::{DType, ErrorKind, Result};
use nd_graph::Program;
use nd_graph::tensorflow::events::Events;
use nd_graph::tensorflow::{Attribute, Graph, Operation, decode_tensor};
use nd_ops::{NdArray, array};

/// Has the placeholder `x`, the constant `one`, and `wide`, which is `source` broadcast to `shape`.
fn broadcasting(source: &str, shape: &[i64]) -> Result<Graph> {
    let mut graph = Graph::new();
    graph.add(Operation::placeholder("x", DType::F32, None))?;
    graph.add(Operation::constant("one", &array![1f32])?)?;
    graph.add(Operation::constant("shape", &shape.to_vec().into())?)?;
    graph.add(Operation::new("wide", "BroadcastTo", [source, "shape"]))?;
    Ok(graph)
}

fn run(mut graph: Graph, last: Operation) -> Result<NdArray> {
    graph.add(last)?;
    Ok(graph.run([("x", array![1f32])], ["y"])?.remove(0))
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, words: &str) {
    let error = outcome.map(drop).unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && error.to_string().contains(words), "{error}");
}

fn sliding(operation: Operation, dilation: i64) -> Result<Operation> {
    let list = |size| Attribute::List([1i64, size, size, 1].map(Attribute::from).into());
    operation.with("strides", list(1))?.with("dilations", list(dilation))?.with("padding", "SAME")
}

#[test]
fn large_results_are_refused_whether_folded_or_run() -> Result<()> {
    for source in ["one", "x"] {
        let negated =
            |shape| run(broadcasting(source, shape)?, Operation::new("y", "Neg", ["wide"]));
        assert_eq!(negated(&[1 << 10, 1 << 10])?.len(), 1 << 20);
        assert_refused(negated(&[1 << 20, 1 << 20]), "it would need");
        // It has no element, but is a long loop.
        assert_refused(negated(&[1 << 40, 0]), "it would need");

        let tile = Operation::new("y", "Tile", ["wide", "shape"]);
        assert_refused(run(broadcasting(source, &[1 << 20])?, tile), "y: it would need 1.100e12");
    }
    Ok(())
}

#[test]
fn the_padding_of_a_convolution_counts() -> Result<()> {
    for source in ["one", "x"] {
        let mut graph = broadcasting(source, &[1, 2, 2, 1])?;
        graph.add(Operation::constant("w", &NdArray::ones([2, 2, 1, 1], DType::F32)?)?)?;
        let conv = sliding(Operation::new("y", "Conv2D", ["wide", "w"]), 1 << 20)?;
        assert_refused(run(graph, conv), "y: it would need 1.100e12");
    }
    Ok(())
}

#[test]
fn a_caller_can_allow_more() -> Result<()> {
    let measuring = |size| {
        let mut graph = broadcasting("x", &[size, size])?;
        graph.add(Operation::new("y", "Shape", ["wide"]))?;
        graph.prepare(["x"], ["y"])
    };
    let x = [array![1f32]];
    assert_eq!(measuring(16_000)?.run(&x)?, [array![16_000, 16_000]]);
    assert_refused(measuring(17_000)?.run(&x), "it would need 2.890e8");
    assert_eq!(measuring(17_000)?.allow_elements(1 << 29).run(&x)?, [array![17_000, 17_000]]);
    Ok(())
}

/// The count that ends the error of a run.
fn advised(program: &Program, x: &NdArray) -> usize {
    let error = program.run([x]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    let message = error.to_string();
    let start = message.strip_suffix(" to allow_elements").expect(&message);
    start.rsplit(' ').next().unwrap().parse().unwrap()
}

#[test]
fn a_refusal_names_the_least_count_that_does_for_the_whole_run() -> Result<()> {
    // Also where only constants are read, which would otherwise be folded.
    for source in ["one", "x"] {
        let mut graph = broadcasting(source, &[17_000, 17_000])?;
        graph.add(Operation::new("turned", "Transpose", ["wide"]))?;
        graph.add(Operation::constant("more", &array![2, 17_000, 17_000])?)?;
        graph.add(Operation::new("wider", "BroadcastTo", ["turned", "more"]))?;
        graph.add(Operation::new("y", "Shape", ["wider"]))?;
        let (program, x) = (graph.prepare(["x"], ["y"])?, array![1f32]);
        let count = advised(&program, &x);
        let program = program.allow_elements(count - 1);
        assert_eq!(advised(&program, &x), count);
        assert_eq!(program.allow_elements(count).run([x])?, [array![2, 17_000, 17_000]]);
    }
    Ok(())
}

#[test]
fn the_bound_on_work_is_raised_with_that_on_elements() -> Result<()> {
    // It fails at once for its inner sizes when it is allowed to start.
    let mut graph = broadcasting("x", &[4000, 1])?;
    graph.add(Operation::constant("tall", &array![40_000, 4000])?)?;
    graph.add(Operation::constant("deep", &array![4, 4000, 1])?)?;
    graph.add(Operation::new("a", "BroadcastTo", ["wide", "deep"]))?;
    graph.add(Operation::new("b", "BroadcastTo", ["x", "tall"]))?;
    graph.add(Operation::new("y", "BatchMatMulV2", ["a", "b"]))?;
    let (program, x) = (graph.prepare(["x"], ["y"])?, array![1f32]);
    let count = advised(&program, &x);
    assert_eq!(count, 4 * 4000 * 4000 * 40_000 / 4096);
    assert_eq!(program.allow_elements(count).run([x]).unwrap_err().kind(), ErrorKind::Shape);
    Ok(())
}

#[test]
fn long_work_is_refused() -> Result<()> {
    let kernel = Attribute::List([1i64, 4096, 4096, 1].map(Attribute::from).into());
    let pool = sliding(Operation::new("y", "MaxPool", ["wide"]), 1)?.with("ksize", kernel)?;
    assert_refused(run(broadcasting("x", &[1, 4096, 4096, 1])?, pool), "y: it would take");
    Ok(())
}

/// A field of a protocol buffer that has less than 128 bytes.
fn field(number: u8, content: &[u8]) -> Vec<u8> {
    [&[number << 3 | 2, content.len() as u8], content].concat()
}

#[test]
fn tensors_that_are_filled_up_count_together() -> Result<()> {
    // 3 and 2^28 `u8`, of which two are listed. Alone, either fits.
    let constant = |name: &[u8], size: &[u8]| {
        let tensor = [&[8, 4][..], &field(2, &field(2, size)), &field(7, &[1, 2])].concat();
        let value = [field(1, b"value"), field(2, &field(8, &tensor))].concat();
        field(1, &[field(1, name), field(2, b"Const"), field(5, &value)].concat())
    };
    let bytes = [constant(b"a", &[8, 3]), constant(b"b", b"\x08\x80\x80\x80\x80\x01")].concat();
    let graph = Graph::read(&bytes[..])?;
    assert_refused(graph.constants(), "b: it would need 2.684e8");
    assert_refused(graph.describe(), "b: it would need 2.684e8");
    Ok(())
}

#[test]
fn a_histogram_of_zeros_is_not_made_of_any_size() {
    let checked = |bytes: &[u8]| {
        let checksum = crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8);
        [bytes, &checksum.to_le_bytes()].concat()
    };
    // 2^29 rows of `u8`.
    let shape = [field(2, b"\x08\x80\x80\x80\x80\x02"), field(2, &[8, 3])].concat();
    let tensor = [&[8, 4][..], &field(2, &shape)].concat();
    let value = [field(8, &tensor), field(9, &field(1, &field(1, b"histograms")))].concat();
    let event = field(5, &field(1, &value));
    let file = [checked(&(event.len() as u64).to_le_bytes()), checked(&event)].concat();
    assert_refused(Events::new(&file[..]).next().unwrap(), "it would need 1.611e9");
}

#[test]
fn a_tensor_is_not_filled_up_to_gigabytes() {
    // 2^30 `u8`, of which two are listed.
    let tensor = b"\x08\x04\x12\x08\x12\x06\x08\x80\x80\x80\x80\x04\x3a\x02\x01\x02";
    assert_refused(decode_tensor(tensor), "it would need 1.074e9");
}

#[test]
fn working_out_what_a_refused_run_needs_computes_nothing_large() -> Result<()> {
    let mut graph = Graph::new();
    graph.add(Operation::placeholder("x", DType::F32, None))?;
    graph.add(Operation::constant("size", &array![i32::MAX, 1])?)?;
    graph.add(Operation::new("y", "ResizeNearestNeighbor", ["x", "size"]))?;
    let empty = NdArray::zeros([0, 4, 1, 1], DType::F32)?;
    assert_refused(graph.run([("x", empty)], ["y"]), "allow_elements");
    Ok(())
}

#[test]
fn an_empty_input_earns_no_allowance() -> Result<()> {
    let mut graph = broadcasting("one", &[1])?;
    graph.add(Operation::constant("first", &array![0])?)?;
    graph.add(Operation::new("y", "Sum", ["x", "first"]))?;
    let empty = NdArray::zeros([0, 1 << 32], DType::F32)?;
    assert_refused(graph.run([("x", empty)], ["y"]), "y: it would need");
    Ok(())
}

#[test]
fn the_filters_of_a_convolution_count_once() -> Result<()> {
    // More than half of the bound, and too many to pack.
    let mut graph = broadcasting("one", &[1, 1, 15_000, 10_000])?;
    graph.add(sliding(Operation::new("y", "Conv2D", ["x", "wide"]), 1)?)?;
    graph.add(sliding(Operation::new("z", "DepthwiseConv2dNative", ["x", "wide"]), 1)?)?;
    let program = graph.prepare(["x"], ["y", "z"])?;
    let shapes: Vec<_> = program.outputs().map(ToString::to_string).collect();
    assert_eq!(shapes, ["f32 [?, ?, ?, 10000]", "f32 [?, ?, ?, 150000000]"]);
    Ok(())
}

#[test]
fn a_run_that_passed_clears_no_larger_one() -> Result<()> {
    // The first size follows from the input's shape, and the second from its contents.
    let mut graph = broadcasting("one", &[1, 1 << 20])?;
    graph.replace(Operation::placeholder("x", DType::F32, Some(&[None, Some(1)])))?;
    graph.add(Operation::new("by_shape", "Add", ["x", "wide"]))?;
    graph.add(Operation::placeholder("counts", DType::I64, Some(&[Some(1)])))?;
    graph.add(Operation::new("by_contents", "Tile", ["one", "counts"]))?;
    let rows = |count: usize| NdArray::zeros([count, 1], DType::F32);
    for (input, output, small, large) in [
        ("x", "by_shape", rows(1)?, rows(1 << 10)?),
        ("counts", "by_contents", array![1i64], array![1i64 << 30]),
    ] {
        let program = graph.prepare([input], [output])?;
        program.run([small])?;
        assert_refused(program.run([large]), "it would need 1.074e9");
    }
    Ok(())
}
