//! Larger arrays from smaller ones: padding and repeating.

use nd_core::internal::resolve_axis;
use nd_core::{Axis, DType, IntoShape, MAX_RANK, NewAxis, Result, Scalar, SliceItem, bail};

use super::along_axis::{on_axis, replace_axis};
use super::index::Positions;
use crate::NdArray;
use crate::debug::op;

/// What [`NdArray::pad`] fills in. The examples extend `1 2 3` by two on the right.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum PadMode {
    /// This value: `1 2 3 | 0 0`. Make it with [`PadMode::constant`].
    Constant(Scalar),
    /// A mirror image without the edge: `1 2 3 | 2 1`.
    Reflect,
    /// A mirror image with the edge: `1 2 3 | 3 2`.
    Symmetric,
    /// The edge: `1 2 3 | 3 3`.
    Edge,
    /// The other end: `1 2 3 | 1 2`.
    Wrap,
}

impl PadMode {
    /// Fills in `value`.
    pub fn constant(value: impl Into<Scalar>) -> Self {
        Self::Constant(value.into())
    }

    /// The index that stands in for one outside an axis of `size`.
    fn source(self, index: i64, size: i64) -> i64 {
        match self {
            Self::Reflect if size > 1 => {
                (size - 1) - (index.rem_euclid(2 * size - 2) - (size - 1)).abs()
            }
            Self::Symmetric => index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size)),
            Self::Wrap => index.rem_euclid(size),
            _ => index.clamp(0, size - 1),
        }
    }
}

/// # Padding and repeating
///
/// ```
/// # use nd_ops::{PadMode, array};
/// let x = array![1, 2, 3];
/// assert_eq!(x.pad(&[(1, 2)], PadMode::Reflect)?, array![2, 1, 2, 3, 2, 1]);
/// assert_eq!(x.pad_axis((0, 1), PadMode::constant(9), 0)?, array![1, 2, 3, 9]);
/// assert_eq!(x.tile([2])?, array![1, 2, 3, 1, 2, 3]);
/// assert_eq!(x.repeat(2, 0)?, array![1, 1, 2, 2, 3, 3]);
/// # Ok::<(), nd_core::Error>(())
/// ```
impl NdArray {
    /// With `(before, after)` more elements on each axis.
    ///
    /// # Errors
    /// If there is not one pair an axis, or an empty axis is to be extended from its own values.
    pub fn pad(&self, widths: &[(usize, usize)], mode: PadMode) -> Result<Self> {
        op("pad", &[self], || pad(self, widths, mode))
    }

    /// As [`pad`](Self::pad), for one axis.
    #[doc(alias = "append", alias = "prepend", alias = "appendBias")]
    pub fn pad_axis(&self, widths: (usize, usize), mode: PadMode, axis: impl Axis) -> Result<Self> {
        let mut all = vec![(0, 0); self.rank()];
        all[resolve_axis(axis, self.rank()).map_err(|error| error.within("pad"))?] = widths;
        self.pad(&all, mode)
    }

    /// The whole array `counts` times along each axis. The shorter of the counts and the shape
    /// gets leading ones.
    #[doc(alias = "repmat")]
    pub fn tile(&self, counts: impl IntoShape) -> Result<Self> {
        let counts = counts.into_shape();
        op("tile", &[self], || {
            let mut tiled = self.slice(&vec![NewAxis; counts.len().saturating_sub(self.rank())])?;
            if counts.len() == tiled.rank() && 2 * counts.len() <= MAX_RANK {
                // With a new axis before each old one, a single copy does it.
                let pairs = || counts.iter().copied().zip(tiled.shape().iter().copied());
                let spaced: Vec<_> = pairs().flat_map(|_| [NewAxis, SliceItem::from(..)]).collect();
                let spread = tiled
                    .slice(&spaced)?
                    .broadcast_to(pairs().flat_map(<[_; 2]>::from).collect::<Vec<_>>())?;
                return spread
                    .reshape(pairs().map(|(count, size)| count * size).collect::<Vec<_>>());
            }
            for (axis, &count) in (0..tiled.rank()).rev().zip(counts.iter().rev()) {
                tiled = stretch(&tiled, axis, count, axis)?;
            }
            Ok(tiled)
        })
    }

