//! Reflecting a matrix from both sides until only two or three diagonals are left.
//!
//! Each step changes the rest of the matrix by two outer products. Those of several steps are kept
//! aside and subtracted together, so a step only reads the matrix.

use faer::prelude::*;
use nd_core::{Result, Triangle};

use super::householder::make_reflector;
use super::matrix::{
    Float, Matrix, add_product, add_scaled, dot, multiply, scale, slice_of, symmetric_product,
    transposed_product,
};

/// The most outer products that are kept aside.
const MOST_PENDING: usize = 64;

/// The main diagonal and the one beside it, which an iteration takes in `f64`.
pub(super) struct Diagonals {
    pub main: Vec<f64>,
    pub side: Vec<f64>,
}

fn steps_at_once(size: usize) -> usize {
    size.clamp(1, if size < 400 { MOST_PENDING / 8 } else { MOST_PENDING / 2 })
}

/// Takes `own otherᵀ` of the pending products from a column, in which `own` starts. `other` starts
/// in that column's row.
fn catch_up<T: Float>(column: &mut [T], own: MatRef<'_, T>, other: MatRef<'_, T>) -> Result<()> {
    let mut row = [T::ZERO; MOST_PENDING];
    (0..own.ncols()).for_each(|k| row[k] = other[(0, k)]);
    add_product(column, -T::ONE, own, &row[..own.ncols()])
}

/// `y = tau (y - own otherᵀ x)`: from the stored matrix's product with `x`, to the real one's.
fn correct<T: Float>(y: &mut [T], tau: T, [own, other]: [MatRef<'_, T>; 2], x: &[T]) -> Result<()> {
    let weights = &mut [T::ZERO; MOST_PENDING][..own.ncols()];
    transposed_product(weights, other, x)?;
    add_product(y, -T::ONE, own, weights)?;
    scale(y, tau);
    Ok(())
}

/// Makes the reflector of `x`, and writes its whole vector. Returns `tau`, and the image of `x`.
fn reflector_into<T: Float>(x: &mut [T], vector: &mut [T]) -> (T, f64) {
    let tau = make_reflector(x);
    vector.copy_from_slice(x);
    vector[0] = T::ONE;
    (tau, x[0].cast())
}

/// Column `k` from `row` down, and the columns before it.
fn split<T>(a: MatMut<'_, T>, row: usize, k: usize) -> (MatRef<'_, T>, &mut [T]) {
    let (before, rest) = a.get_mut(row.., ..).split_at_col_mut(k);
    (before.into_const(), slice_of(rest.col_mut(0)))
}

/// Of a symmetric matrix, given by its lower triangle. The vectors of the reflections are left below
/// the side diagonal, and their factors returned.
pub(super) fn tridiagonalize<T: Float>(mut a: MatMut<'_, T>) -> Result<(Diagonals, Vec<T>)> {
    let (size, steps) = (a.nrows(), steps_at_once(a.nrows()));
    let (mut main, mut side, mut taus) =
        (Vec::with_capacity(size), Vec::with_capacity(size), Vec::with_capacity(size));
    let mut memory = Matrix::<T>::new(size, 4 * steps)?;
    let (mut left, mut right) = memory.view().split_at_col_mut(2 * steps);
    for j in 0..size {
        let k = 2 * (j % steps);
        let (own, rest) = a.rb_mut().get_mut(j.., j..).split_at_col_mut(1);
        let (column, rest) = (slice_of(own.col_mut(0)), rest.get_mut(1.., ..));
        catch_up(column, left.rb().get(j.., ..k), right.rb().get(j.., ..k))?;
        main.push(column[0].cast());
        if j + 1 == size {
            break;
        }
        let ((lefts, v), (rights, w)) =
            (split(left.rb_mut(), j + 1, k), split(right.rb_mut(), j + 1, k));
        let (tau, image) = reflector_into(&mut column[1..], v);
        side.push(image);
        taus.push(tau);
        symmetric_product(w, rest.rb(), v)?;
        correct(w, tau, [lefts, rights], v)?;
        let along = dot(w, v);
        add_scaled(w, T::of(-0.5) * tau * along, v);
        let (lefts, next) = split(left.rb_mut(), j + 1, k + 1);
        next.copy_from_slice(w);
        split(right.rb_mut(), j + 1, k + 1)
            .1
            .iter_mut()
            .zip(lefts.col(k).iter())
            .for_each(|(to, &v)| *to = v);
        if k + 2 == 2 * steps {
            let pending = [left.rb().get(j + 1.., ..), right.rb().get(j + 1.., ..).transpose()];
            multiply(rest, Some(Triangle::Lower), -1.0, pending, 1.0)?;
        }
    }
    Ok((Diagonals { main, side }, taus))
}

/// Of a matrix that is not wide; the side diagonal is the upper one. The vectors of the reflections
/// from the left stay below the diagonal, and those from the right go below the side diagonal of
/// the square `rows`. The factors of both are returned.
pub(super) fn bidiagonalize<T: Float>(
    mut a: MatMut<'_, T>,
    mut rows: MatMut<'_, T>,
) -> Result<(Diagonals, [Vec<T>; 2])> {
    let (size, steps) = (a.ncols(), steps_at_once(a.ncols()));
    let (mut main, mut side) = (Vec::with_capacity(size), Vec::with_capacity(size));
    let mut taus = [Vec::with_capacity(size), Vec::with_capacity(size)];
    let (mut left, mut right) =
        (Matrix::<T>::new(a.nrows(), 2 * steps)?, Matrix::<T>::new(size, 2 * steps)?);
    let (mut left, mut right) = (left.view(), right.view());
    for j in 0..size {
        let k = 2 * (j % steps);
        let (own, rest) = a.rb_mut().get_mut(j.., j..).split_at_col_mut(1);
        let (column, (lefts, v)) = (slice_of(own.col_mut(0)), split(left.rb_mut(), j, k));
        catch_up(column, lefts, right.rb().get(j.., ..k))?;
        let (tau, image) = reflector_into(column, v);
        main.push(image);
        taus[0].push(tau);
        if j + 1 == size {
            break;
        }
        let (rights, y) = split(right.rb_mut(), j + 1, k);
        transposed_product(y, rest.rb(), v)?;
        correct(y, tau, [rights, lefts], v)?;

        let (row, (rights, u)) =
            (&mut slice_of(rows.rb_mut().col_mut(j))[j + 1..], split(right.rb_mut(), j + 1, k + 1));
        row.iter_mut().zip(rest.rb().row(0).iter()).for_each(|(to, &from)| *to = from);
        catch_up(row, rights, left.rb().get(j.., ..k + 1))?;
        let (tau, image) = reflector_into(row, u);
        side.push(image);
        taus[1].push(tau);
        let (rest, (lefts, x)) = (rest.get_mut(1.., ..), split(left.rb_mut(), j + 1, k + 1));
        x.fill(T::ZERO);
        add_product(x, T::ONE, rest.rb(), u)?;
        correct(x, tau, [lefts, rights], u)?;
        if k + 2 == 2 * steps {
            let pending = [left.rb().get(j + 1.., ..), right.rb().get(j + 1.., ..).transpose()];
            multiply(rest, None, -1.0, pending, 1.0)?;
        }
    }
    Ok((Diagonals { main, side }, taus))
}
