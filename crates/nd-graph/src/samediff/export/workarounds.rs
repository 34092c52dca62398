//! Ops that M2.1 gets wrong for some values, written so that it never sees those.

use nd_core::{DType, Error};
use nd_ir::Value;
use nd_ir::ops::{Binary, Masks};
use nd_ops::NdArray;

use super::ops::{NO_SUCH_OP, binary, cast};
use super::{Export, Refusal, Written, custom, with_integers};
use crate::samediff::schema::Node;

impl Export<'_> {
    /// It rounds integers towards zero, so the remainder is taken off first.
    pub(super) fn floor_div(&mut self, a: Value, b: Value) -> Written {
        let [a, b] = [a, b].map(|value| self.id(value));
        let remainder = self.add(binary(Binary::FloorMod)?, &[a, b]);
        let multiple = self.add(binary(Binary::Sub)?, &[a, remainder]);
        Ok(self.add(binary(Binary::Div)?, &[multiple, b]))
    }

    /// It may drop the last of a range that falls or is below 0, so this counts up from 0.
    pub(super) fn range(&mut self, [start, limit, step]: [Value; 3]) -> Written {
        let step = self.ir.constant_of(step).ok_or(Refusal("with a computed step"))?;
        let parts = || Ok((step.less(0)?.item::<bool>()?, step.abs()?, step.zeros_like()?));
        let (falls, stride, zero) = parts().map_err(|_: Error| NO_SUCH_OP)?;
        let range = Node { dtypes: vec![Some(step.dtype())], ..custom("range") };
        let span =
            self.on(binary(Binary::Sub)?, &if falls { [start, limit] } else { [limit, start] });
        let inputs = [self.constant(zero), span, self.constant(stride)];
        let inputs = [self.id(start), self.add(range, &inputs)];
        Ok(self.add(binary(if falls { Binary::Sub } else { Binary::Add })?, &inputs))
    }

    /// It counts a negative end from the size of another axis, so ends are made positive. Negative
    /// strides give garbage, or crash it.
    pub(super) fn strided_slice(&mut self, masks: Masks, inputs: [Value; 4]) -> Written {
        let strides = self.list(inputs[3])?;
        if strides.iter().any(|&stride| stride < 0) {
            return Err(Refusal("with a negative stride"));
        }
        let has = |mask: i64, item: usize| item < 64 && mask >> item & 1 == 1;
        let ends = self.list(inputs[2]).ok();
        let may_be_negative = |item: &usize| {
            !has(masks.end | masks.ellipsis | masks.new_axis, *item)
                && ends.as_ref().and_then(|ends| ends.get(*item)).is_none_or(|&end| end < 0)
        };
        let [x, begin, mut end, steps] = inputs.map(|input| self.id(input));
        if let Some(last) = (0..strides.len()).rfind(may_be_negative) {
            if (0..last).any(|item| has(masks.ellipsis, item)) {
                return Err(Refusal("with an end after an ellipsis that may be negative"));
            }
            // The items after the last have no end that counts, and perhaps no axis.
            let axes = (0..strides.len()).scan(0, |next, item| {
                let axis = *next;
                *next += i64::from(item < last && !has(masks.new_axis, item));
                Some(axis)
            });
            let (axes, dtype) = (axes.collect::<Vec<_>>(), self.ir.fact(inputs[2]).dtype);
            let (axes, zero) = (self.constant(axes.into()), self.constant(NdArray::scalar(0i64)));
            let mut long = |node, inputs: &[_]| self.add_as(Some(DType::I64), node, inputs);
            let (shape, given) = (long(custom("shape_of"), &[x]), long(cast(DType::I64), &[end]));
            let sizes = long(with_integers("gather", [0]), &[shape, axes]);
            let sum = long(binary(Binary::Add)?, &[given, sizes]);
            let counted = long(binary(Binary::Maximum)?, &[sum, zero]);
            let is_negative = self.add_as(Some(DType::Bool), binary(Binary::Less)?, &[given, zero]);
            end = self.add_as(Some(DType::I64), custom("select"), &[is_negative, counted, given]);
            end = self.add_as(dtype, cast(dtype.unwrap_or(DType::I64)), &[end]);
        }
        let masks = [masks.begin, masks.ellipsis, masks.end, masks.new_axis, masks.shrink];
        Ok(self.add(with_integers("strided_slice", masks), &[x, begin, end, steps]))
    }
}
