//! A graph as text, JSON and Graphviz.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};

use nd_core::Result;
use nd_ir::Budget;
use serde_json::{Value, json};

use super::operation::parse_input;
use super::translate::output_count;
use super::{Attribute, Graph};
use crate::TensorInfo;
use crate::import::{Import, Wire, infer};

/// Outputs past these are listed only if they are read.
const LISTED_OUTPUTS: usize = 64;

/// What [`Graph::describe`] gives. It displays as a line for each operation.
///
/// Shapes are worked out through the ops that can be run. After any other they are unknown.
#[derive(Clone, Debug)]
pub struct Description(Vec<Entry>);

#[derive(Clone, Debug)]
struct Entry {
    name: String,
    kind: String,
    inputs: Vec<String>,
    outputs: BTreeMap<usize, TensorInfo>,
    /// As text, and as JSON. Weights are not kept.
    attributes: BTreeMap<String, (String, Value)>,
}

impl Description {
    pub(super) fn of(graph: &Graph) -> Result<Self> {
        let (mut wires, mut entries) = (BTreeSet::new(), Vec::new());
        let budget = &mut Budget::total(graph.bytes() as f64);
        for (node, operation) in graph.operations().iter().enumerate() {
            wires.extend(
                (0..output_count(operation).unwrap_or(1).min(LISTED_OUTPUTS))
                    .map(|output| (node, output)),
            );
            for (name, output) in operation.inputs().iter().map(|input| parse_input(input)) {
                wires.extend(Some(graph.position(name)?).zip(output));
            }
            let mut attributes = BTreeMap::new();
            for entry in &operation.def.attr {
                let value = Attribute::decode(&entry.value, budget)
                    .map_err(|error| error.within(operation.name().escape_debug()))?;
                attributes.insert(entry.key.clone(), (value.to_string(), json_of(&value)));
            }
            let (name, kind, inputs) =
                (operation.name().into(), operation.kind().into(), operation.inputs().into());
            entries.push(Entry { name, kind, inputs, outputs: BTreeMap::new(), attributes });
        }
        let wires: Vec<_> = wires.into_iter().map(|(node, output)| Wire { node, output }).collect();
        for (wire, info) in wires.iter().zip(infer(graph, &wires)?) {
            entries[wire.node].outputs.insert(wire.output, info);
        }
        Ok(Self(entries))
    }

    /// What is known of a tensor, or `None` if the graph has no such one.
    pub fn tensor(&self, name: &str) -> Option<&TensorInfo> {
        let (node, output) = parse_input(name);
        self.0.iter().find(|entry| entry.name == node)?.outputs.get(&output?)
    }

    /// A list with each operation's `name`, `type`, `inputs`, `outputs` and `attributes`. An output
    /// has an `index`, a `dtype` and a `shape`, with `null` for what is unknown.
    pub fn to_json(&self) -> String {
        let entry = |Entry { name, kind, inputs, outputs, attributes }: &Entry| {
            let output = |(index, info): (&usize, &TensorInfo)| json!({"index": index, "dtype": info.dtype.map(|dtype| dtype.name()), "shape": info.shape});
            let outputs: Vec<_> = outputs.iter().map(output).collect();
            let attributes: BTreeMap<_, _> =
                attributes.iter().map(|(name, value)| (name, &value.1)).collect();
            json!({"name": name, "type": kind, "inputs": inputs, "outputs": outputs, "attributes": attributes})
        };
        format!("{:#}\n", self.0.iter().map(entry).collect::<Value>())
    }

    /// The source of a drawing, for Graphviz's `dot`.
    pub fn to_dot(&self) -> String {
        let numbers: BTreeMap<_, _> = self.0.iter().map(|entry| &*entry.name).zip(0..).collect();
        let label =
            |text: &str| text.escape_debug().to_string().replace("\\'", "'").replace('&', "&amp;");
        let mut dot = String::from("digraph {\n  node [shape=box];\n");
        for (number, entry) in self.0.iter().enumerate() {
            let _ = writeln!(
                dot,
                "  {number} [label=\"{}\\n{}\"];",
                label(&entry.name),
                label(&entry.kind)
            );
            for (node, output) in entry.inputs.iter().map(|input| parse_input(input)) {
                let from: usize = numbers[node];
                let _ = match output.map(|output| &self.0[from].outputs[&output]) {
                    Some(info) => writeln!(dot, "  {from} -> {number} [label=\"{info}\"];"),
                    None => writeln!(dot, "  {from} -> {number} [style=dotted];"),
                };
            }
        }
        dot + "}\n"
    }
}

fn json_of(attribute: &Attribute) -> Value {
    match attribute {
        Attribute::Text(text) => json!(text),
        Attribute::Int(value) => json!(value),
        Attribute::Float(value) => json!(value.to_string().parse::<f64>().ok()),
        Attribute::Bool(value) => json!(value),
        Attribute::DType(dtype) => json!(dtype.name()),
        Attribute::Shape(shape) => json!(shape),
        Attribute::Tensor(array) => json!({"dtype": array.dtype().name(), "shape": array.shape()}),
        Attribute::List(items) => items.iter().map(json_of).collect(),
        Attribute::Other => Value::Null,
    }
}

/// Like `y = MatMul(x, w) -> f32 [?, 10]  {T: f32}`.
impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Entry { name, kind, inputs, outputs, attributes } in &self.0 {
            let call = format!("{name} = {kind}({})", inputs.join(", "));
            write!(f, "{}", call.escape_debug())?;
            for (position, info) in outputs.values().enumerate() {
                write!(f, "{}{info}", if position == 0 { " -> " } else { ", " })?;
            }
            for (position, (name, (value, _))) in attributes.iter().enumerate() {
                write!(
                    f,
                    "{}{}: {value}",
                    if position == 0 { "  {" } else { ", " },
                    name.escape_debug()
                )?;
            }
            writeln!(f, "{}", if attributes.is_empty() { "" } else { "}" })?;
        }
        Ok(())
    }
}
