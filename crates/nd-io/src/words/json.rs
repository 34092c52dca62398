//! DL4J's layouts in JSON: the lines of `writeFullModel`, those of `writeSequenceVectors`, which are
//! in base64, and the vocabulary in the zip of `writeWord2Vec`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use memchr::memmem;
use nd_buffer::{Buffer, HostArray};
use nd_core::{Result, bail, error};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::HostWordVectors;
use super::rows::{Counts, Rows};
use super::text::{for_each_block, lines, on_line, with_blocks};
use crate::source::Source;
use crate::text::Number;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    layers_size: usize,
    #[serde(default)]
    vocab_size: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Word {
    word: String,
    index: Option<i64>,
    #[serde(default)]
    is_label: bool,
}

/// `writeFullModel` gives the `word`, and `writeSequenceVectors` an `object`: a [`Word`] as JSON.
#[derive(Deserialize)]
struct Line<'a> {
    word: Option<String>,
    object: Option<String>,
    /// Kept as text, since Jackson writes NaN as a string and serde rounds the last digit.
    #[serde(borrow, alias = "syn0")]
    vector: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Vocabulary {
    #[serde(rename = "VocabList")]
    items: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(rename = "VocabItem")]
    word: String,
}

fn parse<T: DeserializeOwned>(json: impl AsRef<[u8]>) -> Result<T> {
    serde_json::from_slice(json.as_ref()).map_err(|fault| error!(Format, "{fault}"))
}

/// Whether the first line, which may be cut short, holds DL4J's settings and is not all there is.
pub(super) fn sniff(head: &[u8], is_whole: bool) -> bool {
    let are_settings =
        |json: &[u8]| json.starts_with(b"{") && memmem::find(json, b"\"layersSize\":").is_some();
    let mut passed = 0;
    let mut lines = lines(head, &mut passed).map(|(_, line)| line);
    let Some(first) = lines.next() else { return false };
    match BASE64_STANDARD.decode(&first[..first.len() / 4 * 4]) {
        Ok(json) => are_settings(&json),
        Err(_) => {
            are_settings(first)
                && !crate::json::sniff(head)
                && lines.next().map_or(!is_whole, |table| table[0].is_ascii_digit())
        }
    }
}

pub(super) fn read_lines(source: &mut Source) -> Result<HostWordVectors> {
    let (mut gathered, mut labels) = (None, 0);
    let mut take = |number: u64, line: &[u8]| {
        let decoded = match line.trim_ascii() {
            json @ [b'{', ..] => json.to_vec(),
            // The tables that `writeFullModel` puts after the settings.
            [b'0'..=b'9' | b'-', ..] if (2..=3).contains(&number) => return Ok(()),
            digits => BASE64_STANDARD
                .decode(digits)
                .map_err(|_| error!(Format, "it is neither JSON nor base64"))?,
        };
        let Some(rows) = &mut gathered else {
            let Settings { layers_size: size, vocab_size: words } = parse(decoded)?;
            // Only `writeFullModel` keeps the count up to date.
            let counts = line.starts_with(b"{").then_some(Counts { words, size, documents: None });
            gathered = Some((Rows::new(size, counts, None)?, size));
            return Ok(());
        };
        labels += usize::from(take_row(&decoded, &mut rows.0, rows.1)?);
        Ok(())
    };
    with_blocks(source, |blocks| {
        for_each_block(blocks, |lines| {
            lines.iter().try_for_each(|&(at, line)| take(at, line).map_err(|it| on_line(it, at)))
        })
    })?;
    let Some((rows, _)) = gathered else { bail!(Truncated, "the text holds no words") };
    let mut read = rows.finish(labels)?;
    read.notices.push("skipped what is for training: settings, counts, codes and any syn1".into());
    Ok(read)
}

/// Tells whether the word is a label.
fn take_row(json: &[u8], rows: &mut Rows, size: usize) -> Result<bool> {
    let line: Line = serde_json::from_slice(json).map_err(|fault| error!(Format, "{fault}"))?;
    let Word { word, is_label, .. } = match (line.word, line.object) {
        (Some(word), _) => Word { word, index: None, is_label: false },
        (None, Some(object)) => parse(object)?,
        (None, None) => bail!(Format, "it has no word"),
    };
    if line.vector.len() != size {
        bail!(Format, "the vector of {word:?} has the length {}, not {size}", line.vector.len());
    }
    rows.push_word(word.as_bytes())?;
    for (value, text) in rows.new_values()?.iter_mut().zip(line.vector) {
        let text = text.get().trim_matches('"').as_bytes();
        *value = f32::parse(text).map_err(|fault| fault.about(text))?;
    }
    Ok(is_label)
}

/// The rows of `vectors` with the words of a `vocabulary.json`, each of which says its row.
pub(crate) fn with_vocabulary(json: &[u8], vectors: &HostArray) -> Result<HostWordVectors> {
    let Vocabulary { items } = parse(json)?;
    let mut words = vec![None; items.len()];
    for item in items {
        let Word { word, index, .. } = parse(item.word)?;
        match index.and_then(|index| words.get_mut(usize::try_from(index).ok()?)) {
            Some(place @ None) => *place = Some(word),
            _ => bail!(Format, "the word {word:?} has no row of its own"),
        }
    }
    let words = HostArray::from(Buffer::from_strings(words.into_iter().flatten()));
    HostWordVectors::new(&words, vectors)
}
