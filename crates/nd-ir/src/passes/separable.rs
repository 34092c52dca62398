//! Whether examples give the same results in batches as all at once.
//!
//! The number of examples is the one symbol. A value holds examples if exactly one of its axes is a
//! multiple of that symbol. Most ways of mixing examples, such as a sum over them, show as a value
//! of which that is not true. Each op says which other ways it has.

use std::collections::HashMap;

use nd_core::{DType, Result, bail};

use crate::fact::{Contents, Facts};
use crate::ops::{Assembly, Axial, Control, Convolution, Op, Recurrent, Reduction, View};
use crate::{Dim, Fact, Graph, Node, Readers, Value};

/// How a value depends on the examples of a run.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It does not.
    Fixed,
    /// It is a list of sizes that depends on their number.
    Sizes,
    /// Its open axis holds the examples, and it is so many positions from one to the next. For the
    /// examples `a` and `b`, `a a b b` has a stride of 2, and `a b a b` a stride of 1.
    Examples { stride: usize },
    /// It is the same all along its open axis, as zeros for each example are. So it fits any stride.
    Uniform,
    /// It tells whether something holds for all of them, which an assertion can ask of each batch.
    Verdict,
}

/// Fails with the name of the first node that is not sure to keep the examples apart, or of an
/// output that does not have one row for each.
///
/// `inputs` replaces what the graph knows of its inputs. Those that hold examples have the first
/// symbol as their first size, and no other open size. No batch has fewer examples than `least`.
pub fn check_separable(graph: &Graph, inputs: &[Fact], least: usize) -> Result<()> {
    let mut trace = Trace { least, values: HashMap::new() };
    for (&value, fact) in graph.inputs.iter().zip(inputs) {
        let role = open_axis(fact).map_or(Role::Fixed, |_| Role::Examples { stride: 1 });
        trace.values.insert(value, (role, fact.clone()));
    }
    for node in Readers::of_outputs(graph).nodes.into_iter().map(|at| &graph.nodes[at]) {
        if !trace.values.contains_key(&node.results.start) && trace.follow(node).is_none() {
            bail!(Unsupported, "{} may mix the examples", node.name);
        }
    }
    for output in &graph.outputs {
        let (fact, name) = (&trace.values[output].1, &graph.node(*output).name);
        match open_axis(fact) {
            // Results are joined as numbers.
            Some((0, 1)) if fact.dtype != Some(DType::Utf8) => {}
            Some((0, 2..)) => bail!(Unsupported, "{name} gives several rows for each example"),
            _ => bail!(Unsupported, "{name} may mix the examples"),
        }
    }
    Ok(())
}

struct Trace {
    least: usize,
    values: HashMap<Value, (Role, Fact)>,
}

impl Trace {
    /// Records the roles of a node's results. It gives `None` if the node may mix the examples.
    fn follow(&mut self, node: &Node) -> Option<()> {
        let (roles, facts): (Vec<_>, Vec<_>) =
            node.inputs.iter().map(|input| &self.values[input]).map(|it| (it.0, &it.1)).unzip();
        let mut results = node.op.infer(&facts);
        // With two examples or more, their axis is not among those of size 1.
        if let (Op::View(View::Squeeze(axes)), [x], 2..) = (&node.op, &facts[..], self.least)
            && axes.is_empty()
            && open_axis(x).is_some()
        {
            results[0].shape =
                Some(x.shape.iter().flatten().filter(|it| **it != 1).cloned().collect());
        }
        let made = match &node.op {
            Op::Recurrent(Recurrent::Scan(body)) => {
                let mut made: Vec<_> = body.results.iter().map(|it| self.values[it].0).collect();
                for (next, &first) in
                    made[body.outputs.len()..].iter_mut().zip(&roles[body.sequence_count..])
                {
                    *next = merged(first, *next)?;
                }
                made
            }
            Op::Flow(_) | Op::TensorList(_) => return None,
            // An LSTM's state is like one step of its output.
            op => vec![role(op, &roles, Facts(&facts), &results[0])?; results.len()],
        };
        self.values.extend(node.results.clone().zip(made.into_iter().zip(results)));
        Some(())
    }
}

/// The one open axis, and how many positions it has for each example.
fn open_axis(fact: &Fact) -> Option<(usize, usize)> {
    let (shape, count) = (fact.shape.as_ref()?.iter(), Dim::symbol(0));
    let mut open = shape.enumerate().filter(|(_, dim)| dim.fixed().is_none());
    let ((axis, dim), None) = (open.next()?, open.next()) else { return None };
    let each = dim.div(&count).fixed().filter(|&each| each > 0)?;
    (*dim == count * each).then_some((axis, each))
}

