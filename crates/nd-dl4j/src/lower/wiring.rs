//! The edges of a network.

use std::collections::HashMap;

use crate::config::Config;

/// The edges, by slot. The first slots are the inputs', and then each node has one.
pub(super) struct Wiring {
    /// For each node, the slots that it reads.
    pub sources: Vec<Vec<usize>>,
    pub outputs: Vec<usize>,
    input_count: usize,
}

impl Wiring {
    pub(super) fn new(config: &Config) -> Self {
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

    /// The nodes that the `wanted` slots need, in order, and how often each slot is read on the way.
    pub(super) fn needed_for(&self, wanted: &[usize]) -> (Vec<usize>, Vec<usize>) {
        let (mut nodes, mut reads) = (Vec::new(), vec![0; self.slot_count()]);
        wanted.iter().for_each(|&slot| reads[slot] += 1);
        for (node, sources) in self.sources.iter().enumerate().rev() {
            if reads[self.slot_of(node)] > 0 {
                sources.iter().for_each(|&slot| reads[slot] += 1);
                nodes.push(node);
            }
        }
        nodes.reverse();
        (nodes, reads)
    }
}
