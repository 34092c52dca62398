//! Cutting text into rows and cells. `csv_core` does that; this adds padding and comments.

use std::borrow::Cow;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use nd_core::{Error, Result, bail, error};

use super::Separator;
use super::blocks::{count_breaks, past_break, split_line};
use super::cell::{Cell, is_error, is_missing, resembles_number, trimmed};
use super::decimal_marks::is_number;
use crate::text::excerpt;

/// What the cells hold. Only strings keep their padding, and only numbers have comments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    Numbers,
    Mixed,
    Strings,
}

#[derive(Clone, Default)]
pub(super) struct Row<'a> {
    pub(super) line: u64,
    /// The text from its start on.
    pub(super) start: &'a [u8],
    /// How much text follows it, and from which line.
    pub(super) end: (usize, u64),
    pub(super) cells: Vec<Cell<'a>>,
    pub(super) comment: Option<&'a [u8]>,
}

impl<'a> Row<'a> {
    /// The number of cells, without the empty ones at the end.
    pub(super) fn filled(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.text.is_empty()).map_or(0, |last| last + 1)
    }

    /// Whether it is blank or only separators. A lone `""` is how writers mark a missing value.
    pub(super) fn is_empty(&self) -> bool {
        self.cells.len() != 1 && self.filled() == 0
    }

    /// The cells that say what kind of row it is. A fault further on is found when it is parsed.
    pub(super) fn judged(&self) -> &[Cell<'a>] {
        &self.cells[..self.cells.len().min(4096)]
    }

    pub(super) fn numbers(&self) -> usize {
        self.judged().iter().filter(|cell| is_number(&cell.text)).count()
    }

    pub(super) fn is_clean(&self) -> bool {
        self.judged().iter().all(|cell| is_missing(&cell.text) || is_number(&cell.text))
    }

    pub(super) fn excerpt(&self) -> String {
        excerpt(split_line(self.start).0)
    }

    /// Puts the line, and a column counted from 0, in front of an error.
    pub(super) fn blame(&self, column: usize, error: Error) -> Error {
        error.within(format_args!("line {}, column {}", self.line, column + 1))
    }

    /// Refuses a row of another width, though it may end in further separators.
    pub(super) fn check_width(&self, width: usize) -> Result<()> {
        let fault = match self.cells.len() {
            count if count < width => "a value is missing",
            _ if self.filled() > width => "there is a value too many",
            _ => return Ok(()),
        };
        let error = error!(Format, "{fault}; the table has {width} columns");
        Err(self.blame(self.cells.len().min(width), error))
    }
}

/// A cursor over some text.
pub(super) struct Records<'a> {
    pub(super) rest: &'a [u8],
    /// The number of the line that `rest` starts.
    pub(super) line: u64,
    /// What [`Records::advance`] has read last.
    pub(super) row: Row<'a>,
    separator: Separator,
    pub(super) content: Content,
    /// Made on first use, because building its tables takes as long as many plain rows.
    reader: Option<Reader>,
    output: Vec<u8>,
}

impl<'a> Records<'a> {
    pub(super) fn new(rest: &'a [u8], line: u64, separator: Separator, content: Content) -> Self {
        Self { rest, line, row: Row::default(), separator, content, reader: None, output: vec![] }
    }

    /// Moves to the next row, if there is one. After an error, its first line is a single cell.
    pub(super) fn advance(&mut self) -> Result<bool> {
        let (start, line) = (self.rest, self.line);
        (self.row.start, self.row.line, self.row.comment) = (start, line, None);
        self.row.cells.clear();
        let outcome = self.split().map_err(|error| self.row.blame(self.row.cells.len(), error));
        if outcome.is_err() {
            (self.rest, self.line, self.reader) = (start, line, None);
            self.row.cells = vec![Cell { text: split_line(start).0.into(), is_quoted: false }];
        }
        (self.rest, self.line) = (split_line(self.rest).1, self.line + 1);
        self.row.end = (self.rest.len(), self.line);
        if self.row.cells.len() == 1 || self.separator == Separator::Spaces {
            self.row.cells.pop_if(|cell| cell.text.is_empty() && !cell.is_quoted);
        }
        outcome.map(|()| !start.is_empty())
    }

