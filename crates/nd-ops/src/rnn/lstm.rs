//! Long short-term memory.

use nd_buffer::HostArray;
use nd_core::internal::{LstmOp, Term};
use nd_core::{DType, Result, bail, s};

use super::Mask;
use super::steps::{run, run_in_blocks, starting_state};
use crate::backend::gpu;
use crate::backend::layers::{Packed, PackedWeights, lstm_steps};
use crate::debug::{Outcome, op};
use crate::nn::Activation::{self, Sigmoid, Tanh};
use crate::nn::{DenseWeights, Linear, bias_for, float_dtype};
use crate::{Expr, NdArray, NdArrayMut, Precision};

/// One of the four blocks of columns in the weights of an [`Lstm`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Gate {
    /// How much of the candidate enters the cell.
    Input,
    /// How much of the cell stays.
    Forget,
    /// What may enter the cell.
    Candidate,
    /// How much of the cell is shown.
    Output,
}

impl Gate {
    /// Its place in an `order`, or 4 if it is not there.
    fn block(self, order: [Self; 4]) -> usize {
        order.iter().take_while(|&&other| other != self).count()
    }

    /// Where the input, forget, candidate and output blocks are.
    pub(crate) fn blocks(order: [Self; 4]) -> [usize; 4] {
        [Self::Input, Self::Forget, Self::Candidate, Self::Output].map(|gate| gate.block(order))
    }
}

/// What an [`Lstm`] carries from step to step. Both parts are `[batch, units]`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LstmState {
    /// The last output.
    pub hidden: NdArray,
    /// The memory.
    pub cell: NdArray,
}

impl LstmState {
    /// A state to start from.
    pub fn new(hidden: NdArray, cell: NdArray) -> Self {
        Self { hidden, cell }
    }
}

impl Outcome for (NdArray, LstmState) {
    fn arrays(&self) -> Vec<&NdArray> {
        vec![&self.0, &self.1.cell]
    }
}

/// An LSTM layer: `cell = forget cell + input candidate`, and `hidden = output tanh(cell)`, where
/// the four gates come from `x w + hidden r + b`.
///
/// ```
/// # use {nd_core::DType, nd_ops::{NdArray, rnn::{Gate::*, Lstm}}};
/// let (w, r) = (NdArray::ones([3, 8], DType::F32)?, NdArray::ones([2, 8], DType::F32)?);
/// let lstm = Lstm::new(&w, &r, None, [Input, Forget, Candidate, Output])?;
/// let (outputs, state) = lstm.apply(&NdArray::ones([5, 1, 3], DType::F32)?, None, None)?;
/// assert_eq!((outputs.shape(), state.cell.shape()), (&[5, 1, 2][..], &[1, 2][..]));
/// # Ok::<(), nd_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias("lstmLayer", "lstmCell", "lstmblock"))]
pub struct Lstm {
    input: Linear,
    recurrent: Linear,
    /// An empty array with the dtype and device of the work, and a column for each unit.
    units: NdArray,
    order: [Gate; 4],
    peepholes: Option<[NdArray; 3]>,
    activations: [Activation; 3],
    cell_limit: Option<f64>,
    dtype: DType,
}

impl Lstm {
    /// Takes weights of `[features, 4 units]` and `[units, 4 units]`, and a bias of `4 units`, whose
    /// blocks are in this `order`. Inputs are cast to the weights' dtype, which results have too.
    ///
    /// # Errors
    /// If the shapes are others, or a gate comes twice.
    pub fn new(
        input_weights: &NdArray,
        recurrent_weights: &NdArray,
        bias: Option<&NdArray>,
        order: [Gate; 4],
    ) -> Result<Self> {
        Self::with_precision([input_weights, recurrent_weights], bias, order, Precision::F32)
    }

