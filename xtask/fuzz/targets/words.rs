//! Word vectors in each layout, and gzip around them.
#![no_main]

use nd_fuzz::files;
use nd_io::{Format, Reader, Writer, delimited};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    files::check(bytes, &[Format::WordText, Format::WordBinary, Format::WordJson]);
    if Format::detect(bytes).is_ok_and(|format| format == Format::WordText) {
        assert!(delimited::read(bytes).is_err(), "a table was taken for word vectors");
    }
    // The text that we write must be known again by its content.
    let read = files::reader(bytes).word_vectors();
    if let Some(read) = read.ok().filter(|read| !read.words().is_empty()) {
        let mut text = Vec::new();
        Writer::new(&mut text, Format::WordText).all(read.entries()).unwrap();
        files::assert_same(read.words(), &Reader::new(&text[..]).entry("words").unwrap());
    }
});
