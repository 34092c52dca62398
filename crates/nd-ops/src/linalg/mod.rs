//! Decompositions, and what is solved with them. Needs the `linalg` feature, and no system library.
//!
//! ```
//! # use nd_ops::{array, linalg};
//! let a = array![[2.0, 1.0], [1.0, 3.0]];
//! assert!(linalg::solve(&a, &array![3.0, 5.0])?.all_close(array![0.8, 1.4], 1e-15, 0.0)?);
//! assert_eq!(linalg::det(&a)?.item::<f64>()?, 5.0);
//!
//! let (q, r) = linalg::qr(&a)?;
//! assert!(q.matmul(&r)?.all_close(&a, 1e-15, 0.0)?);
//! # Ok::<(), nd_core::Error>(())
//! ```
//!
//! - **Batches.** The last two axes are the matrix, and any before them make a stack, which is
//!   shared between threads. An error names the first matrix at fault, counting in row-major order.
//! - **Dtypes.** Floats keep their dtype, and integers and bools give `f64`. As in LAPACK, `f32` is
//!   decomposed in `f32`, and so are halves; cast to `f64` for more digits. The work is done in `f64`
//!   where `f32` would gain little or be unsafe: with at most 16 rows or columns, near the ends of
//!   the range, for a tolerance that `f32` cannot resolve, and in [`eig`] and [`eigvals`].
//! - **Range.** A matrix of subnormal numbers, or of numbers near the largest, gives the answer if
//!   that fits.
//! - **NaN and infinity** spread through [`lu`], [`qr`], the determinants, [`inverse`] and the
//!   `solve` functions. They are an error in a matrix given to any other.
//! - **On a GPU**, the arrays are fetched, and the results sent back.
//! - **Empty matrices** are allowed, and the determinant of one is 1.
//! - The last digits, and the signs of eigenvectors and singular vectors, may differ between
//!   processors and thread counts.
//!
//! Products and triangles are methods of the array, such as [`matmul`](crate::NdArray::matmul),
//! [`triu`](crate::NdArray::triu) and [`diagonal`](crate::NdArray::diagonal).

mod eigen;
mod factor;
mod full_rank;
mod host;
mod lu;
mod solve;
mod stack;
mod svd;

pub use nd_core::Triangle;

pub use self::eigen::{eig, eigh, eigvals, eigvalsh};
pub use self::factor::{cholesky, qr, qr_full};
pub use self::lu::{Lu, det, lu, slogdet};
pub use self::solve::{inverse, solve, solve_triangular};
pub use self::svd::{
    LstsqOptions, lstsq, lstsq_with, matrix_rank, pinv, singular_values, svd, svd_full,
};
