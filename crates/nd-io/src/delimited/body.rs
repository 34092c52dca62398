//! Parsing the rows of values: pieces of each block in parallel, plain rows by a short cut.

use std::sync::{Mutex, OnceLock};

use nd_buffer::internal::{for_each_task, reserve, threads_for};
use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Element, Error, ErrorKind, Order, Result, bail, error, with_type};

use super::blocks::{Blocks, count_breaks, lines_past};
use super::cell::{Cell, is_missing};
use super::decimal_marks::{check_agreement, plain};
use super::header::Schema;
use super::notices::{Kind, Notices};
use super::plain_rows::{past_labels, plain_row};
use super::record::{Content, Records, Row};
use super::{DecimalMark, EmptyRows, Options, sniff};
use crate::text::{Fault, LongIntegers, Number, push};

const PIECE_BYTES: usize = 64 << 10;
const NANOSECONDS_PER_BYTE: usize = 2;

/// The words among some values, each with its row-major index. They stand there as 0.
pub(super) type Words = Vec<(usize, String)>;

/// What some whole lines hold.
#[derive(Default)]
struct Piece<T> {
    values: Vec<T>,
    words: Words,
    long: LongIntegers,
    notices: Notices,
    /// The first empty row that may be one of missing values, and how many values precede it.
    blank: Option<(u64, usize)>,
}

pub(super) struct Parser {
    pub(super) schema: Schema,
    pub(super) is_done: bool,
    options: Options,
    content: Content,
    /// The line that comes next.
    line: u64,
    piece_bytes: usize,
    has_rows: bool,
    seen: Notices,
    /// The line of such an empty row. It is an error once a value follows.
    blank: Option<u64>,
}

impl Parser {
    /// Reads what precedes the values.
    pub(super) fn new(blocks: &mut Blocks, options: Options) -> Result<Self> {
        let schema = sniff::schema(blocks, &options)?;
        // Labels, and columns that are not read, may hold anything.
        let has_words = schema.places.len() < schema.width || options.chosen().next().is_some();
        let content = if has_words { Content::Mixed } else { Content::Numbers };
        let (line, piece_bytes, seen) = (schema.line, PIECE_BYTES, Notices::default());
        let (is_done, has_rows, blank) = (false, false, None);
        Ok(Self { schema, is_done, options, content, line, piece_bytes, has_rows, seen, blank })
    }

    /// The rows of so many blocks of text, or of all that are left.
    pub(super) fn rows(&mut self, blocks: &mut Blocks, most: usize) -> Result<(HostArray, Words)> {
        let (elements, words) = with_type!(element, self.options.dtype.unwrap_or(DType::F64),
            T => self.values::<T>(blocks, most)?, else bail!(DType, "strings are not read in blocks"));
        self.has_rows |= !elements.is_empty();
        if self.is_done {
            if !self.has_rows {
                bail!(Truncated, "the text holds no rows");
            }
            check_agreement(&self.seen, self.schema.may_group_with_points)?;
            self.schema.notices.extend(self.seen.sentences());
        }
        let columns = self.schema.places.len();
        let shape = [elements.len() / columns, columns];
        Ok((HostArray::from_buffer(elements, shape, Order::C)?, words))
    }

