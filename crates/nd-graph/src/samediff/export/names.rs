//! A unique name for each variable, which is TensorFlow's where it can be.

use std::collections::{HashMap, HashSet};

use nd_ir::{Graph as Ir, Readers, Value};

pub(super) struct Names {
    own: HashMap<Value, String>,
    taken: HashSet<String>,
    /// The outputs' names that no value has.
    unowned: HashSet<String>,
    parts: usize,
}

impl Names {
    /// Inputs choose first, then outputs. Of the values that stand for one node, the last gets its
    /// name.
    pub(super) fn new(ir: &Ir, readers: &Readers, outputs: &[&str]) -> Self {
        let (mut own, mut taken, mut unowned) = (HashMap::new(), HashSet::new(), HashSet::new());
        let named = |value: Value| (value, &*ir.node(value).name, false);
        let wanted = ir.outputs.iter().zip(outputs).map(|(&value, &name)| (value, name, true));
        let inputs = ir.inputs.iter().copied().map(named);
        let all = inputs.chain(wanted).chain((0..ir.value_count()).rev().map(named));
        for (value, name, is_output) in all.filter(|&(value, ..)| readers.count(value) > 0) {
            // SameDiff gives only what a node computes.
            let is_computed = ir.constant_of(value).is_none();
            let is_free = !own.contains_key(&value) && (is_computed || !is_output);
            if (is_free || is_output) && taken.insert(name.to_owned()) {
                match is_free {
                    true => _ = own.insert(value, name.to_owned()),
                    false => _ = unowned.insert(name.to_owned()),
                }
            }
        }
        Self { own, taken, unowned, parts: 0 }
    }

    /// A new name, for something that a node needs.
    pub(super) fn part_of(&mut self, node: &str) -> String {
        loop {
            self.parts += 1;
            let name = format!("{node}/{}", self.parts);
            if !self.taken.contains(&name) {
                return name;
            }
        }
    }

    /// Whether this output still needs a variable, which it is then taken to have.
    pub(super) fn needs_copy(&mut self, output: &str) -> bool {
        self.unowned.remove(output)
    }

    pub(super) fn take(&mut self, value: Value) -> Option<String> {
        self.own.remove(&value)
    }
}
