//! Reverse-mode differentiation, which appends the backward pass to a graph.
//!
//! Each rule takes `dy`, the gradient of a node's first result, and adds the ops that give the
//! gradient of one input. The rules need every size to be fixed.

mod composite;
mod elementwise;
mod layers;
mod movement;
mod reduce;
mod scan;

use std::collections::{HashMap, HashSet};

use nd_core::{DType, Error, Result, error};

use crate::ops::{Backward, Binary, Control, Op, Product, Recurrent, Reduction};
use crate::{Builder, Node, Value};

/// For each input of a node, its gradient if it has one that is wanted.
type Gradients = Vec<Option<Value>>;

impl Builder {
    /// The gradient of the sum of `loss` for each of the `wanted` values, or `None` for one that the
    /// loss does not depend on.
    ///
    /// # Errors
    /// If an op on the way has no gradient. The error names its node.
    pub fn gradients(&self, loss: Value, wanted: &[Value]) -> Result<Gradients> {
        let ones = self.broadcast_to(self.number(1.0, loss)?, &self.shape(loss))?;
        backward(self, 0, &[(loss, ones)], wanted)
    }
}

/// Carries the `seeds`, which are values with their gradients, back to the node at position `start`.
fn backward(
    b: &Builder,
    start: usize,
    seeds: &[(Value, Value)],
    wanted: &[Value],
) -> Result<Gradients> {
    let nodes = b.graph().nodes[start..].to_vec();
    let active = depending_on(b, &nodes, wanted);
    let mut sums = HashMap::new();
    seeds.iter().try_for_each(|&(value, gradient)| accumulate(b, &mut sums, value, gradient))?;
    for node in nodes.iter().rev() {
        let given: Gradients = node.results.clone().map(|it| sums.get(&it).copied()).collect();
        let needs: Vec<_> = node.inputs.iter().map(|input| active.contains(input)).collect();
        if given.iter().all(Option::is_none) || !needs.contains(&true) {
            continue;
        }
        b.name(&node.name);
        let gradients = of_node(b, node, &given, &needs).map_err(|it| it.within(&node.name))?;
        for ((&input, gradient), is_needed) in node.inputs.iter().zip(gradients).zip(needs) {
            if let Some(gradient) = gradient.filter(|_| is_needed) {
                accumulate(b, &mut sums, input, gradient)?;
            }
        }
    }
    Ok(wanted.iter().map(|value| sums.get(value).copied()).collect())
}

/// The floats among the results of these `nodes` that change with the `wanted` values, and those.
fn depending_on(b: &Builder, nodes: &[Node], wanted: &[Value]) -> HashSet<Value> {
    let (graph, mut active) = (b.graph(), HashSet::from_iter(wanted.iter().copied()));
    for node in nodes {
        let is_stopped = matches!(node.op, Op::Control(Control::StopGradient));
        if node.inputs[usize::from(is_stopped)..].iter().any(|input| active.contains(input)) {
            let is_float = |&value: &Value| graph.fact(value).dtype.is_some_and(DType::is_float);
            active.extend(node.results.clone().filter(is_float));
        }
    }
    active
}

fn accumulate(
    b: &Builder,
    sums: &mut HashMap<Value, Value>,
    value: Value,
    gradient: Value,
) -> Result<()> {
    let sum = sums.get(&value).map_or(Ok(gradient), |&sum| b.binary(Binary::Add, sum, gradient))?;
    sums.insert(value, sum);
    Ok(())
}

