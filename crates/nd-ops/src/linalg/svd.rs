//! The singular value decomposition, and what is defined by it.

use nd_core::{DType, Ellipsis, Result, bail, s};

use super::full_rank;
use super::host::on_host;
use super::solve::batch_of_solutions;
use super::stack::{Sizes, Stack, result_dtype, with_headroom, within_range};
use crate::debug::Outcome;
use crate::{NdArray, backend};

type Factors = (NdArray, NdArray, NdArray);

impl Outcome for Factors {
    fn arrays(&self) -> Vec<&NdArray> {
        vec![&self.0, &self.1, &self.2]
    }
}

/// `(u, s, vt)` with `a = u diag(s) vt`. For an `m` by `n` matrix, with `k` the lesser, `s` holds
/// `k` values in descending order, `u` has `k` orthonormal columns, and `vt` as many such rows.
///
/// ```
/// # use nd_ops::{array, linalg};
/// let a = array![[3.0, 0.0], [0.0, -4.0], [0.0, 0.0]];
/// let (u, s, vt) = linalg::svd(&a)?;
/// assert_eq!(s, array![4.0, 3.0]);
/// assert!((u * s).matmul(&vt)?.all_close(&a, 0.0, 1e-15)?);
/// # Ok::<(), nd_core::Error>(())
/// ```
pub fn svd(a: &NdArray) -> Result<(NdArray, NdArray, NdArray)> {
    on_host("svd", [a], |[a]| decompose(a, Vectors::Reduced, result_dtype(a.dtype())))
}

/// As [`svd`], with square `u` and `vt`.
#[doc(alias = "gesvd")]
pub fn svd_full(a: &NdArray) -> Result<(NdArray, NdArray, NdArray)> {
    on_host("svd_full", [a], |[a]| decompose(a, Vectors::Full, result_dtype(a.dtype())))
}

/// The `s` of [`svd`] alone, which is faster.
#[doc(alias = "svdvals")]
pub fn singular_values(a: &NdArray) -> Result<NdArray> {
    on_host("singular_values", [a], |[a]| {
        Ok(decompose(a, Vectors::None, result_dtype(a.dtype()))?.1)
    })
}

#[derive(Clone, Copy)]
enum Vectors {
    None,
    Reduced,
    Full,
}

fn decompose(a: &NdArray, vectors: Vectors, dtype: DType) -> Result<Factors> {
    let sizes = Sizes::of(a)?;
    let work = sizes.working_dtype(dtype);
    let allocate = |len| match vectors {
        Vectors::None => sizes.allocate(len, 0, work),
        Vectors::Reduced => sizes.allocate(len, sizes.least(), work),
        Vectors::Full => sizes.allocate(len, len, work),
    };
    let (mut u, mut s, mut v) =
        (allocate(sizes.rows)?, sizes.allocate(sizes.least(), 1, work)?, allocate(sizes.cols)?);
    let (mut tall, left, right) = match sizes.rows >= sizes.cols {
        true => (Stack::copy_of(a, work)?, &mut u, &mut v),
        false => (Stack::copy_of(&a.swap_axes(-1, -2)?, work)?, &mut v, &mut u),
    };
    backend::linalg::svd(&mut tall.0, [&mut left.0, &mut s.0, &mut right.0])?;
    Ok((u.into_matrices(dtype)?, s.into_vectors(dtype)?, NdArray(v.0).cast(dtype)?))
}

/// How many singular values are above `rtol` times the largest, as `i64`.
///
/// Without `rtol`, those that rounding could have made count as 0. For an `m` by `n` matrix it is
/// then `max(m, n)` times the epsilon of `f64`; for a narrower float, at least `min(m, n)` times
/// that of `f32`.
///
/// ```
/// # use nd_ops::{array, linalg};
/// assert_eq!(linalg::matrix_rank(&array![[1, 2, 3], [4, 5, 6], [7, 8, 9]], None)?.item::<i64>()?, 2);
/// # Ok::<(), nd_core::Error>(())
/// ```
pub fn matrix_rank(a: &NdArray, rtol: Option<f64>) -> Result<NdArray> {
    on_host("matrix_rank", [a], |[a]| {
        let rtol = tolerance(a, rtol)?;
        let work = resolving(a, a.dtype(), rtol)?;
        if full_rank::is_certain(a, work, rtol)? {
            let sizes = Sizes::of(a)?;
            return NdArray::full(sizes.batch, sizes.least(), DType::I64);
        }
        significant(&decompose(&with_headroom(a)?.0, Vectors::None, work)?.1, rtol)?.sum(-1)
    })
}

/// The Moore-Penrose pseudo-inverse, which leaves out the singular values that [`matrix_rank`] does.
pub fn pinv(a: &NdArray, rtol: Option<f64>) -> Result<NdArray> {
    on_host("pinv", [a], |[a]| {
        let limit = tolerance(a, rtol)?;
        if let Some(inverse) = full_rank::pinv(a, resolving(a, a.dtype(), limit)?, limit)? {
            return inverse.row_major_as(result_dtype(a.dtype()));
        }
        let (v, divisors, ut) = inverse_factors(a, a.dtype(), LstsqOptions { rtol, l2: 0.0 })?;
        v.matmul(&ut.try_div(divisors)?)?.cast(result_dtype(a.dtype()))
    })
}

