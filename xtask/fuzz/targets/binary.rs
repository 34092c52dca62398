//! ND4J's files of arrays: binary in every layout, buffers, `BinarySerde`, FlatArrays and base64.
#![no_main]

use nd_fuzz::files;
use nd_io::Format::{Base64, Binary, BinarySerde, Buffer, FlatArray};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    files::check(bytes, &[Binary, Buffer, BinarySerde, FlatArray, Base64]);
});
