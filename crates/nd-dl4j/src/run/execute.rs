//! One call of a network.

use std::{iter, mem};

use nd_core::{Result, bail};
use nd_ops::NdArray;

use super::plan::{Plan, Role, Schedule, Step};
use super::shapes::first_spatial_axis;
use super::{Pass, Signal, preprocess};
use crate::State;

/// The values that are still to be read. Each is freed, or reused, by its last reader.
struct Slots {
    values: Vec<Option<Signal>>,
    reads: Vec<usize>,
    /// The elements of all values.
    held: usize,
}

impl Slots {
    fn read(&mut self, slot: usize) -> Signal {
        self.reads[slot] -= 1;
        let value = &mut self.values[slot];
        let value = match self.reads[slot] {
            0 => value.take().inspect(|value| self.held -= value.values.len()),
            _ => value.clone(),
        };
        value.expect("a schedule fills each slot before it is read")
    }
}

impl Plan {
    /// The results of `nodes`, or else the outputs. A result may have `allowed` elements, at least.
    pub(crate) fn run(
        &self,
        mut inputs: Vec<Signal>,
        nodes: Option<&[usize]>,
        mut state: Option<&mut State>,
        allowed: usize,
    ) -> Result<Vec<NdArray>> {
        let config = self.saved.config();
        if inputs.len() != config.inputs.len() {
            bail!(Shape, "the model has the inputs {:?}, but got {}", config.inputs, inputs.len());
        }
        if let Some(state) = &state {
            self.expect_own(state)?;
        }
        let is_one_step = state.is_some() && inputs.iter().all(|input| input.values.rank() == 2);
        for ((input, role), name) in inputs.iter_mut().zip(&self.roles).zip(&config.inputs) {
            self.admit(input, *role, state.is_some()).map_err(|error| error.within(name))?;
        }

        // A dense layer masks before a batch normalization, so with masks nothing is fused.
        let (has_masks, own) = (inputs.iter().any(|input| input.mask.is_some()), &mut None);
        let schedule: &Schedule = match nodes {
            None if !has_masks => &self.usual,
            None => own.insert(self.schedule(self.wiring.outputs.clone(), false)?),
            Some(nodes) => {
                let wanted = nodes.iter().map(|&node| self.wiring.slot_of(node)).collect();
                own.insert(self.schedule(wanted, !has_masks)?)
            }
        };
        let given = inputs.iter().cloned().map(Some).chain(iter::repeat(None));
        let mut slots = Slots {
            values: given.take(schedule.reads.len()).collect(),
            reads: schedule.reads.clone(),
            held: inputs.iter().map(|input| input.values.len()).sum(),
        };
        let parameter_count = self.saved.coefficients().len();
        let mut pass = Pass {
            inputs: &inputs,
            parameter_count,
            allowed,
            is_stepping: state.is_some(),
            memory: Vec::new(),
        };
        for step in &schedule.steps {
            let node = &config.nodes[step.node];
            let is_recurrent = self.recurrent.binary_search(&step.node).is_ok();
            let mut memory =
                state.as_deref_mut().filter(|_| is_recurrent).map(|state| state.of(&node.name));
            pass.memory = memory.as_deref_mut().map(mem::take).unwrap_or_default();
            let result = step.run(&mut slots, &mut pass).map_err(|error| error.within(node))?;
            slots.held += result.values.len();
            slots.values[step.target] = Some(result);
            if let Some(memory) = memory {
                *memory = mem::take(&mut pass.memory);
            }
        }

        let finish = |&slot: &usize| {
            let result = slots.read(slot).values.cast(self.saved.coefficients().dtype())?;
            let channels = self.wiring.node_of(slot).map(|node| config.nodes[node].layer.channels);
            let time = first_spatial_axis(channels.unwrap_or_default());
            let has_one_step = is_one_step && result.rank() == 3 && result.shape()[time] == 1;
            if has_one_step { result.squeeze(time) } else { Ok(result) }
        };
        schedule.wanted.iter().map(finish).collect()
    }

    fn expect_own(&self, state: &State) -> Result<()> {
        let nodes = &self.saved.config().nodes;
        let is_own = |name: &&String| self.recurrent.iter().any(|&node| nodes[node].name == **name);
        match state.0.keys().find(|name| !is_own(name)) {
            Some(name) => {
                bail!(NotFound, "the state is of {name:?}, which is no recurrent layer here")
            }
            None => Ok(()),
        }
    }

    /// Brings an input to the device and the dtype of the work.
    fn admit(&self, input: &mut Signal, role: Role, is_stepping: bool) -> Result<()> {
        let Signal { values, mask } = input;
        if values.rank() == 0 || values.is_empty() {
            bail!(Shape, "expected a batch of examples, but got the shape {:?}", values.shape());
        }
        if !role.is_indices && values.dtype() != self.dtype {
            *values = values.cast_checked(self.dtype)?;
        }
        if values.device() != self.device {
            *values = values.to(self.device)?;
        }
        if let Some(channels) = role.sequence.filter(|_| is_stepping && values.rank() == 2) {
            *values = values.expand_dims(first_spatial_axis(channels))?;
        }
        *mask =
            mask.as_ref().map(|mask| mask.cast_checked(self.dtype)?.to(self.device)).transpose()?;
        Ok(())
    }
}

impl Step {
    fn run(&self, slots: &mut Slots, pass: &mut Pass) -> Result<Signal> {
        pass.expect_room_to_hold(slots.held)?;
        let mut first = slots.read(self.sources[0]);
        let others: Vec<_> = self.sources[1..].iter().map(|&slot| slots.read(slot)).collect();
        for preprocessor in &self.preprocessors {
            first = preprocess::apply(preprocessor, first, pass)?;
        }
        pass.expect_weighted_room(first.values.len() as f64 * self.widening)?;
        let result = (self.forward)(first, &others, pass)?;
        // Every layer counts on a batch, and on elements.
        if result.values.rank() == 0 || result.values.is_empty() {
            bail!(Shape, "its result has the shape {:?}, which is no batch", result.values.shape());
        }
        Ok(result)
    }
}
