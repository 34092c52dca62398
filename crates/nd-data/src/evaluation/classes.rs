//! The counts behind the figures of a classification.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Task;
use super::roc::Roc;
use super::rows::{Row, first_highest};

/// A score of a yes or no predicts yes above this.
const THRESHOLD: f64 = 0.5;

/// The figures of one class against all others, or of one column of a [`Task::MultiLabel`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ClassFigures {
    /// Its name, or else its number.
    pub name: String,
    /// How many examples are of this class.
    pub support: u64,
    /// How many were predicted to be.
    pub predicted: u64,
    /// How many both are of it and were predicted to be.
    pub true_positives: u64,
    /// The share of examples for which the prediction is right about this class.
    pub accuracy: f64,
    /// `true_positives / predicted`.
    pub precision: f64,
    /// `true_positives / support`.
    pub recall: f64,
    /// The harmonic mean of precision and recall. It is NaN if either is, but for a
    /// [`Task::MultiLabel`] only if both are.
    pub f1: f64,
    /// The area under the ROC curve, or NaN if no example or every example is of this class.
    pub roc_auc: f64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tally {
    pub support: u64,
    pub predicted: u64,
    pub true_positives: u64,
    /// The examples in which only this column was masked.
    masked: u64,
}

impl Tally {
    pub fn accuracy(&self, examples: u64) -> f64 {
        let examples = examples - self.masked;
        let wrong = self.support + self.predicted - 2 * self.true_positives;
        (examples - wrong) as f64 / examples as f64
    }

    pub fn precision(&self) -> f64 {
        self.true_positives as f64 / self.predicted as f64
    }

    pub fn recall(&self) -> f64 {
        self.true_positives as f64 / self.support as f64
    }

    pub fn f1(&self, task: Task) -> f64 {
        match task == Task::Classification && (self.support == 0 || self.predicted == 0) {
            true => f64::NAN,
            false => 2.0 * self.true_positives as f64 / (self.support + self.predicted) as f64,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Counts {
    /// One for each class.
    pub tallies: Vec<Tally>,
    /// One for each column, so the two classes of a single column share one.
    curves: Vec<Roc>,
    /// `ranks[k]` examples had `k` classes that scored above their own.
    pub ranks: Vec<u64>,
    /// The cells `[actual, predicted]` of the confusion matrix that are off its diagonal and not 0.
    pub mistakes: BTreeMap<[usize; 2], u64>,
}

impl Counts {
    pub fn new(task: Task, width: usize) -> Self {
        let classes = if task == Task::Classification { width.max(2) } else { width };
        Self {
            tallies: vec![Tally::default(); classes],
            curves: vec![Roc::new(width); width],
            ranks: vec![0; classes],
            mistakes: BTreeMap::new(),
        }
    }

    pub fn add_one_class(&mut self, row: &Row<'_>) {
        let (actual, scores) = (row.class(), row.predictions);
        let (predicted, rank) = if let [score] = *scores {
            self.curves[0].add(actual == 1, score);
            let predicted = usize::from(score > THRESHOLD);
            (predicted, usize::from(predicted != actual))
        } else {
            for (class, (curve, &score)) in self.curves.iter_mut().zip(scores).enumerate() {
                curve.add(class == actual, score);
            }
            (first_highest(scores), scores.iter().filter(|&&score| score > scores[actual]).count())
        };
        self.ranks[rank] += 1;
        self.tallies[actual].support += 1;
        self.tallies[predicted].predicted += 1;
        match actual == predicted {
            true => self.tallies[actual].true_positives += 1,
            false => *self.mistakes.entry([actual, predicted]).or_default() += 1,
        }
    }

    pub fn add_each_label(&mut self, row: &Row<'_>) {
        let mut cells = row.cells().peekable();
        for (column, (tally, curve)) in self.tallies.iter_mut().zip(&mut self.curves).enumerate() {
            let Some((_, label, score)) = cells.next_if(|cell| cell.0 == column) else {
                tally.masked += 1;
                continue;
            };
            let (actual, predicted) = (label == 1.0, score > THRESHOLD);
            tally.support += u64::from(actual);
            tally.predicted += u64::from(predicted);
            tally.true_positives += u64::from(actual && predicted);
            curve.add(actual, score);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (ours, theirs) in self.tallies.iter_mut().zip(&other.tallies) {
            ours.support += theirs.support;
            ours.predicted += theirs.predicted;
            ours.true_positives += theirs.true_positives;
            ours.masked += theirs.masked;
        }
        self.curves.iter_mut().zip(&other.curves).for_each(|(ours, theirs)| ours.merge(theirs));
        self.ranks.iter_mut().zip(&other.ranks).for_each(|(ours, theirs)| *ours += theirs);
        for (&cell, count) in &other.mistakes {
            *self.mistakes.entry(cell).or_default() += count;
        }
    }

    pub fn curve(&self, class: usize) -> &Roc {
        &self.curves[class.min(self.curves.len() - 1)]
    }
}
