//! Word vectors, as DL4J's `WordVectorSerializer`, word2vec, GloVe and fastText save them.
//!
//! Any [`Reader`] gives such a file as the entries `words` and `vectors`.
//!
//! ```
//! use nd_io::{Format, Reader, Writer};
//!
//! let text = "cat 0.5 -1.25\nB64:aG90IGRvZw== 0.25 0.0\n";
//! let read = Reader::new(text.as_bytes()).word_vectors()?;
//! assert_eq!((read.words().get_str([1])?, read.vectors().shape()), ("hot dog", &[2, 2][..]));
//!
//! let mut written = Vec::new();
//! Writer::new(&mut written, Format::WordText).all(read.entries())?;
//! assert_eq!(written, format!("2 2\n{text}").as_bytes());
//! # Ok::<(), nd_core::Error>(())
//! ```

mod binary;
mod decimal;
mod json;
mod rows;
mod sniff;
mod spelling;
mod text;
mod write;

use nd_buffer::HostArray;
use nd_core::{DType, Order, Result, bail};

pub(crate) use self::json::with_vocabulary;
pub(crate) use self::sniff::{presume, sniff};
pub(crate) use self::write::write;
use crate::Format;
#[cfg(doc)]
use crate::Reader;
use crate::catalog::{Catalog, list};
use crate::source::Source;

pub(crate) const WORDS: &str = "words";
pub(crate) const VECTORS: &str = "vectors";

/// Words, and a row of `f32` for each. `WordVectors` in `nd-data` answers queries on them.
#[derive(Clone, Debug)]
pub struct HostWordVectors {
    words: HostArray,
    vectors: HostArray,
    pub(crate) notices: Vec<String>,
}

impl HostWordVectors {
    /// Takes a vector of strings, and a matrix of numbers that is cast to `f32`.
    ///
    /// # Errors
    /// If there is not one row for each word, a row is empty, or a value is too large for `f32`.
    pub fn new(words: &impl AsRef<HostArray>, vectors: &impl AsRef<HostArray>) -> Result<Self> {
        let (words, vectors) = (words.as_ref(), vectors.as_ref());
        let (shapes, dtype) = ((words.shape(), vectors.shape()), vectors.dtype());
        if words.dtype() != DType::Utf8 || dtype == DType::Utf8 {
            bail!(
                DType,
                "words are strings and vectors numbers, not {} and {dtype}",
                words.dtype()
            );
        }
        if !matches!(shapes, ([count], [rows, size]) if count == rows && *size > 0) {
            let (words, vectors) = shapes;
            bail!(Shape, "words of shape {words:?} need a row of values each, not {vectors:?}");
        }
        let overflows = |value: &f64| value.is_finite() && (*value as f32).is_infinite();
        if let Some(value) = vectors.iter::<f64>().ok().and_then(|mut all| all.find(overflows)) {
            bail!(Value, "word vectors are f32, which {value:e} does not fit");
        }
        let cast = (dtype != DType::F32).then(|| format!("cast the vectors from {dtype} to f32"));
        Ok(Self {
            words: words.to_contiguous(Order::C)?,
            vectors: vectors.cast(DType::F32)?.to_contiguous(Order::C)?,
            notices: Vec::from_iter(cast),
        })
    }

