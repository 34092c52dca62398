//! A loaded model.

use std::collections::HashMap;
use std::fmt;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use nd_core::{Result, bail, error};
use nd_ir::{Program, TensorInfo};
use nd_ops::NdArray;

use crate::Loader;
use crate::config::{Layer, Source, Wiring, name_in};
use crate::lower::{Blueprint, Lowered};
use crate::release::Release;

/// A model with its weights. Clones and threads share it.
///
/// A *tensor* has the name of its layer. Further results are `lstm:1` and `lstm:2`, further calls
/// of a shared layer are `dense@1` and `dense@2`, and a layer of a nested model is `base/conv`.
/// Inputs and outputs that are in a dict have their keys as names.
#[derive(Clone)]
#[doc(alias("KerasModel", "KerasSequentialModel", "KerasModelImport"))]
pub struct Model(Arc<Shared>);

struct Shared {
    blueprint: Blueprint,
    version: Option<String>,
    /// It is of some release of Keras 3, and nothing tells which.
    is_release_open: bool,
    layers: Vec<LayerInfo>,
    tensors: HashMap<String, TensorInfo>,
    fault: Option<String>,
    notices: Vec<String>,
}

/// A layer of the outermost model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LayerInfo {
    /// The name of its first result too.
    pub name: String,
    /// Such as `Conv2D`.
    pub class: String,
    /// The name of its activation, if it has one.
    pub activation: Option<String>,
    /// The tensors that its calls read.
    pub inputs: Vec<String>,
    /// In Keras 2's layouts. Those of a nested model come layer by layer.
    pub weights: Vec<NdArray>,
}

impl LayerInfo {
    /// The elements of its weights.
    pub fn parameter_count(&self) -> usize {
        self.weights.iter().map(NdArray::len).sum()
    }
}

impl Model {
    /// Loads an `.h5` file, a `.keras` file or a JSON architecture. [`Loader`] has the settings.
    ///
    /// A model with unsupported layers loads, and its other parts can be fetched.
    ///
    /// # Errors
    /// If the file is unreadable, damaged or past the limits, or the model is a subclass.
    #[doc(alias("load_model", "model_from_json"))]
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Loader::new().load(path)
    }

    /// As [`load`](Self::load), for all of a stream.
    pub fn read(reader: impl Read) -> Result<Self> {
        Loader::new().read(reader)
    }

    /// `sizes` are the bytes of the architecture and of the files.
    pub(crate) fn new(
        root: Layer,
        release: Release,
        version: Option<String>,
        has_weights: bool,
        sizes: [usize; 2],
    ) -> Result<Self> {
        let wiring = root.wiring.as_ref().ok_or_else(|| error!(Format, "it is no model"))?;
        let name = |source: &Source| name_in(&root, wiring, source);
        let mut layers = Vec::from_iter(root.inner.iter().map(info));
        for node in &wiring.nodes {
            layers[node.layer].inputs.extend(node.sources.iter().map(name));
        }
        let (notices, is_release_open) =
            (notices(&root), version.is_none() && release.major() == 3);

        let declared = |&node: &usize| root.inner[wiring.nodes[node].layer].clone();
        let declared = Vec::from_iter(wiring.inputs.iter().map(declared));
        let blueprint = Blueprint::new(root, release, has_weights, sizes);
        let fed = declared.iter().zip(&blueprint.ends.inputs);
        let fed = fed.map(|(layer, name)| Ok((name.clone(), blueprint.declared(layer)?)));
        let lowered = blueprint.lower(&fed.collect::<Result<Vec<_>>>()?)?;
        let fault = lowered.values(&blueprint.ends.outputs).err().map(|error| error.to_string());
        let tensors = lowered.infos();
        Ok(Self(
            Shared { blueprint, version, is_release_open, layers, tensors, fault, notices }.into(),
        ))
    }

    /// `Sequential`, or `Functional` as it is called since Keras 2.4.
    pub fn class(&self) -> &str {
        &self.0.blueprint.root.class
    }

    /// The version of Keras that saved it, if the file or [the loader](Loader::saved_by) says.
    pub fn version(&self) -> Option<&str> {
        self.0.version.as_deref()
    }

    /// The names of its inputs, in Keras's order.
    pub fn inputs(&self) -> Vec<&str> {
        self.0.blueprint.ends.inputs.iter().map(String::as_str).collect()
    }

    /// The names of its outputs, in Keras's order.
    pub fn outputs(&self) -> Vec<&str> {
        self.0.blueprint.ends.outputs.iter().map(String::as_str).collect()
    }

    /// Its layers, in the file's order. A nested model is one of them.
    pub fn layers(&self) -> &[LayerInfo] {
        &self.0.layers
    }

    /// The elements of all weights. It is 0 for an architecture alone.
    pub fn parameter_count(&self) -> usize {
        self.layers().iter().map(LayerInfo::parameter_count).sum()
    }

    /// The dtype and shape of a tensor. `None` if there is no such tensor, or it cannot be computed.
    pub fn tensor(&self, name: &str) -> Option<&TensorInfo> {
        self.0.tensors.get(self.0.blueprint.ends.tensor(name))
    }

    /// Whether a `Rescaling` or a `Normalization` comes before all other weights.
    #[doc(hidden)]
    pub fn scales_its_input(&self) -> bool {
        first_to_compute(&self.0.blueprint.root).is_some_and(is_scaling)
    }

    /// The value that a layer which reads this input takes for padding.
    #[doc(hidden)]
    pub fn mask_value(&self, input: &str) -> Option<f64> {
        let Blueprint { root, ends, .. } = &self.0.blueprint;
        let reads = |info: &LayerInfo| info.inputs.iter().any(|it| it == ends.tensor(input));
        root.inner
            .iter()
            .zip(self.layers())
            .filter(|it| reads(it.1))
            .find_map(|it| mask_value(it.0))
    }

    /// Whether a layer carries its state from batch to batch.
    #[doc(hidden)]
    pub fn is_stateful(&self) -> bool {
        is_stateful(&self.0.blueprint.root)
    }

    /// What keeps its layers from giving the outputs, such as a `Lambda`.
    pub fn fault(&self) -> Option<&str> {
        self.0.fault.as_deref()
    }

    /// Where its results may differ from Keras's, one sentence each.
    pub fn notices(&self) -> &[String] {
        &self.0.notices
    }

    /// The program that gives the tensors `fetched` from those that are `fed`. Only the layers
    /// between them run.
    ///
    /// # Errors
    /// If a name is unknown, an input or the weights are missing, or a layer does not fit its input
    /// or its weights. All unsupported layers that it needs are listed in one error. Also if the
    /// result depends on a [version](Loader::saved_by) that is not known.
    #[doc(alias = "predict")]
    pub fn prepare(
        &self,
        fed: impl IntoIterator<Item = impl AsRef<str>>,
        fetched: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Program> {
        let known = |name: &str| match self.tensor(name) {
            Some(info) => Ok((name.to_owned(), info.clone())),
            None => bail!(NotFound, "{name:?} cannot be fed; the inputs are {:?}", self.inputs()),
        };
        let fed = fed.into_iter().map(|it| known(it.as_ref())).collect::<Result<Vec<_>>>()?;
        let fetched = Vec::from_iter(fetched.into_iter().map(|it| it.as_ref().to_owned()));
        let blueprint = &self.0.blueprint;
        if !blueprint.has_weights && !fetched.is_empty() {
            bail!(
                NotFound,
                "this is only an architecture; give the file of its weights with the option weights"
            );
        }
        let lowered: Lowered = blueprint.lower(&fed)?;
        let outputs = lowered.values(&fetched)?;
        let is_open = self.0.is_release_open && !fetched.is_empty();
        if is_open && !blueprint.all_releases_agree(&lowered, &fed, &fetched)? {
            bail!(
                Value,
                "its result depends on which release of Keras 3 saved it, and its files do not \
                 tell; say so with the option saved_by"
            );
        }
        let mut graph = lowered.builder.finish(outputs);
        // An architecture alone has further inputs in the place of its weights.
        graph.inputs.truncate(fed.len());
        Program::new(graph, blueprint.file_bytes)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Model");
        fields.field("inputs", &self.inputs()).field("outputs", &self.outputs());
        fields.field("layers", &self.0.layers.len()).finish_non_exhaustive()
    }
}

