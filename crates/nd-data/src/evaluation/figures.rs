//! The figures that an evaluation gives.

use nd_core::{DType, Result, bail};
use nd_ops::NdArray;

use super::classes::Tally;
use super::roc::Roc;
use super::{ClassFigures, ColumnFigures, Evaluation, Task};

impl Evaluation {
    /// The share of examples whose class was predicted. For [`Task::MultiLabel`] it is the mean of
    /// the columns' accuracies.
    #[doc(alias = "averageAccuracy")]
    pub fn accuracy(&self) -> f64 {
        let tallies = self.counts.tallies.iter();
        match self.task {
            Task::Classification => {
                tallies.map(|tally| tally.true_positives).sum::<u64>() as f64 / self.count as f64
            }
            _ => mean_of_defined(tallies.map(|tally| tally.accuracy(self.count))),
        }
    }

    /// The share of examples for which fewer than `n` classes scored higher than their own. With an
    /// `n` of 1 it is the [`accuracy`](Self::accuracy), in which the first class wins a tie.
    #[doc(alias = "topNAccuracy")]
    pub fn top_n_accuracy(&self, n: usize) -> f64 {
        match (self.task, n) {
            (Task::Classification, 1) => self.accuracy(),
            (Task::Classification, _) => {
                self.counts.ranks.iter().take(n).sum::<u64>() as f64 / self.count as f64
            }
            _ => f64::NAN,
        }
    }

    /// The mean precision of the classes that were ever predicted. With two classes it is that of
    /// class 1, or 0 if that was never predicted.
    #[doc(alias = "averagePrecision")]
    pub fn precision(&self) -> f64 {
        self.headline(Tally::precision)
    }

    /// The mean recall of the classes that have examples. With two classes it is that of class 1,
    /// or 0 if that has none.
    #[doc(alias = "averageRecall")]
    pub fn recall(&self) -> f64 {
        self.headline(Tally::recall)
    }

    /// The mean F1 score of the classes that [have one](ClassFigures::f1). With two classes it is
    /// that of class 1, or 0 if that has none.
    #[doc(alias = "averageF1")]
    pub fn f1(&self) -> f64 {
        self.headline(|tally| tally.f1(self.task))
    }

    /// The mean area under the ROC curve of the classes that have one. With two classes it is that
    /// of class 1. A positive and a negative example of equal scores count as half right.
    ///
    /// It is exact while each column has at most `200_000 / columns` different scores, or 200 if
    /// that is more. Past that, the scores are rounded so that memory does not grow.
    #[doc(alias("calculateAUC", "calculateAverageAUC", "calculateAverageAuc"))]
    pub fn roc_auc(&self) -> f64 {
        self.curve_mean(Roc::area)
    }

    /// The most by which [`roc_auc`](Self::roc_auc) can be off because scores were rounded. It is 0
    /// if none were.
    pub fn roc_auc_uncertainty(&self) -> f64 {
        self.curve_mean(Roc::uncertainty)
    }

    fn curve_mean(&self, figure: fn(&Roc) -> f64) -> f64 {
        let classes = if self.is_binary() { 1..2 } else { 0..self.counts.tallies.len() };
        mean_of_defined(classes.map(|class| figure(self.counts.curve(class))))
    }

    /// The figures of each class. A regression has none.
    ///
    /// ```
    /// # use nd_data::{Evaluation, Task};
    /// # use nd_ops::array;
    /// let mut evaluation = Evaluation::new(Task::Classification).class_names(["ham", "spam"]);
    /// evaluation.add(&array![0, 1, 1], &array![0.1, 0.9, 0.3])?;
    /// let spam = &evaluation.classes()[1];
    /// assert_eq!((spam.name.as_str(), spam.support, spam.recall), ("spam", 2, 0.5));
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    pub fn classes(&self) -> Vec<ClassFigures> {
        let figures = |(class, tally): (usize, &Tally)| ClassFigures {
            name: self.name(class),
            support: tally.support,
            predicted: tally.predicted,
            true_positives: tally.true_positives,
            accuracy: tally.accuracy(self.count),
            precision: tally.precision(),
            recall: tally.recall(),
            f1: tally.f1(self.task),
            roc_auc: self.counts.curve(class).area(),
        };
        self.counts.tallies.iter().enumerate().map(figures).collect()
    }

