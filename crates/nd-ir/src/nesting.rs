//! Adding loops and branches to a graph.

use std::collections::HashMap;
use std::sync::Arc;

use nd_core::{ErrorKind, Result, bail};

use crate::ops::{Flow, Nested, Region};
use crate::{Fact, Graph, Value};

/// Adds the nodes of a loop's or a branch's first or second region, which read these arguments, and
/// gives its results. It may be called more than once, and only its last nodes stay.
pub type Lower<'a> = &'a mut dyn FnMut(&mut Graph, usize, &[Value]) -> Result<Vec<Value>>;

/// The loops that are being added. An inner one starts from the facts on which it settled before, or
/// each round of the loop around it would take all its own rounds again.
#[derive(Clone, Debug, Default)]
pub(crate) struct Loops {
    /// Their names, from the outermost in.
    path: Vec<Arc<str>>,
    settled: HashMap<Vec<Arc<str>>, Vec<Option<Fact>>>,
}

impl Graph {
    /// Adds a loop, and gives its last state. The regions are its condition and its body. Their
    /// arguments are the `state`, and then the `others`.
    pub fn add_while(
        &mut self,
        state: &[Value],
        others: &[Value],
        lower: Lower<'_>,
    ) -> Result<Vec<Value>> {
        self.loops.path.push(self.naming.clone());
        let last = self.add_loop(state, others, lower);
        self.loops.path.pop();
        if self.loops.path.is_empty() {
            self.loops.settled.clear();
        }
        last
    }

    fn add_loop(
        &mut self,
        state: &[Value],
        others: &[Value],
        lower: Lower<'_>,
    ) -> Result<Vec<Value>> {
        let (mark, name) = (self.mark(), self.naming.clone());
        // What holds for a state in every pass, or `None` if the body only hands it on. Weights come
        // that way, and must stay constants to be packed.
        let mut facts: Vec<_> = state.iter().map(|&it| Some(self.fact(it).varying())).collect();
        let mut is_varying = vec![false; state.len()];
        // Any start is safe, since each round tests it. But another loop may have had the same name.
        let is_alike = |(own, settled): (&Option<Fact>, &Option<Fact>)| {
            own.iter().zip(settled).all(|(a, b)| a.dtype == b.dtype && a.is_list() == b.is_list())
        };
        if let Some(settled) = self.loops.settled.get(&self.loops.path)
            && settled.len() == facts.len()
            && facts.iter().zip(settled).all(is_alike)
        {
            for (fact, settled) in facts.iter_mut().zip(settled) {
                match (&mut *fact, settled) {
                    (Some(fact), Some(settled)) => _ = fact.widen(settled)?,
                    _ => *fact = None,
                }
            }
        }
        loop {
            let (mut inputs, mut arguments) = (Vec::new(), Vec::new());
            let mut given = state.to_vec();
            for (value, fact) in given.iter_mut().zip(&facts) {
                let Some(fact) = fact else { continue };
                inputs.push(*value);
                *value = self.push(Flow::Argument(fact.clone()).into(), &[]);
                arguments.push(*value);
            }
            given.extend(others);
            for (index, value) in given.iter_mut().enumerate() {
                if facts.get(index).is_none_or(Option::is_none) {
                    self.capture(value, &mut inputs, &mut arguments);
                }
            }
            let mut body = self.region(1, &given, lower)?;
            if body.results.len() != state.len() || state.is_empty() {
                bail!(Format, "its body gives {} values for {}", body.results.len(), state.len());
            }
            // A node has at least one result, so one state always stays.
            let (mut has_changed, mut left) = (false, facts.iter().flatten().count());
            for (index, (fact, &next)) in facts.iter_mut().zip(&body.results).enumerate() {
                is_varying[index] |= next != given[index];
                has_changed |= match fact {
                    Some(known) if is_varying[index] || left == 1 => {
                        known.widen(self.fact(next))?
                    }
                    Some(_) => {
                        left -= 1;
                        fact.take().is_some()
                    }
                    // A branch that was ruled out is open again, now that less is known.
                    None if is_varying[index] => {
                        fact.replace(self.fact(state[index]).varying()).is_none()
                    }
                    None => false,
                };
            }
            if has_changed {
                self.rewind(mark);
                self.naming = name.clone();
                continue;
            }
            self.loops.settled.insert(self.loops.path.clone(), facts.clone());
            let condition = self.region(0, &given, lower)?;
            if !matches!(condition.results[..], [it] if !self.fact(it).is_list()) {
                bail!(Format, "its condition does not give one array");
            }
            let mut is_state = facts.iter().map(Option::is_some);
            body.results.retain(|_| is_state.next() == Some(true));
            let results = facts.iter().flatten().cloned().collect();
            self.naming = name;
            let op = Flow::While(Nested { arguments, regions: [condition, body], results });
            let mut made = self.push(op.into(), &inputs)..;
            let last = |(&first, fact): (&Value, &Option<Fact>)| {
                fact.as_ref().and_then(|_| made.next()).unwrap_or(first)
            };
            return Ok(state.iter().zip(&facts).map(last).collect());
        }
    }

