//! Which of a file's arrays are the features, the labels and their masks.

use nd_buffer::HostArray;
use nd_core::{Result, bail};
use nd_io::HostMultiDataSet;
use nd_ops::NdArray;
use nd_ops::data::{DataSet, MultiDataSet};

/// The features are the only array, those that are named like a model's `inputs`, or else those of a
/// data set.
pub(super) fn data_set(arrays: &[(String, HostArray)], inputs: &[String]) -> Result<MultiDataSet> {
    let named = |name: &str| {
        arrays.iter().find(|(own, _)| own == name).map(|(_, array)| NdArray::from(array.clone()))
    };
    if let [(_, only)] = arrays {
        return Ok(DataSet::new(only.clone().into(), None).into());
    }
    let whole = HostMultiDataSet::from_entries(arrays.iter().cloned()).map(MultiDataSet::from);
    let mut features = Vec::from_iter(inputs.iter().map_while(|name| named(name)));
    let mut features_masks = vec![None; features.len()];
    match (whole, named("features")) {
        (Ok(whole), _) if !whole.features.is_empty() => return Ok(whole),
        _ if !features.is_empty() => {}
        (_, Some(own)) => (features, features_masks) = (vec![own], vec![named("features_mask")]),
        _ => {
            let input = inputs.first().map(|name| format!("{name:?} or ")).unwrap_or_default();
            bail!(NotFound, "holds {} arrays, and none is named {input}features", arrays.len())
        }
    }
    let mut data = MultiDataSet::new(features, Vec::from_iter(named("labels")));
    data.features_masks = features_masks;
    data.labels_masks.fill(named("labels_mask"));
    Ok(data)
}
