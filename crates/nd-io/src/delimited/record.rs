//! Cutting text into records, and records into cells.

use memchr::{memchr, memchr3};
use nd_core::{Error, Result, error};

use super::blocks::split_line;
use super::marks::is_number;
use super::{Separator, strings};

/// What a spreadsheet shows for a failed formula. These are cells, not comments.
const FAILED_FORMULAS: [&[u8]; 7] =
    [b"#N/A", b"#DIV/0!", b"#VALUE!", b"#REF!", b"#NUM!", b"#NAME?", b"#NULL!"];

pub(super) const EMPTY_CELL: &str = "the cell is empty; put NaN for a missing value";

#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    /// Without its quotes, but with any inner ones still doubled.
    pub(super) text: &'a [u8],
    pub(super) is_quoted: bool,
}

impl Cell<'_> {
    pub(super) fn unescaped(&self) -> String {
        let text = String::from_utf8_lossy(self.text);
        if self.is_quoted { text.replace("\"\"", "\"") } else { text.into_owned() }
    }

    /// As the name of a column.
    pub(super) fn name(&self) -> String {
        let mut name = self.unescaped().trim().to_owned();
        strings::unguard(&mut name);
        name
    }
}

/// A cursor over some text. After [`Records::advance`], its fields describe one record.
pub(super) struct Records<'a> {
    pub(super) rest: &'a [u8],
    /// The number of the line that `rest` starts.
    pub(super) next_line: u64,
    /// The line that the record starts on.
    pub(super) line: u64,
    /// The text from the start of the record on.
    pub(super) start: &'a [u8],
    pub(super) cells: Vec<Cell<'a>>,
    /// Whether empty cells followed those in `cells`.
    pub(super) has_empty_tail: bool,
    /// A comment, or a row of nothing but empty cells: what it is, and its text.
    pub(super) skipped: Option<(&'static str, &'a [u8])>,
    separator: Separator,
    /// Numbers have comments, and lose their trailing empty cells.
    holds_numbers: bool,
    loses_padding: bool,
}

impl<'a> Records<'a> {
    pub(super) fn of_numbers(text: &'a [u8], line: u64, separator: Separator) -> Self {
        Self { holds_numbers: true, ..Self::of_numbers_and_words(text, line, separator) }
    }

    pub(super) fn of_numbers_and_words(text: &'a [u8], line: u64, separator: Separator) -> Self {
        Self { loses_padding: true, ..Self::of_strings(text, line, separator) }
    }

    pub(super) fn of_strings(text: &'a [u8], line: u64, separator: Separator) -> Self {
        let (cells, skipped, holds_numbers) = (Vec::new(), None, false);
        Self {
            rest: text,
            next_line: line,
            line,
            start: text,
            cells,
            has_empty_tail: false,
            skipped,
            separator,
            holds_numbers,
            loses_padding: false,
        }
    }

    /// Moves to the next record, if there is one. A blank line is a record without cells.
    pub(super) fn advance(&mut self) -> Result<bool> {
        (self.line, self.start, self.skipped) = (self.next_line, self.rest, None);
        self.has_empty_tail = false;
        self.cells.clear();
        if self.rest.is_empty() {
            return Ok(false);
        }
        let outcome = self.split();
        self.rest = split_line(self.rest).1;
        self.next_line += 1;
        match self.cells[..] {
            [Cell { text: [], is_quoted: false }] => self.cells.clear(),
            // A lone `""` is how CSV writers tell a missing value from a blank line.
            [_, _, ..] if self.holds_numbers => {
                while self.cells.pop_if(|cell| cell.text.is_empty()).is_some() {
                    self.has_empty_tail = self.separator != Separator::Spaces;
                }
                if self.cells.is_empty()
                    && let (line, _) = split_line(self.start)
                    && !line.trim_ascii().is_empty()
                {
                    self.skipped.get_or_insert(("empty row", line));
                }
            }
            _ => {}
        }
        outcome.map(|()| true)
    }

    /// Puts this record's line, and a column counted from 0, in front of an error.
    pub(super) fn blame(&self, column: usize, error: Error) -> Error {
        error.within(format_args!("line {}, column {}", self.line, column + 1))
    }

    fn skip_padding(&mut self) {
        while let [b' ', rest @ ..] = self.rest {
            self.rest = rest;
        }
        if self.separator != Separator::Tab {
            let padding = self.rest.iter().take_while(|byte| b" \t".contains(byte)).count();
            self.rest = &self.rest[padding..];
        }
    }

    /// Stops on the record's last line.
    fn split(&mut self) -> Result<()> {
        loop {
            if self.loses_padding || self.separator == Separator::Spaces {
                self.skip_padding();
            }
            let cell = if self.rest.starts_with(b"\"") { self.quoted()? } else { self.bare() };
            let text = if self.loses_padding { trimmed(cell.text) } else { cell.text };
            self.cells.push(Cell { text, ..cell });
            if cell.is_quoted || self.separator == Separator::Spaces {
                self.skip_padding();
            }
            match self.rest {
                [] | [b'\n' | b'\r', ..] => return Ok(()),
                [b'#', ..] if self.is_comment(self.rest, text) => {
                    self.skipped = Some(("comment", split_line(self.rest).0));
                    return Ok(());
                }
                _ if self.separator == Separator::Spaces => {}
                [byte, rest @ ..] if *byte == self.separator.byte() => self.rest = rest,
                _ => {
                    let error = error!(Format, "text follows the closing quote");
                    return Err(self.blame(self.cells.len() - 1, error));
                }
            }
        }
    }

    /// A `#` starts a comment at the start of a line or after a number; elsewhere it is part of a
    /// name. `before` is what precedes it in its cell.
    fn is_comment(&self, rest: &[u8], before: &[u8]) -> bool {
        let earlier = self.cells.iter().rev().map(|cell| cell.text);
        let previous = [before].into_iter().chain(earlier).find(|text| !text.is_empty());
        self.holds_numbers
            && !FAILED_FORMULAS.iter().any(|word| rest.starts_with(word))
            && previous.is_none_or(is_number)
    }

    fn bare(&mut self) -> Cell<'a> {
        let rest = self.rest;
        let end = match self.separator {
            Separator::Spaces => rest.iter().position(|byte| b" \t\n\r".contains(byte)),
            separator => memchr3(separator.byte(), b'\n', b'\r', rest),
        };
        let cell = &rest[..end.unwrap_or(rest.len())];
        let comment =
            memchr(b'#', cell).filter(|&at| self.is_comment(&rest[at..], trimmed(&cell[..at])));
        let text;
        (text, self.rest) = rest.split_at(comment.unwrap_or(cell.len()));
        Cell { text, is_quoted: false }
    }

    fn quoted(&mut self) -> Result<Cell<'a>> {
        let inside = &self.rest[1..];
        let (mut end, mut breaks) = (0, 0);
        loop {
            match inside[end..] {
                [] => {
                    return Err(
                        self.blame(self.cells.len(), error!(Format, "a quote is never closed"))
                    );
                }
                [b'"', b'"', ..] => end += 1,
                [b'"', ..] => break,
                [b'\r', b'\n', ..] => {}
                [b'\n' | b'\r', ..] => breaks += 1,
                _ => {}
            }
            end += 1;
        }
        self.next_line += breaks;
        self.rest = &inside[end + 1..];
        Ok(Cell { text: &inside[..end], is_quoted: true })
    }
}

/// Without white space at its ends, no-break spaces included.
pub(super) fn trimmed(text: &[u8]) -> &[u8] {
    match text {
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => text,
        _ => str::from_utf8(text).map_or(text, |text| text.trim().as_bytes()),
    }
}
