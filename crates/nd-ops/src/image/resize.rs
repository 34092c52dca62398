//! Resizing, one axis after another.

use nd_core::{Result, bail, s};

use super::filter::{Filter, Grid, Line, Taps};
use crate::NdArray;
use crate::array::index::Positions;
use crate::cnn::{Channels, framed, space_of};
use crate::debug::op;
use crate::nn::float_dtype;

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

            // Shrinking first keeps what lies in between small.
            let mut order: Vec<_> = (1..).zip(lines).collect();
            order.sort_by_key(|(_, line)| line.new > line.old);
            for (axis, line) in order {
                x = match self.filter {
                    Filter::Nearest => {
                        let sources = (0..line.new).map(|pixel| line.nearest(pixel));
                        Positions::collect(line.new, sources)?.take(&x, axis)?
                    }
                    _ => {
                        let slices = x.move_axis(axis, 0)?.row_major_as(dtype.computed_as())?;
                        blended(&slices, line)?.move_axis(0, axis)?
                    }
                };
            }
            self.channels.restore(x.row_major_as(dtype)?)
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

/// Resizes the first axis, along which whole contiguous slices are gathered and summed.
fn blended(x: &NdArray, line: Line) -> Result<NdArray> {
    let (Taps { count, indices, weights }, device) = (line.taps()?, x.device());
    let indices = NdArray::from_vec(indices, [count, line.new])?.to(device)?;
    let weights = NdArray::from_vec(weights, [count, line.new, 1])?.cast(x.dtype())?.to(device)?;
    let rows = x.reshape([line.old, x.len() / line.old])?;
    let term = |tap: usize| -> Result<_> {
        Ok(rows.take(&indices.slice(s![tap])?, 0)?.lazy() * weights.slice(s![tap])?)
    };
    let sum = (1..count).try_fold(term(0)?, |sum, tap| term(tap).map(|term| sum + term))?;
    sum.eval()?.reshape([&[line.new], &x.shape()[1..]].concat())
}
