//! Products whose sides are rounded to `bf16`, on processors that have instructions for them. The
//! sums are `f32`. These instructions take subnormal numbers as 0.

mod engine;
pub(in crate::matmul) mod product;

use std::mem::MaybeUninit;
use std::ops::Range;

use nd_buffer::internal::{Target, threads_for};
use nd_buffer::{Buffer, HostArray, vectorized};
use nd_core::{DType, Order, Result, bail, bf16};

use self::engine::{Engine, SIDE, Sides, Sums};
use super::epilogue::Block;
use super::{Epilogue, Output, Rows};
use crate::math::{at_least, at_most};
use crate::no_kernel;
use crate::pieces::{for_each_piece, for_each_task_with};

/// The rows that a task rounds at once have about so many elements, and stay in L2.
const BLOCK_LEN: usize = 128 << 10;
const MOST_BLOCK_ROWS: usize = 8 * SIDE;

/// A matrix in panels of 32 columns. A row of a panel has two terms of each column.
pub struct PackedBf16 {
    engine: Engine,
    panels: Buffer,
    bias: Vec<[f32; SIDE]>,
    depth: usize,
    cols: usize,
}

impl PackedBf16 {
    /// Packs a matrix and a bias for each of its columns, if the processor has the instructions.
    pub fn new(weights: &HostArray, bias: Option<&HostArray>) -> Result<Option<Self>> {
        Engine::available().next().map(|engine| Self::on(engine, weights, bias)).transpose()
    }

    fn on(engine: Engine, weights: &HostArray, given: Option<&HostArray>) -> Result<Self> {
        let &[depth, cols] = weights.shape() else {
            bail!(Shape, "the shape {:?} is no matrix", weights.shape());
        };
        let mut bias = vec![[0.0; SIDE]; cols.div_ceil(SIDE)];
        if let Some(given) = given {
            bias.as_flattened_mut()[..cols].copy_from_slice(&given.broadcast_to(cols)?.to_vec()?);
        }
        let weights = weights.cast(DType::BF16)?.to_contiguous(Order::C)?;
        let weights: &[u16] = bytemuck::cast_slice(weights.as_slice::<bf16>()?);
        let panel_len = padded(depth) / 2 * SIDE;
        let mut panels = Buffer::for_overwrite(bias.len() * panel_len, DType::U32)?;
        let pieces = panels.as_slice_mut::<u32>()?.chunks_mut(panel_len);
        for_each_piece(pieces, threads_for(weights.len() / 4), |index, panel| {
            let (col, used) = (index * SIDE, SIDE.min(cols - index * SIDE));
            let (zeros, mut rows) = ([0; SIDE], weights.chunks_exact(cols));
            vectorized!(_simd => for pairs in panel.as_chunks_mut::<SIDE>().0 {
                let [low, high] = [(); 2].map(|()| rows.next().map_or(&zeros[..], |it| &it[col..]));
                let mut join = |used: usize| {
                    for ((pair, &low), &high) in pairs.iter_mut().zip(&low[..used]).zip(&high[..used]) {
                        *pair = u32::from(low) | u32::from(high) << 16;
                    }
                };
                if used == SIDE {
                    join(SIDE);
                } else {
                    join(used);
                    pairs[used..].fill(0);
                }
            });
        });
        Ok(Self { engine, panels, bias, depth, cols })
    }

    /// As [`Packed::multiply`](super::Packed::multiply), for rows of `f32` or `bf16` and a result of
    /// `f32`.
    pub fn multiply(
        &self,
        x: &HostArray,
        leading: usize,
        epilogue: Epilogue<'_>,
        out: Target<'_>,
    ) -> Result<()> {
        let left = Rows::new(x, leading, self.depth, usize::MAX)?;
        let out = Output::new(&out, [left.count(), self.cols], DType::F32, epilogue)?;
        if !matches!(x.dtype(), DType::F32 | DType::BF16) {
            return Err(no_kernel(x.dtype()));
        }
        // SAFETY: the shapes and the dtypes have been checked.
        unsafe { self.multiply_rows(&left, &out) }
    }

    /// # Safety
    /// Both must fit the weights. The rows must be `f32` or `bf16`, and the output `f32`.
    unsafe fn multiply_rows(&self, left: &Rows<'_>, out: &Output<'_>) -> Result<()> {
        let (rows, panels) = (left.count(), self.bias.len());
        if rows == 0 || panels == 0 {
            return Ok(());
        }
        // The gap keeps the rows of a tile in different cache sets.
        let step = padded(self.depth) | SIDE;
        let threads = threads_for((rows + SIDE).saturating_mul(self.panels.len()) / 128);
        // Sharing out the panels rounds the same rows several times, and sharing out the rows fetches
        // the same weights several times.
        let blocks = rows.div_ceil((BLOCK_LEN / step).clamp(SIDE, MOST_BLOCK_ROWS) / SIDE * SIDE);
        let groups = if blocks < 4 * threads && rows < self.cols { threads.min(panels) } else { 1 };
        let blocks = blocks.next_multiple_of(threads.div_ceil(groups));
        let height = rows.div_ceil(blocks).next_multiple_of(SIDE / 4);
        let panels = |group: usize| group * panels / groups..(group + 1) * panels / groups;
        let (len, tasks) = (height.next_multiple_of(SIDE) * step, rows.div_ceil(height) * groups);
        for_each_task_with(len, tasks, threads, |task, staged| {
            let rows = task / groups * height..rows.min((task / groups + 1) * height);
            // SAFETY: the caller vouches for the shapes, and no other task has these results.
            unsafe {
                self.stage(left, rows.clone(), staged, step);
                (self.engine.prepared)(&mut || {
                    self.multiply_block(staged, step, rows.clone(), panels(task % groups), out);
                });
            }
        })
    }

