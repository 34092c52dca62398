//! Decompositions of stacks of matrices.
//!
//! Every operand is a row-major array of shape `[.., columns, rows]`, that is, a stack of
//! column-major matrices. A vector is one column. All operands of a call are `f32`, or all `f64`.
//! The caller has checked that the shapes fit.

mod cholesky;
mod eigen;
mod hessenberg;
mod householder;
mod iteration;
mod lu;
mod matrix;
mod qr;
mod reduction;
mod rotations;
mod spectral;
mod stack;

use faer::prelude::*;
use nd_core::{Result, bail, error};

pub use self::cholesky::cholesky;
pub use self::eigen::eig;
pub use self::lu::{determinant, lu, lu_solve, solve_triangular};
use self::matrix::{Float, largest, power_near, scale, slice_of};
pub use self::qr::qr;
pub use self::spectral::{eigh, svd};

/// Runs `$body` with `$T` as the type of the array's elements.
macro_rules! with_float {
    ($array:expr, $T:ident => $body:expr) => {
        nd_core::with_type!(float, $array.dtype(), $T => $body, else Err($crate::no_kernel($array.dtype())))
    };
}
use with_float;

/// Brings the largest element near 1, where an iteration neither overflows nor underflows.
/// Returns the power of two that undoes it.
fn normalize<T: Float>(mut a: MatMut<'_, T>) -> Result<T> {
    let columns = a.rb_mut().col_iter_mut();
    let most = columns.fold(T::ZERO, |most, column| most.greatest(largest(slice_of(column))));
    if most.is_unordered() || most == T::HIGHEST {
        bail!(Value, "the matrix holds NaN or an infinity");
    }
    let power = power_near(most);
    a.col_iter_mut().for_each(|column| scale(slice_of(column), T::ONE / power));
    Ok(power)
}

fn set_identity<T: Float>(a: MatMut<'_, T>) {
    for (j, column) in a.col_iter_mut().map(slice_of).enumerate() {
        column.fill(T::ZERO);
        column.iter_mut().skip(j).take(1).for_each(|one| *one = T::ONE);
    }
}

fn clear_above_diagonal<T: Float>(a: MatMut<'_, T>) {
    a.col_iter_mut().enumerate().for_each(|(j, column)| slice_of(column)[..j].fill(T::ZERO));
}

#[cold]
fn no_convergence<E>(_: E) -> nd_core::Error {
    error!(Value, "the iteration did not converge")
}
