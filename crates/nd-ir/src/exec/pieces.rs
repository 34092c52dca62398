//! Running a large batch in pieces, each on one core from the first step to the last. A piece's
//! values stay in that core's cache, and the cores never wait for one another.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use nd_core::{DType, s};
use nd_ops::internal::{map_parts, threads_for_parts};
use nd_ops::{Device, NdArray};

use super::schedule::{Read, Work};
use crate::ops::Op;
use crate::{Budget, Dim, Fact, Graph, Schedule, Symbols, bulk, check_separable};

/// A piece's largest value should have at least so many bytes, or starting its steps takes too long.
const PIECE_BYTES: f64 = (256 << 10) as f64;
/// Each piece fetches all the weights, so it should multiply by each at least so often.
const LEAST_REUSE: f64 = 320.0;
/// A server sees a few shapes again and again. Past this many, the oldest plan is dropped.
const MOST_PLANS: usize = 16;

/// How the batches that a schedule has met are cut.
pub(super) struct Pieces {
    graph: Arc<Graph>,
    plans: Mutex<Vec<(Symbols, Option<Plan>)>>,
}

#[derive(Clone, Copy)]
struct Plan {
    /// Their number does not depend on that of the threads, since some ops round differently in a
    /// batch of another size.
    pieces: usize,
    multiply_adds: f64,
}

impl Pieces {
    pub(super) fn new(graph: Arc<Graph>) -> Self {
        Self { graph, plans: Mutex::default() }
    }
}

impl Schedule {
    /// The outputs, or `None` if the batch is better run whole or a piece has failed.
    pub(super) fn run_in_pieces(
        &self,
        inputs: &[NdArray],
        symbols: &Symbols,
        budget: Budget,
    ) -> Option<Vec<NdArray>> {
        let count = (0..inputs.len()).filter_map(|it| self.open_rows(inputs, it)).max()?;
        let Plan { pieces, multiply_adds } = self.plan(inputs, symbols, count)?;
        let run = |rows: Range<usize>| {
            let part = |(index, input): (usize, &NdArray)| match self.open_rows(inputs, index) {
                Some(own) if own == count => input.slice(s![rows.clone()]).ok(),
                _ => Some(input.clone()),
            };
            let inputs = inputs.iter().enumerate().map(part).collect::<Option<Vec<_>>>()?;
            let (symbols, share) = (self.bind(&inputs)?, rows.len() as f64 / count as f64);
            self.run_whole(inputs, &symbols, budget.scaled(share)).ok()
        };
        let start = |piece: usize| piece * (count / pieces) + piece.min(count % pieces);
        let mut parts = Vec::from_iter((0..pieces).map(|piece| start(piece)..start(piece + 1)));
        // All threads share each step of the pieces that are left after even rounds.
        let threads = threads_for_parts(Device::CPU, multiply_adds);
        let left = parts.split_off(pieces / threads * threads);
        let mut results = map_parts(parts, threads, |rows| Ok(run(rows))).ok()?;
        results.extend(left.into_iter().map(run));
        let results = results.into_iter().collect::<Option<Vec<_>>>()?;
        let joined = |output: usize| NdArray::concat(results.iter().map(|it| &it[output]), 0).ok();
        (0..self.outputs.len()).map(joined).collect()
    }

    /// The first size of an input, if the graph leaves that open and it could be cut.
    fn open_rows(&self, inputs: &[NdArray], index: usize) -> Option<usize> {
        let is_open = self.inputs[index].as_ref()?.first()?.fixed().is_none();
        inputs[index].shape().first().copied().filter(|&rows| is_open && rows > 1)
    }

    fn plan(&self, inputs: &[NdArray], symbols: &Symbols, count: usize) -> Option<Plan> {
        // The symbols stand for the shapes, but only of inputs whose rank is declared.
        let pieces = self.pieces.as_ref().filter(|_| self.inputs.iter().all(Option::is_some))?;
        let mut plans = pieces.plans.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, plan)) = plans.iter().find(|(known, _)| known == symbols) {
            return *plan;
        }
        let fact = |(index, input): (usize, &NdArray)| {
            let mut fact = Fact::like(input);
            if self.open_rows(inputs, index) == Some(count) {
                fact.shape.iter_mut().for_each(|shape| shape[0] = Dim::symbol(0));
            }
            fact
        };
        let facts: Vec<_> = inputs.iter().enumerate().map(fact).collect();
        let plan = self.estimate(symbols, count);
        let plan = plan.filter(|_| check_separable(&pieces.graph, &facts, 1).is_ok());
        if plans.len() == MOST_PLANS {
            plans.remove(0);
        }
        plans.push((symbols.clone(), plan));
        plan
    }

    /// Goes by the layers whose weights are packed, which do nearly all of a network's work.
    fn estimate(&self, symbols: &Symbols, count: usize) -> Option<Plan> {
        let (mut widest, mut weights, mut multiply_adds) = (0f64, 0.0, 0.0);
        for step in &self.steps {
            let packed = step.operands.iter().filter_map(|operand| match operand {
                Read::Packed(weights) => Some(bulk(weights.shape())),
                _ => None,
            });
            let Some(own) = packed.reduce(|a, b| a + b) else { continue };
            let shape = step.fact.shape_in(symbols)?;
            let channels = match &step.op {
                Op::Convolution(op) => shape.get(op.geometry().channel_axis()),
                _ => shape.last(),
            };
            let len = bulk(&shape);
            widest = widest.max(len * step.fact.dtype.map_or(4, DType::size) as f64);
            // A recurrent layer fetches its weights at each step.
            weights +=
                own * if let Work::Lstm(_) = step.work { bulk(shape.get(..1)?) } else { 1.0 };
            multiply_adds += own * len / bulk(&[*channels?]);
        }
        let share = f64::max(PIECE_BYTES / widest, LEAST_REUSE * weights / multiply_adds);
        let size = ((share * count as f64).ceil() as usize).max(1);
        // A multiple of a power of two suits the usual numbers of threads.
        let round = 1 << (count / size).checked_ilog2()?.clamp(1, 4);
        let pieces = count / size / round * round;
        (pieces > 0).then_some(Plan { pieces, multiply_adds })
    }
}
