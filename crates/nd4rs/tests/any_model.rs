//! `AnyModel` on the files of real DL4J, TensorFlow and SameDiff, with any of their features.
#![cfg(any(feature = "dl4j", feature = "samediff", feature = "tensorflow"))]

use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use nd4rs::io::Reader;
use nd4rs::io::zip::Archive;
use nd4rs::model::{AnyFile, ModelFormat, Options, TensorInfo};
use nd4rs::prelude::*;
use nd4rs::{ErrorKind, Result};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(name)
}

fn tensorflow_case(entry: &str) -> Result<Vec<u8>> {
    Archive::open(fixture("tensorflow/cases.zip"))?.bytes(entry)
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, text: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(text), "{error:?}");
}

#[track_caller]
fn assert_close(ours: &NdArray, theirs: &NdArray) {
    assert!(ours.all_close(theirs, 1e-5, 1e-5).unwrap(), "{ours}, not {theirs}");
}

/// The dtype and every size but the first must be known, and be those of the array.
#[track_caller]
fn assert_describes(info: &TensorInfo, array: &NdArray) {
    let sizes: Vec<_> = array.shape().iter().copied().map(Some).collect();
    let known = info.shape.as_ref().map(|shape| &shape[1..]);
    assert_eq!((info.dtype, known), (Some(array.dtype()), Some(&sizes[1..])));
}

#[test]
fn a_file_is_recognised_by_its_content_or_names_its_feature() -> Result<()> {
    fn is_shared<T: Send + Sync>() {}
    fn is_sent<T: Send>() {}
    is_shared::<AnyModel>();
    is_sent::<AnyFile>();

    let read = |name| fs::read(fixture(name));
    let [dl4j, tensorflow, samediff] = [
        ("dl4j", cfg!(feature = "dl4j")),
        ("tensorflow", cfg!(feature = "tensorflow")),
        ("samediff", cfg!(feature = "samediff")),
    ];
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("model.npy");
    for (bytes, format, (feature, is_on)) in [
        (read("models/digits/lenet.zip")?, ModelFormat::Dl4j, dl4j),
        (tensorflow_case("Split/graph.pb")?, ModelFormat::TensorFlow, tensorflow),
        (read("tensorflow/events.tfevents")?, ModelFormat::Events, tensorflow),
        (read("samediff/layers.fb")?, ModelFormat::SameDiff, samediff),
    ] {
        fs::write(&path, &bytes)?;
        let mut piped = Options::new().open_stream("pipe", Cursor::new(bytes.clone()))?;
        assert_eq!(piped.model_format(), Some(format));
        for model in [AnyModel::load(&path), AnyModel::from_bytes(bytes), piped.model()] {
            match is_on {
                true => assert_eq!(model?.format(), format),
                false => assert_fails(model, ErrorKind::Unsupported, &format!("feature {feature}")),
            }
        }
    }
    Ok(())
}

#[test]
fn arrays_are_no_model_and_are_still_read() -> Result<()> {
    let path = fixture("models/digits/images.bin");
    let stream = || Options::new().open_stream("pipe", fs::File::open(&path)?);
    assert_fails(AnyModel::load(&path), ErrorKind::Format, "its format is binary");
    assert_fails(stream()?.model(), ErrorKind::Format, "pipe: this is no model");
    for mut file in [Options::new().open(&path)?, stream()?] {
        assert_eq!((file.model_format(), file.model_arrays(None)?), (None, None));
        assert_close(&file.read(Reader::array)?.into(), &NdArray::load(&path)?);
    }
    assert_eq!(Options::new().open(fixture("numpy/stored.npz"))?.model_format(), None);
    Ok(())
}

#[cfg(feature = "dl4j")]
mod dl4j {
    use nd4rs::dl4j::Loader;
    use nd4rs::io::{Format, Writer};

    use super::*;

    /// A model, and a way to load the arrays that DL4J took and gave.
    fn case(name: &str) -> Result<(AnyModel, impl Fn(&str) -> NdArray)> {
        let zip = Archive::open(fixture("models/M2.1.zip"))?.bytes(&format!("{name}.zip"))?;
        let model = AnyModel::from_bytes(&zip[..])?;
        Ok((model, move |role: &str| {
            Reader::new(&zip[..]).entry(&format!("test/{role}")).unwrap().into()
        }))
    }

