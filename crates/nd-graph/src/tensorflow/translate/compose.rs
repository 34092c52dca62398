//! The ops that become none or several of ours, or take their inputs in another order.

use std::ops::Deref;

use nd_core::{DType, Result, UnaryOp, bail, error};
use nd_ir::Value;
use nd_ir::ops::{
    Assembly, Axial, Binary, Convolution, Elementwise, Normalization, Pooling, Reduction, Slicing,
    Standard, View,
};
use nd_ops::NdArray;
use nd_ops::base::Segment;

use super::settings::Settings;
use super::table::{RuleOfAll, batch_matmul};
use crate::common::{Emitter, cells, filters, segments};

pub(super) struct Call<'a> {
    pub settings: Settings<'a>,
    pub output: usize,
    pub inputs: &'a [Value],
    pub ir: Emitter<'a>,
}

impl<'a> Deref for Call<'a> {
    type Target = Emitter<'a>;

    fn deref(&self) -> &Emitter<'a> {
        &self.ir
    }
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
        "AccumulateNV2" | "AddN" => |call| {
            let (&first, rest) =
                call.inputs.split_first().ok_or_else(|| error!(Format, "it has no inputs"))?;
            rest.iter().try_fold(first, |sum, &term| call.binary(Binary::Add, sum, term))
        },
        "BatchMatMulV3" => |call| {
            let ([a, b], dtype) = (call.take()?, call.settings.dtype("Tout", None).ok());
            let operands = [call.cast(a, dtype)?, call.cast(b, dtype)?];
            call.add(batch_matmul(call.settings)?, &operands)
        },
        "Concat" => |call| {
            let (axis, arrays) = call.inputs.split_at(call.inputs.len().min(1));
            call.add(Assembly::Concat, &[arrays, axis].concat())
        },
        "Conv2D" | "Conv3D" | "DepthwiseConv2dNative" => |call| {
            let ([x, weights], geometry) = (call.take()?, call.settings.geometry()?);
            let weights = match call.settings.0.kind() {
                "DepthwiseConv2dNative" => filters::depthwise(&call.ir, weights, &geometry)?,
                _ => filters::outputs_first(&call.ir, weights, &geometry)?,
            };
            call.add(Convolution::Forward(geometry), &[x, weights])
        },
        "Conv2DBackpropInput" | "Conv3DBackpropInputV2" => |call| {
            let ([shape, weights, x], geometry) = (call.take()?, call.settings.geometry()?);
            let weights = filters::outputs_first(&call.ir, weights, &geometry)?;
            call.add(Convolution::Transposed(geometry), &[x, weights, shape])
        },
        "DivNoNan" => |call| {
            let [a, b] = call.take()?;
            let is_zero = call.with_number(Binary::Equal, b, 0.0)?;
            call.select(is_zero, call.number_like(a, 0.0)?, call.binary(Binary::Div, a, b)?)
        },
        "DynamicStitch" | "ParallelDynamicStitch" => |call| segments::stitch(&call, call.inputs),
        "ExtractImagePatches" => |call| {
            let ([x], kernel) = (call.take()?, call.settings.extents("ksizes")?);
            call.image_patches(x, kernel, call.settings.geometry_with("rates")?)
        },
        "Fill" => |call| {
            call.take().and_then(|[shape, value]| call.add(View::BroadcastTo, &[value, shape]))
        },
        "FusedBatchNorm" | "FusedBatchNormV2" | "FusedBatchNormV3" => batch_norm,
        "Gather" => |call| {
            let ([x, indices], axis) = (call.take()?, call.integers(&[0]));
            call.add(Assembly::Gather, &[x, indices, axis])
        },
        "GatherV2" => |call| match call.settings.int("batch_dims", Some(0))? {
            0 => call.add(Assembly::Gather, call.inputs),
            count => call.add(Standard::GatherBatched(count as isize).routine()?, call.inputs),
        },
        "MaxPoolV2" => |call| {
            let (inputs @ [x, kernel, strides], ir) = (call.take()?, &call.ir);
            let (padding, channels) = (call.settings.padding()?, call.settings.channels()?);
            let lists = ir.constant_of(kernel).zip(ir.constant_of(strides));
            match lists.and_then(|(kernel, strides)| {
                Pooling::max([&kernel, &strides], &padding, channels).ok()
            }) {
                Some(pool) => ir.add(pool, &[x]),
                None => ir.add(Pooling::MaxWithLists { padding, channels }, &inputs),
            }
        },
        // Each version takes one more limit as an input.
        "NonMaxSuppression" | "NonMaxSuppressionV2" | "NonMaxSuppressionV3" => |call| {
            let limits = [call.settings.number("iou_threshold", 0.5)?, f64::NEG_INFINITY];
            let limits = limits.into_iter().skip(call.inputs.len().saturating_sub(3));
            let limits = Vec::from_iter(limits.map(|limit| call.constant(NdArray::scalar(limit))));
            call.as_index(
                call.add(Standard::NonMaxSuppression.routine()?, &[call.inputs, &limits].concat())?,
            )
        },
        "Range" => range,
        "SegmentMax" => |call| segments::sorted(&call, Segment::Max, call.take()?),
        "SegmentMean" => |call| segments::sorted(&call, Segment::Mean, call.take()?),
        "SegmentMin" => |call| segments::sorted(&call, Segment::Min, call.take()?),
        "SegmentProd" => |call| segments::sorted(&call, Segment::Prod, call.take()?),
        "SegmentSum" => |call| segments::sorted(&call, Segment::Sum, call.take()?),
        "Shape" | "ShapeN" => |call| {
            call.take()
                .and_then(|[x]| call.add(Assembly::Shape, &[x]))
                .and_then(|it| call.as_index(it))
        },
        "Rank" | "Size" => |call| {
            let mut sizes = call.add(Assembly::Shape, &call.take::<1>()?)?;
            if call.settings.0.kind() == "Rank" {
                sizes = call.add(Assembly::Shape, &[sizes])?;
            }
            call.reduce(Reduction::Prod, sizes, &[0], false).and_then(|it| call.as_index(it))
        },
        "SoftmaxCrossEntropyWithLogits" => cross_entropy,
        "Split" => |call| call.take().and_then(|[axis, x]| split(call, &[x, axis])),
        "SplitV" => |call| call.take().and_then(|[x, sizes, axis]| split(call, &[x, axis, sizes])),
        "TruncateDiv" => |call| {
            let quotient = call.take().and_then(|[a, b]| call.binary(Binary::Div, a, b))?;
            call.add(Elementwise::Unary(UnaryOp::Trunc), &[quotient])
        },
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
        "ZerosLike" => |call| call.take().and_then(|[x]| filled_like(&call, x, 0)),
        "OnesLike" => |call| call.take().and_then(|[x]| filled_like(&call, x, 1)),
        _ => return None,
    })
}

