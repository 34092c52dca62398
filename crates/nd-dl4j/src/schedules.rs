//! One call of a network: finding or making the schedule for its signature, and running that.

use std::sync::{Arc, PoisonError, RwLock};

use nd_core::{DType, ErrorKind, Result, bail, error};
use nd_ir::{Budget, Dim, Fact, Schedule, Symbols, Value, WeightCache, check_separable};
use nd_ops::{Device, NdArray};

use crate::lower::{End, Lowered, Network, Signature, first_spatial_axis};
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
    signature: Signature,
    dtypes: Vec<DType>,
    schedule: Schedule,
    end: End,
    /// What the next stage is lowered from: the arrays of the call, the results of the earlier
    /// custom layers, and the values that this stage gives.
    origin: (Vec<Fact>, Vec<Fact>, Vec<Value>),
    next: Stages,
}

#[derive(Default)]
struct Stages(RwLock<Vec<Arc<Stage>>>);

/// Which sizes of a call's arrays are symbols.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Open {
    Nothing,
    Batch,
    BatchAndTime,
}

impl Stages {
    fn find(&self, signature: &Signature, arrays: &[NdArray]) -> Option<(Arc<Stage>, Symbols)> {
        let stages = self.0.read().unwrap_or_else(PoisonError::into_inner);
        stages.iter().find_map(|stage| {
            let has_dtypes = arrays.iter().map(NdArray::dtype).eq(stage.dtypes.iter().copied());
            (has_dtypes && stage.signature == *signature).then_some(())?;
            stage.schedule.bind(arrays).map(|symbols| (stage.clone(), symbols))
        })
    }

    fn keep(&self, stage: Stage) -> Arc<Stage> {
        let mut stages = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if stages.len() == MOST_STAGES {
            stages.remove(0);
        }
        stages.push_mut(Arc::new(stage)).clone()
    }
}

