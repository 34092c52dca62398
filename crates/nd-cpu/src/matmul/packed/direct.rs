//! The plain product with packed weights: strips of rows by panels, summed in registers.

use std::array;
use std::mem::MaybeUninit;

use fearless_simd::prelude::*;
use nd_buffer::internal::{Isa, for_each_task, prefetch_beyond, threads_for};
use nd_buffer::vectorized;
use nd_core::{Element, with_type};

use super::epilogue::{Block, Clamp, Output, UNBOUNDED};
use super::{FEWER_ROWS, Packed, ROWS, Rows, load, store, strip_height};

/// So many terms are summed in registers. Their part of a panel stays in L2 while rows go by.
pub(super) const DEPTH: usize = 768;
const MOST_BLOCK_ROWS: usize = 36 * ROWS;
const LEAST_BLOCK_ROWS: usize = 9 * ROWS;
const WIDEST_PANEL: usize = 64;

/// # Safety
/// The rows and the output must fit the weights, have their dtype, and not be empty.
pub(super) unsafe fn multiply(packed: &Packed, left: &Rows<'_>, out: &Output<'_>) {
    let (rows, panels) = (left.count(), packed.panel_count());
    // Fetching the weights takes as long as some rows do.
    let threads =
        threads_for((rows + ROWS).saturating_mul(packed.panels.len()) / (4 * packed.lanes));
    let mut blocks = match threads {
        1 => 1,
        _ => (8 * threads).div_ceil(panels).min(rows.div_ceil(LEAST_BLOCK_ROWS)),
    };
    blocks = blocks.max(rows.div_ceil(MOST_BLOCK_ROWS));
    // Unless the panels give each thread the same work, the rows must.
    let are_panels_even =
        packed.cols.is_multiple_of(threads * packed.width) || panels >= 8 * threads;
    if (blocks > 1 || !are_panels_even) && rows >= 2 * ROWS * threads {
        blocks = blocks.next_multiple_of(threads);
    }
    // Strips cover any even number of rows without waste.
    let start = |block: usize| rows.min(block * rows.div_ceil(2) / blocks * 2);
    for_each_task(blocks * panels, threads, |task| {
        let (first, end, panel) = match blocks {
            1 => (0, rows, task),
            _ => (start(task / panels), start(task / panels + 1), task % panels),
        };
        let job = Task { packed, left, out, first, count: end - first, panel };
        // SAFETY: `T` is the dtype, the caller vouches for the shapes, and this task alone has its block.
        with_type!(float, left.x.dtype(), T => vectorized!(simd = packed.token => unsafe {
            job.run::<_, T>(simd);
        }), else unreachable!("only floats are packed"));
    });
}

/// So many rows from the `first`, by one panel.
#[derive(Clone, Copy)]
struct Task<'a> {
    packed: &'a Packed,
    left: &'a Rows<'a>,
    out: &'a Output<'a>,
    first: usize,
    count: usize,
    panel: usize,
}

/// The product of a few rows with one panel, over some of the terms.
struct Strip<'a, T> {
    x: *const T,
    runs: &'a [(isize, usize)],
    weights: *const T,
    /// A line of it is fetched for each term.
    upcoming: *const T,
    /// Zeros after the first terms.
    bias: *const T,
    /// Infinite before the last terms.
    bounds: [T; 2],
}

