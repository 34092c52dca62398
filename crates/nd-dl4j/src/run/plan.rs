//! Preparing a network for a device, and choosing the steps of a call.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use nd_core::{DType, Result, bail};
use nd_ops::Device;
use nd_ops::cnn::Channels;

use super::fuse::{self, Chain};
use super::layers::{self, Affine, Recipe, Tail};
use super::{Forward, preprocess};
use crate::SavedModel;
use crate::config::{Config, Kind, Layer, Node, Preprocessor};

/// The edges of the graph. A slot holds a value during a call: first the inputs, then each node's.
pub(super) struct Wiring {
    /// For each node, the slots that it reads.
    pub sources: Vec<Vec<usize>>,
    pub outputs: Vec<usize>,
    input_count: usize,
}

impl Wiring {
    fn new(config: &Config) -> Self {
        let names = config.inputs.iter().chain(config.nodes.iter().map(|node| &node.name));
        let slots: HashMap<_, _> = names.zip(0..).collect();
        // Parsing has checked every name.
        let slots_of = |names: &[String]| names.iter().map(|name| slots[name]).collect();
        Self {
            sources: config.nodes.iter().map(|node| slots_of(&node.inputs)).collect(),
            outputs: slots_of(&config.outputs),
            input_count: config.inputs.len(),
        }
    }

    pub(super) fn slot_of(&self, node: usize) -> usize {
        self.input_count + node
    }

    pub(super) fn node_of(&self, slot: usize) -> Option<usize> {
        slot.checked_sub(self.input_count)
    }

    pub(super) fn slot_count(&self) -> usize {
        self.slot_of(self.sources.len())
    }
}

/// A prepared node, or a chain of them.
pub(super) struct Step {
    /// The first node, which errors name.
    pub node: usize,
    pub sources: Vec<usize>,
    pub target: usize,
    pub preprocessors: Vec<Preprocessor>,
    pub forward: Forward,
    /// How many elements its weights make of each one that it takes, at most.
    pub widening: f64,
}

/// The steps that fill the `wanted` slots.
#[derive(Default)]
pub(super) struct Schedule {
    pub steps: Vec<Arc<Step>>,
    pub wanted: Vec<usize>,
    /// How often each slot is read, so that the last reader can take it.
    pub reads: Vec<usize>,
}

/// What the readers of a network's input make of it.
#[derive(Clone, Copy)]
pub(super) struct Role {
    /// Only embeddings read it, so it is not cast: a float cannot hold every index.
    pub is_indices: bool,
    /// A recurrent layer reads it, with its features here.
    pub sequence: Option<Channels>,
}

pub(crate) struct Plan {
    pub(crate) saved: SavedModel,
    pub(crate) device: Device,
    /// The dtype of the work.
    pub(super) dtype: DType,
    pub(super) wiring: Wiring,
    pub(super) roles: Vec<Role>,
    /// The nodes that have a state.
    pub(crate) recurrent: Vec<usize>,
    /// For the outputs, of inputs without masks.
    pub(super) usual: Schedule,
    /// Each node by itself. Those in chains are prepared only if a call needs what lies between.
    singles: Vec<OnceLock<Arc<Step>>>,
    /// By their last node.
    chains: HashMap<usize, (Chain, Arc<Step>)>,
}

impl Plan {
    pub(crate) fn new(saved: SavedModel, device: Device) -> Result<Self> {
        let config = saved.config();
        let wiring = Wiring::new(config);
        let is_recurrent = |&node: &usize| has_state(&config.nodes[node].layer);
        let mut plan = Self {
            saved: saved.clone(),
            device,
            dtype: if saved.coefficients().dtype() == DType::F64 { DType::F64 } else { DType::F32 },
            roles: roles(config, &wiring),
            recurrent: (0..config.nodes.len()).filter(is_recurrent).collect(),
            usual: Schedule::default(),
            singles: config.nodes.iter().map(|_| OnceLock::new()).collect(),
            chains: HashMap::new(),
            wiring,
        };
        // An unknown layer hides the parameters of others, so it must be the first to complain.
        for node in &config.nodes {
            expect_known(node, &saved).map_err(|error| error.within(node))?;
        }
        for chain in fuse::chains(config, &plan.wiring) {
            let step = plan.prepare(chain.nodes[0], Some(&chain))?;
            plan.chains.insert(chain.nodes[chain.nodes.len() - 1], (chain, step));
        }
        plan.usual = plan.schedule(plan.wiring.outputs.clone(), true)?;
        Ok(plan)
    }

