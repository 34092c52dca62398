//! Loops and branches that a run's values steer. Only a [`Schedule`](crate::Schedule) runs them.

use nd_core::{DType, ErrorKind, Result, bail};
use nd_ops::NdArray;

use super::{Cost, Rules};
use crate::fact::{Facts, unknown};
use crate::{Dim, Fact, Value};

#[derive(Clone, Debug)]
pub enum Flow {
    /// The first state, and what else its regions read. The regions are the condition, and the body
    /// that gives the next state. The results are the last state.
    While(Nested),
    /// What its regions read, and then the condition. The second region runs if that is true, and
    /// otherwise the first.
    If(Nested),
    /// Within a region, this stands for an input of the loop or the branch.
    Argument(Fact),
    /// The one check of a branch that could not be lowered. It stops a run that takes the branch.
    Fail(ErrorKind, String),
}

/// The nodes of the regions are in the same graph, just before their op. They read only each other,
/// the arguments and constants, and nothing outside reads them.
#[derive(Clone, Debug)]
pub struct Nested {
    pub arguments: Vec<Value>,
    pub regions: [Region; 2],
    /// What is known of the op's results.
    pub(crate) results: Vec<Fact>,
}

#[derive(Clone, Debug)]
pub struct Region {
    pub results: Vec<Value>,
    pub checks: Vec<Value>,
}

impl Flow {
    pub(crate) fn nested(&self) -> Option<&Nested> {
        match self {
            Self::While(nested) | Self::If(nested) => Some(nested),
            Self::Argument(_) | Self::Fail(..) => None,
        }
    }

    pub(super) fn results(&self) -> Vec<Fact> {
        match self {
            Self::While(nested) | Self::If(nested) => nested.results.clone(),
            Self::Argument(fact) => vec![fact.clone()],
            Self::Fail(..) => vec![Fact::default()],
        }
    }
}

impl Rules for Flow {
    fn dtype(&self, _: Facts<'_>) -> Option<DType> {
        self.results()[0].dtype
    }

    fn shape(&self, _: Facts<'_>) -> Result<Vec<Dim>> {
        self.results().swap_remove(0).shape.ok_or_else(unknown)
    }

    fn is_setting(&self, _: usize, _: usize) -> bool {
        false
    }

    fn mixes(&self, _: Facts<'_>, _: usize, _: usize) -> bool {
        true
    }

    fn cost(&self, _: &[NdArray], _: &[usize]) -> Cost {
        Cost::VIEW
    }

    fn eval(&self, _: &[NdArray]) -> Result<NdArray> {
        bail!(Unsupported, "only a schedule can run a loop or a branch")
    }
}
