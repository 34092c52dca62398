//! What rows held besides plain values: the first of each kind, and how many there were.

use super::blocks::split_line;
use super::record::Row;
use crate::text::excerpt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    EmptyRow,
    Comment,
    Missing,
    /// Like `1.5`.
    Point,
    /// Like `1,5`.
    Comma,
    /// Like `1.234`, which is a whole number where commas are decimal.
    PointOrThousands,
    /// Like `1,234`.
    CommaOrThousands,
}

pub(super) struct Sighting {
    pub(super) line: u64,
    pub(super) column: usize,
    pub(super) text: String,
    count: usize,
}

#[derive(Default)]
pub(super) struct Notices([Option<Sighting>; 7]);

impl Notices {
    pub(super) fn first(&self, kind: Kind) -> Option<&Sighting> {
        self.0[kind as usize].as_ref()
    }

    pub(super) fn note(&mut self, kind: Kind, line: u64, column: usize, text: &[u8]) {
        let first = || Sighting { line, column: column + 1, text: excerpt(text), count: 0 };
        self.0[kind as usize].get_or_insert_with(first).count += 1;
    }

    /// Notes a row's comment, and says whether the row has values.
    pub(super) fn admit(&mut self, row: &Row) -> bool {
        if let Some(comment) = row.comment {
            self.note(Kind::Comment, row.line, 0, comment);
        } else if row.is_empty() && !split_line(row.start).0.trim_ascii().is_empty() {
            self.note(Kind::EmptyRow, row.line, 0, split_line(row.start).0);
        }
        !row.is_empty()
    }

    /// Adds those of later text.
    pub(super) fn merge(&mut self, later: Self) {
        for (ours, theirs) in self.0.iter_mut().zip(later.0) {
            match ours {
                Some(ours) => ours.count += theirs.map_or(0, |theirs| theirs.count),
                None => *ours = theirs,
            }
        }
    }

    pub(super) fn sentences(&self) -> impl Iterator<Item = String> {
        let told = [
            (Kind::EmptyRow, "skipped the empty row"),
            (Kind::Comment, "skipped the comment"),
            (Kind::Missing, "took NaN for the missing value"),
        ];
        told.into_iter().filter_map(|(kind, what)| {
            let Sighting { line, text, count, .. } = self.first(kind)?;
            Some(match count - 1 {
                0 => format!("line {line}: {what} {text}"),
                more => format!("line {line}: {what} {text}, and {more} more below"),
            })
        })
    }
}
