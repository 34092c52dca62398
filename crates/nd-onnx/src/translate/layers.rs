//! Normalizations and products of matrices.

use nd_core::{DType, Result, bail};
use nd_ir::ops::{Normalization, Product};

use super::{Translator, first, miscounted, take};
use crate::emit::Tensor;

impl Translator<'_> {
    pub(super) fn normalization(&self, op: &Normalization, inputs: &[Tensor]) -> Result<Tensor> {
        let x = first(inputs)?;
        self.check_float(x, "a normalization")?;
        match *op {
            Normalization::Batch { axis, epsilon } => self.batch_norm(take(inputs)?, axis, epsilon),
            Normalization::Layer { epsilon } => {
                // A constant row gives the bias even if epsilon is 0, where ONNX would give NaN.
                let epsilon = epsilon.max(f32::MIN_POSITIVE.into());
                let last = self.axis(x, -1)?;
                let fits = |&it: &Tensor| {
                    self.fixed_size(x, last)
                        .is_some_and(|size| self.shape(it) == Some(vec![Some(size)]))
                };
                let normalized = |x: &[Tensor]| {
                    self.op_with("LayerNormalization", x, attributes![epsilon = epsilon])
                };
                if inputs.len() > 1 && inputs[1..].iter().all(fits) {
                    return Ok(normalized(inputs));
                }
                let plain =
                    normalized(&[x, self.op("Expand", &[self.number(1.0, x), self.size(x, last)])]);
                Ok(["Mul", "Add"]
                    .into_iter()
                    .zip(&inputs[1..])
                    .fold(plain, |y, (op, &it)| self.map(op, &[y, it])))
            }
            Normalization::LocalResponse { radius, bias, alpha, beta } => {
                let last = self.axis(x, -1)?;
                let radius = radius.min(self.fixed_size(x, last).unwrap_or(radius));
                let size = radius.saturating_mul(2).saturating_add(1);
                // ONNX Runtime takes only images, and positive settings.
                if last == 3 && alpha > 0.0 && beta > 0.0 {
                    let (size, alpha) = (size as i64, alpha * size as f64);
                    let attributes =
                        attributes![size = size, alpha = alpha, beta = beta, bias = bias];
                    let y = self.op_with("LRN", &[self.move_axis(x, 4, 3, 1)], attributes);
                    return Ok(self.move_axis(y, 4, 1, 3));
                }
                let widths = [vec![[self.int(0); 2]; last], vec![[self.int(radius); 2]]].concat();
                let squares = self.map("Mul", &[x, x]);
                let squares = self.pad(squares, &widths, "constant", Tensor::ABSENT);
                let sums = self.fold_cells("Add", squares, last, [size, 1, 1])?;
                let base = self.with_number("Add", self.with_number("Mul", sums, alpha), bias);
                Ok(self.map("Mul", &[x, self.with_number("Pow", base, -beta)]))
            }
        }
    }

    fn batch_norm(&self, inputs: [Tensor; 5], axis: isize, epsilon: f64) -> Result<Tensor> {
        let [x, mean, variance, gain, bias] = inputs.map(|it| self.cast(it, DType::F32));
        let (own, (stored, order)) = (self.axis(x, axis)?, self.stored(x));
        let vectors = [gain, bias, mean, variance];
        let len = |it| self.shape(it)?.into_iter().product::<Option<usize>>();
        // ONNX's op has its channels on axis 1, and is not worth two transposes.
        if let Some(count) = self.fixed_size(x, own)
            && order.as_ref().map_or(own, |order| order[own]) == 1
            && vectors.iter().all(|&it| len(it) == Some(count))
        {
            let inputs =
                [&[stored], &vectors.map(|it| self.reshape(it, &[self.int(count)]))[..]].concat();
            let y = self.op_with("BatchNormalization", &inputs, attributes![epsilon = epsilon]);
            return Ok(order.map_or(y, |order| self.permute(y, &order)));
        }
        let scale = self
            .map("Div", &[gain, self.map("Sqrt", &[self.with_number("Add", variance, epsilon)])]);
        let steps = [("Sub", mean), ("Mul", scale), ("Add", bias)];
        steps
            .into_iter()
            .try_fold(x, |y, (op, vector)| Ok(self.map(op, &[y, self.along(vector, x, axis)?])))
    }

    pub(super) fn matrix_product(&self, op: &Product, inputs: &[Tensor]) -> Result<Tensor> {
        let softmax = |scores| self.op_with("Softmax", &[scores], attributes![axis = -1]);
        match (op, inputs) {
            (Product::MatMul { transposes }, &[a, b]) => {
                let dtype = self.dtype(a).promote(self.dtype(b))?;
                let operand =
                    |x, is_swapped| self.swapped(self.widened(self.cast(x, dtype))?, is_swapped);
                let (a, b) = (operand(a, transposes[0])?, operand(b, transposes[1])?);
                if !dtype.is_float() || [a, b].iter().any(|&x| self.rank(x).ok() != Some(2)) {
                    return Ok(self.op("MatMul", &[a, b]));
                }
                let ((a, of_a), (b, of_b)) = (self.stored(a), self.stored(b));
                let [of_a, of_b] = [of_a, of_b].map(|order| i64::from(order.is_some()));
                Ok(self.op_with("Gemm", &[a, b], attributes![transA = of_a, transB = of_b]))
            }
            (Product::Attention, &[queries, keys, values, ref mask @ ..]) => {
                self.check_float(queries, "attention")?;
                let features = self.cast(self.size(queries, self.axis(queries, -1)?), DType::F32);
                let scores = self.op("MatMul", &[queries, self.swapped(keys, true)?]);
                let scores = self.op("Div", &[scores, self.op("Sqrt", &[self.scalar(features)])]);
                let weights = mask.first().map_or_else(
                    || softmax(scores),
                    |&mask| {
                        // A query that sees no key gives zeros, which a softmax of minus infinity would not.
                        let choose = |x, other| {
                            self.op(
                                "Where",
                                &[self.cast(mask, DType::Bool), x, self.number(other, x)],
                            )
                        };
                        choose(softmax(choose(scores, f32::MIN.into())), 0.0)
                    },
                );
                Ok(self.op("MatMul", &[weights, values]))
            }
            (
                &Product::ScaledAttention { scale, transposes_keys },
                &[queries, keys, values, ref bias @ ..],
            ) => {
                self.check_float(queries, "attention")?;
                let scores = self.op("MatMul", &[queries, self.swapped(keys, transposes_keys)?]);
                let scores = self.with_number("Mul", scores, scale);
                let scores =
                    bias.iter().fold(scores, |scores, &bias| self.op("Add", &[scores, bias]));
                Ok(self.op("MatMul", &[softmax(scores), values]))
            }
            (Product::MatMul { .. } | Product::Attention | Product::ScaledAttention { .. }, _) => {
                Err(miscounted())
            }
        }
    }

    /// With its last two axes swapped, if that is asked for.
    fn swapped(&self, x: Tensor, is_swapped: bool) -> Result<Tensor> {
        match is_swapped.then(|| self.rank(x)).transpose()? {
            None => Ok(x),
            Some(rank @ 2..) => Ok(self.move_axis(x, rank, rank - 1, rank - 2)),
            Some(_) => bail!(Format, "its input is no matrix"),
        }
    }
}
