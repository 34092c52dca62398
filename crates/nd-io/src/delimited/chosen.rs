//! Reading some columns by name: they are copied to a narrower text, which is then parsed.

use nd_buffer::internal::reserve;
use nd_core::{DType, Result, bail, error};

use super::blocks::{Blocks, split_line};
use super::body::check_width;
use super::findings::Findings;
use super::marks::Marks;
use super::record::{Cell, EMPTY_CELL, Records};
use super::survey::{SAMPLE_ROWS, SEPARATORS};
use super::{Options, Separator, Table};
use crate::text::excerpt;

pub(super) fn read(mut blocks: Blocks, options: &Options) -> Result<Table> {
    if options.header == Some(false) {
        bail!(Value, "columns are found by their names, so there must be a header");
    }
    blocks.skip_lines(options.skip_lines)?;
    // A quoted cell may span any lines, so the text is not cut into blocks.
    while !blocks.is_at_end() {
        blocks.extend()?;
    }
    let first_line = (options.skip_lines as u64).saturating_add(1);
    let (separator, records) = header(blocks.lines(), first_line, options)?;
    let header_line = records.line;
    let (narrow, findings) = narrowed(records, separator, options)?;

    let rest = options.clone().separator(separator).header(false).skip_lines(0);
    let mut table = (rest.parse(Blocks::new(&mut &narrow[..], usize::MAX)))
        .map_err(|error| error.within(format_args!("among the columns {:?}", options.columns)))?;
    if header_line > first_line {
        table.notices.insert(0, format!("line {header_line}: skipped all above this header"));
    }
    table.notices.extend(findings.notices());
    table.column_names.clone_from(&options.columns);
    Ok(table)
}

fn wants_numbers(options: &Options) -> bool {
    options.dtype != Some(DType::Utf8)
}

/// The chosen cells of the rows below the header, which `records` is on. Each row keeps its line,
/// so that messages point into the file.
fn narrowed(
    mut records: Records,
    separator: Separator,
    options: &Options,
) -> Result<(Vec<u8>, Findings)> {
    let places = places(&records, &options.columns)?;
    let is_empty = |cell: &Cell| wants_numbers(options) && cell.text.is_empty();
    let (width, header_line) = (records.cells.len(), records.line);
    let named = width - records.cells.iter().rev().take_while(|cell| is_empty(cell)).count();

    let (mut narrow, mut line) = (Vec::new(), 1);
    let mut findings = Findings::starting_at(line, Marks::default());
    while records.advance()? {
        if records.cells.iter().all(is_empty) {
            let text = split_line(records.start).0;
            if !text.trim_ascii().is_empty() {
                findings.skip("empty row", 1, || (records.line, excerpt(text)));
            }
            continue;
        }
        // The header and each row may end in separators.
        if !records.cells.get(named..).is_some_and(|tail| tail.iter().all(is_empty)) {
            check_width(&records, width, header_line)?;
        }
        let gap = records.line.saturating_sub(line) as usize;
        reserve(&mut narrow, gap)?;
        narrow.extend(std::iter::repeat_n(b'\n', gap));
        line = records.line;
        for &place in &places {
            let Some(&cell) = records.cells.get(place).filter(|cell| !is_empty(cell)) else {
                return Err(records.blame(place, error!(Format, "{EMPTY_CELL}")));
            };
            line += cell.text.iter().filter(|&&byte| byte == b'\n').count() as u64;
            reserve(&mut narrow, 2 * cell.text.len() + 3)?;
            push_quoted(&mut narrow, cell);
            narrow.push(separator.byte());
        }
        narrow.pop();
    }
    Ok((narrow, findings))
}

/// The first record that has all the names, and the separator under which it does.
fn header<'a>(text: &'a [u8], line: u64, options: &Options) -> Result<(Separator, Records<'a>)> {
    let wanted = &options.columns;
    let mut closest = &wanted[0];
    let mut fewest_missing = usize::MAX;
    for separator in options.separator.map_or(SEPARATORS.to_vec(), |only| vec![only]) {
        let mut records = match wants_numbers(options) {
            true => Records::of_numbers_and_words(text, line, separator),
            false => Records::of_strings(text, line, separator),
        };
        for _ in 0..SAMPLE_ROWS {
            match records.advance() {
                Ok(true) => {}
                Ok(false) => break,
                // Its quotes show that this is not its separator, or that it is a title.
                Err(_) => continue,
            }
            let names: Vec<_> = records.cells.iter().map(Cell::name).collect();
            let missing: Vec<_> = wanted.iter().filter(|name| !names.contains(name)).collect();
            match missing.first() {
                None => return Ok((separator, records)),
                Some(name) if missing.len() < fewest_missing => {
                    (closest, fewest_missing) = (name, missing.len());
                }
                Some(_) => {}
            }
        }
    }
    bail!(NotFound, "no header has the column {closest:?}")
}

fn places(header: &Records, wanted: &[String]) -> Result<Vec<usize>> {
    let names: Vec<_> = header.cells.iter().map(Cell::name).collect();
    let place = |name: &String| {
        let mut places = (0..names.len()).filter(|&place| names[place] == *name);
        match (places.next(), places.next()) {
            (Some(place), None) => Ok(place),
            _ => bail!(Format, "line {}: several columns are named {name:?}", header.line),
        }
    };
    wanted.iter().map(place).collect()
}

/// In quotes, no cell is taken for a comment or a blank line.
fn push_quoted(text: &mut Vec<u8>, cell: Cell) {
    text.push(b'"');
    for &byte in cell.text {
        text.extend((byte == b'"' && !cell.is_quoted).then_some(b'"'));
        text.push(byte);
    }
    text.push(b'"');
}
