//! Exporting one model, and recording what we compute at several sizes.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use nd_onnx::proto::{self, ValueInfo};
use nd4rs::dl4j::{Input, State};
use nd4rs::model::{AnyRunner, OnnxOptions};
use nd4rs::{DType, ErrorKind, NdArray};

use super::find::Found;
use super::samples::{self, Given};

/// How a trial changes the sample's batch size, and its other open sizes.
type Change = [fn(usize) -> usize; 2];

const CHANGES: [Change; 5] = [
    [|batch| batch, |size| size],
    [|batch| batch + 2, |size| size],
    [|_| 1, |size| size + 3],
    [|batch| 2 * batch, |size| 2 * size],
    [|_| 2, |_| 1],
];

/// A graph with more outputs holds unrelated cases, which are exported one by one.
const MOST_OUTPUTS: usize = 8;

#[derive(Debug)]
pub enum Outcome {
    Exported,
    ExportedWithShapes,
    Refused(String),
    /// With the error of the first inputs that were tried.
    DoesNotRun(String),
}

/// One way to export a model.
#[derive(Clone)]
pub struct Case<'a> {
    pub name: String,
    found: &'a Found,
    fetched: Vec<String>,
    is_masked: bool,
    has_state: bool,
    normalizes: bool,
}

type Named = Vec<(String, NdArray)>;

pub fn cases(found: &Found) -> Vec<Case<'_>> {
    let (name, fetched, model) = (found.name.clone(), found.fetched.clone(), &found.model);
    let plain =
        Case { name, found, fetched, is_masked: false, has_state: false, normalizes: false };
    let named = |what: &str| Case { name: format!("{} ({what})", found.name), ..plain.clone() };
    if plain.outputs().len() > MOST_OUTPUTS && model.as_dl4j().is_none() {
        return plain.parts();
    }
    // The corpus's SameDiff networks end in a loss, after their predictions.
    if model.as_samediff().is_some() && model.output_names() == ["loss"] {
        return vec![Case { fetched: vec!["out".into()], ..named("out") }, plain];
    }
    let is_recurrent = model.as_dl4j().is_some_and(|it| it.is_recurrent());
    let has_normalizer = model.as_dl4j().is_some_and(|it| matches!(it.normalizer(), Ok(Some(_))));
    let has_masks = is_recurrent || found.samples.iter().any(|it| it[1].is_some());
    let variants = [
        (true, plain.clone()),
        (has_masks, Case { is_masked: true, ..named("masks") }),
        (is_recurrent, Case { has_state: true, ..named("state") }),
        (has_normalizer, Case { normalizes: true, ..named("normalizer") }),
        (has_normalizer && has_masks, Case { normalizes: true, is_masked: true, ..named("both") }),
    ];
    variants.into_iter().filter(|it| it.0).map(|it| it.1).collect()
}

