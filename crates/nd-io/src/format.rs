//! The formats, by name and by extension.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use nd_core::{Error, Result, error};

use crate::detect;

macro_rules! formats {
    ($($(#[$doc:meta])* $variant:ident $name:literal $extensions:tt $description:literal,)+) => {
        /// A file format. It prints as its [name](Format::name), and parses from that or from one
        /// of its extensions, in any letter case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Format {
            $($(#[$doc])* $variant,)+
        }

        impl Format {
            /// Every format.
            pub const ALL: &[Format] = &[$(Self::$variant),+];

            /// The short name, such as `npy`.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)+ }
            }

            /// A few words for people, such as `NumPy array`.
            pub const fn description(self) -> &'static str {
                match self { $(Self::$variant => $description,)+ }
            }

            /// The extensions that choose this format for saving. Some formats have none.
            pub const fn extensions(self) -> &'static [&'static str] {
                match self { $(Self::$variant => &$extensions,)+ }
            }
        }
    };
}

formats! {
    /// `Nd4j.write` and `saveBinary`: one array, or several in a row.
    Binary "binary" ["bin", "nd4j"] "ND4J binary array",
    /// `DataBuffer.write`: elements without a shape, which load as a vector.
    Buffer "buffer" [] "ND4J data buffer",
    /// `BinarySerde`: an array as it lies in ND4J's memory.
    BinarySerde "binary-serde" [] "ND4J BinarySerde array",
    /// `toFlatArray`: a FlatBuffer whose root is one array.
    FlatArray "flat-array" ["fb"] "ND4J FlatArray",
    /// `SameDiff.save`, of which the arrays are read. It cannot be written.
    FlatGraph "flat-graph" [] "SameDiff graph",
    /// A frozen `GraphDef`. It is only recognised here; `nd-graph` reads and writes it.
    TensorFlow "tensorflow" ["pb"] "TensorFlow graph",
    /// An event file. It is only recognised here; `nd-graph` reads it.
    Events "events" [] "TensorBoard events",
    /// `DataSet.save`; see [`HostDataSet`](crate::HostDataSet).
    DataSet "dataset" [] "ND4J DataSet",
    /// `MultiDataSet.save`; see [`HostMultiDataSet`](crate::HostMultiDataSet).
    MultiDataSet "multi-dataset" [] "ND4J MultiDataSet",
    /// `NormalizerSerializer`; see [`normalizer`](crate::normalizer).
    Normalizer "normalizer" [] "ND4J normalizer",
    /// What `ObjectOutputStream` or `SerializationUtils` wrote. Its arrays are named by their paths.
    /// One that is just a data set or a normalizer has that format. It cannot be written.
    JavaObject "java-object" [] "Java object stream",
    /// A network's layers without its parameters, in JSON or YAML. It is only recognised here;
    /// `nd-dl4j` reads it.
    Configuration "configuration" [] "DL4J configuration",
    /// `Nd4jBase64`: one array, or a list.
    Base64 "base64" ["base64", "b64"] "ND4J base64",
    /// `Nd4j.writeTxt`; see [`txt`](crate::txt).
    Txt "txt" ["txt"] "ND4J text",
    /// Rows of text with any separator, written with commas; see [`delimited`](crate::delimited).
    Csv "csv" ["csv"] "delimited text",
    /// Rows of text with tabs. They are detected as [`Format::Csv`].
    Tsv "tsv" ["tsv"] "tab-separated text",
    /// `NDArrayTextSerializer`; see [`json`](crate::json). Every form of JSON is detected as this.
    Json "json" ["json"] "ND4J JSON",
    /// `NDArraySerializer`.
    JsonBase64 "json-base64" [] "ND4J JSON with base64",
    /// `VectorSerializer`.
    JsonVector "json-vector" [] "ND4J JSON with strides",
    /// `RowVectorSerializer`.
    JsonRow "json-row" [] "JSON list of numbers",
    /// A word and its values on each line, as DL4J, GloVe and fastText write them; see
    /// [`words`](crate::words).
    WordText "word-text" ["vec"] "word vectors as text",
    /// The binary form of Google's word2vec.
    WordBinary "word-binary" [] "word2vec binary",
    /// DL4J's `writeFullModel` and `writeSequenceVectors`. It cannot be written.
    WordJson "word-json" [] "word vectors as JSON",
    /// NumPy's array.
    Npy "npy" ["npy"] "NumPy array",
    /// Little-endian numbers and nothing else, as NumPy's `tofile` writes them. Reading needs
    /// [`Reader::raw`](crate::Reader::raw).
    Raw "raw" ["raw"] "raw numbers",
    /// A zip of `.npy` entries.
    Npz "npz" ["npz"] "NumPy archive",
    /// Any other zip, such as a DL4J model. Its entries are written as [`Format::Binary`].
    Zip "zip" ["zip"] "zip archive",
    /// Named tensors, as Hugging Face stores weights.
    Safetensors "safetensors" ["safetensors"] "safetensors",
    /// Datasets by their paths, as Keras stores weights. It needs the feature `hdf5`, and cannot be
    /// written.
    Hdf5 "hdf5" [] "HDF5 file",
    /// A picture. Like the other three, it needs the feature `pictures`, and cannot be written.
    Png "png" [] "PNG picture",
    /// A picture, baseline or progressive.
    Jpeg "jpeg" [] "JPEG picture",
    /// A Windows bitmap.
    Bmp "bmp" [] "BMP picture",
    /// A picture, or the first frame of an animation.
    Gif "gif" [] "GIF picture",
}

impl Format {
    /// The format that a path's extension stands for, in any letter case.
    ///
    /// # Errors
    /// If there is none.
    pub fn from_extension(path: impl AsRef<Path>) -> Result<Self> {
        let extension = path.as_ref().extension().unwrap_or_default().to_string_lossy();
        Self::with_extension(&extension).ok_or_else(|| {
            let known: Vec<_> =
                Self::ALL.iter().flat_map(|format| format.extensions()).copied().collect();
            error!(NotFound, "the extension names no format; use one of .{}", known.join(", ."))
        })
    }

    /// The format of an input that starts with `head`: its first 4096 bytes, or all of it.
    /// Any zip is [`Format::Zip`] here, since its entries are listed at its end.
    ///
    /// # Errors
    /// If it is none of these formats. The message names it if it is a well-known other one.
    pub fn detect(head: &[u8]) -> Result<Self> {
        detect::format(&head[..head.len().min(detect::HEAD_BYTES)])
    }

    /// Whether it is PNG, JPEG, BMP or GIF.
    #[doc(hidden)]
    pub const fn is_picture(self) -> bool {
        matches!(self, Self::Png | Self::Jpeg | Self::Bmp | Self::Gif)
    }

    /// Whether a data set keeps its label names when it is written in this format.
    #[doc(hidden)]
    pub const fn holds_label_names(self) -> bool {
        matches!(self, Self::DataSet | Self::Npz | Self::Zip | Self::Safetensors)
    }

    fn with_extension(extension: &str) -> Option<Self> {
        let is_same = |known: &&str| known.eq_ignore_ascii_case(extension);
        Self::ALL.iter().copied().find(|format| format.extensions().iter().any(is_same))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let named =
            Self::ALL.iter().copied().find(|format| format.name().eq_ignore_ascii_case(text));
        named.or_else(|| Self::with_extension(text.trim_start_matches('.'))).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|format| format.name()).collect();
            error!(NotFound, "unknown format {text:?}; the formats are {}", names.join(", "))
        })
    }
}
