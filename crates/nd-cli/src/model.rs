//! DL4J's models, as inputs of every command.

use std::io::{self, BufRead, Read};

use anyhow::{Context, Result};
use nd4rs::dl4j::SavedModel;
use nd4rs::dl4j::config::Config;
use nd4rs::io::zip::Archive;

use crate::input::{self, Arrays, Input};
use crate::progress;

const CONFIGURATION: &str = "configuration.json";
pub const COEFFICIENTS: &str = "coefficients.bin";

trait Stream: Read + io::Seek {}

impl<T: Read + io::Seek> Stream for T {}

impl Input<'_> {
    /// The input's zip, if it is a model's. What is wrong with any other is for its reader to say.
    fn model_archive(&self) -> Option<Archive<Box<dyn Stream>>> {
        let stream: Box<dyn Stream> = match input::is_standard(self.path) {
            true => Box::new(io::Cursor::new(input::piped_zip().ok()??)),
            false if self.path.is_file() => {
                let mut file = io::BufReader::new(std::fs::File::open(self.path).ok()?);
                file.fill_buf().ok()?.starts_with(b"PK").then(|| Box::new(file))?
            }
            false => return None,
        };
        let archive = Archive::new(stream).ok()?;
        let has = |entry| archive.names().any(|name| name == entry);
        (has(CONFIGURATION) && has(COEFFICIENTS)).then_some(archive)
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

    pub fn model(&self) -> Result<SavedModel> {
        let loader = self.reading.loader();
        let saved = match input::is_standard(self.path) {
            true => {
                let zip = input::piped_zip()?.context("standard input holds no zip")?;
                loader.saved_from_bytes(zip).map_err(|error| error.within(self.name()))?
            }
            false => progress::during(&format!("reading {}", self.name()), None, |_| {
                loader.load_saved(self.path)
            })?,
        };
        self.tell(saved.notices());
        Ok(saved)
    }

    /// All parameters by their names, if the input is a model.
    pub fn parameters(&self) -> Result<Option<Arrays>> {
        let saved = self.model_archive().map(|_| self.model()).transpose()?;
        Ok(saved
            .map(|saved| saved.parameters().map(|(name, array)| (name, array.clone())).collect()))
    }

    /// The parameter of this name, if the input is a model whose zip has no such entry.
    pub fn parameter(&self, name: &str) -> Result<Option<Arrays>> {
        let is_within = |entry: &str| name.starts_with(entry.trim_end_matches(".npy"));
        if self.model_archive().is_none_or(|archive| archive.names().any(is_within)) {
            return Ok(None);
        }
        let array = self.model()?.parameter(name).with_context(|| self.name())?.clone();
        Ok(Some(vec![(name.into(), array)]))
    }
}