impl Case<'_> {
    fn outputs(&self) -> &[String] {
        if self.fetched.is_empty() { self.found.model.output_names() } else { &self.fetched }
    }

    /// A case for each output of a graph that has several.
    pub fn parts(&self) -> Vec<Self> {
        let part = |output: &String| {
            let name = format!("{} ({output})", self.name);
            Self { name, fetched: vec![output.clone()], ..self.clone() }
        };
        let has_parts = self.outputs().len() > 1 && self.found.model.as_dl4j().is_none();
        self.outputs().iter().filter(|_| has_parts).map(part).collect()
    }

    /// Fills a new `folder` with the model and its trials.
    pub fn write(&self, folder: &Path) -> Result<Outcome> {
        let samples = match self.samples() {
            Ok(samples) => samples,
            Err(error) => return Ok(Outcome::DoesNotRun(error.to_string())),
        };
        // A user gives no more of the shapes than the export asks for.
        let mut attempts = (0..4).map(|strictness| (strictness, self.export(&samples, strictness)));
        let is_final = |it: &(usize, nd4rs::Result<_>)| {
            it.0 == 3 || !it.1.as_ref().is_err_and(|error| error.kind() == ErrorKind::Shape)
        };
        let (strictness, bytes) = match attempts.find(is_final).expect("the last is final") {
            (strictness, Ok(bytes)) => (strictness, bytes),
            (_, Err(error)) => return Ok(Outcome::Refused(error.to_string())),
        };
        fs::create_dir(folder)?;
        fs::write(folder.join("name.txt"), &self.name)?;
        fs::write(folder.join("model.onnx"), &bytes)?;
        let (inputs, mut seen) = (proto::Model::read(&bytes)?.graph.input, Vec::new());
        for (number, change) in CHANGES.into_iter().enumerate() {
            let Ok(given) = self.resized(&samples, &inputs, change) else { continue };
            let shapes = Vec::from_iter(given.iter().map(|it| it.0.shape().to_vec()));
            let Some(Ok((state, results))) = (!seen.contains(&shapes)).then(|| self.run(&given))
            else {
                continue;
            };
            seen.push(shapes);
            let mut arrays = Vec::new();
            for (name, (values, mask)) in self.found.model.input_names().iter().zip(given) {
                arrays.extend([(name.clone(), Some(values)), (format!("{name}_mask"), mask)]);
            }
            arrays.extend(state.into_iter().map(|(name, array)| (name, Some(array))));
            let fed = |input: &ValueInfo| arrays.iter().find(|it| it.0 == input.name)?.1.clone();
            for (side, arrays) in
                [("in", inputs.iter().filter_map(fed).collect()), ("out", results)]
            {
                for (place, array) in arrays.iter().enumerate() {
                    // NumPy has no such dtype, so the file's name tells it.
                    let name = format!("{number}.{side}.{place:03}.{}.npy", array.dtype());
                    let dtype =
                        if array.dtype() == DType::BF16 { DType::F32 } else { array.dtype() };
                    array.cast(dtype)?.save(folder.join(name))?;
                }
            }
        }
        Ok(if strictness == 0 { Outcome::Exported } else { Outcome::ExportedWithShapes })
    }

    fn runner(&self) -> AnyRunner<'_> {
        self.found.model.runner().fetch(&self.fetched).normalize(self.normalizes)
    }

    /// With a `strictness` of 1 the samples tell all sizes but the batch and the last, of 2 all but
    /// the batch, and of 3 all.
    fn export(&self, samples: &[Given], strictness: usize) -> nd4rs::Result<Vec<u8>> {
        let mut options = OnnxOptions::new().state(self.has_state);
        for ((name, info), (values, mask)) in self.found.model.inputs().into_iter().zip(samples) {
            let shape = |x: &NdArray, strictness| {
                let is_declared =
                    |axis: usize| info.shape.as_ref().is_some_and(|it| it.get(axis) > Some(&None));
                let is_open = |axis| {
                    axis == 0 && strictness < 3 || axis == 2 && values.rank() == 3 && strictness < 2
                };
                let size = |(axis, &size)| (is_declared(axis) || !is_open(axis)).then_some(size);
                Vec::from_iter(x.shape().iter().enumerate().map(size))
            };
            // A sample may have another form than that which the model declares.
            let is_other = info.shape.as_ref().is_some_and(|it| it.len() != values.rank());
            if strictness > 0 || is_other {
                options = options.input_shape(&name, shape(values, strictness));
            }
            if let Some(mask) = mask {
                options = options.mask(&name);
                if values.rank() != 3
                    && (values.dtype().is_float() && mask.len() > values.shape()[0]
                        || mask.rank() > 2)
                {
                    options =
                        options.input_shape(format!("{name}_mask"), shape(mask, strictness.max(2)));
                }
            }
        }
        self.runner().onnx(options).to_onnx()
    }

    /// Inputs on which the model runs: those that were saved, or else random ones.
    fn samples(&self) -> Result<Vec<Given>> {
        samples::find(self.found, self.is_masked, &|given| self.run(given).map(drop))
    }

    /// The samples, repeated or cut to other sizes along the axes that the export leaves open.
    fn resized(
        &self,
        samples: &[Given],
        inputs: &[ValueInfo],
        change: Change,
    ) -> Result<Vec<Given>> {
        let mut sizes = HashMap::new();
        let mut resize = |name: &str, x: &NdArray| {
            let dims = inputs.iter().find(|it| it.name == name).map_or(&[][..], ValueInfo::dims);
            let mut x = x.clone();
            for (axis, dim) in dims.iter().enumerate().take(x.rank()) {
                let old = x.shape()[axis];
                let new = match &dim.dim_param {
                    Some(name) => *sizes.entry(name.clone()).or_insert(change[axis.min(1)](old)),
                    None => dim.dim_value.map_or(old, |size| size as usize),
                };
                if new != old && old > 0 {
                    let places = (0..new).map(|place| ((place + place / old) % old) as i64);
                    x = x.take(&NdArray::from(Vec::from_iter(places)), axis)?;
                }
            }
            anyhow::Ok(x)
        };
        let given = |(name, (values, mask)): (&String, &Given)| {
            let values = resize(name, values)?;
            Ok((values, mask.as_ref().map(|it| resize(&format!("{name}_mask"), it)).transpose()?))
        };
        self.found.model.input_names().iter().zip(samples).map(given).collect()
    }

    /// The state that the run starts from, by name, and its results.
    fn run(&self, given: &[Given]) -> Result<(Named, Vec<NdArray>)> {
        let Some(model) = self.found.model.as_dl4j().filter(|_| self.has_state) else {
            let mut runner = self.runner();
            for (name, (values, mask)) in self.found.model.input_names().iter().zip(given) {
                runner = mask
                    .iter()
                    .fold(runner.input((name, values)), |it, mask| it.mask((name, mask)));
            }
            return Ok((Vec::new(), runner.run_all()?.into_iter().map(|it| it.1).collect()));
        };
        let (inputs, mut state) = (|| given.iter().map(|it| Input::from(&it.0)), State::new());
        let named = |state: &State| {
            let nodes =
                model.config().nodes.iter().filter_map(|it| Some((&it.name, state.get(&it.name)?)));
            let parts = nodes.flat_map(|(node, parts)| {
                ["h", "c"]
                    .into_iter()
                    .zip(parts)
                    .map(move |(part, it)| (format!("{node}_{part}"), it.clone()))
            });
            Vec::from_iter(parts)
        };
        model.step_all(inputs(), &mut state)?;
        let (before, mut results) = (named(&state), model.step_all(inputs(), &mut state)?);
        results.extend(named(&state).into_iter().map(|it| it.1));
        Ok((before, results))
    }
}
