//! Parts of an array.

use nd_core::{Result, bail};
use nd_ir::Node;
use nd_ir::ops::{Masks, Slicing};

use super::{Translator, first, miscounted};
use crate::emit::{Span, Tensor};

impl Translator<'_> {
    pub(super) fn slicing(&self, op: &Slicing, node: &Node, inputs: &[Tensor]) -> Result<Tensor> {
        let x = first(inputs)?;
        match *op {
            Slicing::Slice => {
                let (starts, lens) = (self.items(node, 1)?, self.items(node, 2)?);
                if self.rank(x).is_ok_and(|rank| rank != starts.len()) {
                    return Err(miscounted());
                }
                let span = |(axis, (start, len))| {
                    let end = self.if_negative(len, self.int(i64::MAX), self.sum([start, len]));
                    Span { axis, start, end, step: 1 }
                };
                Ok(self
                    .slice(x, &Vec::from_iter(starts.into_iter().zip(lens).enumerate().map(span))))
            }
            Slicing::StridedSlice(masks) => self.strided_slice(
                x,
                masks,
                [self.items(node, 1)?, self.items(node, 2)?, self.items(node, 3)?],
            ),
            Slicing::Unstack { axis, index, .. } => {
                Ok(self.index(x, self.int(index), self.axis(x, axis)?))
            }
            Slicing::Split { index, count } => {
                let axis = self.axis(x, self.one_integer(first(&inputs[1..])?)?)?;
                let whole = self.size(x, axis);
                let [start, end] = if inputs.len() == 2 {
                    let len = self.compute("Div", whole, self.int(count));
                    [index, index + 1].map(|parts| self.product([len, self.int(parts)]))
                } else {
                    let lens = self.items(node, 2)?;
                    // A length of -1 is the rest.
                    let rest = self.compute(
                        "Sub",
                        whole,
                        self.sum(lens.iter().copied().chain([self.int(1)])),
                    );
                    let lens = lens.iter().map(|&len| self.if_negative(len, rest, len));
                    [index, index + 1].map(|parts| self.sum(lens.clone().take(parts)))
                };
                Ok(self.slice(x, &[Span { axis, start, end, step: 1 }]))
            }
        }
    }

    fn strided_slice(
        &self,
        x: Tensor,
        masks: Masks,
        [begin, end, strides]: [Vec<Tensor>; 3],
    ) -> Result<Tensor> {
        let has = |mask: i64, item: usize| item < 64 && mask >> item & 1 == 1;
        let taken =
            (0..begin.len()).filter(|&item| !has(masks.ellipsis | masks.new_axis, item)).count();
        let (rank, is_even) = (self.rank(x)?, [end.len(), strides.len()] == [begin.len(); 2]);
        let spare = rank.checked_sub(taken).filter(|_| is_even && masks.ellipsis.count_ones() < 2);
        let spare = spare.ok_or_else(miscounted)?;
        let (mut spans, mut indices, mut added, mut axis) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for item in 0..begin.len() {
            if has(masks.ellipsis, item) {
                axis += spare;
                continue;
            } else if has(masks.new_axis, item) {
                added.push((axis + added.len() - indices.len()) as i64);
                continue;
            } else if has(masks.shrink, item) {
                indices.push((axis, begin[item]));
            } else {
                let Some(step) = self.fixed(strides[item]) else {
                    bail!(Unsupported, "a stride that only a run tells")
                };
                let (first, last) = if step < 0 { (-1, i64::MIN) } else { (0, i64::MAX) };
                let start = if has(masks.begin, item) { self.int(first) } else { begin[item] };
                let mut end = if has(masks.end, item) { self.int(last) } else { end[item] };
                // Going back from before the axis takes nothing, but ONNX would take its first position.
                if step < 0 && self.fixed(start).is_none_or(|start| start < -1) {
                    end = self.if_negative(self.sum([start, self.size(x, axis)]), self.int(0), end);
                }
                spans.push(Span { axis, start, end, step });
            }
            axis += 1;
        }
        let picked = indices
            .into_iter()
            .rfold(self.slice(x, &spans), |x, (axis, at)| self.index(x, at, axis));
        Ok(self.unsqueeze(picked, &added))
    }
}