pub(super) fn rule_of_all(kind: &str) -> Option<RuleOfAll> {
    Some(match kind {
        "BlockLSTM" | "BlockLSTMV2" => |call| lstm(call.settings)?.steps(&call, call.take()?),
        "GRUBlockCell" => |call| cells::gru(&call, call.take()?),
        "LSTMBlockCell" => |call| lstm(call.settings)?.step(&call, call.take()?),
        _ => return None,
    })
}

fn lstm(settings: Settings<'_>) -> Result<cells::Lstm> {
    let is_second = settings.0.kind().ends_with("V2");
    Ok(cells::Lstm {
        has_peepholes: settings.flag("use_peephole")?,
        forget_bias: settings.number("forget_bias", if is_second { 0.0 } else { 1.0 })?,
        limit: settings.number("cell_clip", if is_second { 0.0 } else { 3.0 })?,
        forgets_second: is_second,
    })
}

impl Call<'_> {
    pub(super) fn take<const N: usize>(&self) -> Result<[Value; N]> {
        self.inputs
            .try_into()
            .map_err(|_| error!(Format, "it has {} inputs, not {N}", self.inputs.len()))
    }

    pub(super) fn input(&self, index: usize) -> Result<Value> {
        self.inputs.get(index).copied().ok_or_else(|| error!(Format, "it has no input {index}"))
    }

    fn as_index(&self, x: Value) -> Result<Value> {
        self.add(Elementwise::Narrow(self.settings.dtype("out_type", Some(DType::I32))?), &[x])
    }
}

fn split(call: Call<'_>, inputs: &[Value]) -> Result<Value> {
    call.add(
        Slicing::Split { index: call.output, count: call.settings.size("num_split", None)? },
        inputs,
    )
}

