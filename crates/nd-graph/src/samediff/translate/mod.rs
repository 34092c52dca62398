//! SameDiff's ops as ours.

mod call;
mod custom;
mod legacy;
mod windows;

use nd_core::{Result, bail, error};
use nd_ir::ops::Op;
use nd_ir::{Graph as Ir, Value};

use self::call::Call;
use super::Graph;
use super::codes::family;
use super::schema::{Id, Node, Variable, role};
use crate::TensorInfo;
use crate::import::{Import, Wire};

/// Adds the ops that compute one output of a node.
type Rule = Box<dyn FnOnce(&mut Call<'_>) -> Result<Value>>;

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

    fn unsupported(&self, wire: Wire) -> Option<String> {
        let node = self.maker(self.variable(wire)).filter(|node| rule(node).is_none())?;
        Some(match (node.code.family, &*node.op_name) {
            (family, "") => format!("number {} of type {family}", node.code.number),
            (family::CONTROL_FLOW, name) => format!("the control flow op {name}"),
            (_, name) => name.into(),
        })
    }

    fn translate(&self, wire: Wire, inputs: &[Value], ir: &mut Ir) -> Result<Value> {
        let variable = self.variable(wire);
        let Some(node) = self.maker(variable) else {
            return match (&variable.array, variable.role) {
                (Some(array), _) => Ok(ir.constant(array.clone())),
                (_, role::PLACEHOLDER) => bail!(Value, "this placeholder is needed, but not fed"),
                _ => bail!(Value, "this variable is needed, but has no array and is not fed"),
            };
        };
        let Some(rule) = rule(node) else { bail!(Unsupported, "it is not supported") };
        let mut call = Call { node, output: Some(variable.id.output), inputs, ir };
        let value = rule(&mut call)?;
        match call.output {
            None | Some(0) => Ok(value),
            Some(output) => bail!(Index, "its node has no output {output}"),
        }
    }
}

/// The rule of one op on the node's own inputs.
fn fixed(op: impl Into<Op>) -> Rule {
    let op = op.into();
    Box::new(|call| call.add(op, call.inputs))
}
