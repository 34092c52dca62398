//! Lowering the tensors of one graph or function. Its loops, branches and calls count as single ops,
//! whose parts are lowered in turn.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use nd_core::{Result, bail, error};
use nd_ir::{Graph as Ir, Value};

use super::frames::{Frame, Frames, variable};
use super::lowering::Lowering;
use super::order::Order;
use super::{Function, Import, Nesting, Primitive, Values, Wire};

/// Each op that we lack, with a node that has it.
type Unsupported = BTreeMap<String, String>;

pub(super) struct Scope<'a> {
    pub source: &'a dyn Import,
    pub fed: HashSet<Wire>,
    pub lowering: &'a Lowering<'a>,
    wanted: &'a [Wire],
    frames: OnceCell<Frames>,
    /// By their outputs.
    found: RefCell<HashMap<Wire, Rc<Frame>>>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(
        source: &'a dyn Import,
        lowering: &'a Lowering<'a>,
        fed: HashSet<Wire>,
        wanted: &'a [Wire],
    ) -> Self {
        Self { source, fed, lowering, wanted, frames: OnceCell::new(), found: RefCell::default() }
    }

    pub(super) fn of_function(&'a self, function: &'a Function) -> Self {
        let fed = function.parameters.iter().copied().collect();
        Self::new(&*function.source, self.lowering, fed, &function.results)
    }

    fn frames(&self) -> Result<&Frames> {
        if let Some(frames) = self.frames.get() {
            return Ok(frames);
        }
        let frames = Frames::of(self.source, self.wanted, &self.fed)?;
        Ok(self.frames.get_or_init(|| frames))
    }

    /// The loop or the branch that gives this tensor, if primitives spell it out.
    pub(super) fn frame(&self, wire: Wire) -> Result<Option<Rc<Frame>>> {
        let is_end =
            matches!(self.source.primitive(wire), Some(Primitive::Exit | Primitive::Merge));
        if !is_end || !self.frames()?.is_end(self.source, wire) {
            return Ok(None);
        } else if self.source.output(wire) > 0 {
            bail!(Unsupported, "only its first output is supported");
        } else if let Some(known) = self.found.borrow().get(&wire) {
            return Ok(Some(known.clone()));
        }
        let frame = Rc::new(self.lowering.nested(|| self.frames()?.frame(self, wire))?);
        self.found.borrow_mut().extend(frame.outputs.iter().map(|it| (it.0, frame.clone())));
        Ok(Some(frame))
    }

    /// What a tensor is computed from, with each frame as one op.
    pub(super) fn inputs(&self, wire: Wire) -> Result<Vec<Wire>> {
        let inputs = || match (self.frame(wire)?, self.source.primitive(wire)) {
            (Some(frame), _) => Ok(frame.inputs.clone()),
            _ if variable(self.source, wire).is_some() => Ok(Vec::new()),
            (_, Some(Primitive::Switch))
                if self.frames()?.branch_switch(self.source, wire).is_none() =>
            {
                Ok(self.source.inputs(wire)?.into_iter().take(1).collect())
            }
            _ => self.source.inputs(wire),
        };
        let inputs = inputs().map_err(|it| it.within(self.source.name(wire).escape_debug()))?;
        self.lowering.visit(inputs.len()).map(|()| inputs)
    }

    fn order(&self, wanted: &[Wire], is_given: impl Fn(Wire) -> bool) -> Result<Order> {
        Order::of(wanted, |wire| self.inputs(wire), is_given)
    }

    /// Adds what gives the `wanted` tensors from those that have `values`. If it `looks_ahead`, it first
    /// lists all ops that we lack.
    pub(super) fn lower(
        &self,
        values: &mut Values,
        wanted: &[Wire],
        ir: &mut Ir,
        looks_ahead: bool,
    ) -> Result<Vec<Value>> {
        let order = self.order(wanted, |wire| values.contains_key(&wire))?;
        let checks = self.checks(wanted, &|wire| values.contains_key(&wire))?;
        let mut lacking = Unsupported::new();
        if looks_ahead {
            self.find_unsupported(&order, &mut lacking, &mut HashSet::new())?;
        }
        if !lacking.is_empty() {
            let item = |(op, node): (&String, _)| format!("{} (as in {node:?})", op.escape_debug());
            let list: Vec<_> = lacking.iter().map(item).collect();
            bail!(Unsupported, "these ops are not supported: {}", list.join(", "));
        } else if let Some(wire) = order.in_cycle {
            bail!(Format, "the graph has a cycle through {:?}", self.source.name(wire));
        }
        order.steps.iter().try_for_each(|it| self.step(it.0, &it.1, &order, values, ir))?;

        self.lower_checks(&checks, values, ir)?;
        Ok(wanted.iter().map(|wire| values[wire]).collect())
    }

    /// For a tensor that ends no frame.
    fn unsupported(&self, wire: Wire) -> Option<String> {
        match self.source.primitive(wire) {
            Some(Primitive::Merge) if variable(self.source, wire).is_none() => {
                Some("a Merge of other inputs than the two sides of one condition".into())
            }
            Some(Primitive::Exit) => Some("an Exit that follows no Switch".into()),
            _ => self.source.unsupported(wire),
        }
    }

    /// A branch is not looked into, since it may never be taken.
    fn find_unsupported(
        &self,
        order: &Order,
        found: &mut Unsupported,
        seen: &mut HashSet<(String, Vec<usize>)>,
    ) -> Result<()> {
        let mut entered = HashSet::new();
        for &(wire, _) in &order.steps {
            let mut enter = |scope: &Scope<'_>, given: &[Wire], wanted: &[Wire], seen: &mut _| {
                let given = HashSet::<_>::from_iter(given);
                self.lowering.nested(|| {
                    scope.find_unsupported(
                        &scope.order(wanted, |it| given.contains(&it))?,
                        found,
                        seen,
                    )
                })
            };
            if let Some(frame) = self.frame(wire)? {
                if frame.nesting == Nesting::Loop && entered.insert(frame.outputs[0].0) {
                    enter(self, &frame.parameters, &frame.results.concat(), seen)?;
                }
            } else if let Some((nesting, names)) = self.source.calls(wire) {
                for name in names.into_iter().filter(|_| nesting != Nesting::Branch) {
                    let function = self.lowering.function(&name)?;
                    let (picks, wanted) = picked(&function, nesting, &order.siblings(wire))?;
                    if seen.insert((name, picks)) {
                        enter(&self.of_function(&function), &function.parameters, &wanted, seen)?;
                    }
                }
            } else if let Some(op) = self.unsupported(wire) {
                found.entry(op).or_insert_with(|| self.source.name(wire).into());
            }
        }
        Ok(())
    }
}

/// The results of a function that these `outputs` of its caller need: their numbers, and their wires.
pub(super) fn picked(
    function: &Function,
    nesting: Nesting,
    outputs: &[Wire],
) -> Result<(Vec<usize>, Vec<Wire>)> {
    let picks: Vec<_> = match nesting {
        Nesting::Loop => (0..function.results.len()).collect(),
        Nesting::Call | Nesting::Branch => outputs.iter().map(|wire| wire.output).collect(),
    };
    let result = |&pick: &usize| {
        function.results.get(pick).copied().ok_or_else(|| error!(Index, "it has no output {pick}"))
    };
    Ok((picks.clone(), picks.iter().map(result).collect::<Result<_>>()?))
}
