//! Reductions, and the other ops along axes.

use nd_core::{DType, Result};
use nd_ir::ops::{Axial, Reduction};

use super::{Translator, take};
use crate::emit::Tensor;

impl Translator<'_> {
    pub(super) fn axial(&self, op: &Axial, x: &[Tensor]) -> Result<Tensor> {
        // Without a rank, ONNX counts the axis from the end itself.
        let along = |axis: isize, work: &dyn Fn(Tensor, i64) -> Tensor| {
            let x = self.widened(take::<_, 1>(x)?[0])?;
            let axis = match self.shape(x) {
                Some(_) => self.axis(x, axis)?,
                None => return Ok(work(x, axis as i64)),
            };
            Ok(self.aligned(&[x], |x, place| work(x[0], place(axis))))
        };
        match *op {
            Axial::Reduce { how, keeps_axes } => {
                let [x, axes] = take(x)?;
                self.reduce(how, x, &self.axes(x, &self.integers(axes)?)?, keeps_axes)
            }
            Axial::ArgReduce { is_max, .. } => {
                let [x, axis] = take(x)?;
                let (axis, mut x) = (self.axis(x, self.one_integer(axis)?)?, self.widened(x)?);
                let (op, worst) =
                    if is_max { ("ArgMax", -f64::INFINITY) } else { ("ArgMin", f64::INFINITY) };
                if self.dtype(x).is_float() {
                    x = self.map("Where", &[self.map("IsNaN", &[x]), self.number(worst, x), x]);
                }
                Ok(self.removing(x, &[axis], |x, axes| {
                    self.op_with(op, &[x], attributes![axis = axes[0], keepdims = 0])
                }))
            }
            Axial::Softmax { axis, is_log } => along(axis, &|x, axis| {
                let op = if is_log { "LogSoftmax" } else { "Softmax" };
                self.op_with(op, &[self.cast(x, DType::F32)], attributes![axis = axis])
            }),
            Axial::CumulativeSum { axis } => {
                along(axis, &|x, axis| self.op("CumSum", &[x, self.scalar(self.int(axis))]))
            }
            // `TopK` puts the lower index of equal values first.
            Axial::ArgSort { axis } => along(axis, &|x, axis| {
                let count = self.op("Gather", &[self.shape_of(x), self.int(axis)]);
                let attributes = attributes![axis = axis, largest = 0];
                self.node("TopK", &[x, count], attributes, &[self.dtype(x), DType::I64])[1]
            }),
        }
    }

    pub(super) fn reduce(
        &self,
        how: Reduction,
        x: Tensor,
        axes: &[usize],
        keeps: bool,
    ) -> Result<Tensor> {
        let is_test = matches!(how, Reduction::Any | Reduction::All);
        let x = if is_test { self.cast(x, DType::Bool) } else { x };
        if axes.is_empty() {
            return Ok(x);
        }
        let x = self.widened(x)?;
        let plain = |op, x| self.reduction(op, x, axes, keeps);
        let count = self.scalar(self.product(axes.iter().map(|&axis| self.size(x, axis))));
        let floats = self.cast(x, DType::F32);
        Ok(match how {
            Reduction::Sum if self.dtype(x).is_integer() => self.integer_sums(x, axes, keeps)?,
            Reduction::Sum => plain("ReduceSum", x),
            Reduction::Prod => plain("ReduceProd", x),
            Reduction::Mean if self.dtype(x).is_integer() => {
                let sums = self.integer_sums(self.cast(x, DType::I64), axes, keeps)?;
                self.map("Div", &[sums, self.with_number("Max", count, 1.0)])
            }
            Reduction::Mean if self.fixed(count) == Some(0) => {
                self.with_number("Mul", plain("ReduceSum", x), f64::NAN)
            }
            // ONNX Runtime gives 0 for the mean of nothing, and this factor makes that NaN.
            Reduction::Mean if self.fixed(count).is_none() => {
                let factor = self.op("Div", &[self.cast(count, DType::F32); 2]);
                self.describe(factor, Some(Vec::new()));
                self.map("Mul", &[plain("ReduceMean", x), factor])
            }
            Reduction::Mean => plain("ReduceMean", x),
            Reduction::Min => plain("ReduceMin", x),
            Reduction::Max => plain("ReduceMax", x),
            // Sums, unlike extremes, have a value over an empty axis.
            Reduction::Any => plain("ReduceSum", x),
            Reduction::All => {
                let misses = plain("ReduceSum", self.map("Sub", &[self.number(1.0, x), x]));
                self.with_number("Equal", misses, 0.0)
            }
            Reduction::Norm2 => plain("ReduceL2", floats),
            Reduction::Std => {
                let centred =
                    self.map("Sub", &[floats, self.reduction("ReduceMean", floats, axes, true)]);
                let divisor = self.with_number("Sub", self.cast(count, DType::F32), 1.0);
                self.map("Sqrt", &[self.map("Div", &[plain("ReduceSumSquare", centred), divisor])])
            }
        })
    }

    /// ONNX Runtime's `ReduceSum` adds integers as floats, which neither wraps nor keeps all digits.
    fn integer_sums(&self, x: Tensor, axes: &[usize], keeps: bool) -> Result<Tensor> {
        let widths = |axis| [self.int(usize::from(axes.contains(&axis))), self.int(0)];
        let padded = self.pad(
            x,
            &Vec::from_iter((0..self.rank(x)?).map(widths)),
            "constant",
            Tensor::ABSENT,
        );
        let sums = axes.iter().rfold(padded, |x, &axis| {
            let running = self.op("CumSum", &[x, self.scalar(self.int(axis))]);
            self.index(running, self.int(-1), axis)
        });
        Ok(self
            .unsqueeze(sums, &Vec::from_iter(axes.iter().filter(|_| keeps).map(|&it| it as i64))))
    }

    fn reduction(&self, op: &'static str, x: Tensor, axes: &[usize], keeps: bool) -> Tensor {
        let work = |stored: Tensor, mut axes: Vec<i64>| {
            axes.sort_unstable();
            let is_of_images =
                self.rank(x).ok() == Some(4) && axes == [2, 3] && self.dtype(x).is_float();
            let (list, keepdims) = (self.ints(&axes), i64::from(keeps));
            match op {
                "ReduceMean" if is_of_images => {
                    let pooled = self.op("GlobalAveragePool", &[stored]);
                    if keeps { pooled } else { self.op("Squeeze", &[pooled, list]) }
                }
                "ReduceSum" => self.op_with(op, &[stored, list], attributes![keepdims = keepdims]),
                _ => self.op_with(op, &[stored], attributes![axes = axes, keepdims = keepdims]),
            }
        };
        match keeps {
            true => self
                .aligned(&[x], |x, place| work(x[0], axes.iter().map(|&it| place(it)).collect())),
            false => self.removing(x, axes, work),
        }
    }
}
