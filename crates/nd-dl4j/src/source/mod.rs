//! Where a model's zip is, so that its other entries can be read later, or never. A model that was
//! saved in another form is made into a zip in memory.

mod pair;
mod serialized;
mod zip;

use std::fs::{File, Metadata};
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use nd_core::{Result, bail};
use nd_io::{Format, Limits, Reader};

pub use self::serialized::Networks;
pub(crate) use self::zip::read_normalizer;
pub use self::zip::{Lists, ModelZip, Parts};

/// The entry with the layers and their settings.
pub const CONFIGURATION: &str = "configuration.json";
/// The entry with all parameters as one vector.
pub const COEFFICIENTS: &str = "coefficients.bin";
/// The entry with the normalizer.
pub const NORMALIZER: &str = "normalizer.bin";
/// Where early releases kept the normalizer.
pub(crate) const PREPROCESSOR: &str = "preprocessor.bin";
/// A list of strings that says how `fit` prepared pictures.
pub(crate) const PICTURES: &str = "objects/nd4rs.pictures";

/// The entry that stands for the parameters of a model that has none.
pub(crate) const NO_PARAMETERS: &str = "noParams.marker";
/// The folder of what `ModelSerializer.addObjectToFile` adds.
pub const OBJECTS: &str = "objects/";

/// The names and the bytes of a zip's entries.
type Entries = Vec<(String, Vec<u8>)>;

/// What a zip is read from.
pub trait Stream: Read + Seek + Send {}

impl<T: Read + Seek + Send> Stream for T {}

/// A model's zip.
pub type Archive = nd_io::zip::Archive<Box<dyn Stream>>;

/// A file is opened anew, since a program may hold more models than it can have open files.
#[derive(Clone)]
pub(crate) enum Origin {
    File { path: PathBuf, version: Version },
    Bytes(Arc<[u8]>),
}

/// The length of a file, and when it last changed.
type Version = (u64, Option<SystemTime>);

fn version_of(metadata: &Metadata) -> Version {
    (metadata.len(), metadata.modified().ok())
}

impl Origin {
    /// For `file`, which was opened from `path`.
    fn of(path: &Path, file: &mut File) -> Result<Self> {
        let metadata = file.metadata()?;
        if metadata.is_file() {
            return Ok(Self::File { path: path::absolute(path)?, version: version_of(&metadata) });
        }
        // A pipe can be read only once.
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(Self::Bytes(bytes.into()))
    }

    pub(crate) fn open(&self, limits: Limits) -> Result<Archive> {
        open(self.stream(None)?, limits)
    }

    /// Its bytes from the start, through `file` if that is open already.
    fn stream(&self, file: Option<File>) -> Result<Box<dyn Stream>> {
        let mut file = match (self, file) {
            (Self::Bytes(bytes), _) => return Ok(Box::new(Cursor::new(bytes.clone()))),
            (_, Some(file)) => file,
            (Self::File { path, version }, None) => {
                let file = File::open(path)?;
                if version_of(&file.metadata()?) != *version {
                    bail!(Io, "the file has changed since the model was loaded");
                }
                file
            }
        };
        file.rewind()?;
        Ok(Box::new(BufReader::with_capacity(64 << 10, file)))
    }
}

/// Opens a model's zip. One that was zipped again is found too, whether it was unpacked into a
/// folder first or not.
pub fn open(mut stream: Box<dyn Stream>, limits: Limits) -> Result<Archive> {
    let format = Reader::new(&mut stream).without_gzip().detect();
    // An array, a Keras model or a Git LFS pointer is named, and not called a damaged zip.
    let archive = Archive::new(stream).or_else(|damage| match format? {
        Format::Zip => Err(damage),
        format => bail!(Format, "this is no DL4J model zip; its format is {format}"),
    });
    let mut archive = archive?.limits(limits);
    let names: Vec<_> = archive.names().filter(|name| !is_clutter(name)).take(2).collect();
    if let [only] = names[..]
        && only.to_ascii_lowercase().ends_with(".zip")
    {
        let name = only.to_owned();
        let inner = Archive::new(Box::new(Cursor::new(archive.bytes(&name)?)));
        archive = inner.map_err(|error| error.within(name))?.limits(limits);
    }
    archive.rooted_at(CONFIGURATION)
}

/// Whether macOS or Windows adds this entry to a folder of its own accord.
pub fn is_clutter(entry: &str) -> bool {
    let name = entry.rsplit(['/', '\\']).next().unwrap_or(entry);
    entry.starts_with("__MACOSX/") || matches!(name, ".DS_Store" | "Thumbs.db" | "desktop.ini")
}
