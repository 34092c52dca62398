//! Building a new network or graph.
//!
//! ```
//! use nd_dl4j::build::{Builder, Loss, layer, updater};
//! use nd_dl4j::config::Activation;
//!
//! let draft = Builder::sequential([1, 28, 28])
//!     .seed(42)
//!     .activation(Activation::Relu)
//!     .updater(updater::adam(1e-3))
//!     .layer(layer::convolution(20, [5, 5]))
//!     .layer(layer::max_pooling([2, 2]))
//!     .layer(layer::dense(100).dropout(0.25))
//!     .layer(layer::output(10, Loss::CrossEntropy))
//!     .build()?;
//! assert_eq!(draft.parameter("2_W")?.shape(), [20 * 12 * 12, 100]);
//! # Ok::<(), nd_core::Error>(())
//! ```
//!
//! It only writes DL4J's JSON. So an [`Object`] names any class that has no function here, and `with`
//! sets any field.

pub(crate) mod assembly;
pub(crate) mod fields;
mod infer;
pub mod layer;
mod object;
mod options;
pub mod schedule;
pub mod updater;

use nd_core::{DType, Result, bail};
use nd_ops::random::Rng;

use self::assembly::Assembly;
pub(crate) use self::layer::LayerBuilder;
pub use self::object::{Object, Value};
pub use self::options::{GradientNormalization, Loss};
use crate::Draft;
use crate::config::Settings;
use crate::config::json::Json;
use crate::draft::dtype_name;

/// The fields of a network that DL4J keeps beside each layer.
const BESIDE_LAYERS: [&str; 4] = ["seed", "miniBatch", "minimize", "optimizationAlgo"];

/// Builds a `MultiLayerNetwork` or a `ComputationGraph`. Each layer's `nIn` and preprocessor follow
/// from the shape of the input.
///
/// The settings that it shares with [`LayerBuilder`] are defaults for all layers that have weights.
/// Without them a layer has Xavier's weights, gradient descent at a rate of 0.001, and no
/// activation, or tanh if it is recurrent.
#[derive(Clone, Debug, Default)]
#[must_use]
#[doc(alias("NeuralNetConfiguration", "ListBuilder", "GraphBuilder"))]
pub struct Builder {
    is_sequential: bool,
    inputs: Vec<(String, Vec<usize>)>,
    layers: Vec<LayerBuilder>,
    dtype: Option<DType>,
    network: Settings,
    /// The defaults of the layers.
    fields: Settings,
}

impl Builder {
    /// A network in which each layer feeds the next. `example` is the shape of one example:
    /// `[features]`, `[features, steps]` or `[channels, height, width]`. The model will take
    /// sequences of any length.
    #[doc(alias("list", "setInputType"))]
    pub fn sequential(example: impl Into<Vec<usize>>) -> Self {
        Self { is_sequential: true, ..Self::default() }.input("input", example)
    }

    /// A graph, which needs an [`input`](Self::input) or several. Its outputs are the layers that
    /// feed no other.
    #[doc(alias = "graphBuilder")]
    pub fn graph() -> Self {
        Self::default()
    }

    /// Adds an input to a graph, with the shape of one example.
    #[doc(alias("addInputs", "setInputTypes"))]
    pub fn input(mut self, name: &str, example: impl Into<Vec<usize>>) -> Self {
        self.inputs.push((name.into(), example.into()));
        self
    }

    /// Adds a layer or a vertex. The one before feeds it, unless it names
    /// [others](LayerBuilder::after).
    #[doc(alias("addLayer", "addVertex"))]
    pub fn layer(mut self, layer: LayerBuilder) -> Self {
        self.layers.push(layer);
        self
    }

    /// The seed of the first weights and of dropout. Without one, or with 0, the system picks it.
    pub fn seed(self, seed: i64) -> Self {
        self.with_network("seed", seed)
    }

    /// The dtype of the parameters, if not `f32`.
    #[doc(alias = "dataType")]
    pub fn dtype(self, dtype: DType) -> Self {
        Self { dtype: Some(dtype), ..self }
    }

    /// Trains on sequences in segments of so many steps.
    #[doc(alias("tBPTTLength", "backpropType"))]
    pub fn truncated_bptt(self, steps: usize) -> Self {
        (self.with_network("backpropType", "TruncatedBPTT"))
            .with_network("tbpttFwdLength", steps)
            .with_network("tbpttBackLength", steps)
    }

    /// Sets a field of the whole configuration, such as `miniBatch` or `networkOutputs`.
    pub fn with_network(self, key: &str, value: impl Into<Value>) -> Self {
        Self { network: self.network.with(key, value.into().0), ..self }
    }

    /// The model, with the weights that DL4J would give it.
    ///
    /// # Errors
    /// If a layer does not fit what feeds it, a name or a class is unknown, or a setting is out of
    /// range. The error names the layer.
    #[doc(alias = "init")]
    pub fn build(&self) -> Result<Draft> {
        if self.inputs.is_empty() || self.is_sequential && self.inputs.len() > 1 {
            bail!(Value, "a graph needs an input, and a sequential network has exactly one");
        }
        fields::check_fields(&self.fields)?;
        let dtype = dtype_name(self.dtype.unwrap_or(DType::F32))?;
        let mut conf = Settings::default().with("dataType", dtype);
        for key in BESIDE_LAYERS {
            if let Some(value) = self.network.get::<&Json>(key)? {
                conf = conf.with(key, value.clone());
            }
        }
        if conf.get::<i64>("seed")?.unwrap_or(0) == 0 {
            conf = conf.with("seed", (Rng::from_entropy()?.seed() >> 1) as i64);
        }
        let names = Vec::from_iter(self.inputs.iter().map(|(name, _)| name.clone()));
        let network = match self.is_sequential {
            true => Settings::default().with("confs", Json::List(Vec::new())),
            false => (Settings::default().with("networkInputs", names))
                .with("defaultConfiguration", conf.clone()),
        };
        let own = self.network.without(&BESIDE_LAYERS.join(" "));
        let network = network.with("dataType", dtype).merged(&own);

        let mut assembly = Assembly::new(network, conf, &self.inputs)?;
        assembly.append(&self.layers, &[self.inputs[0].0.clone()], &self.fields)?;
        Draft::from_config(assembly.finish(self.network.get("networkOutputs")?)?)
    }
}
