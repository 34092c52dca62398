//! One product, and a batch of them.

use std::ops::Range;

use fearless_simd::prelude::*;
use nd_buffer::internal::{Isa, Tile};
use nd_core::internal::{Loop, LoopNest};
use nd_core::{Element, Triangle};

use super::lanes::Lanes;

/// Beyond the diagonals of any matrix, with room to be moved.
const FAR: isize = isize::MAX / 2;

/// `c = alpha a b + beta c`. With a `beta` of 0, `c` is not read.
#[derive(Clone, Copy)]
pub(crate) struct Product {
    pub c: Tile,
    pub a: Tile,
    pub b: Tile,
    pub alpha: f64,
    pub beta: f64,
    /// The first and the last diagonal of `c` that is written, as column less row.
    pub diagonals: [isize; 2],
}

impl Product {
    #[inline(always)]
    pub fn new(c: Tile, alpha: f64, a: Tile, b: Tile, beta: f64) -> Self {
        Self { c, a, b, alpha, beta, diagonals: [-FAR, FAR] }
    }

    /// Leaves all of `c` but this triangle as it is.
    pub fn within(self, triangle: Triangle) -> Self {
        Self { diagonals: if triangle == Triangle::Lower { [-FAR, 0] } else { [0, FAR] }, ..self }
    }

    #[inline(always)]
    pub(super) fn is_whole(&self) -> bool {
        self.diagonals[0] <= 1 - self.c.rows as isize
            && self.diagonals[1] >= self.c.cols as isize - 1
    }

    /// Those that are written in this row.
    #[inline(always)]
    pub(super) fn columns_of(&self, row: usize) -> Range<usize> {
        let ([first, last], cols) = (self.diagonals, self.c.cols);
        let (start, end) = (row as isize + first, row as isize + last + 1);
        cols.min(start.max(0) as usize)..cols.min(end.max(0) as usize)
    }

    #[inline(always)]
    pub(super) fn factors<T: Lanes>(&self) -> [T; 2] {
        [self.alpha.cast(), self.beta.cast()]
    }

    pub fn transposed(&self) -> Self {
        let (c, a, b) = (self.c.transposed(), self.b.transposed(), self.a.transposed());
        Self { c, a, b, diagonals: [-self.diagonals[1], -self.diagonals[0]], ..*self }
    }

    /// The product that gives some rows and columns of this one.
    #[inline(always)]
    pub(super) fn part(&self, row: usize, col: usize, rows: usize, cols: usize) -> Self {
        let (rows, cols) = (rows.min(self.c.rows - row), cols.min(self.c.cols - col));
        let (depth, shift) = (self.a.cols, row as isize - col as isize);
        Self {
            c: self.c.part(row, col, rows, cols),
            a: self.a.part(row, 0, rows, depth),
            b: self.b.part(0, col, depth, cols),
            diagonals: [self.diagonals[0] + shift, self.diagonals[1] + shift],
            ..*self
        }
    }

    /// The product that adds some of the terms, after those before them.
    pub(super) fn terms(&self, first: usize, count: usize) -> Self {
        let (Self { a, b, .. }, count) = (self, count.min(self.a.cols - first));
        let beta = if first == 0 { self.beta } else { 1.0 };
        let (a, b) = (a.part(0, first, a.rows, count), b.part(first, 0, count, b.cols));
        Self { a, b, beta, ..*self }
    }

    pub(super) fn multiplications(&self) -> usize {
        (self.c.rows * self.c.cols).saturating_mul(self.a.cols)
    }

    /// Finishes the elements of a row from `col` on, as many as there are both sums and columns for.
    ///
    /// # Safety
    /// `c` must be live and of type `T`, and have that row.
    pub unsafe fn store<T: Lanes>(&self, row: usize, col: usize, sums: &[T]) {
        let ([alpha, beta], wanted) = (self.factors::<T>(), self.columns_of(row));
        let first = self.c.at(row, 0).cast::<T>();
        for j in wanted.start.max(col)..wanted.end.min(col + sums.len()) {
            // SAFETY: the column is one of `c`'s.
            unsafe {
                let to = first.offset(j as isize * self.c.col_step);
                let before = if beta == T::ZERO { T::ZERO } else { to.read().times(beta) };
                to.write(sums[j - col].times(alpha).plus(before));
            }
        }
    }

    /// As [`Product::store`], for the sums in a vector.
    #[inline(always)]
    pub(super) unsafe fn store_vector<S: Isa, T: Lanes>(
        &self,
        simd: S,
        row: usize,
        col: usize,
        sums: T::Vector<S>,
        [alpha, beta]: [T; 2],
    ) {
        let (wanted, lanes) = (self.columns_of(row), T::Vector::<S>::LEN);
        let part =
            wanted.start.saturating_sub(col).min(lanes)..wanted.end.saturating_sub(col).min(lanes);
        let to =
            self.c.first.cast::<T>().wrapping_offset(row as isize * self.c.row_step + col as isize);
        // SAFETY: as the caller vouches, and only the lanes that are columns of `c` are touched.
        unsafe {
            if self.c.col_step != 1 {
                return { *self }.store(row, col, { sums }.as_slice());
            }
            let before = match beta == T::ZERO {
                true => beta.splat(simd),
                false => T::load_part(simd, to, part.clone()) * beta,
            };
            T::store_part::<S>(T::multiply_add::<S>(sums, alpha.splat(simd), before), to, part);
        }
    }
}

/// Products of one size. Those that are handed to a kernel are live, with nothing empty.
pub(super) struct Batch {
    pub first: Product,
    nest: LoopNest<3>,
    is_transposed: bool,
}

// SAFETY: tasks only read the operands, and write separate parts of the result.
unsafe impl Sync for Batch {}

impl Batch {
    pub fn new(mut first: Product, mut nest: LoopNest<3>) -> Self {
        // Matrices that lie one below another and share their right side are one tall matrix.
        let below = [first.c.row_step, first.a.row_step, 0]
            .map(|step| step.wrapping_mul(first.c.rows as isize));
        if let Some(&Loop { len, steps }) = nest.loops().last()
            && (steps == below || (first.c.rows == 1 && steps[2] == 0))
        {
            if first.c.rows == 1 {
                (first.c.row_step, first.a.row_step) = (steps[0], steps[1]);
            }
            (first.c.rows, first.a.rows) = (first.c.rows * len, first.a.rows * len);
            nest.pop();
        }
        // Kernels want a vector result as a column, and a matrix result with contiguous rows.
        let Tile { rows, cols, row_step, col_step, .. } = first.c;
        let batch = Self { first, nest, is_transposed: false };
        match cols > 1 && (rows == 1 || (col_step != 1 && row_step == 1)) {
            true => batch.transposed(),
            false => batch,
        }
    }

    pub fn single(product: Product) -> Self {
        Self::new(product, LoopNest::logical(std::iter::empty()))
    }

    pub fn transposed(self) -> Self {
        Self { first: self.first.transposed(), nest: self.nest, is_transposed: !self.is_transposed }
    }

    pub fn len(&self) -> usize {
        self.nest.count()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Product {
        let [c, a, b] = self.nest.offsets(index);
        let (a, b) = if self.is_transposed { (b, a) } else { (a, b) };
        let moved = |tile: Tile, offset: isize| Tile {
            first: tile.first.wrapping_offset(offset * tile.dtype.size() as isize),
            ..tile
        };
        let first = &self.first;
        Product { c: moved(first.c, c), a: moved(first.a, a), b: moved(first.b, b), ..*first }
    }
}
