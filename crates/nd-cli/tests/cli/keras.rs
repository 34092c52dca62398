//! The commands on Keras's models.

use std::fs;

use nd4rs::io::zip::Archive;
use nd4rs::{NdArray, array, s};

use crate::support::{Folder, fixture};

/// The folder of jobs, with the models of flowers and these entries of the cases under their new names.
fn folder(entries: &[(&str, &str)]) -> Folder {
    let (folder, mut cases) =
        (Folder::like("jobs"), Archive::open(fixture("keras/cases.zip")).unwrap());
    for name in ["flowers.keras", "flowers.json", "flowers.weights.h5"] {
        fs::copy(fixture("keras").join(name), folder.path(name)).unwrap();
    }
    for (entry, name) in entries {
        fs::write(folder.path(name), cases.bytes(entry).unwrap()).unwrap();
    }
    folder
}

fn largest_difference(a: &NdArray, b: &NdArray) -> f32 {
    assert_eq!(a.shape(), b.shape());
    (a - b).norm_max(..).unwrap().item().unwrap()
}

#[test]
fn each_form_gives_what_keras_gave() {
    let case =
        ["model.h5", "inputs.npz", "outputs.npz"].map(|it| (format!("examples/flowers/{it}"), it));
    let folder = folder(&case.each_ref().map(|(entry, name)| (&**entry, *name)));
    let expected = NdArray::load(folder.path("outputs.npz")).unwrap();
    let check = |what| {
        let scores = NdArray::load(folder.path("scores.npy")).unwrap();
        assert!(largest_difference(&scores, &expected) < 1e-6, "{what}");
        fs::remove_file(folder.path("scores.npy")).unwrap();
    };
    for (file, flags) in
        [("model.h5", ""), ("flowers.keras", ""), ("flowers.json", " --weights flowers.weights.h5")]
    {
        folder.ok(&format!("run {file} --input inputs.npz --output scores.npy{flags}"));
        check(file);
        let piped = folder.pipe(
            &folder.bytes(file),
            &format!("run - --input inputs.npz --output scores.npy{flags}"),
        );
        assert_eq!(piped.code, 0, "{piped}");
        check(file);
    }
}

#[test]
fn models_are_described_scored_and_refused() {
    let folder = folder(&[("refused/unsupported.keras", "odd.keras")]);
    folder.save("x.npy", array![[[1f32, 2.0]]].tile([1, 4, 1]).unwrap());
    folder.write("one.csv", "3.8,1.4,2.5,3.2\n");
    let json: serde_json::Value =
        serde_json::from_slice(&folder.ok("info flowers.keras --json")).unwrap();
    assert_eq!(json["model"]["layers"][2]["parameters"], 15);
    assert_eq!(json["output_shapes"], serde_json::json!([[null, 3]]));
    insta::assert_snapshot!(folder.session(&[
        "info flowers.keras",
        "info flowers.json",
        "info flowers.keras flowers.json flowers.weights.h5 odd.keras",
        "run flowers.keras --input one.csv --top 2 --class-names aster,daisy,poppy",
        "run flowers.keras --input one.csv --fetch scaled",
        "evaluate flowers.keras --data flowers.csv --label species",
        "run flowers.json --input one.csv",
        "run flowers.weights.h5 --input one.csv",
        "run odd.keras --input x.npy --fetch odd",
        "convert flowers.keras weights.npz",
    ]));
}

#[test]
fn pictures_come_red_first_with_their_channels_last() {
    let folder = folder(&[("examples/colours/model.keras", "mean.keras")]);
    let red = array![200u8, 100, 0].broadcast_to([5, 5, 3]).unwrap();
    folder.save("red.npy", red);
    folder.ok("convert red.npy red.png");
    folder.ok("run mean.keras --input red.png --output mean.npy");
    assert_eq!(NdArray::load(folder.path("mean.npy")).unwrap(), array![[200f32, 100.0, 0.0]]);

    for (colors, pixel) in [("", [0f32, 100.0, 200.0]), (" --colors rgb", [200.0, 100.0, 0.0])] {
        folder.ok(&format!("run mean.keras -i red.png -o mean.npy --normalizer vgg16{colors}"));
        let expected = array![[pixel[0] - 103.939, pixel[1] - 116.779, pixel[2] - 123.68]];
        let mean = NdArray::load(folder.path("mean.npy")).unwrap();
        assert!(largest_difference(&mean, &expected) < 1e-4, "{mean}");
    }
}

