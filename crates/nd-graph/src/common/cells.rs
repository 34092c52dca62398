//! The fused recurrent cells, spelled out. Their weights take the input and the last output side by side.

use nd_core::{DType, Result, UnaryOp, bail};
use nd_ir::ops::{Binary, Elementwise, TensorList as List};
use nd_ir::{Graph as Ir, Value};
use nd_ops::NdArray;

use super::Emitter;

/// The `N` blocks of columns of `[x, hidden] weights + bias`.
fn gates<const N: usize>(
    ir: &Emitter<'_>,
    [x, hidden, weights, bias]: [Value; 4],
) -> Result<[Value; N]> {
    let product = ir.matmul(ir.concat(&[x, hidden], 1)?, weights, [false; 2])?;
    ir.split(ir.add(Elementwise::BiasAdd { axis: -1 }, &[product, bias])?, 1)
}

/// It gives the reset and update gates, the candidate, and the output.
pub(crate) fn gru(ir: &Emitter<'_>, inputs: [Value; 6]) -> Result<Vec<Value>> {
    let [x, hidden, gate_weights, weights, gate_bias, bias] = inputs;
    let [reset, update] = gates(ir, [x, hidden, gate_weights, gate_bias])?;
    let [reset, update] = [ir.unary(UnaryOp::Sigmoid, reset)?, ir.unary(UnaryOp::Sigmoid, update)?];
    let [candidate] = gates(ir, [x, ir.binary(Binary::Mul, hidden, reset)?, weights, bias])?;
    let candidate = ir.unary(UnaryOp::Tanh, candidate)?;
    let change = ir.binary(Binary::Sub, hidden, candidate)?;
    Ok(vec![reset, update, candidate, ir.mul_add(update, change, candidate)?])
}

pub(crate) struct Lstm {
    pub has_peepholes: bool,
    pub forget_bias: f64,
    /// Of the cell, if it is above 0.
    pub limit: f64,
    /// Whether the forget gate's block comes second, and not the candidate's.
    pub forgets_second: bool,
}

impl Lstm {
    /// It gives the input gate, the cell, the forget and output gates, the candidate, the cell's tanh,
    /// and the output.
    pub(crate) fn step(&self, ir: &Emitter<'_>, inputs: [Value; 8]) -> Result<Vec<Value>> {
        let [x, last, hidden, weights, peep_i, peep_f, peep_o, bias] = inputs;
        let [i, second, third, o] = gates(ir, [x, hidden, weights, bias])?;
        let [f, candidate] = if self.forgets_second { [second, third] } else { [third, second] };
        let gate = |sum, cell, peephole| {
            let sum = if self.has_peepholes { ir.mul_add(cell, peephole, sum)? } else { sum };
            ir.unary(UnaryOp::Sigmoid, sum)
        };
        let f = gate(ir.with_number(Binary::Add, f, self.forget_bias)?, last, peep_f)?;
        let (i, candidate) = (gate(i, last, peep_i)?, ir.unary(UnaryOp::Tanh, candidate)?);
        let mut cell = ir.mul_add(candidate, i, ir.binary(Binary::Mul, last, f)?)?;
        if self.limit > 0.0 {
            cell = ir.with_number(Binary::Maximum, cell, -self.limit)?;
            cell = ir.with_number(Binary::Minimum, cell, self.limit)?;
        }
        let (o, squashed) = (gate(o, cell, peep_o)?, ir.unary(UnaryOp::Tanh, cell)?);
        Ok(vec![i, cell, f, o, candidate, squashed, ir.binary(Binary::Mul, squashed, o)?])
    }

    /// A loop that collects all that each [step](Self::step) gives. The first input is the number of
    /// steps, and the results for any later ones are zeros.
    pub(crate) fn steps(&self, ir: &Emitter<'_>, inputs: [Value; 9]) -> Result<Vec<Value>> {
        let [count, x, cell, hidden, weights @ ..] = inputs;
        let (all, open) = (ir.add(List::Unstack, &[x])?, ir.constant(NdArray::scalar(-1)));
        let new = List::New { dtype: ir.dtype(weights[0]).unwrap_or(DType::F32), grows: false };
        let list = ir.add(new, &[ir.add(List::Len, &[all])?, ir.shape(cell)?])?;
        let state = [&[ir.index(0), cell, hidden][..], &[list; 7]].concat();
        let lower = &mut |ir: &mut Ir, part: usize, inputs: &[Value]| {
            let ir = &Emitter::new(ir);
            let [step, cell, hidden, ref lists @ .., count, all, a, b, c, d, e] = *inputs else {
                bail!(Format, "its loop has lost a value");
            };
            if part == 0 {
                return Ok(vec![ir.binary(Binary::Less, step, count)?]);
            }
            let outputs = self
                .step(ir, [ir.add(List::Get, &[all, step, open])?, cell, hidden, a, b, c, d, e])?;
            let mut next = vec![ir.with_number(Binary::Add, step, 1.0)?, outputs[1], outputs[6]];
            for (&list, output) in lists.iter().zip(outputs) {
                next.push(ir.add(List::Set { grows: false }, &[list, step, output])?);
            }
            Ok(next)
        };
        let last = ir.graph().add_while(&state, &[&[count, all][..], &weights].concat(), lower)?;
        last[3..].iter().map(|&list| ir.add(List::Stack, &[list, open])).collect()
    }
}
