//! Reductions, searches, statistics and losses.

use nd_core::internal::resolve_axis;
use nd_core::{DType, Ellipsis, KeepDims, Result, UnaryOp, bail, s};
use nd_ir::Value;
use nd_ir::ops::{Assembly, Axial, Binary, Reduction, Routine, Standard, View, integers};
use nd_ops::loss::{self, Loss};
use nd_ops::{NdArray, math};

use super::elementwise::matches;
use super::{Call, Table};
use crate::samediff::codes::Code;
use crate::samediff::codes::family::*;

/// As the only axis of a reduction, it stands for all.
const ALL_AXES: isize = i32::MAX as isize;

pub(super) const RULES: Table = &[
    ("absolute_difference_loss", |call| weighted(call, Loss::Absolute)),
    ("argmax", |call| arg_reduce(call, true)),
    ("argmin", |call| arg_reduce(call, false)),
    ("clipbyavgnorm", |call| {
        clip(call, |x, limit, axes| math::clip_by_average_norm(x, limit, axes))
    }),
    ("clipbynorm", |call| clip(call, |x, limit, axes| math::clip_by_norm(x, limit, axes))),
    ("cosine_distance_loss", |call| weighted(call, Loss::Cosine)),
    ("cumprod", |call| cumulative(call, true)),
    ("cumsum", |call| cumulative(call, false)),
    ("hinge_loss", |call| weighted(call, Loss::Hinge)),
    ("huber_loss", |call| weighted(call, Loss::Huber(call.float(0)?))),
    ("is_non_decreasing", |call| {
        call.run("_ -> :bool", |[x]| math::is_non_decreasing(x).map(NdArray::scalar))
    }),
    ("is_strictly_increasing", |call| {
        call.run("_ -> :bool", |[x]| math::is_strictly_increasing(x).map(NdArray::scalar))
    }),
    ("ismax", |call| {
        along(call, "+,_ -> +:bool", call.with_list()?, |x, axes| math::is_max(x, axes))
    }),
    ("l2_loss", |call| call.run("_ -> ", |[x]| loss::l2(x))),
    ("log_loss", |call| weighted(call, Loss::Log(call.float(0)?))),
    ("log_poisson_loss", |call| {
        weighted(call, if call.is_set(1) { Loss::FullLogPoisson } else { Loss::LogPoisson })
    }),
    // SameDiff counts each pair twice.
    ("mean_pairwssqerr_loss", |call| {
        call.with_number(Binary::Mul, weighted(call, Loss::PairwiseSquared)?, 2.0)
    }),
    ("mean_sqerr_loss", |call| weighted(call, Loss::Squared)),
    ("moments", |call| {
        let over = Over::of(call, call.with_list()?, call.flag(0))?;
        call.giving(vec![
            over.fold(Reduction::Mean, over.x)?,
            over.fold(Reduction::Mean, over.squared_deviations()?)?,
        ])
    }),
    ("normalize_moments", |call| {
        let shift = call.float(0).unwrap_or(0.0);
        call.run("_,+,+ -> +:1,+:1", move |[count, sums, squares]| {
            math::moments_from_sums(count.item()?, sums, squares, shift)
        })
    }),
    ("reduce_logsumexp", |call| {
        let keeps = call.float(0).is_ok_and(|it| it != 0.0);
        along(call, "_,_ -> _", call.with_list()?, move |x, axes| {
            kept(math::log_sum_exp(x, KeepDims(axes))?, axes, keeps)
        })
    }),
    ("sigm_cross_entropy_loss", |call| weighted(call, Loss::SigmoidCrossEntropy(call.float(0)?))),
    ("softmax_cross_entropy_loss", |call| {
        weighted(call, Loss::SoftmaxCrossEntropy(call.float(0)?))
    }),
    ("sparse_softmax_cross_entropy_loss_with_logits", |call| {
        call.run("+,+c -> +:1", |[labels, logits]| {
            Loss::SparseSoftmaxCrossEntropy.apply(labels, logits, None, loss::Reduction::None)
        })
    }),
];

/// The array and the axes of a reduction.
pub(super) struct Over<'a, 'b> {
    call: &'a Call<'b>,
    pub x: Value,
    axes: Value,
    keeps_axes: bool,
}

