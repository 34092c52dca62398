//! Java object streams, label names, and models that were saved as two files.

use std::fs;
use std::io::{Cursor, Write};

use nd4rs::data::DataSet;
use nd4rs::io::zip::Archive;
use nd4rs::{Buffer, HostArray, NdArray, array};

use crate::support::{Folder, fixture};

/// With these other forms of M2.1's models, each under its file name.
fn with_forms(names: &[&str]) -> Folder {
    let folder = Folder::with(&["nd4j-M2.1/objects/application.ser"]);
    let forms =
        Archive::open(fixture("models/forms/M2.1.zip")).unwrap().bytes("forms.zip").unwrap();
    let mut forms = Archive::new(Cursor::new(forms)).unwrap();
    for name in names {
        let path = folder.path(name.trim_start_matches("bundles/"));
        fs::write(path, forms.bytes(name).unwrap()).unwrap();
    }
    folder
}

fn names(names: [&str; 2]) -> NdArray {
    HostArray::from(Buffer::from_strings(names)).into()
}

#[test]
fn objects_are_listed_and_converted() {
    let folder = with_forms(&["bundles/agent.ser"]);
    insta::assert_snapshot!(folder.session(&[
        "info application.ser",
        "show application.ser ragged/1",
        "convert application.ser all.npz --dtype f64",
        "convert application.ser application.ser --to npz",
        "info agent.ser",
        "run agent.ser agent.ser",
        "convert agent.ser target.zip",
        "convert agent.ser target.zip --network target",
        "diff target.zip agent.ser --network target",
    ]));
    assert_eq!(
        NdArray::load_entry(folder.path("all.npz"), "words").unwrap(),
        names(["cat", "naïve 🐈"])
    );
}

#[test]
fn a_serialized_network_runs_with_what_lies_beside_it() {
    let folder =
        with_forms(&["bundles/classifier.ser", "bundles/input.bin", "bundles/classifier.bin"]);
    insta::assert_snapshot!(folder.session(&[
        "info classifier.ser",
        "run classifier.ser input.bin",
        "run classifier.ser input.bin --normalize --top 1",
        "convert classifier.ser all.npz",
        "show all.npz objects/labels",
        "convert classifier.ser all.safetensors",
        "info all.safetensors",
        "show classifier.ser scaler/mean",
    ]));
    folder.ok("convert classifier.ser model.zip");
    folder.ok("diff model.zip all.npz");
    let piped =
        folder.pipe(&folder.bytes("classifier.ser"), "run - input.bin --normalize -o out.npy");
    assert_eq!(piped.code, 0, "{piped}");
    folder.ok("diff out.npy classifier.bin --atol 1e-9");
}

#[test]
fn a_pair_is_a_model_for_every_command() {
    let folder = with_forms(&["mlp.yaml"]);
    let zip = Archive::open(fixture("models/M2.1.zip")).unwrap().bytes("mlp.zip").unwrap();
    let mut zip = Archive::new(Cursor::new(zip)).unwrap();
    for entry in ["configuration.json", "coefficients.bin", "test/input_0", "test/output_0"] {
        fs::write(folder.path(entry.trim_start_matches("test/")), zip.bytes(entry).unwrap())
            .unwrap();
    }
    insta::assert_snapshot!(folder.session(&[
        "info mlp.yaml",
        "info mlp.yaml configuration.json coefficients.bin --weights coefficients.bin",
        "run mlp.yaml input_0",
        "run mlp.yaml input_0 --weights output_0",
        "show configuration.json 2_b --weights coefficients.bin",
        "convert mlp.yaml coefficients.bin --weights coefficients.bin --to zip",
        "convert mlp.yaml mlp.yaml --weights coefficients.bin --to zip",
        "convert mlp.yaml model.zip --weights coefficients.bin",
        "run model.zip input_0 --weights coefficients.bin",
        "diff configuration.json model.zip --weights coefficients.bin",
    ]));
    folder.ok("stats mlp.yaml --weights coefficients.bin");
    for model in ["model.zip", "mlp.yaml --weights coefficients.bin"] {
        folder.ok(&format!("run {model} input_0 -o out.npy"));
        folder.ok("diff out.npy output_0 --atol 1e-6");
    }
}

