//! Runs the corpus's DL4J models: against the outputs that were recorded with them, or else against
//! the real DL4J.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use nd_core::{DType, Order, s};
use nd_dl4j::config::{Activation, Config, Kind, Layer, Preprocessor};
use nd_dl4j::{Call, CustomLayer, Loader, Model, Slot};
use nd_io::zip::Archive;
use nd_ops::NdArray;

use crate::tools::{self, Release};

const TOLERANCE: f64 = 1e-5;
const HALF_TOLERANCE: f64 = 1e-3;

/// The dense layer of DL4J's own example, with another activation for the second half of its
/// columns.
struct TwoActivations;

impl CustomLayer for TwoActivations {
    fn slots(&self, layer: &Layer) -> nd_core::Result<Vec<Slot>> {
        Ok(vec![
            Slot::new("W", [layer.input_size, layer.output_size], Order::F),
            Slot::new("b", [layer.output_size], Order::C),
        ])
    }

    fn forward(&self, call: &Call) -> nd_core::Result<NdArray> {
        let (layer, half) = (call.layer(), call.layer().output_size / 2);
        let second =
            layer.settings.activation("secondActivationFunction")?.unwrap_or(Activation::Identity);
        let sums = call.input().matmul(call.parameter("W")?)?.try_add(call.parameter("b")?)?;
        NdArray::concat(
            [
                layer.activation.apply(&sums.slice(s![.., ..half])?)?,
                second.apply(&sums.slice(s![.., half..])?)?,
            ],
            1,
        )
    }
}

/// An input, and the outputs that it must give.
type Trial = (NdArray, Vec<NdArray>);

pub fn run(corpus: &Path) -> Result<()> {
    for path in super::paths(corpus)?.iter().filter(|path| path.ends_with("/configuration.json")) {
        let config =
            Config::from_json(std::fs::read(corpus.join(path))?).with_context(|| path.clone())?;
        ensure!(
            config.nodes.iter().all(|node| node.layer.parameter_count().is_some()),
            "{path}: has an unknown layer"
        );
    }
    let is_model = |path: &String| {
        Archive::open(corpus.join(path))
            .is_ok_and(|zip| zip.names().any(|name| name == "configuration.json"))
    };
    let loader = Loader::new().custom_layer("CustomLayer", TwoActivations);
    let (mut recorded, mut others) = (Vec::new(), Vec::new());
    for path in super::paths(corpus)?.into_iter().filter(is_model) {
        let model = loader.load(corpus.join(&path))?;
        model.saved().updater_state().with_context(|| path.clone())?;
        match trials_of(corpus, &path)? {
            trials if trials.is_empty() => others.push((path, model)),
            trials => recorded.push((path, model, trials)),
        }
    }
    ensure!(!recorded.is_empty(), "no model has a recorded output");
    compare("match their recorded outputs", &recorded)?;

    let mut live = Vec::new();
    for release in [Release::M21, Release::Beta6, Release::V091] {
        let trials = run_in_java(release, corpus, &others)?;
        for ((path, model), trial) in std::mem::take(&mut others).into_iter().zip(trials) {
            match trial.filter(|_| release != Release::M21 || !has_old_conv1d(&model)) {
                Some(trial) => live.push((path, model, vec![trial])),
                None => others.push((path, model)),
            }
        }
    }
    compare("match what the real DL4J gives", &live)?;
    others.iter().for_each(|(path, _)| println!("       loads, but DL4J cannot run it: {path}"));
    Ok(())
}

/// M2.1 runs these, but reads their weights in the wrong order.
fn has_old_conv1d(model: &Model) -> bool {
    let is_old = |layer: &Layer| {
        layer.class == "Convolution1DLayer"
            && matches!(layer.settings.text("rnnDataFormat"), Ok(None))
    };
    model.config().nodes.iter().any(|node| is_old(&node.layer))
}

fn compare(outcome: &str, models: &[(String, Model, Vec<Trial>)]) -> Result<()> {
    let mut largest = [0.0f64; 2];
    for (path, model, trials) in models {
        let is_half = model.saved().coefficients().dtype() == DType::F16;
        for (input, expected) in trials {
            let outputs = model.output_all([input]).with_context(|| path.clone())?;
            ensure!(outputs.len() == expected.len(), "{path}: gives {} outputs", outputs.len());
            for (ours, theirs) in outputs.iter().zip(expected) {
                ensure!(
                    ours.shape() == theirs.shape(),
                    "{path}: gives {:?}, not {:?}",
                    ours.shape(),
                    theirs.shape()
                );
                // The oldest models have 1, 2, 3 and so on as weights, and results in the
                // thousands.
                let theirs = theirs.cast(DType::F64)?;
                let error =
                    ((ours - &theirs).abs()? / theirs.abs()?.maximum(1)?).max(..)?.item::<f64>()?;
                ensure!(
                    error <= if is_half { HALF_TOLERANCE } else { TOLERANCE },
                    "{path}: is off by {error:e}"
                );
                largest[usize::from(is_half)] = largest[usize::from(is_half)].max(error);
            }
        }
    }
    let halves =
        if largest[1] > 0.0 { format!(" ({:.1e} for f16)", largest[1]) } else { String::new() };
    println!("{:5}  models {outcome} within {:.1e}{halves}", models.len(), largest[0]);
    Ok(())
}

