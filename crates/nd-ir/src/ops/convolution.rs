//! Convolutions. Their weights are `[outputs, inputs / groups, kernel..]`, whatever a format stores.

use nd_core::{DType, Result, error};
use nd_ops::NdArray;
use nd_ops::cnn::{self, Conv, Padding};

use super::settings::sizes;
use super::{Cost, Geometry, Rules, miscounted, take};
use crate::fact::Facts;
use crate::{Dim, bulk};

#[derive(Clone, Debug)]
pub enum Convolution {
    /// x, weights. The channels of x tell how many groups there are.
    Forward(Geometry),
    /// x, the weights of the convolution that this is the transpose of, and perhaps the shape of
    /// the result or its spatial part.
    Transposed(Geometry),
    /// x. The result is `[batch, windows.., channels, kernel..]`.
    Patches { kernel: Vec<usize>, geometry: Geometry },
}

impl Rules for Convolution {
    fn dtype(&self, inputs: Facts<'_>) -> Option<DType> {
        inputs.dtype(0)
    }

    fn shape(&self, inputs: Facts<'_>) -> Result<Vec<Dim>> {
        let geometry = self.geometry();
        let (rank, channels) = (geometry.rank(), geometry.channel_axis());
        let mut x = inputs.shape_of_rank(0, rank)?;
        match self {
            Self::Forward(_) => {
                let weights = inputs.shape_of_rank(1, rank)?;
                x[channels] = weights[0].clone();
                geometry.slid(x, &weights[2..])
            }
            Self::Transposed(_) => {
                let weights = inputs.shape_of_rank(1, rank)?;
                x[channels] = weights[1].clone();
                match inputs.len() {
                    2 => Ok(geometry.spread(x, &weights[2..])),
                    _ => Ok(completed(x, inputs.list(2)?, geometry)),
                }
            }
            Self::Patches { kernel, .. } => {
                let kernel: Vec<_> = kernel.iter().map(|&size| size.into()).collect();
                let mut shape = geometry.slid(x, &kernel)?;
                shape[channels..].rotate_left(1);
                Ok([shape, kernel].concat())
            }
        }
    }

    fn is_setting(&self, index: usize, _: usize) -> bool {
        index == 2
    }

    fn mixes(&self, inputs: Facts<'_>, index: usize, axis: usize) -> bool {
        // The batch of a transposed convolution's result may be given apart from that of x.
        let batch = |shape: &[Dim]| shape.first().cloned();
        (index, axis) != (0, 0)
            || self.shape(inputs).ok().and_then(|it| batch(&it))
                != inputs.shape(0).ok().and_then(batch)
    }

    fn cost(&self, inputs: &[NdArray], result: &[usize]) -> Cost {
        let (geometry, x) = (self.geometry(), inputs[0].shape());
        // The part of the weights that one channel meets.
        let filter = inputs.get(1).map_or(&[1][..], |weights| &weights.shape()[1..]);
        let convolving = |wide: &[usize], narrow: &[usize]| Cost {
            scratch: geometry.padded_example(
                wide,
                geometry.space(narrow).unwrap_or_default(),
                &filter[1..],
            ),
            products: bulk(narrow) * bulk(filter),
            ..Cost::PLAIN
        };
        match self {
            Self::Forward(_) => convolving(x, result),
            Self::Transposed(_) => convolving(result, x),
            // Weights meet each element of the result next.
            Self::Patches { kernel, .. } => Cost {
                scratch: x[0] as f64 * geometry.padded_example(x, &result[1..], kernel),
                ..Cost::weighted(bulk(result))
            },
        }
    }

    fn eval(&self, inputs: &[NdArray]) -> Result<NdArray> {
        let (x, sums) = match (self, inputs) {
            (Self::Forward(geometry), _) => {
                let [x, weights] = take(inputs)?;
                let groups = groups(weights, x.shape().get(geometry.channel_axis()).copied());
                (x, Conv::grouped(weights, None, groups, &geometry.window())?.apply(x)?)
            }
            (Self::Transposed(geometry), [x, weights]) => {
                (x, Conv::transposed(weights, None, &geometry.window())?.apply(x)?)
            }
            (Self::Transposed(geometry), [x, weights, shape]) => {
                (x, transposed_to(x, weights, sizes(shape)?, geometry)?)
            }
            (Self::Transposed(_), _) => return Err(miscounted(inputs)),
            (Self::Patches { kernel, geometry }, _) => {
                return take(inputs).and_then(|[x]| cnn::patches(x, kernel, &geometry.window()));
            }
        };
        // Integers are convolved as floats, and then wrap as their own sums would.
        if x.dtype().is_integer() { sums.cast(DType::I64)?.cast(x.dtype()) } else { Ok(sums) }
    }
}

impl Convolution {
    pub fn geometry(&self) -> &Geometry {
        match self {
            Self::Forward(geometry) | Self::Transposed(geometry) => geometry,
            Self::Patches { geometry, .. } => geometry,
        }
    }
}

/// How many groups these weights make of so many input `channels`.
pub(crate) fn groups(weights: &NdArray, channels: Option<usize>) -> usize {
    let groups = channels.zip(weights.shape().get(1)).and_then(|(all, &it)| all.checked_div(it));
    groups.unwrap_or(1).max(1)
}

/// The shape that is `given`. If that is only the spatial part, `frame` has the rest.
fn completed<T>(mut frame: Vec<T>, given: Vec<T>, geometry: &Geometry) -> Vec<T> {
    if given.len() != geometry.stride.len() {
        return given;
    }
    let first = geometry.first_spatial_axis();
    frame.splice(first..first + given.len(), given);
    frame
}

/// The transpose of the convolution that takes an array of the `given` shape to one like `x`.
fn transposed_to(
    x: &NdArray,
    weights: &NdArray,
    given: Vec<usize>,
    geometry: &Geometry,
) -> Result<NdArray> {
    let misfit = || error!(Shape, "no such convolution takes {given:?} to {:?}", x.shape());
    let counts = geometry.space(x.shape()).filter(|_| weights.rank() == x.rank());
    let (counts, mut frame) = (counts.ok_or_else(misfit)?, x.shape().to_vec());
    frame[geometry.channel_axis()] = weights.shape()[1];
    let shape = &completed(frame, given.clone(), geometry)[..];
    let sizes = geometry.space(shape).ok_or_else(misfit)?;
    if x.is_empty() {
        return x.device().zeros(shape, x.dtype());
    }
    let crop = |axis: usize| {
        let kernel = weights.shape()[2 + axis];
        let (before, count) = geometry.fit(axis, sizes[axis], kernel)?;
        let span = Dim::from(count.checked_sub(1)?) * geometry.stride[axis]
            + geometry.reach(axis, &kernel.into());
        let after = (span - Dim::Fixed(before as i64) - sizes[axis]).integer()?;
        (count == counts[axis]).then_some((before, after as isize))
    };
    let crops = (0..sizes.len()).map(crop).collect::<Option<_>>().ok_or_else(misfit)?;
    let window = geometry.window().padding(Padding::Explicit(crops));
    let result = Conv::transposed(weights, None, &window)?.apply(x)?;
    if result.shape() == shape { Ok(result) } else { Err(misfit()) }
}
