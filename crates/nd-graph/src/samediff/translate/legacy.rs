//! The ops that are known by a family and a number.

use std::f64::consts::FRAC_2_PI;

use nd_core::{DType, Result, UnaryOp, bail};
use nd_ir::Value;
use nd_ir::ops::{Binary, Elementwise, Standard};
use nd_ops::nn::Activation;
use nd_ops::{NdArray, math};

use super::elementwise::matches;
use super::reductions::{self, Over};
use super::{Call, Rule, fixed};
use crate::samediff::codes::family::*;
use crate::samediff::codes::{ACTIVATIONS, Code, Legacy, REDUCTIONS, UNARY};

pub(super) fn rule(code: Code) -> Option<Rule> {
    fn find<T: Clone>(table: Legacy<T>, code: Code) -> Option<T> {
        table.iter().find(|row| row.0 == code).map(|row| row.2.clone())
    }
    if let Some(op) = find(UNARY, code) {
        return Some(Box::new(move |call| unary(call, op)));
    } else if let Some(function) = find(ACTIVATIONS, code) {
        return Some(fixed(Elementwise::Activation(function)));
    } else if let Some(how) = find(REDUCTIONS, code) {
        return Some(Box::new(move |call| Over::of_legacy(call).and_then(|it| it.fold(how, it.x))));
    } else if let Some(reduce) = reductions::legacy(code) {
        return Some(Box::new(move |call| reduce(&Over::of_legacy(call)?)));
    }
    let rule: fn(&Call<'_>) -> Result<Value> = match (code.family, code.number) {
        (TO_SAME, 6) => |call| call.take().and_then(|[x]| cube(call, x)),
        (TO_SAME, 13) => |call| {
            let (x, other) = (call.input(0)?, call.input_or_float(1, 1)?);
            call.select(matches(call, x)?, call.cast(other, call.dtype(x))?, x)
        },
        (TO_BOOL, 5) => |call| matches(call, call.input(0)?),
        (OF_FLOATS, 5) => |call| derivative(call, Activation::HardTanh),
        (OF_FLOATS, 7) => |call| derivative(call, Activation::Softsign),
        (OF_FLOATS, 37) => |call| call.run("+ -> +", |[x]| math::rational_tanh(x)),
        (OF_FLOATS, 38) => {
            |call| call.with_number(Binary::Maximum, unary(call, UnaryOp::Tanh)?, 0.0)
        }
        (OF_FLOATS, 55) => precise_gelu,
        (SCALAR, 0) => |call| with_scalar(call, Binary::Add),
        (SCALAR, 1) => |call| with_scalar(call, Binary::Sub),
        (SCALAR, 2) => |call| with_scalar(call, Binary::Mul),
        (SCALAR, 3) => |call| with_scalar(call, Binary::Div),
        (SCALAR, 4) => |call| operands(call).and_then(|[x, it]| call.binary(Binary::Div, it, x)),
        (SCALAR, 5) => |call| operands(call).and_then(|[x, it]| call.binary(Binary::Sub, it, x)),
        (SCALAR, 6) => |call| with_scalar(call, Binary::Maximum),
        (SCALAR, 13) => |call| with_scalar(call, Binary::Minimum),
        (SCALAR, 14) => |call| operands(call).and_then(|[x, it]| call.filled_like(x, it)),
        (SCALAR, 18) => |call| call.add(Standard::Remainder.routine()?, &operands(call)?),
        (SCALAR, 31) => |call| with_scalar(call, Binary::Pow),
        (SCALAR, 36) => |call| derivative(call, Activation::LeakyRelu(number(call)?)),
        (SCALAR, 38) => {
            |call| call.with_number(Binary::Div, unary(call, UnaryOp::Ln)?, number(call)?.ln())
        }
        (SCALAR, 41) | (SCALAR_TO_BOOL, 1) => |call| with_scalar(call, Binary::Greater),
        (SCALAR_TO_BOOL, 0) => |call| with_scalar(call, Binary::Equal),
        (SCALAR_TO_BOOL, 2) => |call| with_scalar(call, Binary::Less),
        (SCALAR_TO_BOOL, 4) => |call| with_scalar(call, Binary::GreaterEqual),
        (SCALAR_TO_BOOL, 6) => |call| with_scalar(call, Binary::NotEqual),
        (SCALAR_TO_BOOL, 11) => |call| with_scalar(call, Binary::LessEqual),
        (PAIR_TO_BOOL, 7) => |call| logic(call, Binary::And),
        (PAIR_TO_BOOL, 8) => |call| logic(call, Binary::Or),
        (PAIR_TO_BOOL, 9) => |call| logic(call, Binary::NotEqual),
        // The two kinds of dropout, as at inference.
        (RANDOM, 1 | 2) => |call| call.input(0),
        _ if code == Code::LEAKY_RELU => |call| {
            call.add(Elementwise::Activation(Activation::LeakyRelu(number(call)?)), call.inputs)
        },
        _ if code == Code::RELU => |call| match number(call)? {
            0.0 => call.add(Elementwise::Activation(Activation::Relu), call.inputs),
            _ => with_scalar(call, Binary::Maximum),
        },
        _ if code == Code::RELU6 => |call| match number(call)? {
            0.0 => call.add(Elementwise::Activation(Activation::Relu6), call.inputs),
            _ => {
                let raised = with_scalar(call, Binary::Maximum)?;
                let six = call.number_like(raised, 6.0)?;
                call.binary(Binary::Minimum, raised, six)
            }
        },
        _ => return None,
    };
    Some(Box::new(rule))
}

