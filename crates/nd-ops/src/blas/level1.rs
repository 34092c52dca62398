//! Vectors.

use nd_buffer::HostArray;
use nd_core::{DType, Result, bail};

use super::{Blas, update, widened};
use crate::array::rescale::has_extreme;
use crate::debug::{Outcome, is_watched, op};
use crate::{NdArray, NdArrayMut, backend};

/// # Level 1
///
/// An array of any shape counts as the vector of its elements in row-major order. Two arrays must
/// have the same shape, and the same dtype if both are written.
///
/// ```
/// # use nd_ops::{array, blas::Blas};
/// let (blas, x, mut y) = (Blas::built_in(), array![3.0, -4.0], array![1.0, 1.0]);
/// blas.axpy(2.0, &x, y.view_mut()?)?;
/// assert_eq!(y, array![7.0, -7.0]);
/// assert_eq!((blas.dot(&x, &y)?, blas.nrm2(&x)?, blas.iamax(&x)?), (49.0, 5.0, 1));
/// # Ok::<(), nd_core::Error>(())
/// ```
impl Blas {
    /// The sum of the products.
    pub fn dot(self, x: &NdArray, y: &NdArray) -> Result<f64> {
        let product = op("dot", &[x, y], || {
            check_same_shape(x, y)?;
            let dtype = computed_as(x.dtype().promote(y.dtype())?)?;
            if let Some(library) = self.library(if x.0.is_number() { y } else { x }) {
                return library.dot(&x.0, &y.0, dtype).map(NdArray::scalar);
            }
            x.cast(dtype)?.flatten()?.matmul(&y.cast(dtype)?.flatten()?)
        });
        product?.item()
    }

    /// The sum of the magnitudes.
    pub fn asum(self, x: &NdArray) -> Result<f64> {
        let sum = op("asum", &[x], || {
            let dtype = computed_as(x.dtype())?;
            if let Some(library) = self.library(x) {
                return library.asum(&x.0, dtype).map(NdArray::scalar);
            }
            x.cast(dtype)?.norm1(..)
        });
        sum?.item()
    }

    /// The Euclidean norm. It is right even where the squares would overflow or underflow.
    pub fn nrm2(self, x: &NdArray) -> Result<f64> {
        let norm = op("nrm2", &[x], || {
            let dtype = computed_as(x.dtype())?;
            if let Some(library) = self.library(x) {
                return library.nrm2(&x.0, dtype).map(NdArray::scalar);
            }
            let norm = x.cast(dtype)?.norm2(..)?;
            // The result is an `f64`, so it need not be one that `f32` holds.
            match dtype == DType::F32 && has_extreme(&norm)? {
                true => x.cast(DType::F64)?.norm2(..),
                false => Ok(norm),
            }
        });
        norm?.item()
    }

    /// The index, from 0, of the first element of the largest magnitude. The built-in routine gives
    /// the first NaN if there is one; BLAS leaves that open.
    ///
    /// # Errors
    /// If there are no elements.
    pub fn iamax(self, x: &NdArray) -> Result<usize> {
        let index = op("iamax", &[x], || {
            let dtype = computed_as(x.dtype())?;
            if !x.is_empty()
                && let Some(library) = self.system_library(x)
            {
                return library.iamax(&x.0, dtype).map(NdArray::scalar);
            }
            x.cast(dtype)?.abs()?.argmax(..)
        });
        Ok(index?.item::<u64>()? as usize)
    }

    /// As [`iamax`](Self::iamax), for the smallest. CBLAS has none, so this is always built in.
    pub fn iamin(self, x: &NdArray) -> Result<usize> {
        let index = op("iamin", &[x], || x.cast(computed_as(x.dtype())?)?.abs()?.argmin(..));
        Ok(index?.item::<u64>()? as usize)
    }

    /// `x = alpha x`. NaN stays NaN, even if `alpha` is 0.
    pub fn scal(self, alpha: f64, x: NdArrayMut<'_>) -> Result<()> {
        update("scal", &[], &[alpha], x, |mut x| {
            // Libraries and their releases differ over what 0 and NaN do here.
            if alpha.abs() > 0.0
                && let Some(library) = self.library(&x)
            {
                return library.scal(alpha, x.0);
            }
            x.mul_in_place(alpha)
        })
    }

