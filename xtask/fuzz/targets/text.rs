//! `writeTxt` and the JSON forms.
#![no_main]

use nd_fuzz::{Choices, DTYPES, files, mutate};
use nd_io::Format;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    files::check(bytes, &[Format::Txt, Format::Json]);
    let _ = files::reader(bytes).text_dtype(Choices::of(bytes).among(&DTYPES)).array();
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], len: usize, most: usize, seed: u32| {
    mutate::json(data, len, most, seed)
});
