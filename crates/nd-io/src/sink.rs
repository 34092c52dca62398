//! Where a writer's bytes go: a new file, or a stream.

use std::io::{self, BufWriter, Seek, SeekFrom, Write};

use nd_core::Result;
use nd_core::internal::check_interrupt;

/// A stream that must seek is gathered in memory up to here, and then in a temporary file.
pub(crate) const SPOOL_BYTES: usize = 16 << 20;
/// Larger writes get larger pages of the kernel's cache, which is worth the copy.
pub(crate) const BUFFER_BYTES: usize = 2 << 20;
/// The most that is written between two reports of progress.
const REPORTED_BYTES: usize = 4 << 20;

pub(crate) trait WriteSeek: Write + Seek {}

impl<T: Write + Seek> WriteSeek for T {}

pub(crate) enum Sink<'a> {
    /// A new, empty file.
    File(&'a mut dyn WriteSeek),
    Stream(&'a mut dyn Write),
}

impl Sink<'_> {
    /// Runs `fill` on a buffered writer, and flushes that.
    pub(crate) fn write(self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let mut writer = BufWriter::with_capacity(
            BUFFER_BYTES,
            match self {
                Self::File(file) => file as &mut dyn Write,
                Self::Stream(stream) => stream,
            },
        );
        fill(&mut writer)?;
        Ok(writer.flush()?)
    }

    /// Runs `fill` on something that can seek.
    pub(crate) fn write_seeking(
        self,
        fill: impl FnOnce(&mut dyn WriteSeek) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::File(file) => fill(file),
            Self::Stream(stream) => {
                let mut spool = tempfile::spooled_tempfile(SPOOL_BYTES);
                fill(&mut spool)?;
                spool.rewind()?;
                io::copy(&mut spool, stream)?;
                Ok(stream.flush()?)
            }
        }
    }

    /// Runs `fill` on a sink that reports the bytes that pass.
    pub(crate) fn reporting(
        self,
        report: &dyn Fn(u64),
        fill: impl FnOnce(Sink) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::File(inner) => fill(Sink::File(&mut Reporting { inner, report })),
            Self::Stream(inner) => fill(Sink::Stream(&mut Reporting { inner, report })),
        }
    }
}

struct Reporting<'a, W> {
    inner: W,
    report: &'a dyn Fn(u64),
}

impl<W: Write> Write for Reporting<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        check_interrupt().map_err(io::Error::other)?;
        let count = self.inner.write(&bytes[..bytes.len().min(REPORTED_BYTES)])?;
        (self.report)(count as u64);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

impl<W: Seek> Seek for Reporting<'_, W> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}
