//! Feeding a job from arrays and files.

use std::mem;

use nd_core::{bail, error};
use nd_data::{Batch, BatchStream, Content, DataSource, Demands};
use nd_io::normalizer::HostNormalizer;

use super::feed::Values;
use super::form::Form;
use super::job::{Answer, Given, Job};
use crate::data::{MultiDataSet, Normalizer};
use crate::{DType, INFER, NdArray, Result};

pub(super) type Visit<'v> = &'v mut dyn FnMut(&Job<'_>, Answer) -> Result<()>;

/// A source that has been listed, for one input.
pub(super) struct Opened {
    pub stream: BatchStream,
    pub demands: Demands,
    pub input: usize,
    pub form: Form,
}

impl Opened {
    pub fn is_of(&self, content: Content) -> bool {
        self.stream.content().0 == content
    }

    /// Whether each file is one example.
    pub fn has_single_examples(&self) -> bool {
        self.demands.makes_single_examples(self.stream.content().0)
    }

    pub fn restart(mut self) -> Result<Self> {
        self.stream = self.stream.restart(&self.demands)?;
        Ok(self)
    }

    /// The first batch of a new start, which has one example if they are files.
    pub fn probe(mut self) -> Result<(Self, Batch)> {
        let batch_size = self.demands.batch_size.or(self.has_single_examples().then_some(1));
        self.stream = self.stream.restart(&Demands { batch_size, ..self.demands.clone() })?;
        let first = self.stream.next().ok_or_else(|| error!(NotFound, "there are no examples"))?;
        Ok((self, first?))
    }
}

impl Job<'_> {
    /// Runs the model on each batch. Only if it `wants_labels` are they read.
    pub fn each_batch(&mut self, wants_labels: bool, visit: Visit<'_>) -> Result<()> {
        let (mut feeds, mut sources) = (mem::take(&mut self.feeds), Vec::new());
        let fed = Vec::from_iter((0..feeds.len()).filter(|&input| feeds[input][0].is_some()));
        for (place, &input) in fed.iter().enumerate() {
            if let Some(Values::Source(source)) = &feeds[input][0] {
                sources.push(self.open(source, input, self.forms(&fed)?.swap_remove(place))?);
            }
        }
        let pictures = sources.iter().filter(|it| it.is_of(Content::Pictures)).count();
        self.choose_normalizer(pictures > 0 && pictures == fed.len())?;
        let is_lone = feeds.iter().flatten().flatten().count() == 1;
        if let Some(source) = sources.pop_if(|_| is_lone) {
            return self.stream(source, wants_labels, visit);
        } else if wants_labels {
            bail!(
                Value,
                "the examples and their labels must come from one file, folder or data set"
            );
        }

        let (mut given, mut sources) = (Vec::new(), sources.into_iter());
        for input in fed {
            let [values, mask] = mem::take(&mut feeds[input]);
            let mut own = match (values, &mut sources) {
                (Some(Values::Array(values)), _) => {
                    Given { input, values, mask: None, origin: None }
                }
                (_, sources) => self.gather(sources.next().expect("each source was opened"))?,
            };
            own.mask = mask.map(|mask| self.mask(mask, input)).transpose()?.or(own.mask);
            given.push(own);
        }
        self.fit(&mut given)?;
        let (results, data) = (self.execute(&given)?, as_data(given));
        visit(
            self,
            Answer {
                results,
                data,
                files: Vec::new(),
                class_names: Vec::new(),
                label_names: &[],
                origin: None,
            },
        )
    }

    pub fn open(&self, source: &DataSource, input: usize, form: Form) -> Result<Opened> {
        let mut source = source.clone();
        let demands = &mut source.demands;
        demands.entries =
            self.inputs[input..if self.serves_all { self.inputs.len() } else { input + 1 }].into();
        demands.is_unlabelled = true;
        let (stream, demands) = (source.batches()?, source.demands);
        let mut opened = Opened { stream, demands, input, form };
        if opened.is_of(Content::Pictures) {
            self.demand_pictures(&mut opened.demands, &opened.form)?;
        } else if opened.is_of(Content::Tables) {
            opened
                .demands
                .layout
                .get_or_insert(opened.form.sequence.unwrap_or(self.usual_layout()));
            if opened.demands.has_sequences.is_none() && opened.form.sequence.is_some() {
                opened.demands.has_sequences = Some(true);
                let first;
                (opened, first) = opened.probe()?;
                // One row that is too wide for a step is a whole sequence, and so is a flat column.
                let shape = first.data.features[0].shape();
                opened.demands.has_sequences =
                    Some(opened.form.takes(shape) || !shape[1..].contains(&1));
            }
        }
        Ok(opened)
    }

    pub fn next(&self, stream: &mut BatchStream) -> Result<Option<Batch>> {
        let batch = stream.next();
        stream.take_notices().iter().for_each(|notice| self.note(notice));
        batch.transpose()
    }

    /// The features of a batch as they are read, for the source's input and those after it.
    pub fn unfitted(
        &self,
        source: &Opened,
        Batch { data, files, .. }: &Batch,
    ) -> Result<Vec<Given>> {
        let (count, most) = (data.features.len(), source.demands.entries.len());
        if count > most {
            bail!(Shape, "{}: has features for {count} inputs, not for {most}", files[0].display());
        }
        if source.is_of(Content::Pictures)
            && data.features[0].dtype() == DType::U16
            && let Some(HostNormalizer::Image { max_pixel: ..=255.0, .. }) =
                self.settings.normalizer.as_ref().and_then(Normalizer::statistics)
        {
            self.note("some pictures have 16 bits, but the normalizer is for pixels of up to 255");
        }
        // Pictures become rows, or lose their one channel, if that is how the model takes them.
        let example = match source.form.shapes.first().map(|it| &it[..]) {
            _ if !source.is_of(Content::Pictures) || source.form.image.is_some() => None,
            Some(&[_, Some(height), Some(width)]) => Some(vec![height, width]),
            shape => shape.map(|_| vec![INFER]),
        };
        let given = |(place, values): (usize, &NdArray)| {
            let shape = example.as_ref().map(|example| [&values.shape()[..1], example].concat());
            let values = shape.map_or(Ok(values.clone()), |shape| values.reshape(shape))?;
            let mask = data.features_masks.get(place).cloned().flatten();
            Ok(Given { input: source.input + place, values, mask, origin: Some(files[0].clone()) })
        };
        data.features.iter().enumerate().map(given).collect()
    }

    /// All of a source at once, since other inputs go with it.
    fn gather(&self, source: Opened) -> Result<Given> {
        let mut source = source.restart()?;
        let whole = self.whole(&mut source.stream)?;
        Ok(self.unfitted(&source, &whole)?.swap_remove(0))
    }

    fn whole(&self, stream: &mut BatchStream) -> Result<Batch> {
        let mut first =
            self.next(stream)?.ok_or_else(|| error!(NotFound, "there are no examples"))?;
        let rest =
            std::iter::from_fn(|| self.next(stream).transpose()).collect::<Result<Vec<_>>>()?;
        if !rest.is_empty() {
            first.data = MultiDataSet::merge([&first].into_iter().chain(&rest).map(|it| &it.data))?;
        }
        Ok(first)
    }

    /// A data set gives its own mask.
    fn mask(&self, mask: Values, input: usize) -> Result<NdArray> {
        let mut source = match mask {
            Values::Array(mask) => return Ok(mask),
            Values::Source(source) => *source,
        };
        (source.demands.entries, source.demands.is_unlabelled) =
            (vec![self.inputs[input].clone()], true);
        let mut data = self.whole(&mut source.batches()?)?.data;
        Ok(data.features_masks.swap_remove(0).unwrap_or_else(|| data.features.swap_remove(0)))
    }
}

pub(super) fn as_data(given: Vec<Given>) -> MultiDataSet {
    let (features, masks) = given.into_iter().map(|it| (it.values, it.mask)).unzip();
    let mut data = MultiDataSet::new(features, Vec::new());
    data.features_masks = masks;
    data
}
