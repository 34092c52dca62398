//! Parameters, the normalizer, the updater's state, and Java objects.

use std::fs;

use nd_core::{DType, ErrorKind, s};
use nd_dl4j::{Loader, Model};
use nd_ops::NdArray;

use crate::case::{Case, assert_close, distance, errors, fixture};

/// How a serialized `java.lang.String` of one letter begins and ends.
const JAVA_OBJECT: &[u8] = b"\xac\xed\x00\x05\x74\x00\x01x";

#[test]
fn parameters_are_views_in_the_order_of_storage() {
    let saved = Case::new("lenet").open().unwrap();
    let listed: Vec<_> =
        saved.parameters().map(|(name, array)| format!("{name} {:?}", array.shape())).collect();
    let expected = [
        "0_b [3]",
        "0_W [3, 1, 3, 3]",
        "2_b [4]",
        "2_W [4, 3, 2, 2]",
        "3_W [24, 5]",
        "3_b [5]",
        "4_W [5, 3]",
        "4_b [3]",
    ];
    assert_eq!(listed, expected);
    let start = |array: &NdArray| array.as_slice::<f64>().unwrap().as_ptr();
    assert_eq!(
        start(saved.parameter("0_W").unwrap()),
        start(&saved.coefficients().slice(s![3..]).unwrap())
    );
    assert_eq!(saved.parameter("1_W").unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn results_have_the_models_dtype() {
    for (name, dtype) in
        [("mlp", DType::F64), ("dtype-float", DType::F32), ("dtype-half", DType::F16)]
    {
        assert_eq!(Case::new(name).run().unwrap()[0].dtype(), dtype);
    }
}

#[test]
fn the_normalizer_is_for_the_caller_to_apply() {
    let model = Model::load(fixture("digits/lenet.zip")).unwrap();
    let [images, scores] = ["images", "scores"]
        .map(|name| NdArray::load(fixture(&format!("digits/{name}.bin"))).unwrap());
    let scaled = model.saved().normalizer().unwrap().unwrap().transform_features(&images).unwrap();
    assert_close(&model.output(scaled).unwrap(), &scores);
    assert!(distance(&model.output(images).unwrap(), &scores) > 1e-4);
    assert!(Case::new("mlp").open().unwrap().normalizer().unwrap().is_none());
}

#[test]
fn updater_state_is_read_when_it_is_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("snake.zip");
    fs::copy(fixture("custom/snake.zip"), &path).unwrap();
    let saved = Loader::new().load_saved(&path).unwrap();
    // Adam has two moments for each of 40 parameters, which the Java program numbered.
    assert_eq!(
        saved.updater_state().unwrap().unwrap().to_vec::<f64>().unwrap(),
        Vec::from_iter((0..80).map(f64::from))
    );
    assert_eq!((saved.config().iterations, saved.config().epochs), (30, 2));

    fs::copy(fixture("digits/lenet.zip"), &path).unwrap();
    assert!(saved.updater_state().unwrap_err().to_string().contains("the file has changed"));
    assert!(Loader::new().load_saved(&path).unwrap().updater_state().unwrap().is_none());
}

#[test]
fn java_objects_are_skipped_with_a_notice() {
    let entries = ["updater.bin", "preprocessor.bin", "objects/labels", "normalizer.bin"];
    let case =
        entries.iter().fold(Case::new("mlp"), |case, entry| case.with(entry, Some(JAVA_OBJECT)));
    assert_close(&case.run().unwrap()[0], &case.outputs()[0]);
    let saved = case.open().unwrap();
    let skipped = saved.notices().iter().map(|notice| notice.split(':').next().unwrap());
    let expected = ["updater.bin", "preprocessor.bin", "normalizer.bin"];
    assert_eq!(Vec::from_iter(skipped), expected.map(|entry| format!("skipped {entry}")));
    assert_eq!(saved.normalizer().unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn an_early_preprocessor_is_the_normalizer() {
    let mut early = nd_io::zip::Archive::open(fixture("forms/early-0.6.0.zip")).unwrap();
    let bytes = early.bytes("test/standardize.ser").unwrap();
    let with = |bytes| Case::new("mlp").with("preprocessor.bin", Some(bytes)).open().unwrap();
    let expected = nd_io::Reader::new(&bytes[..]).normalizer().unwrap().into();
    assert_eq!(with(&bytes).normalizer().unwrap(), Some(&expected));
    assert!(with(JAVA_OBJECT).normalizer().is_err());
}

#[test]
fn an_unknown_layer_is_named_and_its_weights_still_come_out() {
    let path = fixture("custom/snake.zip");
    let message = Model::load(&path).unwrap_err().to_string();
    assert!(
        message.ends_with(
            "layer 1 (Snake): the class Snake is not built in; supply it as a CustomLayer"
        ),
        "{message}"
    );

    let saved = Loader::new().load_saved(path).unwrap();
    let listed: Vec<_> =
        saved.parameters().map(|(name, array)| format!("{name} {}", array.len())).collect();
    assert_eq!(listed, ["0_W 6", "0_b 3", "1_params 16", "2_W 12", "2_b 3"]);
    assert_eq!(
        *saved.parameter("1_params").unwrap(),
        saved.coefficients().slice(s![9..25]).unwrap()
    );
    assert_eq!(saved.notices().len(), 1);

    // One that is built on SameDiff lists its parameters.
    let listing = Loader::new().saved_from_bytes(Case::new("custom-samediff").zip).unwrap();
    assert_eq!(listing.parameter("1_G").unwrap().shape(), [4, 4]);
    assert_eq!(Model::new(listing).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn batch_normalization_of_0_5_0_loads_but_has_no_statistics_to_run_with() {
    let json = r#"{"confs": [{"layer": {"batchNormalization": {
        "nin": 27, "nout": 27, "eps": 1e-5, "lockGammaBeta": false, "useBatchMean": true}}}]}"#;
    let saved = Case::new("mlp").with_json(json).open().unwrap();
    assert!(saved.parameters().map(|(name, _)| name).eq(["0_gamma", "0_beta"]));
    assert_eq!(Model::new(saved).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn a_file_that_does_not_show_its_weight_order_is_refused() {
    let unsettled = [
        ("beta7", "conv1d"),
        ("M1.1", "conv1d"),
        ("beta7", "local2d-square"),
        ("beta2", "depthwise"),
    ];
    insta::assert_snapshot!(errors(
        unsettled.map(|(release, name)| Case::of(release, name).load())
    ));
}

#[test]
fn the_stated_release_overrules_the_file() {
    let case = Case::of("beta6", "conv1d");
    let saved =
        Loader::new().saved_by("M2.1".parse().unwrap()).saved_from_bytes(&case.zip[..]).unwrap();
    assert_eq!(
        saved.notices(),
        ["read as saved by 1.0.0-M2.1, though its fields are another release's"]
    );
    let misread = Model::new(saved).unwrap().output_all(case.inputs()).unwrap();
    assert!(distance(&misread[0], &case.outputs()[0]) > 0.1);
}