    /// Adds a choice between two regions, of which the second is for a true `condition`.
    ///
    /// Graphs often have a branch that only training takes. So one branch may fail to be lowered, and
    /// its error waits for a run that takes it.
    pub fn add_if(
        &mut self,
        condition: Value,
        given: &[Value],
        lower: Lower<'_>,
    ) -> Result<Vec<Value>> {
        if let Some(known) = self.fact(condition).array() {
            return lower(self, crate::exec::is_true(known)?.into(), given);
        } else if self.fact(condition).is_list() {
            bail!(Format, "its condition is a list");
        }
        let (name, mut given) = (self.naming.clone(), given.to_vec());
        let (mut inputs, mut arguments) = (Vec::new(), Vec::new());
        given.iter_mut().for_each(|value| self.capture(value, &mut inputs, &mut arguments));
        let (mut results, mut has_failed) = (None::<Vec<Fact>>, false);
        let mut branch = |index| {
            let mark = self.mark();
            let region = match self.region(index, &given, lower) {
                Err(error) if !has_failed && error.kind() != ErrorKind::Limit => {
                    has_failed = true;
                    self.rewind(mark);
                    self.naming = format!("its branch for {}", index == 1).into();
                    let fail = Flow::Fail(error.kind(), error.to_string());
                    return Ok(Region {
                        results: vec![],
                        checks: vec![self.push(fail.into(), &[])],
                    });
                }
                region => region?,
            };
            let own = region.results.iter().map(|&it| self.fact(it));
            let facts = results.get_or_insert_with(|| own.clone().map(Fact::varying).collect());
            if facts.len() != own.len() || facts.is_empty() {
                bail!(Format, "its branches give {} and {} values", facts.len(), own.len());
            }
            facts.iter_mut().zip(own).try_for_each(|(fact, own)| fact.widen(own).map(drop))?;
            Ok(region)
        };
        let regions = [branch(0)?, branch(1)?];
        inputs.push(condition);
        self.naming = name;
        let op = Flow::If(Nested { arguments, regions, results: results.unwrap_or_default() });
        Ok((self.push(op.into(), &inputs)..self.value_count()).collect())
    }

    /// Puts an argument in the place of a `value` that a region reads, unless it is a constant.
    fn capture(&mut self, value: &mut Value, inputs: &mut Vec<Value>, arguments: &mut Vec<Value>) {
        if self.constant_of(*value).is_none() {
            inputs.push(*value);
            *value = self.push(Flow::Argument(self.fact(*value).clone()).into(), &[]);
            arguments.push(*value);
        }
    }

    fn region(&mut self, index: usize, arguments: &[Value], lower: Lower<'_>) -> Result<Region> {
        let outer_checks = self.checks.len();
        let results = lower(self, index, arguments);
        Ok(Region { checks: self.checks.split_off(outer_checks), results: results? })
    }
}
