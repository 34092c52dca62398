//! What kernels need of the machine: threads, SIMD levels, scratch memory and streaming stores.
//! Nothing here knows an array.

pub(crate) mod parallel;
pub(crate) mod scratch;
pub(crate) mod simd;
pub(crate) mod stream;
