//! Lowering just the part of a file's graph that lies between some inputs and some outputs.

use std::collections::{BTreeMap, HashMap, HashSet};

use nd_core::{ErrorKind, Result, bail};
use nd_ir::{Budget, Fact, Folding, Graph as Ir, Program, TensorInfo, Value};
use nd_ops::NdArray;

/// A result of a node, in a file's own numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Wire {
    pub node: usize,
    pub output: usize,
}

/// A graph in the terms of its format.
pub(crate) trait Import {
    /// The size of its file.
    fn bytes(&self) -> usize;

    /// The tensor that a caller means by `name`.
    fn find(&self, name: &str) -> Result<Wire>;

    fn name(&self, wire: Wire) -> &str;

    /// What the file says of a tensor that is fed.
    fn declared(&self, wire: Wire) -> TensorInfo;

    /// The tensors that this one is computed from.
    fn inputs(&self, wire: Wire) -> Result<Vec<Wire>>;

    /// The name of the node's op, if it is one that `translate` does not know.
    fn unsupported(&self, wire: Wire) -> Option<String>;

    /// The nodes that check a value and must run before `outputs`, though nothing reads them.
    fn checks(&self, _outputs: &[Wire], _is_fed: &dyn Fn(Wire) -> bool) -> Vec<Wire> {
        Vec::new()
    }

    /// Adds the ops that compute a tensor from its inputs.
    fn translate(&self, wire: Wire, inputs: &[Value], ir: &mut Ir) -> Result<Value>;
}

pub(crate) fn prepare(
    source: &impl Import,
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
    source: &impl Import,
    inputs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<NdArray>)>,
    outputs: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<Vec<NdArray>> {
    let (names, arrays): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
    prepare(source, names, outputs)?.run(arrays)
}

/// The ops that give `outputs` from `inputs`, with constants folded, and the value of each tensor
/// on the way. A graph that `will_run` has the file's checks too.
pub(crate) fn lower(
    source: &impl Import,
    inputs: &[&str],
    outputs: &[&str],
    will_run: bool,
) -> Result<(Ir, HashMap<Wire, Value>)> {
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
    let is_fed = |wire| values.contains_key(&wire);
    let checks = if will_run { source.checks(&wanted, &is_fed) } else { Vec::new() };
    let order = Order::of(source, &wanted, is_fed)?;
    order.check_runnable(source)?;
    for (wire, inputs) in order.steps {
        let inputs: Vec<_> = inputs.iter().map(|input| values[input]).collect();
        values.insert(wire, translate(source, wire, &inputs, &mut ir)?);
    }
    ir.outputs = wanted.iter().map(|wire| values[wire]).collect();

    // A check that needs an op that we lack, or an input that is not fed, is left out.
    let is_check: HashSet<_> = checks.iter().collect();
    for (wire, inputs) in Order::of(source, &checks, |wire| values.contains_key(&wire))?.steps {
        let inputs: Option<Vec<_>> =
            inputs.iter().map(|input| values.get(input).copied()).collect();
        let Some(inputs) = inputs else { continue };
        match translate(source, wire, &inputs, &mut ir) {
            Ok(value) => {
                ir.checks.extend(is_check.contains(&wire).then_some(value));
                values.insert(wire, value);
            }
            Err(error) if is_check.contains(&wire) || error.kind() == ErrorKind::Limit => {
                return Err(error);
            }
            Err(_) => {}
        }
    }
    Ok((ir, values))
}

/// What can be told of each of the `wires` without running the graph. What cannot be lowered is
/// taken as the file declares it.
#[cfg(feature = "tensorflow")]
pub(crate) fn infer(source: &impl Import, wires: &[Wire]) -> Result<Vec<TensorInfo>> {
    let (mut ir, mut values) = (Ir::default(), HashMap::new());
    for (wire, inputs) in Order::of(source, wires, |_| false)?.steps {
        let inputs: Option<Vec<_>> =
            inputs.iter().map(|input| values.get(input).copied()).collect();
        let value = inputs.and_then(|inputs| source.translate(wire, &inputs, &mut ir).ok());
        values.insert(
            wire,
            value.unwrap_or_else(|| ir.input(Fact::declared(&source.declared(wire)))),
        );
    }
    let info = |wire: &Wire| {
        let TensorInfo { dtype, shape, .. } = ir.fact(values[wire]).info();
        TensorInfo::new(dtype.or(source.declared(*wire).dtype), shape)
    };
    Ok(wires.iter().map(info).collect())
}

fn translate(source: &impl Import, wire: Wire, inputs: &[Value], ir: &mut Ir) -> Result<Value> {
    ir.naming = source.name(wire).into();
    let value = source.translate(wire, inputs, ir);
    let value = value.and_then(|value| ir.check_constants().map(|()| value));
    value.map_err(|error| error.within(source.name(wire).escape_debug()))
}

struct Order {
    /// Each tensor with its inputs, which come before it unless they close a cycle.
    steps: Vec<(Wire, Vec<Wire>)>,
    in_cycle: Option<Wire>,
}

impl Order {
    /// Depth first, so that values are read soon after they are made. The stack is our own, since
    /// an unrolled network is too deep for the thread's.
    fn of(source: &impl Import, wanted: &[Wire], is_given: impl Fn(Wire) -> bool) -> Result<Self> {
        let (mut order, mut is_done) = (Self { steps: Vec::new(), in_cycle: None }, HashMap::new());
        let mut stack: Vec<_> = wanted.iter().rev().map(|&wire| (wire, None)).collect();
        while let Some((wire, inputs)) = stack.pop() {
            match (inputs, is_done.get(&wire)) {
                (Some(inputs), _) => {
                    is_done.insert(wire, true);
                    order.steps.push((wire, inputs));
                }
                (None, Some(false)) => order.in_cycle = order.in_cycle.or(Some(wire)),
                (None, None) if !is_given(wire) => {
                    let place = source.name(wire).escape_debug();
                    let inputs = source.inputs(wire).map_err(|error| error.within(place))?;
                    is_done.insert(wire, false);
                    stack.push((wire, Some(inputs.clone())));
                    stack.extend(inputs.into_iter().rev().map(|input| (input, None)));
                }
                _ => {}
            }
        }
        Ok(order)
    }

    fn check_runnable(&self, source: &impl Import) -> Result<()> {
        let mut unsupported = BTreeMap::new();
        for &(wire, _) in &self.steps {
            if let Some(op) = source.unsupported(wire) {
                unsupported.entry(op).or_insert(source.name(wire));
            }
        }
        if !unsupported.is_empty() {
            let item = |(op, node): (&String, _)| format!("{} (as in {node:?})", op.escape_debug());
            let list: Vec<_> = unsupported.iter().map(item).collect();
            bail!(Unsupported, "these ops are not supported: {}", list.join(", "));
        }
        match self.in_cycle {
            Some(wire) => bail!(Format, "the graph has a cycle through {:?}", source.name(wire)),
            None => Ok(()),
        }
    }
}
