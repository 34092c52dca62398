//! How exactly a model multiplies.

use std::fmt;
use std::str::FromStr;

use nd_core::{Error, Result, bail};

/// How a model's dense layers and convolutions multiply numbers of `f32`. Its inputs, its results
/// and all sums keep their dtype, and a model of `f64` is not changed.
///
/// ```
/// # use nd_ops::Precision;
/// assert_eq!("bf16".parse::<Precision>()?, Precision::Bf16);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// Both factors keep all their digits.
    #[default]
    F32,
    /// Both factors are rounded to `bf16`, which has about three decimal digits, on a processor with
    /// AMX or AVX512-BF16. On any other device that would gain nothing, so they keep their digits.
    Bf16,
}

/// `f32` or `bf16`.
impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::F32 => "f32",
            Self::Bf16 => "bf16",
        })
    }
}

/// Takes the names that [`DType`](nd_core::DType) has for these two.
impl FromStr for Precision {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.parse() {
            Ok(nd_core::DType::F32) => Ok(Self::F32),
            Ok(nd_core::DType::BF16) => Ok(Self::Bf16),
            _ => bail!(Value, "{name:?} is no precision; use f32 or bf16"),
        }
    }
}