    /// Each slice along `axis`, `count` times over.
    pub fn repeat(&self, count: usize, axis: impl Axis) -> Result<Self> {
        op("repeat", &[self], || {
            let axis = resolve_axis(axis, self.rank())?;
            stretch(self, axis, count, axis + 1)
        })
    }

    /// Each slice along `axis`, as often as its own count says.
    ///
    /// # Errors
    /// If there is not one count a slice.
    pub fn repeat_each(&self, counts: &[usize], axis: impl Axis) -> Result<Self> {
        op("repeat_each", &[self], || {
            let axis = resolve_axis(axis, self.rank())?;
            if counts.len() != self.shape()[axis] {
                bail!(
                    Shape,
                    "{} counts do not match axis {axis} of {:?}",
                    counts.len(),
                    self.shape()
                );
            }
            let total = counts.iter().fold(0usize, |total, &count| total.saturating_add(count));
            let indices = (0..).zip(counts).flat_map(|(i, &count)| std::iter::repeat_n(i, count));
            Positions::collect(total, indices)?.take(self, axis)
        })
    }

    /// With the slices along `axis` moved `shift` places on, and those that fall off the end at
    /// the start.
    pub fn roll(&self, shift: isize, axis: impl Axis) -> Result<Self> {
        op("roll", &[self], || {
            let axis = resolve_axis(axis, self.rank())?;
            let size = self.shape()[axis] as isize;
            let cut = size - shift.checked_rem_euclid(size).unwrap_or(0);
            Self::concat(
                [self.slice(&on_axis(axis, cut..))?, self.slice(&on_axis(axis, ..cut))?],
                axis,
            )
        })
    }
}

/// Broadcasts to `count` on a new axis at `new_axis`, and joins that with `axis` beside it.
fn stretch(x: &NdArray, axis: usize, count: usize, new_axis: usize) -> Result<NdArray> {
    if x.rank() == MAX_RANK {
        // There is no room for the new axis, so the others are joined for a while.
        let (before, after) = (&x.shape()[..axis], &x.shape()[axis + 1..]);
        let joined =
            x.reshape([before.iter().product(), x.shape()[axis], after.iter().product()])?;
        let stretched = stretch(&joined, 1, count, 1 + new_axis - axis)?;
        return stretched.reshape(replace_axis(x.shape(), axis, &[stretched.shape()[1]]));
    }
    let mut shape = x.shape().to_vec();
    shape.insert(new_axis, count);
    let spread = x.expand_dims(new_axis)?.broadcast_to(shape)?;
    spread.reshape(replace_axis(x.shape(), axis, &[x.shape()[axis] * count]))
}

fn pad(x: &NdArray, widths: &[(usize, usize)], mode: PadMode) -> Result<NdArray> {
    if widths.len() != x.rank() {
        bail!(Shape, "{} pairs of widths do not match the shape {:?}", widths.len(), x.shape());
    }
    let axes = || x.shape().iter().zip(widths);
    let shape = axes().map(|(size, width)| size.saturating_add(width.0).saturating_add(width.1));
    let mut result = x.device().for_overwrite(shape.collect::<Vec<_>>(), x.dtype())?;
    let mut filled: Vec<SliceItem> =
        axes().map(|(size, width)| (width.0..width.0 + size).into()).collect();
    result.slice_mut(&filled)?.assign(x)?;

    // Axis by axis, so that the corners come from margins that are filled already.
    for (axis, (&size, &(before, after))) in axes().enumerate().rev() {
        filled[axis] = (..).into();
        let (head, rest) = result.slice_mut(&filled)?.into_split(before, axis)?;
        let (middle, tail) = rest.into_split(size, axis)?;
        for (mut margin, first, count) in
            [(head, -(before as i64), before), (tail, size as i64, after)]
        {
            match mode {
                _ if count == 0 => {}
                PadMode::Constant(_) if x.dtype() == DType::Utf8 => {
                    bail!(DType, "strings cannot be padded with a number")
                }
                PadMode::Constant(value) => margin.fill(value)?,
                _ if size == 0 => {
                    bail!(Shape, "axis {axis} of {:?} has nothing to repeat", x.shape())
                }
                _ if margin.is_empty() => {}
                _ => {
                    let sources = (first..).map(|index| mode.source(index, size as i64));
                    margin.assign(Positions::collect(count, sources)?.take(&middle, axis)?)?;
                }
            }
        }
    }
    Ok(result)
}
