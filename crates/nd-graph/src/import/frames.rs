//! Finding the loops and branches that a graph spells out in [primitives](Primitive).
//!
//! A loop's variable comes in by an `Enter` to a `Merge`, whose other input is its next value. A `Switch`
//! on the loop's condition sends it to the body or to an `Exit`. A branch is all that lies behind one
//! output of the switches on some other condition, up to a `Merge` with the other branch.

use std::collections::{HashMap, HashSet};

use nd_core::{Result, bail, error};

use super::order::Order;
use super::scope::Scope;
use super::{Import, Nesting, Primitive, Wire};

/// A loop or a branch of such a graph.
pub(super) struct Frame {
    pub nesting: Nesting,
    /// What it reads. For a branch the first is its condition.
    pub inputs: Vec<Wire>,
    /// What only has to run before it.
    pub controls: Vec<Wire>,
    pub holds_checks: bool,
    /// What stands for each input inside it, but for that condition.
    pub parameters: Vec<Wire>,
    /// Of each of its two parts.
    pub results: [Vec<Wire>; 2],
    /// Each tensor that it gives, and which result of its second part that is.
    pub outputs: Vec<(Wire, usize)>,
}

/// One side of a condition, within any others.
#[derive(Clone, Copy, PartialEq)]
struct Side {
    condition: Wire,
    is_true: bool,
    /// The switch output of the side around it.
    outer: Option<Wire>,
    depth: usize,
}

/// What must be known of the whole graph to find one frame.
#[derive(Default)]
pub(super) struct Frames {
    loop_conditions: HashSet<Wire>,
    /// The innermost side on which each tensor lies, by an output of one of its switches.
    switches: HashMap<Wire, Wire>,
    sides: HashMap<Wire, Side>,
    /// The needed exits of each loop, and the needed merges of each branch.
    ends: HashMap<(Wire, &'static str), Vec<Wire>>,
}

/// A loop variable's first value and its next, if the tensor is its merge.
pub(super) fn variable(source: &dyn Import, wire: Wire) -> Option<[Wire; 2]> {
    (source.primitive(wire)? == Primitive::Merge).then_some(())?;
    let is_next = |wire| source.primitive(wire) == Some(Primitive::NextIteration);
    match source.inputs(wire).ok()?[..] {
        [first, next] | [next, first] if is_next(next) => Some([first, next]),
        _ => None,
    }
}

/// What a few identities have made this tensor from.
fn origin(source: &dyn Import, wire: Wire) -> Wire {
    let before =
        |&wire: &Wire| source.inputs(wire).ok().filter(|_| source.is_identity(wire))?.pop();
    std::iter::successors(Some(wire), before).take(8).last().unwrap_or(wire)
}

/// The tensors of a frame that its `results` need, and then its checks. Tells whether there are any.
fn interior(
    scope: &Scope<'_>,
    results: &[Wire],
    inputs_of: &dyn Fn(Wire) -> Result<Vec<Wire>>,
    is_outside: &dyn Fn(Wire) -> bool,
) -> Result<(Order, bool)> {
    let order = Order::of(results, inputs_of, is_outside)?;
    let checks = scope.checks(&Vec::from_iter(order.wires.iter().copied()), is_outside)?;
    if checks.is_empty() || !scope.lowering.feeds_checks {
        return Ok((order, !checks.is_empty()));
    }
    scope.lowering.has_fed_checks.set(true);
    Ok((Order::of(&[results, &checks].concat(), inputs_of, is_outside)?, true))
}

/// The tensor and the condition of a switch.
fn switched(source: &dyn Import, wire: Wire) -> Option<[Wire; 2]> {
    (source.primitive(wire)? == Primitive::Switch).then_some(())?;
    source.inputs(wire).ok()?.try_into().ok()
}

/// The merge of the variable and the loop's condition, if the tensor is an exit.
fn exited(source: &dyn Import, wire: Wire) -> Option<[Wire; 2]> {
    (source.primitive(wire)? == Primitive::Exit).then_some(())?;
    switched(source, *source.inputs(wire).ok()?.first()?)
}

impl Frames {
    pub(super) fn of(source: &dyn Import, wanted: &[Wire], fed: &HashSet<Wire>) -> Result<Self> {
        let (mut frames, is_fed) = (Self::default(), |wire| fed.contains(&wire));
        // A constant lies in a branch only by a control input.
        let edges = |wire| Ok([source.inputs(wire)?, source.controls(wire)].concat());
        let all = Vec::from_iter(Order::of(wanted, edges, is_fed)?.wires);
        frames.loop_conditions =
            all.iter().filter_map(|&it| Some(exited(source, it)?[1])).collect();

        let forward =
            |wire| variable(source, wire).map_or_else(|| edges(wire), |it| Ok(vec![it[0]]));
        for (wire, inputs) in Order::of(&all, forward, is_fed)?.steps {
            let mut switch = frames.innermost(&inputs);
            if let Some([_, condition]) = frames.branch_switch(source, wire) {
                let depth = switch.map_or(0, |outer| frames.sides[&outer].depth + 1);
                let is_true = source.output(wire) == 1;
                frames.sides.insert(wire, Side { condition, is_true, outer: switch, depth });
                switch = Some(wire);
            } else if let Some((side, _)) = frames.merged(source, wire) {
                switch = side.outer;
            }
            frames.switches.extend(switch.map(|switch| (wire, switch)));
        }

        let needed = |wire| {
            let condition = frames.merged(source, wire).map(|(side, _)| side.condition);
            Ok(source.inputs(wire)?.into_iter().chain(condition).collect())
        };
        for wire in Order::of(wanted, needed, is_fed)?.wires {
            if let Some(key) = frames.key(source, wire) {
                frames.ends.entry(key).or_default().push(wire);
            }
        }
        Ok(frames)
    }

