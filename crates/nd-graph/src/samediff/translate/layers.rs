//! Dense layers, activations with settings, normalization and attention.

use nd_core::{Result, UnaryOp, bail, error};
use nd_ir::Value;
use nd_ir::ops::{Axial, Binary, Elementwise, Normalization, Reduction, View};
use nd_ops::nn::{self, Activation};

use super::{Call, Table};

pub(super) const RULES: Table = &[
    ("batchnorm", batch_norm),
    ("biasadd", |call| {
        call.add(Elementwise::BiasAdd { axis: if call.flag(0) { 1 } else { -1 } }, call.inputs)
    }),
    ("elu", |call| {
        call.add(
            Elementwise::Activation(Activation::Elu(call.float(0).unwrap_or(1.0))),
            call.inputs,
        )
    }),
    ("log_softmax", |call| softmax(call, true)),
    ("lrn", local_response_norm),
    ("matmul", matmul),
    ("softmax", |call| softmax(call, false)),
    ("xw_plus_b", linear),
    ("crelu", |call| {
        let [x] = call.take()?;
        relu(call, call.concat(&[x, call.unary(UnaryOp::Neg, x)?], -1)?)
    }),
    ("dot_product_attention", |call| {
        let [queries, keys, values] = [call.input(0)?, call.input(1)?, call.input(2)?];
        call.giving(attention(call, [queries, keys, values], call.inputs.get(3))?.into())
    }),
    ("layer_norm", layer_norm),
    ("multi_head_dot_product_attention", multi_head_attention),
    ("prelu", prelu),
    ("relu_layer", |call| relu(call, linear(call)?)),
    ("sigmoid_bp", |call| {
        call.run("*,* -> *", |[x, dy]| Activation::Sigmoid.derivative(x)?.try_mul(dy))
    }),
    ("softmax_bp", |call| {
        let axis = call.integer_or(0, -1) as isize;
        call.run("+,+ -> +", move |[x, dy]| nn::softmax_derivative(x, dy, axis))
    }),
    ("standardize", |call| standardized(call, call.input(0)?)),
];

fn relu(call: &Call<'_>, x: Value) -> Result<Value> {
    call.add(Elementwise::Activation(Activation::Relu), &[x])
}

fn rank(call: &Call<'_>, x: Value) -> Result<i64> {
    let rank =
        call.rank(x).ok_or_else(|| error!(Unsupported, "the rank of its input must be known"));
    rank.map(|rank| rank as i64)
}

fn matmul(call: &Call<'_>) -> Result<Value> {
    let ([a, b], [of_a, of_b]) = (call.take()?, [0, 1].map(|index| call.is_set(index)));
    let product = match call.is_set(2) {
        false => call.matmul(a, b, [of_a, of_b])?,
        true => call.matmul(b, a, [!of_b, !of_a])?,
    };
    match call.float(0).unwrap_or(1.0) {
        1.0 => Ok(product),
        alpha => call.with_number(Binary::Mul, product, alpha),
    }
}

fn linear(call: &Call<'_>) -> Result<Value> {
    let [x, weights, bias] = call.take()?;
    if call.node.integers.iter().any(|&integer| integer != 0) {
        bail!(Unsupported, "transposing its inputs is not supported");
    }
    let product = call.matmul(x, weights, [false; 2])?;
    call.add(Elementwise::BiasAdd { axis: -1 }, &[product, bias])
}

fn softmax(call: &Call<'_>, is_log: bool) -> Result<Value> {
    call.add(Axial::Softmax { axis: call.integer_or(0, -1) as isize, is_log }, call.inputs)
}

fn batch_norm(call: &Call<'_>) -> Result<Value> {
    let (x, mean, variance) = (call.input(0)?, call.input(1)?, call.input(2)?);
    let (has_gain, has_bias) = (call.is_set(0), call.is_set(1));
    let gain = if has_gain { call.input(3) } else { call.number_like(x, 1.0) }?;
    let bias =
        if has_bias { call.input(3 + usize::from(has_gain)) } else { call.number_like(x, 0.0) }?;
    let (axis, epsilon) = (call.integer_or(2, -1) as isize, call.float(0)?);
    // For several axes the statistics have the rank of x.
    if call.node.integers.len() > 3 {
        let deviation =
            call.unary(UnaryOp::Sqrt, call.with_number(Binary::Add, variance, epsilon)?)?;
        let scale = call.binary(Binary::Div, gain, deviation)?;
        return call.mul_add(call.binary(Binary::Sub, x, mean)?, scale, bias);
    }
    call.add(Normalization::Batch { axis, epsilon }, &[x, mean, variance, gain, bias])
}

