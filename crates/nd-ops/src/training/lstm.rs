//! An LSTM that keeps what its backward pass needs, and that pass.

use std::ops::Range;

use nd_core::internal::{LstmOp, Term};
use nd_core::{Order, Result, UnaryOp, bail, s};

use super::{check, chunks, dense};
use crate::backend::gpu;
use crate::backend::layers::Packed;
use crate::backend::parts::{map_parts, threads_for_parts};
use crate::backend::training::LstmLayer;
use crate::rnn::Gate;
use crate::{NdArray, NdArrayMut, Precision};

/// With fewer examples than this for each thread, the threads share each product instead. The second
/// is for weights that are too large for L2, which each thread would fetch whole at each step.
const LEAST_ROWS: [usize; 2] = [4, 16];
const CACHED_BYTES: usize = 1 << 20;

/// An LSTM with sigmoid gates and tanh, but for its input weights and its bias.
#[derive(Clone, Copy, Debug)]
pub struct LstmCell<'a> {
    /// `[units, 4 units]`.
    pub recurrent: &'a NdArray,
    /// Those of the input, forget and output gates, each `[units]`.
    pub peepholes: Option<[&'a NdArray; 3]>,
    /// `[steps, batch]`. It multiplies each new output and cell.
    pub mask: Option<&'a NdArray>,
    /// The order of the blocks of columns.
    pub order: [Gate; 4],
}

impl LstmCell<'_> {
    /// Checks everything against `gates`, and gives the steps, the batch size and the units.
    fn measure(&self, gates: &NdArray) -> Result<[usize; 3]> {
        let &[steps, batch, width] = gates.shape() else {
            bail!(Shape, "lstm: the shape {:?} is not [steps, batch, 4 units]", gates.shape());
        };
        let units = width / 4;
        check(gates, &[steps, batch, 4 * units], gates)?;
        check(self.recurrent, &[units, width], gates)?;
        self.peepholes.iter().flatten().try_for_each(|it| check(it, &[units], gates))?;
        if let Some(mask) = self.mask.filter(|mask| mask.shape() != [steps, batch]) {
            bail!(Shape, "lstm: a mask of shape {:?} is not {:?}", mask.shape(), [steps, batch]);
        }
        if Gate::blocks(self.order).contains(&4) {
            bail!(Value, "lstm: {:?} has a gate twice", self.order);
        }
        Ok([steps, batch, units])
    }

    /// The recurrent weights and all else, as a GPU's kernels take them.
    fn on_gpu(&self) -> Result<(gpu::Weights, gpu::LstmCell<'_>)> {
        let op = LstmOp { blocks: Gate::blocks(self.order), limit: f64::INFINITY };
        let cell = (op, self.peepholes.map(|all| all.map(|it| &it.0)), self.mask.map(|it| &it.0));
        Ok((gpu::Weights::new(&self.recurrent.0, None, 1, Precision::F32)?, cell))
    }

    /// Runs the processor's kernel with these `weights` on each thread's examples of the `sequences`. Examples
    /// never meet, so the threads need not wait for each other after each step.
    fn in_kernel<const N: usize>(
        &self,
        weights: &NdArray,
        sequences: [&mut NdArray; N],
        kernel: impl Fn(LstmLayer<'_>, Range<usize>, [NdArrayMut<'_>; N]) -> Result<()> + Sync,
    ) -> Result<()> {
        let ([steps, batch], dtype) =
            ([0, 1].map(|axis| sequences[0].shape()[axis]), weights.dtype());
        let packed = Packed::new(&weights.0, &NdArray::zeros(weights.shape()[1], dtype)?.0)?;
        let peepholes = dense(&match self.peepholes {
            Some(all) => NdArray::stack(all, 0)?,
            None => NdArray::zeros([3, self.recurrent.shape()[0]], dtype)?,
        })?;
        let mask = match self.mask {
            Some(mask) => mask.row_major_as(dtype)?,
            None => NdArray::ones([steps, batch], dtype)?,
        };
        let threads =
            threads_for_parts(weights.device(), (steps * batch) as f64 * weights.len() as f64);
        let splits =
            batch >= threads * LEAST_ROWS[usize::from(weights.len() * dtype.size() > CACHED_BYTES)];
        let len = if splits { batch.div_ceil(threads) } else { batch };
        let mut parts: Vec<(Range<usize>, Vec<_>)> = Vec::new();
        for sequence in sequences {
            for (index, (rows, chunk)) in
                chunks(sequence.view_mut()?, len, 1)?.into_iter().enumerate()
            {
                parts.extend((index == parts.len()).then_some((rows, Vec::new())));
                parts[index].1.push(chunk);
            }
        }
        map_parts(parts, threads.min(batch.div_ceil(len)), |(rows, mut own)| {
            let (mask, blocks) = (&mask.slice(s![.., rows.clone()])?.0, Gate::blocks(self.order));
            let layer = LstmLayer { weights: &packed, peepholes: &peepholes, mask, blocks };
            kernel(layer, rows, std::array::from_fn(|_| own.remove(0)))
        })
        .map(drop)
    }
}

