//! What the export makes of small graphs. `cargo xtask onnx` checks the numbers.

use std::collections::HashSet;

use nd_core::{DType, ErrorKind, Result, UnaryOp, s};
use nd_ir::ops::{Binary, Convolution, Geometry, Pooling};
use nd_ir::{Builder, Dim, Fact, Value};
use nd_onnx::{Port, export, proto};
use nd_ops::NdArray;
use nd_ops::cnn::{Channels, Padding, Pool};

/// With an open batch before these sizes.
fn input(b: &Builder, dtype: DType, sizes: &[usize]) -> Value {
    let shape = [Dim::symbol(0)].into_iter().chain(sizes.iter().map(|&size| size.into()));
    b.input(Fact::new(Some(dtype), Some(shape.collect())))
}

fn exported(
    b: Builder,
    results: &[Value],
    inputs: &[&str],
    outputs: &[&str],
) -> Result<proto::Graph> {
    let ports = |names: &[&str]| Vec::from_iter(names.iter().copied().map(Port::new));
    let bytes = export(&b.finish(results.into()), &ports(inputs), &ports(outputs), &[])?;
    Ok(proto::Model::read(&bytes)?.graph)
}

#[test]
fn layers_with_their_channels_last_have_a_transpose_only_at_each_end() -> Result<()> {
    let b = Builder::default();
    let x = input(&b, DType::F64, &[8, 8, 3]);
    let geometry = Geometry { padding: Padding::Same, ..Geometry::plain(2, Channels::Last) };
    let weights = b.parameter(NdArray::ones([3, 3, 2, 2], DType::F64)?);
    let sums = b.add(Convolution::Forward(geometry.clone()), &[x, weights])?;
    let sums = b.add_bias(sums, Some(b.parameter(NdArray::ones([3], DType::F64)?)), -1)?;
    let joined = b.concat(&[b.unary(UnaryOp::Tanh, sums)?, sums], 3)?;
    let y = b.add(Pooling::Window { how: Pool::Max, kernel: vec![3, 3], geometry }, &[joined])?;

    let graph = exported(b, &[y], &["x"], &["y"])?;
    let ops = Vec::from_iter(graph.node.iter().map(|node| &*node.op_type));
    assert_eq!(ops, ["Transpose", "Conv", "Tanh", "Concat", "MaxPool", "Transpose"]);
    let pads = graph.node[1].attribute.iter().find(|it| it.name == "pads").unwrap();
    assert_eq!((graph.node[1].input.len(), &pads.ints[..]), (3, &[0, 0, 1, 1][..]));
    assert!(graph.initializer.iter().all(|it| it.data_type == 1), "all floats are f32");
    Ok(())
}

#[test]
fn a_port_keeps_its_name_whatever_else_would_have_it() -> Result<()> {
    let b = Builder::default();
    let x = input(&b, DType::F32, &[2]);
    b.name("n");
    let y = b.unary(UnaryOp::Exp, b.unary(UnaryOp::Tanh, x)?)?;
    let graph = exported(b, &[y, y, x, x], &["n/Tanh:0"], &["\"é\n", "\"é\n", "n/Tanh:0", ""])?;

    let outputs = Vec::from_iter(graph.output.iter().map(|it| &*it.name));
    assert_eq!(graph.input[0].name, "n/Tanh:0");
    assert_eq!(outputs, ["\"é\n", "\"é\n_2", "n/Tanh:0", "_2"]);
    let mut made = HashSet::from([&graph.input[0].name]);
    for node in &graph.node {
        assert!(node.input.iter().all(|name| made.contains(name)), "{node:?}");
        assert!(node.output.iter().all(|name| made.insert(name)), "{node:?}");
    }
    Ok(())
}

#[test]
fn one_error_lists_all_that_has_no_form() -> Result<()> {
    let b = Builder::default();
    let mut x = input(&b, DType::I32, &[2]);
    for name in ["first", "second"] {
        b.name(name);
        x = b.unary(UnaryOp::CountOnes, x)?;
    }
    b.name("third");
    let y = b.binary(Binary::And, x, x)?;
    b.name("unread");
    b.binary(Binary::Or, x, x)?;

    let error = exported(b, &[y], &["x"], &["y"]).unwrap_err();
    let listed = "first, second (the function count_ones); third (ops on bits)";
    assert_eq!(error.to_string(), format!("ONNX has no form for {listed}"));
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    Ok(())
}

#[test]
fn weights_of_two_gibibytes_are_refused_before_they_are_copied() -> Result<()> {
    // Each view of these 16 MiB is a weight of its own.
    let (b, len) = (Builder::default(), 1 << 22);
    let (memory, mut x) = (NdArray::zeros([len + 128], DType::F32)?, input(&b, DType::F32, &[len]));
    for start in 0..128 {
        x = b.binary(Binary::Mul, x, b.parameter(memory.slice(s![start..start + len])?))?;
    }
    let error = exported(b, &[x], &["x"], &["y"]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "as ONNX it takes 2048 MiB, but such a file holds less than 2048"
    );
    Ok(())
}

#[test]
fn a_shape_that_is_given_reaches_the_sizes_that_follow_from_it() -> Result<()> {
    let b = Builder::default();
    let (batch, steps) = (Dim::symbol(0), Dim::symbol(1));
    let x =
        b.input(Fact::new(Some(DType::F32), Some(vec![batch.clone(), steps.clone(), 4.into()])));
    let rows = b.reshape(x, &[batch, steps * 4])?;
    let graph = b.finish(vec![rows]);

    let narrowed = nd_onnx::with_shapes(&graph, &[Some(vec![None, Some(3), Some(4)])])?;
    assert_eq!(narrowed.fact(narrowed.outputs[0]).info().to_string(), "f32 [?, 12]");
    let error = nd_onnx::with_shapes(&graph, &[Some(vec![None, Some(3), Some(5)])]).unwrap_err();
    assert!(error.to_string().ends_with("is f32 [?, ?, 4], not f32 [?, 3, 5]"), "{error}");
    Ok(())
}
