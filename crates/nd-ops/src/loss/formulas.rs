//! The losses that compare a prediction with its label.

use std::f64::consts::TAU;

use nd_core::internal::{AxisSet, ReduceOp};
use nd_core::{Ellipsis, NewAxis, Result, bail, s};

use super::Reduction;
use super::pending::Pending;
use crate::NdArray;
use crate::array::index::Positions;
use crate::backend::host::Formula;
use crate::debug::op;
use crate::nn::{float_dtype, float_op, log_shares, or_number};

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

    fn each(self, labels: &NdArray, predictions: &NdArray) -> Result<Pending> {
        let (y, p) = (|| labels.lazy(), || predictions.lazy());
        let by = |formula| Pending::new(formula, labels, predictions);
        let last = predictions.rank().saturating_sub(1);
        Ok(Pending::Expr(match self {
            Self::Absolute => (p() - y()).abs(),
            Self::Squared => (p() - y()).square(),
            Self::PairwiseSquared => pairwise(&predictions.try_sub(labels)?)?.into(),
            Self::Huber(limit) => return by(Formula::Huber(limit)),
            Self::Hinge => (1 - (y() * 2 - 1) * p()).maximum(0),
            Self::Log(e) => return by(Formula::Log(e)),
            Self::LogPoisson => return by(Formula::LogPoisson),
            Self::FullLogPoisson => {
                let stirling = (y() * (y().ln() - 1) + (y() * TAU).ln() / 2).eval()?;
                by(Formula::LogPoisson)?.eval()?.lazy() + labels.greater(1)?.select(stirling, 0)?
            }
            Self::Cosine => {
                1 - (y() * p()).reduce(ReduceOp::Sum, AxisSet::new(last, last + 1)?)?.lazy()
            }
            Self::SigmoidCrossEntropy(part) => return by(Formula::SigmoidCrossEntropy(part)),
            Self::SoftmaxCrossEntropy(part) => {
                let added = part / predictions.shape()[last].max(1) as f64;
                let (formula, logarithms) = (
                    Formula::CrossEntropy { kept: 1.0 - part, added },
                    log_shares(predictions, last)?.eval()?,
                );
                Pending::new(formula, labels, &logarithms)?
                    .reduce(ReduceOp::Sum, AxisSet::new(last, last + 1)?)?
                    .into()
            }
            Self::SparseSoftmaxCrossEntropy => {
                let classes = Positions::below(predictions.shape()[last], labels)?.0;
                let classes = classes.to(predictions.device())?.slice(s![Ellipsis, NewAxis])?;
                -log_shares(predictions, last)?
                    .eval()?
                    .take_along(&classes, -1)?
                    .squeeze(-1)?
                    .lazy()
            }
        }))
    }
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
    float_op("l2", [x], |[x]| {
        let all = AxisSet::new(.., x.rank())?;
        if x.place().is_host() {
            let sum = x.lazy().square().reduce(ReduceOp::Sum, all)?;
            if sum.item::<f64>()?.is_finite() {
                return sum.try_div(2);
            }
        }
        // Half of the sum may fit where the whole does not.
        (x.lazy() / 2 * x).reduce(ReduceOp::Sum, all)
    })
}
