//! Parsing the rows of values: pieces of each block in parallel, plain rows by a short cut.

use std::sync::{Mutex, OnceLock};

use nd_buffer::internal::{for_each_task, threads_for};
use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Order, Result, bail, error, with_type};

use super::blocks::{Blocks, past_break, split_line};
use super::findings::{Findings, first_rounded, is_wide};
use super::marks::{Marks, plain};
use super::record::{EMPTY_CELL, Records};
use super::survey::{Survey, survey};
use super::{DecimalMark, Options, Separator, Table};
use crate::text::{Fault, Number, excerpt, push};

const PIECE_BYTES: usize = 64 << 10;
const NANOSECONDS_PER_BYTE: usize = 2;

pub(super) fn read(mut blocks: Blocks, dtype: DType, options: &Options) -> Result<Table> {
    blocks.skip_lines(options.skip_lines)?;
    let line = (options.skip_lines as u64).saturating_add(1);
    // Wide rows make a survey slow, so it starts on a little of the text.
    let mut wanted = PIECE_BYTES / 4;
    let mut survey = loop {
        let text = lines_past(blocks.lines(), wanted);
        let is_all_read = text.len() == blocks.lines().len();
        if let Some(survey) = survey(text, line, is_all_read && blocks.is_at_end(), options)? {
            break survey;
        }
        options.limits.check_header(text.len() as u64)?;
        wanted = 4 * text.len();
        if is_all_read {
            blocks.extend()?;
        }
    };
    blocks.consume(survey.offset);

    let parser = Parser { survey: &survey, options };
    let (elements, findings) =
        with_type!(element, dtype, T => parser.all::<T>(blocks)?, else unreachable!("not strings"));
    survey.notices.extend(findings.marks.conclude(survey.separator)?);
    survey.notices.extend(findings.notices());
    let Survey { columns, column_names, notices, .. } = survey;
    let shape = [elements.len() / columns, columns];
    Ok(Table { array: HostArray::from_buffer(elements, shape, Order::C)?, column_names, notices })
}

/// The values so far, and the pieces that are still to be appended to them.
struct Gathered<T> {
    values: Result<Vec<T>>,
    waiting: Vec<Vec<T>>,
}

impl<T: Copy> Gathered<T> {
    fn catch_up(&mut self) {
        if let Ok(values) = &mut self.values
            && let Err(error) = self.waiting.drain(..).try_for_each(|more| push(values, &more))
        {
            self.values = Err(error);
        }
    }
}

struct Parser<'a> {
    survey: &'a Survey,
    options: &'a Options,
}