    fn innermost(&self, wires: &[Wire]) -> Option<Wire> {
        let switches = wires.iter().filter_map(|wire| self.switches.get(wire).copied());
        switches.max_by_key(|switch| self.sides[switch].depth)
    }

    /// As [`switched`], but not for a loop's.
    pub(super) fn branch_switch(&self, source: &dyn Import, wire: Wire) -> Option<[Wire; 2]> {
        switched(source, wire).filter(|[_, condition]| !self.loop_conditions.contains(condition))
    }

    /// If the tensor ends a branch: one of its sides, and the inputs for false and for true.
    fn merged(&self, source: &dyn Import, wire: Wire) -> Option<(Side, [Wire; 2])> {
        let is_merge = source.primitive(wire)? == Primitive::Merge;
        let inputs =
            source.inputs(wire).ok().filter(|_| is_merge && variable(source, wire).is_none());
        let [a, b] = inputs?.try_into().ok()?;
        let side = |wire| self.switches.get(&wire).map(|switch| self.sides[switch]);
        let depth = |side: Option<Side>| side.map_or(0, |side| side.depth + 1);
        let [inner, other] = if depth(side(a)) >= depth(side(b)) { [a, b] } else { [b, a] };
        let own = side(inner)?;
        let fits = match side(other) {
            Some(other) if other.depth == own.depth => {
                other.is_true != own.is_true
                    && origin(source, other.condition) == origin(source, own.condition)
            }
            // SameDiff puts no switch before a constant.
            other => depth(other) == own.depth,
        };
        fits.then_some((own, if own.is_true { [other, inner] } else { [inner, other] }))
    }

    pub(super) fn is_end(&self, source: &dyn Import, wire: Wire) -> bool {
        exited(source, wire).is_some() || self.merged(source, wire).is_some()
    }

    /// What the ends of one frame have in common.
    fn key(&self, source: &dyn Import, wire: Wire) -> Option<(Wire, &'static str)> {
        if let Some([_, condition]) = exited(source, wire) {
            return Some((condition, "loop"));
        }
        // Other merges on the same condition may depend on each other, but not those of one `tf.cond`.
        let scope = source.name(wire).rsplit_once('/').map(|it| it.0);
        let shared = scope.and_then(|scope| source.find(&format!("{scope}/pred_id")).ok());
        let condition = origin(source, self.merged(source, wire)?.0.condition);
        let shared = shared.filter(|&shared| origin(source, shared) == condition);
        Some(shared.map_or((wire, "merge"), |shared| (shared, "cond")))
    }

