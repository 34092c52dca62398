//! Building the stand-ins for NVIDIA's libraries, and running a program on them.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;

use crate::{files, tools};

/// The releases of NVRTC and cuBLAS that are emulated, each in a folder such as `12.9`.
const TOOLKITS: [(u32, u32); 3] = [(12, 0), (12, 9), (13, 0)];

pub struct Emulator(pub PathBuf);

impl Emulator {
    pub fn build() -> Result<Self> {
        let folder = files::root().join("xtask/cuda");
        let mut names = files::below(&folder)?;
        names.retain(|name| name.extension().is_some_and(|it| it == "cpp" || it == "h"));
        let sources = names.iter().map(|name| fs::read(folder.join(name)));
        let inputs = sources.collect::<Result<Vec<_>, _>>()?.concat();
        let built = tools::install("cuda-emulator", &inputs, |out| {
            let compiler = |library: &str| {
                let mut command = Command::new("g++");
                command.current_dir(&folder).args(["-std=c++17", "-O1", "-shared", "-fPIC"]);
                command.args(["-Wall", "-Wextra", "-Werror", "-o"]).arg(out.join(library));
                command
            };
            let driver = "driver/libcuda.so.1";
            ["driver", "sources", "built"]
                .iter()
                .try_for_each(|it| fs::create_dir(out.join(it)))?;
            tools::run(compiler(driver).args([
                "driver.cpp",
                "threads.cpp",
                "-Wl,-soname,libcuda.so.1",
            ]))?;
            for (major, minor) in TOOLKITS {
                let toolkit = format!("{major}.{minor}");
                fs::create_dir(out.join(&toolkit))?;
                fs::write(out.join(&toolkit).join("builtins"), "")?;
                for name in ["nvrtc", "cublas"] {
                    let mut command = compiler(&format!("{toolkit}/lib{name}.so.{major}"));
                    command.arg(format!("-DVERSION={}", 1000 * major + 10 * minor));
                    command.arg(format!("{name}.cpp")).arg(out.join(driver));
                    tools::run(command.args((name == "cublas").then_some("-lopenblas")))?;
                }
            }
            Ok(fs::copy(folder.join("device.h"), out.join("device.h")).map(drop)?)
        })?;
        // A kernel that came from the cache would not leave its source for NVRTC.
        for name in ["sources", "cache"] {
            _ = fs::remove_dir_all(built.join(name));
        }
        fs::create_dir(built.join("sources"))?;
        Ok(Self(built))
    }

    /// The same command, with CUDA 13 and the first GPU as the device of the tests.
    pub fn around(&self, mut command: Command) -> Result<Command> {
        let libraries = env::join_paths(["driver", "13.0"].map(|name| self.0.join(name)))?;
        command.env("LD_LIBRARY_PATH", libraries).env("ND4RS_EMULATOR", &self.0);
        command.env("ND4RS_KERNEL_CACHE", self.0.join("cache"));
        command.env("ND4RS_TEST_DEVICE", "cuda:0").env("OPENBLAS_NUM_THREADS", "1");
        Ok(command)
    }
}
