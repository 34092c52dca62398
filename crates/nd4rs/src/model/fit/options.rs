//! The options of a job of training, and what it reports.

use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use nd_data::DataSource;
use nd_dl4j::build::{Object, Value};
use nd_dl4j::{Draft, GradientSharing};

use super::tuning::Tuning;
use crate::model::AnyModel;

/// How [`AnyRunner::fit`](crate::model::AnyRunner::fit) trains.
#[must_use]
#[doc(alias("EarlyStoppingConfiguration", "CheckpointListener"))]
pub struct FitOptions<'a> {
    pub(super) epochs: usize,
    pub(super) seed: Option<u64>,
    pub(super) standardizes: bool,
    pub(super) validation: Option<DataSource>,
    pub(super) patience: Option<usize>,
    pub(super) output: Option<PathBuf>,
    pub(super) resumes: bool,
    pub(super) overwrites: bool,
    pub(super) tuning: Tuning,
    #[cfg(feature = "tensorflow")]
    pub(super) events: Option<PathBuf>,
    pub(super) interrupt: Option<&'a AtomicBool>,
    pub(super) sharing: Option<GradientSharing<'a>>,
    pub(super) on_step: Box<dyn FnMut(&Progress) + 'a>,
    pub(super) on_model: Box<dyn FnMut(&Draft) + 'a>,
    pub(super) on_epoch: Box<dyn FnMut(&Progress) + 'a>,
}

/// How far training has come.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The number of this epoch, from 1. Those that the model had before count too.
    pub epoch: usize,
    /// The number of the last epoch that was asked for.
    pub last_epoch: usize,
    /// The steps that the model has taken in all.
    pub iterations: usize,
    /// The examples of this epoch so far.
    pub examples: usize,
    /// About which share of the epoch that is.
    pub share: f64,
    /// The mean of DL4J's score over those examples.
    pub loss: f64,
    /// The same for the validation set, once the epoch has ended.
    pub validation_loss: Option<f64>,
    /// The share of that set which it then gets right, if it has one output of classes.
    pub validation_accuracy: Option<f64>,
    /// The bytes that this rank has [shared](FitOptions::sharing) in all.
    pub sent_bytes: u64,
}

/// Why training ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// All epochs are done.
    Finished,
    /// The validation loss had stopped falling.
    StoppedEarly,
    /// The [flag](FitOptions::interrupted_by) was set.
    Interrupted,
}

/// The result of training.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fitted {
    /// The model at the end, or with [`patience`](FitOptions::patience) after its best epoch.
    pub model: AnyModel,
    /// Why it ended.
    pub ending: Ending,
    /// The file that holds that model, if one does.
    pub path: Option<PathBuf>,
}

impl<'a> FitOptions<'a> {
    /// Trains for so many more passes over the examples.
    pub fn epochs(epochs: usize) -> Self {
        Self {
            epochs,
            seed: None,
            standardizes: false,
            validation: None,
            patience: None,
            output: None,
            resumes: false,
            overwrites: false,
            tuning: Tuning::default(),
            #[cfg(feature = "tensorflow")]
            events: None,
            interrupt: None,
            sharing: None,
            on_step: Box::new(|_| ()),
            on_model: Box::new(|_| ()),
            on_epoch: Box::new(|_| ()),
        }
    }

    /// Gives the model a new head for the classes of the examples: its last layer with weights starts
    /// afresh, with an output for each class. Epochs count from 0. The activation and the loss stay,
    /// but a regression model that is given classes gets a softmax and cross-entropy.
    ///
    /// All that leads to the head is frozen, unless [`freeze`](Self::freeze),
    /// [`freeze_up_to`](Self::freeze_up_to) or [`unfreeze`](Self::unfreeze) says what learns. Nothing is
    /// frozen if other layers have new weights too, as those of a configuration alone do.
    #[doc(alias = "TransferLearning")]
    pub fn new_head(mut self, has_new_head: bool) -> Self {
        self.tuning.has_new_head = has_new_head;
        self
    }

    /// Keeps this layer as it is. Call it again for each further one.
    pub fn freeze(mut self, layer: impl Into<String>) -> Self {
        self.tuning.frozen.push(layer.into());
        self
    }

    /// Keeps this layer and all that leads to it as they are.
    pub fn freeze_up_to(mut self, layer: impl Into<String>) -> Self {
        self.tuning.last_frozen.push(layer.into());
        self
    }

