//! Models that are no zip: a configuration with its parameters apart, and Java's serialized networks.

use std::fs;
use std::io::Cursor;

use nd_core::Result;
use nd_dl4j::config::Config;
use nd_dl4j::{Loader, Model};
use nd_io::Reader;
use nd_io::zip::Archive;
use nd_ops::NdArray;
use nd_ops::data::Normalizer;
use serde_json::Value;

use crate::case::{Case, assert_close, distance, errors, fixture, loader};

const SINCE_091: [&str; 4] = ["0.9.1", "beta3", "beta6", "M2.1"];

struct Forms(Archive<Cursor<Vec<u8>>>);

impl Forms {
    fn of(release: &str) -> Self {
        let mut outer = Archive::open(fixture(&format!("forms/{release}.zip"))).unwrap();
        Self(Archive::new(Cursor::new(outer.bytes("forms.zip").unwrap())).unwrap())
    }

    fn bytes(&mut self, name: &str) -> Vec<u8> {
        self.0.bytes(name).unwrap()
    }

    fn array(&mut self, name: &str) -> NdArray {
        self.0.entry(&format!("bundles/{name}.bin")).unwrap().into()
    }
}

pub fn tree(config: &Config) -> Value {
    serde_json::from_str(&config.settings.to_string()).unwrap()
}

fn load(loader: Loader, bytes: &[u8]) -> Result<Model> {
    Model::new(loader.saved_from_bytes(bytes)?)
}

#[track_caller]
fn assert_predicts(model: &Model, case: &Case) {
    let outputs = model.output_all(case.inputs()).unwrap();
    assert_eq!(outputs.len(), case.outputs().len());
    outputs.iter().zip(&case.outputs()).for_each(|(ours, theirs)| assert_close(ours, theirs));
}

#[test]
fn yaml_gives_the_json_of_the_same_configuration() {
    for release in SINCE_091.into_iter().chain(["0.4-rc3.8"]) {
        let mut forms = Forms::of(release);
        for case in Case::all(release) {
            let yaml = String::from_utf8(forms.bytes(&format!("{}.yaml", case.name))).unwrap();
            let theirs = Config::from_json(case.entry("configuration.json")).unwrap();
            let ours = Config::from_yaml(&yaml).unwrap();
            assert_eq!(tree(&ours), tree(&theirs), "{release}: {}", case.name);
            assert_eq!(
                Vec::from_iter(ours.nodes.iter().map(|it| &it.name)),
                Vec::from_iter(theirs.nodes.iter().map(|it| &it.name))
            );
        }
    }
}

#[test]
fn a_pair_predicts_and_saves_as_a_zip() {
    let folder = tempfile::tempdir().unwrap();
    let [flat, npy, zip] = ["flat.bin", "flat.npy", "model.zip"].map(|it| folder.path().join(it));
    for release in SINCE_091.into_iter().chain(["0.4-rc3.8"]) {
        let case = Case::of(release, "conv");
        fs::write(&flat, case.entry("coefficients.bin")).unwrap();
        nd_io::save(&npy, &nd_io::load(&flat).unwrap().flatten().unwrap()).unwrap();
        let (json, yaml) =
            (case.entry("configuration.json"), Forms::of(release).bytes("conv.yaml"));
        let windows = ["\u{feff}", &String::from_utf8_lossy(&yaml).replace('\n', "\r\n")].concat();
        for (text, parameters) in [(&yaml[..], &npy), (windows.as_bytes(), &flat), (&json, &flat)] {
            let model = load(Loader::new().weights(parameters), text).unwrap();
            assert_predicts(&model, &case);
            model.saved().save(&zip).unwrap();
            assert_predicts(&Model::load(&zip).unwrap(), &case);
        }
        let mut saved = Archive::open(&zip).unwrap();
        for entry in ["configuration.json", "coefficients.bin"] {
            assert!(saved.bytes(entry).unwrap() == case.entry(entry), "{release}: {entry}");
        }
    }
}

#[test]
fn a_serialized_network_predicts() {
    let counts = [("0.4-rc3.8", 9), ("0.9.1", 102), ("beta3", 4), ("beta6", 4), ("M2.1", 4)];
    for (release, count) in counts {
        let (mut forms, mut cases) = (Forms::of(release), Case::all(release));
        cases.retain(|case| forms.0.names().any(|name| name == format!("{}.ser", case.name)));
        assert_eq!(cases.len(), count);
        for case in cases {
            let stream = forms.bytes(&format!("{}.ser", case.name));
            let model = load(loader(), &stream).unwrap_or_else(|it| panic!("{}: {it}", case.name));
            assert_predicts(&model, &case);
            let zipped = case.open().unwrap();
            assert_eq!(model.saved().coefficients(), zipped.coefficients(), "{}", case.name);
            for (ours, theirs) in model.config().nodes.iter().zip(&zipped.config().nodes) {
                let [ours, theirs] = [ours, theirs].map(|node| format!("{node:?}"));
                assert_eq!(ours, theirs, "{release}: {}", case.name);
            }
        }
    }
}

#[test]
fn a_network_takes_the_normalizer_and_the_names_beside_it() {
    for release in SINCE_091 {
        let mut forms = Forms::of(release);
        let model = load(Loader::new(), &forms.bytes("bundles/classifier.ser")).unwrap();
        let outputs = model.runner().normalize(true).run([forms.array("input")]).unwrap();
        assert_close(&outputs[0], &forms.array("classifier"));
        assert_eq!(model.saved().class_names(2).unwrap(), ["ham", "spam"]);
        // 0.9.1 leaves its updater out of the stream.
        let state = (release != "0.9.1").then(|| forms.array("updater").flatten().unwrap());
        assert_eq!(model.saved().updater_state().unwrap(), state);
    }
}

