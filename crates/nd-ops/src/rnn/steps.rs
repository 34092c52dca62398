//! The loop over a sequence that all recurrent layers share.

use nd_core::{DType, NewAxis, Result, bail, s};

use crate::nn::Linear;
use crate::{NdArray, NdArrayMut};

/// The input weights multiply the steps for about so many outputs at once, which bounds the scratch.
/// A GPU wants far more.
const BLOCK_LEN: [usize; 2] = [1 << 18, 1 << 22];

/// Which steps are padding: an array of `[steps, batch]` that is 0 there, and 1 elsewhere.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Mask<'a> {
    /// Such a step gives zeros, and leaves the state as it was.
    Skip(&'a NdArray),
    /// The output and the state are multiplied by the mask, as in DL4J.
    Reset(&'a NdArray),
}

impl<'a> Mask<'a> {
    /// Its array, if that fits the sequence `x`.
    pub(super) fn for_sequence(self, x: &NdArray) -> Result<&'a NdArray> {
        let (Self::Skip(mask) | Self::Reset(mask), (steps, batch)) = (self, measure(x)?);
        if mask.shape() != [steps, batch] {
            bail!(Shape, "a mask of shape {:?} is not {:?}", mask.shape(), [steps, batch]);
        }
        Ok(mask)
    }
}

/// The steps and the batch size of a sequence.
fn measure(x: &NdArray) -> Result<(usize, usize)> {
    match *x.shape() {
        [steps, batch, _] => Ok((steps, batch)),
        _ => bail!(Shape, "the shape {:?} is not [steps, batch, features]", x.shape()),
    }
}

/// A part of the state for the sequence `x`: `[batch, size]`, as `dtype` is computed. `None` is zeros.
pub(super) fn starting_state(
    given: Option<&NdArray>,
    x: &NdArray,
    size: usize,
    dtype: DType,
) -> Result<NdArray> {
    let shape = [measure(x)?.1, size];
    let Some(state) = given else { return x.device().zeros(shape, dtype.computed_as()) };
    x.place().check_same(state.place())?;
    if state.shape() != shape {
        bail!(Shape, "a state of shape {:?} is not {shape:?}", state.shape());
    }
    state.cast(dtype.computed_as())
}

/// Calls `step` with the number of each step of `x`, what `input` makes of it, and the state, whose
/// first part is also the output. Returns those outputs, and the last state.
pub(super) fn run<const N: usize>(
    x: &NdArray,
    input: &Linear,
    state: [NdArray; N],
    mask: Option<Mask<'_>>,
    step: impl Fn(usize, NdArray, &[NdArray; N]) -> Result<[NdArray; N]>,
) -> Result<(NdArray, [NdArray; N])> {
    run_in_blocks(x, input, state, mask, |first, inputs, state, mut outputs| {
        (0..inputs.shape()[0]).try_fold(state.clone(), |state, t| {
            let next = step(first + t, inputs.slice(s![t])?, &state)?;
            outputs.slice_mut(s![t])?.assign(&next[0]).map(|()| next)
        })
    })
}

/// As [`run`], for a function that takes several steps from the given one on, and writes their outputs.
pub(super) fn run_in_blocks<const N: usize>(
    x: &NdArray,
    input: &Linear,
    mut state: [NdArray; N],
    mask: Option<Mask<'_>>,
    take: impl Fn(usize, NdArray, &[NdArray; N], NdArrayMut<'_>) -> Result<[NdArray; N]>,
) -> Result<(NdArray, [NdArray; N])> {
    let ((steps, batch), dtype) = (measure(x)?, state[0].dtype());
    mask.map(|mask| mask.for_sequence(x)).transpose()?;
    let mut outputs = x.device().for_overwrite([steps, batch, state[0].shape()[1]], dtype)?;
    if outputs.is_empty() {
        return input.apply(x).map(|_| (outputs, state));
    }
    let block_len = (BLOCK_LEN[usize::from(!x.place().is_host())] / state[0].len()).max(1);
    let block_from = |first: usize| input.apply(&x.slice(s![first..steps.min(first + block_len)])?);
    // A mask changes the state after each step.
    let (mut block, len) = (block_from(0)?, if mask.is_some() { 1 } else { block_len });
    for t in (0..steps).step_by(len) {
        if t > 0 && t.is_multiple_of(block_len) {
            block = block_from(t)?;
        }
        let (len, first) = (len.min(steps - t), t % block_len);
        let mut output = outputs.slice_mut(s![t..t + len])?;
        let inputs = block.slice(s![first..first + len])?;
        // The last to read a block may write to it without a copy.
        if first + len == block.shape()[0] {
            block = NdArray::empty(dtype);
        }
        let mut next = take(t, inputs, &state, output.view_mut())?;
        match mask {
            None => {}
            Some(Mask::Reset(mask)) => {
                let factors = mask.slice(s![t, .., NewAxis])?.cast(dtype)?;
                next.iter_mut().try_for_each(|part| part.view_mut()?.mul_in_place(&factors))?;
                output.assign(&next[0])?;
            }
            Some(Mask::Skip(mask)) => {
                let is_padding = mask.slice(s![t, .., NewAxis])?.equal(0)?;
                output.assign(is_padding.select(0, &next[0])?)?;
                next.iter_mut()
                    .zip(&state)
                    .try_for_each(|(new, old)| new.view_mut()?.assign_where(&is_padding, old))?;
            }
        }
        state = next;
    }
    Ok((outputs, state))
}