impl Task<'_> {
    #[inline(always)]
    unsafe fn run<S: Isa, T: Clamp>(self, simd: S) {
        let Self { packed, left, count, .. } = self;
        let (panel, mut offsets) =
            (packed.panel::<T>(self.panel), [MaybeUninit::uninit(); MOST_BLOCK_ROWS]);
        let offsets = left.offsets(self.first, &mut offsets[..count]);
        let (out, added) = self.out.at::<T>(self.first, panel.col);
        let longest = left.runs.first().map_or(1, |run| run.1);
        let groups = left.runs.len().div_ceil(DEPTH / longest).max(1);
        let mut pieces = left.runs.chunks(left.runs.len().div_ceil(groups).max(1));
        let (is_ragged, mut weights) = (panel.used < panel.width, panel.first);
        let (zeros, mut spares) = ([T::ZERO; WIDEST_PANEL], None);
        let spares = (is_ragged || self.out.function.is_some()).then(|| {
            let block =
                |it: &mut [T; _]| Block { first: it.as_mut_ptr(), step: panel.width as isize };
            spares.insert([[T::ZERO; ROWS * WIDEST_PANEL]; 2]).each_mut().map(block)
        });
        let [spare, mapped] = spares.unwrap_or([out; 2]);

        for group in 0..groups {
            let (runs, is_last) = (pieces.next().unwrap_or_default(), group + 1 == groups);
            let terms: usize = runs.iter().map(|run| run.1).sum();
            let next = weights.wrapping_add(terms * panel.width);
            let (bias, before) =
                if group == 0 { (panel.bias, added) } else { (zeros.as_ptr(), Some(out)) };
            let bounds = if is_last { self.out.bounds } else { UNBOUNDED }.map(Element::cast);
            let function = self.out.function.as_ref().filter(|_| is_last);
            let (x, mut row) = (left.x.first().cast(), 0);
            let mut upcoming = if count > ROWS { next } else { weights };
            while row < count {
                // One row is faster alone than among repeats.
                let height = if count - row == 1 { 1 } else { strip_height(count - row) };
                let offsets = &offsets[row..count.min(row + height)];
                let strip = Strip { x, runs, weights, upcoming, bias, bounds };
                let (mut from, to) = (before.map(|it| it.below(row)), out.below(row));
                let is_staged = is_ragged || function.is_some();
                // SAFETY: the rows lie in their operands, and whole vectors are only moved to and
                // from a panel's full width or a spare.
                unsafe {
                    if is_ragged && let Some(rows) = &mut from {
                        rows.copy_to(&spare, offsets.len(), panel.used);
                        *rows = spare;
                    }
                    let sides = (from, if is_staged { spare } else { to });
                    strip.run(simd, height, panel.width / packed.lanes, offsets, sides);
                    if let Some(function) = function {
                        function.apply(spare.first, mapped.first, offsets.len() * panel.width);
                        mapped.copy_to(&to, offsets.len(), panel.used);
                    } else if is_ragged {
                        spare.copy_to(&to, offsets.len(), panel.used);
                    }
                }
                row += height;
                upcoming = upcoming.wrapping_byte_add(terms * 64);
                if !(next..next.wrapping_add(terms * panel.width)).contains(&upcoming) {
                    upcoming = weights;
                }
            }
            weights = next;
        }
    }
}

impl<T: Clamp> Strip<'_, T> {
    #[inline(always)]
    unsafe fn run<S: Isa>(
        &self,
        simd: S,
        height: usize,
        vectors: usize,
        offsets: &[isize],
        sides: (Option<Block<T>>, Block<T>),
    ) {
        macro_rules! sized {
            ($vectors:literal) => {
                match height {
                    ROWS => self.apart::<S, ROWS, $vectors>(simd, offsets, sides),
                    1 => self.apart::<S, 1, $vectors>(simd, offsets, sides),
                    _ => self.apart::<S, FEWER_ROWS, $vectors>(simd, offsets, sides),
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

    /// In a larger function, the compiler may keep the sums in memory.
    #[inline(never)]
    unsafe fn apart<S: Isa, const HEIGHT: usize, const VECTORS: usize>(
        &self,
        simd: S,
        offsets: &[isize],
        sides: (Option<Block<T>>, Block<T>),
    ) {
        simd.vectorize(
            #[inline(always)]
            // SAFETY: as the caller vouches.
            || unsafe { self.in_registers::<S, HEIGHT, VECTORS>(simd, offsets, sides) },
        );
    }

    /// A short strip repeats its last row, and stores only the real ones.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant bounds are what unrolls these loops")]
    unsafe fn in_registers<S: Isa, const HEIGHT: usize, const VECTORS: usize>(
        &self,
        simd: S,
        offsets: &[isize],
        (from, to): (Option<Block<T>>, Block<T>),
    ) {
        let (lanes, zero) = (T::Vector::<S>::LEN, T::Vector::<S>::splat(simd, T::ZERO));
        let nth = |i: usize| i.min(offsets.len() - 1);
        let left: [_; HEIGHT] = array::from_fn(|i| self.x.wrapping_offset(offsets[nth(i)]));
        let (mut sums, mut weights, mut upcoming) =
            ([[zero; VECTORS]; HEIGHT], self.weights, self.upcoming);
        // SAFETY: the caller vouches for the runs of each row, and for whole vectors of the rest.
        unsafe {
            for &(offset, len) in self.runs {
                for k in offset..offset + len as isize {
                    let mut right = [zero; VECTORS];
                    for j in 0..VECTORS {
                        right[j] = load(simd, weights.add(j * lanes));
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
            let bounds =
                [SimdBase::splat(simd, self.bounds[0]), SimdBase::splat(simd, self.bounds[1])];
            for i in 0..HEIGHT {
                if i >= offsets.len() {
                    break;
                }
                for j in 0..VECTORS {
                    let mut sum = sums[i][j] + load(simd, self.bias.add(j * lanes));
                    if let Some(from) = from {
                        sum += load(simd, from.row(i).add(j * lanes));
                    }
                    store::<S, T>(T::clamp::<S>(sum, bounds), to.row(i).add(j * lanes));
                }
            }
        }
    }
}