    /// Takes the arrays named `words` and `vectors` without loss, as for saving them. Only DL4J's
    /// weights for training are left out, with a [notice](Self::notices).
    ///
    /// # Errors
    /// If one of the two is missing, there are other arrays, `f32` would round a value, or as
    /// [`new`](Self::new).
    pub fn from_entries(
        entries: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<HostArray>)>,
    ) -> Result<Self> {
        Self::unrounded(&Vec::from_iter(entries), false)
    }

    /// As [`from_entries`](Self::from_entries), but if it `skips_others` they get only a notice.
    #[doc(hidden)]
    pub fn unrounded(
        entries: &[(impl AsRef<str>, impl AsRef<HostArray>)],
        skips_others: bool,
    ) -> Result<Self> {
        let (taken, others) = Self::among(entries)?;
        if let Some(name) = others.iter().find(|name| !skips_others && !name.starts_with("syn1")) {
            bail!(
                Value,
                "word vectors have no place for the array {name}; leave it out, or use npz"
            );
        }
        let given = entries.iter().find(|it| it.0.as_ref() == VECTORS).map(|it| it.1.as_ref());
        if let Some(given) = given.filter(|it| it.dtype() != DType::F32) {
            let is_rounded = |value: &f64| !value.is_nan() && f64::from(*value as f32) != *value;
            if let Some(value) = given.cast(DType::F64)?.iter::<f64>()?.find(is_rounded) {
                bail!(DType, "word vectors are f32, which rounds {value}; cast them, or use npz");
            }
        }
        Ok(taken)
    }

    /// The word vectors among any arrays, and the names of the others, which get a notice.
    pub(crate) fn among(
        entries: &[(impl AsRef<str>, impl AsRef<HostArray>)],
    ) -> Result<(Self, Vec<&str>)> {
        let names = || entries.iter().map(|(name, _)| name.as_ref());
        let [Some(words), Some(vectors)] =
            [WORDS, VECTORS].map(|wanted| names().position(|name| name == wanted))
        else {
            let found = list(names());
            bail!(NotFound, "word vectors need arrays named words and vectors, not [{found}]");
        };
        let mut taken = Self::new(&entries[words].1, &entries[vectors].1)?;
        // The `syn0.bin` of DL4J's zip is the vectors under another name.
        let others = entries.iter().filter(|(name, array)| {
            ![WORDS, VECTORS].contains(&name.as_ref())
                && array.as_ref() != entries[vectors].1.as_ref()
        });
        let others = Vec::from_iter(others.map(|(name, _)| name.as_ref()));
        taken.notices.extend(others.iter().map(|name| format!("skipped the array {name}")));
        Ok((taken, others))
    }

    /// The words, as a vector of strings.
    pub fn words(&self) -> &HostArray {
        &self.words
    }

    /// The matrix, which is row-major.
    pub fn vectors(&self) -> &HostArray {
        &self.vectors
    }

    /// The two arrays with their names, as [`Writer::all`](crate::Writer::all) takes them.
    pub fn entries(&self) -> [(&'static str, &HostArray); 2] {
        [(WORDS, &self.words), (VECTORS, &self.vectors)]
    }

    /// A sentence for each thing that was skipped or changed on the way here.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// Lists both arrays, with `prefix` before their names.
    pub(crate) fn add_to(
        &self,
        catalog: &mut Catalog,
        source: &mut Source,
        prefix: &str,
    ) -> Result<()> {
        catalog.info.notices.extend_from_slice(&self.notices);
        self.entries().into_iter().try_for_each(|(name, array)| {
            catalog.add(&format!("{prefix}{name}"), source, |_| Ok(array.clone().into()))
        })
    }
}

/// Reads all of an input that is in one of the three formats of word vectors.
pub(crate) fn read(source: &mut Source, format: Format) -> Result<HostWordVectors> {
    match format {
        Format::WordBinary => binary::read(source),
        Format::WordJson => json::read_lines(source),
        _ => text::read(source),
    }
}

/// What the extensions `.bin` and `.txt` stand for if these arrays are word vectors, which ND4J's
/// own formats of those extensions cannot hold.
#[doc(hidden)]
pub fn format_for<'a>(
    by_extension: Format,
    arrays: impl IntoIterator<Item = (&'a str, &'a HostArray)> + Clone,
) -> Option<Format> {
    let dtype =
        |wanted| arrays.clone().into_iter().find(|it| it.0 == wanted).map(|it| it.1.dtype());
    let are_words = dtype(WORDS) == Some(DType::Utf8) && dtype(VECTORS).is_some();
    match by_extension {
        Format::Binary if are_words => Some(Format::WordBinary),
        Format::Txt if are_words => Some(Format::WordText),
        _ => None,
    }
}
