//! Scoring predictions against labels.

mod classes;
mod figures;
mod regression;
mod report;
mod roc;
mod rows;

use nd_core::{Result, bail, error};
use nd_ops::NdArray;

pub use classes::ClassFigures;
use classes::Counts;
pub use regression::ColumnFigures;
use regression::Moments;
use rows::Rows;

/// That of [`Evaluation::to_bytes`]. Python's pickles hold those, so a new field needs a new one.
const VERSION: u8 = 1;

/// What a model's outputs mean, which decides the figures that an [`Evaluation`] gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Task {
    /// Each example is of one class, and the first highest score predicts it. A single column is
    /// the score of class 1 of two, and predicts it if it is above 0.5.
    Classification,
    /// Each column is a yes or no of its own, and a score above 0.5 predicts yes.
    #[doc(alias = "EvaluationBinary")]
    MultiLabel,
    /// Each column is a number.
    #[doc(alias = "RegressionEvaluation")]
    Regression,
}

impl Task {
    fn name(self) -> &'static str {
        match self {
            Self::Classification => "classification",
            Self::MultiLabel => "multi-label",
            Self::Regression => "regression",
        }
    }
}

const TASKS: [Task; 3] = [Task::Classification, Task::MultiLabel, Task::Regression];

/// From its name, such as `multi-label`.
impl std::str::FromStr for Task {
    type Err = nd_core::Error;

    fn from_str(name: &str) -> Result<Self> {
        let task = TASKS.into_iter().find(|it| it.name() == name.to_lowercase().replace('_', "-"));
        task.ok_or_else(|| error!(Value, "the tasks are {:?}, not {name:?}", TASKS.map(Self::name)))
    }
}

/// Like `multi-label`.
impl std::fmt::Display for Task {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

/// How well predictions match their labels, added up batch by batch.
///
/// ```
/// use nd_data::{Evaluation, Task};
/// use nd_ops::array;
///
/// let mut evaluation = Evaluation::new(Task::Classification);
/// evaluation.add(&array![0, 2], &array![[0.7, 0.2, 0.1], [0.1, 0.5, 0.4]])?;
/// assert_eq!(evaluation.accuracy(), 0.5);
/// assert_eq!(evaluation.top_n_accuracy(2), 1.0);
/// println!("{evaluation}");
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// A figure that is undefined, or does not apply to the task, is NaN. The examples are not kept, so
/// any number of them can be added.
#[derive(Clone, Debug)]
#[doc(alias("ROC", "ROCBinary", "ROCMultiClass"))]
pub struct Evaluation {
    task: Task,
    names: Vec<String>,
    /// The size of the predictions' axis 1, or 0 before the first batch.
    width: usize,
    count: u64,
    /// Empty for a regression.
    counts: Counts,
    /// One for each column of a regression.
    moments: Vec<Moments>,
}

impl Evaluation {
    /// An evaluation of no examples. The first batch sets the number of columns.
    pub fn new(task: Task) -> Self {
        let counts = Counts::default();
        Self { task, names: Vec::new(), width: 0, count: 0, counts, moments: Vec::new() }
    }

    /// Names the classes, or the columns of a regression. One without a name goes by its number.
    #[must_use]
    #[doc(alias("setLabelsList", "setLabelNames"))]
    pub fn class_names(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.names = names.into_iter().map(Into::into).collect();
        self
    }

    /// The task that it was made for.
    pub fn task(&self) -> Task {
        self.task
    }

    /// The number of examples. Each step of a sequence and each pixel is one, unless it is masked.
    #[doc(alias = "getNumRowCounter")]
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Adds a batch.
    ///
    /// The predictions are `[n, columns]`, with any further axes for steps or pixels, or `[n]` for
    /// one column. The labels have the same shape, and the highest of a row is its class. For
    /// [`Task::Classification`] they may instead be the numbers of the classes, with axis 1 left
    /// out or of size 1.
    ///
    /// # Errors
    /// If the shapes do not fit each other or the earlier batches, if a value is NaN (or infinite,
    /// in a regression), or if a label gives no class: a row of zeros, a number that is no class's,
    /// or a yes-or-no label other than 0 and 1. Nothing is added then.
    #[doc(alias = "eval")]
    pub fn add(&mut self, labels: &NdArray, predictions: &NdArray) -> Result<()> {
        self.add_batch(labels, predictions, None)
    }

