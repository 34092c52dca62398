//! The two phases of lowering, for a whole network.

use std::collections::BTreeSet;

use nd_core::{DType, Error, ErrorKind, Result, bail};
use nd_ir::{Builder, Dim, Fact, Graph, TensorInfo, Value};
use nd_ops::cnn::Channels;

use super::declared::{self, Declared};
use super::layers::{self, Phase, Recipe};
use super::wiring::Wiring;
use super::{Context, Extent, Rule, Signal, preprocess};
use crate::SavedModel;
use crate::config::{Config, Kind, Layer, Node, Preprocessor};

/// A network after the first phase. It is the same for every call and device.
pub(crate) struct Network {
    pub saved: SavedModel,
    /// The dtype of the work.
    pub dtype: DType,
    pub inputs: Vec<Declared>,
    /// The nodes that have a state.
    pub recurrent: Vec<usize>,
    pub has_custom_layers: bool,
    /// What every lowered graph starts with.
    pub weights: Graph,
    wiring: Wiring,
    /// For each node. The error of one that no output needs waits until that node is fetched.
    rules: Vec<Result<Rule, (ErrorKind, String)>>,
}

/// What a call's graph depends on, besides the dtypes and shapes of its arrays. Those are each
/// input followed by its mask, and then the state.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Signature {
    /// The inputs that have a mask.
    pub masked: Vec<usize>,
    /// In a call that goes on from a state: each node that has one, and how many arrays it has.
    pub state: Option<Vec<(usize, usize)>>,
    /// The nodes whose results are wanted, if not the outputs.
    pub wanted: Option<Vec<usize>>,
}

pub(crate) struct Lowered {
    pub graph: Graph,
    pub end: End,
}

/// What the outputs of a lowered graph are.
pub(crate) enum End {
    /// The wanted results, and then the next state of these nodes, of so many arrays each.
    Results { state: Vec<(usize, usize)> },
    /// The graph is cut at a custom layer, since only a run tells the shape of its result. That is
    /// the last output, and the others are what the rest may need.
    Cut,
}

impl Network {
    pub(crate) fn new(saved: SavedModel) -> Result<Self> {
        let config = saved.config();
        // An unknown layer hides the parameters of others, so it must be the first to complain.
        for node in &config.nodes {
            check_known(node, &saved).map_err(|error| error.within(node))?;
        }
        let network = Self::unchecked(saved.clone())?;
        for node in network.wiring.needed_for(&network.wiring.outputs).0 {
            network.rule(node).map_err(|error| error.within(&config.nodes[node]))?;
        }
        Ok(network)
    }

    /// As [`new`](Self::new), but a layer that cannot run fails only when it is lowered.
    pub(super) fn unchecked(saved: SavedModel) -> Result<Self> {
        let (config, wiring) = (saved.config(), Wiring::new(saved.config()));
        let dtype =
            if saved.coefficients().dtype() == DType::F64 { DType::F64 } else { DType::F32 };
        let builder = Builder::default();
        let prepare = |(index, node): (usize, &Node)| {
            builder.name(node);
            let as_value = |array: &_| builder.cast(builder.parameter(Clone::clone(array)), dtype);
            let parameters = &saved.0.parameters[index].map(as_value)?;
            let recipe = Recipe {
                layer: &node.layer,
                parameters,
                config,
                era: saved.0.era,
                customs: &saved.0.customs,
                builder: &builder,
                dtype,
                phase: Phase::Inference,
                is_mask_forced: false,
            };
            layers::prepare(recipe, node.inputs.len())
        };
        let rules = config.nodes.iter().enumerate().map(prepare);
        let rules = rules.map(|rule| rule.map_err(|it| (it.kind(), it.to_string()))).collect();
        builder.seal_weights();
        Ok(Self {
            inputs: declared::inputs(config, &wiring),
            recurrent: (0..config.nodes.len())
                .filter(|&it| config.nodes[it].layer.has_state())
                .collect(),
            has_custom_layers: config.nodes.iter().any(is_custom),
            weights: builder.finish(Vec::new()),
            saved: saved.clone(),
            dtype,
            wiring,
            rules,
        })
    }

    fn rule(&self, node: usize) -> Result<&Rule> {
        self.rules[node].as_ref().map_err(|(kind, message)| Error::new(*kind, message))
    }

