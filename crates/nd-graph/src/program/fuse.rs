//! Turning a network into steps, with each convolution or product taking on the ops after it.

use nd_core::{DType, Result};
use nd_ops::NdArray;
use nd_ops::nn::Activation;

use super::layer::{Draft, Tail};
use super::{Step, Work};
use crate::network::op::{Binary, Op};
use crate::network::room::bulk;
use crate::network::{Network, Node, Value, normalizing};

pub(super) fn steps(network: &Network) -> Result<Vec<Step>> {
    let reads = network.read_counts();
    let needed = || network.nodes.iter().enumerate().filter(|&(value, _)| reads[value] > 0);
    let mut only_reader = vec![None; reads.len()];
    for (value, node) in needed() {
        node.inputs
            .iter()
            .filter(|&&input| reads[input] == 1)
            .for_each(|&input| only_reader[input] = Some(value));
    }

    // A layer stands at its last node, where all that it reads is ready.
    let mut steps: Vec<Option<Step>> = network.nodes.iter().map(|_| None).collect();
    let mut is_taken = vec![false; reads.len()];
    let mut room = network.room;
    for (value, node) in needed() {
        if is_taken[value] || matches!(node.op, Op::Input(_)) {
            continue;
        }
        let (name, within) =
            (node.name.clone(), |error: nd_core::Error| error.within(node.name.escape_debug()));
        // Each layer packs its weights, even those that it shares with others. Without room for
        // that, the op runs as it is.
        let weights = node.inputs.get(1).and_then(|&weights| network.constant_of(weights));
        let weights = weights.filter(|weights| room.expect(bulk(weights.shape())).is_ok());
        let Some((mut draft, weights)) = start(network, node).map_err(within)?.zip(weights) else {
            let work = Work::Op(node.op.clone());
            steps[value] = Some(Step { work, inputs: node.inputs.clone(), result: value, name });
            continue;
        };
        room.hold(weights);
        let (mut last, mut inputs) = (value, vec![node.inputs[0]]);
        while let Some(next) = only_reader[last].filter(|&next| !is_taken[next])
            && absorb(network, &network.nodes[next], last, &mut draft, &mut inputs)
                .map_err(within)?
        {
            (is_taken[next], last) = (true, next);
        }
        let layer = Box::new(draft.finish().map_err(within)?);
        let work = Work::Layer { layer, op: node.op.clone(), weights: weights.shape().into() };
        steps[last] = Some(Step { work, inputs, result: last, name });
    }

    // Weights that a layer has packed are not kept a second time.
    let mut is_read = vec![false; reads.len()];
    let read = steps
        .iter()
        .flatten()
        .flat_map(|step| &step.inputs)
        .chain(&network.outputs)
        .chain(&network.checks);
    read.for_each(|&value| is_read[value] = true);
    Ok(steps.into_iter().flatten().filter(|step| is_read[step.result]).collect())
}

fn start(network: &Network, node: &Node) -> Result<Option<Draft>> {
    let &[x, weights] = &node.inputs[..] else { return Ok(None) };
    let is_usual = |weights: &&NdArray| {
        matches!(weights.dtype(), DType::F32 | DType::F64)
            && network.nodes[x].dtype == Some(weights.dtype())
    };
    Ok(match (&node.op, network.constant_of(weights).filter(is_usual)) {
        (Op::Conv { slide, is_depthwise }, Some(weights)) => {
            Some(Draft::conv(weights, slide, *is_depthwise)?)
        }
        (&Op::MatMul { transposes: [false, is_transposed] }, Some(weights))
            if weights.rank() == 2 =>
        {
            Some(Draft::product(if is_transposed { weights.clone() } else { weights.transpose() }))
        }
        _ => None,
    })
}

/// Lets the layer do the work of `node`, which reads its result `own`, if it can.
fn absorb(
    network: &Network,
    node: &Node,
    own: Value,
    draft: &mut Draft,
    inputs: &mut Vec<Value>,
) -> Result<bool> {
    if draft.tail != Tail::None {
        return Ok(false);
    }
    let others: Vec<_> = node.inputs.iter().copied().filter(|&input| input != own).collect();
    let constants: Option<Vec<_>> =
        others.iter().map(|&other| network.constant_of(other)).collect();
    let (is_first, is_linear) = (node.inputs[0] == own, inputs.len() == 1);
    match (&node.op, constants.as_deref()) {
        (Op::Activation(Activation::Relu), Some([])) => draft.tail = Tail::Relu,
        (Op::Activation(Activation::Relu6), Some([])) => draft.tail = Tail::Relu6,
        _ if !is_linear => return Ok(false),
        (Op::Binary(op), Some(&[operand])) if draft.is_by_channel(operand) => match op {
            Binary::Add => draft.shift(operand)?,
            Binary::Sub if is_first => draft.shift(&operand.try_mul(-1)?)?,
            Binary::Mul => return draft.scale(operand),
            _ => return Ok(false),
        },
        (&Op::BiasAdd { axis }, Some(&[bias])) if is_first && draft.is_along(axis, bias) => {
            draft.shift(bias)?
        }
        (&Op::BatchNorm { axis, epsilon }, Some(&[mean, variance, gain, bias]))
            if is_first
                && [mean, variance, gain, bias].iter().all(|it| draft.is_along(axis, it)) =>
        {
            let (scale, shift) = normalizing([mean, variance, gain, bias], epsilon)?;
            if !draft.scale(&scale)? {
                return Ok(false);
            }
            draft.shift(&shift)?;
        }
        (Op::Binary(Binary::Add), _)
            if let [added] = others[..]
                && draft.is_conv()
                && network.nodes[added].dtype == network.nodes[own].dtype =>
        {
            inputs.push(added);
        }
        _ => return Ok(false),
    }
    Ok(true)
}
