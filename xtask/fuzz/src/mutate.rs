//! Mutations that keep a file well formed, to reach what lies behind the syntax.
//!
//! Each changes the first `len` bytes of `data`, and returns a new length of at most `most`.

use std::ops::Range;

use libfuzzer_sys::fuzzer_mutate;

use crate::Choices;

const EDGES: [i64; 14] =
    [0, 1, 2, 3, 4, -1, -2, 64, 1000, 1 << 16, i32::MAX as i64, 1 << 32, i64::MAX, i64::MIN];

/// Overwrites a few little-endian words, and so keeps the offsets of a file right.
pub fn words(data: &mut [u8], len: usize, most: usize, seed: u32) -> usize {
    let choices = &mut Choices(seed);
    // Such files are mostly padding.
    let used = Vec::from_iter((0..len).filter(|&at| data[at] != 0));
    if used.is_empty() || choices.below(8) == 0 {
        return fuzzer_mutate(data, len, most);
    }
    let near = choices.among(&used);
    for _ in 0..=choices.below(2) {
        let width = choices.among(&[1, 1, 2, 4, 8]);
        let [at, other] = [(near + choices.below(32)).saturating_sub(16), choices.among(&used)]
            .map(|at| at - at % width);
        if at.max(other) + width > len {
            continue;
        }
        match choices.below(4) {
            0 => data.copy_within(other..other + width, at),
            1 => data[at] = data[at].wrapping_add(choices.below(33) as u8).wrapping_sub(16),
            _ => data[at..][..width].copy_from_slice(&choices.among(&EDGES).to_le_bytes()[..width]),
        }
    }
    len
}

/// Replaces a number with one at an edge, or any value with another from the same text.
pub fn json(data: &mut [u8], len: usize, most: usize, seed: u32) -> usize {
    let (text, choices) = (&data[..len], &mut Choices(seed));
    let values = json_values(text);
    if values.is_empty() || choices.below(4) == 0 {
        return fuzzer_mutate(data, len, most);
    }
    let is_whole = |range: &&Range<usize>| text[(*range).clone()].iter().all(u8::is_ascii_digit);
    let numbers = Vec::from_iter(values.iter().filter(is_whole));
    let (old, new) = if numbers.is_empty() || choices.below(3) == 0 {
        let [old, new] = [(); 2].map(|()| &values[choices.below(values.len())]);
        (old, text[new.clone()].to_vec())
    } else {
        (choices.among(&numbers), choices.among(&EDGES).to_string().into_bytes())
    };
    let changed = [&text[..old.start], &new, &text[old.end..]].concat();
    store(&changed, data, most)
}

/// Where the strings, numbers, lists and objects are, but for keys.
fn json_values(text: &[u8]) -> Vec<Range<usize>> {
    let (mut values, mut open, mut at) = (Vec::new(), Vec::new(), 0);
    while at < text.len() {
        let (start, rest) = (at, &text[at + 1..]);
        let run = |is_within: fn(&u8) -> bool| rest.iter().take_while(|it| is_within(it)).count();
        at += 1;
        match text[start] {
            b'[' | b'{' => open.push(start),
            b']' | b'}' => values.extend(open.pop().map(|start| start..at)),
            b'"' => {
                at = text.len().min(at + run(|&byte| byte != b'"') + 1);
                values.extend(
                    (!text[at..].trim_ascii_start().starts_with(b":")).then_some(start..at),
                );
            }
            byte if byte.is_ascii_alphanumeric() || byte == b'-' => {
                at += run(|byte| byte.is_ascii_alphanumeric() || b".+-".contains(byte));
                values.push(start..at);
            }
            _ => {}
        }
    }
    values
}

/// Changes, repeats or drops a field at any depth, and mends the lengths around it.
pub fn protobuf(data: &mut [u8], len: usize, most: usize, seed: u32) -> usize {
    let choices = &mut Choices(seed);
    match changed_message(&data[..len], choices).filter(|_| choices.below(8) > 0) {
        Some(changed) => store(&changed, data, most),
        None => fuzzer_mutate(data, len, most),
    }
}

/// `None` if it is no message.
fn changed_message(message: &[u8], choices: &mut Choices) -> Option<Vec<u8>> {
    let (mut rest, mut fields) = (message, Vec::new());
    while !rest.is_empty() {
        let (start, key) = (message.len() - rest.len(), read_varint(&mut rest)?);
        let len = match key & 7 {
            0 => read_varint(&mut rest).map(|_| 0)?,
            1 => 8,
            2 => read_varint(&mut rest)?.try_into().ok()?,
            5 => 4,
            _ => return None,
        };
        let content = rest.split_off(..len)?;
        fields.push((start, message.len() - rest.len(), key, content));
    }
    let (start, end, key, content) = *fields.get(choices.below(fields.len().max(1)))?;
    let field = match (choices.below(16), key & 7) {
        (0, _) => Vec::new(),
        (1, _) => message[start..end].repeat(2),
        (_, 0) => [varint(key), varint(choices.among(&EDGES) as u64)].concat(),
        (_, 2) => {
            let inner = changed_message(content, choices);
            let content = inner.unwrap_or_else(|| changed_bytes(content, choices));
            [varint(key), varint(content.len() as u64), content].concat()
        }
        _ => [varint(key), choices.among(&EDGES).to_le_bytes()[..content.len()].into()].concat(),
    };
    Some([&message[..start], &field, &message[end..]].concat())
}

fn changed_bytes(bytes: &[u8], choices: &mut Choices) -> Vec<u8> {
    let mut changed = bytes.to_vec();
    // Sizes and axes are lists of packed `i32`.
    if let words @ [_, ..] = changed.as_chunks_mut().0
        && choices.below(2) == 0
    {
        let edge = choices.among(&EDGES).clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        words[choices.below(words.len())] = edge.to_le_bytes();
        return changed;
    }
    let most = bytes.len() + 32;
    changed.resize(most, 0);
    let len = fuzzer_mutate(&mut changed, bytes.len(), most);
    changed[..len].into()
}

fn read_varint(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().take(10).position(|&byte| byte < 0x80)?;
    let digits = bytes.split_off(..=last)?.iter().rev();
    Some(digits.fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

fn varint(value: u64) -> Vec<u8> {
    match value >> 7 {
        0 => vec![value as u8],
        rest => [vec![value as u8 | 0x80], varint(rest)].concat(),
    }
}

fn store(changed: &[u8], data: &mut [u8], most: usize) -> usize {
    let len = changed.len().min(most);
    data[..len].copy_from_slice(&changed[..len]);
    len
}
