//! Connectionist temporal classification.

use nd_core::{DType, NewAxis, Result, bail, s};

use crate::NdArray;
use crate::array::index::Positions;
use crate::backend::host::ctc_forward;
use crate::base::sequence_mask;
use crate::debug::op;
use crate::math::log_sum_exp;
use crate::nn::{float_dtype, log_shares};

const IMPOSSIBLE: f64 = f64::NEG_INFINITY;

/// For each example, minus the logarithm of the probability that its steps spell its labels, once
/// repeats are merged and the class `blank` is dropped. With too few steps it is infinite.
///
/// The `labels` are integers of `[batch, longest]`, and the `logits` are `[batch, steps, classes]`;
/// they go through a softmax first. The lengths say how much of each example is not padding.
///
/// ```
/// # use {nd_core::DType, nd_ops::{NdArray, array, loss}};
/// // Of the four paths of two steps, only two blanks do not spell the label.
/// let logits = NdArray::zeros([1, 2, 2], DType::F64)?;
/// let losses = loss::ctc(&array![[1]], &logits, &array![1], &array![2], 0)?;
/// assert!(losses.all_close(-0.75f64.ln(), 1e-15, 0.0)?);
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// # Errors
/// If the shapes are others, a length is beyond its axis, or a label is the blank or no class.
#[doc(alias = "ctcLoss")]
pub fn ctc(
    labels: &NdArray,
    logits: &NdArray,
    label_lengths: &NdArray,
    logit_lengths: &NdArray,
    blank: usize,
) -> Result<NdArray> {
    let operands = [labels, logits, label_lengths, logit_lengths];
    op("ctc", &operands, || {
        let (longest, steps, classes) = match operands.map(NdArray::shape) {
            [&[batch, longest], &[a, steps, classes], &[b], &[c]] if [a, b, c] == [batch; 3] => {
                (longest, steps, classes)
            }
            shapes => bail!(
                Shape,
                "{shapes:?} are not [batch, labels], [batch, steps, classes] and twice [batch]"
            ),
        };
        if blank >= classes {
            bail!(Index, "the blank, {blank}, is not in 0..{classes}");
        }
        let within = |size: usize, lengths| {
            Positions::below(size + 1, lengths).map_err(|error| error.within("lengths"))
        };
        let (spelt, read) = (within(longest, label_lengths)?.0, within(steps, logit_lengths)?.0);
        let (states, dtype) =
            (with_blanks(labels, &spelt, blank, classes)?, float_dtype(&[logits])?);
        let shares = log_shares(&logits.cast(dtype.computed_as())?, 2)?.eval()?;
        let reached = forward(&states, &shares, &read)?;

        // A path ends on the last label, or on the blank after it.
        let last = spelt.slice(s![.., NewAxis])?.try_mul(2)?;
        let ends = NdArray::concat([last.try_add(1)?, last.try_add(2)?], 1)?;
        (-log_sum_exp(&reached.take_along(&ends, 1)?, 1)?.lazy()).eval()?.cast(dtype)
    })
}

/// The class of each state of a path: the labels, with a blank before, between and after them.
fn with_blanks(
    labels: &NdArray,
    lengths: &NdArray,
    blank: usize,
    classes: usize,
) -> Result<NdArray> {
    let (batch, longest) = (labels.shape()[0], labels.shape()[1]);
    let is_label = sequence_mask(lengths, longest)?;
    let labels = is_label.select(Positions::new(labels)?.0, blank)?;
    Positions::below(classes, &labels).map_err(|error| error.within("labels"))?;
    if labels.equal(blank)?.try_and(is_label)?.any(..)?.item()? {
        bail!(Value, "a label is the blank, {blank}");
    }
    let mut states = labels.device().full([batch, 2 * longest + 1], blank, DType::I64)?;
    states.slice_mut(s![.., 1..;2])?.assign(labels)?;
    Ok(states)
}

/// The logarithm of the probability of each state after the last step. Two impossible states come
/// first, so that every real one has two before it.
fn forward(states: &NdArray, log_shares: &NdArray, lengths: &NdArray) -> Result<NdArray> {
    let (device, dtype) = (log_shares.device(), log_shares.dtype());
    let (batch, count) = (states.shape()[0], states.shape()[1]);
    let mut reached = device.full([batch, count + 2], IMPOSSIBLE, dtype)?;
    reached.slice_mut(s![.., 2])?.fill(0)?;

    // A path can jump over a blank only between labels that differ.
    let mut jumps = device.zeros([batch, count], dtype)?;
    if count > 2 {
        let is_repeat = states.slice(s![.., 2..])?.equal(states.slice(s![.., ..-2])?)?;
        jumps.slice_mut(s![.., 2..])?.assign_where(&is_repeat, IMPOSSIBLE)?;
    }
    let emitted = log_shares.take_along(&states.slice(s![.., NewAxis, ..])?, 2)?;
    if reached.place().is_host() {
        ctc_forward(&emitted.0, &jumps.0, lengths.as_slice()?, reached.0.view_mut()?)?;
        return Ok(reached);
    }
    let longest = Positions(lengths.clone()).needed_size()?.saturating_sub(1);
    let (lowest, is_read) = (dtype.limits()?.start().to_f64(), sequence_mask(lengths, longest)?);
    for t in 0..longest {
        let from =
            |back: usize| reached.slice(s![.., 2 - back..count + 2 - back]).map(|x| x.lazy());
        let (stay, step, jump) = (from(0)?, from(1)?, from(2)? + &jumps);
        // A finite shift keeps impossible states from giving NaN.
        let shift =
            stay.clone().maximum(step.clone()).maximum(jump.clone()).maximum(lowest).eval()?;
        let sum = (stay - &shift).exp() + (step - &shift).exp() + (jump - &shift).exp();
        let next = (sum.ln() + shift + emitted.slice(s![.., t])?).eval()?;
        reached.slice_mut(s![.., 2..])?.assign_where(&is_read.slice(s![.., t, NewAxis])?, next)?;
    }
    Ok(reached)
}
