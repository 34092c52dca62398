//! Running a routine on each matrix of a stack.

use std::sync::{Mutex, PoisonError};

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::prelude::*;
use nd_buffer::internal::threads_for;
use nd_buffer::{HostArray, HostArrayMut};
use nd_core::{Error, Result, error};

use super::matrix::Float;
use crate::pieces::for_each_piece;

/// faer's own threads pay only on a matrix that takes about this long.
const SHARED_MATRIX_NANOSECONDS: usize = 4_000_000;
const TASK_NANOSECONDS: usize = 30_000;

/// What a routine has besides its matrices.
pub(super) struct Workspace {
    /// The matrix's place in its stack.
    pub(super) index: usize,
    pub(super) par: Par,
    memory: Option<MemBuffer>,
}

impl Workspace {
    /// Memory that is kept for the next matrix.
    pub(super) fn scratch(&mut self, need: StackReq) -> Result<&mut MemStack> {
        let kept = self.memory.take_if(|memory| MemStack::new(memory).can_hold(need));
        let memory = kept.map_or_else(|| MemBuffer::try_new(need), Ok);
        let memory = memory.map_err(|_| error!(OutOfMemory, "cannot allocate the workspace"))?;
        Ok(MemStack::new(self.memory.insert(memory)))
    }
}

/// The matrices of an operand that are still to come.
struct Stack<'a, T> {
    values: &'a mut [T],
    size: [usize; 2],
}

impl<'a, T: Float> Stack<'a, T> {
    fn of(view: &'a mut HostArrayMut<'_>) -> Self {
        let size = matrix_size(view);
        Self { values: view.as_slice_mut().expect("operands are row-major, and of one type"), size }
    }

    fn split_off(&mut self, count: usize) -> Self {
        let len = self.values.len().min(count * self.size[0] * self.size[1]);
        Self { values: self.values.split_off_mut(..len).expect("in range"), size: self.size }
    }

    fn next(&mut self) -> MatMut<'a, T> {
        MatMut::from_column_major_slice_mut(self.split_off(1).values, self.size[0], self.size[1])
    }
}

/// Rows and columns.
fn matrix_size(stack: &HostArray) -> [usize; 2] {
    let &[.., cols, rows] = stack.shape() else { unreachable!("operands are stacks of matrices") };
    [rows, cols]
}

/// One matrix of an operand that is only read.
pub(super) fn matrix_at<T: Float>(stack: &HostArray, index: usize) -> Result<MatRef<'_, T>> {
    let [rows, cols] = matrix_size(stack);
    let values = &stack.as_slice()?[index * rows * cols..][..rows * cols];
    Ok(MatRef::from_column_major_slice(values, rows, cols))
}

/// Calls `routine` with each matrix of the operands. `effort` is its time in units of an LU
/// decomposition's. Threads share the stack, or, if that is one matrix, the routine's products.
pub(super) fn for_each_matrix<T: Float, const N: usize>(
    operands: [&mut HostArray; N],
    effort: usize,
    routine: impl Fn([MatMut<'_, T>; N], &mut Workspace) -> Result<()> + Sync,
) -> Result<()> {
    if operands.iter().all(|operand| operand.is_empty()) {
        return Ok(());
    }
    let batch = &operands[0].shape()[..operands[0].rank() - 2];
    let (count, is_batch) = (batch.iter().product::<usize>(), !batch.is_empty());
    let [rows, cols] = matrix_size(operands[0]);
    let nanoseconds = (rows * cols).saturating_mul(effort * (rows.min(cols) + 200)) / 50 + 20;
    let threads = threads_for(nanoseconds.saturating_mul(count));
    let shares_matrix = 2 * count <= threads && nanoseconds >= SHARED_MATRIX_NANOSECONDS;
    let (par, threads) = if shares_matrix { (Par::rayon(threads), 1) } else { (Par::Seq, threads) };

    let mut views = operands.into_iter().map(HostArray::view_mut).collect::<Result<Vec<_>>>()?;
    let mut views = views.iter_mut();
    let mut rest: [_; N] = std::array::from_fn(|_| Stack::of(views.next().expect("one each")));
    let share = TASK_NANOSECONDS.div_ceil(nanoseconds);
    let pieces = (0..count.div_ceil(share)).map(|_| rest.each_mut().map(|s| s.split_off(share)));

    // The first failure in the stack is the one reported, whichever thread meets it when.
    let failure = Mutex::new(None::<(usize, Error)>);
    for_each_piece(pieces, threads, |task, mut stacks| {
        let mut workspace = Workspace { index: 0, par, memory: None };
        for index in task * share..count.min((task + 1) * share) {
            workspace.index = index;
            if let Err(error) = routine(stacks.each_mut().map(Stack::next), &mut workspace) {
                let mut first = failure.lock().unwrap_or_else(PoisonError::into_inner);
                first.take_if(|(known, _)| index < *known);
                first.get_or_insert((index, error));
                return;
            }
        }
    });
    match failure.into_inner().unwrap_or_else(PoisonError::into_inner) {
        Some((index, error)) if is_batch => Err(error.within(format_args!("matrix {index}"))),
        Some((_, error)) => Err(error),
        None => Ok(()),
    }
}
