//! Host memory for nd4rs: [`Buffer`], a typed and cheaply shared run of elements, and
//! [`HostArray`], a buffer under a layout. They move and convert data, but do no arithmetic.
//!
//! ```
//! use nd_buffer::{Buffer, HostArray};
//! use nd_core::{DType, Order, s};
//!
//! let buffer = Buffer::from_vec(vec![1.5f32, 2.5, 3.5, 4.5, 5.5, 6.5]);
//! let matrix = HostArray::from_buffer(buffer, [2, 3], Order::C)?;
//! let column = matrix.slice(s![.., -1])?.cast(DType::I32)?;
//! assert_eq!(column.to_vec::<i32>()?, [3, 6]);
//! # Ok::<(), nd_core::Error>(())
//! ```
#![cfg_attr(docsrs, feature(doc_cfg))]

mod array;
mod array_mut;
mod buffer;
mod bytes;
pub mod codec;
mod device;
mod display;
mod elements;
mod engine;
mod fork;
mod memory;
#[cfg(feature = "ndarray")]
mod ndarray;
mod runtime;
#[cfg(feature = "serde")]
mod serde;
#[cfg(unix)]
mod unix;

pub use array::HostArray;
pub use array_mut::HostArrayMut;
pub use buffer::Buffer;
pub use bytes::ByteOrder;
pub use device::DeviceStats;
pub use elements::Iter;
pub use memory::pool;
pub use runtime::parallel::thread_pool::set_threads;
pub use runtime::simd::SimdLevel;

/// Plumbing for the other nd4rs crates, outside the promise of compatibility.
#[doc(hidden)]
pub mod internal {
    pub use crate::bytes::{fill_from, swap_bytes};
    pub use crate::device::{Accelerator, Encoding, Place};
    pub use crate::engine::cast::{cast_between, copy};
    pub use crate::engine::kernel::{Body, Kernel};
    pub use crate::engine::map::{map, map_small};
    pub use crate::engine::operand::{Input, Operand, Target};
    pub use crate::engine::strided::copy_bytes;
    pub use crate::engine::tile::Tile;
    pub use crate::memory::reserve;
    pub use crate::runtime::parallel::{alone, for_each_task, threads_for};
    pub use crate::runtime::scratch::{SLOT_BYTES, Slot, with_scratch};
    pub use crate::runtime::simd::{Isa, Token, cap_simd_level, token};
    pub use crate::runtime::stream::{prefetch, prefetch_beyond};
    #[cfg(unix)]
    pub use crate::unix::{RemoveOnSignal, close, duplicate};
    pub use fearless_simd;
}
