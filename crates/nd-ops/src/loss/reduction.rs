//! From many losses to one.

use nd_core::{DType, Result};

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
    pub(super) fn of(self, losses: NdArray, weights: Option<&NdArray>) -> Result<NdArray> {
        let Some(weights) = weights else {
            return match self {
                Self::None => Ok(losses),
                _ if self == Self::Sum || losses.is_empty() => losses.sum(..),
                _ => losses.mean(..),
            };
        };
        check_spreads("weights", weights, losses.shape())?;
        let (weighted, dtype) = (losses.try_mul(weights)?, losses.dtype());
        let shares = match self {
            Self::None | Self::Sum => return self.of(weighted, None),
            Self::MeanByWeight => weights.clone(),
            Self::MeanByNonzeroWeight => weights.cast(DType::Bool)?,
        };
        let divisor = shares.broadcast_to(losses.shape())?.sum(..)?.cast(dtype)?;
        divisor.equal(0)?.select(0, weighted.sum(..)?.try_div(&divisor)?)
    }
}
