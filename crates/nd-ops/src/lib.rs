//! [`NdArray`], and the operations on it.
//!
//! ```
//! use nd_core::s;
//! use nd_ops::{array, nn};
//!
//! let x = array![[1.0f32, 10.0], [3.0, 30.0], [5.0, 50.0]];
//! let z = (&x - x.mean(0)?) / x.std(0)?;
//! assert_eq!(z, array![[-1.0f32, -1.0], [0.0, 0.0], [1.0, 1.0]]);
//!
//! let mut y = nn::softmax(&z, -1)?;
//! y.slice_mut(s![.., 0])?.fill(0.0)?;
//! assert_eq!(y.sum(..)?.item::<f32>()?, 1.5);
//! # Ok::<(), nd_core::Error>(())
//! ```
#![cfg_attr(docsrs, feature(doc_cfg))]
#![deny(unsafe_code)]

mod arithmetic;
mod arrange;
mod array;
mod array_mut;
mod axis;
mod backend;
pub mod base;
#[doc(hidden)]
pub mod batching;
pub mod bitwise;
pub mod blas;
mod cast;
pub mod cnn;
mod compare;
mod create;
#[cfg(feature = "io")]
pub mod data;
pub mod debug;
mod device;
mod einsum;
mod elements;
mod expr;
mod extend;
#[cfg(feature = "io")]
mod files;
pub mod image;
mod index;
mod join;
#[cfg(feature = "linalg")]
pub mod linalg;
pub mod loss;
mod mask;
pub mod math;
mod matmul;
#[cfg(feature = "ndarray")]
mod ndarray;
mod nested;
pub mod nn;
mod operand;
mod operators;
mod percentile;
pub mod random;
mod reduce;
mod rescale;
pub mod rnn;
mod scan;
mod sort;
mod split;
mod triangular;
mod unary;
mod view;

pub use array::NdArray;
pub use array_mut::NdArrayMut;
pub use device::Device;
pub use einsum::einsum;
pub use expr::Expr;
pub use extend::PadMode;
pub use index::Scatter;
pub use nested::Nested;
pub use operand::Operand;
pub use percentile::Percentile;
pub use split::SubArrays;
