//! ND4J's `loss` namespace: how far predictions are from labels.
//!
//! ```
//! # use nd_ops::array;
//! use nd_ops::loss::{Loss, Reduction};
//!
//! let (labels, predictions) = (array![[0.0, 0.0], [1.0, 1.0]], array![[1.0, 3.0], [9.0, 9.0]]);
//! let first_row = array![[1.0], [0.0]];
//! let mean = Loss::Squared.apply(&labels, &predictions, Some(&first_row), Reduction::default())?;
//! assert_eq!(mean.item::<f64>()?, 5.0);
//! # Ok::<(), nd_core::Error>(())
//! ```
//!
//! Floats keep their dtype, with halves computed in `f32`. Integers of 32 or 64 bits give `f64`,
//! and other dtypes `f32`.

mod ctc;
mod formulas;
mod pending;
mod reduction;

pub use ctc::ctc;
pub use formulas::{Loss, l2};
pub use reduction::Reduction;