    /// Copies some `rows` as `bf16`, with zeros up to whole tiles.
    unsafe fn stage(&self, left: &Rows<'_>, rows: Range<usize>, staged: &mut [u16], step: usize) {
        let mut offsets = [MaybeUninit::uninit(); MOST_BLOCK_ROWS];
        let offsets = left.offsets(rows.start, &mut offsets[..rows.len()]);
        staged[rows.len() * step..rows.len().next_multiple_of(SIDE) * step].fill(0);
        for (&row, mut to) in offsets.iter().zip(staged.chunks_exact_mut(step)) {
            for &(offset, len) in &left.runs {
                let (run, from);
                ((run, to), from) = (to.split_at_mut(len), left.x.first());
                // SAFETY: the run is part of a row, whose dtype is one of these two.
                unsafe {
                    if left.x.dtype() == DType::F32 {
                        let from = from.cast::<f32>().offset(row + offset);
                        (self.engine.round)(from, run.as_mut_ptr(), len);
                    } else {
                        run.as_mut_ptr().copy_from(from.cast::<u16>().offset(row + offset), len);
                    }
                }
            }
            to.fill(0);
        }
    }

    unsafe fn multiply_block(
        &self,
        staged: &[u16],
        step: usize,
        rows: Range<usize>,
        panels: Range<usize>,
        out: &Output<'_>,
    ) {
        let (depth, [sums, mapped]) = (padded(self.depth), &mut [Sums([[0.0; SIDE]; SIDE]); 2]);
        let pairs = self.panels.as_slice::<u32>().expect("they are u32");
        for panel in panels {
            let right = pairs[panel * depth / 2 * SIDE..].as_ptr().cast::<u16>();
            let upcoming = right.wrapping_add(depth * SIDE);
            for (strip, first) in rows.clone().step_by(SIDE).enumerate() {
                let (left, rows) =
                    (staged[strip * SIDE * step..].as_ptr(), SIDE.min(rows.end - first));
                let size = [rows, SIDE.min(self.cols - panel * SIDE)];
                let (to, added) = out.at::<f32>(first, panel * SIDE);
                // SAFETY: the staged rows and the panel are whole tiles, and `size` is within the output.
                unsafe {
                    (self.engine.multiply)(
                        Sides { left, step, rows, right, upcoming, depth },
                        sums,
                    );
                    let spare = Block { first: sums.0.as_mut_ptr().cast(), step: SIDE as isize };
                    let target = if out.function.is_some() { spare } else { to };
                    let (bias, bounds) = (&self.bias[panel], out.bounds);
                    vectorized!(_simd => match size {
                        [rows, SIDE] => finish(spare, bias, added, bounds, [rows, SIDE], target),
                        _ => finish(spare, bias, added, bounds, size, target),
                    });
                    if let Some(function) = &out.function {
                        let mapped = Block { first: mapped.0.as_mut_ptr().cast(), ..spare };
                        function.apply(spare.first, mapped.first, rows * SIDE);
                        mapped.copy_to(&to, rows, size[1]);
                    }
                }
            }
        }
    }
}

/// The depth in whole tiles.
fn padded(depth: usize) -> usize {
    depth.max(1).next_multiple_of(SIDE)
}

/// The epilogue up to its function. `to` may be `sums` or `added`.
#[inline(always)]
unsafe fn finish(
    sums: Block<f32>,
    bias: &[f32; SIDE],
    added: Option<Block<f32>>,
    bounds: [f64; 2],
    [rows, cols]: [usize; 2],
    to: Block<f32>,
) {
    let [least, most] = bounds.map(|it| it as f32);
    for row in 0..rows {
        let mut terms = [0.0; SIDE];
        // SAFETY: the sums have whole rows, and the caller vouches for `cols` of the others.
        unsafe {
            if let Some(added) = added {
                terms.as_mut_ptr().copy_from_nonoverlapping(added.row(row), cols);
            }
            let mut sums = sums.row(row).cast::<[f32; SIDE]>().read();
            for ((sum, bias), term) in sums.iter_mut().zip(bias).zip(terms) {
                *sum = at_most(at_least(*sum + bias + term, least), most);
            }
            to.row(row).copy_from_nonoverlapping(sums.as_ptr(), cols);
        }
    }
}

#[cfg(test)]
mod tests;
