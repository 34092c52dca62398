//! One run of a schedule.

use std::collections::BTreeMap;

use nd_core::internal::check_interrupt;
use nd_core::{DType, Error, Result, error, s};
use nd_ops::rnn::{LstmState, Mask};
use nd_ops::{Device, NdArray};

use super::bands;
use super::flow::{Frame, Spent};
use super::guard::Guard;
use super::schedule::{Read, Step, Work};
use crate::fact::stand_in;
use crate::ops::{Assembly, Leaf, Op, Recurrent};
use crate::{Budget, Schedule, Symbols};

impl Schedule {
    /// Gives the outputs on the schedule's device. `symbols` is what [`bind`](Self::bind) gave for
    /// the `inputs`.
    ///
    /// # Errors
    /// If an op or a check fails, or a step is beyond the `budget`. The error names the node.
    pub fn run(
        &self,
        inputs: Vec<NdArray>,
        symbols: &Symbols,
        budget: Budget,
    ) -> Result<Vec<NdArray>> {
        // What goes wrong with a piece is told of the whole batch, which is what the caller knows.
        match self.run_in_pieces(&inputs, symbols, budget) {
            Some(outputs) => Ok(outputs),
            None => self.run_whole(inputs, symbols, budget),
        }
    }

    pub(super) fn run_whole(
        &self,
        mut inputs: Vec<NdArray>,
        symbols: &Symbols,
        budget: Budget,
    ) -> Result<Vec<NdArray>> {
        inputs.iter_mut().try_for_each(|input| place(input, self.device))?;
        let is_cleared = self.cleared.get().is_some_and(|it| it.0 == *symbols && it.1 == budget);
        let mut guard = (!is_cleared).then(|| Guard::new(budget, symbols, &inputs));
        let mut slots = Vec::with_capacity(self.slot_count);
        slots.extend(inputs.drain(..).map(Some));
        slots.resize(self.slot_count, None);
        let mut frame = Frame { slots, lists: BTreeMap::new(), spent: Spent::default() };
        let mut outputs = self.run_steps(&mut frame, &mut guard, symbols, budget, inputs)?;
        if guard.is_some_and(|guard| guard.was_all_foretold) {
            self.cleared.get_or_init(|| (symbols.clone(), budget));
        }
        outputs.extend(self.outputs.iter().map(|output| output.read(&mut frame.slots)));
        outputs.iter_mut().try_for_each(|output| place(output, self.device))?;
        Ok(outputs)
    }

    /// It takes an empty list and gives one, which saves a small model two allocations.
    pub(super) fn run_steps(
        &self,
        frame: &mut Frame,
        guard: &mut Option<Guard<'_>>,
        symbols: &Symbols,
        budget: Budget,
        mut results: Vec<NdArray>,
    ) -> Result<Vec<NdArray>> {
        let mut operands = Vec::with_capacity(4);
        let mut steps = self.steps.iter().enumerate();
        while let Some((index, step)) = steps.next() {
            check_interrupt()?;
            let within = |error: Error| error.within(&step.name);
            // A schedule with such a step is never cleared, so it has a guard.
            if let (Op::Flow(_) | Op::TensorList(_), Some(guard)) = (&step.op, &mut *guard) {
                step.run_in(frame, guard).map_err(within)?;
                continue;
            }
            let slots = &mut frame.slots;
            if step.joined > 0
                && bands::run(&self.steps[index..=index + step.joined], slots, guard).is_some()
            {
                steps.nth(step.joined - 1);
                continue;
            }
            operands.extend(step.operands.iter().map(|operand| operand.read(slots)));
            if self.device != Device::CPU {
                step.place(&mut operands).map_err(within)?;
            }
            if let Some(guard) = guard
                && let Err(refusal) = guard.admit(step, &operands)
            {
                let count = guard.allowance(&self.steps[index..], &operands, slots);
                let advice = format!("to run it, pass at least {count:.0} to allow_elements");
                return Err(within(error!(Limit, "{refusal}; {advice}")));
            }
            let left = guard.as_ref().map_or(budget, |guard| guard.budget);
            if let Err(error) = step.run(&mut operands, symbols, left, &mut results) {
                let shape = step.shape_for(&operands, symbols);
                results.push(step.op.or_empty(error, &operands, shape.as_deref()).map_err(within)?);
            }
            if let Some(guard) = guard {
                guard.record(step, &operands, &results);
            }
            operands.clear();
            for (result, slot) in results.drain(..).zip(&step.results) {
                if let &Some(slot) = slot {
                    slots[slot] = Some(result);
                }
            }
        }
        Ok(operands)
    }
}

