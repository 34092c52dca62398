//! Bounds on the memory and the work that a graph may ask for.
//!
//! A size costs a file a few bytes, however large it is. So the bounds grow with what is really
//! there: the bytes of the graph, and the elements that it is fed.

use nd_core::{Result, bail};
use nd_ops::NdArray;

use super::op::{Op, Slide};
use super::result_shape::{layer_shape, result_shape};

// A fuzzer can tell what gets past the bounds only if all that is within them is quick.
const LEAST_ROOM: f64 = if cfg!(fuzzing) { 1 << 14 } else { 1 << 28 } as f64;
const MOST_GROWTH: f64 = if cfg!(fuzzing) { 2.0 } else { 1024.0 };
/// The multiplications or comparisons of one op, for each element of room.
const MOST_WORK: f64 = if cfg!(fuzzing) { 16.0 } else { 4096.0 };

/// Counts elements, as floats so that no product overflows.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Room {
    given: f64,
    held: f64,
    /// What the caller allows, whatever is given.
    pub(crate) allowed: usize,
}

/// What one op takes.
#[derive(Clone, Copy)]
pub(crate) struct Need {
    /// At once, with those that are held already.
    elements: f64,
    work: f64,
}

impl Need {
    /// The least count of allowed elements that meets it.
    pub(crate) fn allowance(self) -> f64 {
        self.elements.max((self.work / MOST_WORK).ceil())
    }
}

/// The elements of a shape. An empty array counts as its other axes do, since ops loop over those.
pub(crate) fn bulk(shape: &[usize]) -> f64 {
    shape.iter().map(|&size| size.max(1) as f64).product()
}

impl Room {
    pub(crate) fn for_file(bytes: usize) -> Self {
        Self { given: bytes as f64, ..Self::default() }
    }

    /// The room for one run, in which nothing is held yet.
    pub(crate) fn fed(self, inputs: &[impl AsRef<NdArray>]) -> Self {
        let fed: f64 = inputs.iter().map(|input| bulk(input.as_ref().shape())).sum();
        Self { given: self.given + fed, held: 0.0, ..self }
    }

    pub(crate) fn hold(&mut self, array: &NdArray) {
        self.held += bulk(array.shape());
    }

    pub(crate) fn release(&mut self, array: &NdArray) {
        self.held -= bulk(array.shape());
    }

    /// Holds so many more elements, unless there is no room for them.
    #[cfg(feature = "tensorflow")]
    pub(crate) fn take(&mut self, len: usize) -> Result<()> {
        self.expect(len as f64)?;
        self.held += len as f64;
        Ok(())
    }

    fn most(self) -> f64 {
        LEAST_ROOM.max(MOST_GROWTH * self.given).max(self.allowed as f64)
    }

    /// Refuses so many elements besides those that are held.
    pub(crate) fn expect(self, more: f64) -> Result<()> {
        self.check(self.need_of(more))
    }

    pub(crate) fn check(self, Need { elements, work }: Need) -> Result<()> {
        let (most, most_work) = (self.most(), MOST_WORK * self.most());
        if elements > most {
            bail!(
                Limit,
                "it would need {elements:.3e} elements at once, but the graph and its inputs allow \
                 {most:.3e}"
            );
        } else if work > most_work {
            bail!(
                Limit,
                "it would take {work:.3e} operations, but the graph and its inputs allow \
                 {most_work:.3e}"
            );
        }
        Ok(())
    }

    fn need_of(self, more: f64) -> Need {
        Need { elements: self.held + more, work: 0.0 }
    }

    /// What an op takes on these inputs, which are held.
    pub(crate) fn need_of_op(self, op: &Op, inputs: &[NdArray]) -> Need {
        if let Some(pool) = op.with_window(|index| inputs.get(index)) {
            return self.need_of_op(&pool, &inputs[..1]);
        }
        let shapes: Vec<_> = inputs.iter().map(NdArray::shape).collect();
        // Inputs that give no shape do not fit, which the op can say better.
        match result_shape(op, &shapes, |index| inputs.get(index), 1) {
            Some(result) if !op.is_view() => self.need_of_result(op, &shapes, &result),
            _ => self.need_of(0.0),
        }
    }

    /// As [`need_of_op`](Self::need_of_op), for a product or a convolution whose weights are packed.
    pub(crate) fn need_of_layer(self, op: &Op, weights: &[usize], inputs: &[NdArray]) -> Need {
        match layer_shape(op, weights, inputs) {
            Some(result) => self.need_of_result(op, &[inputs[0].shape(), weights], &result),
            None => self.need_of(0.0),
        }
    }

    fn need_of_result(self, op: &Op, inputs: &[&[usize]], result: &[usize]) -> Need {
        let (x, len) = (inputs[0], bulk(result));
        let weights = inputs.get(1).and_then(|weights| weights.split_last_chunk());
        let (scratch, work) = match (op, weights) {
            (Op::MatMul { transposes }, Some((_, &[rows, cols]))) => {
                (0.0, len * if transposes[1] { cols } else { rows } as f64)
            }
            (Op::Conv { slide, is_depthwise }, Some((kernel, &[depth, _]))) => {
                let depth = if *is_depthwise { 1.0 } else { depth as f64 };
                (padded_example(x, result, kernel, slide), len * bulk(kernel) * depth)
            }
            (Op::ConvTransposed(slide), Some((kernel, &[depth, _]))) => {
                (padded_example(result, x, kernel, slide), bulk(x) * bulk(kernel) * depth as f64)
            }
            (Op::Pool { kernel, slide, .. }, _) => {
                // Padding is skipped.
                let sizes = kernel.iter().zip(slide.space(x).unwrap_or_default());
                (0.0, len * sizes.map(|(&kernel, &size)| kernel.min(size) as f64).product::<f64>())
            }
            (&Op::LocalResponseNorm { radius, .. }, _) => {
                (0.0, len * radius.min(x.last().copied().unwrap_or(0)) as f64)
            }
            _ => (0.0, len),
        };
        Need { work, ..self.need_of(len + scratch) }
    }
}

/// The elements of one example of `x`, padded as far as the windows that give `places` reach.
fn padded_example(x: &[usize], places: &[usize], kernel: &[usize], slide: &Slide) -> f64 {
    let Some((sizes, counts)) = slide.space(x).zip(slide.space(places)) else { return 0.0 };
    let steps = |count: usize, step: usize| count.saturating_sub(1) as f64 * step as f64;
    let span = |(axis, (&count, &kernel)): (usize, (&usize, &usize))| {
        steps(count, slide.stride[axis]) + steps(kernel, slide.dilation[axis]) + 1.0
    };
    let channels = bulk(&x[1..]) / bulk(sizes);
    channels * counts.iter().zip(kernel).enumerate().map(span).product::<f64>()
}
