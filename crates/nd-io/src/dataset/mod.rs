//! Features with their labels and masks, and the names that these have among other arrays.

pub(crate) mod wire;

use std::collections::BTreeMap;

use nd_buffer::HostArray;
use nd_core::{Result, bail, error};

/// In the order of both file formats.
const PARTS: [&str; 4] = ["features", "labels", "features_mask", "labels_mask"];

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
        parts.filter_map(|(name, array)| Some((name, array?))).collect()
    }

    /// The inverse of [`HostDataSet::entries`]. A name may end in `_0`.
    ///
    /// # Errors
    /// If there is any other name, or one comes twice.
    pub fn from_entries(
        entries: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<HostArray>)>,
    ) -> Result<Self> {
        let mut parts = sorted(entries)?;
        let [features, labels, features_mask, labels_mask] =
            parts.each_mut().map(|part| part.remove(&0));
        if let Some((name, index)) =
            PARTS.iter().zip(&parts).find_map(|(name, part)| Some((name, part.keys().next()?)))
        {
            bail!(Value, "{name}_{index} belongs in a MultiDataSet, not a DataSet");
        }
        Ok(Self { features, labels, features_mask, labels_mask })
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

    /// The inverse of [`HostMultiDataSet::entries`]. A name without a number is number 0.
    ///
    /// # Errors
    /// If there is any other name, one comes twice, a number is skipped, or a mask has no array.
    pub fn from_entries(
        entries: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<HostArray>)>,
    ) -> Result<Self> {
        let [features, labels, features_masks, labels_masks] = sorted(entries)?;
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

/// Which of [`PARTS`] a name stands for, and its number if it has one.
pub(crate) fn parse_name(name: &str) -> Option<(usize, Option<usize>)> {
    let numbered =
        name.rsplit_once('_').and_then(|(stem, index)| Some((stem, Some(index.parse().ok()?))));
    let (stem, index) = numbered.unwrap_or((name, None));
    Some((PARTS.iter().position(|&part| part == stem)?, index))
}

type Numbered = BTreeMap<usize, HostArray>;

fn sorted(
    entries: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<HostArray>)>,
) -> Result<[Numbered; 4]> {
    let mut parts: [Numbered; 4] = Default::default();
    for (name, array) in entries {
        let name = name.as_ref();
        let (part, index) = parse_name(name).ok_or_else(|| {
            let parts = PARTS.join(", ");
            error!(Value, "this is no data set: it has an array {name:?}, which is none of {parts}")
        })?;
        if parts[part].insert(index.unwrap_or(0), array.as_ref().clone()).is_some() {
            bail!(Value, "two arrays stand for {name:?}");
        }
    }
    Ok(parts)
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