/// Text has no place on a GPU, so it stays on the host.
pub(super) fn place(array: &mut NdArray, device: Device) -> Result<()> {
    if array.device() != device && array.dtype() != DType::Utf8 {
        *array = array.to(device)?;
    }
    Ok(())
}

impl Read {
    pub(super) fn read(&self, slots: &mut [Option<NdArray>]) -> NdArray {
        let array = match *self {
            Self::Slot { slot, is_last_read: true } => slots[slot].take(),
            Self::Slot { slot, is_last_read: false } => slots[slot].clone(),
            Self::Weight(ref array) | Self::Packed(ref array) => Some(array.clone()),
        };
        array.expect("a schedule fills each slot before it is read")
    }
}

impl Step {
    /// Brings the data to the step's device, and the settings to the host.
    fn place(&self, operands: &mut [NdArray]) -> Result<()> {
        if matches!(self.op, Op::Assembly(Assembly::Shape)) {
            return Ok(());
        }
        let has_text = operands.iter().any(|array| array.dtype() == DType::Utf8);
        for (index, (array, operand)) in operands.iter_mut().zip(&self.operands).enumerate() {
            let is_setting =
                matches!(self.work, Work::Plain) && self.op.is_setting(index, self.operands.len());
            if !matches!(operand, Read::Packed(_)) {
                let device = if is_setting || has_text { Device::CPU } else { self.device };
                place(array, device)?;
            }
        }
        Ok(())
    }

    /// Puts its results into `results`, which stays empty if it fails. Of the `operands`, only the
    /// shapes are sure to be left.
    fn run(
        &self,
        operands: &mut [NdArray],
        symbols: &Symbols,
        budget: Budget,
        results: &mut Vec<NdArray>,
    ) -> Result<()> {
        match (&self.work, &self.op) {
            (Work::Layer(packed, activation), _) => {
                // If nothing else holds the term of a residual sum, the result takes its memory.
                let added = match operands.get_mut(2) {
                    Some(added) => {
                        let shaped = stand_in(added.shape())?;
                        Some(std::mem::replace(added, shaped))
                    }
                    None => None,
                };
                results.push(packed.apply(&operands[0], added, activation)?);
            }
            (Work::Fused(fused, _), _) => results.extend(fused.eval(operands)?),
            (Work::Lstm(packed), Op::Recurrent(Recurrent::Lstm(lstm))) => {
                let start = LstmState::new(operands[1].clone(), operands[2].clone());
                let mask = operands.get(lstm.weights().end).map(Mask::Reset);
                let (outputs, end) = packed.apply(&operands[0], Some(&start), mask)?;
                results.extend([outputs, end.hidden, end.cell]);
            }
            (Work::Scan(body), Op::Recurrent(op)) => {
                let (sequences, outer) =
                    (&operands[..op.state().start], &operands[op.state().end..]);
                let mut state = operands[op.state()].to_vec();
                let mut outputs = vec![Vec::new(); body.outputs.len() - state.len()];
                for t in 0..sequences[0].shape()[0] {
                    let steps = sequences.iter().map(|sequence| sequence.slice(s![t]));
                    let mut inputs = steps.collect::<Result<Vec<_>>>()?;
                    inputs.extend(state.into_iter().chain(outer.iter().cloned()));
                    state = body.run_whole(inputs, symbols, budget)?;
                    outputs.iter_mut().for_each(|output| output.push(state.remove(0)));
                }
                let stacked = outputs.into_iter().map(|steps| NdArray::stack(steps, 0));
                results.extend(stacked.collect::<Result<Vec<_>>>()?.into_iter().chain(state));
            }
            (_, Op::Backward(op)) => results.extend(op.eval_all(operands)?),
            (_, Op::Routine(op)) => results.extend(op.eval_all(operands)?),
            (_, Op::Leaf(Leaf::Sizes(sizes))) => {
                let sizes = sizes.iter().map(|size| size.eval(symbols)).collect::<Option<Vec<_>>>();
                results.push(sizes.ok_or_else(|| error!(Limit, "a size is too large"))?.into());
            }
            (_, op) => results.push(op.eval(operands)?),
        }
        Ok(())
    }
}
