//! One run of a schedule.

use nd_core::{DType, Error, Result, Shape, error, s};
use nd_ops::rnn::{LstmState, Mask};
use nd_ops::{Device, NdArray};

use super::schedule::{Read, Step, Work};
use crate::ops::{Assembly, Leaf, Op, Recurrent, broadcast};
use crate::{Budget, Dim, Fact, Schedule, Symbols};

impl Schedule {
    /// Gives the outputs on the schedule's device. `symbols` is what [`bind`](Self::bind) gave for
    /// the `inputs`.
    ///
    /// # Errors
    /// If an op or a check fails, or a step is beyond the `budget`. The error names the node.
    pub fn run(
        &self,
        mut inputs: Vec<NdArray>,
        symbols: &Symbols,
        mut budget: Budget,
    ) -> Result<Vec<NdArray>> {
        for input in &mut inputs {
            budget.hold(input.shape());
            place(input, self.device)?;
        }
        let mut slots = Vec::with_capacity(self.slot_count);
        slots.extend(inputs.drain(..).map(Some));
        slots.resize(self.slot_count, None);
        // While every shape so far is as the graph foretold, the next need not be worked out again.
        let mut is_as_foretold = slots.iter().flatten().all(|input| !input.is_empty());
        let (mut operands, mut results) = (Vec::with_capacity(4), inputs);
        for (index, step) in self.steps.iter().enumerate() {
            let within = |error: Error| error.within(&step.name);
            operands.extend(step.operands.iter().map(|operand| operand.read(&mut slots)));
            if self.device != Device::CPU {
                step.place(&mut operands).map_err(within)?;
            }
            let mut shape =
                if is_as_foretold && step.is_static { step.fact.shape_in(symbols) } else { None };
            let is_foretold = shape.as_ref().is_some_and(|shape| !shape.contains(&0));
            if !is_foretold {
                shape = step.shape_for(&operands, symbols);
            }
            if let Err(refusal) = budget.check(&step.op, &operands, shape.as_deref()) {
                let count = self.allowance(index, operands, slots, symbols, budget);
                let advice = format!("to run it, pass at least {count:.0} to allow_elements");
                return Err(within(error!(Limit, "{refusal}; {advice}")));
            }
            if let Err(error) = step.run(&operands, symbols, budget, &mut results) {
                results.push(step.op.or_empty(error, &operands, shape.as_deref()).map_err(within)?);
            }
            debug_assert!(shape.is_none_or(|it| *it == *results[0].shape()), "{:?}", step.op);
            is_as_foretold &= is_foretold || step.foretells(&results[0], symbols);

            for (operand, array) in step.operands.iter().zip(&operands) {
                if operand.is_last_read() {
                    budget.release(array.shape());
                }
            }
            operands.clear();
            for (result, slot) in results.drain(..).zip(&step.results) {
                if let &Some(slot) = slot {
                    budget.hold(result.shape());
                    slots[slot] = Some(result);
                }
            }
        }
        let mut outputs = operands;
        outputs.extend(self.outputs.iter().map(|output| output.read(&mut slots)));
        outputs.iter_mut().try_for_each(|output| place(output, self.device))?;
        Ok(outputs)
    }

    /// How many elements a run must be allowed whose step `first` was refused on these `operands`.
    /// The steps from there on are followed by their shapes, so that the count does for them all.
    #[cold]
    fn allowance(
        &self,
        first: usize,
        operands: Vec<NdArray>,
        slots: Vec<Option<NdArray>>,
        symbols: &Symbols,
        mut budget: Budget,
    ) -> f64 {
        let mut facts: Vec<_> = slots.iter().map(|it| it.as_ref().map(Fact::of)).collect();
        for (operand, array) in self.steps[first].operands.iter().zip(&operands) {
            if let Read::Slot { slot, .. } = *operand {
                facts[slot] = Some(Fact::of(array));
            }
        }
        let mut most = 0f64;
        self.steps[first..].iter().try_for_each(|step| {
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

/// Text has no place on a GPU, so it stays on the host.
pub(super) fn place(array: &mut NdArray, device: Device) -> Result<()> {
    if array.device() != device && array.dtype() != DType::Utf8 {
        *array = array.to(device)?;
    }
    Ok(())
}

impl Read {
    fn is_last_read(&self) -> bool {
        matches!(self, Self::Slot { is_last_read: true, .. })
    }

    fn read(&self, slots: &mut [Option<NdArray>]) -> NdArray {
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

    fn infer(&self, operands: &[Fact]) -> Vec<Fact> {
        let operands = Vec::from_iter(operands);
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
    fn shape_for(&self, operands: &[NdArray], symbols: &Symbols) -> Option<Shape> {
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

    /// Puts its results into `results`, which stays empty if it fails.
    fn run(
        &self,
        operands: &[NdArray],
        symbols: &Symbols,
        budget: Budget,
        results: &mut Vec<NdArray>,
    ) -> Result<()> {
        match (&self.work, &self.op) {
            (Work::Layer(packed, tail), _) => {
                results.push(packed.apply(&operands[0], operands.get(2), *tail)?);
            }
            (Work::Lstm(packed), Op::Recurrent(Recurrent::Lstm(lstm))) => {
                let start = LstmState::new(operands[1].clone(), operands[2].clone());
                let mask = operands.get(lstm.weights().end).map(Mask::Reset);
                let (outputs, end) = packed.apply(&operands[0], Some(&start), mask)?;
                results.extend([outputs, end.hidden, end.cell]);
            }
            (Work::Scan(body), Op::Recurrent(op)) => {
                let (sequences, outer) =
                    (&operands[..op.state().start], &operands[op.state().end..]);
                let (mut outputs, mut state) = (Vec::new(), operands[op.state()].to_vec());
                for t in 0..sequences[0].shape()[0] {
                    let steps = sequences.iter().map(|sequence| sequence.slice(s![t]));
                    let mut inputs = steps.collect::<Result<Vec<_>>>()?;
                    inputs.extend(state.into_iter().chain(outer.iter().cloned()));
                    state = body.run(inputs, symbols, budget)?;
                    outputs.push(state.remove(0));
                }
                results.push(NdArray::stack(outputs, 0)?);
                results.extend(state);
            }
            (_, Op::Leaf(Leaf::Sizes(sizes))) => {
                let sizes = sizes.iter().map(|size| size.eval(symbols)).collect::<Option<Vec<_>>>();
                results.push(sizes.ok_or_else(|| error!(Limit, "a size is too large"))?.into());
            }
            (_, op) => results.push(op.eval(operands)?),
        }
        Ok(())
    }
}
