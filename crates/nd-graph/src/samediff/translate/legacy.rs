//! The ops that are known by a family and a number.

use nd_core::{DType, Result, UnaryOp, bail};
use nd_ir::Value;
use nd_ir::ops::{Assembly, Axial, Binary, Elementwise, Reduction, integers};
use nd_ops::NdArray;
use nd_ops::nn::Activation;

use super::{Call, Rule, fixed};
use crate::samediff::codes::family::{REDUCE_TO_FLOAT, SCALAR};
use crate::samediff::codes::{ACTIVATIONS, Code, Legacy, REDUCTIONS, UNARY};

/// As the only axis of a reduction, it stands for all.
const ALL_AXES: isize = i32::MAX as isize;

pub(super) fn rule(code: Code) -> Option<Rule> {
    fn find<T: Clone>(table: Legacy<T>, code: Code) -> Option<T> {
        table.iter().find(|row| row.0 == code).map(|row| row.2.clone())
    }
    if let Some(op) = find(UNARY, code) {
        return Some(Box::new(move |call| unary(call, op)));
    } else if let Some(function) = find(ACTIVATIONS, code) {
        return Some(fixed(Elementwise::Activation(function)));
    } else if let Some(how) = find(REDUCTIONS, code) {
        return Some(Box::new(move |call| reduce(call, None, how)));
    }
    let rule: fn(&mut Call<'_>) -> Result<Value> = match (code.family, code.number) {
        (REDUCE_TO_FLOAT, 2) => |call| reduce(call, Some(UnaryOp::Abs), Reduction::Sum),
        (REDUCE_TO_FLOAT, 3) => |call| {
            let squares = reduce(call, Some(UnaryOp::Square), Reduction::Sum)?;
            call.add(Elementwise::Unary(UnaryOp::Sqrt), &[squares])
        },
        (REDUCE_TO_FLOAT, 4) => |call| reduce(call, Some(UnaryOp::Abs), Reduction::Max),
        (REDUCE_TO_FLOAT, 7) => |call| reduce(call, Some(UnaryOp::Square), Reduction::Sum),
        (SCALAR, 0) => |call| with_scalar(call, Binary::Add),
        (SCALAR, 1) => |call| with_scalar(call, Binary::Sub),
        (SCALAR, 2) => |call| with_scalar(call, Binary::Mul),
        (SCALAR, 3) => |call| with_scalar(call, Binary::Div),
        (SCALAR, 4) => |call| operands(call).and_then(|[x, it]| call.binary(Binary::Div, it, x)),
        (SCALAR, 5) => |call| operands(call).and_then(|[x, it]| call.binary(Binary::Sub, it, x)),
        (SCALAR, 6) => |call| with_scalar(call, Binary::Maximum),
        (SCALAR, 13) => |call| with_scalar(call, Binary::Minimum),
        (SCALAR, 31) => |call| with_scalar(call, Binary::Pow),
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
fn unary(call: &mut Call<'_>, op: UnaryOp) -> Result<Value> {
    let [mut x] = call.take()?;
    let is_widened =
        |dtype: DType| dtype.is_integer() && op.result_dtype(dtype).ok() == Some(DType::F64);
    if call.ir.fact(x).dtype.is_some_and(is_widened) {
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

fn operands(call: &mut Call<'_>) -> Result<[Value; 2]> {
    let [x] = call.take()?;
    Ok([x, call.like(x, &scalar(call)?)?])
}

fn with_scalar(call: &mut Call<'_>, op: Binary) -> Result<Value> {
    operands(call).and_then(|[x, scalar]| call.binary(op, x, scalar))
}

fn reduce(call: &mut Call<'_>, first: Option<UnaryOp>, how: Reduction) -> Result<Value> {
    let [mut x, mut list] = match *call.inputs {
        [x] => [x, call.ir.constant(call.node.axes.clone().into())],
        _ => call.take()?,
    };
    let listed = call.ir.constant_of(list).map(integers).transpose()?;
    if matches!(listed.as_deref(), Some([] | [ALL_AXES])) {
        let shape = call.add(Assembly::Shape, &[x])?;
        let rank = call.add(Assembly::Shape, &[shape])?;
        let [start, step] = [0, 1].map(|number| call.ir.integers(&[number]));
        list = call.add(Assembly::Range, &[start, rank, step])?;
    }
    let is_float = call.ir.fact(x).dtype.is_none_or(DType::is_float);
    if call.node.code.family == REDUCE_TO_FLOAT && !is_float {
        x = call.add(Elementwise::Cast(DType::F32), &[x])?;
    }
    if let Some(op) = first {
        x = call.add(Elementwise::Unary(op), &[x])?;
    }
    call.add(Axial::Reduce { how, keeps_axes: call.flag(0) }, &[x, list])
}
