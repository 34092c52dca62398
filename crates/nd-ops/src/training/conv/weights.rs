//! The gradient of a convolution's weights.

use nd_buffer::HostArray;
use nd_core::{Ellipsis, Result, s};

use super::Geometry;
use crate::NdArray;
use crate::backend::{gpu, training as kernels};
use crate::cnn::Window;
use crate::cnn::frames::{framed, windows};
use crate::debug::op;
use crate::training::{check, dense};

/// The gradient of the weights of a convolution, from its input and the gradient of its result.
pub fn conv_weight_gradient(
    x: &NdArray,
    dy: &NdArray,
    weights_shape: &[usize],
    window: &Window,
) -> Result<NdArray> {
    op("conv_weight_gradient", &[x, dy], || {
        check(x, x.shape(), dy)?;
        let dy = window.channels.to_last(dy)?;
        let geometry = Geometry::new(x.shape(), weights_shape, &dy, window)?;
        let Geometry { groups, inputs, outputs, .. } = geometry;
        let (x, shape) =
            (window.channels.to_last(x)?, framed(groups * outputs, geometry.kernel(), inputs));
        let sums = if x.is_empty() || dy.is_empty() {
            x.device().zeros(&shape[..], x.dtype())?
        } else if x.place().is_host() {
            geometry.in_kernels(&x, &dy)?
        } else {
            let patches =
                NdArray(gpu::patches(&x.0, &geometry.windows, groups)?).swap_axes(0, 1)?;
            geometry.by_group(&dy)?.swap_axes(1, 2)?.matmul(&patches)?
        };
        sums.reshape(shape)?.move_axis(-1, 1)
    })
}

impl Geometry {
    /// The gradient in the order of `[outputs, cells, inputs]`, by the processor's kernels.
    fn in_kernels(&self, x: &NdArray, dy: &NdArray) -> Result<NdArray> {
        let dy = dense(dy)?;
        if self.is_depthwise() {
            let x = dense(&x.repeat(self.outputs, -1)?)?;
            return Ok(
                total(kernels::depthwise_weight_gradient(&x, &dy, &self.windows)?)?.transpose()
            );
        }
        let x = dense(x)?;
        if self.groups == 1
            && let Some(parts) = kernels::winograd_weight_gradient(&x, &dy, &self.windows)?
        {
            return total(parts);
        }
        self.by_products(&NdArray(x), &NdArray(dy))
    }

    /// Neighbouring groups whose inputs are too few to fill a vector go as one, and the sums between
    /// them are dropped.
    fn by_products(&self, x: &NdArray, dy: &NdArray) -> Result<NdArray> {
        const LANES: usize = 16;
        let Self { groups, inputs, outputs, .. } = *self;
        let joined = (2..=LANES / inputs).rfind(|&it| groups.is_multiple_of(it)).unwrap_or(1);
        let (windows, dy) =
            (windows(x, &self.windows, 0)?, dy.reshape([self.pixels(), groups * outputs])?);
        let mut each = Vec::new();
        for first in (0..groups).step_by(joined) {
            let own = |width: usize| first * width..(first + joined) * width;
            let (windows, dy) =
                (windows.slice(s![Ellipsis, own(inputs)])?, dy.slice(s![.., own(outputs)])?);
            let sums = total(kernels::weight_gradient(&windows.0, x.rank() - 1, &dy.0)?)?;
            let sums = sums.reshape([joined, outputs, self.kernel().product(), joined, inputs])?;
            for group in 0..joined {
                each.push(sums.slice(s![group, .., .., group])?);
            }
        }
        if groups == 1 { Ok(each.remove(0)) } else { NdArray::concat(each, 0) }
    }
}

/// Adds the parts that a kernel has cut its sums into.
fn total(parts: HostArray) -> Result<NdArray> {
    let parts = NdArray(parts);
    if parts.shape()[0] == 1 { parts.slice(s![0]) } else { parts.sum(0) }
}
