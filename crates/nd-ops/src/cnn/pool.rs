//! One value for each window of each channel.

use nd_core::internal::{AxisWindow, ReduceOp};
use nd_core::{DType, Result, UnaryOp, bail};

use super::frames::{at_cell, cells, framed, space_of, windows};
use super::{Channels, Padding, Window};
use crate::array::rescale::{are_finite_from, safe_sizes};
use crate::debug::op;
use crate::{NdArray, backend};

/// What [`pool`] makes of a window.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[doc(alias = "PoolingType")]
pub enum Pool {
    /// The greatest cell inside the input, or minus infinity if there is none.
    #[doc(alias("maxPooling2d", "maxPooling3d"))]
    Max,
    /// The sum.
    Sum,
    /// The mean of the cells inside the input.
    #[doc(alias("avgPooling2d", "avgPooling3d"))]
    Mean,
    /// The mean of all cells, with zeros for padding.
    MeanWithPadding,
    /// The `p`th root of the sum of the magnitudes to the power `p`.
    PNorm(f64),
}

/// `x` with its channels last and as `f32` or `f64`, and the dtype of a result.
fn floats(x: &NdArray, channels: Channels) -> Result<(NdArray, DType)> {
    let dtype = UnaryOp::Exp.result_dtype(x.dtype())?;
    Ok((channels.to_last(x)?.row_major_as(dtype.computed_as())?, dtype))
}

/// Drops the cells that are padding in every window, so that a huge kernel costs nothing more.
pub(crate) fn trimmed(axis_windows: Vec<AxisWindow>) -> Vec<AxisWindow> {
    let trim = |axis: AxisWindow| {
        let first = axis.cells_inside(axis.count.saturating_sub(1)).start.min(axis.kernel - 1);
        let kernel = axis.cells_inside(0).end.saturating_sub(first).max(1);
        AxisWindow { kernel, before: axis.before - (first * axis.dilation) as isize, ..axis }
    };
    axis_windows.into_iter().map(trim).collect()
}

fn is_padded(axis_windows: &[AxisWindow]) -> bool {
    axis_windows
        .iter()
        .any(|axis| axis.before > 0 || axis.span() as isize - axis.before > axis.size as isize)
}

/// The maximum or the sum of each window. A GPU also has the mean.
pub(crate) fn folded(op: ReduceOp, x: &NdArray, axis_windows: &[AxisWindow]) -> Result<NdArray> {
    // A GPU's kernel gives each window to one thread, where a reduction has many.
    const MANY_CELLS: f64 = 256.0;
    let cells: f64 = axis_windows.iter().map(|axis| axis.kernel as f64).product();
    if !x.place().is_host() && cells >= MANY_CELLS && !is_padded(axis_windows) {
        let (cells, axes) = (
            windows(x, axis_windows, 0)?,
            Vec::from_iter(1 + axis_windows.len()..=2 * axis_windows.len()),
        );
        return match op {
            ReduceOp::Max => cells.max(axes),
            ReduceOp::Mean => cells.mean(axes),
            _ => cells.sum(axes),
        };
    }
    let shape =
        framed(x.shape()[0], axis_windows.iter().map(|axis| axis.count), x.shape()[x.rank() - 1]);
    let mut out = x.device().for_overwrite(shape, x.dtype())?;
    backend::pool(op, &x.row_major_as(x.dtype())?.0, axis_windows, out.0.view_mut()?)?;
    Ok(out)
}

/// The `p`-norm of each window.
fn norms(x: &NdArray, p: f64, axis_windows: &[AxisWindow]) -> Result<NdArray> {
    let powers = if p == 2.0 { x.square()? } else { x.lazy().abs().pow(p).eval()? };
    let sums = folded(ReduceOp::Sum, &powers, axis_windows)?;
    let least = safe_sizes(x.dtype()).start().powi(2);
    if are_finite_from(least, &sums)? {
        return if p == 2.0 { sums.sqrt() } else { sums.pow(1.0 / p) };
    }
    // A power may have overflowed or underflowed. Dividing each window by its greatest cell first
    // prevents that.
    let peaks = folded(ReduceOp::Max, &x.abs()?, axis_windows)?;
    let is_doubtful = sums.less(least)?.try_or(sums.is_infinite()?)?;
    let is_spoiled = is_doubtful.try_and(peaks.greater(0)?)?.try_and(peaks.is_finite()?)?;
    if !is_spoiled.any(..)?.item::<bool>()? {
        return sums.pow(1.0 / p);
    }
    let (windows, mut shares) = (windows(x, axis_windows, 0)?, peaks.zeros_like()?.lazy());
    for cell in cells(axis_windows) {
        shares = shares + (at_cell(&windows, &cell)?.lazy().abs() / &peaks).pow(p);
    }
    is_spoiled.select((shares.pow(1.0 / p) * peaks).eval()?, sums.pow(1.0 / p)?)
}

