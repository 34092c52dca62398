//! A cell, and what its text stands for.

use std::borrow::Cow;

use super::decimal_marks::is_number;
use super::strings;

/// What pandas, R and databases write for a missing number. Case matters, since `Na` is a name.
const MISSING: [&[u8]; 8] = [b"", b"NA", b"N/A", b"n/a", b"<NA>", b"NULL", b"null", b"None"];

#[derive(Clone)]
pub(super) struct Cell<'a> {
    pub(super) text: Cow<'a, [u8]>,
    pub(super) is_quoted: bool,
}

impl Cell<'_> {
    /// As the name of a column.
    pub(super) fn name(&self) -> String {
        let mut name = String::from_utf8_lossy(&self.text).into_owned();
        strings::unguard(&mut name);
        name
    }

    pub(super) fn integer(&self) -> Option<i128> {
        str::from_utf8(&self.text).ok()?.parse().ok()
    }

    /// Whether it is a value that is not written as an integer, such as `1.0`, `1e-05` or `inf`.
    pub(super) fn is_float(&self) -> bool {
        self.integer().is_none() && is_number(&self.text)
    }

    /// Whether it is a number that is written with a decimal mark, even if only as in `1.0`.
    pub(super) fn has_fraction(&self) -> bool {
        self.text.iter().any(|byte| b".,".contains(byte)) && is_number(&self.text)
    }
}

pub(super) fn is_missing(text: &[u8]) -> bool {
    MISSING.contains(&text)
}

/// Whether a spreadsheet in some language shows this for a failed formula: `#NV`, `#¡DIV/0!`,
/// `#ЗНАЧ!`, `#Num!`, `###` or `Err:502`.
pub(super) fn is_error(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    let Some(word) = text.strip_prefix('#') else {
        let code = text.split_once(':').map_or("", |(_, code)| code);
        return code.len() == 3 && code.parse::<u16>().is_ok();
    };
    let is_capitals = !word.contains(char::is_lowercase)
        && word.contains(|c: char| c.is_alphabetic() || c == '#');
    // Two of the three signs are enough, since some languages lack each.
    let is_marked = word.ends_with(['!', '?']) || word.starts_with("N/A");
    let signs = [is_capitals, is_marked, !word.contains(' ')];
    word.len() > 1 && !word.starts_with(' ') && signs.iter().filter(|&&sign| sign).count() > 1
}

/// Whether `text` may be a mistyped or missing number: more digits and marks than letters.
pub(super) fn resembles_number(text: &[u8]) -> bool {
    let count = |is_wanted: fn(&u8) -> bool| text.iter().filter(|byte| is_wanted(byte)).count();
    let digits =
        String::from_utf8_lossy(text).matches(|c| matches!(c, '0'..='9' | '０'..='９')).count();
    let points = count(|byte| b".,".contains(byte));
    // Like `x10`; but `O` and `l` are typed for 0 and 1.
    let is_numbered_name = points == 0
        && text.first().is_some_and(|byte| byte.is_ascii_alphabetic() && !b"Ool".contains(byte));
    (digits > 0 && digits + points >= count(u8::is_ascii_alphabetic) && !is_numbered_name)
        || matches!(text, b"?" | b"-" | b"na" | b"missing")
        || is_missing(text)
        || is_error(text)
}

/// Without white space at its ends, no-break spaces included.
pub(super) fn trimmed(text: &[u8]) -> &[u8] {
    match text {
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => text,
        _ => str::from_utf8(text).map_or(text, |text| text.trim().as_bytes()),
    }
}
