//! Architectures without weights, written as Keras 3 does, whose results can be worked out by hand.

use nd_core::{DType, Result};
use nd_keras::{Loader, Model};
use nd_ops::{NdArray, array};
use serde_json::{Value as Json, json};

use crate::{assert_close, refusal};

fn tensor(layer: &str) -> Json {
    json!({"class_name": "__keras_tensor__", "config": {"keras_history": [layer, 0, 0]}})
}

fn layer(class: &str, name: &str, config: Json, argument: Json) -> Json {
    let calls = json!([{"args": [argument], "kwargs": {}}]);
    json!({"module": "keras.layers", "class_name": class, "name": name, "config": config, "inbound_nodes": calls})
}

fn input(name: &str, dtype: &str, shape: Json) -> Json {
    layer("InputLayer", name, json!({"batch_shape": shape, "dtype": dtype}), Json::Null)
}

fn functional(layers: Json, inputs: Json, outputs: Json) -> Json {
    let config = json!({"layers": layers, "input_layers": inputs, "output_layers": outputs});
    json!({"class_name": "Functional", "config": config})
}

/// Layers that read one another, from an input like `x`. They are named `1`, `2` and so on.
fn chain(x: &NdArray, steps: &[(&str, Json)]) -> Json {
    let dtype = if x.dtype() == DType::U8 { "uint8" } else { "float32" };
    let mut layers = vec![input("0", dtype, json!(x.shape()))];
    for (at, (class, config)) in steps.iter().enumerate() {
        layers.push(layer(class, &(at + 1).to_string(), config.clone(), tensor(&at.to_string())));
    }
    functional(layers.into(), json!(["0", 0, 0]), json!([steps.len().to_string(), 0, 0]))
}

fn run(json: &Json, version: Option<&str>, x: &NdArray) -> Result<NdArray> {
    let loader = version.into_iter().fold(Loader::new(), Loader::saved_by);
    let model = loader.read(json.to_string().as_bytes())?;
    Ok(model.prepare(model.inputs(), model.outputs())?.run([x.clone()])?.remove(0))
}

fn masked_mean(middle: (&str, Json)) -> (Json, NdArray) {
    let x = array![[[4f32], [0.0]]];
    (chain(&x, &[("Masking", json!({})), middle, ("GlobalAveragePooling1D", json!({}))]), x)
}

#[test]
fn the_function_relu_drops_the_mask_that_the_layer_keeps() {
    let (mut json, x) = masked_mean(("ReLU", json!({})));
    assert_eq!(run(&json, None, &x).unwrap(), array![[4f32]]);
    json["config"]["layers"][2]["module"] = "keras.src.activations.activations".into();
    assert_eq!(run(&json, None, &x).unwrap(), array![[2f32]]);
}

#[test]
fn a_result_that_depends_on_the_release_needs_it_named() {
    let inner = json!({"module": "keras.layers", "class_name": "Identity", "config": {}});
    let (json, x) = masked_mean(("TimeDistributed", json!({"layer": inner})));
    let error = run(&json, None, &x).unwrap_err().to_string();
    assert!(error.ends_with("with the option saved_by"), "{error}");
    assert_eq!(run(&json, Some("3.15.1"), &x).unwrap(), array![[4f32]]);
    assert_eq!(run(&json, Some("3.16"), &x).unwrap(), array![[2f32]]);
    let error = run(&json, Some("2.15"), &x).unwrap_err();
    assert_eq!(error.to_string(), "it was saved by Keras 3, not by 2.15");

    // Nothing reads the mask of this one.
    let model = Model::read(json.to_string().as_bytes()).unwrap();
    assert_eq!(model.prepare(["0"], ["2"]).unwrap().run([x.clone()]).unwrap(), [x]);
}

#[test]
fn pixels_stay_integers_where_they_do_in_keras() {
    let x = array![0u8, 3, 201, 255].reshape([1, 2, 2, 1]).unwrap();
    let gives = |steps: &[_], version| run(&chain(&x, steps), Some(version), &x).unwrap();
    assert_close(
        &gives(&[("RandomFlip", json!({}))], "3.16"),
        &x.cast(DType::F32).unwrap(),
        "flip",
    );
    assert_close(&gives(&[("RandomBrightness", json!({}))], "3.16"), &x, "brightness");

    let start = |y: NdArray| Vec::from_iter(y.iter::<u8>().unwrap().take(5));
    let resizing = ("Resizing", json!({"height": 3, "width": 3, "interpolation": "bilinear"}));
    let resizing = [("ZeroPadding2D", json!({"padding": 0})), resizing];
    assert_eq!(start(gives(&resizing, "3.5")), [0, 1, 3, 100, 114]);
    assert_eq!(start(gives(&resizing, "3.6")), [0, 2, 3, 100, 115]);
    let upsampling = [("UpSampling2D", json!({"size": 2, "interpolation": "bilinear"}))];
    assert_eq!(start(gives(&upsampling, "3.5")), [0, 0, 2, 3, 50]);
    assert_eq!(start(gives(&upsampling, "3.16")), [0, 1, 2, 3, 50]);
}

