//! Looking words up among word vectors, and finding those that are alike.

use std::collections::hash_map::Entry;
use std::path::Path;
use std::sync::OnceLock;

use foldhash::{HashMap, HashMapExt};
use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Order, Result, bail, error, s};
use nd_io::words::HostWordVectors;
use nd_io::{Reader, Writer};
use nd_ops::NdArray;

/// DL4J's stand-ins for unknown words and stop words, which its searches never give.
const PLACEHOLDERS: [&str; 2] = ["UNK", "STOP"];

/// Words with their vectors, and DL4J's queries on them. No query changes the vectors.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/words/M2.1/model.zip");
/// let words = nd_data::WordVectors::load(path)?;
/// assert_eq!(words.vector("king")?.shape(), [4]);
/// assert_eq!(words.analogy(&["king", "woman"], &["man"], 1)?[0].word, "queen");
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// A word that is not among them is an error of kind `NotFound`. Of a word that occurs twice, the
/// first row counts.
#[derive(Clone, Debug)]
#[doc(alias("Word2Vec", "KeyedVectors"))]
pub struct WordVectors {
    saved: HostWordVectors,
    words: Buffer,
    vectors: NdArray,
    rows: HashMap<String, usize>,
    /// The rows that searches leave out.
    hidden: Vec<usize>,
    /// The length of each vector, from the first search on.
    norms: OnceLock<NdArray>,
}

/// A word that a search found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Neighbour<'a> {
    /// The word.
    pub word: &'a str,
    /// The cosine between its vector and what was searched for.
    pub similarity: f32,
}

impl WordVectors {
    /// Takes a matrix with a row for each word.
    ///
    /// # Errors
    /// As [`HostWordVectors::new`].
    pub fn new(
        words: impl IntoIterator<Item = impl Into<String>>,
        vectors: &NdArray,
    ) -> Result<Self> {
        let words = HostArray::from(Buffer::from_strings(words));
        Self::from_host(HostWordVectors::new(&words, vectors)?)
    }

