//! Turning a graph into steps for one device.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, OnceLock};

use nd_core::{DType, ErrorKind, Result, bail};
use nd_ops::nn::Activation;
use nd_ops::{Device, NdArray, rnn};

use super::packed::PackedLayer;
use super::pieces::Pieces;
use crate::ops::{Assembly, Control, Flow, Leaf, Nested, Op, Recurrent, Region};
use crate::passes::fuse::Chain;
use crate::passes::training::{Fused, group_at};
use crate::{Budget, Dim, Fact, Graph, Node, Readers, Symbols, Value, WeightCache};

/// The steps that give a graph's outputs from its inputs. Several threads can run one at once.
///
/// During a run each value lies in a slot, and the first slots are the inputs'. The last reader of
/// a value takes it out, so that its memory is free for the next step.
pub struct Schedule {
    pub(super) inputs: Vec<Option<Vec<Dim>>>,
    conditions: BTreeSet<Dim>,
    pub(super) steps: Vec<Step>,
    pub(super) outputs: Vec<Read>,
    pub(super) slot_count: usize,
    pub(super) device: Device,
    /// The symbols and the budget of a run that passed. Another with the same needs no checks.
    pub(super) cleared: OnceLock<(Symbols, Budget)>,
    /// The body of a loop has none.
    pub(super) pieces: Option<Pieces>,
}

/// A node, or a chain of nodes that run as one.
pub(super) struct Step {
    /// Of the first node, as is the name.
    pub op: Op,
    pub name: Arc<str>,
    pub work: Work,
    /// The inputs of the op. A chain with a residual sum has one more.
    pub operands: Vec<Read>,
    /// For each result, its slot if it is read.
    pub results: Vec<Option<usize>>,
    /// What the graph says of the first result.
    pub fact: Fact,
    /// Whether that follows from the shapes of the operands alone, and not from their contents.
    pub is_static: bool,
    pub device: Device,
    /// So many of the next steps may run with it, in bands of rows.
    pub joined: usize,
}

pub(super) enum Work {
    /// The op's own.
    Plain,
    Layer(Arc<PackedLayer>, Activation),
    /// A group of nodes around this op, whose own inputs are the first so many operands.
    Fused(Fused, usize),
    Lstm(Box<rnn::Lstm>),
    Scan(Box<Schedule>),
    /// The regions of a loop or a branch.
    Nested(Box<[Schedule; 2]>),
}

pub(super) enum Read {
    Slot {
        slot: usize,
        is_last_read: bool,
    },
    Weight(NdArray),
    /// An array that only has the shape of weights which the step holds packed.
    Packed(NdArray),
}

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Schedule").field("steps", &self.steps.len()).finish()
    }
}

impl Schedule {
    /// Leaves out the dead nodes, fuses the others, and packs their weights through the `cache`.
    pub fn new(graph: &Arc<Graph>, cache: &WeightCache) -> Result<Self> {
        if let Some(&list) = graph.outputs.iter().find(|&&it| graph.fact(it).is_list()) {
            bail!(
                Unsupported,
                "{} is a list, and only arrays can be fetched",
                graph.node(list).name
            );
        }
        let mut schedule =
            Planner::plan(graph, cache, &graph.inputs, &graph.outputs, &graph.checks)?;
        schedule.conditions = graph.conditions.clone();
        schedule.pieces = (cache.device == Device::CPU).then(|| Pieces::new(graph.clone()));
        Ok(schedule)
    }

    /// The symbols of a run on these inputs, if the schedule holds for their shapes.
    pub fn bind(&self, inputs: &[NdArray]) -> Option<Symbols> {
        let shapes = self.inputs.iter().zip(inputs.iter().map(NdArray::shape));
        crate::graph::bind(shapes, &self.conditions).filter(|_| inputs.len() == self.inputs.len())
    }
}

struct Planner<'a> {
    graph: &'a Graph,
    cache: &'a WeightCache,
    readers: Readers,
    /// The slot and the device of each value so far.
    slots: HashMap<Value, (usize, Device)>,
    slot_count: usize,
    /// For the packed copies of weights.
    budget: Budget,
}

