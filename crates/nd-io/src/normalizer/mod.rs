//! What ND4J's `NormalizerSerializer` saves: a normalizer's settings and fitted statistics.
//!
//! These are plain data, exactly as stored. Statistics have the shape `[1, n]`, and apply along
//! axis 1.
//!
//! ```
//! use nd_io::Reader;
//! use nd_io::normalizer::HostNormalizer;
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/nd4j-M2.1/normalizer/min-max-table.bin");
//! let HostNormalizer::MinMax { range, features, .. } = Reader::open(path)?.normalizer()? else {
//!     panic!("another kind");
//! };
//! assert_eq!((range.low, range.high, features.min.shape()), (-1.0, 2.0, &[1, 3][..]));
//! # Ok::<(), nd_core::Error>(())
//! ```

pub(crate) mod read;
pub(crate) mod write;

use std::collections::BTreeMap;

use nd_buffer::{Buffer, HostArray};
use nd_core::{Result, bail};

use crate::{Format, java};

const SIGNATURE: &str = "NORMALIZER";
const VERSION: i32 = 1;

/// A saved normalizer. `labels` is `None` where they were not fitted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum HostNormalizer {
    /// `(x - mean) / std`.
    #[doc(alias = "NormalizerStandardize")]
    Standardize {
        /// Of the features.
        features: Moments,
        /// Of the labels.
        labels: Option<Moments>,
    },
    /// Maps `min..max` onto a range.
    #[doc(alias = "NormalizerMinMaxScaler")]
    MinMax {
        /// What the values are mapped onto.
        range: Interval,
        /// Of the features.
        features: Extremes,
        /// Of the labels.
        labels: Option<Extremes>,
    },
    /// Maps `0..max_pixel` onto a range.
    #[doc(alias = "ImagePreProcessingScaler")]
    Image {
        /// What the pixels are mapped onto.
        range: Interval,
        /// The largest value of a pixel, such as 255.
        max_pixel: f64,
    },
    /// [`HostNormalizer::Standardize`] for each array of a `MultiDataSet`.
    #[doc(alias = "MultiNormalizerStandardize")]
    MultiStandardize {
        /// Of each input.
        features: Vec<Moments>,
        /// Of each output.
        labels: Option<Vec<Moments>>,
    },
    /// [`HostNormalizer::MinMax`] for each array of a `MultiDataSet`.
    #[doc(alias = "MultiNormalizerMinMaxScaler")]
    MultiMinMax {
        /// What the values are mapped onto.
        range: Interval,
        /// Of each input.
        features: Vec<Extremes>,
        /// Of each output.
        labels: Option<Vec<Extremes>>,
    },
    /// A choice of normalizer, or none, for each array of a `MultiDataSet`.
    #[doc(alias = "MultiNormalizerHybrid")]
    MultiHybrid {
        /// For the inputs.
        features: Hybrid,
        /// For the outputs.
        labels: Hybrid,
    },
}

/// The statistics that standardizing needs.
#[derive(Clone, Debug, PartialEq)]
#[doc(alias = "DistributionStats")]
pub struct Moments {
    /// The mean of each column.
    pub mean: HostArray,
    /// The population standard deviation of each column.
    pub std: HostArray,
}

/// The statistics that scaling to a range needs.
#[derive(Clone, Debug, PartialEq)]
#[doc(alias = "MinMaxStats")]
pub struct Extremes {
    /// The least value of each column.
    pub min: HostArray,
    /// The greatest value of each column.
    pub max: HostArray,
}

/// The range that values are scaled to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// What the least value becomes.
    pub low: f64,
    /// What the greatest value becomes.
    pub high: f64,
}

/// How the inputs, or the outputs, of a [`HostNormalizer::MultiHybrid`] are treated.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hybrid {
    /// For arrays that have no strategy of their own. With `None` they are left alone.
    pub global: Option<Strategy>,
    /// By the array's number.
    pub strategies: BTreeMap<usize, Strategy>,
    /// By the array's number.
    pub stats: BTreeMap<usize, Stats>,
}

/// What a [`Hybrid`] does to one array.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Strategy {
    /// As [`HostNormalizer::Standardize`].
    Standardize,
    /// As [`HostNormalizer::MinMax`].
    MinMax(Interval),
}

/// What a [`Hybrid`] has fitted for one array.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Stats {
    /// For [`Strategy::Standardize`].
    Moments(Moments),
    /// For [`Strategy::MinMax`].
    Extremes(Extremes),
}

