//! A cast that refuses to change a value.

use nd_core::{DType, Result, Scalar, bail};

use crate::NdArray;

impl NdArray {
    /// As [`cast`](Self::cast), but every value must [fit](Scalar::fits) `dtype`. A float dtype may
    /// round a value, but not to infinity.
    ///
    /// # Errors
    /// Of the kind `Value`, naming the first value that does not fit.
    #[doc(hidden)]
    pub fn cast_checked(&self, dtype: DType) -> Result<NdArray> {
        let cast = self.cast(dtype)?;
        if self.dtype() == dtype || self.is_empty() || always_fits(self.dtype(), dtype)? {
            return Ok(cast);
        }
        let is_outside = match dtype.is_float() {
            true if cast.norm_max(..)?.item::<f64>()?.is_finite() => return Ok(cast),
            true => cast.is_infinite()?.try_and(self.is_finite()?)?,
            false => is_outside_integers(self, dtype)?,
        };
        if is_outside.any(..)?.item()? {
            let first = is_outside.argmax(..)?.item::<usize>()?;
            bail!(Value, "{} does not fit {dtype}", self.flatten()?.0.get(first)?);
        }
        Ok(cast)
    }
}

fn always_fits(from: DType, to: DType) -> Result<bool> {
    let (low, high) = from.limits()?.into_inner();
    Ok((to.is_float() || !from.is_float()) && low.fits(to) && high.fits(to))
}

/// Which elements are not values of `dtype`, which is an integer type or `bool`.
fn is_outside_integers(x: &NdArray, dtype: DType) -> Result<NdArray> {
    let (low, high) = dtype.limits()?.into_inner();
    // A float would round the highest integer, but holds the power of two after it.
    let end = Scalar::Int(i128::from(high.to::<u64>()?) + 1);
    let is_outside = x.less(low.to::<i64>()?)?.try_or(x.greater_equal(end)?)?;
    match x.dtype().is_float() {
        true => is_outside.try_or(x.not_equal(x.trunc()?)?),
        false => Ok(is_outside),
    }
}
