//! Freezing layers, with DL4J's wrappers.

use std::collections::{HashMap, HashSet};

use nd_core::{Result, bail};

use super::Draft;
use crate::build::updater;
use crate::config::classes::object;
use crate::config::json::Json;
use crate::config::vertices::{Vertex, map_innermost};
use crate::config::{Config, Kind, Layer, Settings};

/// The field of a frozen layer that keeps what freezing removed. DL4J ignores it.
const BEFORE_FREEZING: &str = "beforeFreezing";

impl Draft {
    /// Keeps training from changing these layers. Other layers go on learning, before them too.
    ///
    /// # Errors
    /// If a name is no layer's. Also if a layer that learns comes before a frozen batch normalization
    /// or vertex, since DL4J passes no gradient back through those.
    #[doc(alias("FrozenLayer", "FrozenLayerWithBackprop"))]
    pub fn freeze(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        let names = names.into_iter().map(|name| Ok(&self.node(name.as_ref())?.name));
        let names = names.collect::<Result<HashSet<_>>>()?;
        // The nodes that learn, and those after them.
        let mut needs_gradient = HashSet::new();
        let mut frozen = HashMap::new();
        for (node, own) in self.config.nodes.iter().zip(&self.parameters) {
            let passes_back = node.inputs.iter().any(|input| needs_gradient.contains(input));
            let is_frozen = matches!(node.layer.kind, Kind::Frozen { .. });
            if passes_back || !(is_frozen || names.contains(&node.name) || own.0.is_empty()) {
                needs_gradient.insert(&node.name);
            }
            if names.contains(&node.name) && !is_frozen && !(passes_back && own.0.is_empty()) {
                frozen.insert(&node.name, (node, passes_back));
            }
        }
        let mut vertices = self.config.vertices()?;
        for vertex in &mut vertices {
            if let Some(&(node, passes_back)) = frozen.get(&vertex.name) {
                vertex.json =
                    freeze(&vertex.json, &node.layer, passes_back).map_err(|it| it.within(node))?;
            }
        }
        self.adopt_wrappers(&vertices)
    }

    /// Lets all frozen layers learn again, with the settings that they had. One whose updater
    /// was lost, as when DL4J saves it, takes the updater and the regularization of the last layer.
    ///
    /// # Errors
    /// If that would change what DL4J computes.
    pub fn unfreeze(&mut self) -> Result<()> {
        let (inherited, mut vertices) = (self.inherited(), self.config.vertices()?);
        for vertex in &mut vertices {
            while vertex.json.class()? == "FrozenVertex" {
                vertex.json = vertex.json.need::<&Settings>("underlying")?.clone();
            }
            let Some(conf) = vertex.json.object("layerConf")? else { continue };
            let layer = thawed(conf.need("layer")?, &inherited)?;
            vertex.json = vertex.json.with("layerConf", conf.with("layer", layer));
        }
        self.adopt_wrappers(&vertices)
    }

    fn adopt_wrappers(&mut self, vertices: &[Vertex]) -> Result<()> {
        let config = Config::of_vertices(&self.config.settings, vertices)?;
        // Between some layers of different layouts DL4J swaps the axes, but not if one is frozen.
        if config.shapes(self.dtype).nodes != self.config.shapes(self.dtype).nodes {
            bail!(
                Unsupported,
                "freezing or unfreezing these layers would change what DL4J computes"
            );
        }
        self.adopt(&config, &HashSet::new())
    }

    /// [Freezes](Self::freeze) this layer and all that leads to it.
    ///
    /// # Errors
    /// If no layer has this name.
    #[doc(alias = "setFeatureExtractor")]
    pub fn freeze_up_to(&mut self, name: &str) -> Result<()> {
        let mut names = HashSet::from([self.node(name)?.name.clone()]);
        for node in self.config.nodes.iter().rev() {
            if names.contains(&node.name) {
                names.extend(
                    node.inputs.iter().filter(|it| !self.config.inputs.contains(it)).cloned(),
                );
            }
        }
        self.freeze(names)
    }
}

/// As [`map_innermost`], but it also changes the settings that a frozen layer will get back.
pub(super) fn map_settings(
    vertex: &Settings,
    change: &dyn Fn(&Settings) -> Result<Settings>,
) -> Result<Settings> {
    map_innermost(vertex, &|layer| match layer.object(BEFORE_FREEZING)? {
        Some(removed) => Ok(change(layer)?.with(BEFORE_FREEZING, change(removed)?)),
        None => change(layer),
    })
}

/// The JSON of a node within DL4J's wrapper for frozen ones.
fn freeze(vertex: &Settings, layer: &Layer, passes_back: bool) -> Result<Settings> {
    let conf = vertex.object("layerConf")?;
    if passes_back && (conf.is_none() || matches!(layer.kind, Kind::BatchNorm { .. })) {
        bail!(Unsupported, "DL4J would pass no gradient back through it; freeze all up to it");
    }
    let Some(conf) = conf else {
        return Ok(object("FrozenVertex").with("underlying", vertex.clone()));
    };
    let inner: &Settings = conf.need("layer")?;
    // Jackson reads these wrappers only if the name comes before the layer.
    let named =
        |class| object(class).with("layerName", layer.name.clone().map_or(Json::Null, Json::from));
    let wrapper = match passes_back {
        false => named("FrozenLayer").with("layer", inner.clone()),
        // This wrapper zeroes only the gradient. Penalties and old moments would still move the
        // weights, and dropout within it makes DL4J throw.
        true => {
            let still = |fields: &Settings| {
                let key = if fields.has("updater") { "updater" } else { "iupdater" };
                let rest = fields
                    .without("regularization regularizationBias biasUpdater")
                    .without("constraints idropout weightNoise");
                let removed = fields.entries().filter(|(it, _)| *it == key || !rest.has(it));
                let removed = Json::object(removed.map(|(key, it)| (key.into(), it.clone())));
                Ok(rest.with(key, updater::sgd(0.0).0).with(BEFORE_FREEZING, removed))
            };
            named("FrozenLayerWithBackprop").with("underlying", map_innermost(inner, &still)?)
        }
    };
    Ok(vertex.with("layerConf", conf.with("layer", wrapper)))
}

/// The JSON of a layer without the wrappers that freeze it.
fn thawed(layer: &Settings, inherited: &Settings) -> Result<Settings> {
    let learning = |fields: &Settings| {
        if let Some(removed) = fields.object(BEFORE_FREEZING)? {
            return Ok(fields.without(BEFORE_FREEZING).merged(removed));
        }
        let key = if fields.has("updater") { "updater" } else { "iupdater" };
        let is_still = fields.object(key)?.is_some_and(|it| it.is_like(&updater::sgd(0.0).0));
        let updater = inherited.object("iupdater")?.cloned().unwrap_or(updater::sgd(1e-3).0);
        Ok(if is_still {
            fields.merged(&inherited.without("iupdater")).with(key, updater)
        } else {
            fields.clone()
        })
    };
    match layer.class()? {
        "FrozenLayer" => thawed(layer.need("layer")?, inherited),
        "FrozenLayerWithBackprop" => {
            map_innermost(&thawed(layer.need("underlying")?, inherited)?, &learning)
        }
        _ => Ok(layer.clone()),
    }
}
