//! Examples from files, a batch at a time.

mod apart;
mod arrays;
mod classes;
mod file;
mod label_names;
mod labels;
mod listing;
mod names;
mod picture;
mod plan;
mod read;
mod spill;
mod stream;
mod table;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nd_core::{DType, IntoShape, Result, Shape, bail};
use nd_io::{Format, Limits, delimited};
use nd_ops::cnn::Channels;
use nd_ops::data::MultiDataSet;

use self::file::File;
pub use self::listing::Content;
pub use self::names::load_class_names;
pub use self::stream::{Batch, BatchStream};

/// Where examples lie, and how to read them: pictures, tables, arrays or saved data sets, each in
/// a file or in a folder with all that is below it. Nothing is read until [`batches`](Self::batches).
///
/// ```
/// use nd_data::DataSource;
///
/// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/jobs"))?;
/// let mut batches = DataSource::new("flowers.csv").label("species").batch_size(8).batches()?;
/// assert_eq!(batches.class_names(), ["aster", "daisy", "poppy"]);
/// let first = batches.next().unwrap()?.data;
/// assert_eq!((first.features[0].shape(), first.labels[0].shape()), (&[8, 4][..], &[8, 3][..]));
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// A model's runner takes it as an input too, and then sets what the model tells: the size of
/// pictures, whether tables are sequences, and the number of classes.
#[derive(Clone, Debug, Default)]
#[must_use]
#[doc(alias(
    "DataSetIterator",
    "RecordReaderDataSetIterator",
    "SequenceRecordReaderDataSetIterator"
))]
#[doc(alias("ImageRecordReader", "CSVRecordReader", "ExistingMiniBatchDataSetIterator"))]
pub struct DataSource {
    roots: Vec<File>,
    /// The examples of the first root, if they are in memory.
    arrays: Option<MultiDataSet>,
    /// Those that the arrays were saved with.
    #[doc(hidden)]
    pub label_names: Vec<String>,
    format: Option<Format>,
    delimited: delimited::Options,
    raw: Option<(DType, Shape)>,
    limits: Limits,
    label: Vec<String>,
    labels_from: Option<PathBuf>,
    #[doc(hidden)]
    pub demands: Demands,
}

/// The channels that a picture gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Colors {
    /// Any three colours come blue first, as in DL4J.
    Bgr,
    /// They come red first, as in TensorFlow and Keras.
    Rgb,
    /// One channel.
    Grey,
}

/// The settings that a model fills in, where the caller has not.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Demands {
    pub picture_size: Option<[usize; 2]>,
    /// The heights and the widths of pictures that are not resized.
    pub kept_sizes: Option<[RangeInclusive<usize>; 2]>,
    pub picture_channels: Option<usize>,
    pub is_red_first: Option<bool>,
    pub has_sequences: Option<bool>,
    pub layout: Option<Channels>,
    pub classes: Option<usize>,
    pub class_names: Vec<String>,
    pub batch_size: Option<usize>,
    /// The arrays to take from a file that has several.
    pub entries: Vec<String>,
    pub is_unlabelled: bool,
    /// The labels are no classes, so a word among them is an error.
    pub has_numbers: bool,
    /// Each file of arrays is one example, without an axis for the batch.
    pub has_lone_arrays: bool,
    /// Each file is one batch, however large or small.
    pub is_by_file: bool,
    /// The header that its tables must have, in lower case.
    pub header: Option<Vec<String>>,
}

#[doc(hidden)]
impl Demands {
    /// Whether each file of this kind is one example.
    pub fn makes_single_examples(&self, content: Content) -> bool {
        match content {
            Content::Pictures => true,
            Content::Tables => self.has_sequences == Some(true),
            Content::Arrays => self.has_lone_arrays,
            Content::DataSets => false,
        }
    }
}

