//! One call of a network: finding or making the schedule for its signature, and running that.

use std::sync::{Arc, PoisonError, RwLock};

use nd_core::{DType, ErrorKind, Result, bail, error};
use nd_ir::ops::first_spatial_axis;
use nd_ir::{Budget, Fact, Schedule, Symbols, Value, WeightCache, check_separable};
use nd_ops::{Device, NdArray, Precision};

use crate::arguments::{Arguments, Open};
use crate::lower::{End, Lowered, Network, Signature};
use crate::{Input, State};

/// A server sees a few signatures again and again. Past this many, the oldest is dropped.
const MOST_STAGES: usize = 32;

/// The schedules of a network on one device.
pub(crate) struct Schedules {
    pub network: Arc<Network>,
    pub weights: WeightCache,
    first: Stages,
}

/// A call runs in one stage, and in one more after each custom layer.
struct Stage {
    basis: Basis,
    /// Of the arrays that it takes.
    dtypes: Vec<DType>,
    schedule: Schedule,
    outputs: Vec<Value>,
    end: End,
    next: Stages,
}

/// What a stage was lowered for.
#[derive(Clone)]
struct Basis {
    signature: Signature,
    /// Of the call's arguments.
    facts: Vec<Fact>,
    /// Of the results of the custom layers before it.
    custom_facts: Vec<Fact>,
}

#[derive(Default)]
struct Stages(RwLock<Vec<Arc<Stage>>>);

impl Stages {
    fn find(&self, signature: &Signature, arrays: &[NdArray]) -> Option<(Arc<Stage>, Symbols)> {
        let stages = self.0.read().unwrap_or_else(PoisonError::into_inner);
        stages.iter().find_map(|stage| {
            let has_dtypes = arrays.iter().map(NdArray::dtype).eq(stage.dtypes.iter().copied());
            (has_dtypes && stage.basis.signature == *signature).then_some(())?;
            stage.schedule.bind(arrays).map(|symbols| (stage.clone(), symbols))
        })
    }

    fn add(
        &self,
        basis: Basis,
        Lowered { graph, end }: Lowered,
        arrays: &[NdArray],
        weights: &WeightCache,
    ) -> Result<(Arc<Stage>, Symbols)> {
        let outputs = graph.outputs.clone();
        let schedule = Schedule::new(&graph.into(), weights)?;
        let symbols =
            schedule.bind(arrays).ok_or_else(|| error!(Limit, "the inputs are too large"))?;
        let dtypes = arrays.iter().map(NdArray::dtype).collect();
        let stage = Stage { basis, dtypes, schedule, outputs, end, next: Self::default() };
        let mut stages = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if stages.len() == MOST_STAGES {
            stages.remove(0);
        }
        Ok((stages.push_mut(Arc::new(stage)).clone(), symbols))
    }
}

impl Schedules {
    /// Packs the weights now where the declared inputs allow it, so that the first call is quick and
    /// a device that is too small says so here.
    pub(crate) fn new(network: Arc<Network>, device: Device, precision: Precision) -> Result<Self> {
        let weights = WeightCache::new(&network.weights, device, precision)
            .for_weights_of(network.saved.coefficients().dtype());
        if let Some(Err(error)) =
            network.lower_as_declared().map(|it| Schedule::new(&it.into(), &weights))
            && matches!(error.kind(), ErrorKind::OutOfMemory | ErrorKind::Device)
        {
            return Err(error);
        }
        Ok(Self { network, weights, first: Stages::default() })
    }

