//! How a window moves along one axis.

use std::ops::Range;

/// Sums and differences of a few numbers below this cannot overflow.
const LIMIT: usize = 1 << (usize::BITS - 2);

/// The other methods give right answers only if [`AxisWindow::is_valid`] holds.
#[derive(Clone, Copy, Debug, Default)]
pub struct AxisWindow {
    /// The size of the input.
    pub size: usize,
    /// The cells of the window.
    pub kernel: usize,
    /// From one window to the next.
    pub stride: usize,
    /// From one cell to the next.
    pub dilation: usize,
    /// The padding before the input. If it is negative, so much of the input is skipped.
    pub before: isize,
    /// The number of windows.
    pub count: usize,
}

impl AxisWindow {
    /// Whether the kernel and both steps are at least 1, and no index can overflow.
    pub fn is_valid(self) -> bool {
        let Self { size, kernel, stride, dilation, before, count } = self;
        let extent = |count: usize, step| count.saturating_sub(1).saturating_mul(step);
        let last = extent(count, stride).saturating_add(extent(kernel, dilation));
        kernel.min(stride).min(dilation) > 0 && size.max(last).max(before.unsigned_abs()) < LIMIT
    }

    /// Whether the windows are the input's own cells, one each.
    pub fn is_pointwise(self) -> bool {
        (self.kernel, self.stride, self.before, self.count) == (1, 1, 0, self.size)
    }

    /// From a window's first cell to its last, both included.
    #[inline]
    pub fn reach(self) -> usize {
        (self.kernel - 1) * self.dilation + 1
    }

    /// From the first window's start to the last one's end.
    pub fn span(self) -> usize {
        self.count.checked_sub(1).map_or(0, |last| last * self.stride + self.reach())
    }

    /// The cells of window number `place` that are not padding.
    #[inline(always)]
    pub fn cells_inside(self, place: usize) -> Range<usize> {
        let start = (place * self.stride) as isize - self.before;
        if start >= 0 && start as usize + self.reach() <= self.size {
            return 0..self.kernel;
        }
        let cells_before = |index: isize| {
            ((index - start).max(0) as usize).div_ceil(self.dilation).min(self.kernel)
        };
        cells_before(0)..cells_before(self.size as isize)
    }

    /// The windows in which this cell is not padding.
    pub fn places_inside(self, cell: usize) -> Range<usize> {
        let start = self.source(0, cell) as isize;
        let places_before =
            |index: isize| ((index - start).max(0) as usize).div_ceil(self.stride).min(self.count);
        places_before(0)..places_before(self.size as isize)
    }

    /// The index in the input of a cell that is not padding.
    #[inline(always)]
    pub fn source(self, place: usize, cell: usize) -> usize {
        (place * self.stride + cell * self.dilation).wrapping_sub(self.before as usize)
    }
}
