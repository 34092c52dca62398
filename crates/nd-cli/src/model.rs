//! DL4J's models, as inputs of every command.

use std::io::{self, BufRead};

use anyhow::{Context, Result};
use nd4rs::NdArray;
use nd4rs::dl4j::config::Config;
use nd4rs::dl4j::source::{self, Archive, COEFFICIENTS, CONFIGURATION, NORMALIZER, Stream};
use nd4rs::dl4j::{Loader, SavedModel};
use nd4rs::io::{Format, Reader};

use crate::input::{self, Arrays, Input};
use crate::{progress, terminal};

/// All that a model's zip holds.
pub struct Parts {
    pub configuration: Vec<u8>,
    /// By name, or as the flat vector if the layers do not tell how to cut it.
    pub parameters: Arrays,
    pub normalizer: Arrays,
    /// The updater state, and any other entry that is one array.
    pub arrays: Arrays,
    pub others: Vec<(String, Vec<u8>)>,
}

impl Input<'_> {
    /// The input's zip, if it is a model's. What is wrong with any other is for its reader to say.
    fn model_archive(&self) -> Option<Archive> {
        let stream: Box<dyn Stream> = match input::is_standard(self.path) {
            true => Box::new(io::Cursor::new(input::piped_zip().ok()??)),
            false if self.path.is_file() => {
                let mut file = io::BufReader::new(std::fs::File::open(self.path).ok()?);
                file.fill_buf().ok()?.starts_with(b"PK").then(|| Box::new(file))?
            }
            false => return None,
        };
        let archive = source::open(stream, self.reading.limits()).ok()?;
        let has = |entry| archive.names().any(|name| name == entry);
        (has(CONFIGURATION) && has(COEFFICIENTS)).then_some(archive)
    }

    pub fn is_model(&self) -> bool {
        self.model_archive().is_some()
    }

    /// The configuration, if the input is a model.
    pub fn config(&self) -> Option<nd4rs::Result<Config>> {
        let mut limits = self.reading.limits();
        limits.decompressed_bytes = limits.decompressed_bytes.min(limits.header_bytes as u64);
        let text = self.model_archive()?.limits(limits).bytes(CONFIGURATION);
        Some(
            text.and_then(|text| {
                Config::from_json(text).map_err(|error| error.within(CONFIGURATION))
            }),
        )
    }

    /// The model, with a note of what only Java can read.
    pub fn model(&self) -> Result<SavedModel> {
        self.load_model(&self.reading.loader()).inspect(|saved| self.tell(saved.notices()))
    }

    pub fn load_model(&self, loader: &Loader) -> Result<SavedModel> {
        Ok(match input::is_standard(self.path) {
            true => {
                let zip = input::piped_zip()?.context("standard input holds no zip")?;
                loader.saved_from_bytes(zip).map_err(|error| error.within(self.name()))?
            }
            false => progress::during(&format!("reading {}", self.name()), None, |_| {
                loader.load_saved(self.path)
            })?,
        })
    }

    /// The flat vector of a model's parameters.
    pub fn coefficients(&self) -> Result<Arrays> {
        self.model_entry(COEFFICIENTS)?.context("it is no model")
    }

    /// The entry or else the parameter of this name, if the input is a model.
    pub fn model_entry(&self, name: &str) -> Result<Option<Arrays>> {
        let Some(mut archive) = self.model_archive() else { return Ok(None) };
        let is_entry = |name: &str| {
            archive.names().any(|entry| name.starts_with(entry.trim_end_matches(".npy")))
        };
        let array = if name.starts_with(NORMALIZER) && is_entry(name) {
            let found = self.normalizer()?.into_iter().find(|(own, _)| own == name);
            found.with_context(|| format!("{}: no array is named {name:?}", self.name()))?.1
        } else if is_entry(name) {
            archive.entry(name).with_context(|| self.name())?.into()
        } else if name.match_indices('/').any(|(at, _)| is_entry(&name[at + 1..])) {
            // As `info` lists it, with the folder that the model was zipped in.
            return Ok(None);
        } else {
            self.model()?.parameter(name).with_context(|| self.name())?.clone()
        };
        Ok(Some(vec![(name.into(), array)]))
    }

    /// A model's normalizer as arrays. One that only Java can read is kept as its bytes.
    pub fn normalizer(&self) -> Result<Arrays> {
        let archive = self.model_archive().filter(|zip| zip.names().any(|name| name == NORMALIZER));
        let Some(mut archive) = archive else { return Ok(Vec::new()) };
        let bytes = archive.bytes(NORMALIZER).with_context(|| self.name())?;
        let saved = Reader::new(&bytes[..]).limits(self.reading.limits()).normalizer();
        let Ok(saved) = saved else { return Ok(vec![(NORMALIZER.into(), bytes.into())]) };
        let named = |(name, array)| (format!("{NORMALIZER}/{name}"), NdArray::from(array));
        Ok(saved.to_arrays().into_iter().map(named).collect())
    }

    /// The entries of a model's zip besides its configuration, parameters and normalizer.
    pub fn further_entries(&self) -> Vec<String> {
        let is_further = |name: &&str| {
            ![CONFIGURATION, COEFFICIENTS, NORMALIZER].contains(name) && !source::is_clutter(name)
        };
        let names = |zip: Archive| zip.names().filter(is_further).map(String::from).collect();
        self.model_archive().map(names).unwrap_or_default()
    }

    /// The parts, if the input is a model.
    pub fn parts(&self) -> Result<Option<Parts>> {
        let Some(mut archive) = self.model_archive() else { return Ok(None) };
        let parameters = match self.load_model(&self.reading.loader()) {
            Ok(saved) => parameters(&saved),
            // The values of a model that cannot be loaded are still worth looking at.
            Err(error) => {
                terminal::note(format_args!("{error:#}"));
                self.coefficients()?
            }
        };
        let mut bytes = |name: &str| archive.bytes(name).with_context(|| self.name());
        let (configuration, normalizer) = (bytes(CONFIGURATION)?, self.normalizer()?);
        let (mut arrays, mut others) = (Vec::new(), Vec::new());
        for name in self.further_entries() {
            let bytes = bytes(&name)?;
            let array = || Reader::new(&bytes[..]).limits(self.reading.limits()).array();
            match Format::detect(&bytes) {
                Ok(Format::Binary | Format::Npy) if let Ok(array) = array() => {
                    arrays.push((name, array.into()));
                }
                _ => others.push((name, bytes)),
            }
        }
        Ok(Some(Parts { configuration, parameters, normalizer, arrays, others }))
    }
}

pub fn parameters(saved: &SavedModel) -> Arrays {
    saved.parameters().map(|(name, array)| (name, array.clone())).collect()
}
