//! The structure of exported models. `cargo xtask onnx` checks their numbers in ONNX Runtime.
#![cfg(all(feature = "dl4j", feature = "onnx", feature = "tensorflow"))]

use std::path::{Path, PathBuf};

use nd_onnx::proto::{Graph, Model, ValueInfo};
use nd4rs::dl4j::build::{Builder, layer::dense};
use nd4rs::dl4j::config::Layer;
use nd4rs::dl4j::{Call, CustomLayer, Loader, Slot};
use nd4rs::graph::tensorflow::{self, Operation};
use nd4rs::io::zip::Archive;
use nd4rs::model::{AnyModel, AnyRunner, OnnxOptions};
use nd4rs::prelude::*;
use nd4rs::{ErrorKind, Result};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(name)
}

/// One of DL4J M2.1's.
fn case(name: &str) -> Result<AnyModel> {
    AnyModel::from_bytes(Archive::open(fixture("models/M2.1.zip"))?.bytes(&format!("{name}.zip"))?)
}

fn exported(runner: AnyRunner<'_>, options: OnnxOptions) -> Result<Graph> {
    Ok(Model::read(&runner.onnx(options).to_onnx()?)?.graph)
}

fn ops(graph: &Graph) -> String {
    Vec::from_iter(graph.node.iter().map(|node| &*node.op_type)).join(" ")
}

/// Like `input[batch,784] -> 5[batch,10]`.
fn signature(graph: &Graph) -> String {
    let port = |info: &ValueInfo| {
        let sizes =
            info.dims().iter().map(|it| it.dim_param.clone().unwrap_or(it.dim_value().to_string()));
        format!("{}[{}]", info.name, Vec::from_iter(sizes).join(","))
    };
    [&graph.input, &graph.output]
        .map(|it| Vec::from_iter(it.iter().map(port)).join(" "))
        .join(" -> ")
}

#[test]
fn a_lenet_is_made_of_layer_ops_and_follows_the_rule_for_normalizers() -> Result<()> {
    let model = AnyModel::load(fixture("models/digits/lenet.zip"))?;
    assert!(model.to_onnx().unwrap_err().to_string().contains("add .normalize(true) if"));

    let layers = "Reshape Conv Relu MaxPool Conv Relu MaxPool Reshape Gemm Relu Gemm Softmax";
    let plain = exported(model.runner().normalize(false), OnnxOptions::new())?;
    assert_eq!((&*ops(&plain), &*signature(&plain)), (layers, "input[batch,784] -> 5[batch,10]"));

    let raw = exported(model.runner().normalize(true), OnnxOptions::new())?;
    assert_eq!(ops(&raw), format!("Sub Div {layers}"));
    let divisor = raw.initializer.iter().find(|it| it.name == raw.node[1].input[1]).unwrap();
    assert_eq!(divisor.raw_data[..4], 255f32.to_le_bytes());

    let part = exported(model.runner().normalize(false).fetch(["0"]), OnnxOptions::new())?;
    assert_eq!((&*ops(&part), &*part.output[0].name), ("Reshape Conv Relu", "0"));
    Ok(())
}

#[test]
fn class_names_are_in_the_metadata_only_of_the_scores() -> Result<()> {
    let mut draft = Builder::sequential([4]).layer(dense(3)).layer(dense(3)).build()?;
    draft.set_class_names(["a", "b\"", "c"]);
    let model = AnyModel::from(draft.model()?);
    let metadata = |runner: AnyRunner<'_>| -> Result<String> {
        let entries = Model::read(&runner.to_onnx()?)?.metadata_props;
        Ok(entries.iter().map(|it| it.key.clone() + &it.value).collect())
    };
    assert_eq!(metadata(model.runner())?, r#"class_names["a","b\"","c"]"#);
    assert_eq!(
        metadata(model.runner().class_names(["x", "y", "z"]))?,
        r#"class_names["x","y","z"]"#
    );
    assert_eq!(metadata(model.runner().fetch(["0"]))?, "");
    let error = metadata(model.runner().class_names(["x", "y"])).unwrap_err();
    assert!(error.to_string().contains("3 classes, but there are 2 class names"), "{error}");
    Ok(())
}

