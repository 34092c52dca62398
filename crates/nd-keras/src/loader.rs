//! Reading a model from any of Keras's files.

use std::fs::{self, File};
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use nd_core::{Error, Result, bail};
use nd_io::Limits;
use nd_io::zip::Archive;
use serde_json::Value as Json;

use crate::Model;
use crate::config::{Layer, json};
use crate::release::Release;
use crate::weights::{self, Store};

const CONFIG: &str = "config.json";
const METADATA: &str = "metadata.json";
const WEIGHTS: &str = "model.weights.h5";

/// The architectures of Keras 3 state no version. This stands in where all releases agree.
const USUAL_KERAS_3: &str = "3.15";

/// Loads models with options.
///
/// ```
/// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/keras"))?;
/// let model = nd_keras::Loader::new().weights("flowers.weights.h5").load("flowers.json")?;
/// assert_eq!(model.outputs(), ["species"]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Loader {
    weights: Option<PathBuf>,
    keras_version: Option<String>,
    limits: Limits,
}

/// What one file has.
#[derive(Default)]
struct Contents {
    architecture: Option<Vec<u8>>,
    version: Option<String>,
    store: Option<Store>,
    bytes: usize,
}

/// Whether a file that starts so is what `to_json` writes.
pub fn is_architecture(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(head);
    head.trim_start_matches('\u{feff}').trim_start().starts_with('{')
        && ["\"class_name\"", "\"config\""].iter().all(|key| head.contains(key))
}

/// Whether a zip with entries of these names is a `.keras` file.
pub fn is_archive<'a>(names: impl Iterator<Item = &'a str>) -> bool {
    names.filter(|name| [CONFIG, METADATA, WEIGHTS].contains(name)).count() == 3
}

impl Loader {
    /// The options of [`Model::load`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the weights from this file: one of `save_weights`, or another whole model.
    #[doc(alias("load_weights", "importKerasModelAndWeights"))]
    pub fn weights(self, path: impl Into<PathBuf>) -> Self {
        Self { weights: Some(path.into()), ..self }
    }

    /// The version of Keras that saved the model, such as `3.16`. A JSON architecture of Keras 3
    /// states none, and needs this if the releases give different results for it.
    pub fn saved_by(self, version: impl Into<String>) -> Self {
        Self { keras_version: Some(version.into()), ..self }
    }

    /// Replaces the default limits. `header_bytes` bounds the architecture.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Loads a file. It fails as [`Model::load`] does.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Model> {
        let model = File::open(&path).map_err(Error::from).and_then(|file| self.read(file));
        model.map_err(|error| error.within(path.as_ref().display()))
    }

    /// As [`load`](Self::load), for all of a stream.
    pub fn read(&self, mut reader: impl Read) -> Result<Model> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes)?;
        let Contents { architecture, mut version, mut store, mut bytes } = self.contents(bytes)?;
        let Some(architecture) = architecture else {
            bail!(
                Format,
                "it has no architecture; if it has weights, load their model's JSON with it"
            );
        };
        self.check_architecture(architecture.len() as u64)?;
        let json = json::parse(&architecture)?;
        version = version.or(json["keras_version"].as_str().map(String::from));
        if let Some(given) = &self.keras_version {
            let likely = Release::parse(version.as_deref().unwrap_or(likely_version(&json)))?;
            let wanted = Release::parse(given)?;
            match &version {
                Some(own) if likely.version != wanted.version => {
                    bail!(Value, "it was saved by Keras {own}, not by {given}")
                }
                None if likely.major() != wanted.major() => {
                    bail!(Value, "it was saved by Keras {}, not by {given}", likely.major())
                }
                _ => _ = version.get_or_insert_with(|| given.clone()),
            }
        }
        let in_weights =
            |error: Error| self.weights.iter().fold(error, |it, path| it.within(path.display()));
        if let Some(path) = &self.weights {
            let apart = fs::read(path).map_err(Error::from).and_then(|it| self.contents(it));
            let apart = apart.map_err(in_weights)?;
            (version, store, bytes) = (version.or(apart.version), apart.store, bytes + apart.bytes);
            if store.is_none() {
                bail!(Format, "{}: this is an architecture, and has no weights", path.display());
            }
        }

        let mut release = Release::parse(version.as_deref().unwrap_or(likely_version(&json)))?;
        let mut root = Layer::parse(json, release)?;
        if root.wiring.is_none() {
            bail!(
                Unsupported,
                "the model is of the class {:?}, whose code is not in the file; only Sequential \
                 and functional models run",
                root.class
            );
        }
        if let Some(store) = &mut store {
            store.assign(&mut root, &mut release, self.weights.is_some()).map_err(in_weights)?;
        }
        let sizes = [architecture.len(), bytes];
        let has_weights = store.is_some() || !weights::has_any(&root, release);
        Model::new(root, release, version, has_weights, sizes)
    }

    fn contents(&self, file: Vec<u8>) -> Result<Contents> {
        let bytes = file.len();
        if is_architecture(&file[..bytes.min(4096)]) {
            return Ok(Contents { architecture: Some(file), bytes, ..Contents::default() });
        } else if !file.starts_with(b"PK") {
            let store = Store::new(file, self.limits)?;
            let architecture = store.text("model_config").map(String::into_bytes);
            let version = store.text("keras_version");
            return Ok(Contents { architecture, version, store: Some(store), bytes });
        }
        let mut zip = Archive::new(Cursor::new(file))?.limits(self.limits);
        let mut text = |name| {
            self.check_architecture(zip.size(name).unwrap_or(0))?;
            zip.bytes(name)
        };
        let (architecture, metadata) = (Some(text(CONFIG)?), text(METADATA)?);
        let metadata = json::parse(&metadata).map_err(|error| error.within(METADATA))?;
        let version = metadata["keras_version"].as_str().map(String::from);
        let store =
            Store::new(zip.bytes(WEIGHTS)?, self.limits).map_err(|it| it.within(WEIGHTS))?;
        Ok(Contents { architecture, version, store: Some(store), bytes })
    }

    fn check_architecture(&self, bytes: u64) -> Result<()> {
        let limit = self.limits.header_bytes;
        if bytes > limit as u64 {
            bail!(Limit, "an architecture of {bytes} bytes is above the limit of {limit}");
        }
        Ok(())
    }
}

/// For a file that states none.
fn likely_version(json: &Json) -> &'static str {
    fn has(json: &Json, keys: &[&str]) -> bool {
        keys.iter().any(|key| json.get(key).is_some())
            || json::children(json).any(|it| has(it, keys))
    }
    match json {
        _ if has(json, &["init", "border_mode", "input_dtype"]) => "1.2",
        _ if has(json, &["batch_shape"]) => USUAL_KERAS_3,
        _ if has(json, &["batch_input_shape"]) || !has(json, &["module"]) => "2.15",
        _ => USUAL_KERAS_3,
    }
}
