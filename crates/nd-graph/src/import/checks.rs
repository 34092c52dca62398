//! The nodes that check a value. They must run though nothing reads them.

use std::collections::HashSet;

use nd_core::{ErrorKind, Result, bail};
use nd_ir::Graph as Ir;

use super::order::Order;
use super::scope::Scope;
use super::{Primitive, Values, Wire};

impl Scope<'_> {
    /// Those that must run before the `wanted` tensors, and the loops, branches and calls that hold any.
    pub(super) fn checks(
        &self,
        wanted: &[Wire],
        is_given: &dyn Fn(Wire) -> bool,
    ) -> Result<Vec<Wire>> {
        let (mut checks, mut seen) = (Vec::new(), HashSet::new());
        let mut stack = if self.lowering.has_checks { wanted.to_vec() } else { Vec::new() };
        while let Some(wire) = stack.pop() {
            // Behind a switch, a check may be in a branch that is not taken.
            let is_hidden = self.source.primitive(wire) == Some(Primitive::Switch);
            if is_given(wire) || is_hidden || !seen.insert(wire) {
                continue;
            }
            let frame = self.frame(wire).ok().flatten();
            let holds_checks = frame.as_ref().is_some_and(|frame| frame.holds_checks);
            if holds_checks || self.source.is_check(wire) || self.calls_checks(wire)? {
                checks.push(wire);
            }
            stack.extend(self.inputs(wire).unwrap_or_default());
            stack.extend(self.source.controls(wire));
            stack.extend(frame.iter().flat_map(|frame| &frame.controls));
        }
        Ok(checks)
    }

    fn calls_checks(&self, wire: Wire) -> Result<bool> {
        let names = self.source.calls(wire).into_iter().flat_map(|call| call.1);
        for name in names {
            let Ok(function) = self.lowering.function(&name) else { continue };
            let known = self.lowering.checking.borrow().get(&name).copied();
            let look = || {
                Ok(!self.of_function(&function).checks(&function.results, &|_| false)?.is_empty())
            };
            let holds_checks = known.map_or_else(|| self.lowering.nested(look), Ok)?;
            self.lowering.checking.borrow_mut().insert(name, holds_checks);
            if holds_checks {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A check that needs an input that is not fed is left out. One that needs an op that we lack is
    /// an error, since the run would pass where TensorFlow stops.
    pub(super) fn lower_checks(
        &self,
        checks: &[Wire],
        values: &mut Values,
        ir: &mut Ir,
    ) -> Result<()> {
        let is_wanted: HashSet<_> = checks.iter().collect();
        let is_switch = |wire| self.source.primitive(wire) == Some(Primitive::Switch);
        let inputs_of = |wire| {
            // So is one in a branch that is not being lowered. To read itself leaves a tensor out.
            let inputs = self.inputs(wire).ok().filter(|it| !is_switch(wire) || it.len() == 1);
            Ok(inputs.unwrap_or(vec![wire]))
        };
        let order = Order::of(checks, inputs_of, |wire| values.contains_key(&wire))?;
        for (wire, inputs) in &order.steps {
            if inputs.iter().all(|input| values.contains_key(input)) {
                match self.step(*wire, inputs, &order, values, ir) {
                    Ok(()) if is_wanted.contains(wire) => ir.checks.push(values[wire]),
                    Err(it) if self.source.is_check(*wire) || it.kind() == ErrorKind::Limit => {
                        return Err(it);
                    }
                    Err(it) if it.kind() == ErrorKind::Unsupported => {
                        bail!(
                            Unsupported,
                            "{it}; only a check needs it, so you can feed its result"
                        )
                    }
                    Ok(()) | Err(_) => {}
                }
            }
        }
        Ok(())
    }
}
