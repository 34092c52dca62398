//! The ops that every format is translated to. Each has one result.

use nd_core::{DType, UnaryOp};
use nd_ops::cnn::{Channels, Padding, Pool, Window};
use nd_ops::image::{Filter, Grid};
use nd_ops::nn::Activation;
use nd_ops::{NdArray, PadMode};

use super::TensorInfo;
use super::check::Check;
use super::pool::max_pool;

/// The comments list the inputs. Those that are axes or sizes may be computed, as in TensorFlow.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "tensorflow"), allow(dead_code, reason = "some are TensorFlow's alone"))]
pub(crate) enum Op {
    /// Fed by the caller.
    Input(TensorInfo),
    Constant(NdArray),

    Unary(UnaryOp),
    Activation(Activation),
    Binary(Binary),
    Cast(DType),
    /// A cast of sizes or indices, which must fit.
    Narrow(DType),
    /// A cast between floats that rounds toward zero, for the pairs that [`dropped_bits`] knows.
    Truncate(DType),
    /// x, which is also the result.
    Check(Check),
    /// Condition, chosen, otherwise. With `by_rows`, a vector of conditions chooses whole rows.
    Select {
        by_rows: bool,
    },
    /// x, axes. No axes are none, not all.
    Reduce {
        how: Reduction,
        keeps_axes: bool,
    },
    /// x, axis.
    ArgReduce {
        is_max: bool,
        dtype: DType,
    },
    Softmax {
        axis: isize,
        is_log: bool,
    },
    /// a, b, each with its last two axes swapped if asked for.
    MatMul {
        transposes: [bool; 2],
    },
    /// x, bias.
    BiasAdd {
        axis: isize,
    },
    /// x, mean, variance, gain, bias.
    BatchNorm {
        axis: isize,
        epsilon: f64,
    },
    /// x, with its channels last.
    LocalResponseNorm {
        radius: usize,
        bias: f64,
        alpha: f64,
        beta: f64,
    },

    /// x, weights of `[kernel.., inputs, outputs]`; if depthwise, `[kernel.., inputs, multiplier]`.
    Conv {
        slide: Slide,
        is_depthwise: bool,
    },
    /// x, weights of `[kernel.., outputs, inputs]`, the result's shape or its spatial part.
    ConvTransposed(Slide),
    Pool {
        how: Pool,
        kernel: Vec<usize>,
        slide: Slide,
    },
    /// x, kernel, strides; the lists have an item for each axis of x.
    MaxPool {
        padding: Padding,
        channels: Channels,
    },
    /// x, with its channels last, of which so many make one.
    MaxOfChannels(usize),
    /// x, with its channels last; the new sizes.
    Resize {
        filter: Filter,
        grid: Grid,
    },
    /// x, block, padding of `[axes, 2]`.
    SpaceToBatch,
    /// x, block, crops of `[axes, 2]`.
    BatchToSpace,
    SpaceToDepth {
        block: usize,
        channels: Channels,
    },
    DepthToSpace {
        block: usize,
        channels: Channels,
    },

    /// x. The result is `i64`.
    Shape,
    /// x, shape with at most one -1.
    Reshape,
    /// x, axis.
    ExpandDims,
    /// No axes are all of size 1.
    Squeeze(Vec<isize>),
    /// x, and the axes unless they are to be reversed.
    Permute,
    /// x, axes.
    Reverse,
    /// x, shape.
    BroadcastTo,
    /// x, begin, size with -1 for the rest.
    Slice,
    /// x, begin, end, strides.
    StridedSlice(Masks),
    /// x, which has `count` positions along `axis`.
    Unstack {
        axis: isize,
        index: usize,
        count: usize,
    },
    /// x, axis, and the sizes unless the `count` parts are equal.
    Split {
        index: usize,
        count: usize,
    },

    /// The arrays, then the axis.
    Concat,
    Stack {
        axis: isize,
    },
    /// x, counts.
    Tile,
    /// x, widths of `[rank, 2]`, and perhaps a value that replaces that of the mode.
    Pad(PadMode),
    /// x, indices, axis.
    Gather,
    /// Start, limit, step.
    Range,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "tensorflow"), allow(dead_code, reason = "some are TensorFlow's alone"))]
