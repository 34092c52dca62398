//! What the text formats share: decoding, exact numbers, and quoting input in messages.

mod long_integers;
mod number;
mod print;
pub(crate) mod short;
mod values;

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

pub(crate) use long_integers::{LongIntegers, is_long_integer};
pub(crate) use number::{Fault, Number, ungrouped};
pub(crate) use print::{buffered, for_each_scalar, write_number};
pub(crate) use values::{Values, push};

/// The input without its byte-order mark, and as UTF-8 if the mark says UTF-16.
pub(crate) fn decoded(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

/// All of a text of at most so many bytes, in the encodings that tables may have.
#[doc(hidden)]
pub fn read_text(reader: impl Read, most_bytes: u64) -> nd_core::Result<String> {
    let text = std::io::read_to_string(decoded(reader).take(most_bytes + 1))?;
    if text.len() as u64 > most_bytes {
        nd_core::bail!(Limit, "the text is longer than {most_bytes} bytes");
    }
    Ok(text)
}

/// The first bytes of an input, [`decoded`].
pub(crate) fn decoded_head(head: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    decoded(head).read_to_end(&mut text).expect("reading memory cannot fail");
    text
}

/// The start of some input, in quotes and with control characters escaped.
pub(crate) fn excerpt(text: &[u8]) -> String {
    const SHOWN: usize = 60;
    let ellipsis = if text.len() > SHOWN { "..." } else { "" };
    format!("{:?}{ellipsis}", String::from_utf8_lossy(&text[..text.len().min(SHOWN)]))
}
