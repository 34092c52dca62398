//! Finding columns by their names.

use nd_core::{Result, bail};

use super::cell::Cell;
use super::header::{Schema, has_labels};
use super::record::Row;
use super::{Options, Separator};

/// The first row that has the most of the `wanted` names, and how many that is.
pub(super) fn best_header(rows: &[Row], wanted: &[String]) -> (usize, usize) {
    let found = |row: &Row| {
        let names: Vec<_> = row.cells.iter().map(Cell::name).collect();
        wanted.iter().filter(|name| names.contains(name)).count()
    };
    rows.iter().map(found).enumerate().rev().max_by_key(|&(_, count)| count).unwrap_or_default()
}

pub(super) fn schema(separator: Separator, rows: &[Row], options: &Options) -> Result<Schema> {
    if options.header == Some(false) {
        bail!(Value, "columns are found by their names, so there must be a header");
    }
    let (index, _) = best_header(rows, &options.columns);
    let (header, values) = (&rows[index], &rows[index + 1..]);
    let names: Vec<_> = header.cells.iter().map(Cell::name).collect();
    let filled = values.iter().map(Row::filled).max().unwrap_or(0);
    let labels =
        usize::from(filled == names.len() + 1 && has_labels(separator, Some(header), values, true));
    let place = |name: &String| {
        let mut places = (0..names.len()).filter(|&place| names[place] == *name);
        match (places.next(), places.next()) {
            (Some(place), None) => Ok(labels + place),
            (None, _) => bail!(NotFound, "no header has the column {name:?}"),
            _ => bail!(Format, "line {}: several columns are named {name:?}", header.line),
        }
    };
    let places: Vec<_> = options.columns.iter().map(place).collect::<Result<_>>()?;
    // The header may end in separators.
    let used = places.iter().map(|place| place + 1).fold(filled, usize::max);
    let width = labels + used.clamp(header.filled(), names.len());
    let mut schema = Schema::new(separator, width, places, rows, Some(index), index + 1);
    // The header was asked for, so it needs no notice.
    schema.notices.pop();
    Ok(Schema { column_names: options.columns.clone(), ..schema })
}
