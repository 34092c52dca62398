//! The custom ops that work element by element, and SameDiff's conditions.

use nd_core::{DType, Result, UnaryOp, bail, error};
use nd_ir::Value;
use nd_ir::ops::{Assembly, Axial, Binary, Reduction, Standard};
use nd_ops::bitwise;

use super::{Call, Table};

pub(super) const RULES: Table = &[
    ("assign", |call| call.take().and_then(|[x, y]| call.filled_like(x, y))),
    ("bits_hamming_distance", |call| {
        call.run("+,+ -> :i64", |[a, b]| bitwise::hamming_distance(a, b, ..))
    }),
    ("bitwise_and", |call| call.run("*,* -> *", |[a, b]| a.try_and(b))),
    ("bitwise_or", |call| call.run("*,* -> *", |[a, b]| a.try_or(b))),
    ("bitwise_xor", |call| call.run("*,* -> *", |[a, b]| a.try_xor(b))),
    ("ClipByValue", |call| {
        let x = call.input(0)?;
        let bound = |at| call.cast(call.input_or_float(at + 1, at)?, call.dtype(x));
        call.binary(Binary::Minimum, call.binary(Binary::Maximum, x, bound(0)?)?, bound(1)?)
    }),
    ("cyclic_rshift_bits", |call| call.run("*,* -> *", |[x, by]| bitwise::rotate_right(x, by))),
    ("cyclic_shift_bits", |call| call.run("*,* -> *", |[x, by]| bitwise::rotate_left(x, by))),
    ("is_numeric_tensor", |call| {
        let dtype = call.dtype(call.input(0)?);
        call.result_number(u8::from(!matches!(dtype, Some(DType::Bool | DType::Utf8))).into())
    }),
    ("mergeadd", |call| merged(call, Binary::Add)),
    ("mergeavg", |call| {
        call.with_number(Binary::Div, merged(call, Binary::Add)?, call.inputs.len() as f64)
    }),
    ("mergemax", |call| merged(call, Binary::Maximum)),
    ("mergemaxindex", |call| {
        let all = call.add(Assembly::Stack { axis: 0 }, call.inputs)?;
        call.add(Axial::ArgReduce { is_max: true, dtype: DType::I64 }, &[all, call.index(0)])
    }),
    ("mod", |call| match call.dtype(call.input(0)?).is_some_and(DType::is_integer) {
        true => call.add(Standard::Remainder.routine()?, call.inputs),
        false => call.take().and_then(|[a, b]| call.binary(Binary::FloorMod, a, b)),
    }),
    ("ones_as", |call| call.filled_like(call.input(0)?, call.result_number(1.0)?)),
    ("reversedivide", |call| call.take().and_then(|[a, b]| call.binary(Binary::Div, b, a))),
    ("reversesubtract", |call| call.take().and_then(|[a, b]| call.binary(Binary::Sub, b, a))),
    ("rshift_bits", |call| call.run("*,* -> *", |[x, by]| bitwise::shift_right(x, by))),
    ("shift_bits", |call| call.run("*,* -> *", |[x, by]| bitwise::shift_left(x, by))),
    ("tf_atan2", |call| call.add(Standard::Atan2.routine()?, call.inputs)),
    ("Where", |call| match *call.inputs {
        [condition, chosen, other] => call.select(condition, chosen, other),
        _ => call.add(Standard::NonZero.routine()?, call.inputs),
    }),
    ("zero_fraction", |call| {
        let is_zero = call.with_number(Binary::Equal, call.reshape(call.input(0)?, &[-1])?, 0.0)?;
        call.reduce(Reduction::Mean, call.cast(is_zero, Some(DType::F64))?, &[0], false)
    }),
    ("zeros_as", zeros_like),
    ("zeroslike", zeros_like),
];

fn zeros_like(call: &Call<'_>) -> Result<Value> {
    call.filled_like(call.input(0)?, call.result_number(0.0)?)
}

fn merged(call: &Call<'_>, op: Binary) -> Result<Value> {
    let (&first, rest) =
        call.inputs.split_first().ok_or_else(|| error!(Format, "it has no inputs"))?;
    rest.iter().try_fold(first, |all, &next| call.binary(op, all, next))
}

/// Whether each element meets the node's condition. Its float arguments start with the value to
/// compare with, and end with a tolerance and the condition's number.
pub(super) fn matches(call: &Call<'_>, x: Value) -> Result<Value> {
    use Binary::*;
    let &[value, .., tolerance, mode] = &call.node.floats[..] else {
        bail!(Format, "it has no condition")
    };
    let size = || call.unary(UnaryOp::Abs, x);
    let distance = || call.unary(UnaryOp::Abs, call.with_number(Sub, x, value)?);
    match mode as i64 {
        0 => call.with_number(LessEqual, distance()?, tolerance),
        1 => call.with_number(Greater, distance()?, tolerance),
        2 => call.with_number(Less, x, value),
        3 => call.with_number(Greater, x, value),
        4 => call.with_number(LessEqual, x, value),
        5 => call.with_number(GreaterEqual, x, value),
        6 => call.with_number(Less, size()?, value),
        7 => call.with_number(Greater, size()?, value),
        8 => call.unary(UnaryOp::IsInfinite, x),
        9 => call.unary(UnaryOp::IsNan, x),
        10 => call.with_number(Equal, x, value),
        11 => call.with_number(NotEqual, x, value),
        12 => call.with_number(GreaterEqual, size()?, value),
        13 => call.with_number(LessEqual, size()?, value),
        14 => call.unary(UnaryOp::IsFinite, x),
        15 => call.unary(UnaryOp::Not, call.unary(UnaryOp::IsFinite, x)?),
        other => bail!(Format, "there is no condition {other}"),
    }
}
