//! The element-wise functions between layers.

use std::f64::consts::FRAC_1_SQRT_2;
use std::fmt;
use std::sync::Arc;

use nd_core::internal::BinaryOp;
use nd_core::{Result, UnaryOp};

use super::float_op;
use crate::{Expr, NdArray};

/// A function of one element. None overflows on the way to a finite result.
///
/// ```
/// # use nd_ops::{array, nn::Activation};
/// let x = array![-2.0, 8.0];
/// assert_eq!(Activation::LeakyRelu(0.25).apply(&x)?, array![-0.5, 8.0]);
/// assert_eq!(Activation::Relu6.lazy(x.lazy() + 3).eval()?, array![1.0, 6.0]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Activation {
    /// `x`.
    Identity,
    /// `max(x, 0)`.
    Relu,
    /// `x` brought within `0..=6`.
    Relu6,
    /// `x` above this cutoff, and otherwise 0.
    ThresholdedRelu(f64),
    /// `x` above 0, and this slope times `x` below.
    #[doc(alias = "leakyRelu")]
    LeakyRelu(f64),
    /// `x` above 0, and this factor times `e^x - 1` below.
    Elu(f64),
    /// 1.0507 times `Elu(1.6733)`.
    Selu,
    /// `x sigmoid(1.702 x)`, as in ND4J.
    Gelu,
    /// `x (1 + erf(x / sqrt(2))) / 2`, which `Gelu` approximates. It is within 5 ULP, and in `f32`
    /// from -6 to 0, where it fades to nothing, within `5 + 6 x^2`.
    #[doc(alias = "preciseGelu")]
    PreciseGelu,
    /// `1 / (1 + e^-x)`.
    Sigmoid,
    /// `ln(sigmoid(x))`.
    #[doc(alias = "logSigmoid")]
    LogSigmoid,
    /// `0.2 x + 0.5` brought within `0..=1`.
    #[doc(alias = "hardSigmoid")]
    HardSigmoid,
    /// The hyperbolic tangent.
    Tanh,
    /// `x` brought within `-1..=1`.
    #[doc(alias = "hardTanh")]
    HardTanh,
    /// `ln(1 + e^x)`.
    Softplus,
    /// `x / (1 + |x|)`.
    Softsign,
    /// `x sigmoid(x)`.
    #[doc(alias = "silu")]
    Swish,
    /// `x tanh(softplus(x))`.
    Mish,
    /// See [`Activation::custom`].
    Custom(CustomActivation),
}

/// What [`Activation::custom`] holds.
#[derive(Clone)]
pub struct CustomActivation {
    function: Formula,
    pub(super) slope: Option<Formula>,
}

type Formula = Arc<dyn Fn(Expr) -> Expr + Send + Sync>;

impl fmt::Debug for CustomActivation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

pub(super) const SELU_SCALE: f64 = 1.050_700_987_355_480_5;
pub(super) const SELU_ALPHA: f64 = 1.673_263_242_354_377_2;
pub(super) const GELU_SLOPE: f64 = 1.702;

/// The share of a standard normal distribution that lies below `x`.
pub(super) fn normal_share(x: Expr) -> Expr {
    (x * -FRAC_1_SQRT_2).apply(UnaryOp::Erfc) / 2
}

/// 1 above 0, and otherwise 0. NaN stays.
pub(crate) fn is_positive(x: Expr) -> Expr {
    x.apply(UnaryOp::Sign).maximum(0)
}

impl Activation {
    /// Any function that can be written as an expression.
    pub fn custom(function: impl Fn(Expr) -> Expr + Send + Sync + 'static) -> Self {
        Self::Custom(CustomActivation { function: Arc::new(function), slope: None })
    }

    /// As [`custom`](Self::custom), with the derivative.
    #[doc(hidden)]
    pub fn with_slope(
        function: impl Fn(Expr) -> Expr + Send + Sync + 'static,
        slope: impl Fn(Expr) -> Expr + Send + Sync + 'static,
    ) -> Self {
        Self::Custom(CustomActivation {
            function: Arc::new(function),
            slope: Some(Arc::new(slope)),
        })
    }

    /// The function of each element, in one pass.
    pub fn apply(&self, x: &NdArray) -> Result<NdArray> {
        float_op("activation", [x], |[x]| self.lazy(x.into()).eval())
    }

    /// The function as a part of a larger expression of floats.
    pub fn lazy(&self, x: Expr) -> Expr {
        match self {
            Self::Identity => x,
            Self::Relu => x.maximum(0),
            Self::Relu6 => x.maximum(0).minimum(6),
            Self::ThresholdedRelu(cutoff) => x.combine(BinaryOp::ThresholdedRelu, (*cutoff).into()),
            Self::LeakyRelu(slope) => x.combine(BinaryOp::LeakyRelu, (*slope).into()),
            Self::Elu(alpha) => x.combine(BinaryOp::Elu, (*alpha).into()),
            Self::Selu => Self::Elu(SELU_ALPHA).lazy(x) * SELU_SCALE,
            Self::Gelu => x.combine(BinaryOp::Swish, GELU_SLOPE.into()),
            Self::PreciseGelu => x.apply(UnaryOp::PreciseGelu),
            Self::Sigmoid => x.sigmoid(),
            Self::LogSigmoid => -Self::Softplus.lazy(-x),
            Self::HardSigmoid => (x * 0.2 + 0.5).maximum(0).minimum(1),
            Self::Tanh => x.tanh(),
            Self::HardTanh => x.maximum(-1).minimum(1),
            Self::Softplus => x.clone().maximum(0) + (-x.abs()).exp().apply(UnaryOp::Ln1p),
            Self::Softsign => x.clone() / (x.abs() + 1),
            Self::Swish => x.combine(BinaryOp::Swish, 1.into()),
            Self::Mish => Self::Softplus.lazy(x.clone()).tanh() * x,
            Self::Custom(custom) => (custom.function)(x),
        }
    }
}
