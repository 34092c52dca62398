//! Feeding a job from files: what the model demands of them, and a batch at a time where it can.

use std::mem;

use nd_core::{bail, error};
use nd_data::{Batch, BatchStream, Content, DataSource, Demands};

use super::FrontEnd;
use super::feed::Values;
use super::form::{Form, Image};
use super::job::{Answer, Given, Job};
use crate::cnn::Channels;
use crate::data::MultiDataSet;
use crate::{Error, ErrorKind, INFER, NdArray, Result};

type Visit<'v> = &'v mut dyn FnMut(&Job<'_>, Answer) -> Result<()>;

/// A source that has been listed, for one input.
struct Opened {
    stream: BatchStream,
    demands: Demands,
    input: usize,
    form: Form,
}

impl Opened {
    fn is_of(&self, content: Content) -> bool {
        self.stream.content().0 == content
    }

    fn restart(mut self) -> Result<Self> {
        self.stream = self.stream.restart(&self.demands)?;
        Ok(self)
    }

    /// The first batch of a new start, which has one example if they are files.
    fn probe(mut self) -> Result<(Self, Batch)> {
        let is_single = self.is_of(Content::Pictures) || self.demands.has_sequences == Some(true);
        let batch_size = self.demands.batch_size.or(is_single.then_some(1));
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
            bail!(Value, "the examples and their labels must come from one file or folder");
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
        visit(self, Answer { results, data, files: Vec::new(), class_names: Vec::new() })
    }

    fn open(&self, source: &DataSource, input: usize, form: Form) -> Result<Opened> {
        let mut source = source.clone();
        let demands = &mut source.demands;
        demands.entries =
            self.inputs[input..if self.serves_all { self.inputs.len() } else { input + 1 }].into();
        demands.is_unlabelled = true;
        let (stream, demands) = (source.batches()?, source.demands);
        let mut opened = Opened { stream, demands, input, form };
        if opened.is_of(Content::Pictures) {
            self.demand_pictures(&mut opened.demands, &opened.form)?;
        } else if let (Some(layout), true) = (opened.form.sequence, opened.is_of(Content::Tables)) {
            opened.demands.layout.get_or_insert(layout);
            if opened.demands.has_sequences.is_none() {
                opened.demands.has_sequences = Some(true);
                let first;
                (opened, first) = opened.probe()?;
                // A lone table of another width may have a whole sequence in each row.
                let is_flat = !opened.form.takes(first.data.features[0].shape());
                opened.demands.has_sequences = Some(!is_flat || opened.stream.content().1 > 1);
            }
        }
        Ok(opened)
    }

    fn demand_pictures(&self, demands: &mut Demands, form: &Form) -> Result<()> {
        let FrontEnd { size, blue_first, .. } = self.settings.front_end;
        let image = match (&form.image, form.shapes.first().map(|it| &it[..])) {
            (Some(image), _) => image.clone(),
            (None, Some(&[_, Some(len)] | &[Some(len)])) => flat_image(len, demands.picture_size, self.usual_layout())
                .ok_or_else(|| error!(Shape, "the model takes rows of {len}, which are no pictures of a known size; set one with {size}"))?,
            (None, None) => Image { layout: self.usual_layout(), channels: None, sides: None },
            (None, Some(_)) => bail!(Shape, "the model takes no pictures"),
        };
        demands.layout.get_or_insert(image.layout);
        let channels = *demands.picture_channels.get_or_insert(image.channels.unwrap_or(3));
        // TensorFlow's own decoders give red first, and its graphs were trained on that.
        if self.usual_layout() == Channels::Last && channels > 1 && demands.is_red_first.is_none() {
            demands.is_red_first = Some(true);
            self.note(&format!(
                "a TensorFlow graph gets red first; for DL4J's order add {blue_first}"
            ));
        }
        match image.sides {
            _ if demands.picture_size.is_some() => {}
            Some([(height, heights), (width, widths)]) => {
                demands.picture_size = Some([height, width]);
                if heights.start() < heights.end() || widths.start() < widths.end() {
                    let [a, b, c, d] =
                        [heights.start(), widths.start(), heights.end(), widths.end()];
                    self.note(&format!(
                        "the model takes pictures from {a}x{b} to {c}x{d}, so any other is resized to \
                         {height}x{width}; if it was trained on another size, set that with {size}"
                    ));
                    demands.kept_sizes = Some([heights, widths]);
                }
            }
            None => self.note(&format!(
                "the model states no size, so each picture keeps its own; {size} sets one"
            )),
        }
        Ok(())
    }

    /// Runs the only source, in batches that change no result.
    fn stream(&self, mut source: Opened, wants_labels: bool, visit: Visit<'_>) -> Result<()> {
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
            let origin = files[0].clone();
            files.truncate(if is_single || (count > 1 && examples == 1) { examples } else { 0 });
            let class_names =
                if done == 0 { source.stream.class_names().into() } else { Vec::new() };
            let visited = visit(self, Answer { results, data, files, class_names });
            visited.map_err(|it| if wants_labels { it.within(origin.display()) } else { it })?;
            done += examples;
            (self.settings.on_progress)(done, source.stream.progress());
        }
        Ok(())
    }

    fn next(&self, stream: &mut BatchStream) -> Result<Option<Batch>> {
        let batch = stream.next();
        stream.take_notices().iter().for_each(|notice| self.note(notice));
        batch.transpose()
    }

    /// The features of a batch as they are read, for the source's input and those after it.
    fn unfitted(&self, source: &Opened, Batch { data, files, .. }: &Batch) -> Result<Vec<Given>> {
        let (count, most) = (data.features.len(), source.demands.entries.len());
        if count > most {
            bail!(Shape, "{}: has features for {count} inputs, not for {most}", files[0].display());
        }
        let is_flat = source.is_of(Content::Pictures)
            && source.form.image.is_none()
            && !source.form.shapes.is_empty();
        let given = |(place, values): (usize, &NdArray)| {
            let values =
                if is_flat { values.reshape([values.shape()[0], INFER])? } else { values.clone() };
            let mask = data.features_masks.get(place).cloned().flatten();
            Ok(Given { input: source.input + place, values, mask, origin: Some(files[0].clone()) })
        };
        data.features.iter().enumerate().map(given).collect()
    }

    fn given(&self, source: &Opened, batch: &Batch) -> Result<Vec<Given>> {
        let mut given = self.unfitted(source, batch)?;
        self.fit(&mut given).map(|()| given)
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
                if width != own && source.form.fitted(shape).is_none() =>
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

/// The picture that fills a row of `len`: one of this `size`, or else a square one.
fn flat_image(len: usize, size: Option<[usize; 2]>, layout: Channels) -> Option<Image> {
    [1, 3].into_iter().find_map(|channels: usize| {
        let sides = size.unwrap_or([(len / channels).isqrt(); 2]);
        let fills = sides[0].checked_mul(sides[1])?.checked_mul(channels)? == len;
        fills.then(|| Image {
            layout,
            channels: Some(channels),
            sides: Some(sides.map(|it| (it, it..=it))),
        })
    })
}

fn as_data(given: Vec<Given>) -> MultiDataSet {
    let (features, masks) = given.into_iter().map(|it| (it.values, it.mask)).unzip();
    let mut data = MultiDataSet::new(features, Vec::new());
    data.features_masks = masks;
    data
}
