//! The ops that become none or several of ours, or take their inputs in another order.

use nd_core::{DType, Result, UnaryOp, bail, error};
use nd_ir::ops::{
    Assembly, Axial, Binary, Convolution, Elementwise, Normalization, Pooling, Reduction, Slicing,
    View,
};
use nd_ir::{Graph as Ir, Value};
use nd_ops::NdArray;

use super::settings::Settings;
use super::table::batch_matmul;
use crate::filters;

pub(super) struct Call<'a> {
    pub settings: Settings<'a>,
    pub output: usize,
    pub inputs: &'a [Value],
    pub ir: &'a mut Ir,
}

pub(super) fn rule(kind: &str) -> Option<fn(Call<'_>) -> Result<Value>> {
    Some(match kind {
        "Identity"
        | "IdentityN"
        | "PlaceholderWithDefault"
        | "StopGradient"
        | "PreventGradient"
        | "Snapshot"
        | "ReadVariableOp" => |call| call.take().map(|[x]| x),
        "AddN" => |mut call| {
            let (&first, rest) =
                call.inputs.split_first().ok_or_else(|| error!(Format, "it has no inputs"))?;
            rest.iter().try_fold(first, |sum, &term| call.binary(Binary::Add, sum, term))
        },
        "BatchMatMulV3" => |mut call| {
            let ([a, b], dtype) = (call.take()?, call.settings.dtype("Tout", None).ok());
            let operands = [call.cast(a, dtype)?, call.cast(b, dtype)?];
            call.ir.add(batch_matmul(call.settings)?, &operands)
        },
        "Concat" => |call| {
            let (axis, arrays) = call.inputs.split_at(call.inputs.len().min(1));
            call.ir.add(Assembly::Concat, &[arrays, axis].concat())
        },
        "Conv2D" | "Conv3D" | "DepthwiseConv2dNative" => |call| {
            let ([x, weights], geometry) = (call.take()?, call.settings.geometry()?);
            let weights = match call.settings.0.kind() {
                "DepthwiseConv2dNative" => filters::depthwise(call.ir, weights, &geometry)?,
                _ => filters::outputs_first(call.ir, weights, &geometry)?,
            };
            call.ir.add(Convolution::Forward(geometry), &[x, weights])
        },
        "Conv2DBackpropInput" => |call| {
            let ([shape, weights, x], geometry) = (call.take()?, call.settings.geometry()?);
            let weights = filters::outputs_first(call.ir, weights, &geometry)?;
            call.ir.add(Convolution::Transposed(geometry), &[x, weights, shape])
        },
        "Fill" => |call| {
            call.take().and_then(|[shape, value]| call.ir.add(View::BroadcastTo, &[value, shape]))
        },
        "FusedBatchNorm" | "FusedBatchNormV2" | "FusedBatchNormV3" => batch_norm,
        "Gather" => |call| {
            let ([x, indices], axis) = (call.take()?, call.ir.integers(&[0]));
            call.ir.add(Assembly::Gather, &[x, indices, axis])
        },
        "MaxPoolV2" => |call| {
            let (inputs @ [x, kernel, strides], ir) = (call.take()?, call.ir);
            let (padding, channels) = (call.settings.padding()?, call.settings.channels()?);
            let lists = ir.constant_of(kernel).zip(ir.constant_of(strides));
            match lists.and_then(|lists| Pooling::max(lists.into(), &padding, channels).ok()) {
                Some(pool) => ir.add(pool, &[x]),
                None => ir.add(Pooling::MaxWithLists { padding, channels }, &inputs),
            }
        },
        "Range" => range,
        "Shape" => |mut call| {
            call.take()
                .and_then(|[x]| call.ir.add(Assembly::Shape, &[x]))
                .and_then(|it| call.as_index(it))
        },
        "Rank" | "Size" => |mut call| {
            let mut sizes = call.ir.add(Assembly::Shape, &call.take::<1>()?)?;
            if call.settings.0.kind() == "Rank" {
                sizes = call.ir.add(Assembly::Shape, &[sizes])?;
            }
            call.reduce(Reduction::Prod, sizes, &[0], false).and_then(|it| call.as_index(it))
        },
        "SoftmaxCrossEntropyWithLogits" => cross_entropy,
        "Split" => |call| call.take().and_then(|[axis, x]| split(call, &[x, axis])),
        "SplitV" => |call| call.take().and_then(|[x, sizes, axis]| split(call, &[x, axis, sizes])),
        "Unpack" => |Call { settings, output, inputs, ir }| {
            ir.add(
                Slicing::Unstack {
                    axis: settings.axis()?,
                    index: output,
                    count: settings.size("num", None)?,
                },
                inputs,
            )
        },
        "ZerosLike" => |mut call| call.take().and_then(|[x]| filled_like(&mut call, x, 0)),
        "OnesLike" => |mut call| call.take().and_then(|[x]| filled_like(&mut call, x, 1)),
        _ => return None,
    })
}

