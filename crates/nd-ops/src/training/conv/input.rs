//! The gradient of a convolution's input.

use nd_core::{Result, SliceItem, SliceRange, s};

use super::Geometry;
use crate::backend::parts::{map_parts, threads_for_parts};
use crate::backend::sum_patches;
use crate::backend::training::{Spread, spread_gradient};
use crate::cnn::frames::framed;
use crate::cnn::patches::summed;
use crate::cnn::{Channels, Conv, Padding, Window};
use crate::debug::op;
use crate::nn::Linear;
use crate::training::{check, chunks, dense};
use crate::{NdArray, Precision};

/// The patches of so many elements stay in L2.
const PART_LEN: usize = 96 << 10;

/// The gradient of the input of a convolution, from that of its result. The weights are
/// `[outputs, inputs / groups, kernel..]`.
pub fn conv_input_gradient(
    dy: &NdArray,
    weights: &NdArray,
    x_shape: &[usize],
    window: &Window,
) -> Result<NdArray> {
    op("conv_input_gradient", &[dy, weights], || {
        check(weights, weights.shape(), dy)?;
        let dy = window.channels.to_last(dy)?;
        let geometry = Geometry::new(x_shape, weights.shape(), &dy, window)?;
        let Geometry { groups, inputs, outputs, .. } = geometry;
        let has_kernels = dy.place().is_host() && !(dy.is_empty() || x_shape.contains(&0));
        if has_kernels && geometry.is_depthwise() && outputs == 1 && geometry.has_strides() {
            return window.channels.restore(geometry.by_spreading(&dy, weights)?);
        }
        if has_kernels && geometry.is_best_flipped() {
            return window.channels.restore(geometry.by_flipping(&dy, weights)?);
        }
        let cells: usize = geometry.kernel().product();
        let matrices = weights.move_axis(1, -1)?.reshape([groups, outputs, cells * inputs])?;
        if has_kernels {
            return window.channels.restore(geometry.by_patches(&dy, &matrices.slice(s![0])?)?);
        }
        let patches = geometry.by_group(&dy)?.matmul(&matrices)?;
        let patches = patches.reshape([groups, geometry.pixels(), cells, inputs])?;
        let patches = patches.move_axis(0, 2)?.reshape(geometry.patches(geometry.batch))?;
        window.channels.restore(summed(&patches, &geometry.windows)?)
    })
}

impl Geometry {
    /// Whether the input's gradient is fastest as a convolution. That multiplies by the zeros around
    /// `dy` and between its strides, and needs channels to fill its vectors.
    fn is_best_flipped(&self) -> bool {
        let growth = self.windows.iter().map(|axis| axis.size as f64 / axis.count as f64);
        let is_lean = !self.has_strides() && growth.product::<f64>() <= 1.5;
        self.groups > 1 || (is_lean && self.inputs >= 16)
    }

    /// The input's gradient as a convolution of `dy` with the flipped weights.
    fn by_flipping(&self, dy: &NdArray, weights: &NdArray) -> Result<NdArray> {
        let Self { batch, groups, inputs, outputs, ref windows } = *self;
        let lens = || windows.iter().map(|axis| (axis.count - 1) * axis.stride + 1);
        let mut spread = dy.clone();
        if self.has_strides() {
            let steps =
                windows.iter().map(|axis| SliceRange::from(..).step_by(axis.stride as isize));
            let items: Vec<_> =
                [(..).into()].into_iter().chain(steps.map(SliceItem::Range)).collect();
            spread = dy.device().zeros(framed(batch, lens(), groups * outputs), dy.dtype())?;
            spread.slice_mut(&items)?.assign(dy)?;
        }
        let widths = windows.iter().zip(lens()).map(|(axis, len)| {
            (
                axis.reach() as isize - 1 - axis.before,
                axis.size as isize + axis.before - len as isize,
            )
        });
        let dilation: Vec<_> = windows.iter().map(|axis| axis.dilation).collect();
        let window = Window::new().dilation(&dilation).padding(Padding::Explicit(widths.collect()));
        let shape =
            |leading: &[usize]| leading.iter().copied().chain(self.kernel()).collect::<Vec<_>>();
        let swapped = weights.reshape(shape(&[groups, outputs, inputs]))?.swap_axes(1, 2)?;
        let flipped = swapped
            .reshape(shape(&[groups * inputs, outputs]))?
            .flip(Vec::from_iter(2..dy.rank()))?;
        Conv::for_model(&flipped, None, groups, &window.channels(Channels::Last), Precision::F32)?
            .apply(&spread)
    }

    /// The input's gradient for one group: each pixel of `dy` gives a patch, and those are summed while
    /// they are in the cache.
    fn by_patches(&self, dy: &NdArray, matrix: &NdArray) -> Result<NdArray> {
        let mut dx = dy.device().for_overwrite(self.input_shape(), dy.dtype())?;
        let (spread, len) =
            (Linear::new(matrix, None)?, self.pixels() / self.batch * matrix.shape()[1]);
        let threads = threads_for_parts(dy.device(), dy.len() as f64 * matrix.shape()[1] as f64);
        let parts = chunks(dx.view_mut()?, PART_LEN.div_ceil(len), 0)?;
        map_parts(parts, threads, |(examples, dx)| {
            let shape = self.patches(examples.len());
            let patches = spread.apply(&dy.slice(s![examples])?)?.reshape(shape)?;
            sum_patches(&patches.0, &self.windows, dx.0)
        })?;
        Ok(dx)
    }

    /// For one depthwise output of each channel.
    fn by_spreading(&self, dy: &NdArray, weights: &NdArray) -> Result<NdArray> {
        let rows = weights.reshape([self.groups, self.kernel().product()])?.transpose();
        let how = Spread::Weighted(&dense(&rows)?);
        spread_gradient(how, &dense(dy)?, &self.input_shape(), &self.windows).map(NdArray)
    }

    fn input_shape(&self) -> Vec<usize> {
        framed(self.batch, self.windows.iter().map(|axis| axis.size), self.groups * self.inputs)
    }

    fn has_strides(&self) -> bool {
        self.windows.iter().any(|axis| axis.stride > 1)
    }
}