#[test]
fn label_names_stay_with_their_data_set() {
    let folder = Folder::with(&[
        "nd4j-M2.1/dataset/label-names.bin",
        "nd4j-0.9.1/objects/dataset-label-names.ser",
    ]);
    for via in ["again.bin", "via.npz", "via.zip", "via.safetensors"] {
        folder.ok(&format!("convert label-names.bin {via}"));
        folder.ok(&format!("convert {via} back.bin"));
        assert!(folder.bytes("back.bin") == folder.bytes("label-names.bin"), "{via}");
    }
    insta::assert_snapshot!(folder.session(&[
        "info dataset-label-names.ser",
        "convert dataset-label-names.ser half.bin --dtype f16 --slice :2",
        "show half.bin",
        "convert half.bin column.npz --slice :,0",
        "convert half.bin arrays.bin --to binary",
        "convert dataset-label-names.ser dataset-label-names.ser --to dataset",
    ]));
}

#[test]
fn label_names_name_and_order_the_classes() {
    let folder = with_forms(&[
        "bundles/agent.ser",
        "bundles/classifier.ser",
        "bundles/input.bin",
        "bundles/target.bin",
    ]);
    let [input, scores] =
        ["input.bin", "target.bin"].map(|it| NdArray::load(folder.path(it)).unwrap());
    // The labels are what DL4J predicted, so every example is right if the columns go by name.
    let labels = scores.argmax(1).unwrap().expand_dims(1).unwrap().equal(array![0, 1]).unwrap();
    let labels = labels.cast(nd4rs::DType::F32).unwrap();
    fs::create_dir(folder.path("sets")).unwrap();
    for (file, order, own) in
        [("sets/0.bin", [0, 1], ["no", "yes"]), ("sets/1.bin", [1, 0], ["yes", "no"])]
    {
        let mut data = DataSet::new(input.clone(), labels.take(order, 1).unwrap());
        data.label_names = Some(names(own));
        data.range(0..4).unwrap().save(folder.path(file)).unwrap();
    }
    let line = "evaluate agent.ser --network target --task classification --data sets --json";
    let report: serde_json::Value = serde_json::from_slice(&folder.ok(line)).unwrap();
    assert_eq!(report["accuracy"], 1.0, "{report}");
    let session = folder.session(&[
        "run agent.ser sets/0.bin --network target --top 1",
        "evaluate agent.ser --network target --task classification --data sets",
        "evaluate agent.ser --network target --data sets --class-names yes,maybe",
    ]);
    insta::assert_snapshot!(session.replace(r"sets\", "sets/"));
}

#[test]
fn a_list_of_data_sets_is_scored_whole() {
    let folder = with_forms(&["bundles/classifier.ser"]);
    fs::copy(fixture("nd4j-beta3/objects/datasets.ser"), folder.path("list.ser")).unwrap();
    let rows = folder.ok("run classifier.ser list.ser --no-normalize --to csv");
    assert_eq!(String::from_utf8(rows).unwrap().lines().count(), 8);
}

#[test]
fn what_follows_a_normalizer_is_not_lost() {
    let folder = with_forms(&["mlp.ser"]);
    let normalizer = fs::read(fixture("nd4j-M2.1/normalizer/standardize-table.ser")).unwrap();
    for name in ["mlp.ser", "application.ser"] {
        fs::write(folder.path(name), [&normalizer[..], &folder.bytes(name)].concat()).unwrap();
    }
    assert!(
        String::from_utf8(folder.ok("info mlp.ser")).unwrap().contains("normalizer: STANDARDIZE")
    );
    folder.ok("convert application.ser all.npz");
    for entry in ["0/mean", "1/bias"] {
        NdArray::load_entry(folder.path("all.npz"), entry).unwrap();
    }
}

#[test]
fn a_gzipped_network_is_a_model() {
    let folder = with_forms(&["mlp.ser"]);
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&folder.bytes("mlp.ser")).unwrap();
    fs::write(folder.path("mlp.ser.gz"), packed.finish().unwrap()).unwrap();
    assert_eq!(folder.pipe(&folder.bytes("mlp.ser.gz"), "convert - piped.zip").code, 0);
    for file in ["mlp.ser.gz", "piped.zip"] {
        assert!(
            folder.ok(&format!("diff {file} mlp.ser")).starts_with(b"configuration.json: equal")
        );
    }
}
