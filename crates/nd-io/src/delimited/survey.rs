//! Working out, from the first rows, the separator and where the values start.

use nd_core::{Result, bail};

use super::blocks::split_line;
use super::marks::is_number;
use super::record::{Cell, EMPTY_CELL, Records};
use super::{DecimalMark, Options, Separator};
use crate::text::excerpt;

/// A tie goes to the earlier, so that a comma is a separator only where it makes more numbers.
pub(super) const SEPARATORS: [Separator; 5] =
    [Separator::Tab, Separator::Semicolon, Separator::Pipe, Separator::Comma, Separator::Spaces];
/// The rows that are looked at, and so the most that can precede the values.
pub(super) const SAMPLE_ROWS: usize = 200;
/// The cells of a row that are judged. A fault further on is found when the row is parsed.
const SAMPLE_CELLS: usize = 4096;
/// What other programs write for a missing number.
const MISSING: [&str; 8] = ["na", "n/a", "#n/a", "null", "none", "?", "-", "missing"];

/// What precedes the values, and how they are laid out.
pub(super) struct Survey {
    pub(super) separator: Separator,
    pub(super) columns: usize,
    /// Where the first row of values starts.
    pub(super) offset: usize,
    pub(super) line: u64,
    pub(super) column_names: Vec<String>,
    pub(super) notices: Vec<String>,
}

/// A record with at least one cell.
struct Row<'a> {
    line: u64,
    /// The text from its start on.
    start: &'a [u8],
    cells: Vec<Cell<'a>>,
    has_empty_tail: bool,
    /// Among the [`judged`] cells.
    numbers: usize,
}

fn judged<'a, 'b>(cells: &'a [Cell<'b>]) -> &'a [Cell<'b>] {
    &cells[..cells.len().min(SAMPLE_CELLS)]
}

impl Row<'_> {
    fn is_numbers(&self) -> bool {
        self.numbers == judged(&self.cells).iter().filter(|cell| !cell.text.is_empty()).count()
    }

    /// Whether this is likelier a faulty row of values than a title or header. A wrong yes ends
    /// in an error, but a wrong no would lose values, so doubt gives yes.
    fn resembles_values(&self, columns: usize) -> bool {
        let (cells, is_as_wide) = (judged(&self.cells), self.cells.len() == columns);
        let is_close = |cell: &Cell| resembles_number(cell.text);
        (self.numbers > 0 && (is_as_wide || 2 * self.numbers > cells.len() || is_close(&cells[0])))
            || cells.iter().all(is_close)
    }

    fn excerpt(&self) -> String {
        excerpt(split_line(self.start).0)
    }
}

/// Whether `cell` may be a mistyped or missing number: more digits and marks than letters.
fn resembles_number(cell: &[u8]) -> bool {
    let count = |is_wanted: fn(&u8) -> bool| cell.iter().filter(|byte| is_wanted(byte)).count();
    let digits =
        String::from_utf8_lossy(cell).matches(|c| matches!(c, '0'..='9' | '０'..='９')).count();
    let letters = count(u8::is_ascii_alphabetic);
    let points = count(|byte| b".,".contains(byte));
    // Like `x10`; but `O` and `l` are typed for 0 and 1.
    let is_numbered_name = points == 0
        && cell.first().is_some_and(|byte| byte.is_ascii_alphabetic() && !b"Ool".contains(byte));
    (digits > 0 && digits + points >= letters && !is_numbered_name)
        || cell.starts_with(b"#")
        || MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// The first rows under `separator`. One with a stray quote counts as a single cell.
fn sample(text: &[u8], line: u64, separator: Separator) -> Vec<Row<'_>> {
    let (mut records, mut rows) = (Records::of_numbers(text, line, separator), Vec::new());
    while rows.len() < SAMPLE_ROWS {
        let cells = match records.advance() {
            Ok(false) => break,
            Ok(true) if records.cells.is_empty() => continue,
            Ok(true) => std::mem::take(&mut records.cells),
            Err(_) => {
                let (line, rest) = split_line(records.start);
                (records.rest, records.next_line) = (rest, records.line + 1);
                vec![Cell { text: line, is_quoted: false }]
            }
        };
        let numbers = judged(&cells).iter().filter(|cell| is_number(cell.text)).count();
        rows.push(Row {
            line: records.line,
            start: records.start,
            cells,
            has_empty_tail: records.has_empty_tail,
            numbers,
        });
    }
    rows
}

