//! How exactly a model multiplies.

use std::fmt;
use std::str::FromStr;

use nd_core::{DType, Error, Result, bail};

/// How a model's dense layers and convolutions multiply numbers of `f32`. Its inputs, its results
/// and all sums keep their dtype, and a model of `f64` is not changed. Where a device has no faster
/// way to multiply in a precision, the factors keep their digits.
///
/// ```
/// # use nd_ops::Precision;
/// assert_eq!("bf16".parse::<Precision>()?, Precision::Bf16);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// Both factors keep all their digits. On a GPU, the layers of a model of halves take halves.
    #[default]
    F32,
    /// Both factors are rounded to `bf16`, which has about three decimal digits. This needs a processor
    /// with AMX or AVX512-BF16, or a GPU of compute capability 8.0 or more.
    Bf16,
    /// Both factors are rounded to NVIDIA's TF32, which has the digits of `f16` and the range of `f32`.
    /// This needs a GPU of compute capability 8.0 or more.
    Tf32,
    /// Both factors are rounded to `f16`, in which a number above 65504 is infinite. This needs a GPU.
    F16,
}

/// `f32`, `bf16`, `tf32` or `f16`.
impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::F32 => "f32",
            Self::Bf16 => "bf16",
            Self::Tf32 => "tf32",
            Self::F16 => "f16",
        })
    }
}

/// Takes `tf32`, and the names that [`DType`] has for the others.
impl FromStr for Precision {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.parse() {
            Ok(DType::F32) => Ok(Self::F32),
            Ok(DType::BF16) => Ok(Self::Bf16),
            Ok(DType::F16) => Ok(Self::F16),
            _ if name.trim().eq_ignore_ascii_case("tf32") => Ok(Self::Tf32),
            _ => bail!(Value, "{name:?} is no precision; use f32, bf16, tf32 or f16"),
        }
    }
}