    /// Stops on the row's last line.
    fn split(&mut self) -> Result<()> {
        let trims = self.content != Content::Strings;
        let padding = if self.separator == Separator::Tab { " " } else { " \t" }.as_bytes();
        loop {
            while (trims || self.separator == Separator::Spaces)
                && self.rest.first().is_some_and(|it| padding.contains(it))
            {
                self.rest = &self.rest[1..];
            }
            let (start, is_quoted) = (self.rest, self.rest.starts_with(b"\""));
            let (mut len, written) = self.read_field(is_quoted);
            // What is outside the quotes starts here.
            let bare = if is_quoted {
                memchr::memrchr(b'"', &start[..len]).map_or(0, |at| at + 1)
            } else {
                0
            };
            let quoted = is_quoted
                .then(|| self.unquote(bare, written.saturating_sub(len - bare)))
                .transpose()?;
            if let Some(at) = memchr::memchr(b'#', &start[bare..len]).map(|at| bare + at)
                && self.is_comment(quoted.as_deref().unwrap_or(&start[..at]), &start[at..])
            {
                (len, self.row.comment) = (at, Some(split_line(&start[at..]).0));
            }
            let text = match quoted.unwrap_or(start[..len].into()) {
                _ if is_quoted && !trimmed(&start[bare..len]).is_empty() => {
                    bail!(Format, "text follows the closing quote")
                }
                Cow::Borrowed(text) if trims => trimmed(text).into(),
                text => text,
            };
            self.row.cells.push(Cell { text, is_quoted });
            self.rest = &start[len..];
            if self.row.comment.is_some() || past_break(self.rest).is_some() {
                return Ok(());
            }
            self.rest = &self.rest[1..];
        }
    }

    /// The length of the next field in the text, and in `output`.
    fn read_field(&mut self, is_quoted: bool) -> (usize, usize) {
        // CSV knows no runs of spaces and tabs, and its reader would pass over a blank line.
        if past_break(self.rest).is_some() || (self.separator == Separator::Spaces && !is_quoted) {
            return (self.rest.iter().take_while(|byte| !b" \t\n\r".contains(byte)).count(), 0);
        }
        let build = || ReaderBuilder::new().delimiter(self.separator.byte()).build();
        let (reader, mut len, mut written) = (self.reader.get_or_insert_with(build), 0, 0);
        while len < self.rest.len() {
            let (end, read, more) =
                reader.read_field(&self.rest[len..], &mut self.output[written..]);
            (len, written) = (len + read, written + more);
            match end {
                // It has read the separator or the line end too.
                ReadFieldResult::Field { .. } => return (len - 1, written),
                _ => self.output.resize(2 * written + 64, 0),
            }
        }
        (len, written)
    }

    /// What the reader made of the next `len` bytes. It forgives stray quotes, and would make 34 of
    /// `"3"4`, so quoting its output again must give that length.
    fn unquote(&mut self, len: usize, written: usize) -> Result<Cow<'a, [u8]>> {
        let text = &self.output[..written];
        let quotes = text.iter().filter(|&&byte| byte == b'"').count();
        if len != written + quotes + 2 {
            bail!(Truncated, "a quote is never closed, or not at the end of its cell");
        }
        self.line += if text.iter().any(u8::is_ascii_control) { count_breaks(text) } else { 0 };
        Ok(if quotes == 0 { self.rest[1..=written].into() } else { text.to_vec().into() })
    }

    /// A `#` starts a comment at the start of a line or after a number, unless it starts an error
    /// cell among values. `before` is what precedes it in its cell.
    fn is_comment(&self, before: &[u8], rest: &[u8]) -> bool {
        let earlier = self.row.cells.iter().rev().map(|cell| &*cell.text);
        let previous = [trimmed(before)].into_iter().chain(earlier).find(|text| !text.is_empty());
        let mut cells = rest.split(|byte| [self.separator.byte(), b'\n', b'\r'].contains(byte));
        let first = cells.next().unwrap_or_default();
        let is_among_values =
            match cells.next().filter(|_| past_break(&rest[first.len()..]).is_none()) {
                Some(next) => {
                    // `#X,Y` names columns, and words follow any `#` between spaces.
                    (self.separator != Separator::Spaces && first.len() > "#X".len())
                        || is_number(trimmed(next))
                        || resembles_number(trimmed(next))
                }
                // A line of nothing but `#` is a rule.
                None => previous.is_some() || first.iter().any(|&byte| byte != b'#'),
            };
        // The C library of Windows writes infinity as `1.#INF`.
        let is_value = (before.is_empty() || before.ends_with(b"."))
            && is_error(trimmed(first))
            && is_among_values;
        self.content == Content::Numbers
            && !is_value
            && previous.map_or(self.row.cells.is_empty(), is_number)
    }
}