    /// `y = alpha x + y`.
    pub fn axpy(self, alpha: f64, x: &NdArray, y: NdArrayMut<'_>) -> Result<()> {
        update("axpy", &[x], &[alpha], y, |mut y| {
            check_same_shape(x, &y)?;
            if alpha == 0.0 {
                return Ok(());
            }
            if let Some(library) = self.library(&y) {
                return library.axpy(alpha, &x.0, y.0);
            }
            add_scaled(alpha, x, &mut y)
        })
    }

    /// `y = x`.
    pub fn copy(self, x: &NdArray, y: NdArrayMut<'_>) -> Result<()> {
        update("copy", &[x], &[], y, |mut y| {
            check_same_shape(x, &y)?;
            if let Some(library) = self.system_library(&y) {
                return library.copy(&x.0, y.0);
            }
            y.assign(x)
        })
    }

    /// Exchanges the elements.
    pub fn swap(self, x: NdArrayMut<'_>, y: NdArrayMut<'_>) -> Result<()> {
        update_both("swap", &[], x, y, |mut x, mut y| {
            if let Some(library) = self.system_library(&x) {
                return library.swap(x.0, y.0);
            }
            let old = x.dup()?;
            x.assign(&y)?;
            y.assign(old)
        })
    }

    /// Rotates each pair: `(x, y) = (c x + s y, c y - s x)`. See [`rotg`](super::rotg).
    pub fn rot(self, x: NdArrayMut<'_>, y: NdArrayMut<'_>, c: f64, s: f64) -> Result<()> {
        update_both("rot", &[c, s], x, y, |x, y| {
            if let Some(library) = self.library(&x) {
                return library.rot(x.0, y.0, c, s);
            }
            transform(x, y, [[c, s], [-s, c]])
        })
    }

    /// Multiplies each pair `(x, y)` by the matrix whose rows are `h`. See [`rotmg`](super::rotmg).
    pub fn rotm(self, x: NdArrayMut<'_>, y: NdArrayMut<'_>, h: [[f64; 2]; 2]) -> Result<()> {
        update_both("rotm", h.as_flattened(), x, y, |x, y| {
            if let Some(library) = self.library(&x) {
                return library.rotm(x.0, y.0, h);
            }
            transform(x, y, h)
        })
    }
}

fn computed_as(dtype: DType) -> Result<DType> {
    match dtype {
        DType::Utf8 => bail!(DType, "not defined for strings"),
        _ if dtype.is_float() => Ok(dtype.computed_as()),
        _ => Ok(DType::F64),
    }
}

fn check_same_shape(x: &NdArray, y: &NdArray) -> Result<()> {
    if x.shape() != y.shape() {
        bail!(Shape, "the shapes {:?} and {:?} differ", x.shape(), y.shape());
    }
    Ok(())
}

/// As [`update`], for a routine that writes two arrays.
fn update_both(
    name: &str,
    factors: &[f64],
    mut x: NdArrayMut<'_>,
    mut y: NdArrayMut<'_>,
    routine: impl FnOnce(NdArrayMut<'_>, NdArrayMut<'_>) -> Result<()>,
) -> Result<()> {
    // These clones are copies, so they are made only for a watcher.
    let before = if is_watched() { vec![x.clone(), y.clone()] } else { vec![] };
    let both = op(name, &before.iter().collect::<Vec<_>>(), || {
        check_same_shape(&x, &y)?;
        x.place().check_same(y.place())?;
        if x.dtype() != y.dtype() {
            bail!(DType, "the dtypes {} and {} differ", x.dtype(), y.dtype());
        }
        widened(&mut x, factors, |x| widened(&mut y, &[], |y| routine(x, y)))?;
        Ok([x, y])
    });
    both.map(drop)
}

impl Outcome for [NdArrayMut<'_>; 2] {
    fn arrays(&self) -> Vec<&NdArray> {
        vec![&self[0], &self[1]]
    }
}

/// `y += alpha x`.
fn add_scaled(alpha: f64, x: &NdArray, y: &mut NdArrayMut<'_>) -> Result<()> {
    backend::blas::multiply_add(&x.0, &HostArray::scalar(alpha, y.dtype())?, y.0.target())
}

fn transform(mut x: NdArrayMut<'_>, mut y: NdArrayMut<'_>, h: [[f64; 2]; 2]) -> Result<()> {
    let old = x.dup()?;
    x.mul_in_place(h[0][0])?;
    add_scaled(h[0][1], &y, &mut x)?;
    y.mul_in_place(h[1][1])?;
    add_scaled(h[1][0], &old, &mut y)
}
