//! The text formats: ND4J's `writeTxt`, the Jackson JSON forms and delimited text.

mod columns;
mod delimited;
mod exact;
mod golden;
mod json;
mod mutation;
mod strings;
mod txt;
mod writers;

use std::fmt::Debug;

use nd_buffer::{Buffer, HostArray};
use nd_core::{Element, Order, Result};

fn array<T: Element>(values: &[T], shape: &[usize]) -> HostArray {
    HostArray::from_buffer(Buffer::from_vec(values.to_vec()), shape, Order::C).unwrap()
}

fn written(write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> String {
    let mut text = Vec::new();
    write(&mut text).unwrap();
    String::from_utf8(text).unwrap()
}

/// Each result's error and its kind, one to a line.
fn errors<T: Debug>(results: impl IntoIterator<Item = Result<T>>) -> String {
    let lines = results.into_iter().map(|result| format!("{:?}", result.unwrap_err()));
    lines.collect::<Vec<_>>().join("\n")
}
