//! Reading any format from a file, a stream or memory.

use std::fmt;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use nd_buffer::codec::{Codecs, CompressedArray};
use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Error, ErrorKind, IntoShape, Result, SliceItem, bail};

use crate::catalog::Wanted;
use crate::dispatch::{self, walk};
use crate::normalizer::HostNormalizer;
use crate::source::Source;
use crate::words::{self, HostWordVectors};
use crate::{
    Format, HostDataSet, HostMultiDataSet, Info, Limits, delimited, detect, foreign, java,
    normalizer, zip,
};

/// Where a DL4J model keeps its normalizer.
const NORMALIZER_ENTRY: &str = "normalizer.bin";

/// An input of any format, gzipped or not. Choose where it comes from, set any options, and ask
/// for one thing.
///
/// ```
/// use nd_io::{Format, Reader};
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/numpy/stored.npz");
/// let info = Reader::open(path)?.info()?;
/// assert_eq!((info.format, info.arrays[0].name.as_str()), (Format::Npz, "weights"));
///
/// let bytes = std::fs::read(path)?;
/// let weights = Reader::new(&bytes[..]).entry("weights")?;
/// assert_eq!(weights.shape(), info.arrays[0].shape);
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// Every call fails if the input does, is damaged or of no known format, or is past the
/// [`Limits`]. The error names the file, the entry and the byte offset, where there are such.
#[must_use]
pub struct Reader<'a> {
    source: Source<'a>,
    format: Option<Format>,
    path: Option<String>,
    /// Whether it has yet to look for gzip, which it undoes only once.
    may_gunzip: bool,
}

