//! Finding the nodes of a training step that run as one.
//!
//! There the weights change after each run, so nothing can be folded into them. What is saved is
//! passes over memory, and the arrays that would have waited for the backward pass.

use nd_core::{DType, Result};
use nd_ops::cnn::Conv;
use nd_ops::internal::{batch_norm_relu, batch_norm_relu_gradient};
use nd_ops::nn::{Activation, Linear};
use nd_ops::{NdArray, Precision};

use crate::ops::{Backward, Binary, Convolution, Elementwise, Geometry, Op, Product, groups};
use crate::{Graph, Node, Readers, Symbols, Value};

/// With fewer rows, a product takes less time than packing its weights would.
const LEAST_ROWS: usize = 32;

/// What a group of nodes computes. The comments list its inputs.
#[derive(Clone)]
pub(crate) enum Fused {
    /// x, weights, and perhaps a bias. With a geometry it is a convolution, and else a product.
    Layer(Option<Geometry>, Activation),
    /// x, gain, bias, and perhaps the other term of a residual sum.
    BatchNormRelu { axis: usize, epsilon: f64 },
    /// x, the gradient of the ReLU's result, mean, variance, gain, bias.
    BatchNormReluGradient { axis: usize, epsilon: f64 },
}

/// It stands in the place of its main node, whose further results it also gives.
pub(crate) struct Group {
    pub fused: Fused,
    pub inputs: Vec<Value>,
    pub result: Value,
    /// The positions of its other nodes.
    pub absorbed: Vec<usize>,
}

impl Fused {
    pub(crate) fn eval(&self, inputs: &[NdArray]) -> Result<Vec<NdArray>> {
        let input = |index: usize| &inputs[index];
        Ok(match self {
            Self::Layer(None, activation) => {
                vec![Linear::new(input(1), inputs.get(2))?.apply_fused(
                    input(0),
                    None,
                    activation,
                )?]
            }
            Self::Layer(Some(geometry), activation) => {
                let groups =
                    groups(input(1), input(0).shape().get(geometry.channel_axis()).copied());
                let (bias, window) = (inputs.get(2), geometry.window());
                let conv = Conv::for_model(input(1), bias, groups, &window, Precision::F32)?;
                vec![conv.apply_fused(input(0), None, activation)?]
            }
            &Self::BatchNormRelu { axis, epsilon } => {
                batch_norm_relu(input(0), [1, 2].map(input), inputs.get(3), axis, epsilon)?.into()
            }
            &Self::BatchNormReluGradient { axis, epsilon } => {
                let vectors = [2, 3, 4, 5].map(input);
                batch_norm_relu_gradient(input(0), input(1), vectors, axis, epsilon)?.into()
            }
        })
    }
}

/// The group whose main node is at this position, if it has one.
pub(crate) fn group_at(graph: &Graph, readers: &Readers, position: usize) -> Option<Group> {
    let (search, node) = (Search { graph, readers, position }, &graph.nodes[position]);
    match &node.op {
        Op::Product(Product::MatMul { transposes: [false, false] }) => search.layer(node, None),
        Op::Convolution(Convolution::Forward(geometry)) => search.layer(node, Some(geometry)),
        &Op::Backward(Backward::BatchNorm { axis, epsilon }) => {
            search.norm(node, Fused::BatchNormRelu { axis, epsilon })
        }
        &Op::Backward(Backward::BatchNormGradient { axis, epsilon }) => {
            search.norm_gradient(node, Fused::BatchNormReluGradient { axis, epsilon })
        }
        _ => None,
    }
}

struct Search<'a> {
    graph: &'a Graph,
    readers: &'a Readers,
    /// Of the main node.
    position: usize,
}

impl Group {
    fn of(node: &Node, fused: Fused) -> Self {
        Self {
            fused,
            inputs: node.inputs.clone(),
            result: node.results.start,
            absorbed: Vec::new(),
        }
    }
}

