//! Points and commas within numbers: which is the decimal mark, and which groups thousands.

use std::borrow::Cow;

use nd_core::{Result, bail};

use super::blocks::split_line;
use super::cell::Cell;
use super::notices::Kind::{self, *};
use super::notices::{Notices, Sighting};
use super::record::Row;
use super::{DecimalMark, Options, Separator};
use crate::text::{Fault, Number, ungrouped};

/// Under the wrong separator a whole line is one cell, and this spares a close look at it.
const LONGEST_NUMBER: usize = 4096;

/// `cell` with a decimal point and no grouping, and what it says of the mark unless that is `known`.
pub(super) fn plain(cell: &[u8], known: Option<DecimalMark>) -> (Cow<'_, [u8]>, Option<Kind>) {
    if let Some(joined) = without_spaces(cell) {
        let (text, evidence) = plain(&joined, known);
        return (text.into_owned().into(), evidence);
    }
    let Some(&last) = cell.iter().rfind(|byte| b".,".contains(byte)) else {
        return (cell.into(), None);
    };
    // The last mark is the decimal one, unless it repeats.
    let repeats = cell.iter().filter(|&&byte| byte == last).count() > 1;
    let is_comma = known.map_or((last == b',') != repeats, |mark| mark == DecimalMark::Comma);
    let (decimal, group) = if is_comma { (b',', b'.') } else { (b'.', b',') };
    let mut text = Cow::from(cell);
    if cell.contains(&group) {
        // No number is empty, so misplaced grouping is refused.
        text = ungrouped(cell, group).unwrap_or_default().into();
    }
    // A comma at either end is a separator, not part of the number.
    if is_comma && !cell.ends_with(b",") && !cell.starts_with(b",") {
        text.to_mut().iter_mut().filter(|byte| **byte == b',').for_each(|byte| *byte = b'.');
    }
    let may_group = cell.len() <= "-123,456".len()
        && cell.last().is_some_and(u8::is_ascii_digit)
        && cell.iter().rev().nth(3) == Some(&decimal)
        && ungrouped(cell, decimal).is_some();
    let evidence = match (is_comma, may_group) {
        (false, false) => Point,
        (false, true) => PointOrThousands,
        (true, false) => Comma,
        (true, true) => CommaOrThousands,
    };
    (text, Some(evidence).filter(|_| known.is_none()))
}

/// `cell` without the spaces between its thousands, if it has such.
fn without_spaces(cell: &[u8]) -> Option<Vec<u8>> {
    const SPACES: [char; 3] = [' ', '\u{a0}', '\u{202f}'];
    cell.iter().find(|byte| !byte.is_ascii_graphic())?;
    let cell = str::from_utf8(cell).ok().filter(|cell| cell.contains(SPACES))?;
    ungrouped(cell.replace(SPACES, " ").as_bytes(), b' ')
}

/// Whether `cell` is a number under either decimal mark.
pub(super) fn is_number(cell: &[u8]) -> bool {
    f64::prefix(cell).is_some_and(|(_, len)| len == cell.len())
        || (cell.len() <= LONGEST_NUMBER
            && f64::parse(&plain(cell, None).0) != Err(Fault::NotANumber))
}

/// Lines like `1,5` or `1 234` are columns as programs write them, but they are also one number.
/// Refuses them if anything speaks for one number: a lone name, or cells that no program writes.
pub(super) fn check_separator(
    separator: Separator,
    above: &[Row],
    values: &[Row],
    options: &Options,
) -> Result<Option<String>> {
    let is_open = options.separator.is_none()
        && (separator == Separator::Spaces
            || (separator, options.decimal_mark) == (Separator::Comma, None));
    let is_one_number = |row: &Row| {
        is_number(split_line(row.start).0.trim_ascii()) || (row.cells.len() == 1 && row.is_clean())
    };
    let Some(example) = values.iter().find(|row| row.cells.len() > 1) else { return Ok(None) };
    let has_names = above.last().is_some_and(|row| row.cells.len() > 1);
    if !is_open || has_names || !values.iter().all(is_one_number) {
        return Ok(None);
    }
    let is_like = |(cell, model): (&Cell, &Cell)| match cell.integer() {
        Some(integer) => model.integer().is_some() && integer.to_string().as_bytes() == &*cell.text,
        None => model.integer().is_none() && f64::parse(&cell.text).is_ok(),
    };
    let is_columns = |row: &Row| {
        row.cells.len() == example.cells.len() && row.cells.iter().zip(&example.cells).all(is_like)
    };
    let (line, text) = (example.line, example.excerpt());
    if !above.is_empty() || !values.iter().all(is_columns) {
        bail!(
            Format,
            "line {line}: {text} may be one number or several; set the separator or the decimal mark"
        );
    }
    let hint = "if the comma is decimal, set the decimal mark";
    let notice = format!("line {line}: took rows like {text} as two columns; {hint}");
    Ok((separator == Separator::Comma && example.cells.len() == 2).then_some(notice))
}

/// Whether the table may come from a spreadsheet that groups thousands with points. NumPy and nd4rs
/// write no bare names, nor integers among floats.
pub(super) fn may_group_with_points(
    separator: Separator,
    header: Option<&Row>,
    values: &[Row],
    places: &[usize],
) -> bool {
    let column = |&place: &usize| values.iter().filter_map(move |row| row.cells.get(place));
    let has_integers = |place: &usize| {
        column(place).any(|cell| cell.integer().is_some())
            && (separator == Separator::Semicolon || column(place).any(Cell::has_fraction))
    };
    let has_bare_names = header.is_some_and(|row| row.cells.iter().any(|cell| !cell.is_quoted));
    matches!(separator, Separator::Semicolon | Separator::Tab)
        && (has_bare_names || places.iter().any(has_integers))
}

/// Refuses a table whose cells disagree on the decimal mark, or all leave it in doubt.
pub(super) fn check_agreement(seen: &Notices, may_group_with_points: bool) -> Result<()> {
    let point = seen.first(Point).or(seen.first(PointOrThousands));
    let comma = seen.first(Comma).or(seen.first(CommaOrThousands));
    let (mark, Sighting { line, column, text, .. }) = match (point, comma) {
        (Some(point), Some(Sighting { line, column, text, .. })) => bail!(
            Format,
            "line {line}, column {column}: {text} may have a decimal comma, but {} on line {} \
             a decimal point; set the decimal mark",
            point.text,
            point.line
        ),
        (None, Some(cell)) if seen.first(Comma).is_none() => ("comma", cell),
        (Some(cell), None) if seen.first(Point).is_none() && may_group_with_points => {
            ("point", cell)
        }
        _ => return Ok(()),
    };
    bail!(
        Format,
        "line {line}, column {column}: the {mark} in {text} may be decimal or group thousands; set the decimal mark"
    )
}
