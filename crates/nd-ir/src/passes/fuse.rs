//! Finding the nodes whose work a product or a convolution can take on.
//!
//! Biases, scales and batch normalization fold into the weights. A residual sum and an activation
//! join the pass that writes the result. So `conv, norm, add, relu` touches memory once.

use nd_core::{DType, UnaryOp};
use nd_ops::cnn::Channels;
use nd_ops::nn::Activation;

use crate::ops::{Binary, Convolution, Elementwise, Geometry, Normalization, Op, Product};
use crate::{Graph, Node, Readers, Symbols, Value};

/// Each fold is a pass over the weights, and a file can ask for any number of them.
const MOST_FOLDS: usize = 16;

/// Weights, and all that is folded into them. It is the key to their packed form.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct FoldedWeights {
    pub kind: Multiplication,
    pub weights: Value,
    pub folds: Vec<ChannelOp>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Multiplication {
    Product {
        is_transposed: bool,
    },
    /// The number of input channels tells the groups. It is `None` if only a run shows it.
    Conv {
        geometry: Geometry,
        channels: Option<usize>,
    },
    TransposedConv(Geometry),
}

/// An op on a layer's result whose other operands are weights, with a number for each channel.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum ChannelOp {
    Add(Value),
    Sub(Value),
    Mul(Value),
    /// Mean, variance, gain and bias, and the bits of epsilon.
    BatchNorm([Value; 4], u64),
}

impl ChannelOp {
    pub(crate) fn operands(&self) -> &[Value] {
        match self {
            Self::Add(value) | Self::Sub(value) | Self::Mul(value) => std::slice::from_ref(value),
            Self::BatchNorm(values, _) => values,
        }
    }
}

/// Nodes that run as one step. Each but the last feeds only the next.
#[derive(Clone)]
pub(crate) struct Chain {
    pub layer: FoldedWeights,
    /// The other operand of a residual sum.
    pub added: Option<Value>,
    /// It ends the chain.
    pub activation: Option<Activation>,
    /// The positions of its nodes.
    pub nodes: Vec<usize>,
    dtype: DType,
    outputs: usize,
    /// Of the result, if it is known.
    rank: Option<usize>,
}

impl Chain {
    /// The node at this position alone, if it has weights that can be packed.
    pub(crate) fn start(graph: &Graph, position: usize) -> Option<Self> {
        let node = &graph.nodes[position];
        let &[x, weights] = &node.inputs[..] else { return None };
        let dtype = graph.fact(weights).dtype.filter(|it| matches!(it, DType::F32 | DType::F64))?;
        (graph.is_weight(weights) && graph.fact(x).dtype == Some(dtype)).then_some(())?;
        let shape = graph.fact(weights).shape_in(&Symbols::default())?;
        let (kind, outputs) = match (&node.op, &shape[..]) {
            (
                &Op::Product(Product::MatMul { transposes: [false, is_transposed] }),
                &[rows, cols],
            ) => {
                (Multiplication::Product { is_transposed }, if is_transposed { rows } else { cols })
            }
            (Op::Convolution(Convolution::Forward(geometry)), &[outputs, _, _, ..]) => {
                let channels = graph.fact(x).shape.as_ref();
                let channels = channels.and_then(|x| x.get(geometry.channel_axis())?.fixed());
                (Multiplication::Conv { geometry: geometry.clone(), channels }, outputs)
            }
            (Op::Convolution(Convolution::Transposed(geometry)), &[_, outputs, _, ..]) => {
                (Multiplication::TransposedConv(geometry.clone()), outputs)
            }
            _ => return None,
        };
        let rank = graph.fact(node.results.start).shape.as_ref().map(Vec::len);
        let (layer, nodes) = (FoldedWeights { kind, weights, folds: Vec::new() }, vec![position]);
        Some(Self { layer, added: None, activation: None, nodes, dtype, outputs, rank })
    }

    /// With all the nodes after it that it can take on, of those that `is_free`.
    pub(crate) fn grown(
        mut self,
        graph: &Graph,
        readers: &Readers,
        is_free: impl Fn(usize) -> bool,
    ) -> Self {
        while let Some(next) = readers.only(self.result(graph))
            && is_free(next)
            && self.absorb(graph, &graph.nodes[next]).is_some()
        {
            self.nodes.push(next);
        }
        self
    }

    pub(crate) fn last(&self) -> usize {
        self.nodes[self.nodes.len() - 1]
    }