/// The separator that makes the most numbers, above all in rows of nothing else.
fn best_sample<'a>(
    text: &'a [u8],
    line: u64,
    separators: &[Separator],
) -> (Separator, Vec<Row<'a>>) {
    let score = |rows: &[Row]| {
        let in_clean_rows: usize =
            rows.iter().filter(|row| row.is_numbers()).map(|row| row.numbers).sum();
        (in_clean_rows, rows.iter().map(|row| row.numbers).sum::<usize>())
    };
    // Those that never occur all give one column, so the first of them stands for the rest.
    let is_absent = |separator: &Separator| {
        !text.contains(&separator.byte())
            && (*separator != Separator::Spaces || !text.contains(&b'\t'))
    };
    let first_absent = separators.iter().copied().find(is_absent);
    let samples = (separators.iter().rev())
        .filter(|&separator| first_absent == Some(*separator) || !is_absent(separator))
        .map(|&separator| (separator, sample(text, line, separator)));
    samples.max_by_key(|(_, rows)| score(rows)).expect("there is a separator")
}

/// Whether the text ends in rows of values, clean or not. Its last line may be cut short.
pub(super) fn is_table(text: &[u8]) -> bool {
    let (_, rows) = best_sample(text, 1, &SEPARATORS);
    let is_mostly_numbers = |row: &&Row| 2 * row.numbers >= judged(&row.cells).len();
    let count = rows.iter().filter(is_mostly_numbers).count();
    rows.iter().rev().take(2).any(|row| row.is_numbers() || is_mostly_numbers(&row))
        || 2 * count > rows.len()
}

/// Surveys `text`, which starts at `line`. `None` asks for more, unless the text `is_all` there is.
pub(super) fn survey(
    text: &[u8],
    line: u64,
    is_all: bool,
    options: &Options,
) -> Result<Option<Survey>> {
    let mut separators = options.separator.map_or(SEPARATORS.to_vec(), |separator| vec![separator]);
    if options.separator.is_none() && options.decimal_mark == Some(DecimalMark::Comma) {
        // Unless quotes keep the two uses apart, the commas are taken.
        let is_quoted =
            |row: &Row| row.cells.iter().any(|cell| cell.is_quoted && cell.text.contains(&b','));
        let has_quotes = sample(text, line, Separator::Comma).iter().any(is_quoted);
        separators.retain(|&separator| separator != Separator::Comma || has_quotes);
    }
    let (separator, rows) = best_sample(text, line, &separators);
    let clean = rows.iter().position(Row::is_numbers);
    let is_enough = is_all || rows.len() == SAMPLE_ROWS || (clean.is_some() && rows.len() > 1);
    if !is_enough {
        return Ok(None);
    }
    let first = match (options.header, clean.map(|clean| &rows[clean]).or(rows.last())) {
        (Some(header), _) => Some(usize::from(header)).filter(|&first| first < rows.len()),
        (None, Some(model)) => rows.iter().position(|row| row.resembles_values(model.cells.len())),
        (None, None) => None,
    };
    let Some(first) = first else {
        match rows.last() {
            None => bail!(Truncated, "the text holds no rows"),
            Some(row) => bail!(
                Format,
                "no row up to line {} holds numbers: it is {}",
                row.line,
                row.excerpt()
            ),
        }
    };

    let (above, values) = rows.split_at(first);
    let (columns, offset) = (values[0].cells.len(), text.len() - values[0].start.len());
    let mut survey = Survey {
        separator,
        columns,
        offset,
        line: values[0].line,
        column_names: Vec::new(),
        notices: Vec::new(),
    };
    survey.note_skipped(&text[..offset], line);
    if options.separator.is_none() && options.decimal_mark.is_none() {
        survey.doubt_the_comma(above, values)?;
    }
    // A faulty first row has its own error to come.
    if values[0].is_numbers() {
        survey.note_empty_tail(above, &values[0])?;
        survey.note_titles_and_header(above, options.header.is_some())?;
    }
    Ok(Some(survey))
}