/// The role of an op's first `result`, or `None` if it may mix the examples.
fn role(op: &Op, roles: &[Role], inputs: Facts<'_>, result: &Fact) -> Option<Role> {
    let is_all = matches!(op, Op::Axial(Axial::Reduce { how: Reduction::All, .. }));
    match (op, roles, &result.contents) {
        (_, _, Contents::Sizes(sizes)) if sizes.iter().any(|it| matches!(it, Dim::Open(_))) => {
            // An item that is unknown could depend on their number in any way.
            (!sizes.contains(&Dim::Unknown)).then_some(Role::Sizes)
        }
        (_, _, Contents::Array(_)) => Some(Role::Fixed),
        _ if roles.iter().all(|&role| role == Role::Fixed) => Some(Role::Fixed),
        (Op::Control(Control::CheckTrue), [Role::Verdict], _) => Some(Role::Verdict),
        (_, [Role::Examples { .. } | Role::Uniform, Role::Fixed], _)
            if is_all && result.shape.as_ref()?.is_empty() =>
        {
            Some(Role::Verdict)
        }
        (Op::View(View::BroadcastTo), [Role::Fixed, Role::Sizes], _) => {
            let from_end = result.shape.as_ref()?.len() - 1 - open_axis(result)?.0;
            let own = inputs.shape(0).ok()?.iter().rev().nth(from_end);
            own.is_none_or(|size| *size == 1).then_some(Role::Uniform)
        }
        (Op::Assembly(Assembly::Tile), [Role::Fixed, Role::Sizes], _) => {
            Some(Role::Examples { stride: open_axis(result)?.1 })
        }
        _ => role_from_examples(op, roles, inputs, result),
    }
}

/// As [`role`], for an op whose inputs hold examples.
fn role_from_examples(op: &Op, roles: &[Role], inputs: Facts<'_>, result: &Fact) -> Option<Role> {
    let (axis, each) = open_axis(result)?;
    let is_reshape = matches!(op, Op::View(View::Reshape));
    let takes_sizes = is_reshape
        || matches!(op, Op::View(View::BroadcastTo) | Op::Convolution(Convolution::Transposed(_)));
    let is_join = matches!(op, Op::Assembly(Assembly::Concat | Assembly::Stack { .. }));
    // The positions that each open input has for an example.
    let (mut joint, mut shares) = (Role::Uniform, Vec::new());
    for (index, &role) in roles.iter().enumerate() {
        match (role, op.is_setting(index, roles.len())) {
            (Role::Fixed, true) => {}
            (Role::Sizes, true) if takes_sizes => {}
            // A fixed part would be joined to each batch, but only once to the whole.
            (Role::Fixed, false) if !is_join => {}
            (Role::Examples { .. } | Role::Uniform, false) => {
                let (own_axis, share) = open_axis(inputs.0[index])?;
                (!op.mixes(inputs, index, own_axis)).then_some(())?;
                if is_reshape {
                    let stride = if let Role::Examples { stride } = role { stride } else { share };
                    let flat = elements_after(inputs.0[0], own_axis)?.checked_mul(stride)?;
                    let after = elements_after(result, axis)?;
                    let stride = flat.checked_div(after).filter(|stride| stride * after == flat)?;
                    return (stride > 0 && each.is_multiple_of(stride))
                        .then_some(Role::Examples { stride });
                }
                joint = merged(joint, role)?;
                shares.push(share);
            }
            _ => return None,
        }
    }
    match joint {
        _ if shares.is_empty() => None,
        Role::Examples { stride } => {
            shares.iter().chain([&each]).all(|share| share.is_multiple_of(stride)).then_some(joint)
        }
        _ if shares.iter().all(|&share| share == each) => Some(Role::Uniform),
        // Uniform parts, one after another, may differ from each other.
        _ => Some(Role::Examples { stride: 1 }),
    }
}

fn elements_after(fact: &Fact, axis: usize) -> Option<usize> {
    fact.shape.as_ref()?[axis + 1..].iter().product::<Dim>().fixed()
}

/// The role that both fit, if there is one.
fn merged(a: Role, b: Role) -> Option<Role> {
    match (a, b) {
        (Role::Uniform, examples @ Role::Examples { .. })
        | (examples @ Role::Examples { .. }, Role::Uniform) => Some(examples),
        _ => (a == b).then_some(a),
    }
}
