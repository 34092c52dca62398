//! Keras's models, which are described and run. An architecture alone is lowered too.
#![no_main]

use nd_fuzz::{Choices, graphs, limits, mutate};
use nd_keras::Loader;

libfuzzer_sys::fuzz_target!(init: nd_fuzz::let_guarded_panics_unwind(), |bytes: &[u8]| {
    let Ok(model) = Loader::new().limits(limits()).read(bytes) else { return };
    if let Ok(program) = model.prepare(model.inputs(), model.outputs()) {
        graphs::run(&program, &mut Choices::of(bytes));
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], len: usize, most: usize, seed: u32| {
    let mutate = if data.starts_with(b"{") { mutate::json } else { mutate::words };
    mutate(data, len, most, seed)
});
