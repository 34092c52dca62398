//! TensorFlow's frozen graphs, tensors and event files. Needs the `tensorflow` feature.
//!
//! A tensor of a [`Graph`] is named as in TensorFlow: `node`, or `node:1` for a second output.

mod attribute;
mod describe;
pub mod events;
mod function;
mod graph;
mod operation;
mod proto;
mod tensor;
mod translate;

pub use attribute::Attribute;
pub use describe::Description;
pub use graph::Graph;
pub use operation::Operation;
pub use tensor::{decode_tensor, encode_tensor};
