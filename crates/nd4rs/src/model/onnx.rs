//! Writing a model as ONNX.

mod scaling;

use std::path::Path;

use nd_core::{bail, error};
use nd_onnx::{Graph, Port};

use super::job::Job;
use super::{AnyModel, AnyRunner, Loaded, class_counts};
use crate::{ErrorKind, Result};

type InputShape = (String, Vec<Option<usize>>);

/// The inputs that an ONNX model gets besides the usual ones, and their shapes.
///
/// ```
/// # if !cfg!(feature = "dl4j") { return Ok(()) }
/// use nd4rs::model::{AnyModel, OnnxOptions};
///
/// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/models/letters"))?;
/// let model = AnyModel::load("lstm.zip")?;
/// let stepping = model.runner().onnx(OnnxOptions::new().state(true)).to_onnx()?;
/// assert_ne!(stepping, model.to_onnx()?);
/// # Ok::<(), nd4rs::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct OnnxOptions {
    masked: Vec<String>,
    has_state: bool,
    shapes: Vec<InputShape>,
}

impl OnnxOptions {
    /// No masks, no state, and the shapes that the model declares.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the input `{input}_mask` after this input of a DL4J model. For a sequence it is
    /// `[batch, time]`, with 0 where there is only padding.
    pub fn mask(mut self, input: impl Into<String>) -> Self {
        self.masked.push(input.into());
        self
    }

    /// Adds the state of a DL4J model's recurrent layers: the inputs `{layer}_h` and, for an LSTM,
    /// `{layer}_c`, and the outputs of those names with `_next`. A sequence starts from zeros.
    pub fn state(self, has_state: bool) -> Self {
        Self { has_state, ..self }
    }

    /// Gives an input or a mask this shape, in which `None` is an open size.
    pub fn input_shape(
        mut self,
        input: impl Into<String>,
        sizes: impl Into<Vec<Option<usize>>>,
    ) -> Self {
        self.shapes.push((input.into(), sizes.into()));
        self
    }
}

impl AnyModel {
    /// The bytes of an ONNX file. [`AnyRunner::to_onnx`] has the settings and the errors.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        self.runner().to_onnx()
    }

    /// Writes [that file](Self::to_onnx), whole or not at all.
    pub fn save_onnx(&self, path: impl AsRef<Path>) -> Result<()> {
        self.runner().save_onnx(path)
    }
}

impl AnyRunner<'_> {
    /// Gives the ONNX model further inputs, or other shapes. Needs the `onnx` feature.
    pub fn onnx(self, options: OnnxOptions) -> Self {
        Self { onnx: options, ..self }
    }

    /// The bytes of an ONNX file that computes in `f32` what [`run`](Self::run) would. It heeds
    /// [`fetch`](Self::fetch), [`normalize`](Self::normalize) and [`normalizer`](Self::normalizer).
    /// Any [class names](Self::class_names) go into its metadata, as a JSON list under `class_names`.
    /// A size that training saved for pictures is the input's, and saved colours go under `colors`.
    /// Needs the `onnx` feature.
    ///
    /// # Errors
    /// One error lists the layers that have no ONNX form. Also if an input's rank is unknown, the
    /// model has a normalizer and `normalize` was not called, or the file would reach 2 GiB.
    pub fn to_onnx(self) -> Result<Vec<u8>> {
        let (model, front_end) = (self.model, self.front_end);
        if !(self.inputs.is_empty() && self.masks.is_empty()) {
            bail!(Value, "an export takes no {} or {}", front_end.input, front_end.mask);
        }
        let mut job = Job::new(self)?;
        job.choose_normalizer(false)?;
        let exported = job.export().map_err(|error| match error.kind() {
            ErrorKind::Shape => error!(Shape, "{error}; {} sets an input's shape", front_end.shape),
            _ => error,
        });
        exported.map_err(|error| super::within(error, &model.name))
    }

    /// Writes [that file](Self::to_onnx), whole or not at all.
    pub fn save_onnx(self, path: impl AsRef<Path>) -> Result<()> {
        let bytes = self.to_onnx()?;
        nd_io::write_file(path, |file| Ok(file.write_all(&bytes)?))
    }
}

