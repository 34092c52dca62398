//! The sums behind the figures of a regression.

use serde::{Deserialize, Serialize};

/// The figures of one column of a [`Task::Regression`](super::Task::Regression).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ColumnFigures {
    /// Its name, or else its number.
    pub name: String,
    /// How many of its values were not masked.
    pub count: u64,
    /// The mean squared error.
    pub mse: f64,
    /// The mean absolute error.
    pub mae: f64,
    /// The root of the mean squared error.
    pub rmse: f64,
    /// The relative squared error: `mse` over the labels' variance, or NaN if they are all equal.
    pub rse: f64,
    /// R², which is `1 - rse`.
    pub r2: f64,
    /// Pearson's r of the labels and the predictions, or NaN if either are all equal.
    pub correlation: f64,
}

/// Sums of deviations from the running means, which do not cancel as sums of squares do. Each pair
/// is for the labels and the predictions.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Moments {
    count: u64,
    /// The first values. The means are kept relative to them, so a large offset costs no digits.
    origins: [f64; 2],
    means: [f64; 2],
    squared_deviations: [f64; 2],
    deviation_products: f64,
    squared_errors: f64,
    absolute_errors: f64,
}

impl Moments {
    pub fn add(&mut self, label: f64, prediction: f64) {
        let error = prediction - label;
        self.merge(&Self {
            count: 1,
            origins: [label, prediction],
            squared_errors: error * error,
            absolute_errors: error.abs(),
            ..Self::default()
        });
    }

    #[inline]
    pub fn merge(&mut self, other: &Self) {
        if self.count == 0 {
            *self = *other;
        } else if other.count > 0 {
            let share = other.count as f64 / (self.count + other.count) as f64;
            let weight = self.count as f64 * share;
            let gaps = [0, 1]
                .map(|i| (other.origins[i] - self.origins[i]) + (other.means[i] - self.means[i]));
            for (i, gap) in gaps.into_iter().enumerate() {
                self.means[i] += gap * share;
                self.squared_deviations[i] += other.squared_deviations[i] + gap * gap * weight;
            }
            self.deviation_products += other.deviation_products + gaps[0] * gaps[1] * weight;
            self.squared_errors += other.squared_errors;
            self.absolute_errors += other.absolute_errors;
            self.count += other.count;
        }
    }

    pub fn figures(&self, name: String) -> ColumnFigures {
        let [labels, predictions] = self.squared_deviations;
        let mse = self.squared_errors / self.count as f64;
        let rse = if labels > 0.0 { self.squared_errors / labels } else { f64::NAN };
        let correlation = self.deviation_products / (labels.sqrt() * predictions.sqrt());
        ColumnFigures {
            name,
            count: self.count,
            mse,
            mae: self.absolute_errors / self.count as f64,
            rmse: mse.sqrt(),
            rse,
            r2: 1.0 - rse,
            correlation: correlation.clamp(-1.0, 1.0),
        }
    }
}
