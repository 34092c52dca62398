//! The seam: each primitive runs on the device that holds its output.

use nd_buffer::internal::Input;
use nd_buffer::internal::Target;
use nd_buffer::{HostArray, HostArrayMut};
use nd_core::internal::{AxisSet, BinaryOp, CompareOp, Distribution, ReduceOp, Stream, Term};
use nd_core::{DType, Result, UnaryOp};

/// Returns what a function of `nd-cuda` gives, if `$place` is a GPU.
macro_rules! try_gpu {
    ($place:expr, $($call:tt)+) => {
        if !$place.is_host() {
            #[cfg(feature = "cuda")]
            return nd_cuda::$($call)+;
            #[cfg(not(feature = "cuda"))]
            return Err($crate::device::built_without_cuda());
        }
    };
}
pub(crate) use try_gpu;

macro_rules! primitives {
    ($($name:ident($($argument:ident: $type:ty),+ => $out:ty);)+) => {$(
        #[inline]
        pub(crate) fn $name($($argument: $type,)+ out: $out) -> Result<()> {
            try_gpu!(out.place(), $name($($argument,)+ out));
            nd_cpu::$name($($argument,)+ out)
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
    sort(descending: bool => Target<'_>);
    argsort(descending: bool, x: &HostArray => Target<'_>);
    softmax(x: Input<'_> => Target<'_>);
    matmul(a: &HostArray, b: &HostArray => Target<'_>);
    random(stream: Stream, distribution: Distribution => HostArrayMut<'_>);
}

pub(crate) fn matmul_tf32(a: &HostArray, b: &HostArray, out: Target<'_>) -> Result<()> {
    try_gpu!(out.place(), matmul_tf32(a, b, out));
    nd_cpu::matmul(a, b, out)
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

/// The row-major `i64` positions of the elements that are not zero.
pub(crate) fn true_positions(x: &crate::NdArray) -> Result<HostArray> {
    try_gpu!(x.place(), true_positions(&x.0));
    nd_cpu::true_positions(x.row_major_as(DType::Bool)?.as_slice()?)
}
