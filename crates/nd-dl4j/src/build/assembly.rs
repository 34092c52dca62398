//! Adding layers to a configuration.

use std::collections::{HashMap, HashSet};

use nd_core::{DType, Error, Result, bail, error};

use super::LayerBuilder;
use super::fields::check_fields;
use crate::config::classes::object;
use crate::config::json::Json;
use crate::config::vertices::{Vertex, layer_vertex};
use crate::config::{Config, Layer, Settings};
use crate::custom::Customs;
use crate::draft::{Role, role};
use crate::release::Era;
use crate::slots;

/// The examples in the batch for which shapes are worked out. Layers may split it.
pub(super) const BATCH: usize = 24;
/// What stands for a size that a loaded model leaves open.
pub(super) const OPEN: usize = 960;

/// A configuration while its nodes are added or changed.
pub(crate) struct Assembly {
    /// The network's JSON, apart from its nodes.
    settings: Settings,
    /// The `NeuralNetConfiguration` that holds a new layer.
    conf: Settings,
    pub(super) inputs: Vec<String>,
    pub vertices: Vec<Vertex>,
    /// The result of each input and node, where that is known.
    pub shapes: HashMap<String, Vec<usize>>,
    /// Whether the size of its images is only a stand-in.
    pub(super) has_open_images: bool,
}

impl Assembly {
    /// A network without layers, whose inputs have these names and examples.
    pub(super) fn new(
        settings: Settings,
        conf: Settings,
        inputs: &[(String, Vec<usize>)],
    ) -> Result<Self> {
        let mut shapes = HashMap::new();
        for (name, example) in inputs {
            let len = example.iter().try_fold(1usize, |len, &size| len.checked_mul(size));
            if !matches!((example.len(), len), (1..=4, Some(1..=0x7fff_ffff))) {
                bail!(Shape, "an example of {name} cannot have the shape {example:?}");
            }
            shapes.insert(name.clone(), [&[BATCH], &example[..]].concat());
        }
        let inputs = inputs.iter().map(|(name, _)| name.clone()).collect();
        Ok(Self { settings, conf, inputs, vertices: vec![], shapes, has_open_images: false })
    }

    /// An existing network.
    pub(crate) fn of(config: &Config) -> Result<Self> {
        let known = config.shapes(DType::F32);
        let names = config.inputs.iter().chain(config.nodes.iter().map(|node| &node.name));
        let (mut shapes, mut has_open_images) = (HashMap::new(), false);
        for (name, info) in names.zip(known.usual_inputs.iter().chain(&known.nodes)) {
            let Some([_, example @ ..]) = info.shape.as_deref() else { continue };
            has_open_images |= example.len() > 2 && example.contains(&None);
            let example = example.iter().map(|size| size.unwrap_or(OPEN));
            shapes.insert(name.clone(), [BATCH].into_iter().chain(example).collect());
        }
        let first = config.settings.get::<Vec<&Settings>>("confs")?.map(|confs| confs[0]);
        let conf = first.map_or_else(|| config.settings.need("defaultConfiguration"), Ok)?;
        Ok(Self {
            settings: config.settings.without("topologicalOrder topologicalOrderStr"),
            conf: conf.without("layer variables"),
            inputs: config.inputs.clone(),
            vertices: config.vertices()?,
            shapes,
            has_open_images,
        })
    }

    /// Adds `layers`, of which the first is fed by `first_inputs` unless it names others.
    pub(crate) fn append(
        &mut self,
        layers: &[LayerBuilder],
        first_inputs: &[String],
        defaults: &Settings,
    ) -> Result<()> {
        let (mut before, is_sequential) = (first_inputs.to_vec(), self.settings.has("confs"));
        for layer in layers {
            let number = self.vertices.len();
            let is_free = |name: &String| self.vertices.iter().all(|it| it.name != *name);
            let unnamed = || (number..).map(|number| format!("layer{number}")).find(is_free);
            let label = layer.name.clone().or_else(unnamed).unwrap_or_default();
            let name = if is_sequential { number.to_string() } else { label.clone() };
            let within = |error: Error| error.within(format_args!("layer {name}"));
            if is_sequential && !layer.inputs.is_empty() {
                return Err(within(error!(Value, "only a graph can name what feeds a layer")));
            }
            if !is_free(&name) || self.inputs.contains(&name) {
                bail!(Value, "two inputs or layers are named {name:?}");
            }
            let inputs = if layer.inputs.is_empty() { before } else { layer.inputs.clone() };
            let json =
                self.shape(&inputs[0]).and_then(|it| self.written(layer, &label, it, defaults));
            let json = json.map_err(within)?;
            before = vec![name.clone()];
            let vertex = self.fitted(Vertex { name, inputs, json })?;
            self.vertices.push(vertex);
        }
        Ok(())
    }

