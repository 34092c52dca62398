//! Reading the names of classes.

use std::fs;
use std::path::Path;

use nd_core::{Error, Result, bail, error};

use super::DataSource;

/// Far more than the names of a million classes take.
const LONGEST_FILE_BYTES: u64 = 64 << 20;

/// The names of classes, in their order, from a text file with one on each line. One line with
/// commas between them will do too, and so will a JSON list. A folder, such as the one that a model
/// was trained on, gives the names of its classes' folders in DL4J's order.
///
/// # Errors
/// If it is unreadable, is no text or has no names.
pub fn load_class_names(path: impl AsRef<Path>) -> Result<Vec<String>> {
    let path = path.as_ref();
    let names = match path.is_dir() {
        true => DataSource::new(path).sequences(true).batches()?.class_names().to_vec(),
        false => listed(path).map_err(|error| error.within(path.display()))?,
    };
    if names.is_empty() {
        bail!(NotFound, "{}: holds no names of classes", path.display());
    }
    Ok(names)
}

fn listed(path: &Path) -> Result<Vec<String>> {
    let text = nd_io::read_text(fs::File::open(path)?, LONGEST_FILE_BYTES)?;
    if text.trim_start().starts_with('[') && text.trim_end().ends_with(']') {
        let json = |error| -> Error { error!(Format, "this is no JSON list of strings: {error}") };
        return serde_json::from_str(&text).map_err(json);
    }
    let is_one_line = !text.trim().contains(['\n', '\r']);
    let breaks: &[char] = if is_one_line { &[',', ';', '\t'] } else { &['\n', '\r'] };
    let unquoted = |name: &str| {
        let inner = name.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
        inner.map_or(name.into(), |inner| inner.replace("\"\"", "\""))
    };
    Ok(text.split(breaks).map(str::trim).filter(|name| !name.is_empty()).map(unquoted).collect())
}
