//! Each thread's staging memory.

use std::cell::RefCell;
use std::thread::LocalKey;

/// The size of one slot: a 64 x 64 tile of `f32`.
pub const SLOT_BYTES: usize = 16 << 10;
const SLOTS: usize = 6;
/// One for each operand of the largest fused expression, and a spare.
pub(crate) const TILE_SLOTS: usize = nd_core::internal::MOST_INPUTS + 2;

/// Room for one staged tile.
#[repr(C, align(64))]
pub struct Slot([u8; SLOT_BYTES]);

// SAFETY: it is only bytes.
unsafe impl bytemuck::Zeroable for Slot {}

impl Slot {
    /// The start of the slot.
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.0.as_mut_ptr()
    }

    /// The slot as numbers, which hold whatever was there before.
    #[inline]
    pub fn as_slice_mut<T: bytemuck::Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// The sets of slots that are not lent out. A nested loan takes another.
type Kept<const N: usize> = RefCell<Vec<Box<[Slot; N]>>>;

thread_local! {
    static SCRATCH: Kept<SLOTS> = const { RefCell::new(Vec::new()) };
    static TILES: Kept<TILE_SLOTS> = const { RefCell::new(Vec::new()) };
}

/// Lends this thread's slots. They are not on the stack, which a caller may have little of.
#[inline]
pub fn with_scratch<R>(work: impl FnOnce(&mut [Slot; SLOTS]) -> R) -> R {
    lend(&SCRATCH, work)
}

/// The tiling has slots of its own, so that what it runs can use [`with_scratch`].
#[inline]
pub(crate) fn with_tile_slots<R>(work: impl FnOnce(&mut [Slot; TILE_SLOTS]) -> R) -> R {
    lend(&TILES, work)
}

#[inline]
fn lend<const N: usize, R>(
    kept: &'static LocalKey<Kept<N>>,
    work: impl FnOnce(&mut [Slot; N]) -> R,
) -> R {
    // While a thread is ending its slots may be gone, and fresh ones serve as well.
    let mut slots = kept
        .try_with(|kept| kept.borrow_mut().pop())
        .ok()
        .flatten()
        .unwrap_or_else(bytemuck::zeroed_box);
    let result = work(&mut slots);
    let _ = kept.try_with(|kept| kept.borrow_mut().push(slots));
    result
}