impl Parser<'_> {
    fn all<T: Number>(&self, mut blocks: Blocks) -> Result<(Buffer, Findings)> {
        let mut gathered = Gathered { values: Ok(Vec::new()), waiting: Vec::new() };
        let mut findings = Findings::starting_at(self.survey.line, Marks::default());
        loop {
            let pieces = pieces(blocks.lines());
            let results: Vec<_> = pieces.iter().map(|_| OnceLock::new()).collect();
            let threads = threads_for(blocks.lines().len() * NANOSECONDS_PER_BYTE);
            // Fresh memory is slow to touch, so one thread gathers the last block meanwhile.
            let shared = Mutex::new(&mut gathered);
            for_each_task(1 + pieces.len(), threads, |task| match task.checked_sub(1) {
                None => shared.lock().expect("one task locks it").catch_up(),
                Some(index) => {
                    let parse = || self.piece::<T>(pieces[index], 0, &findings.marks).ok();
                    results[index].get_or_init(parse);
                }
            });
            for (piece, result) in pieces.iter().zip(results) {
                let Some((more, found)) = result.into_inner().flatten() else {
                    // Only now is the piece's first line known, so its error is made again.
                    let again = self.piece::<T>(piece, findings.next_line, &findings.marks);
                    return Err(again.err().expect("parsing is deterministic"));
                };
                gathered.waiting.push(more);
                findings.merge(found);
            }
            if blocks.is_at_end() || gathered.values.is_err() {
                gathered.catch_up();
                let mut values = gathered.values?;
                values.shrink_to_fit();
                return Ok((Buffer::from_vec(values), findings));
            }
            blocks.consume(blocks.lines().len());
            blocks.extend()?;
        }
    }

    fn piece<T: Number>(
        &self,
        text: &[u8],
        line: u64,
        marks: &Marks,
    ) -> Result<(Vec<T>, Findings)> {
        let &Survey { separator, columns, .. } = self.survey;
        let mut values = Vec::<T>::with_capacity(text.len() / 4);
        let mut findings = Findings::starting_at(line, marks.clone());
        let mut records = Records::of_numbers(text, line, separator);
        while !records.rest.is_empty() {
            let (text, count) = (records.rest, values.len());
            let row = |rest: &[u8]| &text[..text.len() - rest.len()];
            // The short cut takes points as decimal.
            match (plain_row(text, separator, columns, &mut values), self.options.decimal_mark) {
                (Some(rest), mark)
                    if mark != Some(DecimalMark::Comma) || !row(rest).contains(&b'.') =>
                {
                    if mark.is_none() {
                        findings.marks.note_points(row(rest), records.next_line, separator);
                    }
                    (records.rest, records.next_line) = (rest, records.next_line + 1);
                }
                _ => {
                    values.truncate(count);
                    records.advance()?;
                    self.row(&records, &mut values, &mut findings)?;
                }
            }
        }
        findings.next_line = records.next_line;
        // A fold vectorises, where a search would not.
        let has_wide = || values.iter().fold(false, |seen, value| seen | is_wide(value.cast()));
        if self.options.dtype.is_none() && has_wide() {
            findings.rounded = first_rounded(Records::of_numbers(text, line, separator));
        }
        Ok((values, findings))
    }

    fn row<T: Number>(
        &self,
        record: &Records,
        values: &mut Vec<T>,
        findings: &mut Findings,
    ) -> Result<()> {
        if let Some((what, text)) = record.skipped {
            findings.skip(what, 1, || (record.line, excerpt(text)));
        }
        for (column, cell) in record.cells.iter().enumerate() {
            let (text, evidence) = plain(cell.text, self.options.decimal_mark);
            let value =
                T::parse(&text).map_err(|fault| self.explain(fault, cell.text, record.line));
            values.push(value.map_err(|error| record.blame(column, error))?);
            if let Some(evidence) = evidence {
                findings.marks.note(evidence, record.line, column, cell.text);
            }
        }
        check_width(record, self.survey.columns, self.survey.line)
    }

    fn explain(&self, fault: Fault, cell: &[u8], line: u64) -> nd_core::Error {
        let error = match cell {
            [] => error!(Format, "{EMPTY_CELL}"),
            _ => fault.about(cell),
        };
        if fault != Fault::NotANumber
            || line != self.survey.line
            || !self.options.columns.is_empty()
        {
            return error;
        }
        let hint = "set the header, the lines to skip or the columns to take";
        error!(Format, "{error}; if it is no data, {hint}")
    }
}

/// Refuses a record that has cells, but not as many as the first.
pub(super) fn check_width(record: &Records, columns: usize, first_line: u64) -> Result<()> {
    let (count, line) = (record.cells.len(), record.line);
    if count != 0 && count != columns {
        let column = count.min(columns) + 1;
        let fault =
            if count < columns { "a value is missing" } else { "there is a value too many" };
        bail!(Format, "line {line}, column {column}: {fault}; line {first_line} has {columns}");
    }
    Ok(())
}

/// The start of `text`, up to the first line end after `bytes`.
fn lines_past(text: &[u8], bytes: usize) -> &[u8] {
    &text[..text.len() - split_line(&text[bytes.min(text.len())..]).1.len()]
}

fn pieces(mut text: &[u8]) -> Vec<&[u8]> {
    let next =
        || text.split_off(..lines_past(text, PIECE_BYTES).len()).filter(|piece| !piece.is_empty());
    std::iter::from_fn(next).collect()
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
        values.push(value);
        left -= 1;
        text = match &text[len..] {
            [byte, rest @ ..] if *byte == separator => rest,
            rest if left == 0 => rest,
            _ => return None,
        };
    }
}
