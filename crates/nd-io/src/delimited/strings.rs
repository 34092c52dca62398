//! Tables of strings.

use std::io::Write;

use nd_buffer::{Buffer, HostArray};
use nd_core::{Order, Result, bail, error};

use super::blocks::Blocks;
use super::body::check_width;
use super::record::Records;
use super::{Options, Separator, Table};
use crate::text::excerpt;

pub(super) fn read(mut blocks: Blocks, options: &Options) -> Result<Table> {
    blocks.skip_lines(options.skip_lines)?;
    // A quoted cell may span any lines, so the text is not cut into blocks.
    while !blocks.is_at_end() {
        blocks.extend()?;
    }
    let (text, line) = (blocks.lines(), (options.skip_lines as u64).saturating_add(1));
    let separator = options.separator.map_or_else(|| only_separator(text, line), Ok)?;
    let mut records = Records::of_strings(text, line, separator);
    let (mut strings, mut first, mut notices) = (Vec::new(), None, Vec::new());
    while records.advance()? {
        if !records.cells.is_empty() {
            let (columns, line) = *first.get_or_insert((records.cells.len(), records.line));
            check_width(&records, columns, line)?;
        }
        for (column, cell) in records.cells.iter().enumerate() {
            if str::from_utf8(cell.text).is_err() {
                return Err(records.blame(column, error!(Format, "the cell is not UTF-8")));
            }
            let mut string = cell.unescaped();
            if unguard(&mut string) && notices.is_empty() {
                notices.push(format!(
                    "line {}: removed the apostrophe that keeps {} and the like from being formulas",
                    records.line,
                    excerpt(cell.text)
                ));
            }
            strings.push(string);
        }
    }
    let (columns, _) = first.ok_or_else(|| error!(Truncated, "the text holds no rows"))?;
    let names = if options.header == Some(true) { columns } else { 0 };
    let column_names = strings.drain(..names).collect();
    let shape = [strings.len() / columns, columns];
    let array = HostArray::from_buffer(Buffer::from_strings(strings), shape, Order::C)?;
    Ok(Table { array, column_names, notices })
}

/// The one separator that parts the first row. Spaces are never assumed, since words have them.
fn only_separator(text: &[u8], line: u64) -> Result<Separator> {
    let parts_the_row = |&separator: &Separator| {
        let mut records = Records::of_strings(text.trim_ascii_start(), line, separator);
        records.advance().is_ok() && records.cells.len() > 1
    };
    let candidates = [Separator::Comma, Separator::Semicolon, Separator::Tab, Separator::Pipe];
    match candidates.into_iter().filter(parts_the_row).collect::<Vec<_>>()[..] {
        [] => Ok(Separator::Comma),
        [only] => Ok(only),
        ref several => {
            bail!(Format, "the first row can be parted at any of {several:?}; set the separator")
        }
    }
}

/// Whether `string`, behind any apostrophes, starts as a spreadsheet's formula does. Counting
/// those that have an apostrophe already is what lets reading undo the guard.
fn needs_guard(string: &str) -> bool {
    string.trim_start_matches('\'').trim_start().starts_with(['=', '+', '-', '@'])
}

/// Takes off the apostrophe that [`write`] puts before a formula, and says whether there was one.
pub(super) fn unguard(string: &mut String) -> bool {
    string.starts_with('\'') && needs_guard(string) && string.remove(0) == '\''
}

/// Quotes every string. A spreadsheet runs a formula even within quotes, but not behind an
/// apostrophe.
pub(super) fn write(
    out: &mut dyn Write,
    array: &HostArray,
    after: impl Fn(usize) -> [u8; 1],
) -> Result<()> {
    for (index, string) in array.strings()?.enumerate() {
        let guard = if needs_guard(string) { "'" } else { "" };
        write!(out, "\"{guard}{}\"", string.replace('"', "\"\""))?;
        out.write_all(&after(index))?;
    }
    Ok(())
}
