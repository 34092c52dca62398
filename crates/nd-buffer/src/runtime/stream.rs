//! Going to memory for arrays that the cache cannot hold: asking for input early, and storing
//! past the cache. An ordinary store first reads the line it overwrites, which is wasted traffic.

use std::ptr;

pub(crate) const LINE: usize = 64;
/// Far enough to hide the latency of memory, and near enough to stay in L1.
#[cfg(target_arch = "x86_64")]
const PREFETCH_DISTANCE: usize = 3 << 10;

/// Asks for the memory that will be read a little after these `bytes`, which keeps more lines in
/// flight than the processor's own guesses do. Any address is harmless.
#[inline(always)]
#[allow(unused_variables)]
pub fn prefetch_beyond<T>(start: *const T, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..bytes.div_ceil(LINE) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let address = start.cast::<i8>().wrapping_add(PREFETCH_DISTANCE + line * LINE);
        // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address) };
    }
}

/// Asks for one line to be brought to L2, for use in a while. Any address is harmless.
#[inline(always)]
#[allow(unused_variables)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
}

/// Whether this architecture has such stores.
pub(crate) const CAN_STREAM: bool = cfg!(target_arch = "x86_64");

/// The lines to prefetch with each line of a streamed result. Asking for one input's lines after
/// another's, in bursts, would halve the speed.
#[derive(Default)]
pub(crate) struct Lookahead {
    /// An address, and how far it moves for each line.
    cursors: [(usize, usize); 12],
    count: usize,
}

impl Lookahead {
    /// Adds an input that is read from `next` on, with so many bytes going into each line.
    #[inline]
    pub(crate) fn follow(&mut self, next: *const u8, bytes_a_line: usize) {
        let starts = (0..bytes_a_line).step_by(LINE);
        for (cursor, start) in self.cursors[self.count..].iter_mut().zip(starts) {
            *cursor = (next.addr().wrapping_add(start), bytes_a_line);
            self.count += 1;
        }
    }

    #[inline(always)]
    fn prefetch(&self, line: usize) {
        for &(address, step) in &self.cursors[..self.count] {
            prefetch_beyond(ptr::without_provenance::<u8>(address.wrapping_add(line * step)), 1);
        }
    }

    #[inline]
    pub(crate) fn advance(&mut self, lines: usize) {
        for (address, step) in &mut self.cursors[..self.count] {
            *address = address.wrapping_add(lines * *step);
        }
    }
}

/// Copies `bytes` bytes. The thread must call [`finish_streaming`] before they are used.
///
/// # Safety
/// As for `ptr::copy_nonoverlapping`.
#[inline]
pub(crate) unsafe fn stream_bytes(from: *const u8, to: *mut u8, bytes: usize, ahead: &Lookahead) {
    // Only whole lines are streamed: a partial one would have to be merged in memory.
    let head = (to.addr().wrapping_neg() % LINE).min(bytes);
    let tail = if CAN_STREAM { bytes - (bytes - head) % LINE } else { head };
    // SAFETY: all three parts lie within `bytes`, and the middle one is aligned in `to`.
    unsafe {
        if head > 0 {
            to.copy_from_nonoverlapping(from, head);
        }
        for line in (head..tail).step_by(LINE) {
            ahead.prefetch(line / LINE);
            #[cfg(target_arch = "x86_64")]
            for at in [line, line + 16, line + 32, line + 48] {
                use std::arch::x86_64::{_mm_loadu_si128, _mm_stream_si128};
                _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
            }
        }
        if tail < bytes {
            to.add(tail).copy_from_nonoverlapping(from.add(tail), bytes - tail);
        }
    }
}

/// Orders this thread's streamed stores before whatever it does next.
#[inline]
pub(crate) fn finish_streaming() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}
