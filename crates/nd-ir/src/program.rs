//! Running a part of a graph.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use nd_core::{Result, bail, error, s};
use nd_ops::{Device, NdArray, Precision};

use crate::ops::{Leaf, Op};
use crate::{
    Budget, Dim, Fact, Graph as Ir, Schedule, TensorInfo, WeightCache, batch_size, check_separable,
    in_batches, recognize,
};

/// The part of a graph that gives some outputs from some inputs, ready to run. Clones and threads
/// share it.
///
/// Constants are folded and weights are packed once. A convolution or a product does the work of the
/// normalization, bias, residual sum and activation after it, and each value is freed by its last
/// reader. Layer normalization, GELU and attention run as one op each, however they are spelled.
#[derive(Clone)]
pub struct Program {
    subgraph: Arc<Subgraph>,
    schedule: Arc<Schedule>,
    device: Device,
    precision: Precision,
    /// See [`Program::allow_elements`].
    allowed: usize,
}

/// What is the same on every device.
struct Subgraph {
    ir: Arc<Ir>,
    inputs: Vec<(Arc<str>, TensorInfo)>,
    outputs: Vec<TensorInfo>,
    /// Of the file.
    bytes: usize,
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program")
            .field("inputs", &self.input_names())
            .field("schedule", &self.schedule)
            .field("device", &self.device)
            .finish()
    }
}

impl Program {
    /// For a graph that was lowered from a file of so many `bytes`. Its inputs have their nodes' names.
    #[doc(hidden)]
    pub fn new(mut ir: Ir, bytes: usize) -> Result<Self> {
        let inputs = ir.inputs.iter().map(|&it| (ir.node(it).name.clone(), ir.fact(it).info()));
        let outputs = ir.outputs.iter().map(|&output| ir.fact(output).info());
        let (inputs, outputs) = (inputs.collect(), outputs.collect());
        recognize(&mut ir);
        ir.drop_unread_constants();
        let subgraph = Subgraph { ir: ir.into(), inputs, outputs, bytes };
        Self::on(subgraph.into(), Device::CPU, Precision::F32, 0)
    }

    fn on(
        subgraph: Arc<Subgraph>,
        device: Device,
        precision: Precision,
        allowed: usize,
    ) -> Result<Self> {
        let weights = WeightCache::new(&subgraph.ir, device, precision);
        let schedule = Schedule::new(&subgraph.ir, &weights)?.into();
        Ok(Self { subgraph, schedule, device, precision, allowed })
    }

    /// The graph that it runs.
    #[doc(hidden)]
    pub fn graph(&self) -> &Ir {
        &self.subgraph.ir
    }

    /// The same program on `device`.
    ///
    /// # Errors
    /// If its memory is full.
    pub fn to(&self, device: Device) -> Result<Self> {
        match device == self.device {
            true => Ok(self.clone()),
            false => Self::on(self.subgraph.clone(), device, self.precision, self.allowed),
        }
    }

    /// The same program, with its weights packed for this `precision`.
    ///
    /// # Errors
    /// If the memory is full.
    pub fn with_precision(&self, precision: Precision) -> Result<Self> {
        match precision == self.precision {
            true => Ok(self.clone()),
            false => Self::on(self.subgraph.clone(), self.device, precision, self.allowed),
        }
    }

    /// Where it runs. At first that is the CPU.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Lets a run hold at least `count` elements at once, and work in proportion. The usual bound is
    /// 2^28, or 1024 for each byte of the graph and each element fed, if that is more.
    ///
    /// Its loops may also make `count` passes in all. The usual bound is a million, or one for each
    /// element fed.
    #[must_use]
    pub fn allow_elements(self, count: usize) -> Self {
        Self { allowed: count, ..self }
    }

    /// What the graph declares of each input, in the order in which they were named.
    pub fn inputs(&self) -> impl Iterator<Item = &TensorInfo> {
        self.subgraph.inputs.iter().map(|input| &input.1)
    }

    /// What follows from that for each output, in the order in which they were named.
    pub fn outputs(&self) -> impl Iterator<Item = &TensorInfo> {
        self.subgraph.outputs.iter()
    }

    fn input_names(&self) -> Vec<&str> {
        self.subgraph.inputs.iter().map(|input| &*input.0).collect()
    }

    /// Takes an array for each input, and gives one for each output, both in the order in which they
    /// were named. Inputs are cast to the dtypes that the graph declares. A float may be rounded,
    /// but no other value may change. Inputs may be on any device. Results are on the program's,
    /// but for strings, which stay on the CPU.
    ///
    /// # Errors
    /// If an input has another shape than the graph declares or a value that does not fit its dtype,
    /// or an op or a check fails. It names the node.
    pub fn run(
        &self,
        inputs: impl IntoIterator<Item = impl AsRef<NdArray>>,
    ) -> Result<Vec<NdArray>> {
        let given: Vec<_> = inputs.into_iter().collect();
        if given.len() != self.subgraph.inputs.len() {
            let names = self.input_names();
            bail!(Value, "the program has the inputs {names:?}, but got {}", given.len());
        }
        let admit = |((name, info), array): (&(Arc<str>, TensorInfo), &NdArray)| {
            info.check_shape(array.shape())
                .and_then(|()| array.cast_checked(info.dtype.unwrap_or(array.dtype())))
                .map_err(|error| error.within(name))
        };
        let inputs = self.subgraph.inputs.iter().zip(given.iter().map(AsRef::as_ref));
        let inputs = inputs.map(admit).collect::<Result<Vec<_>>>()?;
        let symbols = self.schedule.bind(&inputs);
        let symbols = symbols.ok_or_else(|| error!(Shape, "the inputs do not fit the graph"))?;
        let fed: f64 = inputs.iter().map(|input| input.len() as f64).sum();
        let budget = Budget::total(self.subgraph.bytes as f64 + fed);
        self.schedule.run(inputs, &symbols, budget.allowing(self.allowed.max(fed as usize)))
    }

