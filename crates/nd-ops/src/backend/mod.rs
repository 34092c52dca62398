//! The seam: each primitive runs on the device that holds its output. Nothing else in the workspace
//! calls `nd-cpu` or `nd-cuda`.
//!
//! Where a device may lack a kernel, the function here gives `None`, and the op composes its result
//! from other primitives.

pub(crate) mod blas;
pub(crate) mod gpu;
pub(crate) mod layers;
pub(crate) mod parts;

use nd_buffer::internal::{Input, Place, Target};
use nd_buffer::{HostArray, HostArrayMut};
use nd_core::internal::{
    AxisSet, AxisWindow, BinaryOp, CompareOp, Distribution, Indexing, ReduceOp, Stream, Term,
};
use nd_core::{DType, Order, Result, UnaryOp};
use nd_cpu::internal as cpu;

/// The decompositions run only on the processor, so their ops fetch what is on a GPU.
#[cfg(feature = "linalg")]
pub(crate) use self::cpu::linalg;
/// The processor's own kernels. An op asks where its operand is, and elsewhere takes one of [`gpu`] or
/// composes its result.
pub(crate) mod host {
    pub(crate) use super::cpu::{
        Formula, Powers, affine, arg_pool, ctc_forward, depthwise, interp, losses, normalize,
        powers, reduce_fused, resample, sequence,
    };
}
/// ND4J's generator runs only on the processor.
pub(crate) use self::cpu::random_nd4j;
/// The processor's kernels for training.
pub(crate) use self::cpu::training;
/// Shortcuts for small arrays on the processor. They give `None` for any others.
pub(crate) use self::cpu::{binary_small, matmul_small, reduce_small};
/// A shuffle is serial, so it runs on the processor. Every device sorts in the processor's dtypes.
pub(crate) use self::cpu::{random_distinct, sort_dtype};

/// The result of code that needs `nd-cuda`.
macro_rules! on_gpu {
    ($code:expr) => {{
        #[cfg(feature = "cuda")]
        let result = $code;
        #[cfg(not(feature = "cuda"))]
        let result = Err($crate::backend::built_without_cuda());
        result
    }};
}
use on_gpu;

/// Returns what a function of `nd-cuda` gives, if `$place` is a GPU.
macro_rules! try_gpu {
    ($place:expr, $($call:tt)+) => {
        if !$place.is_host() {
            return $crate::backend::on_gpu!(nd_cuda::$($call)+);
        }
    };
}
use try_gpu;

#[cfg(not(feature = "cuda"))]
#[cold]
fn built_without_cuda() -> nd_core::Error {
    nd_core::error!(Device, "nd4rs was built without its `cuda` feature")
}

/// Opens the NVIDIA GPU with this number.
pub(crate) fn open_cuda(number: usize) -> Result<Place> {
    #[cfg(feature = "cuda")]
    return nd_cuda::Gpu::open(number).map(|gpu| gpu.place());
    #[cfg(not(feature = "cuda"))]
    Err(built_without_cuda().within(format_args!("cuda:{number}")))
}

macro_rules! primitives {
    ($($name:ident($($argument:ident: $type:ty),+ => $out:ty);)+) => {$(
        #[inline]
        pub(crate) fn $name($($argument: $type,)+ out: $out) -> Result<()> {
            try_gpu!(out.place(), $name($($argument,)+ out));
            cpu::$name($($argument,)+ out)
        }
    )+};
}

primitives! {
    unary(op: UnaryOp, dtype: DType, x: Input<'_> => Target<'_>);
    binary(op: BinaryOp, dtype: DType, a: Input<'_>, b: &HostArray => Target<'_>);
    compare(op: CompareOp, dtype: DType, a: &HostArray, b: &HostArray => Target<'_>);
    select(mask: &HostArray, chosen: &HostArray, otherwise: Input<'_> => Target<'_>);
    fused(terms: &[Term], inputs: &[&HostArray] => Target<'_>);
    reduce(op: ReduceOp, ddof: usize, x: &HostArray, axes: AxisSet => Target<'_>);
    scan(op: ReduceOp, x: &HostArray, axis: usize => Target<'_>);
    argsort(descending: bool, x: &HostArray => Target<'_>);
    gather(indexing: Indexing, indices: &HostArray, x: &HostArray => Target<'_>);
    scatter(op: Option<BinaryOp>, indexing: Indexing, indices: &HostArray, updates: &HostArray => Target<'_>);
    softmax(x: Input<'_> => Target<'_>);
    matmul(a: &HostArray, b: &HostArray => Target<'_>);
    pool(op: ReduceOp, x: &HostArray, windows: &[AxisWindow] => HostArrayMut<'_>);
    sum_patches(patches: &HostArray, windows: &[AxisWindow] => HostArrayMut<'_>);
    random(stream: Stream, distribution: Distribution => HostArrayMut<'_>);
}

/// Writes each row of `x` in order. A GPU sorts in place, so there `out` is row-major and of the
/// [`sort_dtype`].
pub(crate) fn sort(descending: bool, x: &HostArray, out: &mut HostArray) -> Result<()> {
    if !x.place().is_host() {
        out.view_mut()?.assign(x)?;
    }
    try_gpu!(x.place(), sort(descending, out.target()?));
    cpu::sort(descending, x, out.target()?)
}

pub(crate) fn matmul_tf32(a: &HostArray, b: &HostArray, out: Target<'_>) -> Result<()> {
    try_gpu!(out.place(), matmul_tf32(a, b, out));
    cpu::matmul(a, b, out)
}

/// The dtype in which [`matmul`] writes a product of `dtype`.
#[inline]
pub(crate) fn matmul_dtype(a: &HostArray, b: &HostArray, dtype: DType) -> DType {
    match a.place().is_host() {
        true => nd_cpu::matmul_dtype(dtype),
        false if a.dtype() == b.dtype() => dtype,
        false => dtype.computed_as(),
    }
}

/// The `i64` positions of the true elements of a row-major mask.
pub(crate) fn true_positions(mask: &HostArray) -> Result<HostArray> {
    try_gpu!(mask.place(), true_positions(mask));
    cpu::true_positions(mask.as_slice()?)
}

/// The elements of `x` at which a mask of its shape is true. Only the processor has this kernel, and
/// not for strings.
pub(crate) fn compress(x: &HostArray, mask: &HostArray) -> Result<Option<HostArray>> {
    if !x.place().is_host() || !mask.place().is_host() || x.dtype() == DType::Utf8 {
        return Ok(None);
    }
    let (x, mask) = (x.to_contiguous(Order::C)?, mask.to_contiguous(Order::C)?);
    cpu::compress(&x, mask.as_slice()?).map(Some)
}

/// For each element of `x`, how many of `sorted` are below it. `sorted` is a contiguous vector with
/// the dtype and the device of `x`.
pub(crate) fn search_sorted(sorted: &HostArray, x: &HostArray) -> Result<HostArray> {
    try_gpu!(x.place(), search_sorted(sorted, x));
    cpu::search_sorted(sorted, x)
}
