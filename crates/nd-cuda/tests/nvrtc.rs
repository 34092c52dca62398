//! NVIDIA's own compiler takes every kernel that the tests have run.

use std::path::PathBuf;
use std::{env, fs};

use rayon::prelude::*;

#[test]
#[ignore = "needs NVRTC and the recorded sources; `cargo xtask cuda` runs it"]
fn every_recorded_kernel_compiles() {
    let [folder, nvrtc, architecture] = ["KERNEL_SOURCES", "NVRTC", "ARCHITECTURE"]
        .map(|name| env::var(format!("ND4RS_{name}")).expect(name));
    let paths: Vec<PathBuf> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    paths.par_iter().for_each(|path| {
        let source = fs::read_to_string(path).unwrap();
        let binary = nd_cuda::compile(nvrtc.as_ref(), &source, architecture.parse().unwrap());
        let binary = binary.unwrap_or_else(|fault| panic!("{}: {fault}", path.display()));
        assert!(binary.starts_with(b"\x7fELF"), "{} gave no cubin", path.display());
    });
    println!("{nvrtc} compiles {} kernels for sm_{architecture}", paths.len());
}
