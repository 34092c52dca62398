//! The built-in matrix routines. Halving a symmetric or triangular matrix gives two smaller ones
//! and a plain block, so nearly all of the work becomes matrix products.

use std::ops::Range;

use nd_buffer::HostArray;
use nd_core::internal::Triangular;
use nd_core::{DType, Order, Result, s};

use super::level1::add_scaled;
use super::{Triangle, scale};
use crate::{NdArray, NdArrayMut, backend};

/// A symmetric block up to this size is treated as a plain one.
const WHOLE_SIZE: usize = 64;
/// A triangular block up to this size is applied row by row.
const ROW_BY_ROW_SIZE: usize = 32;

/// Where to halve, so that the blocks are whole SIMD vectors wide.
fn half_of(size: usize) -> usize {
    (size / 2).next_multiple_of(16)
}

/// `c = alpha a b + beta c`.
pub(super) fn general(
    alpha: f64,
    a: &NdArray,
    b: &NdArray,
    beta: f64,
    c: &mut NdArrayMut<'_>,
) -> Result<()> {
    if beta == 0.0 {
        backend::matmul(&a.0, &b.0, c.0.target())?;
        return scale(alpha, c);
    }
    scale(beta, c)?;
    if a.shape()[1] == 1 {
        let column = a.cast(c.dtype())?.try_mul(alpha)?;
        return backend::blas::multiply_add(&column.0, &b.0, c.0.target());
    }
    let mut product = NdArray(HostArray::for_overwrite(c.0.layout(), c.dtype())?);
    backend::matmul(&a.0, &b.0, product.0.target()?)?;
    add_scaled(alpha, &product, c)
}

/// As [`general`], where `a` is given by its lower triangle.
pub(super) fn symmetric(
    alpha: f64,
    a: &NdArray,
    b: &NdArray,
    beta: f64,
    mut c: NdArrayMut<'_>,
) -> Result<()> {
    let size = a.shape()[0];
    if size <= WHOLE_SIZE {
        let whole = mask(a, Triangle::Lower)?.select(a, a.swap_axes(0, 1)?)?;
        return general(alpha, &whole, b, beta, &mut c);
    }
    let half = half_of(size);
    let (b_top, b_bottom) = (b.slice(s![..half])?, b.slice(s![half..])?);
    let (mut top, mut bottom) = c.into_split(half, 0)?;
    symmetric(alpha, &a.slice(s![..half, ..half])?, &b_top, beta, top.view_mut())?;
    symmetric(alpha, &a.slice(s![half.., half..])?, &b_bottom, beta, bottom.view_mut())?;
    let block = a.slice(s![half.., ..half])?;
    general(alpha, &block, &b_top, 1.0, &mut bottom)?;
    general(alpha, &block.transpose(), &b_bottom, 1.0, &mut top)
}

/// Sets one triangle of `c` to `beta c` plus `alpha a bᵀ` for each pair. Their sum is symmetric.
pub(super) fn rank_update(
    triangle: Triangle,
    alpha: f64,
    pairs: &[[NdArray; 2]],
    beta: f64,
    mut c: NdArrayMut<'_>,
) -> Result<()> {
    let size = c.shape()[0];
    let update = |pairs: &[[NdArray; 2]], block: &mut NdArrayMut<'_>| {
        let Some((first, rest)) = pairs.split_first() else { return scale(beta, block) };
        general(alpha, &first[0], &first[1].transpose(), beta, block)?;
        rest.iter().try_for_each(|[a, b]| general(alpha, a, &b.transpose(), 1.0, block))
    };
    if size <= WHOLE_SIZE {
        let mut whole = c.dup()?;
        update(pairs, &mut whole.view_mut()?)?;
        return c.assign_where(&mask(&whole, triangle)?, whole);
    }
    let (early, late) = (0..half_of(size), half_of(size)..size);
    let pairs_for = |rows: &Range<usize>, cols: &Range<usize>| {
        let part =
            |[a, b]: &[NdArray; 2]| Ok([a.slice(s![rows.clone()])?, b.slice(s![cols.clone()])?]);
        pairs.iter().map(part).collect::<Result<Vec<_>>>()
    };
    for part in [&early, &late] {
        let block = c.slice_mut(s![part.clone(), part.clone()])?;
        rank_update(triangle, alpha, &pairs_for(part, part)?, beta, block)?;
    }
    let (rows, cols) = if triangle == Triangle::Lower { (late, early) } else { (early, late) };
    update(&pairs_for(&rows, &cols)?, &mut c.slice_mut(s![rows, cols])?)
}

/// Applies `a`, which has `b`'s dtype, from the left.
pub(super) fn triangular(job: Triangular, a: &NdArray, b: &mut NdArrayMut<'_>) -> Result<()> {
    let size = a.shape()[0];
    if size <= ROW_BY_ROW_SIZE {
        let a = a.to_contiguous(Order::C)?;
        if b.is_contiguous(Order::C) {
            return backend::blas::triangular(job, &a.0, b.0.view_mut());
        }
        let mut rows = b.dup()?;
        backend::blas::triangular(job, &a.0, rows.0.view_mut()?)?;
        return b.assign(rows);
    }
    // The rows of the free half depend only on each other, and those of the bound half on both.
    let half = half_of(size);
    let (top, bottom) = b.split_at_mut(half, 0)?;
    let ((free_rows, mut free), (bound_rows, mut bound)) = match job.triangle {
        Triangle::Lower => ((0..half, top), (half..size, bottom)),
        _ => ((half..size, bottom), (0..half, top)),
    };
    let a_free = a.slice(s![free_rows.clone(), free_rows.clone()])?;
    let a_bound = a.slice(s![bound_rows.clone(), bound_rows.clone()])?;
    let block = a.slice(s![bound_rows, free_rows])?;
    if job.solves {
        triangular(job, &a_free, &mut free)?;
        general(-1.0, &block, &free, 1.0, &mut bound)?;
        triangular(job, &a_bound, &mut bound)
    } else {
        triangular(job, &a_bound, &mut bound)?;
        general(1.0, &block, &free, 1.0, &mut bound)?;
        triangular(job, &a_free, &mut free)
    }
}

fn mask(square: &NdArray, triangle: Triangle) -> Result<NdArray> {
    let all = square.device().ones([], DType::Bool)?.broadcast_to(square.shape())?;
    if triangle == Triangle::Lower { all.tril(0) } else { all.triu(0) }
}
