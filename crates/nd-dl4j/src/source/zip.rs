//! A model's zip while it is open, and its parts as arrays.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use nd_core::{DType, Result, error};
use nd_io::{Format, Reader};
use nd_ops::NdArray;

use super::{Archive, COEFFICIENTS, CONFIGURATION, NORMALIZER, Origin, is_clutter};
use crate::config::Config;
use crate::{Loader, SavedModel};

type Arrays = Vec<(String, NdArray)>;

/// A zip that is opened once for all that is asked of it. Its errors do not name the file.
pub struct ModelZip {
    pub(crate) source: Origin,
    /// `None` only while its limits are being changed.
    archive: Option<Archive>,
    loader: Loader,
    coefficients: Option<NdArray>,
    /// What [`array`](Self::array) and [`parts`](Self::parts) skipped or assumed.
    pub notices: Vec<String>,
}

/// All that a model's zip holds.
pub struct Parts {
    /// The text of its layers and settings.
    pub configuration: Vec<u8>,
    /// The flat vector of the parameters, as it is stored.
    pub coefficients: NdArray,
    /// By name, or as the flat vector if the layers do not tell how to cut it.
    pub parameters: Arrays,
    /// See [`ModelZip::normalizer`].
    pub normalizer: Arrays,
    /// The updater state, and any other entry that is one array.
    pub arrays: Arrays,
    /// The bytes of the other entries.
    pub others: Vec<(String, Vec<u8>)>,
}

impl ModelZip {
    /// The zip in `file`, which was opened from `path`.
    pub fn in_file(path: &Path, mut file: File, loader: Loader) -> Result<Self> {
        let source = Origin::of(path, &mut file)?;
        Ok(Self::new(source.open_in(file, loader.limits)?, source, loader))
    }

    /// The zip in `bytes`.
    pub fn in_bytes(bytes: Arc<[u8]>, loader: Loader) -> Result<Self> {
        let source = Origin::Bytes(bytes);
        Ok(Self::new(source.open(loader.limits)?, source, loader))
    }

    fn new(archive: Archive, source: Origin, loader: Loader) -> Self {
        Self { source, archive: Some(archive), loader, coefficients: None, notices: Vec::new() }
    }

    pub(crate) fn archive(&mut self) -> &mut Archive {
        self.archive.as_mut().expect("it is always put back")
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.archive.iter().flat_map(Archive::names)
    }

    pub(crate) fn has(&self, entry: &str) -> bool {
        self.names().any(|name| name == entry)
    }

    /// Whether it has both layers and parameters.
    pub fn is_model(&self) -> bool {
        self.has(CONFIGURATION) && self.has(COEFFICIENTS)
    }

    /// The layers and their settings. Their text is bounded as a header is.
    pub fn config(&mut self) -> Result<Config> {
        let mut limits = self.loader.limits;
        limits.decompressed_bytes = limits.decompressed_bytes.min(limits.header_bytes as u64);
        self.archive = self.archive.take().map(|archive| archive.limits(limits));
        let text = self.archive().bytes(CONFIGURATION);
        self.archive = self.archive.take().map(|archive| archive.limits(self.loader.limits));
        Config::from_json(text?).map_err(|error| error.within(CONFIGURATION))
    }

    /// The flat vector of the parameters, as it is stored. It is read only once.
    pub fn coefficients(&mut self) -> Result<NdArray> {
        let stored = match self.coefficients.take() {
            Some(stored) => stored,
            None => self.archive().entry(COEFFICIENTS)?.into(),
        };
        Ok(self.coefficients.insert(stored).clone())
    }

    /// The model, cast to `dtype` or else to the loader's.
    pub fn saved(&mut self, dtype: Option<DType>) -> Result<SavedModel> {
        let loader = dtype.into_iter().fold(self.loader.clone(), Loader::dtype);
        SavedModel::read(self, &loader)
    }

    /// The entry or else the parameter of this name. `None` for an entry whose name starts with the
    /// folder that the model was zipped in, which a [`Reader`] finds.
    pub fn array(&mut self, name: &str) -> Result<Option<NdArray>> {
        let is_entry =
            |name: &str| self.names().any(|entry| name.starts_with(entry.trim_end_matches(".npy")));
        Ok(Some(if name.starts_with(NORMALIZER) && is_entry(name) {
            let found = self.normalizer()?.into_iter().find(|(own, _)| own == name);
            found.ok_or_else(|| error!(NotFound, "no array is named {name:?}"))?.1
        } else if is_entry(name) {
            self.archive().entry(name)?.into()
        } else if name.match_indices('/').any(|(at, _)| is_entry(&name[at + 1..])) {
            return Ok(None);
        } else {
            let saved = self.saved(None)?;
            self.notices.extend_from_slice(saved.notices());
            saved.parameter(name)?.clone()
        }))
    }

    /// The normalizer as arrays. One that only Java can read is kept as its bytes.
    pub fn normalizer(&mut self) -> Result<Arrays> {
        if !self.has(NORMALIZER) {
            return Ok(Vec::new());
        }
        let bytes = self.archive().bytes(NORMALIZER)?;
        let saved = Reader::new(&bytes[..]).limits(self.loader.limits).normalizer();
        let Ok(saved) = saved else { return Ok(vec![(NORMALIZER.into(), bytes.into())]) };
        let named = |(name, array)| (format!("{NORMALIZER}/{name}"), NdArray::from(array));
        Ok(saved.to_arrays().into_iter().map(named).collect())
    }

    /// The kind of its normalizer, which is `UNKNOWN` if that cannot be read.
    pub fn normalizer_kind(&mut self) -> Option<&'static str> {
        let bytes = self.has(NORMALIZER).then(|| self.archive().bytes(NORMALIZER))?;
        let read = |bytes: Vec<u8>| Reader::new(&bytes[..]).limits(self.loader.limits).normalizer();
        Some(bytes.and_then(read).map_or("UNKNOWN", |normalizer| normalizer.kind()))
    }

    /// The entries besides the configuration, the parameters and the normalizer.
    pub fn further_entries(&self) -> Vec<String> {
        let is_further = |name: &&str| {
            ![CONFIGURATION, COEFFICIENTS, NORMALIZER].contains(name) && !is_clutter(name)
        };
        self.names().filter(is_further).map(String::from).collect()
    }

    /// Every entry.
    pub fn parts(&mut self) -> Result<Parts> {
        let parameters = match self.saved(None) {
            Ok(saved) => saved.parameters().map(|(name, array)| (name, array.clone())).collect(),
            // The values of a model that cannot be loaded are still worth looking at.
            Err(error) => {
                self.notices.push(error.to_string());
                vec![(COEFFICIENTS.into(), self.coefficients()?)]
            }
        };
        let configuration = self.archive().bytes(CONFIGURATION)?;
        let (coefficients, normalizer) = (self.coefficients()?, self.normalizer()?);
        let (mut arrays, mut others) = (Vec::new(), Vec::new());
        for name in self.further_entries() {
            let bytes = self.archive().bytes(&name)?;
            let array = || Reader::new(&bytes[..]).limits(self.loader.limits).array();
            match Format::detect(&bytes) {
                Ok(Format::Binary | Format::Npy) if let Ok(array) = array() => {
                    arrays.push((name, array.into()));
                }
                _ => others.push((name, bytes)),
            }
        }
        Ok(Parts { configuration, coefficients, parameters, normalizer, arrays, others })
    }
}