/// What the corpus's README says was recorded for a model.
fn trials_of(corpus: &Path, path: &str) -> Result<Vec<Trial>> {
    let load = |path: &str| NdArray::load(corpus.join(path));
    let (folder, file) = path.rsplit_once('/').unwrap_or_default();
    if let Some(case) = folder.strip_prefix("integration/") {
        let output = |k: usize| load(&format!("{folder}/predictions/output_{k}_0.bin"));
        let inputs = integration_inputs(corpus, case)?.into_iter().enumerate();
        return inputs.map(|(k, input)| Ok((input, vec![output(k)?]))).collect();
    }
    let [input, output] = match file.split_once("_100") {
        _ if path == "regression/100a/upsampling/net.bin" => ["in.bin".into(), "out.bin".into()],
        Some((name, end)) => [
            format!("{}_Input_100{end}", name.trim_end_matches("_Graph")),
            format!("{name}_Output_100{end}"),
        ],
        None => return Ok(Vec::new()),
    };
    Ok(vec![(load(&format!("{folder}/{input}"))?, vec![load(&format!("{folder}/{output}"))?])])
}

fn integration_inputs(corpus: &Path, case: &str) -> Result<Vec<NdArray>> {
    let digits = || NdArray::load_entry(corpus.join("datasets/mnist-train-0.bin"), "features");
    let data = |name: &str| NdArray::load(corpus.join("integration/data").join(name));
    let series = || {
        let each = (0..10).map(|number| data(&format!("uci_seq/{number}.csv"))?.reshape([1, 60]));
        NdArray::stack(each.collect::<Result<Vec<_>, _>>()?, 0)
    };
    let first_and =
        |x: NdArray, rows: std::ops::Range<usize>| Ok(vec![x.slice(s![..1])?, x.slice(s![rows])?]);
    match case {
        "MLPMoon" => first_and(data("moon_data_eval.csv")?.slice(s![.., 1..])?, 0..10),
        "MLPMnist" => first_and(digits()?, 0..10),
        "LenetMnist" => first_and(digits()?, 8..16),
        "RnnCsvSequenceClassification1" => Ok(vec![(series()? - 29.871785) / 10.539398]),
        "RnnCsvSequenceClassification2" => Ok(vec![(series()? + 5.11493) / 68.94303]),
        _ => Ok(Vec::new()),
    }
}

/// For each model, a seeded input and this release's outputs, if it can run the model.
fn run_in_java(
    release: Release,
    corpus: &Path,
    models: &[(String, Model)],
) -> Result<Vec<Option<Trial>>> {
    let folder = tempfile::tempdir()?;
    let file = |index: usize| folder.path().join(index.to_string());
    let mut java = tools::java(release, "corpus", "ModelOutputs", &[])?;
    for (index, (path, model)) in models.iter().enumerate() {
        let shape: Vec<_> = input_shape(model)
            .with_context(|| path.clone())?
            .iter()
            .map(usize::to_string)
            .collect();
        java.arg(corpus.join(path)).arg(shape.join("x")).arg(file(index));
    }
    tools::output(&mut java)?;
    let trial = |index| {
        let mut arrays: Vec<_> =
            nd_io::load_all(file(index))?.into_iter().map(|(_, array)| array.into()).collect();
        Ok((arrays.remove(0), arrays))
    };
    (0..models.len()).map(|index| file(index).exists().then(|| trial(index)).transpose()).collect()
}

/// A file does not state its input's shape. This is the smallest batch of two that the model takes,
/// with at least 6 steps for a sequence, or 28 by 28 pixels if it takes no image at all.
fn input_shape(model: &Model) -> Result<Vec<usize>> {
    let Config { nodes, .. } = model.config();
    let first = nodes[0].layer.inner().unwrap_or(&nodes[0].layer);
    let (axes, least) = match (nodes[0].preprocessors.first(), &first.kind) {
        (Some(Preprocessor::Unflatten { shape, .. } | Preprocessor::Flatten { shape, .. }), _) => {
            return Ok(vec![2, shape.iter().product()]);
        }
        (None, Kind::Dense { .. }) => (0, 1),
        (None, Kind::Convolution { window, .. }) if window.kernel.len() > 1 => {
            (window.kernel.len(), 1)
        }
        (None, Kind::Convolution { .. } | Kind::Lstm { .. }) => (1, 6),
        _ => bail!("no input is known for a {}", first.class),
    };
    let shape = |side: usize| [vec![2, first.input_size], vec![side; axes]].concat();
    let fits = |&side: &usize| {
        NdArray::zeros(shape(side), DType::F32).and_then(|x| model.output_all([x])).is_ok()
    };
    Ok(shape((least..=32).find(fits).unwrap_or(28)))
}
