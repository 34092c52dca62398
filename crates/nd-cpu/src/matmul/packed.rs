//! Products with weights that were packed once: dense layers, and convolutions.
//!
//! The left side is any view whose leading axes count its rows. For a convolution that is a view of
//! overlapping windows, which are read where they lie, so no matrix of patches is ever made.

use std::slice;

use fearless_simd::prelude::*;
use nd_buffer::internal::{
    Isa, Operand, Target, Token, for_each_task, prefetch_beyond, threads_for, token,
};
use nd_buffer::{Buffer, HostArray, vectorized};
use nd_core::internal::LoopNest;
use nd_core::{Order, Result, bail, s, with_type};

use super::micro::{self, Lanes, ROWS};
use crate::no_kernel;

/// So many terms are summed in registers. Their part of a panel stays in L2 while rows go by.
const DEPTH: usize = 768;
const MOST_BLOCK_ROWS: usize = 36 * ROWS;
const LEAST_BLOCK_ROWS: usize = 9 * ROWS;
const WIDEST_PANEL: usize = 64;

/// A matrix in panels of columns, each with its part of the bias as a last row.
pub struct Packed {
    panels: Buffer,
    depth: usize,
    cols: usize,
    /// The panels fit this instruction set.
    token: Token,
    lanes: usize,
    width: usize,
}

/// What happens to the sums before they are stored.
#[derive(Clone, Copy)]
pub struct Epilogue<'a> {
    /// Laid out like the output.
    pub added: Option<&'a HostArray>,
    /// Whether negative results become 0.
    pub rectifies: bool,
}

trait Rectified: Lanes {
    /// NaN stays.
    fn rectified<S: Isa>(simd: S, sums: Self::Vector<S>) -> Self::Vector<S>;
}

macro_rules! rectified {
    ($($type:ty: $vector:ident),+) => {$(
        impl Rectified for $type {
            #[inline(always)]
            fn rectified<S: Isa>(simd: S, sums: S::$vector) -> S::$vector {
                let zero = S::$vector::splat(simd, 0.0);
                sums.simd_lt(zero).select(zero, sums)
            }
        }
    )+};
}
rectified!(f32: f32s, f64: f64s);

impl Packed {
    /// Packs a matrix of `f32` or `f64`, and a bias for each of its columns.
    pub fn new(weights: &HostArray, bias: &HostArray) -> Result<Self> {
        let (&[depth, cols], dtype, token) = (weights.shape(), weights.dtype(), token()) else {
            bail!(Shape, "the shape {:?} is no matrix", weights.shape());
        };
        let (lanes, width) = with_type!(float, dtype, T => vectorized!(simd = token => micro::widths::<_, T>(simd)),
            else return Err(no_kernel(dtype)));
        let mut panels = HostArray::zeros((depth + 1) * cols.next_multiple_of(lanes), dtype)?;
        for col in (0..cols).step_by(width) {
            let (used, start) = (width.min(cols - col), col * (depth + 1));
            let shape = [depth + 1, used.next_multiple_of(lanes)];
            let room = panels.view_mut()?.into_slice(s![start..start + shape[0] * shape[1]])?;
            let (mut rows, mut last) = room
                .into_reshaped_in(shape, Order::C)?
                .into_slice(s![.., ..used])?
                .into_split(depth, 0)?;
            rows.assign(&weights.slice(s![.., col..col + used])?)?;
            last.assign(&bias.slice(s![col..col + used])?)?;
        }
        Ok(Self { panels: panels.to_buffer(Order::C)?, depth, cols, token, lanes, width })
    }

    /// Multiplies the rows of `x`, which its first `leading` axes count. `out` is a matrix with
    /// contiguous rows, and all have the weights' dtype.
    pub fn multiply(
        &self,
        x: &HostArray,
        leading: usize,
        epilogue: Epilogue<'_>,
        out: Target<'_>,
    ) -> Result<()> {
        let (x, out, added) = (Operand::from(x), out.operand(), epilogue.added.map(Operand::from));
        let axes = || {
            x.layout().shape().iter().zip(x.layout().strides()).map(|(&len, &step)| (len, [step]))
        };
        let (rows, mut terms) =
            (LoopNest::logical(axes().take(leading)), LoopNest::logical(axes().skip(leading)));
        let fits = |side: &Operand<'_>| {
            side.dtype() == x.dtype()
                && side.layout().shape() == [rows.count(), self.cols]
                && (self.cols < 2 || side.layout().is_empty() || side.layout().strides()[1] == 1)
        };
        if terms.count() != self.depth
            || x.dtype() != self.panels.dtype()
            || !added.iter().chain([&out]).all(fits)
        {
            bail!(Shape, "the operands do not fit weights of {:?}", [self.depth, self.cols]);
        }
        if out.layout().is_empty() {
            return Ok(());
        }
        let run_len = if terms.loops().last().is_some_and(|last| last.steps == [1]) {
            terms.pop().len
        } else {
            1
        };
        let piece = run_len.div_ceil(run_len.div_ceil(DEPTH).max(1)).max(1);
        let mut runs = Vec::with_capacity(terms.count());
        for [offset] in (0..terms.count()).map(|run| terms.offsets(run)) {
            runs.extend(
                (0..run_len)
                    .step_by(piece)
                    .map(|at| (offset + at as isize, piece.min(run_len - at))),
            );
        }
        let job = Job {
            packed: self,
            x,
            rows,
            runs,
            runs_at_once: DEPTH / piece,
            added,
            rectifies: epilogue.rectifies,
            out,
        };

