//! The operators that compute.

use std::f64::consts::FRAC_2_PI;

use nd_core::{DType, Result, UnaryOp, bail};
use nd_ir::Value;
use nd_ir::ops::{Axial, Binary, Product, Reduction};
use nd_ops::NdArray;
use nd_ops::nn::Activation;

use super::{first, needed, operands};
use crate::lower::Call;
use crate::lower::activation::{self, native};
use crate::lower::settings::{misfit, parse};

pub(super) fn unary(b: &Call, op: UnaryOp, x: Value) -> Result<Value> {
    match op {
        UnaryOp::Not => b.unary(op, b.cast(x, DType::Bool)?),
        UnaryOp::Neg | UnaryOp::Abs | UnaryOp::Sign | UnaryOp::Square => b.unary(op, x),
        _ => b.unary(op, b.floats(x)?),
    }
}

pub(super) fn binary(b: &Call, op: Binary) -> Result<Value> {
    let both = operands(b, &[first(b)?, needed(b, 1, &["y", "x2", "other", "bias"])?])?;
    let dtype = match op {
        Binary::And | Binary::Or => DType::Bool,
        Binary::Div => b.float,
        _ => b.dtype(both[0]),
    };
    b.combine(op, b.cast(both[0], dtype)?, b.cast(both[1], dtype)?)
}

pub(super) fn bias_add(b: &Call, _: Value) -> Result<Value> {
    match b.argument(2, &["data_format"]).filter(|it| **it != "NHWC") {
        Some(format) => Err(misfit("data_format", format)),
        None => binary(b, Binary::Add),
    }
}

/// The axes that the second argument names, or all, and whether they stay.
fn reduced_axes(b: &Call, x: Value) -> Result<(Vec<usize>, bool)> {
    let axes = b.argument(1, &["axis"]).map(|axes| b.axes_of(axes, b.rank(x))).transpose()?;
    let keeps = b.flag("keepdims", false)? | b.flag("keep_dims", false)?;
    Ok((axes.unwrap_or_else(|| (0..b.rank(x)).collect()), keeps))
}

pub(super) fn reduce(b: &Call, how: Reduction, x: Value) -> Result<Value> {
    let (axes, keeps) = reduced_axes(b, x)?;
    let dtype = match (how, b.dtype(x)) {
        (Reduction::Any | Reduction::All, _) => DType::Bool,
        (Reduction::Mean, _) if b.release.major() == 3 => b.float,
        (Reduction::Sum | Reduction::Prod, own) if !own.is_float() && own.size() < 4 => DType::I32,
        (_, own) => own,
    };
    b.reduce(how, b.cast(x, dtype)?, &axes, keeps)
}

pub(super) fn variance(b: &Call, x: Value) -> Result<Value> {
    let (axes, keeps) = reduced_axes(b, x)?;
    let variance = b.moments(b.floats(x)?, &axes)?.1;
    if keeps || axes.is_empty() { Ok(variance) } else { b.squeeze(variance, &axes) }
}

pub(super) fn argmax(b: &Call, x: Value) -> Result<Value> {
    let (axes, keeps) = reduced_axes(b, x)?;
    let [axis] = axes[..] else { bail!(Unsupported, "it needs one axis") };
    let places =
        b.cast(b.argmax(x, axis)?, if b.release.major() == 3 { DType::I32 } else { DType::I64 })?;
    if keeps { b.expand_dims(places, axis) } else { Ok(places) }
}

pub(super) fn softmax(b: &Call, x: Value, is_log: bool) -> Result<Value> {
    b.add(Axial::Softmax { axis: b.get("axis")?.unwrap_or(-1), is_log }, &[b.floats(x)?])
}

pub(super) fn normalize(b: &Call, x: Value) -> Result<Value> {
    if b.real("order", 2.0)? != 2.0 {
        bail!(Unsupported, "only the order 2 is supported");
    }
    let least = match b.release.major() {
        3 => b.real("epsilon", 1e-7)?.powi(2),
        _ => b.real("epsilon", 1e-12)?,
    };
    b.unit_length(b.floats(x)?, &reduced_axes(b, x)?.0, least)
}

