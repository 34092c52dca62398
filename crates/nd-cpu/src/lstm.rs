//! The usual LSTM cell, with sigmoid gates and tanh, in one pass over the sums of each step.

use std::slice;

use nd_buffer::internal::{Isa, threads_for};
use nd_buffer::{HostArray, HostArrayMut, vectorized};
use nd_core::internal::LstmOp;
use nd_core::{Layout, Order, Result, bail, with_type};

use crate::math::{at_least, at_most, sigmoid, tanh};
use crate::matmul::packed::Packed;
use crate::no_kernel;
use crate::number::Float;
use crate::pieces::for_each_piece;

const LEAST_TASK_LEN: usize = 1024;
const NANOSECONDS_A_UNIT: usize = 2;

/// Takes some steps from a `hidden` state and a `cell` of `[batch, units]`, and returns the last cell.
/// All arrays are row-major, and of one dtype.
///
/// `inputs` is what the input weights gave, as `[steps, batch, 4 units]`, and `outputs` gets each
/// hidden state. The peepholes are those of the input, forget and output gates.
pub fn lstm_steps(
    op: LstmOp,
    recurrent: &Packed,
    peepholes: Option<[&HostArray; 3]>,
    inputs: &HostArray,
    [hidden, cell]: [&HostArray; 2],
    mut outputs: HostArrayMut<'_>,
) -> Result<HostArray> {
    let (dtype, len) = (cell.dtype(), cell.len());
    let (batch, units) = match (cell.shape(), outputs.shape()) {
        (&[batch, units], &[steps, ref state @ ..])
            if [state, hidden.shape()] == [cell.shape(); 2]
                && inputs.shape() == [steps, batch, 4 * units]
                && len > 0 =>
        {
            (batch, units)
        }
        _ => bail!(Shape, "inputs of shape {:?} do not fit the state", inputs.shape()),
    };
    let mut sums = HostArray::for_overwrite(&Layout::dense([batch, 4 * units], Order::C)?, dtype)?;
    let (mut last, mut spare) = (cell.dup_in(Order::C)?, cell.dup_in(Order::C)?);
    let rows = LEAST_TASK_LEN.div_ceil(units);
    with_type!(float, dtype, T => {
        let peepholes = match peepholes {
            Some([a, b, c]) => Some([a.as_slice()?, b.as_slice()?, c.as_slice()?]),
            None => None,
        };
        let (states, sums) = (outputs.as_slice_mut::<T>()?.as_mut_ptr(), sums.target()?);
        let first_sum = sums.operand().first().cast::<T>();
        recurrent.recur([hidden, &outputs, inputs], sums, &mut |step| {
            // SAFETY: both are row-major and of these sizes, and no product is running.
            let (sums, hidden) = unsafe {
                (slice::from_raw_parts(first_sum, 4 * len), slice::from_raw_parts_mut(states.add(step * len), len))
            };
            let mut next = spare.view_mut()?;
            let (cell, next) = (last.as_slice::<T>()?, next.as_slice_mut::<T>()?);
            let pieces = hidden.chunks_mut(rows * units).zip(next.chunks_mut(rows * units));
            for_each_piece(pieces, threads_for(len * NANOSECONDS_A_UNIT), |task, (hidden, next)| {
                for (row, (hidden, next)) in (task * rows..).zip(hidden.chunks_mut(units).zip(next.chunks_mut(units))) {
                    let gates = op.blocks.map(|block| &sums[(4 * row + block) * units..]);
                    let row = Row { gates, cell: &cell[row * units..], limit: T::of(op.limit) };
                    vectorized!(simd => match peepholes {
                        Some(weights) => row.step::<_, true>(simd, weights, hidden, next),
                        None => row.step::<_, false>(simd, [row.cell; 3], hidden, next),
                    });
                }
            });
            std::mem::swap(&mut last, &mut spare);
            Ok(())
        })?;
        Ok(last)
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
