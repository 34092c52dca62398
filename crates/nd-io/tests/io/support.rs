//! Small arrays, their bytes, and tests that need a process of their own.

use nd_buffer::{Buffer, HostArray};
use nd_core::{Element, IntoShape, Order};
use nd_io::{Format, Reader, Writer};

use crate::manifest;

pub fn array<T: Element>(values: impl IntoIterator<Item = T>, shape: impl IntoShape) -> HostArray {
    HostArray::from_buffer(Buffer::from_vec(values.into_iter().collect()), shape, Order::C).unwrap()
}

/// 1, 2, 3 and so on, as f32.
pub fn counting(shape: &[usize]) -> HostArray {
    array((1..=shape.iter().product()).map(|value: usize| value as f32), shape)
}

#[track_caller]
pub fn written(format: Format, write: impl FnOnce(Writer) -> nd_core::Result<()>) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(Writer::new(&mut bytes, format)).unwrap();
    bytes
}

#[track_caller]
pub fn bytes_of(array: &HostArray, format: Format) -> Vec<u8> {
    written(format, |writer| writer.array(array))
}

pub fn reader(bytes: &[u8]) -> Reader<'_> {
    Reader::new(bytes)
}

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(manifest::path(name)).unwrap()
}

pub fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}

/// `bytes` with `patch` written over them from `at` on.
pub fn patched(mut bytes: Vec<u8>, at: usize, patch: impl AsRef<[u8]>) -> Vec<u8> {
    bytes[at..][..patch.as_ref().len()].copy_from_slice(patch.as_ref());
    bytes
}

/// A version 2 `.npy` file with any header.
pub fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x02\0", &(header.len() as u32).to_le_bytes()[..], header.as_bytes(), data].concat()
}

/// A safetensors file with any header.
pub fn safetensors(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

pub mod child {
    use std::process::{Command, Output};
    use std::{env, thread};

    const ARGUMENT: &str = "ND_IO_TEST_CHILD";

    /// What [`run`] was given, if this process is the child.
    pub fn argument() -> Option<String> {
        env::var(ARGUMENT).ok()
    }

    /// Runs the calling test again, in a shell that first runs `setup`.
    pub fn run(setup: &str, argument: &str) -> Output {
        let script = format!(r#"{setup} && exec "$0" --exact --include-ignored "$1""#);
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).arg(env::current_exe().unwrap());
        shell.arg(thread::current().name().expect("the harness names it after the test"));
        // Each thread's stack and heap would count against a cap on memory.
        shell.envs([(ARGUMENT, argument), ("RAYON_NUM_THREADS", "2"), ("MALLOC_ARENA_MAX", "1")]);
        shell.env("RUST_TEST_THREADS", "2").output().unwrap()
    }

    #[track_caller]
    pub fn assert_passed(output: &Output) {
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && printed.contains("1 passed"), "{output:?}");
    }
}
