//! Choosing how a product runs, by its shape.

use std::slice;
use std::sync::OnceLock;

use fearless_simd::prelude::*;
use nd_buffer::internal::{Isa, Tile, for_each_task, threads_for};
use nd_buffer::vectorized;
use nd_core::{Result, Triangle};

use super::lanes::Lanes;
use super::product::{Batch, Product};
use super::staging::{Staging, mirror};
use super::{gemm, gemv};

/// Up to this many multiplications, plain loops finish before a kernel has been set up.
pub(super) const TINY: usize = 256;
/// A result with no longer side has too few blocks to share out, so its sums are cut instead.
const SMALL_SIDE: usize = 128;
/// Into no more parts than this, each with at least so many elements of the operands.
const MOST_PARTS: usize = 16;
const LEAST_PART: usize = 64 << 10;

impl Product {
    /// Does nothing if a side is empty, whatever `beta` is.
    ///
    /// # Safety
    /// The tiles must be live and fit each other. `c` must be of type `T`, and apart from the others.
    pub unsafe fn run<T: Lanes>(self) -> Result<()> {
        if self.multiplications() == 0 {
            return Ok(());
        }
        // SAFETY: as the caller vouches.
        unsafe { multiply::<T>(Batch::single(self)) }
    }
}

/// # Safety
/// The batch must be live, with results of type `T`.
pub(super) unsafe fn multiply<T: Lanes>(mut batch: Batch) -> Result<()> {
    let Product { a, b, c, beta, .. } = batch.first;
    let is_single = batch.len() == 1;
    let is_symmetric = is_single
        && a == b.transposed()
        && beta == 0.0
        && a.rows.min(a.cols) >= 32
        && batch.first.is_whole();
    if is_symmetric {
        batch.first = batch.first.within(Triangle::Lower);
    }
    let side = c.rows.max(c.cols);
    let parts = ((c.rows + c.cols).saturating_mul(a.cols) / LEAST_PART).min(a.cols / (4 * side));
    // SAFETY: as the caller vouches.
    unsafe {
        match is_single && side <= SMALL_SIDE && parts > 1 {
            true => in_parts::<T>(batch, 1 << parts.min(MOST_PARTS).ilog2())?,
            false => by_shape::<T>(batch, true)?,
        }
        if is_symmetric {
            mirror::<T>(&c);
        }
    }
    Ok(())
}

/// Sums each part of the terms of one product apart, and then the parts in their order.
unsafe fn in_parts<T: Lanes>(batch: Batch, parts: usize) -> Result<()> {
    let (Tile { rows, cols, .. }, depth) = (batch.first.c, batch.first.a.cols);
    let (len, mut memory) = (depth.div_ceil(parts).next_multiple_of(64), Staging::default());
    let (parts, size) = (depth.div_ceil(len), rows * cols);
    let all = memory.tile::<T>(parts * rows, cols)?;
    let sums = Batch::single(Product { c: all.part(0, 0, rows, cols), alpha: 1.0, ..batch.first });
    let (nanoseconds, failure) =
        ((size / 64 + (rows + cols) / 8 + 1).saturating_mul(depth) / 2, OnceLock::new());
    for_each_task(parts, threads_for(nanoseconds), |part| {
        let first = sums.get(0);
        let product = Product {
            c: first.c.part(part * rows, 0, rows, cols),
            beta: 0.0,
            ..first.terms(part * len, len)
        };
        // SAFETY: the operands are live, and only this task has this part of our memory.
        if let Err(error) = unsafe { by_shape::<T>(Batch::single(product), false) } {
            failure.get_or_init(|| error);
        }
    });
    failure.into_inner().map_or(Ok(()), Err)?;
    // SAFETY: the memory is ours, and holds numbers throughout.
    let (totals, rest) = unsafe { slice::from_raw_parts_mut(all.first.cast::<T>(), parts * size) }
        .split_at_mut(size);
    for part in rest.chunks(size) {
        totals.iter_mut().zip(part).for_each(|(total, &sum)| *total = total.plus(sum));
    }
    for (row, totals) in totals.chunks(cols).enumerate() {
        // SAFETY: the caller vouches for the result.
        unsafe { batch.first.store(row, 0, totals) };
    }
    Ok(())
}

unsafe fn by_shape<T: Lanes>(batch: Batch, may_share: bool) -> Result<()> {
    let Product { a, b, c, .. } = batch.first;
    let steps =
        (c.rows * c.cols.div_ceil(if b.col_step == 1 { 8 } else { 1 })).saturating_mul(a.cols);
    // SAFETY: as the caller vouches.
    unsafe {
        if steps <= TINY / 2 && a.dtype == T::DTYPE && b.dtype == T::DTYPE {
            let share = (8 << 10) / steps;
            let threads = threads_for(batch.len().saturating_mul(steps / 2 + 10));
            for_each_task(batch.len().div_ceil(share), threads, |task| {
                let batch = &batch;
                vectorized!(simd => for index in task * share..batch.len().min((task + 1) * share) {
                    tiny::<_, T>(simd, &batch.get(index));
                });
            });
        } else if c.cols == 1 {
            gemv::multiply::<T>(&batch, may_share);
        } else {
            gemm::multiply::<T>(batch, may_share)?;
        }
    }
    Ok(())
}

/// # Safety
/// The product must be live and of type `T`.
pub(super) unsafe fn multiply_tiny<T: Lanes>(product: &Product) {
    // SAFETY: as the caller vouches.
    vectorized!(simd => unsafe { tiny::<_, T>(simd, product) });
}

#[inline(always)]
unsafe fn tiny<S: Isa, T: Lanes>(simd: S, product: &Product) {
    let (Product { c, .. }, lanes, factors) =
        (*product, T::Vector::<S>::LEN, product.factors::<T>());
    let (a, b) = (Tile { dtype: T::DTYPE, ..product.a }, Tile { dtype: T::DTYPE, ..product.b });
    // Without contiguous rows on the right, a vector holds one element.
    let (mut col, width) = (0, if b.col_step == 1 { lanes } else { 1 });
    while col < c.cols {
        let block = Product { c: Tile { cols: c.cols.min(col + width), ..c }, ..*product };
        for row in 0..c.rows {
            let mut sum = T::ZERO.splat(simd);
            // SAFETY: the indices are within the tiles, which the caller vouches for.
            unsafe {
                for k in 0..a.cols {
                    let left = a.at(row, k).cast::<T>().read().splat(simd);
                    let right = T::load_part(simd, b.at(k, col).cast(), 0..block.c.cols - col);
                    sum = T::multiply_add::<S>(left, right, sum);
                }
                block.store_vector(simd, row, col, sum, factors);
            }
        }
        col += width;
    }
}
