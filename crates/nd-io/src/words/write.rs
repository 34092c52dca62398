//! Writing word vectors as text, and in Google's binary form.

use std::io::Write;

use nd_core::{DType, Result, bail};

use super::{HostWordVectors, spelling};
use crate::Format;
use crate::text::write_number;
use crate::writer::Named;

pub(crate) fn write(out: &mut dyn Write, format: Format, arrays: &[Named]) -> Result<()> {
    let all = HostWordVectors::from_entries(arrays.iter().copied())?;
    if format == Format::WordJson {
        bail!(Unsupported, "{format} is only read; use word-text or word-binary");
    } else if arrays.len() > 2 {
        bail!(Value, "{format} holds only words and vectors; use npz to keep the other arrays");
    }
    let (count, size) = (all.words.len(), all.vectors.shape()[1]);
    let rows = || Ok::<_, nd_core::Error>(all.vectors.as_slice::<f32>()?.chunks(size));
    if format == Format::WordBinary {
        all.words.strings()?.try_for_each(check_binary)?;
    }
    let mut pending = format!("{count} {size}\n").into_bytes();
    for (index, (word, row)) in all.words.strings()?.zip(rows()?).enumerate() {
        let start = pending.len();
        if format == Format::WordBinary {
            write!(pending, "{word} ")?;
            pending.extend(row.iter().flat_map(|value| value.to_le_bytes()));
            pending.push(b'\n');
        } else {
            write_line(&mut pending, &spelling::encode(word), row)?;
            // A first word such as `#tag` would make the file a table with a comment.
            if index == 0 && Format::detect(&pending).ok() != Some(format) {
                pending.truncate(start);
                write_line(&mut pending, &spelling::base64(word), row)?;
            }
        }
        out.write_all(&pending)?;
        pending.clear();
    }
    Ok(out.write_all(&pending)?)
}

/// No reader of this form knows an escape, so such a word could only come back changed.
fn check_binary(word: &str) -> Result<()> {
    if word.is_empty() || word.contains([' ', '\n']) {
        bail!(
            Value,
            "Google's binary form cannot hold the word {word:?}, since a space or a line break ends \
             a word there; write text, as .vec"
        );
    }
    Ok(())
}

fn write_line(line: &mut Vec<u8>, word: &str, row: &[f32]) -> Result<()> {
    line.extend(word.as_bytes());
    for &value in row {
        line.push(b' ');
        write_number(line, value.into(), DType::F32)?;
    }
    line.push(b'\n');
    Ok(())
}
