//! Finding the layers that a graph spells out in simple ops.
//!
//! A pattern's last node becomes the whole layer, and reads the pattern's inputs. Its other nodes are
//! then dead, unless something else reads them. No value changes its meaning or its number.

mod attention;
mod function;
mod layer_norm;
mod polynomial;
mod views;

use nd_core::DType;

use crate::ops::{Binary, Elementwise, Op};
use crate::{Graph, Node, Readers, Value};

/// An op and its inputs.
type Layer = (Op, Vec<Value>);

/// Replaces what it finds of layer normalization, attention, functions of one element, padding before
/// a window, and reshaping around a product.
pub fn recognize(graph: &mut Graph) {
    let patterns: [fn(Scope<'_>, Value) -> Option<Layer>; 5] = [
        layer_norm::find,
        attention::find,
        views::find_padded,
        views::find_flattened,
        function::find,
    ];
    for find in patterns {
        let readers = Readers::of_outputs(graph);
        let mut is_read = vec![false; graph.value_count()];
        graph.outputs.iter().chain(&graph.checks).for_each(|&value| is_read[value] = true);
        // From the end, so that the largest pattern is found first and its parts are passed over.
        for &position in readers.nodes.iter().rev() {
            let results = graph.nodes[position].results.clone();
            let is_float = matches!(graph.fact(results.start).dtype, Some(DType::F32 | DType::F64));
            if !is_read[results.clone()].contains(&true) {
                continue;
            }
            if is_float && let Some(layer) = find(Scope { graph, readers: &readers }, results.start)
            {
                let node = &mut graph.nodes[position];
                (node.op, node.inputs) = layer;
            }
            let Node { op, inputs, .. } = &graph.nodes[position];
            let regions = if let Op::Flow(_) = op { op.inner_values() } else { Vec::new() };
            inputs.iter().chain(&regions).for_each(|&input| is_read[input] = true);
        }
    }
}

/// What patterns ask of a graph.
#[derive(Clone, Copy)]
struct Scope<'a> {
    graph: &'a Graph,
    readers: &'a Readers,
}

impl<'a> Scope<'a> {
    /// The node that makes a value, if the arrays that it reads have the same dtype.
    fn node(self, value: Value) -> Option<&'a Node> {
        let (node, dtype) = (self.graph.node(value), self.graph.fact(value).dtype?);
        let count = node.inputs.len();
        let mut data = (0..count).filter(|&index| !node.op.is_setting(index, count));
        let keeps_dtype = data.all(|it| self.graph.fact(node.inputs[it]).dtype == Some(dtype));
        keeps_dtype.then_some(node)
    }

    /// As [`node`](Self::node), for a value that is read once.
    fn inner(self, value: Value) -> Option<&'a Node> {
        self.node(value).filter(|_| self.readers.count(value) == 1)
    }

    fn rank(self, value: Value) -> Option<usize> {
        self.graph.fact(value).shape.as_ref().map(Vec::len)
    }

    /// The value of a finite constant that is one number, and adds no axis to `other`.
    fn number(self, value: Value, other: Value) -> Option<f64> {
        let array = self.graph.constant_of(value)?;
        let fits = array.len() == 1 && array.rank() <= self.rank(other).unwrap_or(0);
        fits.then(|| array.item::<f64>().ok())?.filter(|number| number.is_finite())
    }
}

/// The op and the operands of a node, if it has two. A bias along the last axis is a sum.
fn binary(scope: Scope<'_>, node: &Node) -> Option<(Binary, [Value; 2])> {
    let [a, b] = node.inputs[..].try_into().ok()?;
    match node.op {
        Op::Elementwise(Elementwise::Binary(op)) => Some((op, [a, b])),
        Op::Elementwise(Elementwise::BiasAdd { axis: -1 }) if scope.rank(b) == Some(1) => {
            Some((Binary::Add, [a, b]))
        }
        _ => None,
    }
}
