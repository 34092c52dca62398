//! Zeroed memory from the system, on huge pages when it is large.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::{Pod, Zeroable};
use memmap2::MmapMut;
use nd_core::Result;

use super::out_of_memory;

const HUGE_PAGE: usize = 2 << 20;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

// SAFETY: 64 bytes at an alignment of 64 have no padding, and any bits will do.
unsafe impl Zeroable for CacheLine {}
// SAFETY: as for `Zeroable`.
unsafe impl Pod for CacheLine {}

enum Pages {
    Heap(Vec<CacheLine>),
    Mapped(MmapMut),
}

pub(crate) struct Block {
    pages: Pages,
    /// The bytes at the end that go unused while the block serves a smaller request.
    slack: usize,
}

static TOTAL_SLACK: AtomicUsize = AtomicUsize::new(0);

impl Drop for Block {
    fn drop(&mut self) {
        self.set_slack(0);
    }
}

impl Block {
    /// The slack of all blocks together.
    pub(super) fn total_slack() -> usize {
        TOTAL_SLACK.load(Relaxed)
    }

    pub(super) fn set_slack(&mut self, slack: usize) {
        if slack != self.slack {
            TOTAL_SLACK.fetch_add(slack.wrapping_sub(self.slack), Relaxed);
            self.slack = slack;
        }
    }

    /// The size of the block that serves a request: one of eight steps to each doubling, so that
    /// similar requests can share blocks.
    pub(crate) fn size_for(bytes: usize) -> Result<usize> {
        let least_step = if bytes > HUGE_PAGE / 2 { HUGE_PAGE } else { size_of::<CacheLine>() };
        let step = (1usize << bytes.max(1).ilog2() >> 3).max(least_step);
        bytes.checked_next_multiple_of(step).ok_or_else(|| out_of_memory(bytes))
    }

    pub(crate) fn zeroed(bytes: usize) -> Result<Self> {
        let size = Self::size_for(bytes)?;
        if size < HUGE_PAGE {
            let lines = bytemuck::try_zeroed_vec(size / size_of::<CacheLine>());
            let lines = lines.map_err(|()| out_of_memory(bytes))?;
            return Ok(Self { pages: Pages::Heap(lines), slack: 0 });
        }
        let mapping = MmapMut::map_anon(size).map_err(|_| out_of_memory(bytes))?;
        // Only advice: without huge pages the memory is as good, but slower to touch first.
        #[cfg(target_os = "linux")]
        let _ = mapping.advise(memmap2::Advice::HugePage);
        Ok(Self { pages: Pages::Mapped(mapping), slack: 0 })
    }

    /// Without the slack.
    pub(crate) fn size(&self) -> usize {
        match &self.pages {
            Pages::Heap(lines) => size_of_val(&lines[..]) - self.slack,
            Pages::Mapped(mapping) => mapping.len() - self.slack,
        }
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        let size = self.size();
        match &mut self.pages {
            Pages::Heap(lines) => &mut bytemuck::cast_slice_mut(lines)[..size],
            Pages::Mapped(mapping) => &mut mapping[..size],
        }
    }

    /// Enlarges the block and keeps its contents. Linux moves the pages instead of copying them.
    pub(crate) fn grow(&mut self, bytes: usize) -> Result<()> {
        debug_assert_eq!(self.slack, 0, "only fresh blocks grow");
        #[cfg(target_os = "linux")]
        if let Pages::Mapped(mapping) = &mut self.pages {
            let options = memmap2::RemapOptions::new().may_move(true);
            // SAFETY: the mapping is anonymous, so there is no file for it to outgrow.
            let moved = unsafe { mapping.remap(Self::size_for(bytes)?, options) };
            return moved.map_err(|_| out_of_memory(bytes));
        }
        let mut larger = Self::zeroed(bytes)?;
        larger.bytes_mut()[..self.size()].copy_from_slice(self.bytes_mut());
        *self = larger;
        Ok(())
    }
}
