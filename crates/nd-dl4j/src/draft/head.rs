//! Adding, removing and resizing a draft's layers.

use std::collections::HashSet;

use nd_core::{Result, bail, error};
use nd_io::normalizer::HostNormalizer;
use nd_ops::data::Normalizer;

use super::Draft;
use crate::build::LayerBuilder;
use crate::build::assembly::Assembly;
use crate::config::vertices::map_innermost;
use crate::config::{Activation, Config, Kind, Layer, Node, Settings, classes};
use crate::saved::SavedNormalizer;

/// The settings that a new layer takes from the last one with an updater, unless it has its own.
const INHERITED: [&str; 6] = [
    "iupdater",
    "biasUpdater",
    "regularization",
    "regularizationBias",
    "gradientNormalization",
    "gradientNormalizationThreshold",
];

/// # A new head
///
/// New weights are drawn from the configuration's seed. A new layer takes the updater, the
/// regularization and the gradient normalization of the last one, unless it has its own. The other
/// layers keep their parameters and their updater's state.
impl Draft {
    /// Removes a layer and all that follows from it, and puts `layers` in its place. They may be none.
    /// The class names and the normalizer's scaling of labels go too, since they were the old head's.
    ///
    /// # Errors
    /// If no layer has this name, a new layer does not fit what feeds it, or no layer would be left.
    #[doc(alias("removeOutputLayer", "removeLayersFromOutput", "removeVertexAndConnections"))]
    #[doc(alias = "TransferLearning")]
    pub fn replace_from(
        &mut self,
        name: &str,
        layers: impl IntoIterator<Item = LayerBuilder>,
    ) -> Result<()> {
        let first = self.node(name)?.clone();
        let mut removed = HashSet::from([&first.name]);
        for node in &self.config.nodes {
            if node.inputs.iter().any(|input| removed.contains(input)) {
                removed.insert(&node.name);
            }
        }
        let mut assembly = Assembly::of(&self.config)?;
        assembly.vertices.retain(|vertex| !removed.contains(&vertex.name));
        assembly.shapes.retain(|name, _| !removed.contains(name));
        self.extend(assembly, &first.inputs, layers)
    }

    /// Adds `layers` after the last output, or after what each [names](LayerBuilder::after).
    ///
    /// # Errors
    /// If one does not fit what feeds it.
    #[doc(alias = "addLayer")]
    pub fn append(&mut self, layers: impl IntoIterator<Item = LayerBuilder>) -> Result<()> {
        let last = Vec::from_iter(self.config.outputs.last().cloned());
        self.extend(Assembly::of(&self.config)?, &last, layers)
    }

    fn extend(
        &mut self,
        mut assembly: Assembly,
        inputs: &[String],
        layers: impl IntoIterator<Item = LayerBuilder>,
    ) -> Result<()> {
        let kept = assembly.vertices.len();
        assembly.append(&Vec::from_iter(layers), inputs, &self.inherited())?;
        let (old, new) = assembly.vertices.split_at(kept);
        // An output that is left stays one, unless a new layer follows it.
        let stays = |name: &&String| {
            old.iter().any(|it| it.name == **name) && new.iter().all(|it| !it.inputs.contains(name))
        };
        let mut outputs = Vec::from_iter(self.config.outputs.iter().filter(stays).cloned());
        let others = Vec::from_iter(assembly.ends().into_iter().filter(|it| !outputs.contains(it)));
        outputs.extend(others);
        let renewed = new.iter().map(|vertex| vertex.name.clone()).collect();
        self.adopt_head(&assembly.finish(Some(outputs))?, &renewed, &renewed)
    }

    /// Gives a layer another number of outputs, and so new weights. A later layer gets new weights too,
    /// if its input changes.
    ///
    /// # Errors
    /// If no layer has this name, it has no such number, a later layer no longer fits, or a frozen
    /// layer would get new weights.
    #[doc(alias = "nOutReplace")]
    pub fn resize(&mut self, name: &str, size: usize) -> Result<()> {
        let target = self.node(name)?;
        let mut assembly = Assembly::of(&self.config)?;
        let (mut changed, mut renewed) = (HashSet::new(), HashSet::new());
        for node in &self.config.nodes {
            let is_target = node.name == target.name;
            if !is_target && !node.inputs.iter().any(|input| changed.contains(input)) {
                continue;
            }
            let Some(at) = assembly.vertices.iter().position(|it| it.name == node.name) else {
                continue;
            };
            let mut vertex = assembly.vertices[at].clone();
            if is_target {
                vertex.json = map_innermost(&vertex.json, &|it| Ok(it.with("nout", size)))?;
            }
            let before = assembly.shapes.get(&node.name).cloned();
            let vertex = assembly.fitted(vertex)?;
            let after = Layer::from_settings(&vertex.json)?;
            let count = after.parameter_count();
            let inner = after.innermost().output_size;
            if is_target
                && (count == Some(0) || inner != size || vertex.json.mentions("layerParams"))
            {
                bail!(Value, "{node} has no size that can be changed");
            }
            if is_target || count != node.layer.parameter_count() {
                if let Kind::Frozen { .. } = node.layer.kind {
                    bail!(Value, "{node} is frozen, so its new weights would never learn");
                }
                renewed.insert(node.name.clone());
            }
            if before.as_ref() != assembly.shapes.get(&node.name) {
                changed.insert(&node.name);
            }
            assembly.vertices[at] = vertex;
        }
        let config = assembly.finish(Some(self.config.outputs.clone()))?;
        self.adopt_head(&config, &renewed, &self.scored_by(&target.name))
    }

