//! HDF5 files, such as the models and weights of Keras. They are only read. Needs the
//! `hdf5` feature.
//!
//! [`load_all`](crate::load_all) gives a file's datasets. A [`File`] has its groups and attributes
//! too.
//!
//! ```
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/hdf5/keras.h5");
//! let mut file = nd_io::hdf5::File::open(path)?;
//! let layers = file.attribute("model_weights", "layer_names")?;
//! assert_eq!(Vec::from_iter(layers.strings()?), ["dense", "flatten"]);
//! assert_eq!(file.dataset("model_weights/dense/dense/kernel:0")?.shape(), [3, 2]);
//! # Ok::<(), nd_core::Error>(())
//! ```

mod attribute;
mod dataset;
mod element;
mod guard;
mod hidden;
mod links;
mod storage;
mod tree;
mod walk;

use std::fmt;
use std::path::Path;

use nd_buffer::HostArray;
use nd_core::{Result, bail, error};

use self::dataset::Allowance;
use self::tree::{Kind, Object, Tree};
pub(crate) use self::walk::walk;
use crate::Reader;
use crate::reader::within;
use crate::source::Source;

/// An open file, whose groups and attributes have been read. Datasets are read on request.
///
/// A path is like `model_weights/dense`, with or without a leading slash, and the root's is empty.
#[doc(alias("Hdf5Archive", "h5"))]
pub struct File<'a> {
    source: Source<'a>,
    tree: Tree,
    /// What errors call the file.
    name: Option<String>,
}

impl<'a> File<'a> {
    /// Opens a file under the default limits. [`Reader::hdf5`] takes others, and streams.
    ///
    /// # Errors
    /// If it is unreadable, damaged or past the limits, or its links make a cycle.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Reader::open(path)?.hdf5()
    }

    pub(crate) fn new(mut source: Source<'a>, name: Option<String>) -> Result<Self> {
        let tree = Tree::read(&mut source).map_err(|error| within(error, name.as_deref()))?;
        Ok(Self { source, tree, name })
    }

    /// The path of every group, the root first. Each comes before its members, and those are in the
    /// order of their names.
    pub fn groups(&self) -> impl Iterator<Item = &str> {
        self.paths(|kind| matches!(kind, Kind::Group))
    }

    /// The path of every dataset, in the same order.
    pub fn datasets(&self) -> impl Iterator<Item = &str> {
        self.paths(|kind| matches!(kind, Kind::Dataset(_) | Kind::Unsupported { .. }))
    }

    fn paths(&self, is_wanted: fn(&Kind) -> bool) -> impl Iterator<Item = &str> {
        let objects = self.tree.objects.iter();
        objects.filter(move |object| is_wanted(&object.kind)).map(|object| &*object.path)
    }

    /// Reads a dataset of numbers, booleans or strings.
    ///
    /// # Errors
    /// If there is none at this path, its elements are of another kind, or it is damaged or past
    /// the limits, which apply to each call by itself.
    pub fn dataset(&mut self, path: &str) -> Result<HostArray> {
        self.source.state.expanded = 0;
        let array = self.tree.find(path).and_then(|object| match &object.kind {
            Kind::Group => bail!(NotFound, "{path:?} is a group, not a dataset"),
            Kind::SoftLink { target } => bail!(NotFound, "{path:?} is a soft link to {target:?}"),
            Kind::Unsupported { reason, .. } => Err(error!(Unsupported, "{reason}").within(path)),
            Kind::Dataset(dataset) => {
                let allowance = &mut Allowance::new(self.tree.file_len, self.source.limits());
                dataset.read(&mut self.source, allowance).map_err(|error| error.within(path))
            }
        });
        array.map_err(|error| within(error, self.name.as_deref()))
    }

    /// The names of the attributes of a group or dataset, in order.
    ///
    /// # Errors
    /// If there is nothing at this path.
    pub fn attribute_names(&self, path: &str) -> Result<impl Iterator<Item = &str> + use<'_>> {
        Ok(self.object(path)?.attributes.keys().map(String::as_str))
    }

    /// An attribute of numbers, booleans or strings.
    ///
    /// # Errors
    /// If there is none of this name, or its elements are of another kind.
    #[doc(alias("readAttributeAsString", "readAttributeAsJson"))]
    pub fn attribute(&self, path: &str, name: &str) -> Result<HostArray> {
        self.object(path)?.attribute(name).map_err(|error| within(error, self.name.as_deref()))
    }

    fn object(&self, path: &str) -> Result<&Object> {
        self.tree.find(path).map_err(|error| within(error, self.name.as_deref()))
    }
}

impl fmt::Debug for File<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("File");
        fields.field("name", &self.name).field("objects", &self.tree.objects.len());
        fields.finish_non_exhaustive()
    }
}
