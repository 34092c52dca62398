//! Finding the nodes that a convolution or a dense layer can do the work of.
//!
//! Batch normalization folds into the weights, and a residual sum and a ReLU into the pass that
//! writes the result. So `conv, norm, add, relu` touches memory once.

use super::plan::Wiring;
use crate::config::{Activation, Combine, Config, Kind, Layer};

/// Nodes that run as one. Each but the last feeds only the next.
#[derive(Debug)]
pub(super) struct Chain {
    pub nodes: Vec<usize>,
    /// The node that normalizes.
    pub norm: Option<usize>,
    /// The slot of the other operand of the sum.
    pub added: Option<usize>,
    /// The node whose activation ends the chain.
    pub activation: usize,
}

/// The chains, which share no node.
pub(super) fn chains(config: &Config, wiring: &Wiring) -> Vec<Chain> {
    let mut readers = vec![Vec::new(); wiring.slot_count()];
    for (node, slots) in wiring.sources.iter().enumerate() {
        slots.iter().for_each(|&slot| readers[slot].push(Some(node)));
    }
    wiring.outputs.iter().for_each(|&slot| readers[slot].push(None));

    let layer = |node: usize| config.nodes[node].layer.thawed();
    let mut is_taken = vec![false; config.nodes.len()];
    let mut chains = Vec::new();
    for head in (0..config.nodes.len()).filter(|&node| can_lead(layer(node))) {
        let mut chain = Chain { nodes: vec![head], norm: None, added: None, activation: head };
        let mut last = head;
        while let [Some(next)] = readers[wiring.slot_of(last)][..]
            && !is_taken[next]
            && config.nodes[next].preprocessors.is_empty()
            && chain.activation == head
        {
            let is_dense = matches!(layer(head).kind, Kind::Dense { .. });
            match (&layer(next).kind, &wiring.sources[next][..]) {
                (Kind::BatchNorm { .. }, [_])
                    if last == head && is_same_axis(layer(head), layer(next), is_dense) =>
                {
                    chain.norm = Some(next);
                }
                (Kind::ElementWise { mode: Combine::Add }, &[a, b])
                    if !is_dense && chain.added.is_none() =>
                {
                    chain.added = Some(if a == wiring.slot_of(last) { b } else { a });
                }
                (Kind::Activation, [_]) => chain.activation = next,
                _ => break,
            }
            (is_taken[next], last) = (true, next);
            chain.nodes.push(next);
        }
        chains.extend((last != head).then_some(chain));
    }
    chains
}

fn can_lead(layer: &Layer) -> bool {
    let is_linear = matches!(
        layer.kind,
        Kind::Dense { has_layer_norm: false }
            | Kind::Convolution { .. }
            | Kind::Deconvolution { .. }
            | Kind::DepthwiseConvolution { .. }
            | Kind::SeparableConvolution { .. }
    );
    is_linear && layer.activation == Activation::Identity
}

/// Whether `norm` has a pair of statistics for each output of `head`.
fn is_same_axis(head: &Layer, norm: &Layer, is_dense: bool) -> bool {
    let outputs = match head.kind {
        Kind::DepthwiseConvolution { multiplier, .. } => head.input_size * multiplier,
        _ => head.output_size,
    };
    outputs == norm.output_size && (is_dense || head.channels == norm.channels)
}
