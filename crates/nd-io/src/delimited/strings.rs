//! Tables of strings.

use std::io::Write;

use nd_buffer::{Buffer, HostArray};
use nd_core::{Order, Result, bail, error};

use super::blocks::Blocks;
use super::record::{Content, Records, Row};
use super::{EmptyRows, Options, Separator, Table, sniff};
use crate::text::excerpt;

pub(super) fn read(blocks: &mut Blocks, options: &Options) -> Result<Table> {
    let schema =
        (!options.columns.is_empty()).then(|| sniff::schema(blocks, options)).transpose()?;
    let line =
        schema.as_ref().map_or_else(|| blocks.skip_lines(options.skip_lines), |it| Ok(it.line))?;
    // A quoted cell may span any lines, so the text is not cut into blocks.
    blocks.read_to_end()?;
    let separator = schema.as_ref().map(|schema| schema.separator).or(options.separator);
    let separator = separator.map_or_else(|| only_separator(blocks.lines(), line), Ok)?;
    let mut records = Records::new(blocks.lines(), line, separator, Content::Strings);
    let (mut width, mut places, mut notices, chosen_names) =
        schema.map(|it| (it.width, it.places, it.notices, it.column_names)).unwrap_or_default();
    let (mut strings, mut guard) = (Vec::new(), None);
    while records.advance()? {
        let row @ Row { cells, line, .. } = &records.row;
        match cells.len() {
            0 if width == 1 && options.empty_rows == Some(EmptyRows::Missing) => {
                strings.extend(places.iter().map(|_| String::new()));
                continue;
            }
            0 => continue,
            _ if row.is_empty() && options.empty_rows == Some(EmptyRows::Skip) => continue,
            count if width == 0 => (width, places) = (count, (0..count).collect()),
            _ => row.check_width(width)?,
        }
        for &place in &places {
            let not_text = |_| row.blame(place, error!(Format, "the cell is not UTF-8"));
            let mut string = String::from_utf8(cells[place].text.to_vec()).map_err(not_text)?;
            if unguard(&mut string) && guard.is_none() {
                let text = excerpt(&cells[place].text);
                guard = Some(format!(
                    "line {line}: removed the apostrophe that keeps {text} and the like from being formulas"
                ));
            }
            strings.push(string);
        }
    }
    if strings.is_empty() {
        bail!(Truncated, "the text holds no rows");
    }
    notices.extend(guard);
    let names = if options.header == Some(true) && options.columns.is_empty() { width } else { 0 };
    let column_names = strings.drain(..names).chain(chosen_names).collect();
    let shape = [strings.len() / places.len(), places.len()];
    let array = HostArray::from_buffer(Buffer::from_strings(strings), shape, Order::C)?;
    Ok(Table { array, column_names, notices })
}

/// The one separator that parts the first row. Spaces are never assumed, since words have them.
fn only_separator(text: &[u8], line: u64) -> Result<Separator> {
    let parts_the_row = |&separator: &Separator| {
        let mut records = Records::new(text.trim_ascii_start(), line, separator, Content::Strings);
        records.advance().is_ok() && records.row.cells.len() > 1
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

/// Takes off the apostrophe that [`quoted`] puts before a formula, and says whether there was one.
pub(super) fn unguard(string: &mut String) -> bool {
    string.starts_with('\'') && needs_guard(string) && string.remove(0) == '\''
}

/// A string as a cell. A spreadsheet runs a formula even within quotes, but not behind an apostrophe.
pub fn quoted(string: &str) -> String {
    let guard = if needs_guard(string) { "'" } else { "" };
    format!("\"{guard}{}\"", string.replace('"', "\"\""))
}

pub(super) fn write(
    out: &mut dyn Write,
    array: &HostArray,
    after: impl Fn(usize) -> [u8; 1],
) -> Result<()> {
    for (index, string) in array.strings()?.enumerate() {
        out.write_all(quoted(string).as_bytes())?;
        out.write_all(&after(index))?;
    }
    Ok(())
}
