//! The options of loading.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nd_core::{DType, Result, bail};
use nd_io::{Format, Limits};

use crate::custom::Customs;
use crate::source::ModelZip;
use crate::{CustomLayer, Model, Release, SavedModel};

/// Loads models with options.
///
/// ```
/// # use {nd_core::DType, nd_dl4j::Loader};
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/autoencoder/model.zip");
/// let model = Loader::new().saved_by("M2.1".parse()?).dtype(DType::F64).load(path)?;
/// assert_eq!(model.saved().coefficients().dtype(), DType::F64);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
#[doc(alias = "ModelSerializer")]
pub struct Loader {
    pub(crate) saved_by: Option<Release>,
    pub(crate) dtype: Option<DType>,
    pub(crate) limits: Limits,
    pub(crate) customs: Customs,
    pub(crate) parameters: Option<PathBuf>,
    pub(crate) network: Option<String>,
}

impl Loader {
    /// The options of [`Model::load`].
    pub fn new() -> Self {
        Self::default()
    }

    /// The release that saved the file. A few layers have changed the order of their weights, and
    /// loading fails if the file does not show which it has. This also overrules what it does show.
    pub fn saved_by(self, release: Release) -> Self {
        Self { saved_by: Some(release), ..self }
    }

    /// Casts the parameters, and so the outputs, to this float type. Loading fails if one is too
    /// large for it.
    #[doc(alias = "convertDataType")]
    pub fn dtype(self, dtype: DType) -> Self {
        Self { dtype: Some(dtype), ..self }
    }

    /// The file with the flat vector of a model that was saved as two files. What is then loaded is
    /// the other one: the configuration, as `toJson` or `toYaml` wrote it.
    #[doc(alias("params", "setParams"))]
    pub fn weights(self, path: impl Into<PathBuf>) -> Self {
        Self { parameters: Some(path.into()), ..self }
    }

    /// The path of the network to take from a Java object stream that has several, such as `target`
    /// for one whose arrays are listed as `target/coefficients.bin`.
    pub fn network(self, path: impl Into<String>) -> Self {
        Self { network: Some(path.into()), ..self }
    }

    /// Fails if an option would be ignored for a file of this format.
    #[doc(hidden)]
    pub fn check_applies(&self, format: Option<Format>) -> Result<()> {
        if self.parameters.is_some() && format != Some(Format::Configuration) {
            bail!(Value, "this is no DL4J configuration, so it takes no file of weights");
        }
        if self.network.is_some() && format != Some(Format::JavaObject) {
            bail!(Value, "this is no Java object stream, so there is no network to choose");
        }
        Ok(())
    }

    /// Replaces the default limits. `header_bytes` bounds `configuration.json`.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Supplies the layers of a Java class, whose package may be left out.
    pub fn custom_layer(mut self, class: &str, layer: impl CustomLayer + 'static) -> Self {
        self.customs.0.insert(class.into(), Arc::new(layer));
        self
    }

    /// As [`Model::load`].
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Model> {
        let path = path.as_ref();
        Model::new(self.load_saved(path)?).map_err(|error| error.within(path.display()))
    }

    /// Reads a file without making it ready to run, so that its layers may be unknown.
    ///
    /// # Errors
    /// If it is unreadable or damaged, or its parameters do not fit its layers.
    pub fn load_saved(&self, path: impl AsRef<Path>) -> Result<SavedModel> {
        let path = path.as_ref();
        let load = || ModelZip::in_file(path, File::open(path)?, self.clone())?.saved(None);
        load().map_err(|error| error.within(path.display()))
    }

    /// As [`load_saved`](Self::load_saved), for a file in memory. [`Model::new`] makes it ready to run.
    pub fn saved_from_bytes(&self, zip: impl Into<Arc<[u8]>>) -> Result<SavedModel> {
        ModelZip::in_bytes(zip.into(), self.clone())?.saved(None)
    }
}
