//! Reductions that are built from simpler ones, and scaling by them.

use nd_core::internal::{AxisSet, ReduceOp};
use nd_core::{Axes, DType, KeepDims, Result, UnaryOp, bail};

use super::real_op;
use crate::array::along_axis::{Joined, replace_axis};
use crate::array::index::Positions;
use crate::array::rescale::{has_extreme, rescaled};
use crate::backend::host::{Powers, powers};
use crate::debug::op;
use crate::nn::normalized_in_one_pass;
use crate::{Device, IndexList, NdArray, Scatter};

/// The mean of the absolute values. Their greatest is [`NdArray::norm_max`].
#[doc(alias("amean", "reduceAmean", "ameanNumber"))]
pub fn mean_abs(x: &NdArray, axes: impl Axes) -> Result<NdArray> {
    real_op("mean_abs", [x], axes, |[x], axes| x.lazy().abs().reduce(ReduceOp::Mean, axes))
}

/// The least absolute value.
#[doc(alias("amin", "reduceAmin", "aminNumber"))]
pub fn min_abs(x: &NdArray, axes: impl Axes) -> Result<NdArray> {
    real_op("min_abs", [x], axes, |[x], axes| x.lazy().abs().reduce(ReduceOp::Min, axes))
}

/// The sum of the squares.
#[doc(alias = "squaredNorm")]
pub fn squared_norm(x: &NdArray, axes: impl Axes) -> Result<NdArray> {
    real_op("squared_norm", [x], axes, |[x], axes| x.lazy().square().reduce(ReduceOp::Sum, axes))
}

/// `-sum(p ln p)`, to which a probability of 0 adds nothing. `p` is not normalized first.
///
/// ```
/// # use nd_ops::{array, math};
/// assert_eq!(math::shannon_entropy(&array![0.5, 0.25, 0.25, 0.0], ..)?.item::<f64>()?, 1.5);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[doc(alias = "entropyNumber")]
pub fn entropy(p: &NdArray, axes: impl Axes) -> Result<NdArray> {
    real_op("entropy", [p], axes, |[p], axes| information(&p, UnaryOp::Ln, axes))
}

/// The [`entropy`] in bits.
#[doc(alias("shannonEntropy", "shannonEntropyNumber"))]
pub fn shannon_entropy(p: &NdArray, axes: impl Axes) -> Result<NdArray> {
    real_op("shannon_entropy", [p], axes, |[p], axes| information(&p, UnaryOp::Log2, axes))
}

/// The logarithm of the [`entropy`].
#[doc(alias("logEntropy", "logEntropyNumber"))]
pub fn log_entropy(p: &NdArray, axes: impl Axes) -> Result<NdArray> {
    real_op("log_entropy", [p], axes, |[p], axes| entropy(&p, axes)?.ln())
}

fn information(p: &NdArray, logarithm: UnaryOp, axes: AxisSet) -> Result<NdArray> {
    // With a finite logarithm, a probability of 0 adds 0.
    let logarithms = p.lazy().apply(logarithm).maximum(p.dtype().limits()?.start().to_f64());
    (0 - (logarithms * p).reduce(ReduceOp::Sum, axes)?.lazy()).eval()
}

/// `ln(sum(e^x))`, without overflow. Of nothing it is minus infinity.
#[doc(alias = "logSumExp")]
#[doc(alias = "logsumexp")]
pub fn log_sum_exp(x: &NdArray, axes: impl Axes) -> Result<NdArray> {
    real_op("log_sum_exp", [x], axes, |[x], axes| {
        if let Some(Joined { x: lanes, axis, .. }) = Joined::new(&x, axes)? {
            let mut sums =
                x.device().for_overwrite(replace_axis(lanes.shape(), axis, &[1]), x.dtype())?;
            powers(Powers::LogSum, &lanes.0, axis, sums.0.target()?)?;
            return sums.reshape(axes.reduced_shape(x.shape()));
        }
        let peak = if x.is_empty() { x.sum(KeepDims(axes))? } else { x.max(KeepDims(axes))? };
        let shift = peak.is_finite()?.select(peak, 0)?;
        let sums = (x.lazy() - &shift).exp().eval()?.sum(axes)?;
        (sums.lazy().ln() + shift.reshape(sums.shape())?).eval()
    })
}

/// The mean, and the variance that divides by `n`.
pub fn moments(x: &NdArray, axes: impl Axes) -> Result<(NdArray, NdArray)> {
    op("moments", &[x], || {
        let axes = AxisSet::new(axes, x.rank())?;
        Ok((x.mean(axes)?, x.var_ddof(0, axes)?))
    })
}

/// The [`moments`] of `count` values, from the `sums` and the sums of `squares` of their
/// differences from `shift`.
#[doc(alias = "normalizeMoments")]
pub fn moments_from_sums(
    count: f64,
    sums: &NdArray,
    squares: &NdArray,
    shift: f64,
) -> Result<(NdArray, NdArray)> {
    const NAME: &str = "moments_from_sums";
    let mean = real_op(NAME, [sums], .., |[sums], _| (sums.lazy() / count + shift).eval())?;
    let variance = real_op(NAME, [sums, squares], .., |[sums, squares], _| {
        (squares.lazy() / count - (sums.lazy() / count).square()).eval()
    })?;
    Ok((mean, variance))
}