/// Two statistics with their names, in the order they are stored.
trait Pair {
    fn named(&self) -> [(&'static str, &HostArray); 2];
}

impl Pair for Moments {
    fn named(&self) -> [(&'static str, &HostArray); 2] {
        [("mean", &self.mean), ("std", &self.std)]
    }
}

impl Pair for Extremes {
    fn named(&self) -> [(&'static str, &HostArray); 2] {
        [("min", &self.min), ("max", &self.max)]
    }
}

impl Pair for Stats {
    fn named(&self) -> [(&'static str, &HostArray); 2] {
        match self {
            Self::Moments(moments) => moments.named(),
            Self::Extremes(extremes) => extremes.named(),
        }
    }
}

/// Pairs of statistics, each with its number where there are several arrays.
type Side<'a> = Vec<(Option<usize>, &'a dyn Pair)>;

impl HostNormalizer {
    /// ND4J's name for this kind, such as `MIN_MAX`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Standardize { .. } => "STANDARDIZE",
            Self::MinMax { .. } => "MIN_MAX",
            Self::Image { .. } => "IMAGE_MIN_MAX",
            Self::MultiStandardize { .. } => "MULTI_STANDARDIZE",
            Self::MultiMinMax { .. } => "MULTI_MIN_MAX",
            Self::MultiHybrid { .. } => "MULTI_HYBRID",
        }
    }

    /// The statistics as `mean` and `std`, or `min` and `max`. Those of labels start with
    /// `label_`, and the kinds for a `MultiDataSet` end in the array's number: `label_std_1`.
    pub fn entries(&self) -> Vec<(String, &HostArray)> {
        let mut entries = Vec::new();
        for (prefix, side) in ["", "label_"].into_iter().zip(self.sides()) {
            for (index, pair) in side {
                let suffix = index.map_or_else(String::new, |index| format!("_{index}"));
                entries.extend(
                    pair.named().map(|(name, array)| (format!("{prefix}{name}{suffix}"), array)),
                );
            }
        }
        entries
    }

    /// All that applying it takes, as arrays: the [statistics](Self::entries), `range` with the two
    /// ends of what values are mapped onto, and an image scaler's `max_pixel`. A hybrid has a range
    /// for each array that it scales, named as the statistics are.
    pub fn to_arrays(&self) -> Vec<(String, HostArray)> {
        let pair = |range: &Interval| Buffer::from_vec(vec![range.low, range.high]).into();
        let entries = self.entries().into_iter();
        let mut arrays: Vec<_> = entries.map(|(name, array)| (name, array.clone())).collect();
        match self {
            Self::Standardize { .. } | Self::MultiStandardize { .. } => {}
            Self::MinMax { range, .. } | Self::MultiMinMax { range, .. } => {
                arrays.push(("range".into(), pair(range)));
            }
            Self::Image { range, max_pixel } => {
                arrays.push(("range".into(), pair(range)));
                arrays.push(("max_pixel".into(), HostArray::of(*max_pixel)));
            }
            Self::MultiHybrid { features, labels } => {
                for (prefix, side) in [("", features), ("label_", labels)] {
                    for index in side.stats.keys() {
                        let strategy = side.strategies.get(index).or(side.global.as_ref());
                        if let Some(Strategy::MinMax(range)) = strategy {
                            arrays.push((format!("{prefix}range_{index}"), pair(range)));
                        }
                    }
                }
            }
        }
        arrays
    }

    /// The statistics of the features, and of the labels.
    fn sides(&self) -> [Side<'_>; 2] {
        fn lone<'a, P: Pair>(features: &'a P, labels: Option<&'a P>) -> [Side<'a>; 2] {
            [Some(features), labels]
                .map(|pair| pair.into_iter().map(|pair| (None, pair as _)).collect())
        }
        fn listed<'a, P: Pair>(features: &'a [P], labels: Option<&'a [P]>) -> [Side<'a>; 2] {
            [features, labels.unwrap_or_default()].map(|pairs| {
                pairs.iter().enumerate().map(|(index, pair)| (Some(index), pair as _)).collect()
            })
        }
        match self {
            Self::Standardize { features, labels } => lone(features, labels.as_ref()),
            Self::MinMax { features, labels, .. } => lone(features, labels.as_ref()),
            Self::Image { .. } => Default::default(),
            Self::MultiStandardize { features, labels } => listed(features, labels.as_deref()),
            Self::MultiMinMax { features, labels, .. } => listed(features, labels.as_deref()),
            Self::MultiHybrid { features, labels } => [features, labels].map(|side| {
                side.stats.iter().map(|(&index, stats)| (Some(index), stats as _)).collect()
            }),
        }
    }
}

/// Refuses a model's normalizer that is another Java object, which may do more than one that it holds.
#[doc(hidden)]
pub fn check_class(bytes: &[u8]) -> Result<()> {
    if java::sniff(bytes) == Some(Format::JavaObject) {
        bail!(Unsupported, "a Java object of a class that is none of ND4J's normalizers");
    }
    Ok(())
}
