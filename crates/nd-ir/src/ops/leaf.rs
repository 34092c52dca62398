//! The ops that have no inputs.

use nd_core::{DType, Result, bail};
use nd_ops::NdArray;

use super::{Cost, Rules};
use crate::fact::{Facts, unknown};
use crate::{Dim, Fact};

#[derive(Clone, Debug)]
pub enum Leaf {
    /// Fed by the caller.
    Input(Fact),
    Constant(NdArray),
    /// An array that training may change, so the graph never folds it.
    Parameter(NdArray),
    /// A list of `i64`, worked out from the symbols of the run.
    Sizes(Vec<Dim>),
}

impl Rules for Leaf {
    fn dtype(&self, _: Facts<'_>) -> Option<DType> {
        match self {
            Self::Input(fact) => fact.dtype,
            Self::Constant(array) | Self::Parameter(array) => Some(array.dtype()),
            Self::Sizes(_) => Some(DType::I64),
        }
    }

    fn shape(&self, _: Facts<'_>) -> Result<Vec<Dim>> {
        match self {
            Self::Input(fact) => fact.shape.clone(),
            Self::Constant(array) | Self::Parameter(array) => Fact::like(array).shape,
            Self::Sizes(sizes) => Some(vec![sizes.len().into()]),
        }
        .ok_or_else(unknown)
    }

    fn is_setting(&self, _: usize, _: usize) -> bool {
        false
    }

    fn mixes(&self, _: Facts<'_>, _: usize, _: usize) -> bool {
        false
    }

    fn cost(&self, _: &[NdArray], _: &[usize]) -> Cost {
        Cost::VIEW
    }

    fn eval(&self, _: &[NdArray]) -> Result<NdArray> {
        match self {
            Self::Constant(array) | Self::Parameter(array) => Ok(array.clone()),
            Self::Input(_) | Self::Sizes(_) => bail!(Value, "it is needed, but not fed"),
        }
    }
}
