//! The entries of a zip that are text.

use std::io::{Read, Seek};

use nd_core::bail;
use nd_io::Limits;
use nd_io::zip::Archive;

use super::AnyFile;
use crate::Result;

/// What a zip is read from.
pub(super) trait Seekable: Read + Seek {}

impl<T: Read + Seek> Seekable for T {}

impl AnyFile {
    /// The text of an entry of a zip, or `None` if this is no zip or has no such entry. The entry's
    /// folder may be left out if only one folder has it. Bytes that are not UTF-8 become `U+FFFD`.
    ///
    /// ```
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/autoencoder/model.zip");
    /// let text = nd4rs::model::Options::new().open(path)?.text("configuration.json")?;
    /// assert!(text.is_some_and(|text| text.contains("VariationalAutoencoder")));
    /// # Ok::<(), nd4rs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the entry is damaged, is not text, or is larger than the limits' `header_bytes`.
    pub fn text(&mut self, entry: &str) -> Result<Option<String>> {
        self.naming(|file| match file.seekable()?.map(Archive::new) {
            Some(Ok(archive)) => text_in(archive, entry, file.limits()),
            _ => Ok(None),
        })
    }
}

fn text_in(
    archive: Archive<Box<dyn Seekable>>,
    entry: &str,
    limits: Limits,
) -> Result<Option<String>> {
    let mut archive = archive.limits(limits);
    let is_within = |name: &&str| name.strip_suffix(entry).is_some_and(|it| it.ends_with('/'));
    let name = match Vec::from_iter(archive.names().filter(is_within))[..] {
        [only] if !archive.names().any(|name| name == entry) => only.to_owned(),
        _ => entry.to_owned(),
    };
    let Some(size) = archive.size(&name) else { return Ok(None) };
    if size > limits.header_bytes as u64 {
        let limit = limits.header_bytes;
        bail!(Limit, "{name}: {size} bytes are above the limit of {limit} for a header or a text");
    }
    let bytes = archive.bytes(&name)?;
    // Java wrote text in its machine's encoding, so a few bytes may be no UTF-8.
    let invalid: usize = bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    if bytes.contains(&0) || invalid > bytes.len() / 5 {
        bail!(Unsupported, "{name}: its {size} bytes are not text");
    }
    Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
}
