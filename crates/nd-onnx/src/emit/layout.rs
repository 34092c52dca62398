//! Putting transposes off.
//!
//! ONNX has its channels first and its steps first, and many models do not. A transpose is only
//! noted, and ops that can work on the tensor as it is stored pass the note on. So a chain of layers
//! has a transpose at each end, and none in between.

use nd_core::internal::resolve_axis;
use nd_core::{Result, error};

use super::{Emitter, Shape, Source, Tensor};

fn inverse(order: &[usize]) -> Vec<usize> {
    let mut inverse = Vec::from_iter(0..order.len());
    inverse.sort_by_key(|&axis| order[axis]);
    inverse
}

fn picked<T: Copy>(items: &[T], order: &[usize]) -> Vec<T> {
    order.iter().map(|&axis| items[axis]).collect()
}

impl Emitter {
    /// Records what is known of a tensor's shape.
    pub fn describe(&self, x: Tensor, shape: Option<Shape>) {
        let Some(shape) = shape else { return };
        match self.source(x) {
            Source::Constant(_) => return,
            Source::Permuted(_, order) if order.len() != shape.len() => return,
            Source::Permuted(stored, order) => {
                self.describe(stored, Some(picked(&shape, &inverse(&order))))
            }
            Source::Argument | Source::Node(_) => {}
        }
        self.entries.borrow_mut()[x.0].shape = Some(shape);
    }

    pub fn rank(&self, x: Tensor) -> Result<usize> {
        let unknown = || error!(Shape, "the rank of its input is unknown");
        self.shape(x).map(|shape| shape.len()).ok_or_else(unknown)
    }

    pub fn axis(&self, x: Tensor, axis: isize) -> Result<usize> {
        resolve_axis(axis, self.rank(x)?)
    }

    /// The tensor as it is stored, and the order that makes `x` of it, if they differ.
    pub fn stored(&self, x: Tensor) -> (Tensor, Option<Vec<usize>>) {
        match self.source(x) {
            Source::Permuted(stored, order) => (stored, Some(order)),
            Source::Argument | Source::Node(_) | Source::Constant(_) => (x, None),
        }
    }

    /// `order` has each axis once.
    pub fn permute(&self, x: Tensor, order: &[usize]) -> Tensor {
        let (x, order) = match self.stored(x) {
            (stored, Some(first)) if first.len() == order.len() => (stored, picked(&first, order)),
            _ => (x, order.to_vec()),
        };
        if order.is_sorted() {
            return x;
        } else if let Some(Ok(array)) = self.array(x).map(|it| it.permute(&order[..])) {
            return self.constant_as(self.dtype(x), array);
        }
        let shape = self.shape(x).filter(|shape| shape.len() == order.len());
        let shape = shape.map_or(vec![None; order.len()], |shape| picked(&shape, &order));
        self.add(Source::Permuted(x, order), self.dtype(x), Some(shape))
    }

    pub fn move_axis(&self, x: Tensor, rank: usize, from: usize, to: usize) -> Tensor {
        let mut order = Vec::from_iter((0..rank).filter(|&axis| axis != from));
        order.insert(to, from);
        self.permute(x, &order)
    }

    /// Calls `work` on operands that broadcast, as the largest of them is stored. It also gets the
    /// place of each axis there, and its result has their rank.
    pub fn aligned(
        &self,
        operands: &[Tensor],
        work: impl FnOnce(&[Tensor], &dyn Fn(usize) -> i64) -> Tensor,
    ) -> Tensor {
        let shapes: Option<Vec<_>> = operands.iter().map(|&x| self.shape(x)).collect();
        let order = shapes.as_ref().and_then(|shapes| {
            let long_axes = |shape: &Shape| shape.iter().filter(|&&size| size != Some(1)).count();
            // A constant is transposed for free.
            let weight = |&(&x, shape): &(&Tensor, &Shape)| {
                (self.array(x).is_none(), long_axes(shape), self.stored(x).1.is_some())
            };
            let order = self.stored(*operands.iter().zip(shapes).rev().max_by_key(weight)?.0).1?;
            shapes.iter().all(|shape| shape.len() <= order.len()).then_some(order)
        });
        let Some((order, shapes)) = order.zip(shapes) else {
            return work(operands, &|axis| axis as i64);
        };
        let as_stored = |(&x, shape): (&Tensor, &Shape)| {
            if shape.is_empty() {
                return x;
            }
            let missing = Vec::from_iter(0..(order.len() - shape.len()) as i64);
            self.permute(self.unsqueeze(x, &missing), &inverse(&order))
        };
        let stored = Vec::from_iter(operands.iter().zip(&shapes).map(as_stored));
        self.permute(work(&stored, &|axis| order[axis] as i64), &order)
    }

    /// Adds an element-wise node.
    pub fn map(&self, op: &'static str, operands: &[Tensor]) -> Tensor {
        self.aligned(operands, |operands, _| self.op(op, operands))
    }

    /// An element-wise node with a number on its right.
    pub fn with_number(&self, op: &'static str, x: Tensor, number: f64) -> Tensor {
        self.map(op, &[x, self.number(number, x)])
    }

    /// Calls `work`, which removes the `axes`, on `x` as it is stored and with their places there.
    pub fn removing(
        &self,
        x: Tensor,
        axes: &[usize],
        work: impl FnOnce(Tensor, Vec<i64>) -> Tensor,
    ) -> Tensor {
        let (stored, order) = self.stored(x);
        let place = |&axis: &usize| order.as_ref().map_or(axis, |order| order[axis]) as i64;
        let mut result = work(stored, axes.iter().map(place).collect());
        if let Some(order) = order {
            let kept = (0..order.len()).filter(|axis| !axes.contains(axis));
            let kept = Vec::from_iter(kept.map(|axis| order[axis]));
            result = self.permute(result, &inverse(&inverse(&kept)));
        }
        let kept = |(axis, size)| (!axes.contains(&axis)).then_some(size);
        let shape = self.shape(x).map(|it| it.into_iter().enumerate().filter_map(kept).collect());
        self.describe(result, shape);
        result
    }

    /// The `axes` are those of the result, in ascending order.
    pub fn unsqueeze(&self, x: Tensor, axes: &[i64]) -> Tensor {
        let expand = |array: nd_ops::NdArray, &axis: &i64| array.expand_dims(axis as isize);
        match self.array(x).map(|array| axes.iter().try_fold(array, expand)) {
            _ if axes.is_empty() => x,
            Some(Ok(array)) => self.constant_as(self.dtype(x), array),
            _ => {
                let result = self.op("Unsqueeze", &[x, self.ints(axes)]);
                let insert = |mut shape: Shape, &axis: &i64| {
                    let axis = usize::try_from(axis).ok().filter(|&it| it <= shape.len())?;
                    shape.insert(axis, Some(1));
                    Some(shape)
                };
                self.describe(
                    result,
                    self.shape(x).and_then(|it| axes.iter().try_fold(it, insert)),
                );
                result
            }
        }
    }
}
