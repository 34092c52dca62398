//! Ops as data, which is how they reach a back end, with the dtype that each gives.

use std::fmt;

use crate::{DType, Result, Scalar, bail};

macro_rules! ops {
    ($(#[$meta:meta])* $family:ident { $($(#[$doc:meta])* $op:ident $name:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $family {
            $($(#[$doc])* $op,)+
        }

        impl $family {
            /// Every op of the family.
            #[doc(hidden)]
            pub const ALL: &[Self] = &[$(Self::$op),+];
        }

        /// The name of the array method.
        impl fmt::Display for $family {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$op => $name,)+
                })
            }
        }
    };
}

ops! {
    /// A function of one element. The array method of the same name has the details.
    #[non_exhaustive]
    UnaryOp {
        /** `-x` */ Neg "neg",
        /** `!x` */ Not "not",
        /** The number of bits that are set. */ CountOnes "count_ones",
        /** `|x|` */ Abs "abs",
        /** -1, 0 or 1 */ Sign "sign",
        /** `x * x` */ Square "square",
        /** Rounds down. */ Floor "floor",
        /** Rounds up. */ Ceil "ceil",
        /** Rounds toward zero. */ Trunc "trunc",
        /** Rounds halves away from zero. */ Round "round",
        /** Rounds halves to even. */ RoundTiesEven "round_ties_even",
        /** `1 / x` */ Recip "recip",
        /** Square root. */ Sqrt "sqrt",
        /** `1 / sqrt(x)` */ Rsqrt "rsqrt",
        /** Cube root. */ Cbrt "cbrt",
        /** `e^x` */ Exp "exp",
        /** `2^x` */ Exp2 "exp2",
        /** `e^x - 1` */ ExpM1 "exp_m1",
        /** Natural logarithm. */ Ln "ln",
        /** `ln(1 + x)` */ Ln1p "ln_1p",
        /** Logarithm to base 2. */ Log2 "log2",
        /** Logarithm to base 10. */ Log10 "log10",
        /** Sine. */ Sin "sin",
        /** Cosine. */ Cos "cos",
        /** Tangent. */ Tan "tan",
        /** Inverse sine. */ Asin "asin",
        /** Inverse cosine. */ Acos "acos",
        /** Inverse tangent. */ Atan "atan",
        /** Hyperbolic sine. */ Sinh "sinh",
        /** Hyperbolic cosine. */ Cosh "cosh",
        /** Hyperbolic tangent. */ Tanh "tanh",
        /** Inverse hyperbolic sine. */ Asinh "asinh",
        /** Inverse hyperbolic cosine. */ Acosh "acosh",
        /** Inverse hyperbolic tangent. */ Atanh "atanh",
        /** `1 / (1 + e^-x)` */ Sigmoid "sigmoid",
        /** The error function. */ Erf "erf",
        /** `1 - erf(x)` */ Erfc "erfc",
        /** Whether `x` is NaN. */ IsNan "is_nan",
        /** Whether `x` is either infinity. */ IsInfinite "is_infinite",
        /** Whether `x` is neither NaN nor infinite. */ IsFinite "is_finite",
        #[doc(hidden)] PreciseGelu "precise_gelu",
    }
}

ops! {
    /// A function of two elements of one type, which gives that type.
    #[allow(missing_docs)]
    BinaryOp {
        Add "add", Sub "sub", Mul "mul", Div "div", Rem "rem",
        FloorDiv "floor_div", FloorMod "floor_mod", Pow "pow",
        Minimum "minimum", Maximum "maximum", Atan2 "atan2",
        And "and", Or "or", Xor "xor", IeeeRem "ieee_remainder",
        ShiftLeft "shift_left", ShiftRight "shift_right",
        RotateLeft "rotate_left", RotateRight "rotate_right",
        // Functions of `a` with the parameter `b`.
        LeakyRelu "leaky_relu", ThresholdedRelu "thresholded_relu", Elu "elu", Swish "swish",
        ReplaceNan "replace_nan",
    }
}

ops! {
    /// A comparison of two elements.
    #[allow(missing_docs)]
    CompareOp {
        Equal "equal", NotEqual "not_equal", Less "less", LessEqual "less_equal",
        Greater "greater", GreaterEqual "greater_equal",
    }
}

ops! {
    /// A function of many elements.
    #[allow(missing_docs)]
    ReduceOp {
        Sum "sum", Prod "prod", Mean "mean", Min "min", Max "max", Var "var", Std "std",
        Norm1 "norm1", Norm2 "norm2", NormMax "norm_max", ArgMin "argmin", ArgMax "argmax",
        Any "any", All "all",
    }
}

