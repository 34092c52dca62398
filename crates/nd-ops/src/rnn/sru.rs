//! Simple recurrent units.

use nd_core::{DType, Result, bail, s};

use super::Mask;
use super::steps::{run, starting_state};
use crate::debug::op;
use crate::nn::{Linear, bias_for, float_dtype};
use crate::{NdArray, PadMode};

/// An SRU layer: `cell = forget cell + (1 - forget) candidate`, and the output is
/// `reset tanh(cell) + (1 - reset) x`. The candidate and the gates depend on `x` alone, so no product
/// waits for the step before.
///
/// ```
/// # use nd_ops::{array, rnn::Sru};
/// let sru = Sru::new(&array![[1.0, 0.0, 0.0]], None)?;
/// let (_, cell) = sru.apply(&array![[[8.0]], [[2.0]]], None, None)?;
/// assert_eq!(cell, array![[3.0]]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "sruCell")]
pub struct Sru {
    input: Linear,
    units: usize,
    dtype: DType,
}

impl Sru {
    /// Takes weights of `[units, 3 units]`, whose blocks are candidate, forget and reset, and a bias
    /// of `2 units` for the last two. Inputs are cast to the weights' dtype, which results have too.
    ///
    /// # Errors
    /// If the shapes are others.
    pub fn new(weights: &NdArray, bias: Option<&NdArray>) -> Result<Self> {
        let new = || {
            let units = match *weights.shape() {
                [units, cols] if units.checked_mul(3) == Some(cols) => units,
                _ => bail!(Shape, "the shape {:?} is not [units, 3 units]", weights.shape()),
            };
            let dtype = float_dtype(&[weights])?;
            let weights = weights.cast(dtype.computed_as())?;
            let bias = bias_for(&weights, bias, 2 * units)?;
            let bias = bias.pad_axis((units, 0), PadMode::constant(0), 0)?;
            Ok(Self { input: Linear::new(&weights, Some(&bias))?, units, dtype })
        };
        new().map_err(|error| error.within("sru"))
    }

    /// Runs a sequence with a feature for each unit, from the `cell` of `[batch, units]` or from
    /// zeros. Returns `[steps, batch, units]`, and the last cell; that of halves stays `f32`.
    pub fn apply(
        &self,
        x: &NdArray,
        cell: Option<&NdArray>,
        mask: Option<Mask<'_>>,
    ) -> Result<(NdArray, NdArray)> {
        op("sru", &[x], || {
            let (units, cell) = (self.units, starting_state(cell, x, self.units, self.dtype)?);
            let step = |t: usize, sums: NdArray, [_, cell]: &[NdArray; 2]| {
                let block = |i: usize| sums.slice(s![.., i * units..(i + 1) * units]);
                let (x, candidate) = (x.slice(s![t])?.cast(cell.dtype())?, block(0)?);
                let cell =
                    (block(1)?.lazy().sigmoid() * (cell.lazy() - &candidate) + candidate).eval()?;
                Ok([(block(2)?.lazy().sigmoid() * (cell.lazy().tanh() - &x) + x).eval()?, cell])
            };
            let (outputs, [_, cell]) = run(x, &self.input, [cell.clone(), cell], mask, step)?;
            Ok((outputs.cast(self.dtype)?, cell))
        })
    }
}
