//! The custom ops that search, accumulate or sum up an array, and the losses.

use nd_core::{Ellipsis, KeepDims, Result, bail, s};
use nd_ir::Value;
use nd_ir::ops::{Axial, Binary, Reduction, Standard, View};
use nd_ops::loss::{self, Loss};
use nd_ops::{NdArray, math};

use super::reductions::{ALL_AXES, Over, along, kept};
use super::{Call, Table};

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
