//! The ops that stop a run when a value is not as the graph's author expects.

use nd_core::{Result, bail};
use nd_ops::NdArray;

use super::TensorInfo;

#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "tensorflow"), allow(dead_code, reason = "only TensorFlow has checks"))]
pub(crate) enum Check {
    /// No element is false.
    True,
    /// No element is NaN or infinite. The text is the author's.
    Finite(String),
    Shape(TensorInfo),
}

impl Check {
    pub(super) fn apply(&self, x: &NdArray) -> Result<()> {
        match self {
            Self::True if !x.all(..)?.item::<bool>()? => bail!(Value, "the assertion failed"),
            Self::Finite(message) if !x.is_finite()?.all(..)?.item::<bool>()? => {
                let found = if x.is_nan()?.any(..)?.item()? { "NaN" } else { "an infinity" };
                bail!(Value, "the check {message:?} found {found}")
            }
            Self::Shape(info) => info.check_shape(x.shape()),
            _ => Ok(()),
        }
    }
}
