//! Pooling.

use nd_core::{Result, bail, error};
use nd_ir::ops::{Geometry, Pooling, Reduction};
use nd_ops::cnn::Pool;

use super::{Translator, miscounted, take};
use crate::emit::Tensor;

impl Translator<'_> {
    pub(super) fn pooling(&self, op: &Pooling, inputs: &[Tensor]) -> Result<Tensor> {
        match op {
            Pooling::Window { how, kernel, geometry } => {
                let [x] = take(inputs)?;
                self.channels_first(x, kernel.len() + 2, geometry.channels, |x| {
                    self.pool(*how, self.widened(x)?, kernel, geometry)
                })
            }
            Pooling::MaxWithLists { padding, channels } => {
                let [x, kernel, strides] = take(inputs)?;
                let list = |it| {
                    self.array(it)
                        .ok_or_else(|| error!(Unsupported, "a window that only a run tells"))
                };
                self.pooling(
                    &Pooling::max([&list(kernel)?, &list(strides)?], padding, *channels)?,
                    &[x],
                )
            }
            Pooling::MaxOfChannels(width) => {
                let [x] = take(inputs)?;
                let last = self.axis(x, -1)?;
                let mut sizes = self.sizes(x)?;
                sizes[last] = self.compute("Div", sizes[last], self.int(*width));
                sizes.push(self.int(*width));
                self.reduce(Reduction::Max, self.reshape(x, &sizes), &[last + 1], false)
            }
        }
    }

    /// Of `x` with its channels first.
    fn pool(&self, how: Pool, x: Tensor, kernel: &[usize], geometry: &Geometry) -> Result<Tensor> {
        if how != Pool::Max {
            self.check_float(x, "pooling")?;
        }
        let (widths, cells) =
            (self.widths(x, geometry, kernel), kernel.iter().map(|&it| it as f64).product());
        // ONNX's own ops need padding that is narrower than the window, and here take no gaps.
        let is_narrow = |(widths, &size): (&[Tensor; 2], &usize)| {
            widths.iter().all(|&width| self.fixed(width).is_none_or(|it| it < size as i64))
        };
        let is_plain = self.dtype(x).is_float()
            && widths.iter().zip(kernel).all(is_narrow)
            && geometry.dilation.iter().all(|&it| it == 1);
        let own = self.own_padding(&widths, geometry, kernel).filter(|_| is_plain).map(|padding| {
            [padding, attributes![kernel_shape = kernel, strides = &geometry.stride[..]]].concat()
        });
        let mean = |own, counts_padding: i64| {
            self.op_with(
                "AveragePool",
                &[x],
                [own, attributes![count_include_pad = counts_padding]].concat(),
            )
        };
        let spelled_out = |op, x, fill| {
            (0..kernel.len()).try_fold(self.padded(x, &widths, fill), |x, axis| {
                self.fold_cells(
                    op,
                    x,
                    2 + axis,
                    [kernel[axis], geometry.stride[axis], geometry.dilation[axis]],
                )
            })
        };
        Ok(match (how, own) {
            (Pool::Max, Some(own)) => self.op_with("MaxPool", &[x], own),
            (Pool::Max, None) => spelled_out("Max", x, f64::NEG_INFINITY)?,
            (Pool::Mean, Some(own)) => mean(own, 0),
            (Pool::Mean, None) => {
                let ones = self.op("Expand", &[self.number(1.0, x), self.shape_of(x)]);
                self.map("Div", &[spelled_out("Add", x, 0.0)?, spelled_out("Add", ones, 0.0)?])
            }
            (Pool::MeanWithPadding, Some(own)) => mean(own, 1),
            (Pool::MeanWithPadding, None) => {
                self.with_number("Div", spelled_out("Add", x, 0.0)?, cells)
            }
            (Pool::Sum, Some(own)) => self.with_number("Mul", mean(own, 1), cells),
            (Pool::Sum, None) => spelled_out("Add", x, 0.0)?,
            (Pool::PNorm(p), _) => {
                let powers = self.with_number("Pow", self.map("Abs", &[x]), p);
                self.describe(powers, self.shape(x));
                self.with_number("Pow", self.pool(Pool::Sum, powers, kernel, geometry)?, p.recip())
            }
            _ => bail!(Unsupported, "the pooling {how:?}"),
        })
    }

    /// Joins the [`cells`](Self::cells) of each window with an element-wise op.
    pub(super) fn fold_cells(
        &self,
        op: &'static str,
        x: Tensor,
        axis: usize,
        window: [usize; 3],
    ) -> Result<Tensor> {
        self.cells(x, axis, window)?
            .into_iter()
            .reduce(|a, b| self.map(op, &[a, b]))
            .ok_or_else(miscounted)
    }
}
