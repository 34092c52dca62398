//! Convolutions and pooling, along `N` spatial axes.
//!
//! Their integer arguments start with `N` each of kernel sizes, strides, paddings and dilations,
//! and a padding mode.

use nd_core::{Result, bail};
use nd_ir::Value;
use nd_ir::ops::{Convolution, Elementwise, Geometry, Pooling, Routine, View};
use nd_ops::cnn::{self, Channels, Padding, Pool};

use super::{Call, Table};
use crate::common::filters;

/// Far above any real padding. One changed byte could otherwise ask for gigabytes of it.
const WIDEST_PADDING: usize = 1 << 10;

pub(super) const RULES: Table = &[
    ("avgpool2d", |call| pool::<2>(call, false)),
    ("avgpool3dnew", |call| pool::<3>(call, false)),
    ("col2im", sum_patches),
    ("conv1d", |call| conv::<1>(call, false)),
    ("conv2d", |call| conv::<2>(call, false)),
    ("conv3dnew", |call| conv::<3>(call, false)),
    ("deconv2d", deconv::<2>),
    ("deconv2d_tf", conv_transposed),
    ("deconv3d", deconv::<3>),
    ("depthwise_conv2d", |call| conv::<2>(call, true)),
    ("extract_image_patches", image_patches),
    ("im2col", patches),
    ("max_pool_with_argmax", pool_with_indices),
    ("maxpool2d", |call| pool::<2>(call, true)),
    ("maxpool3dnew", |call| pool::<3>(call, true)),
    ("sconv2d", separable),
];

fn conv<const N: usize>(call: &Call<'_>, is_depthwise: bool) -> Result<Value> {
    let geometry = geometry::<N>(call, 4 * N + 1)?;
    let sums = convolved::<N>(call, call.input(0)?, call.input(1)?, &geometry, is_depthwise)?;
    biased(call, sums, call.inputs.get(2), &geometry)
}

fn convolved<const N: usize>(
    call: &Call<'_>,
    x: Value,
    weights: Value,
    geometry: &Geometry,
    is_depthwise: bool,
) -> Result<Value> {
    let arrange = if is_depthwise { filters::depthwise } else { filters::outputs_first };
    let weights = arrange(call, kernel_first::<N>(call, weights)?, geometry)?;
    call.add(Convolution::Forward(geometry.clone()), &[x, weights])
}

fn biased(
    call: &Call<'_>,
    sums: Value,
    bias: Option<&Value>,
    geometry: &Geometry,
) -> Result<Value> {
    let axis = if geometry.channels == Channels::First { 1 } else { -1 };
    bias.map_or(Ok(sums), |&bias| call.add(Elementwise::BiasAdd { axis }, &[sums, bias]))
}

/// Both its pointwise weights and its bias may be left out.
fn separable(call: &Call<'_>) -> Result<Value> {
    let geometry = geometry::<2>(call, 9)?;
    let sums = convolved::<2>(call, call.input(0)?, call.input(1)?, &geometry, true)?;
    match call.inputs[2..] {
        [weights, ref bias @ ..] if !bias.is_empty() || call.rank(weights) == Some(4) => {
            let plain = Geometry::plain(2, geometry.channels);
            biased(call, convolved::<2>(call, sums, weights, &plain, false)?, bias.first(), &plain)
        }
        ref bias => biased(call, sums, bias.first(), &geometry),
    }
}

fn deconv<const N: usize>(call: &Call<'_>) -> Result<Value> {
    let geometry = geometry::<N>(call, 4 * N + 1)?;
    let weights =
        filters::outputs_first(call, kernel_first::<N>(call, call.input(1)?)?, &geometry)?;
    let sums = call.add(Convolution::Transposed(geometry.clone()), &[call.input(0)?, weights])?;
    biased(call, sums, call.inputs.get(2), &geometry)
}

/// The result is `[batch, channels, kernel.., windows..]`.
fn patches(call: &Call<'_>) -> Result<Value> {
    if call.float(0).is_ok_and(|padding| padding != 0.0) {
        bail!(Unsupported, "padding with another value than 0 is not supported");
    }
    let (kernel, mut geometry) = (sizes::<2>(call, 0, 1)?, geometry::<2>(call, usize::MAX)?);
    if geometry.padding == Padding::Same {
        // Here that mode only sets the number of windows, and the padding in front is as it is told.
        let before = sizes::<2>(call, 2, 0)?;
        let all = |axis: usize| ((kernel[axis] - 1) * geometry.dilation[axis]) as isize;
        let widths = [0, 1].map(|axis| (before[axis] as isize, all(axis) - before[axis] as isize));
        geometry.padding = Padding::Explicit(widths.into());
    }
    call.permute(
        call.add(Convolution::Patches { kernel, geometry }, call.inputs)?,
        &[0, 3, 4, 5, 1, 2],
    )
}

