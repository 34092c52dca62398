//! Finding NVIDIA's libraries, and choosing among the installed versions.

use std::error::Error as _;
use std::ffi::{OsStr, c_int};
use std::path::PathBuf;
use std::{env, fmt};

use nd_core::{ErrorKind, Result, bail, error};

use super::bindings::{Cublas, Driver, Nvrtc};
use super::call;
use super::context::Context;

/// The major versions of CUDA that we know, newest first.
const MAJORS: [c_int; 2] = [13, 12];
/// Turing, the oldest that CUDA 13 supports.
const OLDEST_FOR_13: u32 = 75;
const LIBRARY_PATH: &str = if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" };

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) struct Version {
    pub(crate) major: c_int,
    pub(crate) minor: c_int,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// The driver, and the newest CUDA that it runs.
pub(super) fn load_driver() -> Result<(Driver, Version)> {
    const ADVICE: &str = "install release 525 or later";
    let file = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
    let driver = Driver::load(file.as_ref()).map_err(|fault| {
        error!(Device, "NVIDIA's driver did not load ({}); {ADVICE}", cause(&fault))
    })?;
    let mut number = 0;
    // SAFETY: it writes to a local.
    unsafe { call!(driver.cuDriverGetVersion(&mut number)) }?;
    let version = Version { major: number / 1000, minor: number % 1000 / 10 };
    if version.major < 12 {
        bail!(Device, "NVIDIA's driver runs CUDA {version}, and 12 is needed; {ADVICE}");
    }
    Ok((driver, version))
}

/// What the system's loader said.
fn cause(fault: &libloading::Error) -> String {
    fault.source().map_or(fault.to_string(), ToString::to_string)
}

/// A library of the toolkit, of which a machine may have several versions.
pub(crate) trait Component: Sized {
    const NAME: &str;
    /// Its package on PyPI.
    const WHEEL: &str;
    /// Whether a process can hold two releases of one major version.
    const COEXISTS: bool;

    fn file(major: c_int, is_windows: bool) -> String;
    fn open(file: &OsStr) -> Result<(Self, Version), libloading::Error>;
}

impl Component for Nvrtc {
    const NAME: &str = "NVRTC";
    const WHEEL: &str = "nvidia-cuda-nvrtc";
    const COEXISTS: bool = true;

    fn file(major: c_int, is_windows: bool) -> String {
        if is_windows { format!("nvrtc64_{major}0_0.dll") } else { format!("libnvrtc.so.{major}") }
    }

    fn open(file: &OsStr) -> Result<(Self, Version), libloading::Error> {
        let nvrtc = Self::load(file)?;
        let version = nvrtc.version();
        Ok((nvrtc, version))
    }
}

impl Component for Cublas {
    const NAME: &str = "cuBLAS";
    const WHEEL: &str = "nvidia-cublas";
    /// The second would be bound to the first one's cuBLASLt.
    const COEXISTS: bool = false;

    fn file(major: c_int, is_windows: bool) -> String {
        if is_windows { format!("cublas64_{major}.dll") } else { format!("libcublas.so.{major}") }
    }

    fn open(file: &OsStr) -> Result<(Self, Version), libloading::Error> {
        let (cublas, mut version) = (Self::load(file)?, Version::default());
        // SAFETY: they write to locals.
        unsafe {
            (cublas.cublasGetProperty)(super::bindings::MAJOR_VERSION, &mut version.major);
            (cublas.cublasGetProperty)(super::bindings::MINOR_VERSION, &mut version.minor);
        }
        Ok((cublas, version))
    }
}

/// The files to try. A bare name finds only the first of its kind, so the others on the library path
/// follow it. Versions that are too new for the driver come last, to be named in the error.
fn candidates<C: Component>(driver: Version) -> Vec<PathBuf> {
    let mut majors = MAJORS;
    majors.sort_by_key(|&major| major > driver.major);
    let folders = env::var_os(LIBRARY_PATH).unwrap_or_default();
    let mut files = Vec::new();
    for name in majors.map(|major| C::file(major, cfg!(windows))) {
        let found = env::split_paths(&folders).map(|folder| folder.join(&name));
        files.push(PathBuf::from(&name));
        files.extend(found.filter(|path| path.is_absolute() && path.is_file()));
    }
    files
}

/// What `prove` makes of the first installed version that works with this driver and GPU.
pub(crate) fn choose<C: Component, T>(
    context: &Context,
    mut prove: impl FnMut(C) -> Result<T>,
) -> Result<T> {
    let (files, mut faults) = (candidates::<C>(context.version), Vec::new());
    let mut loaded = None;
    for file in &files {
        if !C::COEXISTS && loaded == file.file_name() {
            continue;
        }
        let fault = match C::open(file.as_ref()).inspect(|_| loaded = file.file_name()) {
            Err(fault) if file.is_absolute() => format!("one did not load ({})", cause(&fault)),
            Err(_) => continue,
            Ok((_, version)) if version.major > context.version.major => {
                format!("{version} needs a driver for CUDA {}", version.major)
            }
            Ok((library, version)) => match prove(library) {
                Err(fault) if fault.kind() != ErrorKind::OutOfMemory => {
                    format!("{version} fails ({fault})")
                }
                result => return result,
            },
        };
        if !faults.contains(&fault) {
            faults.push(fault);
        }
    }
    if faults.is_empty() {
        let names = MAJORS.map(|major| C::file(major, cfg!(windows)));
        faults.push(format!("neither {} was found", names.join(" nor ")));
    }
    let Context { version, architecture, .. } = *context;
    let suffix = if version.major >= 13 && architecture >= OLDEST_FOR_13 { "<14" } else { "-cu12" };
    bail!(
        Device,
        "no {} suits a GPU of compute capability {}.{} under a driver for CUDA {version}: {}. \
         Run `pip install -U \"{}{suffix}\"`, and put the folder of its library first on {LIBRARY_PATH}",
        C::NAME,
        architecture / 10,
        architecture % 10,
        faults.join(", and "),
        C::WHEEL
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These are the files in NVIDIA's wheels for Windows.
    #[test]
    fn windows_has_its_own_names() {
        let names = |major| [Nvrtc::file(major, true), Cublas::file(major, true)];
        assert_eq!(names(12), ["nvrtc64_120_0.dll", "cublas64_12.dll"]);
        assert_eq!(names(13), ["nvrtc64_130_0.dll", "cublas64_13.dll"]);
    }
}
