//! The two kinds of data set, and what they can both do.

use std::ops::Range;
use std::path::Path;

use nd_buffer::HostArray;
use nd_core::{Error, Result, bail, error};
use nd_io::{Reader, Writer};

use super::examples::{Convert, Part, Parts};
use super::{Batches, Examples};
use crate::random::Rng;
use crate::{Device, NdArray};

/// Features with their labels. Every array has the examples along axis 0; a time series is
/// `[example, feature, step]`, and its mask `[example, step]` has 0 for the steps that are padding.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DataSet {
    /// The inputs.
    pub features: NdArray,
    /// The expected outputs.
    pub labels: Option<NdArray>,
    /// Which steps of the features are there.
    pub features_mask: Option<NdArray>,
    /// Which steps of the labels are there.
    pub labels_mask: Option<NdArray>,
    /// The name of each class, as a vector of strings. A [`MultiDataSet`] has none.
    #[doc(alias("getLabelNamesList", "setLabelNames"))]
    pub label_names: Option<NdArray>,
}

/// As [`DataSet`], for a model with several inputs or outputs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MultiDataSet {
    /// One array for each input.
    pub features: Vec<NdArray>,
    /// One array for each output.
    pub labels: Vec<NdArray>,
    /// The mask of each input that has one.
    pub features_masks: Vec<Option<NdArray>>,
    /// The mask of each output that has one.
    pub labels_masks: Vec<Option<NdArray>>,
}

impl DataSet {
    /// A data set without masks. Give `None` if there are no labels.
    pub fn new(features: NdArray, labels: impl Into<Option<NdArray>>) -> Self {
        let (features_mask, labels_mask, label_names) = Default::default();
        Self { features, labels: labels.into(), features_mask, labels_mask, label_names }
    }

    /// The labels, for code that cannot do without.
    ///
    /// # Errors
    /// If there are none.
    pub fn labels(&self) -> Result<&NdArray> {
        self.labels.as_ref().ok_or_else(|| error!(NotFound, "the data set has no labels"))
    }
}

impl MultiDataSet {
    /// A data set with `None` for each mask.
    pub fn new(features: Vec<NdArray>, labels: Vec<NdArray>) -> Self {
        let (features_masks, labels_masks) = (vec![None; features.len()], vec![None; labels.len()]);
        Self { features, labels, features_masks, labels_masks }
    }
}

macro_rules! shared_methods {
    ($type:ident, $stored:ident, $method:ident, $convert:expr) => {
        impl Examples for $type {}

        /// Whatever goes through the examples fails if the arrays differ along axis 0.
        impl $type {
            /// Reads ND4J's format, or an archive with entries named like the fields.
            pub fn load(path: impl AsRef<Path>) -> Result<Self> {
                let stored = Reader::open(&path)?.$method()?;
                let convert: fn(nd_io::$stored) -> Result<Self> = $convert;
                convert(stored).map_err(|error| error.within(path.as_ref().display()))
            }

            /// Loads each file when the iterator comes to it. [`rebatch`](super::rebatch) cuts
            /// what it gives into batches of one size.
            pub fn from_files(
                paths: impl IntoIterator<Item = impl AsRef<Path>>,
            ) -> impl Iterator<Item = Result<Self>> {
                paths.into_iter().map(Self::load)
            }

            /// Writes ND4J's format for `.bin`, or an archive such as `.npz`, whole or not at all.
            pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
                Writer::create(path).$method(&self.clone().into())
            }

            /// The number of examples.
            #[doc(alias = "numExamples")]
            pub fn example_count(&self) -> Result<usize> {
                self.to_parts()?.count()
            }

            /// A view of some consecutive examples.
            #[doc(alias = "getRange")]
            pub fn range(&self, range: Range<usize>) -> Result<Self> {
                self.to_parts()?.range(range).map(Self::from_parts)
            }

            /// A copy of the examples at a vector of indices.
            pub fn take(&self, indices: &NdArray) -> Result<Self> {
                let (parts, indices) = (self.to_parts()?, indices.flatten()?);
                parts.count()?;
                parts.map(|x| x.take(&indices.to(x.device())?, 0)).map(Self::from_parts)
            }

            /// With every array and mask on `device`.
            pub fn to(&self, device: Device) -> Result<Self> {
                self.to_parts()?.map(|x| x.to(device)).map(Self::from_parts)
            }

            /// A copy with the examples in a random order.
            #[doc(alias = "shuffle")]
            pub fn shuffled(&self, rng: &mut Rng) -> Result<Self> {
                self.take(&rng.permutation(self.example_count()?)?)
            }

            /// Views of the first `count` examples, and of the rest.
            #[doc(alias = "splitTestAndTrain")]
            pub fn split_at(&self, count: usize) -> Result<(Self, Self)> {
                Ok((self.range(0..count)?, self.range(count..self.example_count()?)?))
            }

            /// As [`split_at`](Self::split_at), for a share from 0 to 1 that is rounded down.
            pub fn split_share(&self, share: f64) -> Result<(Self, Self)> {
                if !(0.0..=1.0).contains(&share) {
                    bail!(Value, "a share must be from 0 to 1, not {share}");
                }
                // 0.29 is stored as a little less, yet that share of 100 is 29.
                let count = self.example_count()?;
                self.split_at(
                    count.min((share * count as f64 * (1.0 + 2.0 * f64::EPSILON)) as usize),
                )
            }

            /// Views of `size` examples each; the last may have fewer.
            #[doc(alias = "batchBy")]
            pub fn batches(&self, size: usize) -> Result<Batches<Self>> {
                Batches::new(self, size)
            }

            /// The examples of all, one after another. Shorter time series are padded with zeros
            /// and masked, and where only some have a mask the others get ones. Label names are kept
            /// unless they differ.
            pub fn merge<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
                let all = sets.into_iter().map(Self::to_parts).collect::<Result<Vec<_>>>()?;
                Parts::merge(&all).map(Self::from_parts).map_err(|error| error.within("merge"))
            }
        }
    };
}
shared_methods!(DataSet, HostDataSet, data_set, DataSet::try_from);
shared_methods!(MultiDataSet, HostMultiDataSet, multi_data_set, |stored| Ok(stored.into()));