/// The first layer within `model` that scales its input or has weights.
fn first_to_compute(model: &Layer) -> Option<&Layer> {
    match is_scaling(model) || !model.weights.is_empty() {
        true => Some(model),
        false => model.inner.iter().find_map(first_to_compute),
    }
}

fn mask_value(layer: &Layer) -> Option<f64> {
    match &*layer.kind {
        "Masking" => Some(layer.settings["mask_value"].as_f64().unwrap_or(0.0)),
        _ if layer.settings["mask_zero"] == true => Some(0.0),
        // Later layers of a nested model no longer see the input's own values.
        _ if let Some(Wiring { nodes, inputs, .. }) = &layer.wiring => nodes
            .iter()
            .filter(|node| node.sources.iter().any(|it| inputs.contains(&it.node)))
            .find_map(|node| mask_value(&layer.inner[node.layer])),
        _ => layer.inner.iter().find_map(mask_value),
    }
}

fn is_stateful(model: &Layer) -> bool {
    model.any(&|it| it.is_set("stateful", false))
}

fn is_scaling(layer: &Layer) -> bool {
    matches!(&*layer.kind, "Rescaling" | "Normalization")
}

fn info(layer: &Layer) -> LayerInfo {
    let activation = match &*layer.kind {
        "Softmax" => Some("softmax"),
        "TimeDistributed" => layer.inner[0].settings["activation"].as_str(),
        _ => layer.settings["activation"].as_str(),
    };
    LayerInfo {
        name: layer.name.clone(),
        class: layer.class.clone(),
        activation: activation.filter(|name| *name != "linear").map(String::from),
        inputs: Vec::new(),
        weights: layer.all_weights(),
    }
}

fn notices(root: &Layer) -> Vec<String> {
    let has_halves = root.any(&|it| it.settings["dtype"].to_string().contains("float16"));
    let notices = [
        (is_stateful(root), "its stateful layers start each run from zeros"),
        (
            is_stateful(root) && root.any(&|it| mask_value(it).is_some()),
            "a stateful layer with a mask takes only one batch, so more examples do not fit",
        ),
        (has_halves, "its layers of 16-bit floats compute in f32"),
    ];
    notices.into_iter().filter(|it| it.0).map(|it| it.1.into()).collect()
}
