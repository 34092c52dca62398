//! How nodes name their ops, and the ops that are plainly one of ours.

use nd_core::UnaryOp;
use nd_ir::ops::{Binary, Reduction};
use nd_ops::nn::Activation;

/// A custom op's number is the hash of its name. The others, the legacy ops, count within their
/// families.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Code {
    pub family: u8,
    pub number: i64,
}

pub(super) mod family {
    pub(crate) const TO_FLOAT: u8 = 0;
    pub(crate) const TO_SAME: u8 = 1;
    pub(crate) const TO_BOOL: u8 = 2;
    pub(crate) const OF_FLOATS: u8 = 3;
    pub(crate) const REDUCE_TO_FLOAT: u8 = 5;
    pub(crate) const REDUCE_TO_SAME: u8 = 6;
    pub(crate) const REDUCE_TO_LONG: u8 = 7;
    pub(crate) const REDUCE_TO_BOOL: u8 = 8;
    pub(crate) const REDUCE_TO_INDEX: u8 = 9;
    pub(crate) const SCALAR: u8 = 10;
    pub(crate) const SCALAR_TO_BOOL: u8 = 11;
    pub(crate) const PAIR_TO_BOOL: u8 = 15;
    pub(crate) const DISTANCE: u8 = 16;
    pub(crate) const VARIANCE: u8 = 17;
    pub(crate) const RANDOM: u8 = 20;
    pub(crate) const CUSTOM: u8 = 21;
    pub(crate) const CONTROL_FLOW: u8 = 119;
}
use family::*;

impl Code {
    pub(super) const LEAKY_RELU: Self = Self::new(SCALAR, 35);
    pub(super) const RELU: Self = Self::new(SCALAR, 39);
    pub(super) const RELU6: Self = Self::new(SCALAR, 40);

    const fn new(family: u8, number: i64) -> Self {
        Self { family, number }
    }

    /// Of the custom op with this canonical name.
    pub(super) fn custom(name: &str) -> Self {
        let bytes = name.encode_utf16().flat_map(u16::to_le_bytes);
        let hash = bytes.fold(0xBB40_E64D_A205_B064, |hash: u64, byte| {
            hash.wrapping_mul(7_664_345_821_815_920_749) ^ HASH_WORDS[usize::from(byte)]
        });
        Self::new(CUSTOM, hash as i64)
    }
}

/// Every 31st state of a xorshift generator.
static HASH_WORDS: [u64; 256] = {
    let (mut words, mut state, mut step) = ([0; 256], 0x544B_2FBA_CAAF_1684_u64, 0);
    while step < 256 * 31 {
        state ^= state >> 7;
        state ^= state << 11;
        state ^= state >> 10;
        words[step / 31] = state;
        step += 1;
    }
    words
};

/// Legacy ops, with their names.
pub(super) type Legacy<T> = &'static [(Code, &'static str, T)];

