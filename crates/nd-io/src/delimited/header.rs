//! Telling titles, column names and row labels from values.

use std::collections::HashSet;

use nd_core::{Result, bail};

use super::blocks::past_break;
use super::cell::{Cell, is_missing, resembles_number};
use super::decimal_marks::{check_separator, is_number, may_group_with_points};
use super::record::Row;
use super::{Options, Separator};

/// How the rows of values are laid out, and what precedes them.
pub(super) struct Schema {
    pub(super) separator: Separator,
    /// The cells of a row, and which of them are read.
    pub(super) width: usize,
    pub(super) places: Vec<usize>,
    /// Which of those may hold words, as indices of `places`.
    pub(super) targets: Vec<usize>,
    /// The line that the values start on, and how much of the sampled text is left there.
    pub(super) line: u64,
    pub(super) text_len: usize,
    /// The line from which an empty row may be one of missing values. `None` if rows have labels,
    /// since such a row would have one too.
    pub(super) missing_from: Option<u64>,
    pub(super) may_group_with_points: bool,
    pub(super) column_names: Vec<String>,
    pub(super) notices: Vec<String>,
}

impl Schema {
    /// `header` and the `first` row of values are indices of `rows`.
    pub(super) fn new(
        separator: Separator,
        width: usize,
        places: Vec<usize>,
        rows: &[Row],
        header: Option<usize>,
        first: usize,
    ) -> Self {
        let (above, values, names) = (&rows[..first], &rows[first..], header.map(|at| &rows[at]));
        // A label may start with `#`, so the sample may have taken the first row for a comment.
        let (text_len, line) = match above.last() {
            Some(row) if places.len() < width || values.is_empty() => row.end,
            _ => (values[0].start.len(), values[0].line),
        };
        let missing_from = match above.last() {
            Some(row) if header.is_some() => row.end.1,
            None if width > 1 => 0,
            _ => line,
        };
        let notice = |(index, row): (usize, &Row)| match header.filter(|&at| at <= index) {
            None => format!("line {}: skipped the title {}", row.line, row.excerpt()),
            Some(at) if at == index => {
                format!("line {}: took column names from {}", row.line, row.excerpt())
            }
            Some(_) => format!("line {}: skipped the further header {}", row.line, row.excerpt()),
        };
        let notices = above.iter().enumerate().map(notice).collect();
        let may_group_with_points = may_group_with_points(separator, names, values, &places);
        let cells = names.map_or(&[][..], |row| &row.cells[..row.filled()]);
        let column_names =
            cells[cells.len().saturating_sub(places.len())..].iter().map(Cell::name).collect();
        Self {
            separator,
            width,
            places,
            targets: Vec::new(),
            line,
            text_len,
            missing_from: Some(missing_from),
            may_group_with_points,
            column_names,
            notices,
        }
    }

    /// Whether `row` is empty, and just as a row whose values are all missing would be written.
    pub(super) fn may_be_missing(&self, row: &Row) -> bool {
        let is_blank = past_break(row.start).is_some();
        row.is_empty()
            && (row.cells.len() >= self.width || (self.width == 1 && is_blank))
            && self.missing_from.is_some_and(|line| line <= row.line)
    }
}

/// Where the parts of a table lie among its first rows.
pub(super) struct Outline {
    pub(super) width: usize,
    /// How many columns at the left hold row labels.
    pub(super) labels: usize,
    pub(super) header: Option<usize>,
    /// The first row of values.
    pub(super) first: usize,
    pub(super) notice: Option<String>,
}

pub(super) fn schema(separator: Separator, rows: &[Row], options: &Options) -> Result<Schema> {
    let Outline { width, labels, header, first, notice } = outline(separator, rows, options)?;
    let mut schema = Schema::new(separator, width, (labels..width).collect(), rows, header, first);
    schema.notices.extend(skipped_labels(labels).chain(notice));
    schema.missing_from.take_if(|_| labels > 0);
    // pandas' default header above integers. It cannot be refused, since nd4rs writes the same bytes
    // for a matrix with that first row.
    let counts_from = |row: &Row, start: usize| {
        row.cells.iter().zip(start as i128..).all(|(cell, number)| cell.integer() == Some(number))
    };
    if let ([row, next, ..], None, None, 3..) = (&rows[first..], header, options.header, width)
        && counts_from(row, 0)
        && !counts_from(next, width)
    {
        let (line, text) = (row.line, row.excerpt());
        let advice = "if it numbers the columns, set the header";
        schema.notices.push(format!("line {line}: took {text} for values; {advice}"));
    }
    Ok(schema)
}