    pub(super) fn schedule(&self, wanted: Vec<usize>, may_fuse: bool) -> Result<Schedule> {
        let mut reads = vec![0; self.wiring.slot_count()];
        wanted.iter().for_each(|&slot| reads[slot] += 1);
        let mut steps = Vec::new();
        for node in (0..self.singles.len()).rev() {
            let is_read = |&node: &usize| reads[self.wiring.slot_of(node)] > 0;
            if !is_read(&node) {
                continue;
            }
            let step = match self.chains.get(&node) {
                Some((chain, step))
                    if may_fuse && !chain.nodes.iter().rev().skip(1).any(is_read) =>
                {
                    step.clone()
                }
                _ => self.single(node)?,
            };
            step.sources.iter().for_each(|&slot| reads[slot] += 1);
            steps.push(step);
        }
        steps.reverse();
        Ok(Schedule { steps, wanted, reads })
    }

    fn single(&self, node: usize) -> Result<Arc<Step>> {
        let known = self.singles[node].get().cloned();
        let step = known.map_or_else(|| self.prepare(node, None), Ok)?;
        Ok(self.singles[node].get_or_init(|| step).clone())
    }

    fn prepare(&self, index: usize, chain: Option<&Chain>) -> Result<Arc<Step>> {
        let saved = &*self.saved.0;
        let (nodes, mut sources) = (&saved.config.nodes, self.wiring.sources[index].clone());
        let on_device =
            |node: usize| saved.parameters[node].map(|x| x.cast(self.dtype)?.to(self.device));
        let affine = |norm: usize| {
            let affine = Affine::new(nodes[norm].layer.thawed(), &on_device(norm)?);
            affine.map_err(|error| error.within(&nodes[norm]))
        };
        let norm = chain.and_then(|chain| chain.norm).map(affine).transpose()?;
        let activation =
            &nodes[chain.map_or(index, |chain| chain.activation)].layer.thawed().activation;
        let forward = || {
            let (layer, parameters) = (nodes[index].layer.thawed(), &on_device(index)?);
            layers::expect_input_count(layer, sources.len())?;
            let recipe = Recipe { layer, parameters, saved, is_mask_forced: false };
            layers::prepare(recipe, Tail { norm, activation })
        };
        let forward = forward().map_err(|error| error.within(&nodes[index]))?;
        sources.extend(chain.and_then(|chain| chain.added));
        let last = chain.and_then(|chain| chain.nodes.last()).unwrap_or(&index);
        let mut preprocessors = nodes[index].preprocessors.clone();
        preprocessors.extend(implied_permutation(&saved.config, index));
        Ok(Arc::new(Step {
            node: index,
            sources,
            target: self.wiring.slot_of(*last),
            preprocessors,
            forward,
            widening: nodes[index].layer.nested().map(widening).fold(0.0, f64::max),
        }))
    }
}

fn expect_known(node: &Node, saved: &SavedModel) -> Result<()> {
    let is_unknown = |layer: &&Layer| {
        layer.kind == Kind::Unknown && saved.0.customs.find(&layer.class).is_none()
    };
    if let Some(Layer { class, .. }) = node.layer.nested().find(is_unknown) {
        bail!(Unsupported, "the class {class} is not built in; supply it as a CustomLayer");
    }
    node.preprocessors.iter().try_for_each(preprocess::expect_known)
}

fn widening(layer: &Layer) -> f64 {
    match layer.kind {
        // Its sizes may be anything, if no weights stand behind them.
        _ if layer.parameter_count().is_none_or(|count| count == 0) => 0.0,
        Kind::Embedding | Kind::EmbeddingSequence => layer.output_size as f64,
        _ if layer.input_size == 0 => 0.0,
        _ => layer.output_size as f64 / layer.input_size as f64,
    }
}

fn has_state(layer: &Layer) -> bool {
    layer.nested().any(|layer| matches!(layer.kind, Kind::Lstm { .. } | Kind::SimpleRnn { .. }))
}

fn roles(config: &Config, wiring: &Wiring) -> Vec<Role> {
    let mut roles = vec![Role { is_indices: true, sequence: None }; config.inputs.len()];
    for (node, slots) in config.nodes.iter().zip(&wiring.sources) {
        for &slot in slots {
            let Some(role) = roles.get_mut(slot) else { continue };
            role.is_indices &=
                matches!(node.layer.thawed().kind, Kind::Embedding | Kind::EmbeddingSequence)
                    && node.preprocessors.is_empty();
            if node.preprocessors.is_empty() && has_state(&node.layer) {
                role.sequence = Some(node.layer.channels);
            }
        }
    }
    roles
}

/// In a `MultiLayerNetwork`, M2.1 swaps time and features between two of these layers whose layouts
/// differ. Models from Keras lean on it.
fn implied_permutation(config: &Config, index: usize) -> Option<Preprocessor> {
    let layout = |layer: &Layer| {
        let classes = [
            "Convolution1DLayer",
            "Subsampling1DLayer",
            "SimpleRnn",
            "LSTM",
            "EmbeddingSequenceLayer",
        ];
        classes.contains(&&*layer.class).then_some(layer.channels)
    };
    let before =
        layout(&config.nodes[index.checked_sub(1).filter(|_| config.is_sequential)?].layer)?;
    (before != layout(&config.nodes[index].layer)?)
        .then(|| Preprocessor::Permute { axes: vec![0, 2, 1] })
}
