//! All of an input, for a library that wants to own what it reads.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use nd_buffer::Buffer;
use nd_core::Result;

use super::{Input, Source, bytes_from};

pub(crate) enum Whole {
    File(File),
    Memory(Buffer),
}

impl Source<'_> {
    /// A second handle on an input that is [seekable](Self::make_seekable).
    pub(crate) fn whole(&self) -> Result<Whole> {
        match &self.input {
            Input::Stream { .. } => Err(io::Error::from(io::ErrorKind::NotSeekable).into()),
            Input::File { reader, .. } => Ok(Whole::File(reader.get_ref().try_clone()?)),
            Input::Memory(bytes) => Ok(Whole::Memory(bytes.clone())),
        }
    }
}

impl Whole {
    pub(crate) fn read_at(&self, start: u64, into: &mut [u8]) -> Result<()> {
        match self {
            Self::Memory(bytes) => Ok(bytes_from(bytes, start)?.read_exact(into)?),
            Self::File(file) => Ok(read_in_place(file, start, into)?),
        }
    }
}

/// Leaves the cursor where it was, since the source shares it.
fn read_in_place(mut file: &File, start: u64, into: &mut [u8]) -> io::Result<()> {
    let cursor = file.stream_position()?;
    file.seek(SeekFrom::Start(start))?;
    let read = file.read_exact(into);
    file.seek(SeekFrom::Start(cursor))?;
    read
}
