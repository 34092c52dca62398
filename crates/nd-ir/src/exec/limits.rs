//! Bounds on the memory and the work that a model may ask for.
//!
//! A size costs a file a few bytes, however large it is. So the bounds grow with what is really
//! there: the file, and the elements that it is fed.

use nd_core::{Result, bail};
use nd_ops::NdArray;

use crate::ops::{Cost, Op};

// A fuzzer can tell what gets past the bounds only if all that is within them is quick.
const LEAST_TOTAL: f64 = if cfg!(fuzzing) { 1 << 14 } else { 1 << 28 } as f64;
const LEAST_FOR_EACH_EXAMPLE: f64 = if cfg!(fuzzing) { 1 << 12 } else { 1 << 26 } as f64;
/// The elements allowed for each one that is given.
const MOST_GROWTH: f64 = if cfg!(fuzzing) { 2.0 } else { 1024.0 };
/// The multiplications or comparisons of one op, for each element that is allowed.
const MOST_WORK: f64 = if cfg!(fuzzing) { 16.0 } else { 4096.0 };
/// Writing an element takes about as long as so many multiplications of a matrix product.
const WORK_OF_A_WRITE: f64 = 32.0;
/// How often the loops of a run may pass through their bodies, all together.
const LEAST_PASSES: usize = if cfg!(fuzzing) { 64 } else { 1_000_000 };
/// Where each result is bounded, how many of the largest may be held at once.
const MOST_RESULTS: f64 = 16.0;

/// What a run may take, and what it holds. It counts elements, as floats so that no product
/// overflows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Budget {
    elements: f64,
    scope: Scope,
    held: f64,
    passes: usize,
}

/// What the allowed elements are counted over.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Scope {
    /// All that is held at once.
    Total,
    /// Each result that is larger than its inputs. One that weights make may have `weighted`
    /// elements, if that is more.
    EachResult { weighted: f64 },
}

/// A quantity that an op needs, beside its bound.
struct Demand {
    amount: f64,
    most: f64,
    /// How much the bound grows with each element that the caller allows.
    rate: f64,
    words: [&'static str; 2],
}

/// The elements of a shape. An empty array counts as its other axes do, since ops loop over those.
pub(crate) fn bulk(shape: &[usize]) -> f64 {
    shape.iter().map(|&size| size.max(1) as f64).product()
}

/// What an op takes, and the elements of its result.
fn cost(op: &Op, inputs: &[NdArray], result: Option<&[usize]>) -> (Cost, f64) {
    // A routine knows its work even if only the run can tell its result.
    let result = result.or(matches!(op, Op::Routine(_)).then_some(&[]));
    result.map(|result| (op.cost(inputs, result), bulk(result))).unwrap_or_default()
}

impl Default for Budget {
    fn default() -> Self {
        Self::UNLIMITED
    }
}

impl Budget {
    /// Refuses nothing but an endless loop.
    pub const UNLIMITED: Self =
        Self { elements: f64::INFINITY, scope: Scope::Total, held: 0.0, passes: LEAST_PASSES };

    /// For a graph of any ops. `given` counts the bytes of its file and the elements that it is fed.
    pub fn total(given: f64) -> Self {
        Self { elements: LEAST_TOTAL.max(MOST_GROWTH * given), ..Self::UNLIMITED }
    }

    /// For a network of layers with so many `parameters`, fed so many `examples` and elements.
    pub fn each_result(examples: usize, fed: f64, parameters: usize) -> Self {
        let elements = (LEAST_FOR_EACH_EXAMPLE * examples as f64).max(MOST_GROWTH * fed);
        let scope = Scope::EachResult { weighted: fed * parameters as f64 };
        Self { elements, scope, ..Self::UNLIMITED }
    }

    /// With at least `count` elements, and the other bounds in proportion.
    #[must_use]
    pub fn allowing(self, count: usize) -> Self {
        Self { elements: self.elements.max(count as f64), passes: self.passes.max(count), ..self }
    }

    /// Refuses to go on after so many `passes` through the bodies of loops, and so much `work` in them.
    pub(crate) fn check_loops(&self, passes: usize, work: f64) -> Result<()> {
        let spent = match passes > self.passes {
            true => format!("made {} passes", self.passes),
            false if work > MOST_WORK * self.elements => {
                format!("taken {work:.3e} operations in loops")
            }
            false => return Ok(()),
        };
        let advice = "to go on, pass a larger count to allow_elements";
        bail!(Limit, "the loop may be endless: the run has {spent}; {advice}")
    }

