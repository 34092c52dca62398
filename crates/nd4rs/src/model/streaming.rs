//! Running a model's only source a batch at a time.

use nd_core::error;
use nd_data::{Batch, Content};

use super::FrontEnd;
use super::job::{Answer, Given, Job};
use super::sources::{Opened, Visit, as_data};
use crate::cnn::Channels;
use crate::{Error, ErrorKind, Result, s};

impl Job<'_> {
    /// Runs the only source, in batches that change no result.
    pub fn stream(&self, source: Opened, wants_labels: bool, visit: Visit<'_>) -> Result<()> {
        let (mut source, mut done) = (self.settle(source, wants_labels)?.restart()?, 0);
        let (is_single, has_many) = (source.has_single_examples(), source.stream.content().1 > 1);
        #[cfg(feature = "keras")]
        if has_many && self.settings.model.as_keras().is_some_and(nd_keras::Model::is_stateful) {
            nd_core::bail!(
                Value,
                "a stateful model would lose its state between the files; join them in one array"
            );
        }
        while let Some(batch) = self.next(&mut source.stream)? {
            let given = self.given(&source, &batch)?;
            let results = self.execute(&given).map_err(|it| self.explain(it, &source, &batch))?;
            let examples = given[0].values.shape().first().copied().unwrap_or(1);
            let (mut data, Batch { data: read, mut files, .. }) = (as_data(given), batch);
            (data.labels, data.labels_masks) = (read.labels, read.labels_masks);
            let origin = files[0].clone();
            files.truncate(if is_single || (has_many && examples == 1) { examples } else { 0 });
            let class_names =
                if done == 0 { source.stream.class_names().into() } else { Vec::new() };
            let start = if has_many { None } else { Some(done) };
            visit(
                self,
                Answer {
                    results,
                    data,
                    files,
                    class_names,
                    label_names: source.stream.label_names(),
                    origin: Some((origin, start)),
                },
            )?;
            done += examples;
            (self.settings.on_progress)(done, source.stream.progress());
        }
        Ok(())
    }

    /// Learns from a first batch how the source may be cut, and what its labels must be.
    pub fn settle(&self, mut source: Opened, wants_labels: bool) -> Result<Opened> {
        let (content, count) = source.stream.content();
        let has_rows = content == Content::Tables && !source.has_single_examples();
        if source.has_single_examples() {
            source.demands.batch_size = self.settings.batch_size.or(source.demands.batch_size);
        }
        // Arrays and data sets stay as they were saved, and one picture is one batch anyway.
        let is_cut = has_rows || (source.has_single_examples() && count > 1);
        if !is_cut && !wants_labels {
            return Ok(source);
        }
        let (mut source, first) = source.probe()?;
        let (given, form) = (self.given(&source, &first)?, &source.form);
        let (shape, is_separable) = (first.data.features[0].shape(), self.is_separable(&given));
        let fits = |shape: &[usize]| form.takes(shape) || form.fitted(shape).is_some();
        source.demands.has_lone_arrays = content == Content::Arrays
            && first.data.labels.is_empty()
            && !form.takes(shape)
            && fits(&[&[2], shape].concat());
        source.demands.is_by_file = match has_rows {
            true => !is_separable || !(form.takes(shape) || form.of_rows(shape).is_some()),
            false => !is_separable && source.demands.batch_size.is_none(),
        };
        if wants_labels {
            let given = self.cut_to_one(given)?;
            let results = self.execute(&given).map_err(|it| self.explain(it, &source, &first))?;
            self.demand_classes(&mut source.demands, &results)?;
            source.demands.is_unlabelled = false;
        }
        Ok(source)
    }

    /// Only the first example, if the model can run on that alone.
    pub fn cut_to_one(&self, mut given: Vec<Given>) -> Result<Vec<Given>> {
        let is_separable = self.is_separable(&given);
        for Given { values, mask, .. } in given.iter_mut().filter(|_| is_separable) {
            for array in [values].into_iter().chain(mask) {
                *array = array.slice(s![..1])?;
            }
        }
        Ok(given)
    }

    pub fn given(&self, source: &Opened, batch: &Batch) -> Result<Vec<Given>> {
        let mut given = self.unfitted(source, batch)?;
        self.fit(&mut given).map(|()| given)
    }

    /// Names the file whose shape the model refuses, and says what to do about a table's width.
    fn explain(&self, error: Error, source: &Opened, batch: &Batch) -> Error {
        let (shape, file) = (batch.data.features[0].shape(), batch.files[0].display());
        let FrontEnd { label, columns, size, row_sequences, .. } = self.settings.front_end;
        let own = shape.get(if source.demands.layout == Some(Channels::Last) {
            shape.len() - 1
        } else {
            1
        });
        match (source.stream.content(), source.form.width().zip(own)) {
            _ if !matches!(error.kind(), ErrorKind::Shape | ErrorKind::Value) => error,
            ((Content::Tables, _), Some((width, &own))) if width < own => {
                let is_open = source.has_single_examples() && width == 1;
                let rows =
                    is_open.then(|| format!("; if each row is a sequence, add {row_sequences}"));
                error!(
                    Shape,
                    "{file}: has {own} columns of features, but the model takes {width}; name a \
                     column of labels with {label}, or choose the features with {columns}{}",
                    rows.unwrap_or_default()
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
