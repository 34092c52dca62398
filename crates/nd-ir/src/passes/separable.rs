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
    /// Along `axis`, the examples take turns, each with `run` positions in a row. A value that is
    /// the same all along that axis fits any length of run, and has `None`.
    Examples { axis: usize, run: Option<usize> },
    /// It tells whether something holds for all of them, which an assertion can ask of each batch.
    Verdict,
}

/// Fails with the name of the first node that is not sure to keep the examples apart, or of an
/// output that does not have one row for each.
///
/// `inputs` replaces what the graph knows of its inputs. Those that hold examples have `count` as
/// their first size, and no other open size.
pub fn check_separable(graph: &Graph, inputs: &[Fact], count: &Dim) -> Result<()> {
    let mut trace = Trace { count, values: HashMap::new() };
    for (&value, fact) in graph.inputs.iter().zip(inputs) {
        let role = trace.examples_in(fact).map(|(axis, _)| Role::Examples { axis, run: Some(1) });
        trace.values.insert(value, (role.unwrap_or(Role::Fixed), fact.clone()));
    }
    for node in Readers::of_outputs(graph).nodes.into_iter().map(|at| &graph.nodes[at]) {
        if !trace.values.contains_key(&node.results.start) && trace.follow(node).is_none() {
            bail!(Unsupported, "{} may mix the examples", node.name);
        }
    }
    for output in &graph.outputs {
        let ((role, fact), name) = (&trace.values[output], &graph.node(*output).name);
        match (role, trace.examples_in(fact)) {
            // Results are joined as numbers.
            (Role::Examples { .. }, Some((0, 1))) if fact.dtype != Some(DType::Utf8) => {}
            (Role::Examples { .. }, Some((0, 2..))) => {
                bail!(Unsupported, "{name} gives several rows for each example")
            }
            _ => bail!(Unsupported, "{name} may mix the examples"),
        }
    }
    Ok(())
}

struct Trace<'a> {
    count: &'a Dim,
    values: HashMap<Value, (Role, Fact)>,
}

