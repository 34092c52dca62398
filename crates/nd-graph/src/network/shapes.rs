//! The shapes of a graph's tensors, without running it.
//!
//! The graph is followed with several numbers in the place of the sizes that are open. A size that
//! comes out differently is open too.

use std::collections::HashMap;

use nd_core::Result;

use super::extract::Order;
use super::known::{Known, follow};
use super::op::Op;
use super::{Network, Source, TensorInfo, Wire};

/// Large enough for any window, and divisible by any usual block. The last, where the graph takes
/// it, shows the sizes that are constant only for large inputs.
const STAND_INS: [usize; 3] = [2880, 5760, 1];

/// What can be told of each of the `wires`.
pub(crate) fn infer(source: &impl Source, wires: &[Wire]) -> Result<Vec<TensorInfo>> {
    let (mut network, mut values) =
        (Network { is_lazy: true, ..Network::default() }, HashMap::new());
    for (wire, inputs) in Order::of(source, wires, |_| false)?.steps {
        let inputs: Option<Vec<_>> =
            inputs.iter().map(|input| values.get(input).copied()).collect();
        let value = inputs.and_then(|inputs| source.translate(wire, &inputs, &mut network).ok());
        values.insert(
            wire,
            value.unwrap_or_else(|| network.push(Op::Input(source.declared(wire)), &[])),
        );
    }
    let worlds = STAND_INS.map(|open| {
        let mut known: Vec<Option<Known>> = Vec::new();
        for node in &network.nodes {
            let inputs: Option<Vec<_>> =
                node.inputs.iter().map(|&input| known[input].as_ref()).collect();
            known.push(inputs.and_then(|inputs| follow(&node.op, &inputs, open)));
        }
        known
    });
    let info = |wire| {
        let value: usize = values[wire];
        let [first, second, least] =
            worlds.each_ref().map(|known| Some(known[value].as_ref()?.array.shape()));
        let has_one_rank =
            |(a, b): &(&[usize], &[usize])| [b.len(), least.unwrap_or(a).len()] == [a.len(); 2];
        let shape = first.zip(second).filter(has_one_rank).map(|(a, b)| {
            let least = least.unwrap_or(a);
            (0..a.len())
                .map(|axis| ([b[axis], least[axis]] == [a[axis]; 2]).then_some(a[axis]))
                .collect()
        });
        TensorInfo { dtype: network.nodes[value].dtype.or(source.declared(*wire).dtype), shape }
    };
    Ok(wires.iter().map(info).collect())
}
