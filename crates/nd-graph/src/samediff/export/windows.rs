//! Convolutions and pooling, with their arguments in SameDiff's order.

use std::collections::HashMap;

use nd_core::Result;
use nd_ir::ops::{Convolution, Geometry, Op};
use nd_ir::{Graph as Ir, Value};
use nd_ops::NdArray;
use nd_ops::cnn::{Channels, Padding, Pool};

use super::{Export, Refusal, Written, with_integers};
use crate::import::{Import, Wire};
use crate::tensorflow;

/// Has each convolution read its weights as the file lays them out, since SameDiff takes them so.
pub(super) fn restore_weights(
    graph: &tensorflow::Graph,
    ir: &mut Ir,
    values: &HashMap<Wire, Value>,
) -> Result<()> {
    for node in &mut ir.nodes {
        if let Op::Convolution(Convolution::Forward(_) | Convolution::Transposed(_)) = node.op {
            node.inputs[1] = values[&Import::inputs(graph, graph.find(&node.name)?)?[1]];
        }
    }
    Ok(())
}

impl Export<'_> {
    pub(super) fn conv(
        &mut self,
        geometry: &Geometry,
        is_depthwise: bool,
        [x, weights]: [Value; 2],
    ) -> Written {
        let (mut x, mut geometry) = (self.id(x), geometry.clone());
        // SameDiff's convolutions pad both sides alike.
        if let Padding::Explicit(widths) = &geometry.padding {
            let mut widths: Vec<_> = widths.iter().map(|&(a, b)| [a as i64, b as i64]).collect();
            widths.insert(
                if geometry.channels == Channels::First { 0 } else { widths.len() },
                [0; 2],
            );
            widths.insert(0, [0; 2]);
            let widths = NdArray::from(widths.concat()).reshape([widths.len(), 2]);
            let widths = self.constant(widths.expect("they are pairs"));
            (x, geometry.padding) =
                (self.add(with_integers("pad", [0]), &[x, widths]), Padding::Valid);
        }
        let name = match geometry.stride.len() {
            _ if is_depthwise => "depthwise_conv2d",
            2 => "conv2d",
            _ => "conv3dnew",
        };
        let integers = arguments(&self.kernel(weights, &geometry), &geometry, &[])?;
        let weights = self.id(weights);
        Ok(self.add(with_integers(name, integers), &[x, weights]))
    }

    pub(super) fn conv_transposed(
        &mut self,
        geometry: &Geometry,
        [x, weights, shape]: [Value; 3],
    ) -> Written {
        let integers = arguments(&self.kernel(weights, geometry), geometry, &[])?;
        Ok(self.on(with_integers("deconv2d_tf", integers), &[shape, weights, x]))
    }

    pub(super) fn pool(
        &mut self,
        how: Pool,
        kernel: &[usize],
        geometry: &Geometry,
        x: Value,
    ) -> Written {
        let name = match (how, kernel.len()) {
            (Pool::Max, 2) => "maxpool2d",
            (Pool::Max, _) => "maxpool3dnew",
            (_, 2) => "avgpool2d",
            _ => "avgpool3dnew",
        };
        let kernel: Vec<_> = kernel.iter().map(|&size| size as i64).collect();
        let counts_padding = matches!(how, Pool::MeanWithPadding);
        Ok(self
            .on(with_integers(name, arguments(&kernel, geometry, &[counts_padding.into()])?), &[x]))
    }

    /// A size of -1 is taken from the weights when the graph runs.
    fn kernel(&self, weights: Value, geometry: &Geometry) -> Vec<i64> {
        let shape = self.ir.constant_of(weights).map_or(&[][..], NdArray::shape);
        (0..geometry.stride.len()).map(|axis| shape.get(axis).map_or(-1, |&it| it as i64)).collect()
    }
}

fn arguments(kernel: &[i64], geometry: &Geometry, before_layout: &[i64]) -> Written<Vec<i64>> {
    let integers = |sizes: &[usize]| sizes.iter().map(|&size| size as i64).collect::<Vec<_>>();
    let widths = match &geometry.padding {
        Padding::Valid | Padding::Same => vec![0; kernel.len()],
        Padding::Explicit(widths) if widths.iter().all(|(before, after)| before == after) => {
            widths.iter().map(|width| width.0 as i64).collect()
        }
        _ => return Err(Refusal("with uneven padding")),
    };
    let (is_same, is_last) =
        (geometry.padding == Padding::Same, geometry.channels == Channels::Last);
    let (stride, dilation) = (integers(&geometry.stride), integers(&geometry.dilation));
    let modes = [&[is_same.into()], before_layout, &[is_last.into()]].concat();
    Ok([kernel, &stride, &widths, &dilation, &modes].concat())
}
