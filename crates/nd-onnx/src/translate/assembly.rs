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
                let join = |parts: &[Tensor], axis| {
                    self.op_with("Concat", parts, attributes![axis = axis])
                };
                match (self.one_integer(axis)?, self.shape(x)) {
                    (axis, None) => join(&parts, axis as i64),
                    (axis, Some(_)) => {
                        let axis = self.axis(x, axis)?;
                        self.aligned(&parts, |parts, place| join(parts, place(axis)))
                    }
                }
            }
            Assembly::Stack { axis } => {
                let part =
                    |&it: &Tensor| self.unsqueeze(self.cast(it, self.dtype(x)), &[axis as i64]);
                self.op_with(
                    "Concat",
                    &Vec::from_iter(inputs.iter().map(part)),
                    attributes![axis = axis as i64],
                )
            }
            Assembly::Tile => self.op("Tile", &[x, long(take::<_, 2>(inputs)?[1])]),
            Assembly::Pad(mode) => {
                self.padding(x, mode, self.items(node, 1)?.as_chunks().0, inputs.get(2))?
            }
            Assembly::Gather => {
                let [x, indices, axis] = take(inputs)?;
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
        match mode {
            _ if let Some(&fill) = fill => filled(fill),
            PadMode::Constant(fill) => {
                filled(self.constant(NdArray::full([], fill, self.dtype(x))?))
            }
            PadMode::Reflect => own("reflect", Tensor::ABSENT),
            PadMode::Edge => own("edge", Tensor::ABSENT),
            PadMode::Symmetric | PadMode::Wrap => {
                Ok(widths.iter().enumerate().fold(x, |y, (axis, &[before, after])| {
                    if [before, after].iter().all(|&width| self.fixed(width) == Some(0)) {
                        return y;
                    }
                    let size = self.size(x, axis);
                    let period = if mode == PadMode::Wrap { size } else { self.sum([size, size]) };
                    let places = self
                        .range(self.compute("Sub", self.int(0), before), self.sum([size, after]));
                    let places = self.op("Mod", &[places, period]);
                    let mirrored = self.op("Sub", &[self.sum([size, size, self.int(-1)]), places]);
                    self.take(y, self.op("Min", &[places, mirrored]), axis)
                }))
            }
            _ => bail!(Unsupported, "the padding {mode:?}"),
        }
    }
}