pub(crate) enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    FloorDiv,
    FloorMod,
    Pow,
    Minimum,
    Maximum,
    SquaredDifference,
    And,
    Or,
    Equal,
    NotEqual,
    /// Shapes that do not broadcast give one `false`.
    EqualOrFalse,
    /// Shapes that do not broadcast give one `true`.
    NotEqualOrTrue,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reduction {
    Sum,
    Prod,
    Mean,
    Min,
    Max,
    Any,
    All,
}

/// How a window moves. The lists have an item for each spatial axis.
#[derive(Clone, Debug)]
pub(crate) struct Slide {
    pub stride: Vec<usize>,
    pub dilation: Vec<usize>,
    pub padding: Padding,
    pub channels: Channels,
}

/// Bit `i` of each is about item `i` of a strided slice.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Masks {
    /// The begin is left open.
    pub begin: i64,
    pub end: i64,
    pub ellipsis: i64,
    pub new_axis: i64,
    /// The begin is an index.
    pub shrink: i64,
}

impl Slide {
    pub(crate) fn window(&self) -> Window {
        let window = Window::new().stride(&self.stride).dilation(&self.dilation);
        window.padding(self.padding.clone()).channels(self.channels)
    }

    /// The spatial part of a batch's shape.
    pub(crate) fn space<'a, T>(&self, shape: &'a [T]) -> Option<&'a [T]> {
        let first = if self.channels == Channels::First { 2 } else { 1 };
        (shape.len() == self.stride.len() + 2).then(|| &shape[first..][..self.stride.len()])
    }

    /// The padding in front of an axis of `size`, and how many places a kernel has on it.
    pub(crate) fn fit(&self, axis: usize, size: usize, kernel: usize) -> Option<(isize, usize)> {
        let stride = self.stride[axis].max(1);
        let reach = kernel.checked_sub(1)?.checked_mul(self.dilation[axis])?.checked_add(1)?;
        let (before, after) = match &self.padding {
            Padding::Explicit(widths) => *widths.get(axis)?,
            Padding::Same => {
                let count = size.div_ceil(stride);
                let span = (count.saturating_sub(1) * stride).checked_add(reach)?;
                return Some(((span.saturating_sub(size) / 2) as isize, count));
            }
            _ => (0, 0),
        };
        let padded = size.checked_add_signed(before.checked_add(after)?)?;
        match padded.checked_sub(reach) {
            Some(room) => Some((before, room / stride + 1)),
            // TensorFlow rounds the count toward zero, so a kernel that nearly fits has no place.
            None => ((reach - padded) / 2 < stride).then_some((before, 0)),
        }
    }
}

/// How many bits of the significand a truncating cast clears. TensorFlow rounds other pairs.
pub(crate) fn dropped_bits(from: DType, to: DType) -> Option<u32> {
    match (from, to) {
        (DType::F64, DType::F32) => Some(52 - 23),
        (DType::F64, DType::F16) => Some(52 - 10),
        (DType::F32, DType::F16) => Some(23 - 10),
        (DType::F32, DType::BF16) => Some(23 - 7),
        _ => None,
    }
}

impl Op {
    /// A [`MaxPool`](Self::MaxPool) as an op on its first input alone, given the `value` of the
    /// others.
    pub(crate) fn with_window<'a>(
        &self,
        value: impl Fn(usize) -> Option<&'a NdArray>,
    ) -> Option<Self> {
        let Self::MaxPool { padding, channels } = self else { return None };
        max_pool([value(1)?, value(2)?], padding, *channels).ok()
    }

    /// The result's dtype, given those of the inputs.
    pub(crate) fn dtype(&self, inputs: &[Option<DType>]) -> Option<DType> {
        use Binary::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
        match self {
            Self::Input(info) => info.dtype,
            Self::Constant(value) => Some(value.dtype()),
            Self::Cast(dtype)
            | Self::Narrow(dtype)
            | Self::Truncate(dtype)
            | Self::ArgReduce { dtype, .. } => Some(*dtype),
            Self::Shape => Some(DType::I64),
            Self::Unary(op) => op.result_dtype((*inputs.first()?)?).ok(),
            Self::Binary(Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
            | Self::Binary(Binary::EqualOrFalse | Binary::NotEqualOrTrue)
            | Self::Reduce { how: Reduction::Any | Reduction::All, .. } => Some(DType::Bool),
            Self::Binary(_) => (*inputs.first()?)?.promote((*inputs.get(1)?)?).ok(),
            Self::Select { .. } => *inputs.get(1)?,
            Self::Resize { filter: Filter::Linear, .. } => Some(DType::F32),
            _ => *inputs.first()?,
        }
    }
}
