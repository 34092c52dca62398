//! SameDiff's graphs, in their FlatBuffers files. Needs the `samediff` feature.
//!
//! Every tensor of a [`Graph`] is a variable, and is named as that.

mod codes;
mod decode;
#[cfg(feature = "tensorflow")]
mod encode;
#[cfg(feature = "tensorflow")]
mod export;
mod graph;
mod schema;
mod translate;

pub use graph::Graph;
