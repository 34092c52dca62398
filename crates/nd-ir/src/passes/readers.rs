//! Which nodes some values need, and who reads each value. All other nodes are dead.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::{Graph, Value};

/// The live part of a graph.
pub struct Readers {
    /// The positions of the live nodes, in order.
    pub nodes: BTreeSet<usize>,
    /// For each value that is read: how often, and by which node if by one alone.
    reads: HashMap<Value, (usize, Option<usize>)>,
}

impl Readers {
    /// All that the outputs and the checks need, the bodies of loops included.
    pub fn of_outputs(graph: &Graph) -> Self {
        Self::new(graph, &[&graph.outputs[..], &graph.checks].concat(), |_| false, true)
    }

    /// What one schedule must compute between these `inputs` and the `wanted` values.
    pub(crate) fn between(graph: &Graph, inputs: &[Value], wanted: &[Value]) -> Self {
        let inputs: HashSet<_> = inputs.iter().collect();
        Self::new(graph, wanted, |value| inputs.contains(&value) || graph.is_weight(value), false)
    }

    fn new(
        graph: &Graph,
        wanted: &[Value],
        is_given: impl Fn(Value) -> bool,
        enters_loops: bool,
    ) -> Self {
        let mut readers = Self { nodes: BTreeSet::new(), reads: HashMap::new() };
        let mut stack: Vec<_> = wanted.iter().map(|&value| (value, None)).collect();
        while let Some((value, reader)) = stack.pop() {
            let (count, only) = readers.reads.entry(value).or_default();
            (*count, *only) = (*count + 1, reader.filter(|_| *count == 0));
            let position = graph.position(value);
            if is_given(value) || !readers.nodes.insert(position) {
                continue;
            }
            let node = &graph.nodes[position];
            stack.extend(node.inputs.iter().map(|&input| (input, Some(position))));
            if enters_loops {
                stack.extend(node.op.inner_values().into_iter().map(|it| (it, None)));
            }
        }
        readers
    }

    /// How often a value is read. To be an output counts as being read.
    pub fn count(&self, value: Value) -> usize {
        self.reads.get(&value).map_or(0, |reads| reads.0)
    }

    /// The position of the node that reads the value, if nothing else does.
    pub(crate) fn only(&self, value: Value) -> Option<usize> {
        self.reads.get(&value)?.1
    }
}