fn local_response_norm(call: &Call<'_>) -> Result<Value> {
    let (bias, alpha, beta) = (call.float(0)?, call.float(1)?, call.float(2)?);
    call.add(
        Normalization::LocalResponse { radius: call.size(0, 0)?, bias, alpha, beta },
        call.inputs,
    )
}

/// Along the axes of its arguments. Where all elements are equal, they become 0.
fn standardized(call: &Call<'_>, x: Value) -> Result<Value> {
    let axes = &call.node.integers[..];
    let centered = call.binary(Binary::Sub, x, call.reduce(Reduction::Mean, x, axes, true)?)?;
    let variance =
        call.reduce(Reduction::Mean, call.unary(UnaryOp::Square, centered)?, axes, true)?;
    let is_flat = call.with_number(Binary::Equal, variance, 0.0)?;
    let deviation =
        call.select(is_flat, call.number_like(x, 1.0)?, call.unary(UnaryOp::Sqrt, variance)?)?;
    call.binary(Binary::Div, centered, deviation)
}

/// The gain and the bias lie along axis 1, or along the last if its flag is there and false.
fn layer_norm(call: &Call<'_>) -> Result<Value> {
    let (x, is_last) = (call.input(0)?, call.node.flags.first() == Some(&false));
    let ones = if is_last { 0 } else { (rank(call, x)? - 2).max(0) };
    let along = |vector| {
        call.reshape(vector, &Vec::from_iter((0..=ones).map(|at| if at == 0 { -1 } else { 1 })))
    };
    let scaled = call.binary(Binary::Mul, standardized(call, x)?, along(call.input(1)?)?)?;
    call.inputs.get(2).map_or(Ok(scaled), |&bias| call.binary(Binary::Add, scaled, along(bias)?))
}

/// The slopes have the shape of an example, without the axes of its arguments.
fn prelu(call: &Call<'_>) -> Result<Value> {
    let [x, slopes] = call.take()?;
    let rank = rank(call, x)?;
    let is_shared =
        |axis| call.node.integers.iter().any(|&shared| shared == axis || shared == axis - rank);
    let size = |axis| {
        if axis == 0 || is_shared(axis) { Ok(call.integers(&[1])) } else { call.sizes(x, &[axis]) }
    };
    let shape = call.concat(&(0..rank).map(size).collect::<Result<Vec<_>>>()?, 0)?;
    let sloped = call.binary(Binary::Mul, x, call.add(View::Reshape, &[slopes, shape])?)?;
    call.select(call.with_number(Binary::Less, x, 0.0)?, sloped, x)
}

/// The inputs have their steps last, and the `mask` is `[batch, keys]`. It gives the result, and the
/// weights as `[.., keys, queries]`.
fn attention(
    call: &Call<'_>,
    [queries, keys, values]: [Value; 3],
    mask: Option<&Value>,
) -> Result<[Value; 2]> {
    let rank = rank(call, queries)?;
    let mut scores = call.matmul(queries, keys, [true, false])?;
    if call.is_set(0) {
        let features = call.cast(call.sizes(keys, &[rank - 2])?, call.dtype(scores))?;
        scores = call.binary(Binary::Div, scores, call.unary(UnaryOp::Sqrt, features)?)?;
    }
    if let Some(&mask) = mask {
        let mask = (2..rank)
            .try_fold(call.cast(mask, call.dtype(scores))?, |it, _| call.expand_dims(it, 1))?;
        scores = call.mul_add(
            call.with_number(Binary::Sub, mask, 1.0)?,
            call.number_like(mask, 1e9)?,
            scores,
        )?;
    }
    let weights = call.add(Axial::Softmax { axis: -1, is_log: false }, &[scores])?;
    let swapped = Vec::from_iter((0..rank - 2).chain([rank - 1, rank - 2]));
    Ok([call.matmul(values, weights, [false, true])?, call.permute(weights, &swapped)?])
}

/// Each projection is `[heads, size, features]`, and the last weights are `[heads * size, outputs]`.
fn multi_head_attention(call: &Call<'_>) -> Result<Value> {
    let projected =
        |at| call.matmul(call.input(3 + at)?, call.expand_dims(call.input(at)?, 1)?, [false; 2]);
    let [heads, weights] =
        attention(call, [projected(0)?, projected(1)?, projected(2)?], call.inputs.get(7))?;
    let shape =
        [call.sizes(heads, &[0])?, call.sizes(call.input(6)?, &[0])?, call.sizes(heads, &[3])?];
    let joined = call.add(View::Reshape, &[heads, call.concat(&shape, 0)?])?;
    call.giving(vec![call.matmul(call.input(6)?, joined, [true, false])?, weights])
}
