//! BLAS on cuBLAS, with the signatures and rules of `nd_cpu::internal::blas::system`. What cuBLAS
//! cannot describe, such as a reversed axis, goes through a copy on the GPU.

mod column_major;
mod matrices;
mod product;
mod vectors;

use std::ffi::CStr;
use std::ptr;
use std::sync::Mutex;

use nd_core::{Result, bail};

pub use self::matrices::{gemm, rank_update, symm, triangular};
pub(crate) use self::product::Product;
pub use self::vectors::{asum, axpy, dot, nrm2, rot, rotm, scal};
use crate::runtime::bindings::*;
use crate::runtime::context::Context;
use crate::runtime::libraries::choose;
use crate::runtime::{Handle, lock};

/// cuBLAS with a handle, which queues work on a GPU's stream and takes scalars from the host.
pub(crate) struct Blas {
    library: Cublas,
    handle: Mutex<Handle>,
}

impl Cublas {
    fn check(&self, status: Status) -> Result<()> {
        match status {
            0 => Ok(()),
            CUBLAS_STATUS_ALLOC_FAILED => bail!(OutOfMemory, "cuBLAS is out of memory"),
            _ => {
                // SAFETY: it gives a static C string for any status.
                let name = unsafe { CStr::from_ptr((self.cublasGetStatusName)(status)) };
                bail!(Device, "cuBLAS failed with {}", name.to_string_lossy())
            }
        }
    }
}

impl Blas {
    /// Takes the first cuBLAS that can multiply on this GPU.
    pub(crate) fn open(context: &Context) -> Result<Self> {
        choose(context, |library: Cublas| {
            let (_entered, mut handle) = (context.enter()?, Handle::NULL);
            // SAFETY: the context is current, and the call writes to a local.
            if let Err(fault) = library.check(unsafe { (library.cublasCreate_v2)(&mut handle) }) {
                // It gives one status for a full GPU and for a driver that does not suit it.
                return context.free(&[context.allocate(64 << 20)?]).and(Err(fault));
            }
            let blas = Self { library, handle: Mutex::new(handle) };
            if let Err(fault) = blas.set_up(context) {
                // SAFETY: this is the handle's last use.
                unsafe { (blas.library.cublasDestroy_v2)(handle) };
                return Err(fault);
            }
            Ok(blas)
        })
    }

    fn set_up(&self, context: &Context) -> Result<()> {
        // Otherwise the parts of a sum that is split may be added as halves.
        let mode = CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
        // SAFETY: the stream outlives the handle.
        unsafe {
            self.call(context, |it, handle| (it.cublasSetStream_v2)(handle, context.stream))?;
            self.call(context, |it, handle| (it.cublasSetMathMode)(handle, mode))?;
        }
        Product::probe(self, context)
    }

    fn call(&self, context: &Context, call: impl FnOnce(&Cublas, Handle) -> Status) -> Result<()> {
        let _entered = context.enter()?;
        self.library.check(call(&self.library, *lock(&self.handle)))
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
        #[allow(dead_code, reason = "some routines take no scalar")]
        type $T = $float;
        // SAFETY: scalars are on the host and outlive the call. All else is in device memory, with
        // the sizes and steps of its own layout.
        $gpu.blas.call(&$gpu.context, |it, handle| unsafe { (it.$routine)(handle, $($argument),+) })
    }};
}
use call;

/// An address on the GPU as cuBLAS takes it.
fn pointer<T>(address: usize) -> *mut T {
    ptr::without_provenance_mut(address)
}

/// A number on the host as cuBLAS takes it.
fn scalar<T>(value: &T) -> *const Float {
    ptr::from_ref(value).cast()
}
