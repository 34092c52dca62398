//! Visiting a layout's elements one by one.

use crate::Layout;
use crate::loop_nest::LoopNest;

impl Layout {
    /// The position of every element, in row-major order.
    pub fn positions(&self) -> Positions {
        let mut outer = LoopNest::logical(self.axes().map(|(size, stride)| (size, [stride])));
        let inner = outer.pop();
        Positions {
            outer,
            offset: self.offset() as isize,
            run_len: inner.len,
            step: inner.steps[0],
            next_run: 0,
            left_in_run: 0,
            position: 0,
            left: self.len(),
        }
    }
}

/// The iterator of [`Layout::positions`].
#[derive(Clone, Debug)]
pub struct Positions {
    outer: LoopNest<1>,
    offset: isize,
    run_len: usize,
    step: isize,
    next_run: usize,
    left_in_run: usize,
    position: isize,
    left: usize,
}

impl Iterator for Positions {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        self.left = self.left.checked_sub(1)?;
        if self.left_in_run == 0 {
            self.position = self.offset + self.outer.offsets(self.next_run)[0];
            self.next_run += 1;
            self.left_in_run = self.run_len;
        } else {
            self.position += self.step;
        }
        self.left_in_run -= 1;
        Some(self.position as usize)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Positions {}
