//! The input as blocks of whole lines.

use std::io::Read;

use memchr::{memchr_iter, memchr2, memchr2_iter};
use nd_core::{Result, bail};

pub(crate) const BLOCK_BYTES: usize = 2 << 20;

pub(crate) type Blocks<'a> = BlocksOf<dyn Read + 'a>;

pub(crate) struct BlocksOf<R: ?Sized> {
    text: Vec<u8>,
    /// How much of `text` is whole lines.
    whole: usize,
    is_at_end: bool,
    block_bytes: usize,
    line_limit: usize,
    input: R,
}

impl<R: Read> BlocksOf<R> {
    pub(crate) fn new(input: R, block_bytes: usize, line_limit: usize) -> Self {
        Self { input, text: Vec::new(), whole: 0, is_at_end: false, block_bytes, line_limit }
    }
}

impl Blocks<'_> {
    /// The whole lines that have been read and not yet consumed.
    pub(crate) fn lines(&self) -> &[u8] {
        &self.text[..self.whole]
    }

    pub(crate) fn is_at_end(&self) -> bool {
        self.is_at_end
    }

    pub(crate) fn consume(&mut self, bytes: usize) {
        self.text.drain(..bytes);
        self.whole -= bytes;
    }

    /// Reads at least one more line, unless the input ends. What is held doubles, so that
    /// looking at all of it after each call stays linear.
    pub(crate) fn extend(&mut self) -> Result<()> {
        while !self.is_at_end {
            let (start, wanted) = (self.text.len(), self.text.len().max(self.block_bytes));
            let read = Read::take(&mut self.input, wanted as u64).read_to_end(&mut self.text)?;
            self.is_at_end = read < wanted;
            // A final CR may be the start of a longer line end, so it waits for the next block.
            let from = start.saturating_sub(2).max(self.whole);
            let fresh = &self.text[from..];
            let mut breaks = memchr2_iter(b'\n', b'\r', &fresh[..fresh.len().saturating_sub(1)]);
            match breaks.rfind(|&at| ends_line(&fresh[at..]) && fresh[at..] != *b"\r\r") {
                _ if self.is_at_end => self.whole = self.text.len(),
                Some(last) => {
                    self.whole = from + last + 1;
                    break;
                }
                None if self.text.len() - self.whole > self.line_limit => {
                    bail!(Limit, "a line is longer than the limit of {} bytes", self.line_limit)
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Drops the first `count` lines, and leaves some text ready if there is more. Returns the number
    /// of the next line.
    pub(super) fn skip_lines(&mut self, mut count: usize) -> Result<u64> {
        let next_line = (count as u64).saturating_add(1);
        loop {
            self.extend()?;
            let mut rest = self.lines();
            while count > 0 && !rest.is_empty() {
                (rest, count) = (split_line(rest).1, count - 1);
            }
            self.consume(self.whole - rest.len());
            if count == 0 || self.is_at_end {
                return Ok(next_line);
            }
        }
    }

    pub(super) fn read_to_end(&mut self) -> Result<()> {
        while !self.is_at_end {
            self.extend()?;
        }
        Ok(())
    }
}

/// The start of `text`, up to the first line end after `bytes`.
pub(super) fn lines_past(text: &[u8], bytes: usize) -> &[u8] {
    &text[..text.len() - split_line(&text[bytes.min(text.len())..]).1.len()]
}

pub(super) fn count_breaks(text: &[u8]) -> u64 {
    let lone_returns = memchr_iter(b'\r', text).filter(|&at| ends_line(&text[at..]));
    (memchr_iter(b'\n', text).count() + lone_returns.count()) as u64
}

/// Whether the CR or LF that starts `text` is the last byte of its line end.
fn ends_line(text: &[u8]) -> bool {
    past_break(text).is_some_and(|rest| rest.len() + 1 == text.len())
}

/// The first line without its end, and what follows that.
pub(crate) fn split_line(text: &[u8]) -> (&[u8], &[u8]) {
    let (line, rest) = text.split_at(memchr2(b'\n', b'\r', text).unwrap_or(text.len()));
    (line, past_break(rest).expect("a line ends there"))
}

/// What follows the end of a line, if `text` starts at one.
#[inline]
pub(super) fn past_break(text: &[u8]) -> Option<&[u8]> {
    match text {
        // Python's `csv.writer` ends its lines so on Windows, unless the file has `newline=""`.
        [b'\r', b'\r', b'\n', rest @ ..] => Some(rest),
        [b'\r', b'\n', rest @ ..] | [b'\n' | b'\r', rest @ ..] | rest @ [] => Some(rest),
        _ => None,
    }
}
