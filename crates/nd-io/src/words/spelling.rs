//! How DL4J spells a word in text, where a space would end it.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

const BASE64_MARK: &str = "B64:";
/// What stands for a space in a bare word.
const SPACE: &str = "_Az92_";

/// The bytes of the word that a cell stands for. `B64:` before anything but base64 is just text.
pub(super) fn decode(cell: &[u8]) -> Cow<'_, [u8]> {
    let digits = cell.strip_prefix(BASE64_MARK.as_bytes());
    match (digits.and_then(|digits| BASE64_STANDARD.decode(digits).ok()), str::from_utf8(cell)) {
        (Some(word), _) => word.into(),
        (_, Ok(word)) if word.contains(SPACE) => word.replace(SPACE, " ").into_bytes().into(),
        _ => cell.into(),
    }
}

/// The word itself where it would be read back so, since only DL4J knows the other spelling.
pub(super) fn encode(word: &str) -> Cow<'_, str> {
    let needs_base64 = word.is_empty()
        || word.starts_with(BASE64_MARK)
        || word.contains(SPACE)
        || word.bytes().any(|byte| byte == b' ' || byte.is_ascii_control());
    if needs_base64 { base64(word).into() } else { word.into() }
}

pub(super) fn base64(word: &str) -> String {
    format!("{BASE64_MARK}{}", BASE64_STANDARD.encode(word))
}
