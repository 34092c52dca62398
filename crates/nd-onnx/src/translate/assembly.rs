//! Joining, padding and gathering.

use nd_core::{DType, Result, bail};
use nd_ir::Node;
use nd_ir::ops::Assembly;
use nd_ops::{NdArray, PadMode};

use super::{Translator, first, miscounted, take};
use crate::emit::Tensor;

impl Translator<'_> {
    pub(super) fn assembly(&self, op: &Assembly, node: &Node, inputs: &[Tensor]) -> Result<Tensor> {
        let (x, long) = (first(inputs)?, |it| self.cast(it, DType::I64));
        Ok(match *op {
            Assembly::Shape => self.shape_of(x),
            Assembly::Range => {
                // Runtimes add the step again and again, which drifts in `f32`.
                let dtype = if self.dtype(x).is_float() { DType::F64 } else { DType::I64 };
                self.op("Range", &take::<_, 3>(inputs)?.map(|it| self.scalar(self.cast(it, dtype))))
            }
            Assembly::Concat => {
                let (&axis, parts) =
                    inputs.split_last().filter(|it| !it.1.is_empty()).ok_or_else(miscounted)?;
                let parts =
                    Vec::from_iter(parts.iter().map(|&part| self.cast(part, self.dtype(x))));
                match (self.one_integer(axis)?, self.shape(x)) {
                    (axis, None) => self.join(&parts, axis as i64),
                    (axis, Some(_)) => {
                        let axis = self.axis(x, axis)?;
                        self.aligned(&parts, |parts, place| self.join(parts, place(axis)))
                    }
                }
            }
            Assembly::Stack { axis } => {
                let part =
                    |&it: &Tensor| self.unsqueeze(self.cast(it, self.dtype(x)), &[axis as i64]);
                self.join(&Vec::from_iter(inputs.iter().map(part)), axis as i64)
            }
            Assembly::Tile => self.op("Tile", &[x, long(take::<_, 2>(inputs)?[1])]),
            Assembly::Pad(mode) => {
                self.padding(x, mode, self.items(node, 1)?.as_chunks().0, inputs.get(2))?
            }
            Assembly::Gather => {
                let [x, indices, axis] = take(inputs)?;
                self.check_filled(node.inputs[0])?;
                self.op_with(
                    "Gather",
                    &[x, long(indices)],
                    attributes![axis = self.one_integer(axis)? as i64],
                )
            }
            Assembly::GatherAlong { axis } => {
                let [x, indices] = take(inputs)?;
                self.op_with("GatherElements", &[x, long(indices)], attributes![axis = axis as i64])
            }
        })
    }

    fn padding(
        &self,
        x: Tensor,
        mode: PadMode,
        widths: &[[Tensor; 2]],
        fill: Option<&Tensor>,
    ) -> Result<Tensor> {
        if self.rank(x).is_ok_and(|rank| rank != widths.len()) {
            return Err(miscounted());
        }
        let own = |mode, fill| Ok(self.pad(self.widened(x)?, widths, mode, fill));
        let filled =
            |fill| own("constant", self.scalar(self.widened(self.cast(fill, self.dtype(x)))?));
        // ONNX's op mirrors an axis only once.
        let is_narrow = |(axis, widths): (usize, &[Tensor; 2])| {
            let size = self.fixed_size(x, axis).unwrap_or(1) as i64;
            widths.iter().all(|&width| self.fixed(width).is_some_and(|it| it < size))
        };
        match mode {
            _ if let Some(&fill) = fill => filled(fill),
            PadMode::Constant(fill) => {
                filled(self.constant(NdArray::full([], fill, self.dtype(x))?))
            }
            PadMode::Edge => own("edge", Tensor::ABSENT),
            PadMode::Reflect if widths.iter().enumerate().all(is_narrow) => {
                own("reflect", Tensor::ABSENT)
            }
            PadMode::Reflect | PadMode::Symmetric | PadMode::Wrap => Ok(widths
                .iter()
                .enumerate()
                .fold(x, |x, (axis, &widths)| self.repeated(x, axis, mode, widths))),
            _ => bail!(Unsupported, "the padding {mode:?}"),
        }
    }

    /// Pads one axis with its own elements.
    fn repeated(
        &self,
        x: Tensor,
        axis: usize,
        mode: PadMode,
        [before, after]: [Tensor; 2],
    ) -> Tensor {
        if [before, after].iter().all(|&width| self.fixed(width) == Some(0)) {
            return x;
        }
        let size = self.size(x, axis);
        let twice = |less: i64| self.sum([size, size, self.int(-less)]);
        // A place and its mirror image add up to `sum`.
        let (period, sum) = match mode {
            PadMode::Reflect => (twice(2), twice(2)),
            PadMode::Symmetric => (twice(0), twice(1)),
            _ => (size, twice(1)),
        };
        let places = self.range(self.compute("Sub", self.int(0), before), self.sum([size, after]));
        let places = self.op("Mod", &[places, self.compute("Max", period, self.int(1))]);
        self.take(x, self.op("Min", &[places, self.op("Sub", &[sum, places])]), axis)
    }
}
