//! Translating just the part of a graph that lies between some inputs and some outputs.

use std::collections::{BTreeMap, HashMap, HashSet};

use nd_core::{ErrorKind, Result, bail};

use super::op::Op;
use super::room::Room;
use super::{Network, TensorInfo, Value};

/// A result of a node, in a file's own numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Wire {
    pub node: usize,
    pub output: usize,
}

/// A graph in the terms of its format.
pub(crate) trait Source {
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
    fn translate(&self, wire: Wire, inputs: &[Value], network: &mut Network) -> Result<Value>;
}

/// The ops that give `outputs` from `inputs`, with constants folded. A network that `will_run` has
/// the graph's checks too.
pub(crate) fn extract(
    source: &impl Source,
    inputs: &[&str],
    outputs: &[&str],
    will_run: bool,
) -> Result<Network> {
    let mut network =
        Network { will_run, room: Room::for_file(source.bytes()), ..Network::default() };
    let mut values = HashMap::new();
    for &name in inputs {
        let wire = source.find(name)?;
        network.naming = name.into();
        let value = network.push(Op::Input(source.declared(wire)), &[]);
        network.inputs.push(value);
        if values.insert(wire, value).is_some() {
            bail!(Value, "{name:?} is fed twice");
        }
    }
    let wanted = outputs.iter().map(|name| source.find(name)).collect::<Result<Vec<_>>>()?;
    let is_fed = |wire| values.contains_key(&wire);
    let checks = if will_run { source.checks(&wanted, &is_fed) } else { Vec::new() };
    let order = Order::of(source, &wanted, is_fed)?;
    order.expect_runnable(source)?;
    for (wire, inputs) in order.steps {
        let inputs: Vec<_> = inputs.iter().map(|input| values[input]).collect();
        values.insert(wire, translate(source, wire, &inputs, &mut network)?);
    }
    network.outputs = wanted.iter().map(|wire| values[wire]).collect();

    // A check that needs an op that we lack, or an input that is not fed, is left out.
    let is_check: HashSet<_> = checks.iter().collect();
    for (wire, inputs) in Order::of(source, &checks, |wire| values.contains_key(&wire))?.steps {
        let inputs: Option<Vec<_>> =
            inputs.iter().map(|input| values.get(input).copied()).collect();
        let Some(inputs) = inputs else { continue };
        match translate(source, wire, &inputs, &mut network) {
            Ok(value) => {
                network.checks.extend(is_check.contains(&wire).then_some(value));
                values.insert(wire, value);
            }
            Err(error) if is_check.contains(&wire) || error.kind() == ErrorKind::Limit => {
                return Err(error);
            }
            Err(_) => {}
        }
    }
    Ok(network)
}

fn translate(
    source: &impl Source,
    wire: Wire,
    inputs: &[Value],
    network: &mut Network,
) -> Result<Value> {
    network.naming = source.name(wire).into();
    let value = source.translate(wire, inputs, network);
    let value = value.and_then(|value| network.room.expect(0.0).map(|()| value));
    value.map_err(|error| error.within(source.name(wire).escape_debug()))
}

pub(super) struct Order {
    /// Each tensor with its inputs, which come before it unless they close a cycle.
    pub steps: Vec<(Wire, Vec<Wire>)>,
    in_cycle: Option<Wire>,
}

impl Order {
    /// Depth first, so that values are read soon after they are made. The stack is our own, since
    /// an unrolled network is too deep for the thread's.
    pub(super) fn of(
        source: &impl Source,
        wanted: &[Wire],
        is_given: impl Fn(Wire) -> bool,
    ) -> Result<Self> {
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

    fn expect_runnable(&self, source: &impl Source) -> Result<()> {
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
