//! Ops that SameDiff has, but throws on for the shapes that they are known to get.

use std::collections::HashMap;

use nd_core::Result;
use nd_ops::cnn::{Channels, Padding};

use super::Refusal;
use crate::network::op::{Op, Slide};
use crate::network::{Network, Source, Value, shapes};
use crate::tensorflow::Graph;

type Sizes = [Option<usize>];

pub(super) fn find(graph: &Graph, network: &Network) -> Result<HashMap<Value, Refusal>> {
    let (mut suspects, mut wires) = (Vec::new(), Vec::new());
    for (value, node) in network.nodes.iter().enumerate() {
        // Each of these stands for one operation, whose second input is its weights.
        if let Op::Conv { .. } | Op::ConvTransposed(_) | Op::MatMul { .. } = node.op {
            let result = graph.find(&node.name)?;
            if let [first, second, ..] = Source::inputs(graph, result)?[..] {
                suspects.push(value);
                wires.extend([first, second, result]);
            }
        }
    }
    let infos = shapes::infer(graph, &wires)?;
    let misfit = |(value, infos): (Value, &[crate::TensorInfo; 3])| {
        let [first, second, result] = infos.each_ref().map(|info| info.shape.as_deref());
        let form = match &network.nodes[value].op {
            Op::MatMul { .. } if broadcasts(first?, second?)? => "with broadcasting",
            Op::Conv { slide, .. } if has_groups(slide, first?, second?)? => "with groups",
            Op::ConvTransposed(_) if first == Some(&[Some(2)]) => "with only the spatial sizes",
            Op::ConvTransposed(slide) if is_uneven(slide, result?, second?)? => {
                "with sizes that its strides do not divide"
            }
            _ => return None,
        };
        Some((value, Refusal(form)))
    };
    Ok(suspects.into_iter().zip(infos.as_chunks().0).filter_map(misfit).collect())
}

fn broadcasts(a: &Sizes, b: &Sizes) -> Option<bool> {
    let (a, b) = (a.split_last_chunk::<2>()?.0, b.split_last_chunk::<2>()?.0);
    let differ = |(a, b): (&Option<usize>, &Option<usize>)| a.zip(*b).is_some_and(|(a, b)| a != b);
    Some(a.len() != b.len() || a.iter().zip(b).any(differ))
}

fn has_groups(slide: &Slide, x: &Sizes, weights: &Sizes) -> Option<bool> {
    let channels = if slide.channels == Channels::First { x.get(1) } else { x.last() };
    Some((*channels?)? != weights.last_chunk::<2>()?[0]?)
}

fn is_uneven(slide: &Slide, result: &Sizes, weights: &Sizes) -> Option<bool> {
    let is_uneven = |(axis, size): (usize, &Option<usize>)| {
        let reach = match slide.padding {
            Padding::Same => 0,
            _ => (*weights.get(axis)?)?.checked_sub(1)?.checked_mul(slide.dilation[axis])? + 1,
        };
        Some(!size.as_ref()?.abs_diff(reach).is_multiple_of(slide.stride[axis]))
    };
    Some(slide.space(result)?.iter().enumerate().any(|it| is_uneven(it) == Some(true)))
}
