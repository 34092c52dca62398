//! A file that has been recognised, and reading it as what it is.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, mem};

use nd_core::{bail, error};
#[cfg(feature = "dl4j")]
use nd_dl4j::source::ModelZip;
#[cfg(feature = "tensorflow")]
use nd_graph::tensorflow::{self, events::Events};
use nd_io::{Format, Reader};

#[cfg(any(feature = "samediff", feature = "tensorflow"))]
use super::AnyGraph;
use super::text::Seekable;
use super::{AnyModel, Arrays, Loaded, Options, within};
use crate::Result;

/// A kind of file that holds a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ModelFormat {
    /// A zip of DL4J's `ModelSerializer`, a configuration, or a network that Java serialized. It needs
    /// the feature `dl4j`.
    Dl4j,
    /// A frozen TensorFlow graph. It needs the feature `tensorflow`.
    TensorFlow,
    /// TensorBoard's events, whose model is the last graph. They need the feature `tensorflow`.
    Events,
    /// A SameDiff graph. It needs the feature `samediff`.
    SameDiff,
    /// An `.h5` or `.keras` file with a model, or a JSON architecture. It needs the feature `keras`.
    Keras,
}

/// An open file that holds a model, events or arrays. It comes from [`Options`].
pub struct AnyFile {
    pub(super) data: Data,
    pub(super) name: Option<Arc<str>>,
    pub(super) format: Option<ModelFormat>,
    /// What its first bytes say that it is.
    pub(super) content: Option<Format>,
    /// It is a Java object stream that has a network, perhaps among other arrays.
    #[doc(hidden)]
    pub has_network: bool,
    pub(super) options: Options,
    pub(super) notices: Vec<String>,
    #[cfg(feature = "dl4j")]
    zip: Option<ModelZip>,
}

pub(super) enum Data {
    File(PathBuf, File),
    Bytes(Arc<[u8]>),
    Stream(Box<dyn Read + Send>),
}

impl AnyFile {
    pub(super) fn new(data: Data, name: Option<Arc<str>>, options: &Options) -> Result<Self> {
        let mut file = Self {
            data,
            name,
            format: None,
            content: None,
            has_network: false,
            options: options.clone(),
            notices: Vec::new(),
            #[cfg(feature = "dl4j")]
            zip: None,
        };
        file.naming(Self::recognise)?;
        Ok(file)
    }

    /// The format of its model. `None` if it holds only arrays, or is of no known format.
    pub fn model_format(&self) -> Option<ModelFormat> {
        self.format
    }

    /// Loads its model. It fails as [`AnyModel::load`] does.
    pub fn model(&mut self) -> Result<AnyModel> {
        let first = self.notices.len();
        #[cfg(feature = "keras")]
        if self.format.is_none() && self.content_is_hdf5() {
            // A damaged file may well have had a model.
            self.read(super::keras::has_config)?;
            let error = error!(
                Format,
                "this HDF5 file has no model; if it holds weights of Keras, open their JSON architecture and give this file with the option weights"
            );
            return Err(within(error, &self.name));
        }
        let (loaded, format) = match self.format {
            Some(format) => (self.naming(|file| file.loaded(format))?, format),
            // DL4J's loader can say what a zip lacks, and takes a model without parameters.
            None if cfg!(feature = "dl4j") && !matches!(self.data, Data::Stream(_)) => {
                let loaded = self.naming(|file| file.loaded(ModelFormat::Dl4j));
                (loaded.map_err(|error| self.foreign().unwrap_or(error))?, ModelFormat::Dl4j)
            }
            None => {
                let format = self.read(|reader| reader.without_gzip().detect())?;
                let error = error!(Format, "this is no model; its format is {format}");
                return Err(within(error, &self.name));
            }
        };
        let (name, notices) = (self.name.clone(), self.notices[first..].into());
        Ok(AnyModel { loaded, format, name, notices })
    }

    /// Takes the file into memory, so that its model no longer needs it, and gives the bytes. For a
    /// DL4J configuration and its parameters, or a network that Java serialized, those are a zip.
    #[doc(hidden)]
    pub fn keep_in_memory(&mut self) -> Result<Arc<[u8]>> {
        self.naming(|file| {
            if let Data::File(..) = file.data {
                let mut bytes = Vec::new();
                file.stream()?.read_to_end(&mut bytes)?;
                file.data = Data::Bytes(bytes.into());
                #[cfg(feature = "dl4j")]
                file.zip.take();
            }
            #[cfg(feature = "dl4j")]
            if file.format == Some(ModelFormat::Dl4j) {
                return Ok(file.zip()?.bytes().expect("it was opened on bytes"));
            }
            Ok(if let Data::Bytes(bytes) = &file.data { bytes.clone() } else { [].into() })
        })
    }

