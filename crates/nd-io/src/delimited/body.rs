//! Parsing the rows of values: pieces of each block in parallel, plain rows by a short cut.

use std::sync::{Mutex, OnceLock};

use nd_buffer::internal::{for_each_task, reserve, threads_for};
use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Element, Error, ErrorKind, Order, Result, bail, error, with_type};

use super::blocks::{Blocks, count_breaks, lines_past, past_break};
use super::cell::is_missing;
use super::decimal_marks::{check_agreement, plain};
use super::header::Schema;
use super::notices::{Kind, Notices};
use super::record::{Content, Records, Row};
use super::{DecimalMark, Options, Separator, Table, sniff};
use crate::text::{Fault, LongIntegers, Number, is_long_integer, push};

const PIECE_BYTES: usize = 64 << 10;
const NANOSECONDS_PER_BYTE: usize = 2;

pub(super) fn read(mut blocks: Blocks, options: &Options) -> Result<Table> {
    let schema = sniff::schema(&mut blocks, options)?;
    // Columns that are not read may hold anything.
    let has_words = schema.places.len() < schema.width || !options.columns.is_empty();
    let content = if has_words { Content::Mixed } else { Content::Numbers };
    let parser = Parser { schema: &schema, options, content };
    let (elements, seen) = with_type!(element, options.dtype.unwrap_or(DType::F64), T => parser.all::<T>(blocks)?,
        else unreachable!("not strings"));
    check_agreement(&seen, schema.may_group_with_points)?;
    let Schema { places, column_names, mut notices, .. } = schema;
    notices.extend(seen.sentences());
    let shape = [elements.len() / places.len(), places.len()];
    Ok(Table { array: HostArray::from_buffer(elements, shape, Order::C)?, column_names, notices })
}

/// What some whole lines hold.
#[derive(Default)]
struct Piece<T> {
    values: Vec<T>,
    long: LongIntegers,
    notices: Notices,
}

struct Parser<'a> {
    schema: &'a Schema,
    options: &'a Options,
    content: Content,
}