#[test]
fn one_of_several_networks_is_chosen_by_its_path() {
    for release in SINCE_091 {
        let mut forms = Forms::of(release);
        let (agent, input) = (forms.bytes("bundles/agent.ser"), forms.array("input"));
        let model = load(Loader::new().network("target"), &agent).unwrap();
        assert_close(&model.output(&input).unwrap(), &forms.array("target"));
        assert_eq!(NdArray::from(Reader::new(&agent[..]).entry("states").unwrap()), input);

        // Only the first has a normalizer and names.
        let rivals = forms.bytes("bundles/rivals.ser");
        for (path, has_them) in [("0/network", true), ("1", false)] {
            let saved = Loader::new().network(path).saved_from_bytes(&rivals[..]).unwrap();
            assert_eq!(saved.normalizer().unwrap().is_some(), has_them);
            assert_eq!(saved.class_names(2).is_some(), has_them);
        }
    }
}

#[test]
fn a_network_that_was_read_back_and_changed_predicts_as_in_java() {
    for release in SINCE_091 {
        let mut forms = Forms::of(release);
        let model = load(Loader::new(), &forms.bytes("bundles/changed.ser")).unwrap();
        assert_close(&model.output(forms.array("input")).unwrap(), &forms.array("changed"));
    }
}

fn early(release: &str) -> Case {
    let zip = fs::read(fixture(&format!("forms/early-{release}.zip"))).unwrap();
    Case { name: release.into(), zip }
}

#[test]
fn the_objects_of_early_releases_load() {
    for case in ["0.4-rc3.10", "0.4.0", "0.5.0", "0.6.0", "0.7.2"].map(early) {
        assert_predicts(&load(Loader::new(), &case.entry("test/network.ser")).unwrap(), &case);
        let input = case.array("input_0");
        assert_eq!(case.array("data.ser/features"), input, "{}", case.name);
        for name in ["standardize", "min-max"].iter().filter(|_| case.name != "0.4-rc3.10") {
            let saved = Reader::new(&case.entry(&format!("test/{name}.ser"))[..]).normalizer();
            let scaled = Normalizer::from(saved.unwrap()).transform_features(&input).unwrap();
            // Before 0.7, a range was widened by 1e-5.
            assert!(distance(&scaled, &case.array(name)) < 5e-5, "{}: {name}", case.name);
        }
    }
}

#[test]
fn the_normalizer_of_0_7_2_is_the_models() {
    let case = early("0.7.2");
    let saved = case.open().unwrap();
    let scaled = saved.normalizer().unwrap().unwrap().transform_features(&case.array("input_0"));
    assert_close(&scaled.unwrap(), &case.array("standardize"));
}

#[test]
fn what_is_wrong_is_named() {
    let (case, agent) = (Case::new("mlp"), Forms::of("M2.1").bytes("bundles/agent.ser"));
    let array = fs::read(fixture("../nd4j-M2.1/objects/array.ser")).unwrap();
    let (plain, deep) = (Loader::new, format!("confs: {}", "[".repeat(200)));
    insta::assert_snapshot!(errors([
        load(plain(), &case.entry("configuration.json")),
        load(plain().weights(fixture("digits/images.bin")), &case.entry("configuration.json")),
        load(plain().weights("flat.bin"), &case.zip),
        load(plain(), &agent),
        load(plain().network("offline"), &agent),
        load(plain(), &array),
        load(plain(), b"backpropType: x\nconfs:\n- layer: [1\n"),
        load(plain(), b"a: &a [1]\nconfs: [*a, *a]\n"),
        load(plain(), deep.as_bytes()),
    ]), @r#"
    this is a configuration alone; name the file of its weights with the option weights (NotFound)
    coefficients.bin: expected a vector of floats, but found u8 [10, 784] (Format)
    this is no DL4J configuration, so it takes no file of weights (Value)
    holds the networks "online", "target"; choose one with the option network (Value)
    no network lies at "offline", but at "online", "target" (NotFound)
    this is no model: its Java objects have no network among them (Format)
    YAML, line 4: while parsing a flow sequence, expected ',' or ']' (Format)
    YAML, line 2: an alias is not read; write out its value (Unsupported)
    YAML, line 1: the nesting is deeper than 128 (Limit)
    "#);
}

#[test]
fn pairs_and_serialized_networks_become_drafts() -> Result<()> {
    let upgraded = |bytes: &[u8], loader: Loader| {
        Model::new(crate::drafts::reloaded(&nd_dl4j::Draft::from_saved(
            &loader.saved_from_bytes(bytes)?,
        )?)?)
    };
    let folder = tempfile::tempdir()?;
    let flat = folder.path().join("flat.bin");
    for release in SINCE_091.into_iter().chain(["0.4-rc3.8"]) {
        let (mut forms, case) = (Forms::of(release), Case::of(release, "conv"));
        fs::write(&flat, case.entry("coefficients.bin"))?;
        assert_predicts(&upgraded(&forms.bytes("conv.yaml"), loader().weights(&flat))?, &case);
        let case = Case::of(release, "lstm");
        assert_predicts(&upgraded(&forms.bytes("lstm.ser"), loader())?, &case);
    }
    for release in ["0.4-rc3.10", "0.4.0", "0.5.0", "0.6.0", "0.7.2"] {
        let case = early(release);
        assert_predicts(&upgraded(&case.zip, loader())?, &case);
    }
    Ok(())
}
