//! Arrays as kernels see them: a pointer, a dtype and a borrowed layout.

use nd_core::{DType, Layout};

use super::tile::Tile;
use crate::HostArray;
use crate::device::Place;

/// The elements of an array that is borrowed for `'a`.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    first: *mut u8,
    dtype: DType,
    place: Place,
    layout: &'a Layout,
}

// SAFETY: an operand alone gives no access; whoever follows its pointer answers for races.
unsafe impl Sync for Operand<'_> {}

impl<'a> Operand<'a> {
    #[inline]
    fn new(data: *mut u8, array: &'a HostArray) -> Self {
        let (dtype, layout) = (array.dtype(), array.layout());
        let first = data.wrapping_add(layout.offset() * dtype.size());
        Self { first, dtype, place: array.place(), layout }
    }

    /// The element whose indices are all 0. Every host kernel starts from here, so this is what
    /// keeps them all out of a device's memory.
    #[inline]
    pub fn first(&self) -> *mut u8 {
        assert!(self.place.is_host(), "a host kernel was given a device's array");
        self.first
    }

    /// The address of that element, at any place.
    #[inline]
    pub fn address(&self) -> usize {
        self.first.addr()
    }

    /// Whose memory that is.
    #[inline]
    pub fn place(&self) -> Place {
        self.place
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Where the elements lie.
    #[inline]
    pub fn layout(&self) -> &'a Layout {
        self.layout
    }

    /// The rows and columns that start `offset` elements from the first, with these steps.
    #[inline]
    pub fn tile(&self, offset: isize, [rows, cols]: [usize; 2], steps: [isize; 2]) -> Tile {
        let first = self.first().wrapping_offset(offset * self.dtype.size() as isize);
        Tile { first, dtype: self.dtype, rows, cols, row_step: steps[0], col_step: steps[1] }
    }
}

/// For reading only.
#[doc(hidden)]
impl<'a> From<&'a HostArray> for Operand<'a> {
    #[inline]
    fn from(array: &'a HostArray) -> Self {
        Self::new(array.buffer.memory.as_ptr().cast_mut(), array)
    }
}

/// The destination of a kernel: elements that nothing else can reach, none named twice.
pub struct Target<'a>(Operand<'a>);

impl<'a> Target<'a> {
    /// # Safety
    /// The array must be exclusive.
    #[inline]
    pub(crate) unsafe fn new(array: &'a mut HostArray) -> Self {
        Self(Operand::new(array.buffer.memory.as_mut_ptr().as_ptr(), array))
    }

    /// Whose memory it is, which decides where a kernel runs.
    #[doc(hidden)]
    #[inline]
    pub fn place(&self) -> Place {
        self.0.place
    }

    /// The elements, which may be written for as long as the target is held.
    #[doc(hidden)]
    #[inline]
    pub fn operand(&self) -> Operand<'a> {
        self.0
    }
}

/// An input of an element-wise kernel.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// Another array, which broadcasts to the target's shape.
    Array(&'a HostArray),
    /// The target's own elements, for an op in place.
    Target,
}
