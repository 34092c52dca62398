//! Reading a table a block at a time, in memory that does not grow with it.

use std::io::Read;

use nd_buffer::HostArray;
use nd_core::Result;

use super::Options;
use super::blocks::BlocksOf;
use super::body::{Parser, Words};
use crate::text;

/// A block's values take up to ten times the room of its text.
const BLOCK_BYTES: usize = 512 << 10;

/// The rows of a table of numbers, whose target columns may hold words too.
pub struct Rows {
    blocks: BlocksOf<Box<dyn Read + Send>>,
    parser: Parser,
}

impl Options {
    /// Starts to read. The `targets` are chosen as [`columns`](Self::columns) are, and are read
    /// whether or not they are among those.
    #[doc(hidden)]
    pub fn rows(mut self, reader: Box<dyn Read + Send>, targets: &[String]) -> Result<Rows> {
        self.targets = targets.into();
        let input: Box<dyn Read + Send> = Box::new(text::decoded(reader));
        let mut blocks = BlocksOf::new(input, BLOCK_BYTES, self.limits.header_bytes);
        Ok(Rows { parser: Parser::new(&mut blocks, self)?, blocks })
    }
}

impl Rows {
    /// Where the targets are among the columns that are read.
    pub fn targets(&self) -> &[usize] {
        &self.parser.schema.targets
    }

    /// The names of the columns that are read, if there is a header.
    pub fn column_names(&self) -> &[String] {
        &self.parser.schema.column_names
    }

    /// The rows of the next block of text, or all that are left. `None` follows the last.
    pub fn read(&mut self, takes_all: bool) -> Result<Option<(HostArray, Words)>> {
        while !self.parser.is_done {
            let most = if takes_all { usize::MAX } else { 1 };
            let (array, words) = self.parser.rows(&mut self.blocks, most)?;
            if !array.is_empty() {
                return Ok(Some((array, words)));
            }
        }
        Ok(None)
    }

    /// What has been skipped or assumed since the last call.
    pub fn take_notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.parser.schema.notices)
    }
}
