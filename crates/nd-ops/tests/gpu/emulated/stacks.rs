//! Drivers, libraries and GPUs that do or do not fit each other. Each stack needs a process of its own.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use nd_core::{ErrorKind, Result};
use nd_ops::{Device, array};

/// What a program that follows the manual does. The other tests start it, and read what it prints.
#[test]
#[ignore = "needs the emulator"]
fn a_program_works_on_whatever_device_opens() -> Result<()> {
    let _turn = crate::turn();
    let device = Device::cuda(0).unwrap_or_else(|error| {
        assert!(matches!(error.kind(), ErrorKind::Device | ErrorKind::OutOfMemory));
        println!("{error}");
        Device::CPU
    });
    let x = array![[1.0f32, 2.0], [3.0, 4.0]].to(device)?;
    assert_eq!((x.matmul(&x)? + 1).to_vec::<f32>()?, [8.0, 11.0, 16.0, 23.0]);
    println!("ran on {device}");
    Ok(())
}

fn emulator() -> PathBuf {
    env::var_os("ND4RS_EMULATOR").expect("`cargo xtask cuda` sets it").into()
}

/// Runs that program with a `driver` for this CUDA, on this `gpu`, with these folders of libraries.
/// Gives what it printed, and then the emulator's log.
fn run_with(driver: u32, gpu: u32, folders: &[&Path], set: impl FnOnce(&mut Command)) -> String {
    let log = tempfile::NamedTempFile::new().unwrap();
    let folders = folders
        .iter()
        .chain([&Path::new("driver")])
        .map(|it| emulator().join(it))
        .collect::<Vec<_>>();
    let mut program = Command::new(env::current_exe().unwrap());
    program.args(["--ignored", "--nocapture", "a_program_works_on_whatever_device_opens"]);
    program.env("LD_LIBRARY_PATH", env::join_paths(folders).unwrap());
    program
        .env("ND4RS_EMULATED_DRIVER", driver.to_string())
        .env("ND4RS_EMULATED_GPU", gpu.to_string());
    set(program.env("ND4RS_EMULATOR_LOG", log.path()).env("ND4RS_KERNEL_CACHE", "off"));
    let output = program.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap() + &fs::read_to_string(log).unwrap()
}

fn run(driver: u32, gpu: u32, toolkits: &[&str]) -> String {
    run_with(driver, gpu, &Vec::from_iter(toolkits.iter().map(Path::new)), |_| ())
}

/// A folder with only these files of the emulated toolkits.
fn holding(files: &[&str]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in files.iter().map(|file| emulator().join(file)) {
        fs::copy(&file, folder.path().join(file.file_name().unwrap())).unwrap();
    }
    folder
}

#[track_caller]
fn assert_says(output: &str, phrases: &[&str]) {
    phrases
        .iter()
        .for_each(|phrase| assert!(output.contains(phrase), "no {phrase:?} in:\n{output}"));
}

#[test]
#[ignore = "needs the emulator"]
fn the_version_that_fits_is_chosen() {
    let old = holding(&["12.0/libnvrtc.so.12", "12.0/builtins"]);
    for (driver, gpu, toolkits, version, target) in [
        (13000, 90, &["12.9", "13.0"][..], 13000, 90),
        (12040, 90, &["13.0", "12.9"], 12090, 90),
        // CUDA 13 has dropped Volta.
        (13000, 70, &["13.0", "12.0"], 12000, 70),
        // The first NVRTC on the path is older than Blackwell.
        (12080, 120, &[old.path().to_str().unwrap(), "12.9"], 12090, 120),
        // Code for 8.7 runs on 8.8.
        (12080, 88, &["12.9"], 12090, 87),
    ] {
        let (compiler, blas) =
            (format!("compile map with {version} for {target}"), format!("start cuBLAS {version}"));
        assert_says(&run(driver, gpu, toolkits), &["ran on cuda:0", &compiler, &blas]);
    }
}

