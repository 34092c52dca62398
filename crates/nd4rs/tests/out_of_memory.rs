//! Memory that cannot be had is an error. A failure here aborts; `--nocapture` names the call.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use nd4rs::codec::{self, Bitmap, CompressedArray, Threshold};
use nd4rs::image::{Filter, Resize};
use nd4rs::io::{Format, Reader, Writer};
use nd4rs::prelude::*;
use nd4rs::{ErrorKind, PadMode, Result, base, einsum};

/// The largest buffer of a fixed size. The pool maps such blocks itself, so what is refused is a
/// `Vec` or a `String` that grows with the data.
const MOST_BYTES: usize = 2 << 20;
static IS_SHORT: AtomicBool = AtomicBool::new(false);

struct Stingy;

// SAFETY: it passes each call on to the system's allocator, or fails.
unsafe impl GlobalAlloc for Stingy {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match layout.size() > MOST_BYTES && IS_SHORT.load(Relaxed) {
            true => std::ptr::null_mut(),
            // SAFETY: as the caller vouches.
            false => unsafe { System.alloc(layout) },
        }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match size > layout.size().max(MOST_BYTES) && IS_SHORT.load(Relaxed) {
            true => std::ptr::null_mut(),
            // SAFETY: as the caller vouches.
            false => unsafe { System.realloc(pointer, layout, size) },
        }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as the caller vouches.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Stingy = Stingy;

type Call = (&'static str, fn(&NdArray) -> Result<()>);

macro_rules! calls {
    (|$x:ident| $($call:expr;)+) => {
        &[$((stringify!($call), |$x| $call.map(drop))),+]
    };
}

/// Each gives a result at least as large as its matrix.
const CALLS: &[Call] = calls! { |x|
    NdArray::zeros(x.shape(), DType::F32);
    NdArray::full(x.shape(), 1, DType::F64);
    NdArray::zeros(x.shape(), DType::Utf8);
    NdArray::arange(0, x.len(), 1, DType::I64);
    NdArray::linspace(0, 1, x.len(), DType::F32);
    Rng::new(1).normal(x.shape(), 0.0, 1.0, DType::F32);
    Rng::new(1).permutation(x.len());
    Rng::new(1).choice(&array![1, 2], x.shape(), Some(&array![0.5, 0.5]));
    x.dup();
    x.cast(DType::F64);
    x.to_vec::<f32>();
    x.to_vec::<f64>();
    x.map(|value: f32| value);
    x.clone().view_mut();
    x.try_add(1);
    x.exp();
    (x.lazy() * 2 + x).eval();
    x.greater(0);
    x.cumsum(1);
    x.sort(1);
    x.argsort(0);
    x.flatten()?.argsort(0);
    x.roll(1, 0);
    array![1, 2].tile(x.len());
    array![1, 2].repeat(x.len(), 0);
    x.pad(&[(1, 1), (1, 1)], PadMode::Reflect);
    x.triu(0);
    NdArray::concat([x, x], 0);
    x.filter(&NdArray::scalar(true).broadcast_to(x.shape())?);
    array![1.0].take(&NdArray::scalar(0).broadcast_to(x.shape())?, 0);
    base::one_hot(&NdArray::scalar(0).broadcast_to(x.shape())?, 2, DType::F32);
    math::unique(x);
    math::unique_all(x);
    math::histogram(&array![0, 1], x.len(), None);
    math::bincount(&array![x.len()], None, 0);
    math::interp(x, &array![0, 1], &array![0, 1]);
    x.nanstd(0);
    x.median(..);
    x.slice(s![.., ..2])?.matmul(&x.slice(s![..2])?);
    einsum("ij,ij->ji", [x, x]);
    linalg::qr(&x.reshape([INFER, 2])?);
    nn::softmax(x, 1);
    cnn::upsample(&array![[[1f32, 2.0]]], &[x.len()], cnn::Channels::First);
    Resize::new(x.shape(), Filter::Linear).apply(&array![[[[1f32]]]]);
    Normalizer::image(0.0, 1.0, 8).transform_features(x);
    Threshold::new(0.01)?.encode(x.clone().view_mut()?);
    Bitmap::new(0.01)?.encode(x.clone().view_mut()?);
};

const CODECS: [&str; 6] = ["noop", "gzip", "float16", "int16", "uint8", "threshold"];
const FORMATS: [Format; 11] = {
    use Format::*;
    [Binary, BinarySerde, FlatArray, Zip, Npy, Npz, Safetensors, Base64, Csv, Txt, Json]
};

/// A call may do without the memory, or say that it cannot.
fn assert_calm<T>(name: impl std::fmt::Display, call: impl FnOnce() -> Result<T>) {
    println!("{name}");
    IS_SHORT.store(true, Relaxed);
    let outcome = call().map(drop);
    IS_SHORT.store(false, Relaxed);
    if let Err(error) = outcome {
        let is_told = error.kind() == ErrorKind::OutOfMemory
            || error
                .io_error()
                .is_some_and(|cause| cause.kind() == std::io::ErrorKind::OutOfMemory);
        assert!(is_told, "{name}: {error:?}");
    }
}

/// One test, since the allocator is short for every thread.
#[test]
fn memory_that_cannot_be_had_is_an_error() -> Result<()> {
    ask_past_any_address_space()?;
    use_ops_codecs_and_files_on_a_full_heap()
}

fn ask_past_any_address_space() -> Result<()> {
    let countless = NdArray::scalar(1f32).broadcast_to([1 << 28, 1 << 27])?;
    for (name, call) in CALLS {
        println!("{name}");
        let error = call(&countless).expect_err(name);
        assert!(
            matches!(error.kind(), ErrorKind::OutOfMemory | ErrorKind::Limit),
            "{name}: {error}"
        );
    }
    Ok(())
}

fn use_ops_codecs_and_files_on_a_full_heap() -> Result<()> {
    let x = Rng::new(1).uniform([1100, 1000], 0.0, 1.0, DType::F32)?;
    for (name, call) in CALLS {
        assert_calm(name, || call(&x));
    }
    for name in CODECS {
        let pack = || CompressedArray::compress(&x, codec::find(name)?);
        assert_calm(format_args!("packing {name}"), pack);
        let packed = pack()?;
        assert_calm(format_args!("unpacking {name}"), || packed.decompress());
    }
    let (folder, x) = (tempfile::tempdir()?, x.slice(s![..600])?);
    let path = folder.path().join("array");
    for format in FORMATS {
        let write = || Writer::create(&path).format(format).array(&x);
        assert_calm(format_args!("writing {format}"), write);
        write()?;
        assert_calm(format_args!("reading {format}"), || Reader::open(&path)?.array());
    }
    Ok(())
}
