//! Activations, as settings and as layers.

use nd_core::{Result, UnaryOp, bail};
use nd_ir::ops::{Axial, Binary, Elementwise};
use nd_ir::{Dim, Value};
use nd_ops::nn::Activation;
use serde_json::Value as Json;

use super::{Call, Tensor};
use crate::config::Layer;
use crate::config::json::excerpt;
use crate::release::Release;

/// What Keras adds to a score that is masked.
pub(super) const HIDDEN: f64 = -1e9;

pub(super) enum Function {
    Native(Activation),
    Spelled(fn(&Call, Value) -> Result<Value>),
    /// A layer such as `LeakyReLU` may stand where a name does.
    Layer(Box<Layer>),
}

/// `name` is an activation's, or an operator's in snake case.
pub(super) fn named(name: &str, release: Release) -> Option<Function> {
    use Activation::*;
    let spelled = |rule| Some(Function::Spelled(rule));
    Some(Function::Native(match name {
        "linear" => Identity,
        "relu" => Relu,
        "relu6" => Relu6,
        "leaky_relu" => LeakyRelu(0.2),
        "elu" | "celu" => Elu(1.0),
        "selu" => Selu,
        "gelu" => PreciseGelu,
        "sigmoid" => Sigmoid,
        "log_sigmoid" => LogSigmoid,
        "hard_sigmoid" if release.major() < 3 => HardSigmoid,
        "tanh" => Tanh,
        "hard_tanh" => HardTanh,
        "softplus" => Softplus,
        "softsign" => Softsign,
        "swish" | "silu" => Swish,
        "mish" => Mish,
        "hard_sigmoid" => return spelled(hard_sigmoid),
        "hard_silu" | "hard_swish" => {
            return spelled(|b, x| b.binary(Binary::Mul, x, hard_sigmoid(b, x)?));
        }
        "exponential" => return spelled(|b, x| b.unary(UnaryOp::Exp, x)),
        "softmax" | "softmax_v2" => return spelled(|b, x| b.softmax(x, -1)),
        "log_softmax" | "log_softmax_v2" => {
            return spelled(|b, x| b.add(Axial::Softmax { axis: -1, is_log: true }, &[x]));
        }
        _ => return None,
    }))
}

/// Keras 3's is flatter than that of Keras 2.
fn hard_sigmoid(b: &Call, x: Value) -> Result<Value> {
    let clipped = native(b, Activation::Relu6, b.with_number(Binary::Add, x, 3.0)?)?;
    b.with_number(Binary::Div, clipped, 6.0)
}

pub(super) fn native(b: &Call, function: Activation, x: Value) -> Result<Value> {
    match function {
        Activation::Identity => Ok(x),
        _ => b.add(Elementwise::Activation(function), &[x]),
    }
}

fn parse(json: &Json, release: Release) -> Result<Function> {
    let is_keras = json["module"]
        .as_str()
        .is_some_and(|it| it.starts_with("keras.") || it.starts_with("tensorflow."));
    let function = match json["class_name"].as_str() {
        None => json.as_str().and_then(|name| named(name, release)),
        Some("function") if is_keras => json["config"].as_str().and_then(|it| named(it, release)),
        Some("function") => bail!(
            Unsupported,
            "the activation {} is the user's own function, whose code is not in the file",
            excerpt(&json["config"])
        ),
        Some("ReLU" | "LeakyReLU" | "ELU" | "ThresholdedReLU" | "Softmax") => {
            Some(Function::Layer(Layer::parse(json.clone(), release)?.into()))
        }
        Some(_) => None,
    };
    let name = json.get("config").filter(|it| it.is_string()).or(json.get("class_name"));
    function.ok_or_else(|| {
        nd_core::error!(
            Unsupported,
            "the activation {} is not supported",
            excerpt(name.unwrap_or(json))
        )
    })
}

pub(super) fn check(json: &Json, release: Release) -> Result<()> {
    if json.is_null() { Ok(()) } else { parse(json, release).map(drop) }
}

impl Function {
    /// That of a setting.
    pub fn of(b: &Call, key: &'static str) -> Result<Self> {
        b.json(key).map_or(Ok(Self::Native(Activation::Identity)), |json| parse(json, b.release))
    }

