//! The kernels that a GPU has loaded, and launching one.

use std::collections::HashMap;
use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::{PoisonError, RwLock};

use nd_core::Result;

use super::bindings::*;
use super::cache::Cache;
use super::context::Context;
use super::libraries::choose;
use super::{Handle, call};
use crate::Gpu;

const PROBE: &str = r#"
#define ENTRY nd4rs_probe
struct Args { long long word; };
extern "C" __global__ void ENTRY(const __grid_constant__ Args) {}
"#;

pub(crate) struct Kernels {
    nvrtc: Nvrtc,
    /// The architecture that it compiles for.
    target: u32,
    cache: Option<Cache>,
    /// They stay for the life of the process.
    loaded: RwLock<HashMap<String, Handle>>,
}

impl Kernels {
    /// Takes the first NVRTC whose code runs on this GPU.
    pub(crate) fn open(context: &Context) -> Result<Self> {
        choose(context, |nvrtc: Nvrtc| {
            let target = nvrtc.target_for(context.architecture)?;
            let probe = nvrtc.compile(PROBE, target)?;
            context.run_once(&probe.machine_code()?, "nd4rs_probe")?;
            // NVRTC tells its exact build only at the top of the PTX that it writes.
            let setting = format!("{} {:?}", nvrtc.version(), nvrtc.options(target));
            let cache = Cache::open(&[&probe.ptx()?, setting.as_bytes()]);
            drop(probe);
            Ok(Self { nvrtc, target, cache, loaded: RwLock::default() })
        })
    }

    /// `key` must tell `source` from every other.
    pub(crate) fn get(
        &self,
        gpu: &Gpu,
        key: &str,
        entry: &str,
        source: impl FnOnce() -> String,
    ) -> Result<Handle> {
        if let Some(&function) = self.loaded.read().unwrap_or_else(PoisonError::into_inner).get(key)
        {
            return Ok(function);
        }
        // Other threads go on launching meanwhile. If two load one kernel, one copy stays unused.
        let source = source();
        let compile = || self.nvrtc.compile(&source, self.target)?.machine_code();
        let binary = match &self.cache {
            Some(cache) => cache.get_or_make(&source, compile)?,
            None => compile()?,
        };
        let module = gpu.with_room(|| gpu.context.load(&binary))?;
        let function = gpu.with_room(|| gpu.context.function(module, entry))?;
        let mut loaded = self.loaded.write().unwrap_or_else(PoisonError::into_inner);
        Ok(*loaded.entry(key.into()).or_insert(function))
    }
}

impl Context {
    fn load(&self, binary: &[u8]) -> Result<Handle> {
        let (driver, mut module) = (self.enter()?, Handle::NULL);
        // SAFETY: the binary is NVRTC's, and the call writes to a local.
        unsafe { call!(driver.cuModuleLoadData(&mut module, binary.as_ptr())) }.map(|()| module)
    }

    fn function(&self, module: Handle, entry: &str) -> Result<Handle> {
        let entry = CString::new(entry).expect("our names have no NUL");
        let (driver, mut function, name) = (self.enter()?, Handle::NULL, entry.as_ptr());
        // SAFETY: the module is loaded, and the call writes to a local.
        unsafe { call!(driver.cuModuleGetFunction(&mut function, module, name)) }.map(|()| function)
    }

    fn run_once(&self, binary: &[u8], entry: &str) -> Result<()> {
        let (driver, module) = (self.enter()?, self.load(binary)?);
        let launched = self.function(module, entry).and_then(|it| self.launch(it, 1, 1, &mut [0]));
        let result = launched.and_then(|()| self.synchronize());
        // SAFETY: the kernel has ended, if it started.
        result.and(unsafe { call!(driver.cuModuleUnload(module)) })
    }

    /// The `words` are the fields of the kernel's one argument.
    pub(crate) fn launch(
        &self,
        function: Handle,
        blocks: u32,
        threads: u32,
        words: &mut [u64],
    ) -> Result<()> {
        let mut size = size_of_val(words);
        let mut extra: [*mut c_void; 5] = [
            ptr::without_provenance_mut(CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT as usize),
            words.as_mut_ptr().cast(),
            ptr::without_provenance_mut(CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT as usize),
            (&raw mut size).cast(),
            ptr::null_mut(),
        ];
        let (driver, stream, none) = (self.enter()?, self.stream, ptr::null_mut());
        let extra = extra.as_mut_ptr();
        // SAFETY: the driver copies the words before it returns. The kernel touches only device
        // memory, which this processor never follows a pointer into.
        unsafe {
            call!(
                driver
                    .cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, none, extra)
            )
        }
    }
}
