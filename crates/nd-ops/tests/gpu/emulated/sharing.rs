//! Sharing the process with a host program, and the GPU between threads.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use libloading::Library;
use nd_buffer::HostArray;
use nd_core::{DType, Layout, Order, Result};
use nd_ops::{Device, NdArray, array};

use super::events;
use crate::gpu;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// A function of the emulated driver.
fn driver<F: Copy>(name: &str) -> F {
    // SAFETY: each caller gives the function's own type, and nd-cuda keeps the library loaded.
    unsafe { *Library::new("libcuda.so.1").unwrap().get(name).unwrap() }
}

fn wait_until(is_so: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE);
        thread::sleep(Duration::from_millis(5));
    }
}

#[test]
#[ignore = "needs the emulator"]
fn a_host_programs_context_stays_current() -> Result<()> {
    let ((gpu, _turn), mut own) = (gpu(), 0);
    driver::<extern "C" fn(&mut usize, i32) -> i32>("cuDevicePrimaryCtxRetain")(&mut own, 1);
    for context in [own, 0] {
        driver::<extern "C" fn(usize) -> i32>("cuCtxSetCurrent")(context);
        let x = array![[1.0, 2.0], [3.0, 4.0]].to(gpu)?;
        assert_eq!(x.matmul(&x)?.sum(..)?.item::<f64>()?, 54.0);
        assert!(gpu.zeros(1usize << 45, DType::U8).is_err());
        Device::cuda(1)?.ones(3, DType::I8)?;
        drop(x);
        gpu.trim()?;
        let mut current = 1;
        driver::<extern "C" fn(&mut usize) -> i32>("cuCtxGetCurrent")(&mut current);
        assert_eq!(current, context);
    }
    Ok(())
}

#[test]
#[ignore = "needs the emulator"]
fn a_drop_never_waits_and_only_the_excess_is_freed_later() -> Result<()> {
    const GIB: usize = 1 << 30;
    let (gpu, _turn) = gpu();
    let place = HostArray::from(gpu.ones(1, DType::U8)?).place();
    gpu.trim()?;
    // They are never touched, so they take none of the host's memory. The GPU has 32.
    let block =
        |_| HostArray::for_overwrite_at(place, &Layout::dense(3 * GIB, Order::C)?, DType::U8);
    let blocks = (0..5).map(block).collect::<Result<Vec<_>>>()?;
    let on_drop = events(|| {
        drop(blocks);
        Ok(())
    });
    assert_eq!((on_drop.len(), gpu.stats().idle_bytes), (0, 15 * GIB));
    wait_until(|| gpu.stats().idle_bytes < 15 * GIB);
    wait_until(|| gpu.stats().idle_bytes <= 8 * GIB);
    assert_eq!(gpu.stats().idle_bytes, 6 * GIB);
    gpu.trim()
}

#[test]
#[ignore = "needs the emulator"]
fn threads_that_wait_hold_up_no_upload_allocation_or_launch() -> Result<()> {
    let ((gpu, _turn), stall) = (gpu(), || driver::<extern "C" fn(bool) -> i32>("emulator_stall"));
    let (x, (done, finished)) = (gpu.ones(4, DType::F32)?, mpsc::channel());
    drop(&x + &x);
    thread::scope(|scope| {
        stall()(true);
        let fetching = scope.spawn(|| x.to_vec::<f32>());
        let trimming = scope.spawn(|| gpu.trim());
        wait_until(|| stall()(true) == 2);
        scope.spawn(|| {
            let sent = (0..20).map(|_| NdArray::ones(4, DType::F32)?.to(gpu));
            let sum = sent.into_iter().try_fold(x.clone(), |sum, it| sum.try_add(it?));
            done.send(sum).unwrap();
        });
        let sum = finished.recv_timeout(PATIENCE);
        stall()(false);
        assert_eq!(sum.expect("it was held up")?.to_vec::<f32>()?, [21.0; 4]);
        assert_eq!(fetching.join().unwrap()?, [1.0; 4]);
        trimming.join().unwrap()
    })
}
