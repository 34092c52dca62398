//! The inputs and settings of one run of any model.

use std::fmt;
use std::path::PathBuf;

use nd_core::bail;

use super::job::Job;
use super::{AnyModel, Arrays, Feed};
use crate::data::{MultiDataSet, Normalizer, Task};
use crate::{Error, ErrorKind, INFER, NdArray, Result};

/// The inputs and settings of one run, from [`AnyModel::runner`].
///
/// If the only input is a file or a folder, it is read a batch at a time.
#[must_use]
pub struct AnyRunner<'a> {
    pub(super) model: &'a AnyModel,
    pub(super) inputs: Vec<Feed>,
    pub(super) masks: Vec<Feed>,
    pub(super) fetched: Vec<String>,
    pub(super) normalizes: Option<bool>,
    pub(super) normalizer: Option<Normalizer>,
    pub(super) batch_size: Option<usize>,
    pub(super) allowed: usize,
    pub(super) class_names: Vec<String>,
    pub(super) task: Option<Task>,
    #[cfg(feature = "onnx")]
    pub(super) onnx: super::OnnxOptions,
    pub(super) front_end: &'a FrontEnd,
    pub(super) on_notice: Box<dyn Fn(&str) + Send + Sync + 'a>,
    pub(super) on_progress: Box<dyn Fn(usize, f64) + Send + Sync + 'a>,
}

/// The results for one batch of examples.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Predictions {
    /// Each result with its name, on the CPU.
    pub results: Vec<(String, NdArray)>,
    /// The file of each example, if each is one. Otherwise this is empty.
    pub files: Vec<PathBuf>,
}

/// What errors call each setting, for the user of a command or of another language.
#[doc(hidden)]
#[derive(Debug)]
pub struct FrontEnd {
    pub input: &'static str,
    pub mask: &'static str,
    pub fetch: &'static str,
    pub normalize: &'static str,
    pub no_normalize: &'static str,
    pub unit_pixels: &'static str,
    pub size: &'static str,
    pub blue_first: &'static str,
    pub grey: &'static str,
    pub row_sequences: &'static str,
    pub label: &'static str,
    pub labels_from: &'static str,
    pub columns: &'static str,
    pub task: &'static str,
    pub resume: &'static str,
    pub overwrite: &'static str,
    pub new_head: &'static str,
    pub unfreeze: &'static str,
    pub class_names: &'static str,
    pub shape: &'static str,
}

const RUST: FrontEnd = FrontEnd {
    input: ".input()",
    mask: ".mask()",
    fetch: ".fetch()",
    normalize: ".normalize(true)",
    no_normalize: ".normalize(false)",
    unit_pixels: ".normalizer(Normalizer::image(0.0, 1.0, 8))",
    size: "DataSource::size",
    blue_first: "DataSource::colors(Colors::Bgr)",
    grey: "DataSource::colors(Colors::Grey)",
    row_sequences: "DataSource::sequences(false)",
    label: "DataSource::label",
    labels_from: "DataSource::labels_from",
    columns: "delimited::Options::columns",
    task: ".task()",
    resume: ".resume(true)",
    overwrite: ".overwrite(true)",
    new_head: ".new_head(true)",
    unfreeze: ".unfreeze(true)",
    class_names: ".class_names()",
    shape: "OnnxOptions::input_shape",
};

impl AnyModel {
    /// Starts a run.
    pub fn runner(&self) -> AnyRunner<'_> {
        AnyRunner {
            model: self,
            inputs: Vec::new(),
            masks: Vec::new(),
            fetched: Vec::new(),
            normalizes: None,
            normalizer: None,
            batch_size: None,
            allowed: 0,
            class_names: Vec::new(),
            task: None,
            #[cfg(feature = "onnx")]
            onnx: super::OnnxOptions::new(),
            front_end: &RUST,
            on_notice: Box::new(|_| ()),
            on_progress: Box::new(|_, _| ()),
        }
    }
}

