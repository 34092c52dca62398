//! The one graph that every model is lowered to, and all work on it.
//!
//! This crate serves the crates that read models. Only [`Program`] and [`TensorInfo`], which they
//! export again, are a public API; the rest changes freely.
//!
//! ```
//! use nd_core::DType;
//! use nd_ir::{Budget, Builder, Dim, Fact, Schedule, WeightCache};
//! use nd_ops::{Device, Precision, array};
//!
//! let builder = Builder::default();
//! let w = builder.parameter(array![[1.0f32], [-1.0]]);
//! builder.seal_weights();
//! let x = builder.input(Fact::new(Some(DType::F32), Some(vec![Dim::symbol(0), 2.into()])));
//! let y = builder.matmul(x, w)?;
//! let graph = std::sync::Arc::new(builder.finish(vec![y]));
//!
//! let weights = WeightCache::new(&graph, Device::CPU, Precision::F32);
//! let schedule = Schedule::new(&graph, &weights)?;
//! let inputs = vec![array![[5.0f32, 3.0], [1.0, 4.0]]];
//! let symbols = schedule.bind(&inputs).unwrap();
//! assert_eq!(schedule.run(inputs, &symbols, Budget::UNLIMITED)?, [array![[2.0f32], [-3.0]]]);
//! # Ok::<(), nd_core::Error>(())
//! ```
#![forbid(unsafe_code)]

mod builder;
mod dim;
mod exec;
mod fact;
mod grad;
mod graph;
mod info;
mod nesting;
#[doc(hidden)]
pub mod ops;
mod passes;
mod program;

use exec::bulk;
pub use info::TensorInfo;
pub use program::Program;
#[doc(hidden)]
pub use {
    builder::Builder,
    dim::{Dim, Factor, Symbols},
    exec::{Budget, Schedule, WeightCache, batch_size, in_batches},
    fact::Fact,
    graph::{Folding, Graph, Node, Value},
    passes::{Readers, check_separable, recognize},
};