impl Parser<'_> {
    fn all<T: Number + Default>(&self, mut blocks: Blocks) -> Result<(Buffer, Notices)> {
        let (mut all, mut waiting) = (Piece::<T>::default(), Vec::<Vec<T>>::new());
        let (mut line, mut count, mut piece_bytes) = (self.schema.line, 0, PIECE_BYTES);
        let first = self.piece::<T>(lines_past(blocks.lines(), 0), line, false);
        let starts_with_points = first.is_ok_and(|first| self.has_points(&first.notices));
        loop {
            let (mut rest, mut pieces) = (blocks.lines(), Vec::new());
            while !rest.is_empty() {
                let text = lines_past(rest, piece_bytes);
                pieces.push((rest.len(), text, line, OnceLock::new()));
                (rest, line) = (&rest[text.len()..], line + count_breaks(text));
            }
            let threads = threads_for(blocks.lines().len() * NANOSECONDS_PER_BYTE);
            // Fresh memory is slow to touch, so one thread gathers the last block meanwhile.
            reserve(&mut all.values, waiting.iter().map(Vec::len).sum())?;
            let gathered = Mutex::new((&mut all.values, &mut waiting));
            for_each_task(1 + pieces.len(), threads, |task| {
                if let Some((_, text, line, result)) = pieces.get(task.wrapping_sub(1)) {
                    // The first piece is the one that notes what the first row says.
                    let is_known = starts_with_points && *line != self.schema.line;
                    let _ = result.set(self.piece(
                        text,
                        *line,
                        is_known || self.has_points(&all.notices),
                    ));
                } else {
                    let (values, waiting) = &mut *gathered.lock().expect("one task locks it");
                    waiting.drain(..).for_each(|more| values.extend(more));
                }
            });
            let mut left = 0;
            for (rest, _, start, result) in pieces {
                // A quoted word may span lines, and was cut. The rest is then parsed as one piece.
                let may_retry = self.content == Content::Mixed && piece_bytes == PIECE_BYTES;
                let piece: Piece<T> = match result.into_inner().expect("each task has run") {
                    Err(error) if may_retry && error.kind() == ErrorKind::Truncated => {
                        (left, line, piece_bytes) = (rest, start, usize::MAX);
                        break;
                    }
                    piece => piece?,
                };
                all.notices.merge(piece.notices);
                all.long.append(piece.long, count)?;
                count += piece.values.len();
                waiting.push(piece.values);
            }
            blocks.consume(blocks.lines().len() - left);
            match left {
                0 if blocks.is_at_end() => break,
                0 => blocks.extend()?,
                _ => blocks.read_to_end()?,
            }
        }
        if count == 0 {
            bail!(Truncated, "the text holds no rows");
        }
        waiting.iter().try_for_each(|more| push(&mut all.values, more))?;
        all.values.shrink_to_fit();
        Ok((all.long.restore(Buffer::from_vec(all.values))?, all.notices))
    }

    /// Whether points are known to be decimal, so that more of them can change no conclusion.
    fn has_points(&self, seen: &Notices) -> bool {
        self.options.decimal_mark == Some(DecimalMark::Point)
            || seen.first(Kind::Point).is_some()
            || (seen.first(Kind::PointOrThousands).is_some() && !self.schema.may_group_with_points)
    }

    fn piece<T: Number + Default>(
        &self,
        text: &[u8],
        line: u64,
        has_points: bool,
    ) -> Result<Piece<T>> {
        let Schema { separator, width, ref places, .. } = *self.schema;
        let mut records = Records::new(text, line, separator, self.content);
        // The short cut takes points as decimal, and notes nothing.
        let mut takes_any_row = has_points || memchr::memchr(b'.', text).is_none();
        let mut piece = Piece::default();
        piece.values.reserve(text.len().min(PIECE_BYTES) / 4);
        while !records.rest.is_empty() {
            let count = piece.values.len();
            if self.options.columns.is_empty()
                && let Some(row) = past_labels(records.rest, separator, width - places.len())
                && let Some(rest) = plain_row(row, separator, places.len(), &mut piece.values)
                && (takes_any_row || !row[..row.len() - rest.len()].contains(&b'.'))
            {
                (records.rest, records.line) = (rest, records.line + 1);
                continue;
            }
            piece.values.truncate(count);
            if records.advance()? && piece.notices.admit(&records.row) {
                self.row(&records.row, &mut piece)?;
                takes_any_row |= self.has_points(&piece.notices);
            }
        }
        Ok(piece)
    }

    fn row<T: Number>(&self, row: &Row, piece: &mut Piece<T>) -> Result<()> {
        for &place in self.schema.places.iter().take_while(|&&place| place < row.cells.len()) {
            let cell = &*row.cells[place].text;
            let (text, kind) = plain(cell, self.options.decimal_mark);
            let (value, kind) = match T::parse(&text) {
                Ok(value) => (value, kind),
                _ if T::DTYPE.is_float() && is_missing(cell) => {
                    (f64::NAN.cast(), Some(Kind::Missing))
                }
                Err(fault) => return Err(row.blame(place, self.explain(fault, cell, row.line))),
            };
            if self.options.dtype.is_none() {
                let blame = |error| row.blame(place, error);
                piece.long.note(piece.values.len(), &text, value.cast(), blame)?;
            }
            push(&mut piece.values, &[value])?;
            kind.into_iter().for_each(|kind| piece.notices.note(kind, row.line, place, cell));
        }
        row.check_width(self.schema.width)
    }

    fn explain(&self, fault: Fault, cell: &[u8], line: u64) -> Error {
        let is_first = line == self.schema.line && self.options.columns.is_empty();
        let hint = "if it is no data, set the header, the lines to skip or the columns to take";
        match fault {
            _ if is_missing(cell) => error!(Value, "a missing value needs a float; set the dtype"),
            Fault::NotANumber if is_first => error!(Format, "{}; {hint}", fault.about(cell)),
            _ => fault.about(cell),
        }
    }
}

/// What follows `count` row labels, unless those need the CSV reader.
#[inline]
fn past_labels(mut text: &[u8], separator: Separator, count: usize) -> Option<&[u8]> {
    for _ in 0..count {
        let len = memchr::memchr3(separator.byte(), b'\n', b'\r', text)?;
        let ([b'"', inner @ .., b'"'] | inner) = &text[..len];
        let is_plain = len > 0 && !inner.iter().any(|byte| b"\"\t".contains(byte));
        text = text[len..].strip_prefix(&[separator.byte()]).filter(|_| is_plain)?;
    }
    Some(text)
}

/// Takes a line of `columns` bare numbers in one pass, and returns what follows it. Declines any
/// other line, perhaps after pushing some values.
#[inline]
fn plain_row<'a, T: Number>(
    mut text: &'a [u8],
    separator: Separator,
    columns: usize,
    values: &mut Vec<T>,
) -> Option<&'a [u8]> {
    let (separator, mut left) = (separator.byte(), columns);
    loop {
        while let [b' ', rest @ ..] = text {
            text = rest;
        }
        if left == 0 {
            return past_break(text);
        }
        let (value, len) = T::prefix(text)?;
        if T::DTYPE == DType::F64 && is_long_integer(&text[..len]) {
            return None;
        }
        values.push(value);
        left -= 1;
        text = match &text[len..] {
            [byte, rest @ ..] if *byte == separator => rest,
            rest if left == 0 => rest,
            _ => return None,
        };
    }
}
