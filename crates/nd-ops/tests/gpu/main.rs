//! The CUDA back end. The ignored tests need a GPU, real or emulated, and fail without one:
//! `cargo xtask cuda` runs them. The golden cases of `tests/ops` run on it too.

mod agreement;
mod behaviour;
mod emulated;
mod hardware;
mod layers;
mod networks;
mod training;

use std::sync::{Mutex, MutexGuard, PoisonError};

use nd_core::{ErrorKind, Result};
use nd_ops::{Device, array};

/// The first GPU, to itself, since tests count its transfers and its memory.
fn gpu() -> (Device, MutexGuard<'static, ()>) {
    let turn = turn();
    (Device::cuda(0).unwrap(), turn)
}

fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

#[test]
fn a_missing_gpu_is_an_error_and_the_processor_goes_on() -> Result<()> {
    assert_fails(Device::cuda(999), ErrorKind::Device, "driver");
    assert_fails("CUDA:999".parse::<Device>(), ErrorKind::Device, "cuda:999");
    assert_fails("gpu".parse::<Device>(), ErrorKind::NotFound, "cuda:1");
    assert_eq!(array![1, 2].to(" CPU".parse()?)? + 1, array![2, 3]);
    Ok(())
}
