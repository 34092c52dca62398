//! Frozen TensorFlow graphs, SameDiff files and TensorBoard event files.
//!
//! Both kinds of graph run as a [`Program`].
//!
//! ```
//! use nd_graph::tensorflow::{Graph, Operation};
//! use {nd_core::DType, nd_ops::array};
//!
//! let mut graph = Graph::new();
//! graph.add(Operation::placeholder("x", DType::F32, Some(&[None, Some(2)])))?;
//! graph.add(Operation::constant("w", &array![[1.0f32], [-1.0]])?)?;
//! graph.add(Operation::new("y", "MatMul", ["x", "w"]).with("T", DType::F32)?)?;
//! assert_eq!(graph.run([("x", array![[5, 3]])], ["y"])?, [array![[2.0f32]]]);
//! # Ok::<(), nd_core::Error>(())
//! ```
// Without a format, nothing could make a program.
#![cfg(any(feature = "samediff", feature = "tensorflow"))]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![forbid(unsafe_code)]

mod common;
mod import;
#[cfg(feature = "samediff")]
pub mod samediff;
#[cfg(feature = "tensorflow")]
pub mod tensorflow;

#[doc(inline)]
pub use nd_ir::{Program, TensorInfo};
