//! Matrix products of any strides, in batches.
//!
//! The order in which an element is summed follows from the sizes and strides alone, so work can be
//! shared out in any way without changing it.

mod dots;
mod gemm;
mod gemv;
pub(crate) mod lanes;
pub(crate) mod micro;
pub(crate) mod packed;
pub(crate) mod product;
mod schedule;
pub(crate) mod staging;
pub(crate) mod sweep;

use nd_buffer::internal::{Operand, Place, Target, copy};
use nd_buffer::{HostArray, HostArrayMut};
use nd_core::internal::LoopNest;
use nd_core::{DType, Layout, Order, Result, bail, with_type};

use self::product::{Batch, Product};
use self::schedule::{TINY, multiply, multiply_tiny};
use crate::no_kernel;

/// The dtype that [`matmul_into`] writes for operands of `dtype`: `f32`, `f64`, `i32` or `i64`.
/// Integer sums wrap, so casting that result back gives the narrower or unsigned type's own.
pub fn matmul_dtype(dtype: DType) -> DType {
    match dtype {
        DType::I64 | DType::U64 => DType::I64,
        _ if dtype.is_integer() => DType::I32,
        _ => dtype.computed_as(),
    }
}

/// Writes the product of `a`, of shape `[.., m, k]`, and `b`, of shape `[.., k, n]`, into `out`,
/// of shape `[.., m, n]`. The leading axes broadcast, and the operands are cast to `out`'s dtype.
///
/// # Errors
/// If the shapes do not fit, or `out`'s dtype is not one that [`matmul_dtype`] gives.
pub fn matmul_into(a: &HostArray, b: &HostArray, mut out: HostArrayMut<'_>) -> Result<()> {
    matmul(a, b, out.target())
}

/// As [`matmul_into`].
pub fn matmul(a: &HostArray, b: &HostArray, out: Target<'_>) -> Result<()> {
    let c = out.operand();
    [a.place(), b.place(), c.place()].into_iter().try_for_each(Place::check_host)?;
    let (m, k, n) = match (a.shape(), b.shape(), c.layout().shape()) {
        (&[.., m, k], &[.., k_b, n], &[.., m_c, n_c]) if (m, k, n) == (m_c, k_b, n_c) => (m, k, n),
        (a, b, c) => bail!(Shape, "{a:?} x {b:?} does not give {c:?}"),
    };
    if a.dtype() == DType::Utf8 || b.dtype() == DType::Utf8 {
        return Err(no_kernel(DType::Utf8));
    }
    let operands = [c, a.into(), b.into()];
    let batch = LoopNest::batch(operands.each_ref().map(Operand::layout))?;
    if c.layout().is_empty() || k == 0 {
        return copy(&HostArray::scalar(0, DType::I32)?, out);
    }
    // SAFETY: the shapes have been checked, and `c` is a target.
    if unsafe { packed::bf16::product::try_multiply([a, b], c)? } {
        return Ok(());
    }
    let matrix = |operand: &Operand<'_>, size| match *operand.layout().strides() {
        [.., row_step, col_step] => operand.tile(0, size, [row_step, col_step]),
        _ => unreachable!("the ranks have been checked"),
    };
    let (a, b) = (matrix(&operands[1], [m, k]), matrix(&operands[2], [k, n]));
    let batch = Batch::new(Product::new(matrix(&c, [m, n]), 1.0, a, b, 0.0), batch);
    // SAFETY: `T` is the target's dtype, and the loop nest keeps every matrix within its operand.
    with_type!([F64 f64, F32 f32, I64 i64, I32 i32], c.dtype(), T => unsafe { multiply::<T>(batch) },
        else Err(no_kernel(c.dtype())))
}

/// The short way to the product of two tiny matrices of `f32` or of `f64`. `None` for any others.
#[inline(always)]
pub fn matmul_small(a: &HostArray, b: &HostArray) -> Option<Result<HostArray>> {
    let (&[m, k], &[k_b, n]) = (a.shape(), b.shape()) else { return None };
    let is_tiny = (1..=TINY).contains(&m.saturating_mul(k).saturating_mul(n));
    if !is_tiny
        || k != k_b
        || a.dtype() != b.dtype()
        || !(a.place().is_host() && b.place().is_host())
    {
        return None;
    }
    let multiply = with_type!(float, a.dtype(), T => multiply_tiny::<T>, else return None);
    let matrix =
        |x: Operand<'_>, size| x.tile(0, size, [0, 1].map(|axis| x.layout().strides()[axis]));
    Some(Layout::dense([m, n], Order::C).and_then(|layout| {
        let mut c = HostArray::for_overwrite(&layout, a.dtype())?;
        let (a, b) = (matrix(a.into(), [m, k]), matrix(b.into(), [k, n]));
        let product = Product::new(matrix(c.target()?.operand(), [m, n]), 1.0, a, b, 0.0);
        // SAFETY: all three are whole arrays of one type, whose shapes fit.
        unsafe { multiply(&product) };
        Ok(c)
    }))
}
