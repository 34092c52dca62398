//! One file of a source, on the disk or in memory.

use std::fs;
use std::io::{Cursor, Read};
use std::path::PathBuf;
use std::sync::Arc;

use nd_core::{Error, Result};
use nd_io::{Format, Reader};

use super::DataSource;

#[derive(Clone, Debug)]
pub(super) struct File {
    pub path: PathBuf,
    pub bytes: Option<Arc<[u8]>>,
}

impl File {
    pub fn blame(&self, error: impl Into<Error>) -> Error {
        error.into().within(self.path.display())
    }

    /// All of it. As with a reader, the error does not name it.
    pub fn whole(&self) -> Result<Arc<[u8]>> {
        self.bytes.clone().map_or_else(|| Ok(fs::read(&self.path)?.into()), Ok)
    }

    /// Its bytes, and a second handle whose position tells how far those have been read.
    pub fn stream(&self) -> Result<(Box<dyn Read + Send>, Option<fs::File>)> {
        if let Some(bytes) = &self.bytes {
            return Ok((Box::new(Cursor::new(bytes.clone())), None));
        }
        let file = fs::File::open(&self.path)?;
        let twin = file.try_clone().ok();
        Ok((Box::new(file), twin))
    }

    /// Calls `read` with a reader that has the source's settings. Errors name the file.
    pub fn read<T>(
        &self,
        source: &DataSource,
        read: impl FnOnce(Reader) -> Result<T>,
    ) -> Result<T> {
        let reader = match &self.bytes {
            Some(bytes) => Reader::new(&bytes[..]),
            None => Reader::open(&self.path)?,
        };
        let reader = reader.without_gzip().limits(source.limits);
        let reader = reader.delimited(source.delimited.clone());
        let reader = source.delimited.chosen_dtype().into_iter().fold(reader, Reader::text_dtype);
        let reader = source.format.into_iter().fold(reader, Reader::format);
        let mut reader =
            source.raw.iter().fold(reader, |it, (dtype, shape)| it.raw(*dtype, shape.clone()));
        // Among examples, a word before each row of numbers is its label.
        if reader.detect().is_ok_and(|format| format == Format::WordText) {
            reader = reader.format(Format::Csv);
        }
        // A reader that opened the file names it.
        read(reader).map_err(|error| if self.bytes.is_some() { self.blame(error) } else { error })
    }

    pub fn format(&self, source: &DataSource) -> Result<Format> {
        self.read(source, |mut reader| reader.detect())
    }
}
