//! What happens to the sums of a layer before they are stored.

use fearless_simd::prelude::*;
use nd_buffer::internal::{Input, Isa, Operand, Target};
use nd_core::internal::Term;
use nd_core::{DType, Result, bail};

use super::Lanes;
use crate::fused::Function;

pub(super) const UNBOUNDED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// The steps after the bias, in their order.
#[derive(Clone, Copy, Default)]
pub struct Epilogue<'a> {
    /// A matrix like the output, or the output itself.
    pub added: Option<Input<'a>>,
    /// The least and the greatest result. NaN stays.
    pub bounds: Option<[f64; 2]>,
    /// An expression of one input, which keeps its dtype.
    pub function: Option<&'a [Term]>,
}

/// The result of a product, with the epilogue checked against it.
pub(super) struct Output<'a> {
    /// Each has the offset of the matrix within its batch.
    out: (Operand<'a>, isize),
    added: Option<(Operand<'a>, isize)>,
    pub bounds: [f64; 2],
    pub function: Option<Function>,
}

/// Part of a matrix with contiguous rows.
#[derive(Clone, Copy)]
pub(super) struct Block<T> {
    pub first: *mut T,
    pub step: isize,
}

impl<T: Copy> Block<T> {
    #[inline(always)]
    pub fn row(self, row: usize) -> *mut T {
        self.first.wrapping_offset(row as isize * self.step)
    }

    #[inline(always)]
    pub fn below(self, row: usize) -> Self {
        Self { first: self.row(row), step: self.step }
    }

    /// # Safety
    /// Both blocks must have so many rows and columns, apart from each other.
    #[inline(always)]
    pub unsafe fn copy_to(&self, to: &Self, rows: usize, cols: usize) {
        // SAFETY: as the caller vouches.
        (0..rows).for_each(|i| unsafe { to.row(i).copy_from_nonoverlapping(self.row(i), cols) });
    }
}

impl<'a> Output<'a> {
    pub fn new(
        out: &Target<'a>,
        size: [usize; 2],
        dtype: DType,
        Epilogue { added, bounds, function }: Epilogue<'a>,
    ) -> Result<Self> {
        let out = out.operand();
        let added = added.map(|added| match added {
            Input::Array(array) => array.into(),
            Input::Target => out,
        });
        let fits = |side: &Operand<'_>| {
            let layout = side.layout();
            side.dtype() == dtype
                && layout.shape() == size
                && (size[1] < 2 || layout.is_empty() || layout.strides()[1] == 1)
        };
        if !added.iter().chain([&out]).all(fits) {
            bail!(Shape, "the result is not a matrix of {dtype} {size:?} with contiguous rows");
        }
        let function = function.map(|terms| Function::new(terms, dtype)).transpose()?;
        let (out, added) = ((out, 0), added.map(|added| (added, 0)));
        Ok(Self { out, added, bounds: bounds.unwrap_or(UNBOUNDED), function })
    }

    /// Matrices within batches, whose rows are contiguous, with no other epilogue.
    pub fn in_batch(out: (Operand<'a>, isize), added: Option<(Operand<'a>, isize)>) -> Self {
        Self { out, added, bounds: UNBOUNDED, function: None }
    }

    /// The result from this element on, and what is added to it.
    #[inline(always)]
    pub fn at<T: Copy>(&self, row: usize, col: usize) -> (Block<T>, Option<Block<T>>) {
        let block = |(side, offset): (Operand<'_>, isize)| {
            let first = side.first().cast::<T>().wrapping_offset(offset).wrapping_add(col);
            Block { first, step: side.layout().strides()[side.layout().rank() - 2] }.below(row)
        };
        (block(self.out), self.added.map(block))
    }
}

pub(super) trait Clamp: Lanes {
    /// NaN stays.
    fn clamp<S: Isa>(sums: Self::Vector<S>, bounds: [Self::Vector<S>; 2]) -> Self::Vector<S>;
}

macro_rules! clamp {
    ($($type:ty: $vector:ident),+) => {$(
        impl Clamp for $type {
            #[inline(always)]
            fn clamp<S: Isa>(sums: S::$vector, [least, most]: [S::$vector; 2]) -> S::$vector {
                let sums = sums.simd_lt(least).select(least, sums);
                most.simd_lt(sums).select(most, sums)
            }
        }
    )+};
}
clamp!(f32: f32s, f64: f64s);
