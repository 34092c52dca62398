//! The process-wide pool that keeps freed buffers above 4 KiB for reuse.
//!
//! Touching fresh memory costs more than most ops on it, so a loop that makes arrays of the same
//! sizes again and again runs much faster on recycled blocks. This takes the place of ND4J's
//! workspaces, and needs no set-up. The pool keeps no more than the program has had in use at once.
//!
//! ```
//! use nd_buffer::{Buffer, pool};
//! use nd_core::DType;
//!
//! drop(Buffer::zeros(1 << 20, DType::F32)?);
//! assert_eq!((pool::stats().live_bytes, pool::stats().peak_bytes), (0, 4 << 20));
//! assert_eq!(pool::stats().idle_bytes, 4 << 20);
//! pool::trim();
//! assert_eq!(pool::stats().idle_bytes, 0);
//! # Ok::<(), nd_core::Error>(())
//! ```

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nd_core::Result;

use super::Block;
use crate::runtime::parallel::{for_each_task, threads_for};

const DEFAULT_LIMIT: usize = 512 << 20;
/// Keeps the search for a block short.
const MAX_IDLE_BLOCKS: usize = 128;

/// What the pool holds and has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Bytes that live buffers hold. Mapped files, the text of strings and what was allocated for
    /// arrays of up to 4 KiB are not counted.
    pub live_bytes: usize,
    /// The most that `live_bytes` has been; see [`reset_peak`].
    pub peak_bytes: usize,
    /// Bytes kept for reuse. They never exceed the most that `live_bytes` has ever been.
    pub idle_bytes: usize,
    /// The most that `idle_bytes` may be; see [`set_limit`].
    pub limit_bytes: usize,
    /// Requests served with a kept block.
    pub hits: u64,
    /// Requests served by the system.
    pub misses: u64,
}

pub(crate) struct Pool {
    /// Oldest first, each with the thread that freed it.
    idle: VecDeque<(Block, usize)>,
    /// The sizes of the latest blocks that there was no room for, oldest first.
    evicted_sizes: VecDeque<usize>,
    /// The highest peak that [`reset_peak`] has replaced.
    earlier_peak: usize,
    stats: Stats,
}

impl Pool {
    /// How many bytes may be idle. The slack of blocks in use is idle too, so it counts.
    fn capacity(&self) -> usize {
        let peak = self.earlier_peak.max(PEAK.load(Relaxed));
        peak.min(self.stats.limit_bytes).saturating_sub(Block::total_slack())
    }

    /// The place of the idle block that serves a request best.
    fn find(&self, size: usize) -> Option<usize> {
        // The newest block that this thread freed is the likeliest to be in its cache.
        let (thread, mut idle) = (this_thread(), self.idle.iter());
        let own = idle.clone().rposition(|(block, last)| (block.size(), *last) == (size, thread));
        own.or_else(|| idle.rposition(|(block, _)| block.size() == size)).or_else(|| {
            // A loop whose sizes take turns has no room for a block of each, so they share the
            // larger ones. Other requests may be for long-lived arrays, which would tie those up.
            self.evicted_sizes.contains(&size).then_some(())?;
            let sizes = self.idle.iter().map(|(block, _)| block.size()).enumerate().rev();
            let larger = sizes.filter(|&(_, other)| other > size);
            larger.min_by_key(|&(_, other)| other).map(|(place, _)| place)
        })
    }
}

/// A number that no other running thread has.
fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

static POOL: Mutex<Pool> = Mutex::new(Pool {
    idle: VecDeque::new(),
    evicted_sizes: VecDeque::new(),
    earlier_peak: 0,
    stats: Stats {
        live_bytes: 0,
        peak_bytes: 0,
        idle_bytes: 0,
        limit_bytes: DEFAULT_LIMIT,
        hits: 0,
        misses: 0,
    },
});

// Outside the lock, so that adopting a `Vec` does not take it.
static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn lock() -> MutexGuard<'static, Pool> {
    crate::fork::register_handlers();
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The pool's figures as of now.
pub fn stats() -> Stats {
    let (live_bytes, peak_bytes) = (LIVE.load(Relaxed), PEAK.load(Relaxed));
    Stats { live_bytes, peak_bytes, ..lock().stats }
}

/// Starts [`Stats::peak_bytes`] again from what is live now.
pub fn reset_peak() {
    let mut pool = lock();
    pool.earlier_peak = pool.earlier_peak.max(PEAK.swap(LIVE.load(Relaxed), Relaxed));
}

pub(super) fn count_gained(bytes: usize) {
    PEAK.fetch_max(LIVE.fetch_add(bytes, Relaxed) + bytes, Relaxed);
}

pub(super) fn count_freed(bytes: usize) {
    LIVE.fetch_sub(bytes, Relaxed);
}

/// Sets the most bytes that the pool may keep: 512 MiB at first, and 0 turns it off.
pub fn set_limit(bytes: usize) {
    let mut pool = lock();
    pool.stats.limit_bytes = bytes;
    let capacity = pool.capacity();
    shrink(pool, capacity);
}

/// Returns every kept block to the system.
pub fn trim() {
    shrink(lock(), 0);
}

fn shrink(mut pool: MutexGuard<'_, Pool>, bytes: usize) {
    let mut evicted = Vec::new();
    while (pool.stats.idle_bytes > bytes || pool.idle.len() > MAX_IDLE_BLOCKS)
        && let Some((oldest, _)) = pool.idle.pop_front()
    {
        pool.stats.idle_bytes -= oldest.size();
        if pool.evicted_sizes.len() == MAX_IDLE_BLOCKS {
            pool.evicted_sizes.pop_front();
        }
        pool.evicted_sizes.push_back(oldest.size());
        evicted.push(oldest);
    }
    // After a trim, the next loop starts afresh.
    if bytes == 0 {
        pool.evicted_sizes.clear();
    }
    // Unmapping is slow, so other threads get the lock back first.
    drop(pool);
}

pub(crate) fn take(bytes: usize, zeroed: bool) -> Result<Block> {
    let size = Block::size_for(bytes)?;
    let mut pool = lock();
    let Some((mut block, _)) = pool.find(size).and_then(|index| pool.idle.remove(index)) else {
        pool.stats.misses += 1;
        drop(pool);
        return Block::zeroed(bytes).or_else(|_| {
            trim();
            Block::zeroed(bytes)
        });
    };
    pool.stats.hits += 1;
    pool.stats.idle_bytes -= block.size();
    block.set_slack(block.size() - size);
    drop(pool);
    if zeroed {
        clear(&mut block.bytes_mut()[..bytes]);
    }
    Ok(block)
}

fn clear(bytes: &mut [u8]) {
    const TASK_BYTES: usize = 128 << 10;
    // Each thread clears the part that it will write next, which then is in its own cache.
    match threads_for(bytes.len() / 40) {
        1 => bytes.fill(0),
        threads => {
            let parts: Vec<_> = bytes.chunks_mut(TASK_BYTES).map(Mutex::new).collect();
            for_each_task(parts.len(), threads, |task| {
                parts[task].lock().unwrap_or_else(PoisonError::into_inner).fill(0);
            });
        }
    }
}

pub(super) fn give_back(mut block: Block) {
    block.set_slack(0);
    let mut pool = lock();
    let capacity = pool.capacity();
    if block.size() <= capacity {
        pool.stats.idle_bytes += block.size();
        pool.idle.push_back((block, this_thread()));
        shrink(pool, capacity);
    }
}
