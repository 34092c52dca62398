//! Sampling the first rows, and choosing the separator by them.

use nd_core::{Result, bail};

use super::blocks::{Blocks, lines_past};
use super::header::{self, Schema};
use super::notices::Notices;
use super::record::{Content, Records, Row};
use super::{DecimalMark, Options, Separator, columns};

/// A tie goes to the earlier, so that a comma is a separator only where it makes more numbers.
const SEPARATORS: [Separator; 5] =
    [Separator::Tab, Separator::Semicolon, Separator::Pipe, Separator::Comma, Separator::Spaces];
/// The rows that are looked at, and so the most that can precede the values.
const SAMPLE_ROWS: usize = 200;

/// Works out how the table is laid out, and leaves `blocks` at its first row of values.
pub(super) fn schema(blocks: &mut Blocks, options: &Options) -> Result<Schema> {
    let line = blocks.skip_lines(options.skip_lines)?;
    // Wide rows are slow to judge, so this starts on a little of the text.
    let mut wanted = 16 << 10;
    loop {
        let text = lines_past(blocks.lines(), wanted);
        let is_all_read = text.len() == blocks.lines().len();
        let (separator, rows) = best_sample(text, line, options);
        let values = rows.iter().filter(|row| 2 * row.numbers() >= row.judged().len());
        if (is_all_read && blocks.is_at_end()) || rows.len() == SAMPLE_ROWS || values.count() > 1 {
            if rows.is_empty() {
                bail!(Truncated, "the text holds no rows");
            }
            let is_chosen = options.chosen().next().is_some();
            let find = if is_chosen { columns::schema } else { header::schema };
            let mut schema = find(separator, &rows, options)?;
            let mut above = &text[..text.len() - schema.text_len];
            let mut records = Records::new(above, line, separator, Content::Numbers);
            let mut skipped = Notices::default();
            while !matches!(records.advance(), Ok(false)) {
                let row = &records.row;
                if schema.may_be_missing(row) {
                    (above, schema.line) = (&above[..above.len() - row.start.len()], row.line);
                    break;
                }
                skipped.admit(row);
            }
            schema.notices.splice(..0, skipped.sentences());
            blocks.consume(above.len());
            return Ok(schema);
        }
        options.limits.check_header(text.len() as u64)?;
        wanted = 4 * text.len();
        if is_all_read {
            blocks.extend()?;
        }
    }
}

/// The separator that finds the most of the wanted names, or else makes the most numbers, above all
/// in rows of nothing else.
fn best_sample<'a>(text: &'a [u8], line: u64, options: &Options) -> (Separator, Vec<Row<'a>>) {
    let content = if options.chosen().next().is_none() { Content::Numbers } else { Content::Mixed };
    let sample = |separator| {
        let (mut records, mut rows) = (Records::new(text, line, separator, content), Vec::new());
        while rows.len() < SAMPLE_ROWS && !matches!(records.advance(), Ok(false)) {
            rows.extend(Some(std::mem::take(&mut records.row)).filter(|row| !row.is_empty()));
            // Labels follow an empty corner, and may start with `#`.
            if matches!(&rows[..], [row] if row.cells[0].text.is_empty() && row.filled() > 1) {
                records.content = Content::Mixed;
            }
        }
        (separator, rows)
    };
    let names = options.names();
    let score = |(separator, rows): &(Separator, Vec<Row>)| {
        if !names.is_empty() {
            let (index, found) = columns::best_header(rows, &names);
            let is_parted = rows.get(index).is_some_and(|row| row.filled() > 1);
            return (true, true, found, usize::from(is_parted));
        }
        // Decimal commas can part cells too only if quotes keep the two uses apart.
        let mut cells = rows.iter().flat_map(Row::judged);
        let is_possible = (*separator, options.decimal_mark)
            != (Separator::Comma, Some(DecimalMark::Comma))
            || cells.any(|cell| cell.is_quoted && cell.text.contains(&b','));
        // An empty corner above row labels tells the separator, whatever the labels hold.
        let start = |row: &Row| (row.cells.len(), row.cells[0].text.is_empty());
        let has_corner = matches!(rows.last().map(start), Some((len @ 2.., false)) if rows.iter().any(|row| start(row) == (len, true)));
        let clean = rows.iter().filter(|row| row.is_clean()).map(Row::numbers).sum();
        (is_possible, has_corner, clean, rows.iter().map(Row::numbers).sum::<usize>())
    };
    // Those that never occur all give one column, so the first of them stands for the rest.
    let occurs = |it: Separator| {
        text.contains(&it.byte()) || (it == Separator::Spaces && text.contains(&b'\t'))
    };
    let absent = SEPARATORS.into_iter().find(|&it| !occurs(it));
    let is_candidate = |&it: &Separator| {
        options.separator.map_or(occurs(it) || Some(it) == absent, |only| it == only)
    };
    SEPARATORS.into_iter().rev().filter(is_candidate).map(sample).max_by_key(score).expect("one is")
}
