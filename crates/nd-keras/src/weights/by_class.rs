//! The layout of `.keras` and `.weights.h5` files. A layer's group is named after its class, as in
//! `layers/dense_1/vars/0` for the second `Dense` of a model.

use std::collections::{HashMap, HashSet};

use nd_core::{Result, bail};
use nd_ops::NdArray;

use super::{Store, has_any};
use crate::config::{Layer, snake_case};
use crate::release::Release;

/// Where a layer may keep weights, in the order in which it takes them. Keras 2 and early releases
/// of 3 put `_` in front of the last four.
const PARTS: [&str; 6] =
    ["", "cell/", "query_dense/", "key_dense/", "value_dense/", "output_dense/"];

struct Walk<'a> {
    store: &'a mut Store,
    release: Release,
    /// The datasets that no layer has taken, by their usual paths.
    left: HashMap<String, String>,
    /// The groups, by their usual paths.
    groups: HashSet<String>,
    /// Keras 2.13 counts each layer that has weights twice.
    step: usize,
    /// By class and name, for a layer that occurs again. `None` if two layers have both in common.
    taken: HashMap<(String, String), Option<Vec<NdArray>>>,
}

pub(super) fn assign(store: &mut Store, model: &mut Layer, release: Release) -> Result<()> {
    const OLD_LIST: &str = "_layer_checkpoint_dependencies";
    // Some releases wrote Windows's separator.
    let usual = |path: &str| path.replace('\\', "/").replace(OLD_LIST, "layers").replace("/_", "/");
    // A nested model that was compiled has the state of its training too.
    let is_of_layer = |path: &str| {
        path.starts_with("layers/")
            && !path.split('/').any(|it| it == "optimizer" || it.contains("metrics"))
    };
    let paths = store.file.datasets().map(|path| (usual(path), path.to_owned()));
    let left: HashMap<_, _> = paths.filter(|(path, _)| is_of_layer(path)).collect();
    let groups = store.file.groups().map(usual).collect();
    let step = if store.file.groups().any(|path| path.starts_with(OLD_LIST)) { 2 } else { 1 };
    if left.is_empty() && has_any(model, release) {
        bail!(
            Format,
            "the HDF5 file has no weights of layers, in any layout of Keras that is read"
        );
    }
    let mut walk = Walk { store, release, left, groups, step, taken: HashMap::new() };
    walk.layer(model, "")?;
    // A layer that cannot run may have any weights, and has an error of its own.
    match walk.left.keys().min() {
        Some(path) if !crate::lower::has_unsupported(model, release) => {
            bail!(Format, "no layer of the model takes the weights {path:?}")
        }
        _ => Ok(()),
    }
}

impl Walk<'_> {
    fn layer(&mut self, layer: &mut Layer, path: &str) -> Result<()> {
        let list = if layer.wiring.is_some() { "layers" } else { "cells" };
        let folder = |class: &str, number| match number {
            0 => format!("{list}/{}", snake_case(class)),
            _ => format!("{list}/{}_{number}", snake_case(class)),
        };
        let (mut totals, mut numbers) = (HashMap::new(), HashMap::new());
        layer.inner.iter().for_each(|it| *totals.entry(it.class.clone()).or_insert(0) += 1);
        for (index, inner) in layer.inner.iter_mut().enumerate().filter(|it| !it.1.is_operator) {
            // Keras 2.15 gives no number to a layer that it has saved with another model.
            let is_again = (self.release.major(), self.step) == (2, 1)
                && self.taken.contains_key(&(inner.class.clone(), inner.name.clone()))
                && !self
                    .groups
                    .contains(&format!("{path}{}", folder(&inner.class, totals[&inner.class] - 1)));
            let folder = match &*layer.kind {
                "TimeDistributed" => "layer".into(),
                "Bidirectional" => ["forward_layer", "backward_layer"][index].into(),
                "RNN" => "cell".into(),
                _ if is_again => String::new(),
                _ => {
                    let step = if list == "layers" && has_any(inner, self.release) {
                        self.step
                    } else {
                        1
                    };
                    let next = numbers.entry(inner.class.clone()).or_insert(0);
                    folder(&inner.class, std::mem::replace(next, *next + step))
                }
            };
            self.layer(inner, &format!("{path}{folder}/"))?;
        }
        if !layer.inner.is_empty() {
            return Ok(());
        }
        for part in PARTS {
            let paths = (0..).map_while(|it| self.left.remove(&format!("{path}{part}vars/{it}")));
            for path in paths {
                layer.weights.push(self.store.array(&path)?);
            }
        }
        let key = (layer.class.clone(), layer.name.clone());
        if !layer.weights.is_empty() {
            self.taken
                .entry(key)
                .and_modify(|it| *it = None)
                .or_insert(Some(layer.weights.clone()));
        } else if has_any(layer, self.release) {
            layer.weights = self.taken.get(&key).cloned().flatten().unwrap_or_default();
        }
        Ok(())
    }
}
