//! Running loops, branches and the ops of lists.

use std::collections::BTreeMap;

use nd_core::{DType, Error, Result, bail};
use nd_ops::NdArray;

use super::guard::Guard;
use super::list::{self, List};
use super::schedule::{Read, Step, Work};
use crate::ops::{Flow, Op};
use crate::{Budget, Schedule, Symbols, bulk};

/// What a slot holds.
#[derive(Clone)]
pub(super) enum Held {
    Array(NdArray),
    List(List),
}

impl Held {
    /// The elements that it counts for.
    fn bulk(&self) -> f64 {
        match self {
            Self::Array(array) => bulk(array.shape()),
            Self::List(list) => list.bulk(),
        }
    }
}

/// The values of one run of one schedule. Lists lie apart, so that other steps need not know of them.
pub(super) struct Frame {
    pub slots: Vec<Option<NdArray>>,
    pub lists: BTreeMap<usize, List>,
    pub spent: Spent,
}

/// What the loops of a run have taken so far, in this frame and all around it.
#[derive(Clone, Copy, Default)]
pub(super) struct Spent {
    passes: usize,
    work: f64,
}

impl Frame {
    fn read(&mut self, read: &Read) -> Held {
        let list = match *read {
            Read::Slot { slot, is_last_read: true } => self.lists.remove(&slot),
            Read::Slot { slot, is_last_read: false } => self.lists.get(&slot).cloned(),
            Read::Weight(_) | Read::Packed(_) => None,
        };
        list.map_or_else(|| Held::Array(read.read(&mut self.slots)), Held::List)
    }

    fn write(&mut self, slot: usize, held: Held, budget: &mut Budget) {
        budget.hold_elements(held.bulk());
        match held {
            Held::Array(array) => self.slots[slot] = Some(array),
            Held::List(list) => _ = self.lists.insert(slot, list),
        }
    }
}

pub(crate) fn is_true(condition: &NdArray) -> Result<bool> {
    if condition.len() != 1 {
        bail!(Shape, "a condition is one value, but has the shape {:?}", condition.shape());
    }
    condition.cast(DType::Bool)?.item()
}

fn holds(condition: Option<Held>) -> Result<bool> {
    match condition {
        Some(Held::Array(array)) => is_true(&array),
        _ => unreachable!("the graph has checked that a condition is an array"),
    }
}

impl Step {
    /// Runs a step of [`Op::Flow`] or [`Op::TensorList`].
    pub(super) fn run_in(&self, frame: &mut Frame, guard: &mut Guard<'_>) -> Result<()> {
        guard.distrust();
        let mut operands: Vec<_> = self.operands.iter().map(|read| frame.read(read)).collect();
        let taken = self.operands.iter().zip(&operands).filter(|(read, _)| read.is_last_read());
        taken.for_each(|(_, held)| guard.budget.hold_elements(-held.bulk()));
        let (symbols, budget, spent) = (guard.symbols, guard.budget, &mut frame.spent);
        let results = match (&self.op, &self.work) {
            (Op::TensorList(op), _) => list::eval(*op, operands, budget, self.device)?,
            (Op::Flow(Flow::Fail(kind, text)), _) => return Err(Error::new(*kind, text.clone())),
            (Op::Flow(Flow::If(_)), Work::Nested(regions)) => {
                let chosen = &regions[usize::from(holds(operands.pop())?)];
                chosen.run_region(operands, symbols, budget, spent)?
            }
            (Op::Flow(Flow::While(_)), Work::Nested(regions)) => {
                let [condition, body] = &**regions;
                let others = operands[body.outputs.len()..].to_vec();
                while holds(condition.run_region(operands.clone(), symbols, budget, spent)?.pop())?
                {
                    spent.passes += 1;
                    budget.check_loops(spent.passes, spent.work)?;
                    operands = body.run_region(operands, symbols, budget, spent)?;
                    operands.extend(others.iter().cloned());
                }
                operands
            }
            _ => bail!(Value, "it has a value only inside its loop or branch"),
        };
        for (held, slot) in results.into_iter().zip(&self.results) {
            if let &Some(slot) = slot {
                frame.write(slot, held, &mut guard.budget);
            }
        }
        guard.budget.check_held()
    }
}

impl Schedule {
    fn run_region(
        &self,
        inputs: Vec<Held>,
        symbols: &Symbols,
        mut budget: Budget,
        spent: &mut Spent,
    ) -> Result<Vec<Held>> {
        let slots = vec![None; self.slot_count];
        let mut frame = Frame { slots, lists: BTreeMap::new(), spent: *spent };
        inputs.into_iter().enumerate().for_each(|(slot, it)| frame.write(slot, it, &mut budget));
        let mut guard = Guard::new(budget, symbols, &[]);
        guard.distrust();
        let mut guard = Some(guard);
        self.run_steps(&mut frame, &mut guard, symbols, budget, Vec::new())?;
        *spent = frame.spent;
        spent.work += guard.map_or(0.0, |guard| guard.work);
        Ok(self.outputs.iter().map(|output| frame.read(output)).collect())
    }
}
