//! The loops that every host kernel runs in.
//!
//! A kernel is a plain loop over contiguous elements of one type. Strides, broadcasts, other
//! dtypes, threads and cache tiles are all dealt with here, once, by staging awkward operands
//! through small scratch tiles.

pub(crate) mod cast;
mod halves;
pub(crate) mod kernel;
pub(crate) mod map;
pub(crate) mod operand;
pub(crate) mod strided;
pub(crate) mod tile;
mod tiling;
mod transpose;
