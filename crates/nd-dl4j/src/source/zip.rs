//! A model's zip while it is open, and its parts as arrays.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::sync::Arc;

use nd_core::{DType, Result, error};
use nd_io::normalizer::HostNormalizer;
use nd_io::{Format, Limits, Reader};
use nd_ops::NdArray;

use super::serialized::LeftOut;
use super::{
    Archive, COEFFICIENTS, CONFIGURATION, NORMALIZER, OBJECTS, Origin, PICTURES, PREPROCESSOR,
    is_clutter, pair, serialized,
};
use crate::config::Config;
use crate::{Draft, Loader, SavedModel};

/// A large object is no list of names, so no more bytes of objects are inflated to find those.
const LISTS_BYTES: u64 = 16 << 20;
/// This lets a list have a million names.
const LISTS_ENTRIES: usize = 1 << 14;

type Arrays = Vec<(String, NdArray)>;

/// A zip that is opened once for all that is asked of it. Its errors do not name the file.
pub struct ModelZip {
    pub(crate) source: Origin,
    /// That of the file, which may have been made into a zip.
    pub(crate) format: Option<Format>,
    /// What else the file holds.
    pub left_out: LeftOut,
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
    /// See [`ModelZip::objects`].
    pub objects: Arrays,
    /// The updater state, and any other entry that is one array.
    pub arrays: Arrays,
    /// The bytes of the other entries.
    pub others: Vec<(String, Vec<u8>)>,
}

impl ModelZip {
    /// The model in `file`, which was opened from `path`.
    pub fn in_file(path: &Path, mut file: File, loader: Loader) -> Result<Self> {
        Self::new(Origin::of(path, &mut file)?, Some(file), loader)
    }

    /// The model in `bytes`.
    pub fn in_bytes(bytes: Arc<[u8]>, loader: Loader) -> Result<Self> {
        Self::new(Origin::Bytes(bytes), None, loader)
    }

    fn new(mut source: Origin, file: Option<File>, loader: Loader) -> Result<Self> {
        let mut stream = source.stream(file)?;
        let mut head = Vec::new();
        stream.by_ref().take(4096).read_to_end(&mut head)?;
        stream.rewind()?;
        let format = nd_io::java::model_content(&head);
        loader.check_applies(format)?;
        let (entries, left_out) = match format {
            Some(Format::Configuration) => {
                (Some(pair::entries(&mut stream, &loader)?), LeftOut::default())
            }
            Some(Format::JavaObject) => {
                serialized::entries(&mut stream, &loader).map(|it| (Some(it.0), it.1))?
            }
            _ => (None, LeftOut::default()),
        };
        if let Some(entries) = entries {
            source = Origin::Bytes(nd_io::zip::pack(&{ entries })?.into());
            stream = source.stream(None)?;
        }
        let (archive, notices) = (Some(super::open(stream, loader.limits)?), Vec::new());
        Ok(Self { source, format, left_out, archive, loader, coefficients: None, notices })
    }

