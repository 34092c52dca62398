//! What the tensors of a model are called.

use std::collections::HashMap;

use super::{Layer, Source, Wiring};

pub(crate) fn tensor_name(layer: &str, call: usize, result: usize) -> String {
    let part = |mark, number| if number > 0 { format!("{mark}{number}") } else { String::new() };
    format!("{layer}{}{}", part('@', call), part(':', result))
}

pub(crate) fn name_in(model: &Layer, wiring: &Wiring, source: &Source) -> String {
    let node = &wiring.nodes[source.node];
    tensor_name(&model.inner[node.layer].name, node.call, source.result)
}

/// The names of the outermost model's inputs and outputs. Those in a dict go by their keys.
#[derive(Default)]
pub(crate) struct Ends {
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// The tensor that each of them stands for.
    tensors: HashMap<String, String>,
    /// The other way round, for the inputs.
    keys: HashMap<String, String>,
}

impl Ends {
    pub fn new(model: &Layer, wiring: &Wiring) -> Self {
        let inputs = Vec::from_iter(wiring.inputs.iter().map(|&node| Source { node, result: 0 }));
        let mut tensors = HashMap::new();
        let [inputs, outputs] = [(&inputs, 0), (&wiring.outputs, 1)].map(|(sources, side)| {
            let name = |(index, source)| {
                let tensor = name_in(model, wiring, source);
                let key = wiring.keys[side].as_ref().and_then(|keys| keys.get(index).cloned());
                // An output gives way to an input of the same name.
                let mut names = key.into_iter().chain([tensor.clone()]);
                let name = names.find(|it| tensors.get(it).is_none_or(|own| *own == tensor));
                let name = name.unwrap_or_else(|| format!("{tensor}:0"));
                tensors.insert(name.clone(), tensor);
                name
            };
            Vec::from_iter(sources.iter().enumerate().map(name))
        });
        let keys = inputs.iter().map(|name| (tensors[name].clone(), name.clone())).collect();
        Self { inputs, outputs, tensors, keys }
    }

    /// The tensor that a name means. A key hides a layer of its name, but not `layer:0`.
    pub fn tensor<'a>(&'a self, name: &'a str) -> &'a str {
        self.tensors.get(name).map_or(name.strip_suffix(":0").unwrap_or(name), String::as_str)
    }

    /// The name of the input that is this tensor.
    pub fn input<'a>(&'a self, tensor: &'a str) -> &'a str {
        self.keys.get(tensor).map_or(tensor, String::as_str)
    }
}
