//! Arithmetic, comparisons, casts and biases.

use nd_core::{DType, Result, UnaryOp, bail};
use nd_ir::Node;
use nd_ir::ops::{Binary, Elementwise, Op};
use nd_ops::NdArray;

use super::{Translator, take};
use crate::emit::{Tensor, exported};

impl Translator<'_> {
    pub(super) fn elementwise(
        &self,
        op: &Elementwise,
        node: &Node,
        x: &[Tensor],
    ) -> Result<Tensor> {
        let only = || take(x).map(|[x]| x);
        if let Some(whole) = self.whole_quotient(op, node) {
            return Ok(whole);
        }
        match op {
            Elementwise::Unary(op) => self.unary(*op, only()?),
            Elementwise::Activation(function) => self.activation(function, only()?),
            Elementwise::Binary(op @ (Binary::EqualOrFalse | Binary::NotEqualOrTrue)) => {
                let [a, b] = take(x)?;
                match self.graph.fact(node.results.start).shape.as_deref() {
                    None => bail!(Shape, "a comparison of shapes that may not broadcast"),
                    Some([]) if self.rank(a)? > 0 => {
                        Ok(self.constant(NdArray::scalar(*op == Binary::NotEqualOrTrue)))
                    }
                    Some(_) => self.binary(*op, a, b),
                }
            }
            Elementwise::Binary(op) => take(x).and_then(|[a, b]| self.binary(*op, a, b)),
            Elementwise::Cast(dtype) | Elementwise::Narrow(dtype) => {
                self.converted(only()?, *dtype)
            }
            Elementwise::Truncate(dtype @ (DType::F16 | DType::BF16)) => {
                bail!(Unsupported, "a cast to {dtype} that rounds toward zero")
            }
            Elementwise::Truncate(dtype) => self.converted(only()?, *dtype),
            Elementwise::Select { by_rows } => {
                let [mut condition, chosen, otherwise] = take(x)?;
                if *by_rows && self.rank(condition)? == 1 && self.rank(chosen)? > 1 {
                    condition = self.along(condition, chosen, 0)?;
                }
                let choice = |x| if self.dtype(x) == DType::Utf8 { Ok(x) } else { self.widened(x) };
                let (condition, otherwise) =
                    (self.cast(condition, DType::Bool), self.cast(otherwise, self.dtype(chosen)));
                Ok(self.map("Where", &[condition, choice(chosen)?, choice(otherwise)?]))
            }
            Elementwise::BiasAdd { axis } => {
                let [x, bias] = take(x)?;
                match self.with_bias(x, bias, *axis) {
                    Some(sums) => Ok(sums),
                    None => self.binary(Binary::Add, x, self.along(bias, x, *axis)?),
                }
            }
        }
    }

    /// A quotient that is rounded up or down, in the precision of the graph. That of `1 / 0.1` decides
    /// between two whole numbers, and so between two lengths of a range.
    fn whole_quotient(&self, op: &Elementwise, node: &Node) -> Option<Tensor> {
        let source = self.graph.node(*node.inputs.first()?);
        let is_quotient = matches!(source.op, Op::Elementwise(Elementwise::Binary(Binary::Div)));
        let (rounding, operands) = match op {
            Elementwise::Binary(Binary::FloorDiv) => ("Floor", &node.inputs),
            Elementwise::Unary(UnaryOp::Floor) if is_quotient => ("Floor", &source.inputs),
            Elementwise::Unary(UnaryOp::Ceil) if is_quotient => ("Ceil", &source.inputs),
            _ => return None,
        };
        let dtype = self.graph.fact(node.results.start).dtype.filter(|it| it.is_float())?;
        let wide = if dtype == DType::F64 { dtype } else { DType::F32 };
        let operands = take::<_, 2>(&self.tensors(operands)).ok()?.map(|x| self.cast(x, wide));
        Some(self.map(rounding, &[self.cast(self.cast(self.map("Div", &operands), dtype), wide)]))
    }

    pub(super) fn converted(&self, x: Tensor, dtype: DType) -> Result<Tensor> {
        let from = self.dtype(x);
        Ok(match dtype {
            _ if from != dtype && [from, dtype].contains(&DType::Utf8) => {
                bail!(Unsupported, "a cast of strings")
            }
            // The model goes on in `f32`, but keeps the rounding.
            DType::F16 | DType::BF16 => self.cast(self.cast(x, dtype), DType::F32),
            // Our cast saturates, where ONNX's is undefined.
            _ if from.is_float() && dtype.is_integer() && dtype.size() < 4 => {
                let (lowest, highest) = dtype.limits()?.into_inner();
                self.cast(self.clip(x, lowest.to_f64(), highest.to_f64()), dtype)
            }
            _ => self.cast(x, exported(dtype)),
        })
    }

    pub(super) fn binary(&self, op: Binary, a: Tensor, b: Tensor) -> Result<Tensor> {
        let dtype = exported(self.dtype(a).promote(self.dtype(b))?);
        let (a, b) = (self.cast(a, dtype), self.cast(b, dtype));
        let plain = |op| Ok(self.map(op, &[self.widened(a)?, self.widened(b)?]));
        let not = |x| self.map("Not", &[x]);
        match op {
            Binary::Add
                if self.rank(b).ok() == Some(1)
                    && let Some(sums) = self.with_bias(a, b, -1) =>
            {
                Ok(sums)
            }
            Binary::Add => plain("Add"),
            Binary::Sub => plain("Sub"),
            Binary::Mul => plain("Mul"),
            Binary::Div => plain("Div"),
            Binary::Pow if dtype.is_integer() => self.integer_power(self.widened(a)?, b),
            Binary::Pow => plain("Pow"),
            Binary::Minimum => plain("Min"),
            Binary::Maximum => plain("Max"),
            Binary::FloorDiv if dtype.is_float() => plain("Div").map(|it| self.map("Floor", &[it])),
            Binary::FloorDiv => {
                let whole = self.map("Sub", &[self.widened(a)?, plain("Mod")?]);
                Ok(self.map("Div", &[whole, self.widened(b)?]))
            }
            Binary::FloorMod if dtype.is_float() => {
                // For floats ONNX has only the remainder with the sign of `a`.
                let rest =
                    self.aligned(&[a, b], |x, _| self.op_with("Mod", x, attributes![fmod = 1]));
                let signed = self.map("Mul", &[rest, self.map("Sign", &[b])]);
                let is_opposed = self.with_number("Less", signed, 0.0);
                Ok(self.map("Where", &[is_opposed, self.map("Add", &[rest, b]), rest]))
            }
            Binary::FloorMod => plain("Mod"),
            Binary::SquaredDifference => plain("Sub").map(|it| self.map("Mul", &[it, it])),
            Binary::And | Binary::Or if dtype != DType::Bool => bail!(Unsupported, "ops on bits"),
            Binary::And => Ok(self.map("And", &[a, b])),
            Binary::Or => Ok(self.map("Or", &[a, b])),
            Binary::Equal | Binary::EqualOrFalse => plain("Equal"),
            Binary::NotEqual | Binary::NotEqualOrTrue => plain("Equal").map(not),
            Binary::Less => plain("Less"),
            Binary::LessEqual => plain("LessOrEqual"),
            Binary::Greater => plain("Greater"),
            Binary::GreaterEqual => plain("GreaterOrEqual"),
        }
    }

    /// By squaring, since ONNX Runtime's `Pow` goes through floats, and so does not wrap.
    fn integer_power(&self, x: Tensor, exponent: Tensor) -> Result<Tensor> {
        let exponent =
            self.fixed(exponent).filter(|&it| it >= 0 && self.rank(exponent).ok() == Some(0));
        let Some(exponent) = exponent else {
            bail!(Unsupported, "a power of integers that only a run tells")
        };
        let times = |a, b| self.map("Mul", &[a, b]);
        let ones = self.with_number("Add", self.map("Sub", &[x, x]), 1.0);
        Ok((0..i64::BITS - exponent.leading_zeros()).rfold(ones, |power, bit| {
            let square = times(power, power);
            if exponent >> bit & 1 == 1 { times(square, x) } else { square }
        }))
    }

    /// A vector, shaped to broadcast along one axis of `x`.
    pub(super) fn along(&self, vector: Tensor, x: Tensor, axis: isize) -> Result<Tensor> {
        let after =
            if axis < 0 { axis.unsigned_abs() } else { self.rank(x)? - self.axis(x, axis)? } - 1;
        if after == 0 && self.rank(vector).ok() == Some(1) {
            return Ok(vector);
        }
        Ok(self.reshape(vector, &[vec![self.int(-1)], vec![self.int(1); after]].concat()))
    }

    /// The convolution or the product that makes `x`, with a bias of its own.
    fn with_bias(&self, x: Tensor, bias: Tensor, axis: isize) -> Option<Tensor> {
        let ((stored, order), axis) = (self.stored(x), self.axis(x, axis).ok()?);
        let (mut node, count) = (self.producer(stored)?, self.array(bias)?.len());
        let fits = matches!(node.op, "Conv" | "ConvTranspose" | "Gemm")
            && node.inputs.len() == 2
            && order.as_ref().map_or(axis, |order| order[axis]) == 1
            && self.fixed_size(x, axis) == Some(count);
        fits.then_some(())?;
        node.inputs.push(self.reshape(self.cast(bias, DType::F32), &[self.int(count)]));
        let sums = self.op_with(node.op, &node.inputs, node.attributes);
        Some(order.map_or(sums, |order| self.permute(sums, &order)))
    }
}