    /// The custom layers that the `wanted` nodes need, or else the outputs.
    pub(crate) fn custom_layers(&self, wanted: Option<&[usize]>) -> Vec<&Node> {
        let nodes = self.wiring.needed_for(&self.slots_of(wanted)).0.into_iter();
        nodes.map(|node| &self.saved.config().nodes[node]).filter(|it| is_custom(it)).collect()
    }

    fn slots_of(&self, wanted: Option<&[usize]>) -> Vec<usize> {
        match wanted {
            Some(nodes) => nodes.iter().map(|&node| self.wiring.slot_of(node)).collect(),
            None => self.wiring.outputs.clone(),
        }
    }

    /// Where the result with this index has its channels.
    pub(crate) fn channels_of(&self, signature: &Signature, index: usize) -> Channels {
        let node = match &signature.wanted {
            Some(nodes) => Some(nodes[index]),
            None => self.wiring.node_of(self.wiring.outputs[index]),
        };
        node.map(|node| self.saved.config().nodes[node].layer.channels).unwrap_or_default()
    }

    pub(crate) fn declared_inputs(&self) -> Vec<TensorInfo> {
        let info = |input: &Declared| {
            let sizes = input.example.iter().flatten().map(|size| size.and_then(Extent::only));
            let shape = input.example.as_ref().map(|_| [None].into_iter().chain(sizes).collect());
            TensorInfo::new(Some(if input.is_indices { DType::I64 } else { self.dtype }), shape)
        };
        self.inputs.iter().map(info).collect()
    }

    /// The graph from the declared inputs to the outputs, if those say enough for one.
    pub(crate) fn lower_as_declared(&self) -> Option<Graph> {
        let fact = |(info, input): (TensorInfo, &Declared)| {
            let mut fact = Fact::declared(&info);
            let shape = fact.shape.as_mut()?;
            shape[0] = Dim::symbol(0);
            if let Some(axis) = input.time_axis(shape.len()).filter(|&it| shape[it] == Dim::Unknown)
            {
                shape[axis] = Dim::symbol(1);
            }
            Some(fact)
        };
        let facts = self.declared_inputs().into_iter().zip(&self.inputs).map(fact);
        let lowered =
            self.lower(&Signature::default(), &facts.collect::<Option<Vec<_>>>()?, &[]).ok()?;
        matches!(lowered.end, End::Results { .. }).then_some(lowered.graph)
    }

    /// The graph of a call on `arrays`. `custom_facts` has the results of the first custom layers.
    pub(crate) fn lower(
        &self,
        signature: &Signature,
        arrays: &[Fact],
        custom_facts: &[Fact],
    ) -> Result<Lowered> {
        let builder = Builder::new(self.weights.clone());
        let given: Vec<_> = arrays.iter().map(|fact| builder.input(fact.clone())).collect();
        let mut next = given.iter().copied();
        let input = |index| {
            let values = next.next()?;
            Some(Signal {
                values,
                mask: signature.masked.contains(&index).then(|| next.next()).flatten(),
            })
        };
        let inputs: Vec<_> = (0..self.inputs.len()).map_while(input).collect();
        let mut states = vec![Vec::new(); self.rules.len()];
        for &(node, count) in signature.state.iter().flatten() {
            states[node] = next.by_ref().take(count).collect();
        }
        let mut slots: Vec<_> = inputs.iter().copied().map(Some).collect();
        slots.resize(self.wiring.slot_count(), None);
        let is_stepping = signature.state.is_some();
        let b = Context { custom_facts, ..Context::new(builder, inputs, is_stepping) };

        let wanted = self.slots_of(signature.wanted.as_deref());
        let (nodes, mut reads) = self.wiring.needed_for(&wanted);
        let (mut state, mut state_values) = (Vec::new(), Vec::new());
        for node in nodes {
            let sources = &self.wiring.sources[node];
            let signals: Vec<_> = sources.iter().filter_map(|&slot| slots[slot]).collect();
            let earlier_customs = b.custom_results.borrow().len();
            b.memory.replace(std::mem::take(&mut states[node]));
            let result = self.lower_node(&b, node, &signals);
            if b.custom_results.borrow().len() > custom_facts.len() {
                let live = slots
                    .iter()
                    .zip(&reads)
                    .filter_map(|(slot, &reads)| slot.filter(|_| reads > 0));
                let mut kept: BTreeSet<_> =
                    live.flat_map(|it| it.mask.into_iter().chain([it.values])).collect();
                kept.extend(given.into_iter().chain(state_values));
                kept.extend(&b.custom_results.borrow()[earlier_customs..]);
                return Ok(Lowered {
                    graph: b.builder.finish(Vec::from_iter(kept)),
                    end: End::Cut,
                });
            }
            let within = |error: Error| error.within(&self.saved.config().nodes[node]);
            slots[self.wiring.slot_of(node)] = Some(result.map_err(within)?);
            sources.iter().for_each(|&slot| reads[slot] -= 1);
            if is_stepping && self.recurrent.binary_search(&node).is_ok() {
                state.push((node, b.memory.borrow().len()));
                state_values.extend(b.memory.take());
            }
        }
        let results = wanted.iter().filter_map(|&slot| slots[slot]).map(|signal| signal.values);
        let outputs: Vec<Value> = results.chain(state_values).collect();
        Ok(Lowered { graph: b.builder.finish(outputs), end: End::Results { state } })
    }