impl Search<'_> {
    fn layer(&self, node: &Node, geometry: Option<&Geometry>) -> Option<Group> {
        let &[x, weights] = &node.inputs[..] else { return None };
        let (dtype, shape) = self.form(node.results.start)?;
        let axis = geometry.map_or(shape.len().checked_sub(1)?, Geometry::channel_axis);
        let (of_x, of_weights) = (self.form(x)?, self.form(weights)?);
        let rows = shape.iter().product::<usize>().checked_div(*shape.get(axis)?)?;
        let is_dense = of_weights.1.len() == 2 && rows >= LEAST_ROWS;
        let suits = matches!(dtype, DType::F32 | DType::F64)
            && [of_x.0, of_weights.0] == [dtype; 2]
            && !self.graph.is_weight(weights)
            && if geometry.is_some() { rows > 0 } else { is_dense };
        let mut group = suits.then(|| Group::of(node, Fused::Layer(None, Activation::Identity)))?;
        self.absorb(&mut group, |op, own| {
            let is_along = |along: isize| along.rem_euclid(shape.len() as isize) as usize == axis;
            matches!((op, own), (&Elementwise::BiasAdd { axis: along }, Some(bias))
                if is_along(along) && self.form(bias) == Some((dtype, vec![shape[axis]])))
        });
        let mut activation = Activation::Identity;
        self.absorb(&mut group, |op, _| {
            let Elementwise::Activation(function) = op else { return false };
            activation = function.clone();
            true
        });
        group.fused = Fused::Layer(geometry.cloned(), activation);
        // On the processor a plain product packs its own operands, and a convolution gains Winograd's method.
        (geometry.is_some() || !group.absorbed.is_empty()).then_some(group)
    }

    fn norm(&self, node: &Node, fused: Fused) -> Option<Group> {
        let (mut group, form) = (Group::of(node, fused), self.form(node.results.start)?);
        self.absorb(&mut group, |op, other| {
            matches!(op, Elementwise::Binary(Binary::Add))
                && other.and_then(|it| self.form(it)).as_ref() == Some(&form)
        });
        self.absorb(&mut group, |op, _| matches!(op, Elementwise::Activation(Activation::Relu)))
            .then_some(group)
    }

    /// The ReLU's slope is worked out again from x, which spares reading its result.
    fn norm_gradient(&self, node: &Node, fused: Fused) -> Option<Group> {
        let (graph, mut group) = (self.graph, Group::of(node, fused));
        let (slope, norm) = (graph.node(node.inputs[1]), graph.node(node.inputs[2]));
        let (Op::Backward(Backward::Activation(Activation::Relu)), &[dy, y]) =
            (&slope.op, &slope.inputs[..])
        else {
            return None;
        };
        (graph.node(y).inputs == [norm.results.start]).then_some(())?;
        self.readers.only(node.inputs[1])?;
        group.inputs[1] = dy;
        group.inputs.push(norm.inputs[2]);
        group.absorbed.push(graph.position(node.inputs[1]));
        Some(group)
    }

    /// Takes on the only reader of the group's result, if that is an element-wise op which `suits`.
    /// That also gets the op's other input, which must be ready in time.
    fn absorb(
        &self,
        group: &mut Group,
        suits: impl FnOnce(&Elementwise, Option<Value>) -> bool,
    ) -> bool {
        let Some(next) = self.readers.only(group.result) else { return false };
        let node = &self.graph.nodes[next];
        let other = node.inputs.iter().copied().find(|&input| input != group.result);
        let is_ready = other.is_none_or(|it| self.graph.position(it) < self.position);
        let takes = is_ready
            && self.form(node.results.start) == self.form(group.result)
            && matches!(&node.op, Op::Elementwise(op) if suits(op, other));
        if takes {
            group.inputs.extend(other);
            group.absorbed.push(next);
            group.result = node.results.start;
        }
        takes
    }

    fn form(&self, value: Value) -> Option<(DType, Vec<usize>)> {
        let fact = self.graph.fact(value);
        Some((fact.dtype?, fact.shape_in(&Symbols::default())?.to_vec()))
    }
}
