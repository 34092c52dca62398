//! Looking for NVIDIA's libraries. cudarc panics on one that is missing, and on a missing function,
//! so each is checked before its first call.

use std::sync::OnceLock;

use nd_core::{Result, bail};

macro_rules! library {
    ($check:ident: $module:ident, $name:literal, $newest:literal, $remedy:literal) => {
        pub(crate) fn $check() -> Result<()> {
            use cudarc::$module::sys::{culib, is_culib_present};
            static FAULT: OnceLock<Option<&str>> = OnceLock::new();
            // SAFETY: loading NVIDIA's libraries has no conditions, and the symbol is not called.
            let fault = FAULT.get_or_init(|| unsafe {
                if !is_culib_present() {
                    return Some("was not found");
                }
                culib().get::<*const ()>($newest).is_err().then_some("is older than CUDA 12")
            });
            match fault {
                Some(fault) => bail!(Device, "{} {fault}; {}", $name, $remedy),
                None => Ok(()),
            }
        }
    };
}

// Each is asked for a function that came with CUDA 12.0.
library! {
    check_driver: driver, "NVIDIA's driver (libcuda)", "cuLibraryLoadData",
    "install release 525 or later"
}
library! {
    check_nvrtc: nvrtc, "NVRTC (libnvrtc)", "nvrtcGetLTOIR",
    "install the CUDA toolkit or PyPI's nvidia-cuda-nvrtc, and put its folder on the library path"
}
library! {
    check_cublas: cublas, "cuBLAS (libcublas)", "cublasGemmStridedBatchedEx_64",
    "install the CUDA toolkit or PyPI's nvidia-cublas, and put its folder on the library path"
}
