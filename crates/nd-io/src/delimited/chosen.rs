//! Reading some columns by name: they are copied to a narrower text, which is then parsed.

use nd_core::{DType, Result, bail, error};

use super::blocks::Blocks;
use super::body::check_width;
use super::record::{Cell, EMPTY_CELL, Records, trimmed};
use super::survey::{SAMPLE_ROWS, SEPARATORS};
use super::{Options, Separator, Table};

pub(super) fn read(mut blocks: Blocks, options: &Options) -> Result<Table> {
    blocks.skip_lines(options.skip_lines)?;
    // A quoted cell may span any lines, so the text is not cut into blocks.
    while !blocks.is_at_end() {
        blocks.extend()?;
    }
    let first_line = (options.skip_lines as u64).saturating_add(1);
    let (separator, mut records) = header(blocks.lines(), first_line, options)?;
    let places = places(&records, &options.columns)?;
    let (width, header_line) = (records.cells.len(), records.line);
    let holds_numbers = options.dtype != Some(DType::Utf8);

    // Each row keeps its line, so that messages point into the file.
    let (mut narrow, mut line) = (Vec::new(), 1);
    while records.advance()? {
        let is_empty = |cell: &Cell| holds_numbers && trimmed(cell.text).is_empty();
        if records.cells.iter().all(is_empty) {
            continue;
        }
        check_width(&records, width, header_line)?;
        narrow.extend(std::iter::repeat_n(b'\n', records.line.saturating_sub(line) as usize));
        line = records.line;
        for &place in &places {
            let cell = records.cells[place];
            if is_empty(&cell) {
                return Err(records.blame(place, error!(Format, "{EMPTY_CELL}")));
            }
            line += cell.text.iter().filter(|&&byte| byte == b'\n').count() as u64;
            push_quoted(&mut narrow, cell);
            narrow.push(separator.byte());
        }
        narrow.pop();
    }

    let rest = options.clone().separator(separator).header(false).skip_lines(0);
    let mut table = (rest.parse(Blocks::new(&mut &narrow[..], usize::MAX)))
        .map_err(|error| error.within("among the chosen columns"))?;
    if header_line > first_line {
        table.notices.insert(0, format!("line {header_line}: skipped all above this header"));
    }
    table.column_names.clone_from(&options.columns);
    Ok(table)
}

/// The first record that has all the names, and the separator under which it does.
fn header<'a>(text: &'a [u8], line: u64, options: &Options) -> Result<(Separator, Records<'a>)> {
    let wanted = &options.columns;
    let mut closest = &wanted[0];
    let mut fewest_missing = usize::MAX;
    for separator in options.separator.map_or(SEPARATORS.to_vec(), |only| vec![only]) {
        let mut records = Records::of_strings(text, line, separator);
        for _ in 0..SAMPLE_ROWS {
            if !records.advance().unwrap_or(true) {
                break;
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
