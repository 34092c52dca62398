//! Text with a word and its values on each line.

use std::io::Read;
use std::iter;
use std::sync::Mutex;

use nd_buffer::internal::{for_each_task, threads_for};
use nd_core::{Error, Result, bail, error};

use super::rows::{Counts, Rows};
use super::{HostWordVectors, decimal, spelling};
use crate::delimited::blocks::{BLOCK_BYTES, Blocks, BlocksOf, split_line};
use crate::source::Source;
use crate::text::{Number, decoded, excerpt};

/// How many values a thread takes at a time.
const TASK_VALUES: usize = 4096;
const NANOSECONDS_PER_VALUE: usize = 5;
/// Enough lines to tell a header, and marks from the words `E` and `L`.
const SAMPLE_LINES: usize = 3;

/// What the first lines show.
pub(super) struct Outline {
    pub(super) header: Option<Counts>,
    /// Each line starts with `L` for a label or `E` for a word, as those of `ParagraphVectors` do.
    is_marked: bool,
    pub(super) size: usize,
}

impl Outline {
    pub(super) fn of(text: &[u8]) -> Option<Self> {
        let sample = Vec::from_iter(lines(text, &mut 0).take(SAMPLE_LINES).map(|(_, line)| line));
        let width = cells(sample.first()?).count();
        // A row of integers that another follows is no header, unless it gives their length.
        let next = sample.get(1).filter(|line| cells(line).count() == width);
        let has_twin = next.is_some_and(|line| Counts::parse(line).is_some());
        let is_header = |counts: &Counts| !has_twin || counts.size == width - 1;
        let header = Counts::parse(sample[0]).filter(is_header);
        let is_marked = sample.iter().all(|line| matches!(first_cell(line).0, b"E" | b"L"))
            && (sample.len() == SAMPLE_LINES
                || sample.iter().any(|line| cells(line).skip(1).take(1).any(|it| !is_number(it))));
        let size = header.map_or(width - 1 - usize::from(is_marked), |header| header.size);
        Some(Self { header, is_marked, size })
    }

    /// A line's mark if there are marks, its word, and its values.
    pub(super) fn split<'a>(&self, line: &'a [u8]) -> [&'a [u8]; 3] {
        let (mark, rest) = if self.is_marked { first_cell(line) } else { (&b"E"[..], line) };
        let mut values = first_cell(rest).1;
        // Some of GloVe's words have spaces, as in `. . .`.
        if !is_number(first_cell(values).0) {
            for _ in self.size..cells(values).count() {
                values = first_cell(values).1;
            }
        }
        [mark, past_blanks(&rest[..rest.len() - values.len()]), values]
    }
}

fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

pub(super) fn is_number(cell: &[u8]) -> bool {
    f64::parse(cell).is_ok()
}

pub(super) fn cells(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(is_blank).filter(|cell| !cell.is_empty())
}

#[inline]
fn past_blanks(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t', rest @ ..] = text {
        text = rest;
    }
    text
}

/// The first cell, and what follows it.
fn first_cell(line: &[u8]) -> (&[u8], &[u8]) {
    let line = past_blanks(line);
    line.split_at(line.iter().position(is_blank).unwrap_or(line.len()))
}

/// The lines that are not blank, each with its number. `passed` counts all lines.
pub(super) fn lines<'a>(
    mut text: &'a [u8],
    passed: &mut u64,
) -> impl Iterator<Item = (u64, &'a [u8])> {
    let all = iter::from_fn(move || {
        let (line, rest) = (!text.is_empty()).then(|| split_line(text))?;
        (text, *passed) = (rest, *passed + 1);
        Some((*passed, line))
    });
    all.filter(|(_, line)| !past_blanks(line).is_empty())
}

/// Calls `read` with the input as blocks of lines, of which the first holds enough for an outline.
pub(super) fn with_blocks<T>(
    source: &mut Source,
    read: impl FnOnce(&mut Blocks) -> Result<T>,
) -> Result<T> {
    let line_limit = source.limits().header_bytes;
    let mut input = decoded(source);
    let blocks: &mut Blocks =
        &mut BlocksOf::new(&mut input as &mut dyn Read, BLOCK_BYTES, line_limit);
    while !blocks.is_at_end() && lines(blocks.lines(), &mut 0).nth(SAMPLE_LINES - 1).is_none() {
        blocks.extend()?;
    }
    read(blocks)
}

