//! What a file holds, without its data.

use std::collections::BTreeMap;

use nd_core::{DType, Order};

use crate::Format;

/// What an input holds, as [`Reader::info`](crate::Reader::info) lists it.
///
/// Its text comes from the file, and may hold control characters.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Info {
    /// The format of the whole input.
    pub format: Format,
    /// The arrays, in the input's order.
    pub arrays: Vec<ArrayInfo>,
    /// The entries of an archive that give no array, and the attributes of an HDF5 file.
    pub others: Vec<OtherEntry>,
    /// What else the input holds that loading its arrays leaves behind, a sentence each.
    pub notices: Vec<String>,
    /// The text under safetensors' `__metadata__`, which [`Writer::metadata`](crate::Writer::metadata)
    /// writes.
    pub metadata: BTreeMap<String, String>,
    /// The header of delimited text, if it has one: a name for each column, before any slice.
    pub column_names: Vec<String>,
    /// The names of a data set's classes, if it has them. They are not among its arrays, but load
    /// under the name `label_names`.
    pub label_names: Vec<String>,
    /// The class of the first object in a Java object stream, unless that is an array.
    pub java_class: Option<String>,
}

/// One array of an [`Info`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArrayInfo {
    /// Its name. Where a format stores none, the arrays are `0`, `1` and so on.
    pub name: String,
    /// The type of its elements, once decompressed.
    pub dtype: DType,
    /// The size of each axis.
    pub shape: Vec<usize>,
    /// [`Order::F`] if it is stored column-major and that differs from row-major.
    pub order: Order,
    /// What compresses it: an ND4J codec, or `DEFLATE` in an archive; in HDF5 that or `LZF`.
    pub codec: Option<String>,
}

/// An entry of an archive that gives no array.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OtherEntry {
    /// Its name in the archive.
    pub name: String,
    /// Its size, uncompressed.
    pub bytes: u64,
    /// What it is, or why it cannot be loaded.
    pub reason: String,
}
