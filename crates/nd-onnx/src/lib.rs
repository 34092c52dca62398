//! Writes the graph of `nd-ir` as an ONNX model. It knows no source format.
//!
//! This crate serves `nd4rs`, whose `AnyModel::to_onnx` is the public API; all here changes freely.
//!
//! ```
//! use nd_core::DType;
//! use nd_ir::{Builder, Dim, Fact};
//! use nd_onnx::{Port, export, proto};
//!
//! let builder = Builder::default();
//! let x = builder.input(Fact::new(Some(DType::F32), Some(vec![Dim::symbol(0), 2.into()])));
//! let y = builder.softmax(x, 1)?;
//! let bytes = export(&builder.finish(vec![y]), &[Port::new("x")], &[Port::new("y")], &[])?;
//! assert_eq!(proto::Model::read(&bytes)?.graph.node[0].op_type, "Softmax");
//! # Ok::<(), nd_core::Error>(())
//! ```
//!
//! | Module | Job |
//! |---|---|
//! | `export` | The model's inputs and outputs, and the one error |
//! | `shapes` | Gives the inputs of a graph the shapes that a user states |
//! | `translate` | The ONNX form of each op, by family, and of a list of arrays |
//! | `emit` | Adds ONNX nodes and subgraphs, and puts off transposes until they cancel |
//! | `encode` | Drops what nothing reads, gives names, and fills in the messages of [`proto`] |
#![forbid(unsafe_code)]

/// The attributes of a node: `attributes![axis = 1, mode = "edge"]`.
macro_rules! attributes {
    ($($name:ident = $value:expr),* $(,)?) => {
        vec![$((stringify!($name), $crate::emit::Attribute::from($value))),*]
    };
}

mod emit;
mod encode;
mod export;
#[doc(hidden)]
pub mod proto;
mod shapes;
mod translate;

#[doc(hidden)]
pub use {
    export::{Port, Scaling, export},
    nd_ir::{Graph, Readers},
    shapes::with_shapes,
};
