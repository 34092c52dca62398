//! The ops that are known by the hash of their names.

use std::collections::HashMap;
use std::sync::LazyLock;

use nd_core::{Result, bail, error};
use nd_io::flat::dtype_of;
use nd_ir::Value;
use nd_ir::ops::{
    Assembly, Axial, Binary, Elementwise, Masks, Normalization, Op, Product, Slicing, Spatial, View,
};
use nd_ops::PadMode;
use nd_ops::cnn::Channels;
use nd_ops::image::{Filter, Grid};
use nd_ops::nn::Activation;

use super::{Call, Rule, fixed, windows};
use crate::samediff::codes::{BINARY, Code};
use crate::samediff::schema::Node;

/// An alias has the hash of its canonical op, so the node's own name for its op comes second.
pub(super) fn rule(node: &Node) -> Option<Rule> {
    static NAMES: LazyLock<HashMap<Code, &str>> = LazyLock::new(|| {
        let names = BINARY.iter().map(|row| row.0).chain(RULES.iter().map(|row| row.0));
        names.map(|name| (Code::custom(name), name)).collect()
    });
    let name = NAMES.get(&node.code).copied().unwrap_or(&node.op_name);
    match BINARY.iter().find(|row| row.0 == name) {
        Some(&(_, op)) => Some(fixed(Elementwise::Binary(op))),
        None => Some(Box::new(RULES.iter().find(|row| row.0 == name)?.1)),
    }
}

