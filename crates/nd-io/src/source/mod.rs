//! The input of every reader: a stream, a file or memory, with its position and limits.

mod elements;
mod gzip;
#[cfg(feature = "hdf5")]
mod whole;

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom};

use nd_buffer::Buffer;
use nd_buffer::codec::Codecs;
use nd_buffer::internal::fill_from;
use nd_core::internal::check_interrupt;
use nd_core::{DType, Result, SliceItem, error};
use tempfile::SpooledData;

pub use self::gzip::gunzipped;
#[cfg(feature = "hdf5")]
pub(crate) use self::whole::Whole;
use crate::sink::{BUFFER_BYTES, SPOOL_BYTES};
use crate::{Limits, delimited};

enum Input<'a> {
    /// `len` is what an archive claims, so nothing is allocated on its word.
    Stream {
        reader: Box<dyn Read + 'a>,
        len: Option<u64>,
    },
    File {
        reader: BufReader<File>,
        len: u64,
    },
    Memory(Buffer),
}

/// Told of each further count of bytes, perhaps by several threads.
pub(crate) type Progress<'a> = Box<dyn Fn(u64) + Sync + 'a>;

/// What a [`Reader`](crate::Reader) has been told.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) limits: Limits,
    pub(crate) codecs: Codecs,
    pub(crate) text_dtype: Option<DType>,
    pub(crate) delimited: delimited::Options,
    pub(crate) slice: Option<Vec<SliceItem>>,
    pub(crate) raw: Option<(DType, nd_core::Shape)>,
}

/// What outlives one borrow of a stream.
#[derive(Debug, Default)]
pub(crate) struct State {
    /// Bytes taken from the input, but not yet consumed.
    ahead: Vec<u8>,
    position: u64,
    pub(crate) settings: Settings,
    /// How many bytes have been decompressed.
    pub(crate) expanded: u64,
    /// How many archives and object streams this input lies within.
    pub(crate) depth: usize,
    /// Whether each byte that is read adds to `expanded`.
    is_expanding: bool,
}

impl State {
    /// For an input within this one, which shares its settings and its allowance.
    pub(crate) fn inner(&self) -> Self {
        let (settings, expanded, depth) = (self.settings.clone(), self.expanded, self.depth + 1);
        Self { settings, expanded, depth, ..Self::default() }
    }
}

/// Takes from a stream only the bytes that are consumed or peeked at.
pub(crate) struct Source<'a> {
    input: Input<'a>,
    pub(crate) state: State,
    pub(crate) progress: Option<Progress<'a>>,
}

impl<'a> Source<'a> {
    pub(crate) fn stream(reader: impl Read + 'a) -> Self {
        Self::new(Input::Stream { reader: Box::new(reader), len: None })
    }

    /// A part of another input, with the [inner](State::inner) state of that.
    pub(crate) fn part(reader: impl Read + 'a, len: Option<u64>, state: State) -> Self {
        Self { state, ..Self::new(Input::Stream { reader: Box::new(reader), len }) }
    }

    pub(crate) fn file(file: File) -> Result<Self> {
        let metadata = file.metadata()?;
        let reader = BufReader::new(file);
        Ok(match metadata.is_file() && metadata.len() > 0 {
            true => Self::new(Input::File { reader, len: metadata.len() }),
            false => Self::stream(reader),
        })
    }

    /// `bytes` must be of dtype `u8`.
    pub(crate) fn memory(bytes: Buffer) -> Self {
        Self::new(Input::Memory(bytes))
    }

    fn new(input: Input<'a>) -> Self {
        Self { input, state: State::default(), progress: None }
    }

    pub(crate) fn position(&self) -> u64 {
        self.state.position
    }

    pub(crate) fn limits(&self) -> Limits {
        self.state.settings.limits
    }

