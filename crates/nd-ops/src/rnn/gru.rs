//! Gated recurrent units.

use nd_core::{DType, Result, bail, s};

use super::Mask;
use super::steps::{run, starting_state};
use crate::NdArray;
use crate::debug::op;
use crate::nn::{Linear, float_dtype};

/// Where a [`Gru`] applies its reset gate: before the product with the recurrent weights, or after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ResetGate {
    /// The candidate sees `(reset hidden) r`, as in ND4J's `gruCell`.
    Before,
    /// The candidate sees `reset (hidden r)`, as in ND4J's `gru`.
    After,
}

/// A GRU layer: `hidden = update hidden + (1 - update) candidate`. The gates are the sigmoid, and the
/// candidate the tanh, of `x w + hidden r + b`.
///
/// ```
/// # use {nd_core::DType, nd_ops::{NdArray, array, rnn::{Gru, ResetGate}}};
/// // Without weights both gates are half open, and the candidate is 0.
/// let zeros = NdArray::zeros([1, 3], DType::F64)?;
/// let gru = Gru::new(&zeros, &zeros, None, ResetGate::After)?;
/// let (outputs, _) = gru.apply(&array![[[7.0]], [[7.0]]], Some(&array![[8.0]]), None)?;
/// assert_eq!(outputs, array![[[4.0]], [[2.0]]]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "gruCell")]
pub struct Gru {
    input: Linear,
    /// The recurrent weights of the two gates.
    gates: Linear,
    candidate: Linear,
    reset: ResetGate,
    units: usize,
    dtype: DType,
}

impl Gru {
    /// Takes weights of `[features, 3 units]` and `[units, 3 units]`, and a bias of `3 units`. Their
    /// blocks are reset, update and candidate. Inputs are cast to the weights' dtype, which results
    /// have too.
    ///
    /// # Errors
    /// If the shapes are others.
    pub fn new(
        input_weights: &NdArray,
        recurrent_weights: &NdArray,
        bias: Option<&NdArray>,
        reset: ResetGate,
    ) -> Result<Self> {
        let new = || {
            let units = match (input_weights.shape(), recurrent_weights.shape()) {
                (&[_, width], &[units, cols])
                    if width == cols && units.checked_mul(3) == Some(cols) =>
                {
                    units
                }
                (w, r) => {
                    bail!(Shape, "{w:?} and {r:?} are not [features, 3 units] and [units, 3 units]")
                }
            };
            let dtype = float_dtype(&[input_weights, recurrent_weights])?;
            let recurrent = recurrent_weights.cast(dtype.computed_as())?;
            Ok(Self {
                input: Linear::new(&input_weights.cast(dtype.computed_as())?, bias)?,
                gates: Linear::new(&recurrent.slice(s![.., ..2 * units])?, None)?,
                candidate: Linear::new(&recurrent.slice(s![.., 2 * units..])?, None)?,
                reset,
                units,
                dtype,
            })
        };
        new().map_err(|error| error.within("gru"))
    }

    /// Runs a sequence from the `hidden` state of `[batch, units]`, or from zeros. Returns
    /// `[steps, batch, units]`, and the last state; that of halves stays `f32`.
    pub fn apply(
        &self,
        x: &NdArray,
        hidden: Option<&NdArray>,
        mask: Option<Mask<'_>>,
    ) -> Result<(NdArray, NdArray)> {
        op("gru", &[x], || {
            let hidden = starting_state(hidden, x, self.units, self.dtype)?;
            let (outputs, [hidden]) = run(x, &self.input, [hidden], mask, |_, input, [hidden]| {
                Ok([self.step(&input, hidden)?])
            })?;
            Ok((outputs.cast(self.dtype)?, hidden))
        })
    }

    fn step(&self, input: &NdArray, hidden: &NdArray) -> Result<NdArray> {
        let (units, sums) = (self.units, self.gates.apply(hidden)?);
        let block = |x: &NdArray, i: usize| x.slice(s![.., i * units..(i + 1) * units]);
        let gate = |i| -> Result<_> { Ok((block(&sums, i)?.lazy() + block(input, i)?).sigmoid()) };
        let past = match self.reset {
            ResetGate::Before => self.candidate.apply(&(gate(0)? * hidden).eval()?)?.lazy(),
            ResetGate::After => gate(0)? * self.candidate.apply(hidden)?,
        };
        // An expression would work out a part that it uses twice, twice.
        let candidate = (past + block(input, 2)?).tanh().eval()?;
        (gate(1)? * (hidden.lazy() - &candidate) + candidate).eval()
    }
}