impl<'a> AnyRunner<'a> {
    /// Adds an [input](Feed): an array, a path or a `DataSource`, perhaps in a pair after its name.
    /// Placeholders that a graph does not need can be left out.
    ///
    /// One example needs no axis for the batch, and a flat row fills the shape that the model
    /// declares, in row-major order. Pictures get the size and the channels that it takes.
    pub fn input(mut self, input: impl Into<Feed>) -> Self {
        self.inputs.push(input.into());
        self
    }

    /// Adds the mask of an input of a DL4J model, in the same way. It is 0 where there is only padding.
    pub fn mask(mut self, mask: impl Into<Feed>) -> Self {
        self.masks.push(mask.into());
        self
    }

    /// Gives the results of these layers or tensors, if there are any, instead of the outputs.
    pub fn fetch(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { fetched: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Says whether the inputs are raw. If so, the model's normalizer is applied to them, and the
    /// outputs that it was fitted on are reverted. Pictures are always raw. Nothing in any other input
    /// shows whether it is, so a model that has a normalizer runs on it only once this is said.
    pub fn normalize(self, normalizes: bool) -> Self {
        Self { normalizes: Some(normalizes), ..self }
    }

    /// [Normalizes](Self::normalize) with this, instead of any that the model has. A graph takes one too.
    pub fn normalizer(self, normalizer: Normalizer) -> Self {
        Self { normalizer: Some(normalizer), normalizes: Some(true), ..self }
    }

    /// Takes so many examples at a time, instead of a number that suits their size.
    pub fn batch_size(self, size: usize) -> Self {
        Self { batch_size: Some(size), ..self }
    }

    /// Lets a result have at least `count` elements, where the usual bound refuses it.
    pub fn allow_elements(self, count: usize) -> Self {
        Self { allowed: count, ..self }
    }

    /// Names the classes in the order of the model's scores, instead of any names that it has.
    pub fn class_names(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { class_names: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Tells [`evaluate`](Self::evaluate) what the outputs mean. Otherwise the model's last layer
    /// and the first labels tell it.
    pub fn task(self, task: Task) -> Self {
        Self { task: Some(task), ..self }
    }

    /// Calls `tell` with a sentence for each thing that the run skips or assumes.
    pub fn on_notice(self, tell: impl Fn(&str) + Send + Sync + 'a) -> Self {
        Self { on_notice: Box::new(tell), ..self }
    }

    /// Calls `report` after each batch from files, with the number of examples that are done and
    /// about which share of all that is.
    pub fn on_progress(self, report: impl Fn(usize, f64) + Send + Sync + 'a) -> Self {
        Self { on_progress: Box::new(report), ..self }
    }

    #[doc(hidden)]
    pub fn front_end(self, front_end: &'a FrontEnd) -> Self {
        Self { front_end, ..self }
    }

    /// Gives the only result.
    ///
    /// # Errors
    /// As [`run_all`](Self::run_all). Also if there are several results.
    pub fn run(self) -> Result<NdArray> {
        let fetch = self.front_end.fetch;
        match <[_; 1]>::try_from(self.run_all()?) {
            Ok([(_, only)]) => Ok(only),
            Err(all) => {
                let names = Vec::from_iter(all.into_iter().map(|it| it.0));
                bail!(Value, "the results are {names:?}; choose one with {fetch}, or use run_all")
            }
        }
    }

    /// Gives each result with its name, on the CPU. Inputs are cast to the model's dtypes, and
    /// examples run in batches unless one could change the result of another. The results of shorter
    /// sequences are padded with NaN, or with zeros if they are no floats.
    ///
    /// # Errors
    /// If an input is missing, unreadable or does not fit, a name is unknown, or an op is not
    /// supported. Also if [`normalize`](Self::normalize) is needed or has no normalizer to apply, a
    /// graph is given a mask, or a batch size is given and batches could change a result.
    pub fn run_all(self) -> Result<Arrays> {
        #[cfg(feature = "dl4j")]
        if let Some((model, input)) = self.as_plain_call() {
            let names = self.model.output_names().iter().cloned();
            return Ok(names.zip(model.runner().run([input])?).collect());
        }
        let (mut job, mut parts) = (Job::new(self)?, Vec::new());
        job.each_batch(false, &mut |_, answer| {
            parts.push(MultiDataSet::new(answer.results, Vec::new()));
            Ok(())
        })?;
        if parts.len() > 1 {
            // Merging pads the last axis, so that is where the steps must be.
            let has_steps_first = |&at: &usize| {
                let size = |part: &MultiDataSet| part.features[at].shape().get(1).copied();
                parts.iter().all(|it| it.features[at].rank() == 3)
                    && parts.iter().any(|it| size(it) != size(&parts[0]))
            };
            let turned = Vec::from_iter((0..job.outputs.len()).filter(has_steps_first));
            let turn = |part: &mut MultiDataSet| -> Result<()> {
                for &at in &turned {
                    part.features[at] = part.features[at].move_axis(1, 2)?;
                }
                Ok(())
            };
            parts.iter_mut().try_for_each(turn)?;
            let mut all = MultiDataSet::merge(&parts)
                .map_err(|it| it.within("joining the files' results"))?;
            for (result, mask) in all.features.iter_mut().zip(&all.features_masks) {
                let Some(mask) = mask else { continue };
                // A zero would pass for a result.
                if result.dtype().is_float() {
                    let is_padding = mask.equal(0)?.reshape([mask.shape()[0], 1, INFER])?;
                    *result = is_padding.select(f64::NAN, &*result)?;
                }
                let padding = if result.dtype().is_float() { "NaN" } else { "zeros" };
                job.note(&format!("the results of shorter sequences are padded with {padding}"));
            }
            turn(&mut all)?;
            parts = vec![all];
        }
        Ok(job.outputs.iter().cloned().zip(parts.into_iter().flat_map(|it| it.features)).collect())
    }

    /// The DL4J model and its only array, if nothing needs to be matched, reshaped or normalized.
    /// Setting up a job would then take a third as long as a small model does.
    #[cfg(feature = "dl4j")]
    fn as_plain_call(&self) -> Option<(&nd_dl4j::Model, &NdArray)> {
        use super::{feed::Values, form::Form};

        let model = self.model.as_dl4j()?;
        let ([Feed { name: None, values: Values::Array(input) }], [declared]) =
            (&self.inputs[..], model.declared())
        else {
            return None;
        };
        let lacks_normalizer =
            || self.normalizer.is_none() && matches!(model.normalizer(), Ok(None));
        let is_plain = self.normalizes.map_or_else(lacks_normalizer, |normalizes| !normalizes)
            && (self.masks.len(), self.fetched.len(), self.batch_size, self.allowed)
                == (0, 0, None, 0)
            && Form::of_dl4j(declared).fitted(input.shape()).is_none();
        is_plain.then_some((model, input))
    }

    /// As [`run_all`](Self::run_all), but hands over each batch as it is done, so that memory does not grow
    /// with the files. An error of `visit` ends the run.
    pub fn for_each<E: From<Error>>(
        self,
        mut visit: impl FnMut(Predictions) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut failure = None;
        let outcome = Job::new(self)?.each_batch(false, &mut |job, answer| {
            let results = job.outputs.iter().cloned().zip(answer.results).collect();
            // This error only ends the run, and the caller's own is returned.
            failure = visit(Predictions { results, files: answer.files }).err();
            failure.as_ref().map_or(Ok(()), |_| Err(Error::new(ErrorKind::Value, "stopped")))
        });
        failure.map_or(outcome.map_err(E::from), Err)
    }
}

impl fmt::Debug for AnyRunner<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("AnyRunner");
        fields.field("model", self.model).field("inputs", &self.inputs).finish_non_exhaustive()
    }
}