/// Pools windows of `kernel` cells. Floats keep their dtype, and others are
/// [promoted](DType::promote) to a float. NaN propagates.
///
/// # Errors
/// If the window does not fit, or a norm's `p` is not positive.
pub fn pool(x: &NdArray, how: Pool, kernel: &[usize], window: &Window) -> Result<NdArray> {
    op("pool", &[x], || {
        let (x, dtype) = floats(x, window.channels)?;
        let axis_windows = window.axis_windows(space_of(&x), kernel)?;
        let cell_count: f64 = axis_windows.iter().map(|axis| axis.kernel as f64).product();
        let is_padded = is_padded(&axis_windows);
        let axis_windows = trimmed(axis_windows);
        let pooled = match how {
            Pool::Max => folded(ReduceOp::Max, &x, &axis_windows)?,
            Pool::Sum => folded(ReduceOp::Sum, &x, &axis_windows)?,
            Pool::Mean if !x.place().is_host() => folded(ReduceOp::Mean, &x, &axis_windows)?,
            Pool::Mean if is_padded => {
                let inside = x.device().ones(framed(1, space_of(&x).to_vec(), 1), x.dtype())?;
                folded(ReduceOp::Sum, &x, &axis_windows)?.try_div(folded(
                    ReduceOp::Sum,
                    &inside,
                    &axis_windows,
                )?)?
            }
            Pool::Mean | Pool::MeanWithPadding => {
                folded(ReduceOp::Sum, &x, &axis_windows)?.try_div(cell_count)?
            }
            Pool::PNorm(p) if p > 0.0 => norms(&x, p, &axis_windows)?,
            Pool::PNorm(p) => bail!(Value, "the power of a norm must be positive, not {p:?}"),
        };
        window.channels.restore(pooled.cast(dtype)?)
    })
}

/// [`Pool::Max`], and the `i64` index of each first maximum among the elements of its own example,
/// in row-major order. It is -1 for a window that has only padding.
#[doc(alias = "maxPoolWithArgmax")]
pub fn max_pool_with_indices(
    x: &NdArray,
    kernel: &[usize],
    window: &Window,
) -> Result<(NdArray, NdArray)> {
    op("max_pool_with_indices", &[x], || {
        let (values, dtype) = floats(x, window.channels)?;
        let (axis_windows, example) =
            (trimmed(window.axis_windows(space_of(&values), kernel)?), &x.shape()[1..]);
        let counts = axis_windows.iter().map(|axis| axis.count);
        let depth = values.shape()[x.rank() - 1];
        let shape = framed(x.shape()[0], counts, depth);
        if x.place().is_host() && !x.is_empty() && !shape.contains(&0) {
            let mut peaks = x.device().for_overwrite(&shape, values.dtype())?;
            let mut indices = x.device().for_overwrite(&shape, DType::I64)?;
            let steps = match window.channels {
                Channels::First => [1, (x.len() / shape[0] / depth) as i64],
                Channels::Last => [depth as i64, 1],
            };
            let out = [peaks.0.view_mut()?, indices.0.view_mut()?];
            backend::host::arg_pool(&values.0, &axis_windows, steps, out)?;
            return Ok((
                window.channels.restore(peaks.cast(dtype)?)?,
                window.channels.restore(indices)?,
            ));
        }
        let numbers =
            x.device().count_to(example.iter().product())?.reshape([&[1], example].concat())?;
        let numbers = windows(&window.channels.to_last(&numbers)?, &axis_windows, -1)?;
        let (greatest, values) =
            (folded(ReduceOp::Max, &values, &axis_windows)?, windows(&values, &axis_windows, 0)?);
        let mut indices = x.device().full(greatest.shape(), -1, DType::I64)?;
        for cell in cells(&axis_windows).take_while(|_| !greatest.is_empty()) {
            let (value, number) = (at_cell(&values, &cell)?, at_cell(&numbers, &cell)?);
            let is_found =
                value.equal(&greatest)?.try_or(value.is_nan()?)?.try_and(indices.less(0)?)?;
            indices.view_mut()?.assign_where(&is_found, number)?;
        }
        Ok((window.channels.restore(greatest.cast(dtype)?)?, window.channels.restore(indices)?))
    })
}

/// Grey-scale dilation: the greatest sum of a cell and its weight. The weights are
/// `[channels, kernel..]`.
#[doc(alias = "dilation2D")]
pub fn dilate(x: &NdArray, weights: &NdArray, window: &Window) -> Result<NdArray> {
    op("dilate", &[x, weights], || {
        let (last, dtype) = floats(x, window.channels)?;
        if weights.rank() + 1 != x.rank() || weights.shape()[0] != last.shape()[x.rank() - 1] {
            bail!(Shape, "weights of shape {:?} do not match {:?}", weights.shape(), x.shape());
        }
        let axis_windows = window.axis_windows(space_of(&last), &weights.shape()[1..])?;
        let (windows, weights) =
            (windows(&last, &axis_windows, f64::NEG_INFINITY)?, weights.cast(last.dtype())?);
        let mut greatest = NdArray::full([], f64::NEG_INFINITY, last.dtype())?.lazy();
        for (cell, weights) in cells(&axis_windows).zip(weights.tensors_along([0])?) {
            greatest = greatest.maximum(at_cell(&windows, &cell)?.lazy() + weights);
        }
        window.channels.restore(greatest.eval()?.cast(dtype)?)
    })
}

/// `x (bias + alpha s)^-beta`, where `s` sums the squares of the channel itself and of `radius`
/// channels on each side.
#[doc(alias = "localResponseNormalization", alias = "lrn")]
pub fn local_response_norm(
    x: &NdArray,
    radius: usize,
    bias: f64,
    alpha: f64,
    beta: f64,
    channels: Channels,
) -> Result<NdArray> {
    op("local_response_norm", &[x], || {
        let (x, dtype) = floats(x, channels)?;
        let (count, pixels) = (x.shape()[x.rank() - 1], x.shape()[..x.rank() - 1].iter().product());
        // With the channels as space and the pixels as channels, the vectors are full.
        let squares = x.square()?.reshape([1, pixels, count])?;
        let sums = pool(
            &squares,
            Pool::Sum,
            &[2 * radius.min(count) + 1],
            &Window::new().padding(Padding::Same),
        )?;
        channels.restore(
            ((sums.reshape(x.shape())?.lazy() * alpha + bias).pow(-beta) * x)
                .eval()?
                .cast(dtype)?,
        )
    })
}