    pub fn apply(&self, b: &Call, x: Value) -> Result<Value> {
        match self {
            Self::Native(function) => native(b, function.clone(), x),
            Self::Spelled(rule) => rule(b, x),
            Self::Layer(layer) => Ok(b.apply(layer, &[x.into()])?[0].value),
        }
    }
}

/// The layer's own activation.
pub(super) fn own(b: &Call, x: Value) -> Result<Value> {
    Function::of(b, "activation")?.apply(b, x)
}

pub(super) fn with_parameter(b: &Call, x: Value) -> Result<Value> {
    let function = match &*b.layer.kind {
        "LeakyReLU" => Activation::LeakyRelu(b.real("negative_slope", b.real("alpha", 0.3)?)?),
        "ELU" => Activation::Elu(b.real("alpha", 1.0)?),
        _ => Activation::ThresholdedRelu(b.real("theta", 1.0)?),
    };
    native(b, function, x)
}

pub(super) fn relu(b: &Call, x: Value) -> Result<Value> {
    let (slope, threshold) = (b.real("negative_slope", 0.0)?, b.real("threshold", 0.0)?);
    let above = match (threshold, b.real("max_value", f64::INFINITY)?) {
        (0.0, f64::INFINITY) if slope != 0.0 => return native(b, Activation::LeakyRelu(slope), x),
        (0.0, f64::INFINITY) => native(b, Activation::Relu, x)?,
        (0.0, 6.0) => native(b, Activation::Relu6, x)?,
        (_, f64::INFINITY) => native(b, Activation::ThresholdedRelu(threshold), x)?,
        (_, most) => {
            let above = native(b, Activation::ThresholdedRelu(threshold.max(0.0)), x)?;
            b.with_number(Binary::Minimum, above, most)?
        }
    };
    if slope == 0.0 {
        return Ok(above);
    }
    let below = b.with_number(Binary::Minimum, b.with_number(Binary::Sub, x, threshold)?, 0.0)?;
    b.binary(Binary::Add, above, b.with_number(Binary::Mul, below, slope)?)
}

pub(super) fn prelu(b: &Call, x: Value) -> Result<Value> {
    let mut shape = b.shape_of(x, 1..)?;
    // Keras 1 writes `[null]` for none.
    for axis in b.get::<Vec<Option<isize>>>("shared_axes")?.into_iter().flatten().flatten() {
        shape[nd_core::internal::resolve_axis(axis, b.rank(x))?] = Dim::Fixed(1);
    }
    let below =
        b.binary(Binary::Mul, b.with_number(Binary::Minimum, x, 0.0)?, b.weight(&shape[1..])?)?;
    b.binary(Binary::Add, native(b, Activation::Relu, x)?, below)
}

/// Its mask meets the last axes, unlike that of any other layer.
pub(super) fn softmax(b: &Call) -> Result<Vec<Tensor>> {
    let input = b.input()?;
    let (mut x, mask) = (b.floats(input.value)?, input.mask.filter(|_| b.release.is_since(2, 4)));
    let mask = mask.map(|mask| b.meeting(mask, &b.shape(x))).transpose()?;
    if let Some(mask) = mask {
        x = b.select(mask, x, b.number(HIDDEN, x)?)?;
    }
    let (axes, shape) = (b.axes(x)?, b.shape(x));
    let mut value = match axes[..] {
        [axis] => b.softmax(x, axis as isize)?,
        [first, .., last] if last - first + 1 == axes.len() => {
            let joined =
                [&shape[..first], &[shape[first..=last].iter().product()], &shape[last + 1..]];
            b.reshape(b.softmax(b.reshape(x, &joined.concat())?, first as isize)?, &shape)?
        }
        _ => bail!(Unsupported, "its axes {axes:?} are not neighbours"),
    };
    if let Some(mask) = mask.filter(|_| b.release.is_since(3, 10)) {
        value = b.select(mask, value, b.number(0.0, x)?)?;
    }
    Ok(vec![Tensor { value, ..input }])
}
