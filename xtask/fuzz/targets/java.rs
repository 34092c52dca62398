//! Java object streams: their arrays, data sets, normalizers and networks.
#![no_main]

use nd_dl4j::{Loader, Model};
use nd_fuzz::files::{self, reader};
use nd_fuzz::limits;
use nd_io::Format;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    files::check(bytes, &[Format::JavaObject]);
    nd_io::java::strings(bytes, limits());
    let _ = reader(bytes).data_set();
    let _ = reader(bytes).normalizer();
    let _ = Loader::new().limits(limits()).saved_from_bytes(bytes).and_then(Model::new);
});
