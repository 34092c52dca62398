//! Whether examples give the same results in batches as all at once.

use nd_core::{Result, bail, s};

use super::{Plan, Signal};
use crate::config::{Kind, Layer, Node, Preprocessor};

impl Signal {
    /// These examples of it.
    pub(crate) fn rows(&self, rows: std::ops::Range<usize>) -> Result<Self> {
        let mask = self.mask.as_ref().map(|mask| mask.slice(s![rows.clone()])).transpose()?;
        Ok(Self { values: self.values.slice(s![rows])?, mask })
    }
}

impl Plan {
    /// How many examples the inputs have, if they all have the same number along axis 0.
    pub(crate) fn example_count(&self, inputs: &[Signal]) -> Option<usize> {
        let count = *inputs.first()?.values.shape().first()?;
        let has_examples = |(x, role): (&Signal, &super::plan::Role)| {
            let mut arrays = [&x.values].into_iter().chain(&x.mask);
            (x.values.rank() > 1 || role.is_indices)
                && arrays.all(|array| array.shape().first() == Some(&count))
        };
        inputs.iter().zip(&self.roles).all(has_examples).then_some(count)
    }

    /// Refuses a network in which one example can change the result of another, or in which a
    /// `wanted` node does not give one row for each. `example` is the first of the inputs.
    ///
    /// Layers that make several rows of an example, one for each step or stacked input, all put
    /// row `j * batch + example` in the same place. So they agree at any batch size, and only a
    /// reshape of such rows mixes them.
    pub(crate) fn check_separable(
        &self,
        example: Vec<Signal>,
        wanted: &[usize],
        allowed: usize,
    ) -> Result<()> {
        let nodes = &self.saved.config().nodes;
        let makes_mask = |layer: &Layer| matches!(layer.kind, Kind::MaskZero { .. });
        let is_masked = example.iter().any(|input| input.mask.is_some())
            || nodes.iter().any(|node| node.layer.nested().any(makes_mask));
        let mut watched = wanted.to_vec();
        for (index, node) in nodes.iter().enumerate() {
            if mixes_examples(node, is_masked) {
                bail!(Unsupported, "{node} may mix the examples");
            } else if reshapes(node) {
                let sources = self.wiring.sources[index].iter();
                watched
                    .extend(sources.filter_map(|&slot| self.wiring.node_of(slot)).chain([index]));
            }
        }
        for (result, &node) in
            self.run(example, Some(&watched), None, allowed)?.iter().zip(&watched)
        {
            if result.shape()[0] != 1 {
                bail!(Unsupported, "{} gives several rows for each example", nodes[node]);
            }
        }
        Ok(())
    }
}

fn reshapes(node: &Node) -> bool {
    matches!(node.layer.thawed().kind, Kind::Reshape { .. })
        || node.preprocessors.iter().any(|step| matches!(step, Preprocessor::Reshape { .. }))
}

fn mixes_examples(node: &Node, is_masked: bool) -> bool {
    let by_preprocessor = |step: &Preprocessor| match step {
        Preprocessor::ZeroMean | Preprocessor::UnitVariance => true,
        Preprocessor::Permute { axes } => axes.iter().skip(1).any(|&axis| axis == 0),
        Preprocessor::StepsToRows { .. } => reshapes(node),
        _ => false,
    };
    let by_layer = |layer: &Layer| match &layer.kind {
        Kind::Unknown => true,
        // It gives each row the mask of another.
        Kind::TimeDistributed { .. } => is_masked,
        Kind::GlobalPooling { axes: Some(axes), .. } | Kind::L2Normalize { axes, .. } => {
            axes.contains(&0)
        }
        Kind::Reshape { shape, .. } => is_masked || shape.first() != Some(&nd_core::INFER),
        _ => false,
    };
    node.preprocessors.iter().any(by_preprocessor) || node.layer.nested().any(by_layer)
}
