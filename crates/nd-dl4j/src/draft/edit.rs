//! Changing a draft's parameters and training settings. A change that fails leaves it as it was.

use std::collections::{HashMap, HashSet};

use nd_core::{Result, bail, error};
use nd_ops::NdArray;
use nd_ops::random::Rng;

use super::freeze::map_settings;
use super::upgrade::{GRADIENT_DESCENT, upgrade};
use super::{Draft, Trainable, check_size, moments, updater_of};
use crate::build::fields::check_fields;
use crate::build::{Object, Value, updater};
use crate::config::json::Json;
use crate::config::vertices::map_layer_vertex;
use crate::config::{Config, Layer, Node, Settings};
use crate::parameters::Parameters;

impl Draft {
    /// A parameter, by the name that [`SavedModel::parameters`](crate::SavedModel::parameters) gives it.
    ///
    /// # Errors
    /// If there is none of that name.
    #[doc(alias = "getParam")]
    pub fn parameter(&self, name: &str) -> Result<&NdArray> {
        let (node, index) = self.locate(name)?;
        Ok(&self.parameters[node].0[index].1.values)
    }

    /// Replaces a parameter. Its updater starts afresh.
    ///
    /// # Errors
    /// If there is none of that name, or the shape is another.
    #[doc(alias = "setParam")]
    pub fn set_parameter(&mut self, name: &str, values: &NdArray) -> Result<()> {
        let (node, index) = self.locate(name)?;
        let (own, old) = &mut self.parameters[node].0[index];
        if values.shape() != old.values.shape() {
            bail!(Shape, "{name} has the shape {:?}, not {:?}", old.values.shape(), values.shape());
        }
        let values = values.cast_checked(old.values.dtype())?.to(old.values.device())?;
        let moments = moments::fresh(&self.config.nodes[node].layer, own, &values)?;
        *old = Trainable { values, moments };
        self.untrained.remove(&self.config.nodes[node].name);
        Ok(())
    }

    fn locate(&self, name: &str) -> Result<(usize, usize)> {
        let mut nodes = self.config.nodes.iter().zip(&self.parameters).enumerate();
        let found = nodes.find_map(|(number, (node, own))| {
            let rest = name.strip_prefix(&node.name)?.strip_prefix('_')?;
            Some((number, own.0.iter().position(|(own, _)| own == rest)?))
        });
        found.ok_or_else(|| error!(NotFound, "the model has no parameter named {name:?}"))
    }

    /// Gives every layer this [`updater`], for its biases too, and gradient descent in the place of a
    /// line search. A parameter keeps its state if the class of its updater stays the same.
    ///
    /// # Errors
    /// If it is no updater.
    pub fn set_updater(&mut self, updater: Object) -> Result<()> {
        check_fields(&updater.0)?;
        let change = |layer: &Settings| {
            let key = ["iupdater", "updater"].into_iter().find(|key| layer.has(key));
            Ok(key.map_or(layer.clone(), |key| {
                layer.with(key, updater.0.clone()).with("biasUpdater", Json::Null)
            }))
        };
        let descending = |holder: &Settings, key| {
            let conf: &Settings = holder.need(key)?;
            Ok(holder.with(key, conf.with("optimizationAlgo", GRADIENT_DESCENT)))
        };
        let mut vertices = self.config.vertices()?;
        for vertex in &mut vertices {
            let changed = map_settings(&vertex.json, &change)?;
            vertex.json = map_layer_vertex(&changed, |it| descending(it, "layerConf"))?;
        }
        let settings = match self.config.is_sequential {
            true => self.config.settings.clone(),
            false => descending(&self.config.settings, "defaultConfiguration")?,
        };
        self.adopt(&Config::of_vertices(&settings, &vertices)?, &HashSet::new())
    }

    /// Gives every updater this rate, which is a number or a [schedule](crate::build::schedule). They
    /// keep their state.
    ///
    /// # Errors
    /// If it is neither, or is negative or not finite, or no updater has a rate.
    #[doc(alias = "setLearningRate")]
    pub fn set_learning_rate(&mut self, rate: impl Into<Value>) -> Result<()> {
        if !self.config.settings.mentions("learningRate") {
            bail!(Value, "none of the model's updaters has a learning rate");
        }
        let rate = rate.into();
        let change = |layer: &Settings| {
            ["iupdater", "biasUpdater", "updater"].into_iter().try_fold(
                layer.clone(),
                |all, key| {
                    let old = layer.object(key)?.filter(|old| old.has("learningRate"));
                    Ok(old.map_or(all.clone(), |old| all.with(key, updater::with_rate(old, &rate))))
                },
            )
        };
        let mut vertices = self.config.vertices()?;
        for vertex in &mut vertices {
            vertex.json = map_settings(&vertex.json, &change)?;
        }
        self.adopt(&Config::of_vertices(&self.config.settings, &vertices)?, &HashSet::new())
    }

    /// Sets the counters to 0 and every updater's state to its start, as DL4J's `TransferLearning`
    /// does. Schedules then begin again.
    ///
    /// # Errors
    /// If a GPU's memory is full.
    pub fn restart(&mut self) -> Result<()> {
        for (node, own) in self.config.nodes.iter().zip(&mut self.parameters) {
            for (name, it) in &mut own.0 {
                it.moments = moments::fresh(&node.layer, name, &it.values)?;
            }
        }
        (self.config.iterations, self.config.epochs) = (0, 0);
        Ok(())
    }

    pub(super) fn node(&self, name: &str) -> Result<&Node> {
        let missing = || error!(NotFound, "the model has no layer named {name:?}");
        self.config.node(name).ok_or_else(missing)
    }

    /// Takes on a changed configuration. A node keeps its parameters, unless it is among `renewed`.
    pub(super) fn adopt(&mut self, config: &Config, renewed: &HashSet<String>) -> Result<()> {
        let config = upgrade(config, &self.customs, &mut Vec::new())?;
        check_size(&config, &self.customs)?;
        let Config { iterations, epochs, seed, .. } = self.config;
        // Each name has a stream of its own, or two changes would draw the same weights.
        let mix = |seed: u64, byte: u8| (seed ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        let rng = |node: &Node| Rng::new(node.name.bytes().fold(seed.unwrap_or(0) as u64, mix));
        let old = self.config.nodes.iter().zip(&self.parameters);
        let old: HashMap<_, _> = old.map(|(node, own)| (&node.name, (&node.layer, own))).collect();
        let each = |node: &Node| match old.get(&node.name) {
            Some((layer, own)) if !renewed.contains(&node.name) => {
                carried_over(own, layer, &node.layer).map_err(|error| error.within(node))
            }
            _ => self.drawn(node, &mut rng(node)),
        };
        self.parameters = config.nodes.iter().map(each).collect::<Result<_>>()?;
        self.untrained.extend(renewed.iter().cloned());
        self.config = Config { iterations, epochs, ..config };
        Ok(())
    }
}

/// The parameters of the layer `old` as those of `new`. They keep their state under a like updater.
fn carried_over(
    own: &Parameters<Trainable>,
    old: &Layer,
    new: &Layer,
) -> Result<Parameters<Trainable>> {
    let mut own = own.clone();
    for (name, it) in &mut own.0 {
        let class = |layer| updater_of(layer, name)?.map(Settings::class).transpose();
        if class(old)? != class(new)? {
            it.moments = moments::fresh(new, name, &it.values)?;
        }
    }
    Ok(own)
}
