//! The ops that loop over a sequence, whose steps lie along its first axis.
//!
//! They carry a state. Their first results have the outputs of each step, and their further
//! results are the last state. Only a [`Schedule`](crate::Schedule) runs them.

use std::ops::Range;

use nd_core::{DType, Result, bail};
use nd_ops::NdArray;
use nd_ops::nn::Activation;
use nd_ops::rnn::Gate;

use super::{Cost, Rules};
use crate::fact::{Facts, unknown};
use crate::{Dim, Fact, Value, bulk};

#[derive(Clone, Debug)]
pub enum Recurrent {
    /// x, hidden state, cell; the weights of x and of the hidden state, the bias, and perhaps the
    /// peepholes of the input, forget and output gates; and perhaps a mask of `[steps, batch]`, which
    /// multiplies the output and the state.
    Lstm(Lstm),
    /// The sequences, the state, and what else the body reads.
    Scan(Body),
    /// A sequence. Within a body, this stands for one step of it.
    Step,
    /// The first value of a state. Within a body, this stands for its present value.
    State,
}

#[derive(Clone, Debug)]
pub struct Lstm {
    /// Of the blocks of columns in the weights.
    pub order: [Gate; 4],
    pub gate_activation: Activation,
    pub cell_activation: Activation,
    pub has_peepholes: bool,
}

impl Lstm {
    /// The inputs that are weights.
    pub(crate) fn weights(&self) -> Range<usize> {
        3..if self.has_peepholes { 9 } else { 6 }
    }
}

/// The nodes of a loop. They are in the same graph as the loop, just before it, so they share its
/// symbols and weights. Nothing outside the loop reads them.
#[derive(Clone, Debug)]
pub struct Body {
    /// What stands for each input of the loop.
    pub arguments: Vec<Value>,
    /// The outputs of a step, and then the next state.
    pub results: Vec<Value>,
    pub sequence_count: usize,
    /// What is known of a step's outputs. Only a gradient has more than one.
    pub outputs: Vec<Fact>,
}

impl Recurrent {
    /// The inputs that are the state.
    pub(crate) fn state(&self) -> Range<usize> {
        match self {
            Self::Lstm(_) => 1..3,
            Self::Scan(body) => {
                body.sequence_count..body.sequence_count + body.results.len() - body.outputs.len()
            }
            Self::Step | Self::State => 0..0,
        }
    }
}

impl Rules for Recurrent {
    fn dtype(&self, inputs: Facts<'_>) -> Option<DType> {
        match self {
            Self::Scan(body) => body.outputs[0].dtype,
            Self::Lstm(_) | Self::Step | Self::State => inputs.dtype(self.state().start),
        }
    }

    fn shape(&self, inputs: Facts<'_>) -> Result<Vec<Dim>> {
        let x = inputs.shape(0)?;
        let split = || x.split_at_checked(1).ok_or_else(unknown);
        Ok(match self {
            Self::Lstm(_) => [split()?.0, inputs.shape(1)?].concat(),
            Self::Scan(body) => {
                [split()?.0, body.outputs[0].shape.as_ref().ok_or_else(unknown)?].concat()
            }
            Self::Step => split()?.1.into(),
            Self::State => x.into(),
        })
    }

    fn further_results(&self, inputs: Facts<'_>, first: &Fact) -> Vec<Fact> {
        let outputs = if let Self::Scan(body) = self { &body.outputs[1..] } else { &[] };
        let stacked = |step: &Fact| {
            let shapes = first.shape.as_ref().zip(step.shape.as_ref());
            Fact::new(step.dtype, shapes.map(|(first, step)| [&first[..1], step].concat()))
        };
        let state = inputs.0[self.state()].iter().map(|state| state.bare());
        outputs.iter().map(stacked).chain(state).collect()
    }

    fn is_setting(&self, _: usize, _: usize) -> bool {
        false
    }

    fn mixes(&self, _: Facts<'_>, index: usize, axis: usize) -> bool {
        match self {
            Self::Lstm(_) => axis != usize::from(!self.state().contains(&index)),
            // The nodes of the body answer for a loop.
            Self::Scan(_) | Self::Step | Self::State => false,
        }
    }

    fn cost(&self, inputs: &[NdArray], result: &[usize]) -> Cost {
        let each_step = |arrays: &[NdArray]| arrays.iter().map(|it| bulk(it.shape())).sum::<f64>();
        match self {
            Self::Lstm(lstm) => Cost {
                products: bulk(&result[..2]) * each_step(&inputs[lstm.weights()]),
                ..Cost::weighted(bulk(result))
            },
            // Each op of the body is checked too, but only for one step at a time.
            Self::Scan(_) => Cost {
                work: bulk(&result[..1]) * each_step(&inputs[self.state().end..]),
                ..Cost::PLAIN
            },
            Self::Step | Self::State => Cost::VIEW,
        }
    }

    fn eval(&self, _: &[NdArray]) -> Result<NdArray> {
        bail!(Unsupported, "a recurrent op needs weights that are the same in every run")
    }
}
