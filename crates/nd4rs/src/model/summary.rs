//! What a file holds. Text and graphs are read whole for that, but of all else only the headers.

#[cfg(feature = "dl4j")]
use nd_dl4j::config::{Config, Shapes};
#[cfg(feature = "tensorflow")]
use nd_graph::tensorflow::Description;
#[cfg(feature = "tensorflow")]
use nd_graph::tensorflow::events::{Events, Series};
use nd_io::{Format, Info, Reader};

use super::{AnyFile, AnyModel, ModelFormat, TensorInfo};
use crate::{DType, Error, Result};

/// Text has no header, so its shape costs a pass over all of it. A larger text is only named.
const MOST_PARSED_BYTES: u64 = 32 << 20;

/// What [`AnyFile::summary`] finds. It prints as one line, in which names come from the file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The format of the file.
    pub format: Format,
    /// The format of its model, if it has one.
    pub model_format: Option<ModelFormat>,
    /// Its arrays and other entries. A TensorFlow graph, an event file, a Keras architecture and a
    /// large text have no list.
    pub info: Option<Info>,
    /// The name of each input of a model, and what is known of it.
    pub inputs: Vec<(String, TensorInfo)>,
    /// The same for its outputs.
    pub outputs: Vec<(String, TensorInfo)>,
    /// What keeps a model from loading, although the file's entries could be listed.
    pub fault: Option<String>,
    /// The layers of a DL4J model, and their shapes.
    #[cfg(feature = "dl4j")]
    pub network: Option<(Config, Shapes)>,
    /// The [kind](nd_io::normalizer::HostNormalizer::kind) of a DL4J model's normalizer. It is `UNKNOWN`
    /// for one that cannot be read.
    pub normalizer: Option<&'static str>,
    /// The names of the classes of a data set or a DL4J model, if it was saved with them.
    pub label_names: Vec<String>,
    /// A Keras model, or a TensorFlow or SameDiff graph, which has to be read whole.
    pub graph: Option<AnyModel>,
    /// The operations of a TensorFlow graph.
    #[cfg(feature = "tensorflow")]
    pub operations: Option<Description>,
    /// The series of an event file.
    #[cfg(feature = "tensorflow")]
    pub series: Vec<Series>,
}

impl AnyFile {
    /// What the file holds. Text of over 32 MiB is only named, since its shape needs all of it parsed.
    ///
    /// ```
    /// use nd4rs::data::files_below;
    /// use nd4rs::model::Options;
    ///
    /// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures"))?;
    /// for (path, found) in files_below("autoencoder".as_ref()) {
    ///     match found.and_then(|()| Options::new().open(&path)?.summary()) {
    ///         Ok(summary) => println!("{}: {}, {summary}", path.display(), summary.kind()),
    ///         Err(error) => println!("{error}"),
    ///     }
    /// }
    /// # if !cfg!(feature = "dl4j") { return Ok(()) }
    /// let summary = Options::new().open("autoencoder/model.zip")?.summary()?;
    /// assert_eq!(summary.outputs[0].1.to_string(), "f32 [?, 3]");
    /// # Ok::<(), nd4rs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it is of no known format, or its headers are damaged or past the limits.
    pub fn summary(&mut self) -> Result<Summary> {
        self.summary_with(false, Ok)
    }

    /// As [`summary`](Self::summary), with a reader that `prepare` has set up.
    #[doc(hidden)]
    pub fn summary_with<'a>(
        &mut self,
        parses_any_text: bool,
        prepare: impl FnOnce(Reader<'a>) -> Result<Reader<'a>>,
    ) -> Result<Summary> {
        let is_large = !parses_any_text && self.size().is_some_and(|it| it > MOST_PARSED_BYTES);
        let (format, info) = match self.model_format() {
            Some(ModelFormat::TensorFlow) => (Format::TensorFlow, None),
            Some(ModelFormat::Events) => (Format::Events, None),
            Some(ModelFormat::Keras) if self.read(|mut it| it.detect())? == Format::Json => {
                (Format::Json, None)
            }
            _ => {
                let found = self.read(|reader| {
                    let mut reader = prepare(reader)?;
                    match reader.detect()? {
                        format if is_large && is_text(format) => Ok((format, None)),
                        _ => reader.info().map(|info| (info.format, Some(info))),
                    }
                });
                found.or_else(|error| {
                    Ok::<_, Error>((Format::Csv, Some(self.table_with_words().ok_or(error)?)))
                })?
            }
        };
        self.summarise(format, info)
    }

