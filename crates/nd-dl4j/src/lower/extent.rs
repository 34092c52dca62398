//! The sizes that an axis of an input may have, followed back from a later layer.

use std::fmt;

use crate::config::{ConvolutionMode, Window};

/// A window with a stride gives one size of result for several sizes of input, so this is a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Extent {
    pub least: usize,
    /// The size at which no window has cells left over, which is how most networks are laid out.
    pub usual: usize,
    pub most: usize,
}

impl Extent {
    /// Only this size. A configuration has 0 where it states none.
    pub(super) fn of(size: usize) -> Option<Self> {
        (size > 0).then_some(Self { least: size, usual: size, most: size })
    }

    pub fn only(self) -> Option<usize> {
        (self.least == self.most).then_some(self.least)
    }

    pub fn contains(self, size: usize) -> bool {
        (self.least..=self.most).contains(&size)
    }

    /// `None` if no size lies between the bounds, or one is absurd.
    fn between([least, usual, most]: [i128; 3]) -> Option<Self> {
        let size = |size: i128| u32::try_from(size).ok().map(|size| size as usize);
        let (least, most) = (size(least.max(1))?, size(most)?);
        (least <= most).then(|| Self {
            least,
            most,
            usual: size(usual).unwrap_or(0).clamp(least, most),
        })
    }

    fn sizes(self) -> [i128; 3] {
        [self.least, self.usual, self.most].map(|size| size.min(u32::MAX as usize) as i128)
    }

    /// The sizes that both allow.
    pub(super) fn and(self, other: Self) -> Option<Self> {
        let ([a, usual, b], [c, _, d]) = (self.sizes(), other.sizes());
        Self::between([a.max(c), usual, b.min(d)])
    }

    /// Before so many cells were added.
    pub(super) fn less(self, cells: i128) -> Option<Self> {
        Self::between(self.sizes().map(|size| size - cells))
    }

    /// Before it was multiplied by `up` and divided by `down`.
    pub(super) fn unscaled(self, up: usize, down: usize) -> Option<Self> {
        let ([least, usual, most], up) =
            (self.sizes().map(|it| it * down as i128), up.max(1) as i128);
        Self::between([(least + up - 1) / up, usual / up, most / up])
    }

    /// Before a window slid along this axis.
    pub(super) fn before(self, window: &Window, axis: usize) -> Option<Self> {
        let [kernel, stride, padding, dilation] =
            [&window.kernel, &window.stride, &window.padding, &window.dilation].map(|sizes| {
                sizes.get(axis).and_then(|&size| u32::try_from(size).ok()).map(i128::from)
            });
        let (stride, [least, usual, most]) = (stride?, self.sizes());
        let first = (kernel? - 1) * dilation? + 1 - 2 * padding?;
        let filled = |windows: i128| first + (windows - 1) * stride;
        Self::between(match window.mode {
            ConvolutionMode::Same | ConvolutionMode::Causal => {
                [(least - 1) * stride + 1, usual * stride, most * stride]
            }
            ConvolutionMode::Strict => [least, usual, most].map(filled),
            // Padding around a strided window is there to divide the size exactly.
            ConvolutionMode::Truncate => {
                let divided =
                    (usual * stride).clamp(filled(usual), filled(usual) + stride.max(1) - 1);
                [filled(least), divided, filled(most) + stride - 1]
            }
        })
    }
}

/// Like `28`, or `28 to 31`.
impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.only() {
            Some(size) => write!(f, "{size}"),
            None => write!(f, "{} to {}", self.least, self.most),
        }
    }
}