/// Calls `visit` with the numbered lines of each block in turn.
pub(super) fn for_each_block(
    blocks: &mut Blocks,
    mut visit: impl FnMut(&[(u64, &[u8])]) -> Result<()>,
) -> Result<()> {
    let mut passed = 0;
    loop {
        visit(&Vec::from_iter(lines(blocks.lines(), &mut passed)))?;
        if blocks.is_at_end() {
            return Ok(());
        }
        blocks.consume(blocks.lines().len());
        blocks.extend()?;
    }
}

pub(super) fn on_line(error: Error, number: u64) -> Error {
    error.within(format_args!("line {number}"))
}

pub(super) fn read(source: &mut Source) -> Result<HostWordVectors> {
    // A value takes a blank and a digit at the least.
    let most_values = source.present().map(|bytes| bytes / 2);
    with_blocks(source, |blocks| {
        let Some(outline) = Outline::of(blocks.lines()) else {
            bail!(Truncated, "the text holds no words");
        };
        let mut rows = Rows::new(outline.size, outline.header, most_values)
            .map_err(|error| on_line(error, 1))?;
        let (mut header_lines, mut labels) = (usize::from(outline.header.is_some()), 0);
        let mut spaced = None;
        for_each_block(blocks, |lines| {
            let lines = &lines[std::mem::take(&mut header_lines)..];
            for &(number, line) in lines {
                let [mark, word, values] = outline.split(line);
                // No memory is taken for values that the line is too short to hold.
                if values.len() / 2 < outline.size {
                    return Err(on_line(miscount(word, values, outline.size), number));
                } else if !matches!(mark, b"E" | b"L") {
                    bail!(Format, "line {number}: it starts with {}, not E or L", excerpt(mark));
                }
                labels += usize::from(mark == b"L");
                if word.iter().any(is_blank) {
                    spaced.get_or_insert_with(|| (number, excerpt(word)));
                }
                rows.push_word(&spelling::decode(word))?;
            }
            parse_block(&outline, lines, rows.new_values()?)
        })?;
        let mut read = rows.finish(labels)?;
        read.notices.extend(spaced.map(|(number, word)| {
            format!("line {number}: took {word} for one word, as on any line with text before its values")
        }));
        Ok(read)
    })
}

/// Parses the values of these lines on several threads.
fn parse_block(outline: &Outline, lines: &[(u64, &[u8])], values: &mut [f32]) -> Result<()> {
    let (size, threads) = (outline.size, threads_for(values.len() * NANOSECONDS_PER_VALUE));
    let task_lines = TASK_VALUES.div_ceil(size);
    let tasks = lines.chunks(task_lines).zip(values.chunks_mut(task_lines * size));
    let tasks = Vec::from_iter(tasks.map(|(lines, values)| Mutex::new((lines, values, Ok(())))));
    for_each_task(tasks.len(), threads, |task| {
        let (lines, values, outcome) = &mut *tasks[task].lock().expect("one task locks it");
        *outcome =
            lines.iter().zip(values.chunks_mut(size)).try_for_each(|(&(number, line), row)| {
                let [_, word, text] = outline.split(line);
                parse_row(word, text, row).map_err(|error| on_line(error, number))
            });
    });
    tasks.into_iter().try_for_each(|task| task.into_inner().expect("no task has panicked").2)
}

fn parse_row(word: &[u8], text: &[u8], row: &mut [f32]) -> Result<()> {
    let (mut rest, size) = (text, row.len());
    for value in row {
        rest = past_blanks(rest);
        (*value, rest) = match decimal::prefix(rest) {
            Some((value, len)) if rest.get(len).is_none_or(is_blank) => (value, &rest[len..]),
            _ if rest.is_empty() => return Err(miscount(word, text, size)),
            _ => any_value(rest)?,
        };
    }
    if past_blanks(rest).is_empty() { Ok(()) } else { Err(miscount(word, text, size)) }
}

/// The number in the first cell, however it is spelled, and what follows it.
fn any_value(text: &[u8]) -> Result<(f32, &[u8])> {
    if let Some((value, len)) = f32::prefix(text).filter(|it| text.get(it.1).is_none_or(is_blank)) {
        return Ok((value, &text[len..]));
    }
    let (cell, rest) = first_cell(text);
    Ok((f32::parse(cell).map_err(|fault| fault.about(cell))?, rest))
}

fn miscount(word: &[u8], values: &[u8], size: usize) -> Error {
    let (word, count) = (excerpt(word), cells(values).count());
    error!(Format, "the vector of {word} has the length {count}, not {size}")
}
