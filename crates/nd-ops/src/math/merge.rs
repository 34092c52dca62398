//! Element-wise functions of a list of arrays, which broadcast and are promoted.

use nd_core::{DType, Result, bail};

use crate::array::join::{common_dtype, op_on_list};
use crate::array::rescale::are_finite_from;
use crate::{Expr, NdArray, NdArrayMut};

fn fold(arrays: &[&NdArray], dtype: DType, join: impl Fn(Expr, &NdArray) -> Expr) -> Result<Expr> {
    Ok(arrays[1..].iter().fold(arrays[0].cast(dtype)?.lazy(), |all, x| join(all, x)))
}

/// The sum of the arrays.
///
/// ```
/// # use nd_ops::{array, math};
/// let gradients = [array![1.0, 6.0], array![3.0, 2.0]];
/// assert_eq!(math::merge_sum(&gradients)?, array![4.0, 8.0]);
/// assert_eq!(math::merge_argmax(&gradients)?, array![1i64, 0]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[doc(alias = "mergeAdd", alias = "accumulate")]
pub fn merge_sum(arrays: impl IntoIterator<Item = impl AsRef<NdArray>>) -> Result<NdArray> {
    op_on_list("merge_sum", arrays, |arrays| {
        let dtype = common_dtype(arrays)?;
        fold(arrays, dtype.computed_as(), |all, x| all + x)?.eval()?.cast(dtype)
    })
}

/// The mean of the arrays.
#[doc(alias = "mergeAvg")]
pub fn merge_mean(arrays: impl IntoIterator<Item = impl AsRef<NdArray>>) -> Result<NdArray> {
    op_on_list("merge_mean", arrays, |arrays| {
        let dtype = super::real_dtype(arrays, DType::F64)?;
        let mean = (fold(arrays, dtype.computed_as(), |all, x| all + x)? / arrays.len()).eval()?;
        if are_finite_from(0.0, &mean)? {
            return mean.cast(dtype);
        }
        // The sum may have overflowed, which that of the shares cannot.
        let share = |x: &NdArray| x.cast(DType::F64).map(|x| x.lazy() / arrays.len());
        let shares: Result<_> =
            arrays[1..].iter().try_fold(share(arrays[0])?, |all, x| Ok(all + share(x)?));
        mean.is_finite()?.select(mean, shares?.eval()?)?.cast(dtype)
    })
}

/// The greatest of the arrays' elements at each place.
#[doc(alias = "mergeMax")]
pub fn merge_max(arrays: impl IntoIterator<Item = impl AsRef<NdArray>>) -> Result<NdArray> {
    op_on_list("merge_max", arrays, |arrays| {
        fold(arrays, common_dtype(arrays)?, |all, x| all.maximum(x))?.eval()
    })
}

/// The `i64` number of the first array that has the greatest element at each place.
#[doc(alias = "mergeMaxIndex")]
pub fn merge_argmax(arrays: impl IntoIterator<Item = impl AsRef<NdArray>>) -> Result<NdArray> {
    op_on_list("merge_argmax", arrays, |arrays| {
        let greatest = merge_max(arrays)?;
        let mut numbers = greatest.device().zeros(greatest.shape(), DType::I64)?;
        for (number, x) in arrays.iter().enumerate().rev() {
            let x = x.cast(greatest.dtype())?;
            numbers.view_mut()?.assign_where(&x.equal(&greatest)?.try_or(x.is_nan()?)?, number)?;
        }
        Ok(numbers)
    })
}

/// Replaces each of the float arrays with the mean of all, and returns that.
///
/// # Errors
/// If their shapes differ, or one is not of floats. Nothing is written then.
#[doc(alias = "averageAndPropagate")]
pub fn average_and_propagate(arrays: &mut [NdArrayMut<'_>]) -> Result<NdArray> {
    let mean = merge_mean(arrays.iter().map(|x| &**x))?;
    if let Some(x) = arrays.iter().find(|x| x.shape() != mean.shape() || !x.dtype().is_float()) {
        bail!(Shape, "average_and_propagate: {} {:?} cannot hold the mean", x.dtype(), x.shape());
    }
    arrays.iter_mut().try_for_each(|x| x.assign(&mean))?;
    Ok(mean)
}
