//! Raw elements, each in the fastest way that its input allows.

use nd_buffer::{Buffer, ByteOrder};
use nd_core::{DType, Error, Result, error};

use super::{Input, Source};

impl Source<'_> {
    /// Reads `len` elements. Memory is taken only for bytes that are known to be there.
    pub(crate) fn elements(
        &mut self,
        len: usize,
        dtype: DType,
        order: ByteOrder,
    ) -> Result<Buffer> {
        let start = self.position();
        self.read_elements(len, dtype, order).map_err(|error| error.at_byte(start))
    }

    pub(crate) fn skip_elements(&mut self, len: usize, dtype: DType) -> Result<()> {
        let (start, size) = (self.position(), byte_size(len, dtype));
        match self.skip(size)? {
            present if present < size => Err(too_few(len, dtype, present).at_byte(start)),
            _ => Ok(()),
        }
    }

    /// Refuses an input that is known to end before `len` more elements.
    pub(crate) fn check_present(&self, len: usize, dtype: DType) -> Result<()> {
        match self.remaining().filter(|&present| present < byte_size(len, dtype)) {
            Some(present) => Err(too_few(len, dtype, present).at_byte(self.position())),
            None => Ok(()),
        }
    }

    fn read_elements(&mut self, len: usize, dtype: DType, order: ByteOrder) -> Result<Buffer> {
        let (start, size) = (self.position(), byte_size(len, dtype));
        self.check_present(len, dtype)?;
        let progress = &self.progress;
        let report = |count: usize| progress.iter().for_each(|report| report(count as u64));
        let bytes = match &self.input {
            Input::Memory(bytes) if order == ByteOrder::NATIVE || dtype.size() == 1 => {
                report(size as usize);
                bytes.view(start as usize..(start + size) as usize)?
            }
            #[cfg(unix)]
            Input::File { reader, .. } if size >= positioned::LEAST_BYTES => {
                let swap_width = if order == ByteOrder::NATIVE { 1 } else { dtype.size() };
                let mut bytes = Buffer::for_overwrite(len.saturating_mul(dtype.size()), DType::U8)?;
                positioned::fill(
                    reader.get_ref(),
                    start,
                    bytes.as_bytes_mut()?,
                    swap_width,
                    &report,
                )?;
                bytes
            }
            _ => return Buffer::read_from(self, len, dtype, order),
        };
        self.go_to(start + size)?;
        bytes.reinterpret(dtype)
    }
}

fn byte_size(len: usize, dtype: DType) -> u64 {
    (len as u64).saturating_mul(dtype.size() as u64)
}

fn too_few(len: usize, dtype: DType, bytes: u64) -> Error {
    let present = bytes / dtype.size() as u64;
    error!(Truncated, "{len} {dtype} values declared, {present} present")
}

#[cfg(unix)]
mod positioned {
    use std::fs::File;
    use std::io;
    use std::os::unix::fs::FileExt;
    use std::sync::{Mutex, OnceLock, PoisonError};

    use nd_buffer::internal::{for_each_task, swap_bytes, threads_for};
    use nd_core::internal::check_interrupt;

    /// Below this, the file's own buffer saves system calls.
    pub(super) const LEAST_BYTES: u64 = 64 << 10;
    /// Whole huge pages, so that threads seldom fault on the same one.
    const TASK_BYTES: usize = 4 << 20;
    /// Still in cache when it is swapped.
    const PIECE_BYTES: usize = 256 << 10;
    const BYTES_PER_NANOSECOND: usize = 8;

    /// Fills `bytes` from `start` on, on several threads, reversing each `swap_width` bytes.
    pub(super) fn fill(
        file: &File,
        start: u64,
        bytes: &mut [u8],
        swap_width: usize,
        report: &(dyn Fn(usize) + Sync),
    ) -> io::Result<()> {
        let threads = threads_for(bytes.len() / BYTES_PER_NANOSECOND);
        let tasks: Vec<_> = bytes.chunks_mut(TASK_BYTES).map(Mutex::new).collect();
        let failure = OnceLock::new();
        for_each_task(tasks.len(), threads, |task| {
            if let Err(error) = check_interrupt() {
                _ = failure.set(io::Error::other(error));
            }
            if failure.get().is_some() {
                return;
            }
            let mut bytes = tasks[task].lock().unwrap_or_else(PoisonError::into_inner);
            let offsets = (start + (task * TASK_BYTES) as u64..).step_by(PIECE_BYTES);
            for (piece, offset) in bytes.chunks_mut(PIECE_BYTES).zip(offsets) {
                match file.read_exact_at(piece, offset) {
                    Ok(()) => swap_bytes(piece, swap_width),
                    Err(error) => return drop(failure.set(error)),
                }
            }
            report(bytes.len());
        });
        failure.into_inner().map_or(Ok(()), Err)
    }
}
