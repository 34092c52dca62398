//! Runs the models of Keras 1, 2 and 3 without Python.
//!
//! A model is an `.h5` or `.keras` file, or a JSON architecture with its weights apart. Its inputs
//! and outputs have Keras's layouts.
//!
//! ```
//! use nd_keras::Model;
//! use nd_ops::array;
//!
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/keras"))?;
//! let model = Model::load("flowers.keras")?;
//! let program = model.prepare(model.inputs(), model.outputs())?;
//! let scores = program.run([array![[5.1f32, 3.5, 1.4, 0.2]]])?;
//! assert_eq!(scores[0].shape(), [1, 3]);
//! # Ok::<(), nd_core::Error>(())
//! ```
#![forbid(unsafe_code)]

mod config;
mod loader;
mod lower;
mod model;
mod release;
mod weights;

pub use loader::Loader;
#[doc(hidden)]
pub use loader::{is_architecture, is_archive};
pub use model::{LayerInfo, Model};
pub use nd_ir::{Program, TensorInfo};
