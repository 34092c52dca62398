//! The usual LSTM cell, with sigmoid gates and tanh, in one pass over its sums.

use nd_buffer::internal::{Isa, threads_for};
use nd_buffer::{HostArray, HostArrayMut, vectorized};
use nd_core::internal::LstmOp;
use nd_core::{Result, bail, with_type};

use crate::math::{at_least, at_most, sigmoid, tanh};
use crate::no_kernel;
use crate::number::Float;
use crate::pieces::for_each_piece;

const LEAST_TASK_LEN: usize = 1024;
const NANOSECONDS_A_UNIT: usize = 2;

/// Writes the next hidden state and cell. All arrays are row-major, and of one dtype.
///
/// `sums` is `[batch, 4 units]`, and `cell` is `[batch, units]`. The peepholes are those of the
/// input, forget and output gates.
pub fn lstm_step(
    op: LstmOp,
    sums: &HostArray,
    cell: &HostArray,
    peepholes: Option<[&HostArray; 3]>,
    [mut hidden, mut next]: [HostArrayMut<'_>; 2],
) -> Result<()> {
    let (len, dtype) = (cell.len(), cell.dtype());
    let units = cell.shape().last().map_or(1, |&units| units.max(1));
    if [sums.len(), hidden.len(), next.len()] != [4 * len, len, len] {
        bail!(Shape, "sums of shape {:?} do not fit the state", sums.shape());
    }
    let rows = LEAST_TASK_LEN.div_ceil(units);
    with_type!(float, dtype, T => {
        let (sums, cell) = (sums.as_slice::<T>()?, cell.as_slice::<T>()?);
        let peepholes = match peepholes {
            Some([a, b, c]) => Some([a.as_slice()?, b.as_slice()?, c.as_slice()?]),
            None => None,
        };
        let [hidden, next] = [hidden.as_slice_mut::<T>()?, next.as_slice_mut()?]
            .map(|part| part.chunks_mut(rows * units));
        for_each_piece(hidden.zip(next), threads_for(len * NANOSECONDS_A_UNIT), |task, (hidden, next)| {
            for (row, (hidden, next)) in (task * rows..).zip(hidden.chunks_mut(units).zip(next.chunks_mut(units))) {
                let gates = op.blocks.map(|block| &sums[(4 * row + block) * units..]);
                let row = Row { gates, cell: &cell[row * units..], limit: T::of(op.limit) };
                vectorized!(simd => match peepholes {
                    Some(weights) => row.step::<_, true>(simd, weights, hidden, next),
                    None => row.step::<_, false>(simd, [row.cell; 3], hidden, next),
                });
            }
        });
        Ok(())
    }, else Err(no_kernel(dtype)))
}

#[derive(Clone, Copy)]
struct Row<'a, T> {
    gates: [&'a [T]; 4],
    cell: &'a [T],
    limit: T,
}

impl<T: Float> Row<'_, T> {
    /// Two loops, since one would be too long a chain for the processor to overlap its rounds.
    #[inline(always)]
    fn step<S: Isa, const PEEPS: bool>(
        self,
        simd: S,
        [to_input, to_forget, to_output]: [&[T]; 3],
        hidden: &mut [T],
        next: &mut [T],
    ) {
        let ([input, forget, candidate, output], limit) = (self.gates, self.limit);
        let of_cell = input.iter().zip(to_input).zip(forget.iter().zip(to_forget));
        for ((next, (input, forget)), (&candidate, &cell)) in
            next.iter_mut().zip(of_cell).zip(candidate.iter().zip(self.cell))
        {
            let value = gate::<S, T, PEEPS>(simd, input, cell) * tanh(simd, candidate)
                + gate::<S, T, PEEPS>(simd, forget, cell) * cell;
            *next = at_least(at_most(value, limit), -limit);
        }
        for ((hidden, output), &cell) in
            hidden.iter_mut().zip(output.iter().zip(to_output)).zip(&*next)
        {
            *hidden = gate::<S, T, PEEPS>(simd, output, cell) * tanh(simd, cell);
        }
    }
}

#[inline(always)]
fn gate<S: Isa, T: Float, const PEEPS: bool>(simd: S, (&sum, &peephole): (&T, &T), cell: T) -> T {
    sigmoid(simd, if PEEPS { cell.fma(simd, peephole, sum) } else { sum })
}