        let (rows, panels) = (job.rows.count(), self.cols.div_ceil(self.width));
        // Fetching the weights takes as long as some rows do.
        let threads =
            threads_for((rows + ROWS).saturating_mul(self.panels.len()) / (4 * self.lanes));
        let blocks = if threads == 1 {
            1
        } else {
            (8 * threads).div_ceil(panels).min(rows.div_ceil(LEAST_BLOCK_ROWS))
        };
        let height =
            rows.div_ceil(blocks.max(rows.div_ceil(MOST_BLOCK_ROWS))).next_multiple_of(ROWS);
        for_each_task(rows.div_ceil(height) * panels, threads, |task| {
            let (job, first, panel) = (&job, task / panels * height, task % panels);
            // SAFETY: `T` is the dtype, the shapes have been checked, and this task alone has its block.
            with_type!(float, x.dtype(), T => vectorized!(simd = self.token => unsafe {
                job.run_block::<_, T>(simd, first, height.min(rows - first), panel);
            }), else unreachable!("only floats are packed"));
        });
        Ok(())
    }
}

struct Job<'a> {
    packed: &'a Packed,
    x: Operand<'a>,
    rows: LoopNest<1>,
    /// The offset and length of each contiguous piece of a row.
    runs: Vec<(isize, usize)>,
    runs_at_once: usize,
    added: Option<Operand<'a>>,
    rectifies: bool,
    out: Operand<'a>,
}

/// The product of a few rows with one panel, over some of the terms.
struct Strip<'a, T> {
    runs: &'a [(isize, usize)],
    weights: *const T,
    /// A line of it is fetched for each term.
    upcoming: *const T,
    /// Null after the first terms.
    bias: *const T,
    rectifies: bool,
}

impl Job<'_> {
    #[inline(always)]
    unsafe fn run_block<S: Isa, T: Rectified>(
        &self,
        simd: S,
        first: usize,
        count: usize,
        panel: usize,
    ) {
        let Packed { depth, cols, lanes, width, .. } = *self.packed;
        let (col, used) = (panel * width, width.min(cols - panel * width));
        let (width, mut offsets) = (used.next_multiple_of(lanes), [0; MOST_BLOCK_ROWS]);
        let (inner, mut done) = (self.rows.loops().last().copied().unwrap_or_default(), 0);
        while done < count {
            let ([start], len) =
                (self.rows.offsets(first + done), inner.len - (first + done) % inner.len);
            offsets[done..count]
                .iter_mut()
                .zip(0..len as isize)
                .for_each(|(offset, i)| *offset = start + i * inner.steps[0]);
            done += len;
        }
        let rows_of = |side: Operand<'_>| {
            let step = side.layout().strides()[0];
            (
                side.first().cast::<T>().wrapping_offset(first as isize * step).wrapping_add(col),
                step,
            )
        };
        let (x, out) = (self.x.first().cast::<T>(), rows_of(self.out));
        let panel =
            &self.packed.panels.as_slice::<T>().expect("it is the dtype")[col * (depth + 1)..];
        let groups = self.runs.len().div_ceil(self.runs_at_once).max(1);
        let (group_len, mut weights) = (self.runs.len().div_ceil(groups), panel.as_ptr());
        let mut ragged = [[T::ZERO; WIDEST_PANEL]; ROWS];

        for group in 0..groups {
            let runs = &self.runs[(group * group_len).min(self.runs.len())
                ..((group + 1) * group_len).min(self.runs.len())];
            let terms: usize = runs.iter().map(|run| run.1).sum();
            let next = weights.wrapping_add(terms * width);
            let (bias, before) = match group {
                0 => (panel[depth * width..].as_ptr(), self.added.map(rows_of)),
                _ => (std::ptr::null(), Some(out)),
            };
            let mut row = 0;
            while row < count {
                // One or two rows are faster alone than among repeats.
                let height = if count - row <= 2 { 1 } else { ROWS.min(count - row) };
                let nth = |i: usize| row + i.min(height - 1);
                let pointers = |(first, step): (*mut T, isize)| {
                    std::array::from_fn(|i| first.wrapping_offset(nth(i) as isize * step))
                };
                let lines = row / ROWS * terms * 64 / size_of::<T>();
                let upcoming = if lines < terms * width && count > ROWS {
                    next.wrapping_add(lines)
                } else {
                    weights
                };
                let strip = Strip {
                    runs,
                    weights,
                    upcoming,
                    bias,
                    rectifies: self.rectifies && group + 1 == groups,
                };
                let left: [*mut T; ROWS] =
                    std::array::from_fn(|i| x.wrapping_offset(offsets[nth(i)]));
                let (mut from, to): (Option<[*mut T; ROWS]>, _) =
                    (before.map(pointers), pointers(out));
                let spare: [*mut T; ROWS] = ragged.each_mut().map(|row| row.as_mut_ptr());
                // SAFETY: the rows lie in their operands, and whole vectors are only moved to and from a
                // panel's full width or `ragged`.
                unsafe {
                    if used < width
                        && let Some(rows) = &mut from
                    {
                        (0..height).for_each(|i| spare[i].copy_from_nonoverlapping(rows[i], used));
                        *rows = spare;
                    }
                    strip.run(
                        simd,
                        height == 1,
                        width / lanes,
                        left,
                        from,
                        if used < width { spare } else { to },
                    );
                    if used < width {
                        (0..height).for_each(|i| to[i].copy_from_nonoverlapping(spare[i], used));
                    }
                }
                row += height;
            }
            weights = next;
        }
    }
}

