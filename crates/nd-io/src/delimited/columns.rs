//! Finding columns by their names or numbers.

use std::collections::HashSet;

use nd_core::{Result, bail};

use super::cell::Cell;
use super::header::{self, Outline, Schema};
use super::outline::{around_numbers, below, named_header};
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
pub(super) fn numbered(text: &str, width: usize) -> Option<Vec<usize>> {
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
    // pandas names columns by number, and a column that is put before them shifts the rest.
    for text in &options.targets {
        if let ([named], Some([counted])) =
            (&places_of(text, &names)[..], numbered(text, width).as_deref())
            && ![*counted, counted + labels].contains(named)
        {
            let [named, counted] = [named, counted].map(|place| width - place);
            bail!(
                Value,
                "{text} is the name of one column and the number of another; count from the end, as \
                 -{named} for the first or -{counted} for the second"
            );
        }
    }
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
    schema.missing_from.take_if(|_| labels > 0);
    let skipped = if options.columns.is_empty() { labels } else { 0 };
    schema.notices.extend(header::skipped_labels(skipped).chain(notice));
    Ok(Schema { column_names, targets, ..schema })
}
