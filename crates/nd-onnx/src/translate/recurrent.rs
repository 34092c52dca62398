//! Loops over a sequence.

use nd_core::{DType, Result, bail, error};
use nd_ir::ops::{Body, FullLstm, Lstm, Op, Recurrent, View};
use nd_ir::{Node, Value};
use nd_ops::NdArray;
use nd_ops::nn::Activation;
use nd_ops::rnn::Gate;

use super::{Translator, miscounted, take};
use crate::emit::{Attributes, Subgraph, Tensor};

/// The order of the blocks in ONNX's weights.
const GATES: [Gate; 4] = [Gate::Input, Gate::Output, Gate::Forget, Gate::Candidate];

/// The weights of an LSTM, with a row for each sum and their blocks in the order of [`GATES`].
struct Cell {
    input: NdArray,
    recurrent: NdArray,
    bias: NdArray,
    /// Of the input, output and forget gates, or none.
    peepholes: Vec<NdArray>,
    units: usize,
}

impl Translator<'_> {
    pub(super) fn recurrent(
        &self,
        op: &Recurrent,
        node: &Node,
        inputs: &[Tensor],
    ) -> Result<Vec<Tensor>> {
        match op {
            Recurrent::Lstm(lstm) => self.lstm(lstm, node, inputs),
            Recurrent::Scan(Body { arguments, results, sequence_count, outputs }) => {
                let (outputs, next) = results.split_at(outputs.len());
                let [steps, state] =
                    [0..*sequence_count, *sequence_count..sequence_count + next.len()];
                let arguments = [&arguments[state.clone()], &arguments[steps.clone()]].concat();
                let body = self.body(&arguments, &[next, outputs].concat())?;
                Ok(self.scan(body, &inputs[state], &inputs[steps]))
            }
            Recurrent::Step | Recurrent::State => bail!(Format, "it is read outside its loop"),
        }
    }

    /// The `body` takes the state and a step of each sequence, and gives the next state and its
    /// outputs. The results are the stacked outputs, and then the last state.
    pub(super) fn scan(
        &self,
        body: Subgraph,
        state: &[Tensor],
        sequences: &[Tensor],
    ) -> Vec<Tensor> {
        let dtypes = Vec::from_iter(body.outputs.iter().map(|&it| self.dtype(it)));
        let attributes = attributes![body = body, num_scan_inputs = sequences.len() as i64];
        let mut results = self.node("Scan", &[state, sequences].concat(), attributes, &dtypes);
        results.rotate_left(state.len());
        results
    }

    fn lstm(&self, lstm: &Lstm, node: &Node, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        let (own, mask) = inputs
            .split_at_checked(if lstm.has_peepholes { 9 } else { 6 })
            .ok_or_else(miscounted)?;
        let ([x, hidden, memory], cell) = (take(&own[..3])?, self.cell(lstm, &own[3..])?);
        let functions = [&lstm.gate_activation, &lstm.cell_activation, &lstm.cell_activation];
        // ONNX's op knows only the lengths of sequences, but a mask may have gaps.
        let Some(activations) = activations(functions).filter(|_| mask.is_empty()) else {
            return self.lstm_steps(lstm, cell, [x, hidden, memory], mask);
        };
        let one_way = |array: NdArray| array.expand_dims(0).map(|it| self.constant(it));
        let start = |index: usize| match self.is_zeros(node.inputs[index]) {
            true => Tensor::ABSENT,
            false => self.unsqueeze(own[index], &[0]),
        };
        let zeros = NdArray::zeros(cell.bias.shape(), cell.bias.dtype())?;
        let bias = one_way(NdArray::concat([cell.bias, zeros], 0)?)?;
        let mut inputs = vec![x, one_way(cell.input)?, one_way(cell.recurrent)?, bias];
        inputs.extend([Tensor::ABSENT, start(1), start(2)]);
        if lstm.has_peepholes {
            inputs.push(one_way(NdArray::concat(cell.peepholes, 0)?)?);
        }
        let attributes = [activations, attributes![hidden_size = cell.units as i64]].concat();
        let results =
            self.node("LSTM", &inputs, attributes, &[DType::F32; 3]).into_iter().zip([1, 0, 0]);
        Ok(results.map(|(y, direction)| self.op("Squeeze", &[y, self.int(direction)])).collect())
    }

    /// Weights with a column for each sum, as ONNX's rows, with their blocks in this `order`.
    fn rows(&self, weights: Tensor, order: &[usize]) -> Result<Tensor> {
        let rows = if self.rank(weights)? == 2 { self.permute(weights, &[1, 0]) } else { weights };
        let blocks = self.node("Split", &[rows], Vec::new(), &vec![DType::F32; order.len()]);
        let blocks = Vec::from_iter(order.iter().map(|&block| blocks[block]));
        Ok(self.unsqueeze(self.join(&blocks, 0), &[0]))
    }

    /// The weights of the input and of the state, and the bias beside zeros for ONNX's second one.
    fn layer(&self, weights: &[Tensor], order: &[usize]) -> Result<([Tensor; 3], Attributes)> {
        let [of_x, of_state, bias] = take(weights)?.map(|it| self.rows(it, order));
        let (bias, units) = (bias?, self.fixed_size(weights[1], 0));
        let units =
            units.ok_or_else(|| error!(Shape, "a number of units that only a run tells"))?;
        let zeros = self.constant(NdArray::zeros([1, units * order.len()], DType::F32)?);
        let bias = self.join(&[bias, zeros], 1);
        Ok(([of_x?, of_state?, bias], attributes![hidden_size = units as i64]))
    }

    pub(super) fn gru(&self, inputs: &[Tensor]) -> Result<Tensor> {
        let [x, last, weights @ ..]: [_; 5] = take(inputs)?;
        let (weights, size) = self.layer(&weights, &[1, 0, 2])?;
        let inputs = [&[x][..], &weights, &[Tensor::ABSENT, self.unsqueeze(last, &[0])]].concat();
        let steps =
            self.op_with("GRU", &inputs, [size, attributes![linear_before_reset = 1]].concat());
        Ok(self.op("Squeeze", &[steps, self.int(1)]))
    }

    pub(super) fn full_lstm(&self, lstm: &FullLstm, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        // ONNX's `clip` is for the sums of the gates.
        let Some(functions) =
            activations(lstm.activations.each_ref()).filter(|_| lstm.limit <= 0.0)
        else {
            bail!(Unsupported, "an LSTM that limits its cell");
        };
        let count = if lstm.has_peepholes { 9 } else { 6 };
        let (own, lengths) = inputs.split_at_checked(count).ok_or_else(miscounted)?;
        let (weights, size) = self.layer(&own[3..6], &[0, 3, 1, 2])?;
        let within = |&it| {
            let bounded = self.op("Min", &[self.cast(it, DType::I64), self.size(own[0], 0)]);
            self.op("Max", &[bounded, self.int(0)])
        };
        let lengths = lengths.first().map(within);
        let told = lengths.map_or(Tensor::ABSENT, |it| self.cast(it, DType::I32));
        let start = [own[1], own[2]].map(|it| self.unsqueeze(it, &[0]));
        let mut inputs = [&own[..1], &weights, &[told], &start].concat();
        if let [input, forget, output] = own[6..] {
            inputs.push(self.unsqueeze(self.join(&[input, output, forget], 0), &[0]));
        }
        let results = self.node("LSTM", &inputs, [functions, size].concat(), &[DType::F32; 3]);
        let squeezed = |(y, direction)| self.op("Squeeze", &[y, self.int(direction)]);
        let mut results = Vec::from_iter(results.into_iter().zip([1, 0, 0]).map(squeezed));
        // ONNX Runtime gives zeros for the state of an empty sequence.
        for (&lengths, at) in lengths.iter().flat_map(|it| [(it, 1), (it, 2)]) {
            let has_run = self.unsqueeze(self.cast(lengths, DType::Bool), &[1]);
            results[at] = self.op("Where", &[has_run, results[at], own[at]]);
        }
        Ok(results)
    }

    fn is_zeros(&self, value: Value) -> bool {
        let node = self.graph.node(value);
        let value = if let Op::View(View::BroadcastTo) = node.op { node.inputs[0] } else { value };
        let is_zeros =
            |it: &NdArray| it.any(..).and_then(|it| it.item::<bool>()).is_ok_and(|it| !it);
        self.graph.constant_of(value).is_some_and(is_zeros)
    }

    fn cell(&self, lstm: &Lstm, weights: &[Tensor]) -> Result<Cell> {
        let weights: Option<Vec<_>> = weights.iter().map(|&it| self.array(it)).collect();
        let weights =
            weights.ok_or_else(|| error!(Unsupported, "an LSTM whose weights are computed"))?;
        let units = weights[2].len() / 4;
        let block = |gate| lstm.order.iter().position(|it| it == gate).ok_or_else(miscounted);
        let blocks = GATES.iter().map(block).collect::<Result<Vec<_>>>()?.into_iter();
        let rows = blocks.flat_map(|block| block * units..(block + 1) * units).map(|it| it as i64);
        let rows = NdArray::from(Vec::from_iter(rows));
        let peepholes = [3, 5, 4].into_iter().filter_map(|index| weights.get(index));
        Ok(Cell {
            input: weights[0].transpose().take(&rows, 0)?,
            recurrent: weights[1].transpose().take(&rows, 0)?,
            bias: weights[2].flatten()?.take(&rows, 0)?,
            peepholes: peepholes.map(NdArray::flatten).collect::<Result<_>>()?,
            units,
        })
    }

    /// An LSTM as a `Scan`, after one product for the inputs of all steps.
    fn lstm_steps(
        &self,
        lstm: &Lstm,
        cell: Cell,
        [x, hidden, memory]: [Tensor; 3],
        mask: &[Tensor],
    ) -> Result<Vec<Tensor>> {
        let sums = self.op("MatMul", &[x, self.constant(cell.input.transpose())]);
        let mut sequences = vec![self.op("Add", &[sums, self.constant(cell.bias)])];
        sequences.extend(mask.iter().map(|&it| self.unsqueeze(self.cast(it, DType::F32), &[2])));
        let body = self.subgraph(&vec![DType::F32; 2 + sequences.len()], |step| {
            let times = |a, b| self.op("Mul", &[a, b]);
            let sums =
                self.op("Gemm", &[step[0], self.constant(cell.recurrent.transpose()), step[2]]);
            let blocks = self.node("Split", &[sums], attributes![axis = 1], &[DType::F32; 4]);
            let gate = |index: usize, memory| {
                let seen =
                    cell.peepholes.get(index).map(|it| times(memory, self.constant(it.clone())));
                let sums =
                    seen.into_iter().fold(blocks[index], |sums, it| self.op("Add", &[sums, it]));
                self.activation(&lstm.gate_activation, sums)
            };
            let added =
                times(gate(0, step[1])?, self.activation(&lstm.cell_activation, blocks[3])?);
            let memory = self.op("Add", &[times(gate(2, step[1])?, step[1]), added]);
            let hidden = times(gate(1, memory)?, self.activation(&lstm.cell_activation, memory)?);
            Ok([hidden, memory, hidden].map(|it| step[3..].iter().copied().fold(it, times)).into())
        })?;
        Ok(self.scan(body, &[hidden, memory], &sequences))
    }
}

