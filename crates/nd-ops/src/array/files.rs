//! The short way to files. `nd-io` has streams, options and whole archives.

use std::path::Path;

use nd_core::Result;

use crate::NdArray;

/// # Files
///
/// These need the `io` feature, which is on by default.
impl NdArray {
    /// Reads the one array in a file of any format, which is recognised from the content. The file
    /// decides the dtype and shape.
    ///
    /// ```
    /// # use nd_ops::{NdArray, array};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("weights.bin");
    /// array![[1.0f32, 2.0]].save(&path)?;
    /// assert_eq!(NdArray::load(&path)?, array![[1.0f32, 2.0]]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the file cannot be read, is damaged, or holds several arrays.
    #[doc(alias = "readBinary", alias = "createFromNpyFile")]
    #[doc(alias("loadtxt", "genfromtxt"))]
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        nd_io::load(path).map(Self)
    }

    /// Reads one array by name from a file of several, such as a `.npz` or a model zip.
    ///
    /// # Errors
    /// If the file cannot be read, is damaged, or has no such entry.
    pub fn load_entry(path: impl AsRef<Path>, name: &str) -> Result<Self> {
        nd_io::load_entry(path, name).map(Self)
    }

    /// Reads all of a file's arrays with their names, in the file's order. [`nd_io::save_all`]
    /// writes such a list.
    ///
    /// # Errors
    /// If the file cannot be read or is damaged.
    pub fn load_all(path: impl AsRef<Path>) -> Result<Vec<(String, Self)>> {
        Ok(nd_io::load_all(path)?.into_iter().map(|(name, array)| (name, Self(array))).collect())
    }

    /// Writes the array in the format that the extension names; `.bin` is ND4J's binary. The file
    /// appears whole or not at all.
    ///
    /// # Errors
    /// If the extension is unknown, the format cannot hold the array, or writing fails.
    #[doc(alias = "saveBinary", alias = "writeAsNumpy")]
    #[doc(alias = "savetxt")]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        nd_io::save(path, &self.0)
    }
}
