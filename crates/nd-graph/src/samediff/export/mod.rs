//! A TensorFlow graph as SameDiff's variables and nodes.

mod names;
mod ops;
mod unsupported_shapes;
mod windows;
mod workarounds;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use nd_core::{DType, Result, bail};
use nd_ir::ops::{Leaf, Op};
use nd_ir::{Graph as Ir, Readers, Value};
use nd_ops::NdArray;

use self::names::Names;
use super::codes::Code;
use super::schema::{Contents, Id, Node, Variable, role};
use crate::import::{Import, lower};
use crate::{TensorInfo, tensorflow};

pub(super) fn contents(graph: &tensorflow::Graph, outputs: &[&str]) -> Result<Contents> {
    let (mut ir, values) = lower(graph, &graph.inputs(), outputs, false)?;
    let (mut misfits, mut refused) = (unsupported_shapes::find(graph, &ir), BTreeMap::new());
    for &wire in BTreeSet::from_iter(values.keys()) {
        if graph.primitive(wire).is_some() || graph.calls(wire).is_some() {
            let operation = &graph.operations()[wire.node];
            let (kind, name) = (operation.kind(), operation.name());
            bail!(
                Unsupported,
                "loops, branches and calls are not written as SameDiff: {kind} (as in {name:?})"
            );
        }
    }
    windows::restore_weights(graph, &mut ir, &values)?;
    let readers = Readers::of_outputs(&ir);
    let mut export = Export {
        graph,
        ir: &ir,
        contents: Contents::default(),
        names: Names::new(&ir, &readers, outputs),
        ids: HashMap::new(),
        splits: HashMap::new(),
        current: 0,
    };
    for node in readers.nodes.iter().map(|&position| &ir.nodes[position]) {
        let value = node.results.start;
        export.current = value;
        let id = match &node.op {
            // Many are axes or sizes that become arguments, so each waits for a reader.
            Op::Leaf(Leaf::Constant(_)) => continue,
            Op::Leaf(Leaf::Input(fact)) => export.variable(role::PLACEHOLDER, fact.info(), None),
            _ => misfits.remove(&value).map_or_else(|| export.op(node), Err).unwrap_or_else(
                |Refusal(form)| {
                    let kind = kind_of(graph, node);
                    refused.entry(format!("{kind} {form}")).or_insert(&node.name);
                    Id::default()
                },
            ),
        };
        export.ids.extend(node.results.clone().map(|result| (result, id)));
    }
    if !refused.is_empty() {
        let list: Vec<_> =
            refused.iter().map(|(op, node)| format!("{op} (as in {node:?})")).collect();
        bail!(Unsupported, "SameDiff has no counterpart for these ops: {}", list.join(", "));
    }
    Ok(export.finish(outputs))
}

/// The kind of the operation that a node stands for, or for a part of.
fn kind_of<'a>(graph: &'a tensorflow::Graph, node: &nd_ir::Node) -> &'a str {
    graph.operation(&node.name).map_or("an op", |it| it.kind())
}

fn is_depthwise(graph: &tensorflow::Graph, node: &nd_ir::Node) -> bool {
    kind_of(graph, node) == "DepthwiseConv2dNative"
}

/// The form of an op that cannot be written, in words that follow its name.
struct Refusal(&'static str);

type Written<T = Id> = Result<T, Refusal>;

struct Export<'a> {
    graph: &'a tensorflow::Graph,
    ir: &'a Ir,
    /// A variable's position is one less than its node's id, for any first output.
    contents: Contents,
    names: Names,
    ids: HashMap<Value, Id>,
    /// The first part of each split, by its inputs and its count. Our splits give one part each.
    splits: HashMap<(Vec<Value>, usize), Id>,
    /// The value that is being written.
    current: Value,
}

impl Export<'_> {
    /// The variable of a value that is a constant, or has been written.
    fn id(&mut self, value: Value) -> Id {
        if let Some(array) = self.ir.constant_of(value).filter(|_| !self.ids.contains_key(&value)) {
            let id = self.constant(array.clone());
            self.ids.insert(value, id);
        }
        self.ids[&value]
    }

    fn constant(&mut self, array: NdArray) -> Id {
        let info = TensorInfo::new(Some(array.dtype()), None);
        self.variable(role::CONSTANT, info, Some(array))
    }

    fn variable(&mut self, role: u8, info: TensorInfo, array: Option<NdArray>) -> Id {
        let id = Id { node: self.contents.variables.len() as i32 + 1, output: 0 };
        let name = self.names.part_of(&self.ir.node(self.current).name);
        self.contents.variables.push(Variable {
            id,
            name,
            role,
            info,
            array,
            controls: Vec::new(),
        });
        id
    }

    fn variable_mut(&mut self, id: Id) -> &mut Variable {
        &mut self.contents.variables[(id.node - 1 + id.output) as usize]
    }

    /// Adds a node whose result has the dtype of the current value.
    fn add(&mut self, node: Node, inputs: &[Id]) -> Id {
        self.add_as(self.ir.fact(self.current).dtype, node, inputs)
    }

    fn add_as(&mut self, dtype: Option<DType>, node: Node, inputs: &[Id]) -> Id {
        let id = self.variable(role::RESULT, TensorInfo::new(dtype, None), None);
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
        for (&value, &name) in self.ir.outputs.iter().zip(outputs) {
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
