//! The products that the decompositions are made of, on faer's views of column-major matrices.

use std::marker::PhantomData;

use faer::prelude::*;
use fearless_simd::prelude::{SimdBase, SimdMask};
use nd_buffer::internal::{Isa, Tile};
use nd_buffer::{Buffer, vectorized};
use nd_core::internal::Triangular;
use nd_core::{Diagonal, Result, Triangle};

use crate::blas::{level2, triangular};
pub(super) use crate::matmul::lanes::FloatLanes as Float;
use crate::matmul::product::Product;
use crate::matmul::sweep::{add_dots, add_rows};

/// From here on, threads share the product of a matrix with a vector.
const SHARED_BYTES: usize = 512 << 10;

/// A column-major matrix whose allocation can fail. It starts with any numbers.
pub(super) struct Matrix<T> {
    memory: Buffer,
    size: [usize; 2],
    element: PhantomData<T>,
}

impl<T: Float> Matrix<T> {
    pub fn new(rows: usize, cols: usize) -> Result<Self> {
        let memory = Buffer::for_overwrite(rows * cols, T::DTYPE)?;
        Ok(Self { memory, size: [rows, cols], element: PhantomData })
    }

    pub fn values(&mut self) -> &mut [T] {
        self.memory.as_slice_mut().expect("it is ours, and of this type")
    }

    pub fn view(&mut self) -> MatMut<'_, T> {
        let [rows, cols] = self.size;
        MatMut::from_column_major_slice_mut(self.values(), rows, cols)
    }
}

/// A column of a column-major matrix.
#[inline(always)]
pub(super) fn slice_of<T>(column: ColMut<'_, T>) -> &mut [T] {
    column.try_as_col_major_mut().expect("columns are contiguous").as_slice_mut()
}

#[inline(always)]
pub(super) fn as_column<T>(values: &[T]) -> MatRef<'_, T> {
    MatRef::from_column_major_slice(values, values.len(), 1)
}

#[inline(always)]
fn tile<T: Float>(a: MatRef<'_, T>) -> Tile {
    let (first, (rows, cols)) = (a.as_ptr().cast_mut().cast(), a.shape());
    Tile { first, dtype: T::DTYPE, rows, cols, row_step: a.row_stride(), col_step: a.col_stride() }
}

