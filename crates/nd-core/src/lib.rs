//! The vocabulary of nd4rs: data types, scalars, shapes, layouts, slices, ops and errors.
//!
//! Nothing here holds array data. A [`Layout`] says where each element of an array lies in some
//! buffer, and every view is a new layout over the same buffer:
//!
//! ```
//! use nd_core::{DType, Layout, Order, s};
//!
//! let matrix = Layout::dense([3, 4], Order::C)?;
//! let last_column_upwards = matrix.slice(s![..;-1, -1])?;
//! assert_eq!(last_column_upwards.positions().collect::<Vec<_>>(), [11, 7, 3]);
//! assert_eq!(DType::I64.promote(DType::F32)?, DType::F32);
//! # Ok::<(), nd_core::Error>(())
//! ```
#![forbid(unsafe_code)]

mod axes;
mod axis_window;
mod blas;
mod dims;
mod dtype;
mod element;
mod error;
mod grid;
mod interrupt;
mod layout;
mod loop_nest;
mod op;
mod positions;
mod promote;
mod random;
mod scalar;
mod shape;
mod slice;
mod view;

pub use axes::{Axes, Axis, AxisList, Indices, KeepDims};
pub use blas::{Diagonal, Side, Transpose, Triangle};
pub use dtype::DType;
pub use element::Element;
pub use error::{Error, ErrorKind, Result};
pub use half::{bf16, f16};
pub use layout::{Layout, Order};
pub use op::UnaryOp;
pub use positions::Positions;
pub use scalar::{FromScalar, Scalar};
pub use shape::{INFER, IntoShape, MAX_RANK, Shape};
pub use slice::{Ellipsis, NewAxis, SliceItem, SliceRange};

/// Plumbing for the other nd4rs crates, outside the promise of compatibility.
#[doc(hidden)]
pub mod internal {
    pub use crate::axes::{AxisSet, resolve_axes, resolve_axis};
    pub use crate::axis_window::AxisWindow;
    pub use crate::blas::Triangular;
    pub use crate::dims::Dims;
    pub use crate::interrupt::{check_interrupt, set_interrupt_hook};
    pub use crate::loop_nest::{Loop, LoopNest};
    pub use crate::op::{
        BinaryOp, CompareOp, Indexing, LstmOp, MOST_INPUTS, MOST_PENDING, ReduceOp, Term,
    };
    pub use crate::random::{Distribution, Stream};
}