    /// The shape of each node's result. A node that cannot be lowered gets the one that its layer has
    /// `stated`, if any, so that those after it can go on.
    pub(super) fn node_shapes(
        &self,
        inputs: &[Fact],
        batch: usize,
        stated: &dyn Fn(&Layer) -> Option<Vec<usize>>,
    ) -> Vec<Option<Vec<Dim>>> {
        let builder = Builder::new(self.weights.clone());
        let fact = |shape: Vec<usize>| {
            Fact::new(Some(self.dtype), Some(shape.into_iter().map(Dim::from).collect()))
        };
        let input = |fact: &Fact| fact.shape.as_ref().map(|_| builder.input(fact.clone()).into());
        let mut slots: Vec<Option<Signal>> = inputs.iter().map(input).collect();
        // Rules read the batch off the inputs, even off one whose rank is unknown.
        let rows = builder.input(fact(vec![batch, 1])).into();
        let inputs = slots.iter().map(|slot| slot.unwrap_or(rows)).collect();
        let b = Context::new(builder, inputs, false);
        for (index, node) in self.saved.config().nodes.iter().enumerate() {
            b.memory.take();
            let signals: Option<Vec<_>> =
                self.wiring.sources[index].iter().map(|&slot| slots[slot]).collect();
            let signals =
                signals.filter(|it| !it.is_empty() && check_known(node, &self.saved).is_ok());
            let lowered = signals.and_then(|signals| self.lower_node(&b, index, &signals).ok());
            slots.push(lowered.or_else(|| Some(b.input(fact(stated(&node.layer)?)).into())));
        }
        slots[self.inputs.len()..].iter().map(|slot| slot.map(|it| b.shape(it.values))).collect()
    }

    fn lower_node(&self, b: &Context<'_>, index: usize, inputs: &[Signal]) -> Result<Signal> {
        lower_node(b, self.saved.config(), index, self.rule(index)?, inputs)
    }
}

/// Adds the ops of the node at `index`, whose layer has this `rule`.
pub(super) fn lower_node(
    b: &Context<'_>,
    config: &Config,
    index: usize,
    rule: &Rule,
    inputs: &[Signal],
) -> Result<Signal> {
    let mut first = inputs[0];
    b.name(&config.nodes[index]);
    let implied = implied_permutation(config, index);
    for preprocessor in config.nodes[index].preprocessors.iter().chain(&implied) {
        first = preprocess::lower(b, preprocessor, first)?;
    }
    let result = rule(b, first, &inputs[1..])?;
    // Every layer counts on a batch, and on elements.
    let shape = b.shape(result.values);
    if shape.is_empty() || !shape.iter().all(|size| b.assume_at_least(size, 1)) {
        bail!(Shape, "its result has the shape {shape:?}, which is no batch");
    }
    Ok(result)
}

fn is_custom(node: &Node) -> bool {
    node.layer.nested().any(|layer| layer.kind == Kind::Unknown)
}

fn check_known(node: &Node, saved: &SavedModel) -> Result<()> {
    let is_unknown = |layer: &&Layer| {
        layer.kind == Kind::Unknown && saved.0.customs.find(&layer.class).is_none()
    };
    if let Some(Layer { class, .. }) = node.layer.nested().find(is_unknown) {
        bail!(Unsupported, "the class {class} is not built in; supply it as a CustomLayer");
    }
    node.preprocessors.iter().try_for_each(preprocess::check_known)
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