impl DataSource {
    /// The examples in a file, or in the files below a folder. Those come in the order in which
    /// people number them, so `2.png` is before `10.png`.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self::default().and(path)
    }

    /// The examples in a file that is in memory. Errors call it `name`.
    pub fn from_bytes(name: &str, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self {
            roots: vec![File { path: name.into(), bytes: Some(bytes.into()) }],
            ..Self::default()
        }
    }

    /// The examples of a data set that is in memory. They are taken as those of a file of arrays, so
    /// training shuffles them and cuts them into minibatches. The labels may be strings that name
    /// classes.
    pub fn from_arrays(data: impl Into<MultiDataSet>) -> Self {
        Self { arrays: Some(data.into()), ..Self::from_bytes("the arrays", []) }
    }

    /// Goes on with another file or folder of the same kind.
    pub fn and(mut self, path: impl AsRef<Path>) -> Self {
        self.roots.push(File { path: path.as_ref().into(), bytes: None });
        self
    }

    /// Takes a table's labels from this column: its name, or its number from 0. The other columns
    /// are the features. It may hold numbers, or words that name classes. Call it again for each
    /// further column of a regression.
    pub fn label(mut self, column: impl ToString) -> Self {
        self.label.push(column.to_string());
        self
    }

    /// Takes the labels from a table or an array that has a row for each example. If the examples are
    /// files, a column of the table may name them. For sequences this may be a folder instead, with a
    /// table of the same name for each: of one row, or of one for each step.
    pub fn labels_from(self, path: impl AsRef<Path>) -> Self {
        Self { labels_from: Some(path.as_ref().into()), ..self }
    }

    /// Says that the labels are so many classes. Each becomes a row of zeros with a 1 for its class.
    /// Folders and words are classes without this.
    pub fn classes(mut self, count: usize) -> Self {
        self.demands.classes = Some(count);
        self
    }

    /// Names the [classes](Self::classes), in their order. Otherwise the folders or the words are
    /// sorted as DL4J sorts them, by UTF-16 code units: `10`, `2`, `Dog`, `cat`.
    pub fn class_names(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.demands.class_names = names.into_iter().map(Into::into).collect();
        self
    }

    /// Resizes each picture as DL4J's `NativeImageLoader` does. Otherwise it keeps its size.
    pub fn size(mut self, height: usize, width: usize) -> Self {
        self.demands.picture_size = Some([height, width]);
        self
    }

    /// Gives each picture 1, 3 or 4 channels. Otherwise it keeps its own.
    #[doc(hidden)]
    pub fn picture_channels(mut self, count: usize) -> Self {
        self.demands.picture_channels = Some(count);
        self
    }

    /// Orders a picture's colours, or makes it grey. Otherwise blue is first, as in DL4J.
    pub fn colors(mut self, colors: Colors) -> Self {
        match colors {
            Colors::Grey => self.demands.picture_channels = Some(1),
            order => self.demands.is_red_first = Some(order == Colors::Rgb),
        }
        self
    }

    /// Takes each table as one sequence, with a row for each step.
    pub fn sequences(mut self, has_sequences: bool) -> Self {
        self.demands.has_sequences = Some(has_sequences);
        self
    }

    /// Puts the channels of pictures, and the features of sequences, here. They are first otherwise.
    pub fn layout(mut self, channels: Channels) -> Self {
        self.demands.layout = Some(channels);
        self
    }

    /// Gives so many examples at a time. A batch is shorter if it is the last, or if the next
    /// example has another shape, so nothing is ever padded. Without this, each saved data set or
    /// array is one batch, and other batches have a size that suits their examples.
    pub fn batch_size(mut self, size: usize) -> Self {
        self.demands.batch_size = Some(size);
        self
    }

    /// Reads tables with these options. Their `columns` are the features.
    pub fn delimited(self, delimited: delimited::Options) -> Self {
        Self { delimited, ..self }
    }

    /// Reads files without a header as [raw numbers](nd_io::Reader::raw).
    pub fn raw(self, dtype: DType, shape: impl IntoShape) -> Self {
        Self { raw: Some((dtype, shape.into_shape())), ..self }
    }

    /// Reads every file as this format, whatever it looks like.
    pub fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Replaces the default limits, which hold for each file.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Finds the files and the classes, and starts to read. Call it again for each further pass.
    ///
    /// # Errors
    /// If a path is unreadable or holds no examples, or the classes do not match their count or
    /// their names. A damaged file is an error of the batch that comes to it.
    pub fn batches(&self) -> Result<BatchStream> {
        if let Some(data) = &self.arrays {
            if self.roots.len() > 1 {
                bail!(Value, "files cannot follow arrays that are in memory");
            } else if data.features.is_empty() || data.example_count()? == 0 {
                bail!(Value, "the arrays have no examples");
            }
        }
        BatchStream::new(self.clone(), listing::Listing::new(self)?)
    }
}
