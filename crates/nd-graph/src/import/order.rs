//! Putting tensors after those that they are computed from.

use std::collections::{BTreeSet, HashMap};

use nd_core::Result;

use super::Wire;

pub(super) struct Order {
    /// Each tensor with its inputs, which come before it unless they close a cycle.
    pub steps: Vec<(Wire, Vec<Wire>)>,
    /// The tensors of the steps.
    pub wires: BTreeSet<Wire>,
    /// The given tensors that are needed.
    pub given: BTreeSet<Wire>,
    pub in_cycle: Option<Wire>,
}

impl Order {
    /// Depth first, so that values are read soon after they are made. The stack is our own, since
    /// an unrolled network is too deep for the thread's.
    pub(super) fn of(
        wanted: &[Wire],
        mut inputs_of: impl FnMut(Wire) -> Result<Vec<Wire>>,
        is_given: impl Fn(Wire) -> bool,
    ) -> Result<Self> {
        let (mut steps, mut given, mut in_cycle) = (Vec::new(), BTreeSet::new(), None);
        let mut is_done = HashMap::new();
        let mut stack: Vec<_> = wanted.iter().rev().map(|&wire| (wire, None)).collect();
        while let Some((wire, inputs)) = stack.pop() {
            match (inputs, is_done.get(&wire)) {
                (Some(inputs), _) => {
                    is_done.insert(wire, true);
                    steps.push((wire, inputs));
                }
                (None, Some(false)) => in_cycle = in_cycle.or(Some(wire)),
                (None, Some(true)) => {}
                (None, None) if is_given(wire) => _ = given.insert(wire),
                (None, None) => {
                    let inputs = inputs_of(wire)?;
                    is_done.insert(wire, false);
                    stack.push((wire, Some(inputs.clone())));
                    stack.extend(inputs.into_iter().rev().map(|input| (input, None)));
                }
            }
        }
        Ok(Self { steps, wires: is_done.into_keys().collect(), given, in_cycle })
    }

    /// The needed tensors of the same node, in a format whose wires are numbered by node.
    pub(super) fn siblings(&self, Wire { node, .. }: Wire) -> Vec<Wire> {
        let all = Wire { node, output: 0 }..=Wire { node, output: usize::MAX };
        self.wires.range(all).copied().collect()
    }
}