    /// A table that has columns of numbers and columns of words, as examples with their labels do.
    fn table_with_words(&mut self) -> Option<Info> {
        self.size().filter(|&size| size <= MOST_PARSED_BYTES)?;
        let read = |mut reader: Reader| match reader.detect()? {
            Format::Csv => reader.text_dtype(DType::Utf8).all_with_info().map(Some),
            _ => Ok(None),
        };
        let (arrays, mut info) = self.read(read).ok()??;
        let (width, cells) = (arrays[0].1.shape()[1], Vec::from_iter(arrays[0].1.strings().ok()?));
        let is_word = |cell: &str| cell.trim().replace(',', ".").parse::<f64>().is_err();
        let below = |column: usize| cells[column..].iter().step_by(width).skip(1);
        let (words, numbers): (Vec<_>, Vec<_>) =
            (0..width).partition(|&it| below(it).all(|cell| is_word(cell)));
        if is_word(cells[*numbers.first().filter(|_| !words.is_empty())?]) {
            info.column_names = cells[..width].iter().map(|name| name.trim().into()).collect();
            info.arrays[0].shape[0] -= 1;
        }
        info.notices
            .push(format!("the columns {words:?} hold words, so the table loads only as strings"));
        Some(info)
    }

    fn summarise(&mut self, mut format: Format, mut info: Option<Info>) -> Result<Summary> {
        // Its reader sees the zip that it is made into.
        if let (Some(own @ Format::Configuration), Some(info)) = (self.content, &mut info) {
            (format, info.format) = (own, own);
            info.others.clear();
        }
        let mut summary = Summary {
            format,
            label_names: info.as_ref().map(|info| info.label_names.clone()).unwrap_or_default(),
            model_format: self.model_format(),
            info,
            inputs: Vec::new(),
            outputs: Vec::new(),
            fault: None,
            #[cfg(feature = "dl4j")]
            network: None,
            normalizer: None,
            graph: None,
            #[cfg(feature = "tensorflow")]
            operations: None,
            #[cfg(feature = "tensorflow")]
            series: Vec::new(),
        };
        match summary.model_format {
            #[cfg(feature = "dl4j")]
            Some(ModelFormat::Dl4j) => match self.zip() {
                Ok(zip) => summary.add_network(zip),
                Err(error) => summary.fault = Some(error.to_string()),
            },
            #[cfg(feature = "tensorflow")]
            Some(ModelFormat::Events) => summary.series = self.events(Events::series)?,
            Some(ModelFormat::TensorFlow) => {
                let model = self.model()?;
                #[cfg(feature = "tensorflow")]
                self.naming(|_| summary.add_operations(&model))?;
                summary.graph = Some(model);
            }
            // The arrays of a graph that cannot be read are still worth listing.
            Some(ModelFormat::SameDiff) => match self.model() {
                Ok(model) => {
                    (summary.inputs, summary.outputs) = (model.inputs(), model.outputs());
                    summary.graph = Some(model);
                }
                Err(error) => summary.fault = Some(error.to_string()),
            },
            #[cfg(feature = "keras")]
            Some(ModelFormat::Keras) => match self.model() {
                Ok(model) => summary.add_keras(model),
                // Whoever shows a fault names the file.
                Err(error) => {
                    let (text, name) =
                        (error.to_string(), self.name.as_deref().unwrap_or_default());
                    summary.fault =
                        Some(text.strip_prefix(&format!("{name}: ")).unwrap_or(&text).into());
                }
            },
            _ => {}
        }
        Ok(summary)
    }
}

