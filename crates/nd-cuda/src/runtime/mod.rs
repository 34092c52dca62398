//! The calls of the driver and of NVRTC.
//!
//! All work on a GPU goes through its one stream, in order. So a block may be freed and handed out
//! again while kernels that use it are still waiting, and threads need no events between them.

pub(crate) mod bindings;
mod cache;
pub(crate) mod compile;
pub(crate) mod context;
pub(crate) mod kernels;
pub(crate) mod libraries;
pub(crate) mod pool;
pub(crate) mod staging;

use std::ffi::c_void;
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A pointer that CUDA gave out.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Handle(pub(crate) *mut c_void);

impl Handle {
    pub(crate) const NULL: Self = Self(ptr::null_mut());
}

// SAFETY: CUDA's handles may be used from any thread. What it wants used by one at a time is in a mutex.
unsafe impl Send for Handle {}
// SAFETY: as for `Send`.
unsafe impl Sync for Handle {}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls a function of the driver, and turns its status into a `Result`. It is unsafe.
macro_rules! call {
    ($driver:ident.$function:ident($($argument:expr),*)) => {
        $driver.check(stringify!($function), ($driver.$function)($($argument),*))
    };
}
pub(crate) use call;
