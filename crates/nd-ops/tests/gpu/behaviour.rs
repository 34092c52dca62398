//! Transfers, memory, threads and errors.

use std::thread;

use nd_buffer::HostArray;
use nd_buffer::internal::Place;
use nd_core::{DType, ErrorKind, Layout, Order, Result, s};
use nd_ops::blas::{Blas, Diagonal, Transpose, Triangle};
use nd_ops::data::DataSet;
use nd_ops::random::Rng;
use nd_ops::{Device, NdArray, Scatter, array, einsum, math, nn};

use crate::{assert_fails, gpu};

#[test]
#[ignore = "needs a GPU"]
fn a_chain_of_ops_transfers_only_its_ends() -> Result<()> {
    let (gpu, _turn) = gpu();
    let x = Rng::new(1).normal([64, 32], 0.0, 1.0, DType::F32)?;
    let chain = |x: NdArray| {
        let weights = Rng::new(2).to(x.device()).normal([32, 10], 0.0, 0.1, DType::F32)?;
        let z = (&x - x.mean(0)?) / x.std(0)?;
        let scores = nn::softmax(&(z.matmul(&weights)?.lazy().tanh() * 2.5 + 1).eval()?, -1)?;
        let mut gram = einsum("ij,ik->jk", [&scores.sort(1)?, &scores.cumsum(0)?])?;
        gram.slice_mut(s![0])?.fill(1)?;
        Blas::built_in().scal(0.5, gram.view_mut()?)?;
        gram.greater(1)?.select(&gram, 0)?.cast(DType::F64)?.to(Device::CPU)
    };
    let before = gpu.stats();
    let (result, after) = (chain(x.to(gpu)?)?, gpu.stats());
    assert!(result.all_close(chain(x)?, 1e-5, 0.0)?);
    assert_eq!((after.uploads - before.uploads, after.downloads - before.downloads), (1, 1));
    assert_eq!(after.uploaded_bytes - before.uploaded_bytes, 64 * 32 * 4);
    assert_eq!(after.downloaded_bytes - before.downloaded_bytes, 10 * 10 * 8);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn checks_and_sizes_fetch_a_few_numbers_and_no_elements() -> Result<()> {
    let (gpu, _turn) = gpu();
    let mut x = Rng::new(1).to(gpu).integers(2000, 1..50, DType::I32)?;
    let (before, indices) = (gpu.stats(), x.dup()?);
    x.view_mut()?.scatter(Scatter::Add, &indices, 1, 0)?;
    x.take(&indices, 0)?.try_div(&indices)?.argwhere()?;
    math::unique(&x)?;
    math::is_in(&x, &indices)?;
    x.median(..)?;
    Rng::new(1).choice(&x, 100, Some(&indices))?;
    assert_ne!(x, indices);
    assert!(gpu.stats().downloaded_bytes - before.downloaded_bytes < 200);
    assert_eq!(gpu.stats().uploads, before.uploads);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn transfers_of_many_chunks_arrive_whole() -> Result<()> {
    let (gpu, _turn) = gpu();
    let x = Rng::new(1).integers::<u8>([3, (7 << 20) + 1], .., DType::U8)?;
    let (first, second) = (x.to(gpu)?, x.transpose().to(gpu)?);
    assert!(second.is_contiguous(Order::F));
    assert!(first.to(Device::CPU)? == x && second.to(Device::CPU)? == x.transpose());

    let before = gpu.stats().uploaded_bytes;
    let spread = array![1u8, 2].broadcast_to([1 << 20, 2])?.to(gpu)?;
    assert_eq!((spread.get::<u8>([-1, 1])?, gpu.stats().uploaded_bytes - before), (2, 2));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn arrays_are_values_that_print_and_save() -> Result<()> {
    let (gpu, _turn) = gpu();
    let host = array![[0.5, -1.5], [2.0, 65504.0]].cast(DType::F16)?;
    let (x, folder) = (host.to(gpu)?, tempfile::tempdir()?);
    let mut copy = x.clone();
    copy.view_mut()?.set([0, 1], 7)?;
    assert_eq!((x.get::<f32>([0, 1])?, copy.get::<f32>([0, 1])?), (-1.5, 7.0));
    assert_eq!(x.to_string(), host.to_string());
    let long = NdArray::arange(0, 5000, 1, DType::I32)?;
    assert_eq!(long.to(gpu)?.to_string(), long.to_string());

    for name in ["x.bin", "x.npy", "x.safetensors", "x.npz", "x.json", "x.txt", "x.csv"] {
        let [ours, theirs] =
            ["gpu", "cpu"].map(|side| folder.path().join(format!("{side}-{name}")));
        x.transpose().save(&ours)?;
        host.transpose().save(&theirs)?;
        assert_eq!(std::fs::read(ours)?, std::fs::read(theirs)?, "{name}");
    }
    let loaded = NdArray::load(folder.path().join("gpu-x.bin"))?;
    assert_eq!((loaded.device(), loaded.dtype()), (Device::CPU, DType::F16));
    assert_eq!(loaded.cast(DType::F32)?, array![[0.5f32, 2.0], [-1.5, 65504.0]]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn labels_that_are_the_features_are_fetched_and_saved_once() -> Result<()> {
    let ((gpu, _turn), folder) = (gpu(), tempfile::tempdir()?);
    let saved = |x: NdArray| -> Result<Vec<u8>> {
        let path = folder.path().join("set.bin");
        DataSet::new(x.clone(), x).save(&path)?;
        Ok(std::fs::read(path)?)
    };
    let (x, before) = (array![[1.0f32, 2.0], [3.0, 4.0]], gpu.stats().downloaded_bytes);
    assert_eq!(saved(x.to(gpu)?)?, saved(x)?);
    assert_eq!(gpu.stats().downloaded_bytes - before, 16);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn mixing_devices_is_an_error_but_numbers_go_anywhere() -> Result<()> {
    let (gpu, _turn) = gpu();
    let mut host = array![[1.0, 2.0], [3.0, 4.0]];
    let (mut x, indices) = (host.to(gpu)?, array![0, 1]);
    let results = [
        x.try_add(&host).map(drop),
        host.try_add(x.dup()?).map(drop),
        x.try_add(host.dup()?).map(drop),
        (x.lazy() * &host).eval().map(drop),
        x.less(&host).map(drop),
        x.matmul(&host).map(drop),
        x.take(&indices, 0).map(drop),
        NdArray::concat([&host, &x], 0).map(drop),
        x.add_into(1, host.view_mut()?),
        host.view_mut()?.assign(&x),
        x.view_mut()?.assign(&host),
        Blas::built_in().swap(x.view_mut()?, host.view_mut()?),
        Blas::built_in().trsv(
            Triangle::Lower,
            Transpose::No,
            Diagonal::Unit,
            &host,
            x.slice_mut(s![0])?,
        ),
    ];
    results
        .into_iter()
        .for_each(|result| assert_fails(result, ErrorKind::Device, "move one with `to`"));
    assert_fails(x.as_slice::<f64>(), ErrorKind::Device, "fetch them");
    assert_fails(x.map(|x: f64| x), ErrorKind::Device, "fetch them");
    assert_fails(NdArray::from_strings(["a"], 1)?.to(gpu), ErrorKind::DType, "strings");
    assert_eq!(x, host);

    assert_eq!(NdArray::scalar(10.0) - x.max(..)?, NdArray::scalar(6.0));
    assert_eq!((&x / host.sum(..)?).device(), gpu);
    assert_eq!(x.take(&NdArray::scalar(-1), 0)?, array![3.0, 4.0]);
    assert_eq!(math::dot(&x, &NdArray::scalar(2.0), ..)?.item::<f64>()?, 20.0);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn memory_is_reused_and_running_out_is_an_error() -> Result<()> {
    let (gpu, _turn) = gpu();
    gpu.trim()?;
    let (x, mut out) = (gpu.ones(1024, DType::F32)?, gpu.zeros(1024, DType::F32)?);
    let held = gpu.stats().live_bytes;
    x.add_into(&x, out.view_mut()?)?;
    assert_eq!((gpu.stats().live_bytes, gpu.stats().idle_bytes), (held, 0));
    (0..100).for_each(|_| drop(&x + &x));
    assert_eq!((gpu.stats().live_bytes, gpu.stats().idle_bytes), (held, 4096));

    assert_fails(gpu.zeros(1usize << 45, DType::F32), ErrorKind::OutOfMemory, "on the GPU");
    assert_fails(gpu.zeros(isize::MAX as usize, DType::U8), ErrorKind::OutOfMemory, "on the GPU");
    assert_eq!(gpu.stats().idle_bytes, 0);
    assert_eq!(out.sum(..)?.item::<f32>()?, 2048.0);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn offsets_pass_32_bits() -> Result<()> {
    let (gpu, _turn) = gpu();
    let place = HostArray::from(gpu.zeros(1, DType::U8)?).place();
    assert_ne!(place, Place::HOST);
    // Only one column is ever touched, so the emulator can run this too.
    let mut huge = NdArray::from(HostArray::for_overwrite_at(
        place,
        &Layout::dense([5, (1 << 30) + 1], Order::C)?,
        DType::U8,
    )?);
    let mut column = huge.slice_mut(s![.., -1])?;
    column.assign(array![1u8, 2, 3, 4, 5].to(gpu)?)?;
    column.scatter(Scatter::Add, &array![4, 4].to(gpu)?, 10, 0)?;
    let column = huge.slice(s![..;-1, -1])?;
    assert_eq!((column.sum(..)?.item::<u64>()?, column.matmul(&column)?.item::<u8>()?), (35, 143));
    assert_eq!(column.take(&array![0, -1].to(gpu)?, 0)?, array![25u8, 1]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn threads_share_a_gpu_and_its_arrays() -> Result<()> {
    let (gpu, _turn) = gpu();
    let shared = gpu.ones([16, 16], DType::F64)?;
    let work = |number: i32| -> Result<NdArray> {
        let mut sum = shared.zeros_like()?;
        for round in 0..50 {
            sum += shared.matmul(&NdArray::full([16, 16], number, DType::F64)?.to(gpu)?)?;
            assert_eq!(sum.max(..)?.item::<i32>()?, 16 * number * (round + 1));
        }
        Ok(sum)
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..8).map(|number| scope.spawn(move || work(number))).collect();
        let sums =
            workers.into_iter().map(|worker| worker.join().unwrap()).collect::<Result<Vec<_>>>()?;
        assert_eq!(math::merge_sum(sums)?, NdArray::full([16, 16], 800 * 28, DType::F64)?);
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn halves_are_summed_in_f32_and_tf32_is_only_on_request() -> Result<()> {
    let (gpu, _turn) = gpu();
    // A sum in f16 would stop at 2048.
    let ones = gpu.ones([8, 6000], DType::F16)?;
    assert_eq!(ones.matmul(&ones.transpose())?, NdArray::full([8, 8], 6000, DType::F16)?);

    let fine = gpu.full([256, 256], 1.0 + 2f64.powi(-14), DType::F32)?;
    let identity = NdArray::eye(256, DType::F32)?.to(gpu)?;
    assert_eq!(fine.matmul(&identity)?, fine);
    assert!(fine.matmul_tf32(&identity)?.all_close(&fine, 1e-3, 0.0)?);
    Ok(())
}