    /// For a run on this `share` of the examples.
    pub(crate) fn scaled(self, share: f64) -> Self {
        let scope = match self.scope {
            Scope::Total => Scope::Total,
            Scope::EachResult { weighted } => Scope::EachResult { weighted: weighted * share },
        };
        Self { elements: self.elements * share, scope, ..self }
    }

    /// Holds so many more elements, unless they are beyond the bound.
    pub fn take(&mut self, len: usize) -> Result<()> {
        self.held_demand(len as f64).check()?;
        self.held += len as f64;
        Ok(())
    }

    pub(crate) fn hold(&mut self, shape: &[usize]) {
        self.held += bulk(shape);
    }

    pub(crate) fn hold_elements(&mut self, count: f64) {
        self.held += count;
    }

    pub(crate) fn release(&mut self, shape: &[usize]) {
        self.held -= bulk(shape);
    }

    pub(crate) fn check_held(&self) -> Result<()> {
        self.held_demand(0.0).check()
    }

    /// Refuses an array of this shape beside those that are held.
    pub(crate) fn check_more(&self, shape: &[usize]) -> Result<()> {
        self.held_demand(bulk(shape)).check()
    }

    /// Refuses an op that needs too much to make a `result` of this shape, or else gives its work. With
    /// no shape the inputs do not fit, which the op can say better.
    pub(crate) fn check(
        &self,
        op: &Op,
        inputs: &[NdArray],
        result: Option<&[usize]>,
    ) -> Result<f64> {
        let (cost, len) = cost(op, inputs, result);
        self.demands(cost, len, inputs).iter().try_for_each(Demand::check)?;
        Ok(cost.work + cost.products + if cost.is_view { 0.0 } else { WORK_OF_A_WRITE * len })
    }

    /// The least count of allowed elements with which [`check`](Self::check) passes, or 0 if it
    /// passes now.
    pub(crate) fn allowance(&self, op: &Op, inputs: &[NdArray], result: Option<&[usize]>) -> f64 {
        let (cost, len) = cost(op, inputs, result);
        let unmet = self.demands(cost, len, inputs).into_iter().filter(|it| it.amount > it.most);
        unmet.map(|demand| (demand.amount / demand.rate).ceil()).fold(0.0, f64::max)
    }

    fn demands(&self, cost: Cost, len: f64, inputs: &[NdArray]) -> [Demand; 4] {
        let elements =
            |amount, most| Demand { amount, most, rate: 1.0, words: ["need", "elements"] };
        let work = |amount| Demand {
            amount,
            most: MOST_WORK * self.elements,
            rate: MOST_WORK,
            words: ["take", "operations"],
        };
        match self.scope {
            Scope::Total => {
                let more = if cost.is_view { 0.0 } else { len + cost.scratch };
                let none = || elements(0.0, 0.0);
                [self.held_demand(more), work(cost.work + cost.products), none(), none()]
            }
            Scope::EachResult { weighted } => {
                let is_enlarged = len > self.elements
                    && cost.weighted.is_none()
                    && inputs.iter().all(|input| bulk(input.shape()) < len);
                let enlarged = if is_enlarged { len } else { 0.0 };
                [
                    elements(enlarged.max(cost.scratch), self.elements),
                    elements(cost.weighted.unwrap_or(0.0), self.elements.max(weighted)),
                    self.held_demand(0.0),
                    work(cost.work),
                ]
            }
        }
    }

    fn held_demand(&self, more: f64) -> Demand {
        let (rate, each) = match self.scope {
            Scope::Total => (1.0, self.elements),
            Scope::EachResult { weighted } => (MOST_RESULTS, self.elements.max(weighted)),
        };
        Demand {
            amount: self.held + more,
            most: rate * each,
            rate,
            words: ["need", "elements at once"],
        }
    }
}

impl Demand {
    fn check(&self) -> Result<()> {
        let Self { amount, most, words: [verb, unit], .. } = self;
        if amount > most {
            bail!(Limit, "it would {verb} {amount:.3e} {unit}, but this input allows {most:.3e}");
        }
        Ok(())
    }
}