/// The most arrays that a fused expression reads.
pub const MOST_INPUTS: usize = 8;
/// The most values that may be on a fused expression's stack at once.
pub const MOST_PENDING: usize = 20;

/// One step of a fused expression, in postfix order. The dtype is that of the step's result.
/// An expression keeps to [`MOST_INPUTS`] and [`MOST_PENDING`].
#[derive(Clone, Copy, Debug)]
pub enum Term {
    /// The input with this number.
    Input(usize),
    /// The same number everywhere.
    Number(Scalar, DType),
    /// A function of the last value.
    Unary(UnaryOp, DType),
    /// A function of the last two values.
    Binary(BinaryOp, DType),
}

/// How a gather or a scatter reads its indices, which are row-major `i64`s. A negative one counts
/// from the end of the axis.
#[derive(Clone, Copy, Debug)]
pub enum Indexing {
    /// Each index names a whole slice across this axis.
    Slices(usize),
    /// Each index names one element: the one at the index's own place, but for this axis. On the
    /// other axes the indices have the array's sizes.
    Elements(usize),
}

/// A step of the usual LSTM cell, which has sigmoid gates and tanh.
#[derive(Clone, Copy, Debug)]
pub struct LstmOp {
    /// Which block of columns is the input gate, the forget gate, the candidate and the output gate.
    pub blocks: [usize; 4],
    /// The largest magnitude of the cell.
    pub limit: f64,
}

fn float_or(dtype: DType, otherwise: DType) -> DType {
    if dtype.is_float() { dtype } else { otherwise }
}

fn defined_if(is_defined: bool, operand: DType, result: DType) -> Result<DType> {
    match operand {
        DType::Utf8 => bail!(DType, "not defined for strings"),
        _ if is_defined => Ok(result),
        _ => bail!(DType, "not defined for {operand}; cast the array first"),
    }
}

impl UnaryOp {
    /// The dtype of the result.
    #[doc(hidden)]
    #[inline]
    pub fn result_dtype(self, operand: DType) -> Result<DType> {
        use UnaryOp::*;
        let (is_defined, result) = match self {
            CountOnes => (operand.is_integer(), operand),
            Not => (!operand.is_float(), operand),
            Neg | Abs | Sign | Square | Floor | Ceil | Trunc | Round | RoundTiesEven => {
                (operand.is_numeric(), operand)
            }
            IsNan | IsInfinite | IsFinite => (true, DType::Bool),
            _ => (true, operand.as_float()),
        };
        defined_if(is_defined, operand, result)
    }
}

impl BinaryOp {
    /// The dtype of the result, given the operands' promoted type.
    #[inline]
    pub fn result_dtype(self, operands: DType) -> Result<DType> {
        use BinaryOp::*;
        let (is_defined, result) = match self {
            And | Or | Xor => (!operands.is_float(), operands),
            Minimum | Maximum => (true, operands),
            Atan2 | LeakyRelu | ThresholdedRelu | Elu | Swish | ReplaceNan => {
                (true, operands.as_float())
            }
            _ => (operands.is_numeric(), operands),
        };
        defined_if(is_defined, operands, result)
    }

    /// Whether the operands may trade places.
    #[inline]
    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor)
    }
}

impl ReduceOp {
    /// The dtype of the result.
    #[inline]
    pub fn result_dtype(self, operand: DType) -> Result<DType> {
        use ReduceOp::*;
        let result = match self {
            Sum | Prod if operand.is_signed_integer() || operand == DType::Bool => DType::I64,
            Sum | Prod => float_or(operand, DType::U64),
            Min | Max => operand,
            Mean | Var | Std | Norm1 | Norm2 | NormMax => float_or(operand, DType::F64),
            ArgMin | ArgMax => DType::I64,
            Any | All => DType::Bool,
        };
        defined_if(true, operand, result)
    }

    /// The answer over an empty axis of `shape`.
    pub fn of_nothing(self, shape: &[usize]) -> Result<f64> {
        use ReduceOp::*;
        Ok(match self {
            Sum | Norm1 | Norm2 | NormMax | Any => 0.0,
            Prod | All => 1.0,
            Mean | Var | Std => f64::NAN,
            Min | Max | ArgMin | ArgMax => {
                bail!(Shape, "there is no answer over an empty axis of {shape:?}")
            }
        })
    }
}
