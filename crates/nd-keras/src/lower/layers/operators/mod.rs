//! Functions that were called on the tensors of a functional model, such as `x * 2`.
//!
//! Keras 3 saves each as a class, Keras 2 as a `TFOpLambda` that names a function, and TensorFlow
//! 2.0 to 2.3 as a `TensorFlowOpLayer` with a node. All have the same arguments in the same order.

mod arithmetic;
mod shaping;

use nd_core::{DType, Result, UnaryOp, bail, error};
use nd_ir::Value;
use nd_ir::ops::{Binary, Reduction};
use serde_json::Value as Json;

use crate::config::Layer;
use crate::lower::activation::{self, Function};
use crate::lower::{Call, Tensor};
use crate::release::Release;

enum Operator {
    Unary(UnaryOp),
    Binary(Binary),
    Reduce(Reduction),
    Activation(Function),
    /// It is given its first argument.
    One(fn(&Call, Value) -> Result<Value>),
    Other(fn(&Call) -> Result<Vec<Value>>),
}

fn operator(layer: &Layer, release: Release) -> Result<Operator> {
    use Operator::{One, Other, Reduce, Unary};
    let full = layer.settings["function"].as_str().unwrap_or(&layer.kind);
    let name = crate::config::snake_case(full.rsplit('.').next().unwrap_or(full));
    let binary = Operator::Binary;
    Ok(match name.trim_start_matches("reduce_").trim_end_matches("_v2") {
        "add" => binary(Binary::Add),
        "bias_add" => One(arithmetic::bias_add),
        "subtract" | "sub" => binary(Binary::Sub),
        "multiply" | "mul" => binary(Binary::Mul),
        "divide" | "true_divide" | "truediv" | "real_div" => binary(Binary::Div),
        "floor_divide" | "floordiv" | "floor_div" => binary(Binary::FloorDiv),
        "mod" | "floormod" | "floor_mod" => binary(Binary::FloorMod),
        "power" | "pow" => binary(Binary::Pow),
        "maximum" => binary(Binary::Maximum),
        "minimum" => binary(Binary::Minimum),
        "squared_difference" => binary(Binary::SquaredDifference),
        "equal" | "eq" => binary(Binary::Equal),
        "not_equal" | "ne" => binary(Binary::NotEqual),
        "less" => binary(Binary::Less),
        "less_equal" => binary(Binary::LessEqual),
        "greater" => binary(Binary::Greater),
        "greater_equal" => binary(Binary::GreaterEqual),
        "logical_and" => binary(Binary::And),
        "logical_or" => binary(Binary::Or),

        "logical_not" => Unary(UnaryOp::Not),
        "negative" | "neg" => Unary(UnaryOp::Neg),
        "absolute" | "abs" => Unary(UnaryOp::Abs),
        "sign" => Unary(UnaryOp::Sign),
        "square" => Unary(UnaryOp::Square),
        "floor" => Unary(UnaryOp::Floor),
        "ceil" => Unary(UnaryOp::Ceil),
        "reciprocal" => Unary(UnaryOp::Recip),
        "sqrt" => Unary(UnaryOp::Sqrt),
        "rsqrt" => Unary(UnaryOp::Rsqrt),
        "exp" => Unary(UnaryOp::Exp),
        "expm1" => Unary(UnaryOp::ExpM1),
        "log" => Unary(UnaryOp::Ln),
        "log1p" => Unary(UnaryOp::Ln1p),
        "sin" => Unary(UnaryOp::Sin),
        "cos" => Unary(UnaryOp::Cos),
        "erf" => Unary(UnaryOp::Erf),

        "sum" => Reduce(Reduction::Sum),
        "prod" => Reduce(Reduction::Prod),
        "mean" => Reduce(Reduction::Mean),
        "max" | "amax" => Reduce(Reduction::Max),
        "min" | "amin" => Reduce(Reduction::Min),
        "any" => Reduce(Reduction::Any),
        "all" => Reduce(Reduction::All),
        "var" | "variance" => One(arithmetic::variance),
        "std" => One(|b, x| b.unary(UnaryOp::Sqrt, arithmetic::variance(b, x)?)),
        "argmax" => One(arithmetic::argmax),
        "softmax" => One(|b, x| arithmetic::softmax(b, x, false)),
        "log_softmax" => One(|b, x| arithmetic::softmax(b, x, true)),
        "normalize" | "l2_normalize" => One(arithmetic::normalize),
        "leaky_relu" | "elu" | "gelu" | "re_lu" => return Ok(One(arithmetic::rectifier(&name))),
        "celu" => One(arithmetic::celu),
        "clip" | "clip_by_value" => One(arithmetic::clip),
        "round" => One(arithmetic::round),
        "matmul" | "mat_mul" => One(arithmetic::matmul),
        "where" => One(arithmetic::select),
        "cast" | "convert_to_tensor" => One(arithmetic::cast),
        "identity" | "stop_gradient" | "copy" => One(|_, x| Ok(x)),
        "zeros_like" => One(|b, x| arithmetic::filled(b, x, 0.0)),
        "ones_like" => One(|b, x| arithmetic::filled(b, x, 1.0)),

        "get_item" | "getitem" => One(shaping::index),
        "reshape" => One(shaping::reshape),
        "transpose" => One(shaping::transpose),
        "swapaxes" => One(shaping::swap_axes),
        "moveaxis" => One(shaping::move_axis),
        "expand_dims" => One(shaping::expand_dims),
        "squeeze" => One(shaping::squeeze),
        "flip" | "reverse" => One(shaping::flip),
        "broadcast_to" => One(shaping::broadcast_to),
        "tile" => One(shaping::tile),
        "pad" => One(shaping::pad),
        "concatenate" | "concat" => Other(|b| shaping::join(b, false)),
        "stack" => Other(|b| shaping::join(b, true)),
        "split" => Other(shaping::split),
        name => match activation::named(name, release) {
            Some(function) => Operator::Activation(function),
            None => bail!(Unsupported, "the operator {full:?} is not supported"),
        },
    })
}

