//! The legacy reductions, distances and variances.

use nd_core::internal::resolve_axis;
use nd_core::{DType, KeepDims, Result, UnaryOp};
use nd_ir::Value;
use nd_ir::ops::{Assembly, Axial, Binary, Reduction, Routine, integers};
use nd_ops::{NdArray, math};

use super::Call;
use super::elementwise::matches;
use crate::samediff::codes::Code;
use crate::samediff::codes::family::*;

/// As the only axis of a reduction, it stands for all.
pub(super) const ALL_AXES: isize = i32::MAX as isize;

/// The array and the axes of a reduction.
pub(super) struct Over<'a, 'b> {
    call: &'a Call<'b>,
    pub x: Value,
    axes: Value,
    keeps_axes: bool,
}

impl<'a, 'b> Over<'a, 'b> {
    pub(super) fn of(
        call: &'a Call<'b>,
        [x, mut axes]: [Value; 2],
        keeps_axes: bool,
    ) -> Result<Self> {
        // An empty list may have any dtype.
        let is_all =
            |list: NdArray| list.is_empty() || integers(&list).is_ok_and(|it| it == [ALL_AXES]);
        if call.constant_of(axes).is_some_and(is_all) {
            let [start, step] = [0, 1].map(|number| call.integers(&[number]));
            axes = call.add(Assembly::Range, &[start, call.shape(call.shape(x)?)?, step])?;
        }
        Ok(Self { call, x, axes, keeps_axes })
    }

    /// Its axes are an input after its arrays, or else a field of the node.
    pub(super) fn of_legacy(call: &'a Call<'b>) -> Result<Self> {
        let (family, mut x) = (call.node.code.family, call.input(0)?);
        let axes = call
            .input(1 + usize::from(family == DISTANCE))
            .unwrap_or_else(|_| call.constant(call.node.axes.clone().into()));
        if matches!(family, REDUCE_TO_FLOAT | DISTANCE | VARIANCE)
            && !call.dtype(x).is_none_or(DType::is_float)
        {
            x = call.cast(x, Some(DType::F32))?;
        }
        let has_flags = !matches!(family, DISTANCE | VARIANCE);
        Self::of(
            call,
            [x, axes],
            if has_flags { call.flag(0) } else { call.has_property("keepDims") },
        )
    }

    /// Reduces `terms`, which have the shape of the array.
    pub(super) fn fold(&self, how: Reduction, terms: Value) -> Result<Value> {
        self.call.add(Axial::Reduce { how, keeps_axes: self.keeps_axes }, &[terms, self.axes])
    }

    fn of_each(&self, op: UnaryOp, how: Reduction) -> Result<Value> {
        self.fold(how, self.call.unary(op, self.x)?)
    }

    fn sum_of(&self, op: Binary, a: Value, b: Value) -> Result<Value> {
        self.fold(Reduction::Sum, self.call.binary(op, a, b)?)
    }

    /// As [`sum_of`](Self::sum_of), for the two arrays of a distance.
    fn of_pairs(&self, op: Binary) -> Result<Value> {
        self.sum_of(op, self.x, self.call.input(1)?)
    }

    fn count(&self, mask: Value) -> Result<Value> {
        self.fold(Reduction::Sum, self.call.cast(mask, Some(DType::I64))?)
    }

    fn entropy(&self, logarithm: UnaryOp) -> Result<Value> {
        // The limit at 0 is 0.
        let (call, x) = (self.call, self.x);
        let positive =
            call.select(call.with_number(Binary::Equal, x, 0.0)?, call.number_like(x, 1.0)?, x)?;
        call.unary(UnaryOp::Neg, self.sum_of(Binary::Mul, x, call.unary(logarithm, positive)?)?)
    }

    fn cosine(&self) -> Result<Value> {
        let norm = |x| self.call.unary(UnaryOp::Sqrt, self.sum_of(Binary::Mul, x, x)?);
        let norms = self.call.binary(Binary::Mul, norm(self.x)?, norm(self.call.input(1)?)?)?;
        self.call.binary(Binary::Div, self.of_pairs(Binary::Mul)?, norms)
    }

    fn one_minus(&self, x: Value) -> Result<Value> {
        self.call.binary(Binary::Sub, self.call.number_like(x, 1.0)?, x)
    }

    pub(super) fn squared_deviations(&self) -> Result<Value> {
        let mean = Self { keeps_axes: true, ..*self }.fold(Reduction::Mean, self.x)?;
        self.call.binary(Binary::SquaredDifference, self.x, mean)
    }

