//! Telling whether two lowerings of one model compute the same.

use std::hash::{DefaultHasher, Hash, Hasher};

use nd_ir::ops::{Op, Recurrent};

use super::Lowered;

/// A larger constant comes from the weights, which all lowerings share.
const LONGEST_SETTING: usize = 16;

impl Lowered<'_> {
    /// A hash of the ops that give each of these tensors, whatever else the graph has. `None` if
    /// they cannot be computed.
    pub(super) fn fingerprints(&self, names: &[String]) -> Option<Vec<u64>> {
        let (values, graph) = (self.values(names).ok()?, self.builder.graph());
        let mut prints = vec![0; graph.value_count()];
        for node in &graph.nodes {
            let mut hasher = DefaultHasher::new();
            match (&node.op, graph.constant_of(node.results.start)) {
                (_, Some(array)) if array.len() > LONGEST_SETTING => {
                    array.shape().hash(&mut hasher)
                }
                (Op::Recurrent(Recurrent::Scan(body)), _) => {
                    body.results.iter().for_each(|&it| prints[it].hash(&mut hasher));
                }
                (op, _) => format!("{op:?}").hash(&mut hasher),
            }
            node.name.hash(&mut hasher);
            node.inputs.iter().for_each(|&it| prints[it].hash(&mut hasher));
            for result in node.results.clone() {
                hasher.write_u8(0);
                prints[result] = hasher.finish();
            }
        }
        Some(values.into_iter().map(|it| prints[it]).collect())
    }
}
