//! Where the windows of a convolution or a pooling lie.

use nd_core::{Result, bail};
use nd_ops::cnn::{Channels, Padding, Window};

use crate::{Dim, bulk};

pub fn channel_axis(channels: Channels, rank: usize) -> usize {
    if channels == Channels::First { 1 } else { rank - 1 }
}

pub fn first_spatial_axis(channels: Channels) -> usize {
    if channels == Channels::First { 2 } else { 1 }
}

/// How a window moves. The lists have an item for each spatial axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Geometry {
    pub stride: Vec<usize>,
    pub dilation: Vec<usize>,
    pub padding: Padding,
    pub channels: Channels,
}

impl Geometry {
    /// Steps of 1 along so many axes, with no gaps and no padding.
    pub fn plain(axes: usize, channels: Channels) -> Self {
        Self { stride: vec![1; axes], dilation: vec![1; axes], padding: Padding::Valid, channels }
    }

    pub fn window(&self) -> Window {
        let window = Window::new().stride(&self.stride).dilation(&self.dilation);
        window.padding(self.padding.clone()).channels(self.channels)
    }

    /// The rank of a batch.
    pub(crate) fn rank(&self) -> usize {
        self.stride.len() + 2
    }

    pub fn channel_axis(&self) -> usize {
        channel_axis(self.channels, self.rank())
    }

    pub(crate) fn first_spatial_axis(&self) -> usize {
        first_spatial_axis(self.channels)
    }

    /// The spatial part of a batch's shape.
    pub fn space<'a, T>(&self, shape: &'a [T]) -> Option<&'a [T]> {
        (shape.len() == self.rank())
            .then(|| &shape[self.first_spatial_axis()..][..self.stride.len()])
    }

    /// The padding before and after an axis, unless that depends on its size.
    fn widths(&self, axis: usize, reach: &Dim) -> Option<[Dim; 2]> {
        match &self.padding {
            Padding::Same => None,
            Padding::Causal => Some([reach - 1, Dim::Fixed(0)]),
            Padding::Explicit(widths) => Some(match widths.get(axis) {
                Some(&(before, after)) => [before, after].map(|it| Dim::Fixed(it as i64)),
                None => [Dim::Unknown, Dim::Unknown],
            }),
            _ => Some([Dim::Fixed(0), Dim::Fixed(0)]),
        }
    }

    /// From the first cell of a window to the last.
    pub(super) fn reach(&self, axis: usize, kernel: &Dim) -> Dim {
        (kernel - 1) * self.dilation[axis] + 1
    }

    /// How many places a kernel has along an axis of `size`.
    fn count(&self, axis: usize, size: &Dim, kernel: &Dim) -> Result<Dim> {
        let (stride, reach) = (self.stride[axis].max(1), self.reach(axis, kernel));
        let Some([before, after]) = self.widths(axis, &reach) else {
            return Ok((size + (stride - 1)).div_floor(stride));
        };
        let slack = size + before + after - &reach;
        match slack.integer() {
            None | Some(0..) => Ok(slack.div_floor(stride) + 1),
            // TensorFlow rounds the count toward zero, so a kernel that nearly fits has no place.
            Some(slack) if slack.unsigned_abs() / 2 < stride as u64 => Ok(Dim::Fixed(0)),
            Some(_) => bail!(Shape, "a window {reach:?} wide does not fit an axis of {size:?}"),
        }
    }

    /// The padding in front of an axis of `size`, and how many places a kernel has on it.
    pub fn fit(&self, axis: usize, size: usize, kernel: usize) -> Option<(isize, usize)> {
        let (size, kernel) = (Dim::from(size), Dim::from(kernel));
        let (count, reach) = (self.count(axis, &size, &kernel).ok()?, self.reach(axis, &kernel));
        let before = match self.widths(axis, &reach) {
            Some([before, _]) => before.integer()?,
            None => ((&count - 1) * self.stride[axis] + reach - size).integer()?.max(0) / 2,
        };
        Some((before as isize, count.fixed()?))
    }

    /// The shape of `x`, with a position for each window. `x` has the right rank.
    pub(super) fn slid(&self, mut x: Vec<Dim>, kernel: &[Dim]) -> Result<Vec<Dim>> {
        let space = x[self.first_spatial_axis()..].iter_mut().zip(kernel).enumerate();
        for (axis, (size, kernel)) in space.take(self.stride.len()) {
            *size = self.count(axis, size, kernel)?;
        }
        Ok(x)
    }

    /// Undoes [`slid`](Self::slid), for a transposed convolution.
    pub(super) fn spread(&self, mut x: Vec<Dim>, kernel: &[Dim]) -> Vec<Dim> {
        let space = x[self.first_spatial_axis()..].iter_mut().zip(kernel).enumerate();
        for (axis, (size, kernel)) in space.take(self.stride.len()) {
            let (stride, reach) = (self.stride[axis], self.reach(axis, kernel));
            *size = match self.widths(axis, &reach) {
                Some([before, after]) => (&*size - 1) * stride + reach - before - after,
                None => &*size * stride,
            };
        }
        x
    }

    /// The elements of one example of `x`, padded as far as windows at so many places reach.
    pub(super) fn padded_example(&self, x: &[usize], counts: &[usize], kernel: &[usize]) -> f64 {
        let Some(sizes) = self.space(x) else { return 0.0 };
        let steps = |count: usize, step: usize| count.saturating_sub(1) as f64 * step as f64;
        let span = |(axis, (&count, &kernel)): (usize, (&usize, &usize))| {
            steps(count, self.stride[axis]) + steps(kernel, self.dilation[axis]) + 1.0
        };
        let channels = bulk(&x[1..]) / bulk(sizes);
        channels * counts.iter().zip(kernel).enumerate().map(span).product::<f64>()
    }
}
