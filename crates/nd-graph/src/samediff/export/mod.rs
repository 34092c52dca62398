//! A TensorFlow graph as SameDiff's variables and nodes.

mod detours;
mod misfits;
mod names;
mod ops;
mod windows;

use std::collections::{BTreeMap, HashMap};

use nd_core::{DType, Result, bail};
use nd_ops::NdArray;

use self::names::Names;
use super::codes::Code;
use super::schema::{Contents, Id, Node, Variable, role};
use crate::network::op::Op;
use crate::network::{Network, Value, extract};
use crate::{TensorInfo, tensorflow};

pub(super) fn contents(graph: &tensorflow::Graph, outputs: &[&str]) -> Result<Contents> {
    let network = extract(graph, &graph.inputs(), outputs, false)?;
    let reads = network.read_counts();
    let mut export = Export {
        network: &network,
        contents: Contents::default(),
        names: Names::new(&network, &reads, outputs),
        ids: HashMap::new(),
        splits: HashMap::new(),
        current: 0,
    };
    let (mut misfits, mut refused) = (misfits::find(graph, &network)?, BTreeMap::new());
    for (value, node) in network.nodes.iter().enumerate().filter(|&(value, _)| reads[value] > 0) {
        export.current = value;
        let id = match &node.op {
            // Many are axes or sizes that become arguments, so each waits for a reader.
            Op::Constant(_) => continue,
            Op::Input(info) => export.variable(role::PLACEHOLDER, info.clone(), None),
            _ => misfits.remove(&value).map_or_else(|| export.op(node), Err).unwrap_or_else(
                |Refusal(form)| {
                    let kind = graph.operation(&node.name).map_or("an op", |it| it.kind());
                    refused.entry(format!("{kind} {form}")).or_insert(&node.name);
                    Id::default()
                },
            ),
        };
        export.ids.insert(value, id);
    }
    if !refused.is_empty() {
        let list: Vec<_> =
            refused.iter().map(|(op, node)| format!("{op} (as in {node:?})")).collect();
        bail!(Unsupported, "SameDiff has no counterpart for these ops: {}", list.join(", "));
    }
    Ok(export.finish(outputs))
}

/// The form of an op that cannot be written, in words that follow its name.
struct Refusal(&'static str);

type Written<T = Id> = Result<T, Refusal>;

struct Export<'a> {
    network: &'a Network,
    /// A variable's position is one less than its node's id, for any first output.
    contents: Contents,
    names: Names,
    ids: HashMap<Value, Id>,
    /// The first part of each split, by its inputs and its count. Our ops have one result each.
    splits: HashMap<(Vec<Value>, usize), Id>,
    /// The value that is being written.
    current: Value,
}

impl Export<'_> {
    /// The variable of a value that is a constant, or has been written.
    fn id(&mut self, value: Value) -> Id {
        if let Some(array) =
            self.network.constant_of(value).filter(|_| !self.ids.contains_key(&value))
        {
            let id = self.constant(array.clone());
            self.ids.insert(value, id);
        }
        self.ids[&value]
    }

    fn constant(&mut self, array: NdArray) -> Id {
        let info = TensorInfo { dtype: Some(array.dtype()), shape: None };
        self.variable(role::CONSTANT, info, Some(array))
    }

    fn variable(&mut self, role: u8, info: TensorInfo, array: Option<NdArray>) -> Id {
        let id = Id { node: self.contents.variables.len() as i32 + 1, output: 0 };
        let name = self.names.part_of(&self.network.nodes[self.current].name);
        self.contents.variables.push(Variable { id, name, role, info, array });
        id
    }

    fn variable_mut(&mut self, id: Id) -> &mut Variable {
        &mut self.contents.variables[(id.node - 1 + id.output) as usize]
    }

    /// Adds a node whose result has the dtype of the current value.
    fn add(&mut self, node: Node, inputs: &[Id]) -> Id {
        self.add_as(self.network.nodes[self.current].dtype, node, inputs)
    }

    fn add_as(&mut self, dtype: Option<DType>, node: Node, inputs: &[Id]) -> Id {
        let id = self.variable(role::RESULT, TensorInfo { dtype, shape: None }, None);
        self.contents.nodes.push(Node { id: id.node, inputs: inputs.into(), ..node });
        id
    }

    /// Adds a node that reads these values.
    fn on(&mut self, node: Node, inputs: &[Value]) -> Id {
        let inputs: Vec<_> = inputs.iter().map(|&input| self.id(input)).collect();
        self.add(node, &inputs)
    }

    /// Gives the variables their last names. An output that cannot have its name gets a copy.
    fn finish(mut self, outputs: &[&str]) -> Contents {
        for (&value, &name) in self.network.outputs.iter().zip(outputs) {
            if self.names.needs_copy(name) {
                self.current = value;
                let copy = self.on(custom("identity"), &[value]);
                self.variable_mut(copy).name = name.into();
            }
        }
        for (value, id) in std::mem::take(&mut self.ids) {
            if let Some(name) = self.names.take(value) {
                self.variable_mut(id).name = name;
            }
        }
        self.contents
    }
}

fn custom(name: &str) -> Node {
    legacy(Code::custom(name), name)
}

fn legacy(code: Code, name: &str) -> Node {
    Node { code, op_name: name.into(), ..Node::default() }
}

fn with_integers(name: &str, integers: impl Into<Vec<i64>>) -> Node {
    Node { integers: integers.into(), ..custom(name) }
}
