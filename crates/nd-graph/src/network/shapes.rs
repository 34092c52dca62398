//! The shapes of a graph's tensors, without running it.
//!
//! The graph is followed with several numbers in the place of the sizes that are open. A size that
//! comes out differently is open too. Only shapes and small lists of integers are computed.

use std::collections::HashMap;

use nd_core::{MAX_RANK, Result};
use nd_ops::NdArray;

use super::extract::Order;
use super::op::Op;
use super::result_shape::result_shape;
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

struct Known {
    /// Only its shape counts, unless it is exact.
    array: NdArray,
    is_exact: bool,
}

impl Known {
    fn shaped(shape: &[usize]) -> Option<Self> {
        Some(Self { array: NdArray::scalar(false).broadcast_to(shape).ok()?, is_exact: false })
    }

    fn value(&self) -> Option<&NdArray> {
        self.is_exact.then_some(&self.array)
    }

    fn is_list(&self) -> bool {
        self.is_exact && is_short(&self.array) && self.array.dtype().is_integer()
    }
}

fn is_short(array: &NdArray) -> bool {
    array.len() <= 2 * MAX_RANK
}

fn follow(op: &Op, inputs: &[&Known], open: usize) -> Option<Known> {
    let apply = |is_exact| {
        let array = op.apply(inputs.iter().map(|input| input.array.clone()).collect()).ok()?;
        Some(Known { array, is_exact })
    };
    match op {
        Op::Input(info) => {
            let shape = info.shape.as_ref()?.iter().map(|size| size.unwrap_or(open));
            Known::shaped(&shape.collect::<Vec<_>>())
        }
        Op::Constant(_) | Op::Shape => apply(true),
        _ if op.is_view() => {
            let (x, settings) = inputs.split_first()?;
            let mut arrays = vec![if x.is_list() {
                x.array.clone()
            } else {
                Known::shaped(x.array.shape())?.array
            }];
            for setting in settings {
                arrays.push(setting.value()?.clone());
            }
            Some(Known { array: op.apply(arrays).ok()?, is_exact: x.is_list() })
        }
        _ => {
            let shapes: Vec<_> = inputs.iter().map(|input| input.array.shape()).collect();
            let value = |index: usize| inputs.get(index)?.value();
            let shaped = Known::shaped(&result_shape(op, &shapes, value, open)?)?;
            let is_list = inputs.iter().all(|input| input.is_list()) && is_short(&shaped.array);
            is_list.then(|| apply(true)).flatten().or(Some(shaped))
        }
    }
}
