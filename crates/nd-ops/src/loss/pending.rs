//! Losses that have yet to be computed, so that their total needs no array of them.

use nd_core::internal::{AxisSet, ReduceOp};
use nd_core::{Order, Result};

use crate::array::rescale::is_trusted;
use crate::backend::host::{Formula, losses};
use crate::nn::Activation;
use crate::{Expr, NdArray};

pub(super) enum Pending {
    Expr(Expr),
    /// For the processor's kernel, with the labels and the predictions.
    Kernel(Formula, Box<[NdArray; 2]>),
}

impl Pending {
    /// The operands have one shape, and are both `f32` or both `f64`.
    pub(super) fn new(formula: Formula, labels: &NdArray, predictions: &NdArray) -> Result<Self> {
        if labels.place().is_host() && predictions.place().is_host() && !labels.is_empty() {
            let operands = [labels.to_contiguous(Order::C)?, predictions.to_contiguous(Order::C)?];
            return Ok(Self::Kernel(formula, operands.into()));
        }
        let (y, p) = (|| labels.lazy(), || predictions.lazy());
        Ok(Self::Expr(match formula {
            Formula::Huber(limit) => {
                let (error, curved) = ((p() - y()).abs(), (p() - y()).abs().minimum(limit));
                (error - curved.clone() / 2) * curved
            }
            Formula::Log(e) => both_sides(y(), -(p() + e).ln(), -(1 - p() + e).ln())?,
            Formula::LogPoisson => p().exp() - times(y(), p())?,
            Formula::SigmoidCrossEntropy(part) => {
                let softplus = |x| Activation::Softplus.lazy(x);
                both_sides(y() * (1.0 - part) + part / 2.0, softplus(-p()), softplus(p()))?
            }
            Formula::CrossEntropy { kept, added } => times(y() * kept + added, -p())?,
        }))
    }

    pub(super) fn is_empty(&self) -> bool {
        matches!(self, Self::Expr(losses) if losses.is_empty())
    }

    pub(super) fn eval(self) -> Result<NdArray> {
        match self {
            Self::Expr(losses) => losses.eval(),
            Self::Kernel(formula, operands) => run(formula, &operands, None),
        }
    }

    pub(super) fn reduce(self, op: ReduceOp, axes: AxisSet) -> Result<NdArray> {
        match self {
            Self::Expr(losses) => losses.reduce(op, axes),
            Self::Kernel(formula, ref operands) => {
                match run(formula, operands, Some((op, axes)))? {
                    total if is_trusted(op, &total)? => Ok(total),
                    _ => self.eval()?.lazy().reduce(op, axes),
                }
            }
        }
    }
}

fn run(
    formula: Formula,
    [y, p]: &[NdArray; 2],
    total: Option<(ReduceOp, AxisSet)>,
) -> Result<NdArray> {
    let shape = total.map_or(y.shape().into(), |(_, axes)| axes.reduced_shape(y.shape()).to_vec());
    let mut result = y.device().for_overwrite(shape, y.dtype())?;
    losses(formula, [&y.0, &p.0], total, result.0.target()?)?;
    Ok(result)
}

/// A product that is 0 where the `label` is, even if the other side is infinite.
fn times(label: Expr, cost: Expr) -> Result<Expr> {
    let (label, cost) = (label.eval()?, cost.eval()?);
    Ok(label.equal(0)?.try_and(cost.is_infinite()?)?.select(0, cost)?.lazy() * label)
}

/// The cost of a label between 0 and 1, given those of 1 and of 0.
fn both_sides(label: Expr, of_one: Expr, of_zero: Expr) -> Result<Expr> {
    Ok(times(label.clone(), of_one)? + times(1 - label, of_zero)?)
}