    /// A layer, and those that pass its columns on, as pooling, an activation or a loss does.
    fn scored_by(&self, head: &str) -> HashSet<String> {
        let mut names = HashSet::from([head.to_owned()]);
        for node in self.config.nodes.iter().filter(|it| !it.layer.sets_columns()) {
            if node.inputs.iter().any(|input| names.contains(input)) {
                names.insert(node.name.clone());
            }
        }
        names
    }

    /// Makes the results of `head` the logits of a softmax with cross-entropy. It keeps its weights.
    #[doc(hidden)]
    pub fn set_softmax(&mut self, head: &str) -> Result<()> {
        let (names, mut vertices) = (self.scored_by(head), self.config.vertices()?);
        for vertex in vertices.iter_mut().filter(|it| names.contains(&it.name)) {
            let is_output = self.config.outputs.contains(&vertex.name);
            let with = |layer: &Settings, it| layer.with("activationFn", classes::activation(&it));
            let change = |layer: &Settings| match is_output {
                true => {
                    Ok(with(layer, Activation::Softmax).with("lossFn", classes::loss("LossMCXENT")))
                }
                false if layer.has("activationFn") => Ok(with(layer, Activation::Identity)),
                false => Ok(layer.clone()),
            };
            vertex.json = map_innermost(&vertex.json, &change)?;
        }
        self.adopt(&Config::of_vertices(&self.config.settings, &vertices)?, &HashSet::new())
    }

    /// As `adopt`. What described an output that is gone, or among the `changed`, is dropped.
    fn adopt_head(
        &mut self,
        config: &Config,
        renewed: &HashSet<String>,
        changed: &HashSet<String>,
    ) -> Result<()> {
        let old = &self.config.outputs[0];
        let is_new = config.outputs[0] != *old || changed.contains(old);
        let are_others = config.outputs != self.config.outputs
            || config.outputs.iter().any(|it| changed.contains(it));
        let head = self.config.head_of(old).ok();
        let classes = head.map(|node| node.layer.thawed().output_size);
        let names = classes.and_then(|count| self.lists.class_entry(count)).map(String::from);
        let scaling =
            self.normalizer().ok().flatten().filter(|it| are_others && it.scales_labels());
        let normalizer = scaling.map(|it| without_labels(it, is_new)).transpose()?;
        self.adopt(config, renewed)?;
        if let Some(entry) = names.filter(|_| is_new) {
            self.remove_entry(&entry);
            self.notices.push(old_names_notice(&entry));
        }
        if let Some(normalizer) = normalizer {
            self.normalizer = SavedNormalizer::Read(normalizer);
            self.notices.push(
                "the normalizer no longer scales labels, since those were the old head's".into(),
            );
        }
        Ok(())
    }

    pub(super) fn inherited(&self) -> Settings {
        // Within this wrapper, freezing has replaced the settings.
        let nodes =
            self.config.nodes.iter().filter(|it| it.layer.class != "FrozenLayerWithBackprop");
        let layers = nodes.rev().map(|node| node.layer.innermost());
        let mut learning =
            layers.filter(|layer| layer.settings.has("iupdater") && layer.output_size > 0);
        let Some(last) = learning.next() else { return Settings::default() };
        let fields = last.settings.entries().filter(|(key, _)| INHERITED.contains(key));
        fields.fold(Settings::default(), |all, (key, value)| all.with(key, value.clone()))
    }
}

/// A normalizer of one input, for a network whose only old output `is_gone`.
fn without_labels(normalizer: &Normalizer, is_gone: bool) -> Result<Normalizer> {
    let mut saved = normalizer.statistics().cloned();
    match &mut saved {
        Some(HostNormalizer::Standardize { labels, .. }) if is_gone => *labels = None,
        Some(HostNormalizer::MinMax { labels, .. }) if is_gone => *labels = None,
        _ => bail!(
            Value,
            "the normalizer scales the labels of the old outputs; first set another, or none"
        ),
    }
    Ok(saved.map_or(normalizer.clone(), Normalizer::from))
}

pub(super) fn old_names_notice(entry: &str) -> String {
    format!("left out {entry}: it named the classes of the old head")
}

impl Layer {
    fn sets_columns(&self) -> bool {
        let layer = self.innermost();
        layer.parameter_count() != Some(0) && !matches!(layer.kind, Kind::BatchNorm { .. })
    }
}

impl Config {
    /// The layer that sets the number of an output's scores. Pooling, an activation or a loss may
    /// follow it.
    #[doc(hidden)]
    pub fn head_of<'a>(&'a self, mut name: &'a str) -> Result<&'a Node> {
        loop {
            let node = self.node(name).ok_or_else(|| error!(Value, "no layer has weights"))?;
            match &node.inputs[..] {
                _ if node.layer.sets_columns() => return Ok(node),
                [input] => name = input,
                names => bail!(
                    Value,
                    "a new head replaces one layer, but the scores come from {names:?}"
                ),
            }
        }
    }
}
