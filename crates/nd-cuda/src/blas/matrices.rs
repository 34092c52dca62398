//! Levels 2 and 3, on matrices that are not empty.

use std::borrow::Cow;
use std::ffi::c_int;

use nd_buffer::internal::Operand;
use nd_buffer::{HostArray, HostArrayMut};
use nd_core::internal::Triangular;
use nd_core::{DType, Diagonal, Layout, Result, Triangle};

use super::column_major::Stored;
use super::{Product, call, pointer, scalar};
use crate::runtime::bindings::*;
use crate::{Gpu, map};

/// The sizes and steps of the last two axes.
pub(super) fn last_two(layout: &Layout) -> ([usize; 2], [isize; 2]) {
    let pair = layout.shape().last_chunk().zip(layout.strides().last_chunk());
    pair.map(|(size, steps)| (*size, *steps)).expect("the ranks have been checked")
}

/// How the matrices lie, in the given orientation or in either. A stack must not run backwards.
fn stored(layout: &Layout, is_transposed: Option<bool>) -> Option<Stored> {
    let ((size, steps), leading) = (last_two(layout), layout.rank() - 2);
    let is_forward =
        (0..leading).all(|axis| layout.strides()[axis] >= 0 || layout.shape()[axis] == 1);
    is_transposed
        .map_or_else(|| Stored::of(size, steps), |wanted| Stored::oriented(size, steps, wanted))
        .filter(|_| is_forward)
}

/// Matrices that cuBLAS can read.
pub(super) struct Matrix<'a> {
    pub(super) array: Cow<'a, HostArray>,
    pub(super) stored: Stored,
}

impl<'a> Matrix<'a> {
    pub(super) fn new(
        gpu: &Gpu,
        x: &'a HostArray,
        dtype: DType,
        is_transposed: Option<bool>,
    ) -> Result<Self> {
        if let Some(stored) = stored(x.layout(), is_transposed).filter(|_| x.dtype() == dtype) {
            return Ok(Self { array: Cow::Borrowed(x), stored });
        }
        let is_row_major = is_transposed.unwrap_or(true);
        let swapped =
            |x: &HostArray| if is_row_major { x.swap_axes(-1, -1) } else { x.swap_axes(-1, -2) };
        let array = swapped(&gpu.array(swapped(x)?.shape(), dtype)?)?;
        map::copy(x, &array)?;
        Ok(Self {
            stored: stored(array.layout(), Some(is_row_major)).expect("it was made so"),
            array: Cow::Owned(array),
        })
    }

    pub(super) fn pointer<T>(&self) -> *const T {
        pointer(Operand::from(&*self.array).address())
    }

    /// Where this triangle is in what cuBLAS sees.
    fn fill_mode(stored: Stored, triangle: Triangle) -> c_int {
        if (triangle == Triangle::Lower) != stored.is_transposed {
            CUBLAS_FILL_MODE_LOWER
        } else {
            CUBLAS_FILL_MODE_UPPER
        }
    }
}