    /// The configuration. Without a list, its outputs are the nodes that feed no other.
    pub(crate) fn finish(self, outputs: Option<Vec<String>>) -> Result<Config> {
        if self.settings.has("confs") {
            return Config::of_vertices(&self.settings, &self.vertices);
        }
        let outputs = outputs.unwrap_or_else(|| self.ends());
        Config::of_vertices(&self.settings.with("networkOutputs", outputs), &self.vertices)
    }

    /// The nodes that feed no other.
    pub(crate) fn ends(&self) -> Vec<String> {
        let used: HashSet<_> = self.vertices.iter().flat_map(|vertex| &vertex.inputs).collect();
        self.vertices.iter().map(|it| &it.name).filter(|it| !used.contains(it)).cloned().collect()
    }

    pub(super) fn shape(&self, name: &str) -> Result<&[usize]> {
        match self.shapes.get(name) {
            Some(shape) => Ok(shape),
            None if self.vertices.iter().any(|it| it.name == name) => {
                bail!(Shape, "the configuration does not tell the shape of {name:?}")
            }
            None => bail!(NotFound, "no input or earlier layer is named {name:?}"),
        }
    }

    /// The JSON of a new node, whose first input has the shape `input`.
    fn written(
        &self,
        layer: &LayerBuilder,
        name: &str,
        input: &[usize],
        defaults: &Settings,
    ) -> Result<Settings> {
        let own = &layer.fields;
        [own].into_iter().chain(&layer.preprocessor).try_for_each(check_fields)?;
        let fields = match (own.class()?, input) {
            (class, _) if class.ends_with("Vertex") => return Ok(own.clone()),
            ("LossLayer", [_, _, _]) => {
                own.merged(&object("RnnLossLayer").with("rnnDataFormat", "NCW"))
            }
            ("LossLayer", [_, _, _, _]) => own.merged(&object("CnnLossLayer")),
            ("EmbeddingLayer", &[_, steps]) if steps > 1 => own.merged(
                &object("EmbeddingSequenceLayer")
                    .with("inputLength", steps)
                    .with("inferInputLength", true),
            ),
            ("BatchNormalization", _) => {
                defaults.without("activationFn idropout constraints").merged(own)
            }
            _ => own.clone(),
        };
        let mut fields = if fields.has("nout") { defaults.merged(&fields) } else { fields };
        fields = with_constrained_weights(fields.with("layerName", name))?;
        check_dropout(&fields)?;
        for wrapper in &layer.wrappers {
            // Jackson reads each wrapper only with its fields in this order.
            let named = |outer: &Settings| outer.with("layerName", name);
            fields = match wrapper.class()? {
                "Bidirectional" => named(&wrapper.with("fwd", fields.clone()).with("bwd", fields)),
                _ => named(wrapper).with("underlying", fields),
            };
        }
        let preprocessor = layer.preprocessor.clone().map(Json::from);
        Ok(layer_vertex(self.conf.with("layer", fields), preprocessor.as_ref()))
    }
}

/// A layer whose constraints each name their parameters. Those are its weights, unless they say.
fn with_constrained_weights(fields: Settings) -> Result<Settings> {
    let Some(constraints) = fields.get::<Vec<&Settings>>("constraints")? else { return Ok(fields) };
    let layer = Layer::from_settings(&fields)?;
    let slots = slots::slots(&layer, Era::ANY, &Customs::default())?.unwrap_or_default();
    let names = slots.into_iter().map(|slot| slot.name);
    let weights = Vec::from_iter(names.filter(|name| role(&layer, name) == Role::Weight));
    let named = constraints.into_iter().map(|it| it.or("params", weights.clone()));
    Ok(fields.with("constraints", Vec::from_iter(named)))
}

fn check_dropout(fields: &Settings) -> Result<()> {
    let Some(dropout) = fields.object("idropout")? else { return Ok(()) };
    match dropout.number("p")? {
        Some(keep) if keep <= 0.0 || keep > 1.0 => {
            bail!(Value, "a rate of dropout is at least 0 and below 1, not {}", 1.0 - keep)
        }
        _ => Ok(()),
    }
}
