//! The primitives of nd4rs on NVIDIA GPUs. It builds without a CUDA toolkit: the driver, NVRTC and
//! cuBLAS are loaded when a GPU is opened, and each kernel is compiled when it first runs.
//!
//! An array on a GPU is a [`HostArray`] too, with the same views. Promoting dtypes and allocating
//! results is the caller's job; `nd-ops` does it for `NdArray`.
//!
//! ```
//! use nd_buffer::{Buffer, HostArray};
//! use nd_core::{DType, Order};
//!
//! # if std::env::var_os("ND4RS_TEST_DEVICE").is_none() { return Ok(()) }
//! let gpu = nd_cuda::Gpu::open(0)?;
//! let a = HostArray::from_buffer(Buffer::from_vec(vec![1f32, 2.0, 3.0, 4.0]), [2, 2], Order::C)?;
//! let (a, mut gram) = (gpu.copy_of(&a)?, gpu.copy_of(&HostArray::zeros([2, 2], DType::F32)?)?);
//! nd_cuda::matmul_into(&a, &a.transpose(), gram.view_mut()?)?;
//! assert_eq!(gram.to_vec::<f32>()?, [5.0, 11.0, 11.0, 25.0]);
//! # Ok::<(), nd_core::Error>(())
//! ```
//!
//! [`HostArray`]: nd_buffer::HostArray

#[doc(hidden)]
pub mod blas;
mod formula;
mod gpu;
mod gradient;
mod index;
mod launch;
mod layers;
mod map;
mod matmul;
mod random;
mod reduce;
mod rows;
mod runtime;
mod scan;
mod sort;
mod steps;

pub use gpu::Gpu;
pub use matmul::matmul_into;
#[doc(hidden)]
pub use {
    index::{gather, scatter, true_positions},
    layers::{LstmCell, Weights, max_pool_gradient, patches, pool, sum_patches},
    map::{binary, compare, fused, select, unary},
    matmul::{matmul, matmul_tf32},
    random::random,
    reduce::reduce,
    rows::{normalize, softmax},
    runtime::compile::compile,
    scan::scan,
    sort::{argsort, search_sorted, sort},
};