/// A `Sequential` of Keras 3 with one layer on pictures of any size.
fn of_pictures(dtype: &str, class: &str, config: &str) -> String {
    format!(
        r#"{{"class_name": "Sequential", "config": [
        {{"class_name": "InputLayer", "config": {{"name": "x", "batch_shape": [null, null, null, 3], "dtype": "{dtype}"}}}},
        {{"module": "keras.layers", "class_name": "{class}", "config": {config}}}]}}"#
    )
}

#[test]
fn only_a_model_that_does_not_scale_its_pixels_gets_advice() {
    let folder = folder(&[]);
    folder.save("red.npy", array![200u8, 100, 0].broadcast_to([5, 5, 3]).unwrap());
    folder.ok("convert red.npy red.png");
    for (class, is_advised) in [("Rescaling", false), ("ReLU", true)] {
        let config = if is_advised { "{}" } else { r#"{"scale": 0.5}"# };
        folder.write("m.json", &of_pictures("float32", class, config));
        let told = folder.pipe(b"", "run m.json -i red.png -o y.npy");
        assert_eq!((told.code, told.to_string().contains("0..1")), (0, is_advised), "{told}");
    }
}

#[test]
fn what_would_go_wrong_is_refused() {
    let folder = folder(&[("examples/flowers/model.h5", "whole.h5")]);
    let resizing = r#"{"height": 2, "width": 2, "interpolation": "bilinear"}"#;
    folder.write("u8.json", &of_pictures("uint8", "Resizing", resizing));
    folder.write("pool.json", &of_pictures("float32", "Reshape", r#"{"target_shape": [12]}"#));
    fs::write(folder.path("cut.h5"), &folder.bytes("whole.h5")[..3000]).unwrap();
    fs::create_dir(folder.path("saved")).unwrap();
    folder.write("saved/saved_model.pb", "");
    folder.ok("convert u8.json a.onnx --saved-by 3.16");
    folder.ok("convert pool.json a.onnx --input-shape x=1,2,2,3");
    for (line, reason) in [
        ("convert u8.json a.onnx", "3.16 for Keras"),
        ("convert u8.json a.onnx --saved-by 3.16 --normalizer 0..1", "\"x\" is of u8"),
        ("convert pool.json a.onnx --input-shape x=1,7,7,3", "which it cannot take"),
        ("run flowers.keras -i flowers.csv --saved-by 3.3", "saved by Keras 3.16.0"),
        ("run cut.h5 -i flowers.csv", "is cut short"),
        ("run saved -i flowers.csv", "this is a SavedModel"),
    ] {
        let message = folder.fails(line);
        assert!(message.contains(reason), "{line}: {message}");
    }
}

#[test]
fn each_table_is_a_sequence_with_its_steps_first() {
    let folder = folder(&[("examples/waves/model.keras", "waves.keras")]);
    folder.ok("run waves.keras --input waves --output all.npy");
    // The first has two steps, and others have more.
    folder.save("first.npy", array![[[-1.3f32, -0.8], [1.4, 0.4]]]);
    folder.ok("run waves.keras --input first.npy --output alone.npy");
    let [all, alone] =
        ["all.npy", "alone.npy"].map(|name| NdArray::load(folder.path(name)).unwrap());
    assert_eq!(all.shape(), [12, 2]);
    assert!(largest_difference(&all.slice(s![..1]).unwrap(), &alone) < 1e-6);
}

#[test]
fn padding_is_refused_by_a_model_that_makes_no_masks() {
    let folder = folder(&[("examples/waves/model.keras", "waves.keras")]);
    for (last, code) in [(1.0f32, 0), (0.0, 2)] {
        let features = array![[[-1.3f32, -0.8], [0.0, 0.0]]];
        let arrays = [("features", features), ("features_mask", array![[1.0f32, last]])];
        nd4rs::io::save_all(folder.path("set.bin"), arrays).unwrap();
        let outcome = folder.run("run waves.keras -i set.bin");
        assert_eq!((outcome.code, outcome.stderr.contains("padding")), (code, code != 0));
    }
}

/// A `Sequential` of Keras 3 with these layers, on one sequence of single numbers.
fn of_steps(layers: &[(&str, &str)]) -> String {
    let input = ("InputLayer", r#""batch_shape": [1, null, 1]"#);
    let layer = |(class, settings): &(&str, &str)| {
        format!(
            r#"{{"module": "keras.layers", "class_name": "{class}", "config": {{"name": "{class}", {settings}}}}}"#
        )
    };
    let layers = Vec::from_iter([&input].into_iter().chain(layers).map(layer));
    format!(r#"{{"class_name": "Sequential", "config": [{}]}}"#, layers.join(","))
}

#[test]
fn padding_must_have_the_value_that_the_model_masks() {
    let folder = Folder::with(&[]);
    let mean = ("GlobalAveragePooling1D", r#""keepdims": false"#);
    folder.write("mean.json", &of_steps(&[("Masking", r#""mask_value": -1.0"#), mean]));
    let run = |padding: f32| {
        let features = array![[[2.0f32], [4.0], [padding]]];
        let arrays = [("features", features), ("features_mask", array![[1.0f32, 1.0, 0.0]])];
        nd4rs::io::save_all(folder.path("set.bin"), arrays).unwrap();
        folder.run("run mean.json --saved-by 3.16 -i set.bin -o y.npy")
    };
    let (wrong, right) = (run(0.0), run(-1.0));
    assert!(wrong.stderr.contains("it is not the mask value -1"), "{wrong}");
    assert_eq!(right.code, 0, "{right}");
    assert_eq!(NdArray::load(folder.path("y.npy")).unwrap(), array![[3.0f32]]);
}

#[test]
fn a_nested_model_must_mask_its_input_as_it_comes() {
    let folder = Folder::with(&[]);
    let features = array![[[2.0f32], [4.0], [0.0]]];
    let arrays = [("features", features), ("features_mask", array![[1.0f32, 1.0, 0.0]])];
    nd4rs::io::save_all(folder.path("set.bin"), arrays).unwrap();
    let layers = [
        ("Rescaling", r#""scale": 1.0, "offset": 1.0"#),
        ("Masking", r#""mask_value": 0.0"#),
        ("GlobalAveragePooling1D", r#""keepdims": false"#),
    ];
    for (start, code) in [(0, 2), (1, 0)] {
        let inner: serde_json::Value = serde_json::from_str(&of_steps(&layers[start..])).unwrap();
        let nested = format!(r#""layers": {}"#, inner["config"]);
        folder.write("nested.json", &of_steps(&[("Sequential", &nested)]));
        let outcome = folder.run("run nested.json --saved-by 3.16 -i set.bin");
        let is_refused = outcome.stderr.contains("padding");
        assert_eq!((outcome.code, is_refused), (code, code != 0), "{outcome}");
    }
}

#[test]
fn a_stateful_model_refuses_several_files() {
    let folder = Folder::with(&[]);
    folder.write("rnn.json", &of_steps(&[("SimpleRNN", r#""units": 1, "stateful": true"#)]));
    fs::create_dir(folder.path("steps")).unwrap();
    ["steps/0.npy", "steps/1.npy"].iter().for_each(|it| folder.save(it, array![[[1.0f32]]]));
    let message = folder.fails("run rnn.json --saved-by 3.16 -i steps -o y.npy");
    assert!(message.contains("join them in one array"), "{message}");
}

#[test]
fn a_stateful_layer_is_exported_only_without_a_mask() {
    let folder = folder(&[("3.16.0-tensorflow/masks/model.keras", "masks.keras")]);
    let json = Archive::open(folder.path("masks.keras")).unwrap().bytes("config.json").unwrap();
    let json = String::from_utf8(json).unwrap().replace(r#"ful": false"#, r#"ful": true"#);
    let json = json.replace(r#"batch_shape": [null"#, r#"batch_shape": [2"#);
    let export = "convert rnn.json rnn.onnx --weights masks.keras --fetch lstm";
    folder.write("rnn.json", &json);
    assert!(folder.fails(export).contains("only one batch"));
    folder.write("rnn.json", &json.replace(r#"mask_zero": true"#, r#"mask_zero": false"#));
    folder.ok(export);
}

#[test]
fn results_with_their_steps_first_are_padded() {
    let folder = Folder::with(&[]);
    folder.write("relu.json", &of_steps(&[("ReLU", r#""threshold": 0.0"#)]));
    fs::create_dir(folder.path("steps")).unwrap();
    folder.write("steps/0.csv", "1.5\n-2.5\n");
    folder.write("steps/1.csv", "3.5\n4.5\n5.5\n");
    folder.ok("run relu.json --saved-by 3.16 -i steps -o y.npy");
    let joined = NdArray::load(folder.path("y.npy")).unwrap();
    assert_eq!(joined.shape(), [2, 3, 1]);
    assert_eq!(format!("{:?}", joined.to_vec::<f32>().unwrap()), "[1.5, 0.0, NaN, 3.5, 4.5, 5.5]");
}