/// What [`lstsq_with`] can be told.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LstsqOptions {
    l2: f64,
    rtol: Option<f64>,
}

impl LstsqOptions {
    /// Adds this times `|x|²` to what is minimised: ridge regression. The default is 0.
    #[must_use]
    #[doc(alias = "l2_regularizer")]
    pub fn l2(self, l2: f64) -> Self {
        Self { l2, ..self }
    }

    /// Which singular values count as 0; see [`matrix_rank`].
    #[must_use]
    pub fn rtol(self, rtol: f64) -> Self {
        Self { rtol: Some(rtol), ..self }
    }
}

/// The `x` that minimises `|a x - b|²`, and the shortest one if several do. `a` may be of any shape
/// and rank. `b` is as for [`solve`](super::solve).
///
/// ```
/// # use nd_ops::{array, linalg::{self, LstsqOptions}};
/// let (a, b) = (array![[1.0, 1.0]], array![2.0]);
/// assert!(linalg::lstsq(&a, &b)?.all_close(1.0, 1e-15, 0.0)?);
/// assert!(linalg::lstsq_with(&a, &b, LstsqOptions::default().l2(2.0))?.all_close(0.5, 1e-15, 0.0)?);
/// # Ok::<(), nd_core::Error>(())
/// ```
pub fn lstsq(a: &NdArray, b: &NdArray) -> Result<NdArray> {
    lstsq_with(a, b, LstsqOptions::default())
}

/// As [`lstsq`], with options.
///
/// # Errors
/// If the shapes do not fit, or an option is negative or not finite.
pub fn lstsq_with(a: &NdArray, b: &NdArray, options: LstsqOptions) -> Result<NdArray> {
    on_host("lstsq", [a, b], |[a, b]| {
        batch_of_solutions(Sizes::of(a)?, b)?;
        let dtype = result_dtype(a.dtype().promote(b.dtype())?);
        let (least, rtol) = (within_range(dtype.computed_as(), b, 2)?, tolerance(a, options.rtol)?);
        let sides = if b.rank() == 1 { &b.expand_dims(-1)? } else { b };
        let x = if options.l2 == 0.0
            && let Some(x) = full_rank::lstsq(a, sides, resolving(a, least, rtol)?, rtol)?
        {
            x
        } else {
            let (v, divisors, ut) = inverse_factors(a, least, options)?;
            // The reciprocal of a singular value need not fit for the solution to.
            v.matmul(&ut.matmul(sides)?.try_div(divisors)?)?
        };
        let x = x.cast(dtype)?;
        if b.rank() == 1 { x.squeeze(-1) } else { Ok(x) }
    })
}

/// `(v, divisors, ut)`, such that `v (ut b / divisors)` is the solution for a right side `b`. They
/// are accurate enough for a result of `dtype`.
fn inverse_factors(a: &NdArray, dtype: DType, options: LstsqOptions) -> Result<Factors> {
    let (rtol, l2) = (tolerance(a, options.rtol)?, not_negative("l2", options.l2)?);
    let (a, scales) = with_headroom(a)?;
    let (mut u, s, vt) = decompose(&a, Vectors::Reduced, resolving(&a, dtype, rtol)?)?;
    let s = s.cast(DType::F64)?;
    let mut l2 = NdArray::scalar(l2);
    if let Some(scales) = scales {
        (u, l2) = (u.try_mul(&scales)?, l2.try_mul(scales.square()?.squeeze(-1)?)?);
    }
    // `(s² + l2) / s`, without the square that could overflow.
    let divisors = significant(&s, rtol)?.select((l2.lazy() / &s + &s).eval()?, f64::INFINITY)?;
    Ok((vt.swap_axes(-1, -2)?, divisors.cast(u.dtype())?.expand_dims(-1)?, u.swap_axes(-1, -2)?))
}

/// The dtype to work in, so that its rounding errors stay below `rtol`.
fn resolving(a: &NdArray, dtype: DType, rtol: f64) -> Result<DType> {
    let sizes = Sizes::of(a)?;
    let of_f32 =
        sizes.rows.max(sizes.cols).div_ceil(16).max(sizes.least()) as f64 * f64::from(f32::EPSILON);
    if rtol < of_f32 { Ok(DType::F64) } else { within_range(sizes.working_dtype(dtype), a, 2) }
}

fn significant(s: &NdArray, rtol: f64) -> Result<NdArray> {
    s.greater(s.slice(s![Ellipsis, ..1])?.try_mul(rtol)?)
}

fn tolerance(a: &NdArray, rtol: Option<f64>) -> Result<f64> {
    let sizes = Sizes::of(a)?;
    let of_work = sizes.rows.max(sizes.cols) as f64 * f64::EPSILON;
    // Rounding the elements moves a singular value by an amount that only the shorter side bounds.
    // Taking the longer, as NumPy does, would cost a tall `f32` matrix most of its digits.
    let of_input = match result_dtype(a.dtype()) {
        DType::F64 => 0.0,
        _ => sizes.least() as f64 * f64::from(f32::EPSILON),
    };
    not_negative("rtol", rtol.unwrap_or(of_work.max(of_input)))
}

fn not_negative(name: &str, value: f64) -> Result<f64> {
    if !(0.0..f64::INFINITY).contains(&value) {
        bail!(Value, "{name} must be finite and not negative, not {value:?}");
    }
    Ok(value)
}
