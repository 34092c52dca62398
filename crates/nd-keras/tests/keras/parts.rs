//! Names, parts of models, and what cannot run.

use std::fs;

use nd_core::ErrorKind;
use nd_keras::{Loader, Model};
use nd_ops::{NdArray, array};

use crate::{FIXTURES, arrays, assert_close, bytes, model, refusal};

#[test]
fn shared_and_nested_layers_have_names() {
    let model = model("3.16.0-tensorflow/shared/model.keras");
    assert_eq!(model.inputs(), ["x", "y"]);
    assert_eq!(model.outputs(), ["inner@1", "inner@1:1", "tail@1"]);
    for name in ["dense@1", "inner:1", "inner/frozen/dense_1", "inner@1/dense@1"] {
        assert_eq!(model.tensor(name).unwrap().to_string(), "f32 [?, 4]", "{name}");
    }
    let error = model.prepare(["x", "y"], ["inner@2"]).unwrap_err();
    assert_eq!(error.to_string(), r#"the model has no layer or result "inner@2""#);
    let error = model.prepare(["x"], ["inner:1"]).unwrap_err();
    assert_eq!(error.to_string(), r#"the input "y" is needed, but not fed"#);
}

#[test]
fn a_model_can_be_cut_at_a_nested_layer() {
    let (case, cut) = ("2.15.0-tensorflow/sequential", ["sequential/batch_normalization"]);
    let model = model(&format!("{case}/model.h5"));
    let [inputs, expected] = ["inputs", "outputs"].map(|it| arrays(&format!("{case}/{it}.npz")));
    let features = model.prepare(model.inputs(), cut).unwrap().run(inputs).unwrap();
    assert_eq!(features[0].shape(), [3, 4, 4, 4]);
    let results = model.prepare(cut, model.outputs()).unwrap().run(features).unwrap();
    assert_close(&results[0], &expected[0], case);
}

#[test]
fn one_error_lists_all_that_cannot_run() {
    let model = model("refused/unsupported.keras");
    let error = model.prepare(["x"], model.outputs()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    let expected = [
        r#"layer "plus_one" (Lambda): it holds Python code, which is never run"#,
        r#"layer "block/twice" (Twice): it is the user's own class, whose code is not in the file"#,
        r#"layer "odd" (Activation): the activation "squareplus" is not supported"#,
        r#"layer "gated" (MultiHeadAttention): its setting "use_gate" = true is not supported"#,
        r#"layer "noisy" (Dropout): it is called with training=True, and only inference is supported"#,
    ];
    assert_eq!(error.to_string(), expected.join("; "));
    assert_eq!(model.fault(), Some(&*expected.join("; ")));

    let early = model.prepare(["x"], ["early"]).unwrap();
    let [kernel, bias] = &model.layers()[1].weights[..] else { panic!("a Dense has two arrays") };
    let x = NdArray::eye(2, kernel.dtype()).unwrap().tile([2, 1]).unwrap().expand_dims(0).unwrap();
    let expected = (kernel + bias).tile([2, 1]).unwrap().expand_dims(0).unwrap();
    assert_close(&early.run([x]).unwrap()[0], &expected, "early");
}

#[test]
fn an_architecture_alone_has_shapes_but_does_not_run() {
    let model = Model::load(format!("{FIXTURES}/flowers.json")).unwrap();
    assert_eq!(model.tensor("species").unwrap().to_string(), "f32 [?, 3]");
    let error = model.prepare(["sizes"], ["species"]).unwrap_err();
    assert!(error.to_string().ends_with("with the option weights"), "{error}");
}

#[test]
fn weights_of_other_names_go_by_order() {
    let (case, folder) = ("2.15.0-tensorflow/sequential", tempfile::tempdir().unwrap());
    let path = folder.path().join("weights.h5");
    fs::write(&path, bytes(&format!("{case}/weights.h5"))).unwrap();
    let json = String::from_utf8(bytes(&format!("{case}/model.json"))).unwrap();
    let model =
        Loader::new().weights(&path).read(json.replace("\"dense\"", "\"top\"").as_bytes()).unwrap();
    let [inputs, expected] = ["inputs", "outputs"].map(|it| arrays(&format!("{case}/{it}.npz")));
    let results = model.prepare(model.inputs(), ["top"]).unwrap().run(inputs).unwrap();
    assert_close(&results[0], &expected[0], case);

    let wider =
        Loader::new().weights(&path).read(json.replace("\"units\": 3", "\"units\": 5").as_bytes());
    let fault =
        r#"layer "dense" (Dense): expected weights of the shape [16, 5], but found [16, 3]"#;
    assert_eq!(wider.unwrap().fault(), Some(fault));
    let other = Loader::new().weights(&path).load(format!("{FIXTURES}/flowers.json")).unwrap_err();
    assert!(
        other.to_string().ends_with("the model has 1 layers with weights, but the file has 2"),
        "{other}"
    );
    assert!(refusal(&fs::read(path).unwrap()).starts_with("it has no architecture"));
}

#[test]
fn weights_apart_go_by_order_even_if_their_names_are_known() {
    let (case, folder) = ("2.15.0-tensorflow/sequential", tempfile::tempdir().unwrap());
    let path = folder.path().join("weights.h5");
    fs::write(&path, bytes(&format!("{case}/weights.h5"))).unwrap();
    let json = String::from_utf8(bytes(&format!("{case}/model.json"))).unwrap();
    let swapped = Vec::from_iter(
        json.split("\"dense\"").map(|part| part.replace("\"sequential\"", "\"dense\"")),
    );
    let model =
        Loader::new().weights(&path).read(swapped.join("\"sequential\"").as_bytes()).unwrap();
    let [inputs, expected] = ["inputs", "outputs"].map(|it| arrays(&format!("{case}/{it}.npz")));
    let results = model.prepare(model.inputs(), ["sequential"]).unwrap().run(inputs).unwrap();
    assert_close(&results[0], &expected[0], case);
}

#[test]
fn python_writes_numbers_that_json_lacks() {
    let json = r#"{"class_name": "Sequential", "keras_version": "2.15.0", "config": [
        {"class_name": "ReLU", "config": {"name": "NaN \" Infinity", "max_value": Infinity, "batch_input_shape": [null, 2]}}]}"#;
    let model = Model::read(json.as_bytes()).unwrap();
    let program = model.prepare(model.inputs(), ["NaN \" Infinity"]).unwrap();
    assert_eq!(program.run([array![[-1f32, 1e30]]]).unwrap(), [array![[0f32, 1e30]]]);
}

/// The model of a case, with stateful layers and this batch `size`.
fn made_stateful(case: &str, size: &str) -> nd_core::Result<Model> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.keras");
    fs::write(&path, bytes(&format!("{case}/model.keras"))).unwrap();
    let json = nd_io::zip::Archive::open(&path).unwrap().bytes("config.json").unwrap();
    let json = String::from_utf8(json).unwrap().replace(r#"ful": false"#, r#"ful": true"#);
    let json = json.replace(r#"batch_shape": [null"#, &format!(r#"batch_shape": [{size}"#));
    Loader::new().weights(&path).read(json.as_bytes())
}

/// The numbers are those of `predict(x, batch_size=size)` in Keras 3.16, with the same changes.
#[test]
fn a_stateful_layer_carries_its_state_from_batch_to_batch() {
    let case = "3.16.0-tensorflow/recurrent";
    let prepare = |size, layer| made_stateful(case, size)?.prepare(["input_layer"], [layer]);
    let x = arrays(&format!("{case}/inputs.npz")).remove(0);
    for (size, layer, expected) in [
        ("1", "gru_1", array![[0.334113f32, 0.698234], [0.403275, 0.686641], [0.401458, 0.726229]]),
        ("2", "gru_1", array![[0.334113f32, 0.698234], [0.390204, 0.664652], [0.40073, 0.725871]]),
        (
            "2",
            "bidirectional_1",
            array![[1.118804f32, -0.463267], [0.978567, -0.23192], [1.053699, -0.343747]],
        ),
    ] {
        let program = prepare(size, layer).unwrap();
        assert_close(&program.run([&x]).unwrap()[0], &expected, layer);
        assert!(program.run_in_batches([&x], Some(2)).is_err(), "batches would reset the state");
    }
    for (size, layer) in [("null", "gru_1"), ("2", "lstm")] {
        assert!(prepare(size, layer).unwrap_err().to_string().contains("stateful"));
    }
}

/// The first batch starts from zeros, so it gives what Keras gave without a state.
#[test]
fn a_stateful_layer_with_a_mask_takes_one_batch() {
    let case = "3.16.0-tensorflow/masks";
    let x = arrays(&format!("{case}/inputs.npz")).remove(0);
    let run = |size: usize| {
        let program = made_stateful(case, &size.to_string())?.prepare(["input_layer"], ["lstm"])?;
        assert!(program.run_in_batches([&x], Some(1)).is_err(), "batches would reset the state");
        program.run([&x])
    };
    for size in [3, 4] {
        assert_close(&run(size).unwrap()[0], &arrays(&format!("{case}/outputs.npz"))[2], "lstm");
    }
    assert!(run(2).is_err());
}
