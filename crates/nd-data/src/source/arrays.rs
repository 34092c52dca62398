//! Which of a file's arrays are the features, the labels and their masks.

use std::collections::BTreeMap;

use nd_buffer::HostArray;
use nd_core::{Result, bail};
use nd_io::{Format, HostMultiDataSet, Info, LABEL_NAMES};
use nd_ops::NdArray;
use nd_ops::data::{DataSet, MultiDataSet};

type Entries = Vec<(String, HostArray)>;

/// The data sets of a file, each with its label names. Only a Java list has more than one.
pub(super) fn data_sets(
    arrays: Entries,
    info: &Info,
    inputs: &[String],
) -> Result<Vec<(MultiDataSet, Vec<String>)>> {
    let one = |mut arrays: Entries| {
        let mut names = info.label_names.clone();
        if let Some(at) = arrays.iter().position(|it| it.0 == LABEL_NAMES && it.1.strings().is_ok())
            && arrays.len() > 1
        {
            names = arrays.remove(at).1.strings()?.map(String::from).collect();
        }
        Ok((data_set(&arrays, inputs)?, names))
    };
    match (info.format == Format::JavaObject).then(|| listed(&arrays)).flatten() {
        Some(sets) => sets.into_iter().map(one).collect(),
        None => Ok(vec![one(arrays)?]),
    }
}

/// The entries of the only data set among some objects, or of each in a list of them. Those of a map,
/// such as `train` and `test`, must not be taken for one.
fn listed(arrays: &Entries) -> Option<Vec<Entries>> {
    let mut sets = BTreeMap::<_, Entries>::new();
    for (name, array) in arrays {
        let Some((path, part)) = name.rsplit_once('/') else { continue };
        let (list, last) = path.rsplit_once('/').unwrap_or(("", path));
        let key = last.parse::<usize>().map_or((path, 0), |index| (list, index));
        sets.entry(key).or_default().push((part.into(), array.clone()));
    }
    sets.retain(|_, set| set.iter().any(|(part, _)| matches!(&**part, "features" | "features_0")));
    let is_one_list = sets.keys().next()?.0 == sets.keys().next_back()?.0;
    is_one_list.then(|| sets.into_values().collect())
}

/// The features are the only array, those that are named like a model's `inputs`, or else those of a
/// data set.
fn data_set(arrays: &[(String, HostArray)], inputs: &[String]) -> Result<MultiDataSet> {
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
