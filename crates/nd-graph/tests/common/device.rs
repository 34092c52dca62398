//! Where the graphs run: on the CPU, unless `ND4RS_TEST_DEVICE` names a GPU.

use std::env;
use std::path::{Path, PathBuf};

use nd_core::{DType, Result};
use nd_graph::Program;
use nd_ops::{Device, NdArray};

/// A bundle for a machine with a GPU has the fixtures in another place.
pub fn fixtures() -> PathBuf {
    let committed = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures");
    env::var_os("ND4RS_FIXTURES").map_or(committed, PathBuf::from)
}

pub fn moved(program: Program) -> Result<Program> {
    program.to(env::var("ND4RS_TEST_DEVICE").map_or(Ok(Device::CPU), |name| name.parse())?)
}

/// The results of a run, fetched from the program's device.
pub fn results(program: &Program, inputs: &[NdArray]) -> Result<Vec<NdArray>> {
    let fetch = |result: NdArray| {
        assert!(result.device() == program.device() || result.dtype() == DType::Utf8);
        result.to(Device::CPU)
    };
    program.run(inputs)?.into_iter().map(fetch).collect()
}
