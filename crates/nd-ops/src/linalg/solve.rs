//! Square systems of equations.

use nd_core::{DType, Result, Shape, error};

use super::host::on_host;
use super::stack::{Sizes, result_dtype, within_range};
use super::{Lu, Triangle};
use crate::{NdArray, backend};

/// The `x` of `a x = b`. `b` is one vector if its rank is 1, and otherwise matrices with a right
/// side in each column, whose leading axes broadcast with `a`'s.
///
/// # Errors
/// If `a` is not square, the shapes do not fit, or a pivot is exactly 0. A matrix that is singular
/// only to within rounding gives huge numbers: [`lstsq`](super::lstsq) is made for those.
pub fn solve(a: &NdArray, b: &NdArray) -> Result<NdArray> {
    on_host("solve", [a, b], |[a, b]| {
        batch_of_solutions(Sizes::of_square(a)?, b)?;
        Lu::new(a, a.dtype().promote(b.dtype())?)?.substitute(b)
    })
}

/// As [`solve`], reading only one triangle of `a` and taking the rest as 0.
///
/// ```
/// # use nd_ops::{array, linalg::{self, Triangle}};
/// let a = array![[2.0, 1.0], [f64::NAN, 4.0]];
/// assert_eq!(linalg::solve_triangular(&a, &array![4, 8], Triangle::Upper)?, array![1.0, 2.0]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[doc(alias = "triangularSolve")]
pub fn solve_triangular(a: &NdArray, b: &NdArray, triangle: Triangle) -> Result<NdArray> {
    on_host("solve_triangular", [a, b], |[a, b]| {
        let sizes = Sizes::of_square(a)?;
        let work = within_range(sizes.working_dtype(a.dtype()), &a.diagonal(0)?, 1)?;
        solve_columns(sizes, [a.dtype(), work], b, |columns| {
            backend::linalg::solve_triangular(
                &a.row_major_as(columns.dtype())?.0,
                triangle,
                &mut columns.0,
            )
        })
    })
}

/// The inverse. To apply it to something, [`solve`] is faster and more accurate.
///
/// # Errors
/// As [`solve`].
#[doc(alias = "matrixInverse", alias = "inv")]
pub fn inverse(a: &NdArray) -> Result<NdArray> {
    on_host("inverse", [a], |[a]| {
        let identity = identity_like(a)?;
        Lu::new(a, a.dtype())?.substitute(&identity)
    })
}

/// Of bools, which leave the dtype of a result to the other side.
pub(super) fn identity_like(a: &NdArray) -> Result<NdArray> {
    NdArray::eye(Sizes::of_square(a)?.rows, DType::Bool)
}

/// Checks that `b` holds right sides for matrices of these sizes.
pub(super) fn batch_of_solutions(a: Sizes<'_>, b: &NdArray) -> Result<Shape> {
    let batch = match *b.shape() {
        [rows] if rows == a.rows => Shape::broadcast(a.batch, &[]).ok(),
        [ref batch @ .., rows, _] if rows == a.rows => Shape::broadcast(a.batch, batch).ok(),
        _ => None,
    };
    batch.ok_or_else(|| {
        let a = [a.batch, &[a.rows, a.cols]].concat();
        error!(Shape, "right sides of shape {:?} do not fit {a:?}", b.shape())
    })
}

/// Gives `solve` one matrix of right sides for each matrix of `a`. All that broadcasting pairs with
/// the same matrix become its columns, so that `a` is never repeated. They have the dtype that `a`
/// is worked on in, unless `b` needs a wider one.
pub(super) fn solve_columns(
    a: Sizes<'_>,
    [a_dtype, work]: [DType; 2],
    b: &NdArray,
    solve: impl FnOnce(&mut NdArray) -> Result<()>,
) -> Result<NdArray> {
    let (batch, dtype) = (batch_of_solutions(a, b)?, result_dtype(a_dtype.promote(b.dtype())?));
    let work = within_range(work.promote(dtype)?, b, 2)?;
    let sides = if b.rank() == 1 { b.expand_dims(-1)? } else { b.clone() };
    let width = sides.shape()[sides.rank() - 1];
    let sides = sides.broadcast_to([&batch[..], &[a.rows, width]].concat())?;

    let (rank, added) = (batch.len(), batch.len() - a.batch.len());
    let is_own = |&axis: &usize| axis >= added && a.batch[axis - added] == batch[axis];
    let (own, shared): (Vec<_>, Vec<_>) = (0..rank).partition(is_own);
    let count = shared.iter().fold(width, |count, &axis| count.saturating_mul(batch[axis]));
    let order = [own, shared, vec![rank + 1, rank]].concat();
    let permuted = sides.permute(&order[..])?;
    let mut columns = permuted.dup_as(work)?.reshape([a.batch, &[count, a.rows]].concat())?;
    solve(&mut columns)?;

    let mut back = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &axis)| back[axis] = place);
    let x = columns.reshape(permuted.shape())?.permute(&back[..])?.row_major_as(dtype)?;
    if b.rank() == 1 { x.squeeze(-1) } else { Ok(x) }
}
