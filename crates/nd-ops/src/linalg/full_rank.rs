//! The short way for what the singular values define. If none of them is near the tolerance, a QR
//! decomposition gives the same answers in a fraction of the time.
//!
//! Each function works in `dtype`, and says so if it cannot vouch for the rank.

use nd_core::{DType, Ellipsis, Result, Triangle, s};

use super::factor::householder;
use super::stack::{Sizes, Stack};
use crate::{NdArray, backend};

/// Up to this size, the long way is about as short.
const SMALL: usize = 16;

/// `r⁻¹ b` for an upper triangle with no 0 on its diagonal.
fn solve(r: &NdArray, b: &NdArray) -> Result<NdArray> {
    let mut x = Stack::copy_of(b, r.dtype())?;
    backend::linalg::solve_triangular(&r.row_major_as(r.dtype())?.0, Triangle::Upper, &mut x.0)?;
    x.into_matrices(r.dtype())
}

/// The inverse of an upper triangle, if its singular values are well above `rtol` times the largest.
/// The Frobenius norms of the two bound that ratio.
fn inverse(r: &NdArray, rtol: f64) -> Result<Option<NdArray>> {
    let size = Sizes::of(r)?.rows;
    let epsilon = if r.dtype() == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON };
    let (norms, limit) = (r.norm2([-2, -1])?, 0.5 / rtol.max(size as f64 * epsilon));
    let is_bounded = |by: NdArray| by.less(limit)?.all(..)?.item::<bool>();
    // The diagonal alone shows most matrices that fail.
    if !is_bounded(norms.try_div(r.diagonal(0)?.abs()?.min(-1)?)?)? {
        return Ok(None);
    }
    let inverse = solve(r, &NdArray::eye(size, DType::Bool)?.broadcast_to(r.shape())?)?;
    Ok(is_bounded(norms.try_mul(inverse.norm2([-2, -1])?)?)?.then_some(inverse))
}

/// Whether every matrix surely has full rank.
pub(super) fn is_certain(a: &NdArray, dtype: DType, rtol: f64) -> Result<bool> {
    let sizes = Sizes::of(a)?;
    let tall = if sizes.rows < sizes.cols { &a.swap_axes(-1, -2)? } else { a };
    Ok(sizes.least() > SMALL
        && inverse(&householder(tall, [0, sizes.least()], dtype)?.1, rtol)?.is_some())
}

pub(super) fn pinv(a: &NdArray, dtype: DType, rtol: f64) -> Result<Option<NdArray>> {
    let sizes = Sizes::of(a)?;
    if sizes.least() <= SMALL {
        return Ok(None);
    }
    if sizes.rows < sizes.cols {
        return pinv(&a.swap_axes(-1, -2)?, dtype, rtol)?.map(|x| x.swap_axes(-1, -2)).transpose();
    }
    let (q, r) = householder(a, [sizes.cols; 2], dtype)?;
    inverse(&r, rtol)?.map(|inverse| inverse.matmul(&q.swap_axes(-1, -2)?)).transpose()
}

/// `b` is matrices. They are reflected along with `a`, as further columns of it.
pub(super) fn lstsq(a: &NdArray, b: &NdArray, dtype: DType, rtol: f64) -> Result<Option<NdArray>> {
    let Sizes { batch, rows, cols } = Sizes::of(a)?;
    if cols <= SMALL || rows < cols || batch != Sizes::of(b)?.batch {
        return Ok(None);
    }
    let (_, both) =
        householder(&NdArray::concat([a.cast(dtype)?, b.cast(dtype)?], -1)?, [0, cols], dtype)?;
    let r = both.slice(s![Ellipsis, ..cols])?;
    if inverse(&r, rtol)?.is_none() {
        return Ok(None);
    }
    let x = solve(&r, &both.slice(s![Ellipsis, cols..])?)?;
    Ok(x.is_finite()?.all(..)?.item::<bool>()?.then_some(x))
}