impl Convert for DataSet {
    const IS_MULTI: bool = false;

    fn to_parts(&self) -> Result<Parts> {
        Ok(Parts(MultiDataSet::from(self.clone()).to_parts()?.0, self.label_names.clone()))
    }

    fn from_parts(Parts([mut features, mut labels], label_names): Parts) -> Self {
        let Part { array: features, mask: features_mask } = features.remove(0);
        let (labels, mask) = labels.pop().map(|part| (part.array, part.mask)).unzip();
        Self { features, labels, features_mask, labels_mask: mask.flatten(), label_names }
    }
}

impl Convert for MultiDataSet {
    const IS_MULTI: bool = true;

    fn to_parts(&self) -> Result<Parts> {
        let side = |arrays: &[NdArray], masks: &[Option<NdArray>]| {
            if masks.iter().skip(arrays.len()).any(Option::is_some) {
                bail!(Shape, "a mask has no array");
            }
            let masks = masks.iter().cloned().chain(std::iter::repeat(None));
            Ok(arrays
                .iter()
                .cloned()
                .zip(masks)
                .map(|(array, mask)| Part { array, mask })
                .collect())
        };
        let features = side(&self.features, &self.features_masks)?;
        Ok(Parts([features, side(&self.labels, &self.labels_masks)?], None))
    }

    fn from_parts(parts: Parts) -> Self {
        let [(features, features_masks), (labels, labels_masks)] =
            parts.0.map(|side| side.into_iter().map(|part| (part.array, part.mask)).unzip());
        Self { features, labels, features_masks, labels_masks }
    }
}

impl From<DataSet> for MultiDataSet {
    fn from(DataSet { features, labels, features_mask, labels_mask, .. }: DataSet) -> Self {
        let has_labels = labels.is_some() || labels_mask.is_some();
        Self {
            features: vec![features],
            labels: labels.into_iter().collect(),
            features_masks: vec![features_mask],
            labels_masks: has_labels.then_some(labels_mask).into_iter().collect(),
        }
    }
}

/// Fails if there are no features.
impl TryFrom<nd_io::HostDataSet> for DataSet {
    type Error = Error;

    fn try_from(stored: nd_io::HostDataSet) -> Result<Self> {
        let arrays = [stored.features, stored.labels, stored.features_mask, stored.labels_mask];
        let [features, labels, features_mask, labels_mask] = arrays.map(|x| x.map(NdArray));
        let features = features.ok_or_else(|| error!(NotFound, "the data set has no features"))?;
        let label_names = stored.label_names.map(NdArray);
        Ok(Self { features, labels, features_mask, labels_mask, label_names })
    }
}

impl From<DataSet> for nd_io::HostDataSet {
    fn from(data: DataSet) -> Self {
        let arrays = [Some(data.features), data.labels, data.features_mask, data.labels_mask];
        let [features, labels, features_mask, labels_mask] = arrays.map(|x| x.map(HostArray::from));
        let label_names = data.label_names.map(HostArray::from);
        Self { features, labels, features_mask, labels_mask, label_names }
    }
}

macro_rules! convert_multi {
    ($from:ty => $to:ty) => {
        impl From<$from> for $to {
            fn from(data: $from) -> Self {
                let [features, labels] = [data.features, data.labels]
                    .map(|all| all.into_iter().map(Into::into).collect());
                let [features_masks, labels_masks] = [data.features_masks, data.labels_masks]
                    .map(|all| all.into_iter().map(|mask| mask.map(Into::into)).collect());
                Self { features, labels, features_masks, labels_masks }
            }
        }
    };
}
convert_multi!(nd_io::HostMultiDataSet => MultiDataSet);
convert_multi!(MultiDataSet => nd_io::HostMultiDataSet);
