//! The eigenvalues of a symmetric matrix, and the singular value decomposition.

use faer::prelude::*;
use nd_buffer::HostArray;
use nd_core::Result;

use super::householder::Reflectors;
use super::matrix::{Float, Matrix, scale, slice_of};
use super::reduction::{bidiagonalize, tridiagonalize};
use super::rotations::Rotated;
use super::stack::for_each_matrix;
use super::{clear_above_diagonal, iteration, normalize, qr, set_identity, with_float};

/// Spends `a`, which is symmetric and read from its lower triangle. Writes the values in ascending
/// order, and the vectors unless those have no columns.
pub fn eigh(a: &mut HostArray, values: &mut HostArray, vectors: &mut HostArray) -> Result<()> {
    with_float!(a, T => for_each_matrix::<T, 3>([a, values, vectors], 8, |[a, values, vectors], _| {
        symmetric(a, slice_of(values.col_mut(0)), vectors)
    }))
}

fn symmetric<T: Float>(
    mut a: MatMut<'_, T>,
    values: &mut [T],
    mut vectors: MatMut<'_, T>,
) -> Result<()> {
    clear_above_diagonal(a.rb_mut());
    let power = normalize(a.rb_mut())?;
    let (mut diagonals, taus) = tridiagonalize(a.rb_mut())?;
    write_bordered(a.rb(), &taus, vectors.rb_mut())?;
    let mut vectors = Rotated::new(vectors)?;
    iteration::tridiagonal(&mut diagonals, &mut vectors)?;

    let order = ascending(&diagonals.main, |value| value);
    values.iter_mut().zip(&order).for_each(|(value, &j)| *value = T::of(diagonals.main[j]) * power);
    vectors.finish(order.into_iter().map(|j| (j, T::ONE)));
    Ok(())
}

/// Writes the product of reflections that start in the second row, if `q` has columns.
fn write_bordered<T: Float>(
    vectors: MatRef<'_, T>,
    taus: &[T],
    mut q: MatMut<'_, T>,
) -> Result<()> {
    if q.ncols() == 0 {
        return Ok(());
    }
    set_identity(q.rb_mut().get_mut(.., ..1));
    (1..q.ncols()).for_each(|j| q[(0, j)] = T::ZERO);
    Reflectors { vectors: vectors.get(1.., ..), taus }.write(q.get_mut(1.., 1..))
}

fn ascending(values: &[f64], key: impl Fn(f64) -> f64) -> Vec<usize> {
    let mut order: Vec<_> = (0..values.len()).collect();
    order.sort_by(|&i, &j| key(values[i]).total_cmp(&key(values[j])));
    order
}

/// Spends `a`, which must not be wide, and writes `s` and as many columns of `u` and `v` as they
/// have: none, as many as `a` has, or all.
pub fn svd(a: &mut HostArray, [u, s, v]: [&mut HostArray; 3]) -> Result<()> {
    with_float!(a, T => for_each_matrix::<T, 4>([a, u, s, v], 20, |[mut a, u, s, v], _| {
        let (power, s) = (normalize(a.rb_mut())?, slice_of(s.col_mut(0)));
        singular(a, u, s, v)?;
        scale(s, power);
        Ok(())
    }))
}

fn singular<T: Float>(
    mut a: MatMut<'_, T>,
    mut u: MatMut<'_, T>,
    s: &mut [T],
    mut v: MatMut<'_, T>,
) -> Result<()> {
    let ((rows, cols), wanted) = (a.shape(), u.ncols().min(a.ncols()));
    let mut square = Matrix::<T>::new(cols, cols)?;
    if 2 * rows > 3 * cols {
        // A tall matrix has the singular values of its `r`, which is much smaller.
        let taus = qr::decompose(a.rb_mut(), square.view())?;
        set_identity(u.rb_mut());
        singular(square.view(), u.rb_mut().get_mut(..cols, ..wanted), s, v)?;
        return Reflectors { vectors: a.rb(), taus: &taus }.apply(u);
    }
    let (mut diagonals, [left, right]) = bidiagonalize(a.rb_mut(), square.view())?;
    if wanted > 0 {
        Reflectors { vectors: a.rb(), taus: &left }.write(u.rb_mut())?;
    }
    write_bordered(square.view().rb(), &right, v.rb_mut())?;
    let mut vectors = [Rotated::new(u.get_mut(.., ..wanted))?, Rotated::new(v.rb_mut())?];
    iteration::bidiagonal(&mut diagonals, &mut vectors)?;

    let (values, [u, v]) = (diagonals.main, vectors);
    let order = ascending(&values, |value| -value.abs());
    s.iter_mut().zip(&order).for_each(|(value, &j)| *value = T::of(values[j].abs()));
    u.finish(order.iter().map(|&j| (j, T::ONE)));
    v.finish(order.iter().map(|&j| (j, T::of(values[j].signum()))));
    Ok(())
}
