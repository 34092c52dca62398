//! Eigenvectors by inverse iteration.
//!
//! faer's back substitution overflows, or divides by 0, on many matrices with repeated eigenvalues.
//! The vectors that it gets wrong are found again here, each in quadratic time.

use faer::Conj;
use faer::linalg::evd::hessenberg::{hessenberg_in_place, hessenberg_in_place_scratch};
use faer::linalg::householder::{
    apply_block_householder_sequence_on_the_left_in_place_scratch as apply_scratch,
    apply_block_householder_sequence_on_the_left_in_place_with_conj as apply,
};
use faer::linalg::qr::no_pivoting::factor::recommended_block_size;
use faer::prelude::*;
use nd_core::Result;

use super::stack::Workspace;

/// A matrix `q h qᵀ`, where `h` has only one diagonal below the main one.
pub(super) struct Hessenberg<'a> {
    /// `h`, with the reflectors of `q` below it.
    packed: MatRef<'a, f64>,
    factors: Mat<f64>,
}

impl<'a> Hessenberg<'a> {
    /// Spends `a`, which has at least two rows, and elements of about 1.
    pub(super) fn new(mut a: MatMut<'a, f64>, workspace: &mut Workspace) -> Result<Self> {
        let (size, par, defaults) = (a.nrows(), workspace.par, Default::default());
        let mut factors = Mat::zeros(recommended_block_size::<f64>(size - 1, size - 1), size - 1);
        let need = hessenberg_in_place_scratch::<f64>(size, factors.nrows(), par, defaults);
        hessenberg_in_place(a.rb_mut(), factors.as_mut(), par, workspace.scratch(need)?, defaults);
        Ok(Self { packed: a.into_const(), factors })
    }

    /// A vector of the eigenvalue. Different seeds give different ones, where there are several.
    pub(super) fn eigenvector(
        &self,
        value: c64,
        seed: usize,
        workspace: &mut Workspace,
    ) -> Result<Vec<c64>> {
        let size = self.packed.nrows();
        let mut x: Vec<c64> = (1..=size).map(|i| ((i * (seed + 1)) as f64).sin().into()).collect();
        self.solve_shifted(value, &mut x);

        let mut parts = Mat::from_fn(size, 2, |i, part| [x[i].re, x[i].im][part]);
        let scratch = workspace.scratch(apply_scratch::<f64>(size - 1, self.factors.nrows(), 2))?;
        let reflectors = self.packed.get(1.., ..size - 1);
        apply(
            reflectors,
            self.factors.as_ref(),
            Conj::No,
            parts.get_mut(1.., ..),
            Par::Seq,
            scratch,
        );
        Ok(parts.row_iter().map(|row| c64::new(row[0], row[1])).collect())
    }

    /// Replaces `x` with a multiple of `(h - shift)⁻¹ x`. Column operations from the right make the
    /// matrix triangular, and each column is substituted as soon as it is finished.
    fn solve_shifted(&self, shift: c64, x: &mut [c64]) {
        const LARGEST: f64 = 1e100;
        let size = x.len();
        let shifted = |j: usize| {
            let mut column: Vec<c64> =
                self.packed.col(j).iter().take(j + 2).map(Into::into).collect();
            column[j] -= shift;
            column
        };
        let mut operations = Vec::with_capacity(size);
        let mut current = shifted(size - 1);
        for k in (0..size).rev() {
            let mut next = if k > 0 { shifted(k - 1) } else { vec![c64::ZERO] };
            let swaps = next[k].l1_norm() > current[k].l1_norm();
            if swaps {
                std::mem::swap(&mut next, &mut current);
            }
            // The matrix is meant to be singular, so a rounding error stands in for a zero.
            let pivot =
                if current[k].l1_norm() < f64::EPSILON { f64::EPSILON.into() } else { current[k] };
            let (multiplier, solved) = (next[k] / pivot, x[k] / pivot);
            for i in 0..k {
                next[i] -= multiplier * current[i];
                x[i] -= solved * current[i];
            }
            x[k] = solved;
            if solved.l1_norm() > LARGEST {
                x.iter_mut().for_each(|element| *element /= LARGEST);
            }
            operations.push((multiplier, swaps));
            current = next;
        }
        for (k, (multiplier, swaps)) in operations.into_iter().rev().enumerate().skip(1) {
            x[k] -= multiplier * x[k - 1];
            if swaps {
                x.swap(k - 1, k);
            }
        }
    }
}
