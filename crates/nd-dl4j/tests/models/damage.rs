//! A damaged or hostile file is an error: never a panic, a stall or a huge allocation.

use std::panic::{self, AssertUnwindSafe};

use nd_core::{DType, ErrorKind};
use nd_dl4j::Loader;
use nd_io::Limits;
use nd_ops::NdArray;

use crate::case::{Case, errors, fixture, zip_of};

fn with_coefficients(case: &Case, shape: &[usize], dtype: DType) -> Case {
    let mut bytes = Vec::new();
    nd_io::binary::write(&mut bytes, &NdArray::ones(shape, dtype).unwrap()).unwrap();
    case.with("coefficients.bin", Some(&bytes))
}

#[test]
fn damaged_entries() {
    let mlp = Case::new("mlp");
    let cases = [
        Case { zip: mlp.zip[..mlp.zip.len() / 2].into(), ..mlp.clone() },
        Case { zip: mlp.entry("coefficients.bin"), ..mlp.clone() },
        Case { zip: b"version https://git-lfs.github.com/spec/v1\n"[..].into(), ..mlp.clone() },
        mlp.with("configuration.json", None),
        mlp.with("coefficients.bin", None),
        mlp.with("coefficients.bin", Some(&mlp.entry("coefficients.bin")[..200])),
        mlp.with("normalizer.bin", Some(b"\0\x0aNORMALIZER\0\0")),
        mlp.with_json(&mlp.json()[..100]),
        mlp.with_json("{}"),
        mlp.with_json(r#"{"confs": []}"#),
        mlp.with_json(&"[".repeat(100_000)),
        with_coefficients(&mlp, &[53], DType::F32),
        with_coefficients(&mlp, &[55], DType::F32),
        with_coefficients(&mlp, &[6, 9], DType::F32),
        with_coefficients(&mlp, &[54], DType::I32),
    ];
    insta::assert_snapshot!(errors(cases.iter().map(Case::run)));
}

#[test]
fn impossible_graphs() {
    let graph = Case::new("two-heads");
    let cases = [
        graph.edited(r#""trunk":["in"]"#, r#""trunk":["value"]"#),
        graph.edited(r#""value":["trunk"]"#, r#""value":["value"]"#),
        graph.edited(r#""trunk":["in"]"#, r#""trunk":["out"]"#),
        graph.edited(r#""trunk":["in"]"#, r#""trunk":[]"#),
        graph.edited(r#""trunk":["in"]"#, r#""trunk":["in","in"]"#),
        graph.edited(r#""networkInputs":["in"]"#, r#""networkInputs":["in","value"]"#),
        graph.edited(r#""networkOutputs":["value""#, r#""networkOutputs":["worth""#),
        graph.edited(r#"Str":["in","trunk","policy""#, r#"Str":["in","policy","trunk""#),
        Case::new("last-step").edited(r#"InputName":"in""#, r#"InputName":"vertex""#),
    ];
    insta::assert_snapshot!(errors(cases.iter().map(Case::run)));
}

#[test]
fn impossible_settings() {
    let edits = [
        ("mlp", r#""nin":3"#, r#""nin":2000000000"#),
        ("mlp", r#""nin":3"#, r#""nin":0"#),
        ("mlp", r#""nin":3"#, r#""nin":-3"#),
        ("mlp", r#""nin":3"#, r#""nin":"three""#),
        ("mlp", "org.nd4j.linalg.activations.impl.ActivationTanH", r"com.example.\u001b[2JWave"),
        ("lenet", "FeedForwardToCnnPreProcessor", "BinomialSamplingPreProcessor"),
        ("conv", r#""stride":[2,1]"#, r#""stride":[2,0]"#),
        ("conv", r#""kernelSize":[3,2]"#, r#""kernelSize":[3,2,1]"#),
        ("conv", r#""kernelSize":[3,2]"#, r#""kernelSize":[2147483647,2147483647]"#),
        ("conv", r#""padding":[1,0]"#, r#""padding":[50000,50000]"#),
        ("conv", r#""Truncate""#, r#""Causal""#),
        ("conv", r#""NCHW""#, r#""CHWN""#),
        ("deconv", r#""stride":[2,3]"#, r#""stride":[20000,30000]"#),
        ("padding", "[1,2,0,3]", "[100000,0,100000,0]"),
        ("upsampling", r#""size":[2,3]"#, r#""size":[20000,30000]"#),
        ("repeat", r#""n":4"#, r#""n":2000000000"#),
        ("capsules-3", r#""routings":3"#, r#""routings":2000000000"#),
    ];
    insta::assert_snapshot!(errors(
        edits.map(|(name, from, to)| Case::new(name).edited(from, to).run())
    ));
}

/// Each of these vertices doubles its input, at a cost to the file of a few bytes.
#[test]
fn a_chain_of_merges_is_stopped() {
    let vertices: Vec<_> = (1..60).map(|i| format!(r#""{i}":{{"MergeVertex":{{}}}}"#)).collect();
    let edges: Vec<_> = (1..60).map(|i| format!(r#""{i}":["{0}","{0}"]"#, i - 1)).collect();
    let (vertices, edges) = (vertices.join(","), edges.join(","));
    let json = format!(
        r#"{{"networkInputs":["0"],"networkOutputs":["59"],"vertexInputs":{{{edges}}},"vertices":{{{vertices}}}}}"#
    );
    let model =
        Case::new("mlp").with_json(&json).with("noParams.marker", Some(b"")).load().unwrap();
    let error = model.output(NdArray::ones([1, 3], DType::F32).unwrap()).unwrap_err();
    assert!(error.to_string().starts_with("layer 25 (MergeVertex): it would need"), "{error}");
}

/// Each enlarged result is within its bound, but not what the next layer would make of it.
#[test]
fn what_is_enlarged_is_not_multiplied_again() {
    let repeat = r#"{"RepeatVector":{"n":1000000}}"#;
    let seconds = [
        (r#"{"RnnOutputLayer":{"nin":1,"nout":50000}}"#, 100_000),
        (
            r#"{"SelfAttentionLayer":{"nin":1,"nout":1,"nheads":1,"headSize":1,"projectInput":false}}"#,
            0,
        ),
        (
            r#"{"Subsampling1DLayer":{"kernelSize":[500000],"stride":[1],"convolutionMode":"Same","poolingType":"MAX"}}"#,
            0,
        ),
    ];
    let run = |(second, count): (&str, usize)| {
        let json = format!(r#"{{"confs":[{{"layer":{repeat}}},{{"layer":{second}}}]}}"#);
        let case = with_coefficients(&Case::new("mlp").with_json(&json), &[count], DType::F32);
        case.load()?.output(NdArray::ones([1, 1], DType::F32)?)
    };
    insta::assert_snapshot!(errors(seconds.map(run)), @r"
    layer 1 (RnnOutputLayer): it would need 5.000e10 elements, but this input allows 6.711e7; to run it, pass at least 50000000000 to allow_elements (Limit)
    layer 1 (SelfAttentionLayer): it would need 1.000e12 elements, but this input allows 6.711e7; to run it, pass at least 1000000000000 to allow_elements (Limit)
    layer 1 (Subsampling1DLayer): it would take 5.000e11 operations, but this input allows 2.749e11; to run it, pass at least 122070313 to allow_elements (Limit)
    ");
}

#[test]
fn many_parameters_allow_no_more_padding() {
    let lenet =
        Case { name: String::new(), zip: std::fs::read(fixture("digits/lenet.zip")).unwrap() };
    let model = lenet.edited(r#""padding":[0,0]"#, r#""padding":[3000,3000]"#).load().unwrap();
    let error = model.fetch([NdArray::ones([1, 1, 28, 28], DType::F32).unwrap()], ["0"]);
    assert_eq!(error.map(drop).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn many_large_results_are_not_held_at_once() {
    let vertex = r#"{"LayerVertex":{"layerConf":{"layer":{"RepeatVector":{"n":60000000}}}}}"#;
    let each = |value: &str| Vec::from_iter((0..40).map(|i| format!(r#""{i}"{value}"#))).join(",");
    let (names, edges, vertices) = (each(""), each(r#":["in"]"#), each(&format!(":{vertex}")));
    let json = format!(
        r#"{{"networkInputs":["in"],"networkOutputs":[{names}],"vertexInputs":{{{edges}}},"vertices":{{{vertices}}}}}"#
    );
    let model =
        Case::new("mlp").with_json(&json).with("noParams.marker", Some(b"")).load().unwrap();
    let error =
        model.output_all([NdArray::ones([1, 1], DType::F32).unwrap()]).map(drop).unwrap_err();
    assert!(error.to_string().contains("it would need 1.080e9 elements"), "{error}");
}

#[test]
fn the_configuration_has_a_limit() {
    let mut limits = Limits::default();
    limits.header_bytes = 1000;
    let error = Loader::new().limits(limits).load_saved(fixture("digits/lenet.zip")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[test]
fn a_changed_byte_is_noticed_or_harmless() {
    let zip = std::fs::read(fixture("custom/snake.zip")).unwrap();
    let whole = Loader::new().saved_from_bytes(&zip[..]).unwrap();
    for index in 0..zip.len() {
        let mut changed = zip.clone();
        changed[index] ^= 0x10;
        if let Ok(saved) = Loader::new().saved_from_bytes(changed) {
            assert!(
                saved.config() == whole.config() && saved.coefficients() == whole.coefficients(),
                "byte {index}"
            );
        }
    }
}

#[test]
fn no_whole_number_in_any_configuration_panics() {
    let mut runs = 0;
    for case in Case::all("M2.1").iter().filter(|case| case.zip.len() < 20_000) {
        let (json, inputs) = (case.json(), case.inputs());
        let coefficients = case.entry("coefficients.bin");
        for (start, _) in json.match_indices([':', '[', ',']) {
            let (before, rest) = json.split_at(start + 1);
            let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
            let is_of_training = ["Count\":", "Iterations\":", "Length\":", "seed\":"]
                .iter()
                .any(|key| before.ends_with(key));
            if after.len() == rest.len() || after.starts_with('.') || is_of_training {
                continue;
            }
            for number in [0, 1, 7, i32::MAX] {
                let changed = format!("{before}{number}{after}");
                let zip = zip_of([
                    ("configuration.json", changed.as_bytes()),
                    ("coefficients.bin", &coefficients),
                ]);
                let run = || Case { zip, name: String::new() }.load()?.output_all(inputs.clone());
                assert!(
                    panic::catch_unwind(AssertUnwindSafe(run)).is_ok(),
                    "{}: {changed}",
                    case.name
                );
                runs += 1;
            }
        }
    }
    assert!(runs > 5000, "{runs}");
}
