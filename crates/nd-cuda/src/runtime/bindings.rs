//! The functions and constants of NVIDIA's libraries that we use.
//!
//! They are declared here, and only checked against cudarc's by the tests. As a dependency, cudarc
//! needs features that name one version of CUDA and one way to link it, and a program in which
//! another crate names others does not build.

#![allow(non_snake_case)]

use std::ffi::{OsStr, c_char, c_int, c_uint, c_void};
use std::mem::ManuallyDrop;

use super::Handle;

/// 0 is success in all three libraries.
pub(crate) type Status = c_int;
/// An `f32` or an `f64`, as the routine's name says.
pub(crate) type Float = c_void;

/// A struct of a library's functions. Those that differ only in their floats share a line.
macro_rules! library {
    ($name:ident, $module:ident: $($($function:ident)|+: $parameters:tt -> $result:ty;)+) => {
        pub(crate) struct $name {
            $($(pub(crate) $function: unsafe extern "system" fn $parameters -> $result,)+)+
        }

        impl $name {
            /// The library is never unloaded, since NVIDIA's leave work for the end of the process.
            pub(crate) fn load(file: &OsStr) -> Result<Self, libloading::Error> {
                // SAFETY: loading NVIDIA's libraries has no conditions, and the types are their headers'.
                unsafe {
                    let library = ManuallyDrop::new(libloading::Library::new(file)?);
                    Ok(Self { $($($function: *library.get(stringify!($function))?,)+)+ })
                }
            }
        }

        $($(#[cfg(test)] same_signature!($module, $function $parameters -> $result);)+)+
    };
}

/// Compiles only if each argument and the result are as wide as in cudarc's function.
#[cfg(test)]
macro_rules! same_signature {
    ($module:ident, $function:ident($($argument:ident: $type:ty),*) -> $result:ty) => {
        #[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks)]
        const _: unsafe fn($($type),*) -> $result = |$($argument),*| unsafe {
            std::mem::transmute(cudarc::$module::sys::$function($(std::mem::transmute($argument)),*))
        };
    };
}

macro_rules! constants {
    ($($module:ident $($kind:ident)?: $($name:ident = $value:literal),+;)+) => {
        $($(pub(crate) const $name: c_int = $value;)+)+

        #[test]
        fn the_constants_are_cudarcs() {$({
            use cudarc::$module::sys$(::$kind)? as theirs;
            $(assert_eq!(theirs::$name as c_int, self::$name, stringify!($name));)+
        })+}
    };
}

library! { Driver, driver:
    cuInit: (flags: c_uint) -> Status;
    cuDriverGetVersion: (version: *mut c_int) -> Status;
    cuGetErrorName: (status: Status, name: *mut *const c_char) -> Status;
    cuDeviceGetCount: (count: *mut c_int) -> Status;
    cuDeviceGet: (device: *mut c_int, ordinal: c_int) -> Status;
    cuDeviceGetAttribute: (value: *mut c_int, attribute: c_int, device: c_int) -> Status;
    cuDeviceTotalMem_v2: (bytes: *mut usize, device: c_int) -> Status;
    cuDevicePrimaryCtxRetain: (context: *mut Handle, device: c_int) -> Status;
    cuDevicePrimaryCtxRelease_v2: (device: c_int) -> Status;
    cuCtxPushCurrent_v2: (context: Handle) -> Status;
    cuCtxPopCurrent_v2: (context: *mut Handle) -> Status;
    cuThreadExchangeStreamCaptureMode: (mode: *mut c_int) -> Status;
    cuStreamCreate: (stream: *mut Handle, flags: c_int) -> Status;
    cuStreamSynchronize | cuStreamDestroy_v2: (stream: Handle) -> Status;
    cuEventCreate: (event: *mut Handle, flags: c_int) -> Status;
    cuEventRecord: (event: Handle, stream: Handle) -> Status;
    cuEventSynchronize: (event: Handle) -> Status;
    cuMemAlloc_v2: (address: *mut u64, bytes: usize) -> Status;
    cuMemFree_v2: (address: u64) -> Status;
    cuMemHostAlloc: (memory: *mut Handle, bytes: usize, flags: c_uint) -> Status;
    cuMemcpyHtoDAsync_v2: (to: u64, from: *const u8, bytes: usize, stream: Handle) -> Status;
    cuMemcpyDtoHAsync_v2: (to: *mut u8, from: u64, bytes: usize, stream: Handle) -> Status;
    cuModuleLoadData: (module: *mut Handle, binary: *const u8) -> Status;
    cuModuleUnload: (module: Handle) -> Status;
    cuModuleGetFunction: (function: *mut Handle, module: Handle, name: *const c_char) -> Status;
    cuLaunchKernel: (
        function: Handle, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
        block_z: c_uint, shared_bytes: c_uint, stream: Handle, parameters: *mut *mut c_void, extra: *mut *mut c_void
    ) -> Status;
}

library! { Nvrtc, nvrtc:
    nvrtcVersion: (major: *mut c_int, minor: *mut c_int) -> Status;
    nvrtcGetNumSupportedArchs | nvrtcGetSupportedArchs: (values: *mut c_int) -> Status;
    nvrtcCreateProgram: (
        program: *mut Handle, source: *const c_char, name: *const c_char, header_count: c_int,
        headers: *const *const c_char, header_names: *const *const c_char
    ) -> Status;
    nvrtcCompileProgram: (program: Handle, count: c_int, options: *const *const c_char) -> Status;
    nvrtcDestroyProgram: (program: *mut Handle) -> Status;
    nvrtcGetProgramLogSize | nvrtcGetPTXSize | nvrtcGetCUBINSize: (program: Handle, size: *mut usize) -> Status;
    nvrtcGetProgramLog | nvrtcGetPTX | nvrtcGetCUBIN: (program: Handle, bytes: *mut u8) -> Status;
}

library! { Cublas, cublas:
    cublasGetProperty: (property: c_int, value: *mut c_int) -> Status;
    cublasGetStatusName: (status: Status) -> *const c_char;
    cublasCreate_v2: (handle: *mut Handle) -> Status;
    cublasDestroy_v2: (handle: Handle) -> Status;
    cublasSetStream_v2: (handle: Handle, stream: Handle) -> Status;
    cublasSetMathMode: (handle: Handle, mode: c_int) -> Status;
    cublasSasum_v2_64 | cublasDasum_v2_64 | cublasSnrm2_v2_64 | cublasDnrm2_v2_64: (
        handle: Handle, n: i64, x: *const Float, x_step: i64, result: *mut Float
    ) -> Status;
    cublasSdot_v2_64 | cublasDdot_v2_64: (
        handle: Handle, n: i64, x: *const Float, x_step: i64, y: *const Float, y_step: i64, result: *mut Float
    ) -> Status;
    cublasSscal_v2_64 | cublasDscal_v2_64: (handle: Handle, n: i64, alpha: *const Float, x: *mut Float, x_step: i64) -> Status;
    cublasSaxpy_v2_64 | cublasDaxpy_v2_64: (
        handle: Handle, n: i64, alpha: *const Float, x: *const Float, x_step: i64, y: *mut Float, y_step: i64
    ) -> Status;
    cublasSrotm_v2_64 | cublasDrotm_v2_64: (
        handle: Handle, n: i64, x: *mut Float, x_step: i64, y: *mut Float, y_step: i64, parameters: *const Float
    ) -> Status;
    cublasSgemv_v2_64 | cublasDgemv_v2_64: (
        handle: Handle, operation: c_int, m: i64, n: i64, alpha: *const Float, a: *const Float, a_leading: i64,
        x: *const Float, x_step: i64, beta: *const Float, y: *mut Float, y_step: i64
    ) -> Status;
    cublasSsymm_v2_64 | cublasDsymm_v2_64: (
        handle: Handle, side: c_int, fill: c_int, m: i64, n: i64, alpha: *const Float, a: *const Float,
        a_leading: i64, b: *const Float, b_leading: i64, beta: *const Float, c: *mut Float, c_leading: i64
    ) -> Status;
    cublasSsyrk_v2_64 | cublasDsyrk_v2_64: (
        handle: Handle, fill: c_int, operation: c_int, n: i64, k: i64, alpha: *const Float, a: *const Float,
        a_leading: i64, beta: *const Float, c: *mut Float, c_leading: i64
    ) -> Status;
    cublasSsyr2k_v2_64 | cublasDsyr2k_v2_64: (
        handle: Handle, fill: c_int, operation: c_int, n: i64, k: i64, alpha: *const Float, a: *const Float,
        a_leading: i64, b: *const Float, b_leading: i64, beta: *const Float, c: *mut Float, c_leading: i64
    ) -> Status;
    cublasStrsm_v2_64 | cublasDtrsm_v2_64: (
        handle: Handle, side: c_int, fill: c_int, operation: c_int, diagonal: c_int, m: i64, n: i64,
        alpha: *const Float, a: *const Float, a_leading: i64, b: *mut Float, b_leading: i64
    ) -> Status;
    cublasStrmm_v2_64 | cublasDtrmm_v2_64: (
        handle: Handle, side: c_int, fill: c_int, operation: c_int, diagonal: c_int, m: i64, n: i64,
        alpha: *const Float, a: *const Float, a_leading: i64, b: *const Float, b_leading: i64, c: *mut Float,
        c_leading: i64
    ) -> Status;
    cublasGemmStridedBatchedEx_64: (
        handle: Handle, a_operation: c_int, b_operation: c_int, m: i64, n: i64, k: i64, alpha: *const Float,
        a: *const c_void, a_type: c_int, a_leading: i64, a_step: i64,
        b: *const c_void, b_type: c_int, b_leading: i64, b_step: i64, beta: *const Float,
        c: *mut c_void, c_type: c_int, c_leading: i64, c_step: i64, count: i64, arithmetic: c_int, algorithm: c_int
    ) -> Status;
}

constants! {
    driver: CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT = 1, CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT = 2;
    driver CUresult: CUDA_ERROR_OUT_OF_MEMORY = 2, CUDA_ERROR_STUB_LIBRARY = 34, CUDA_ERROR_NO_DEVICE = 100;
    driver CUdevice_attribute:
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76;
    driver CUstream_flags: CU_STREAM_NON_BLOCKING = 1;
    driver CUstreamCaptureMode: CU_STREAM_CAPTURE_MODE_RELAXED = 2;
    driver CUevent_flags: CU_EVENT_DISABLE_TIMING = 2;
    cublas libraryPropertyType: MAJOR_VERSION = 0, MINOR_VERSION = 1;
    cublas cublasStatus_t: CUBLAS_STATUS_ALLOC_FAILED = 3;
    cublas cublasMath_t: CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16;
    cublas cublasOperation_t: CUBLAS_OP_N = 0, CUBLAS_OP_T = 1;
    cublas cublasFillMode_t: CUBLAS_FILL_MODE_LOWER = 0, CUBLAS_FILL_MODE_UPPER = 1;
    cublas cublasSideMode_t: CUBLAS_SIDE_LEFT = 0, CUBLAS_SIDE_RIGHT = 1;
    cublas cublasDiagType_t: CUBLAS_DIAG_NON_UNIT = 0, CUBLAS_DIAG_UNIT = 1;
    cublas cudaDataType_t: CUDA_R_32F = 0, CUDA_R_64F = 1, CUDA_R_16F = 2, CUDA_R_16BF = 14;
    cublas cublasComputeType_t: CUBLAS_COMPUTE_32F = 68, CUBLAS_COMPUTE_64F = 70, CUBLAS_COMPUTE_32F_FAST_TF32 = 77;
    cublas cublasGemmAlgo_t: CUBLAS_GEMM_DEFAULT = -1;
}