/// Keeps the memory of `x` if it can, so that the kernel may overwrite it.
fn row_major(x: NdArray) -> Result<NdArray> {
    x.to_contiguous(Order::C)
}

/// Runs the steps from `start`, which is the last output and the cell. `sums` is the inputs times
/// their weights plus the bias, as `[steps, batch, 4 units]`. Returns the outputs, the cells before
/// the mask, and the activated gates.
pub fn lstm_training(
    cell: &LstmCell<'_>,
    sums: NdArray,
    start: [&NdArray; 2],
) -> Result<[NdArray; 3]> {
    let shape @ [_, batch, units] = cell.measure(&sums)?;
    start.iter().try_for_each(|it| check(it, &[batch, units], &sums))?;
    let new = || sums.device().for_overwrite(shape, sums.dtype());
    let (mut outputs, mut cells, mut gates) = (new()?, new()?, row_major(sums)?);
    if gates.is_empty() {
        return Ok([outputs, cells, gates]);
    }
    if gates.place().is_host() {
        cell.in_kernel(
            cell.recurrent,
            [&mut outputs, &mut cells, &mut gates],
            |layer, rows, own| {
                let (hidden, old) = (start[0].slice(s![rows.clone()])?, start[1].slice(s![rows])?);
                layer.forward([&hidden.0, &old.0], own.map(|it| it.0))
            },
        )?;
    } else {
        let of = |op| [Term::Input(0), Term::Unary(op, gates.dtype())];
        let ((weights, layer), sigmoid, tanh) =
            (cell.on_gpu()?, of(UnaryOp::Sigmoid), of(UnaryOp::Tanh));
        let (functions, start) = (([&sigmoid[..], &tanh, &tanh], false), start.map(|it| &it.0));
        let results = (outputs.0.view_mut()?, Some(cells.0.view_mut()?));
        weights.lstm_forward(layer, functions, start, gates.0.view_mut()?, results)?;
    }
    Ok([outputs, cells, gates])
}

/// The gradient of the `sums` of [`lstm_training`], from its cells, its gates and the gradient of its
/// outputs.
pub fn lstm_gradient(
    cell: &LstmCell<'_>,
    start_cell: &NdArray,
    cells: &NdArray,
    gates: NdArray,
    d_outputs: &NdArray,
) -> Result<NdArray> {
    let shape @ [_, batch, units] = cell.measure(&gates)?;
    check(start_cell, &[batch, units], &gates)?;
    [cells, d_outputs].iter().try_for_each(|it| check(it, &shape, &gates))?;
    if gates.is_empty() {
        return Ok(gates);
    }
    let (cells, d_outputs, mut gates) = (dense(cells)?, dense(d_outputs)?, row_major(gates)?);
    if gates.place().is_host() {
        cell.in_kernel(&cell.recurrent.transpose(), [&mut gates], |layer, rows, [gates]| {
            let (start, own) = (start_cell.0.slice(s![rows.clone()])?, s![.., rows]);
            layer.backward([&start, &cells.slice(own)?, &d_outputs.slice(own)?], gates.0)
        })?;
    } else {
        let (weights, layer) = cell.on_gpu()?;
        weights.lstm_backward(layer, [&start_cell.0, &cells, &d_outputs], gates.0.view_mut()?)?;
    }
    Ok(gates)
}