    /// Its DL4J model, ready to be changed and trained. A configuration alone gets new weights.
    ///
    /// # Errors
    /// As [`model`](Self::model), [`Draft::from_saved`](nd_dl4j::Draft::from_saved) and
    /// [`Draft::from_config`](nd_dl4j::Draft::from_config). Also if it is a graph of another format.
    #[cfg(feature = "dl4j")]
    pub fn draft(&mut self) -> Result<nd_dl4j::Draft> {
        let is_dl4j =
            self.format == Some(ModelFormat::Dl4j) || self.content == Some(Format::Configuration);
        if !is_dl4j && self.model()?.as_dl4j().is_none() {
            return Err(within(
                error!(Unsupported, "only a DL4J model can be changed or trained"),
                &self.name,
            ));
        }
        let draft = self.naming(|file| file.zip()?.draft())?;
        self.notices.extend_from_slice(draft.notices());
        Ok(draft)
    }

    fn loaded(&mut self, format: ModelFormat) -> Result<Loaded> {
        match format {
            #[cfg(feature = "dl4j")]
            ModelFormat::Dl4j => {
                let saved = self.zip()?.saved(None)?;
                self.notices.extend_from_slice(saved.notices());
                nd_dl4j::Model::new(saved).map(Loaded::Dl4j)
            }
            #[cfg(feature = "tensorflow")]
            ModelFormat::TensorFlow => {
                Ok(AnyGraph::TensorFlow(tensorflow::Graph::read(self.stream()?)?).into())
            }
            #[cfg(feature = "tensorflow")]
            ModelFormat::Events => {
                Ok(AnyGraph::TensorFlow(self.with_events(Events::last_graph)?).into())
            }
            #[cfg(feature = "samediff")]
            ModelFormat::SameDiff => {
                Ok(AnyGraph::SameDiff(nd_graph::samediff::Graph::read(self.stream()?)?).into())
            }
            #[cfg(feature = "keras")]
            ModelFormat::Keras => self.load_keras(),
            #[allow(unreachable_patterns)]
            _ => Err(missing_feature(format)),
        }
    }