/// Lets `write` update `out` as `dtype`, through a copy if cuBLAS cannot reach it as it is.
pub(super) fn written(
    gpu: &Gpu,
    out: Operand<'_>,
    dtype: DType,
    write: impl FnOnce(Operand<'_>, Stored) -> Result<()>,
) -> Result<()> {
    if let Some(stored) = stored(out.layout(), None).filter(|_| out.dtype() == dtype) {
        return write(out, stored);
    }
    let copy = gpu.array(out.layout().shape(), dtype)?;
    map::copy(out, &copy)?;
    write((&copy).into(), stored(copy.layout(), None).expect("it is row-major"))?;
    map::copy(&copy, out)
}

pub(super) fn operation(is_transposed: bool) -> c_int {
    if is_transposed { CUBLAS_OP_T } else { CUBLAS_OP_N }
}

/// A product from the left is one from the right for the transposes. Returns that side, and the rows
/// and columns that cuBLAS sees in the result.
fn side_and_size(out: Operand<'_>, stored: Stored) -> (c_int, i64, i64) {
    let [rows, cols] = last_two(out.layout()).0.map(|size| size as i64);
    if stored.is_transposed {
        (CUBLAS_SIDE_RIGHT, cols, rows)
    } else {
        (CUBLAS_SIDE_LEFT, rows, cols)
    }
}

/// `c = alpha a b + beta c`.
pub fn gemm(
    alpha: f64,
    a: &HostArray,
    b: &HostArray,
    beta: f64,
    mut c: HostArrayMut<'_>,
) -> Result<()> {
    let c = c.target().operand();
    Product { alpha, beta, allows_tf32: false }.run(Gpu::of(c, [a, b])?, a, b, c)
}

/// As [`gemm`], where `a` is symmetric and read from one triangle.
pub fn symm(
    triangle: Triangle,
    alpha: f64,
    [a, b]: [&HostArray; 2],
    beta: f64,
    mut c: HostArrayMut<'_>,
) -> Result<()> {
    let (dtype, c) = (c.dtype(), c.target().operand());
    let gpu = Gpu::of(c, [a, b])?;
    written(gpu, c, dtype, |c, stored| {
        let (a, b) = (
            Matrix::new(gpu, a, dtype, None)?,
            Matrix::new(gpu, b, dtype, Some(stored.is_transposed))?,
        );
        let ((side, m, n), fill) =
            (side_and_size(c, stored), Matrix::fill_mode(a.stored, triangle));
        call! { gpu, dtype, T, cublasSsymm_v2_64 | cublasDsymm_v2_64, side, fill, m, n, scalar(&(alpha as T)),
        a.pointer(), a.stored.leading, b.pointer(), b.stored.leading, scalar(&(beta as T)), pointer(c.address()), stored.leading }
    })
}

/// One triangle of `c = alpha a aᵀ + beta c`, or with `b`, of `alpha (a bᵀ + b aᵀ) + beta c`.
pub fn rank_update(
    triangle: Triangle,
    alpha: f64,
    (a, b): (&HostArray, Option<&HostArray>),
    beta: f64,
    mut c: HostArrayMut<'_>,
) -> Result<()> {
    let (dtype, c) = (c.dtype(), c.target().operand());
    let (gpu, [n, k]) =
        (Gpu::of(c, b.into_iter().chain([a]))?, last_two(a.layout()).0.map(|size| size as i64));
    let a = Matrix::new(gpu, a, dtype, None)?;
    let b = b.map(|b| Matrix::new(gpu, b, dtype, Some(a.stored.is_transposed))).transpose()?;
    written(gpu, c, dtype, |c, stored| {
        let (fill, op, c) =
            (Matrix::fill_mode(stored, triangle), operation(a.stored.is_transposed), c.address());
        match b {
            None => {
                call! { gpu, dtype, T, cublasSsyrk_v2_64 | cublasDsyrk_v2_64, fill, op, n, k, scalar(&(alpha as T)),
                a.pointer(), a.stored.leading, scalar(&(beta as T)), pointer(c), stored.leading }
            }
            Some(b) => {
                call! { gpu, dtype, T, cublasSsyr2k_v2_64 | cublasDsyr2k_v2_64, fill, op, n, k, scalar(&(alpha as T)),
                a.pointer(), a.stored.leading, b.pointer(), b.stored.leading, scalar(&(beta as T)), pointer(c), stored.leading }
            }
        }
    })
}

/// Applies `a` to `b` from the left.
pub fn triangular(job: Triangular, a: &HostArray, mut b: HostArrayMut<'_>) -> Result<()> {
    let (dtype, b) = (b.dtype(), b.target().operand());
    let gpu = Gpu::of(b, [a])?;
    let a = Matrix::new(gpu, a, dtype, None)?;
    let fill = Matrix::fill_mode(a.stored, job.triangle);
    let diagonal =
        if job.diagonal == Diagonal::Unit { CUBLAS_DIAG_UNIT } else { CUBLAS_DIAG_NON_UNIT };
    written(gpu, b, dtype, |b, stored| {
        let ((side, m, n), b) = (side_and_size(b, stored), b.address());
        let op = operation(a.stored.is_transposed != stored.is_transposed);
        match job.solves {
            true => {
                call! { gpu, dtype, T, cublasStrsm_v2_64 | cublasDtrsm_v2_64, side, fill, op, diagonal, m, n,
                scalar(&(1.0 as T)), a.pointer(), a.stored.leading, pointer(b), stored.leading }
            }
            // Unlike BLAS's, it has an output of its own, which may be the input.
            false => {
                call! { gpu, dtype, T, cublasStrmm_v2_64 | cublasDtrmm_v2_64, side, fill, op, diagonal, m, n,
                scalar(&(1.0 as T)), a.pointer(), a.stored.leading, pointer(b), stored.leading, pointer(b), stored.leading }
            }
        }
    })
}
