//! Gathering words and their values as a file is read.

use std::borrow::Cow;
use std::mem;
use std::str::Utf8Chunk;

use nd_buffer::internal::reserve;
use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Order, Result, bail, error};

use super::HostWordVectors;
use super::text::cells;

/// A first line of `words size`, to which DL4J adds `documents`.
#[derive(Clone, Copy)]
pub(super) struct Counts {
    pub(super) words: usize,
    pub(super) size: usize,
    pub(super) documents: Option<usize>,
}

impl Counts {
    pub(super) fn parse(line: &[u8]) -> Option<Self> {
        let numbers = cells(line).take(4).map(|cell| str::from_utf8(cell).ok()?.parse().ok());
        match numbers.collect::<Option<Vec<usize>>>()?[..] {
            [words, size] => Some(Self { words, size, documents: None }),
            [words, size, documents] => Some(Self { words, size, documents: Some(documents) }),
            _ => None,
        }
    }
}

enum Values {
    /// A block of the pool, whose huge pages are far quicker to touch than a vector's memory.
    Sized(Buffer),
    Growing(Vec<f32>),
}

pub(super) struct Rows {
    size: usize,
    header: Option<Counts>,
    words: Vec<String>,
    values: Values,
    /// How many of `values` have been handed out.
    len: usize,
    not_utf8: usize,
}

impl Rows {
    /// `most_values` is how many the input is long enough for, if its length is certain.
    pub(super) fn new(
        size: usize,
        header: Option<Counts>,
        most_values: Option<u64>,
    ) -> Result<Self> {
        if size == 0 {
            bail!(Format, "the words have no values");
        }
        let declared = header.map(|header| header.words.saturating_mul(size));
        let values = match declared.filter(|&len| Some(len as u64) <= most_values) {
            Some(len) => Values::Sized(Buffer::for_overwrite(len, DType::F32)?),
            None => Values::Growing(Vec::new()),
        };
        Ok(Self { size, header, words: Vec::new(), values, len: 0, not_utf8: 0 })
    }

    pub(super) fn count(&self) -> usize {
        self.words.len()
    }

    /// word2vec cuts long words short, even within a character, so bad UTF-8 is no error. Such bytes
    /// become escapes like `\xe9`, which keep different words different.
    pub(super) fn push_word(&mut self, word: &[u8]) -> Result<()> {
        let escape = |it: Utf8Chunk| format!("{}{}", it.valid(), it.invalid().escape_ascii());
        let text = str::from_utf8(word).map(Cow::from).unwrap_or_else(|_| {
            self.not_utf8 += 1;
            word.utf8_chunks().map(escape).collect()
        });
        reserve(&mut self.words, 1)?;
        let mut owned = String::new();
        owned.try_reserve_exact(text.len()).map_err(|_| error!(OutOfMemory, "too many words"))?;
        self.words.push(owned + &text);
        Ok(())
    }

    /// The rows of the words that were pushed since the last call, to be filled.
    pub(super) fn new_values(&mut self) -> Result<&mut [f32]> {
        let end = self.words.len() * self.size;
        let start = mem::replace(&mut self.len, end);
        if let Values::Sized(buffer) = &self.values
            && buffer.len() < end
        {
            self.values = Values::Growing(buffer.cast_range(..start)?);
        }
        Ok(match &mut self.values {
            Values::Sized(buffer) => &mut buffer.as_slice_mut()?[start..end],
            Values::Growing(values) => {
                reserve(values, end - start)?;
                values.resize(end, 0.0);
                &mut values[start..]
            }
        })
    }

    /// `labels` of the words were marked as those of documents.
    pub(super) fn finish(self, labels: usize) -> Result<HostWordVectors> {
        let (count, not_utf8) = (self.count(), self.not_utf8);
        let mut notices = Vec::new();
        if let Some(Counts { words, documents, .. }) = self.header {
            if words > count {
                bail!(
                    Truncated,
                    "the header counts {words} words, but the input ends after {count}; if it was \
                     cut on purpose, correct the header"
                );
            } else if words < count {
                notices.push(format!("the header counts {words} words, but there are {count}"));
            }
            if let Some(documents @ 1..) = documents {
                notices.push(format!("skipped the header's count of documents, {documents}"));
            }
        }
        if labels > 0 {
            notices.push(format!("skipped the marks that make {labels} of the words labels"));
        }
        if not_utf8 > 0 {
            notices
                .push(format!("escaped the bytes that are not UTF-8 in {not_utf8} of the words"));
        }
        let values = match self.values {
            Values::Sized(buffer) => buffer.view(..self.len)?,
            Values::Growing(mut values) => {
                values.shrink_to_fit();
                Buffer::from_vec(values)
            }
        };
        let vectors = HostArray::from_buffer(values, [count, self.size], Order::C)?;
        Ok(HostWordVectors { words: Buffer::from_strings(self.words).into(), vectors, notices })
    }
}