    /// Loads a file in any layout of word vectors, or an archive with `words` and `vectors`.
    ///
    /// # Errors
    /// As [`Reader::word_vectors`].
    #[doc(alias("readWord2VecModel", "readParagraphVectors", "loadStaticModel", "loadTxtVectors"))]
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_host(Reader::open(path)?.word_vectors()?)
    }

    /// Takes what a [`Reader`] gave, without a copy of the vectors.
    ///
    /// # Errors
    /// If the memory cannot be had.
    pub fn from_host(saved: HostWordVectors) -> Result<Self> {
        let words = saved.words().to_buffer(Order::C)?;
        let (mut rows, mut hidden) = (HashMap::with_capacity(words.len()), Vec::new());
        for (row, word) in words.as_strings()?.iter().enumerate() {
            match rows.entry(word.clone()) {
                Entry::Vacant(first) => _ = first.insert(row),
                Entry::Occupied(_) => hidden.push(row),
            }
        }
        hidden.extend(PLACEHOLDERS.iter().filter_map(|&word| rows.get(word)));
        let vectors = saved.vectors().clone().into();
        Ok(Self { saved, words, vectors, rows, hidden, norms: OnceLock::new() })
    }

    /// Saves as text to `.vec` or `.txt`, in Google's form to `.bin`, or as two arrays to `.npz`.
    ///
    /// # Errors
    /// If writing fails, or the format cannot hold a word.
    #[doc(alias = "writeWordVectors")]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Writer::create(path).all(self.saved.entries())
    }

    /// The words, in the order of the rows.
    #[doc(alias = "vocab")]
    pub fn words(&self) -> &[String] {
        self.words.as_strings().expect("words are strings")
    }

    /// The matrix of `f32`, with a row for each word.
    #[doc(alias("getSyn0", "lookupTable"))]
    pub fn vectors(&self) -> &NdArray {
        &self.vectors
    }

    /// A sentence for each thing that loading skipped or changed.
    pub fn notices(&self) -> &[String] {
        self.saved.notices()
    }

    /// The row of a word, if it is there.
    #[doc(alias("indexOf", "hasWord"))]
    pub fn index_of(&self, word: &str) -> Option<usize> {
        self.rows.get(word).copied()
    }

    /// The vector of a word, as a view.
    #[doc(alias("getWordVector", "getWordVectorMatrix"))]
    pub fn vector(&self, word: &str) -> Result<NdArray> {
        self.vectors.slice(s![self.row(word)?])
    }

    /// The cosine between two words' vectors. It is 1 for the same word, and else NaN for zeros.
    pub fn similarity(&self, a: &str, b: &str) -> Result<f32> {
        let cosine = unit(&self.vector(a)?)?.matmul(&unit(&self.vector(b)?)?)?;
        if a == b { Ok(1.0) } else { cosine.item() }
    }

    /// The `count` words with the highest cosines to `word`, nearest first. As in DL4J, neither the
    /// word itself nor `UNK` or `STOP` is among them.
    #[doc(alias("wordsNearest", "most_similar"))]
    pub fn nearest(&self, word: &str, count: usize) -> Result<Vec<Neighbour<'_>>> {
        self.analogy(&[word], &[], count)
    }

    /// The words nearest to the sum of `plus` less the sum of `minus`, without those words.
    ///
    /// Each vector is first scaled to length 1, as in word2vec and gensim. DL4J does so too from
    /// its second search on; only its first sums the vectors as they were saved.
    #[doc(alias = "wordsNearest")]
    pub fn analogy<S: AsRef<str>>(
        &self,
        plus: &[S],
        minus: &[S],
        count: usize,
    ) -> Result<Vec<Neighbour<'_>>> {
        let (mut sum, mut given) = (NdArray::zeros([self.size()], DType::F32)?, Vec::new());
        for (words, sign) in [(plus, 1.0), (minus, -1.0)] {
            for word in words.iter().map(S::as_ref) {
                given.push(self.row(word)?);
                sum = sum.try_add(&unit(&self.vector(word)?)?.try_mul(sign)?)?;
            }
        }
        self.search(&sum, &given, count)
    }

    /// The words nearest to any vector of the same length, such as the mean of a sentence's.
    #[doc(alias("wordsNearest", "similar_by_vector"))]
    pub fn nearest_to(&self, vector: &NdArray, count: usize) -> Result<Vec<Neighbour<'_>>> {
        if vector.shape() != [self.size()] {
            bail!(Shape, "words have vectors of shape [{}], not {:?}", self.size(), vector.shape());
        }
        self.search(&vector.cast(DType::F32)?, &[], count)
    }

    fn size(&self) -> usize {
        self.vectors.shape()[1]
    }

    fn row(&self, word: &str) -> Result<usize> {
        let count = self.words.len();
        self.index_of(word)
            .ok_or_else(|| error!(NotFound, "{word:?} is not among the {count} words"))
    }

    /// A vector of zeros has no direction, so it is near to nothing. Ties go to the earlier row.
    fn search(&self, query: &NdArray, given: &[usize], count: usize) -> Result<Vec<Neighbour<'_>>> {
        let norms = match self.norms.get() {
            Some(norms) => norms,
            None => self.vectors.norm2(1).map(|norms| self.norms.get_or_init(|| norms))?,
        };
        let query = unit(query)?;
        if query.is_nan()?.any(..)?.item()? {
            bail!(Value, "the vector to search for is zero or not finite, so no word is near it");
        }
        let mut cosines = self.vectors.matmul(&query)?.try_div(norms)?.into_vec::<f32>()?;
        self.hidden.iter().chain(given).for_each(|&row| cosines[row] = f32::NAN);
        let mut rows = Vec::from_iter((0..cosines.len()).filter(|&row| cosines[row].is_finite()));
        let nearer = |a: &usize, b: &usize| cosines[*b].total_cmp(&cosines[*a]).then(a.cmp(b));
        if count < rows.len() {
            rows.select_nth_unstable_by(count, nearer);
            rows.truncate(count);
        }
        rows.sort_unstable_by(nearer);
        let neighbour =
            |row: usize| Neighbour { word: &self.words()[row], similarity: cosines[row] };
        Ok(rows.into_iter().map(neighbour).collect())
    }
}

fn unit(vector: &NdArray) -> Result<NdArray> {
    vector.try_div(&vector.norm2(..)?)
}
