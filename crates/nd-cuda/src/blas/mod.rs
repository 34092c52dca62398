//! BLAS on cuBLAS, with the signatures and rules of `nd_cpu::internal::blas::system`. What cuBLAS
//! cannot describe, such as a reversed axis, goes through a copy on the GPU.

mod column_major;
mod matrices;
mod product;
mod vectors;

use std::ptr;
use std::sync::Mutex;

use cudarc::cublas::sys::{self, cublasHandle_t, cublasMath_t, cublasStatus_t};
use nd_core::{Result, bail};

pub use self::matrices::{gemm, rank_update, symm, triangular};
pub(crate) use self::product::Product;
pub use self::vectors::{asum, axpy, dot, nrm2, rot, rotm, scal};
use crate::Gpu;
use crate::runtime::libraries::check_cublas;
use crate::runtime::{Handle, lock};

/// A GPU's handle, which is made on first use since that takes long.
#[derive(Default)]
pub(crate) struct Cublas(Mutex<Option<Handle<cublasHandle_t>>>);

fn check(status: cublasStatus_t) -> Result<()> {
    match status {
        cublasStatus_t::CUBLAS_STATUS_SUCCESS => Ok(()),
        cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED => bail!(OutOfMemory, "cuBLAS is out of memory"),
        _ => bail!(Device, "cuBLAS failed with {status:?}"),
    }
}

impl Gpu {
    /// Lends the handle, which queues work on the GPU's stream and takes scalars from the host.
    fn with_cublas(&self, call: impl FnOnce(cublasHandle_t) -> cublasStatus_t) -> Result<()> {
        let (stream, mut held) = (self.context.enter()?, lock(&self.cublas.0));
        if let Some(handle) = *held {
            return check(call(handle.0));
        }
        check_cublas()?;
        let mut handle = ptr::null_mut();
        // SAFETY: the library is there, and the context is current.
        unsafe {
            self.with_room(|| check(sys::cublasCreate_v2(&mut handle)))?;
            check(sys::cublasSetStream_v2(handle, stream.cast()))?;
            // Otherwise the parts of a sum that is split may be added as halves.
            check(sys::cublasSetMathMode(
                handle,
                cublasMath_t::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION,
            ))?;
        }
        check(call(held.insert(Handle(handle)).0))
    }
}

/// Calls the first routine for `f32` or the second for `f64`, with the handle first. In the
/// arguments, `$T` is the float.
macro_rules! call {
    ($gpu:expr, $dtype:expr, $T:ident, $single:ident | $double:ident, $($argument:expr),+) => {
        match $dtype {
            nd_core::DType::F32 => call!(@as f32, $gpu, $T, $single, $($argument),+),
            nd_core::DType::F64 => call!(@as f64, $gpu, $T, $double, $($argument),+),
            dtype => Err(nd_core::error!(DType, "not defined for {dtype}")),
        }
    };
    (@as $float:ty, $gpu:expr, $T:ident, $routine:ident, $($argument:expr),+) => {{
        type $T = $float;
        // SAFETY: scalars are on the host and outlive the call. All else is in device memory, with
        // the sizes and steps of its own layout.
        $gpu.with_cublas(|handle| unsafe { cudarc::cublas::sys::$routine(handle, $($argument),+) })
    }};
}
use call;

/// An address on the GPU as cuBLAS takes it.
fn pointer<T>(address: usize) -> *mut T {
    ptr::without_provenance_mut(address)
}