/// The activations that have settings as operators.
pub(super) fn rectifier(name: &str) -> fn(&Call, Value) -> Result<Value> {
    match name {
        "leaky_relu" => |b, x| {
            native(
                b,
                Activation::LeakyRelu(b.real("negative_slope", b.real("alpha", 0.2)?)?),
                b.floats(x)?,
            )
        },
        "elu" => |b, x| native(b, Activation::Elu(b.real("alpha", 1.0)?), b.floats(x)?),
        "gelu" => |b, x| gelu(b, b.floats(x)?),
        _ => |b, x| activation::relu(b, b.floats(x)?),
    }
}

pub(super) fn celu(b: &Call, x: Value) -> Result<Value> {
    let (x, alpha) = (b.floats(x)?, b.real("alpha", 1.0)?);
    let below = b.with_number(Binary::Div, b.with_number(Binary::Minimum, x, 0.0)?, alpha)?;
    let below = b.with_number(Binary::Mul, b.unary(UnaryOp::ExpM1, below)?, alpha)?;
    b.binary(Binary::Add, native(b, Activation::Relu, x)?, below)
}

fn gelu(b: &Call, x: Value) -> Result<Value> {
    if !b.flag("approximate", false)? {
        return native(b, Activation::PreciseGelu, x);
    }
    // `(1 + tanh(u)) / 2` is the sigmoid of `2 u`.
    let factor = b.with_number(Binary::Mul, b.unary(UnaryOp::Square, x)?, 0.044715)?;
    let u = b.binary(Binary::Mul, x, b.with_number(Binary::Add, factor, 1.0)?)?;
    let share =
        b.unary(UnaryOp::Sigmoid, b.with_number(Binary::Mul, u, 2.0 * FRAC_2_PI.sqrt())?)?;
    b.binary(Binary::Mul, x, share)
}

pub(super) fn clip(b: &Call, _: Value) -> Result<Value> {
    let bounds =
        [needed(b, 1, &["x_min", "clip_value_min"])?, needed(b, 2, &["x_max", "clip_value_max"])?];
    let all = operands(b, &[first(b)?, bounds[0], bounds[1]])?;
    b.combine(Binary::Minimum, b.combine(Binary::Maximum, all[0], all[1])?, all[2])
}

pub(super) fn round(b: &Call, x: Value) -> Result<Value> {
    if b.real("decimals", 0.0)? != 0.0 {
        bail!(Unsupported, "only rounding to whole numbers is supported");
    }
    b.unary(UnaryOp::RoundTiesEven, x)
}

pub(super) fn matmul(b: &Call, _: Value) -> Result<Value> {
    let both = operands(b, &[first(b)?, needed(b, 1, &["x2", "b"])?])?;
    let transposes = [b.flag("transpose_a", false)?, b.flag("transpose_b", false)?];
    b.add(Product::MatMul { transposes }, &both)
}

pub(super) fn select(b: &Call, condition: Value) -> Result<Value> {
    // Keras 2 names the choices `x` and `y`.
    let both = operands(b, &[needed(b, 1, &["x1", "x"])?, needed(b, 2, &["x2", "y"])?])?;
    let (condition, shape) = (b.cast(condition, DType::Bool)?, b.shape(condition));
    b.select(condition, b.meeting(both[0], &shape)?, b.meeting(both[1], &shape)?)
}

/// Halves are computed as the model's floats.
fn dtype(b: &Call, x: Value) -> Result<DType> {
    let Some(json) = b.argument(1, &["dtype"]) else { return Ok(b.dtype(x)) };
    match parse::<String>("dtype", json)?.parse()? {
        DType::F16 | DType::BF16 => Ok(b.float),
        DType::Utf8 => bail!(Unsupported, "strings are not supported"),
        dtype => Ok(dtype),
    }
}

pub(super) fn cast(b: &Call, x: Value) -> Result<Value> {
    b.cast(x, dtype(b, x)?)
}

pub(super) fn filled(b: &Call, x: Value, number: f64) -> Result<Value> {
    b.broadcast_to(b.constant(NdArray::full([], number, dtype(b, x)?)?), &b.shape(x))
}
