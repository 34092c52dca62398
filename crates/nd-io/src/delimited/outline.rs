//! Finding the header and the first values of a table of which only some columns are numbers.

use std::collections::HashSet;

use nd_core::{DType, Result, bail};

use super::cell::{Cell, is_missing, resembles_number};
use super::columns::{best_header, numbered};
use super::decimal_marks::is_number;
use super::header::{self, Outline, has_labels};
use super::record::Row;
use super::{Options, Separator};

/// The row that names the chosen columns, unless they are chosen by number.
pub(super) fn named_header(rows: &[Row], options: &Options) -> Result<Option<usize>> {
    let (names, chosen) = (options.names(), Vec::from_iter(options.chosen()));
    match options.header {
        Some(false) if names.is_empty() => return Ok(None),
        Some(false) => bail!(Value, "columns are found by their names, so there must be a header"),
        _ if !names.is_empty() => return Ok(Some(best_header(rows, &names).0)),
        _ => {}
    }
    // Names may be numerals, such as years. Only a row above all values can hold such.
    let (index, found) = best_header(rows, &chosen);
    let (row, last) = (&rows[index], &rows[rows.len() - 1]);
    let is_on_top = rows[..index].iter().all(|above| above.filled() < row.filled());
    if found < chosen.len() || !is_on_top {
        return Ok(None);
    }
    let stands_out = |(cell, value): (&Cell, &Cell)| {
        let is_text = cell.is_quoted || !(is_number(&cell.text) || is_missing(&cell.text));
        is_text && !value.is_quoted && is_number(&value.text)
    };
    let is_header = options.header == Some(true)
        || (header::unnamed(row) > 0 && header::unnamed(last) == 0)
        || row.cells.iter().zip(&last.cells).any(stands_out)
        || chosen.iter().any(|text| numbered(text, row.cells.len()).is_none());
    let mut seen = HashSet::new();
    let could_be = row.cells.iter().all(|cell| cell.integer().is_some_and(|it| seen.insert(it)));
    if could_be && !is_header && !options.columns.is_empty() {
        let (line, text) = (row.line, row.excerpt());
        bail!(Format, "line {line}: {text} may be column names or values; set the header");
    }
    Ok(is_header.then_some(index))
}

/// The table below a known header.
pub(super) fn below(
    separator: Separator,
    rows: &[Row],
    index: usize,
    options: &Options,
) -> Outline {
    let is_like_value = |cell: &Cell| {
        is_number(&cell.text) || (resembles_number(&cell.text) && !cell.text.is_empty())
    };
    let has_units = match &rows[index + 1..] {
        [row, next, ..] if options.dtype != Some(DType::Utf8) => {
            let is_unit =
                |(cell, value): (&Cell, &Cell)| !cell.text.is_empty() && is_number(&value.text);
            row.filled() > 1
                && !row.cells.iter().any(is_like_value)
                && row.cells.iter().zip(&next.cells).any(is_unit)
        }
        _ => false,
    };
    let first = index + 1 + usize::from(has_units);
    let (header, values) = (&rows[index], &rows[first..]);
    let filled = values.iter().map(Row::filled).max().unwrap_or(0);
    let lacks_one = filled == header.cells.len() + 1;
    let shift = usize::from(lacks_one && has_labels(separator, Some(header), values, true));
    // The header may end in separators.
    let width = shift + filled.clamp(header.filled(), header.cells.len());
    let labels = shift.max(header::unnamed(header).min(width - 1));
    Outline { width, labels, header: Some(index), first, notice: None }
}

/// The table that the columns of numbers show, when the others are left out of view.
pub(super) fn around_numbers(
    separator: Separator,
    rows: &[Row],
    options: &Options,
) -> Result<Outline> {
    let fullest = rows.iter().max_by_key(|row| (row.numbers(), row.filled()));
    let width = fullest.map_or(0, Row::filled).max(1);
    let places = |texts: &[String]| -> HashSet<_> {
        texts.iter().flat_map(|text| numbered(text, width)).flatten().collect()
    };
    let (chosen, targets) = (places(&options.columns), places(&options.targets));
    let is_kept = |place: &usize| {
        (options.columns.is_empty() || chosen.contains(place)) && !targets.contains(place)
    };
    let kept = (0..width).filter(is_kept).count();
    if kept == 0 || options.dtype == Some(DType::Utf8) {
        let header = (options.header == Some(true)).then_some(0);
        return Ok(Outline { width, labels: 0, header, first: header.iter().len(), notice: None });
    }
    let mut view = rows.to_vec();
    // A title stays as it is.
    for row in view.iter_mut().filter(|row| row.filled() > 1 && row.cells.len() + 1 >= width) {
        // R's header starts one column late.
        let start = width.saturating_sub(row.cells.len());
        if (start..width).any(|place| is_kept(&place)) {
            let mut places = start..;
            row.cells.retain(|_| places.next().is_some_and(|place| is_kept(&place)));
        }
    }
    let mut outline = header::outline(separator, &view, options)?;
    outline.width += width - kept;
    if let (None, None, Some(&target)) = (outline.header, options.header, targets.iter().min())
        && names_its_labels(&rows[outline.first..], target)?
    {
        (outline.header, outline.first) = (Some(outline.first), outline.first + 1);
    }
    Ok(outline)
}

/// Whether the first row is a header although it names the features by numbers, as that of a spectrum
/// does. Only the word in its column of labels shows that.
fn names_its_labels(rows: &[Row], target: usize) -> Result<bool> {
    /// Where each class has so many rows, one that has only the first is unlikely.
    const MANY: usize = 10;
    let cells =
        Vec::from_iter(rows.iter().filter_map(|row| row.cells.get(target)).map(|it| &*it.text));
    let [first, rest @ ..] = &cells[..] else { return Ok(false) };
    if is_number(first) || is_missing(first) || rest.len() < 2 || rest.contains(first) {
        return Ok(false);
    }
    let are_numbers = rest.iter().all(|cell| is_number(cell));
    if !are_numbers && rest.len() >= MANY * HashSet::<_>::from_iter(rest).len() {
        let (line, text) = (rows[0].line, rows[0].excerpt());
        bail!(Format, "line {line}: {text} may be column names or values; set the header");
    }
    Ok(are_numbers)
}