pub(super) const UNARY: Legacy<UnaryOp> = &[
    (Code::new(TO_FLOAT, 1), "sqrt", UnaryOp::Sqrt),
    (Code::new(TO_FLOAT, 3), "rsqrt", UnaryOp::Rsqrt),
    (Code::new(TO_SAME, 0), "abs", UnaryOp::Abs),
    (Code::new(TO_SAME, 1), "sign", UnaryOp::Sign),
    (Code::new(TO_SAME, 3), "neg", UnaryOp::Neg),
    (Code::new(TO_SAME, 4), "round", UnaryOp::Round),
    (Code::new(TO_SAME, 11), "Reciprocal", UnaryOp::Recip),
    (Code::new(TO_SAME, 12), "square", UnaryOp::Square),
    (Code::new(TO_SAME, 17), "ceil", UnaryOp::Ceil),
    (Code::new(TO_SAME, 18), "floor", UnaryOp::Floor),
    (Code::new(TO_BOOL, 1), "isinf", UnaryOp::IsInfinite),
    (Code::new(TO_BOOL, 2), "isnan", UnaryOp::IsNan),
    (Code::new(TO_BOOL, 3), "isfinite", UnaryOp::IsFinite),
    (Code::new(TO_BOOL, 7), "bool_not", UnaryOp::Not),
    (Code::new(OF_FLOATS, 22), "cos", UnaryOp::Cos),
    (Code::new(OF_FLOATS, 23), "exp", UnaryOp::Exp),
    (Code::new(OF_FLOATS, 24), "log", UnaryOp::Ln),
    (Code::new(OF_FLOATS, 26), "sigmoid", UnaryOp::Sigmoid),
    (Code::new(OF_FLOATS, 27), "sin", UnaryOp::Sin),
    (Code::new(OF_FLOATS, 29), "tanh", UnaryOp::Tanh),
    (Code::new(OF_FLOATS, 30), "acos", UnaryOp::Acos),
    (Code::new(OF_FLOATS, 31), "asin", UnaryOp::Asin),
    (Code::new(OF_FLOATS, 32), "atan", UnaryOp::Atan),
    (Code::new(OF_FLOATS, 39), "sinh", UnaryOp::Sinh),
    (Code::new(OF_FLOATS, 40), "cosh", UnaryOp::Cosh),
    (Code::new(OF_FLOATS, 41), "tan", UnaryOp::Tan),
    (Code::new(OF_FLOATS, 44), "log1p", UnaryOp::Ln1p),
    (Code::new(OF_FLOATS, 45), "erf", UnaryOp::Erf),
    (Code::new(OF_FLOATS, 46), "acosh", UnaryOp::Acosh),
    (Code::new(OF_FLOATS, 47), "asinh", UnaryOp::Asinh),
    (Code::new(OF_FLOATS, 48), "rint", UnaryOp::RoundTiesEven),
    (Code::new(OF_FLOATS, 50), "erfc", UnaryOp::Erfc),
    (Code::new(OF_FLOATS, 51), "expm1", UnaryOp::ExpM1),
    (Code::new(OF_FLOATS, 52), "atanh", UnaryOp::Atanh),
];

pub(super) const ACTIVATIONS: Legacy<Activation> = &[
    (Code::new(OF_FLOATS, 28), "softplus", Activation::Softplus),
    (Code::new(OF_FLOATS, 33), "hardtanh", Activation::HardTanh),
    (Code::new(OF_FLOATS, 34), "softsign", Activation::Softsign),
    (Code::new(OF_FLOATS, 36), "hard_sigmoid", Activation::HardSigmoid),
    (Code::new(OF_FLOATS, 42), "selu", Activation::Selu),
    (Code::new(OF_FLOATS, 43), "swish", Activation::Swish),
    (Code::new(OF_FLOATS, 49), "logsigmoid", Activation::LogSigmoid),
    (Code::new(OF_FLOATS, 53), "gelu", Activation::Gelu),
];

pub(super) const REDUCTIONS: Legacy<Reduction> = &[
    (Code::new(REDUCE_TO_FLOAT, 0), "reduce_mean", Reduction::Mean),
    (Code::new(REDUCE_TO_SAME, 0), "reduce_sum", Reduction::Sum),
    (Code::new(REDUCE_TO_SAME, 1), "reduce_max", Reduction::Max),
    (Code::new(REDUCE_TO_SAME, 2), "reduce_min", Reduction::Min),
    (Code::new(REDUCE_TO_SAME, 3), "reduce_prod", Reduction::Prod),
    (Code::new(REDUCE_TO_BOOL, 0), "any", Reduction::Any),
    (Code::new(REDUCE_TO_BOOL, 1), "all", Reduction::All),
];

/// Custom ops. The first name of each is the one to write.
pub(super) const BINARY: &[(&str, Binary)] = &[
    ("add", Binary::Add),
    ("subtract", Binary::Sub),
    ("multiply", Binary::Mul),
    ("divide", Binary::Div),
    ("realdiv", Binary::Div),
    ("floordiv", Binary::FloorDiv),
    ("floormod", Binary::FloorMod),
    ("Pow", Binary::Pow),
    ("minimum", Binary::Minimum),
    ("maximum", Binary::Maximum),
    ("squaredsubtract", Binary::SquaredDifference),
    ("boolean_and", Binary::And),
    ("boolean_or", Binary::Or),
    ("equals", Binary::Equal),
    ("not_equals", Binary::NotEqual),
    ("less", Binary::Less),
    ("less_equal", Binary::LessEqual),
    ("greater", Binary::Greater),
    ("greater_equal", Binary::GreaterEqual),
];