pub(super) fn skipped_labels(count: usize) -> impl Iterator<Item = String> {
    (1..=count).map(|at| format!("skipped the row labels in column {at}"))
}

pub(super) fn outline(separator: Separator, rows: &[Row], options: &Options) -> Result<Outline> {
    let mut first = options.header.map_or_else(|| first_values(rows), |has| Ok(has.into()))?;
    let (above, values) = rows.split_at(first);
    if let ([.., last], []) = (above, values) {
        bail!(Format, "no row up to line {} holds numbers: it is {}", last.line, last.excerpt());
    }
    let notice = check_separator(separator, above, values, options)?;
    // Separators at the end of a row make no columns, unless those have names or values.
    let (last, most) = (above.last(), values[0].cells.len());
    let filled = values.iter().chain(last.filter(|row| row.filled() <= most)).map(Row::filled);
    let width = filled.fold(1, usize::max).min(most);

    // Units may follow the names, but a title can be told only by its number of cells.
    let end = above.iter().rposition(|row| row.filled() == width).map_or(0, |last| last + 1);
    let fitting = above[..end].iter().rev().take_while(|row| row.filled() == width).count();
    let has_units = width > 1 && separator != Separator::Spaces;
    let mut header = (fitting > 0).then(|| end - if has_units { fitting } else { 1 });
    let mut labels = header.map_or(0, |header| unnamed(&rows[header]).min(width - 1));
    if let Some(header) = header.filter(|_| labels > 0) {
        // A labelled row whose values are all missing looks like a title.
        first = if unnamed(&rows[header + 1]) == 0 { header + 1 } else { first };
        if unnamed(&rows[first]) > 0 && rows[first..].iter().any(|row| unnamed(row) == 0) {
            let line = rows[first].line;
            bail!(
                Format,
                "line {line}: the row has no label; if it names columns, set the lines to skip and the header"
            );
        }
    } else if header.is_none() || end < first {
        let is_promised = options.header == Some(true);
        let is_short = last.is_some_and(|row| row.filled() + 1 == width);
        labels = usize::from(
            width > 1
                && options.header != Some(false)
                && has_labels(separator, last, values, is_promised),
        );
        header = (labels > 0 && is_short).then(|| first - 1);
        // A faulty first row has its own error to come.
        if let Some(row) = last.filter(|_| header.is_none() && values[0].is_clean())
            && (is_promised
                || (has_units && row.filled() > 1)
                || (is_short && are_labels(values) && (!has_units || counts_from_one(values))))
        {
            let (line, count, below) = (row.line, row.filled(), values[0].line);
            bail!(
                Format,
                "line {line}: the header has {count} names, but line {below} has {width} values; \
                 set the header if rows have labels, or the lines to skip if it is a title"
            );
        }
    }
    Ok(Outline { width, labels, header, first, notice })
}