impl Call<'_> {
    fn take<const N: usize>(&self) -> Result<[Value; N]> {
        self.inputs
            .try_into()
            .map_err(|_| error!(Format, "it has {} inputs, not {N}", self.inputs.len()))
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Result<Value> {
        self.ir.add(Elementwise::Binary(op), &[a, b])
    }

    /// Adds nothing if the value is known to have the dtype, or none is given.
    fn cast(&mut self, x: Value, dtype: Option<DType>) -> Result<Value> {
        match dtype.filter(|&dtype| self.ir.fact(x).dtype != Some(dtype)) {
            Some(dtype) => self.ir.add(Elementwise::Cast(dtype), &[x]),
            None => Ok(x),
        }
    }

    fn reduce(
        &mut self,
        how: Reduction,
        x: Value,
        axes: &[i64],
        keeps_axes: bool,
    ) -> Result<Value> {
        let axes = self.ir.integers(axes);
        self.ir.add(Axial::Reduce { how, keeps_axes }, &[x, axes])
    }

    fn as_index(&mut self, x: Value) -> Result<Value> {
        self.ir.add(Elementwise::Narrow(self.settings.dtype("out_type", Some(DType::I32))?), &[x])
    }
}

fn split(call: Call<'_>, inputs: &[Value]) -> Result<Value> {
    call.ir.add(
        Slicing::Split { index: call.output, count: call.settings.size("num_split", None)? },
        inputs,
    )
}

/// Floats are counted and stepped in their own dtype, whose rounding decides how many there are.
fn range(mut call: Call<'_>) -> Result<Value> {
    let [start, limit, step] = call.take()?;
    let dtype = call.ir.fact(start).dtype.or(call.settings.dtype("Tidx", None).ok());
    let Some(dtype) = dtype.filter(|dtype| dtype.is_float()) else {
        return call.ir.add(Assembly::Range, call.inputs);
    };
    let span = call.binary(Binary::Sub, limit, start)?;
    let steps = call.binary(Binary::Div, span, step)?;
    let count = call.ir.add(Elementwise::Unary(UnaryOp::Ceil), &[steps])?;
    let [zero, one] = [0, 1].map(|number| NdArray::scalar(number).cast(dtype));
    let [zero, one] = [zero?, one?].map(|number| call.ir.constant(number));
    let numbers = call.ir.add(Assembly::Range, &[zero, count, one])?;
    let offsets = call.binary(Binary::Mul, numbers, step)?;
    call.binary(Binary::Add, start, offsets)
}

fn filled_like(call: &mut Call<'_>, x: Value, value: i32) -> Result<Value> {
    let dtype = call.settings.dtype("T", call.ir.fact(x).dtype)?;
    let value = call.ir.constant(NdArray::scalar(value).cast(dtype)?);
    let shape = call.ir.add(Assembly::Shape, &[x])?;
    call.ir.add(View::BroadcastTo, &[value, shape])
}