    pub(crate) fn result(&self, graph: &Graph) -> Value {
        graph.nodes[self.last()].results.start
    }

    /// Takes on the work of `node`, which reads the chain's result, if it can.
    fn absorb(&mut self, graph: &Graph, node: &Node) -> Option<()> {
        let own = self.result(graph);
        let others: Vec<_> = node.inputs.iter().copied().filter(|&input| input != own).collect();
        let is_first = node.inputs[0] == own;
        let is_linear = self.added.is_none() && self.layer.folds.len() < MOST_FOLDS;
        let by_channel = |operand| is_linear && self.is_by_channel(graph, operand);
        let along = |axis, it| is_linear && is_first && self.is_along(graph, axis, it);
        let fold = match (&node.op, &others[..]) {
            _ if self.activation.is_some() => return None,
            (Op::Elementwise(op), _) => match (op, &others[..]) {
                (Elementwise::Activation(function), []) => {
                    self.activation = Some(function.clone());
                    return Some(());
                }
                (&Elementwise::Unary(op), [])
                    if op.result_dtype(self.dtype).ok()? == self.dtype =>
                {
                    self.activation = Some(match op {
                        UnaryOp::Tanh => Activation::Tanh,
                        UnaryOp::Sigmoid => Activation::Sigmoid,
                        _ => Activation::custom(move |x| x.apply(op)),
                    });
                    return Some(());
                }
                (&Elementwise::BiasAdd { axis }, &[bias]) if along(axis, bias) => {
                    ChannelOp::Add(bias)
                }
                (Elementwise::Binary(Binary::Add), &[it]) if by_channel(it) => ChannelOp::Add(it),
                (Elementwise::Binary(Binary::Mul), &[it]) if by_channel(it) => ChannelOp::Mul(it),
                (Elementwise::Binary(Binary::Sub), &[it]) if is_first && by_channel(it) => {
                    ChannelOp::Sub(it)
                }
                (Elementwise::Binary(Binary::Add), &[added])
                    if is_linear && graph.fact(added).dtype == Some(self.dtype) =>
                {
                    self.added = Some(added);
                    return Some(());
                }
                _ => return None,
            },
            (&Op::Normalization(Normalization::Batch { axis, epsilon }), &[a, b, c, d])
                if others.iter().all(|&vector| along(axis, vector)) =>
            {
                ChannelOp::BatchNorm([a, b, c, d], epsilon.to_bits())
            }
            _ => return None,
        };
        self.layer.folds.push(fold);
        Some(())
    }

    fn geometry(&self) -> Option<&Geometry> {
        match &self.layer.kind {
            Multiplication::Product { .. } => None,
            Multiplication::Conv { geometry, .. } | Multiplication::TransposedConv(geometry) => {
                Some(geometry)
            }
        }
    }

    /// How many axes of the result come after its channels.
    fn axes_after_channels(&self) -> usize {
        let first = self.geometry().filter(|geometry| geometry.channels == Channels::First);
        first.map_or(0, |geometry| geometry.stride.len())
    }

    /// The shape of an operand that is a weight with one number, or one for each channel.
    fn foldable_shape(&self, graph: &Graph, operand: Value) -> Option<nd_core::Shape> {
        let fact = graph.fact(operand);
        let shape = fact.shape_in(&Symbols::default())?;
        let fits = [1, self.outputs].contains(&shape.iter().product());
        (fits && graph.is_weight(operand) && fact.dtype == Some(self.dtype)).then_some(shape)
    }

    /// Whether an operand broadcasts along the channels, and leaves the shape as it is.
    fn is_by_channel(&self, graph: &Graph, operand: Value) -> bool {
        self.foldable_shape(graph, operand).is_some_and(|shape| {
            let mut from_end = shape.iter().rev().enumerate();
            shape.len() <= self.rank.unwrap_or(2)
                && from_end.all(|(axis, &size)| size == 1 || axis == self.axes_after_channels())
        })
    }

    /// Whether a vector along `axis` of the result has one number for each channel.
    fn is_along(&self, graph: &Graph, axis: isize, vector: Value) -> bool {
        let from_end = -1 - self.axes_after_channels() as isize;
        let from_start = self.rank.map(|rank| rank as isize + from_end);
        (axis == from_end || Some(axis) == from_start)
            && self.foldable_shape(graph, vector).is_some()
    }
}
