//! Hostile and damaged files give errors.

use nd_io::zip::Archive;
use nd_keras::Model;
use serde_json::{Value as Json, json};

use crate::{bytes, cases, refusal};

/// A functional model of Keras 2 with the input `x`. Its output is call `last` of its last layer.
fn functional(layers: Vec<Json>, last: usize) -> Json {
    let input = json!({"class_name": "InputLayer", "name": "x", "config": {"batch_input_shape": [null, 2]}});
    let output = json!([[layers.last().unwrap()["name"], last, 0]]);
    let config = json!({"layers": ([vec![input], layers].concat()), "input_layers": [["x", 0, 0]], "output_layers": output});
    json!({"class_name": "Model", "name": "inner", "keras_version": "2.2.4", "config": config})
}

fn layer(class: &str, name: &str, config: Json, source: &str) -> Json {
    json!({"class_name": class, "name": name, "config": config, "inbound_nodes": [[[source, 0, 0]]]})
}

#[track_caller]
fn assert_refused(model: Json, words: &str) {
    let error = refusal(model.to_string().as_bytes());
    assert!(error.contains(words), "{error}");
}

#[test]
fn models_that_double_at_each_level_are_refused() {
    let twice = |mut model: Json, _| {
        model["inbound_nodes"] = json!([[["x", 0, 0]], [["inner", 1, 0]]]);
        functional(vec![model], 2)
    };
    let innermost = functional(vec![layer("ReLU", "relu", json!({}), "x")], 0);
    assert_refused((0..35).fold(innermost.clone(), twice), "far more than its file describes");
    assert_refused((0..50).fold(innermost, twice), "recursion limit");

    let wrap = |inner, _| json!({"class_name": "Bidirectional", "config": {"layer": inner}});
    let wrapped = (0..40).fold(json!({"class_name": "LSTM", "config": {}}), wrap);
    assert_refused(
        json!({"class_name": "Sequential", "config": [wrapped]}),
        "wraps another Bidirectional",
    );
}

#[test]
fn wiring_must_make_sense() {
    let relu = |name, source| layer("ReLU", name, json!({}), source);
    assert_refused(functional(vec![relu("a", "b"), relu("b", "a")], 0), "in a cycle");
    assert_refused(functional(vec![relu("a", "a")], 0), "in a cycle");
    assert_refused(functional(vec![relu("a", "nowhere")], 0), r#"call 0 of "nowhere""#);
    assert_refused(functional(vec![relu("a", "x"), relu("a", "x")], 0), "two layers are named");
    assert_refused(json!({"class_name": "Mine", "config": {}}), "whose code is not in the file");
    assert_refused(
        json!({"class_name": "Model", "config": {}, "keras_version": "4.0"}),
        "only 1, 2 and 3",
    );
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let name = |index: usize| if index == 0 { "x".into() } else { format!("layer{index}") };
    let layers = (1..20_000).map(|it| layer("Dropout", &name(it), json!({}), &name(it - 1)));
    let model = Model::read(functional(layers.collect(), 0).to_string().as_bytes()).unwrap();
    assert_eq!(model.tensor("layer19999").unwrap().to_string(), "f32 [?, 2]");
}

#[test]
fn a_huge_result_is_refused_before_it_is_made() {
    let repeated = layer("RepeatVector", "many", json!({"n": 4_000_000_000u32}), "x");
    let json = functional(vec![repeated, layer("ReLU", "relu", json!({}), "many")], 0);
    let model = Model::read(json.to_string().as_bytes()).unwrap();
    let error = model.prepare(["x"], ["relu"]).unwrap().run([nd_ops::array![[1f32, 2.0]]]);
    assert_eq!(error.unwrap_err().kind(), nd_core::ErrorKind::Limit);
}

#[test]
fn files_that_are_cut_short_are_refused() {
    for form in ["h5", "keras", "json"] {
        let file = bytes(&format!("2.15.0-tensorflow/sequential/model.{form}"));
        for len in (0..file.len()).step_by(file.len() / 16) {
            assert!(Model::read(&file[..len]).is_err(), "{len} bytes of {form}");
        }
    }
}

/// The pointer of every value within `json`.
fn pointers(json: &Json, path: String, found: &mut Vec<String>) {
    let items =
        json.as_array().into_iter().flatten().enumerate().map(|(at, it)| (at.to_string(), it));
    let fields = json.as_object().into_iter().flatten().map(|(key, it)| (key.clone(), it));
    for (key, inner) in items.chain(fields).filter(|it| !it.0.ends_with("izer") && it.0 != "dtype")
    {
        pointers(inner, format!("{path}/{key}"), found);
    }
    found.push(path);
}

/// `ND4RS_MUTATIONS` sets how many are tried for each architecture.
#[test]
fn no_change_of_a_setting_panics() {
    let odd = json!([
        0,
        -1,
        1,
        3,
        4_294_967_295u32,
        i64::MIN,
        1e300,
        null,
        true,
        "",
        [],
        [0],
        [[]],
        [-9, 9],
        {}
    ]);
    let count = std::env::var("ND4RS_MUTATIONS").map_or(20, |it| it.parse().unwrap());
    let (odd, mut outcomes, mut random) = (odd.as_array().unwrap(), [0; 2], 1usize);
    for name in cases().names().filter(|it| it.ends_with(".keras")) {
        let config = Archive::new(std::io::Cursor::new(bytes(name))).unwrap().bytes("config.json");
        let (whole, mut all) = (serde_json::from_slice(&config.unwrap()).unwrap(), Vec::new());
        pointers(&whole, String::new(), &mut all);
        for _ in 0..count {
            random = random.wrapping_mul(48_271) % 0x7fff_ffff;
            let mut json: Json = whole.clone();
            *json.pointer_mut(&all[random % all.len()]).unwrap() =
                odd[random / 9973 % odd.len()].clone();
            let model = Model::read(json.to_string().as_bytes());
            outcomes[usize::from(model.is_ok_and(|it| it.fault().is_none()))] += 1;
        }
    }
    assert!(outcomes.iter().all(|&it| it > 4 * count), "refused and accepted: {outcomes:?}");
}