type Compose = fn(&mut Call<'_>) -> Result<Value>;

const RULES: &[(&str, Compose)] = &[
    ("argmax", |call| arg_reduce(call, true)),
    ("argmin", |call| arg_reduce(call, false)),
    ("avgpool2d", |call| windows::pool::<2>(call, false)),
    ("avgpool3dnew", |call| windows::pool::<3>(call, false)),
    ("batch_to_space_nd", |call| call.add(Spatial::BatchToSpace, call.inputs)),
    ("batchnorm", batch_norm),
    ("biasadd", |call| {
        call.add(Elementwise::BiasAdd { axis: if call.flag(0) { 1 } else { -1 } }, call.inputs)
    }),
    ("broadcast_to", |call| call.add(View::BroadcastTo, call.inputs)),
    ("cast", cast),
    ("concat", concat),
    ("conv2d", |call| windows::conv::<2>(call, false)),
    ("conv3dnew", |call| windows::conv::<3>(call, false)),
    ("deconv2d_tf", windows::conv_transposed),
    ("depth_to_space", |call| {
        let (block, channels) = blocks(call)?;
        call.add(Spatial::DepthToSpace { block, channels }, call.inputs)
    }),
    ("depthwise_conv2d", |call| windows::conv::<2>(call, true)),
    ("elu", |call| {
        call.add(
            Elementwise::Activation(Activation::Elu(call.float(0).unwrap_or(1.0))),
            call.inputs,
        )
    }),
    ("expand_dims", |call| with_list(call, View::ExpandDims)),
    ("gather", gather),
    ("identity", |call| call.take().map(|[x]| x)),
    ("identity_n", |call| call.output_of(call.inputs.len()).map(|index| call.inputs[index])),
    ("log_softmax", |call| softmax(call, true)),
    ("lrn", local_response_norm),
    ("matmul", matmul),
    ("maxpool2d", |call| windows::pool::<2>(call, true)),
    ("maxpool3dnew", |call| windows::pool::<3>(call, true)),
    ("pad", pad),
    ("permute", permute),
    ("range", |call| call.add(Assembly::Range, call.inputs)),
    ("reshape", reshape),
    ("resize_bilinear", |call| resize(call, Filter::Linear)),
    ("resize_nearest_neighbor", |call| resize(call, Filter::Nearest)),
    ("reverse", |call| with_list(call, View::Reverse)),
    ("select", |call| call.add(Elementwise::Select { by_rows: true }, call.inputs)),
    ("shape_of", |call| {
        let shape = call.add(Assembly::Shape, call.inputs)?;
        call.add(Elementwise::Narrow(call.index_dtype()), &[shape])
    }),
    ("slice", |call| with_lists::<2>(call, Slicing::Slice, 0)),
    ("softmax", |call| softmax(call, false)),
    ("space_to_batch_nd", |call| call.add(Spatial::SpaceToBatch, call.inputs)),
    ("space_to_depth", |call| {
        let (block, channels) = blocks(call)?;
        call.add(Spatial::SpaceToDepth { block, channels }, call.inputs)
    }),
    ("split", split),
    ("split_v", split_unevenly),
    ("squeeze", squeeze),
    ("stack", |call| {
        call.add(Assembly::Stack { axis: call.integer_or(0, 0) as isize }, call.inputs)
    }),
    ("strided_slice", strided_slice),
    ("tile", |call| with_list(call, Assembly::Tile)),
    ("transpose", permute),
    ("unstack", unstack),
    ("xw_plus_b", linear),
];

fn with_list(call: &mut Call<'_>, op: impl Into<Op>) -> Result<Value> {
    call.with_list().and_then(|inputs| call.add(op, &inputs))
}

/// An op on an array and `N` lists, which are inputs or else the integer arguments from `first` on.
fn with_lists<const N: usize>(
    call: &mut Call<'_>,
    op: impl Into<Op>,
    first: usize,
) -> Result<Value> {
    let mut inputs = call.inputs.to_vec();
    if inputs.len() == 1 {
        let lists = call.node.integers.get(first..).unwrap_or_default();
        let lists = lists.chunks((lists.len() / N).max(1));
        inputs.extend(lists.map(|list| call.ir.integers(list)));
    }
    call.add(op, &inputs)
}

fn matmul(call: &mut Call<'_>) -> Result<Value> {
    let ([a, b], [of_a, of_b]) = (call.take()?, [0, 1].map(|index| call.is_set(index)));
    let product = match call.is_set(2) {
        false => call.add(Product::MatMul { transposes: [of_a, of_b] }, &[a, b])?,
        true => call.add(Product::MatMul { transposes: [!of_b, !of_a] }, &[b, a])?,
    };
    match call.float(0).unwrap_or(1.0) {
        1.0 => Ok(product),
        alpha => {
            call.number_like(product, alpha).and_then(|it| call.binary(Binary::Mul, product, it))
        }
    }
}

fn linear(call: &mut Call<'_>) -> Result<Value> {
    let [x, weights, bias] = call.take()?;
    if call.node.integers.iter().any(|&integer| integer != 0) {
        bail!(Unsupported, "transposing its inputs is not supported");
    }
    let product = call.add(Product::MatMul { transposes: [false; 2] }, &[x, weights])?;
    call.add(Elementwise::BiasAdd { axis: -1 }, &[product, bias])
}

fn softmax(call: &mut Call<'_>, is_log: bool) -> Result<Value> {
    call.add(Axial::Softmax { axis: call.integer_or(0, -1) as isize, is_log }, call.inputs)
}

fn batch_norm(call: &mut Call<'_>) -> Result<Value> {
    if call.node.integers.len() > 3 {
        bail!(Unsupported, "normalizing along several axes is not supported");
    }
    let (x, mean, variance) = (call.input(0)?, call.input(1)?, call.input(2)?);
    let (has_gain, has_bias) = (call.is_set(0), call.is_set(1));
    let gain = if has_gain { call.input(3) } else { call.number_like(x, 1.0) }?;
    let bias =
        if has_bias { call.input(3 + usize::from(has_gain)) } else { call.number_like(x, 0.0) }?;
    let (axis, epsilon) = (call.integer_or(2, -1) as isize, call.float(0)?);
    call.add(Normalization::Batch { axis, epsilon }, &[x, mean, variance, gain, bias])
}

fn local_response_norm(call: &mut Call<'_>) -> Result<Value> {
    let (bias, alpha, beta) = (call.float(0)?, call.float(1)?, call.float(2)?);
    call.add(
        Normalization::LocalResponse { radius: call.size(0, 0)?, bias, alpha, beta },
        call.inputs,
    )
}

fn arg_reduce(call: &mut Call<'_>, is_max: bool) -> Result<Value> {
    let [x, axis] = call.with_list()?;
    if call.ir.constant_of(axis).is_some_and(|axes| axes.len() != 1) {
        bail!(Unsupported, "only a search along one axis is supported");
    }
    let found = call.add(Axial::ArgReduce { is_max, dtype: call.index_dtype() }, &[x, axis])?;
    if call.flag(0) { call.add(View::ExpandDims, &[found, axis]) } else { Ok(found) }
}

fn cast(call: &mut Call<'_>) -> Result<Value> {
    let code = call.integer(0)?;
    let dtype = code.try_into().ok().and_then(dtype_of);
    let dtype = dtype.ok_or_else(|| error!(Unsupported, "the dtype {code} is not supported"))?;
    call.add(Elementwise::Cast(dtype), call.inputs)
}

fn reshape(call: &mut Call<'_>) -> Result<Value> {
    let &[x] = call.inputs else { return call.add(View::Reshape, call.inputs) };
    // Minus `c` or `f`. The elements are taken in row-major order after either.
    let ([-99 | -102, sizes @ ..] | sizes) = &call.node.integers[..];
    let shape = call.ir.integers(sizes);
    call.add(View::Reshape, &[x, shape])
}

fn permute(call: &mut Call<'_>) -> Result<Value> {
    match call.node.integers.is_empty() {
        true => call.add(View::Permute, call.inputs),
        false => with_list(call, View::Permute),
    }
}

fn squeeze(call: &mut Call<'_>) -> Result<Value> {
    call.add(View::Squeeze(call.node.integers.iter().map(|&it| it as isize).collect()), call.inputs)
}

fn concat(call: &mut Call<'_>) -> Result<Value> {
    let mut inputs = call.inputs.to_vec();
    if !call.flag(0) {
        inputs.push(call.ir.integers(&[call.integer(0)?]));
    }
    call.add(Assembly::Concat, &inputs)
}

fn pad(call: &mut Call<'_>) -> Result<Value> {
    let mode = match call.integer(0)? {
        0 => PadMode::constant(0),
        1 => PadMode::Reflect,
        2 => PadMode::Symmetric,
        other => bail!(Format, "its mode cannot be {other}"),
    };
    let mut inputs = vec![call.input(0)?, call.input(1)?];
    if let PadMode::Constant(_) = mode {
        let number = call.float(0).unwrap_or(0.0);
        inputs.push(call.input(2).or_else(|_| call.number_like(inputs[0], number))?);
    }
    call.add(Assembly::Pad(mode), &inputs)
}

fn gather(call: &mut Call<'_>) -> Result<Value> {
    let (x, axis) = (call.input(0)?, call.integer_or(0, 0));
    let listed = call.node.integers.get(1..).unwrap_or_default();
    let indices = call.input(1).unwrap_or_else(|_| call.ir.integers(listed));
    let axis = call.input(2).unwrap_or_else(|_| call.ir.integers(&[axis]));
    call.add(Assembly::Gather, &[x, indices, axis])
}

fn strided_slice(call: &mut Call<'_>) -> Result<Value> {
    let [begin, ellipsis, end, new_axis, shrink] = [0, 1, 2, 3, 4].map(|it| call.integer_or(it, 0));
    with_lists::<3>(
        call,
        Slicing::StridedSlice(Masks { begin, end, ellipsis, new_axis, shrink }),
        5,
    )
}

fn split(call: &mut Call<'_>) -> Result<Value> {
    let ([x], count) = (call.take()?, call.size(0, 1)?);
    let (index, axis) = (call.output_of(count)?, call.ir.integers(&[call.integer_or(1, 0)]));
    call.add(Slicing::Split { index, count }, &[x, axis])
}

fn split_unevenly(call: &mut Call<'_>) -> Result<Value> {
    let [x, lengths] = call.take()?;
    let Some(count) = call.ir.constant_of(lengths).map(|lengths| lengths.len()) else {
        bail!(Unsupported, "lengths that are computed are not supported");
    };
    let (index, axis) = (call.output_of(count)?, call.ir.integers(&[call.integer_or(0, 0)]));
    call.add(Slicing::Split { index, count }, &[x, axis, lengths])
}

fn unstack(call: &mut Call<'_>) -> Result<Value> {
    let (axis, count) = (call.integer_or(0, 0) as isize, call.node.output_count);
    let index = call.output_of(count)?;
    call.add(Slicing::Unstack { axis, index, count }, call.inputs)
}

fn blocks(call: &Call<'_>) -> Result<(usize, Channels)> {
    Ok((call.size(0, 1)?, if call.is_set(1) { Channels::Last } else { Channels::First }))
}

fn resize(call: &mut Call<'_>, filter: Filter) -> Result<Value> {
    let grid = match (call.flag(0), call.flag(1)) {
        (false, false) => Grid::Origin,
        (true, false) => Grid::Corners,
        (false, true) => Grid::Centers,
        (true, true) => bail!(Format, "it aligns both corners and centers"),
    };
    with_list(call, Spatial::Resize { filter, grid })
}
