//! Ops that SameDiff has, but throws on for the shapes that they are known to get.

use std::collections::HashMap;

use nd_ir::ops::{Convolution, Geometry, Op, Product};
use nd_ir::{Graph as Ir, Node, Value};
use nd_ops::cnn::Padding;

use super::{Refusal, is_depthwise};
use crate::tensorflow::Graph;

type Sizes = [Option<usize>];

pub(super) fn find(graph: &Graph, ir: &Ir) -> HashMap<Value, Refusal> {
    let refusal = |node: &Node| {
        let shape = |value: Value| ir.fact(value).info().shape;
        let input = |index: usize| shape(*node.inputs.get(index)?);
        let form = match &node.op {
            Op::Product(Product::MatMul { .. }) if broadcasts(&input(0)?, &input(1)?)? => {
                "with broadcasting"
            }
            Op::Convolution(Convolution::Forward(geometry))
                if !is_depthwise(graph, node) && has_groups(geometry, &input(0)?, &input(1)?)? =>
            {
                "with groups"
            }
            Op::Convolution(Convolution::Transposed(_)) if input(2) == Some(vec![Some(2)]) => {
                "with only the spatial sizes"
            }
            Op::Convolution(Convolution::Transposed(geometry))
                if is_uneven(geometry, &shape(node.results.start)?, input(1)?.get(2..)?)? =>
            {
                "with sizes that its strides do not divide"
            }
            _ => return None,
        };
        Some((node.results.start, Refusal(form)))
    };
    ir.nodes.iter().filter_map(refusal).collect()
}

fn broadcasts(a: &Sizes, b: &Sizes) -> Option<bool> {
    let (a, b) = (a.split_last_chunk::<2>()?.0, b.split_last_chunk::<2>()?.0);
    let differ = |(a, b): (&Option<usize>, &Option<usize>)| a.zip(*b).is_some_and(|(a, b)| a != b);
    Some(a.len() != b.len() || a.iter().zip(b).any(differ))
}

fn has_groups(geometry: &Geometry, x: &Sizes, weights: &Sizes) -> Option<bool> {
    Some((*x.get(geometry.channel_axis())?)? != (*weights.get(1)?)?)
}

fn is_uneven(geometry: &Geometry, result: &Sizes, kernel: &Sizes) -> Option<bool> {
    let is_uneven = |(axis, size): (usize, &Option<usize>)| {
        let reach = match geometry.padding {
            Padding::Same => 0,
            _ => (*kernel.get(axis)?)?.checked_sub(1)?.checked_mul(geometry.dilation[axis])? + 1,
        };
        Some(!size.as_ref()?.abs_diff(reach).is_multiple_of(geometry.stride[axis]))
    };
    Some(geometry.space(result)?.iter().enumerate().any(|it| is_uneven(it) == Some(true)))
}
