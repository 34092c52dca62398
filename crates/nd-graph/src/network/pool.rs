//! Pooling, in the forms that [`nd_ops::cnn::pool`] does not take.

use nd_core::{DType, Result, bail};
use nd_ops::NdArray;
use nd_ops::cnn::{self, Channels, Padding, Pool};

use super::arrange::sizes;
use super::op::{Op, Slide};

pub(super) fn pool(x: &NdArray, how: Pool, kernel: &[usize], slide: &Slide) -> Result<NdArray> {
    let pooled = cnn::pool(x, how, kernel, &slide.window())?;
    if how == Pool::Max && x.is_empty() {
        // Any window holds only padding, for which TensorFlow gives the lowest finite value.
        return NdArray::full(pooled.shape(), *x.dtype().limits()?.start(), x.dtype());
    }
    let is_long = matches!(x.dtype(), DType::I64 | DType::U64);
    if how != Pool::Max || !is_long || slide.dilation.iter().any(|&step| step > 1) {
        return pooled.cast(x.dtype());
    }
    // `f64` rounds these, so the greatest is found by comparing, along one axis after another.
    let (mut x, first) = (x.clone(), if slide.channels == Channels::First { 2 } else { 1 });
    for (axis, &kernel) in kernel.iter().enumerate() {
        let size = x.shape()[first + axis];
        let Some((before, count)) = slide.fit(axis, size, kernel) else {
            return pooled.cast(x.dtype());
        };
        let starts = NdArray::arange(0, count, 1, DType::I64)?.lazy() * slide.stride[axis] - before;
        let lasts = (starts.clone() + (kernel - 1)).maximum(0).minimum(size - 1).eval()?;
        let firsts = starts.maximum(0).eval()?;
        let cells = |step: usize| x.take(&firsts.try_add(step)?.minimum(&lasts)?, first + axis);
        x = (1..kernel.min(size)).try_fold(cells(0)?, |most, step| most.maximum(cells(step)?))?;
    }
    Ok(x)
}

/// The greatest of each run of `width` channels, which are last.
pub(super) fn max_of_channels(x: &NdArray, width: usize) -> Result<NdArray> {
    match x.shape().split_last() {
        Some((depth, outer)) if depth.is_multiple_of(width) => {
            x.reshape([outer, &[depth / width, width]].concat())?.max(-1)
        }
        _ => bail!(Shape, "the channels of {:?} do not make groups of {width}", x.shape()),
    }
}

/// The op that takes the greatest of each window, whose lists have an item for each axis of an image.
pub(crate) fn max_pool(
    [kernel, stride]: [&NdArray; 2],
    padding: &Padding,
    channels: Channels,
) -> Result<Op> {
    let (kernel, stride) = (sizes(kernel)?, sizes(stride)?);
    let is_usable = kernel.iter().chain(&stride).all(|size| (1..=0xff_ffff).contains(size));
    match (channels, &kernel[..], &stride[..]) {
        (Channels::Last, &[1, height, width, 1], &[1, down, across, 1])
        | (Channels::First, &[1, 1, height, width], &[1, 1, down, across])
            if is_usable =>
        {
            let (stride, dilation, padding) = (vec![down, across], vec![1; 2], padding.clone());
            let slide = Slide { stride, dilation, padding, channels };
            Ok(Op::Pool { how: Pool::Max, kernel: vec![height, width], slide })
        }
        (Channels::Last, &[1, 1, 1, width], _) if is_usable && stride == kernel => {
            Ok(Op::MaxOfChannels(width))
        }
        _ => bail!(Format, "it cannot pool windows of {kernel:?} in strides of {stride:?}"),
    }
}
