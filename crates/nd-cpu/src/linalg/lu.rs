//! LU with partial pivoting, and what follows from it.
//!
//! faer's own LU divides by a zero pivot, which fills a singular matrix's factors with NaN. This
//! one carries on as LAPACK does. Pivots are whole `f64`s, like every other operand.

use std::f64::consts::LN_2;

use faer::Accum;
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_unit_lower_triangular_in_place,
    solve_upper_triangular_in_place,
};
use faer::prelude::*;
use nd_buffer::{HostArray, vectorized};
use nd_core::{Result, bail};

use super::slice_of;
use super::stack::{for_each_matrix, matrix_at};
use nd_core::Triangle;

/// Up to this many columns are eliminated one by one.
const PANEL: usize = 16;

/// Replaces each matrix with its packed factors, and writes the row that each was swapped with.
pub fn lu(a: &mut HostArray, pivots: &mut HostArray) -> Result<()> {
    for_each_matrix([a, pivots], 1, |[a, pivots], workspace| {
        factor(a, slice_of(pivots.col_mut(0)), workspace.par);
        Ok(())
    })
}

/// From what [`lu`] gives, writes three numbers: the determinant, its sign, and the logarithm of
/// its magnitude. `scales` has the power of two that each matrix was multiplied by, or is empty.
pub fn determinant(
    factors: &HostArray,
    pivots: &HostArray,
    scales: &[f64],
    out: &mut HostArray,
) -> Result<()> {
    for_each_matrix([out], 1, |[out], workspace| {
        let (factors, pivots) =
            (matrix_at(factors, workspace.index)?, matrix_at(pivots, workspace.index)?);
        // The exponent is kept apart, so that only the answer itself can overflow.
        let (mut product, mut exponent) = (1.0, 0);
        let shift = scales.get(workspace.index).map_or(0, |&scale| libm::ilogb(scale));
        for i in 0..factors.nrows() {
            let (factor, own) = libm::frexp(factors[(i, i)]);
            let sign = if pivots[(i, 0)] == i as f64 { 1.0 } else { -1.0 };
            let (mantissa, carry) = libm::frexp(product * factor * sign);
            (product, exponent) = (mantissa, exponent + own + carry - shift);
        }
        let (product, sign) = if product == 0.0 { (0.0, 0.0) } else { (product, product.signum()) };
        let logarithm = (2.0 * product.abs()).ln() + f64::from(exponent - 1) * LN_2;
        slice_of(out.col_mut(0)).copy_from_slice(&[
            libm::ldexp(product, exponent),
            sign,
            logarithm,
        ]);
        Ok(())
    })
}

/// From what [`lu`] gives for `a`, replaces `b` with the `x` of `a x = b`.
pub fn lu_solve(factors: &HostArray, pivots: &HostArray, b: &mut HostArray) -> Result<()> {
    for_each_matrix([b], 2, |[mut b], workspace| {
        let factors = regular(matrix_at(factors, workspace.index)?)?;
        swap_rows(b.rb_mut(), matrix_at(pivots, workspace.index)?.col(0).iter());
        solve_unit_lower_triangular_in_place(factors, b.rb_mut(), workspace.par);
        substitute(factors, Triangle::Upper, b, workspace.par);
        Ok(())
    })
}

/// Replaces `b` with the `x` of `a x = b`, reading only one triangle of `a`.
pub fn solve_triangular(a: &HostArray, triangle: Triangle, b: &mut HostArray) -> Result<()> {
    for_each_matrix([b], 1, |[b], workspace| {
        let a = regular(matrix_at(a, workspace.index)?)?;
        substitute(a, triangle, b, workspace.par);
        Ok(())
    })
}

fn substitute(mut a: MatRef<'_, f64>, triangle: Triangle, mut b: MatMut<'_, f64>, par: Par) {
    // faer multiplies by the reciprocals of the diagonal, which a subnormal number does not have.
    if !a.diagonal().column_vector().iter().any(|x| x.is_subnormal()) {
        return match triangle {
            Triangle::Lower => solve_lower_triangular_in_place(a, b, par),
            _ => solve_upper_triangular_in_place(a, b, par),
        };
    }
    if triangle != Triangle::Lower {
        (a, b) = (a.reverse_rows_and_cols(), b.reverse_rows_mut());
    }
    for mut x in b.col_iter_mut() {
        for j in 0..a.ncols() {
            x[j] /= a[(j, j)];
            for i in j + 1..a.nrows() {
                x[i] -= a[(i, j)] * x[j];
            }
        }
    }
}

fn regular(triangle: MatRef<'_, f64>) -> Result<MatRef<'_, f64>> {
    if let Some(zero) = triangle.diagonal().column_vector().iter().position(|&x| x == 0.0) {
        bail!(Value, "the matrix is singular: pivot {zero} is 0");
    }
    Ok(triangle)
}

fn swap_rows<'a>(a: MatMut<'_, f64>, pivots: impl Iterator<Item = &'a f64>) {
    let swaps: Vec<_> = pivots.map(|&pivot| pivot as usize).enumerate().collect();
    for column in a.col_iter_mut().map(slice_of) {
        swaps.iter().for_each(|&(row, other)| column.swap(row, other));
    }
}

/// Halving the columns leaves nearly all of the work to matrix products.
fn factor(a: MatMut<'_, f64>, pivots: &mut [f64], par: Par) {
    if pivots.len() <= PANEL {
        return eliminate(a, pivots);
    }
    let half = (pivots.len() / 2).next_multiple_of(PANEL / 2);
    let (mut left, mut right) = a.split_at_col_mut(half);
    let (early, late) = pivots.split_at_mut(half);
    factor(left.rb_mut(), early, par);
    swap_rows(right.rb_mut(), early.iter());

    let (top_left, bottom_left) = left.split_at_row_mut(half);
    let (mut top_right, mut bottom_right) = right.split_at_row_mut(half);
    solve_unit_lower_triangular_in_place(top_left.rb(), top_right.rb_mut(), par);
    matmul(bottom_right.rb_mut(), Accum::Add, bottom_left.rb(), top_right.rb(), -1.0, par);
    factor(bottom_right, late, par);
    swap_rows(bottom_left, late.iter());
    late.iter_mut().for_each(|pivot| *pivot += half as f64);
}

fn eliminate(mut a: MatMut<'_, f64>, pivots: &mut [f64]) {
    vectorized!(_simd => for (step, pivot) in pivots.iter_mut().enumerate() {
        let (mut done, mut rest) = a.rb_mut().split_at_col_mut(step + 1);
        // As bits, NaN is the largest, so it spreads and is never taken for a zero column.
        let candidates = &slice_of(done.rb_mut().col_mut(step))[step..];
        let largest = candidates.iter().map(|x| x.abs().to_bits()).fold(0, u64::max);
        let row = step + candidates.iter().take_while(|x| x.abs().to_bits() != largest).count();
        *pivot = row as f64;
        for j in 0..=step {
            slice_of(done.rb_mut().col_mut(j)).swap(step, row);
        }

        let (head, multipliers) = slice_of(done.col_mut(step)).split_at_mut(step + 1);
        let divisor = if largest == 0 { 1.0 } else { head[step] };
        for multiplier in multipliers.iter_mut() {
            *multiplier /= divisor;
        }
        for j in 0..rest.ncols() {
            let column = slice_of(rest.rb_mut().col_mut(j));
            column.swap(step, row);
            let factor = column[step];
            for (value, multiplier) in column[step + 1..].iter_mut().zip(&*multipliers) {
                *value -= multiplier * factor;
            }
        }
    });
}
