//! A list of arrays as a few tensors.
//!
//! ONNX's sequences have no item that is not set, and ONNX Runtime copies one to change it. So the
//! items lie in one tensor, padded to the largest, and a table has the shape of each. Here the shape
//! of an item always has a 1 in front, so that a row of zeros can mark an item that is not set.

use nd_core::{DType, Result, bail};

use crate::emit::{Emitter, Tensor};

#[derive(Clone, Copy)]
pub(super) struct List {
    /// `[len, ...]`, with zeros for the items that are not set.
    pub items: Tensor,
    /// `[len, 1 + rank]`.
    pub shapes: Tensor,
    /// The shape that all items must have, with -1 for an open size.
    pub declared: Tensor,
    /// The shape of the first item that is set. It is kept here to be computed outside any loop.
    first: Tensor,
    /// Of an item. It is open only while none is set.
    pub rank: Option<usize>,
    pub filling: Filling,
}

/// What is known of the items before a run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Filling {
    /// None is set.
    Blank,
    /// All have the same shape, so none is padded.
    Even,
    Any,
}

impl List {
    pub fn new(e: &Emitter, parts: [Tensor; 3], rank: Option<usize>, filling: Filling) -> Self {
        let [items, shapes, declared] = parts;
        let rows = e.join(&[shapes, e.unsqueeze(e.op("Abs", &[declared]), &[0])], 0);
        let is_set = e.cast(column(e, rows, 0), DType::I32);
        let place = e.op_with("ArgMax", &[is_set], attributes![keepdims = 0]);
        Self { items, shapes, declared, first: e.op("Gather", &[rows, place]), rank, filling }
    }

    /// `zero` has the dtype of the items, and `declared` is their shape and its length.
    pub fn blank(
        e: &Emitter,
        len: Tensor,
        zero: Tensor,
        declared: Option<(Tensor, usize)>,
    ) -> Self {
        let rank = declared.map_or(0, |it| it.1);
        let items = e.op("Expand", &[zero, e.list(&[vec![len], vec![e.int(0); rank]].concat())]);
        let shapes = e.op("Expand", &[e.int(0), e.list(&[len, e.int(1 + rank)])]);
        let sizes = declared.map_or(e.int(1), |it| e.join(&[e.int(1), it.0], 0));
        Self::new(e, [items, shapes, sizes], declared.map(|it| it.1), Filling::Blank)
    }

    /// The slices of `x`, which have this rank.
    pub fn unstacked(e: &Emitter, x: Tensor, rank: usize) -> Self {
        let shape = e.join(&[e.int(1), e.tail(e.shape_of(x))], 0);
        let shapes = e.op("Expand", &[shape, e.list(&[e.size(x, 0), e.int(1 + rank)])]);
        Self::new(e, [x, shapes, shape], Some(rank), Filling::Even)
    }

    /// The parts of `x` along its first axis.
    pub fn split(e: &Emitter, x: Tensor, lengths: Tensor, rank: usize) -> Self {
        let (zero, rest) = (e.scalar(e.int(0)), e.tail(e.shape_of(x)));
        let starts = e.op_with("CumSum", &[lengths, zero], attributes![exclusive = 1]);
        let steps = e.range(zero, greatest(e, lengths, e.int(0)));
        let places = e.op("Add", &[e.unsqueeze(starts, &[1]), steps]);
        let places = e.op("Min", &[places, e.compute("Sub", e.size(x, 0), e.int(1))]);
        let each = |row, width| e.op("Expand", &[row, e.list(&[e.size(lengths, 0), e.int(width)])]);
        let shapes =
            e.join(&[each(e.int(1), 1), e.unsqueeze(lengths, &[1]), each(rest, rank - 1)], 1);
        let parts = [e.op("Gather", &[x, places]), shapes, e.join(&[e.ints(&[1, -1]), rest], 0)];
        Self::new(e, parts, Some(rank), Filling::Any)
    }

    /// The same list, for items of this rank.
    pub fn ranked(self, e: &Emitter, rank: usize) -> Result<Self> {
        match self.rank {
            Some(own) if own == rank => Ok(self),
            Some(_) => bail!(Unsupported, "a list whose items differ in rank"),
            None => {
                let open = Some((e.ints(&vec![-1; rank]), rank));
                Ok(Self::blank(e, self.len(e), e.number(0.0, self.items), open))
            }
        }
    }

    pub fn len(self, e: &Emitter) -> Tensor {
        e.size(self.items, 0)
    }

    /// Of `items`.
    fn axes(self) -> usize {
        1 + self.rank.unwrap_or(0)
    }

    pub fn resized(self, e: &Emitter, len: Tensor) -> Self {
        let resize = |x, axes| fitted(e, x, axes, e.join(&[len, e.tail(e.shape_of(x))], 0));
        let parts = [resize(self.items, self.axes()), resize(self.shapes, 2), self.declared];
        Self::new(
            e,
            parts,
            self.rank,
            if self.filling == Filling::Blank { self.filling } else { Filling::Any },
        )
    }