/// In SameDiff a real function of any integers is `f32`.
fn unary(call: &Call<'_>, op: UnaryOp) -> Result<Value> {
    let [mut x] = call.take()?;
    let is_widened =
        |dtype: DType| dtype.is_integer() && op.result_dtype(dtype).ok() == Some(DType::F64);
    if call.dtype(x).is_some_and(is_widened) {
        x = call.add(Elementwise::Cast(DType::F32), &[x])?;
    }
    call.add(Elementwise::Unary(op), &[x])
}

fn scalar(call: &Call<'_>) -> Result<NdArray> {
    match &call.node.scalar {
        Some(scalar) if scalar.len() == 1 => scalar.reshape([]),
        _ => bail!(Format, "it has no scalar"),
    }
}

fn number(call: &Call<'_>) -> Result<f64> {
    scalar(call)?.cast(DType::F64)?.item()
}

fn operands(call: &Call<'_>) -> Result<[Value; 2]> {
    let [x] = call.take()?;
    Ok([x, call.like(x, &scalar(call)?)?])
}

fn with_scalar(call: &Call<'_>, op: Binary) -> Result<Value> {
    operands(call).and_then(|[x, scalar]| call.binary(op, x, scalar))
}

fn cube(call: &Call<'_>, x: Value) -> Result<Value> {
    call.binary(Binary::Mul, call.unary(UnaryOp::Square, x)?, x)
}

fn derivative(call: &Call<'_>, of: Activation) -> Result<Value> {
    call.run("+ -> +", move |[x]| of.derivative(x))
}

/// SameDiff cubes the coefficient too, and a model was trained with that.
fn precise_gelu(call: &Call<'_>) -> Result<Value> {
    let [x] = call.take()?;
    let inner =
        call.binary(Binary::Add, x, cube(call, call.with_number(Binary::Mul, x, 0.044715)?)?)?;
    let tanh =
        call.unary(UnaryOp::Tanh, call.with_number(Binary::Mul, inner, FRAC_2_PI.sqrt())?)?;
    let half = call.with_number(Binary::Mul, x, 0.5)?;
    call.mul_add(half, tanh, half)
}

fn logic(call: &Call<'_>, op: Binary) -> Result<Value> {
    let [a, b] = call.take()?.map(|x| call.cast(x, Some(DType::Bool)));
    call.binary(op, a?, b?)
}