    /// Calls `read` with a reader of its arrays.
    #[doc(hidden)]
    pub fn read<'a, T>(&mut self, read: impl FnOnce(Reader<'a>) -> Result<T>) -> Result<T> {
        #[cfg(feature = "dl4j")]
        if self.content == Some(Format::Configuration)
            && let Some(zip) = self.naming(|file| Ok(file.zip()?.bytes()))?
        {
            let reader = Reader::new(Cursor::new(zip)).limits(self.limits());
            return read(reader).map_err(|error| within(error, &self.name));
        }
        let (reader, name) = match &self.data {
            // This reader names the file itself, and reads large arrays on several threads.
            Data::File(path, _) => (Reader::open(path)?, None),
            _ => (Reader::new(self.stream()?), self.name.clone()),
        };
        let reader = self.options.limits.into_iter().fold(reader, Reader::limits);
        let reader = self.options.format.into_iter().fold(reader, Reader::format);
        read(reader).map_err(|error| within(error, &name))
    }

    /// The arrays that a reader does not give, or only that named `entry`: the
    /// constants of a TensorFlow graph, the series of an event file, or one parameter or entry of a
    /// DL4J model. `None` means that they are for a reader.
    ///
    /// # Errors
    /// If the file is damaged, or has no such array.
    #[doc(hidden)]
    pub fn model_arrays(&mut self, entry: Option<&str>) -> Result<Option<Arrays>> {
        self.naming(|file| {
            let arrays: Result<Arrays> = match (file.format, entry) {
                #[cfg(feature = "dl4j")]
                (Some(ModelFormat::Dl4j), Some(name)) => {
                    return Ok(file.zip()?.array(name)?.map(|array| vec![(name.into(), array)]));
                }
                (
                    None | Some(ModelFormat::Dl4j | ModelFormat::Keras | ModelFormat::SameDiff),
                    _,
                ) => return Ok(None),
                #[cfg(feature = "tensorflow")]
                (Some(ModelFormat::Events), _) => file.with_events(Events::arrays),
                #[cfg(feature = "tensorflow")]
                _ => tensorflow::Graph::read(file.stream()?)?.constants(),
                #[cfg(not(feature = "tensorflow"))]
                (Some(format), _) => Err(missing_feature(format)),
            };
            let mut arrays = arrays?;
            if let Some(entry) = entry {
                arrays.retain(|(name, _)| name == entry);
                if arrays.is_empty() {
                    bail!(NotFound, "has no array {entry:?}");
                }
            }
            Ok(Some(arrays))
        })
    }

    /// Calls `read` with its events.
    #[cfg(feature = "tensorflow")]
    #[doc(hidden)]
    pub fn events<T>(
        &mut self,
        read: impl FnOnce(&mut Events<Box<dyn Read + Send>>) -> Result<T>,
    ) -> Result<T> {
        self.naming(|file| file.with_events(read))
    }

    /// What reading has skipped or assumed since the last call, one sentence each.
    pub fn take_notices(&mut self) -> Vec<String> {
        #[cfg(feature = "dl4j")]
        self.notices.extend(self.zip.iter_mut().flat_map(|zip| zip.notices.drain(..)));
        mem::take(&mut self.notices)
    }

    /// Its zip, which is opened only once.
    #[cfg(feature = "dl4j")]
    #[doc(hidden)]
    pub fn zip(&mut self) -> Result<&mut ModelZip> {
        let zip = match (self.zip.take(), &self.data) {
            (Some(zip), _) => zip,
            (_, Data::File(path, file)) => {
                ModelZip::in_file(path, file.try_clone()?, self.loader())?
            }
            (_, Data::Bytes(bytes)) => ModelZip::in_bytes(bytes.clone(), self.loader())?,
            (_, Data::Stream(_)) => bail!(Format, "this is no zip"),
        };
        Ok(self.zip.insert(zip))
    }

    #[cfg(feature = "dl4j")]
    pub(super) fn loader(&self) -> nd_dl4j::Loader {
        let Options { weights, limits, .. } = &self.options;
        let loader = weights.iter().fold(self.options.dl4j_loader(), nd_dl4j::Loader::weights);
        limits.iter().copied().fold(loader, nd_dl4j::Loader::limits)
    }

    #[cfg(feature = "tensorflow")]
    fn with_events<T>(
        &mut self,
        read: impl FnOnce(&mut Events<Box<dyn Read + Send>>) -> Result<T>,
    ) -> Result<T> {
        let mut events = Events::new(self.stream()?);
        let result = read(&mut events);
        self.notices.extend(events.notice().map(String::from));
        result
    }

    /// The bytes from the start. A stream has them only once.
    pub(super) fn stream(&mut self) -> Result<Box<dyn Read + Send>> {
        Ok(match &mut self.data {
            Data::File(_, file) => {
                file.rewind()?;
                Box::new(BufReader::new(file.try_clone()?))
            }
            Data::Bytes(bytes) => Box::new(Cursor::new(bytes.clone())),
            Data::Stream(stream) => mem::replace(stream, Box::new(io::empty())),
        })
    }

    /// As [`stream`](Self::stream), if they can be read in any order.
    pub(super) fn seekable(&self) -> Result<Option<Box<dyn Seekable>>> {
        Ok(match &self.data {
            // A clone would share its position with the model's open zip.
            Data::File(path, _) => Some(Box::new(BufReader::new(File::open(path)?))),
            Data::Bytes(bytes) => Some(Box::new(Cursor::new(bytes.clone()))),
            Data::Stream(_) => None,
        })
    }

    /// The length of a file on the disk.
    pub(super) fn size(&self) -> Option<u64> {
        let Data::File(_, file) = &self.data else { return None };
        Some(file.metadata().ok()?.len())
    }

    pub(super) fn limits(&self) -> nd_io::Limits {
        self.options.limits.unwrap_or_default()
    }

    /// Puts the file's name in front of an error of `job`.
    pub(super) fn naming<T>(&mut self, job: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        job(self).map_err(|error| within(error, &self.name))
    }
}

impl fmt::Debug for AnyFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("AnyFile");
        fields.field("name", &self.name).field("format", &self.format).finish_non_exhaustive()
    }
}

fn missing_feature(format: ModelFormat) -> crate::Error {
    let (what, feature) = match format {
        ModelFormat::Dl4j => ("a DL4J model", "dl4j"),
        ModelFormat::TensorFlow => ("a TensorFlow graph", "tensorflow"),
        ModelFormat::Events => ("an event file", "tensorflow"),
        ModelFormat::SameDiff => ("a SameDiff graph", "samediff"),
        ModelFormat::Keras => ("a Keras model", "keras"),
    };
    error!(Unsupported, "this is {what}, which needs the feature {feature}")
}
