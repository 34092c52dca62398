//! ND4J's `nn` namespace: activations, dense layers, normalisation and attention.
//!
//! Floats keep their dtype, with halves computed in `f32`. Integers of 32 or 64 bits give `f64`,
//! and other dtypes `f32`.

mod activation;
pub(crate) mod attention;
mod derivative;
mod dropout;
mod epilogue;
mod linear;
mod normalization;
mod operands;
mod rectifiers;
mod softmax;

pub(crate) use activation::is_positive;
pub use activation::{Activation, CustomActivation};
pub use attention::{MultiHeadAttention, attention};
pub use dropout::dropout;
pub(crate) use epilogue::{Abilities, Epilogue, op_adding, with_gpu_epilogue};
pub use linear::Linear;
pub(crate) use linear::{DenseWeights, Matrix, bias_for, weights_on_gpu};
pub(crate) use normalization::{affine, normalized_in_one_pass};
pub use normalization::{batch_norm, layer_norm};
pub(crate) use operands::{check_spreads, float_dtype, float_op, or_number};
pub use rectifiers::{crelu, prelu};
pub(crate) use softmax::log_shares;
pub use softmax::{log_softmax, softmax, softmax_derivative};
