//! Several layers at once, on a band of rows at a time.
//!
//! An inverted residual block widens its image sixfold, filters it and narrows it again. The wide
//! image does not fit the cache, but a band of it does. The rows where two bands meet are made twice.

use std::ops::Range;

use nd_core::internal::{AxisWindow, ReduceOp};
use nd_core::{Result, s};

use super::conv::Filters;
use super::convolve::Method;
use super::frames::{framed, space_of};
use super::pool::folded;
use super::{Channels, Conv, Window};
use crate::backend::parts::{map_parts, threads_for_parts};
use crate::debug::is_watched;
use crate::nn::Activation;
use crate::{Device, NdArray};

/// The widest array of a band has at most about so many bytes, and stays in L2.
const BAND_BYTES: usize = 512 << 10;

/// One layer of [`in_bands`].
#[allow(missing_docs)]
pub enum Stage<'a> {
    Conv(&'a Conv, &'a Activation),
    MaxPool { kernel: &'a [usize], window: Window },
}

/// How many of these stages, from the first on, are worth running [`in_bands`]. Those are a
/// convolution, then a depthwise one or a pooling, and perhaps a convolution of single pixels.
pub fn joined_stages<'a>(mut stages: impl Iterator<Item = Stage<'a>>) -> usize {
    let is_by_channel = |stage: &Stage<'_>| match stage {
        Stage::Conv(conv, _) => matches!(conv.weights, Filters::Host(Method::Depthwise(_))),
        Stage::MaxPool { .. } => true,
    };
    let is_pointwise = |it| matches!(it, Stage::Conv(conv, _) if conv.kernel == [1, 1]);
    match (stages.next(), stages.next()) {
        (Some(first), Some(second)) if !is_by_channel(&first) && is_by_channel(&second) => {
            2 + usize::from(stages.next().is_some_and(is_pointwise))
        }
        _ => 0,
    }
}

/// A stage on an input of known size.
struct Sized<'a> {
    stage: &'a Stage<'a>,
    windows: [AxisWindow; 2],
    outputs: usize,
}

/// The result of the `stages`, to the bit, with `added` before the last one's activation. It is `None`
/// where bands gain nothing or the arrays do not fit, and the caller then runs them one by one.
pub fn in_bands(
    x: &NdArray,
    stages: &[Stage<'_>],
    added: Option<&NdArray>,
) -> Result<Option<NdArray>> {
    let Some(Stage::Conv(first, _)) = stages.first() else { return Ok(None) };
    if x.rank() != 4 || x.is_empty() || x.device() != Device::CPU || is_watched() {
        return Ok(None);
    }
    let (channels, x) = (first.window.channels, first.window.channels.to_last(x)?);
    let Some(stages) = sized(&x, stages, channels) else { return Ok(None) };
    let Some((last, inner)) = stages.split_last() else { return Ok(None) };
    let shape = framed(x.shape()[0], last.windows.map(|axis| axis.count), last.outputs);
    let widest = inner.iter().map(Sized::len).max().unwrap_or(0).saturating_mul(x.dtype().size());
    // In a thinner band, most of the work would be on rows that its neighbours make too.
    let least_rows = inner.iter().chain([last]).skip(1).map(|it| it.windows[0].reach()).max();
    let bands = widest.div_ceil(BAND_BYTES).min(shape[1] / least_rows.unwrap_or(1));
    if bands < 2 || added.is_some_and(|it| it.shape() != channels.restored(shape.clone())) {
        return Ok(None);
    }
    let added = added.map(|added| channels.to_last(added)).transpose()?;
    let threads = threads_for_parts(Device::CPU, 16.0 * widest as f64 * shape[0] as f64);
    // Parts that the threads cannot share evenly would leave some of them waiting.
    let bands =
        (bands..2 * bands).find(|it| (it * shape[0]).is_multiple_of(threads)).unwrap_or(bands);

    let (mut out, mut parts) = (Device::CPU.for_overwrite(&shape[..], x.dtype())?, Vec::new());
    let mut rest = out.view_mut()?.into_reshaped([1, shape[0] * shape[1], shape[2], shape[3]])?;
    for (example, band) in (0..shape[0] * bands).map(|part| (part / bands, part % bands)) {
        let (rows, own) = (band * shape[1] / bands..(band + 1) * shape[1] / bands, rest);
        let (own, after) = own.into_split(rows.len(), 1)?;
        parts.push((example..example + 1, rows, own));
        rest = after;
    }
    map_parts(parts, threads, |(example, rows, mut out)| {
        let added = added.as_ref().map(|it| it.slice(s![example.clone(), rows.clone()]));
        out.assign(band(&x.slice(s![example])?, &stages, rows, added.transpose()?)?)
    })?;
    channels.restore(out).map(Some)
}

fn sized<'a>(x: &NdArray, stages: &'a [Stage<'a>], channels: Channels) -> Option<Vec<Sized<'a>>> {
    let (mut space, mut inputs) = (<[usize; 2]>::try_from(space_of(x)).ok()?, x.shape()[3]);
    let size = |stage: &'a Stage<'a>| {
        let (kernel, window, outputs) = match stage {
            Stage::Conv(conv, _) => (&conv.kernel[..], &conv.window, conv.outputs),
            Stage::MaxPool { kernel, window } => (*kernel, window, inputs),
        };
        let windows: [_; 2] = window.axis_windows(&space, kernel).ok()?.try_into().ok()?;
        let fits = match stage {
            Stage::Conv(conv, _) => {
                (conv.inputs, conv.dtype, kernel.len()) == (inputs, x.dtype().computed_as(), 2)
                    && conv.dtype == x.dtype()
                    && !conv.is_transposed
                    && matches!(&conv.weights, Filters::Host(it) if it.winograd(&windows).is_none())
            }
            Stage::MaxPool { .. } => true,
        };
        // Every window must lie on the image, and be no larger than that.
        let is_plain = |axis: &AxisWindow| {
            let has_cells = |place| !axis.cells_inside(place).is_empty();
            axis.count > 0 && axis.reach() <= axis.size && has_cells(0) && has_cells(axis.count - 1)
        };
        (fits && window.channels == channels && windows.iter().all(is_plain)).then_some(())?;
        (space, inputs) = (windows.map(|axis| axis.count), outputs);
        Some(Sized { stage, windows, outputs })
    };
    stages.iter().map(size).collect()
}

impl Sized<'_> {
    /// The elements of one example's result.
    fn len(&self) -> usize {
        self.windows.iter().fold(self.outputs, |len, axis| len.saturating_mul(axis.count))
    }
}

/// Some `rows` of what the `stages` make of one example.
fn band(
    x: &NdArray,
    stages: &[Sized<'_>],
    rows: Range<usize>,
    added: Option<NdArray>,
) -> Result<NdArray> {
    let Some((&Sized { stage, windows: [down, across], .. }, earlier)) = stages.split_last() else {
        return x.slice(s![.., rows]);
    };
    let (down, top) =
        (AxisWindow { count: rows.len(), ..down }, down.source(rows.start, 0) as isize);
    let [first, end] = [top, top + down.span() as isize].map(|it| it.clamp(0, down.size as isize));
    let x = band(x, earlier, first as usize..end as usize, None)?;
    let windows = [AxisWindow { size: x.shape()[1], before: first - top, ..down }, across];
    match stage {
        Stage::Conv(conv, activation) => conv.convolve(&x, &windows, added, activation),
        Stage::MaxPool { .. } => folded(ReduceOp::Max, &x, &windows),
    }
}