    #[test]
    fn a_normalizer_needs_a_choice() -> Result<()> {
        let path = |name: &str| fixture(&format!("models/digits/{name}"));
        let (model, images) =
            (AnyModel::load(path("lenet.zip"))?, NdArray::load(path("images.bin"))?);
        assert_fails(model.run([&images]), ErrorKind::Value, "add .normalize(true) if");
        let results = model.runner().input(&images).normalize(true).batch_size(3).run_all()?;
        assert_close(&results[0].1, &NdArray::load(path("scores.bin"))?);

        // The settings are checked before a long read would find the damage.
        let unread = DataSource::from_bytes("large.npy", &b"\x93NUMPY\x01\x00"[..]);
        let refused = case("two-heads")?.0.runner().input(unread).normalize(true).run();
        assert_fails(refused, ErrorKind::NotFound, "has no normalizer");
        Ok(())
    }

    #[test]
    fn inputs_and_masks_go_by_name_or_in_order() -> Result<()> {
        let (model, array) = case("encoder-decoder")?;
        assert_eq!(model.input_names(), ["source", "target"]);
        let runner = model.runner().input(("target", array("input_1"))).input(array("input_0"));
        assert_close(&runner.mask(array("mask_0")).run()?, &array("output_0"));

        let file = [("features", "input_0"), ("features_mask", "mask_0"), ("target", "input_1")];
        let file = file.map(|(name, role)| (name.to_owned(), array(role)));
        let mut npz = Vec::new();
        Writer::new(&mut npz, Format::Npz).all(file)?;
        let feed = || DataSource::from_bytes("batch.npz", &npz[..]);
        assert_close(&model.run([feed(), feed()])?, &array("output_0"));

        let x = array("input_0");
        assert_fails(model.run([&x]), ErrorKind::Value, "\"target\" has no .input()");
        assert_fails(model.run([&x; 3]), ErrorKind::Value, "there are more");
        assert_fails(model.run([("source", &x); 2]), ErrorKind::Value, "\"source\" twice");
        assert_fails(model.run([("other", &x)]), ErrorKind::NotFound, "not \"other\"");
        Ok(())
    }

    #[test]
    fn results_have_their_layers_names() -> Result<()> {
        let (model, array) = case("two-heads")?;
        let results = model.runner().input(array("input_0")).run_all()?;
        assert_eq!(Vec::from_iter(results.iter().map(|it| &it.0)), ["value", "policy"]);
        assert_fails(model.run([array("input_0")]), ErrorKind::Value, "or use run_all");
        assert_describes(&model.inputs()[0].1, &array("input_0"));
        assert_describes(&model.outputs()[1].1, &array("output_1"));
        let results = model.runner().input(array("input_0")).fetch(["policy"]).run_all()?;
        assert_eq!((results.len(), &*results[0].0), (1, "policy"));
        assert_close(&results[0].1, &array("output_1"));
        Ok(())
    }

    #[test]
    fn the_options_reach_the_loader() -> Result<()> {
        let (path, loader) = (fixture("autoencoder/model.zip"), Loader::new().dtype(DType::F64));
        let model = Options::new().loader(loader.clone()).open(&path)?.model()?;
        assert_eq!(model.as_dl4j().unwrap().saved().coefficients().dtype(), DType::F64);
        let chosen = Options::new().network("a").loader(loader.clone()).open(&path);
        assert_fails(
            chosen.and_then(|mut it| it.model()),
            ErrorKind::Value,
            "no network to choose",
        );
        let mut limits = nd4rs::io::Limits::default();
        limits.header_bytes = 100;
        let refused = Options::new().limits(limits).loader(loader).open(&path)?.model();
        assert_fails(refused, ErrorKind::Limit, "model.zip: configuration.json");
        Ok(())
    }
}

#[cfg(feature = "tensorflow")]
mod tensorflow {
    use nd4rs::graph::tensorflow::events::Events;
    use nd4rs::graph::tensorflow::{Graph, Operation};

    use super::*;

    fn tensor(name: &str) -> Result<NdArray> {
        let bytes = tensorflow_case(&format!("chain-read-twice/{name}:0"))?;
        Ok(Reader::new(&bytes[..]).array()?.into())
    }

