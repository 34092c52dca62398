//! LU with partial pivoting, and what follows from it.
//!
//! At a zero pivot it carries on, as LAPACK does. Pivots are whole floats, like every other operand.

use std::f64::consts::LN_2;
use std::hint::select_unpredictable;

use faer::prelude::*;
use nd_buffer::HostArray;
use nd_core::{Diagonal, Element, Result, Triangle, bail};

use super::matrix::{
    Float, add_product, divide, largest, multiply, position_of, slice_of, substitute,
};
use super::stack::{for_each_matrix, matrix_at};
use super::with_float;

/// Up to this many columns are eliminated one by one.
const PANEL: usize = 16;
/// Shorter columns gain nothing from vectors.
const SHORT: usize = 8;

/// Replaces each matrix with its packed factors, and writes the row that each was swapped with.
pub fn lu(a: &mut HostArray, pivots: &mut HostArray) -> Result<()> {
    with_float!(a, T => for_each_matrix::<T, 2>([a, pivots], 1, |[a, pivots], _| {
        factor(a, slice_of(pivots.col_mut(0)))
    }))
}

/// From what [`lu`] gives, writes three numbers: the determinant, its sign, and the logarithm of
/// its magnitude. `scales` has the power of two that each matrix was multiplied by, or is empty.
pub fn determinant(
    factors: &HostArray,
    pivots: &HostArray,
    scales: &[f64],
    out: &mut HostArray,
) -> Result<()> {
    with_float!(out, T => for_each_matrix::<T, 1>([out], 0, |[out], workspace| {
        let (factors, pivots) =
            (matrix_at::<T>(factors, workspace.index)?, matrix_at::<T>(pivots, workspace.index)?);
        // The exponent is kept apart, so that only the answer itself can overflow.
        let (mut product, mut exponent) = (1.0, 0);
        let shift = scales.get(workspace.index).map_or(0, |&scale| libm::ilogb(scale));
        for i in 0..factors.nrows() {
            let (factor, own) = libm::frexp(factors[(i, i)].cast());
            let sign = if pivots[(i, 0)] == i as T { 1.0 } else { -1.0 };
            let (mantissa, carry) = libm::frexp(product * factor * sign);
            (product, exponent) = (mantissa, exponent + own + carry - shift);
        }
        let (product, sign) = if product == 0.0 { (0.0, 0.0) } else { (product, product.signum()) };
        let logarithm = (2.0 * product.abs()).ln() + f64::from(exponent - 1) * LN_2;
        let forms = [libm::ldexp(product, exponent), sign, logarithm];
        slice_of(out.col_mut(0)).copy_from_slice(&forms.map(|form| form.cast()));
        Ok(())
    }))
}

/// From what [`lu`] gives for `a`, replaces `b` with the `x` of `a x = b`.
pub fn lu_solve(factors: &HostArray, pivots: &HostArray, b: &mut HostArray) -> Result<()> {
    with_float!(b, T => for_each_matrix::<T, 1>([b], 2, |[mut b], workspace| {
        let factors = regular(matrix_at(factors, workspace.index)?)?;
        let size = factors.nrows();
        swap_rows(b.rb_mut(), &pivots.as_slice()?[workspace.index * size..][..size]);
        substitute(factors, Triangle::Lower, Diagonal::Unit, b.rb_mut())?;
        substitute(factors, Triangle::Upper, Diagonal::Stored, b)
    }))
}

/// Replaces `b` with the `x` of `a x = b`, reading only one triangle of `a`. This `a` is row-major.
pub fn solve_triangular(a: &HostArray, triangle: Triangle, b: &mut HostArray) -> Result<()> {
    with_float!(b, T => for_each_matrix::<T, 1>([b], 1, |[b], workspace| {
        let a = regular(matrix_at(a, workspace.index)?)?;
        substitute(a.transpose(), triangle, Diagonal::Stored, b)
    }))
}

