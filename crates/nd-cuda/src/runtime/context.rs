//! A GPU's context and its stream.

use std::ptr;

use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::{CUcontext, CUresult, CUstream, CUstream_flags};
use nd_core::{Result, bail, error};

use super::libraries::check_driver;
use super::{Handle, driver};

/// Volta, where `__grid_constant__` starts.
const OLDEST_ARCHITECTURE: u32 = 70;

#[inline]
pub(crate) fn check(function: &str, status: CUresult) -> Result<()> {
    use CUresult::*;
    let hint = match status {
        CUDA_SUCCESS => return Ok(()),
        CUDA_ERROR_OUT_OF_MEMORY => bail!(OutOfMemory, "{function}: the GPU is out of memory"),
        CUDA_ERROR_NO_DEVICE => bail!(Device, "NVIDIA's driver finds no GPU"),
        CUDA_ERROR_STUB_LIBRARY => "; the libcuda on the library path is the toolkit's stub",
        CUDA_ERROR_INVALID_IMAGE | CUDA_ERROR_NO_BINARY_FOR_GPU => {
            "; use an NVRTC that is no newer than the driver"
        }
        _ => "",
    };
    Err(error!(Device, "{function} failed with {status:?}{hint}"))
}

/// It lives as long as the process.
pub(crate) struct Context {
    raw: Handle<CUcontext>,
    stream: Handle<CUstream>,
    /// The compute capability as one number: 90 for 9.0.
    pub(crate) architecture: u32,
    pub(crate) memory_bytes: usize,
}

impl Context {
    /// Joins the GPU's primary context, which other libraries in the process share.
    pub(crate) fn open(ordinal: usize) -> Result<Self> {
        check_driver()?;
        let (mut count, mut device, mut major, mut minor, mut memory_bytes) = (0, 0, 0, 0, 0);
        let (mut raw, mut stream) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the driver is there, and each call writes to a local of the type that it names.
        unsafe {
            driver!(cuInit(0))?;
            driver!(cuDeviceGetCount(&mut count))?;
            if ordinal >= count as usize {
                bail!(Device, "there is no such GPU; the driver finds {count}");
            }
            driver!(cuDeviceGet(&mut device, ordinal as i32))?;
            driver!(cuDeviceGetAttribute(
                &mut major,
                CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                device
            ))?;
            driver!(cuDeviceGetAttribute(
                &mut minor,
                CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                device
            ))?;
            let architecture = (10 * major + minor) as u32;
            if architecture < OLDEST_ARCHITECTURE {
                bail!(Device, "its compute capability is {major}.{minor}, and 7.0 is needed");
            }
            driver!(cuDeviceTotalMem_v2(&mut memory_bytes, device))?;
            driver!(cuDevicePrimaryCtxRetain(&mut raw, device))?;
            driver!(cuCtxSetCurrent(raw))?;
            driver!(cuStreamCreate(&mut stream, CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?;
            Ok(Self { raw: Handle(raw), stream: Handle(stream), architecture, memory_bytes })
        }
    }

    /// Makes this the thread's context, as every call of CUDA needs, and returns its stream.
    #[inline]
    pub(crate) fn enter(&self) -> Result<CUstream> {
        // SAFETY: the context is never released.
        unsafe { driver!(cuCtxSetCurrent(self.raw.0)) }.map(|()| self.stream.0)
    }

    pub(crate) fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is never destroyed.
        unsafe { driver!(cuStreamSynchronize(self.enter()?)) }
    }
}
