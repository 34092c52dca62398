//! A batch as rows of `f64`, checked whole so that adding it cannot fail halfway.

use nd_core::{Result, bail, error};
use nd_ops::{Device, NdArray};

use super::Task;

/// One row for each example, step or pixel.
pub(super) struct Rows {
    pub width: usize,
    labels: Matrix,
    predictions: Matrix,
    mask: Option<Matrix>,
}

struct Matrix {
    values: Vec<f64>,
    /// The predictions' width, or 1.
    width: usize,
}

impl Matrix {
    /// Takes the columns from axis 1.
    fn new(array: &NdArray) -> Result<Self> {
        let values = array.to(Device::CPU)?.move_axis(1, -1)?.to_vec()?;
        Ok(Self { values, width: array.shape()[1] })
    }

    fn row(&self, index: usize) -> &[f64] {
        &self.values[index * self.width..][..self.width]
    }
}

pub(super) struct Row<'a> {
    index: usize,
    labels: &'a [f64],
    pub predictions: &'a [f64],
    /// One value for the whole row, or one for each column.
    mask: &'a [f64],
}

impl Rows {
    pub fn new(
        task: Task,
        labels: &NdArray,
        predictions: &NdArray,
        mask: Option<&NdArray>,
    ) -> Result<Self> {
        let given = predictions.shape();
        let predictions = match given {
            [] | [_, 0, ..] => bail!(Shape, "predictions of shape {given:?} have no columns"),
            [_] => predictions.expand_dims(1)?,
            _ => predictions.clone(),
        };
        let shape = predictions.shape();
        let Some(fitted) = fit_labels(task, labels, shape) else {
            let labels = labels.shape();
            bail!(Shape, "labels of shape {labels:?} do not fit predictions of shape {given:?}");
        };
        let mask = mask.map(|mask| {
            let fitted = fit_mask(mask, shape).ok_or_else(|| {
                let mask = mask.shape();
                error!(Shape, "a mask of shape {mask:?} does not fit predictions of {given:?}")
            })?;
            Matrix::new(&fitted).map_err(|error| error.within("mask"))
        });
        let rows = Self {
            width: shape[1],
            labels: Matrix::new(&fitted).map_err(|error| error.within("labels"))?,
            predictions: Matrix::new(&predictions).map_err(|error| error.within("predictions"))?,
            mask: mask.transpose()?,
        };
        for row in rows.iter() {
            row.check(task).map_err(|error| {
                let example = row.index / shape[2..].iter().product::<usize>();
                error.within(format_args!("example {example} of the batch"))
            })?;
        }
        Ok(rows)
    }

    /// The rows that are not wholly masked.
    pub fn iter(&self) -> impl Iterator<Item = Row<'_>> {
        let rows = self.predictions.values.chunks_exact(self.width).enumerate();
        rows.map(|(index, predictions)| Row {
            index,
            labels: self.labels.row(index),
            predictions,
            mask: self.mask.as_ref().map_or(&[1.0], |mask| mask.row(index)),
        })
        .filter(|row| row.mask.iter().any(|&keep| keep != 0.0))
    }
}

/// The labels with all the axes of `shape`, if they fit it.
fn fit_labels(task: Task, labels: &NdArray, shape: &[usize]) -> Option<NdArray> {
    let lacks_columns = labels.rank() + 1 == shape.len();
    let labels = if lacks_columns { labels.expand_dims(1).ok()? } else { labels.clone() };
    let [examples, width, rest @ ..] = labels.shape() else { return None };
    let width_fits = *width == shape[1] || (*width == 1 && task == Task::Classification);
    (*examples == shape[0] && width_fits && *rest == shape[2..]).then_some(labels)
}

/// The mask in `shape`, but for an axis 1 that may be of size 1.
fn fit_mask(mask: &NdArray, shape: &[usize]) -> Option<NdArray> {
    let mut sizes = mask.shape().to_vec();
    match sizes[..] {
        [_] | [_, 1] => sizes.resize(shape.len(), 1),
        _ if sizes.len() == shape.len() => {}
        [_, ..] if sizes.len() + 1 == shape.len() => sizes.insert(1, 1),
        _ => return None,
    }
    let mut target = shape.to_vec();
    if sizes[1] == 1 {
        target[1] = 1;
    }
    mask.reshape(&sizes[..]).ok()?.broadcast_to(&target[..]).ok()
}

impl Row<'_> {
    /// The class of a classification's label.
    pub fn class(&self) -> usize {
        match self.labels {
            [number] => *number as usize,
            scores => first_highest(scores),
        }
    }

    /// The column, label and prediction of each place that is not masked.
    pub fn cells(&self) -> impl Iterator<Item = (usize, f64, f64)> {
        let cells = self.labels.iter().zip(self.predictions).enumerate();
        cells
            .filter(|(column, _)| self.mask.get(*column) != Some(&0.0))
            .map(|(column, (&label, &prediction))| (column, label, prediction))
    }

    fn check(&self, task: Task) -> Result<()> {
        if has_nan(self.mask) {
            bail!(Value, "the mask is NaN");
        }
        if task == Task::Classification {
            return self.check_class();
        }
        for (column, label, prediction) in self.cells() {
            if prediction.is_nan() || (task == Task::Regression && prediction.is_infinite()) {
                bail!(Value, "the prediction in column {column} is {prediction}");
            } else if task == Task::MultiLabel && label != 0.0 && label != 1.0 {
                bail!(Value, "the label in column {column} is {label}, not 0 or 1");
            } else if !label.is_finite() {
                bail!(Value, "the label in column {column} is {label}");
            }
        }
        Ok(())
    }

    fn check_class(&self) -> Result<()> {
        if self.mask.contains(&0.0) {
            bail!(Value, "the mask hides only some of the classes");
        } else if has_nan(self.predictions) {
            bail!(Value, "a prediction is NaN");
        } else if has_nan(self.labels) {
            bail!(Value, "a label is NaN");
        }
        let last = self.predictions.len().max(2) - 1;
        match *self.labels {
            [number] if number != self.class() as f64 || self.class() > last => {
                bail!(Value, "the label {number} is not one of the classes 0 to {last}")
            }
            [_, _, ..] if self.labels.iter().all(|&label| label <= 0.0) => {
                bail!(Value, "no class has a label above 0; if this is padding, it needs a mask")
            }
            _ => Ok(()),
        }
    }
}

fn has_nan(values: &[f64]) -> bool {
    values.iter().fold(false, |found, value| found | value.is_nan())
}

pub(super) fn first_highest(scores: &[f64]) -> usize {
    let mut best = (0, f64::NEG_INFINITY);
    for (index, &score) in scores.iter().enumerate() {
        if score > best.1 {
            best = (index, score);
        }
    }
    best.0
}