/// The attributes that name an LSTM's functions, if ONNX has them.
fn activations(functions: [&Activation; 3]) -> Option<Attributes> {
    let (mut names, mut alphas, mut betas) = (Vec::new(), Vec::new(), Vec::new());
    for function in functions {
        let (name, alpha, beta) = match *function {
            Activation::Sigmoid => ("Sigmoid", None, None),
            Activation::Tanh => ("Tanh", None, None),
            Activation::Relu => ("Relu", None, None),
            Activation::Softsign => ("Softsign", None, None),
            Activation::Softplus => ("Softplus", None, None),
            Activation::HardSigmoid => ("HardSigmoid", Some(0.2), Some(0.5)),
            Activation::Identity => ("Affine", Some(1.0), Some(0.0)),
            Activation::LeakyRelu(slope) => ("LeakyRelu", Some(slope), None),
            Activation::Elu(alpha) => ("Elu", Some(alpha), None),
            _ => return None,
        };
        names.push(name);
        alphas.extend(alpha);
        betas.extend(beta);
    }
    let lists = [("activation_alpha", alphas), ("activation_beta", betas)].into_iter();
    let lists = lists.filter(|it| !it.1.is_empty()).map(|(name, list)| (name, list.into()));
    Some(attributes![activations = names].into_iter().chain(lists).collect())
}