impl<'a, 'b> Over<'a, 'b> {
    fn of(call: &'a Call<'b>, [x, mut axes]: [Value; 2], keeps_axes: bool) -> Result<Self> {
        let listed = call.constant_of(axes).as_ref().map(integers).transpose()?;
        if matches!(listed.as_deref(), Some([] | [ALL_AXES])) {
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

    fn squared_deviations(&self) -> Result<Value> {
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
fn along(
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

fn kept(reduced: NdArray, axes: &[isize], keeps_axes: bool) -> Result<NdArray> {
    if keeps_axes { Ok(reduced) } else { reduced.squeeze(axes) }
}

fn arg_reduce(call: &Call<'_>, is_max: bool) -> Result<Value> {
    let (inputs @ [_, axis], keeps) = (call.with_list()?, call.flag(0));
    if call
        .constant_of(axis)
        .is_some_and(|axes| axes.len() != 1 || axes.item().ok() == Some(ALL_AXES as i64))
    {
        let find = move |x: &NdArray, axes: &[isize]| {
            if is_max { x.argmax(KeepDims(axes)) } else { x.argmin(KeepDims(axes)) }
        };
        return along(call, "_,_ -> _:i64", inputs, move |x, axes| {
            kept(find(x, axes)?, axes, keeps)
        });
    }
    let found = call.add(Axial::ArgReduce { is_max, dtype: call.index_dtype() }, &inputs)?;
    if keeps { call.add(View::ExpandDims, &[found, axis]) } else { Ok(found) }
}

fn clip(call: &Call<'_>, how: fn(&NdArray, f64, &[isize]) -> Result<NdArray>) -> Result<Value> {
    let limit = call.float(0)?;
    along(call, "+,_ -> +", call.with_list()?, move |x, axes| how(x, limit, axes))
}

/// Several axes count as one, in row-major order.
fn cumulative(call: &Call<'_>, is_product: bool) -> Result<Value> {
    let (x, is_exclusive, is_reversed) = (call.input(0)?, call.is_set(0), call.is_set(1));
    let routine = Standard::Cumulative { is_product, is_exclusive, is_reversed }.routine()?;
    let listed = call.node.integers.get(2..).unwrap_or_default();
    if call.inputs.len() > 1 || !listed.is_empty() && listed.iter().all(|&axis| axis == listed[0]) {
        return call.add(routine, &[x, call.input_or_integer(1, 2)?]);
    }
    along(call, "+,_ -> +", [x, call.integers(listed)], move |x, axes| {
        let mut order = Vec::from_iter(0..x.rank() as isize);
        order.sort_by_key(|axis| axes.contains(axis));
        let moved = x.permute(&order[..])?;
        let (outer, inner) = moved.shape().split_at(x.rank() - axes.len());
        let lanes = moved.reshape([outer, &[inner.iter().product()]].concat())?;
        let totals = routine.eval_all(&[lanes, NdArray::scalar(-1)])?.remove(0);
        let back = Vec::from_iter(
            (0..x.rank() as isize).filter_map(|axis| order.iter().position(|&it| it == axis)),
        );
        totals.reshape(moved.shape())?.permute(&back[..])
    })
}

/// Predictions, weights, labels. A loss for each row keeps its axis, with the size 1.
fn weighted(call: &Call<'_>, loss: Loss) -> Result<Value> {
    use loss::Reduction::*;
    let Some(&reduction) = [None, Sum, MeanByWeight, MeanByNonzeroWeight].get(call.size(0, 0)?)
    else {
        bail!(Format, "it has no such reduction");
    };
    let axis = if loss == Loss::Cosine { call.integer(1)? as isize } else { -1 };
    call.run("+,_,+ -> _", move |[predictions, weights, labels]| {
        let is_by_row =
            matches!(loss, Loss::Cosine | Loss::SoftmaxCrossEntropy(_) | Loss::PairwiseSquared);
        if !is_by_row {
            return loss.apply(labels, predictions, Some(weights), reduction);
        }
        let weights = if weights.rank() == labels.rank() {
            weights.move_axis(axis, -1)?.slice(s![Ellipsis, 0])?
        } else {
            weights.clone()
        };
        let losses = loss.apply(
            &labels.move_axis(axis, -1)?,
            &predictions.move_axis(axis, -1)?,
            Some(&weights),
            reduction,
        )?;
        if reduction == None { losses.expand_dims(axis) } else { Ok(losses) }
    })
}
