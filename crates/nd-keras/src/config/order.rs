//! The order in which Keras calls the layers of a functional model. It can change a result, since
//! `MultiHeadAttention` takes the masks off its inputs for all layers that run later.

use std::cmp::Reverse;

use nd_core::{Result, bail};

use super::{Node, Source};

/// Those farthest from the outputs come first. Of those, the first is that which a walk back from
/// the outputs meets first.
pub(super) fn in_order(nodes: &[Node], outputs: &[Source], layers: usize) -> Result<Vec<usize>> {
    let (mut depths, mut of_layers) = (vec![None; nodes.len()], vec![0; layers]);
    let mut order = Vec::new();
    let mut deepen = |node: usize, least: usize| {
        order.extend(depths[node].is_none().then_some(node));
        let depth = least.max(depths[node].unwrap_or(0));
        *depths[node].insert(depth)
    };
    for index in after_their_sources(nodes, outputs)?.into_iter().rev() {
        let Node { layer, sources, .. } = &nodes[index];
        of_layers[*layer] = deepen(index, of_layers[*layer]);
        sources.iter().for_each(|source| _ = deepen(source.node, of_layers[*layer] + 1));
    }
    order.sort_by_key(|&node| Reverse(depths[node]));
    Ok(order)
}

/// Depth first from the outputs, and then any nodes that they do not need.
fn after_their_sources(nodes: &[Node], outputs: &[Source]) -> Result<Vec<usize>> {
    // How many sources of each node have been entered, or `None` once it is done.
    let (mut entered, mut order, mut path) = (vec![Some(0); nodes.len()], Vec::new(), Vec::new());
    for start in outputs.iter().map(|output| output.node).chain(0..nodes.len()) {
        path.push(start);
        while let Some(&node) = path.last() {
            let Some(count) = &mut entered[node] else {
                path.pop();
                continue;
            };
            let Some(source) = nodes[node].sources.get(*count) else {
                entered[node] = None;
                order.push(node);
                continue;
            };
            *count += 1;
            if entered[source.node] > Some(0) {
                bail!(Format, "its layers read each other in a cycle");
            }
            path.push(source.node);
        }
    }
    Ok(order)
}
