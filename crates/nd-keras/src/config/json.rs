//! The JSON that Python writes, made plain.

use nd_core::{Result, error};
use serde_json::Value as Json;

/// Parses it. Tuples and arrays become lists, and numbers that are not finite become strings.
pub(crate) fn parse(text: &[u8]) -> Result<Json> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let mut json = serde_json::from_slice(&with_quoted_specials(text))
        .map_err(|error| error!(Format, "the architecture is no valid JSON: {error}"))?;
    unwrap_lists(&mut json);
    Ok(json)
}

fn with_quoted_specials(mut rest: &[u8]) -> Vec<u8> {
    let (mut text, mut in_string) = (Vec::with_capacity(rest.len()), false);
    while let [first, ..] = rest {
        let mut specials = ["NaN", "Infinity", "-Infinity"].into_iter().filter(|_| !in_string);
        if let Some(word) = specials.find(|word| rest.starts_with(word.as_bytes())) {
            text.extend(format!("{word:?}").bytes());
            rest = &rest[word.len()..];
            continue;
        }
        in_string ^= *first == b'"';
        let (taken, after) = rest.split_at(if *first == b'\\' { 2.min(rest.len()) } else { 1 });
        text.extend(taken);
        rest = after;
    }
    text
}

fn unwrap_lists(json: &mut Json) {
    let place = match (json["class_name"].as_str(), json["type"].as_str()) {
        (Some("__tuple__" | "TensorShape"), _) if json.get("items").is_some() => "/items",
        (Some("__tuple__" | "__numpy__" | "__tensor__"), _) => "/config/value",
        (_, Some("ndarray")) => "/value",
        _ => "/",
    };
    if let Some(items) = json.pointer_mut(place) {
        *json = items.take();
    }
    match json {
        Json::Array(items) => items.iter_mut().for_each(unwrap_lists),
        Json::Object(fields) => fields.values_mut().for_each(unwrap_lists),
        _ => {}
    }
}

/// Removes a field, and gives null if there is none.
pub(crate) fn take(json: &mut Json, key: &str) -> Json {
    json.as_object_mut().and_then(|fields| fields.remove(key)).unwrap_or_default()
}

pub(crate) fn number(json: &Json) -> Option<f64> {
    match json {
        Json::String(text) if text.ends_with("Infinity") || text == "NaN" => text.parse().ok(),
        Json::Bool(flag) => Some(f64::from(*flag)),
        _ => json.as_f64(),
    }
}

/// The items of a list, the values of an object in the order of their keys, or nothing.
pub(crate) fn children(json: &Json) -> impl Iterator<Item = &Json> {
    let values = json.as_object().into_iter().flat_map(|fields| fields.values());
    json.as_array().into_iter().flatten().chain(values)
}

/// A measure of the work of reading it: its values at any depth, and more for long strings.
pub(crate) fn size(json: &Json) -> usize {
    let keys = json.as_object().into_iter().flat_map(|fields| fields.keys());
    let text: usize = keys.map(String::as_str).chain(json.as_str()).map(str::len).sum();
    1 + text / 64 + children(json).map(size).sum::<usize>()
}

/// The start of a value, for an error.
pub(crate) fn excerpt(json: &Json) -> String {
    const LONGEST: usize = 60;
    let text = json.to_string();
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}..", &text[..end]),
        None => text,
    }
}
