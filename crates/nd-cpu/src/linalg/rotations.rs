//! The eigenvectors or singular vectors while an iteration rotates them.
//!
//! A rotation mixes two neighbouring columns, and treats each row alone. So many are collected, and
//! then run over a few rows at a time, which stay in the cache and can go to any thread.
#![allow(clippy::needless_range_loop, reason = "constant bounds are what unrolls these loops")]

use std::ops::Range;

use faer::prelude::*;
use fearless_simd::prelude::SimdBase;
use nd_buffer::internal::{Isa, threads_for};
use nd_buffer::vectorized;
use nd_core::Result;

use super::matrix::{Float, Matrix, slice_of};
use crate::pieces::for_each_piece;

/// The height of a band of rows: enough vectors to hide the latency of a multiply-add.
const BAND_BYTES: usize = 128;
const MOST_VECTORS: usize = BAND_BYTES / 16;
/// So many columns of a band stay in L1, while so many sweeps pass over them.
const WINDOW: usize = 160;
const SWEEPS: usize = 32;
const MOST_COLLECTED: usize = 64 << 10;

/// The first columns of some pairs, and the place of the first pair's rotation.
type Sweep = (Range<usize>, usize);

pub(super) struct Rotated<'a, T> {
    /// It has no columns if no vectors are wanted.
    target: MatMut<'a, T>,
    /// One band after another, each of them column-major.
    bands: Matrix<T>,
    /// Cosines and sines.
    rotations: Vec<[T; 2]>,
    sweeps: Vec<Sweep>,
}

impl<'a, T: Float> Rotated<'a, T> {
    const HEIGHT: usize = BAND_BYTES / size_of::<T>();

    pub fn new(mut target: MatMut<'a, T>) -> Result<Self> {
        let (rows, cols) = target.shape();
        let mut bands = Matrix::new(Self::HEIGHT, rows.div_ceil(Self::HEIGHT) * cols)?;
        let values = bands.values();
        values.fill(T::ZERO);
        for (j, column) in target.rb_mut().col_iter_mut().map(slice_of).enumerate() {
            for (band, run) in column.chunks(Self::HEIGHT).enumerate() {
                values[(band * cols + j) * Self::HEIGHT..][..run.len()].copy_from_slice(run);
            }
        }
        Ok(Self { target, bands, rotations: Vec::new(), sweeps: Vec::new() })
    }

    /// Starts a sweep over these columns, and gives room for the rotation of each with the next.
    pub fn sweep(&mut self, firsts: Range<usize>) -> &mut [[T; 2]] {
        if self.rotations.len() >= MOST_COLLECTED || self.target.ncols() == 0 {
            self.flush();
        }
        let start = self.rotations.len();
        self.rotations.resize(start + firsts.len(), [T::ZERO; 2]);
        self.sweeps.push((firsts, start));
        &mut self.rotations[start..]
    }

    fn flush(&mut self) {
        let (cols, rotations) = (self.target.ncols(), &self.rotations);
        if cols > 0 {
            let sweeps = &in_windows(&self.sweeps, cols);
            let bands = self.bands.values().chunks_mut(Self::HEIGHT * cols);
            let threads = threads_for(bands.len() * rotations.len());
            for_each_piece(bands, threads, |_, band| {
                vectorized!(simd => rotate(simd, band, sweeps, rotations));
            });
        }
        self.rotations.clear();
        self.sweeps.clear();
    }

    /// Writes the columns back in this order, each times its sign.
    pub fn finish(mut self, order: impl Iterator<Item = (usize, T)>) {
        self.flush();
        let (cols, values) = (self.target.ncols(), self.bands.values());
        for (column, (j, sign)) in self.target.col_iter_mut().map(slice_of).zip(order) {
            for (band, run) in column.chunks_mut(Self::HEIGHT).enumerate() {
                let from = &values[(band * cols + j) * Self::HEIGHT..];
                run.iter_mut().zip(from).for_each(|(to, &from)| *to = from * sign);
            }
        }
    }
}

/// Cuts the sweeps into windows. Each sweep stays one column behind the one before, whose results it
/// needs.
fn in_windows(sweeps: &[Sweep], cols: usize) -> Vec<Sweep> {
    let mut pieces = Vec::new();
    for group in sweeps.chunks(SWEEPS) {
        for window in (0..cols + SWEEPS).step_by(WINDOW) {
            for (lag, (sweep, first)) in group.iter().enumerate() {
                let start = sweep.start.max(window.saturating_sub(lag));
                let end = sweep.end.min(window + WINDOW - lag);
                if start < end {
                    pieces.push((start..end, first + start - sweep.start));
                }
            }
        }
    }
    pieces
}

#[inline(always)]
fn rotate<S: Isa, T: Float>(simd: S, band: &mut [T], sweeps: &[Sweep], rotations: &[[T; 2]]) {
    let (lanes, height) = (T::Vector::<S>::LEN, BAND_BYTES / size_of::<T>());
    for (sweep, first) in sweeps {
        let mut columns =
            band[sweep.start * height..(sweep.end + 1) * height].chunks_exact_mut(height);
        let mut current = columns.next().expect("a sweep has a first column");
        // The second column of one rotation is the first of the next, so it stays in registers.
        let mut carried = [T::ZERO.splat(simd); MOST_VECTORS];
        for i in 0..height / lanes {
            carried[i] = SimdBase::from_slice(simd, &current[i * lanes..][..lanes]);
        }
        for (next, &[cos, sin]) in columns.zip(&rotations[*first..]) {
            for i in 0..height / lanes {
                let other: T::Vector<S> = SimdBase::from_slice(simd, &next[i * lanes..][..lanes]);
                let first = T::multiply_add::<S>(carried[i], cos.splat(simd), other * sin);
                first.store_slice(&mut current[i * lanes..][..lanes]);
                carried[i] = T::multiply_add::<S>(carried[i], (-sin).splat(simd), other * cos);
            }
            current = next;
        }
        for i in 0..height / lanes {
            carried[i].store_slice(&mut current[i * lanes..][..lanes]);
        }
    }
}
