//! Eigenvalues and eigenvectors.

use nd_core::DType::F64;
use nd_core::Result;

use super::host::on_host;
use super::stack::{Sizes, Stack, result_dtype};
use crate::{NdArray, backend};

/// The eigenvalues of a symmetric matrix in ascending order, and orthonormal eigenvectors as the
/// columns of a matrix. Only `a`'s lower triangle is read; for the upper one, transpose it.
///
/// ```
/// # use nd_ops::{array, linalg};
/// let a = array![[2.0, 1.0], [1.0, 2.0]];
/// let (values, vectors) = linalg::eigh(&a)?;
/// assert!(values.all_close(array![1.0, 3.0], 1e-15, 0.0)?);
/// assert!(a.matmul(&vectors)?.all_close(&vectors * &values, 1e-15, 0.0)?);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[doc(alias = "syev")]
pub fn eigh(a: &NdArray) -> Result<(NdArray, NdArray)> {
    on_host("eigh", [a], |[a]| symmetric(a, true))
}

/// The values of [`eigh`] alone, which is faster.
pub fn eigvalsh(a: &NdArray) -> Result<NdArray> {
    on_host("eigvalsh", [a], |[a]| Ok(symmetric(a, false)?.0))
}

fn symmetric(a: &NdArray, wants_vectors: bool) -> Result<(NdArray, NdArray)> {
    let (sizes, dtype) = (Sizes::of_square(a)?, result_dtype(a.dtype()));
    let work = sizes.working_dtype(dtype);
    let mut values = sizes.allocate(sizes.rows, 1, work)?;
    let mut vectors =
        sizes.allocate(sizes.rows, if wants_vectors { sizes.rows } else { 0 }, work)?;
    backend::linalg::eigh(&mut Stack::copy_of(a, work)?.0, &mut values.0, &mut vectors.0)?;
    Ok((values.into_vectors(dtype)?, vectors.into_matrices(dtype)?))
}

/// The eigenvalues of any square matrix, and its right eigenvectors as columns of length 1. As in
/// ND4J, complex numbers are a last axis of real and imaginary parts, so the shapes are
/// `[.., n, 2]` and `[.., n, n, 2]`. The values ascend by real part, and then by imaginary part.
///
/// ```
/// # use nd_ops::{array, linalg};
/// let (values, vectors) = linalg::eig(&array![[0.0, -1.0], [1.0, 0.0]])?;
/// assert_eq!(values, array![[0.0, -1.0], [0.0, 1.0]]);
/// assert_eq!(vectors.shape(), [2, 2, 2]);
/// # Ok::<(), nd_core::Error>(())
/// ```
pub fn eig(a: &NdArray) -> Result<(NdArray, NdArray)> {
    on_host("eig", [a], |[a]| general(a, true))
}

/// The values of [`eig`] alone, which is faster.
pub fn eigvals(a: &NdArray) -> Result<NdArray> {
    on_host("eigvals", [a], |[a]| Ok(general(a, false)?.0))
}

fn general(a: &NdArray, wants_vectors: bool) -> Result<(NdArray, NdArray)> {
    let (sizes, dtype) = (Sizes::of_square(a)?, result_dtype(a.dtype()));
    let (size, count) = (sizes.rows, if wants_vectors { sizes.rows } else { 0 });
    let (mut values, mut vectors) =
        (sizes.allocate(2, size, F64)?, sizes.allocate(2 * size, count, F64)?);
    backend::linalg::eig(&mut Stack::copy_of(a, F64)?.0, &mut values.0, &mut vectors.0)?;
    let vectors = NdArray(vectors.0).reshape([sizes.batch, &[count, size, 2]].concat())?;
    Ok((NdArray(values.0).cast(dtype)?, vectors.swap_axes(-2, -3)?.row_major_as(dtype)?))
}