    /// Sets the slices of `x` at these places. The list grows if it must.
    pub fn scattered(self, e: &Emitter, mut at: Tensor, mut x: Tensor) -> Self {
        let (axes, len) = (self.axes(), self.len(e));
        let len = greatest(e, e.op("Add", &[at, e.int(1)]), len);
        if e.fixed_size(at, 0).is_none_or(|count| count > 1) {
            // The last of the slices for one place must stay, but `ScatterND` has no order.
            let sorted =
                e.node("TopK", &[at, e.size(at, 0)], attributes![largest = 0], &[DType::I64; 2]);
            let next = e.tail(e.join(&[sorted[0], e.int(-1)], 0));
            let is_last = e.op("Not", &[e.op("Equal", &[sorted[0], next])]);
            let kept = e.op("Compress", &[sorted[1], is_last]);
            [at, x] = [at, x].map(|it| e.op("Gather", &[it, kept]));
        }
        let sizes = e.tail(e.shape_of(x));
        let items = grown(e, self.items, axes, e.join(&[len, sizes], 0));
        let padded = grown(e, x, axes, e.join(&[e.int(0), e.tail(e.shape_of(items))], 0));
        let shapes = grown(e, self.shapes, 2, e.list(&[len, e.int(axes)]));
        let set = |all, new| e.op("ScatterND", &[all, e.unsqueeze(at, &[1]), new]);
        let rows = Self::unstacked(e, x, axes - 1).shapes;
        Self::new(
            e,
            [set(items, padded), set(shapes, rows), self.declared],
            self.rank,
            Filling::Any,
        )
    }

    /// The shape of an item that is not set: what is declared and `asked`, or else that of another.
    fn unset_shape(self, e: &Emitter, asked: Option<Tensor>) -> Tensor {
        let told = asked
            .map_or(self.declared, |it| e.op("Max", &[self.declared, e.join(&[e.int(1), it], 0)]));
        e.op("Where", &[e.op("Less", &[e.op("ReduceMin", &[told]), e.int(0)]), self.first, told])
    }

    /// The items at these places, or all, as one tensor.
    pub fn stacked(self, e: &Emitter, at: Option<Tensor>, asked: Option<Tensor>) -> Tensor {
        let [items, shapes] =
            [self.items, self.shapes].map(|x| at.map_or(x, |at| e.op("Gather", &[x, at])));
        if self.filling == Filling::Even {
            return items;
        }
        let unset = self.unset_shape(e, asked);
        let rows = e.join(&[or_unset(e, shapes, unset), e.unsqueeze(unset, &[0])], 0);
        let sizes = e.tail(e.op("Gather", &[rows, e.scalar(e.int(0))]));
        fitted(e, items, self.axes(), e.join(&[e.size(shapes, 0), sizes], 0))
    }

    /// The items joined along their first axis, and their lengths there.
    pub fn joined(self, e: &Emitter) -> Vec<Tensor> {
        let shapes = or_unset(e, self.shapes, self.unset_shape(e, None));
        let least = e.unsqueeze(e.op("Max", &[self.declared, e.int(0)]), &[0]);
        let along = attributes![axes = vec![0], keepdims = 0];
        let sizes = e.tail(e.op_with("ReduceMax", &[e.join(&[shapes, least], 0)], along));
        let (len, longest) = (self.len(e), e.op("Gather", &[sizes, e.int(0)]));
        let items = fitted(e, self.items, self.axes(), e.join(&[len, sizes], 0));
        let flat = e.join(&[e.product([len, longest]), e.tail(sizes)], 0);
        let rows = e.op_with("Reshape", &[items, flat], attributes![allowzero = 1]);
        let lengths = column(e, shapes, 1);
        let is_own = e.op("Less", &[e.range(e.int(0), longest), e.unsqueeze(lengths, &[1])]);
        let is_own = e.reshape(is_own, &[e.int(-1)]);
        vec![e.op_with("Compress", &[rows, is_own], attributes![axis = 0]), lengths]
    }
}

fn column(e: &Emitter, table: Tensor, place: i64) -> Tensor {
    e.op_with("Gather", &[table, e.scalar(e.int(place))], attributes![axis = 1])
}

fn or_unset(e: &Emitter, shapes: Tensor, unset: Tensor) -> Tensor {
    let is_set = e.cast(e.unsqueeze(column(e, shapes, 0), &[1]), DType::Bool);
    e.op("Where", &[is_set, shapes, unset])
}

/// The greatest of a vector and one more size.
fn greatest(e: &Emitter, sizes: Tensor, least: Tensor) -> Tensor {
    e.op("ReduceMax", &[e.join(&[sizes, least], 0)])
}

/// Pads `x` with zeros at the end of each axis that is shorter than in `shape`.
fn grown(e: &Emitter, x: Tensor, rank: usize, shape: Tensor) -> Tensor {
    let lacking = e.op("Max", &[e.op("Sub", &[shape, e.shape_of(x)]), e.int(0)]);
    e.op("Pad", &[x, e.join(&[e.ints(&vec![0; rank]), lacking], 0)])
}

/// Pads or cuts `x` to a shape.
fn fitted(e: &Emitter, x: Tensor, rank: usize, shape: Tensor) -> Tensor {
    e.op("Slice", &[grown(e, x, rank, shape), e.ints(&vec![0; rank]), shape])
}
