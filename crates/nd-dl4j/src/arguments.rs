//! The arrays of one call, as its graph takes them.

use nd_core::{Result, bail, error};
use nd_ir::ops::first_spatial_axis;
use nd_ir::{Dim, Fact};
use nd_ops::NdArray;

use crate::lower::{Network, Signature};
use crate::{Input, State};

pub(crate) struct Arguments {
    pub signature: Signature,
    /// In the dtype of the work, but for indices.
    pub arrays: Vec<NdArray>,
}

/// Which sizes of a call's arrays are symbols.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Open {
    Nothing,
    Batch,
    BatchAndTime,
}

impl Arguments {
    /// For the results of the `wanted` nodes, or else the outputs.
    pub(crate) fn new(
        network: &Network,
        inputs: Vec<Input>,
        wanted: Option<Vec<usize>>,
        state: Option<&State>,
    ) -> Result<Self> {
        let config = network.saved.config();
        if inputs.len() != config.inputs.len() {
            bail!(Shape, "the model has the inputs {:?}, but got {}", config.inputs, inputs.len());
        }
        let signature = Signature { masked: Vec::new(), state: state.map(|_| Vec::new()), wanted };
        let mut arguments = Self { signature, arrays: Vec::with_capacity(inputs.len()) };
        for (index, input) in inputs.into_iter().enumerate() {
            let added = arguments.add_input(network, index, input);
            added.map_err(|error| error.within(&config.inputs[index]))?;
        }
        for (name, parts) in state.into_iter().flat_map(State::iter) {
            let node = network.recurrent.iter().find(|&&node| config.nodes[node].name == name);
            let missing =
                || error!(NotFound, "the state is of {name:?}, which is no recurrent layer here");
            let counts = arguments.signature.state.get_or_insert_default();
            counts.push((*node.ok_or_else(missing)?, parts.len()));
            for part in parts {
                arguments.arrays.push(part.cast(network.dtype).map_err(|it| it.within(name))?);
            }
        }
        Ok(arguments)
    }

    fn add_input(&mut self, network: &Network, index: usize, input: Input) -> Result<()> {
        let (Input { mut values, mask }, declared) = (input, &network.inputs[index]);
        if values.rank() == 0 || values.is_empty() {
            bail!(Shape, "expected a batch of examples, but got the shape {:?}", values.shape());
        }
        if !declared.is_indices && values.dtype() != network.dtype {
            values = values.cast_checked(network.dtype)?;
        }
        let is_one_step = self.signature.state.is_some() && values.rank() == 2;
        if let Some(channels) = declared.sequence.filter(|_| is_one_step) {
            values = values.expand_dims(first_spatial_axis(channels))?;
        }
        self.arrays.push(values);
        if let Some(mask) = mask {
            self.arrays.push(mask.cast_checked(network.dtype)?);
            self.signature.masked.push(index);
        }
        Ok(())
    }

    /// Images of a wrong size fail only at a later layer, whose shapes mean little to the caller.
    pub(crate) fn check_images(&self, network: &Network) -> Result<()> {
        let names = &network.saved.config().inputs;
        network.inputs.iter().enumerate().try_for_each(|(index, declared)| {
            let masks = self.signature.masked.iter().filter(|&&masked| masked < index).count();
            let checked = declared.check_images(self.arrays[index + masks].shape());
            checked.map_err(|error| error.within(&names[index]))
        })
    }

    /// What a graph may know of the arrays. Batch sizes that are equal share a symbol, and so do
    /// lengths. The first symbol is the batch size of the first input.
    pub(crate) fn facts(&self, network: &Network, open: Open) -> Vec<Fact> {
        let (mut time_axes, mut seen) = (Vec::new(), Vec::new());
        for (index, declared) in network.inputs.iter().enumerate() {
            let axis = declared.time_axis(self.arrays[time_axes.len()].rank());
            time_axes.push(axis);
            time_axes.extend(self.signature.masked.contains(&index).then_some(axis.and(Some(1))));
        }
        let fact = |(index, array): (usize, &NdArray)| {
            let time = time_axes.get(index).copied().flatten();
            let dim = |(axis, &size): (usize, &usize)| {
                // An axis of size 1 may be no time at all, as in indices of `[batch, 1]`.
                let is_time = Some(axis) == time && size > 1 && open == Open::BatchAndTime;
                if !(is_time || axis == 0 && open > Open::Nothing) {
                    return size.into();
                }
                let known = seen.iter().position(|&other| other == (is_time, size));
                seen.extend(known.is_none().then_some((is_time, size)));
                Dim::symbol(known.unwrap_or(seen.len() - 1))
            };
            let shape = array.shape().iter().enumerate().map(dim).collect();
            Fact::new(Some(array.dtype()), Some(shape))
        };
        self.arrays.iter().enumerate().map(fact).collect()
    }
}
