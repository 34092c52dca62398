//! A source's examples as the minibatches of one epoch.

use std::cell::RefCell;
use std::path::PathBuf;

use nd_core::{bail, error};
use nd_data::{Content, DataSource};
use nd_dl4j::Declared;
use nd_dl4j::config::Layer;

use super::labels::raw;
use crate::cnn::Channels;
use crate::data::{DataSet, MultiDataSet, Normalizer, rebatch};
use crate::model::align::is_one_hot;
use crate::model::job::Job;
use crate::model::sources::Opened;
use crate::model::{FrontEnd, class_counts};
use crate::random::Rng;
use crate::{DType, NdArray, Result};

/// The examples in a minibatch of anything but saved data sets, unless the caller says.
const BATCH_SIZE: usize = 32;

type Minibatches<'b> = Box<dyn Iterator<Item = Result<MultiDataSet>> + 'b>;

/// A source that has labels, and is read once for each epoch.
pub(super) struct Examples {
    pub source: Opened,
    /// `None` if each file is one minibatch.
    size: Option<usize>,
    /// The layer and the shape of each output, with the classes on axis 1.
    outputs: Vec<(Layer, Vec<usize>)>,
}

impl Examples {
    /// Lists a source. The job's normalizer must be chosen before it is [settled](Self::settle).
    pub fn list(job: &Job, source: &DataSource) -> Result<Opened> {
        job.open(source, 0, job.forms(&[0])?.remove(0))
    }

    /// The classes that the caller or a source's labels name, whatever the model scores.
    pub fn own_classes(job: &Job, source: &DataSource) -> Result<Vec<String>> {
        if !job.settings.class_names.is_empty() {
            return Ok(job.settings.class_names.clone());
        }
        let mut source = Self::list(job, source)?;
        source.demands.is_unlabelled = false;
        let stream = source.restart()?.stream;
        let names =
            [stream.class_names(), stream.label_names()].into_iter().find(|it| it.len() > 1);
        names.map(Vec::from).ok_or_else(|| {
            let FrontEnd { label, class_names, .. } = job.settings.front_end;
            error!(
                NotFound,
                "a new head needs two or more classes; give each a folder, name a table's column of \
                 words with {label}, or name numbered classes with {class_names}"
            )
        })
    }

    /// Whether the first labels are classes, and not several numbers that each have a name.
    pub fn have_classes(job: &Job, source: &DataSource) -> Result<bool> {
        let mut source = Self::list(job, source)?;
        source.demands.is_unlabelled = false;
        let Some(labels) = source.probe()?.1.data.labels.pop() else { return Ok(false) };
        let labels = job.classes_first(0, &labels)?;
        Ok(labels.shape().get(1).is_none_or(|&columns| columns == 1) || is_one_hot(&labels)?)
    }

    /// Whether a source names other classes than the model has. A stray label does not make it so.
    pub fn have_other_classes(job: &Job, source: &DataSource) -> bool {
        let Ok(own) = Self::own_classes(job, source) else { return false };
        let model = job.settings.model;
        if let Some(names) = model.class_names().filter(|_| job.settings.class_names.is_empty()) {
            let is_known = |own: &&String| names.iter().any(|it| it.eq_ignore_ascii_case(own));
            return 2 * own.iter().filter(is_known).count() <= own.len();
        }
        let shape = model.outputs().pop().and_then(|it| it.1.shape).unwrap_or_default();
        class_counts(&shape).all(|count| count != own.len())
    }

    /// Finds the classes, and checks that the model takes the first examples and their labels.
    pub fn settle(job: &Job, source: Opened, size: Option<usize>) -> Result<Self> {
        let size = size.or(source.demands.batch_size);
        let (mut source, first) = job.settle(source, true)?.probe()?;
        source.demands.header = source.stream.header().map(Vec::from);
        let results = job.execute(&job.cut_to_one(job.given(&source, &first)?)?)?;
        let output = |(index, result): (usize, &NdArray)| {
            let node = job.node(&job.outputs[index]);
            let layer =
                node.ok_or_else(|| error!(Value, "an input is an output too"))?.layer.clone();
            Ok((layer, job.classes_first(index, result)?.shape().to_vec()))
        };
        let outputs = results.iter().enumerate().map(output).collect::<Result<_>>()?;
        let has_sets = source.is_of(Content::DataSets);
        let size = if has_sets { size } else { size.or(Some(BATCH_SIZE)) };
        // A file of arrays is read whole, so that it can be shuffled.
        let is_whole = source.is_of(Content::Arrays) && !source.has_single_examples();
        (source.demands.batch_size, source.demands.is_by_file) =
            (size.filter(|_| !is_whole), false);
        let examples = Self { source: source.restart()?, size, outputs };
        raw(job, &examples.source, &examples.outputs, first).map(|_| examples)
    }

