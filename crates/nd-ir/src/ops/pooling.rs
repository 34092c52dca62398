//! The ops that make one value of each window.

use nd_core::{DType, Result, bail};
use nd_ops::NdArray;
use nd_ops::cnn::{self, Channels, Padding, Pool};

use super::settings::sizes;
use super::{Cost, Geometry, Rules, take};
use crate::fact::{Facts, unknown};
use crate::{Dim, bulk};

#[derive(Clone, Debug)]
pub enum Pooling {
    Window {
        how: Pool,
        kernel: Vec<usize>,
        geometry: Geometry,
    },
    /// x, kernel, strides. The lists have an item for each axis of an image.
    MaxWithLists {
        padding: Padding,
        channels: Channels,
    },
    /// x, with its channels last, of which so many make one.
    MaxOfChannels(usize),
}

impl Rules for Pooling {
    fn dtype(&self, inputs: Facts<'_>) -> Option<DType> {
        inputs.dtype(0)
    }

    fn shape(&self, inputs: Facts<'_>) -> Result<Vec<Dim>> {
        match self {
            Self::Window { kernel, geometry, .. } => {
                let kernel: Vec<_> = kernel.iter().map(|&size| size.into()).collect();
                geometry.slid(inputs.shape_of_rank(0, geometry.rank())?, &kernel)
            }
            Self::MaxWithLists { padding, channels } => {
                let list = |index| inputs.get(index)?.array().ok_or_else(unknown);
                Self::max([list(1)?, list(2)?], padding, *channels)?.shape(inputs)
            }
            Self::MaxOfChannels(width) => {
                let (depth, outer) = inputs.shape(0)?.split_last().ok_or_else(unknown)?;
                Ok([outer, &[depth.div_floor(*width)]].concat())
            }
        }
    }

    fn is_setting(&self, index: usize, _: usize) -> bool {
        index > 0
    }

    fn mixes(&self, inputs: Facts<'_>, _: usize, axis: usize) -> bool {
        axis > 0 || inputs.is_axis(-1, axis)
    }

    fn cost(&self, inputs: &[NdArray], result: &[usize]) -> Cost {
        match self {
            Self::Window { kernel, geometry, .. } => {
                // Padding is skipped.
                let sizes = geometry.space(inputs[0].shape()).unwrap_or_default();
                let cells = kernel.iter().zip(sizes).map(|(&it, &size)| it.min(size) as f64);
                Cost { work: bulk(result) * cells.product::<f64>(), ..Cost::PLAIN }
            }
            Self::MaxWithLists { padding, channels } => {
                let pool = Self::max([&inputs[1], &inputs[2]], padding, *channels);
                pool.map_or(Cost::PLAIN, |pool| pool.cost(inputs, result))
            }
            Self::MaxOfChannels(_) => Cost::PLAIN,
        }
    }

    fn eval(&self, inputs: &[NdArray]) -> Result<NdArray> {
        match self {
            Self::Window { how, kernel, geometry } => {
                take(inputs).and_then(|[x]| pool(x, *how, kernel, geometry))
            }
            Self::MaxWithLists { padding, channels } => {
                let [_, kernel, strides] = take(inputs)?;
                Self::max([kernel, strides], padding, *channels)?.eval(&inputs[..1])
            }
            &Self::MaxOfChannels(width) => {
                let [x] = take(inputs)?;
                match x.shape().split_last() {
                    Some((depth, outer)) if depth.is_multiple_of(width) => {
                        x.reshape([outer, &[depth / width, width]].concat())?.max(-1)
                    }
                    _ => bail!(
                        Shape,
                        "the channels of {:?} do not make groups of {width}",
                        x.shape()
                    ),
                }
            }
        }
    }
}

impl Pooling {
    /// [`MaxWithLists`](Self::MaxWithLists) as an op on its first input alone.
    pub fn max(lists: [&NdArray; 2], padding: &Padding, channels: Channels) -> Result<Self> {
        let (kernel, stride) = (sizes(lists[0])?, sizes(lists[1])?);
        let is_usable = kernel.iter().chain(&stride).all(|size| (1..=0xff_ffff).contains(size));
        match (channels, &kernel[..], &stride[..]) {
            (Channels::Last, &[1, height, width, 1], &[1, down, across, 1])
            | (Channels::First, &[1, 1, height, width], &[1, 1, down, across])
                if is_usable =>
            {
                let (stride, padding) = (vec![down, across], padding.clone());
                let geometry = Geometry { stride, padding, ..Geometry::plain(2, channels) };
                Ok(Self::Window { how: Pool::Max, kernel: vec![height, width], geometry })
            }
            (Channels::Last, &[1, 1, 1, width], _) if is_usable && stride == kernel => {
                Ok(Self::MaxOfChannels(width))
            }
            _ => bail!(Format, "it cannot pool windows of {kernel:?} in strides of {stride:?}"),
        }
    }
}

fn pool(x: &NdArray, how: Pool, kernel: &[usize], geometry: &Geometry) -> Result<NdArray> {
    let pooled = cnn::pool(x, how, kernel, &geometry.window())?;
    if how == Pool::Max && x.is_empty() {
        // Any window holds only padding, for which TensorFlow gives the lowest finite value.
        return x.device().full(pooled.shape(), *x.dtype().limits()?.start(), x.dtype());
    }
    let is_long = matches!(x.dtype(), DType::I64 | DType::U64);
    if how != Pool::Max || !is_long || geometry.dilation.iter().any(|&step| step > 1) {
        return pooled.cast(x.dtype());
    }
    // `f64` rounds these, so the greatest is found by comparing, along one axis after another.
    let (mut x, first) = (x.clone(), geometry.first_spatial_axis());
    for (axis, &kernel) in kernel.iter().enumerate() {
        let size = x.shape()[first + axis];
        let Some((before, count)) = geometry.fit(axis, size, kernel) else {
            return pooled.cast(x.dtype());
        };
        let numbers = NdArray::arange(0, count, 1, DType::I64)?.to(x.device())?;
        let starts = numbers.lazy() * geometry.stride[axis] - before;
        let lasts = (starts.clone() + (kernel - 1)).maximum(0).minimum(size - 1).eval()?;
        let firsts = starts.maximum(0).eval()?;
        let cells = |step: usize| x.take(&firsts.try_add(step)?.minimum(&lasts)?, first + axis);
        x = (1..kernel.min(size)).try_fold(cells(0)?, |most, step| most.maximum(cells(step)?))?;
    }
    Ok(x)
}
