//! `.npy` and safetensors.
#![no_main]

use nd_io::Format;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    nd_fuzz::files::check(bytes, &[Format::Npy, Format::Safetensors]);
});
