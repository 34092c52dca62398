//! Scoring a model against the labels of a source.

use nd_core::{bail, error};
use nd_data::{Demands, Evaluation, Task};

use super::job::{Answer, Job};
use super::top::last_steps;
use super::{AnyRunner, FrontEnd};
use crate::{NdArray, Result, s};

impl AnyRunner<'_> {
    /// Scores the model on its only input, which is a file or a folder that has labels.
    ///
    /// ```
    /// # use nd4rs::prelude::*;
    /// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/jobs"))?;
    /// # if !cfg!(feature = "dl4j") { return Ok(()) }
    /// let model = AnyModel::load("flowers.zip")?;
    /// let evaluation = model.runner().input(DataSource::new("flowers.csv").label(4)).evaluate()?;
    /// assert!(evaluation.accuracy() > 0.7);
    /// # Ok::<(), nd4rs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`run`](Self::run) and [`Evaluation::add`]. Also if there are no labels, they do not match
    /// the model's classes, or there are several results.
    #[doc(alias("evaluateRegression", "evaluateROC", "doEvaluation"))]
    pub fn evaluate(self) -> Result<Evaluation> {
        let job = Job::new(self)?;
        job.check_one_output()?;
        Ok(job.evaluate()?.remove(0).1)
    }

    /// As [`evaluate`](Self::evaluate), for each output of a model that has several.
    pub fn evaluate_all(self) -> Result<Vec<(String, Evaluation)>> {
        Job::new(self)?.evaluate()
    }
}

/// What an output layer was trained to give.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(feature = "dl4j"), allow(dead_code))]
enum Training {
    OneClass,
    YesOrNo,
    Numbers,
    Unknown,
}

impl Job<'_> {
    fn evaluate(mut self) -> Result<Vec<(String, Evaluation)>> {
        // Each goes with whether only its labels spoke for one class in each row.
        let mut evaluations = Vec::<(Evaluation, bool)>::new();
        self.each_batch(true, &mut |job, answer| {
            for result in 0..answer.results.len() {
                let (labels, predictions, mask) = job.aligned(&answer, result)?;
                if evaluations.len() == result {
                    evaluations.push(job.start(result, &answer, [&labels, &predictions])?);
                }
                let (evaluation, is_guess) = &mut evaluations[result];
                if *is_guess && !is_one_hot(&labels)? {
                    let task = job.settings.front_end.task;
                    bail!(
                        Value,
                        "the first labels were one class each, but these are not; set {task}"
                    );
                }
                match mask {
                    Some(mask) => evaluation.add_masked(&labels, &predictions, &mask)?,
                    None => evaluation.add(&labels, &predictions)?,
                }
            }
            Ok(())
        })?;
        if evaluations.iter().all(|(evaluation, _)| evaluation.count() == 0) {
            bail!(NotFound, "there are no examples");
        }
        Ok(self.outputs.into_iter().zip(evaluations.into_iter().map(|it| it.0)).collect())
    }

    #[cfg_attr(not(feature = "dl4j"), allow(unused_variables))]
    fn training(&self, result: usize) -> Training {
        #[cfg(feature = "dl4j")]
        if let Some(node) = self.node(&self.outputs[result]) {
            let layer = node.layer.inner().unwrap_or(&node.layer);
            return match layer.training.loss.as_deref() {
                _ if layer.activation == nd_dl4j::config::Activation::Softmax => Training::OneClass,
                Some("MCXENT" | "NegativeLogLikelihood" | "SparseMCXENT") => Training::OneClass,
                Some("BinaryXENT") => Training::YesOrNo,
                Some(_) => Training::Numbers,
                None => Training::Unknown,
            };
        }
        Training::Unknown
    }

    /// Tells a source how many classes these first `results` score.
    pub(super) fn demand_classes(&self, demands: &mut Demands, results: &[NdArray]) -> Result<()> {
        let columns = self.classes_first(0, &results[0])?.shape().get(1).copied().unwrap_or(1);
        let has_classes = match self.settings.task {
            Some(task) => task == Task::Classification,
            None => {
                columns > 1 || matches!(self.training(0), Training::OneClass | Training::YesOrNo)
            }
        };
        if has_classes && results.len() == 1 {
            let count = *demands.classes.get_or_insert(columns.max(2));
            if demands.class_names.is_empty() {
                demands.class_names = self.class_names(count)?.into();
            }
        }
        Ok(())
    }

    /// The labels, the predictions and the mask of one result, as an evaluation takes them.
    fn aligned(
        &self,
        answer: &Answer,
        result: usize,
    ) -> Result<(NdArray, NdArray, Option<NdArray>)> {
        let (data, name) = (&answer.data, &self.outputs[result]);
        let FrontEnd { label, fetch, .. } = self.settings.front_end;
        let outputs = self.settings.model.output_names().len();
        let index = match data.labels.len() {
            0 => bail!(NotFound, "has no labels; if it is a table, name their column with {label}"),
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

    /// The evaluation of a result whose first batch this is, and whether its task is only a guess
    /// from labels of one class each.
    fn start(
        &self,
        result: usize,
        answer: &Answer,
        [labels, predictions]: [&NdArray; 2],
    ) -> Result<(Evaluation, bool)> {
        let (training, columns) =
            (self.training(result), predictions.shape().get(1).copied().unwrap_or(1));
        let is_numbered = columns > 1 && labels.len() * columns == predictions.len();
        let is_stated =
            training == Training::OneClass || is_numbered || !answer.class_names.is_empty();
        let task = match self.settings.task {
            Some(task) => task,
            None if is_stated || (columns > 1 && is_one_hot(labels)?) => Task::Classification,
            None if training == Training::Numbers || !is_yes_or_no(labels)? => Task::Regression,
            None if columns == 1 => Task::Classification,
            None => Task::MultiLabel,
        };
        let count = if task == Task::Classification { columns.max(2) } else { columns };
        let names = match &answer.class_names[..] {
            [] if self.outputs.len() == 1 => self.class_names(count)?,
            names => names,
        };
        let is_guess = self.settings.task.is_none()
            && task == Task::Classification
            && !is_stated
            && columns > 1;
        Ok((Evaluation::new(task).class_names(names), is_guess))
    }
}

fn is_yes_or_no(labels: &NdArray) -> Result<bool> {
    labels.equal(0)?.select(true, labels.equal(1)?)?.all(..)?.item()
}

/// Whether each row has one 1 among zeros. A step of padding may have none.
fn is_one_hot(labels: &NdArray) -> Result<bool> {
    if labels.rank() < 2 || !is_yes_or_no(labels)? {
        return Ok(false);
    }
    let ones = labels.sum(1)?;
    if labels.rank() > 2 { ones.less_equal(1)? } else { ones.equal(1)? }.all(..)?.item()
}
