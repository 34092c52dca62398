//! From the emitted nodes to the bytes of a file.

use std::collections::{HashMap, HashSet};

use nd_core::{DType, Result, bail};
use prost::Message;

use crate::emit::{Attribute, Emitter, Entry, Node, Source, Subgraph, Tensor};
use crate::proto::{self, Dimension, data_type, raw_data};

/// The first that has `LayerNormalization`, and the version of the format that came with it.
const OPSET: i64 = 17;
const IR_VERSION: i64 = 8;

/// The most that a protocol buffer holds.
const MOST_BYTES: u64 = i32::MAX as u64;

/// Hands out each name once.
#[derive(Default)]
pub(crate) struct Names(HashMap<String, usize>);

impl Names {
    /// `wanted`, with a number after it if it is taken or empty.
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while name.is_empty() || self.0.contains_key(&name) {
            let count = self.0.entry(wanted.into()).or_insert(1);
            *count += 1;
            name = format!("{wanted}_{count}");
        }
        self.0.insert(name.clone(), 1);
        name
    }
}

pub(crate) struct Encoder {
    entries: Vec<Entry>,
    nodes: Vec<Node>,
    /// The tensors that the outputs need.
    live: HashSet<Tensor>,
    taken: Names,
    names: HashMap<Tensor, String>,
    constants: Vec<Tensor>,
}

impl Encoder {
    pub fn new(emitter: Emitter, main: &Subgraph) -> Self {
        let (entries, nodes) = (emitter.entries.into_inner(), emitter.nodes.into_inner());
        let (mut live, mut pending) = (HashSet::new(), main.outputs.clone());
        while let Some(x) = pending.pop() {
            if let (true, Source::Node(node)) = (live.insert(x), &entries[x.0].source) {
                pending.extend(&nodes[*node].inputs);
                for (_, attribute) in &nodes[*node].attributes {
                    if let Attribute::Graph(graph) = attribute {
                        pending.extend(&graph.outputs);
                    }
                }
            }
        }
        let names = HashMap::from([(Tensor::ABSENT, String::new())]);
        Self { entries, nodes, live, taken: Names::default(), names, constants: Vec::new() }
    }

    pub fn is_live(&self, x: Tensor) -> bool {
        self.live.contains(&x)
    }

    /// The name that a tensor has, or else one like `wanted`. Those who ask first keep theirs.
    pub fn name(&mut self, x: Tensor, wanted: &str) -> String {
        if !self.names.contains_key(&x) {
            self.names.insert(x, self.taken.claim(wanted));
            self.constants
                .extend(matches!(self.entries[x.0].source, Source::Constant(_)).then_some(x));
        }
        self.names[&x].clone()
    }

