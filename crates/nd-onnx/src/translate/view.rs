//! Other arrangements of all elements.

use nd_core::internal::resolve_axis;
use nd_core::{DType, Result};
use nd_ir::Node;
use nd_ir::ops::View;

use super::{Translator, first, miscounted, take};
use crate::emit::{Span, Tensor};

impl Translator<'_> {
    pub(super) fn view(&self, op: &View, node: &Node, inputs: &[Tensor]) -> Result<Tensor> {
        let (x, list) = (first(inputs)?, || take(inputs).map(|[_, list]| list));
        let shape = self.graph.fact(node.results.start).info().shape;
        Ok(match op {
            View::Reshape => match shape {
                // The result's shape may know a size that the list leaves to the run.
                Some(shape) => {
                    let sizes = shape.into_iter().zip(self.items(node, 1)?);
                    let sizes = sizes.map(|(known, asked)| known.map_or(asked, |it| self.int(it)));
                    self.reshape(x, &Vec::from_iter(sizes))
                }
                None => self.op_with(
                    "Reshape",
                    &[x, self.cast(list()?, DType::I64)],
                    attributes![allowzero = 1],
                ),
            },
            View::ExpandDims => self.unsqueeze(x, &[self.one_integer(list()?)? as i64]),
            View::Squeeze(axes) if axes.is_empty() => self.op("Squeeze", &[x]),
            View::Squeeze(axes) => self.removing(x, &self.axes(x, axes)?, |x, axes| {
                self.op("Squeeze", &[x, self.ints(&axes)])
            }),
            View::Permute if inputs.len() == 1 => {
                self.permute(x, &Vec::from_iter((0..self.rank(x)?).rev()))
            }
            View::Permute => {
                let named = self.integers(list()?)?;
                let order = named.iter().map(|&axis| resolve_axis(axis, named.len()));
                let order = order.collect::<Result<Vec<_>>>()?;
                if (0..order.len()).any(|axis| !order.contains(&axis)) {
                    return Err(miscounted());
                }
                self.permute(x, &order)
            }
            View::Reverse => {
                let span =
                    |axis| Span { axis, start: self.int(-1), end: self.int(i64::MIN), step: -1 };
                self.slice(
                    x,
                    &Vec::from_iter(self.axes(x, &self.integers(list()?)?)?.into_iter().map(span)),
                )
            }
            View::BroadcastTo => self.op("Expand", &[x, self.cast(list()?, DType::I64)]),
        })
    }
}