impl<T: Rectified> Strip<'_, T> {
    #[inline(always)]
    unsafe fn run<S: Isa>(
        &self,
        simd: S,
        is_one_row: bool,
        vectors: usize,
        left: [*mut T; ROWS],
        from: Option<[*mut T; ROWS]>,
        to: [*mut T; ROWS],
    ) {
        macro_rules! sized {
            ($vectors:literal) => {
                match is_one_row {
                    true => self.in_registers::<S, 1, $vectors>(simd, left, from, to),
                    false => self.in_registers::<S, ROWS, $vectors>(simd, left, from, to),
                }
            };
        }
        // SAFETY: as the caller vouches.
        unsafe {
            match vectors {
                1 => sized!(1),
                3 if S::REGISTERS > 16 => sized!(3),
                4 if S::REGISTERS > 16 => sized!(4),
                _ => sized!(2),
            }
        }
    }

    /// A short strip repeats its last row, which is harmless: all loads come before the stores.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant bounds are what unrolls these loops")]
    unsafe fn in_registers<S: Isa, const HEIGHT: usize, const VECTORS: usize>(
        &self,
        simd: S,
        left: [*mut T; ROWS],
        from: Option<[*mut T; ROWS]>,
        to: [*mut T; ROWS],
    ) {
        let (lanes, zero) = (T::Vector::<S>::LEN, T::Vector::<S>::splat(simd, T::ZERO));
        macro_rules! load {
            ($row:expr, $vector:expr) => {
                T::Vector::<S>::from_slice(
                    simd,
                    slice::from_raw_parts($row.add($vector * lanes), lanes),
                )
            };
        }
        let (mut sums, mut weights, mut upcoming) =
            ([[zero; VECTORS]; HEIGHT], self.weights, self.upcoming);
        // SAFETY: the caller vouches for the runs of each row, and for whole vectors of the rest.
        unsafe {
            for &(offset, len) in self.runs {
                for k in offset..offset + len as isize {
                    let mut right = [zero; VECTORS];
                    for j in 0..VECTORS {
                        right[j] = load!(weights, j);
                    }
                    weights = weights.add(VECTORS * lanes);
                    if HEIGHT > 1 {
                        prefetch_beyond(upcoming, 1);
                        upcoming = upcoming.wrapping_byte_add(64);
                    }
                    for i in 0..HEIGHT {
                        let value = SimdBase::splat(simd, left[i].offset(k).read());
                        for j in 0..VECTORS {
                            sums[i][j] = T::multiply_add::<S>(value, right[j], sums[i][j]);
                        }
                    }
                }
            }
            for j in 0..VECTORS {
                let bias = if self.bias.is_null() { zero } else { load!(self.bias, j) };
                for i in 0..HEIGHT {
                    sums[i][j] += bias;
                }
            }
            if let Some(from) = from {
                for i in 0..HEIGHT {
                    for j in 0..VECTORS {
                        sums[i][j] += load!(from[i], j);
                    }
                }
            }
            for i in 0..HEIGHT {
                for j in 0..VECTORS {
                    let sum =
                        if self.rectifies { T::rectified(simd, sums[i][j]) } else { sums[i][j] };
                    sum.store_slice(slice::from_raw_parts_mut(to[i].add(j * lanes), lanes));
                }
            }
        }
    }
}
