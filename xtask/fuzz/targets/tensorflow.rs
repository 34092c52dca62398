//! TensorFlow's graphs, which are described, run and exported, and its event files.
#![no_main]

use nd_fuzz::{Choices, graphs, mutate};
use nd_graph::samediff;
use nd_graph::tensorflow::Graph;
use nd_graph::tensorflow::events::Events;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The input is also one event, which comes twice since a series remembers its first.
    let record = [checked(&(bytes.len() as u64).to_le_bytes()), checked(bytes)].concat();
    Events::new(&[&record, &record, bytes].concat()[..]).for_each(drop);
    Events::new(bytes).for_each(drop);

    let Ok(graph) = Graph::read(bytes) else { return };
    let written = write(&graph);
    assert_eq!(write(&Graph::read(&written[..]).unwrap()), written);
    if let Ok(description) = graph.describe() {
        let _ = (description.to_string(), description.to_json(), description.to_dot());
    }

    let (inputs, outputs) = (graph.inputs(), graph.outputs());
    let Ok(program) = graph.prepare(&inputs, &outputs) else { return };
    graphs::run(&program, &mut Choices::of(bytes));
    if let Ok(exported) = samediff::Graph::from_tensorflow(&graph, &outputs)
        && let Ok(program) = exported.prepare(exported.inputs(), &outputs)
    {
        graphs::run(&program, &mut Choices::of(bytes));
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], len: usize, most: usize, seed: u32| {
    mutate::protobuf(data, len, most, seed)
});

fn write(graph: &Graph) -> Vec<u8> {
    let mut bytes = Vec::new();
    graph.write(&mut bytes).unwrap();
    bytes
}

/// The bytes and their checksum, as an event file has them.
fn checked(bytes: &[u8]) -> Vec<u8> {
    let checksum = crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8);
    [bytes, &checksum.to_le_bytes()].concat()
}