pub(in crate::lower) fn check(layer: &Layer, release: Release) -> Result<()> {
    operator(layer, release).map(drop)
}

pub(in crate::lower) fn lower(b: &Call) -> Result<Vec<Tensor>> {
    b.json("function");
    let x = || b.operand(first(b)?, b.float);
    let value = match operator(b.layer, b.release)? {
        Operator::Unary(op) => arithmetic::unary(b, op, x()?)?,
        Operator::Binary(op) => arithmetic::binary(b, op)?,
        Operator::Reduce(how) => arithmetic::reduce(b, how, x()?)?,
        Operator::Activation(function) => function.apply(b, b.floats(x()?)?)?,
        Operator::One(rule) => rule(b, x()?)?,
        Operator::Other(rule) => return Ok(rule(b)?.into_iter().map(Tensor::from).collect()),
    };
    Ok(vec![value.into()])
}

fn first<'a>(b: &Call<'a>) -> Result<&'a Json> {
    needed(b, 0, &["x", "x1", "xs", "condition"])
}

fn needed<'a>(b: &Call<'a>, position: usize, names: &[&'static str]) -> Result<&'a Json> {
    b.argument(position, names).ok_or_else(|| error!(Format, "it has no argument {:?}", names[0]))
}

/// Tensors and numbers, all of one dtype. That is a float if any of them is.
fn operands(b: &Call, all: &[&Json]) -> Result<Vec<Value>> {
    let widest = |values: &[Value]| {
        let dtypes = Vec::from_iter(values.iter().map(|&x| b.dtype(x)));
        match dtypes.iter().any(|dtype| dtype.is_float()) || dtypes.is_empty() {
            true => Ok(b.float),
            false => dtypes.into_iter().try_fold(DType::Bool, DType::promote),
        }
    };
    let dtype = widest(&Vec::from_iter(all.iter().filter_map(|it| Some(b.source(it)?.value))))?;
    let values = all.iter().map(|json| b.operand(json, dtype)).collect::<Result<Vec<_>>>()?;
    let dtype = widest(&values)?;
    values.into_iter().map(|x| b.cast(x, dtype)).collect()
}
