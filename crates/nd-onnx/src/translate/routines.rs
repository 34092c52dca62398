//! The routines that several formats have.

use std::f64::consts::PI;

use nd_core::internal::resolve_axis;
use nd_core::{DType, Result, error};
use nd_ir::Node;
use nd_ir::ops::Standard;

use super::{Translator, first, miscounted, take};
use crate::emit::{Span, Tensor, exported};

impl Translator<'_> {
    pub(super) fn routine(
        &self,
        op: &Standard,
        node: &Node,
        inputs: &[Tensor],
    ) -> Result<Vec<Tensor>> {
        let long = |x| self.cast(x, DType::I64);
        Ok(vec![match *op {
            Standard::Atan2 => self.atan2(take(inputs)?.map(|x| self.cast(x, DType::F32))),
            Standard::Remainder => match self.promoted(inputs)?[..] {
                [a, b] if self.dtype(a).is_float() => {
                    self.op_with("Mod", &[a, b], attributes![fmod = 1])
                }
                // ONNX Runtime's `fmod` goes through floats, which lose the digits of an `i64`.
                [a, b] => self.map("Sub", &[a, self.map("Mul", &[self.map("Div", &[a, b]), b])]),
                _ => return Err(miscounted()),
            },
            Standard::Cumulative { is_product: false, is_exclusive, is_reversed } => {
                let [x, axis] = take(inputs)?;
                let how = attributes![
                    exclusive = i64::from(is_exclusive),
                    reverse = i64::from(is_reversed)
                ];
                self.op_with("CumSum", &[self.widened(x)?, self.scalar(long(axis))], how)
            }
            Standard::Cumulative { is_product: true, is_exclusive, is_reversed } => {
                let [x, axis] = take(inputs)?;
                self.running_products(
                    x,
                    self.axis(x, self.one_integer(axis)?)?,
                    is_exclusive,
                    is_reversed,
                )?
            }
            Standard::Einsum(ref equation) => self.einsum(&equation.replace(' ', ""), inputs)?,
            Standard::GatherNd => {
                let [x, at] = take(inputs)?;
                node.inputs.iter().try_for_each(|&it| self.check_filled(it))?;
                self.op("GatherND", &[x, long(at)])
            }
            Standard::GatherBatched(count) => {
                let [x, at, axis] = take(inputs)?;
                self.gather_batched(x, long(at), count, self.axis(x, self.one_integer(axis)?)?)?
            }
            Standard::ScatterNd => {
                let [at, slices, _] = take(inputs)?;
                self.check_filled(node.inputs[0])?;
                self.scatter_nd(long(at), self.widened(slices)?, &self.items(node, 2)?)?
            }
            Standard::Gru => self.gru(inputs)?,
            Standard::Lstm(ref lstm) => return self.full_lstm(lstm, inputs),
            Standard::NonMaxSuppression => {
                let [boxes, scores, most, overlap, least] = take(inputs)?;
                let one = |x| self.reshape(x, &[self.int(1)]);
                let [overlap, least] = [overlap, least].map(|it| one(self.cast(it, DType::F32)));
                let [boxes, scores] =
                    [self.unsqueeze(boxes, &[0]), self.unsqueeze(scores, &[0, 1])];
                let inputs = [boxes, scores, one(long(most)), overlap, least];
                // Each row has the example, the class and the box.
                let rows = self.node("NonMaxSuppression", &inputs, Vec::new(), &[DType::I64])[0];
                self.op_with("Gather", &[rows, self.scalar(self.int(2))], attributes![axis = 1])
            }
            Standard::NonZero => {
                // ONNX Runtime takes a scalar for a vector, so there is always one more axis.
                let x = self.unsqueeze(self.cast(first(inputs)?, DType::Bool), &[0]);
                self.permute(
                    self.tail(self.node("NonZero", &[x], Vec::new(), &[DType::I64])[0]),
                    &[1, 0],
                )
            }
            // ONNX's `OneHot` counts a negative index from the end.
            Standard::OneHot { axis } => {
                let [at, depth, on, off] = take(inputs)?;
                let rank = self.rank(at)?;
                let places = self.range(self.int(0), long(depth));
                let is_on = self.op("Equal", &[self.unsqueeze(long(at), &[rank as i64]), places]);
                let [on, off] = [on, self.cast(off, self.dtype(on))].map(|it| self.widened(it));
                let hot = self.op("Where", &[is_on, on?, off?]);
                self.move_axis(hot, rank + 1, rank, resolve_axis(axis, rank + 1)?)
            }
            // ONNX's op takes only the first two axes.
            Standard::ReverseSequence { step_axis, batch_axis } => {
                let [x, lengths] = take(inputs)?;
                let axis = self.axis(x, step_axis)?;
                let steps =
                    self.along(self.range(self.int(0), self.size(x, axis)), x, step_axis)?;
                let last =
                    self.op("Sub", &[self.along(long(lengths), x, batch_axis)?, self.int(1)]);
                let mirrored = self.op("Sub", &[last, steps]);
                let places =
                    self.op("Where", &[self.op("Greater", &[steps, last]), steps, mirrored]);
                let places = self.op("Expand", &[places, self.shape_of(x)]);
                self.op_with("GatherElements", &[x, places], attributes![axis = axis as i64])
            }
            Standard::TopK(_) => {
                let [x, count] = take(inputs)?;
                self.check_filled(node.results.start)?;
                let (x, count) = (self.widened(x)?, self.reshape(long(count), &[self.int(1)]));
                return Ok(self.node(
                    "TopK",
                    &[x, count],
                    Vec::new(),
                    &[self.dtype(x), DType::I64],
                ));
            }
        }])
    }

    /// The operands in one dtype that runtimes compute in.
    fn promoted(&self, operands: &[Tensor]) -> Result<Vec<Tensor>> {
        let start = self.dtype(first(operands)?);
        let dtype = operands.iter().try_fold(start, |all, &x| all.promote(self.dtype(x)))?;
        operands.iter().map(|&x| self.widened(self.cast(x, exported(dtype)))).collect()
    }

    fn atan2(&self, [y, x]: [Tensor; 2]) -> Tensor {
        let both = |op| [y, x].map(|it| self.map(op, &[it]));
        // The reciprocal shows the sign of a zero.
        let is_negative = |it| {
            self.with_number("Less", self.map("Add", &[it, self.map("Reciprocal", &[it])]), 0.0)
        };
        // Two zeros, or two infinities, have no quotient.
        let (is_diagonal, signs) =
            (self.map("Equal", &both("Abs")), self.map("Mul", &both("Sign")));
        let angle =
            self.map("Atan", &[self.map("Where", &[is_diagonal, signs, self.map("Div", &[y, x])])]);
        let turn = self.map("Where", &[is_negative(y), self.number(-PI, y), self.number(PI, y)]);
        self.map("Where", &[is_negative(x), self.map("Add", &[angle, turn]), angle])
    }

    /// Our opset has no running product.
    fn running_products(
        &self,
        x: Tensor,
        axis: usize,
        is_exclusive: bool,
        is_reversed: bool,
    ) -> Result<Tensor> {
        let rank = self.rank(x)?;
        let back = Span { axis: 0, start: self.int(-1), end: self.int(i64::MIN), step: -1 };
        let turned = |x| if is_reversed { self.slice(x, &[back]) } else { x };
        let steps = turned(self.move_axis(self.widened(x)?, rank, axis, 0));
        let ones = self.op("Expand", &[self.number(1.0, steps), self.tail(self.shape_of(steps))]);
        let body = self.subgraph(&[self.dtype(steps); 2], |step| {
            let product = self.op("Mul", step);
            Ok(vec![product, if is_exclusive { step[0] } else { product }])
        })?;
        Ok(self.move_axis(turned(self.scan(body, &[ones], &[steps])[0]), rank, 0, axis))
    }

    /// In ONNX each `...` must stand for as many axes.
    fn einsum(&self, equation: &str, operands: &[Tensor]) -> Result<Tensor> {
        let mut operands = self.promoted(operands)?;
        let mut dotted = Vec::new();
        for (term, x) in equation.split([',', '-']).zip(&mut operands) {
            if let Some(start) = term.find("...") {
                let count = (self.rank(*x)? + 3).checked_sub(term.len()).ok_or_else(miscounted)?;
                dotted.push((x, start, count));
            }
        }
        let most = dotted.iter().map(|it| it.2).max().unwrap_or(0);
        for (x, start, count) in dotted {
            *x = self
                .unsqueeze(*x, &Vec::from_iter((start..start + most - count).map(|it| it as i64)));
        }
        Ok(self.op_with("Einsum", &operands, attributes![equation = equation.to_owned()]))
    }

    fn gather_batched(&self, x: Tensor, at: Tensor, count: isize, axis: usize) -> Result<Tensor> {
        let (own, sizes) = (self.sizes(x)?, self.sizes(at)?);
        let count = if count < 0 { resolve_axis(count, sizes.len())? } else { count as usize };
        let (batch, picked) =
            sizes.split_at_checked(count).filter(|_| count <= axis).ok_or_else(miscounted)?;
        let (before, after, len) =
            (&own[..axis], &own[axis + 1..], self.product(picked.iter().copied()));
        let mut shape = vec![self.int(1); own.len()];
        shape[..count].copy_from_slice(batch);
        shape[axis] = len;
        let at = self.op(
            "Expand",
            &[self.reshape(at, &shape), self.list(&[before, &[len], after].concat())],
        );
        let taken = self.op_with("GatherElements", &[x, at], attributes![axis = axis as i64]);
        Ok(self.reshape(taken, &[before, picked, after].concat()))
    }

    /// By `ScatterElements`, since ONNX Runtime's `ScatterND` adds to one place from several threads.
    fn scatter_nd(&self, at: Tensor, slices: Tensor, shape: &[Tensor]) -> Result<Tensor> {
        let depth = self.rank(at)?.checked_sub(1).and_then(|last| self.fixed_size(at, last));
        let depth = depth.ok_or_else(|| error!(Shape, "a list whose length only a run tells"))?;
        let (indexed, rest) = shape.split_at_checked(depth).ok_or_else(miscounted)?;
        let [count, width] = [indexed, rest].map(|sizes| self.product(sizes.iter().copied()));
        let rows =
            self.op("GatherND", &[self.reshape(self.range(self.int(0), count), indexed), at]);
        let rows = self.reshape(rows, &[self.int(-1), self.int(1)]);
        let flat = [self.size(rows, 0), width];
        let zeros = self.op("Expand", &[self.number(0.0, slices), self.list(&[count, width])]);
        let inputs =
            [zeros, self.op("Expand", &[rows, self.list(&flat)]), self.reshape(slices, &flat)];
        Ok(self.reshape(
            self.op_with("ScatterElements", &inputs, attributes![reduction = "add"]),
            shape,
        ))
    }
}
