//! What recurrent layers remember.

use std::collections::BTreeMap;

use nd_ops::NdArray;

/// What a model's recurrent layers carry from one [step](crate::Model::step) to the next. A new one
/// stands for zeros, and a clone forks the sequence without copying an array.
///
/// Each layer has a list of `[batch, units]` arrays: its last output, and for an LSTM then its
/// cell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State(BTreeMap<String, Vec<NdArray>>);

impl State {
    /// The start of a sequence.
    #[doc(alias = "rnnClearPreviousState")]
    pub fn new() -> Self {
        Self::default()
    }

    /// What the node of this name remembers, if it has taken a step.
    #[doc(alias = "rnnGetPreviousState")]
    pub fn get(&self, node: &str) -> Option<&[NdArray]> {
        self.0.get(node).map(Vec::as_slice)
    }

    /// Replaces that. The next step checks the name and the arrays.
    #[doc(alias = "rnnSetPreviousState")]
    pub fn set(&mut self, node: &str, arrays: impl Into<Vec<NdArray>>) {
        self.0.insert(node.into(), arrays.into());
    }

    /// Each node's name and what it remembers: all that [`set`](Self::set) needs to restore it.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[NdArray])> {
        self.0.iter().map(|(node, arrays)| (node.as_str(), arrays.as_slice()))
    }
}