    /// First lets the layers that are frozen in the model learn again.
    pub fn unfreeze(mut self, unfreezes: bool) -> Self {
        self.tuning.unfreezes = unfreezes;
        self
    }

    /// Uses this [updater](nd_dl4j::build::updater) instead of the model's.
    pub fn updater(mut self, updater: Object) -> Self {
        self.tuning.updater = Some(updater);
        self
    }

    /// Uses this number or [schedule](nd_dl4j::build::schedule) instead of the updater's rate.
    pub fn learning_rate(mut self, rate: impl Into<Value>) -> Self {
        self.tuning.learning_rate = Some(rate.into());
        self
    }

    /// Shuffles by this seed, instead of the configuration's.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// First fits a normalizer that standardizes the features. It takes the place of any other.
    pub fn standardize(self, standardizes: bool) -> Self {
        Self { standardizes, ..self }
    }

    /// Scores the model on these examples after each epoch.
    pub fn validation(self, examples: DataSource) -> Self {
        Self { validation: Some(examples), ..self }
    }

    /// Stops once the validation loss has not fallen for so many epochs, and keeps the best model.
    #[doc(alias = "ScoreImprovementEpochTerminationCondition")]
    pub fn patience(self, epochs: usize) -> Self {
        Self { patience: Some(epochs), ..self }
    }

    /// Saves the model after each epoch, whole or not at all. For `out.zip` the files are:
    ///
    /// | File | Holds the model |
    /// |---|---|
    /// | `out.zip` | After the last whole epoch, or with patience after the best |
    /// | `out.last.zip` | With patience, after the last whole epoch |
    /// | `out.interrupted.zip` | Where it was interrupted within an epoch |
    ///
    /// If one exists already, training needs [`resume`](Self::resume) or [`overwrite`](Self::overwrite).
    pub fn output(self, path: impl Into<PathBuf>) -> Self {
        Self { output: Some(path.into()), ..self }
    }

    /// If the output exists, goes on from it until the epochs that were asked for are done. The result
    /// has the bits that an unbroken run gives, unless a finished run with [`sharing`](Self::sharing)
    /// is given more epochs: that run has already applied its residuals.
    pub fn resume(self, resumes: bool) -> Self {
        Self { resumes, ..self }
    }

    /// If the output exists, replaces it when the first epoch ends.
    pub fn overwrite(self, overwrites: bool) -> Self {
        Self { overwrites, ..self }
    }

    /// Logs the losses and the accuracy for TensorBoard, to a new file in this folder. Needs the
    /// `tensorflow` feature.
    #[cfg(feature = "tensorflow")]
    pub fn events(self, folder: impl Into<PathBuf>) -> Self {
        Self { events: Some(folder.into()), ..self }
    }

    /// Stops before the next step once `flag` is set, as by a handler of Ctrl-C.
    pub fn interrupted_by(self, flag: &'a AtomicBool) -> Self {
        Self { interrupt: Some(flag), ..self }
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.interrupt.is_some_and(|flag| flag.load(Relaxed))
    }

    /// Trains as one of several ranks. Each has the same model and options, and its own share of the
    /// examples and of the validation set. The losses and the counts of examples are those of all.
    ///
    /// Rank 0 writes the events and the [checkpoints](Self::output). With those, each rank keeps its
    /// updater's state and its residual in a folder `out.ranks`, which the ranks need not share.
    pub fn sharing(self, sharing: GradientSharing<'a>) -> Self {
        Self { sharing: Some(sharing), ..self }
    }

    /// Calls `report` after each minibatch.
    #[doc(alias = "ScoreIterationListener")]
    pub fn on_step(self, report: impl FnMut(&Progress) + 'a) -> Self {
        Self { on_step: Box::new(report), ..self }
    }

    /// Calls `visit` with the model after each epoch, before [`on_epoch`](Self::on_epoch)'s report.
    #[doc(hidden)]
    pub fn on_model(self, visit: impl FnMut(&Draft) + 'a) -> Self {
        Self { on_model: Box::new(visit), ..self }
    }

    /// Calls `report` after each epoch, once it has been scored and saved.
    pub fn on_epoch(self, report: impl FnMut(&Progress) + 'a) -> Self {
        Self { on_epoch: Box::new(report), ..self }
    }
}

impl fmt::Debug for FitOptions<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("FitOptions");
        fields.field("epochs", &self.epochs).field("output", &self.output).finish_non_exhaustive()
    }
}