impl<'a> Reader<'a> {
    /// Reads a file. Large arrays are read on several threads.
    ///
    /// # Errors
    /// If it cannot be opened.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let open = || Source::file(File::open(path)?);
        let source = open().map_err(|error| error.within(path.display()))?;
        Ok(Self { path: Some(path.display().to_string()), ..Self::over(source) })
    }

    fn over(source: Source<'a>) -> Self {
        Self { source, format: None, path: None, may_gunzip: true }
    }

    /// Reads all of a stream. A zip, FlatBuffer or HDF5 file is read out of order, so it is first
    /// copied: to memory up to 16 MiB, and otherwise to a temporary file. To read only part of a
    /// stream, see [`binary::read`](crate::binary::read) and [`npy::read`](crate::npy::read).
    pub fn new(reader: impl Read + 'a) -> Self {
        Self::over(Source::stream(BufReader::new(reader)))
    }

    /// Reads the bytes of a buffer, such as one from [`Buffer::map_file`]. Arrays share its memory
    /// if they are stored uncompressed, aligned and in this processor's byte order, as is usual in
    /// `.npy` and safetensors files.
    ///
    /// # Errors
    /// If the buffer holds strings.
    pub fn from_buffer(bytes: Buffer) -> Result<Self> {
        Ok(Self::over(Source::memory(bytes.reinterpret(DType::U8)?)))
    }

    /// Reads the input as this format, whatever it looks like.
    pub fn format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.source.state.settings.limits = limits;
        self
    }

    /// Decompresses with these codecs, which may include your own.
    pub fn codecs(mut self, codecs: Codecs) -> Self {
        self.source.state.settings.codecs = codecs;
        self
    }

    /// Parses text that names no dtype straight into this one, instead of f64. It must hold every
    /// value. Other input keeps its own dtype.
    pub fn text_dtype(mut self, dtype: DType) -> Self {
        self.source.state.settings.text_dtype = Some(dtype);
        self
    }

    /// Reads delimited text with these options, under this reader's limits.
    pub fn delimited(mut self, options: delimited::Options) -> Self {
        self.source.state.settings.delimited = options;
        self
    }

    /// Reads little-endian numbers of this dtype, in row-major order, from an input that has no
    /// header. One size may be [`INFER`](nd_core::INFER). An input that starts as an ND4J, NumPy,
    /// safetensors or HDF5 file does is still read as that, unless the [format](Self::format) is set.
    ///
    /// ```
    /// use nd_core::{DType, INFER};
    ///
    /// let bytes = [1u8, 0, 2, 0, 3, 0, 0, 1];
    /// let array = nd_io::Reader::new(&bytes[..]).raw(DType::I16, [INFER, 2]).array()?;
    /// assert_eq!((array.shape(), array.get([1, 1])?.to_f64()), (&[2, 2][..], 256.0));
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    #[doc(alias("fromfile", "frombuffer"))]
    pub fn raw(mut self, dtype: DType, shape: impl IntoShape) -> Self {
        self.source.state.settings.raw = Some((dtype, shape.into_shape()));
        self
    }

    /// Takes only this part of each array. Of elements that are stored uncompressed, no more is
    /// read than it needs. A zip's entry is read through, to test its checksum.
    pub fn slice(mut self, items: &[SliceItem]) -> Self {
        self.source.state.settings.slice = Some(items.into());
        self
    }

    /// Calls `report` with each further count of input bytes read, perhaps from several threads.
    /// Bytes that are skipped do not count, and the headers of an archive may count twice.
    pub fn progress(mut self, report: impl Fn(u64) + Sync + 'a) -> Self {
        self.source.progress = Some(Box::new(report));
        self
    }

    /// Refuses a gzipped input, for a caller that reads the same bytes in another way too.
    #[doc(hidden)]
    pub fn without_gzip(self) -> Self {
        Self { may_gunzip: false, ..self }
    }

    /// The format that will be read, to choose what to ask for. This consumes nothing. Any zip is
    /// [`Format::Zip`] here, since its entries are listed at its end.
    pub fn detect(&mut self) -> Result<Format> {
        // Raw numbers may start with any bytes.
        if std::mem::take(&mut self.may_gunzip) && self.source.state.settings.raw.is_none() {
            let head = self.source.peek(detect::HEAD_BYTES);
            if detect::is_gzip(head.map_err(|error| within(error, self.path.as_deref()))?) {
                self.source.gunzip();
            }
        }
        let (format, settings) = (self.format, &self.source.state.settings);
        let detect = if settings.raw.is_some() { crate::raw::detect } else { detect::format };
        let is_table = settings.delimited.is_set() || settings.text_dtype == Some(DType::Utf8);
        let named =
            self.path.as_deref().filter(|_| settings.raw.is_none()).and_then(foreign::by_name);
        let detected = || match self.source.peek(detect::HEAD_BYTES).and_then(detect) {
            _ if let Some(what) = named => bail!(Unsupported, "this is {what}"),
            // A table that needs options may not look like one without them.
            Err(error) if is_table && error.kind() == ErrorKind::Format => Ok(Format::Csv),
            Ok(Format::WordText | Format::WordBinary | Format::WordJson) if is_table => {
                Ok(Format::Csv)
            }
            detected => detected,
        };
        format.map_or_else(detected, Ok).map_err(|error| within(error, self.path.as_deref()))
    }

    /// The only array. If there are several, the error lists their names.
    #[doc(alias = "createFromFlatArray")]
    pub fn array(self) -> Result<HostArray> {
        self.finish(|source, format| walk(source, format, Wanted::First)?.into_array())
    }

    /// The array of this name. The data of other arrays is not kept.
    pub fn entry(self, name: &str) -> Result<HostArray> {
        Ok(self.entry_with_notices(name)?.0)
    }

    /// [`Reader::entry`], with what was skipped or assumed on the way to it.
    pub fn entry_with_notices(self, name: &str) -> Result<(HostArray, Vec<String>)> {
        self.entry_with_info(name).map(|(array, info)| (array, info.notices))
    }

    /// [`Reader::entry`], with what was learned on the way to it.
    #[doc(hidden)]
    pub fn entry_with_info(self, name: &str) -> Result<(HostArray, Info)> {
        self.finish(|source, format| {
            let catalog = walk(source, format, Wanted::Named(name))?;
            let info = catalog.info.clone();
            Ok((catalog.into_array()?, info))
        })
    }

    /// Every array with its name, in the input's order.
    pub fn all(self) -> Result<Vec<(String, HostArray)>> {
        Ok(self.all_with_info()?.0)
    }

    /// [`Reader::all`] and [`Reader::info`] in one pass, to learn what loading left behind.
    pub fn all_with_info(self) -> Result<(Vec<(String, HostArray)>, Info)> {
        let catalog = self.finish(|source, format| walk(source, format, Wanted::All))?;
        Ok((catalog.loaded, catalog.info))
    }

    /// What the input holds, from its headers. Only text has to be parsed whole for this.
    pub fn info(self) -> Result<Info> {
        Ok(self.finish(|source, format| walk(source, format, Wanted::Nothing))?.info)
    }

    /// The only array, still compressed. It is an error if it is not.
    pub fn compressed(self) -> Result<CompressedArray> {
        self.finish(dispatch::read_compressed)
    }

    /// A saved `DataSet`, or any arrays that are named as [`HostDataSet::from_entries`] takes them.
    /// Of a Java object stream it is the only one, wherever it lies.
    #[doc(alias = "DataSet.load")]
    pub fn data_set(self) -> Result<HostDataSet> {
        self.finish(|source, format| HostDataSet::from_entries(data_set_entries(source, format)?))
    }

    /// A saved `MultiDataSet` or `DataSet`, or any arrays that are named as
    /// [`HostMultiDataSet::from_entries`] takes them.
    pub fn multi_data_set(self) -> Result<HostMultiDataSet> {
        self.finish(|source, format| {
            HostMultiDataSet::from_entries(data_set_entries(source, format)?)
        })
    }

    /// Word vectors in any of their layouts, or any arrays that are named `words` and `vectors`.
    /// Text that could be a table too is read as word vectors.
    #[doc(alias("readWord2VecModel", "loadTxtVectors", "readBinaryModel", "loadStaticModel"))]
    pub fn word_vectors(self) -> Result<HostWordVectors> {
        self.finish(|source, mut format| {
            if matches!(format, Format::Csv | Format::Json) {
                format = words::presume(source.peek(detect::HEAD_BYTES)?);
            }
            let catalog = walk(source, format, Wanted::All)?;
            let mut read = match HostWordVectors::among(&catalog.loaded) {
                Err(error)
                    if catalog.info.format == Format::Zip
                        && error.kind() == ErrorKind::NotFound =>
                {
                    bail!(
                        NotFound,
                        "{error}; if the zip has files of words, unpack the one to read"
                    )
                }
                read => read?.0,
            };
            let Info { notices, others, .. } = catalog.info;
            let skipped = others.iter().map(|it| format!("skipped {}: {}", it.name, it.reason));
            read.notices.splice(..0, notices.into_iter().chain(skipped));
            Ok(read)
        })
    }

    /// A saved normalizer, the one within a DL4J model, or the only one in a Java object stream.
    #[doc(alias = "restoreNormalizerFromFile")]
    pub fn normalizer(self) -> Result<HostNormalizer> {
        self.finish(|source, format| match format {
            Format::Normalizer | Format::JavaObject => normalizer::read::normalizer(source),
            Format::Zip => {
                let bytes =
                    zip::over(source)?.rooted_at(NORMALIZER_ENTRY)?.bytes(NORMALIZER_ENTRY)?;
                let entry = &mut Source::part(&bytes[..], None, source.state.inner());
                let normalizer = (normalizer::check_class(&bytes).and(Format::detect(&bytes)))
                    .and_then(|_| normalizer::read::normalizer(entry));
                normalizer.map_err(|error| error.within(NORMALIZER_ENTRY))
            }
            _ => bail!(Format, "this is no normalizer; its format is {format}"),
        })
    }

    /// An HDF5 file, to walk its groups and read its attributes. Needs the `hdf5` feature.
    #[cfg(feature = "hdf5")]
    pub fn hdf5(mut self) -> Result<crate::hdf5::File<'a>> {
        match self.detect()? {
            Format::Hdf5 => crate::hdf5::File::new(self.source, self.path),
            format => {
                self.finish(|_, _| bail!(Format, "this is no HDF5 file; its format is {format}"))
            }
        }
    }

    fn finish<T>(mut self, read: impl FnOnce(&mut Source, Format) -> Result<T>) -> Result<T> {
        let format = self.detect()?;
        let result = read(&mut self.source, format);
        let checked = result.and_then(|result| self.source.finish_gzip().map(|()| result));
        checked.map_err(|error| within(error, self.path.as_deref()))
    }
}

impl fmt::Debug for Reader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Reader");
        fields.field("path", &self.path).field("format", &self.format).finish_non_exhaustive()
    }
}

/// A Java object stream has its data set anywhere, or else only arrays that are named like one's.
fn data_set_entries(source: &mut Source, format: Format) -> Result<Vec<(String, HostArray)>> {
    match format {
        Format::JavaObject => java::data_set(source),
        _ => Ok(walk(source, format, Wanted::All)?.into_entries()),
    }
}

pub(crate) fn within(error: Error, path: Option<&str>) -> Error {
    path.into_iter().fold(error, Error::within)
}
