//! Resizing, one axis after another.

use nd_core::{DType, NewAxis, Order, Result, bail, s};

use super::filter::{Filter, Grid, Line, Taps};
use crate::array::along_axis::replace_axis;
use crate::array::index::Positions;
use crate::cnn::{Channels, framed, space_of};
use crate::debug::op;
use crate::nn::float_dtype;
use crate::{NdArray, backend};

/// How to resize a batch over 1 to 3 spatial axes.
///
/// ```
/// # use nd_ops::{array, image::{Filter, Grid, Resize}};
/// let line = array![[[0.0, 8.0]]];
/// assert_eq!(Resize::new(&[4], Filter::Linear).apply(&line)?, array![[[0.0, 2.0, 6.0, 8.0]]]);
/// let aligned = Resize::new(&[3], Filter::Linear).grid(Grid::Corners);
/// assert_eq!(aligned.apply(&line)?, array![[[0.0, 4.0, 8.0]]]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
#[doc(alias("imageResize", "resizeBiLinear", "resizeBiCubic"))]
pub struct Resize {
    sizes: Vec<usize>,
    filter: Filter,
    grid: Grid,
    antialias: bool,
    keeps_aspect_ratio: bool,
    channels: Channels,
}

impl Resize {
    /// To these spatial sizes, on [`Grid::Centers`], with channels first.
    pub fn new(sizes: &[usize], filter: Filter) -> Self {
        Self {
            sizes: sizes.into(),
            filter,
            grid: Grid::Centers,
            antialias: false,
            keeps_aspect_ratio: false,
            channels: Channels::First,
        }
    }

    /// Where the new pixels lie among the old.
    pub fn grid(self, grid: Grid) -> Self {
        Self { grid, ..self }
    }

    /// Whether the filter widens as an axis shrinks, so that no old pixel is skipped. It changes
    /// neither `Nearest` nor `Area`.
    pub fn antialias(self, antialias: bool) -> Self {
        Self { antialias, ..self }
    }

    /// Whether all axes scale by one factor: the largest with which the result fits the sizes.
    #[doc(alias = "preserveAspectRatio")]
    pub fn keep_aspect_ratio(self, keeps_aspect_ratio: bool) -> Self {
        Self { keeps_aspect_ratio, ..self }
    }

    /// Which axis has the channels.
    pub fn channels(self, channels: Channels) -> Self {
        Self { channels, ..self }
    }

    /// The resized batch. Scratch memory is a few times the larger of it and `x`.
    ///
    /// # Errors
    /// If there is not one size for each spatial axis, or an old or new size is 0.
    pub fn apply(&self, x: &NdArray) -> Result<NdArray> {
        op("resize", &[x], || {
            let mut x = self.channels.to_last(x)?;
            let lines = self.lines(space_of(&x))?;
            let dtype =
                if self.filter == Filter::Nearest { x.dtype() } else { float_dtype(&[&x])? };
            let shape =
                framed(x.shape()[0], lines.iter().map(|line| line.new), x.shape()[x.rank() - 1]);
            // A size that memory cannot hold fails here, before a table of its length is made.
            let room = x.device().for_overwrite(shape, dtype)?;
            if room.is_empty() {
                return self.channels.restore(room);
            }
            drop(room);

            // Planes that lie one after another are resized as examples of one channel.
            let (planes, [batch, depth]) =
                (x.move_axis(-1, 1)?, [0, x.rank() - 1].map(|i| x.shape()[i]));
            let is_planar = planes.is_contiguous(Order::C) && !x.is_contiguous(Order::C);
            if is_planar {
                x = planes.reshape(framed(batch * depth, space_of(&x).to_vec(), 1))?;
            }
            // An inner axis costs more for each element, so it is resized where the array is smallest.
            let mut order: Vec<_> = (1..).zip(lines).collect();
            order.sort_by_key(
                |&(axis, line)| if line.new > line.old { usize::MAX - axis } else { axis },
            );
            for (axis, line) in order {
                x = match self.filter {
                    Filter::Nearest => {
                        let sources = (0..line.new).map(|pixel| line.nearest(pixel));
                        Positions::collect(line.new, sources)?.take(&x, axis)?
                    }
                    _ => blended(&x, axis, line, dtype.computed_as())?,
                };
            }
            if is_planar {
                x = x.reshape([&[batch, depth], space_of(&x)].concat())?.move_axis(1, -1)?;
            }
            self.channels.restore(x.cast(dtype)?)
        })
    }

    fn lines(&self, space: &[usize]) -> Result<Vec<Line>> {
        let Self { ref sizes, filter, grid, antialias, .. } = *self;
        if sizes.len() != space.len() || sizes.contains(&0) || space.contains(&0) {
            bail!(Shape, "cannot take the spatial sizes {space:?} to {sizes:?}");
        }
        if let Filter::Cubic(a) = filter
            && !(-1.0..=0.0).contains(&a)
        {
            bail!(Value, "the coefficient of a cubic must be from -1 to 0, not {a}");
        }
        let pairs = || space.iter().copied().zip(sizes.iter().copied());
        let factor = pairs().map(|(old, new)| new as f64 / old as f64).fold(f64::MAX, f64::min);
        let line = |(old, most): (usize, usize)| {
            let scaled = ((old as f64 * factor).round() as usize).clamp(1, most);
            let new = if self.keeps_aspect_ratio { scaled } else { most };
            Line { old, new, filter, grid, antialias }
        };
        Ok(pairs().map(line).collect())
    }
}

/// Resizes one axis, into `f32` or `f64`.
fn blended(x: &NdArray, axis: usize, line: Line, dtype: DType) -> Result<NdArray> {
    const SHORT_SLICE: usize = 16;
    let (Taps { count, indices, weights }, device) = (line.taps()?, x.device());
    let indices = NdArray::from_vec(indices, [count, line.new])?.to(device)?;
    let weights = NdArray::from_vec(weights, [count, line.new])?.cast(dtype)?.to(device)?;
    let inner: usize = x.shape()[axis + 1..].iter().product();
    let (outer, shape) = (x.len() / line.old / inner, replace_axis(x.shape(), axis, &[line.new]));
    if x.place().is_host() {
        // A short slice would not fill a vector, so it goes into the lane.
        let depth = if inner < SHORT_SLICE { inner } else { 1 };
        let lanes = x.reshape([outer, line.old * depth, inner / depth])?;
        let mut out = device.for_overwrite([outer, line.new * depth, inner / depth], dtype)?;
        backend::host::resample(&lanes.0, 1, depth, &indices.0, &weights.0, out.0.target()?)?;
        return out.reshape(shape);
    }
    let slices = x.row_major_as(dtype)?.reshape([outer, line.old, inner])?;
    let term = |tap: usize| -> Result<_> {
        Ok(slices.take(&indices.slice(s![tap])?, 1)?.lazy()
            * weights.slice(s![tap, .., NewAxis])?)
    };
    let sum = (1..count).try_fold(term(0)?, |sum, tap| term(tap).map(|term| sum + term))?;
    sum.eval()?.reshape(shape)
}
