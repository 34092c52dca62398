//! SameDiff's ops as ours.

mod call;
mod custom;
mod elementwise;
mod images;
mod indexing;
mod layers;
mod legacy;
mod matrices;
mod recurrent;
mod reductions;
mod statistics;
mod windows;

use std::cell::RefCell;

use nd_core::{Result, bail, error};
use nd_ir::ops::Op;
use nd_ir::{Graph as Ir, Value};

use self::call::Call;
use super::Graph;
use super::codes::family;
use super::schema::{Id, Node, Variable, role};
use crate::TensorInfo;
use crate::common::Emitter;
use crate::import::{Import, Made, Primitive, Wire};

/// Adds the ops that compute one output of a node.
type Rule = Box<dyn FnOnce(&Call<'_>) -> Result<Value>>;

/// Custom ops by their names.
type Table = &'static [(&'static str, fn(&Call<'_>) -> Result<Value>)];

fn rule(node: &Node) -> Option<Rule> {
    if node.code.family == family::CUSTOM { custom::rule(node) } else { legacy::rule(node.code) }
}

impl Graph {
    /// A wire's `node` is the position of a variable, each of which has one value.
    fn variable(&self, wire: Wire) -> &Variable {
        &self.contents.variables[wire.node]
    }
}

fn wire(&position: &usize) -> Wire {
    Wire { node: position, output: 0 }
}

impl Import for Graph {
    fn bytes(&self) -> usize {
        self.file.len()
    }

    fn find(&self, name: &str) -> Result<Wire> {
        let found = self.named.get(name).map(wire);
        found.ok_or_else(|| error!(NotFound, "the graph has no variable {name:?}"))
    }

    fn name(&self, wire: Wire) -> &str {
        &self.variable(wire).name
    }

    fn declared(&self, wire: Wire) -> TensorInfo {
        let Variable { role, info, .. } = self.variable(wire);
        // The shape of any other is only what it happened to be last.
        let shape = info.shape.clone().filter(|_| *role == role::PLACEHOLDER);
        TensorInfo::new(info.dtype, shape)
    }

    fn inputs(&self, of: Wire) -> Result<Vec<Wire>> {
        let input = |id @ Id { node, output }: &Id| match self.numbered.get(id) {
            Some(position) => Ok(wire(position)),
            None => bail!(Format, "it reads output {output} of node {node}, which is not there"),
        };
        let inputs = self.maker(self.variable(of)).into_iter().flat_map(|node| &node.inputs);
        inputs.map(input).collect()
    }

    fn controls(&self, of: Wire) -> Vec<Wire> {
        let variable = self.variable(of);
        let names = self.maker(variable).into_iter().flat_map(|node| &node.controls);
        names.chain(&variable.controls).filter_map(|name| self.named.get(name)).map(wire).collect()
    }

    fn output(&self, wire: Wire) -> usize {
        self.variable(wire).id.output as usize
    }

    fn sibling(&self, of: Wire, output: usize) -> Option<Wire> {
        self.numbered.get(&Id { output: output.try_into().ok()?, ..self.variable(of).id }).map(wire)
    }

    fn is_identity(&self, wire: Wire) -> bool {
        self.maker(self.variable(wire)).is_some_and(|node| node.op_name == "identity")
    }

    fn primitive(&self, wire: Wire) -> Option<Primitive> {
        let code = self.maker(self.variable(wire))?.code;
        Some(match (code.family, code.number) {
            (family::CONTROL_FLOW, 30) => Primitive::Switch,
            (family::CONTROL_FLOW, 60) => Primitive::Merge,
            (family::CONTROL_FLOW, 70) => Primitive::LoopCond,
            (family::CONTROL_FLOW, 80) => Primitive::NextIteration,
            (family::CONTROL_FLOW, 90) => Primitive::Exit,
            (family::CONTROL_FLOW, 100) => Primitive::Enter,
            _ => return None,
        })
    }

    fn unsupported(&self, wire: Wire) -> Option<String> {
        let is_lacking = |node: &&Node| self.primitive(wire).is_none() && rule(node).is_none();
        let node = self.maker(self.variable(wire)).filter(is_lacking)?;
        Some(match (node.code.family, &*node.op_name) {
            (family, "") => format!("number {} of type {family}", node.code.number),
            (family::CONTROL_FLOW, name) => format!("the control flow op {name}"),
            (_, name) => name.into(),
        })
    }

    fn translate(&self, wire: Wire, inputs: &[Value], ir: &mut Ir) -> Result<Made> {
        let variable = self.variable(wire);
        let Some(node) = self.maker(variable) else {
            return match (&variable.array, variable.role) {
                (Some(array), _) => Ok(Made::One(ir.constant(array.clone()))),
                (_, role::PLACEHOLDER) => bail!(Value, "this placeholder is needed, but not fed"),
                _ => bail!(Value, "this variable is needed, but has no array and is not fed"),
            };
        };
        let Some(rule) = rule(node) else { bail!(Unsupported, "it is not supported") };
        let (output, result_dtype) = (self.output(wire), variable.info.dtype);
        let (outputs, ir) = (RefCell::default(), Emitter::new(ir));
        let call = Call { node, output, result_dtype, outputs, inputs, ir };
        let value = rule(&call)?;
        // SameDiff gives a result the dtype of its variable, whatever the op would make. For one op it
        // takes that dtype from the indices, which would lose the values.
        let typed = |(output, value)| {
            let dtype = self.sibling(wire, output).and_then(|it| self.variable(it).info.dtype);
            call.cast(value, dtype.filter(|_| node.op_name != "compat_sparse_to_dense"))
        };
        let all = call.outputs.take().filter(|all| all.len() > 1).unwrap_or(vec![value]);
        all.into_iter().enumerate().map(typed).collect::<Result<_>>().map(Made::All)
    }
}

/// The rule of one op on the node's own inputs.
fn fixed(op: impl Into<Op>) -> Rule {
    let op = op.into();
    Box::new(|call| call.add(op, call.inputs))
}
