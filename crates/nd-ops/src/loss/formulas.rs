//! The losses that compare a prediction with its label.

use std::f64::consts::TAU;

use nd_core::{Ellipsis, NewAxis, Result, bail, s};

use super::Reduction;
use crate::array::index::Positions;
use crate::debug::op;
use crate::nn::{Activation, float_dtype, float_op, log_shares, or_number};
use crate::{Expr, NdArray};

/// The loss of a prediction `p` for a label `y`. There is one for each element, unless it is said to
/// be for each row along the last axis, or for each example along the first.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Loss {
    /// `|p - y|`.
    #[doc(alias = "absoluteDifference")]
    Absolute,
    /// `(p - y)^2`.
    #[doc(alias = "meanSquaredError")]
    Squared,
    /// For each example, the mean over all pairs of its elements of the squared difference between
    /// their errors. Without a pair it is 0.
    #[doc(alias = "meanPairwiseSquaredError")]
    PairwiseSquared,
    /// `(p - y)^2 / 2` for errors up to this size, and from there a straight line.
    #[doc(alias = "huberLoss")]
    Huber(f64),
    /// `max(1 - (2 y - 1) p, 0)`, for labels of 0 and 1.
    #[doc(alias = "hingeLoss")]
    Hinge,
    /// `-y ln(p + e) - (1 - y) ln(1 - p + e)` with this `e`, for probabilities.
    #[doc(alias = "logLoss")]
    Log(f64),
    /// `e^p - y p`, for a count and the logarithm of its rate.
    #[doc(alias = "logPoisson")]
    LogPoisson,
    /// `LogPoisson` plus Stirling's approximation of `ln(y!)`, or plus 0 for counts up to 1.
    FullLogPoisson,
    /// For each row, `1 - sum(y p)`. That is the cosine distance of rows of length 1; for others see
    /// [`cosine_distance`](crate::math::cosine_distance).
    #[doc(alias = "cosineDistance")]
    Cosine,
    /// `Log(0)` of `sigmoid(p)`, with each label moved this part of the way to 1/2.
    #[doc(alias = "sigmoidCrossEntropy")]
    SigmoidCrossEntropy(f64),
    /// For each row, `-sum(y ln(softmax(p)))`, with each label moved this part of the way to
    /// `1 / classes`.
    #[doc(alias = "softmaxCrossEntropy")]
    SoftmaxCrossEntropy(f64),
    /// `SoftmaxCrossEntropy(0)` for labels that are integers, the class of each row.
    #[doc(alias = "sparseSoftmaxCrossEntropy")]
    SparseSoftmaxCrossEntropy,
}

impl Loss {
    /// The losses, times the `weights` that broadcast to them, and reduced.
    ///
    /// # Errors
    /// If the labels and the predictions differ in shape, a class is out of range, a parameter is
    /// negative, or labels are to move more than the whole way.
    pub fn apply(
        self,
        labels: &NdArray,
        predictions: &NdArray,
        weights: Option<&NdArray>,
        reduction: Reduction,
    ) -> Result<NdArray> {
        let operands = [labels, predictions, &or_number(weights, 1)];
        op("loss", &operands, || {
            self.check(labels.shape(), predictions.shape())?;
            let dtype = float_dtype(&operands)?;
            let wide = |x: &NdArray| x.cast(dtype.computed_as());
            let losses = match self {
                Self::SparseSoftmaxCrossEntropy => self.each(labels, &wide(predictions)?),
                _ => self.each(&wide(labels)?, &wide(predictions)?),
            };
            reduction.of(losses?, weights.map(wide).transpose()?.as_ref())?.cast(dtype)
        })
    }

