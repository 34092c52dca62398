//! A model that can be changed, trained and saved.

mod edit;
mod freeze;
mod head;
mod init;
mod moments;
mod roles;
mod save;
mod start;
mod upgrade;

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use nd_core::{DType, Result, bail};
use nd_ops::NdArray;
use nd_ops::data::Normalizer;

pub(crate) use self::init::sample;
pub(crate) use self::roles::{Role, owner, role, updater_of};
pub(crate) use self::save::{dtype_name, flat};
use crate::Model;
use crate::config::{Config, Node};
use crate::custom::Customs;
use crate::parameters::Parameters;
use crate::release::Era;
use crate::saved::SavedNormalizer;
use crate::slots::{self, Slot};
use crate::source::Lists;

/// A model that can be changed, trained and saved. Clones share its arrays until one is written.
///
/// Whichever release it came from, it has the configuration and the weight layouts of DL4J
/// 1.0.0-M2.1.
#[derive(Clone)]
pub struct Draft {
    /// Its counters may be ahead of its JSON.
    pub(crate) config: Config,
    /// For each node, in the order of storage.
    pub(crate) parameters: Vec<Parameters<Trainable>>,
    pub(crate) customs: Customs,
    /// That of the saved coefficients. The arrays may be wider, or on a GPU.
    pub(crate) dtype: DType,
    pub(crate) normalizer: SavedNormalizer,
    /// The lists of strings among the entries.
    pub(crate) lists: Lists,
    /// The nodes whose parameters are still as they were drawn.
    pub(crate) untrained: HashSet<String>,
    /// What else the zip holds.
    entries: Vec<(String, Arc<[u8]>)>,
    notices: Vec<String>,
}

/// A parameter and its updater's state. The arrays have its slot's shape, in any layout.
#[derive(Clone)]
pub(crate) struct Trainable {
    pub values: NdArray,
    /// In the order in which DL4J saves them.
    pub moments: Vec<NdArray>,
}

impl Draft {
    /// The model as it is now, ready to run on the processor.
    ///
    /// # Errors
    /// As [`Model::new`].
    pub fn model(&self) -> Result<Model> {
        Model::new(self.to_saved()?)
    }

    /// Its layers, their settings and its counters.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The normalizer that will be saved with it.
    ///
    /// # Errors
    /// If there is one that only Java can read.
    pub fn normalizer(&self) -> Result<Option<&Normalizer>> {
        self.normalizer.get()
    }

    /// What was skipped, assumed or lost in making it, one sentence each.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// Whether this layer has weights that were drawn here, and have since been neither set nor trained.
    #[doc(hidden)]
    pub fn has_new_weights(&self, node: &Node) -> bool {
        self.untrained.contains(&node.name) && node.layer.parameter_count() != Some(0)
    }

    /// The parameters that `node` stores.
    fn slots(&self, node: &Node) -> Result<Vec<Slot>> {
        slots_of(node, &self.customs)
    }
}

fn slots_of(node: &Node, customs: &Customs) -> Result<Vec<Slot>> {
    match slots::slots(&node.layer, Era::ANY, customs) {
        Ok(Some(slots)) => Ok(slots),
        Ok(None) => bail!(Unsupported, "{node}: its class is neither built in nor supplied"),
        Err(error) => Err(error.within(node)),
    }
}

/// Fails if a layer's parameters are unknown, or are more than DL4J can index with Java's `int`.
pub(crate) fn check_size(config: &Config, customs: &Customs) -> Result<()> {
    let mut count = 0usize;
    for node in &config.nodes {
        let own = slots::count(&slots_of(node, customs)?).map_err(|error| error.within(node))?;
        count = count.saturating_add(own);
        if count > i32::MAX as usize {
            bail!(Shape, "{node}: with it the model has more than {} parameters", i32::MAX);
        }
    }
    Ok(())
}

impl fmt::Debug for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Draft")
            .field("nodes", &self.config.nodes.len())
            .field("iterations", &self.config.iterations)
            .field("dtype", &self.dtype)
            .finish_non_exhaustive()
    }
}
