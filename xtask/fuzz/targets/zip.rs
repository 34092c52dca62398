//! Zips and `.npz`. Any other input is put into a zip, under a name that may decide how it is read.
#![no_main]

use nd_fuzz::{Choices, files, zip_of};
use nd_io::Format;

const NAMES: [&str; 7] = ["a", "a.npy", "a/0", "a/0.npy", "a.csv", "a.json", "normalizer.bin"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let first = Choices::of(bytes).below(NAMES.len() - 1);
    let zip = match bytes.starts_with(b"PK") {
        true => bytes,
        false => &zip_of(&[(NAMES[first], bytes), (NAMES[first + 1], bytes)]),
    };
    files::check_as(zip, Format::Zip);
    let _ = files::reader(zip).normalizer();
});
