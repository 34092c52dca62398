//! Sizes that may be open, and the ops that take them.
//!
//! A size is an `i64` tensor of one element. Sums on fixed sizes are done at once, so one rule serves
//! fixed and open axes, and leaves no nodes for the fixed ones.

use nd_core::{DType, INFER};

use super::{Emitter, Tensor};

/// A part of an axis, by the rules of ONNX's `Slice`.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub axis: usize,
    pub start: Tensor,
    pub end: Tensor,
    pub step: i64,
}

impl Emitter {
    pub fn int(&self, value: impl TryInto<i64>) -> Tensor {
        self.ints(&[value.try_into().unwrap_or(i64::MAX)])
    }

    pub fn fixed(&self, size: Tensor) -> Option<i64> {
        self.array(size)?.item().ok()
    }

    /// The size of an axis, if it is the same in every run.
    pub fn fixed_size(&self, x: Tensor, axis: usize) -> Option<usize> {
        *self.shape(x)?.get(axis)?
    }

    pub fn size(&self, x: Tensor, axis: usize) -> Tensor {
        if let Some(size) = self.fixed_size(x, axis) {
            return self.int(size);
        }
        let (stored, order) = self.stored(x);
        let place = order.and_then(|order| order.get(axis).copied()).unwrap_or(axis) as i64;
        self.op_with("Shape", &[stored], attributes![start = place, end = place + 1])
    }

    /// `Div` rounds toward zero, and `Mod` has the sign of `b`.
    pub fn compute(&self, op: &'static str, a: Tensor, b: Tensor) -> Tensor {
        let folded = match (op, self.fixed(a), self.fixed(b)) {
            ("Add" | "Sub", _, Some(0)) | ("Mul" | "Div", _, Some(1)) => return a,
            ("Add", Some(0), _) | ("Mul", Some(1), _) => return b,
            ("Add", Some(a), Some(b)) => a.checked_add(b),
            ("Sub", Some(a), Some(b)) => a.checked_sub(b),
            ("Mul", Some(a), Some(b)) => a.checked_mul(b),
            ("Div", Some(a), Some(b)) => a.checked_div(b),
            ("Mod", Some(a), Some(b @ 1..)) => Some(a.rem_euclid(b)),
            ("Mod", _, Some(1)) => Some(0),
            ("Max", Some(a), Some(b)) => Some(a.max(b)),
            _ => None,
        };
        folded.map_or_else(|| self.op(op, &[a, b]), |value| self.int(value))
    }

    pub fn product(&self, sizes: impl IntoIterator<Item = Tensor>) -> Tensor {
        sizes.into_iter().fold(self.int(1), |all, size| self.compute("Mul", all, size))
    }

    pub fn sum(&self, sizes: impl IntoIterator<Item = Tensor>) -> Tensor {
        sizes.into_iter().fold(self.int(0), |all, size| self.compute("Add", all, size))
    }

    pub fn if_negative(&self, test: Tensor, chosen: Tensor, otherwise: Tensor) -> Tensor {
        match self.fixed(test) {
            Some(..0) => chosen,
            Some(_) => otherwise,
            None => self.op("Where", &[self.op("Less", &[test, self.int(0)]), chosen, otherwise]),
        }
    }

    /// The sizes as one vector.
    pub fn list(&self, sizes: &[Tensor]) -> Tensor {
        match sizes.iter().map(|&size| self.fixed(size)).collect::<Option<Vec<_>>>() {
            Some(items) => self.ints(&items),
            None if sizes.len() == 1 => sizes[0],
            None => self.join(sizes, 0),
        }
    }

    pub fn join(&self, parts: &[Tensor], axis: i64) -> Tensor {
        self.op_with("Concat", parts, attributes![axis = axis])
    }

    /// All but the first along the first axis.
    pub fn tail(&self, x: Tensor) -> Tensor {
        self.op("Slice", &[x, self.int(1), self.int(i64::MAX)])
    }

    /// A tensor of one element, without its axes.
    pub fn scalar(&self, x: Tensor) -> Tensor {
        self.reshape(x, &[])
    }

    /// From `start` to before `end`, which are sizes.
    pub fn range(&self, start: Tensor, end: Tensor) -> Tensor {
        self.op("Range", &[start, end, self.int(1)].map(|it| self.scalar(it)))
    }

