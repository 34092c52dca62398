//! The ways to convolve on the processor. Channels are last in all arrays here, and results are row-major.

use std::ops::Range;

use nd_core::internal::AxisWindow;
use nd_core::{Ellipsis, Result, s};

use super::frames::{space_of, windows};
use super::patches::summed;
use crate::NdArray;
use crate::backend::host;
use crate::backend::layers::Winograd;
use crate::nn::{Abilities, Epilogue, Linear, Matrix};

/// A batch is taken in parts of about so many input elements, so that the padded copy of one stays in
/// the cache.
const PART_LEN: usize = 1 << 19;

#[derive(Clone, Debug)]
pub(super) enum Method {
    /// For each group, a row for each cell and input channel.
    Groups {
        matrices: Vec<Matrix>,
        /// The same for [fewer and wider groups](merged_groups), or none.
        merged: Vec<Matrix>,
        may_transform: bool,
    },
    /// A row for each cell, and the bias as a last one.
    Depthwise(NdArray),
    /// Gives each pixel's patch of the output.
    Transposed { spread: Linear, bias: NdArray },
}

impl Method {
    pub fn abilities(&self, windows: &[AxisWindow]) -> Abilities {
        match self {
            // Winograd's method may have to start again, so it must leave `added` as it is.
            Self::Groups { .. } if self.winograd(windows).is_some() => Abilities::Add,
            Self::Groups { .. } => Abilities::All,
            Self::Depthwise(_) | Self::Transposed { .. } => Abilities::Clamp,
        }
    }

    pub fn winograd(&self, windows: &[AxisWindow]) -> Option<Winograd<'_>> {
        match self {
            Self::Groups { matrices, may_transform: true, .. } => matrices[0].0.winograd(windows),
            _ => None,
        }
    }

    /// `out` is not empty.
    pub fn run(
        &self,
        x: &NdArray,
        windows: &[AxisWindow],
        epilogue: &Epilogue,
        out: &mut NdArray,
    ) -> Result<()> {
        match self {
            Self::Groups { matrices, merged, .. } => {
                // The zeros between merged groups would carry a NaN from one to another.
                let can_merge = !merged.is_empty()
                    && !x.is_empty()
                    && x.cast(out.dtype())?.norm_max(..)?.item::<f64>()?.is_finite();
                let matrices = if can_merge { merged } else { matrices };
                in_groups(matrices, self.winograd(windows), x, windows, epilogue, out)
            }
            Self::Depthwise(weights) => depthwise(weights, x, windows, epilogue, out),
            Self::Transposed { spread, bias } => {
                let kernel: Vec<_> = windows.iter().map(|axis| axis.kernel).collect();
                let shape = [&[1], space_of(x), &kernel, bias.shape()].concat();
                (0..x.shape()[0]).try_for_each(|example| {
                    let patches = spread.apply(&x.slice(s![example..=example])?)?;
                    let sums = summed(&patches.reshape(&shape[..])?, windows)?.lazy() + bias;
                    epilogue.clamp(sums).eval_into(out.slice_mut(s![example..=example])?)
                })
            }
        }
    }
}

/// Joins neighbouring groups whose outputs are too few to fill a vector, with zeros between them. The
/// weights are `[cells, inputs / groups, outputs]`. It gives their matrix and its number of groups.
pub(super) fn merged_groups(weights: &NdArray, groups: usize) -> Result<Option<(NdArray, usize)>> {
    const LANES: usize = 16;
    let [cells, each, outputs] = [0, 1, 2].map(|axis| weights.shape()[axis]);
    let width = outputs / groups;
    let count = (2..=LANES / width.max(1)).rfind(|&count| groups.is_multiple_of(count));
    let Some(count) = count.filter(|_| !weights.is_empty()) else {
        return Ok(None);
    };
    let mut merged = NdArray::zeros([cells, count, each, groups, width], weights.dtype())?;
    let weights = weights.reshape([cells, each, groups, width])?;
    for group in 0..groups {
        merged.slice_mut(s![.., group % count, .., group])?.assign(weights.slice(s![
            ..,
            ..,
            group
        ])?)?;
    }
    Ok(Some((merged.reshape([cells * count * each, outputs])?, groups / count)))
}

fn parts(x: &NdArray) -> impl Iterator<Item = Range<usize>> {
    let batch = x.shape()[0];
    let len = (PART_LEN * batch / x.len().max(1)).max(1);
    (0..batch).step_by(len).map(move |start| start..batch.min(start + len))
}

fn in_groups(
    matrices: &[Matrix],
    winograd: Option<Winograd<'_>>,
    x: &NdArray,
    axis_windows: &[AxisWindow],
    epilogue: &Epilogue,
    out: &mut NdArray,
) -> Result<()> {
    let ([inputs, outputs], dtype) = ([x, out].map(|it| it.shape()[it.rank() - 1]), out.dtype());
    let (each, width) = (inputs / matrices.len(), outputs / matrices.len());
    let (size, pixels) = ([out.len() / outputs, outputs], out.len() / outputs / x.shape()[0]);
    let added = epilogue.added.as_ref().map(|added| added.reshape(size)).transpose()?;
    let mut rows = out.view_mut()?.into_reshaped(size)?;
    if let Some(winograd) = winograd {
        let (x, epilogue) = (x.row_major_as(dtype)?, epilogue.for_kernel(added.as_ref()));
        if winograd.convolve(&x.0, axis_windows, epilogue, rows.0.target())? {
            return Ok(());
        }
    }
    // The windows of a pointwise convolution are the pixels as they lie.
    if let [matrix] = matrices
        && axis_windows.iter().all(|it| it.is_pointwise())
        && (x.dtype(), x.strides()[x.rank() - 1]) == (dtype, 1)
    {
        return matrix.multiply(x, x.rank() - 1, added.as_ref(), epilogue, rows);
    }
    for part in parts(x) {
        let windows = windows(&x.slice(s![part.clone()])?.cast(dtype)?, axis_windows, 0)?;
        for (group, matrix) in matrices.iter().enumerate() {
            let block =
                s![part.start * pixels..part.end * pixels, group * width..(group + 1) * width];
            let own = windows.slice(s![Ellipsis, group * each..(group + 1) * each])?;
            let added = added.as_ref().map(|added| added.slice(block)).transpose()?;
            let leading = 1 + axis_windows.len();
            matrix.multiply(&own, leading, added.as_ref(), epilogue, rows.slice_mut(block)?)?;
        }
    }
    Ok(())
}

fn depthwise(
    weights: &NdArray,
    x: &NdArray,
    axis_windows: &[AxisWindow],
    epilogue: &Epilogue,
    out: &mut NdArray,
) -> Result<()> {
    let (multiplier, dtype) = (weights.shape()[1] / x.shape()[x.rank() - 1], out.dtype());
    for part in parts(x) {
        let x = x.slice(s![part.clone()])?.repeat(multiplier, -1)?.row_major_as(dtype)?;
        let out = out.slice_mut(s![part])?;
        host::depthwise(&x.0, &weights.0, axis_windows, epilogue.bounds, out.0)?;
    }
    Ok(())
}
