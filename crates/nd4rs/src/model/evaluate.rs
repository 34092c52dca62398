//! Scoring a model against the labels of a source.

use nd_core::{bail, error};
use nd_data::{Demands, Evaluation, Task};

use super::AnyRunner;
use super::align::{is_one_hot, is_yes_or_no};
use super::job::{Answer, Job};
use crate::{ErrorKind, NdArray, Result};

impl AnyRunner<'_> {
    /// Scores the model on its only input, which is a source that has labels.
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
        let mut evaluations = Vec::new();
        self.each_batch(true, &mut |job, answer| {
            (0..answer.results.len())
                .try_for_each(|result| job.score(&answer, result, &mut evaluations))
        })?;
        if evaluations.iter().all(|(evaluation, _)| evaluation.count() == 0) {
            bail!(NotFound, "there are no examples");
        }
        Ok(self.outputs.into_iter().zip(evaluations.into_iter().map(|it| it.0)).collect())
    }

    /// Adds one result of a batch. Each evaluation goes with whether only its first labels spoke for one
    /// class in each row.
    fn score(
        &self,
        answer: &Answer,
        result: usize,
        evaluations: &mut Vec<(Evaluation, bool)>,
    ) -> Result<()> {
        let blame = |error| answer.blame(error, None);
        let (labels, predictions, mask) = self.aligned(answer, result).map_err(blame)?;
        if evaluations.len() == result {
            evaluations.push(self.start(result, answer, [&labels, &predictions])?);
        }
        let (evaluation, is_guess) = &mut evaluations[result];
        let is_classified =
            self.settings.task.is_none() && evaluation.task() == Task::Classification;
        let is_wide = labels.shape().get(1).is_some_and(|&it| it > 1)
            && labels.shape() == predictions.shape();
        // A softmax may have been trained on smoothed labels, but not on several ones in a row.
        let has_several = || labels.equal(1)?.sum(1)?.greater(1)?.any(..)?.item::<bool>();
        if is_classified && is_wide && (has_several()? || (*is_guess && !is_one_hot(&labels)?)) {
            let task = self.settings.front_end.task;
            return Err(blame(error!(Value, "not all labels are one class each; set {task}")));
        }
        let added = match &mask {
            Some(mask) => evaluation.add_masked(&labels, &predictions, mask),
            None => evaluation.add(&labels, &predictions),
        };
        let first_nan = |it: &NdArray| it.is_nan().and_then(|it| it.argwhere()?.get([0, 0])).ok();
        added.map_err(|error| match (first_nan(&labels), first_nan(&predictions)) {
            _ if mask.is_some() || error.kind() != ErrorKind::Value => blame(error),
            (example @ Some(_), _) => answer.blame(error!(Value, "the label is NaN"), example),
            (_, example @ Some(_)) => answer.blame(
                error!(Value, "the model gives NaN, as it does for a missing or infinite value"),
                example,
            ),
            _ => blame(error),
        })
    }

    #[cfg_attr(not(feature = "dl4j"), allow(unused_variables))]
    fn training(&self, result: usize) -> Training {
        #[cfg(feature = "dl4j")]
        if let Some(node) = self.node(&self.outputs[result]) {
            let layer = node.layer.innermost();
            return match layer.loss() {
                _ if layer.activation == nd_dl4j::config::Activation::Softmax => Training::OneClass,
                Some("MCXENT" | "NegativeLogLikelihood" | "SparseMCXENT") => Training::OneClass,
                Some("BinaryXENT") => Training::YesOrNo,
                Some(_) => Training::Numbers,
                None => Training::Unknown,
            };
        }
        #[cfg(feature = "keras")]
        if let Some(model) = self.settings.model.as_keras()
            && let Some(layer) = model.layers().iter().find(|it| it.name == self.outputs[result])
            && layer.activation.as_deref() == Some("softmax")
        {
            return Training::OneClass;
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
        demands.has_numbers =
            !has_classes && (self.settings.task.is_some() || self.training(0) == Training::Numbers);
        if self.settings.task != Some(Task::Regression) {
            results.iter().try_for_each(|result| self.check_scores(result))?;
        }
        if has_classes && results.len() == 1 {
            let count = *demands.classes.get_or_insert(columns.max(2));
            if demands.class_names.is_empty() {
                demands.class_names = self.class_names(count)?.into();
            }
        }
        Ok(())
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
        let is_expected = match training {
            Training::OneClass => true,
            Training::YesOrNo => {
                task != Task::Regression && (columns == 1 || task == Task::MultiLabel)
            }
            Training::Numbers => task == Task::Regression,
            Training::Unknown => false,
        };
        if self.settings.task.is_none() && !is_expected {
            let setting = self.settings.front_end.task;
            self.note(&format!("the labels suggest the task {task}; {setting} sets another"));
        }
        let count = if task == Task::Classification { columns.max(2) } else { columns };
        let names = match &answer.class_names[..] {
            [] if self.outputs.len() == 1 => self.names_of(count, answer.label_names)?,
            names => names,
        };
        let is_guess = self.settings.task.is_none()
            && task == Task::Classification
            && !is_stated
            && columns > 1;
        Ok((Evaluation::new(task).class_names(names), is_guess))
    }
}