    /// One of the `sizes` may be -1.
    pub fn reshape(&self, x: Tensor, sizes: &[Tensor]) -> Tensor {
        let fixed = Vec::from_iter(sizes.iter().map(|&size| self.fixed(size)));
        let asked = fixed.iter().map(|&size| Some(usize::try_from(size?).unwrap_or(INFER)));
        if let Some((array, asked)) = self.array(x).zip(asked.collect::<Option<Vec<_>>>())
            && let Ok(array) = array.reshape(asked)
        {
            return self.constant_as(self.dtype(x), array);
        }
        // A lone open size need not be computed.
        let is_inferred = fixed.iter().filter(|size| size.is_none_or(|it| it <= 0)).count() == 1;
        let result = match is_inferred && !fixed.contains(&Some(0)) {
            true => {
                let list = Vec::from_iter(fixed.iter().map(|size| size.unwrap_or(-1)));
                self.op("Reshape", &[x, self.ints(&list)])
            }
            false => self.op_with("Reshape", &[x, self.list(sizes)], attributes![allowzero = 1]),
        };
        self.describe(result, Some(fixed.iter().map(|&it| it?.try_into().ok()).collect()));
        result
    }

    pub fn slice(&self, x: Tensor, spans: &[Span]) -> Tensor {
        let is_whole = |it: &Span| {
            let size = self.fixed_size(x, it.axis).map_or(i64::MAX, |size| size as i64);
            it.step == 1 && self.fixed(it.start) == Some(0) && self.fixed(it.end) >= Some(size)
        };
        let spans = Vec::from_iter(spans.iter().filter(|it| !is_whole(it)));
        if spans.is_empty() {
            return x;
        }
        let result = self.aligned(&[x], |x, place| {
            let list = |item: &dyn Fn(&Span) -> Tensor| {
                self.list(&Vec::from_iter(spans.iter().map(|it| item(it))))
            };
            let (axes, steps) =
                (list(&|it| self.int(place(it.axis))), list(&|it| self.int(it.step)));
            self.op("Slice", &[x[0], list(&|it| it.start), list(&|it| it.end), axes, steps])
        });
        self.describe_but(result, x, spans.iter().map(|it| it.axis));
        result
    }

    /// Records that a `result` has the shape of `x` on all other than these `axes`.
    pub fn describe_but(&self, result: Tensor, x: Tensor, axes: impl IntoIterator<Item = usize>) {
        let Some(mut shape) = self.shape(x) else { return };
        let rank = shape.len();
        axes.into_iter().filter(|&axis| axis < rank).for_each(|axis| shape[axis] = None);
        self.describe(result, Some(shape));
    }

    /// What lies at these positions along an axis. They are a vector.
    pub fn take(&self, x: Tensor, positions: Tensor, axis: usize) -> Tensor {
        let result = self.aligned(&[x], |x, place| {
            self.op_with("Gather", &[x[0], positions], attributes![axis = place(axis)])
        });
        self.describe_but(result, x, [axis]);
        result
    }

    /// What lies at one position along an axis, without that axis.
    pub fn index(&self, x: Tensor, position: Tensor, axis: usize) -> Tensor {
        self.removing(x, &[axis], |x, axes| {
            self.op_with("Gather", &[x, self.scalar(position)], attributes![axis = axes[0]])
        })
    }

    /// Pads each axis by a pair of `widths`, in a `mode` of ONNX's `Pad`. A negative width crops.
    pub fn pad(
        &self,
        x: Tensor,
        widths: &[[Tensor; 2]],
        mode: &'static str,
        fill: Tensor,
    ) -> Tensor {
        let is_changed = |axis: &usize| widths[*axis].iter().any(|&it| self.fixed(it) != Some(0));
        let changed = Vec::from_iter((0..widths.len()).filter(is_changed));
        if changed.is_empty() {
            return x;
        }
        let result = self.aligned(&[x], |x, place| {
            let mut axes = Vec::from_iter(0..widths.len());
            axes.sort_by_key(|&axis| place(axis));
            let sides = [0, 1].map(|side| Vec::from_iter(axes.iter().map(|&it| widths[it][side])));
            self.op_with("Pad", &[x[0], self.list(&sides.concat()), fill], attributes![mode = mode])
        });
        self.describe_but(result, x, changed);
        result
    }

    /// The shape as a vector.
    pub fn shape_of(&self, x: Tensor) -> Tensor {
        let (stored, order) = self.stored(x);
        let shape = self.node("Shape", &[stored], Vec::new(), &[DType::I64])[0];
        let order = order.map(|it| Vec::from_iter(it.into_iter().map(|axis| axis as i64)));
        order.map_or(shape, |order| self.op("Gather", &[shape, self.ints(&order)]))
    }
}
