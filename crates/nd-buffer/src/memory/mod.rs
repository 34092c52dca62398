//! Who owns a buffer's bytes. Every byte reachable from here is initialised.

mod block;
pub mod pool;

use std::alloc::{self, Layout};
use std::any::Any;
use std::num::NonZeroUsize;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicUsize, Ordering, fence};

use nd_core::{Error, Result, error};

pub(crate) use block::Block;

/// Our own allocations start on a cache line, so that no vector access straddles two.
const ALIGN: usize = 64;
/// Up to here, zeroing fresh memory costs less than a trip through the pool.
const SMALL_BYTES: usize = 4096;

/// Two words, which are one of three things:
///
/// - If `storage` is [`INLINE`], `data` is the bytes themselves: a scalar needs no allocation.
/// - If it is [`BORROWED`], `data` points into an array that a `HostArrayMut` has borrowed, and
///   this must never outlive that borrow.
/// - Otherwise it is a counted reference, which keeps alive what `data` points to.
pub(crate) struct Memory {
    data: Data,
    storage: *mut Storage,
}

#[derive(Clone, Copy)]
union Data {
    bytes: u64,
    pointer: NonNull<u8>,
}

const INLINE: *mut Storage = ptr::null_mut();
const BORROWED: *mut Storage = ptr::without_provenance_mut(1);

// SAFETY: shared bytes are written only through a sole reference, and every owner is Send + Sync.
unsafe impl Send for Memory {}
// SAFETY: as for `Send`.
unsafe impl Sync for Memory {}

pub(crate) struct Storage {
    references: AtomicUsize,
    owner: Owner,
}

enum Owner {
    /// The data follows the `Storage` in one allocation of this size.
    Trailing(usize),
    Pooled(Block),
    /// A `Vec`, and the size of its memory.
    Adopted(Box<dyn Any + Send + Sync>, usize),
    /// A device's memory, which this processor must not touch. It is held only to be dropped.
    Device(#[allow(dead_code)] Box<dyn Any + Send + Sync>),
    /// A mapped file or another library's array, which is read-only. It is held only to be dropped.
    Foreign(#[allow(dead_code)] Box<dyn Any + Send + Sync>),
}

impl Owner {
    fn counted_bytes(&self) -> usize {
        match self {
            Self::Pooled(block) => block.size(),
            Self::Adopted(_, bytes) => *bytes,
            Self::Trailing(_) | Self::Device(_) | Self::Foreign(_) => 0,
        }
    }
}

#[cold]
pub(crate) fn out_of_memory(bytes: usize) -> Error {
    error!(OutOfMemory, "cannot allocate {bytes} bytes")
}

/// Makes room for `more` items, where a `Vec` that grew by itself would abort.
#[inline]
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    let bytes = items.len().saturating_add(more).saturating_mul(size_of::<T>());
    items.try_reserve(more).map_err(|_| out_of_memory(bytes))
}

impl Memory {
    /// Writable memory that holds zeros if `zeroed`, and otherwise whatever it held before.
    #[inline(always)]
    pub(crate) fn allocate(bytes: usize, zeroed: bool) -> Result<Self> {
        // A sanitizer sees an overrun only if the allocation ends where the data does.
        #[cfg(nd4rs_sanitize)]
        if bytes > 8 {
            let mut exact = Vec::new();
            return reserve(&mut exact, bytes).map(|()| {
                exact.resize(bytes, if zeroed { 0u8 } else { 1 });
                Self::from_vec(exact)
            });
        }
        match bytes {
            0..=8 => Ok(Self::inline(0)),
            9..=SMALL_BYTES => Self::small(bytes),
            _ => Self::pooled(bytes, zeroed),
        }
    }

    #[inline(always)]
    pub(crate) fn inline(bytes: u64) -> Self {
        Self { data: Data { bytes }, storage: INLINE }
    }

    #[inline]
    pub(crate) fn borrowed(pointer: NonNull<u8>) -> Self {
        Self { data: Data { pointer }, storage: BORROWED }
    }

    fn pooled(bytes: usize, zeroed: bool) -> Result<Self> {
        pool::take(bytes, zeroed).map(Self::from_block)
    }

    /// Aligns by hand, since the allocator's aligned path takes twice as long.
    #[inline]
    fn small(bytes: usize) -> Result<Self> {
        let size = size_of::<Storage>() + ALIGN + bytes;
        // SAFETY: the layout's size is not 0.
        let start = unsafe { alloc::alloc(trailing_layout(size)) };
        let storage = NonNull::new(start).ok_or_else(|| out_of_memory(bytes))?.cast::<Storage>();
        // SAFETY: `size` has room for the header, up to `ALIGN` bytes of padding and the data.
        unsafe {
            storage.write(Storage { references: 1.into(), owner: Owner::Trailing(size) });
            let after = storage.add(1).cast::<u8>();
            let data = after.add(after.addr().get().wrapping_neg() % ALIGN);
            data.write_bytes(0, bytes);
            Ok(Self { data: Data { pointer: data }, storage: storage.as_ptr() })
        }
    }

    pub(crate) fn from_block(mut block: Block) -> Self {
        Self::owned_by(NonNull::from(block.bytes_mut()).cast(), Owner::Pooled(block))
    }

