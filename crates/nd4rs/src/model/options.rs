//! The options of opening a file.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nd_io::{Format, Limits};

use super::file::{AnyFile, Data};
use crate::{Error, Result};

/// A file that marks the folder of a model, and what to do with such a folder.
const FOLDERS: [(&str, &str); 2] = [
    ("saved_model.pb", "this is a SavedModel; freeze its graph, or have Keras save it as one file"),
    (
        "model.weights.h5",
        "this is an unzipped Keras model; open its config.json, and give its model.weights.h5 with \
         the option weights",
    ),
];

/// Opens files with options.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/autoencoder/model.zip");
/// # if !cfg!(feature = "dl4j") { return Ok(()) }
/// let mut limits = nd4rs::io::Limits::default();
/// limits.decompressed_bytes = 100 << 20;
/// let model = nd4rs::model::Options::new().limits(limits).open(path)?.model()?;
/// assert_eq!(model.output_names(), ["0"]);
/// # Ok::<(), nd4rs::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(super) format: Option<Format>,
    pub(super) limits: Option<Limits>,
    pub(super) weights: Option<PathBuf>,
    #[cfg(feature = "keras")]
    pub(super) keras_version: Option<String>,
    #[cfg(feature = "dl4j")]
    loader: nd_dl4j::Loader,
    #[cfg(feature = "dl4j")]
    release: Option<nd_dl4j::Release>,
    #[cfg(feature = "dl4j")]
    network: Option<String>,
}

impl Options {
    /// The options of [`AnyModel::load`](super::AnyModel::load).
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a graph, events or arrays as this format, whatever the file looks like.
    pub fn format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// Replaces the default limits on zips and arrays, and those of the DL4J loader.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = Some(limits);
        self
    }

    /// Takes the weights from this file: for a Keras model, which may be only a JSON architecture, or
    /// for a DL4J configuration.
    pub fn weights(mut self, path: impl Into<PathBuf>) -> Self {
        self.weights = Some(path.into());
        self
    }

    /// The release that saved a model, for a file that does not show it: one of DL4J such as `beta7`
    /// or `M1.1`, or one of Keras such as `3.16`.
    ///
    /// # Errors
    /// If it is neither.
    #[cfg(any(feature = "dl4j", feature = "keras"))]
    pub fn saved_by(self, release: &str) -> Result<Self> {
        #[cfg(feature = "keras")]
        if ["1.1", "1.2", "2.", "3."].iter().any(|start| release.starts_with(start)) {
            return Ok(Self { keras_version: Some(release.into()), ..self });
        }
        #[cfg(feature = "dl4j")]
        return Ok(Self { release: Some(release.parse()?), ..self });
        #[cfg(not(feature = "dl4j"))]
        nd_core::bail!(Value, "{release:?} is no release of Keras")
    }

    /// [Which network](nd_dl4j::Loader::network) to take from a Java object that holds several.
    #[cfg(feature = "dl4j")]
    pub fn network(self, path: impl Into<String>) -> Self {
        Self { network: Some(path.into()), ..self }
    }

    /// Loads a DL4J model with this loader. The other options overrule its settings.
    #[cfg(feature = "dl4j")]
    pub fn loader(self, loader: nd_dl4j::Loader) -> Self {
        Self { loader, ..self }
    }

    /// The loader, with the options that only DL4J has.
    #[cfg(feature = "dl4j")]
    pub(super) fn dl4j_loader(&self) -> nd_dl4j::Loader {
        let loader = self.network.iter().fold(self.loader.clone(), nd_dl4j::Loader::network);
        self.release.iter().copied().fold(loader, nd_dl4j::Loader::saved_by)
    }

    /// Opens a file and recognises it. A named pipe is read as [a stream](Self::open_stream).
    ///
    /// # Errors
    /// If it is unreadable. Damage shows only when its content is asked for.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<AnyFile> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        if let Some((_, advice)) = FOLDERS.iter().find(|it| path.join(it.0).is_file()) {
            nd_core::bail!(Unsupported, "{name}: {advice}");
        }
        let file = File::open(path).map_err(|error| Error::from(error).within(&name))?;
        if !file.metadata()?.is_file() {
            return self.open_stream(&name, file);
        }
        AnyFile::new(Data::File(path.into(), file), Some(name.into()), self)
    }

    /// As [`open`](Self::open), for a stream that errors will call `name`. A zip, a graph or events
    /// are read into memory at once. Other arrays stay in the stream, and can be read only once.
    pub fn open_stream(&self, name: &str, stream: impl Read + Send + 'static) -> Result<AnyFile> {
        AnyFile::new(Data::Stream(Box::new(stream)), Some(name.into()), self)
    }

    /// As [`open`](Self::open), for a file in memory.
    pub fn open_bytes(&self, bytes: impl Into<Arc<[u8]>>) -> Result<AnyFile> {
        AnyFile::new(Data::Bytes(bytes.into()), None, self)
    }
}