/// The first row of values. A row of numbers may be a header too; where that is likely but not
/// certain, this is an error.
fn first_values(rows: &[Row]) -> Result<usize> {
    let clean = rows.iter().find(|row| row.is_clean() && row.filled() > 0);
    let width = clean.or(rows.last()).map_or(0, Row::filled);
    // A lone `""` is a missing value only if values follow it. Above a header it is a gap.
    let starts_values = |&at: &usize| {
        rows[at..]
            .iter()
            .find(|row| row.filled() > 0)
            .is_none_or(|row| resembles_values(row, width))
    };
    let first = (0..rows.len()).find(starts_values).unwrap_or(rows.len());
    // Between a single column's name and its values, `about 1.5` is a faulty value and no title.
    if width == 1 && first > 1 && rows[first - 1].numbers() > 0 {
        return Ok(first - 1);
    }
    let [row, below @ ..] = &rows[first..] else { return Ok(first) };
    let (cells, labels) = (&row.cells[..row.filled()], unnamed(row).min(row.filled()));
    let fitting = cells.len().saturating_sub(1).max(2).min(row.cells.len())..=row.cells.len();
    let has_header = rows[..first].last().is_some_and(|row| fitting.contains(&row.filled()));
    if has_header || cells.is_empty() {
        return Ok(first);
    }
    let names = cells[labels..].iter().map(Cell::integer).collect::<Option<Vec<_>>>();
    let names = names.filter(|names| !names.is_empty() && names.is_sorted_by(|a, b| a < b));
    let is_numbered = names.as_ref().is_some_and(|it| it.iter().copied().eq(0..it.len() as i128));
    let numbers = || below.iter().flat_map(Row::judged).filter(|cell| is_number(&cell.text));
    // R and nd4rs quote names and not numbers, and pandas leaves the corner above its labels empty.
    let is_quoted = cells.iter().all(|cell| cell.is_quoted && !cell.text.contains(&b','));
    if (is_quoted && numbers().any(|cell| !cell.is_quoted)) || (labels > 0 && is_numbered) {
        return Ok(first + 1);
    }
    // Rising integers above floats: a program that writes 10.0 would not write 1 for a float.
    let is_likely = names.is_some_and(|names| {
        let is_usual = is_numbered || names.iter().all(|year| (1800..2200).contains(year));
        let (are_all_floats, are_many) = (numbers().all(Cell::is_float), names.len() > 1);
        (is_usual && (are_many || are_all_floats))
            || (are_many && are_all_floats && below.len() > 1)
    });
    // nd4rs leaves no cell empty, so this is not a table of its own integers.
    let mut values = below.iter().flat_map(|row| row.judged().iter().take(cells.len()));
    let has_gaps = is_numbered && cells.len() > 1 && values.any(|cell| is_missing(&cell.text));
    if labels > 0 || has_gaps || (is_likely && numbers().any(Cell::is_float)) {
        let (line, text) = (row.line, row.excerpt());
        bail!(Format, "line {line}: {text} may be column names or values; set the header");
    }
    Ok(first)
}

/// Whether this is likelier a faulty row of values than a title or header. A wrong yes ends in an
/// error, but a wrong no would lose values, so doubt gives yes.
fn resembles_values(row: &Row, width: usize) -> bool {
    let (cells, numbers) = (row.judged(), row.numbers());
    let is_close = |cell: &Cell| resembles_number(&cell.text);
    let is_wide = row.filled() == width || 2 * numbers > row.filled().min(cells.len());
    (numbers > 0 && (is_wide || is_close(&cells[0])))
        || cells.iter().all(is_close)
        || (row.filled() > 1 && cells[1..].iter().all(|cell| is_missing(&cell.text)))
}

/// How many columns at the left have no name. pandas names such a column when it reads it.
pub(super) fn unnamed(row: &Row) -> usize {
    let is_unnamed = |cell: &&Cell| cell.text.is_empty() || cell.text.starts_with(b"Unnamed: ");
    row.cells.iter().take_while(is_unnamed).count()
}

/// Whether the first cells could be the numbers of the rows: integers, none of them twice.
fn are_labels(values: &[Row]) -> bool {
    let mut seen = HashSet::new();
    values.iter().all(|row| row.cells[0].integer().is_some_and(|label| seen.insert(label)))
}

/// A title is as short as the one name of a labelled column, so only R's own numbering casts doubt.
fn counts_from_one(values: &[Row]) -> bool {
    values.len() > 1
        && values.iter().zip(1..).all(|(row, number)| row.cells[0].integer() == Some(number))
}

/// Whether rows start with a label that has no cell in the header, as R's `write.table` has them.
pub(super) fn has_labels(
    separator: Separator,
    header: Option<&Row>,
    values: &[Row],
    is_promised: bool,
) -> bool {
    let names = header.filter(|row| row.filled() == row.cells.len()).map(Row::filled);
    let names = names.filter(|count| count + 1 == values[0].cells.len());
    let is_label = |Row { cells, .. }: &Row| {
        let is_word = !is_number(&cells[0].text) && !is_missing(&cells[0].text);
        let is_set_apart = cells[0].is_quoted && cells.iter().any(|cell| !cell.is_quoted);
        (is_set_apart && cells[0].integer().is_some())
            || names.is_some_and(|count| is_word && (is_set_apart || count > 1))
    };
    // Below one name, `1,5` is rather a number than a label and a value.
    let is_plausible = names.is_some_and(|count| {
        count > 1
            || separator != Separator::Comma
            || values.iter().any(|row| row.cells.iter().any(Cell::is_float))
    });
    values.iter().all(is_label) || (is_promised && is_plausible && are_labels(values))
}
