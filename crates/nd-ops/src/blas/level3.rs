//! Matrices. Sides and transposes are turned into views here, so that an implementation has only
//! four cases to handle.

use nd_core::internal::Triangular;
use nd_core::{DType, Result, bail};

use super::{Blas, Diagonal, Side, Transpose, Triangle, scale, update};
use crate::backend::blas as built_in;
use crate::{NdArray, NdArrayMut};

/// # Level 3
///
/// `op(a)` is `a` or its transpose. With [`Side::Right`], `a` and `b` change places in a product.
///
/// ```
/// # use nd_ops::{array, blas::{Blas, Transpose, Triangle}};
/// let (a, mut c) = (array![[1.0, 2.0], [3.0, 4.0]], array![[f64::NAN, 0.0], [-1.0, 0.0]]);
/// Blas::built_in().syrk(Triangle::Upper, Transpose::No, 1.0, &a, 0.0, c.view_mut()?)?;
/// assert_eq!(c, array![[5.0, 11.0], [-1.0, 25.0]]);
/// # Ok::<(), nd_core::Error>(())
/// ```
impl Blas {
    /// `c = alpha op(a) op(b) + beta c`.
    pub fn gemm(
        self,
        transpose_a: Transpose,
        transpose_b: Transpose,
        alpha: f64,
        a: &NdArray,
        b: &NdArray,
        beta: f64,
        c: NdArrayMut<'_>,
    ) -> Result<()> {
        update("gemm", &[a, b], &[alpha, beta], c, |c| {
            self.general(alpha, &matrix(a, transpose_a)?, &matrix(b, transpose_b)?, beta, c)
        })
    }

    /// `c = alpha a b + beta c`, where `a` is symmetric and given by one triangle.
    pub fn symm(
        self,
        side: Side,
        triangle: Triangle,
        alpha: f64,
        a: &NdArray,
        b: &NdArray,
        beta: f64,
        c: NdArrayMut<'_>,
    ) -> Result<()> {
        update("symm", &[a, b], &[alpha, beta], c, |c| {
            self.symmetric(side, triangle, alpha, a, b, beta, c)
        })
    }

    /// One triangle of `c = alpha op(a) op(a)ᵀ + beta c`.
    pub fn syrk(
        self,
        triangle: Triangle,
        transpose: Transpose,
        alpha: f64,
        a: &NdArray,
        beta: f64,
        c: NdArrayMut<'_>,
    ) -> Result<()> {
        update("syrk", &[a], &[alpha, beta], c, |c| {
            self.rank_update(triangle, alpha, &matrix(a, transpose)?, None, beta, c)
        })
    }

    /// One triangle of `c = alpha (op(a) op(b)ᵀ + op(b) op(a)ᵀ) + beta c`.
    pub fn syr2k(
        self,
        triangle: Triangle,
        transpose: Transpose,
        alpha: f64,
        a: &NdArray,
        b: &NdArray,
        beta: f64,
        c: NdArrayMut<'_>,
    ) -> Result<()> {
        update("syr2k", &[a, b], &[alpha, beta], c, |c| {
            let (a, b) = (matrix(a, transpose)?, matrix(b, transpose)?);
            self.rank_update(triangle, alpha, &a, Some(&b), beta, c)
        })
    }

    /// `b = alpha op(a) b`, where `a` is triangular.
    pub fn trmm(
        self,
        side: Side,
        triangle: Triangle,
        transpose: Transpose,
        diagonal: Diagonal,
        alpha: f64,
        a: &NdArray,
        b: NdArrayMut<'_>,
    ) -> Result<()> {
        let job = Triangular { solves: false, triangle, diagonal };
        update("trmm", &[a], &[alpha], b, |b| self.triangular(job, side, transpose, alpha, a, b))
    }

    /// `b = alpha op(a)⁻¹ b`, where `a` is triangular. A zero on its diagonal gives infinities or
    /// NaN.
    pub fn trsm(
        self,
        side: Side,
        triangle: Triangle,
        transpose: Transpose,
        diagonal: Diagonal,
        alpha: f64,
        a: &NdArray,
        b: NdArrayMut<'_>,
    ) -> Result<()> {
        let job = Triangular { solves: true, triangle, diagonal };
        update("trsm", &[a], &[alpha], b, |b| self.triangular(job, side, transpose, alpha, a, b))
    }
}

/// The four cases. Products with nothing in them never reach a library, since those differ over
/// them.
impl Blas {
    pub(super) fn general(
        self,
        alpha: f64,
        a: &NdArray,
        b: &NdArray,
        beta: f64,
        mut c: NdArrayMut<'_>,
    ) -> Result<()> {
        check_product(a, b, &c)?;
        if alpha == 0.0 || a.is_empty() || b.is_empty() {
            return scale(beta, &mut c);
        }
        if let Some(library) = self.library(&c) {
            return library.gemm(alpha, &a.0, &b.0, beta, c.0);
        }
        built_in::general(None, alpha, [&a.0, &b.0], beta, c.0.target())
    }

