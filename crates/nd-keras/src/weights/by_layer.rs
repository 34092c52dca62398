//! The layout of `.h5` files: a group for each layer of the outermost model, with a list of weights.

use std::collections::{HashMap, HashSet};

use nd_core::{Result, bail, error};
use nd_ops::NdArray;

use super::{Store, counts, has_any, leaves};
use crate::config::Layer;
use crate::release::Release;

pub(super) fn assign(
    store: &mut Store,
    root: &str,
    model: &mut Layer,
    release: Release,
    is_apart: bool,
) -> Result<()> {
    let (mut groups, mut seen) = (Vec::new(), HashSet::new());
    for name in store.strings(root, "layer_names").unwrap_or_default() {
        let path = format!("{root}/{name}");
        let names = store.strings(&path, "weight_names");
        let names = names.ok_or_else(|| error!(Format, "the group {path:?} lists no weights"))?;
        if !seen.insert(path.trim_matches('/').to_owned()) {
            bail!(Format, "the group {path:?} is listed twice");
        }
        let arrays = names.iter().map(|weight| store.array(&format!("{path}/{weight}")));
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        groups.extend((!arrays.is_empty()).then_some((name, arrays)));
    }

    // Weights that were saved apart go by order, whatever their names. Names that are in order tell
    // the same, and also which layers of unknown classes have weights.
    let places = HashMap::<_, _>::from_iter(model.inner.iter().map(|it| &it.name).zip(0..));
    let named: Option<Vec<usize>> = groups.iter().map(|it| places.get(&it.0).copied()).collect();
    let named = named.filter(|places| !is_apart || places.is_sorted());
    let has_weights = |&it: &usize| has_any(&model.inner[it], release);
    let places = named.unwrap_or_else(|| (0..model.inner.len()).filter(has_weights).collect());
    if places.len() != groups.len() {
        let (needed, found) = (places.len(), groups.len());
        bail!(Format, "the model has {needed} layers with weights, but the file has {found}");
    }
    for (place, (_, arrays)) in places.into_iter().zip(groups) {
        share_out(&mut model.inner[place], arrays, release);
    }
    Ok(())
}

/// Hands the list of a nested model or a wrapper to the layers within it.
fn share_out(layer: &mut Layer, arrays: Vec<NdArray>, release: Release) {
    if layer.inner.is_empty() {
        return layer.weights = arrays;
    }
    let mut order = owners(layer, &mut 0, release).concat();
    let mut leaves = leaves(layer);
    // A layer that occurs in two of the models within is listed once.
    let (mut firsts, is_short) = (HashMap::new(), arrays.len() < order.len());
    let first_of = |(index, it): (usize, &&mut Layer)| match is_short {
        true => *firsts.entry((it.class.clone(), it.name.clone())).or_insert(index),
        false => index,
    };
    let firsts = Vec::from_iter(leaves.iter().enumerate().map(first_of));
    order.retain(|&leaf| firsts[leaf] == leaf);
    if order.len() != arrays.len() {
        let (needed, found) = (order.len(), arrays.len());
        let fault =
            format!("its model has {found} arrays of weights, but its layers take {needed}");
        return leaves.iter_mut().for_each(|leaf| leaf.fault = Some(fault.clone()));
    }
    order.into_iter().zip(arrays).for_each(|(leaf, array)| leaves[leaf].weights.push(array));
    for (leaf, first) in firsts.into_iter().enumerate() {
        leaves[leaf].weights = leaves[first].weights.clone();
    }
}

/// Which leaf owns each array: first of those that training changes, and then of the others. So
/// freezing a layer moves its weights. `next` is the number of the next leaf.
fn owners(layer: &Layer, next: &mut usize, release: Release) -> [Vec<usize>; 2] {
    let mut lists = counts(layer, release).map(|count| vec![*next; count]);
    *next += usize::from(layer.inner.is_empty());
    for inner in &layer.inner {
        lists.iter_mut().zip(owners(inner, next, release)).for_each(|(all, own)| all.extend(own));
    }
    if layer.is_set("trainable", true) {
        return lists;
    }
    let mut frozen = lists.concat();
    if release.major() == 3 {
        frozen.sort_unstable();
    }
    [Vec::new(), frozen]
}