    fn model() -> Result<AnyModel> {
        AnyModel::from_bytes(tensorflow_case("chain-read-twice/graph.pb")?)
    }

    #[test]
    fn threads_share_a_graph_and_fetch_what_they_like() -> Result<()> {
        let (model, x) = (&model()?, &tensor("x")?);
        assert_describes(&model.inputs()[0].1, x);
        for (name, info) in model.outputs() {
            assert_describes(&info, &tensor(&name)?);
        }
        std::thread::scope(|scope| {
            for name in ["Relu", "add"].repeat(4) {
                scope.spawn(move || {
                    let results = model.runner().input(x).fetch([name]).run_all().unwrap();
                    assert_close(&results[0].1, &tensor(name).unwrap());
                });
            }
        });
        // More programs than are kept.
        for count in 1..12 {
            let results = model.runner().input(x).fetch(vec!["add"; count]).run_all()?;
            assert_close(&results[count - 1].1, &tensor("add")?);
        }
        assert_fails(model.runner().input(x).mask(x).run(), ErrorKind::Value, "takes no .mask()");
        Ok(())
    }

    #[test]
    fn a_row_fills_the_declared_shape_and_an_inner_tensor_is_fed() -> Result<()> {
        let (model, x) = (model()?, tensor("x")?);
        let results = model.runner().input(x.reshape([1, x.len()])?).fetch(["add"]).run_all()?;
        assert_close(&results[0].1, &tensor("add")?);

        let graph = model.as_tensorflow().unwrap();
        let inner = &graph.operation("Relu")?.inputs()[0];
        let results = model.runner().input((inner, tensor("Relu")?)).fetch(["Relu"]).run_all()?;
        assert_eq!(results, [("Relu".into(), tensor("Relu")?)]);
        Ok(())
    }

    #[test]
    fn a_graph_with_an_unsupported_op_runs_in_part() -> Result<()> {
        let mut graph = Graph::read(&tensorflow_case("chain-read-twice/graph.pb")?[..])?;
        graph.add(Operation::new("odd", "NoSuchOp", ["add"]))?;
        let mut bytes = Vec::new();
        graph.write(&mut bytes)?;
        let (model, x) = (AnyModel::from_bytes(bytes)?, tensor("x")?);
        assert_describes(&model.inputs()[0].1, &x);
        assert_eq!(model.outputs().last(), Some(&("odd".into(), TensorInfo::default())));
        assert_fails(model.run([&x]), ErrorKind::Unsupported, ".fetch() runs only a part");
        assert_close(&model.runner().input(x).fetch(["add"]).run()?, &tensor("add")?);
        Ok(())
    }

    #[test]
    fn events_give_their_series_even_when_cut_short() -> Result<()> {
        let bytes = fs::read(fixture("tensorflow/events.tfevents"))?;
        for (bytes, notices) in [(&bytes[..], 0), (&bytes[..210], 1)] {
            let mut file = Options::new().open_bytes(bytes)?;
            let series = file.events(Events::series)?;
            let loss = series.iter().find(|series| series.tag == "loss").unwrap();
            assert_eq!((loss.kind, loss.count, loss.first_step), ("scalar", 3 - notices, 0));
            assert_eq!(file.take_notices().len(), notices);
            let arrays = file.model_arrays(Some("loss"))?.unwrap();
            assert_eq!(arrays[0].1.slice(s![..2, 1..])?, array![[0.0, 0.0], [1.0, -0.5]]);
        }
        Ok(())
    }
}

#[cfg(feature = "samediff")]
#[test]
fn a_samediff_graph_gives_samediffs_results() -> Result<()> {
    let model = AnyModel::load(fixture("samediff/layers.fb"))?;
    let arrays =
        std::collections::HashMap::<_, _>::from_iter(model.as_samediff().unwrap().variables());
    let results =
        model.runner().input(&arrays["given/image"]).input(&arrays["given/x"]).run_all()?;
    assert!(!results.is_empty());
    assert_describes(&model.inputs()[0].1, &arrays["given/image"]);
    for (name, result) in results {
        assert_close(&result, &arrays[&format!("expected/{name}")]);
    }
    Ok(())
}