/// `given` has the gradient of each result that has one, and `needs` the inputs that want theirs.
fn of_node(b: &Builder, node: &Node, given: &[Option<Value>], needs: &[bool]) -> Result<Gradients> {
    let (inputs, y) = (&node.inputs[..], node.results.start);
    let dy = match (&node.op, given) {
        (Op::Recurrent(Recurrent::Scan(body)), _) => return scan::of(b, node, body, given, needs),
        (_, [Some(dy), further @ ..]) if further.iter().all(Option::is_none) => *dy,
        (op, _) => return Err(lacking(op)),
    };
    let each = |rule: &dyn Fn(usize) -> Result<Value>| {
        (0..inputs.len()).map(|index| needs[index].then(|| rule(index)).transpose()).collect()
    };
    match &node.op {
        Op::Elementwise(op) => each(&|index| elementwise::of(b, op, inputs, y, dy, index)),
        Op::Axial(op) => each(&|_| reduce::of(b, op, inputs, y, dy)),
        &Op::Product(Product::MatMul { transposes }) => {
            each(&|index| layers::of_product(b, transposes, inputs, dy, index))
        }
        Op::Product(op) => expanded(b, inputs, dy, needs, |it| composite::attention(b, op, it)),
        Op::Normalization(op) => {
            expanded(b, inputs, dy, needs, |it| composite::normalization(b, op, it))
        }
        Op::Convolution(op) => each(&|index| layers::of_convolution(b, op, inputs, dy, index)),
        Op::Pooling(op) => each(&|_| layers::of_pooling(b, op, inputs[0], y, dy)),
        Op::Spatial(op) => each(&|_| movement::of_spatial(b, op, inputs, dy)),
        Op::View(op) => each(&|_| movement::of_view(b, op, inputs, dy)),
        Op::Slicing(op) => each(&|_| movement::of_slicing(b, op, inputs, dy)),
        Op::Assembly(op) => each(&|index| movement::of_assembly(b, op, inputs, dy, index)),
        &Op::Backward(Backward::BatchNorm { axis, epsilon }) => {
            layers::of_batch_norm(b, node, axis, epsilon, dy)
        }
        &Op::Backward(Backward::Lstm(form)) => layers::of_lstm(b, node, form, dy, needs),
        Op::Control(Control::Opaque(opaque)) => {
            let gradient = opaque.gradient.clone().ok_or_else(|| lacking("it"))?;
            let (first, rest) =
                b.add_several(Backward::Opaque(gradient), &[&[dy], inputs].concat())?;
            Ok([first].into_iter().chain(rest).map(Some).collect())
        }
        Op::Control(Control::StopGradient) => Ok(vec![None, Some(dy)]),
        Op::Control(_) => Ok(vec![Some(dy)]),
        op @ (Op::Leaf(_) | Op::Recurrent(_) | Op::Backward(_)) => Err(lacking(op)),
        op @ (Op::Flow(_) | Op::TensorList(_) | Op::Routine(_)) => Err(lacking(op)),
    }
}

/// The gradients of an op, from those of the simpler ops that `expand` spells it in.
fn expanded(
    b: &Builder,
    inputs: &[Value],
    dy: Value,
    needs: &[bool],
    expand: impl FnOnce(&[Value]) -> Result<Value>,
) -> Result<Gradients> {
    // One value may be several inputs, so each gets a value of its own.
    let own = inputs.iter().map(|&input| b.stop_gradient(input, None));
    let (own, start) = (own.collect::<Result<Vec<_>>>()?, b.graph().nodes.len());
    let wanted: Vec<_> = own.iter().zip(needs).filter(|it| *it.1).map(|it| *it.0).collect();
    let mut found = backward(b, start, &[(expand(&own)?, dy)], &wanted)?.into_iter();
    Ok(needs.iter().map(|&is_needed| is_needed.then(|| found.next()?).flatten()).collect())
}

fn lacking(op: impl std::fmt::Debug) -> Error {
    error!(Unsupported, "{op:?} has no gradient")
}

/// Sums a gradient over the axes along which `x` was broadcast.
fn unbroadcast(b: &Builder, gradient: Value, x: Value) -> Result<Value> {
    let (wide, own) = (b.sizes(gradient)?, b.sizes(x)?);
    let added = wide.len() - own.len();
    let is_spread = |&axis: &usize| wide[axis] != axis.checked_sub(added).map_or(1, |it| own[it]);
    let axes: Vec<_> = (0..wide.len()).filter(is_spread).collect();
    let sums =
        if axes.is_empty() { gradient } else { b.reduce(Reduction::Sum, gradient, &axes, false)? };
    b.reshape(sums, &b.shape(x))
}

/// The integers of a constant setting.
fn setting(b: &Builder, value: Value) -> Result<Vec<isize>> {
    crate::ops::integers(b.graph().fact(value).array().ok_or_else(crate::fact::unknown)?)
}

/// The axes of `x` that a constant setting lists.
fn axes_of(b: &Builder, x: Value, list: Value) -> Result<Vec<usize>> {
    let resolve = |axis| nd_core::internal::resolve_axis(axis, b.rank(x));
    setting(b, list)?.into_iter().map(resolve).collect()
}