    /// The zip that a configuration or a Java object was made into.
    pub fn bytes(&self) -> Option<Arc<[u8]>> {
        if let Origin::Bytes(bytes) = &self.source { Some(bytes.clone()) } else { None }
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

    /// The model as a draft. A configuration alone gets new weights.
    pub fn draft(&mut self) -> Result<Draft> {
        if self.format == Some(Format::Configuration) && !self.has(COEFFICIENTS) {
            let config = self.config()?;
            return self.loader.draft_of(&config);
        }
        Draft::from_saved(&self.saved(None)?)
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
            match saved.parameter(name) {
                // A reader knows the paths among Java's objects.
                Err(_) if self.format == Some(Format::JavaObject) => return Ok(None),
                parameter => parameter?.clone(),
            }
        }))
    }

    /// The normalizer as arrays. One that cannot be read is kept as its bytes.
    pub fn normalizer(&mut self) -> Result<Arrays> {
        if !self.has(NORMALIZER) {
            return Ok(Vec::new());
        }
        let bytes = self.archive().bytes(NORMALIZER)?;
        let Ok(saved) = read_normalizer(&bytes, self.loader.limits) else {
            return Ok(vec![(NORMALIZER.into(), bytes.into())]);
        };
        let named = |(name, array)| (format!("{NORMALIZER}/{name}"), NdArray::from(array));
        Ok(saved.to_arrays().into_iter().map(named).collect())
    }

    pub(crate) fn normalizer_entry(&self) -> Option<&'static str> {
        [NORMALIZER, PREPROCESSOR].into_iter().find(|entry| self.has(entry))
    }

    /// The kind of its normalizer, which is `UNKNOWN` if that cannot be read.
    pub fn normalizer_kind(&mut self) -> Option<&'static str> {
        if self.left_out.normalizer.is_some() {
            return Some("UNKNOWN");
        }
        let entry = self.normalizer_entry()?;
        let bytes = self.archive().bytes(entry);
        let normalizer = bytes.and_then(|bytes| read_normalizer(&bytes, self.loader.limits));
        Some(normalizer.map_or("UNKNOWN", |normalizer| normalizer.kind()))
    }

    /// The arrays and the lists of strings in the Java objects that were added to it.
    pub fn objects(&mut self) -> Result<Arrays> {
        let mut arrays = Vec::new();
        for entry in self.further_entries().iter().filter(|name| name.starts_with(OBJECTS)) {
            let bytes = self.archive().bytes(entry)?;
            let found =
                Reader::new(&bytes[..]).limits(self.loader.limits).all().unwrap_or_default();
            let is_lone = matches!(&found[..], [(only, _)] if only == "0");
            arrays.extend(found.into_iter().map(|(name, array)| {
                (if is_lone { entry.clone() } else { format!("{entry}/{name}") }, array.into())
            }));
        }
        Ok(arrays)
    }

    /// The lists of strings among those objects.
    pub fn lists(&mut self) -> Lists {
        let (mut left, mut limits) = (LISTS_BYTES, self.loader.limits);
        limits.entries = limits.entries.min(LISTS_ENTRIES);
        let entries = self.further_entries().into_iter().filter(|name| name.starts_with(OBJECTS));
        let list = |entry: String| {
            left = left.checked_sub(self.archive().size(&entry)?)?;
            let list = nd_io::java::strings(&self.archive().bytes(&entry).ok()?, limits)?;
            Some((entry, list.strings().ok()?.map(String::from).collect()))
        };
        Lists(entries.filter_map(list).collect())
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
        let objects = self.objects()?;
        Ok(Parts { configuration, coefficients, parameters, normalizer, objects, arrays, others })
    }
}

pub(crate) fn read_normalizer(bytes: &[u8], limits: Limits) -> Result<HostNormalizer> {
    nd_io::normalizer::check_class(bytes)?;
    Reader::new(bytes).limits(limits).normalizer()
}

/// Lists of strings, with the names of their entries.
#[derive(Clone, Default)]
pub struct Lists(pub(crate) Vec<(String, Vec<String>)>);

impl Lists {
    /// See [`SavedModel::class_names`].
    pub fn class_names(&self, count: usize) -> Option<&[String]> {
        self.classes(count).map(|(_, names)| &names[..])
    }

    pub(crate) fn pictures(&self) -> &[String] {
        self.0.iter().find(|(entry, _)| entry == PICTURES).map_or(&[], |(_, list)| list)
    }

    /// The entry that holds those names.
    pub(crate) fn class_entry(&self, count: usize) -> Option<&str> {
        self.classes(count).map(|(entry, _)| &entry[..])
    }

    fn classes(&self, count: usize) -> Option<&(String, Vec<String>)> {
        let mentions = |key: &str, words: [&str; 2]| {
            words.iter().any(|word| key.to_lowercase().contains(word))
        };
        let mut lists = Vec::from_iter(
            self.0.iter().filter(|(key, list)| list.len() == count && key != PICTURES),
        );
        let is_sure = lists.iter().any(|(key, _)| mentions(key, ["label", "class"]));
        lists.retain(|(key, _)| match is_sure {
            true => mentions(key, ["label", "class"]),
            false => !mentions(key, ["feature", "column"]),
        });
        if let [only] = lists[..] { Some(only) } else { None }
    }
}