impl Survey {
    fn note_skipped(&mut self, above: &[u8], line: u64) {
        let mut records = Records::of_numbers(above, line, self.separator);
        while self.notices.len() <= SAMPLE_ROWS && !matches!(records.advance(), Ok(false)) {
            let line = records.line;
            self.notices.extend(records.skipped.map(|(what, text)| match self.notices.len() {
                SAMPLE_ROWS => {
                    format!("line {line}: skipped this and further comments or empty rows")
                }
                _ => format!("line {line}: skipped the {what} {}", excerpt(text)),
            }));
        }
    }

    /// `1,5` on every line is two columns of integers, or one with decimal commas.
    fn doubt_the_comma(&mut self, above: &[Row], values: &[Row]) -> Result<()> {
        let is_digits = |text: &[u8]| !text.is_empty() && text.iter().all(u8::is_ascii_digit);
        let is_one_number = |row: &Row| is_number(split_line(row.start).0);
        let has_names = above.last().is_some_and(|row| row.cells.len() > 1);
        if self.separator != Separator::Comma || has_names || !values.iter().all(is_one_number) {
            return Ok(());
        }
        let is_unlike_two_columns = |row: &Row| match &row.cells[..] {
            [_, Cell { text: fraction @ [b'0', _, ..], .. }] => is_digits(fraction),
            cells => cells.len() == 1,
        };
        let (line, example) = (values[0].line, values[0].excerpt());
        if !above.is_empty() || values.iter().any(is_unlike_two_columns) {
            bail!(
                Format,
                "line {line}: the commas in rows like {example} may part columns or lie within \
                 numbers; set the separator or the decimal mark"
            );
        }
        if self.columns == 2 {
            self.notices.push(format!(
                "line {line}: took rows like {example} as two columns; if the comma is decimal, \
                 set the decimal mark"
            ));
        }
        Ok(())
    }

    /// A row may end in separators, unless the header names the columns that they leave empty.
    fn note_empty_tail(&mut self, above: &[Row], first: &Row) -> Result<()> {
        let (line, column) = (first.line, self.columns + 1);
        if first.has_empty_tail {
            if above.last().is_some_and(|header| header.cells.len() >= column) {
                bail!(Format, "line {line}, column {column}: {EMPTY_CELL}");
            }
            self.notices
                .push(format!("line {line}: skipped the empty cells from column {column} on"));
        }
        Ok(())
    }

    fn note_titles_and_header(&mut self, above: &[Row], is_header_promised: bool) -> Result<()> {
        let (columns, has_words) = (self.columns, self.separator == Separator::Spaces);
        // Lines of units may follow the names, but a title can be told only by its cell count.
        let fitting = above.iter().rev().take_while(|row| row.cells.len() == columns).count();
        let fitting = if columns == 1 || has_words { fitting.min(1) } else { fitting };
        if let Some(last) = above.last().filter(|_| fitting == 0) {
            let (line, count) = (last.line, last.cells.len());
            if is_header_promised || (count > 1 && !has_words) {
                bail!(
                    Format,
                    "line {line}: the header has {count} names, but line {} has {columns} values; \
                     if it is a title, set the lines to skip",
                    self.line
                );
            }
        }
        for (index, row) in above.iter().enumerate() {
            let what = match index.cmp(&(above.len() - fitting)) {
                std::cmp::Ordering::Less => "skipped the title",
                std::cmp::Ordering::Greater => "skipped the further header",
                std::cmp::Ordering::Equal => {
                    self.column_names = row.cells.iter().map(Cell::name).collect();
                    "took column names from"
                }
            };
            self.notices.push(format!("line {}: {what} {}", row.line, row.excerpt()));
        }
        if self.column_names.first().is_some_and(String::is_empty) {
            let notice = "the first column has no name; if it numbers the rows, set the columns";
            self.notices.push(notice.into());
        }
        Ok(())
    }
}
