//! Running a network.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use nd_core::{Result, bail, error};
use nd_ops::data::Normalizer;
use nd_ops::{Device, NdArray, Precision};

use crate::config::Config;
use crate::lower::Network;
use crate::schedules::Schedules;
use crate::{Declared, Loader, SavedModel, State, TensorInfo};

/// One input of a model, with its mask if it has one. An array converts into it.
#[derive(Clone, Debug)]
pub struct Input {
    pub(crate) values: NdArray,
    pub(crate) mask: Option<NdArray>,
}

impl Input {
    /// An input whose `mask` is 0 where it is only padding, and 1 elsewhere. The mask of a sequence
    /// is `[batch, steps]`; that of images has four axes, and broadcasts.
    pub fn masked(values: NdArray, mask: NdArray) -> Self {
        Self { values, mask: Some(mask) }
    }
}

impl From<NdArray> for Input {
    fn from(values: NdArray) -> Self {
        Self { values, mask: None }
    }
}

impl From<&NdArray> for Input {
    fn from(values: &NdArray) -> Self {
        values.clone().into()
    }
}

/// A network whose weights are packed for its device. Clones and threads share it.
///
/// Inputs have the batch on axis 0. They may be of any numeric dtype and on any device; results
/// have the model's. Halves are computed in `f32`, though a GPU multiplies them as they are. A result
/// may be in any layout, as a permuted array is.
///
/// The errors of running name the layer, and what it expected.
#[derive(Clone)]
#[doc(alias("MultiLayerNetwork", "ComputationGraph"))]
pub struct Model {
    pub(crate) schedules: Arc<Schedules>,
    /// See [`Model::allow_elements`].
    pub(crate) allowed: usize,
}

