//! From source to machine code.

use std::ffi::CString;
use std::path::Path;
use std::ptr;

use nd_core::{Result, bail, error};

use super::Handle;
use super::bindings::{Nvrtc, Status};
use super::libraries::Version;

fn check(status: Status) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(error!(Device, "NVRTC failed with status {status}")) }
}

pub(super) struct Compilation<'a>(&'a Nvrtc, Handle);

impl Drop for Compilation<'_> {
    fn drop(&mut self) {
        // SAFETY: the program is live, and this is its last use.
        unsafe { (self.0.nvrtcDestroyProgram)(&mut self.1) };
    }
}

impl Compilation<'_> {
    /// Unlike PTX, it loads under a driver that is some releases older than NVRTC.
    pub(super) fn machine_code(&self) -> Result<Vec<u8>> {
        self.output(self.0.nvrtcGetCUBINSize, self.0.nvrtcGetCUBIN)
    }

    pub(super) fn ptx(&self) -> Result<Vec<u8>> {
        self.output(self.0.nvrtcGetPTXSize, self.0.nvrtcGetPTX)
    }

    fn output(
        &self,
        measure: unsafe extern "system" fn(Handle, *mut usize) -> Status,
        copy: unsafe extern "system" fn(Handle, *mut u8) -> Status,
    ) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program is live, and the vector has the size that was asked for.
        unsafe {
            check(measure(self.1, &mut size))?;
            let mut bytes = vec![0u8; size];
            check(copy(self.1, bytes.as_mut_ptr())).map(|()| bytes)
        }
    }
}

impl Nvrtc {
    pub(super) fn version(&self) -> Version {
        let mut version = Version::default();
        // SAFETY: it writes to locals.
        unsafe { (self.nvrtcVersion)(&mut version.major, &mut version.minor) };
        version
    }

    pub(super) fn options(&self, architecture: u32) -> Vec<String> {
        // With no fused multiply-add but those written out, every op rounds as it does on the CPU.
        let fixed = ["--std=c++17", "--fmad=false", "--device-as-default-execution-space"];
        // A later NVRTC would keep a second copy of each kernel, in a cache of its own.
        let uncached = (self.version() >= Version { major: 12, minor: 9 }).then_some("--no-cache");
        let options = fixed.into_iter().chain(uncached).map(String::from);
        options.chain([format!("--gpu-architecture=sm_{architecture}")]).collect()
    }

    /// The architecture to compile for. Machine code also runs on the later GPUs of its generation.
    pub(super) fn target_for(&self, gpu: u32) -> Result<u32> {
        let mut count = 0;
        // SAFETY: the vector has the size that was asked for.
        let known = unsafe {
            check((self.nvrtcGetNumSupportedArchs)(&mut count))?;
            let mut known = vec![0; count as usize];
            check((self.nvrtcGetSupportedArchs)(known.as_mut_ptr())).map(|()| known)?
        };
        let fitting = known.into_iter().map(|it| it as u32).filter(|&it| it / 10 == gpu / 10);
        let target = fitting.filter(|&it| it <= gpu).max();
        target.ok_or_else(|| error!(Device, "it cannot compile for sm_{gpu}"))
    }

    pub(super) fn compile(&self, source: &str, architecture: u32) -> Result<Compilation<'_>> {
        let text = |text: String| CString::new(text).map_err(|fault| error!(Value, "{fault}"));
        let source = text(source.into())?;
        let options =
            self.options(architecture).into_iter().map(text).collect::<Result<Vec<_>>>()?;
        let options = Vec::from_iter(options.iter().map(|option| option.as_ptr()));
        let (mut raw, name, none) = (Handle::NULL, c"nd4rs.cu".as_ptr(), ptr::null());
        // SAFETY: all are C strings that outlive the calls, and the options are as many as is said.
        let (program, status) = unsafe {
            check((self.nvrtcCreateProgram)(&mut raw, source.as_ptr(), name, 0, none, none))?;
            let status = (self.nvrtcCompileProgram)(raw, options.len() as i32, options.as_ptr());
            (Compilation(self, raw), status)
        };
        if status != 0 {
            let log = program.output(self.nvrtcGetProgramLogSize, self.nvrtcGetProgramLog)?;
            let log = String::from_utf8_lossy(&log);
            let log = log.trim_end_matches(['\0', '\n']);
            bail!(Device, "NVRTC cannot compile for sm_{architecture}: {log}");
        }
        Ok(program)
    }
}

/// Machine code for one architecture, such as 90, by the NVRTC in this file. It needs no GPU.
pub fn compile(nvrtc: &Path, source: &str, architecture: u32) -> Result<Vec<u8>> {
    let nvrtc = Nvrtc::load(nvrtc.as_ref()).map_err(|fault| error!(Device, "{fault}"))?;
    nvrtc.compile(source, architecture)?.machine_code()
}
