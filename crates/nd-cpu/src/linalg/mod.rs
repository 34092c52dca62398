//! Decompositions of stacks of matrices, on faer.
//!
//! Every operand is a row-major `f64` array of shape `[.., columns, rows]`, that is, a stack of
//! column-major matrices. A vector is one column. The caller has checked that the shapes fit.

mod eigen;
mod hessenberg;
mod lu;
mod qr;
mod stack;
mod svd;

use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::prelude::*;
use nd_buffer::HostArray;
use nd_core::{Result, bail, error};

pub use self::eigen::{eig, eigh};
pub use self::lu::{determinant, lu, lu_solve, solve_triangular};
pub use self::qr::qr;
use self::stack::for_each_matrix;
pub use self::svd::svd;

/// Replaces each matrix, of which only the lower triangle is read, with its lower factor.
pub fn cholesky(a: &mut HostArray) -> Result<()> {
    for_each_matrix([a], 1, |[mut a], workspace| {
        let (par, defaults) = (workspace.par, Default::default());
        let scratch =
            workspace.scratch(cholesky_in_place_scratch::<f64>(a.nrows(), par, defaults))?;
        cholesky_in_place(a.rb_mut(), Default::default(), par, scratch, defaults).map_err(
            |LltError::NonPositivePivot { index }| {
                error!(Value, "the matrix is not positive definite, as row {index} shows")
            },
        )?;
        a.col_iter_mut().enumerate().for_each(|(j, col)| slice_of(col)[..j].fill(0.0));
        Ok(())
    })
}

/// A column of a column-major matrix.
#[inline(always)]
fn slice_of(column: ColMut<'_, f64>) -> &mut [f64] {
    column.try_as_col_major_mut().expect("columns are contiguous").as_slice_mut()
}

/// Brings the largest element near 1, where an iteration neither overflows nor underflows.
/// Returns the power of two that undoes it.
fn normalize(a: MatMut<'_, f64>) -> Result<f64> {
    let largest = largest(a.rb());
    if !largest.is_finite() {
        bail!(Value, "the matrix holds NaN or an infinity");
    }
    let scale = f64::from_bits((largest.to_bits() >> 52).clamp(1, 2045) << 52);
    multiply(a, scale.recip());
    Ok(scale)
}

/// The greatest magnitude, or NaN if there is one.
fn largest(a: MatRef<'_, f64>) -> f64 {
    let in_column = |column: ColRef<'_, f64>| {
        let values = column.try_as_col_major().expect("columns are contiguous").as_slice();
        values.iter().map(|x| x.abs().to_bits()).fold(0, u64::max)
    };
    f64::from_bits(a.col_iter().map(in_column).fold(0, u64::max))
}

fn multiply(a: MatMut<'_, f64>, factor: f64) {
    a.col_iter_mut().for_each(|column| slice_of(column).iter_mut().for_each(|x| *x *= factor));
}

fn set_identity(mut a: MatMut<'_, f64>) {
    a.fill(0.0);
    a.diagonal_mut().fill(1.0);
}

/// faer's way of asking for vectors: an operand without columns wants none.
fn if_wanted(vectors: MatMut<'_, f64>) -> Option<MatMut<'_, f64>> {
    (vectors.ncols() > 0).then_some(vectors)
}

#[cold]
fn no_convergence<E>(_: E) -> nd_core::Error {
    error!(Value, "the iteration did not converge")
}