/// Floats are counted and stepped in their own dtype, whose rounding decides how many there are.
fn range(call: Call<'_>) -> Result<Value> {
    let [start, limit, step] = call.take()?;
    let dtype = call.dtype(start).or(call.settings.dtype("Tidx", None).ok());
    let Some(dtype) = dtype.filter(|dtype| dtype.is_float()) else {
        return call.add(Assembly::Range, call.inputs);
    };
    let span = call.binary(Binary::Sub, limit, start)?;
    let steps = call.binary(Binary::Div, span, step)?;
    let count = call.add(Elementwise::Unary(UnaryOp::Ceil), &[steps])?;
    let [zero, one] = [0, 1].map(|number| NdArray::scalar(number).cast(dtype));
    let [zero, one] = [zero?, one?].map(|number| call.constant(number));
    let numbers = call.add(Assembly::Range, &[zero, count, one])?;
    let offsets = call.binary(Binary::Mul, numbers, step)?;
    call.binary(Binary::Add, start, offsets)
}

fn filled_like(call: &Call<'_>, x: Value, value: i32) -> Result<Value> {
    let dtype = call.settings.dtype("T", call.dtype(x))?;
    call.filled_like(x, call.constant(NdArray::scalar(value).cast(dtype)?))
}

/// Its second and third outputs are the mean and the variance to keep for inference.
fn batch_norm(call: Call<'_>) -> Result<Value> {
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
        let dtype = call.dtype(gain);
        let wide = call.cast(x, dtype)?;
        mean = call.reduce(Reduction::Mean, wide, &others, true)?;
        let squares = call.binary(Binary::SquaredDifference, wide, mean)?;
        mean = call.reduce(Reduction::Sum, mean, &others, false)?;
        variance = call.reduce(Reduction::Mean, squares, &others, false)?;
        match call.output {
            1 => return running_average(call, kept[0], mean),
            2 => {
                let variance = unbiased(&call, variance, x, &others)?;
                return running_average(call, kept[1], variance);
            }
            _ => {}
        }
    }
    let epsilon = settings.number("epsilon", 1e-4)?;
    match call.output {
        0 => call.add(Normalization::Batch { axis, epsilon }, &[x, mean, variance, gain, bias]),
        1 => Ok(mean),
        _ => Ok(variance),
    }
}

/// The `variance` of `x` along `axes`, as if divided by one less than its count, but at least by 1.
fn unbiased(call: &Call<'_>, variance: Value, x: Value, axes: &[i64]) -> Result<Value> {
    let (sizes, one) = (call.sizes(x, axes)?, call.integers(&[1]));
    let count = call.reduce(Reduction::Prod, sizes, &[0], false)?;
    let degrees = call.binary(Binary::Sub, count, one)?;
    let degrees = call.binary(Binary::Maximum, degrees, one)?;
    let sums = call.binary(Binary::Mul, variance, count)?;
    call.binary(Binary::Div, sums, degrees)
}

fn running_average(call: Call<'_>, old: Value, new: Value) -> Result<Value> {
    let share = call.settings.float("exponential_avg_factor", Some(1.0))?;
    if share == 1.0 {
        return Ok(new);
    }
    let [kept, added] = [1.0 - share, share].map(|it| call.constant(NdArray::scalar(it)));
    let [old, new] = [call.binary(Binary::Mul, old, kept)?, call.binary(Binary::Mul, new, added)?];
    call.binary(Binary::Add, old, new)
}

/// The loss of each row, or as a second output its gradient.
fn cross_entropy(call: Call<'_>) -> Result<Value> {
    let [logits, labels] = call.take()?;
    // The labels may have more classes than logits that broadcast to them.
    let zeros = filled_like(&call, labels, 0)?;
    let logits = call.binary(Binary::Add, logits, zeros)?;
    let shares = call.add(Axial::Softmax { axis: -1, is_log: call.output == 0 }, &[logits])?;
    if call.output == 1 {
        return call.binary(Binary::Sub, shares, labels);
    }
    let terms = call.binary(Binary::Mul, labels, shares)?;
    let sums = call.reduce(Reduction::Sum, terms, &[-1], false)?;
    call.add(Elementwise::Unary(UnaryOp::Neg), &[sums])
}