    pub fn info(
        &mut self,
        x: Tensor,
        name: &str,
        dims: Option<Vec<Dimension>>,
    ) -> proto::ValueInfo {
        let (elem_type, shape) =
            (data_type(self.entries[x.0].dtype), dims.map(|dim| proto::Shape { dim }));
        let tensor_type = proto::TensorType { elem_type, shape };
        proto::ValueInfo { name: self.name(x, name), r#type: proto::Type { tensor_type } }
    }

    fn nodes_of(&mut self, graph: &Subgraph) -> Vec<proto::Node> {
        let mut encoded = Vec::new();
        for &index in &graph.nodes {
            let Node { op, inputs, outputs, attributes, layer } = self.nodes[index].clone();
            if !outputs.iter().any(|&x| self.is_live(x)) {
                continue;
            }
            let name = self.taken.claim(&format!("{layer}/{op}"));
            let mut names = |tensors: Vec<Tensor>, side: &str| {
                let tensors = tensors.into_iter().enumerate();
                tensors.map(|(place, x)| self.name(x, &format!("{name}:{side}{place}"))).collect()
            };
            let (input, output) = (names(inputs, "in"), names(outputs, ""));
            let attribute = attributes.into_iter().map(|(key, it)| self.attribute(&name, key, it));
            let attribute = attribute.collect();
            encoded.push(proto::Node { input, output, name, op_type: op.into(), attribute });
        }
        encoded
    }

    fn attribute(&mut self, node: &str, key: &str, value: Attribute) -> proto::Attribute {
        let mut it = proto::Attribute { name: key.into(), ..Default::default() };
        // The numbers are those of `AttributeProto.AttributeType`.
        match value {
            Attribute::Float(value) => (it.r#type, it.f) = (1, Some(value as f32)),
            Attribute::Int(value) => (it.r#type, it.i) = (2, Some(value)),
            Attribute::Text(text) => (it.r#type, it.s) = (3, Some(text.into())),
            Attribute::OwnedText(text) => (it.r#type, it.s) = (3, Some(text)),
            Attribute::Graph(graph) => {
                (it.r#type, it.g) = (5, Some(self.subgraph(format!("{node}/{key}"), &graph)))
            }
            Attribute::Floats(all) => {
                (it.r#type, it.floats) = (6, all.into_iter().map(|it| it as f32).collect())
            }
            Attribute::Ints(all) => (it.r#type, it.ints) = (7, all),
            Attribute::Texts(all) => {
                (it.r#type, it.strings) = (8, all.into_iter().map(String::from).collect())
            }
        }
        it
    }

    fn subgraph(&mut self, name: String, graph: &Subgraph) -> proto::Graph {
        let mut infos = |tensors: &[Tensor], side: &str| {
            let info = |(place, &x): (usize, &Tensor)| {
                let dim = |it: &Option<usize>| Dimension {
                    dim_value: it.map(|it| it as i64),
                    dim_param: None,
                };
                let dims = self.entries[x.0].shape.as_ref().map(|it| it.iter().map(dim).collect());
                self.info(x, &format!("{name}:{side}{place}"), dims)
            };
            tensors.iter().enumerate().map(info).collect()
        };
        let (input, output) = (infos(&graph.inputs, "in"), infos(&graph.outputs, "out"));
        proto::Graph { node: self.nodes_of(graph), name, initializer: Vec::new(), input, output }
    }

    fn initializers(&self) -> Result<Vec<proto::Tensor>> {
        let constants = self.constants.iter().filter_map(|x| match &self.entries[x.0] {
            Entry { source: Source::Constant(array), dtype, .. } => {
                Some((&self.names[x], array, *dtype))
            }
            _ => None,
        });
        let sizes =
            constants.clone().map(|(_, array, dtype)| array.len() as f64 * dtype.size() as f64);
        check_size(sizes.sum::<f64>() as u64)?;
        let encode = |(name, array, dtype): (&String, &nd_ops::NdArray, DType)| {
            let dims = array.shape().iter().map(|&size| size as i64).collect();
            let (name, data_type) = (name.clone(), data_type(dtype));
            let mut tensor = proto::Tensor { dims, data_type, name, ..Default::default() };
            match dtype {
                DType::Utf8 => tensor.string_data = array.strings()?.map(String::from).collect(),
                _ => tensor.raw_data = raw_data(&array.cast(dtype)?)?,
            }
            Ok(tensor)
        };
        constants.map(encode).collect()
    }

    pub fn finish(
        mut self,
        main: &Subgraph,
        input: Vec<proto::ValueInfo>,
        output: Vec<proto::ValueInfo>,
        metadata: &[(&str, String)],
    ) -> Result<Vec<u8>> {
        let entry = |it: &(&str, String)| proto::Entry { key: it.0.into(), value: it.1.clone() };
        let (node, initializer) = (self.nodes_of(main), self.initializers()?);
        let model = proto::Model {
            ir_version: IR_VERSION,
            producer_name: "nd4rs".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            graph: proto::Graph { node, name: "main".into(), initializer, input, output },
            opset_import: vec![proto::OperatorSet { domain: String::new(), version: OPSET }],
            metadata_props: metadata.iter().map(entry).collect(),
        };
        check_size(model.encoded_len() as u64)?;
        Ok(model.encode_to_vec())
    }
}

fn check_size(bytes: u64) -> Result<()> {
    if bytes > MOST_BYTES {
        bail!(Limit, "as ONNX it takes {} MiB, but such a file holds less than 2048", bytes >> 20);
    }
    Ok(())
}