#[test]
#[ignore = "needs the emulator"]
fn a_stack_that_cannot_work_is_refused_with_its_versions_and_the_right_wheel() {
    let refuses = |output: String, phrases: &[&str]| {
        assert_says(&output, phrases);
        assert_says(&output, &["ran on cpu", "release with 0 bytes"]);
    };
    let (old, new) = ("\"nvidia-cuda-nvrtc-cu12\"", "\"nvidia-cuda-nvrtc<14\"");
    refuses(run(12040, 90, &["13.0"]), &["for CUDA 12.4", "13.0 needs a driver for CUDA 13", old]);
    refuses(run(13000, 70, &["13.0"]), &["capability 7.0", "13.0 fails", "sm_70", old]);
    refuses(run(13000, 120, &["12.0"]), &["capability 12.0", "12.0 fails", "sm_120", new]);
    refuses(run(13000, 90, &[]), &["neither libnvrtc.so.13 nor libnvrtc.so.12", new]);

    let with = |driver, gpu, files| run_with(driver, gpu, &[holding(files).path()], |_| ());
    refuses(with(13000, 90, &["13.0/libnvrtc.so.13"]), &["13.0 fails", "libnvrtc-builtins"]);
    refuses(
        with(13000, 90, &["13.0/libnvrtc.so.13", "13.0/builtins"]),
        &["no cuBLAS", "\"nvidia-cublas<14\""],
    );
    let mixed = &["12.9/libnvrtc.so.12", "12.9/builtins", "13.0/libcublas.so.13"];
    refuses(with(12040, 90, mixed), &["no cuBLAS", "13.0 needs a driver", "nvidia-cublas-cu12"]);
    refuses(with(13000, 70, mixed), &["no cuBLAS", "ARCH_MISMATCH", "nvidia-cublas-cu12"]);

    // A process cannot hold two releases of cuBLAS 12.
    refuses(run(12080, 120, &["12.0", "12.9"]), &["no cuBLAS", "12.0 fails", "first on"]);
    let full = |program: &mut Command| _ = program.env("ND4RS_EMULATED_MIB", "1");
    refuses(run_with(13000, 90, &["13.0".as_ref()], full), &["the GPU is out of memory"]);

    assert_says(&run(11080, 90, &["12.0"]), &["runs CUDA 11.8", "525", "ran on cpu"]);
    assert_says(&run(12040, 61, &["12.0"]), &["capability is 6.1", "ran on cpu"]);
}

#[test]
#[ignore = "needs the emulator"]
fn a_file_that_is_no_library_is_passed_over_or_named() {
    let broken = tempfile::tempdir().unwrap();
    fs::write(broken.path().join("libnvrtc.so.13"), "cut short").unwrap();
    assert_says(
        &run_with(13000, 90, &[broken.path(), "13.0".as_ref()], |_| ()),
        &["ran on cuda:0"],
    );
    assert_says(&run_with(13000, 90, &[broken.path()], |_| ()), &["did not load", "too short"]);
}

#[test]
#[ignore = "needs the emulator"]
fn a_second_process_finds_the_kernels_of_the_same_compiler_and_gpu() {
    let home = tempfile::tempdir().unwrap();
    let compiles = |gpu, toolkit: &str| {
        let output = run_with(13000, gpu, &[toolkit.as_ref()], |program| {
            program
                .env_remove("ND4RS_KERNEL_CACHE")
                .env_remove("XDG_CACHE_HOME")
                .env("HOME", home.path());
        });
        assert_says(&output, &["ran on cuda:0"]);
        output.contains("compile map")
    };
    assert!(compiles(90, "13.0") && !compiles(90, "13.0"));
    assert!(compiles(80, "13.0") && compiles(90, "12.9") && !compiles(90, "13.0"));
    for entry in fs::read_dir(home.path().join(".cache/nd4rs")).unwrap() {
        fs::write(entry.unwrap().path(), [7; 100]).unwrap();
    }
    assert!(compiles(90, "13.0") && !compiles(90, "13.0"));

    let unwritable =
        |program: &mut Command| _ = program.env("ND4RS_KERNEL_CACHE", "/dev/null/cache");
    assert_says(&run_with(13000, 90, &["13.0".as_ref()], unwritable), &["ran on cuda:0"]);
}