    pub(super) fn symmetric(
        self,
        side: Side,
        triangle: Triangle,
        alpha: f64,
        a: &NdArray,
        b: &NdArray,
        beta: f64,
        c: NdArrayMut<'_>,
    ) -> Result<()> {
        check_square_product(side, a, b, &c)?;
        let (b, mut c) = (matrix(b, transpose_for(side))?, from_the_left(side, c)?);
        if alpha == 0.0 || c.is_empty() {
            return scale(beta, &mut c);
        }
        if let Some(library) = self.library(&c) {
            return library.symm(triangle, alpha, [&a.0, &b.0], beta, c.0);
        }
        built_in::symmetric(triangle, alpha, [&a.cast(c.dtype())?.0, &b.0], beta, c.0.target())
    }

    pub(super) fn rank_update(
        self,
        triangle: Triangle,
        alpha: f64,
        a: &NdArray,
        b: Option<&NdArray>,
        beta: f64,
        mut c: NdArrayMut<'_>,
    ) -> Result<()> {
        check_product(a, &b.unwrap_or(a).transpose(), &c)?;
        check_square(&c)?;
        if alpha == 0.0 || a.is_empty() {
            let all = c.device().ones([], DType::Bool)?.broadcast_to(c.shape())?;
            let mask = if triangle == Triangle::Lower { all.tril(0)? } else { all.triu(0)? };
            let mut scaled = c.dup()?;
            scale(beta, &mut scaled.view_mut()?)?;
            return c.assign_where(&mask, scaled);
        }
        if let Some(library) = self.library(&c) {
            return library.rank_update(triangle, alpha, (&a.0, b.map(|b| &b.0)), beta, c.0);
        }
        let other = b.unwrap_or(a);
        built_in::general(Some(triangle), alpha, [&a.0, &other.0.transpose()], beta, c.0.target())?;
        if b.is_some() {
            built_in::general(
                Some(triangle),
                alpha,
                [&other.0, &a.0.transpose()],
                1.0,
                c.0.target(),
            )?;
        }
        Ok(())
    }

    pub(super) fn triangular(
        self,
        mut job: Triangular,
        side: Side,
        transpose: Transpose,
        alpha: f64,
        a: &NdArray,
        b: NdArrayMut<'_>,
    ) -> Result<()> {
        check_square_product(side, a, &b, &b)?;
        let (mut a, mut b) = (a.cast(b.dtype())?, from_the_left(side, b)?);
        if transpose != transpose_for(side) {
            (a, job.triangle) = (a.transpose(), job.triangle.transposed());
        }
        scale(alpha, &mut b)?;
        if alpha == 0.0 || b.is_empty() {
            return Ok(());
        }
        if let Some(library) = self.library(&b) {
            return library.triangular(job, &a.0, b.0);
        }
        built_in::triangular(job, &a.0, b.0.target())
    }
}

/// `op(a)`.
pub(super) fn matrix(a: &NdArray, transpose: Transpose) -> Result<NdArray> {
    if a.rank() != 2 {
        bail!(Shape, "the shape {:?} is no matrix", a.shape());
    }
    a.permute(if transpose == Transpose::Yes { [1, 0] } else { [0, 1] })
}

/// A product from the right is the transpose of one from the left.
fn transpose_for(side: Side) -> Transpose {
    if side == Side::Right { Transpose::Yes } else { Transpose::No }
}

fn from_the_left(side: Side, out: NdArrayMut<'_>) -> Result<NdArrayMut<'_>> {
    if side == Side::Right { out.into_permuted([1, 0]) } else { Ok(out) }
}

fn check_product(a: &NdArray, b: &NdArray, c: &NdArray) -> Result<()> {
    match (a.shape(), b.shape(), c.shape()) {
        (&[m, k], &[inner, n], c) if k == inner && c == [m, n] => Ok(()),
        (a, b, c) => bail!(Shape, "{a:?} x {b:?} does not give {c:?}"),
    }
}

fn check_square(a: &NdArray) -> Result<()> {
    match a.shape() {
        [rows, cols] if rows == cols => Ok(()),
        shape => bail!(Shape, "the shape {shape:?} is no square matrix"),
    }
}

fn check_square_product(side: Side, a: &NdArray, b: &NdArray, c: &NdArray) -> Result<()> {
    check_square(a)?;
    if side == Side::Right { check_product(b, a, c) } else { check_product(a, b, c) }
}
