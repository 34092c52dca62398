//! Lowering one node: an op, a primitive of control flow, or a whole loop, branch or call.

use nd_core::{Result, bail, error};
use nd_ir::{Graph as Ir, Value};

use super::order::Order;
use super::scope::{Scope, picked};
use super::{Made, Nesting, Primitive, Values, Wire};

impl Scope<'_> {
    /// Gives a tensor of the `order` its value, and perhaps the others of its node.
    pub(super) fn step(
        &self,
        wire: Wire,
        inputs: &[Wire],
        order: &Order,
        values: &mut Values,
        ir: &mut Ir,
    ) -> Result<()> {
        if values.contains_key(&wire) {
            return Ok(());
        }
        let name = self.source.name(wire);
        ir.naming = name.into();
        let inputs: Option<Vec<_>> = inputs.iter().map(|it| values.get(it).copied()).collect();
        let inputs = inputs.ok_or_else(|| error!(Format, "it is in a cycle"));
        let made = inputs.and_then(|inputs| self.translate(wire, &inputs, order, ir));
        let made = made.and_then(|made| ir.check_constants().map(|()| made));
        for (wire, value) in made.map_err(|error| error.within(name.escape_debug()))? {
            values.entry(wire).or_insert(value);
        }
        match values.contains_key(&wire) {
            true => Ok(()),
            false => bail!(Index, "{name:?} has no output {}", self.source.output(wire)),
        }
    }

    fn translate(
        &self,
        wire: Wire,
        inputs: &[Value],
        order: &Order,
        ir: &mut Ir,
    ) -> Result<Vec<(Wire, Value)>> {
        let source = self.source;
        let all = |values: Vec<Value>| {
            let known = |(output, value)| Some((source.sibling(wire, output)?, value));
            values.into_iter().enumerate().filter_map(known).collect()
        };
        if let Some(frame) = self.frame(wire)? {
            let part = |part: usize| (self, &frame.parameters[..], &frame.results[part][..]);
            let made = self.nest(frame.nesting, &[part(0), part(1)], inputs, ir)?;
            return Ok(frame.outputs.iter().map(|&(wire, index)| (wire, made[index])).collect());
        } else if let Some((nesting, names)) = source.calls(wire) {
            let wires = order.siblings(wire);
            let functions = names.iter().map(|name| self.lowering.function(name));
            let functions = functions.collect::<Result<Vec<_>>>()?;
            let parts = functions
                .iter()
                .map(|it| Ok((self.of_function(it), picked(it, nesting, &wires)?.1)));
            let parts = parts.collect::<Result<Vec<_>>>()?;
            let parts = parts
                .iter()
                .zip(&functions)
                .map(|(it, function)| (&it.0, &function.parameters[..], &it.1[..]));
            let made = self.nest(nesting, &Vec::from_iter(parts), inputs, ir)?;
            return Ok(if nesting == Nesting::Loop {
                all(made)
            } else {
                wires.into_iter().zip(made).collect()
            });
        }
        let value = match (source.primitive(wire), inputs) {
            (None, _) => match source.translate(wire, inputs, ir)? {
                Made::One(value) => value,
                Made::All(values) => return Ok(all(values)),
            },
            (Some(Primitive::Merge), _) => bail!(Value, "it has a value only inside its loop"),
            // A tensor within a branch is fetched, so the run must take that branch.
            (Some(Primitive::Switch), &[x, condition]) => {
                let lower = &mut |_: &mut Ir, part, x: &[Value]| match part == source.output(wire) {
                    true => Ok(x.into()),
                    false => bail!(Value, "a tensor of the other branch is fetched"),
                };
                ir.add_if(condition, &[x], lower)?[0]
            }
            (_, &[x]) => x,
            _ => bail!(Format, "it cannot have {} inputs and this output", inputs.len()),
        };
        Ok(vec![(wire, value)])
    }

    /// Each part has its scope, its parameters and its results.
    fn nest(
        &self,
        nesting: Nesting,
        parts: &[(&Scope<'_>, &[Wire], &[Wire])],
        inputs: &[Value],
        ir: &mut Ir,
    ) -> Result<Vec<Value>> {
        let lower = &mut |ir: &mut Ir, part: usize, arguments: &[Value]| {
            let (scope, parameters, results) = parts[part];
            if parameters.len() != arguments.len() {
                bail!(Format, "it passes {} values for {}", arguments.len(), parameters.len());
            }
            let mut values = parameters.iter().copied().zip(arguments.iter().copied()).collect();
            let looks_ahead = nesting == Nesting::Branch;
            self.lowering.nested(|| scope.lower(&mut values, results, ir, looks_ahead))
        };
        match (nesting, inputs) {
            (Nesting::Call, _) => lower(ir, 0, inputs),
            (Nesting::Loop, _) => {
                let (state, others) = inputs.split_at(parts[1].2.len().min(inputs.len()));
                ir.add_while(state, others, lower)
            }
            (Nesting::Branch, [condition, given @ ..]) => ir.add_if(*condition, given, lower),
            (Nesting::Branch, []) => bail!(Format, "it has no condition"),
        }
    }
}
