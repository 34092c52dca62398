//! What is the same for every lowering of a model, and how one starts.

use std::collections::HashMap;

use nd_core::{DType, MAX_RANK, Result, bail};
use nd_ir::{Budget, Builder, Dim, Fact, Folding, Graph, TensorInfo};

use super::Lowered;
use crate::config::{Ends, Layer, json};
use crate::release::Release;

/// Nested models that are called twice at each level grow exponentially. Work is counted in values
/// of JSON and bytes of names, and this much is some 20,000 layers.
const LEAST_WORK: usize = if cfg!(fuzzing) { 1 << 16 } else { 1 << 22 };

/// All that lowering needs of a model.
pub(crate) struct Blueprint {
    pub root: Layer,
    pub ends: Ends,
    pub has_weights: bool,
    pub file_bytes: usize,
    pub(super) release: Release,
    /// What its layers compute in.
    pub(super) float: DType,
    pub(super) most_work: usize,
}

impl Blueprint {
    pub fn new(root: Layer, release: Release, has_weights: bool, sizes: [usize; 2]) -> Self {
        let is_double = |layer: &Layer| layer.weights.iter().any(|it| it.dtype() == DType::F64);
        let float = if root.any(&is_double) { DType::F64 } else { DType::F32 };
        let most_work = LEAST_WORK + 4 * sizes[0];
        let ends = root.wiring.as_ref().map(|it| Ends::new(&root, it)).unwrap_or_default();
        Self { root, ends, has_weights, file_bytes: sizes[1], release, float, most_work }
    }

    /// What an input layer states. Its batch is left open, since only training needs it fixed.
    pub fn declared(&self, input: &Layer) -> Result<TensorInfo> {
        let shape = input.batch_shape().and_then(|it| serde_json::from_value(it.clone()).ok());
        let is_usable = |shape: &Vec<Option<u32>>| (1..=MAX_RANK).contains(&shape.len());
        let Some(mut shape) = shape.filter(is_usable) else {
            bail!(
                Format,
                "the input {:?} states no shape; build the model before saving it",
                input.name
            );
        };
        shape[0] = None;
        let stated = input.settings.get("input_dtype").unwrap_or(&input.settings["dtype"]);
        let dtype = match stated.as_str().map(str::parse) {
            None | Some(Ok(DType::F16 | DType::BF16)) => self.float,
            Some(Ok(dtype)) => dtype,
            // No layer takes it, but the model opens and the fault names that layer.
            _ if stated == "string" => DType::Utf8,
            _ => bail!(
                Unsupported,
                "the input {:?} has the dtype {}",
                input.name,
                json::excerpt(stated)
            ),
        };
        let shape = shape.into_iter().map(|size| Some(size? as usize)).collect();
        Ok(TensorInfo::new(Some(dtype), Some(shape)))
    }

    /// The graph's inputs are the tensors that are `fed`. They share the symbol of the batch.
    pub fn lower(&self, fed: &[(String, TensorInfo)]) -> Result<Lowered<'_>> {
        self.lower_as(self.release, fed)
    }

    /// Whether every release of Keras 3 gives the tensors `fetched` as the one that was `lowered`.
    pub fn all_releases_agree(
        &self,
        lowered: &Lowered,
        fed: &[(String, TensorInfo)],
        fetched: &[String],
    ) -> Result<bool> {
        let own = lowered.fingerprints(fetched);
        for release in self.release.each_of_keras_3() {
            if self.lower_as(release, fed)?.fingerprints(fetched) != own {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn lower_as(&self, release: Release, fed: &[(String, TensorInfo)]) -> Result<Lowered<'_>> {
        let budget = Budget::total(self.file_bytes as f64);
        let (builder, mut values) =
            (Builder::new(Graph::new(Folding::WithinBudget, budget)), HashMap::new());
        for (name, info) in fed {
            let mut fact = Fact::declared(info);
            if let Some([batch @ Dim::Unknown, ..]) = fact.shape.as_deref_mut() {
                *batch = Dim::symbol(0);
            }
            builder.name(name);
            if values.insert(self.ends.tensor(name).to_owned(), builder.input(fact)).is_some() {
                bail!(Value, "{name:?} is fed twice");
            }
        }
        let (tensors, weights, unmasked, work) = Default::default();
        let lowered = Lowered {
            builder,
            blueprint: self,
            release,
            fed: values,
            tensors,
            weights,
            unmasked,
            work,
        };
        if let Some(wiring) = &self.root.wiring {
            lowered.model(&self.root, wiring, "", &[])?;
        }
        Ok(lowered)
    }
}
