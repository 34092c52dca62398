//! What needs the emulator: its second and older GPU, its log, and its other versions of CUDA.

mod launches;
mod sharing;
mod stacks;

use std::{env, fs};

use nd_buffer::HostArray;
use nd_core::{DType, ErrorKind, Layout, Order, Result};
use nd_ops::{Device, NdArray, array};

use crate::{assert_fails, gpu};

/// The lines that the emulator logs during `work`.
fn events<T>(work: impl FnOnce() -> Result<T>) -> Vec<String> {
    let path = env::var_os("ND4RS_EMULATOR_LOG").expect("`cargo xtask cuda` sets it");
    let start = fs::metadata(&path).unwrap().len() as usize;
    let _result = work().unwrap();
    fs::read_to_string(&path).unwrap()[start..].lines().map(String::from).collect()
}

#[test]
#[ignore = "needs the emulator"]
fn two_gpus_work_side_by_side() -> Result<()> {
    let ((first, _turn), second) = (gpu(), "cuda:1".parse::<Device>()?);
    let a = array![[1.0, 2.0], [3.0, 4.0]].cast(DType::BF16)?.to(first)?;
    let b = (&a + 1).to(second)?;
    assert_fails(a.try_add(&b), ErrorKind::Device, "on cuda:0 and on cuda:1");
    // The second is too old to multiply bf16.
    let (here, there) = (a.matmul(&a)?, b.matmul(&b)?);
    assert_eq!((here.device(), there.device()), (first, second));
    assert_eq!((here + there.to(first)?).cast(DType::I32)?, array![[23, 31], [43, 59]]);
    assert_fails(Device::cuda(2), ErrorKind::Device, "the driver finds 2");
    Ok(())
}

#[test]
#[ignore = "needs the emulator"]
fn tf32_reaches_cublas() -> Result<()> {
    let (gpu, _turn) = gpu();
    let (fine, identity) = (gpu.full([2, 2], 1.0001, DType::F32)?, NdArray::eye(2, DType::F32)?);
    assert_eq!(fine.matmul_tf32(&identity.to(gpu)?)?, identity.ones_like()?);
    Ok(())
}

#[test]
#[ignore = "needs the emulator, and a process of its own"]
fn without_free_memory_the_pool_makes_room_for_kernels() -> Result<()> {
    let (gpu, _turn) = gpu();
    let (x, mut out) = (gpu.ones([2, 2], DType::F32)?, gpu.zeros([2, 2], DType::F32)?);
    let place = HostArray::from(x.clone()).place();
    let block = |bytes: usize| {
        HostArray::for_overwrite_at(place, &Layout::dense(bytes, Order::C)?, DType::U8)
    };
    // They are never touched, so they take none of the host's memory.
    let mut blocks = Vec::new();
    for bits in (9..=32).rev() {
        blocks.extend(std::iter::from_fn(|| block(1 << bits).ok()));
    }
    assert_fails(x.add_into(&x, out.view_mut()?), ErrorKind::OutOfMemory, "out of memory");

    blocks.pop();
    x.add_into(&x, out.view_mut()?)?;
    assert_eq!(out.to_vec::<f32>()?, [2.0; 4]);
    Ok(())
}