    #[doc(hidden)]
    pub fn with_precision(
        [input_weights, recurrent_weights]: [&NdArray; 2],
        bias: Option<&NdArray>,
        order: [Gate; 4],
        precision: Precision,
    ) -> Result<Self> {
        let units = match (input_weights.shape(), recurrent_weights.shape()) {
            (&[_, width], &[units, cols])
                if width == cols && units.checked_mul(4) == Some(cols) =>
            {
                units
            }
            (w, r) => bail!(
                Shape,
                "lstm: {w:?} and {r:?} are not [features, 4 units] and [units, 4 units]"
            ),
        };
        if (1..4).any(|i| order[..i].contains(&order[i])) {
            bail!(Value, "lstm: {order:?} has a gate twice");
        }
        let dtype = float_dtype(&[input_weights, recurrent_weights])
            .map_err(|error| error.within("lstm"))?;
        // A GPU's tensor cores take TF32, which holds any half exactly. The state is `f32`, and so is
        // rounded only on request.
        let (is_asked, is_half) = (precision != Precision::F32, dtype != dtype.computed_as());
        let layer = |weights: &NdArray, bias, takes_tf32| {
            let precision = if takes_tf32 { Precision::Tf32 } else { Precision::F32 };
            Linear::with_precision(&weights.cast(dtype.computed_as())?, bias, precision)
                .map_err(|error| error.within("lstm"))
        };
        Ok(Self {
            input: layer(input_weights, bias, is_asked || is_half)?,
            recurrent: layer(recurrent_weights, None, is_asked)?,
            units: input_weights.device().zeros([0, units], dtype.computed_as())?,
            order,
            peepholes: None,
            activations: [Sigmoid, Tanh, Tanh],
            cell_limit: None,
            dtype,
        })
    }

    /// Lets three gates see the cell, with a weight for each unit. The output gate sees the new
    /// cell, and the others the old.
    pub fn peepholes(self, input: &NdArray, forget: &NdArray, output: &NdArray) -> Result<Self> {
        let [input, forget, output] = [input, forget, output].map(|weights| {
            bias_for(&self.units, Some(weights), self.units.shape()[1])
                .and_then(|weights| weights.dup())
                .map_err(|error| error.within("peepholes"))
        });
        Ok(Self { peepholes: Some([input?, forget?, output?]), ..self })
    }

    /// The functions of the three gates, of the candidate, and of the cell on its way out. At first
    /// they are the sigmoid, tanh and tanh.
    pub fn activations(self, gates: Activation, candidate: Activation, output: Activation) -> Self {
        Self { activations: [gates, candidate, output], ..self }
    }

    /// Keeps the cell within `-limit..=limit`.
    #[doc(alias = "cellClip")]
    pub fn cell_limit(self, limit: f64) -> Self {
        Self { cell_limit: Some(limit), ..self }
    }

    /// Runs a sequence from `state`, or from zeros. Returns `[steps, batch, units]`, and the last
    /// state; that of halves stays `f32`.
    pub fn apply(
        &self,
        x: &NdArray,
        state: Option<&LstmState>,
        mask: Option<Mask<'_>>,
    ) -> Result<(NdArray, LstmState)> {
        op("lstm", &[x], || {
            if let Some(limit) = self.cell_limit.filter(|limit| limit.is_nan() || *limit < 0.0) {
                bail!(Value, "the cell cannot be limited to {limit}");
            }
            let start = |part| starting_state(part, x, self.units.shape()[1], self.dtype);
            let state = [start(state.map(|it| &it.hidden))?, start(state.map(|it| &it.cell))?];
            let (outputs, [hidden, cell]) = match (&self.recurrent.weights, &self.activations) {
                (DenseWeights::Host(matrix), [Sigmoid, Tanh, Tanh])
                    if let PackedWeights::Full(weights) = &*matrix.0 =>
                {
                    run_in_blocks(x, &self.input, state, mask, |_, inputs, state, outputs| {
                        self.steps_in_kernel(weights, &inputs, state, outputs)
                    })
                }
                (DenseWeights::Gpu(weights), functions)
                    if let [Some(gates), Some(candidate), Some(cell)] =
                        functions.each_ref().map(|it| it.terms(self.units.dtype())) =>
                {
                    self.run_on_gpu(weights, [&gates, &candidate, &cell], x, state, mask)
                }
                _ => run(x, &self.input, state, mask, |_, input, state| self.step(input, state)),
            }?;
            Ok((outputs.cast(self.dtype)?, LstmState { hidden, cell }))
        })
    }

