//! QR and Cholesky.

use nd_core::{DType, Result};

use super::host::on_host;
use super::stack::{Sizes, Stack, result_dtype, within_range};
use crate::{NdArray, backend};

/// `(q, r)` with `a = q r`, where `q` has orthonormal columns and `r` is upper triangular. For an
/// `m` by `n` matrix they are `m` by `k` and `k` by `n`, with `k` the lesser. The signs are
/// LAPACK's, so `r`'s diagonal may be negative.
#[doc(alias = "geqrf")]
pub fn qr(a: &NdArray) -> Result<(NdArray, NdArray)> {
    on_host("qr", [a], |[a]| householder(a, [Sizes::of(a)?.least(); 2], a.dtype()))
}

/// As [`qr`], with a square `q`, and an `r` of `a`'s shape.
pub fn qr_full(a: &NdArray) -> Result<(NdArray, NdArray)> {
    on_host("qr_full", [a], |[a]| householder(a, [Sizes::of(a)?.rows; 2], a.dtype()))
}

/// So many columns of `q` and rows of `r`, as results for an array of `dtype`.
pub(super) fn householder(
    a: &NdArray,
    [cols, rows]: [usize; 2],
    dtype: DType,
) -> Result<(NdArray, NdArray)> {
    let (sizes, dtype) = (Sizes::of(a)?, result_dtype(dtype));
    let work = sizes.working_dtype(dtype);
    let mut q = sizes.allocate(sizes.rows, cols, work)?;
    let mut r = sizes.allocate(rows, sizes.cols, work)?;
    backend::linalg::qr(&mut Stack::copy_of(a, work)?.0, &mut q.0, &mut r.0)?;
    Ok((q.into_matrices(dtype)?, r.into_matrices(dtype)?))
}

/// The lower triangular `l` with `a = l lᵀ`. Only `a`'s lower triangle is read; to factor from the
/// upper one, transpose both.
///
/// ```
/// # use nd_ops::{array, linalg};
/// assert_eq!(linalg::cholesky(&array![[4, 2], [2, 5]])?, array![[2.0, 0.0], [1.0, 2.0]]);
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// # Errors
/// If the matrix is not square, or not positive definite.
#[doc(alias = "potrf")]
pub fn cholesky(a: &NdArray) -> Result<NdArray> {
    on_host("cholesky", [a], |[a]| {
        let work = within_range(Sizes::of_square(a)?.working_dtype(a.dtype()), &a.diagonal(0)?, 1)?;
        let mut factor = Stack::copy_of(a, work)?;
        backend::linalg::cholesky(&mut factor.0)?;
        factor.into_matrices(result_dtype(a.dtype()))
    })
}