    pub(crate) fn from_vec<T: Send + Sync + 'static>(mut vec: Vec<T>) -> Self {
        let data = NonNull::new(vec.as_mut_ptr()).expect("a Vec's pointer is never null");
        let bytes = vec.capacity() * size_of::<T>();
        Self::owned_by(data.cast(), Owner::Adopted(Box::new(vec), bytes))
    }

    /// Read-only memory that stays at `data` while `owner` lives.
    pub(crate) fn foreign(data: NonNull<u8>, owner: Box<dyn Any + Send + Sync>) -> Self {
        Self::owned_by(data, Owner::Foreign(owner))
    }

    pub(crate) fn on_device(address: NonZeroUsize, owner: Box<dyn Any + Send + Sync>) -> Self {
        Self::owned_by(NonNull::without_provenance(address), Owner::Device(owner))
    }

    fn owned_by(pointer: NonNull<u8>, owner: Owner) -> Self {
        pool::count_gained(owner.counted_bytes());
        let storage = Box::into_raw(Box::new(Storage { references: 1.into(), owner }));
        Self { data: Data { pointer }, storage }
    }

    #[inline(always)]
    fn storage(&self) -> Option<&Storage> {
        // SAFETY: it is a counted reference, which keeps the storage alive.
        (self.storage > BORROWED).then(|| unsafe { &*self.storage })
    }

    #[inline]
    pub(crate) fn is_borrowed(&self) -> bool {
        self.storage == BORROWED
    }

    #[inline(always)]
    pub(crate) fn as_ptr(&self) -> *const u8 {
        match self.storage == INLINE {
            true => ptr::from_ref(&self.data).cast(),
            // SAFETY: unless it is inline, the data is a pointer.
            false => unsafe { self.data.pointer.as_ptr() },
        }
    }

    /// May be written through only if [`Memory::is_exclusive`].
    #[inline(always)]
    pub(crate) fn as_mut_ptr(&mut self) -> NonNull<u8> {
        match self.storage == INLINE {
            true => NonNull::from(&mut self.data).cast(),
            // SAFETY: unless it is inline, the data is a pointer.
            false => unsafe { self.data.pointer },
        }
    }

    /// Whether the memory is writable and nothing else can see it.
    #[inline]
    pub(crate) fn is_exclusive(&self) -> bool {
        self.storage().is_none_or(|storage| {
            storage.references.load(Ordering::Acquire) == 1
                && !matches!(storage.owner, Owner::Foreign(_))
        })
    }

    /// Another handle on the memory from `skipped` bytes on, which must lie within it.
    /// Borrowed memory cannot be shared.
    #[inline]
    pub(crate) fn share(&self, skipped: usize) -> Option<Self> {
        if let Some(storage) = self.storage() {
            // As in `Arc`: only leaked handles can push the count this far.
            if storage.references.fetch_add(1, Ordering::Relaxed) > usize::MAX / 2 {
                std::process::abort();
            }
            // SAFETY: the data is a pointer, and `skipped` lies within what it points to.
            let pointer = unsafe { self.data.pointer.add(skipped) };
            return Some(Self { data: Data { pointer }, storage: self.storage });
        }
        (self.storage == INLINE).then(|| {
            // SAFETY: inline data is bytes.
            let bytes = u64::from_le(unsafe { self.data.bytes });
            Self::inline(bytes.unbounded_shr(8 * skipped as u32).to_le())
        })
    }

    /// Gives back the adopted `Vec`, if this is its only handle and `len` elements are all of it.
    pub(crate) fn into_vec<T: 'static>(self, len: usize) -> Result<Vec<T>, Self> {
        if self.storage().is_some()
            && self.is_exclusive()
            // SAFETY: this is the only reference to the storage.
            && let Owner::Adopted(value, _) = unsafe { &mut (*self.storage).owner }
            && let Some(vec) = value.downcast_mut::<Vec<T>>()
            && vec.len() == len
            && vec.as_ptr().cast() == self.as_ptr()
        {
            return Ok(std::mem::take(vec));
        }
        Err(self)
    }
}

#[inline]
fn trailing_layout(size: usize) -> Layout {
    Layout::from_size_align(size, align_of::<Storage>()).expect("the size is small")
}

impl Drop for Memory {
    #[inline]
    fn drop(&mut self) {
        let Some(shared) = self.storage() else { return };
        // A sole owner has nobody to race with, and skips the atomic write.
        if shared.references.load(Ordering::Acquire) != 1 {
            if shared.references.fetch_sub(1, Ordering::Release) != 1 {
                return;
            }
            fence(Ordering::Acquire);
        }
        match shared.owner {
            // SAFETY: this was the last reference, and `small` allocated with this layout.
            Owner::Trailing(size) => unsafe {
                alloc::dealloc(self.storage.cast(), trailing_layout(size));
            },
            // SAFETY: this was the last reference, and `owned_by` leaked this box.
            _ => release(unsafe { Box::from_raw(self.storage) }),
        }
    }
}

#[inline(never)]
#[allow(clippy::boxed_local, reason = "freeing the box belongs out of line too")]
fn release(storage: Box<Storage>) {
    pool::count_freed(storage.owner.counted_bytes());
    if let Owner::Pooled(block) = storage.owner {
        pool::give_back(block);
    }
}
