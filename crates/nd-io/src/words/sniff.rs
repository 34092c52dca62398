//! Telling word vectors from tables, which they much resemble.

use memchr::memrchr2;
use nd_core::ErrorKind;

use super::rows::Counts;
use super::text::{Outline, cells, is_number, lines};
use super::{binary, json};
use crate::detect::{HEAD_BYTES, is_binary};
use crate::text::decoded_head;
use crate::{Format, delimited};

/// The format of word vectors that `head` starts. Text that loads as a table is always a table.
pub(crate) fn sniff(head: &[u8]) -> Option<Format> {
    let (decoded, is_whole) = (decoded_head(head), head.len() < HEAD_BYTES);
    if json::sniff(&decoded, is_whole) {
        return Some(Format::WordJson);
    }
    // The last cell may be cut short, and one line may be longer than the head.
    let up_to = |a, b| match is_whole {
        true => &decoded[..],
        false => &decoded[..memrchr2(a, b, &decoded).unwrap_or(0)],
    };
    let is_no_table = |text| delimited::read(text).is_err_and(|it| it.kind() == ErrorKind::Format);
    if is_google(head) {
        return (head.iter().any(is_binary) || is_no_table(head)).then_some(Format::WordBinary);
    }
    let (whole_cells, whole_lines) = (up_to(b' ', b'\n'), up_to(b'\n', b'\r'));
    let has_rows =
        lines(whole_lines, &mut 0).any(|(at, line)| at > 1 || Counts::parse(line).is_none());
    let (sample, is_cut) = if has_rows { (whole_lines, false) } else { (whole_cells, !is_whole) };
    (is_text(sample, is_cut) && is_no_table(sample)).then_some(Format::WordText)
}

/// The format to read for a caller who knows that these are word vectors.
pub(crate) fn presume(head: &[u8]) -> Format {
    sniff(head).unwrap_or(if is_google(head) { Format::WordBinary } else { Format::WordText })
}

/// Whether the counts are followed by a word and by bytes that are no line of numbers.
fn is_google(head: &[u8]) -> bool {
    let Some((counts, rest)) = binary::header(head) else { return false };
    let Some(end) = rest.iter().position(|byte| b" \n".contains(byte)) else { return false };
    let values = &rest[end + 1..];
    let is_spelled = lines(values, &mut 0)
        .next()
        .is_some_and(|(_, line)| cells(line).all(is_number) && cells(line).count() == counts.size);
    let first = &values[..values.len().min(counts.size.saturating_mul(4))];
    let is_raw = values.iter().any(is_binary)
        || str::from_utf8(first).is_err_and(|fault| fault.error_len().is_some());
    rest[end] == b' ' && is_raw && !is_spelled
}

/// Whether the lines are words with numbers. With `is_cut`, the last one goes on.
fn is_text(sample: &[u8], is_cut: bool) -> bool {
    let Some(outline) = Outline::of(sample) else { return false };
    let mut passed = 0;
    let rows = lines(sample, &mut passed).skip(usize::from(outline.header.is_some()));
    let rows = Vec::from_iter(rows.map(|(_, line)| outline.split(line)));
    let Some([_, _, values]) = rows.first() else { return false };
    let count = cells(values).count();
    let fits = cells(values).all(is_number)
        && (count == outline.size || (is_cut && (1..outline.size).contains(&count)));
    let has_word = |[_, word, values]: &[&[u8]; 3]| {
        !starts_as_number(word) && cells(values).next().is_some_and(is_number)
    };
    let are_most_words = 2 * rows.iter().filter(|row| has_word(row)).count() > rows.len();
    fits && match outline.header {
        // A header as wide as the rows may be a row of a faulty table.
        Some(counts) if counts.size == 1 + usize::from(counts.documents.is_some()) => {
            has_word(&rows[0]) || are_most_words
        }
        Some(_) => true,
        // One value would fit a title or a setting too, and tabs suggest a table with labels.
        None => outline.size > 1 && !values.contains(&b'\t') && are_most_words,
    }
}

/// Dates, amounts and numbers with a decimal comma do, too.
fn starts_as_number(cell: &[u8]) -> bool {
    is_number(cell)
        || cell.iter().find(|byte| !b"+-.\"".contains(byte)).is_some_and(u8::is_ascii_digit)
}