fn regular<T: Float>(triangle: MatRef<'_, T>) -> Result<MatRef<'_, T>> {
    if let Some(zero) = (0..triangle.nrows()).position(|i| triangle[(i, i)] == T::ZERO) {
        bail!(Value, "the matrix is singular: pivot {zero} is 0");
    }
    Ok(triangle)
}

fn swap_rows<T: Float>(mut a: MatMut<'_, T>, pivots: &[T]) {
    const GROUP: usize = 32;
    let mut swaps = [(0, 0); GROUP];
    for (group, pivots) in pivots.chunks(GROUP).enumerate() {
        let mut count = 0;
        for (row, pivot) in (group * GROUP..).zip(pivots) {
            swaps[count] = (row, pivot.cast::<i64>() as usize);
            count += usize::from(swaps[count].1 != row);
        }
        if count > 0 {
            for column in a.rb_mut().col_iter_mut().map(slice_of) {
                swaps[..count].iter().for_each(|&(row, other)| column.swap(row, other));
            }
        }
    }
}

/// Halving the columns leaves nearly all of the work to matrix products.
fn factor<T: Float>(a: MatMut<'_, T>, pivots: &mut [T]) -> Result<()> {
    if a.nrows() <= SHORT {
        eliminate_short(a, pivots);
        return Ok(());
    }
    if a.ncols() <= PANEL.min(pivots.len()) {
        return eliminate(a, pivots);
    }
    let half = (pivots.len() / 2).next_multiple_of(PANEL).min(pivots.len());
    let (mut left, mut right) = a.split_at_col_mut(half);
    let (early, late) = pivots.split_at_mut(half);
    factor(left.rb_mut(), early)?;
    swap_rows(right.rb_mut(), early);

    let (top_left, bottom_left) = left.split_at_row_mut(half);
    let (mut top_right, mut bottom_right) = right.split_at_row_mut(half);
    substitute(top_left.rb(), Triangle::Lower, Diagonal::Unit, top_right.rb_mut())?;
    multiply(bottom_right.rb_mut(), None, -1.0, [bottom_left.rb(), top_right.rb()], 1.0)?;
    factor(bottom_right, late)?;
    swap_rows(bottom_left, late);
    late.iter_mut().for_each(|pivot| *pivot = *pivot + T::of(half as f64));
    Ok(())
}

/// Crout's order, in which each column below the diagonal is updated once, by all before it.
fn eliminate<T: Float>(mut a: MatMut<'_, T>, pivots: &mut [T]) -> Result<()> {
    // The rows of `u`, where the compiler can see how long they are.
    let (cols, mut upper) = (pivots.len(), [[T::ZERO; PANEL]; PANEL]);
    for (step, pivot) in pivots.iter_mut().enumerate() {
        let (done, rest) = a.rb_mut().get_mut(step.., ..).split_at_col_mut(step);
        let (column, above) = (slice_of(rest.col_mut(0)), upper.each_ref().map(|row| row[step]));
        add_product(column, -T::ONE, done.rb(), &above[..step])?;
        // NaN counts as the largest, so it spreads and is never taken for a zero column.
        let offset = position_of(column, largest(column));
        let divisor = column[offset];
        *pivot = T::of((step + offset) as f64);
        if divisor != T::ZERO {
            divide(column, divisor);
            column[offset] = divisor;
        }

        let mut row = [T::ZERO; PANEL];
        for (value, column) in row.iter_mut().zip(a.rb_mut().col_iter_mut().map(slice_of)) {
            column.swap(step, step + offset);
            *value = column[step];
        }
        for (factor, earlier) in row.into_iter().zip(&upper[..step]) {
            (0..PANEL).for_each(|j| row[j] = row[j] - factor * earlier[j]);
        }
        (step + 1..cols).for_each(|j| a[(step, j)] = row[j]);
        upper[step] = row;
    }
    Ok(())
}

fn eliminate_short<T: Float>(mut a: MatMut<'_, T>, pivots: &mut [T]) {
    let (rows, cols) = a.shape();
    for (step, pivot) in pivots.iter_mut().enumerate() {
        let (mut row, mut most) = (step, 0);
        for i in step..rows {
            // As bits, NaN is the largest.
            let bits = a[(i, step)].cast::<f64>().abs().to_bits();
            (row, most) = (select_unpredictable(bits > most, i, row), most.max(bits));
        }
        *pivot = T::of(row as i32 as f64);
        for j in 0..cols {
            (a[(step, j)], a[(row, j)]) = (a[(row, j)], a[(step, j)]);
        }
        let divisor = if most == 0 { T::ONE } else { a[(step, step)] };
        for i in step + 1..rows {
            let multiplier = a[(i, step)] / divisor;
            a[(i, step)] = multiplier;
            for j in step + 1..cols {
                a[(i, j)] = a[(i, j)] - multiplier * a[(step, j)];
            }
        }
    }
}
