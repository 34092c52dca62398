//! The files of ND4J, NumPy and safetensors, to and from [`HostArray`]s. The features `hdf5` and
//! `pictures` read those too.
//!
//! [`load`] tells a file's format from its content, and [`save`] from its extension. [`Reader`] and
//! [`Writer`] do the same for streams, and take options.
//!
//! ```
//! use nd_buffer::{Buffer, HostArray};
//! use nd_core::Order;
//!
//! # let folder = tempfile::tempdir()?;
//! # let (for_java, for_python) = (folder.path().join("w.bin"), folder.path().join("w.npz"));
//! let weights = HostArray::from_buffer(Buffer::from_vec(vec![1f32, 2.0]), [1, 2], Order::C)?;
//! nd_io::save(&for_java, &weights)?;
//! nd_io::save_all(&for_python, [("weights", nd_io::load(&for_java)?)])?;
//! assert_eq!(nd_io::load_entry(&for_python, "weights")?, weights);
//! # Ok::<(), nd_core::Error>(())
//! ```
#![cfg_attr(docsrs, feature(doc_cfg))]
#![forbid(unsafe_code)]

mod base64;
pub mod binary;
mod binary_serde;
mod catalog;
mod compressed;
mod configuration;
mod dataset;
pub mod delimited;
mod detect;
mod dispatch;
mod file;
#[doc(hidden)]
pub mod flat;
mod foreign;
mod format;
#[cfg(feature = "hdf5")]
pub mod hdf5;
mod header;
mod info;
#[doc(hidden)]
pub mod java;
pub mod json;
mod limits;
pub mod normalizer;
pub mod npy;
mod options;
mod partial;
#[cfg(feature = "pictures")]
pub mod picture;
mod raw;
mod reader;
mod safetensors;
mod shape_info;
mod sink;
mod source;
mod text;
pub mod txt;
mod types;
pub mod words;
mod writer;
pub mod zip;

use std::path::Path;

use nd_buffer::HostArray;
use nd_core::Result;

#[doc(hidden)]
pub use dataset::LABEL_NAMES;
pub use dataset::{HostDataSet, HostMultiDataSet};
pub use file::write_file;
pub use format::Format;
pub use info::{ArrayInfo, Info, OtherEntry};
pub use limits::Limits;
pub use options::Era;
pub use reader::Reader;
#[doc(hidden)]
pub use source::gunzipped;
#[doc(hidden)]
pub use text::read_text;
pub use writer::Writer;

/// Loads a file's only array. The format is told from the content.
///
/// # Errors
/// If the file is unreadable, damaged or past the default [`Limits`], or does not hold exactly one
/// array: the message then lists the names that [`load_entry`] takes.
#[doc(alias = "readBinary")]
pub fn load(path: impl AsRef<Path>) -> Result<HostArray> {
    Reader::open(path)?.array()
}

/// Loads one of a file's arrays, under the name that [`Reader::info`] lists.
///
/// # Errors
/// If the file is unreadable, damaged or past the default [`Limits`], or has no such array.
pub fn load_entry(path: impl AsRef<Path>, name: &str) -> Result<HostArray> {
    Reader::open(path)?.entry(name)
}

/// Loads all of a file's arrays with their names, in the file's order.
///
/// # Errors
/// If the file is unreadable, damaged or past the default [`Limits`].
#[doc(alias = "createFromNpzFile")]
pub fn load_all(path: impl AsRef<Path>) -> Result<Vec<(String, HostArray)>> {
    Reader::open(path)?.all()
}

/// Saves an array in the format of the path's extension, whole or not at all.
///
/// # Errors
/// If the extension is unknown, the format cannot hold the array, or writing fails.
#[doc(alias = "saveBinary")]
pub fn save(path: impl AsRef<Path>, array: &impl AsRef<HostArray>) -> Result<()> {
    Writer::create(path).array(array)
}

/// Saves named arrays in the format of the path's extension, whole or not at all.
///
/// # Errors
/// As [`Writer::all`].
pub fn save_all(
    path: impl AsRef<Path>,
    arrays: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<HostArray>)>,
) -> Result<()> {
    Writer::create(path).all(arrays)
}