    /// The frame that ends in this exit or merge.
    pub(super) fn frame(&self, scope: &Scope<'_>, end: Wire) -> Result<Frame> {
        let source = scope.source;
        let ends = self.key(source, end).and_then(|key| self.ends.get(&key));
        let ends = ends.filter(|ends| ends.contains(&end)).cloned().unwrap_or(vec![end]);
        match (exited(source, end), self.merged(source, end)) {
            (Some([_, condition]), _) => self.of_loop(scope, condition, &ends),
            (_, Some((side, _))) => self.of_branch(scope, side, &ends),
            _ => bail!(Unsupported, "it ends neither a loop nor the two branches of one condition"),
        }
    }

    fn of_loop(&self, scope: &Scope<'_>, condition: Wire, exits: &[Wire]) -> Result<Frame> {
        let source = scope.source;
        let left = Vec::from_iter(exits.iter().filter_map(|&exit| Some(exited(source, exit)?[0])));
        // A variable that the loop reads needs its next value, which may read other variables.
        let inputs_of =
            |wire| variable(source, wire).map_or_else(|| scope.inputs(wire), |it| Ok(vec![it[1]]));
        let is_outside =
            |wire| scope.fed.contains(&wire) || source.primitive(wire) == Some(Primitive::Enter);
        let (order, holds_checks) =
            interior(scope, &[&left[..], &[condition]].concat(), &inputs_of, &is_outside)?;
        let variables = order.wires.iter().filter_map(|&it| Some((it, variable(source, it)?)));
        let (merges, (firsts, nexts)): (Vec<_>, (Vec<_>, Vec<_>)) =
            variables.map(|(merge, [first, next])| (merge, (first, next))).unzip();
        let output =
            |(&exit, merge): (&Wire, &Wire)| Some((exit, merges.binary_search(merge).ok()?));
        let outputs = exits.iter().zip(&left).map(output).collect::<Option<_>>();
        let others = Vec::from_iter(order.given);
        // A loop around this one must not take these entries for its own.
        let outer = |&wire: &Wire| match source.primitive(wire) {
            Some(Primitive::Enter) if !scope.fed.contains(&wire) => source
                .inputs(wire)?
                .first()
                .copied()
                .ok_or_else(|| error!(Format, "it has no input")),
            _ => Ok(wire),
        };
        let entries = [firsts, others.clone()].concat();
        Ok(Frame {
            nesting: Nesting::Loop,
            outputs: outputs
                .ok_or_else(|| error!(Format, "what leaves the loop is no variable"))?,
            inputs: entries.iter().map(outer).collect::<Result<_>>()?,
            controls: entries.iter().flat_map(|&entry| source.controls(entry)).collect(),
            holds_checks,
            parameters: [merges, others].concat(),
            results: [vec![condition], nexts],
        })
    }

    fn of_branch(&self, scope: &Scope<'_>, side: Side, merges: &[Wire]) -> Result<Frame> {
        let source = scope.source;
        let pairs =
            Vec::from_iter(merges.iter().filter_map(|&it| Some(self.merged(source, it)?.1)));
        let is_outside = |wire| match self.switches.get(&wire) {
            Some(&switch) => {
                let depth = self.sides[&switch].depth;
                depth < side.depth || depth == side.depth && switch == wire
            }
            None => true,
        };
        let (order, holds_checks) =
            interior(scope, pairs.as_flattened(), &|it| scope.inputs(it), &is_outside)?;
        let switches =
            pairs.as_flattened().iter().chain(&order.given).filter_map(|it| self.switches.get(it));
        let switches = switches.filter(|switch| self.sides[switch].depth == side.depth);
        let controls = switches
            .flat_map(|&it| source.controls(it).into_iter().chain([self.sides[&it].condition]));
        let outer = |&wire: &Wire| match self.sides.get(&wire) {
            Some(own) if own.depth == side.depth => switched(source, wire).map_or(wire, |it| it[0]),
            _ => wire,
        };
        Ok(Frame {
            nesting: Nesting::Branch,
            inputs: [side.condition].into_iter().chain(order.given.iter().map(outer)).collect(),
            controls: controls.collect(),
            holds_checks,
            parameters: order.given.into_iter().collect(),
            results: [0, 1].map(|part| pairs.iter().map(|pair| pair[part]).collect()),
            outputs: merges.iter().copied().zip(0..).collect(),
        })
    }
}
