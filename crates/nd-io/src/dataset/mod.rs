//! Features with their labels and masks, and the names that these have among other arrays.

pub(crate) mod wire;

use std::collections::BTreeMap;

use nd_buffer::HostArray;
use nd_core::{DType, Result, bail, error};

/// In the order of both file formats.
pub(crate) const PARTS: [&str; 4] = ["features", "labels", "features_mask", "labels_mask"];
/// The entry that has the names of a data set's classes.
pub const LABEL_NAMES: &str = "label_names";

/// The arrays of an ND4J `DataSet`. Any may be absent.
///
/// ```
/// use nd_buffer::HostArray;
/// use nd_core::DType;
/// use nd_io::{HostDataSet, Format, Reader, Writer};
///
/// let features = HostArray::zeros([32, 4], DType::F32)?;
/// let data = HostDataSet { features: Some(features.clone()), ..HostDataSet::default() };
/// let mut npz = Vec::new();
/// Writer::new(&mut npz, Format::Npz).data_set(&data)?;
/// assert_eq!(Reader::new(&npz[..]).entry("features")?, features);
/// assert_eq!(Reader::new(&npz[..]).data_set()?, data);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostDataSet {
    /// The inputs, with examples along axis 0.
    pub features: Option<HostArray>,
    /// The expected outputs.
    pub labels: Option<HostArray>,
    /// Which steps of the features are there.
    pub features_mask: Option<HostArray>,
    /// Which steps of the labels are there.
    pub labels_mask: Option<HostArray>,
    /// The name of each class, as a vector of strings.
    pub label_names: Option<HostArray>,
}

/// The arrays of an ND4J `MultiDataSet`, for a model with several inputs or outputs.
///
/// Reading gives a place in the masks for each array. For writing they may stop short.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostMultiDataSet {
    /// One array for each input.
    pub features: Vec<HostArray>,
    /// One array for each output.
    pub labels: Vec<HostArray>,
    /// The mask of each input that has one.
    pub features_masks: Vec<Option<HostArray>>,
    /// The mask of each output that has one.
    pub labels_masks: Vec<Option<HostArray>>,
}

impl HostDataSet {
    /// The arrays that are present, under the names of their fields.
    pub fn entries(&self) -> Vec<(&'static str, &HostArray)> {
        let parts = PARTS.into_iter().zip(self.parts());
        let parts = parts.chain([(LABEL_NAMES, self.label_names.as_ref())]);
        parts.filter_map(|(name, array)| Some((name, array?))).collect()
    }

    /// The inverse of [`HostDataSet::entries`]. A name may end in `_0`.
    ///
    /// # Errors
    /// If there is any other name, or one comes twice.
    pub fn from_entries(
        entries: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<HostArray>)>,
    ) -> Result<Self> {
        let (mut parts, label_names) = sorted(entries)?;
        let [features, labels, features_mask, labels_mask] =
            parts.each_mut().map(|part| part.remove(&0));
        if let Some((name, index)) =
            PARTS.iter().zip(&parts).find_map(|(name, part)| Some((name, part.keys().next()?)))
        {
            bail!(Value, "{name}_{index} belongs in a MultiDataSet, not a DataSet");
        }
        Ok(Self { features, labels, features_mask, labels_mask, label_names })
    }

    fn parts(&self) -> [Option<&HostArray>; 4] {
        [&self.features, &self.labels, &self.features_mask, &self.labels_mask].map(Option::as_ref)
    }
}

impl HostMultiDataSet {
    /// The arrays that are present, as `features_0`, `labels_0`, `features_mask_0`,
    /// `labels_mask_0` and so on.
    pub fn entries(&self) -> Vec<(String, &HostArray)> {
        let numbered = PARTS.into_iter().zip(self.parts()).flat_map(|(name, arrays)| {
            let arrays = arrays.into_iter().enumerate();
            arrays.filter_map(move |(index, array)| Some((format!("{name}_{index}"), array?)))
        });
        numbered.collect()
    }

    /// The inverse of [`HostMultiDataSet::entries`]. A name without a number is number 0. It has
    /// no place for `label_names`, and leaves those out.
    ///
    /// # Errors
    /// If there is any other name, one comes twice, a number is skipped, or a mask has no array.
    pub fn from_entries(
        entries: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<HostArray>)>,
    ) -> Result<Self> {
        let ([features, labels, features_masks, labels_masks], _) = sorted(entries)?;
        let (features, features_masks) = paired(PARTS[0], features, features_masks)?;
        let (labels, labels_masks) = paired(PARTS[1], labels, labels_masks)?;
        Ok(Self { features, labels, features_masks, labels_masks })
    }

    fn parts(&self) -> [Vec<Option<&HostArray>>; 4] {
        let [features, labels] =
            [&self.features, &self.labels].map(|all| all.iter().map(Some).collect());
        let [features_masks, labels_masks] = [&self.features_masks, &self.labels_masks]
            .map(|all| all.iter().map(Option::as_ref).collect());
        [features, labels, features_masks, labels_masks]
    }
}

/// Whether this entry is a data set's label names, which formats without strings also have a place for.
pub(crate) fn are_label_names((name, array): (&str, &HostArray)) -> bool {
    name == LABEL_NAMES && array.dtype() == DType::Utf8 && array.rank() == 1 && !array.is_empty()
}

/// Which of [`PARTS`] a name stands for, and its number if it has one.
pub(crate) fn parse_name(name: &str) -> Option<(usize, Option<usize>)> {
    let numbered =
        name.rsplit_once('_').and_then(|(stem, index)| Some((stem, Some(index.parse().ok()?))));
    let (stem, index) = numbered.unwrap_or((name, None));
    Some((PARTS.iter().position(|&part| part == stem)?, index))
}

type Numbered = BTreeMap<usize, HostArray>;

/// The arrays of each part, and the label names.
fn sorted(
    entries: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<HostArray>)>,
) -> Result<([Numbered; 4], Option<HostArray>)> {
    let (mut parts, mut label_names): ([Numbered; 4], _) = Default::default();
    for (name, array) in entries {
        let name = name.as_ref();
        if name == LABEL_NAMES {
            label_names = Some(array.as_ref().clone());
            continue;
        }
        let (part, index) = parse_name(name).ok_or_else(|| {
            let parts = PARTS.join(", ");
            error!(Value, "this is no data set: it has an array {name:?}, which is none of {parts}")
        })?;
        if parts[part].insert(index.unwrap_or(0), array.as_ref().clone()).is_some() {
            bail!(Value, "two arrays stand for {name:?}");
        }
    }
    Ok((parts, label_names))
}

fn paired(
    name: &str,
    arrays: Numbered,
    mut masks: Numbered,
) -> Result<(Vec<HostArray>, Vec<Option<HostArray>>)> {
    let ordered = (0..arrays.len()).map(|index| masks.remove(&index)).collect();
    let skipped = (0..arrays.len()).find(|index| !arrays.contains_key(index));
    if let Some(index) = skipped.or(masks.into_keys().next()) {
        bail!(Value, "{name}_{index} is missing");
    }
    Ok((arrays.into_values().collect(), ordered))
}