/// Its second and third outputs are the mean and the variance to keep for inference.
fn batch_norm(mut call: Call<'_>) -> Result<Value> {
    let ([x, gain, bias, mut mean, mut variance], settings) = (call.take()?, call.settings);
    let (axis, trains) = (settings.channel_axis()?, settings.boolean("is_training", Some(true))?);
    if call.output > 2 {
        bail!(Unsupported, "its output {} is only for training", call.output);
    }
    if trains {
        let (rank, kept) =
            (settings.text("data_format", Some("NHWC".into()))?.len() as i64, [mean, variance]);
        let others: Vec<_> =
            (0..rank).filter(|&other| other != (axis as i64).rem_euclid(rank)).collect();
        // The statistics have the dtype of the gain, which is `f32` for halves.
        let dtype = call.ir.fact(gain).dtype;
        let wide = call.cast(x, dtype)?;
        mean = call.reduce(Reduction::Mean, wide, &others, true)?;
        let squares = call.binary(Binary::SquaredDifference, wide, mean)?;
        mean = call.reduce(Reduction::Sum, mean, &others, false)?;
        variance = call.reduce(Reduction::Mean, squares, &others, false)?;
        match call.output {
            1 => return running_average(call, kept[0], mean),
            2 => {
                let variance = unbiased(&mut call, variance, x, &others)?;
                return running_average(call, kept[1], variance);
            }
            _ => {}
        }
    }
    let epsilon = settings.number("epsilon", 1e-4)?;
    match call.output {
        0 => call.ir.add(Normalization::Batch { axis, epsilon }, &[x, mean, variance, gain, bias]),
        1 => Ok(mean),
        _ => Ok(variance),
    }
}

/// The `variance` of `x` along `axes`, as if divided by one less than its count, but at least by 1.
fn unbiased(call: &mut Call<'_>, variance: Value, x: Value, axes: &[i64]) -> Result<Value> {
    let [list, zero, one] = [axes, &[0], &[1]].map(|values| call.ir.integers(values));
    let shape = call.ir.add(Assembly::Shape, &[x])?;
    let sizes = call.ir.add(Assembly::Gather, &[shape, list, zero])?;
    let count = call.reduce(Reduction::Prod, sizes, &[0], false)?;
    let degrees = call.binary(Binary::Sub, count, one)?;
    let degrees = call.binary(Binary::Maximum, degrees, one)?;
    let sums = call.binary(Binary::Mul, variance, count)?;
    call.binary(Binary::Div, sums, degrees)
}

fn running_average(mut call: Call<'_>, old: Value, new: Value) -> Result<Value> {
    let share = call.settings.float("exponential_avg_factor", Some(1.0))?;
    if share == 1.0 {
        return Ok(new);
    }
    let [kept, added] = [1.0 - share, share].map(|it| call.ir.constant(NdArray::scalar(it)));
    let [old, new] = [call.binary(Binary::Mul, old, kept)?, call.binary(Binary::Mul, new, added)?];
    call.binary(Binary::Add, old, new)
}

/// The loss of each row, or as a second output its gradient.
fn cross_entropy(mut call: Call<'_>) -> Result<Value> {
    let [logits, labels] = call.take()?;
    // The labels may have more classes than logits that broadcast to them.
    let zeros = filled_like(&mut call, labels, 0)?;
    let logits = call.binary(Binary::Add, logits, zeros)?;
    let shares = call.ir.add(Axial::Softmax { axis: -1, is_log: call.output == 0 }, &[logits])?;
    if call.output == 1 {
        return call.binary(Binary::Sub, shares, labels);
    }
    let terms = call.binary(Binary::Mul, labels, shares)?;
    let sums = call.reduce(Reduction::Sum, terms, &[-1], false)?;
    call.ir.add(Elementwise::Unary(UnaryOp::Neg), &[sums])
}
