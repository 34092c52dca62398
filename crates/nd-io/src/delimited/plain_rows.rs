//! The short cut for a line of bare numbers, which needs no CSV reader.

use nd_core::DType;

use super::Separator;
use super::blocks::past_break;
use crate::text::{Number, is_long_integer};

/// What follows `count` row labels, unless those need the CSV reader.
#[inline]
pub(super) fn past_labels(mut text: &[u8], separator: Separator, count: usize) -> Option<&[u8]> {
    for _ in 0..count {
        let len = memchr::memchr3(separator.byte(), b'\n', b'\r', text)?;
        let ([b'"', inner @ .., b'"'] | inner) = &text[..len];
        let is_plain = len > 0 && !inner.iter().any(|byte| b"\"\t".contains(byte));
        text = text[len..].strip_prefix(&[separator.byte()]).filter(|_| is_plain)?;
    }
    Some(text)
}

/// Takes a line of `columns` bare numbers in one pass, and returns what follows it. Declines any
/// other line, perhaps after pushing some values.
#[inline]
pub(super) fn plain_row<'a, T: Number>(
    mut text: &'a [u8],
    separator: Separator,
    columns: usize,
    values: &mut Vec<T>,
) -> Option<&'a [u8]> {
    let (separator, mut left) = (separator.byte(), columns);
    loop {
        while let [b' ', rest @ ..] = text {
            text = rest;
        }
        if left == 0 {
            return past_break(text);
        }
        let (value, len) = T::prefix(text)?;
        if T::DTYPE == DType::F64 && is_long_integer(&text[..len]) {
            return None;
        }
        values.push(value);
        left -= 1;
        text = match &text[len..] {
            [byte, rest @ ..] if *byte == separator => rest,
            rest if left == 0 => rest,
            _ => return None,
        };
    }
}
