//! Handing out the parts of a result to threads.

use std::sync::{Mutex, PoisonError, TryLockError};

use nd_buffer::Buffer;
use nd_buffer::internal::for_each_task;
use nd_core::{Element, Result};

/// Calls `task` with each piece and its number, on up to `threads` threads.
pub(crate) fn for_each_piece<P: Send>(
    pieces: impl Iterator<Item = P>,
    threads: usize,
    task: impl Fn(usize, P) + Sync,
) {
    if threads == 1 {
        return pieces.enumerate().for_each(|(number, piece)| task(number, piece));
    }
    let pieces: Vec<_> = pieces.map(|piece| Mutex::new(Some(piece))).collect();
    for_each_task(pieces.len(), threads, |number| {
        let piece = pieces[number].lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(piece) = piece {
            task(number, piece);
        }
    });
}

/// Calls `task` with each number below `count`, and with `len` elements of scratch memory. A thread
/// mostly gets the same memory again, which is then in its cache.
pub(crate) fn for_each_task_with<T: Element>(
    len: usize,
    count: usize,
    threads: usize,
    task: impl Fn(usize, &mut [T]) + Sync,
) -> Result<()> {
    let threads = threads.min(count);
    let mut memory = Buffer::for_overwrite(threads.saturating_mul(len), T::DTYPE)?;
    let shares: Vec<_> = memory.as_slice_mut::<T>()?.chunks_mut(len).map(Mutex::new).collect();
    for_each_task(count, threads, |number| {
        // There is a share for each thread, so only a panic of another task can leave none.
        let mut shares = shares.iter().cycle().skip(number * threads / count);
        let free = shares.find_map(|share| match share.try_lock() {
            Err(TryLockError::WouldBlock) => None,
            taken => Some(taken.ok()),
        });
        if let Some(mut share) = free.flatten() {
            task(number, &mut share);
        }
    });
    Ok(())
}