    /// Counts bytes that are about to be decompressed against the limit.
    pub(crate) fn expand(&mut self, bytes: u64) -> Result<()> {
        self.state.expanded = self.state.expanded.saturating_add(bytes);
        self.limits().check_decompressed(self.state.expanded)
    }

    fn remaining(&self) -> Option<u64> {
        let len = match &self.input {
            Input::Stream { len, .. } => (*len)?,
            Input::File { len, .. } => *len,
            Input::Memory(bytes) => bytes.len() as u64,
        };
        Some(len.saturating_sub(self.position()))
    }

    /// Calls `read` with the rest of the input as a buffered stream, for a format of many small fields.
    /// Each of those would otherwise be reported as progress.
    pub(crate) fn buffered<T>(&mut self, read: impl FnOnce(&mut Source) -> T) -> T {
        let State { position, depth, .. } = self.state;
        let (len, state) = (self.remaining(), State { position, depth, ..self.state.inner() });
        let reader = BufReader::with_capacity(64 << 10, &mut *self);
        let mut rest = Source::part(reader, len.map(|len| position + len), state);
        let (before, result) = (rest.state.expanded, read(&mut rest));
        let added = rest.state.expanded - before;
        drop(rest);
        self.state.expanded = self.state.expanded.saturating_add(added);
        result
    }

    /// How many bytes are left, if that is certain and not only claimed.
    pub(crate) fn present(&self) -> Option<u64> {
        self.remaining().filter(|_| !matches!(self.input, Input::Stream { .. }))
    }

    /// Allows seeking, and tells the length. A stream, still unconsumed, is copied whole.
    pub(crate) fn make_seekable(&mut self) -> Result<u64> {
        if let Input::Stream { .. } = self.input {
            let mut spool =
                BufWriter::with_capacity(BUFFER_BYTES, tempfile::spooled_tempfile(SPOOL_BYTES));
            let len = io::copy(self, &mut spool)?;
            spool.rewind()?;
            self.input = match spool.into_parts().0.into_inner() {
                SpooledData::InMemory(bytes) => Input::Memory(Buffer::from_vec(bytes.into_inner())),
                SpooledData::OnDisk(file) => Input::File { reader: BufReader::new(file), len },
            };
            (self.state.position, self.state.is_expanding) = (0, false);
            // All of it has been reported.
            self.progress = None;
        }
        Ok(self.position() + self.remaining().unwrap_or(0))
    }

    /// The next `count` bytes, or as many as there are, left unconsumed.
    pub(crate) fn peek(&mut self, count: usize) -> Result<&[u8]> {
        let State { ahead, position, .. } = &mut self.state;
        let missing = count.saturating_sub(ahead.len()) as u64;
        let reader: &mut dyn Read = match &mut self.input {
            Input::Stream { reader, .. } => reader,
            Input::File { reader, .. } => reader,
            Input::Memory(bytes) => {
                let rest = bytes_from(bytes, *position)?;
                return Ok(&rest[..count.min(rest.len())]);
            }
        };
        reader.take(missing).read_to_end(ahead)?;
        Ok(&ahead[..count.min(ahead.len())])
    }

    pub(crate) fn is_at_end(&mut self) -> Result<bool> {
        Ok(self.peek(1)?.is_empty())
    }

    /// Passes over up to `count` bytes, and tells how many there were.
    pub(crate) fn skip(&mut self, count: u64) -> Result<u64> {
        let remaining = self.remaining();
        let count = count.min(remaining.unwrap_or(u64::MAX));
        // What a slice has been decompressed from is still held to its checksum.
        let is_last = remaining == Some(count) && self.state.settings.slice.is_none();
        match &mut self.input {
            // The rest of an archive entry need not even be decompressed.
            Input::Stream { reader, .. } if is_last => {
                *reader = Box::new(io::empty());
                self.state.ahead.clear();
                self.state.position += count;
            }
            Input::Stream { .. } => return Ok(io::copy(&mut self.take(count), &mut io::sink())?),
            _ => self.go_to(self.position() + count)?,
        }
        Ok(count)
    }