    /// As [`add`](Self::add), but leaves out the places where `mask` is 0, whatever they hold.
    ///
    /// The mask is `[n]` for whole examples, or has the predictions' shape without axis 1 for steps
    /// or pixels, or has all their axes, of which any may be of size 1.
    ///
    /// # Errors
    /// As for `add`. Also if the mask does not fit, or hides only some classes of an example in a
    /// [`Task::Classification`].
    #[doc(alias = "evalTimeSeries")]
    pub fn add_masked(
        &mut self,
        labels: &NdArray,
        predictions: &NdArray,
        mask: &NdArray,
    ) -> Result<()> {
        self.add_batch(labels, predictions, Some(mask))
    }

    /// Adds the examples of `other`. The order and grouping of the parts change no figure, but for
    /// rounding in a regression.
    ///
    /// # Errors
    /// If the tasks differ, or both have columns or names and those differ. Nothing is added then.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if self.task != other.task {
            bail!(Value, "merge: the tasks differ: {} and {}", self.task.name(), other.task.name());
        }
        if !self.names.is_empty() && !other.names.is_empty() && self.names != other.names {
            bail!(Value, "merge: the classes have different names");
        }
        if other.width > 0 {
            self.set_width(other.width).map_err(|error| error.within("merge"))?;
            self.count += other.count;
            self.counts.merge(&other.counts);
            self.moments.iter_mut().zip(&other.moments).for_each(|(ours, part)| ours.merge(part));
        }
        if self.names.is_empty() {
            self.names.clone_from(&other.names);
        }
        Ok(())
    }

    /// All that it has counted, for another process to [read](Self::from_bytes) and merge.
    #[doc(hidden)]
    pub fn to_bytes(&self) -> Vec<u8> {
        let Self { task, names, width, count, counts, moments } = self;
        let fields = (VERSION, task.name(), names, width, count, counts, moments);
        postcard::to_allocvec(&fields).expect("every field has a known length")
    }

    /// The bytes are trusted to be those of [`to_bytes`](Self::to_bytes).
    #[doc(hidden)]
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let fields = postcard::from_bytes::<(u8, &str, _, _, _, _, _)>(bytes);
        let Ok((VERSION, task, names, width, count, counts, moments)) = fields else {
            bail!(Format, "these bytes are no evaluation that this release can read");
        };
        Ok(Self { task: task.parse()?, names, width, count, counts, moments })
    }

    fn add_batch(
        &mut self,
        labels: &NdArray,
        predictions: &NdArray,
        mask: Option<&NdArray>,
    ) -> Result<()> {
        let rows = Rows::new(self.task, labels, predictions, mask)?;
        if predictions.is_empty() {
            return Ok(());
        }
        self.set_width(rows.width)?;
        for row in rows.iter() {
            self.count += 1;
            match self.task {
                Task::Classification => self.counts.add_one_class(&row),
                Task::MultiLabel => self.counts.add_each_label(&row),
                Task::Regression => row.cells().for_each(|(column, label, prediction)| {
                    self.moments[column].add(label, prediction);
                }),
            }
        }
        Ok(())
    }

    fn set_width(&mut self, width: usize) -> Result<()> {
        if self.width == 0 {
            match self.task {
                Task::Regression => self.moments = vec![Moments::default(); width],
                task => self.counts = Counts::new(task, width),
            }
            self.width = width;
        } else if self.width != width {
            bail!(Shape, "the predictions have {width} columns, but earlier ones {}", self.width);
        }
        Ok(())
    }

    fn name(&self, index: usize) -> String {
        self.names.get(index).cloned().unwrap_or_else(|| index.to_string())
    }
}