impl Model {
    /// Loads a zip of DL4J's `ModelSerializer`. [`Loader`] has options.
    ///
    /// # Errors
    /// If the file is unreadable or damaged, its parameters do not fit its layers, or it has a
    /// class that is not built in.
    #[doc(alias("restoreMultiLayerNetwork", "restoreComputationGraph"))]
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Loader::new().load(path)
    }

    /// Makes a model that has been read ready to run on the processor.
    ///
    /// # Errors
    /// If it has a class that is neither built in nor supplied to the [`Loader`].
    pub fn new(saved: SavedModel) -> Result<Self> {
        let schedules =
            Schedules::new(Network::new(saved)?.into(), Device::CPU, Precision::F32)?.into();
        Ok(Self { schedules, allowed: 0 })
    }

    /// The same model on `device`.
    ///
    /// # Errors
    /// If its memory is full.
    pub fn to(&self, device: Device) -> Result<Self> {
        self.packed_for(device, self.schedules.weights.precision())
    }

    /// The same model, with its weights packed for this `precision`.
    ///
    /// # Errors
    /// If the memory is full.
    pub fn with_precision(&self, precision: Precision) -> Result<Self> {
        self.packed_for(self.device(), precision)
    }

    fn packed_for(&self, device: Device, precision: Precision) -> Result<Self> {
        if (device, precision) == (self.device(), self.schedules.weights.precision()) {
            return Ok(self.clone());
        }
        let schedules = Schedules::new(self.schedules.network.clone(), device, precision)?.into();
        Ok(Self { schedules, ..*self })
    }

    /// Lets a layer's result have at least `count` elements, and raises the other bounds of a run in
    /// proportion. The usual bound is 2^26 for each example, or 1024 times the inputs if that is more.
    #[must_use]
    pub fn allow_elements(self, count: usize) -> Self {
        Self { allowed: count, ..self }
    }

    /// Where it runs.
    pub fn device(&self) -> Device {
        self.schedules.weights.device()
    }

    /// Its parameters, normalizer and updater state.
    pub fn saved(&self) -> &SavedModel {
        &self.schedules.network.saved
    }

    /// Its layers and their settings.
    pub fn config(&self) -> &Config {
        self.saved().config()
    }

    /// What its layers tell of each input, in the order of the [`Config`]'s. The batch is open, and
    /// so are the length of a sequence and the size of an image, unless only one size fits the layers.
    /// An input may have any other numeric dtype too, and some layers take a second form, such as
    /// images in the place of their rows.
    pub fn inputs(&self) -> Vec<TensorInfo> {
        self.schedules.network.declared_inputs()
    }

    /// All that its layers tell of each input.
    #[doc(hidden)]
    pub fn declared(&self) -> &[Declared] {
        &self.schedules.network.inputs
    }

    /// What follows from that for each output. After a [`CustomLayer`](crate::CustomLayer) no
    /// shape is known.
    pub fn outputs(&self) -> Vec<TensorInfo> {
        let graph = self.schedules.network.lower_as_declared();
        let shape =
            |index: usize| graph.as_ref().and_then(|it| it.fact(it.outputs[index]).info().shape);
        let dtype = Some(self.saved().coefficients().dtype());
        (0..self.config().outputs.len()).map(|index| TensorInfo::new(dtype, shape(index))).collect()
    }

    /// The normalizer that was saved with it, which is for the caller to apply.
    ///
    /// # Errors
    /// As [`SavedModel::normalizer`].
    pub fn normalizer(&self) -> Result<Option<&Normalizer>> {
        self.saved().normalizer()
    }

    /// Whether it has layers that remember anything from one [step](Self::step) to the next.
    pub fn is_recurrent(&self) -> bool {
        !self.schedules.network.recurrent.is_empty()
    }

    /// Runs a model that has one input and one output.
    #[doc(alias = "outputSingle")]
    pub fn output(&self, input: impl Into<Input>) -> Result<NdArray> {
        self.check_one_output()?;
        Ok(self.output_all([input])?.remove(0))
    }

    /// Runs any model. The inputs and the results are in the order of the [`Config`]'s.
    pub fn output_all(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
    ) -> Result<Vec<NdArray>> {
        self.schedules.run(collect(inputs), None, None, self.allowed)
    }

    /// The results of these [nodes](Config::node), running only what they need.
    ///
    /// # Errors
    /// Also if a name is no node's.
    pub fn fetch(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<NdArray>> {
        self.schedules.run(collect(inputs), Some(self.positions(names)?), None, self.allowed)
    }

    pub(crate) fn positions(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<usize>> {
        let position = |name: &str| {
            let missing = || error!(NotFound, "the model has no layer named {name:?}");
            self.config().position(name).ok_or_else(missing)
        };
        names.into_iter().map(|name| position(name.as_ref())).collect()
    }

    /// The name and the result of every node, in the order of the [`Config`].
    #[doc(alias = "feedForward")]
    pub fn activations(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
    ) -> Result<Vec<(String, NdArray)>> {
        let nodes = &self.config().nodes;
        let results = self.schedules.run(
            collect(inputs),
            Some(Vec::from_iter(0..nodes.len())),
            None,
            self.allowed,
        )?;
        Ok(nodes.iter().map(|node| node.name.clone()).zip(results).collect())
    }

    /// As [`output`](Self::output), but recurrent layers go on from `state`, and leave theirs in
    /// it. The input is a sequence, or one step as `[batch, features]`, and the result is the same
    /// kind. A model without such layers gives its usual output.
    ///
    /// # Errors
    /// Also if a layer reads ahead, as bidirectional ones do, or the state is of another batch
    /// size. An error leaves the state as it was.
    #[doc(alias = "rnnTimeStep")]
    pub fn step(&self, input: impl Into<Input>, state: &mut State) -> Result<NdArray> {
        self.check_one_output()?;
        Ok(self.step_all([input], state)?.remove(0))
    }

    /// As [`step`](Self::step), for any number of inputs and outputs.
    pub fn step_all(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Input>>,
        state: &mut State,
    ) -> Result<Vec<NdArray>> {
        self.schedules.run(collect(inputs), None, Some(state), self.allowed)
    }

    fn check_one_output(&self) -> Result<()> {
        match &self.config().outputs[..] {
            [_] => Ok(()),
            names => {
                bail!(Shape, "the model has the outputs {names:?}; use `output_all` or `step_all`")
            }
        }
    }
}

pub(crate) fn collect(inputs: impl IntoIterator<Item = impl Into<Input>>) -> Vec<Input> {
    inputs.into_iter().map(Into::into).collect()
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("saved", self.saved())
            .field("device", &self.device())
            .finish()
    }
}