impl<'a> Planner<'a> {
    fn plan(
        graph: &'a Graph,
        cache: &'a WeightCache,
        inputs: &[Value],
        outputs: &[Value],
        checks: &[Value],
    ) -> Result<Schedule> {
        let (device, readers) =
            (cache.device, Readers::between(graph, inputs, &[outputs, checks].concat()));
        // The counter of a loop stays on the host, as other integers do.
        let place = |input| match &graph.node(input).op {
            Op::Flow(Flow::Argument(it)) if !it.dtype.is_some_and(DType::is_float) => Device::CPU,
            _ => device,
        };
        let slots = inputs.iter().enumerate().map(|(slot, &it)| (it, (slot, place(it)))).collect();
        let (slot_count, budget) = (inputs.len(), graph.budget);
        let mut planner = Self { graph, cache, readers, slots, slot_count, budget };
        let mut steps = planner.steps()?;
        let outputs = outputs.iter().map(|&output| planner.operand(output, device, false));
        let mut outputs = outputs.collect::<Result<Vec<_>>>()?;

        let mut is_read = vec![false; planner.slot_count];
        let mut mark_last_reads = |operands: &mut [Read], results: &mut [Option<usize>]| {
            results.iter_mut().for_each(|slot| *slot = slot.filter(|&slot| is_read[slot]));
            for operand in operands.iter_mut().rev() {
                if let Read::Slot { slot, is_last_read } = operand {
                    *is_last_read = !std::mem::replace(&mut is_read[*slot], true);
                }
            }
        };
        mark_last_reads(&mut outputs, &mut []);
        steps.iter_mut().rev().for_each(|it| mark_last_reads(&mut it.operands, &mut it.results));
        if device == Device::CPU {
            super::bands::join(&mut steps);
        }
        let inputs = inputs.iter().map(|&input| graph.fact(input).shape.clone()).collect();
        let (conditions, slot_count) = (BTreeSet::new(), planner.slot_count);
        Ok(Schedule {
            inputs,
            conditions,
            steps,
            outputs,
            slot_count,
            device,
            cleared: OnceLock::new(),
            pieces: None,
        })
    }

    fn steps(&mut self) -> Result<Vec<Step>> {
        let (graph, mut steps) = (self.graph, Vec::new());
        // A chain stands at its last node, where all that it reads is ready.
        let (mut chains, mut taken) = (HashMap::new(), HashSet::new());
        let positions = self.readers.nodes.iter();
        let mut groups: HashMap<_, _> =
            positions.filter_map(|&it| Some((it, group_at(graph, &self.readers, it)?))).collect();
        taken.extend(groups.values().flat_map(|group| group.absorbed.iter().copied()));
        for position in self.readers.nodes.clone() {
            let node = &graph.nodes[position];
            let within = |error: nd_core::Error| error.within(&node.name);
            if let Some(group) = groups.remove(&position) {
                let results = [group.result].into_iter().chain(node.results.clone().skip(1));
                let work = Work::Fused(group.fused, node.inputs.len());
                steps.push(self.step(node, results, work, &group.inputs, 0..0).map_err(within)?);
            } else if !taken.contains(&position) {
                match self.chain(position, &taken).map_err(within)? {
                    Some((chain, packed)) => {
                        taken.extend(chain.nodes.iter().copied());
                        chains.insert(chain.last(), (chain, packed));
                    }
                    None => steps.push(self.single(node).map_err(within)?),
                }
            }
            if let Some((chain, packed)) = chains.remove(&position) {
                let first = &graph.nodes[chain.nodes[0]];
                let inputs: Vec<_> = first.inputs.iter().copied().chain(chain.added).collect();
                let work = Work::Layer(packed, chain.activation.unwrap_or(Activation::Identity));
                steps.push(
                    self.step(first, node.results.clone(), work, &inputs, 1..2).map_err(within)?,
                );
            }
        }
        Ok(steps)
    }

    /// The chain that starts at a node, if it has weights and they fit the budget once packed.
    fn chain(
        &mut self,
        position: usize,
        taken: &HashSet<usize>,
    ) -> Result<Option<(Chain, Arc<PackedLayer>)>> {
        let Some(bare) = Chain::start(self.graph, position) else { return Ok(None) };
        let shape = self.graph.fact(bare.layer.weights).shape_in(&Symbols::default());
        let Some(shape) = shape.filter(|it| self.budget.check_more(it).is_ok()) else {
            return Ok(None);
        };
        self.budget.hold(&shape);
        let whole = bare.clone().grown(self.graph, &self.readers, |next| !taken.contains(&next));
        for chain in [whole, bare] {
            match self.cache.layer(self.graph, &chain.layer) {
                Ok(Some(packed)) => return Ok(Some((chain, packed))),
                // Whether weights of an odd shape are wrong is for the op to say, when it runs.
                Err(error) if error.kind() != ErrorKind::Shape => return Err(error),
                Ok(None) | Err(_) => {}
            }
        }
        Ok(None)
    }