    /// Another source, whose columns must be those of this one, and whose classes have these `names`.
    pub fn alike(
        &self,
        job: &Job,
        source: &DataSource,
        size: Option<usize>,
        names: &[String],
    ) -> Result<Self> {
        let mut source = source.clone();
        source.demands.header.clone_from(&self.source.demands.header);
        let mut other = Self::settle(job, Self::list(job, &source)?, size)?;
        if !other.label_names().is_empty() && other.source.demands.class_names.is_empty() {
            other.source.demands.class_names = names.into();
            other.source = other.source.restart()?;
        }
        Ok(other)
    }

    /// The names that its data sets were saved with, if they fit the only output.
    pub fn label_names(&self) -> &[String] {
        let names = self.source.stream.label_names();
        let columns = |(_, shape): &(Layer, Vec<usize>)| shape.get(1).copied().unwrap_or(1);
        let fits = |count: usize| names.len() == count || names.len() == count.max(2);
        if matches!(&self.outputs[..], [only] if fits(columns(only))) { names } else { &[] }
    }

    /// Their statistics, for a normalizer that standardizes the features.
    pub fn summary(&mut self, job: &Job) -> Result<Vec<u8>> {
        let declared = job.settings.model.as_dl4j().map_or(&[][..], |model| model.declared());
        let has_axes = |it: &Declared| it.example.as_ref().is_none_or(|it| it.len() > 1);
        if declared.iter().any(|it| it.channels == Channels::Last && has_axes(it)) {
            bail!(
                Value,
                "ND4J's normalizers take the features on axis 1, but the model has them last"
            );
        }
        let (place, fit) = (RefCell::default(), Normalizer::standardize());
        let is_multi = job.inputs.len() > 1 || self.outputs.len() > 1;
        let minibatches = self.minibatches(job, None, &place)?;
        if is_multi {
            return fit.summarize(minibatches);
        }
        fit.summarize(minibatches.map(|data| {
            let mut data = data?;
            let mut single = DataSet::new(data.features.remove(0), None);
            single.features_mask = data.features_masks.remove(0);
            Ok(single)
        }))
    }

    /// Visits each minibatch, normalized, with the share of the source that has been read. It tells
    /// whether it came to the end, and stops when `visit` gives false.
    pub fn each(
        &mut self,
        job: &Job,
        seed: Option<u64>,
        mut visit: impl FnMut(MultiDataSet, f64) -> Result<bool>,
    ) -> Result<bool> {
        let has_many = self.source.stream.content().1 > 1 && self.source.is_of(Content::DataSets);
        let place = RefCell::default();
        for data in self.minibatches(job, seed, &place)? {
            let (data, (share, file)) = (data?, place.borrow().clone());
            let blame = |it: crate::Error| if has_many { it.within(file.display()) } else { it };
            if !normalized(job, data).and_then(|data| visit(data, share)).map_err(blame)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// With a `seed`, all but saved data sets are shuffled. `place` follows the reading: it has the
    /// share that is done, and the file.
    fn minibatches<'b>(
        &'b mut self,
        job: &'b Job,
        seed: Option<u64>,
        place: &'b RefCell<(f64, PathBuf)>,
    ) -> Result<Minibatches<'b>> {
        let Self { source, size, outputs } = self;
        let is_whole = source.is_of(Content::Arrays) && !source.has_single_examples();
        let has_sequences = source.is_of(Content::Tables) && source.has_single_examples();
        let is_padded = has_sequences && source.demands.layout != Some(Channels::Last);
        source.stream.rewind(seed)?;
        let mut rng = seed.filter(|_| is_whole).map(Rng::new);
        let read = std::iter::from_fn(move || {
            let batch = job.next(&mut source.stream).transpose()?;
            Some(batch.and_then(|batch| {
                place.replace((source.stream.progress(), batch.files[0].clone()));
                let data = raw(job, source, outputs, batch)?;
                rng.as_mut().map_or(Ok(data.clone()), |rng| data.shuffled(rng))
            }))
        });
        Ok(match size.filter(|_| is_whole || is_padded) {
            Some(size) => Box::new(rebatch(read, size)?),
            None => Box::new(read),
        })
    }
}

fn normalized(job: &Job, mut data: MultiDataSet) -> Result<MultiDataSet> {
    let Some(normalizer) = &job.settings.normalizer else { return Ok(data) };
    let dtype = job.settings.model.as_dl4j().map(|it| it.saved().coefficients().dtype());
    for array in data.features.iter_mut().chain(&mut data.labels) {
        // Scaled values would be rounded to their own dtype, which may be coarser than the model's.
        if dtype == Some(DType::F64) || matches!(array.dtype(), DType::F16 | DType::BF16) {
            *array = array.cast(DType::F64)?;
        }
    }
    normalizer.transform(&data)
}