impl Trace<'_> {
    /// The one open axis, and how many positions it has for each example.
    fn examples_in(&self, fact: &Fact) -> Option<(usize, usize)> {
        let shape = fact.shape.as_ref()?.iter();
        let mut open = shape.enumerate().filter(|(_, dim)| dim.fixed().is_none());
        let ((axis, dim), None) = (open.next()?, open.next()) else { return None };
        let each = dim.div(self.count).fixed().filter(|&each| each > 0)?;
        (*dim == self.count * each).then_some((axis, each))
    }

    fn follow(&mut self, node: &Node) -> Option<()> {
        let (roles, facts): (Vec<_>, Vec<_>) =
            node.inputs.iter().map(|input| &self.values[input]).map(|it| (it.0, &it.1)).unzip();
        let results = node.op.infer(&facts);
        let mut made = vec![self.role(&node.op, &roles, Facts(&facts), &results[0])?];
        if let Op::Recurrent(Recurrent::Scan(body)) = &node.op {
            let role = |value: &Value| self.values[value].0;
            made[0] = match role(&body.results[0]) {
                Role::Examples { axis, run } => Role::Examples { axis: axis + 1, run },
                other => other,
            };
            for (first, next) in roles[body.sequence_count..].iter().zip(&body.results[1..]) {
                made.push(merged(*first, role(next))?);
            }
        } else if let Role::Examples { run, .. } = made[0] {
            // An LSTM's state is like one step of its output.
            made.resize(results.len(), Role::Examples { axis: 0, run });
        }
        made.resize(results.len(), Role::Fixed);
        self.values.extend(node.results.clone().zip(made.into_iter().zip(results)));
        Some(())
    }

    /// The role of an op's first `result`, or `None` if it may mix the examples.
    fn role(&self, op: &Op, roles: &[Role], inputs: Facts<'_>, result: &Fact) -> Option<Role> {
        let is_open = |dim: &Dim| matches!(dim, Dim::Open(_));
        match (op, roles, &result.contents) {
            (_, _, Contents::Sizes(sizes)) if sizes.iter().any(is_open) => {
                // An item that is unknown could come from the examples themselves.
                return (!sizes.contains(&Dim::Unknown)).then_some(Role::Sizes);
            }
            (_, _, Contents::Array(_)) => return Some(Role::Fixed),
            _ if roles.iter().all(|&role| role == Role::Fixed) => return Some(Role::Fixed),
            (Op::Control(Control::CheckTrue), [Role::Verdict], _) => return Some(Role::Verdict),
            (Op::Axial(Axial::Reduce { how, .. }), [Role::Examples { .. }, Role::Fixed], _)
                if *how == Reduction::All && result.shape.as_ref()?.is_empty() =>
            {
                return Some(Role::Verdict);
            }
            (Op::Recurrent(Recurrent::Scan(_)), ..) => return Some(Role::Fixed),
            _ => {}
        }
        let (axis, each) = self.examples_in(result)?;
        let takes_sizes = matches!(
            op,
            Op::View(View::Reshape | View::BroadcastTo)
                | Op::Assembly(Assembly::Tile)
                | Op::Convolution(Convolution::Transposed(_))
        );
        let mut joint = Role::Examples { axis, run: None };
        for (index, &role) in roles.iter().enumerate() {
            let is_setting = op.is_setting(index, roles.len());
            let run = match role {
                Role::Fixed if index == 0 && takes_sizes => {
                    repeated(op, inputs.shape(0).ok()?, result, axis, each)?
                }
                // A part of a fixed size would be joined to each batch, but once to the whole.
                Role::Fixed if !is_setting && matches!(op, Op::Assembly(Assembly::Concat)) => {
                    return None;
                }
                Role::Fixed => None,
                Role::Sizes if is_setting && takes_sizes => None,
                Role::Examples { axis: own, run }
                    if !is_setting && !op.mixes(inputs, index, own) =>
                {
                    match op {
                        Op::View(View::Reshape) => {
                            let shape = inputs.shape(0).ok()?;
                            let run = run.or(Some(self.examples_in(inputs.0[0])?.1))?;
                            let stride = after(shape, own)?.checked_mul(run)?;
                            let after = after(result.shape.as_ref()?, axis)?;
                            Some(stride.checked_div(after).filter(|run| run * after == stride)?)
                        }
                        _ => run,
                    }
                }
                Role::Sizes | Role::Examples { .. } | Role::Verdict => return None,
            };
            run.is_none_or(|run| each.is_multiple_of(run)).then_some(())?;
            joint = merged(joint, Role::Examples { axis, run })?;
        }
        Some(joint)
    }
}

/// The elements in the axes after this one.
fn after(shape: &[Dim], axis: usize) -> Option<usize> {
    shape[axis + 1..].iter().product::<Dim>().fixed()
}

/// The run of a result that repeats an array of a fixed `shape` for each example.
fn repeated(
    op: &Op,
    shape: &[Dim],
    result: &Fact,
    axis: usize,
    each: usize,
) -> Option<Option<usize>> {
    let from_end = result.shape.as_ref()?.len() - 1 - axis;
    match op {
        Op::Assembly(Assembly::Tile) => Some(Some(each)),
        Op::View(View::BroadcastTo) => {
            shape.iter().rev().nth(from_end).is_none_or(|size| *size == 1).then_some(None)
        }
        _ => None,
    }
}

/// The role that both fit, if there is one.
fn merged(a: Role, b: Role) -> Option<Role> {
    match (a, b) {
        (Role::Examples { axis, run: None }, Role::Examples { axis: other, run })
        | (Role::Examples { axis, run }, Role::Examples { axis: other, run: None }) => {
            (axis == other).then_some(Role::Examples { axis, run })
        }
        _ => (a == b).then_some(a),
    }
}