impl Job<'_> {
    fn export(&self) -> Result<Vec<u8>> {
        let OnnxOptions { masked, has_state, shapes } = &self.settings.onnx;
        let ports = |names: &[String]| Vec::from_iter(names.iter().map(Port::new));
        match &self.settings.model.loaded {
            #[cfg(feature = "dl4j")]
            Loaded::Dl4j(model) => {
                let (fetched, has_state) = (&self.settings.fetched[..], *has_state);
                let (shape, colors) = saved_pictures(model)?;
                let shapes = &Vec::from_iter(shape.into_iter().chain(shapes.iter().cloned()));
                let it = model.portable(nd_dl4j::Request { fetched, masked, has_state, shapes })?;
                let (mut inputs, mut outputs) = (ports(&it.inputs), ports(&it.outputs));
                self.add_scalings(&it.graph, &it.places, &mut inputs, &mut outputs)?;
                self.encode(&it.graph, &inputs, &outputs, colors)
            }
            #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
            Loaded::Graph(programs) => {
                if *has_state || !masked.is_empty() {
                    bail!(Value, "only a DL4J model takes masks or a state as further inputs");
                } else if self.outputs.is_empty() {
                    bail!(
                        NotFound,
                        "it has no output; name one with {}",
                        self.settings.front_end.fetch
                    );
                } else if let Some((name, _)) =
                    shapes.iter().find(|it| !self.inputs.contains(&it.0))
                {
                    bail!(NotFound, "the model's inputs are {:?}, not {name:?}", self.inputs);
                }
                let program = programs.to(crate::Device::CPU).get(&self.inputs, &self.outputs)?;
                #[cfg(feature = "keras")]
                if self.settings.model.as_keras().is_some_and(|it| it.is_stateful())
                    && program.graph().has_upper_bound()
                {
                    bail!(
                        Unsupported,
                        "a stateful layer with a mask takes only one batch, which ONNX cannot check"
                    );
                }
                let shape =
                    |name: &String| shapes.iter().rfind(|it| it.0 == *name).map(|it| it.1.clone());
                let given = Vec::from_iter(self.inputs.iter().map(shape));
                let reshaped =
                    (!shapes.is_empty()).then(|| nd_onnx::with_shapes(program.graph(), &given));
                let reshaped = reshaped.transpose()?;
                let graph = reshaped.as_ref().unwrap_or(program.graph());
                let (mut inputs, mut outputs) = (ports(&self.inputs), ports(&self.outputs));
                inputs.iter_mut().for_each(|input| input.is_optional = true);
                // As in a run, a normalizer counts only the inputs that are needed.
                let readers = nd_onnx::Readers::of_outputs(graph);
                let needed = (0..inputs.len()).filter(|&it| readers.count(graph.inputs[it]) > 0);
                let places = Vec::from_iter(needed.map(|place| (place, None)));
                self.add_scalings(graph, &places, &mut inputs, &mut outputs)?;
                self.encode(graph, &inputs, &outputs, None)
            }
        }
    }

    /// The file, with the names of the classes if the first result scores them.
    fn encode(
        &self,
        graph: &Graph,
        inputs: &[Port],
        outputs: &[Port],
        colors: Option<&str>,
    ) -> Result<Vec<u8>> {
        let AnyRunner { model, class_names: given, .. } = &self.settings;
        let mut names =
            model.class_names().filter(|_| self.output_number(&self.outputs[0]) == Some(0));
        if !given.is_empty() {
            let shape = graph.fact(graph.outputs[0]).info().shape.unwrap_or_default();
            let counts = Vec::from_iter(class_counts(&shape));
            if let Some(&count) = counts.first().filter(|_| !counts.contains(&given.len())) {
                self.class_names(count)?;
            }
            names = Some(given);
        }
        let json = names.map(|it| serde_json::Value::from(it).to_string());
        let metadata = [json.map(|it| ("class_names", it)), colors.map(|it| ("colors", it.into()))];
        nd_onnx::export(graph, inputs, outputs, &Vec::from_iter(metadata.into_iter().flatten()))
    }
}

/// The shape of the first input and the colours, as far as training has saved them for pictures.
#[cfg(feature = "dl4j")]
fn saved_pictures(model: &nd_dl4j::Model) -> Result<(Option<InputShape>, Option<&'static str>)> {
    let mut saved = nd_data::Demands::default();
    super::pictures::fill_from_saved(&mut saved, model.saved().picture_settings())?;
    let declared = &model.declared()[0];
    let shape = super::form::Form::of_dl4j(declared).image.zip(saved.picture_size);
    // A model of flat rows keeps them, as long as the pictures fill them.
    let shape = shape.filter(|(_, size)| {
        declared.other_shape.as_ref().is_none_or(|other| !other.ends_with(size))
    });
    let shape = shape.map(|(image, [height, width])| {
        let mut shape = vec![None, Some(height), Some(width)];
        let axis = if image.layout == crate::cnn::Channels::Last { 3 } else { 1 };
        shape.insert(axis, image.channels.or(saved.picture_channels));
        (model.config().inputs[0].clone(), shape)
    });
    let order = saved.is_red_first.map(|it| if it { "rgb" } else { "bgr" });
    Ok((shape, if saved.picture_channels == Some(1) { Some("grey") } else { order }))
}
