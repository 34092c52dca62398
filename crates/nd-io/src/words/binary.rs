//! Google's binary form: a line of counts, and then each word, a space and its little-endian values.

use memchr::{memchr, memchr2};
use nd_buffer::internal::{fill_from, reserve};
use nd_core::{Result, bail, error};

use super::HostWordVectors;
use super::rows::{Counts, Rows};
use crate::source::Source;
use crate::text::excerpt;

/// Still in cache when its values are copied out.
const BLOCK_BYTES: usize = 256 << 10;
const MOST_WORD_BYTES: usize = 32;
const MOST_HEADER_BYTES: usize = 64;

/// The counts that start an input, and what follows their line.
pub(super) fn header(head: &[u8]) -> Option<(Counts, &[u8])> {
    let end = memchr(b'\n', &head[..head.len().min(MOST_HEADER_BYTES)])?;
    let counts = Counts::parse(head[..end].trim_ascii_end())?;
    counts.documents.is_none().then_some((counts, &head[end + 1..]))
}

pub(super) fn read(source: &mut Source) -> Result<HostWordVectors> {
    let head = source.peek(MOST_HEADER_BYTES)?;
    let Some((counts, header_bytes)) = header(head).map(|(it, rest)| (it, head.len() - rest.len()))
    else {
        return Err(error!(Format, "the first line does not count words and values").at_byte(0));
    };
    source.skip(header_bytes as u64)?;
    let most_values = source.present().map(|bytes| bytes / 4);
    let mut rows = Rows::new(counts.size, Some(counts), most_values).map_err(|it| it.at_byte(0))?;

    let (mut block, mut held) = (Vec::new(), 0);
    loop {
        // The block grows only if the bytes that came have filled it with one word.
        if held == block.len() {
            reserve(&mut block, held.max(BLOCK_BYTES))?;
            block.resize(held + held.max(BLOCK_BYTES), 0);
        }
        held += fill_from(source, &mut block[held..])?;
        let mut rest = &block[..held];
        let taken = take_rows(&mut rest, counts.size, &mut rows).and_then(|()| {
            if held < block.len() && !rest.trim_ascii().is_empty() {
                bail!(Truncated, "the input ends within word {} or its values", rows.count() + 1);
            }
            Ok(())
        });
        let left = rest.len();
        taken.map_err(|error| error.at_byte(source.position() - left as u64))?;
        if held < block.len() {
            return rows.finish(0);
        }
        block.copy_within(held - left.., 0);
        held = left;
    }
}

/// Takes the whole rows from the start of `bytes`.
fn take_rows(bytes: &mut &[u8], size: usize, rows: &mut Rows) -> Result<()> {
    loop {
        let row = bytes.strip_prefix(b"\n").unwrap_or(bytes);
        let Some(end) = memchr2(b' ', b'\n', row) else { return Ok(()) };
        if row[end] == b'\n' && !row.trim_ascii_start().is_empty() {
            let number = rows.count() + 1;
            bail!(Format, "word {number} has a line break, so vectors may not have {size} values");
        }
        let found = row[end + 1..].split_at_checked(size.saturating_mul(4));
        let Some((values, rest)) = found.filter(|_| row[end] == b' ') else { return Ok(()) };
        if is_shifted(values, rest) {
            let word = excerpt(&row[..end]);
            bail!(
                Format,
                "the word that starts with {word} has a space, which this form cannot hold"
            );
        }
        rows.push_word(&row[..end])?;
        for (value, stored) in rows.new_values()?.iter_mut().zip(values.as_chunks().0) {
            *value = f32::from_le_bytes(*stored);
        }
        *bytes = rest;
    }
}

/// Whether `values` start with the rest of a word and a space, as gensim writes a phrase. Their own
/// last bytes then start the `next` word, and are no text.
fn is_shifted(values: &[u8], next: &[u8]) -> bool {
    let Some(end) = values.iter().take(MOST_WORD_BYTES).position(|&byte| byte <= b' ') else {
        return false;
    };
    if end == 0 || values[end] != b' ' || !values[..end].is_ascii() {
        return false;
    }
    // The last byte of an `f32` of a usual size is its sign and the top of its exponent.
    let Some(moved @ [.., last]) = next.get(..=end) else { return false };
    let word = next.split(|&byte| byte == b' ').next().unwrap_or_default();
    (0x38..=0x41).contains(&(last & 0x7f))
        && !moved.starts_with(b"\n")
        && (str::from_utf8(word).is_err() || word.iter().any(u8::is_ascii_control))
}
