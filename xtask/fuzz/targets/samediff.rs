//! SameDiff's graphs, as files of arrays and as programs.
#![no_main]

use nd_fuzz::{Choices, files, graphs};
use nd_graph::samediff::Graph;
use nd_io::Format;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = files::reader(bytes).format(Format::FlatGraph).all();
    let Ok(graph) = Graph::read(bytes) else { return };
    let inputs = graph.inputs();
    // One at a time, so that an op that fails does not hide the rest.
    for output in graph.outputs().into_iter().take(64) {
        if let Ok(program) = graph.prepare(&inputs, [output]) {
            graphs::run(&program, &mut Choices::of(output.as_bytes()));
        }
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], len: usize, most: usize, seed: u32| {
    nd_fuzz::mutate::words(data, len, most, seed)
});