/// `c = alpha a b + beta c`, in one triangle or in all of `c`. Does nothing if a side is empty.
pub(super) fn multiply<T: Float>(
    c: MatMut<'_, T>,
    triangle: Option<Triangle>,
    alpha: f64,
    [a, b]: [MatRef<'_, T>; 2],
    beta: f64,
) -> Result<()> {
    assert!((a.nrows(), b.ncols()) == c.shape() && a.ncols() == b.nrows());
    let product = Product::new(tile(c.rb()), alpha, tile(a), tile(b), beta);
    // SAFETY: the sizes fit, and a mutable view is apart from all others.
    unsafe { triangle.map_or(product, |triangle| product.within(triangle)).run::<T>() }
}

/// `y += alpha a x`.
pub(super) fn add_product<T: Float>(
    y: &mut [T],
    alpha: T,
    a: MatRef<'_, T>,
    x: &[T],
) -> Result<()> {
    if a.nrows() * a.ncols() * size_of::<T>() >= SHARED_BYTES {
        let y = MatMut::from_column_major_slice_mut(y, a.nrows(), 1);
        return multiply(y, None, alpha.cast(), [a, as_column(x)], 1.0);
    }
    assert!(a.row_stride() == 1);
    // SAFETY: the view is live, and its columns are contiguous.
    unsafe { add_rows(y, alpha, x, &tile(a).transposed()) };
    Ok(())
}

/// `y = aᵀ x`.
pub(super) fn transposed_product<T: Float>(y: &mut [T], a: MatRef<'_, T>, x: &[T]) -> Result<()> {
    if a.nrows() * a.ncols() * size_of::<T>() >= SHARED_BYTES {
        let y = MatMut::from_column_major_slice_mut(y, a.ncols(), 1);
        return multiply(y, None, 1.0, [a.transpose(), as_column(x)], 0.0);
    }
    assert!(a.row_stride() == 1);
    y.fill(T::ZERO);
    // SAFETY: the view is live, and its columns are contiguous.
    unsafe { add_dots(y, &tile(a).transposed(), x) };
    Ok(())
}

/// `y = a x`, where `a` is symmetric and given by its lower triangle.
pub(super) fn symmetric_product<T: Float>(y: &mut [T], a: MatRef<'_, T>, x: &[T]) -> Result<()> {
    assert!(a.row_stride() == 1);
    // SAFETY: the view is live, and its columns are contiguous.
    unsafe { level2::symmetric(y, &tile(a), x) }
}

pub(super) fn dot<T: Float>(x: &[T], y: &[T]) -> T {
    let mut sum = [T::ZERO];
    // SAFETY: a slice is a live and contiguous row.
    unsafe { add_dots(&mut sum, &tile(as_column(x)).transposed(), y) };
    sum[0]
}

/// `y += alpha x`.
pub(super) fn add_scaled<T: Float>(y: &mut [T], alpha: T, x: &[T]) {
    // SAFETY: a slice is a live and contiguous row.
    unsafe { add_rows(y, alpha, &[T::ONE], &tile(as_column(x)).transposed()) };
}

/// Replaces `b` with the `x` of `a x = b`, reading only one triangle of `a`.
pub(super) fn substitute<T: Float>(
    a: MatRef<'_, T>,
    triangle: Triangle,
    diagonal: Diagonal,
    mut b: MatMut<'_, T>,
) -> Result<()> {
    const SMALL: usize = 8;
    let size = b.nrows();
    assert!(a.shape() == (size, size));
    if size > SMALL || b.ncols() > SMALL {
        let job = Triangular { solves: true, triangle, diagonal };
        // SAFETY: the sizes fit, and a mutable view is apart from all others.
        return unsafe { triangular::apply::<T>(job, &tile(a), &tile(b.rb())) };
    }
    let is_lower = triangle == Triangle::Lower;
    for step in 0..size {
        let (i, known) =
            if is_lower { (step, 0..step) } else { (size - 1 - step, size - step..size) };
        for col in 0..b.ncols() {
            let mut rest = b[(i, col)];
            for j in known.clone() {
                rest = rest - a[(i, j)] * b[(j, col)];
            }
            b[(i, col)] = if diagonal == Diagonal::Unit { rest } else { rest / a[(i, i)] };
        }
    }
    Ok(())
}

/// The vector of `values` that starts at `at`, with zeros beyond their end.
#[inline(always)]
fn vector_at<S: Isa, T: Float>(simd: S, values: &[T], at: usize) -> T::Vector<S> {
    let rest = &values[at..];
    // SAFETY: only lanes within the slice are read.
    unsafe { T::load_part(simd, rest.as_ptr(), 0..rest.len().min(T::Vector::<S>::LEN)) }
}

/// The greatest magnitude, or NaN if there is one.
#[inline(never)]
pub(super) fn largest<T: Float>(values: &[T]) -> T {
    #[inline(always)]
    fn kernel<S: Isa, T: Float>(simd: S, values: &[T]) -> T {
        // A maximum may drop a NaN, but a sum of magnitudes keeps it.
        let (mut most, mut sum) = (T::ZERO.splat(simd), T::ZERO.splat(simd));
        for at in (0..values.len()).step_by(T::Vector::<S>::LEN) {
            let magnitudes = vector_at(simd, values, at).abs();
            (most, sum) = (most.max(magnitudes), sum + magnitudes);
        }
        if sum.simd_ne(sum).any_true() { T::of(f64::NAN) } else { most.reduce_max() }
    }
    vectorized!(simd => kernel(simd, values))
}

/// The place of the first element that has this magnitude, or is NaN.
#[inline(never)]
pub(super) fn position_of<T: Float>(values: &[T], magnitude: T) -> usize {
    #[inline(always)]
    fn kernel<S: Isa, T: Float>(simd: S, values: &[T], magnitude: T) -> usize {
        for at in (0..values.len()).step_by(T::Vector::<S>::LEN) {
            let vector = vector_at(simd, values, at).abs();
            let found = (vector.simd_eq(magnitude) | vector.simd_ne(vector)).to_bitmask();
            if found != 0 {
                return at + found.trailing_zeros() as usize;
            }
        }
        0
    }
    vectorized!(simd => kernel(simd, values, magnitude))
}

#[inline(never)]
pub(super) fn divide<T: Float>(values: &mut [T], divisor: T) {
    #[inline(always)]
    fn kernel<S: Isa, T: Float>(simd: S, values: &mut [T], divisor: T) {
        for run in values.chunks_mut(T::Vector::<S>::LEN) {
            let quotients = T::divide::<S>(vector_at(simd, run, 0), divisor.splat(simd));
            // SAFETY: only lanes within the run are written.
            unsafe { T::store_part::<S>(quotients, run.as_mut_ptr(), 0..run.len()) };
        }
    }
    vectorized!(simd => kernel(simd, values, divisor));
}

pub(super) fn scale<T: Float>(values: &mut [T], factor: T) {
    values.iter_mut().for_each(|x| *x = *x * factor);
}

/// The power of two that brings `magnitude` near 1 as a divisor. Its inverse is a normal `T` too.
pub(super) fn power_near<T: Float>(magnitude: T) -> T {
    let least = T::MIN_NORMAL.cast::<f64>();
    T::of(f64::from_bits(magnitude.cast::<f64>().to_bits() >> 52 << 52).clamp(least, 1.0 / least))
}
