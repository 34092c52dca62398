//! Pairing a batch's labels with one of its results.

use nd_core::{bail, error};

use super::FrontEnd;
use super::job::{Answer, Job};
use super::top::last_steps;
use crate::{NdArray, Result, s};

impl Job<'_> {
    /// The labels, the predictions and the mask of one result, as an evaluation takes them.
    pub fn aligned(
        &self,
        answer: &Answer,
        result: usize,
    ) -> Result<(NdArray, NdArray, Option<NdArray>)> {
        let (data, name) = (&answer.data, &self.outputs[result]);
        let FrontEnd { label, labels_from, fetch, .. } = self.settings.front_end;
        let outputs = self.settings.model.output_names().len();
        let index = match data.labels.len() {
            0 => bail!(
                NotFound,
                "has no labels; give each class a folder, name a table's column with {label}, or add \
                 {labels_from}"
            ),
            count if count == outputs && self.output_number(name).is_some() => {
                self.output_number(name)
            }
            count => (count == self.outputs.len()).then_some(result),
        };
        let index = index.ok_or_else(|| {
            let count = data.labels.len();
            error!(
                Shape,
                "has labels for {count} of the results {:?}; choose with {fetch}", self.outputs
            )
        })?;
        let mut labels = self.classes_first(result, &data.labels[index])?;
        let mut predictions = self.classes_first(result, &answer.results[result])?;
        let mut mask = data.labels_masks.get(index).cloned().flatten();
        let steps = data.features_masks.first().and_then(Option::as_ref);
        match (labels.shape(), predictions.shape()) {
            // One label for a whole sequence is that of its last step.
            (&[_, columns], &[_, classes, _]) if columns == classes || columns == 1 => {
                predictions = last_steps(&predictions, steps)?;
            }
            ([_, _, _], [_, _]) => labels = last_steps(&labels, mask.take().as_ref().or(steps))?,
            // Padding has no labels, whether or not they have a mask of their own.
            (_, &[count, _, len]) => {
                mask = mask.or(steps.filter(|it| it.shape() == [count, len]).cloned())
            }
            _ => {}
        }
        // A single score is that of the second of two classes.
        if labels.shape().get(1) == Some(&2)
            && predictions.shape().get(1).is_none_or(|&it| it == 1)
            && is_one_hot(&labels)?
        {
            labels = labels.slice(s![.., 1..])?.reshape(predictions.shape())?;
        }
        Ok((labels, predictions, mask))
    }
}

pub(super) fn is_yes_or_no(labels: &NdArray) -> Result<bool> {
    labels.equal(0)?.select(true, labels.equal(1)?)?.all(..)?.item()
}

/// Whether each row has one 1 among zeros. A step of padding may have none.
pub(super) fn is_one_hot(labels: &NdArray) -> Result<bool> {
    if labels.rank() < 2 || !is_yes_or_no(labels)? {
        return Ok(false);
    }
    let ones = labels.sum(1)?;
    if labels.rank() > 2 { ones.less_equal(1)? } else { ones.equal(1)? }.all(..)?.item()
}
