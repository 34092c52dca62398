//! Finding columns by their names or numbers.

use std::collections::HashSet;

use nd_core::{DType, Result, bail};

use super::cell::{Cell, is_missing, resembles_number};
use super::decimal_marks::is_number;
use super::header::{self, Outline, Schema, has_labels};
use super::record::Row;
use super::{Options, Separator};

impl Options {
    /// The columns that were asked for, of either kind.
    pub(super) fn chosen(&self) -> impl Iterator<Item = &String> + Clone {
        self.columns.iter().chain(&self.targets)
    }

    /// Those that only a header can explain.
    pub(super) fn names(&self) -> Vec<&String> {
        self.chosen().filter(|text| numbers(text).is_none()).collect()
    }
}

/// The first and the last number of `4`, `-1` or `2-5`.
fn numbers(text: &str) -> Option<[isize; 2]> {
    let range = || text.split_once('-').and_then(|(a, b)| Some([a.parse().ok()?, b.parse().ok()?]));
    text.parse().map(|only| [only; 2]).ok().or_else(range)
}

/// The places that `text` numbers, if it does and the table has them.
fn numbered(text: &str, width: usize) -> Option<Vec<usize>> {
    let place = |number: isize| {
        let start = if number < 0 { width } else { 0 };
        start.checked_add_signed(number).filter(|&place| place < width)
    };
    let [first, last] = numbers(text)?.map(place);
    Some(Vec::from_iter(first?..=last?)).filter(|places| !places.is_empty())
}

/// Where `wanted` is among the `names`: as it is spelled, or else in any letter case.
fn places_of(wanted: &str, names: &[String]) -> Vec<usize> {
    let all = |is_same: &dyn Fn(&str) -> bool| {
        Vec::from_iter((0..names.len()).filter(|&place| is_same(&names[place])))
    };
    let (exact, folded) = (all(&|name| name == wanted), wanted.to_lowercase());
    if exact.is_empty() { all(&|name| name.to_lowercase() == folded) } else { exact }
}

/// The first row that has the most of the `wanted` names, and how many that is.
pub(super) fn best_header(rows: &[Row], wanted: &[&String]) -> (usize, usize) {
    let found = |row: &Row| {
        let names: Vec<_> = row.cells.iter().map(Cell::name).collect();
        let folded: HashSet<_> = names.iter().map(|name| name.to_lowercase()).collect();
        let count = wanted.iter().filter(|name| folded.contains(&name.to_lowercase())).count();
        // A title may be the name of a column too.
        (count, count > 0 && row.filled() > 1, wanted.iter().all(|name| names.contains(name)))
    };
    let best = rows.iter().map(found).enumerate().rev().max_by_key(|&(_, found)| found);
    best.map(|(index, (count, ..))| (index, count)).unwrap_or_default()
}

pub(super) fn schema(separator: Separator, rows: &[Row], options: &Options) -> Result<Schema> {
    let named = named_header(rows, options)?;
    let Outline { mut width, labels, header, first, notice } = match named {
        Some(header) => below(separator, rows, header, options),
        None => around_numbers(separator, rows, options)?,
    };
    let mut names: Vec<_> = header.iter().flat_map(|&at| &rows[at].cells).map(Cell::name).collect();
    // R gives the column of row labels no cell in the header.
    if labels > 0 && header.is_some_and(|at| header::unnamed(&rows[at]) == 0) {
        names.insert(0, String::new());
    }
    let find = |text: &String| {
        let places = places_of(text, &names);
        match (places.len(), numbered(text, width)) {
            (1, _) => Ok(places),
            (0, Some(places)) => Ok(places),
            (0, None) if numbers(text).is_some() => {
                bail!(NotFound, "there is no column {text}; they are numbered 0 to {}", width - 1)
            }
            (0, None) => bail!(NotFound, "no header has the column {text:?}"),
            _ => bail!(Format, "line {}: several columns are named {text:?}", rows[first - 1].line),
        }
    };
    let all = |texts: &[String]| Ok(texts.iter().map(find).collect::<Result<Vec<_>>>()?.concat());
    let [chosen, targets]: [Result<Vec<_>>; 2] = [all(&options.columns), all(&options.targets)];
    let (mut places, targets) = (chosen?, targets?);
    if options.columns.is_empty() {
        places.extend(labels..width);
    }
    let mut place_of = |target: &usize| {
        places.iter().position(|place| place == target).unwrap_or_else(|| {
            places.push(*target);
            places.len() - 1
        })
    };
    let targets = targets.iter().map(&mut place_of).collect();
    width = places.iter().map(|place| place + 1).fold(width, usize::max);
    let name = |&place: &usize| names.get(place).cloned().unwrap_or_default();
    let column_names = header.map(|_| places.iter().map(name).collect()).unwrap_or_default();
    let mut schema = Schema::new(separator, width, places, rows, header, first);
    // A header that was asked for needs no notice.
    if let Some(header) = named {
        schema.notices.remove(header);
    }
    let skipped = if options.columns.is_empty() { labels } else { 0 };
    schema.notices.extend(header::skipped_labels(skipped).chain(notice));
    Ok(Schema { column_names, targets, ..schema })
}

/// The row that names the chosen columns, unless they are chosen by number.
fn named_header(rows: &[Row], options: &Options) -> Result<Option<usize>> {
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
fn below(separator: Separator, rows: &[Row], index: usize, options: &Options) -> Outline {
    let is_like_value = |cell: &Cell| {
        is_number(&cell.text) || (resembles_number(&cell.text) && !cell.text.is_empty())
    };
    let has_units = match &rows[index + 1..] {
        [row, next, ..] if options.dtype != Some(DType::Utf8) => {
            row.filled() > 1 && !row.cells.iter().any(is_like_value) && next.numbers() > 0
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
fn around_numbers(separator: Separator, rows: &[Row], options: &Options) -> Result<Outline> {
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
    let outline = header::outline(separator, &view, options)?;
    Ok(Outline { width: outline.width + width - kept, ..outline })
}