    /// The confusion matrix, of `i64`: `[actual, predicted]` is the number of examples of one class
    /// that were taken for the other.
    ///
    /// # Errors
    /// If the task is not [`Task::Classification`], or the memory cannot be had.
    #[doc(alias("confusionMatrix", "getConfusionMatrix"))]
    pub fn confusion(&self) -> Result<NdArray> {
        if self.task != Task::Classification {
            bail!(Value, "a {} task has no confusion matrix", self.task.name());
        }
        let classes = self.counts.tallies.len();
        let mut matrix = NdArray::zeros([classes, classes], DType::I64)?;
        let mut view = matrix.view_mut()?;
        let cells = view.as_slice_mut::<i64>()?;
        for (class, tally) in self.counts.tallies.iter().enumerate() {
            cells[class * classes + class] = tally.true_positives as i64;
        }
        for ([actual, predicted], &count) in &self.counts.mistakes {
            cells[actual * classes + predicted] = count as i64;
        }
        Ok(matrix)
    }

    /// The figures of each column of a regression. The other tasks have none.
    ///
    /// ```
    /// # use nd_data::{Evaluation, Task};
    /// # use nd_ops::array;
    /// let mut evaluation = Evaluation::new(Task::Regression);
    /// evaluation.add(&array![[0, 10], [4, 20]], &array![[1, 10], [3, 26]])?;
    /// assert_eq!(evaluation.columns()[0].r2, 0.75);
    /// assert_eq!(evaluation.mae(), 2.0);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    pub fn columns(&self) -> Vec<ColumnFigures> {
        let columns = self.moments.iter().enumerate();
        columns.map(|(column, moments)| moments.figures(self.name(column))).collect()
    }

    /// The mean squared error, averaged over the [`columns`](Self::columns).
    #[doc(alias = "averageMeanSquaredError")]
    pub fn mse(&self) -> f64 {
        self.column_mean(|column| column.mse)
    }

    /// The mean absolute error, averaged over the columns.
    #[doc(alias = "averageMeanAbsoluteError")]
    pub fn mae(&self) -> f64 {
        self.column_mean(|column| column.mae)
    }

    /// The root mean squared error, averaged over the columns.
    #[doc(alias = "averagerootMeanSquaredError")]
    pub fn rmse(&self) -> f64 {
        self.column_mean(|column| column.rmse)
    }

    /// The relative squared error, averaged over the columns.
    #[doc(alias = "averagerelativeSquaredError")]
    pub fn rse(&self) -> f64 {
        self.column_mean(|column| column.rse)
    }

    /// R², averaged over the columns.
    #[doc(alias = "averageRSquared")]
    pub fn r2(&self) -> f64 {
        self.column_mean(|column| column.r2)
    }

    /// Pearson's r of the labels and the predictions, averaged over the columns.
    #[doc(alias("averagePearsonCorrelation", "averagecorrelationR2"))]
    pub fn correlation(&self) -> f64 {
        self.column_mean(|column| column.correlation)
    }

    pub(super) fn is_binary(&self) -> bool {
        self.task == Task::Classification && self.counts.tallies.len() == 2
    }

    fn headline(&self, figure: impl Fn(&Tally) -> f64) -> f64 {
        match self.is_binary() && self.count > 0 {
            // `max` turns NaN into the 0 that DL4J gives.
            true => figure(&self.counts.tallies[1]).max(0.0),
            false => mean_of_defined(self.counts.tallies.iter().map(figure)),
        }
    }

    fn column_mean(&self, figure: fn(&ColumnFigures) -> f64) -> f64 {
        mean_of_defined(self.moments.iter().map(|moments| figure(&moments.figures(String::new()))))
    }
}

fn mean_of_defined(figures: impl Iterator<Item = f64>) -> f64 {
    let defined = figures.filter(|figure| !figure.is_nan());
    let (sum, count) = defined.fold((0.0, 0.0), |(sum, count), figure| (sum + figure, count + 1.0));
    sum / count
}
