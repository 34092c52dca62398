//! A GPU's context and its stream.

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr;

use nd_core::{Error, Result, bail, error};

use super::bindings::*;
use super::libraries::{Version, load_driver};
use super::{Handle, call};

/// Volta, where `__grid_constant__` starts.
const OLDEST_ARCHITECTURE: u32 = 70;

impl Driver {
    #[inline]
    pub(crate) fn check(&self, function: &str, status: Status) -> Result<()> {
        if status == 0 { Ok(()) } else { Err(self.error(function, status)) }
    }

    #[cold]
    fn error(&self, function: &str, status: Status) -> Error {
        let mut name = ptr::null();
        // SAFETY: on success the name is a static C string.
        let name = unsafe {
            ((self.cuGetErrorName)(status, &mut name) == 0).then(|| CStr::from_ptr(name))
        };
        match (status, name) {
            (CUDA_ERROR_OUT_OF_MEMORY, _) => {
                error!(OutOfMemory, "{function}: the GPU is out of memory")
            }
            (CUDA_ERROR_NO_DEVICE, _) => error!(Device, "NVIDIA's driver finds no GPU"),
            (CUDA_ERROR_STUB_LIBRARY, _) => {
                error!(Device, "the driver on the library path is the toolkit's stub")
            }
            (_, Some(name)) => error!(Device, "{function} failed with {}", name.to_string_lossy()),
            (_, None) => error!(Device, "{function} failed with status {status}"),
        }
    }
}

/// A GPU's primary context, which other libraries in the process share.
pub(crate) struct Context {
    driver: Driver,
    device: c_int,
    raw: Handle,
    pub(crate) stream: Handle,
    /// The newest CUDA that the driver runs.
    pub(crate) version: Version,
    /// The compute capability as one number: 90 for 9.0.
    pub(crate) architecture: u32,
    pub(crate) memory_bytes: usize,
}

/// The driver, with our context current on this thread. Dropping it brings back the one before, which
/// may be that of a host program on another GPU.
pub(crate) struct Entered<'a>(&'a Driver, PhantomData<*mut ()>);

impl Context {
    pub(crate) fn open(ordinal: usize) -> Result<Self> {
        let (driver, version) = load_driver()?;
        let (mut count, mut device, mut memory_bytes, mut raw) = (0, 0, 0, Handle::NULL);
        // SAFETY: each call writes to a local of the type that it names.
        unsafe {
            call!(driver.cuInit(0))?;
            call!(driver.cuDeviceGetCount(&mut count))?;
            if ordinal >= count as usize {
                bail!(Device, "there is no such GPU; the driver finds {count}");
            }
            call!(driver.cuDeviceGet(&mut device, ordinal as c_int))?;
            let attribute = |which| {
                let mut value = 0;
                call!(driver.cuDeviceGetAttribute(&mut value, which, device)).map(|()| value as u32)
            };
            let major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
            let minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
            let (architecture, mut stream) = (10 * major + minor, Handle::NULL);
            if architecture < OLDEST_ARCHITECTURE {
                bail!(Device, "its compute capability is {major}.{minor}, and 7.0 is needed");
            }
            call!(driver.cuDeviceTotalMem_v2(&mut memory_bytes, device))?;
            call!(driver.cuDevicePrimaryCtxRetain(&mut raw, device))?;
            let mut context =
                Self { driver, device, raw, stream, version, architecture, memory_bytes };
            let driver = context.enter()?;
            call!(driver.cuStreamCreate(&mut stream, CU_STREAM_NON_BLOCKING))?;
            drop(driver);
            context.stream = stream;
            Ok(context)
        }
    }

    /// Every other call of the driver or of cuBLAS needs this.
    #[inline]
    pub(crate) fn enter(&self) -> Result<Entered<'_>> {
        let driver = &self.driver;
        // SAFETY: the context is held until `self` is dropped.
        unsafe { call!(driver.cuCtxPushCurrent_v2(self.raw)) }
            .map(|()| Entered(driver, PhantomData))
    }

    pub(crate) fn synchronize(&self) -> Result<()> {
        let driver = self.enter()?;
        // SAFETY: the stream lives as long as `self`.
        unsafe { call!(driver.cuStreamSynchronize(self.stream)) }
    }
}

/// Only a GPU that fails to open is dropped. A context takes hundreds of megabytes there.
impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this is the last use of the stream and of the context.
        unsafe {
            if let Some(driver) = self.enter().ok().filter(|_| !self.stream.0.is_null()) {
                (driver.cuStreamDestroy_v2)(self.stream);
            }
            (self.driver.cuDevicePrimaryCtxRelease_v2)(self.device);
        }
    }
}

impl Deref for Entered<'_> {
    type Target = Driver;

    fn deref(&self) -> &Driver {
        self.0
    }
}

impl Drop for Entered<'_> {
    #[inline]
    fn drop(&mut self) {
        let mut ours = Handle::NULL;
        // SAFETY: this thread pushed the context, since the guard cannot leave it.
        unsafe { (self.cuCtxPopCurrent_v2)(&mut ours) };
    }
}