fn is_text(format: Format) -> bool {
    use Format::*;
    matches!(format, Base64 | Txt | Csv | Tsv | Json | JsonBase64 | JsonVector | JsonRow)
        // Like text, these have no header that tells their shape for certain.
        || matches!(format, WordText | WordBinary | WordJson)
}

impl Summary {
    /// What the file is, in a few words: `DL4J model`, `NumPy array`.
    pub fn kind(&self) -> &'static str {
        match self.model_format {
            Some(ModelFormat::Dl4j) if self.format != Format::Configuration => "DL4J model",
            Some(ModelFormat::Keras) => "Keras model",
            _ => self.format.description(),
        }
    }

    /// Unlike [`AnyModel::outputs`], this packs no weights.
    #[cfg(feature = "keras")]
    fn add_keras(&mut self, model: AnyModel) {
        let Some(keras) = model.as_keras() else { return };
        let known = |name: &String| (name.clone(), keras.tensor(name).cloned().unwrap_or_default());
        [self.inputs, self.outputs] = [model.input_names(), model.output_names()]
            .map(|names| names.iter().map(known).collect());
        self.fault = keras.fault().map(String::from);
        self.graph = Some(model);
    }

    #[cfg(feature = "dl4j")]
    fn add_network(&mut self, zip: &mut nd_dl4j::source::ModelZip) {
        use nd_dl4j::source::COEFFICIENTS;

        self.normalizer = zip.normalizer_kind();
        let config = match zip.config() {
            Ok(config) => config,
            Err(error) => return self.fault = Some(error.to_string()),
        };
        // Java objects may hold other networks too.
        let is_java = self.format == Format::JavaObject;
        let mut arrays = self.info.iter().flat_map(|info| &info.arrays).filter(|_| !is_java);
        let stored = arrays.find(|it| it.name.rsplit(['/', '\\']).next() == Some(COEFFICIENTS));
        let counts =
            config.parameter_count().zip(stored.map(|it| it.shape.iter().product::<usize>()));
        self.fault =
            counts.filter(|(needed, present)| needed != present).map(|(needed, present)| {
                format!("the layers have {needed} parameters, but {COEFFICIENTS} has {present}")
            });
        let dtype = match is_java {
            true => zip.coefficients().ok().map(|flat| flat.dtype()),
            false => stored.map(|it| it.dtype),
        };
        let dtype = dtype.filter(|it| it.is_float());
        let shapes = config.shapes(dtype.unwrap_or(DType::F32));
        self.inputs = super::named(&config.inputs, shapes.inputs.clone());
        self.outputs = super::named(&config.outputs, shapes.outputs.clone());
        // Of a model within a second zip, no header has been seen.
        if dtype.is_none() {
            self.inputs.iter_mut().chain(&mut self.outputs).for_each(|(_, info)| info.dtype = None);
        }
        if let [only] = &config.outputs[..]
            && let Some(node) = config.node(only)
        {
            let layer = node.layer.innermost();
            self.label_names =
                zip.lists().class_names(layer.output_size.max(2)).unwrap_or_default().into();
        }
        self.network = Some((config, shapes));
    }

    /// Unlike [`AnyModel::outputs`], this packs no weights and gets past ops that cannot run.
    #[cfg(feature = "tensorflow")]
    fn add_operations(&mut self, model: &AnyModel) -> Result<()> {
        self.operations = model.as_tensorflow().map(|graph| graph.describe()).transpose()?;
        let known = |name: &String| {
            let info = self.operations.as_ref().and_then(|operations| operations.tensor(name));
            (name.clone(), info.cloned().unwrap_or_default())
        };
        [self.inputs, self.outputs] = [model.input_names(), model.output_names()]
            .map(|names| names.iter().map(known).collect());
        Ok(())
    }
}