    /// The results of the `wanted` nodes, or else the outputs. A result may have `allowed` elements,
    /// at least. An error leaves the `state` as it was.
    pub(crate) fn run(
        &self,
        inputs: Vec<Input>,
        wanted: Option<Vec<usize>>,
        state: Option<&mut State>,
        allowed: usize,
    ) -> Result<Vec<NdArray>> {
        let (network, saved) = (&*self.network, &self.network.saved);
        let is_one_step = state.is_some() && inputs.iter().all(|input| input.values.rank() == 2);
        let fed = inputs.iter().map(|input| input.values.len() as f64).sum();
        let arguments = Arguments::new(network, inputs, wanted, state.as_deref())?;
        let (mut stage, mut symbols) =
            match self.first.find(&arguments.signature, &arguments.arrays) {
                Some(found) => found,
                None => self.first_stage(&arguments)?,
            };
        let Arguments { signature, mut arrays } = arguments;
        let budget = Budget::each_result(arrays[0].shape()[0], fed, saved.coefficients().len());
        let next_state = loop {
            arrays = stage.schedule.run(arrays, &symbols, budget.allowing(allowed))?;
            if let End::Results { state } = &stage.end {
                break state;
            }
            (stage, symbols) = match stage.next.find(&signature, &arrays) {
                Some(found) => found,
                None => self.next_stage(&stage, &arrays)?,
            };
        };

        let remembered = next_state.iter().map(|(_, count)| count).sum::<usize>();
        let mut memory = arrays.split_off(arrays.len() - remembered).into_iter();
        for (index, result) in arrays.iter_mut().enumerate() {
            if result.dtype() != saved.coefficients().dtype() {
                *result = result.cast(saved.coefficients().dtype())?;
            }
            if is_one_step && result.rank() == 3 {
                let time = first_spatial_axis(network.channels_of(&signature, index));
                if result.shape()[time] == 1 {
                    *result = result.squeeze(time)?;
                }
            }
        }
        if let Some(state) = state {
            for &(node, count) in next_state {
                let parts: Vec<_> = memory.by_ref().take(count).collect();
                state.set(&saved.config().nodes[node].name, parts);
            }
        }
        Ok(arrays)
    }

    /// Lowers with as many symbols as the network can take. With none, an error has the real sizes.
    fn first_stage(&self, arguments: &Arguments) -> Result<(Arc<Stage>, Symbols)> {
        let (network, Arguments { signature, arrays }) = (&*self.network, arguments);
        let lower = |open| {
            let facts = arguments.facts(network, open);
            network.lower(signature, &facts, &[]).map(|lowered| (lowered, facts))
        };
        let holds =
            |(it, _): &(Lowered, _)| it.graph.bind(arrays.iter().map(NdArray::shape)).is_some();
        // The shape of a custom layer's result cannot be told in symbols.
        let open =
            [Open::BatchAndTime, Open::Batch].into_iter().filter(|_| !network.has_custom_layers);
        let general = open.filter_map(|open| lower(open).ok()).find(holds);
        let (lowered, facts) = general
            .map_or_else(|| lower(Open::Nothing), Ok)
            .map_err(|error| arguments.check_images(network).err().unwrap_or(error))?;
        let basis = Basis { signature: signature.clone(), facts, custom_facts: Vec::new() };
        self.first.add(basis, lowered, arrays, &self.weights)
    }

    /// The stage after one that was cut and gave these `arrays`.
    fn next_stage(&self, last: &Stage, arrays: &[NdArray]) -> Result<(Arc<Stage>, Symbols)> {
        let mut basis = last.basis.clone();
        basis.custom_facts.extend(arrays.last().map(Fact::like));
        let mut lowered =
            self.network.lower(&basis.signature, &basis.facts, &basis.custom_facts)?;
        // Lowering again numbers the values up to the cut as it did before.
        lowered.graph.inputs = last.outputs.clone();
        last.next.add(basis, lowered, arrays, &self.weights)
    }

    /// Fails unless `count` examples give the same results in batches of `size`. `example` is the
    /// first of the inputs. The error is `Unsupported` if the network is the cause.
    pub(crate) fn check_separable(
        &self,
        example: Vec<Input>,
        wanted: Option<Vec<usize>>,
        [count, size]: [usize; 2],
    ) -> Result<()> {
        let (network, last) = (&*self.network, (count - 1) % size + 1);
        let arguments = Arguments::new(network, example, wanted, None)?;
        let mut facts = arguments.facts(network, Open::Batch);
        let check = || {
            let graph = network.lower(&arguments.signature, &facts, &[])?.graph;
            check_separable(&graph, &facts, last)?;
            for size in [count, size, last] {
                let shape = |array: &NdArray| [&[size], &array.shape()[1..]].concat();
                let shapes: Vec<_> = arguments.arrays.iter().map(shape).collect();
                if graph.bind(shapes.iter().map(Vec::as_slice)).is_none() {
                    bail!(Unsupported, "its layers do not take {size} examples");
                }
            }
            Ok(())
        };
        check().or_else(|refusal| {
            // If the inputs do not fit even as a whole, they are the cause.
            facts.iter_mut().flat_map(|it| &mut it.shape).for_each(|it| it[0] = count.into());
            network.lower(&arguments.signature, &facts, &[]).and(Err(refusal))
        })
    }
}
