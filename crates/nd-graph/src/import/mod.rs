//! Lowering just the part of a file's graph that lies between some inputs and some outputs.

mod checks;
mod frames;
mod inference;
mod lowering;
mod order;
mod scope;
mod step;

use std::collections::HashMap;

use nd_core::{ErrorKind, Result, bail};
use nd_ir::{Budget, Fact, Folding, Graph as Ir, Program, TensorInfo, Value};
use nd_ops::NdArray;

#[cfg(feature = "tensorflow")]
pub(crate) use self::inference::infer;
pub(crate) use self::inference::retain_fetchable;
use self::lowering::Lowering;
use self::scope::Scope;

/// A result of a node, in a file's own numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Wire {
    pub node: usize,
    pub output: usize,
}

pub(crate) type Values = HashMap<Wire, Value>;

/// What the ops of a node gave.
pub(crate) enum Made {
    /// The tensor that was asked for.
    One(Value),
    /// Each of the node's outputs.
    All(Vec<Value>),
}

/// The nodes from which TensorFlow 1 and SameDiff put loops and branches together.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Primitive {
    /// A tensor and a condition. The tensor goes on by output 1 if that is true, or else by output 0.
    Switch,
    /// Gives the one input that a switch has let through.
    Merge,
    Enter,
    Exit,
    NextIteration,
    LoopCond,
}

/// What a node does with other parts of the graph.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(feature = "tensorflow"), expect(dead_code, reason = "SameDiff has no functions"))]
pub(crate) enum Nesting {
    Call,
    /// Its parts are a condition and a body.
    Loop,
    /// Its parts are for a condition that is false, and for one that is true.
    Branch,
}

/// A graph that nodes call by name.
pub(crate) struct Function {
    pub source: Box<dyn Import>,
    pub parameters: Vec<Wire>,
    pub results: Vec<Wire>,
}

/// A graph in the terms of its format.
pub(crate) trait Import {
    /// The size of its file.
    fn bytes(&self) -> usize;

    /// The tensor that a caller means by `name`.
    fn find(&self, name: &str) -> Result<Wire>;

    fn name(&self, wire: Wire) -> &str;

    /// Which of its node's outputs a tensor is.
    fn output(&self, wire: Wire) -> usize;

    /// Another output of the same node.
    fn sibling(&self, wire: Wire, output: usize) -> Option<Wire>;

    /// What the file says of a tensor that is fed.
    fn declared(&self, wire: Wire) -> TensorInfo;

    /// The tensors that this one is computed from.
    fn inputs(&self, wire: Wire) -> Result<Vec<Wire>>;

    /// The first output of each node that only has to run before this one.
    fn controls(&self, wire: Wire) -> Vec<Wire>;

    /// The name of the node's op, if it is one that `translate` does not know.
    fn unsupported(&self, wire: Wire) -> Option<String>;

    /// Whether the node checks a value, and so must run though nothing reads it.
    fn is_check(&self, _wire: Wire) -> bool {
        false
    }

    /// Whether the node just gives its one input back.
    fn is_identity(&self, wire: Wire) -> bool;

    fn primitive(&self, wire: Wire) -> Option<Primitive>;

    /// The names of the functions that the node calls. A branch's first input is its condition.
    fn calls(&self, _wire: Wire) -> Option<(Nesting, Vec<String>)> {
        None
    }

    fn function(&self, name: &str) -> Result<Function> {
        bail!(NotFound, "the graph has no function {name:?}")
    }

    /// Adds the ops that compute a tensor from its inputs.
    fn translate(&self, wire: Wire, inputs: &[Value], ir: &mut Ir) -> Result<Made>;
}

pub(crate) fn prepare(
    source: &dyn Import,
    inputs: impl IntoIterator<Item = impl AsRef<str>>,
    outputs: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<Program> {
    let (inputs, outputs) = (Vec::from_iter(inputs), Vec::from_iter(outputs));
    let inputs: Vec<_> = inputs.iter().map(AsRef::as_ref).collect();
    let outputs: Vec<_> = outputs.iter().map(AsRef::as_ref).collect();
    Program::new(lower(source, &inputs, &outputs, true)?.0, source.bytes())
}

/// Prepares a program and runs it once.
pub(crate) fn run_once(
    source: &dyn Import,
    inputs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<NdArray>)>,
    outputs: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<Vec<NdArray>> {
    let (names, arrays): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
    prepare(source, names, outputs)?.run(arrays)
}

/// The ops that give `outputs` from `inputs`, with constants folded, and the value of each tensor
/// on the way. A graph that `will_run` has the file's checks too.
pub(crate) fn lower(
    source: &dyn Import,
    inputs: &[&str],
    outputs: &[&str],
    will_run: bool,
) -> Result<(Ir, Values)> {
    let mut lowering = Lowering::new(source, will_run);
    match lower_with(&lowering, inputs, outputs) {
        // What only a check inside a loop or a branch reads may not be fed.
        Err(error)
            if lowering.has_fed_checks.get()
                && !matches!(error.kind(), ErrorKind::Limit | ErrorKind::Unsupported) =>
        {
            lowering = Lowering::new(source, will_run);
            lowering.feeds_checks = false;
            lower_with(&lowering, inputs, outputs)
        }
        outcome => outcome,
    }
}

fn lower_with(lowering: &Lowering<'_>, inputs: &[&str], outputs: &[&str]) -> Result<(Ir, Values)> {
    let (source, will_run) = (lowering.root, lowering.has_checks);
    let folding = if will_run { Folding::WithinBudget } else { Folding::Always };
    let mut ir = Ir::new(folding, Budget::total(source.bytes() as f64));
    let mut values = HashMap::new();
    for &name in inputs {
        let wire = source.find(name)?;
        ir.naming = name.into();
        if values.insert(wire, ir.input(Fact::declared(&source.declared(wire)))).is_some() {
            bail!(Value, "{name:?} is fed twice");
        }
    }
    let wanted = outputs.iter().map(|name| source.find(name)).collect::<Result<Vec<_>>>()?;
    let scope = Scope::new(source, lowering, values.keys().copied().collect(), &wanted);
    ir.outputs = scope.lower(&mut values, &wanted, &mut ir, true)?;
    Ok((ir, values))
}
