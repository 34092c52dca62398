//! Following an op without running it. Only shapes and short lists of numbers are computed.

use nd_core::MAX_RANK;
use nd_ops::NdArray;
use nd_ops::cnn::Padding;

use super::TensorInfo;
use super::check::Check;
use super::op::Op;
use super::result_shape::result_shape;
use super::room::bulk;

#[derive(Clone)]
pub(crate) struct Known {
    /// Only its shape counts, unless it is exact.
    pub array: NdArray,
    pub is_exact: bool,
}

impl Known {
    pub(crate) fn shaped(shape: &[usize]) -> Option<Self> {
        Some(Self { array: NdArray::scalar(false).broadcast_to(shape).ok()?, is_exact: false })
    }

    fn value(&self) -> Option<&NdArray> {
        self.is_exact.then_some(&self.array)
    }

    pub(crate) fn is_list(&self) -> bool {
        self.is_exact && is_short(&self.array) && self.array.dtype().is_numeric()
    }
}

/// An empty array with a long axis is not short, since ops loop over that axis.
fn is_short(array: &NdArray) -> bool {
    bulk(array.shape()) <= (2 * MAX_RANK) as f64
}

/// What is known of an op's result, where `open` stands for the sizes that are not.
pub(crate) fn follow(op: &Op, inputs: &[&Known], open: usize) -> Option<Known> {
    let apply = |is_exact| {
        let array = op.apply(inputs.iter().map(|input| input.array.clone()).collect()).ok()?;
        Some(Known { array, is_exact })
    };
    match op {
        Op::Input(info) => {
            let shape = info.shape.as_ref()?.iter().map(|size| size.unwrap_or(open));
            Known::shaped(&shape.collect::<Vec<_>>())
        }
        Op::Constant(_) | Op::Shape => apply(true),
        Op::Check(Check::Shape(TensorInfo { shape: Some(declared), .. }))
            if !inputs.first()?.is_list() =>
        {
            let sizes = declared.iter().zip(inputs[0].array.shape());
            let shape: Vec<_> = sizes.map(|(declared, &size)| declared.unwrap_or(size)).collect();
            Known::shaped(&shape).filter(|_| inputs[0].array.rank() == declared.len())
        }
        // An open size less an open kernel would come out the same for every stand-in.
        Op::Conv { slide, .. }
            if open > 1
                && slide.padding != Padding::Same
                && inputs.get(1)?.array.shape().iter().rev().skip(2).any(|&size| size == open) =>
        {
            None
        }
        _ if op.is_view() => {
            let (x, settings) = inputs.split_first()?;
            let mut arrays = vec![if x.is_list() {
                x.array.clone()
            } else {
                Known::shaped(x.array.shape())?.array
            }];
            for setting in settings {
                arrays.push(setting.value()?.clone());
            }
            Some(Known { array: op.apply(arrays).ok()?, is_exact: x.is_list() })
        }
        _ => {
            let shapes: Vec<_> = inputs.iter().map(|input| input.array.shape()).collect();
            let value = |index: usize| inputs.get(index)?.value();
            let shaped = Known::shaped(&result_shape(op, &shapes, value, open)?)?;
            let is_list = inputs.iter().all(|input| input.is_list()) && is_short(&shaped.array);
            is_list.then(|| apply(true)).flatten().or(Some(shaped))
        }
    }
}