    fn values<T: Number + Default>(
        &mut self,
        blocks: &mut Blocks,
        most: usize,
    ) -> Result<(Buffer, Words)> {
        let (mut all, mut waiting) = (Piece::<T>::default(), Vec::<Vec<T>>::new());
        let (first_line, mut count) = (self.line, 0);
        let first = self.piece::<T>(lines_past(blocks.lines(), 0), first_line, false);
        let starts_with_points = first.is_ok_and(|first| self.has_points(&first.notices));
        for _ in 0..most {
            let (mut rest, mut pieces) = (blocks.lines(), Vec::new());
            while !rest.is_empty() {
                let text = lines_past(rest, self.piece_bytes);
                pieces.push((rest.len(), text, self.line, OnceLock::new()));
                (rest, self.line) = (&rest[text.len()..], self.line + count_breaks(text));
            }
            let threads = threads_for(blocks.lines().len() * NANOSECONDS_PER_BYTE);
            // Fresh memory is slow to touch, so one thread gathers the last block meanwhile.
            reserve(&mut all.values, waiting.iter().map(Vec::len).sum())?;
            let gathered = Mutex::new((&mut all.values, &mut waiting));
            for_each_task(1 + pieces.len(), threads, |task| {
                if let Some((_, text, line, result)) = pieces.get(task.wrapping_sub(1)) {
                    // The first piece is the one that notes what the first row says.
                    let is_known = starts_with_points && *line != first_line;
                    let has_points = is_known || self.has_points(&self.seen);
                    let _ = result.set(self.piece(text, *line, has_points));
                } else {
                    let (values, waiting) = &mut *gathered.lock().expect("one task locks it");
                    waiting.drain(..).for_each(|more| values.extend(more));
                }
            });
            let mut left = 0;
            for (rest, _, start, result) in pieces {
                // A quoted word may span lines, and was cut. The rest is then parsed as one piece.
                let may_retry = self.content == Content::Mixed && self.piece_bytes == PIECE_BYTES;
                let piece: Piece<T> = match result.into_inner().expect("each task has run") {
                    Err(error) if may_retry && error.kind() == ErrorKind::Truncated => {
                        (left, self.line, self.piece_bytes) = (rest, start, usize::MAX);
                        break;
                    }
                    piece => piece?,
                };
                let earlier = self.blank.map(|line| (line, 0));
                if let Some((line, preceding)) = earlier.or(piece.blank) {
                    if preceding < piece.values.len() {
                        return Err(ambiguous_empty_row(line));
                    }
                    self.blank = Some(line);
                }
                self.seen.merge(piece.notices);
                all.long.append(piece.long, count)?;
                all.words.extend(piece.words.into_iter().map(|(at, word)| (count + at, word)));
                count += piece.values.len();
                waiting.push(piece.values);
            }
            blocks.consume(blocks.lines().len() - left);
            self.is_done = left == 0 && blocks.is_at_end();
            match left {
                _ if self.is_done => break,
                0 => blocks.extend()?,
                _ => blocks.read_to_end()?,
            }
        }
        waiting.iter().try_for_each(|more| push(&mut all.values, more))?;
        all.values.shrink_to_fit();
        Ok((all.long.restore(Buffer::from_vec(all.values))?, all.words))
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
        let Schema { separator, width, ref places, .. } = self.schema;
        let mut records = Records::new(text, line, separator, self.content);
        // The short cut takes points as decimal, and notes nothing.
        let mut takes_any_row = has_points || memchr::memchr(b'.', text).is_none();
        let takes_all = self.options.columns.is_empty() && places.is_sorted();
        let mut piece = Piece::default();
        piece.values.reserve(text.len().min(PIECE_BYTES) / 4);
        while !records.rest.is_empty() {
            let count = piece.values.len();
            if takes_all
                && let Some(row) = past_labels(records.rest, separator, width - places.len())
                && let Some(rest) = plain_row(row, separator, places.len(), &mut piece.values)
                && (takes_any_row || !row[..row.len() - rest.len()].contains(&b'.'))
            {
                (records.rest, records.line) = (rest, records.line + 1);
                continue;
            }
            piece.values.truncate(count);
            records.advance()?;
            let row = &mut records.row;
            match self.options.empty_rows {
                _ if !self.schema.may_be_missing(row) => {}
                Some(EmptyRows::Skip) => {}
                Some(EmptyRows::Missing) => {
                    row.cells.resize(width, Cell { text: b"".into(), is_quoted: false });
                    self.row(row, &mut piece)?;
                    continue;
                }
                // Only a float can be missing, and a row without a label is no example.
                None if !T::DTYPE.is_float() || !self.schema.targets.is_empty() => {}
                None => _ = piece.blank.get_or_insert((row.line, count)),
            }
            if piece.notices.admit(row) {
                self.row(row, &mut piece)?;
                takes_any_row |= self.has_points(&piece.notices);
            }
        }
        Ok(piece)
    }

    fn row<T: Number + Default>(&self, row: &Row, piece: &mut Piece<T>) -> Result<()> {
        let places = self.schema.places.iter().take_while(|&&place| place < row.cells.len());
        for (column, &place) in places.enumerate() {
            let cell = &*row.cells[place].text;
            let (text, kind) = plain(cell, self.options.decimal_mark);
            let (value, kind) = match T::parse(&text) {
                Ok(value) => (value, kind),
                // A class may be called `None`, so only an empty cell is missing here.
                Err(Fault::NotANumber) if self.schema.targets.contains(&column) => {
                    if cell.is_empty() {
                        return Err(row.blame(place, error!(Value, "the label is missing")));
                    }
                    piece.words.push((piece.values.len(), row.cells[place].name()));
                    push(&mut piece.values, &[T::default()])?;
                    continue;
                }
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

/// A spreadsheet's gap and pandas' row of NaN are the same text, and a wrong guess shifts all later rows.
fn ambiguous_empty_row(line: u64) -> Error {
    let advice = "set the empty rows to skip or missing";
    error!(Format, "line {line}: the empty row may be a gap or missing values; {advice}")
}
