//! Loads and runs the models that Deeplearning4j saved, from 0.4-rc3.8 on, without a JVM.
//!
//! ```
//! use nd_dl4j::Model;
//! use nd_ops::NdArray;
//!
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/autoencoder"))?;
//! let model = Model::load("model.zip")?;
//! let output = model.output(NdArray::load("input.bin")?)?;
//! assert!(output.all_close(NdArray::load("output.bin")?, 0.0, 1e-5)?);
//! assert_eq!(model.saved().parameter("0_e0W")?.shape(), [12, 8]);
//! # Ok::<(), nd_core::Error>(())
//! ```
//!
//! | Type | Is |
//! |---|---|
//! | [`Model`] | A network that is ready to run. It never changes, so threads can share it. |
//! | [`Runner`] | Runs one on many examples, in batches and with its normalizer |
//! | [`State`] | What its recurrent layers remember from one [step](Model::step) to the next |
//! | [`SavedModel`] | What the file holds: the [`config`], parameters, normalizer and updater state |
//! | [`Draft`] | A model that can be changed, trained and saved. The module [`build`] makes a new one. |
//! | [`Loader`] | The options of loading, [`CustomLayer`]s among them |
//! | [`Trainer`] | Trains a [`Draft`], one minibatch at a time |
#![forbid(unsafe_code)]

mod arguments;
pub mod build;
pub mod config;
mod custom;
mod draft;
mod loader;
mod lower;
mod model;
mod parameters;
mod portable;
mod release;
mod runner;
mod saved;
mod schedules;
mod slots;
#[doc(hidden)]
pub mod source;
mod state;
mod train;
pub mod yolo;

pub use custom::{Call, CustomBackward, CustomLayer};
pub use draft::Draft;
pub use loader::Loader;
#[doc(hidden)]
pub use lower::{Declared, Extent};
pub use model::{Input, Model};
#[doc(inline)]
pub use nd_ir::TensorInfo;
#[doc(hidden)]
pub use portable::{Portable, Request};
pub use release::Release;
pub use runner::Runner;
pub use saved::SavedModel;
pub use slots::Slot;
pub use state::State;
pub use train::{GradientSharing, SharedStep, Trainer};