    fn variance(&self) -> Result<Value> {
        let (call, sums) = (self.call, self.fold(Reduction::Sum, self.squared_deviations()?)?);
        let results = call.with_number(Binary::Maximum, call.len(sums, false)?, 1.0)?;
        let count = call.binary(Binary::Div, call.len(self.x, false)?, results)?;
        let count = call.with_number(
            Binary::Sub,
            count,
            u8::from(call.has_property("biasCorrected")).into(),
        )?;
        // One element has the variance 0.
        call.binary(
            Binary::Div,
            sums,
            call.cast(call.with_number(Binary::Maximum, count, 1.0)?, call.dtype(sums))?,
        )
    }

    fn search(&self, find: fn(&NdArray, KeepDims<&[isize]>) -> Result<NdArray>) -> Result<Value> {
        let (mask, keeps) = (matches(self.call, self.x)?, self.keeps_axes);
        along(self.call, "_,_ -> _:i64", [mask, self.axes], move |x, axes| {
            kept(find(x, KeepDims(axes))?, axes, keeps)
        })
    }
}

/// The legacy reductions that are more than one of ours.
pub(super) fn legacy(code: Code) -> Option<fn(&Over<'_, '_>) -> Result<Value>> {
    use {Reduction::*, UnaryOp::*};
    Some(match (code.family, code.number) {
        (REDUCE_TO_FLOAT, 1) => |it| it.of_each(Abs, Mean),
        (REDUCE_TO_FLOAT, 2) | (REDUCE_TO_SAME, 4) => |it| it.of_each(Abs, Sum),
        (REDUCE_TO_FLOAT, 3) => |it| it.call.unary(Sqrt, it.of_each(Square, Sum)?),
        (REDUCE_TO_FLOAT, 4) | (REDUCE_TO_SAME, 5) => |it| it.of_each(Abs, Max),
        (REDUCE_TO_FLOAT, 7) => |it| it.of_each(Square, Sum),
        (REDUCE_TO_FLOAT, 8) => |it| it.entropy(Ln),
        (REDUCE_TO_FLOAT, 9) => |it| it.call.unary(Ln, it.entropy(Ln)?),
        (REDUCE_TO_FLOAT, 10) => |it| it.entropy(Log2),
        (REDUCE_TO_SAME, 6) => |it| it.of_each(Abs, Min),
        (REDUCE_TO_LONG, 0) => |it| it.count(it.call.with_number(Binary::NotEqual, it.x, 0.0)?),
        (REDUCE_TO_LONG, 1) => |it| it.count(it.call.with_number(Binary::Equal, it.x, 0.0)?),
        (REDUCE_TO_LONG, 2) => |it| it.count(matches(it.call, it.x)?),
        (REDUCE_TO_INDEX, 4) => |it| it.search(|x, axes| math::first_index(x, axes)),
        (REDUCE_TO_INDEX, 5) => |it| it.search(|x, axes| math::last_index(x, axes)),
        (DISTANCE, 0) => |it| {
            it.fold(Sum, it.call.unary(Abs, it.call.binary(Binary::Sub, it.x, it.call.input(1)?)?)?)
        },
        (DISTANCE, 1) => |it| it.call.unary(Sqrt, it.of_pairs(Binary::SquaredDifference)?),
        (DISTANCE, 2) => |it| it.cosine(),
        (DISTANCE, 3) => |it| it.of_pairs(Binary::Mul),
        (DISTANCE, 5) => |it| it.one_minus(it.cosine()?),
        (DISTANCE, 6) => |it| {
            it.one_minus(it.call.binary(
                Binary::Div,
                it.of_pairs(Binary::Minimum)?,
                it.of_pairs(Binary::Maximum)?,
            )?)
        },
        (DISTANCE, 7) => |it| {
            let differs = it.call.binary(Binary::NotEqual, it.x, it.call.input(1)?)?;
            it.fold(Mean, it.call.cast(differs, it.call.dtype(it.x))?)
        },
        (VARIANCE, 0) => |it| it.variance(),
        (VARIANCE, 1) => |it| it.call.unary(Sqrt, it.variance()?),
        _ => return None,
    })
}

/// A routine on an array and its axes, of which none stand for all.
pub(super) fn along(
    call: &Call<'_>,
    signature: &str,
    inputs: [Value; 2],
    function: impl Fn(&NdArray, &[isize]) -> Result<NdArray> + Send + Sync + 'static,
) -> Result<Value> {
    let routine = Routine::new(signature, move |[x, axes]| {
        let mut axes = match integers(axes)? {
            axes if matches!(axes[..], [] | [ALL_AXES]) => Vec::from_iter(0..x.rank() as isize),
            axes => axes
                .iter()
                .map(|&it| Ok(resolve_axis(it, x.rank())? as isize))
                .collect::<Result<_>>()?,
        };
        axes.sort_unstable();
        axes.dedup();
        function(x, &axes)
    });
    call.add(routine, &inputs)
}

pub(super) fn kept(reduced: NdArray, axes: &[isize], keeps_axes: bool) -> Result<NdArray> {
    if keeps_axes { Ok(reduced) } else { reduced.squeeze(axes) }
}
