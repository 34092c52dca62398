//! Running a network.

mod batches;
mod fuse;
mod layer;
mod need;

use std::fmt;
use std::sync::Arc;

use nd_core::{Result, bail};
use nd_ops::NdArray;

use self::layer::Layer;
use crate::network::op::Op;
use crate::network::room::Room;
use crate::network::{Network, Source, TensorInfo, Value, extract, layer_shape};

/// The part of a graph that gives some outputs from some inputs, ready to run on the CPU.
///
/// Constants are folded and weights are packed once. A convolution or a product does the work of the
/// normalization, bias, residual sum and ReLU after it, and each value is freed by its last reader.
/// Several threads can run one program at once.
pub struct Program {
    inputs: Vec<(Arc<str>, TensorInfo, Value)>,
    steps: Vec<Step>,
    outputs: Vec<Value>,
    /// For each value, how often it is read.
    reads: Vec<usize>,
    room: Room,
}

struct Step {
    work: Work,
    inputs: Vec<Value>,
    result: Value,
    name: Arc<str>,
}

enum Work {
    Op(Op),
    /// With the op that it starts with, and the shape of that op's weights.
    Layer {
        layer: Box<Layer>,
        op: Op,
        weights: Vec<usize>,
    },
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inputs: Vec<_> = self.inputs.iter().map(|input| &input.0).collect();
        f.debug_struct("Program")
            .field("inputs", &inputs)
            .field("steps", &self.steps.len())
            .finish()
    }
}

impl Program {
    pub(crate) fn new(
        source: &impl Source,
        inputs: impl IntoIterator<Item = impl AsRef<str>>,
        outputs: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        let (inputs, outputs): (Vec<_>, Vec<_>) =
            (inputs.into_iter().collect(), outputs.into_iter().collect());
        let inputs: Vec<_> = inputs.iter().map(AsRef::as_ref).collect();
        let outputs: Vec<_> = outputs.iter().map(AsRef::as_ref).collect();
        Self::of(extract(source, &inputs, &outputs, true)?)
    }

    /// Prepares a program and runs it once.
    pub(crate) fn run_once(
        source: &impl Source,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<NdArray>)>,
        outputs: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<NdArray>> {
        let (names, arrays): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
        Self::new(source, names, outputs)?.run(arrays)
    }

    fn of(network: Network) -> Result<Self> {
        let steps = fuse::steps(&network)?;
        let mut reads = vec![0; network.nodes.len()];
        let read = steps.iter().flat_map(|step| &step.inputs).chain(&network.outputs);
        read.for_each(|&value| reads[value] += 1);
        let input = |&value: &Value| match &network.nodes[value].op {
            Op::Input(info) => (network.nodes[value].name.clone(), info.clone(), value),
            _ => unreachable!("only inputs are listed as such"),
        };
        let inputs = network.inputs.iter().map(input).collect();
        Ok(Self { inputs, steps, outputs: network.outputs, reads, room: network.room })
    }

    /// Lets a run hold at least `count` elements at once, and work in proportion. The usual bound is
    /// 2^28, or 1024 for each byte of the graph and each element fed, if that is more.
    #[must_use]
    pub fn allow_elements(mut self, count: usize) -> Self {
        self.room.allowed = count;
        self
    }

    /// What the graph declares of each input, in the order in which they were named.
    pub fn inputs(&self) -> impl Iterator<Item = &TensorInfo> {
        self.inputs.iter().map(|input| &input.1)
    }

    /// Takes an array for each input, and gives one for each output, both in the order in which they
    /// were named. Inputs are cast to the dtypes that the graph declares. A float may be rounded,
    /// but no other value may change.
    ///
    /// # Errors
    /// If an input has another shape than the graph declares or a value that does not fit its dtype,
    /// or an op or a check fails. It names the node.
    pub fn run(
        &self,
        inputs: impl IntoIterator<Item = impl AsRef<NdArray>>,
    ) -> Result<Vec<NdArray>> {
        let given: Vec<_> = inputs.into_iter().collect();
        if given.len() != self.inputs.len() {
            let names: Vec<_> = self.inputs.iter().map(|input| &input.0).collect();
            bail!(Value, "the program has the inputs {names:?}, but got {}", given.len());
        }
        let (reads, room) = (self.reads.clone(), self.room.fed(&given));
        let mut values = Values { arrays: vec![None; reads.len()], reads, room };
        for ((name, info, value), array) in self.inputs.iter().zip(given) {
            let array = admit(array.as_ref(), info);
            values.store(*value, array.map_err(|error| error.within(name.escape_debug()))?);
        }
        for (index, step) in self.steps.iter().enumerate() {
            let name = step.name.escape_debug();
            // Inputs that are read for the last time are still held while the op runs.
            let (room, inputs) = (values.room, values.peek(&step.inputs));
            if let Err(refusal) = room.check(step.need(room, &inputs)) {
                return Err(self.with_advice(refusal, index, values).within(name));
            }
            step.inputs.iter().for_each(|&input| drop(values.read(input)));
            let array = match &step.work {
                Work::Op(op) => op.apply(inputs),
                Work::Layer { layer, op, weights } => layer.apply(&inputs).or_else(|error| {
                    let empty =
                        layer_shape(op, weights, &inputs).filter(|shape| shape.contains(&0));
                    let empty = empty.filter(|_| matches!(op, Op::Conv { .. }));
                    NdArray::zeros(empty.ok_or(error)?, inputs[0].dtype())
                }),
            };
            values.store(step.result, array.map_err(|error| error.within(name))?);
        }
        Ok(self.outputs.iter().map(|&output| values.read(output)).collect())
    }
}

struct Values {
    arrays: Vec<Option<NdArray>>,
    reads: Vec<usize>,
    room: Room,
}

impl Values {
    fn store(&mut self, value: Value, array: NdArray) {
        self.room.hold(&array);
        self.arrays[value] = Some(array);
    }

    fn peek(&self, values: &[Value]) -> Vec<NdArray> {
        let array =
            |&value: &Value| self.arrays[value].clone().expect("steps come after their inputs");
        values.iter().map(array).collect()
    }

    fn read(&mut self, value: Value) -> NdArray {
        self.reads[value] -= 1;
        let array = &mut self.arrays[value];
        let array = match self.reads[value] {
            0 => array.take().inspect(|array| self.room.release(array)),
            _ => array.clone(),
        };
        array.expect("steps come after their inputs")
    }
}

fn admit(array: &NdArray, info: &TensorInfo) -> Result<NdArray> {
    info.check_shape(array.shape())?;
    array.to(nd_ops::Device::CPU)?.cast_checked(info.dtype.unwrap_or(array.dtype()))
}
