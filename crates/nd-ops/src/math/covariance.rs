//! How variables move together.

use nd_core::internal::resolve_axis;
use nd_core::{Axis, KeepDims, NewAxis, Result, bail, s};

use super::{real_op, standardize};
use crate::NdArray;

/// The covariance of each pair of variables, whose `n` observations lie along `axis`. It divides by
/// `n - 1`. NumPy's default is axis 1, and its `rowvar=False` is axis 0. A vector gives its variance.
///
/// ```
/// # use nd_ops::{array, math};
/// let table = array![[1.0, 8.0], [2.0, 6.0], [3.0, 4.0]];
/// assert_eq!(math::cov(&table, 0)?, array![[1.0, -2.0], [-2.0, 4.0]]);
/// assert!(math::corrcoef(&table, 0)?.all_close(array![[1, -1], [-1, 1]], 1e-15, 0.0)?);
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// # Errors
/// Unless `x` is a vector or a matrix that has this axis.
#[doc(alias = "covariance")]
pub fn cov(x: &NdArray, axis: impl Axis) -> Result<NdArray> {
    cov_ddof(x, 1, axis)
}

/// As [`cov`], divided by `n - ddof`. NumPy's `bias=True` is a `ddof` of 0.
pub fn cov_ddof(x: &NdArray, ddof: usize, axis: impl Axis) -> Result<NdArray> {
    of_variables("cov", x, axis, &|rows| {
        let centred = rows.try_sub(rows.mean(KeepDims(1))?)?;
        centred.matmul(&centred.transpose())?.try_div(rows.shape()[1].saturating_sub(ddof))
    })
}

/// Pearson's correlation of each pair of variables, from -1 to 1. The axis and the errors are those
/// of [`cov`]. A variable that is constant gives NaN.
#[doc(alias("correlation", "pearson"))]
pub fn corrcoef(x: &NdArray, axis: impl Axis) -> Result<NdArray> {
    of_variables("corrcoef", x, axis, &|rows| {
        // Standard scores cannot overflow when they are multiplied.
        let scores = standardize(rows, 1)?;
        let products = scores.matmul(&scores.transpose())?;
        let squares = products.diagonal(0)?;
        // The root of a square is exact, so the diagonal is exactly 1.
        let norms = (squares.slice(s![.., NewAxis])?.lazy() * &squares).sqrt();
        (products.lazy() / norms).maximum(-1).minimum(1).eval()
    })
}

/// Gives `compute` a row for each variable.
fn of_variables(
    name: &str,
    x: &NdArray,
    axis: impl Axis,
    compute: &dyn Fn(&NdArray) -> Result<NdArray>,
) -> Result<NdArray> {
    real_op(name, [x], .., |[x], _| match (x.rank(), resolve_axis(axis, x.rank())) {
        (1, Ok(_)) => compute(&x.expand_dims(0)?)?.squeeze_all(),
        (1 | 2, axis) => compute(&x.move_axis(axis?, 1)?),
        _ => bail!(Shape, "the shape {:?} is neither a vector nor a matrix", x.shape()),
    })
}
