//! The Cholesky factor.

use faer::prelude::*;
use nd_buffer::HostArray;
use nd_core::{Result, Triangle, bail};

use super::matrix::{Float, add_product, divide, multiply, slice_of};
use super::stack::for_each_matrix;
use super::{clear_above_diagonal, with_float};

/// Up to this many columns are done one by one.
const PANEL: usize = 16;

/// Replaces each matrix, of which only the lower triangle is read, with its lower factor.
pub fn cholesky(a: &mut HostArray) -> Result<()> {
    with_float!(a, T => for_each_matrix::<T, 1>([a], 1, |[mut a], _| {
        factor(a.rb_mut(), 0)?;
        clear_above_diagonal(a);
        Ok(())
    }))
}

/// `a` is some columns from the diagonal down, of which the first has the number `first`. Halving
/// them leaves nearly all of the work to matrix products.
fn factor<T: Float>(mut a: MatMut<'_, T>, first: usize) -> Result<()> {
    let cols = a.ncols();
    if cols > PANEL {
        let half = (cols / 2).next_multiple_of(PANEL);
        let (mut left, right) = a.split_at_col_mut(half);
        factor(left.rb_mut(), first)?;
        let (below, mut right) = (left.rb().get(half.., ..), right.get_mut(half.., ..));
        let beside = below.get(..cols - half, ..).transpose();
        multiply(right.rb_mut(), Some(Triangle::Lower), -1.0, [below, beside], 1.0)?;
        return factor(right, first + half);
    }
    let mut row = [T::ZERO; PANEL];
    for j in 0..cols {
        let (done, rest) = a.rb_mut().get_mut(j.., ..).split_at_col_mut(j);
        let column = slice_of(rest.col_mut(0));
        (0..j).for_each(|k| row[k] = done[(0, k)]);
        add_product(column, -T::ONE, done.rb(), &row[..j])?;
        if !(column[0] > T::ZERO && column[0] < T::HIGHEST) {
            bail!(Value, "the matrix is not positive definite, as row {} shows", first + j);
        }
        let root = T::of(column[0].cast::<f64>().sqrt());
        divide(column, root);
        column[0] = root;
    }
    Ok(())
}