    /// As [`run`](Self::run), in little memory: it takes a few examples at a time, unless one could
    /// change the result of another. `size` is how many, if not a number that suits their size. The
    /// results are on the CPU.
    ///
    /// The examples lie along the first axis of the inputs that leave it open. A graph that fixes
    /// that axis runs on any multiple of it, if `size` is that number.
    ///
    /// # Errors
    /// Also if `size` is given, and batches could change a result.
    pub fn run_in_batches(
        &self,
        inputs: impl IntoIterator<Item = impl AsRef<NdArray>>,
        size: Option<usize>,
    ) -> Result<Vec<NdArray>> {
        if size == Some(0) {
            bail!(Value, "a batch has at least one example");
        }
        let given: Vec<_> = inputs.into_iter().map(|input| input.as_ref().clone()).collect();
        let declared =
            |index: usize| *self.subgraph.inputs.get(index)?.1.shape.as_ref()?.first()?;
        let rows = |index: usize| given[index].shape().first().copied();
        let open = (0..given.len()).filter(|&index| rows(index) != declared(index));
        let count = open.clone().filter_map(rows).max().unwrap_or(0);
        let split: Vec<_> = open.filter(|&index| rows(index) == Some(count)).collect();
        let elements = split.iter().map(|&index| given[index].len()).sum();
        let chosen = size.unwrap_or_else(|| batch_size(count, elements));
        let is_split = match split.iter().find_map(|&index| declared(index)) {
            _ if chosen >= count || given.len() != self.subgraph.inputs.len() => false,
            Some(fixed) => size == Some(fixed),
            None => match self.check_separable(&given, &split, (count - 1) % chosen + 1) {
                Err(error) if size.is_some() => {
                    return Err(error.within("it cannot run in batches"));
                }
                verdict => verdict.is_ok(),
            },
        };
        if !is_split {
            return self.run(given)?.iter().map(|result| result.to(Device::CPU)).collect();
        }
        in_batches(count, chosen, |rows| {
            let part = |(index, input): (usize, &NdArray)| match split.contains(&index) {
                true => input.slice(s![rows.clone()]),
                false => Ok(input.clone()),
            };
            self.run(given.iter().enumerate().map(part).collect::<Result<Vec<_>>>()?)
        })
    }

    /// Whether examples like these give the same results however they are put into batches.
    #[doc(hidden)]
    pub fn is_separable(&self, given: &[NdArray]) -> bool {
        let is_open = |(array, info): (&NdArray, &TensorInfo)| {
            array.rank() > 0 && info.shape.as_ref().is_none_or(|it| it.first() == Some(&None))
        };
        given.len() == self.subgraph.inputs.len()
            && given.iter().zip(self.inputs()).all(is_open)
            && self.check_separable(given, &Vec::from_iter(0..given.len()), 1).is_ok()
    }

    /// Fails unless the `given` inputs at the indices `split` can be cut along their first axis, into
    /// batches of `least` examples or more.
    fn check_separable(&self, given: &[NdArray], split: &[usize], least: usize) -> Result<()> {
        let fact = |(index, (array, info)): (usize, (&NdArray, &TensorInfo))| {
            let dtype = info.dtype.unwrap_or(array.dtype());
            let mut shape = Fact::like(array).shape.unwrap_or_default();
            if split.contains(&index) {
                shape[0] = Dim::symbol(0);
            } else if let Ok(array) = array.to(Device::CPU).and_then(|it| it.cast_checked(dtype)) {
                return Fact::of(&array);
            }
            Fact::new(Some(dtype), Some(shape))
        };
        let facts: Vec<_> = given.iter().zip(self.inputs()).enumerate().map(fact).collect();
        check_separable(&with_sizes_of(&self.subgraph.ir, &facts), &facts, least)
    }
}

/// The graph, whose lists of sizes have what these `inputs` give its symbols, such as a number of steps.
fn with_sizes_of<'a>(graph: &'a Ir, inputs: &[Fact]) -> Cow<'a, Ir> {
    let shapes = graph.inputs.iter().zip(inputs).filter_map(|(&input, given)| {
        Some(graph.fact(input).shape.as_ref()?.iter().zip(given.shape.as_ref()?))
    });
    let sizes: HashMap<_, _> =
        shapes.flatten().filter_map(|(own, given)| Some((own.as_symbol()?, given))).collect();
    let size_of = |symbol| sizes.get(&symbol).map_or(Dim::Unknown, |&size| size.clone());
    let mut bound = Cow::Borrowed(graph);
    for (position, node) in graph.nodes.iter().enumerate() {
        if let Op::Leaf(Leaf::Sizes(list)) = &node.op {
            let list = list.iter().map(|size| size.substitute(&size_of)).collect();
            bound.to_mut().nodes[position].op = Leaf::Sizes(list).into();
        }
    }
    bound
}
