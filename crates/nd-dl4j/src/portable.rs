//! The graph of a network for all batch sizes and lengths, for those who export it.

use nd_core::{DType, Error, ErrorKind, MAX_RANK, Result, bail, error};
use nd_ir::ops::{channel_axis, first_spatial_axis};
use nd_ir::{Dim, Fact, Graph};
use nd_ops::cnn::Channels;

use crate::lower::{End, Lowered, Signature};
use crate::{Declared, Model};

/// What a portable graph takes and gives.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The nodes whose results it gives, or none for the outputs.
    pub fetched: &'a [String],
    /// The inputs that have a mask.
    pub masked: &'a [String],
    /// Whether it goes on from a state.
    pub has_state: bool,
    /// The shapes of some inputs and masks, with `None` for an open size.
    pub shapes: &'a [(String, Vec<Option<usize>>)],
}

/// A graph with names for its ends.
#[derive(Debug)]
pub struct Portable {
    /// It holds the weights.
    pub graph: Graph,
    /// Each input followed by its mask, and then the state.
    pub inputs: Vec<String>,
    /// For each input of the model: its place among those, and that of its mask.
    pub places: Vec<(usize, Option<usize>)>,
    /// The results, and then the next state.
    pub outputs: Vec<String>,
}

impl Model {
    /// # Errors
    /// Of the kind `Shape` if the shapes of the inputs say too little, or do not fit.
    #[doc(hidden)]
    pub fn portable(&self, request: Request<'_>) -> Result<Portable> {
        let (network, config) = (&*self.schedules.network, self.config());
        let wanted =
            (!request.fetched.is_empty()).then(|| self.positions(request.fetched)).transpose()?;
        let customs = Vec::from_iter(
            network.custom_layers(wanted.as_deref()).iter().map(|it| it.to_string()),
        );
        if !customs.is_empty() {
            bail!(Unsupported, "custom layers cannot be exported: {}", customs.join(", "));
        } else if request.has_state && !self.is_recurrent() {
            bail!(Value, "it has no recurrent layer, and so no state");
        }
        let (mut inputs, mut places) = (Vec::new(), Vec::new());
        for name in &config.inputs {
            let is_masked = request.masked.contains(name);
            places.push((inputs.len(), is_masked.then_some(inputs.len() + 1)));
            inputs.push(name.clone());
            inputs.extend(is_masked.then(|| format!("{name}_mask")));
        }
        let check_named = |name: &String, own: &[String]| match own.contains(name) {
            true => Ok(()),
            false => Err(error!(NotFound, "the model's inputs are {own:?}, not {name:?}")),
        };
        request.masked.iter().try_for_each(|name| check_named(name, &config.inputs))?;
        request.shapes.iter().try_for_each(|(name, _)| check_named(name, &inputs))?;

        let masked = (0..places.len()).filter(|&index| places[index].1.is_some()).collect();
        let mut signature = Signature { masked, state: request.has_state.then(Vec::new), wanted };
        let lower = |shared| {
            let facts = self.open_facts(request, &inputs, &places, shared)?;
            network.lower(&signature, &facts, &[]).map(|lowered| (lowered, facts))
        };
        // Each input has lengths of its own, unless a layer needs them to be the same.
        let (Lowered { mut graph, end }, mut facts) =
            lower(0).or_else(|_| lower(1)).or_else(|_| lower(usize::MAX)).map_err(of_shapes)?;
        check_some_batch_fits(&graph, &facts)?;
        let mut outputs =
            if request.fetched.is_empty() { &config.outputs } else { request.fetched }.to_vec();
        // Lowering without a state has shown which arrays it has.
        if let (End::Results { state }, true) = (end, request.has_state) {
            facts.extend(graph.outputs[outputs.len()..].iter().map(|&it| graph.fact(it).clone()));
            for &(node, count) in &state {
                let names = ["h", "c"].map(|part| format!("{}_{part}", config.nodes[node].name));
                outputs.extend(names.iter().take(count).map(|name| format!("{name}_next")));
                inputs.extend(names.into_iter().take(count));
            }
            signature.state = Some(state);
            graph = network.lower(&signature, &facts, &[])?.graph;
        }
        Ok(Portable { graph, inputs, places, outputs })
    }

