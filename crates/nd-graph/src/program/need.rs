//! How many elements a run must be allowed, for the error of one that goes beyond its bounds.

use nd_core::{Error, error};
use nd_ops::NdArray;

use super::{Program, Step, Values, Work};
use crate::network::known::{Known, follow};
use crate::network::layer_shape;
use crate::network::room::{Need, Room};

impl Step {
    /// What it needs to run on these inputs, which `room` holds.
    pub(super) fn need(&self, room: Room, inputs: &[NdArray]) -> Need {
        match &self.work {
            Work::Op(op) => room.need_of_op(op, inputs),
            Work::Layer { op, weights, .. } => room.need_of_layer(op, weights, inputs),
        }
    }
}

impl Program {
    /// The `refusal` of the step with this index, ending with how to allow it. The steps from there
    /// on are followed by their shapes, so that the number does for the whole run.
    pub(super) fn with_advice(&self, refusal: Error, index: usize, mut values: Values) -> Error {
        let (mut is_exact, mut most) = (vec![true; self.reads.len()], 0f64);
        for step in &self.steps[index..] {
            let (room, arrays) = (values.room, values.peek(&step.inputs));
            most = most.max(step.need(room, &arrays).allowance());
            let known = |(array, &input): (&NdArray, &usize)| Known {
                array: array.clone(),
                is_exact: is_exact[input],
            };
            let inputs: Vec<_> = arrays.iter().zip(&step.inputs).map(known).collect();
            let result = match &step.work {
                Work::Op(op) => follow(op, &inputs.iter().collect::<Vec<_>>(), 1),
                Work::Layer { op, weights, .. } => {
                    layer_shape(op, weights, &arrays).and_then(|shape| Known::shaped(&shape))
                }
            };
            let Some(result) = result else { break };
            step.inputs.iter().for_each(|&input| drop(values.read(input)));
            is_exact[step.result] = result.is_exact;
            values.store(step.result, result.array);
        }
        error!(Limit, "{refusal}; to run it, pass at least {most:.0} to allow_elements")
    }
}
