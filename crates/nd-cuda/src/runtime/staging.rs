//! Transfers. The GPU can copy by itself only from pinned memory, so data goes in chunks through two
//! pinned buffers: while it moves one, the processor fills or empties the other.
//!
//! Each transfer that is under way has a pair of its own, so none waits for another thread's.

use std::sync::Mutex;

use nd_core::Result;

use super::bindings::{CU_EVENT_DISABLE_TIMING, Driver};
use super::context::Context;
use super::{Handle, call, lock};

const CHUNK_BYTES: usize = 4 << 20;
/// Copies are fastest from whole cache lines.
const ALIGNMENT: usize = 256;

/// The pairs that no thread is using. They live as long as the process.
#[derive(Default)]
pub(crate) struct Staging(Mutex<Vec<Pair>>);

#[derive(Default)]
struct Pair {
    buffers: [Option<Pinned>; 2],
    turn: usize,
    /// Of the buffer whose turn it is. Small transfers follow each other there, and need not wait.
    used: usize,
}

#[derive(Clone, Copy)]
struct Pinned {
    memory: Handle,
    /// Recorded after the last copy that uses the memory.
    is_free: Handle,
}

impl Pinned {
    fn new(driver: &Driver) -> Result<Self> {
        let (mut memory, mut is_free) = (Handle::NULL, Handle::NULL);
        // SAFETY: each writes to a local.
        unsafe {
            call!(driver.cuEventCreate(&mut is_free, CU_EVENT_DISABLE_TIMING))?;
            call!(driver.cuMemHostAlloc(&mut memory, CHUNK_BYTES, 0))?;
        }
        Ok(Self { memory, is_free })
    }

    fn wait(self, driver: &Driver) -> Result<()> {
        // SAFETY: the event is never destroyed. One that was never recorded counts as done.
        unsafe { call!(driver.cuEventSynchronize(self.is_free)) }
    }
}

impl Pair {
    /// A buffer, and in it `len` bytes that no queued copy uses. They are at most a chunk.
    fn reserve(&mut self, driver: &Driver, len: usize) -> Result<(Pinned, *mut u8)> {
        if self.used + len > CHUNK_BYTES {
            self.buffers[self.turn ^ 1].map_or(Ok(()), |buffer| buffer.wait(driver))?;
            (self.turn, self.used) = (self.turn ^ 1, 0);
        }
        let buffer = match &mut self.buffers[self.turn] {
            Some(buffer) => *buffer,
            none => *none.insert(Pinned::new(driver)?),
        };
        let start = buffer.memory.0.cast::<u8>().wrapping_add(self.used);
        self.used += len.next_multiple_of(ALIGNMENT);
        Ok((buffer, start))
    }
}

impl Staging {
    fn with_pair(&self, transfer: impl FnOnce(&mut Pair) -> Result<()>) -> Result<()> {
        let mut pair = lock(&self.0).pop().unwrap_or_default();
        let result = transfer(&mut pair);
        lock(&self.0).push(pair);
        result
    }

    /// Returns before the last chunks have arrived. `address` has room for `bytes`.
    pub(crate) fn upload(&self, context: &Context, bytes: &[u8], address: u64) -> Result<()> {
        let (driver, stream) = (context.enter()?, context.stream);
        let mut chunks = bytes.chunks(CHUNK_BYTES).zip((address..).step_by(CHUNK_BYTES));
        self.with_pair(|pair| {
            chunks.try_for_each(|(chunk, to)| {
                let (buffer, staged) = pair.reserve(&driver, chunk.len())?;
                // SAFETY: the reserved bytes are as many as the chunk's, and no copy uses them.
                unsafe {
                    staged.copy_from_nonoverlapping(chunk.as_ptr(), chunk.len());
                    call!(driver.cuMemcpyHtoDAsync_v2(to, staged, chunk.len(), stream))?;
                    call!(driver.cuEventRecord(buffer.is_free, stream))
                }
            })
        })
    }

    /// Waits for all earlier work. `address` has as many bytes as `bytes`.
    pub(crate) fn download(&self, context: &Context, address: u64, bytes: &mut [u8]) -> Result<()> {
        let (driver, stream) = (context.enter()?, context.stream);
        let collect = |(buffer, staged, chunk): (Pinned, *mut u8, &mut [u8])| {
            buffer.wait(&driver)?;
            // SAFETY: the chunk has arrived in the bytes that were reserved for it.
            unsafe { staged.copy_to_nonoverlapping(chunk.as_mut_ptr(), chunk.len()) };
            Ok(())
        };
        let chunks = bytes.chunks_mut(CHUNK_BYTES).zip((address..).step_by(CHUNK_BYTES));
        self.with_pair(|pair| {
            let mut under_way = None;
            for (chunk, from) in chunks {
                let (buffer, staged) = pair.reserve(&driver, chunk.len())?;
                // SAFETY: the reserved bytes are as many as the chunk's.
                unsafe {
                    call!(driver.cuMemcpyDtoHAsync_v2(staged, from, chunk.len(), stream))?;
                    call!(driver.cuEventRecord(buffer.is_free, stream))?;
                }
                under_way.replace((buffer, staged, chunk)).map_or(Ok(()), collect)?;
            }
            under_way.map_or(Ok(()), collect)
        })
    }
}