impl Schedules {
    /// Packs the weights now where the declared inputs allow it, so that the first call is quick and
    /// a device that is too small says so here.
    pub(crate) fn new(network: Arc<Network>, device: Device) -> Result<Self> {
        let weights = WeightCache::new(&network.weights, device);
        if let Some(Err(error)) = network.lower_as_declared().map(|it| Schedule::new(&it, &weights))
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
        let (signature, mut arrays) = self.admit(inputs, wanted, state.as_deref())?;
        let budget = Budget::each_result(arrays[0].shape()[0], fed, saved.coefficients().len());

        let (mut stage, mut symbols) = match self.first.find(&signature, &arrays) {
            Some(found) => found,
            None => self.first_stage(&signature, &arrays)?,
        };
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
                state.set(
                    &saved.config().nodes[node].name,
                    Vec::from_iter(memory.by_ref().take(count)),
                );
            }
        }
        Ok(arrays)
    }

    /// The signature of a call, and its arrays in the dtype of the work.
    fn admit(
        &self,
        inputs: Vec<Input>,
        wanted: Option<Vec<usize>>,
        state: Option<&State>,
    ) -> Result<(Signature, Vec<NdArray>)> {
        let (network, config) = (&*self.network, self.network.saved.config());
        if inputs.len() != config.inputs.len() {
            bail!(Shape, "the model has the inputs {:?}, but got {}", config.inputs, inputs.len());
        }
        let (mut masked, mut arrays) = (Vec::new(), Vec::with_capacity(inputs.len()));
        for (index, (input, declared)) in inputs.into_iter().zip(&network.inputs).enumerate() {
            let (Input { mut values, mask }, name) = (input, &config.inputs[index]);
            let cast = |x: &NdArray| x.cast_checked(network.dtype).map_err(|it| it.within(name));
            if values.rank() == 0 || values.is_empty() {
                let shape = values.shape();
                return Err(error!(
                    Shape,
                    "expected a batch of examples, but got the shape {shape:?}"
                )
                .within(name));
            }
            if !declared.is_indices && values.dtype() != network.dtype {
                values = cast(&values)?;
            }
            if let Some(channels) =
                declared.sequence.filter(|_| state.is_some() && values.rank() == 2)
            {
                values = values.expand_dims(first_spatial_axis(channels))?;
            }
            arrays.push(values);
            if let Some(mask) = mask {
                arrays.push(cast(&mask)?);
                masked.push(index);
            }
        }
        let mut remembered = state.map(|_| Vec::new());
        for (name, parts) in state.into_iter().flat_map(State::iter) {
            let node = network.recurrent.iter().find(|&&node| config.nodes[node].name == name);
            let missing =
                || error!(NotFound, "the state is of {name:?}, which is no recurrent layer here");
            remembered.get_or_insert_default().push((*node.ok_or_else(missing)?, parts.len()));
            for part in parts {
                arrays.push(part.cast(network.dtype).map_err(|error| error.within(name))?);
            }
        }
        Ok((Signature { masked, state: remembered, wanted }, arrays))
    }

    /// Lowers with as many symbols as the network can take. With none, an error has the real sizes.
    fn first_stage(
        &self,
        signature: &Signature,
        arrays: &[NdArray],
    ) -> Result<(Arc<Stage>, Symbols)> {
        // The shape of a custom layer's result cannot be told in symbols.
        let open = if self.network.has_custom_layers {
            &[][..]
        } else {
            &[Open::BatchAndTime, Open::Batch]
        };
        let lower = |open| {
            let facts = self.facts(signature, arrays, open);
            self.network.lower(signature, &facts, &[]).map(|lowered| (lowered, facts))
        };
        let holds =
            |(it, _): &(Lowered, _)| it.graph.bind(arrays.iter().map(NdArray::shape)).is_some();
        let general = open.iter().filter_map(|&open| lower(open).ok()).find(holds);
        let (lowered, facts) = general.map_or_else(|| lower(Open::Nothing), Ok)?;
        self.stage(&self.first, signature, arrays, lowered, [facts, Vec::new()])
    }

    /// The stage after one that was cut and gave these `arrays`.
    fn next_stage(&self, last: &Stage, arrays: &[NdArray]) -> Result<(Arc<Stage>, Symbols)> {
        let (facts, mut custom_facts, given) = last.origin.clone();
        custom_facts.extend(arrays.last().map(Fact::like));
        let mut lowered = self.network.lower(&last.signature, &facts, &custom_facts)?;
        lowered.graph.inputs = given;
        self.stage(&last.next, &last.signature, arrays, lowered, [facts, custom_facts])
    }

    fn stage(
        &self,
        home: &Stages,
        signature: &Signature,
        arrays: &[NdArray],
        Lowered { graph, end }: Lowered,
        [facts, custom_facts]: [Vec<Fact>; 2],
    ) -> Result<(Arc<Stage>, Symbols)> {
        let schedule = Schedule::new(&graph, &self.weights)?;
        let symbols =
            schedule.bind(arrays).ok_or_else(|| error!(Limit, "the inputs are too large"))?;
        let (signature, dtypes) = (signature.clone(), arrays.iter().map(NdArray::dtype).collect());
        let (origin, next) = ((facts, custom_facts, graph.outputs), Stages::default());
        Ok((home.keep(Stage { signature, dtypes, schedule, end, origin, next }), symbols))
    }

    /// What a graph may know of a call's arrays. Batch sizes that are equal share a symbol, and so
    /// do lengths. The first symbol is the batch size of the first input.
    fn facts(&self, signature: &Signature, arrays: &[NdArray], open: Open) -> Vec<Fact> {
        let (mut time_axes, mut seen) = (Vec::new(), Vec::new());
        for (index, declared) in self.network.inputs.iter().enumerate() {
            let axis = declared.time_axis(arrays[time_axes.len()].rank());
            time_axes.push(axis);
            time_axes.extend(signature.masked.contains(&index).then_some(axis.and(Some(1))));
        }
        let fact = |(index, array): (usize, &NdArray)| {
            let time = time_axes.get(index).copied().flatten();
            let dim = |(axis, &size): (usize, &usize)| {
                // A single step is lowered by itself, since several layers treat it otherwise.
                let is_time = Some(axis) == time && size > 1 && open == Open::BatchAndTime;
                if !(is_time || axis == 0 && open > Open::Nothing) {
                    return size.into();
                }
                let known = seen.iter().position(|&other| other == (is_time, size));
                seen.extend(known.is_none().then_some((is_time, size)));
                Dim::symbol(known.unwrap_or(seen.len() - 1))
            };
            Fact::new(
                Some(array.dtype()),
                Some(array.shape().iter().enumerate().map(dim).collect()),
            )
        };
        arrays.iter().enumerate().map(fact).collect()
    }

    /// Fails unless batches of these `sizes` give the results of the whole. `example` is the first
    /// of the inputs. The error is `Unsupported` if the network is the cause.
    pub(crate) fn check_separable(
        &self,
        example: Vec<Input>,
        wanted: Option<Vec<usize>>,
        sizes: [usize; 3],
    ) -> Result<()> {
        let (signature, arrays) = self.admit(example, wanted, None)?;
        let facts = self.facts(&signature, &arrays, Open::Batch);
        let graph = self.network.lower(&signature, &facts, &[])?.graph;
        check_separable(&graph, &facts, &Dim::symbol(0))?;
        for size in sizes {
            let shapes: Vec<_> =
                arrays.iter().map(|it| [&[size], &it.shape()[1..]].concat()).collect();
            if graph.bind(shapes.iter().map(Vec::as_slice)).is_none() {
                bail!(Unsupported, "its layers do not take {size} examples");
            }
        }
        Ok(())
    }
}