    pub(crate) fn go_to(&mut self, position: u64) -> io::Result<()> {
        let cursor = self.position() + self.state.ahead.len() as u64;
        let step = position.wrapping_sub(cursor).cast_signed();
        match &mut self.input {
            Input::Stream { .. } => return Err(io::ErrorKind::NotSeekable.into()),
            Input::File { reader, .. } => reader.seek_relative(step)?,
            Input::Memory(_) => {}
        }
        self.state.ahead.clear();
        self.state.position = position;
        Ok(())
    }

    /// A field of `N` bytes, which an error calls `what`.
    pub(crate) fn field<const N: usize>(&mut self, what: &str) -> Result<[u8; N]> {
        let (start, mut bytes) = (self.position(), [0; N]);
        if fill_from(self, &mut bytes)? < N {
            return Err(error!(Truncated, "the input ends within {what}").at_byte(start));
        }
        Ok(bytes)
    }

    /// A field whose length comes from the input.
    pub(crate) fn long_field(&mut self, len: u64, what: &str) -> Result<Vec<u8>> {
        let (start, mut bytes) = (self.position(), Vec::new());
        if (self.take(len).read_to_end(&mut bytes)? as u64) < len {
            return Err(error!(Truncated, "the input ends within {what}").at_byte(start));
        }
        Ok(bytes)
    }

    /// Refuses bytes after the last thing that a format has.
    pub(crate) fn check_end(&mut self, last: &str) -> Result<()> {
        if !self.is_at_end()? {
            return Err(error!(Format, "unexpected bytes follow {last}").at_byte(self.position()));
        }
        Ok(())
    }
}

fn bytes_from(bytes: &Buffer, position: u64) -> Result<&[u8]> {
    let start = usize::try_from(position).unwrap_or(usize::MAX);
    Ok(bytes.as_bytes()?.get(start..).unwrap_or_default())
}

/// Decoders that stand on a source do not all try again by themselves.
fn read_uninterrupted(reader: &mut impl Read, into: &mut [u8]) -> io::Result<usize> {
    loop {
        match reader.read(into) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {
                check_interrupt().map_err(io::Error::other)?;
            }
            result => return result,
        }
    }
}

impl Read for Source<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let State { ahead, position, .. } = &mut self.state;
        let count = match &mut self.input {
            _ if !ahead.is_empty() => {
                let count = ahead.as_slice().read(into)?;
                ahead.drain(..count);
                count
            }
            Input::Stream { reader, .. } => read_uninterrupted(reader, into)?,
            Input::File { reader, .. } => read_uninterrupted(reader, into)?,
            Input::Memory(bytes) => {
                bytes_from(bytes, *position).map_err(io::Error::other)?.read(into)?
            }
        };
        // Many reads are of a few bytes, so only one in each 64 KiB asks.
        if (*position ^ (*position + count as u64)) >> 16 != 0 {
            check_interrupt().map_err(io::Error::other)?;
        }
        *position += count as u64;
        if self.state.is_expanding {
            self.expand(count as u64).map_err(io::Error::other)?;
        }
        self.progress.iter().for_each(|report| report(count as u64));
        Ok(count)
    }
}

impl Seek for Source<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match (to, &self.input) {
            (SeekFrom::Start(position), _) => Some(position),
            (SeekFrom::Current(step), _) => self.position().checked_add_signed(step),
            (SeekFrom::End(step), Input::File { len, .. }) => len.checked_add_signed(step),
            (SeekFrom::End(step), Input::Memory(bytes)) => {
                (bytes.len() as u64).checked_add_signed(step)
            }
            (SeekFrom::End(_), Input::Stream { .. }) => None,
        };
        let position = position.filter(|&position| i64::try_from(position).is_ok());
        self.go_to(position.ok_or(io::ErrorKind::InvalidInput)?)?;
        Ok(self.position())
    }
}
