//! Writing a list of strings, with the bytes that Java gives an `ArrayList`.

use super::MAGIC;
use super::class::{SERIALIZABLE, WRITES_BY_ITSELF};
use super::parse::{BLOCK, CLASS, END, LONG_STRING, NULL, OBJECT, STRING};

/// The `serialVersionUID` of `ArrayList`.
const VERSION: i64 = 8_683_452_581_122_892_189;

/// A stream of one `ArrayList` of these strings.
pub fn list_of<'a>(strings: impl ExactSizeIterator<Item = &'a str>) -> Vec<u8> {
    let count = (strings.len() as u32).to_be_bytes();
    let class: [&[u8]; 6] = [
        &MAGIC,
        &[OBJECT, CLASS],
        b"\0\x13java.util.ArrayList",
        &VERSION.to_be_bytes(),
        &[SERIALIZABLE | WRITES_BY_ITSELF],
        b"\0\x01I\0\x04size",
    ];
    let mut bytes = [&class.concat()[..], &[END, NULL], &count, &[BLOCK, 4], &count].concat();
    for text in strings.map(cesu8::to_java_cesu8) {
        match u16::try_from(text.len()) {
            Ok(len) => bytes.extend([&[STRING][..], &len.to_be_bytes()].concat()),
            Err(_) => {
                bytes.extend([&[LONG_STRING][..], &(text.len() as u64).to_be_bytes()].concat())
            }
        }
        bytes.extend(&*text);
    }
    bytes.push(END);
    bytes
}
