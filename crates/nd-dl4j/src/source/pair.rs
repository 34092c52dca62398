//! A model that was saved as two files: its configuration, and its parameters.

use std::fs;
use std::io::Read;
use std::path::Path;

use nd_core::Result;
use nd_io::{Era, Format, Reader, Writer};

use super::{COEFFICIENTS, CONFIGURATION, Entries};
use crate::Loader;
use crate::config::{Config, yaml};

/// The entries of its zip. Without the loader's parameters, that is the configuration alone.
pub(super) fn entries(configuration: impl Read, loader: &Loader) -> Result<Entries> {
    let mut text = nd_io::read_text(configuration, loader.limits.header_bytes as u64)?;
    if !text.trim_start().starts_with('{') {
        text = yaml::to_json(&text)?.to_string();
    }
    let era = Config::from_json(&text)?.header_era();
    let mut entries = vec![(CONFIGURATION.into(), text.into())];
    if let Some(path) = &loader.parameters {
        let bytes =
            coefficients(path, era, loader).map_err(|error| error.within(path.display()))?;
        entries.push((COEFFICIENTS.into(), bytes));
    }
    Ok(entries)
}

/// The one array of a file of any format, as `Nd4j.write` saves it.
fn coefficients(path: &Path, era: Era, loader: &Loader) -> Result<Vec<u8>> {
    let bytes = fs::read(path)?;
    let reader = || Reader::new(&bytes[..]).limits(loader.limits);
    let array = reader().array()?;
    // Those bytes are what the release that wrote them reads.
    if reader().detect()? == Format::Binary {
        return Ok(bytes);
    }
    let is_vector = array.shape().iter().filter(|&&size| size > 1).count() <= 1;
    let array =
        if is_vector { array.reshape_in([1, array.len()], nd_core::Order::C)? } else { array };
    let mut bytes = Vec::new();
    Writer::new(&mut bytes, Format::Binary).era(era).array(&array).map(|()| bytes)
}
