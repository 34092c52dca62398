//! Telling a format from an input's first bytes.

use nd_core::{Result, bail, error};

use crate::{
    Format, base64, binary, binary_serde, configuration, dataset, flat, foreign, java, json,
    normalizer, npy, safetensors, text, txt,
};

/// Enough for the longest shape information, and a few lines of text.
pub(crate) const HEAD_BYTES: usize = 4096;

/// The format that `head` bears the marks of.
fn marked(head: &[u8]) -> Option<Format> {
    match head {
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Format::Zip),
        _ if let Some(format) = java::sniff(head) => Some(format),
        _ if head.starts_with(npy::MAGIC) => Some(Format::Npy),
        [_, _, _, _, 0, 0, 0, 0, _, _, _, _, 9, ..] if is_event(&head[21.min(head.len())..]) => {
            Some(Format::Events)
        }
        [0x0a, node @ ..] if is_node(node) => Some(Format::TensorFlow),
        _ if normalizer::read::sniff(head) => Some(Format::Normalizer),
        _ if safetensors::sniff(head) => Some(Format::Safetensors),
        _ if txt::sniff(head) => Some(Format::Txt),
        _ if base64::sniff(head) => Some(Format::Base64),
        _ => picture(head)
            .or_else(|| binary::sniff(head))
            .or_else(|| dataset::wire::sniff(head))
            .or_else(|| binary_serde::sniff(head).then_some(Format::BinarySerde))
            .or_else(|| flat::sniff(head))
            .or_else(|| (cfg!(feature = "hdf5") && is_hdf5(head)).then_some(Format::Hdf5)),
    }
}

/// The format of a picture. Text may start with `BM` or `GIF89a` too, so those are not enough.
pub(crate) fn picture(head: &[u8]) -> Option<Format> {
    match head {
        [0x89, b'P', b'N', b'G', ..] => Some(Format::Png),
        [0xff, 0xd8, 0xff, ..] => Some(Format::Jpeg),
        // The length of its second header.
        [b'B', b'M', ..] if matches!(head.get(14..18), Some([12..=124, 0, 0, 0])) => {
            Some(Format::Bmp)
        }
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', rest @ ..] if rest.iter().any(is_binary) => {
            Some(Format::Gif)
        }
        _ => None,
    }
}

pub(crate) fn is_binary(byte: &u8) -> bool {
    byte.is_ascii_control() && !byte.is_ascii_whitespace()
}

/// The length that starts a safetensors file may look like gzip's signature.
pub(crate) fn is_gzip(head: &[u8]) -> bool {
    head.starts_with(&[0x1f, 0x8b, 8]) && !safetensors::sniff(head)
}

/// What follows the time in a file's first event: perhaps a step, and the version.
fn is_event(rest: &[u8]) -> bool {
    rest.windows(12).take(8).any(|window| window == b"brain.Event:")
}

/// What follows a length in a protocol buffer.
pub(crate) fn after_length(bytes: &[u8]) -> &[u8] {
    bytes.iter().take(5).position(|byte| *byte < 0x80).map_or(&[], |last| &bytes[last + 1..])
}

/// A node's length, then its name and its type, each behind a tag and a length.
fn is_node(bytes: &[u8]) -> bool {
    let [0x0a, named @ ..] = after_length(bytes) else { return false };
    let name = after_length(named);
    let end = name.iter().position(|byte| *byte < b' ').unwrap_or(0);
    matches!(name[end..], [0x12, 1..=64, b'A'..=b'Z' | b'_', ..])
}

/// The signature may follow a block of the writer's own, as it does in MATLAB's files.
pub(crate) fn is_hdf5(head: &[u8]) -> bool {
    let is_at =
        |at| head.get(at..).is_some_and(|rest: &[u8]| rest.starts_with(b"\x89HDF\r\n\x1a\n"));
    [0, 512, 1024, 2048].into_iter().any(is_at)
}

/// The reader that can say best what is wrong with some text, if it cannot read it.
fn unmarked_text(head: &[u8]) -> Option<Format> {
    let decoded = text::decoded_head(head);
    match decoded.trim_ascii_start() {
        _ if json::sniff(head) => Some(Format::Json),
        [b'{', ..] => Some(Format::Json),
        text if text.iter().any(is_binary) => None,
        // A title such as `[Orchard]` starts no JSON.
        [b'[', next, ..] if next.is_ascii_alphabetic() => Some(Format::Csv),
        [b'[', ..] => Some(Format::Json),
        _ => Some(Format::Csv),
    }
}

/// The format of a whole input.
pub(crate) fn format(head: &[u8]) -> Result<Format> {
    if head.is_empty() {
        return Err(error!(Truncated, "the input is empty").at_byte(0));
    }
    if let Some(format) = marked(head) {
        return Ok(format);
    }
    if let Some(what) = foreign::by_content(head) {
        bail!(Unsupported, "this is {what}");
    }
    if configuration::sniff(head) {
        return Ok(Format::Configuration);
    }
    let start = &head[..head.len().min(8)];
    crate::words::sniff(head)
        .or_else(|| unmarked_text(head))
        .ok_or_else(|| error!(Format, "unknown format, starting with {start:02x?}").at_byte(0))
}

/// The format of an archive's entry, or else what the entry is. Models keep settings and labels as
/// text, so text counts only if its content or its extension says that it is an array.
pub(crate) fn in_archive(head: &[u8], name: &str) -> Result<Format, &'static str> {
    match marked(head) {
        Some(Format::Zip) => Err("another zip; unpack it first"),
        // A plot that was zipped with a model is none of its arrays.
        Some(format) if format.is_picture() => Err("a picture; unpack it first"),
        Some(format) => Ok(format),
        // Its reader reports the damage. macOS adds an entry of the same name for attributes.
        None if name.ends_with(".npy") && !name.starts_with("__MACOSX/") => Ok(Format::Npy),
        None => {
            match (foreign::by_content(head), unmarked_text(head), Format::from_extension(name)) {
                (Some(what), ..) => Err(what),
                (_, None, _) => Err("not an array"),
                (.., Ok(Format::Csv | Format::Tsv)) => Ok(Format::Csv),
                (.., Ok(Format::Json)) if json::sniff(head) => Ok(Format::Json),
                _ => Err("text"),
            }
        }
    }
}
