//! From source to a function on a GPU.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::ptr;
use std::sync::{PoisonError, RwLock};

use cudarc::driver::sys::CUfunction;
use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};
use nd_core::{Result, bail, error};

use super::libraries::check_nvrtc;
use super::{Handle, driver};
use crate::Gpu;

/// With no fused multiply-add but those written out, every op rounds as it does on the CPU.
const OPTIONS: [&CStr; 3] =
    [c"--std=c++17", c"--fmad=false", c"--device-as-default-execution-space"];

struct Compilation(nvrtcProgram);

impl Drop for Compilation {
    fn drop(&mut self) {
        // SAFETY: the program is live, and this is its last use.
        unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}

fn check(status: nvrtcResult) -> Result<()> {
    status.result().map_err(|_| error!(Device, "NVRTC failed with {status:?}"))
}

impl Compilation {
    /// The log or the binary, by the pair of functions that gives it.
    fn output(
        &self,
        measure: unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult,
        copy: unsafe fn(nvrtcProgram, *mut std::ffi::c_char) -> nvrtcResult,
    ) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program is live, and the vector has the size that was asked for.
        unsafe {
            check(measure(self.0, &mut size))?;
            let mut bytes = vec![0u8; size];
            check(copy(self.0, bytes.as_mut_ptr().cast())).map(|()| bytes)
        }
    }
}

/// Machine code for one architecture, such as 90. Unlike PTX, it loads under a driver that is some
/// releases older than NVRTC.
pub fn compile(source: &str, architecture: u32) -> Result<Vec<u8>> {
    check_nvrtc()?;
    let text = |text: String| CString::new(text).map_err(|fault| error!(Value, "{fault}"));
    let (source, target) =
        (text(source.into())?, text(format!("--gpu-architecture=sm_{architecture}"))?);
    let options: Vec<_> = OPTIONS.iter().chain([&&*target]).map(|option| option.as_ptr()).collect();
    let (mut raw, none) = (ptr::null_mut(), ptr::null());
    // SAFETY: all are C strings that outlive the calls, and the options are as many as is said.
    let (program, status) = unsafe {
        check(sys::nvrtcCreateProgram(
            &mut raw,
            source.as_ptr(),
            c"nd4rs.cu".as_ptr(),
            0,
            none,
            none,
        ))?;
        (Compilation(raw), sys::nvrtcCompileProgram(raw, options.len() as i32, options.as_ptr()))
    };
    if status != nvrtcResult::NVRTC_SUCCESS {
        let log = program.output(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog)?;
        let log = String::from_utf8_lossy(&log);
        bail!(
            Device,
            "NVRTC cannot compile for sm_{architecture}: {}",
            log.trim_end_matches(['\0', '\n'])
        );
    }
    program.output(sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN)
}

/// The kernels that a GPU has loaded, for the life of the process.
#[derive(Default)]
pub(crate) struct Kernels(RwLock<HashMap<String, Handle<CUfunction>>>);

impl Kernels {
    /// `key` must tell `source` from every other.
    pub(crate) fn get(
        &self,
        gpu: &Gpu,
        key: &str,
        source: impl FnOnce() -> String,
    ) -> Result<CUfunction> {
        if let Some(function) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(key) {
            return Ok(function.0);
        }
        // Other threads go on launching while this one compiles.
        let binary = compile(&source(), gpu.context.architecture)?;
        let mut loaded = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(function) = loaded.get(key) {
            return Ok(function.0);
        }
        let (mut module, mut function) = (ptr::null_mut(), ptr::null_mut());
        gpu.context.enter()?;
        // SAFETY: the binary is NVRTC's, and each call writes to a local.
        unsafe {
            gpu.with_room(|| driver!(cuModuleLoadData(&mut module, binary.as_ptr().cast())))?;
            gpu.with_room(|| {
                driver!(cuModuleGetFunction(&mut function, module, c"kernel".as_ptr()))
            })?;
        }
        loaded.insert(key.into(), Handle(function));
        Ok(function)
    }
}
