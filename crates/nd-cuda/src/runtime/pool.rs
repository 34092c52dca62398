//! Device memory, kept for reuse. The driver's own allocation takes far longer than a small kernel,
//! and freeing waits for the GPU.
//!
//! So a drop only files its block, and no call of the driver is made under the blocks' lock. While too
//! much is idle, a thread frees the blocks that have not been used for a while. A loop that needs most
//! of the memory in each round thus keeps it.

use std::collections::HashMap;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use nd_core::{ErrorKind, Result, error};

use super::bindings::CU_STREAM_CAPTURE_MODE_RELAXED;
use super::context::Context;
use super::{call, lock};

const SMALLEST_BYTES: usize = 512;
/// How long a block is kept at least.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Pool {
    blocks: Mutex<Blocks>,
    /// Held while blocks are freed, so that an allocation that has failed can wait for them.
    freeing: Mutex<()>,
}

#[derive(Default)]
struct Blocks {
    /// For each size, the longest idle first.
    idle: HashMap<usize, Vec<Idle>>,
    idle_bytes: usize,
    live_bytes: usize,
    /// How many blocks have come back, which serves as a clock.
    returns: u64,
    has_sweeper: bool,
}

struct Idle {
    address: u64,
    since: u64,
}

/// Memory that is in use.
pub(crate) struct Block {
    pub(crate) address: u64,
    size: usize,
    pool: &'static Pool,
    context: &'static Context,
}

/// There are 16 sizes to each doubling, so at most a sixteenth is wasted.
fn block_size(bytes: usize) -> usize {
    let bytes = bytes.max(1);
    bytes.next_multiple_of((1 << bytes.ilog2() >> 4).max(SMALLEST_BYTES))
}

fn most_idle_bytes(context: &Context) -> usize {
    context.memory_bytes / 4
}

impl Pool {
    pub(crate) fn take(&'static self, context: &'static Context, bytes: usize) -> Result<Block> {
        let (size, mut blocks) = (block_size(bytes), lock(&self.blocks));
        let address = if let Some(idle) = blocks.idle.get_mut(&size).and_then(Vec::pop) {
            blocks.idle_bytes -= size;
            idle.address
        } else {
            drop(blocks);
            let address = self.allocate(context, size).map_err(|fault| match fault.kind() {
                ErrorKind::OutOfMemory => error!(
                    OutOfMemory,
                    "cannot allocate {bytes} bytes on the GPU, where arrays hold {} of {}",
                    self.usage().0,
                    context.memory_bytes
                ),
                _ => fault,
            })?;
            blocks = lock(&self.blocks);
            address
        };
        blocks.live_bytes += size;
        Ok(Block { address, size, pool: self, context })
    }

    fn allocate(&self, context: &Context, size: usize) -> Result<u64> {
        match context.allocate(size) {
            Err(fault) if fault.kind() == ErrorKind::OutOfMemory => {
                self.trim(context).and_then(|()| context.allocate(size))
            }
            result => result,
        }
    }

    pub(crate) fn trim(&self, context: &Context) -> Result<()> {
        self.free(context, 0, u64::MAX)
    }

    /// Frees blocks that came back before `moment`, the oldest first, until at most `kept` bytes are idle.
    fn free(&self, context: &Context, kept: usize, moment: u64) -> Result<()> {
        let _freeing = lock(&self.freeing);
        let addresses = lock(&self.blocks).remove_oldest(kept, moment);
        if addresses.is_empty() { Ok(()) } else { context.free(&addresses) }
    }

    fn sweep(&self, context: &Context) {
        // Otherwise freeing would spoil a graph that a host program is capturing on another thread.
        let mut mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: it reads and writes a local.
        _ = context.enter().map(|it| unsafe { (it.cuThreadExchangeStreamCaptureMode)(&mut mode) });
        loop {
            let moment = lock(&self.blocks).returns;
            thread::sleep(GRACE);
            // This fails only if the GPU has, which the next op reports.
            _ = self.free(context, most_idle_bytes(context), moment);
            let mut blocks = lock(&self.blocks);
            blocks.has_sweeper = blocks.idle_bytes > most_idle_bytes(context);
            if !blocks.has_sweeper {
                return;
            }
        }
    }

    /// The bytes in use, and those that are kept.
    pub(crate) fn usage(&self) -> (usize, usize) {
        let blocks = lock(&self.blocks);
        (blocks.live_bytes, blocks.idle_bytes)
    }
}

impl Blocks {
    fn remove_oldest(&mut self, kept: usize, moment: u64) -> Vec<u64> {
        let all =
            self.idle.drain().flat_map(|(size, own)| own.into_iter().map(move |it| (size, it)));
        let (mut all, mut addresses) = (Vec::from_iter(all), Vec::new());
        all.sort_unstable_by_key(|(_, idle)| idle.since);
        for (size, idle) in all {
            if self.idle_bytes > kept && idle.since < moment {
                self.idle_bytes -= size;
                addresses.push(idle.address);
            } else {
                self.idle.entry(size).or_default().push(idle);
            }
        }
        addresses
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let Self { address, size, pool, context } = *self;
        let mut blocks = lock(&pool.blocks);
        let since = blocks.returns;
        blocks.idle.entry(size).or_default().push(Idle { address, since });
        blocks.returns += 1;
        blocks.live_bytes -= size;
        blocks.idle_bytes += size;
        if blocks.idle_bytes > most_idle_bytes(context) && !blocks.has_sweeper {
            let sweeper = thread::Builder::new().name("nd4rs GPU pool".into());
            blocks.has_sweeper = sweeper.spawn(move || pool.sweep(context)).is_ok();
        }
    }
}

impl Context {
    pub(crate) fn allocate(&self, bytes: usize) -> Result<u64> {
        let (driver, mut address) = (self.enter()?, 0);
        // SAFETY: it writes the address to a local.
        unsafe { call!(driver.cuMemAlloc_v2(&mut address, bytes)) }.map(|()| address)
    }

    /// No array has these blocks, though work that is queued may use them.
    pub(crate) fn free(&self, addresses: &[u64]) -> Result<()> {
        let driver = self.enter()?;
        self.synchronize()?;
        // SAFETY: that work has ended.
        addresses.iter().try_for_each(|&address| unsafe { call!(driver.cuMemFree_v2(address)) })
    }
}
