//! Running a model's only source a batch at a time.

use nd_core::error;
use nd_data::{Batch, Content};

use super::FrontEnd;
use super::job::{Answer, Given, Job};
use super::sources::{Opened, Visit, as_data};
use crate::cnn::Channels;
use crate::{Error, ErrorKind, NdArray, Result};

impl Job<'_> {
    /// Runs the only source, in batches that change no result.
    pub fn stream(&self, mut source: Opened, wants_labels: bool, visit: Visit<'_>) -> Result<()> {
        let (content, count) = source.stream.content();
        let is_single = content == Content::Pictures || source.demands.has_sequences == Some(true);
        if is_single {
            source.demands.batch_size = self.settings.batch_size.or(source.demands.batch_size);
        }
        let has_rows = content == Content::Tables && !is_single;
        if has_rows || (is_single && count > 1) || (wants_labels && content != Content::DataSets) {
            let first;
            (source, first) = source.probe()?;
            let shape = first.data.features[0].shape();
            let is_by_rows = source.form.takes(shape) || source.form.of_rows(shape).is_some();
            let given = self.given(&source, &first)?;
            let is_cut = is_single && source.demands.batch_size.is_some();
            source.demands.is_by_file =
                !is_cut && ((has_rows && !is_by_rows) || !self.is_separable(&given));
            if wants_labels {
                let results =
                    self.execute(&given).map_err(|it| self.explain(it, &source, &first))?;
                self.demand_classes(&mut source.demands, &results)?;
            }
        }
        source.demands.is_unlabelled = !wants_labels;
        let (mut source, mut done) = (source.restart()?, 0);
        while let Some(batch) = self.next(&mut source.stream)? {
            let given = self.given(&source, &batch)?;
            let results = self.execute(&given).map_err(|it| self.explain(it, &source, &batch))?;
            let examples = given[0].values.shape().first().copied().unwrap_or(1);
            let (mut data, Batch { data: read, mut files, .. }) = (as_data(given), batch);
            (data.labels, data.labels_masks) = (read.labels, read.labels_masks);
            let (origin, first) = (files[0].clone(), results[0].clone());
            files.truncate(if is_single || (count > 1 && examples == 1) { examples } else { 0 });
            let class_names =
                if done == 0 { source.stream.class_names().into() } else { Vec::new() };
            let answer = Answer { results, data, files: files.clone(), class_names };
            visit(self, answer).map_err(|error| match first_nan(&first) {
                _ if !wants_labels => error,
                Some(row) if error.kind() == ErrorKind::Value && content != Content::DataSets => {
                    let place = match files.get(row) {
                        Some(file) => file.display().to_string(),
                        None => format!("{}: example {}", origin.display(), done + row + 1),
                    };
                    error!(
                        Value,
                        "{place}: the model gives NaN, as it does for a missing or infinite value"
                    )
                }
                _ => error.within(origin.display()),
            })?;
            done += examples;
            (self.settings.on_progress)(done, source.stream.progress());
        }
        Ok(())
    }

    fn given(&self, source: &Opened, batch: &Batch) -> Result<Vec<Given>> {
        let mut given = self.unfitted(source, batch)?;
        self.fit(&mut given).map(|()| given)
    }

    /// Names the file whose shape the model refuses, and says what to do about a table's width.
    fn explain(&self, error: Error, source: &Opened, batch: &Batch) -> Error {
        let (shape, file) = (batch.data.features[0].shape(), batch.files[0].display());
        let FrontEnd { label, columns, size, .. } = self.settings.front_end;
        let own = shape.get(if source.demands.layout == Some(Channels::Last) {
            shape.len() - 1
        } else {
            1
        });
        match (source.stream.content(), source.form.width().zip(own)) {
            _ if !matches!(error.kind(), ErrorKind::Shape | ErrorKind::Value) => error,
            ((Content::Tables, _), Some((width, &own)))
                if width < own && source.form.fitted(shape).is_none() =>
            {
                error!(
                    Shape,
                    "{file}: has {own} columns of features, but the model takes {width}; name a column of \
                 labels with {label}, or choose the features with {columns}"
                )
            }
            ((Content::Pictures, _), _) => {
                error!(Shape, "{file}: {error}; {size} sets the pictures' size")
            }
            ((_, 2..), _) => error.within(file),
            _ => error,
        }
    }
}

/// The first example whose result has a NaN.
fn first_nan(result: &NdArray) -> Option<usize> {
    result.is_nan().and_then(|it| it.argwhere()?.get([0, 0])).ok()
}