    fn check(self, labels: &[usize], predictions: &[usize]) -> Result<()> {
        use Loss::*;
        let is_valid = match self {
            Huber(size) | Log(size) => size >= 0.0,
            SigmoidCrossEntropy(part) | SoftmaxCrossEntropy(part) => (0.0..=1.0).contains(&part),
            _ => true,
        };
        if !is_valid {
            bail!(Value, "the parameter of {self:?} is out of range");
        }
        let wanted = match (self, predictions) {
            (PairwiseSquared | Cosine | SoftmaxCrossEntropy(_) | SparseSoftmaxCrossEntropy, []) => {
                bail!(Shape, "{self:?} needs predictions with an axis")
            }
            (SparseSoftmaxCrossEntropy, [rows @ .., _]) => rows,
            _ => predictions,
        };
        if labels != wanted {
            bail!(Shape, "the labels have the shape {labels:?}, not {wanted:?}");
        }
        Ok(())
    }

    fn each(self, labels: &NdArray, predictions: &NdArray) -> Result<NdArray> {
        let (y, p) = (|| labels.lazy(), || predictions.lazy());
        match self {
            Self::Absolute => (p() - y()).abs().eval(),
            Self::Squared => (p() - y()).square().eval(),
            Self::PairwiseSquared => pairwise(&predictions.try_sub(labels)?),
            Self::Huber(limit) => {
                let (error, curved) = ((p() - y()).abs(), (p() - y()).abs().minimum(limit));
                ((error - curved.clone() / 2) * curved).eval()
            }
            Self::Hinge => (1 - (y() * 2 - 1) * p()).maximum(0).eval(),
            Self::Log(e) => both_sides(y(), -(p() + e).ln(), -(1 - p() + e).ln()),
            Self::LogPoisson => (p().exp() - times(y(), p())?).eval(),
            Self::FullLogPoisson => {
                let stirling = (y() * (y().ln() - 1) + (y() * TAU).ln() / 2).eval()?;
                let constant = labels.greater(1)?.select(stirling, 0)?;
                Self::LogPoisson.each(labels, predictions)?.try_add(constant)
            }
            Self::Cosine => (1 - labels.try_mul(predictions)?.sum(-1)?.lazy()).eval(),
            Self::SigmoidCrossEntropy(part) => {
                let softplus = |x| Activation::Softplus.lazy(x);
                both_sides(y() * (1.0 - part) + part / 2.0, softplus(-p()), softplus(p()))
            }
            Self::SoftmaxCrossEntropy(part) => {
                let last = predictions.rank() - 1;
                let smoothed = y() * (1.0 - part) + part / predictions.shape()[last].max(1) as f64;
                times(smoothed, -log_shares(predictions, last)?)?.sum(-1)
            }
            Self::SparseSoftmaxCrossEntropy => {
                let last = predictions.rank() - 1;
                let classes = Positions::below(predictions.shape()[last], labels)?.0;
                let classes = classes.to(predictions.device())?.slice(s![Ellipsis, NewAxis])?;
                (-log_shares(predictions, last)?).eval()?.take_along(&classes, -1)?.squeeze(-1)
            }
        }
    }
}

/// A product that is 0 where the `label` is, even if the other side is infinite.
fn times(label: Expr, cost: Expr) -> Result<NdArray> {
    let label = label.eval()?;
    let is_absent = label.equal(0)?;
    let is_defined = |cost: NdArray| is_absent.try_and(cost.is_infinite()?)?.select(0, cost);
    is_defined(cost.eval()?)?.try_mul(label)
}

/// The cost of a label between 0 and 1, given those of 1 and of 0.
fn both_sides(label: Expr, of_one: Expr, of_zero: Expr) -> Result<NdArray> {
    times(label.clone(), of_one)?.try_add(times(1 - label, of_zero)?)
}

/// The mean squared difference over all pairs is twice the sample variance.
fn pairwise(errors: &NdArray) -> Result<NdArray> {
    let examples = errors.shape()[0];
    match errors.len() < 2 * examples.max(1) {
        true => errors.device().zeros(examples, errors.dtype()),
        false => errors.var((1..errors.rank()).collect::<Vec<_>>())?.try_mul(2),
    }
}

/// Half the sum of the squares.
#[doc(alias = "l2Loss")]
pub fn l2(x: &NdArray) -> Result<NdArray> {
    float_op("l2", [x], |[x]| (x.lazy() / 2 * x).eval()?.sum(..))
}
