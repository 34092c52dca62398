//! Householder reflections, `1 - tau v vᵀ`. As in LAPACK, `v` starts with a 1 that is not stored.

use faer::prelude::*;
use nd_core::{Diagonal, Result, Triangle};

use super::matrix::{
    Float, Matrix, add_scaled, divide, dot, largest, multiply, power_near, scale, slice_of,
    substitute,
};
use super::set_identity;

/// This many reflections are made one by one.
const PANEL: usize = 16;
/// With fewer elements to reflect, a block is not worth setting up.
const FEW_ELEMENTS: usize = 256;

/// Finds the reflection that leaves only the first element of `x`, and returns its `tau`. That
/// element stays in its place, and the others become `v`.
pub(super) fn make_reflector<T: Float>(x: &mut [T]) -> T {
    let squares = |x: &[T]| [x[0].cast::<f64>().powi(2), dot(&x[1..], &x[1..]).cast()];
    let (safe, [mut head, mut rest], mut power) =
        (T::MIN_NORMAL.cast::<f64>().sqrt(), squares(x), T::ONE);
    if !(rest > safe && head + rest < 1.0 / safe) {
        if largest(&x[1..]) == T::ZERO {
            return T::ZERO;
        }
        power = power_near(largest(x));
        scale(x, T::ONE / power);
        [head, rest] = squares(x);
    }
    let first = x[0].cast::<f64>();
    let image = -(head + rest).sqrt().copysign(first);
    divide(&mut x[1..], T::of(first - image));
    x[0] = T::of(image) * power;
    T::of((image - first) / image)
}

fn reflect<T: Float>(tail: &[T], tau: T, x: MatMut<'_, T>) {
    if tau != T::ZERO {
        for column in x.col_iter_mut().map(slice_of) {
            let weight = -tau * (column[0] + dot(&column[1..], tail));
            column[0] = column[0] + weight;
            add_scaled(&mut column[1..], weight, tail);
        }
    }
}

/// A product of reflections, whose vectors lie below the diagonal.
#[derive(Clone, Copy)]
pub(super) struct Reflectors<'a, T> {
    pub vectors: MatRef<'a, T>,
    pub taus: &'a [T],
}

fn block_for(count: usize) -> usize {
    match count {
        ..48 => PANEL,
        48..600 => 2 * PANEL,
        _ => 4 * PANEL,
    }
}

/// Turns `a` into `r` and, below that, the vectors of `q`.
pub(super) fn triangularize<T: Float>(mut a: MatMut<'_, T>, taus: &mut [T]) -> Result<()> {
    let block =
        if taus.len() <= 2 * PANEL { PANEL } else { block_for(taus.len()).min(taus.len() / 2) };
    for (start, taus) in (0..).step_by(block).zip(taus.chunks_mut(block)) {
        let (mut panel, rest) = a.rb_mut().get_mut(start.., start..).split_at_col_mut(taus.len());
        if taus.len() > PANEL {
            triangularize(panel.rb_mut(), taus)?;
        } else {
            for (j, tau) in taus.iter_mut().enumerate() {
                let (own, later) = panel.rb_mut().get_mut(j.., j..).split_at_col_mut(1);
                let own = slice_of(own.col_mut(0));
                *tau = make_reflector(own);
                reflect(&own[1..], *tau, later);
            }
        }
        Reflectors { vectors: panel.rb(), taus }.apply_block(rest, true)?;
    }
    Ok(())
}

impl<T: Float> Reflectors<'_, T> {
    /// Replaces `x` with `q x`.
    pub fn apply(self, x: MatMut<'_, T>) -> Result<()> {
        self.apply_blocks(x, false)
    }

    /// Writes as many columns of `q` as there is room for.
    pub fn write(self, mut q: MatMut<'_, T>) -> Result<()> {
        set_identity(q.rb_mut());
        self.apply_blocks(q, true)
    }

    /// From the last block to the first. Each leaves the columns of the identity before it alone.
    fn apply_blocks(self, mut x: MatMut<'_, T>, is_identity: bool) -> Result<()> {
        let block = block_for(self.taus.len());
        for (number, taus) in self.taus.chunks(block).enumerate().rev() {
            let start = number * block;
            let vectors = self.vectors.get(start.., start..start + taus.len());
            let reached = x.rb_mut().get_mut(start.., if is_identity { start } else { 0 }..);
            Reflectors { vectors, taus }.apply_block(reached, false)?;
        }
        Ok(())
    }

    /// The product is `1 - v t⁻¹ vᵀ`, where `t` is the upper triangle of `vᵀ v` with `1 / tau` on its
    /// diagonal.
    fn apply_block(self, mut x: MatMut<'_, T>, is_transposed: bool) -> Result<()> {
        let ((rows, cols), count) = (x.shape(), self.taus.len());
        let tail = |j: usize| {
            let column = self.vectors.col(j).try_as_col_major().expect("columns are contiguous");
            &column.as_slice()[j + 1..]
        };
        if rows * cols <= FEW_ELEMENTS || cols <= 4 || count <= 2 {
            for j in (0..count).map(|step| if is_transposed { step } else { count - 1 - step }) {
                reflect(tail(j), self.taus[j], x.rb_mut().get_mut(j.., ..));
            }
            return Ok(());
        }
        let (mut v, mut small) =
            (Matrix::<T>::new(rows, count)?, Matrix::new(count, count + cols)?);
        for (j, column) in v.values().chunks_mut(rows).enumerate() {
            column[..j].fill(T::ZERO);
            column[j] = if self.taus[j] == T::ZERO { T::ZERO } else { T::ONE };
            column[j + 1..].copy_from_slice(tail(j));
        }
        let (v, (mut t, mut weights)) =
            (v.view().into_const(), small.view().split_at_col_mut(count));
        multiply(t.rb_mut(), None, 1.0, [v.transpose(), v], 0.0)?;
        for (j, &tau) in self.taus.iter().enumerate() {
            t[(j, j)] = if tau == T::ZERO { T::ONE } else { T::ONE / tau };
        }
        multiply(weights.rb_mut(), None, 1.0, [v.transpose(), x.rb()], 0.0)?;
        let triangle = if is_transposed { Triangle::Lower } else { Triangle::Upper };
        substitute(t.rb(), triangle, Diagonal::Stored, weights.rb_mut())?;
        multiply(x, None, -1.0, [v, weights.rb()], 1.0)
    }
}