#[test]
fn outputs_that_a_normalizer_scaled_are_reverted() -> Result<()> {
    let model = AnyModel::load(fixture("models/prices/prices.zip"))?;
    let ops = ops(&exported(model.runner().normalize(true), OnnxOptions::new())?);
    assert!(ops.starts_with("Sub Div Gemm") && ops.ends_with("Gemm Mul Add"), "{ops}");
    Ok(())
}

#[test]
fn an_lstm_is_one_op_with_an_open_length_and_takes_a_mask_or_a_state() -> Result<()> {
    let model = AnyModel::load(fixture("models/letters/lstm.zip"))?;
    let plain = Model::read(&model.to_onnx()?)?.graph;
    assert_eq!(ops(&plain), "Transpose LSTM Squeeze MatMul Add Softmax Transpose");
    assert_eq!(signature(&plain), "input[batch,28,time] -> 1[batch,28,time]");

    let full = exported(model.runner(), OnnxOptions::new().mask("input").state(true))?;
    assert_eq!(
        signature(&full),
        "input[batch,28,time] input_mask[batch,time] 0_h[batch,32] 0_c[batch,32] -> \
         1[batch,28,time] 0_h_next[batch,32] 0_c_next[batch,32]"
    );
    let error = exported(model.runner(), OnnxOptions::new().mask("x")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    Ok(())
}

#[test]
fn a_layer_that_reads_ahead_has_no_state_to_export() -> Result<()> {
    let error = exported(case("bidirectional-add")?.runner(), OnnxOptions::new().state(true));
    assert!(error.unwrap_err().to_string().contains("cannot go step by step"));
    Ok(())
}

#[test]
fn a_graph_needs_the_rank_of_only_those_inputs_that_are_read() -> Result<()> {
    let mut graph = tensorflow::Graph::new();
    graph.add(Operation::placeholder("x", DType::F32, None))?;
    graph.add(Operation::placeholder("labels", DType::F32, None))?;
    graph.add(Operation::constant("w", &array![[1f32, -1.0], [2.0, 0.0]])?)?;
    graph.add(Operation::new("y", "MatMul", ["x", "w"]).with("T", DType::F32)?)?;
    graph.add(Operation::new("loss", "Sub", ["y", "labels"]))?;
    let mut bytes = Vec::new();
    graph.write(&mut bytes)?;
    let model = AnyModel::from_bytes(bytes)?;

    let error = exported(model.runner().fetch(["y"]), OnnxOptions::new()).unwrap_err();
    let expected = "ONNX has no form for x (its rank is unknown); OnnxOptions::input_shape sets an input's shape";
    assert_eq!(error.to_string(), expected);
    let part = exported(
        model.runner().fetch(["y"]),
        OnnxOptions::new().input_shape("x", [None, Some(2)]),
    )?;
    assert_eq!((&*ops(&part), &*signature(&part)), ("Gemm", "x[batch,2] -> y[batch,2]"));
    Ok(())
}

#[test]
fn a_custom_layer_is_named_and_what_precedes_it_can_be_exported() -> Result<()> {
    struct Snake;

    impl CustomLayer for Snake {
        fn slots(&self, _: &Layer) -> Result<Vec<Slot>> {
            Ok(vec![Slot::new("W", [3, 4], Order::F), Slot::new("b", [4], Order::C)])
        }

        fn forward(&self, call: &Call) -> Result<NdArray> {
            call.input().matmul(call.parameter("W")?)
        }
    }

    let loader = Loader::new().custom_layer("Snake", Snake);
    let model = AnyModel::from(loader.load(fixture("models/custom/snake.zip"))?);
    let error = model.to_onnx().unwrap_err();
    assert_eq!(error.to_string(), "custom layers cannot be exported: layer 1 (Snake)");
    assert_eq!(ops(&exported(model.runner().fetch(["0"]), OnnxOptions::new())?), "Gemm Tanh");
    Ok(())
}