    fn single(&mut self, node: &Node) -> Result<Step> {
        let (graph, cache) = (self.graph, self.cache);
        let (work, packed) = match &node.op {
            Op::Recurrent(Recurrent::Lstm(lstm))
                if let weights = &node.inputs[lstm.weights()]
                    && weights.iter().all(|&value| graph.is_weight(value)) =>
            {
                (Work::Lstm(Box::new(cache.lstm(graph, lstm, weights)?)), lstm.weights())
            }
            Op::Recurrent(Recurrent::Scan(body)) => {
                let body = Self::plan(graph, cache, &body.arguments, &body.results, &[])?;
                (Work::Scan(Box::new(body)), 0..0)
            }
            Op::Flow(op) if let Some(Nested { arguments, regions, .. }) = op.nested() => {
                let plan =
                    |it: &Region| Self::plan(graph, cache, arguments, &it.results, &it.checks);
                (Work::Nested(Box::new([plan(&regions[0])?, plan(&regions[1])?])), 0..0)
            }
            _ => (Work::Plain, 0..0),
        };
        self.step(node, node.results.clone(), work, &node.inputs, packed)
    }

    /// The step from node `first` to these `values`, of whose `inputs` the work holds some `packed`.
    fn step(
        &mut self,
        first: &Node,
        values: impl Iterator<Item = Value>,
        work: Work,
        inputs: &[Value],
        packed: std::ops::Range<usize>,
    ) -> Result<Step> {
        let (graph, op) = (self.graph, first.op.clone());
        let is_setting =
            |index: usize| matches!(work, Work::Plain) && op.is_setting(index, inputs.len());
        let (settings, data): (Vec<_>, Vec<_>) = (0..inputs.len()).partition(|&it| is_setting(it));
        let values = Vec::from_iter(values);
        let fact = graph.fact(values[0]).clone();

        // Lists of sizes stay on the host, so that a device never has to be waited for.
        let is_on_device = |&index: &usize| {
            self.slots.get(&inputs[index]).is_some_and(|slot| slot.1 == self.cache.device)
        };
        let device = match op {
            Op::Assembly(Assembly::Shape) | Op::Routine(_) => Device::CPU,
            Op::Control(Control::Opaque(_)) => self.cache.device,
            _ if fact.dtype.is_some_and(DType::is_float) || data.iter().any(is_on_device) => {
                self.cache.device
            }
            _ => Device::CPU,
        };
        let operand = |(index, &input): (usize, &Value)| {
            let shape_alone = || Fact::new(None, graph.fact(input).shape.clone());
            if let Some(stand_in) = packed
                .contains(&index)
                .then(shape_alone)
                .and_then(|it| it.stand_in(&Symbols::default()))
            {
                return Ok(Read::Packed(stand_in));
            }
            let is_table = index == 0 && matches!(op, Op::Assembly(Assembly::Gather));
            self.operand(input, if is_setting(index) { Device::CPU } else { device }, is_table)
        };
        let operands = inputs.iter().enumerate().map(operand).collect::<Result<_>>()?;
        let is_given = |&index: &usize| {
            graph.is_weight(inputs[index])
                || matches!(graph.node(inputs[index]).op, Op::Leaf(Leaf::Sizes(_)))
        };
        let is_static = settings.iter().all(is_given);

        let mut results = Vec::new();
        for value in values {
            // A result may be an input too, where the graph was cut.
            let is_new = !self.slots.contains_key(&value);
            results.push(is_new.then_some(self.slot_count));
            self.slots.entry(value).or_insert((self.slot_count, device));
            self.slot_count += 1;
        }
        let name = first.name.clone();
        Ok(Step { op, name, work, operands, results, fact, is_static, device, joined: 0 })
    }

    fn operand(&self, value: Value, device: Device, is_table: bool) -> Result<Read> {
        match self.slots.get(&value) {
            Some(&(slot, _)) => Ok(Read::Slot { slot, is_last_read: false }),
            None => self.cache.array(self.graph, value, device, is_table).map(Read::Weight),
        }
    }
}