#[test]
fn dicts_go_by_their_keys() {
    let row = |name| input(name, "float32", json!([null, 1]));
    let difference = layer("Subtract", "d", json!({}), json!([tensor("left"), tensor("right")]));
    let inner = functional(
        json!([row("left"), row("right"), difference]),
        json!({"right": ["left", 0, 0], "left": ["right", 0, 0]}),
        json!(["d", 0, 0]),
    );
    let given = json!({"right": tensor("u"), "left": tensor("v")});
    let outer = functional(
        json!([row("u"), row("v"), layer("Functional", "inner", inner["config"].clone(), given)]),
        json!({"title": ["u", 0, 0], "u": ["v", 0, 0]}),
        json!({"price": ["inner", 0, 0], "u": ["u", 0, 0]}),
    );
    let model = Model::read(outer.to_string().as_bytes()).unwrap();
    assert_eq!([model.inputs(), model.outputs()], [["title", "u"], ["price", "u:0"]]);
    let program = model.prepare(["u", "title"], model.outputs()).unwrap();
    let results = program.run([array![[2f32]], array![[7f32]]]).unwrap();
    assert_eq!(results, [array![[5f32]], array![[7f32]]]);
    let error = model.prepare(["u"], ["price"]).unwrap_err();
    assert_eq!(error.to_string(), r#"the input "title" is needed, but not fed"#);
}

#[test]
fn the_users_code_is_refused_whatever_its_name() {
    let fault = |json: &Json| refusal(json.to_string().as_bytes());
    let (mut json, x) = masked_mean(("ReLU", json!({})));
    json["config"]["layers"][2]["module"] = Json::Null;
    json["config"]["layers"][2]["registered_name"] = "ReLU".into();
    let expected = "it is the user's own class, whose code is not in the file";
    assert_eq!(fault(&json), format!(r#"layer "2" (ReLU): {expected}"#));

    let gelu = json!({"module": null, "class_name": "function", "config": "gelu"});
    let error = fault(&chain(&x, &[("Activation", json!({"activation": gelu}))]));
    assert!(error.contains(r#""gelu" is the user's own function"#), "{error}");
}

#[test]
fn a_model_of_text_opens_and_is_refused_by_its_layer() {
    let mut json = chain(&array![[0f32]], &[("TextVectorization", json!({}))]);
    json["config"]["layers"][0]["config"]["dtype"] = "string".into();
    let model = Model::read(json.to_string().as_bytes()).unwrap();
    assert_eq!(
        model.fault(),
        Some(r#"layer "1" (TextVectorization): this class is not supported"#)
    );
}

#[test]
fn operators_take_their_settings() {
    let x = array![[-2f32, 3.0]];
    let operator = |class, config| {
        let mut json = chain(&x, &[(class, config)]);
        json["config"]["layers"][1]["module"] = "keras.src.ops.nn".into();
        run(&json, None, &x)
    };
    let expected = array![[2.0 * (-1f32).exp_m1(), 3.0]];
    assert_close(&operator("Celu", json!({"alpha": 2.0})).unwrap(), &expected, "celu");
    let add = |format| json!({"function": "nn.bias_add", "bias": [1, 2], "data_format": format});
    assert_eq!(operator("TFOpLambda", add("NHWC")).unwrap(), array![[-1f32, 5.0]]);
    assert!(operator("TFOpLambda", add("NCHW")).unwrap_err().to_string().contains("NCHW"));
}

#[test]
fn a_centre_crop_leaves_the_odd_cell_at_the_end() {
    let x = array![0f32, 1.0, 2.0, 3.0, 4.0].reshape([1, 1, 5, 1]).unwrap();
    let crop =
        |width| run(&chain(&x, &[("CenterCrop", json!({"height": 1, "width": width}))]), None, &x);
    assert_eq!(crop(2).unwrap(), array![1f32, 2.0].reshape([1, 1, 2, 1]).unwrap());
    assert!(crop(6).unwrap_err().to_string().contains("enlarging a width of 5 to 6"));
}
