//! Holding a run to its budget, one step after another.

use nd_core::{Result, Shape};
use nd_ops::NdArray;

use super::schedule::{Read, Step, Work};
use crate::ops::broadcast;
use crate::{Budget, Dim, Fact, Symbols};

#[derive(Clone)]
pub(super) struct Guard<'a> {
    pub budget: Budget,
    pub symbols: &'a Symbols,
    /// While every shape so far is as the graph foretold, the next need not be worked out again.
    is_as_foretold: bool,
    /// Whether the symbols alone gave each step's shape, so that they decide the whole run's cost.
    pub was_all_foretold: bool,
    /// Of the present step's result.
    pub shape: Option<Shape>,
    /// Of the steps so far.
    pub work: f64,
}

impl<'a> Guard<'a> {
    pub(super) fn new(mut budget: Budget, symbols: &'a Symbols, inputs: &[NdArray]) -> Self {
        inputs.iter().for_each(|input| budget.hold(input.shape()));
        let is_as_foretold = inputs.iter().all(|input| !input.is_empty());
        Self { budget, symbols, is_as_foretold, was_all_foretold: true, shape: None, work: 0.0 }
    }

    /// From here on, each shape is worked out from the operands.
    pub(super) fn distrust(&mut self) {
        (self.is_as_foretold, self.was_all_foretold) = (false, false);
    }

    /// Refuses a step that would go beyond the budget.
    pub(super) fn admit(&mut self, step: &Step, operands: &[NdArray]) -> Result<()> {
        let is_sure = self.is_as_foretold && step.is_static;
        self.shape = if is_sure { step.fact.shape_in(self.symbols) } else { None };
        if self.shape.as_ref().is_none_or(|shape| shape.contains(&0)) {
            self.was_all_foretold = false;
            self.shape = step.shape_for(operands, self.symbols);
        }
        self.work += self.budget.check(&step.op, operands, self.shape.as_deref())?;
        Ok(())
    }

    /// Counts what a step that has run freed and made.
    pub(super) fn record(&mut self, step: &Step, operands: &[NdArray], results: &[NdArray]) {
        let is_right = self.shape.as_deref().is_none_or(|shape| shape == results[0].shape());
        debug_assert!(is_right, "the shape rule of {:?} is wrong", step.op);
        if !self.was_all_foretold {
            self.is_as_foretold &= step.foretells(&results[0], self.symbols);
        }
        let freed = step.operands.iter().zip(operands).filter(|(read, _)| read.is_last_read());
        freed.for_each(|(_, array)| self.budget.release(array.shape()));
        let kept = step.results.iter().zip(results).filter(|(slot, _)| slot.is_some());
        kept.for_each(|(_, array)| self.budget.hold(array.shape()));
    }

    /// How many elements a run must be allowed that was refused the first of these `steps`, on these
    /// `operands`. The steps are followed by their shapes, so that the count does for them all.
    #[cold]
    pub(super) fn allowance(
        &self,
        steps: &[Step],
        operands: &[NdArray],
        slots: &[Option<NdArray>],
    ) -> f64 {
        let Self { mut budget, symbols, .. } = *self;
        let mut facts: Vec<_> = slots.iter().map(|it| it.as_ref().map(Fact::of)).collect();
        for (operand, array) in steps[0].operands.iter().zip(operands) {
            if let Read::Slot { slot, .. } = *operand {
                facts[slot] = Some(Fact::of(array));
            }
        }
        let mut most = 0f64;
        steps.iter().try_for_each(|step| {
            let fact = |operand: &Read| match operand {
                Read::Slot { slot, .. } => facts[*slot].clone(),
                Read::Weight(array) => Some(Fact::of(array)),
                Read::Packed(array) => Some(Fact::like(array)),
            };
            let inputs = step.operands.iter().map(fact).collect::<Option<Vec<_>>>()?;
            let arrays =
                inputs.iter().map(|it| it.stand_in(symbols)).collect::<Option<Vec<_>>>()?;
            let results = step.infer(&inputs);
            let shape = results[0].shape_in(symbols);
            most = most.max(budget.allowance(&step.op, &arrays, shape.as_deref()));
            let taken = step.operands.iter().zip(&arrays).filter(|it| it.0.is_last_read());
            taken.for_each(|(_, array)| budget.release(array.shape()));
            for (slot, result) in step.results.iter().zip(results) {
                let &Some(slot) = slot else { continue };
                budget.hold(&result.shape_in(symbols)?);
                facts[slot] = Some(result);
            }
            Some(())
        });
        most
    }
}

impl Read {
    pub(super) fn is_last_read(&self) -> bool {
        matches!(self, Self::Slot { is_last_read: true, .. })
    }
}

impl Step {
    fn infer(&self, operands: &[Fact]) -> Vec<Fact> {
        let mut operands = Vec::from_iter(operands);
        if let Work::Fused(_, own) = self.work {
            operands.truncate(own);
        }
        let (Work::Layer(..), [inputs @ .., added], 3) =
            (&self.work, &operands[..], operands.len())
        else {
            return self.op.infer(&operands);
        };
        let mut results = self.op.infer(inputs);
        let sum = results[0].shape.as_ref().zip(added.shape.as_ref());
        if let Some(Ok(shape)) = sum.map(|(own, added)| broadcast(own, added)) {
            results[0].shape = Some(shape);
        }
        results
    }

    /// The shape of the first result, or `None` if the operands do not fit.
    pub(super) fn shape_for(&self, operands: &[NdArray], symbols: &Symbols) -> Option<Shape> {
        match self.work {
            Work::Plain => self.op.shape_for(operands),
            _ => self.infer(&Vec::from_iter(operands.iter().map(Fact::like)))[0].shape_in(symbols),
        }
    }

    /// Whether nothing that the graph says of the result is false, and later shapes can lean on it.
    fn foretells(&self, result: &NdArray, symbols: &Symbols) -> bool {
        let agrees =
            |(dim, &size): (&Dim, &usize)| dim.eval(symbols).is_none_or(|it| it == size as i64);
        let fits = |shape: &Vec<Dim>| {
            shape.len() == result.rank() && shape.iter().zip(result.shape()).all(agrees)
        };
        !result.is_empty() && self.fact.shape.as_ref().is_none_or(fits)
    }
}
