//! The settings that one layer takes, and that a whole network takes as defaults.

use super::{Builder, LayerBuilder, Object, Value};
use crate::config::classes::{self, penalty};
use crate::config::json::Json;
use crate::config::{Activation, Settings, WeightInit};

/// What an output layer minimizes. `with("lossFn", ..)` takes any other of DL4J's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "LossFunction")]
pub enum Loss {
    /// For one of several classes, after a softmax.
    #[doc(alias("MCXENT", "NEGATIVELOGLIKELIHOOD"))]
    CrossEntropy,
    /// The same, for labels that are the numbers of the classes.
    #[doc(alias = "SPARSE_MCXENT")]
    SparseCrossEntropy,
    /// For columns that are each true or false, after a sigmoid.
    #[doc(alias = "XENT")]
    BinaryCrossEntropy,
    /// The mean squared error.
    #[doc(alias = "MSE")]
    MeanSquaredError,
    /// The mean absolute error.
    #[doc(alias = "MAE")]
    MeanAbsoluteError,
}

impl Loss {
    /// `layer` with this loss, and with the activation that goes with it.
    pub(super) fn of(self, layer: LayerBuilder) -> LayerBuilder {
        let (class, activation) = match self {
            Self::CrossEntropy => ("LossMCXENT", Activation::Softmax),
            Self::SparseCrossEntropy => ("LossSparseMCXENT", Activation::Softmax),
            Self::BinaryCrossEntropy => ("LossBinaryXENT", Activation::Sigmoid),
            Self::MeanSquaredError => ("LossMSE", Activation::Identity),
            Self::MeanAbsoluteError => ("LossMAE", Activation::Identity),
        };
        layer.with("lossFn", Object(classes::loss(class))).activation(activation)
    }
}

/// What is done to a layer's gradient before the updater gets it. Each number is a threshold.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum GradientNormalization {
    /// Clamps each element.
    ClipElementWiseAbsoluteValue(f64),
    /// Scales the layer's gradient down to this norm.
    ClipL2PerLayer(f64),
    /// The same, for each parameter by itself.
    ClipL2PerParamType(f64),
    /// Divides the layer's gradient by its norm.
    RenormalizeL2PerLayer,
    /// The same, for each parameter by itself.
    RenormalizeL2PerParamType,
}

impl GradientNormalization {
    fn parts(self) -> (&'static str, f64) {
        match self {
            Self::ClipElementWiseAbsoluteValue(most) => ("ClipElementWiseAbsoluteValue", most),
            Self::ClipL2PerLayer(most) => ("ClipL2PerLayer", most),
            Self::ClipL2PerParamType(most) => ("ClipL2PerParamType", most),
            Self::RenormalizeL2PerLayer => ("RenormalizeL2PerLayer", 1.0),
            Self::RenormalizeL2PerParamType => ("RenormalizeL2PerParamType", 1.0),
        }
    }
}

/// The list under `key` with `item` added. It takes the place of one of its class.
fn listed(fields: &Settings, key: &str, item: Settings) -> Value {
    let old = fields.get::<Vec<&Settings>>(key).ok().flatten().unwrap_or_default().into_iter();
    let others = old.filter(|old| old.class().ok() != item.class().ok()).cloned();
    Value(Vec::from_iter(others.chain([item.clone()])).into())
}

macro_rules! options {
    ($($builder:ty),+) => {$(
        /// # Settings of a layer
        impl $builder {
            /// Sets any field of a layer, by its name in the JSON. Building fails if no class of DL4J
            /// has a field of that name.
            pub fn with(self, key: &str, value: impl Into<Value>) -> Self {
                Self { fields: self.fields.with(key, value.into().0), ..self }
            }

            /// The function that is applied to the result.
            pub fn activation(self, function: Activation) -> Self {
                self.with("activationFn", function)
            }

            /// How the first weights are drawn. `Other` takes any name of DL4J's `WeightInit`.
            #[doc(alias = "weightInit")]
            pub fn weight_init(self, init: WeightInit) -> Self {
                self.with("weightInitFn", Object(classes::weight_init(&init)))
            }

            /// What turns gradients into steps: one of [`updater`](super::updater)'s.
            pub fn updater(self, updater: Object) -> Self {
                self.with("iupdater", updater)
            }

            /// Drops this share of the layer's input in training. DL4J's `dropOut` takes the share
            /// that is kept instead.
            #[doc(alias = "dropOut")]
            pub fn dropout(self, rate: f64) -> Self {
                let dropout = (rate != 0.0).then(|| Object::new("Dropout").with("p", 1.0 - rate));
                self.with("idropout", dropout.map_or(Value(Json::Null), Value::from))
            }

            /// Penalizes the weights' absolute values. A layer that has a penalty of its own takes
            /// none of the network's.
            pub fn l1(self, coefficient: f64) -> Self {
                self.adding("regularization", penalty("L1Regularization", "l1", coefficient))
            }

            /// Penalizes the weights' squares.
            pub fn l2(self, coefficient: f64) -> Self {
                self.adding("regularization", penalty("L2Regularization", "l2", coefficient))
            }

            /// Shrinks the weights in each step, by this share times the learning rate.
            #[doc(alias = "weightDecay")]
            pub fn weight_decay(self, coefficient: f64) -> Self {
                let decay = penalty("WeightDecay", "coeff", coefficient).with("applyLR", true);
                self.adding("regularization", decay)
            }

            /// Clips or rescales the gradient.
            #[doc(alias = "gradientNormalization")]
            pub fn gradient_normalization(self, how: GradientNormalization) -> Self {
                let (name, threshold) = how.parts();
                self.with("gradientNormalization", name)
                    .with("gradientNormalizationThreshold", threshold)
            }

            /// Applies a constraint to the weights after each step, such as
            /// `Object::new("MaxNormConstraint").with("maxNorm", 2.0).with("dimensions", [0])`.
            /// Its field `params` may name other parameters.
            #[doc(alias = "constrainWeights")]
            pub fn constraint(self, constraint: Object) -> Self {
                self.adding("constraints", constraint.0.or("epsilon", 1e-6))
            }

            fn adding(self, key: &str, item: Settings) -> Self {
                let list = listed(&self.fields, key, item);
                self.with(key, list)
            }
        }
    )+};
}

options!(Builder, LayerBuilder);