    fn step(&self, input: NdArray, [hidden, cell]: &[NdArray; 2]) -> Result<[NdArray; 2]> {
        let sums = self.recurrent.apply_fused(hidden, Some(input), &Activation::Identity)?;
        let units = self.units.shape()[1];
        let [of_gates, of_candidate, of_cell] = &self.activations;
        let block = |gate: Gate| -> Result<Expr> {
            let start = units * gate.block(self.order);
            Ok(sums.slice(s![.., start..start + units])?.into())
        };
        let gate = |gate: Gate, peephole: usize, cell: &NdArray| -> Result<Expr> {
            Ok(of_gates.lazy(match &self.peepholes {
                Some(weights) => block(gate)? + cell.lazy() * &weights[peephole],
                None => block(gate)?,
            }))
        };
        let mut next = gate(Gate::Input, 0, cell)? * of_candidate.lazy(block(Gate::Candidate)?)
            + gate(Gate::Forget, 1, cell)? * cell;
        if let Some(limit) = self.cell_limit {
            next = next.maximum(-limit).minimum(limit);
        }
        let cell = next.eval()?;
        Ok([(gate(Gate::Output, 2, &cell)? * of_cell.lazy(cell.lazy())).eval()?, cell])
    }

    /// Several steps with the usual activations, in the kernel that goes with packed weights.
    fn steps_in_kernel(
        &self,
        weights: &Packed,
        inputs: &NdArray,
        [hidden, cell]: &[NdArray; 2],
        mut outputs: NdArrayMut<'_>,
    ) -> Result<[NdArray; 2]> {
        let (op, peepholes) = self.for_kernel();
        let (hidden, cell) =
            (hidden.row_major_as(inputs.dtype())?, cell.row_major_as(inputs.dtype())?);
        let start = [&hidden.0, &cell.0];
        let cell = lstm_steps(op, weights, peepholes, &inputs.0, start, outputs.0.view_mut())?;
        Ok([outputs.slice(s![-1])?.dup()?, NdArray(cell)])
    }

    /// The kernel applies the mask itself, so it takes many steps at once even with one.
    fn run_on_gpu(
        &self,
        weights: &gpu::Weights,
        functions: [&[Term]; 3],
        x: &NdArray,
        state: [NdArray; 2],
        mask: Option<Mask<'_>>,
    ) -> Result<(NdArray, [NdArray; 2])> {
        let ((op, peepholes), skips) = (self.for_kernel(), matches!(mask, Some(Mask::Skip(_))));
        let mask = mask.map(|mask| mask.for_sequence(x)).transpose()?;
        run_in_blocks(x, &self.input, state, None, |first, mut inputs, [hidden, cell], outputs| {
            let mask = mask.map(|it| it.slice(s![first..first + inputs.shape()[0]])).transpose()?;
            let (layer, start) =
                ((op, peepholes, mask.as_ref().map(|it| &it.0)), [&hidden.0, &cell.0]);
            let state = weights.lstm_forward(
                layer,
                (functions, skips),
                start,
                inputs.0.view_mut()?,
                (outputs.0, None),
            );
            Ok(state?.map(NdArray))
        })
    }

    /// The settings and the peepholes.
    fn for_kernel(&self) -> (LstmOp, Option<[&HostArray; 3]>) {
        let op = LstmOp {
            blocks: Gate::blocks(self.order),
            limit: self.cell_limit.unwrap_or(f64::INFINITY),
        };
        (op, self.peepholes.as_ref().map(|all| all.each_ref().map(|weights| &weights.0)))
    }
}
