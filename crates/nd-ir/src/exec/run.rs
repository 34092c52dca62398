//! One run of a schedule.

use nd_core::{DType, Error, Result, Shape, error, s};
use nd_ops::rnn::{LstmState, Mask};
use nd_ops::{Device, NdArray};

use super::schedule::{Operand, Step, Work};
use crate::ops::{Assembly, Op, Recurrent, Source, broadcast};
use crate::{Budget, Dim, Fact, Schedule, Symbols};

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
        mut budget: Budget,
    ) -> Result<Vec<NdArray>> {
        let mut slots = Vec::with_capacity(self.slot_count);
        for input in inputs {
            budget.hold(input.shape());
            slots.push(Some(placed(input, self.device)?));
        }
        slots.resize(self.slot_count, None);
        // While every shape so far is as the graph foretold, the next need not be worked out again.
        let mut is_as_foretold = slots.iter().flatten().all(|input| !input.is_empty());
        let (mut operands, mut state) = (Vec::new(), Vec::new());
        for (index, step) in self.steps.iter().enumerate() {
            let within = |error: Error| error.within(&step.name);
            operands.extend(step.operands.iter().map(|operand| operand.read(&mut slots)));
            if self.device != Device::CPU {
                step.place(&mut operands).map_err(within)?;
            }
            let is_sure = is_as_foretold && step.is_static;
            let foretold = is_sure.then(|| step.fact.shape_in(symbols)).flatten();
            let foretold = foretold.filter(|shape| !shape.contains(&0));
            let shape = foretold.clone().or_else(|| step.shape_for(&operands, symbols));
            if let Err(refusal) = budget.check(&step.op, &operands, shape.as_deref()) {
                let count = self.allowance(index, operands, slots, symbols, budget);
                let advice = format!("to run it, pass at least {count:.0} to allow_elements");
                return Err(within(error!(Limit, "{refusal}; {advice}")));
            }
            let result = step.run(&operands, symbols, budget, &mut state);
            let result = result.or_else(|error| step.op.or_empty(error, &operands, shape));
            let result = result.and_then(|result| placed(result, step.device)).map_err(within)?;

            debug_assert!(foretold.is_none_or(|it| *it == *result.shape()), "{:?}", step.op);
            is_as_foretold &= step.foretells(&result, symbols);
            for (operand, array) in step.operands.iter().zip(&operands) {
                if operand.is_last_read() {
                    budget.release(array.shape());
                }
            }
            operands.clear();
            for (slot, array) in
                step.results.iter().zip([result].into_iter().chain(state.drain(..)))
            {
                if let &Some(slot) = slot {
                    budget.hold(array.shape());
                    slots[slot] = Some(array);
                }
            }
        }
        self.outputs.iter().map(|output| placed(output.read(&mut slots), self.device)).collect()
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
            if let Operand::Slot { slot, .. } = *operand {
                facts[slot] = Some(Fact::of(array));
            }
        }
        let mut most = 0f64;
        self.steps[first..].iter().try_for_each(|step| {
            let fact = |operand: &Operand| match operand {
                Operand::Slot { slot, .. } => facts[*slot].clone(),
                Operand::Weight(array) => Some(Fact::of(array)),
                Operand::Packed(array) => Some(Fact::like(array)),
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
pub(super) fn placed(array: NdArray, device: Device) -> Result<NdArray> {
    if array.device() == device || array.dtype() == DType::Utf8 {
        Ok(array)
    } else {
        array.to(device)
    }
}

impl Operand {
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
            if !matches!(operand, Operand::Packed(_)) {
                let device = if is_setting || has_text { Device::CPU } else { self.device };
                *array = placed(array.clone(), device)?;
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

    /// Returns the first result, and puts the others into `state`.
    fn run(
        &self,
        operands: &[NdArray],
        symbols: &Symbols,
        budget: Budget,
        state: &mut Vec<NdArray>,
    ) -> Result<NdArray> {
        match (&self.work, &self.op) {
            (Work::Layer(packed, tail), _) => packed.apply(&operands[0], operands.get(2), *tail),
            (Work::Lstm(packed), Op::Recurrent(Recurrent::Lstm(lstm))) => {
                let start = LstmState::new(operands[1].clone(), operands[2].clone());
                let mask = operands.get(lstm.weights().end).map(Mask::Reset);
                let (outputs, end) = packed.apply(&operands[0], Some(&start), mask)?;
                state.extend([end.hidden, end.cell]);
                Ok(outputs)
            }
            (Work::Scan(body), Op::Recurrent(op)) => {
                let (sequences, outer) =
                    (&operands[..op.state().start], &operands[op.state().end..]);
                state.extend_from_slice(&operands[op.state()]);
                let mut outputs = Vec::new();
                for t in 0..sequences[0].shape()[0] {
                    let steps = sequences.iter().map(|sequence| sequence.slice(s![t]));
                    let mut inputs = steps.collect::<Result<Vec<_>>>()?;
                    inputs.extend(state.drain(..).chain(outer.iter().cloned()));
                    *state = body.run(inputs, symbols, budget)?;
                    outputs.push(state.remove(0));
                }
                NdArray::stack(outputs, 0)
            }
            (_, Op::Source(Source::Sizes(sizes))) => {
                let sizes = sizes.iter().map(|size| size.eval(symbols)).collect::<Option<Vec<_>>>();
                sizes.map(NdArray::from).ok_or_else(|| error!(Limit, "a size is too large"))
            }
            (_, op) => op.eval(operands),
        }
    }
}