    /// Of each input and mask. The inputs have the same batch, and so many of their last open sizes
    /// are `shared` too.
    fn open_facts(
        &self,
        request: Request<'_>,
        names: &[String],
        places: &[(usize, Option<usize>)],
        shared: usize,
    ) -> Result<Vec<Fact>> {
        let given = |place: usize| {
            request.shapes.iter().rfind(|it| it.0 == names[place]).map(|it| it.1.clone())
        };
        let (network, mut facts) = (&*self.schedules.network, Vec::new());
        // Where an input's own readers do not tell its axis of time, a later layer may.
        let mut layouts = self.config().nodes.iter().map(|node| node.layer.channels);
        let sequences = layouts.find(|&it| it == Channels::Last).unwrap_or_default();
        for (declared, &(place, mask)) in network.inputs.iter().zip(places) {
            let sizes =
                declared.example.as_ref().map(|it| it.iter().map(|size| size.map(|it| it.usual)));
            let shape =
                given(place).or(sizes.map(|sizes| [None].into_iter().chain(sizes).collect()));
            let unknown = || error!(Shape, "the file does not tell the rank of {:?}", names[place]);
            let shape =
                shape.filter(|it| (1..=MAX_RANK).contains(&it.len())).ok_or_else(unknown)?;
            let open = |axis: usize| {
                let later = shape[axis + 1..].iter().filter(|size| size.is_none()).count();
                let owner = if later < shared { 0 } else { place };
                Dim::symbol(if axis == 0 { 0 } else { 1 + owner * MAX_RANK + later })
            };
            let shape = shape
                .iter()
                .enumerate()
                .map(|(axis, size)| size.map_or_else(|| open(axis), Dim::from));
            let shape = Vec::from_iter(shape);
            let dtype = if declared.is_indices { DType::I64 } else { network.dtype };
            facts.push(Fact::new(Some(dtype), Some(shape.clone())));
            let Some(mask) = mask else { continue };
            let usual = mask_shape(declared, &shape, sequences);
            let own = |(axis, size): (usize, Option<usize>)| {
                size.map(Dim::from).or(usual.get(axis).cloned())
            };
            let own = given(mask)
                .map_or(Some(usual.clone()), |it| it.into_iter().enumerate().map(own).collect());
            let own =
                own.ok_or_else(|| error!(Shape, "{:?} has too many open axes", names[mask]))?;
            facts.push(Fact::new(Some(network.dtype), Some(own)));
        }
        Ok(facts)
    }
}

/// Layers only assume that open sizes fit, so a row of the wrong length shows no earlier than here.
fn check_some_batch_fits(graph: &Graph, inputs: &[Fact]) -> Result<()> {
    let fits = |batch: usize| {
        let size = |dim: &Dim| if *dim == Dim::symbol(0) { Some(batch) } else { dim.fixed() };
        let shapes = inputs.iter().map(|it| it.shape.iter().flatten().map(size).collect());
        // With other open sizes there are too many to try.
        let shapes: Option<Vec<Vec<_>>> = shapes.collect();
        shapes.is_none_or(|shapes| graph.bind(shapes.iter().map(Vec::as_slice)).is_some())
    };
    if !(1..=4096).any(fits) {
        let shapes = Vec::from_iter(inputs.iter().map(|it| it.info().to_string()));
        bail!(Shape, "its layers do not take {}", shapes.join(" and "));
    }
    Ok(())
}

/// A mask has an element for each step of a sequence, each pixel of an image, or else each example.
fn mask_shape(declared: &Declared, input: &[Dim], sequences: Channels) -> Vec<Dim> {
    let (mut shape, rank) = (input.to_vec(), input.len());
    let usual_time = first_spatial_axis(sequences);
    match declared.time_axis(rank).or((rank == 3).then_some(usual_time)) {
        Some(time) => shape = vec![input[0].clone(), input[time].clone()],
        None if rank < 3 => shape = vec![input[0].clone(), 1.into()],
        None => shape[channel_axis(declared.channels, rank)] = 1.into(),
    }
    shape
}

/// Marks the error of a layer that needs the number of an open size.
fn of_shapes(error: Error) -> Error {
    let (needs_size, message) = (Dim::symbol(0).value().err(), error.to_string());
    match needs_size.is_some_and(|it| message.ends_with(&it.to_string())) {
        true => Error::new(ErrorKind::Shape, message),
        false => error,
    }
}
