//! Convolutions and pooling, along `N` spatial axes.
//!
//! Their integer arguments start with `N` each of kernel sizes, strides, paddings and dilations,
//! and a padding mode.

use nd_core::{Result, bail};
use nd_ir::Value;
use nd_ir::ops::{Convolution, Elementwise, Geometry, Pooling, View};
use nd_ops::cnn::{Channels, Padding, Pool};

use super::Call;
use crate::filters;

/// Far above any real padding. One changed byte could otherwise ask for gigabytes of it.
const WIDEST_PADDING: usize = 1 << 10;

pub(super) fn conv<const N: usize>(call: &mut Call<'_>, is_depthwise: bool) -> Result<Value> {
    let (x, weights, geometry) = (call.input(0)?, call.input(1)?, geometry::<N>(call, 4 * N + 1)?);
    let weights = kernel_first::<N>(call, weights)?;
    let weights = match is_depthwise {
        true => filters::depthwise(call.ir, weights, &geometry)?,
        false => filters::outputs_first(call.ir, weights, &geometry)?,
    };
    let axis = if geometry.channels == Channels::First { 1 } else { -1 };
    let sums = call.add(Convolution::Forward(geometry), &[x, weights])?;
    match call.inputs.get(2) {
        Some(&bias) => call.add(Elementwise::BiasAdd { axis }, &[sums, bias]),
        None => Ok(sums),
    }
}

pub(super) fn conv_transposed(call: &mut Call<'_>) -> Result<Value> {
    let [shape, weights, x] = call.take()?;
    let (weights, geometry) = (kernel_first::<2>(call, weights)?, geometry::<2>(call, 9)?);
    let weights = filters::outputs_first(call.ir, weights, &geometry)?;
    call.add(Convolution::Transposed(geometry), &[x, weights, shape])
}

pub(super) fn pool<const N: usize>(call: &mut Call<'_>, is_max: bool) -> Result<Value> {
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
        other => bail!(Unsupported, "the padding mode {other} is not supported"),
    };
    let channels = if call.is_set(layout_flag) { Channels::Last } else { Channels::First };
    let (stride, dilation) = (sizes::<N>(call, 1, 1)?, sizes::<N>(call, 3, 1)?);
    Ok(Geometry { stride, dilation, padding, channels })
}

/// The weights as `[kernel.., inputs, outputs]`.
fn kernel_first<const N: usize>(call: &mut Call<'_>, weights: Value) -> Result<Value> {
    let n = N as i64;
    let order: Vec<_> = match call.integer_or(4 * N + 2, 0) {
        0 => return Ok(weights),
        1 => (2..n + 2).chain([1, 0]).collect(),
        2 => (1..n + 2).chain([0]).collect(),
        other => bail!(Format, "its weights cannot have the layout {other}"),
    };
    let order = call.ir.integers(&order);
    call.add(View::Permute, &[weights, order])
}