/// Its arguments are the strides, the padding, the sizes of the image, and the dilations.
fn sum_patches(call: &Call<'_>) -> Result<Value> {
    let [stride, before, image, dilation] =
        [(0, 1), (1, 0), (2, 1), (3, 1)].map(|it| sizes::<2>(call, it.0, it.1));
    let (before, image) = (before?, image?);
    let geometry =
        Geometry { stride: stride?, dilation: dilation?, ..Geometry::plain(2, Channels::First) };
    let size = call.integers(&Vec::from_iter(image.iter().map(|&size| size as i64)));
    let routine = Routine::new("bcklmn,=yx -> bcyx", move |[patches, _]| {
        let widths = |axis: usize| {
            let (kernel, count) = (patches.shape()[2 + axis], patches.shape()[4 + axis]);
            let last = count.saturating_sub(1) * geometry.stride[axis]
                + kernel.saturating_sub(1) * geometry.dilation[axis];
            (before[axis] as isize, last as isize + 1 - (before[axis] + image[axis]) as isize)
        };
        let window = geometry.window().padding(Padding::Explicit(vec![widths(0), widths(1)]));
        cnn::sum_patches(&patches.permute([0, 4, 5, 1, 2, 3])?, &image, &window)
    });
    call.add(routine, &[call.input(0)?, size])
}

/// Its arguments are the kernel, the strides, the dilations and the padding mode.
fn image_patches(call: &Call<'_>) -> Result<Value> {
    let (stride, dilation) = (sizes::<2>(call, 1, 1)?, sizes::<2>(call, 2, 1)?);
    let padding = if call.is_set(6) { Padding::Same } else { Padding::Valid };
    let geometry = Geometry { stride, dilation, padding, channels: Channels::Last };
    call.image_patches(call.input(0)?, sizes::<2>(call, 0, 1)?, geometry)
}

/// An index counts the elements of its own example.
fn pool_with_indices(call: &Call<'_>) -> Result<Value> {
    let (kernel, geometry) = (sizes::<2>(call, 0, 1)?, geometry::<2>(call, 10)?);
    let (maxima, window) = (pool::<2>(call, true)?, geometry.window());
    // The maxima are an input, so that the budget has passed them first.
    let indices = Routine::new("_,+ -> +:i64", move |[x, _]| {
        Ok(cnn::max_pool_with_indices(x, &kernel, &window)?.1)
    });
    call.giving(vec![maxima, call.add(indices, &[call.input(0)?, maxima])?])
}

fn conv_transposed(call: &Call<'_>) -> Result<Value> {
    let [shape, weights, x] = call.take()?;
    let (weights, geometry) = (kernel_first::<2>(call, weights)?, geometry::<2>(call, 9)?);
    let weights = filters::outputs_first(&call.ir, weights, &geometry)?;
    call.add(Convolution::Transposed(geometry), &[x, weights, shape])
}

fn pool<const N: usize>(call: &Call<'_>, is_max: bool) -> Result<Value> {
    let how = match call.is_set(4 * N + 1) {
        _ if is_max => Pool::Max,
        true => Pool::MeanWithPadding,
        false => Pool::Mean,
    };
    let (kernel, geometry) = (sizes::<N>(call, 0, 1)?, geometry::<N>(call, 4 * N + 2)?);
    call.add(Pooling::Window { how, kernel, geometry }, call.inputs)
}

fn sizes<const N: usize>(call: &Call<'_>, group: usize, least: i64) -> Result<Vec<usize>> {
    (0..N).map(|axis| call.size(group * N + axis, least)).collect()
}

fn geometry<const N: usize>(call: &Call<'_>, layout_flag: usize) -> Result<Geometry> {
    let padding = match call.integer(4 * N)? {
        0 => match sizes::<N>(call, 2, 0)? {
            widths if widths == [0; N] => Padding::Valid,
            widths if widths.iter().any(|&width| width > WIDEST_PADDING) => {
                bail!(Limit, "the padding {widths:?} is above the limit of {WIDEST_PADDING}")
            }
            widths => Padding::Explicit(widths.iter().map(|&it| (it as _, it as _)).collect()),
        },
        1 => Padding::Same,
        2 if N == 1 => Padding::Causal,
        other => bail!(Unsupported, "the padding mode {other} is not supported"),
    };
    let channels = if call.is_set(layout_flag) { Channels::Last } else { Channels::First };
    let (stride, dilation) = (sizes::<N>(call, 1, 1)?, sizes::<N>(call, 3, 1)?);
    Ok(Geometry { stride, dilation, padding, channels })
}

/// The weights as `[kernel.., inputs, outputs]`.
fn kernel_first<const N: usize>(call: &Call<'_>, weights: Value) -> Result<Value> {
    let n = N as i64;
    let order: Vec<_> = match call.integer_or(4 * N + 2, 0) {
        0 => return Ok(weights),
        1 => (2..n + 2).chain([1, 0]).collect(),
        2 => (1..n + 2).chain([0]).collect(),
        other => bail!(Format, "its weights cannot have the layout {other}"),
    };
    let order = call.integers(&order);
    call.add(View::Permute, &[weights, order])
}
