//! From many losses to one.

use nd_core::internal::{AxisSet, ReduceOp};
use nd_core::{DType, Result};

use super::pending::Pending;
use crate::NdArray;
use crate::nn::check_spreads;

/// What is made of the weighted losses. A mean whose divisor is 0 is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "LossReduce")]
pub enum Reduction {
    /// They are the result.
    None,
    /// Their sum.
    Sum,
    /// Their sum, divided by that of their weights.
    MeanByWeight,
    /// Their sum, divided by how many have a weight that is not 0.
    #[default]
    MeanByNonzeroWeight,
}

impl Reduction {
    pub(super) fn of(self, losses: Pending, weights: Option<&NdArray>) -> Result<NdArray> {
        let Some(weights) = weights else {
            let all = AxisSet::new(.., 0)?;
            return match self {
                Self::None => losses.eval(),
                _ if self == Self::Sum || losses.is_empty() => losses.reduce(ReduceOp::Sum, all),
                _ => losses.reduce(ReduceOp::Mean, all),
            };
        };
        let losses = losses.eval()?;
        check_spreads("weights", weights, losses.shape())?;
        let (weighted, dtype) = (losses.try_mul(weights)?, losses.dtype());
        let shares = match self {
            Self::None => return Ok(weighted),
            Self::Sum => return weighted.sum(..),
            Self::MeanByWeight => weights.clone(),
            Self::MeanByNonzeroWeight => weights.cast(DType::Bool)?,
        };
        let divisor = shares.broadcast_to(losses.shape())?.sum(..)?.cast(dtype)?;
        divisor.equal(0)?.select(0, weighted.sum(..)?.try_div(&divisor)?)
    }
}