/// `(x - mean) / std` over `axes`, with the deviation that divides by `n`. What is constant
/// becomes 0.
pub fn standardize(x: &NdArray, axes: impl Axes) -> Result<NdArray> {
    real_op("standardize", [x], axes, |[mut x], axes| {
        if let Some(standard) = normalized_in_one_pass(&x, None, 0.0, axes)? {
            return Ok(standard);
        }
        let mut std = x.std_ddof(0, KeepDims(axes))?;
        if has_extreme(&std)? {
            x = rescaled(&x, axes)?.0;
            std = x.std_ddof(0, KeepDims(axes))?;
        }
        let mean = x.mean(KeepDims(axes))?;
        ((x.lazy() - mean) / std.equal(0)?.select(f64::INFINITY, std)?).eval()
    })
}

/// Scales down each part over `axes` whose Euclidean norm is above `limit`, to that norm.
#[doc(alias = "clipByNorm")]
pub fn clip_by_norm(x: &NdArray, limit: f64, axes: impl Axes) -> Result<NdArray> {
    real_op("clip_by_norm", [x], axes, |[x], axes| clip_norm(&x, limit, axes))
}

/// As [`clip_by_norm`], for the norm divided by the number of elements in it.
#[doc(alias = "clipByAvgNorm")]
pub fn clip_by_average_norm(x: &NdArray, limit: f64, axes: impl Axes) -> Result<NdArray> {
    real_op("clip_by_average_norm", [x], axes, |[x], axes| {
        clip_norm(&x, limit * axes.reduced_count(x.shape()).max(1) as f64, axes)
    })
}

fn clip_norm(x: &NdArray, limit: f64, axes: AxisSet) -> Result<NdArray> {
    if limit.is_nan() || limit < 0.0 {
        bail!(Value, "a norm cannot be limited to {limit}");
    }
    let norms = x.norm2(KeepDims(axes))?;
    // A norm, or the limit over it, need not fit the dtype for the result to.
    if has_extreme(&norms)? {
        let (scaled, scales) = rescaled(x, axes)?;
        let norms = scaled.norm2(KeepDims(axes))?;
        let clipped = (scaled.lazy() / &norms * limit).eval()?;
        return norms.less_equal(scales.try_mul(limit)?)?.select(x, clipped);
    }
    x.try_mul(norms.less_equal(limit)?.select(1, (limit / norms.lazy()).eval()?)?)
}

/// How many elements are 0, as `i64`.
#[doc(alias = "countZero")]
pub fn count_zero(x: &NdArray, axes: impl Axes) -> Result<NdArray> {
    op("count_zero", &[x], || x.equal(0)?.sum(axes))
}

/// How many elements are not 0, as `i64`. Of a mask, it is how many are true.
#[doc(alias("countNonZero", "matchConditionCount", "scan"))]
pub fn count_nonzero(x: &NdArray, axes: impl Axes) -> Result<NdArray> {
    op("count_nonzero", &[x], || x.cast(DType::Bool)?.sum(axes))
}

/// The share of the elements that are 0.
#[doc(alias = "zeroFraction")]
pub fn zero_fraction(x: &NdArray, axes: impl Axes) -> Result<NdArray> {
    op("zero_fraction", &[x], || x.equal(0)?.mean(axes)?.cast(super::real_dtype(&[x], DType::F64)?))
}

/// The sum of the main diagonal of the last two axes.
pub fn trace(x: &NdArray) -> Result<NdArray> {
    op("trace", &[x], || x.diagonal(0)?.sum(-1))
}

/// How often each class was taken for each other: rows are `labels`, and columns `predictions`.
/// It counts in `i64`, or adds up `weights` in their dtype.
///
/// # Errors
/// If the shapes differ, or a class is not an integer in `0..classes`.
#[doc(alias = "confusionMatrix")]
pub fn confusion_matrix(
    labels: impl IndexList,
    predictions: impl IndexList,
    classes: usize,
    weights: Option<&NdArray>,
) -> Result<NdArray> {
    const NAME: &str = "confusion_matrix";
    let device = weights.map_or(Device::CPU, NdArray::device);
    let (labels, predictions) =
        (&*labels.for_op(NAME, device)?, &*predictions.for_op(NAME, device)?);
    op(NAME, &[labels, predictions], || {
        if labels.shape() != predictions.shape() {
            bail!(Shape, "the shapes {:?} and {:?} differ", labels.shape(), predictions.shape());
        }
        let weights = weights.cloned().unwrap_or_else(|| NdArray::scalar(1i64));
        let mut matrix = Device::shared_by(&[labels, predictions, &weights])?
            .zeros([classes, classes], weights.dtype())?;
        let [rows, columns] = [labels, predictions].map(|x| Positions::below(classes, x));
        let cells = (rows?.0.lazy() * classes + columns?.0).eval()?;
        matrix.view_mut()?.into_reshaped(classes * classes)?.scatter(
            Scatter::Add,
            &cells,
            weights,
            0,
        )?;
        Ok(matrix)
    })
}
