//! A table's rows as features and labels.

use std::collections::BTreeSet;
use std::fs;
use std::io::Seek;

use nd_core::{Result, bail, s};
use nd_io::Format;
use nd_io::delimited::{Rows, Separator};
use nd_ops::NdArray;

use super::DataSource;
use super::classes::Classes;
use super::file::File;

/// A table that is being read. Its errors do not name the file.
pub(super) struct Table {
    pub rows: Rows,
    twin: Option<fs::File>,
    /// How many rows have been read.
    count: usize,
}

/// Some rows of a table.
pub(super) struct Block {
    pub features: NdArray,
    /// Words stand here as 0.
    numbers: Option<NdArray>,
    /// Each with its row in this block.
    words: Vec<(usize, String)>,
    /// How many rows precede it.
    start: usize,
}

impl Table {
    pub fn open(file: &File, source: &DataSource) -> Result<Self> {
        let mut options = source.delimited.clone().limits(source.limits);
        if source.format == Some(Format::Tsv) {
            options = options.separator(Separator::Tab);
        }
        let (stream, twin) = file.stream()?;
        Ok(Self { rows: options.rows(stream, &source.label)?, twin, count: 0 })
    }

    /// How much of the file has been read, from 0 to 1.
    pub fn share(&self) -> Option<f64> {
        let mut twin = self.twin.as_ref()?;
        Some(twin.stream_position().ok()? as f64 / twin.metadata().ok()?.len().max(1) as f64)
    }

    pub fn next(&mut self, takes_all: bool) -> Result<Option<Block>> {
        let Some((cells, mut words)) = self.rows.read(takes_all)? else { return Ok(None) };
        let (cells, targets, start) = (NdArray::from(cells), self.rows.targets(), self.count);
        let width = cells.shape()[1];
        self.count += cells.shape()[0];
        words.iter_mut().for_each(|(index, _)| *index /= width);
        let others = Vec::from_iter((0..width).filter(|column| !targets.contains(column)));
        if others.is_empty() {
            bail!(Value, "every column is a label, so none is left for the features");
        }
        let numbers = (!targets.is_empty()).then(|| columns(&cells, targets)).transpose()?;
        Ok(Some(Block { features: columns(&cells, &others)?, numbers, words, start }))
    }
}

/// A view, if they follow one another.
fn columns(cells: &NdArray, places: &[usize]) -> Result<NdArray> {
    match places.windows(2).all(|pair| pair[0] + 1 == pair[1]) {
        true => cells.slice(s![.., places[0]..places[0] + places.len()]),
        false => cells.take(places, 1),
    }
}

impl Block {
    /// Rows of labels that lie in a file of their own.
    pub fn of_labels(numbers: NdArray, start: usize) -> Self {
        Self { features: numbers.clone(), numbers: Some(numbers), words: Vec::new(), start }
    }

    /// Whether there is one column of labels, with words in it.
    pub fn has_class_words(&self) -> bool {
        !self.words.is_empty() && self.numbers.as_ref().is_some_and(|it| it.shape()[1] == 1)
    }

    /// The numbers of the classes, if there are such and one column holds them. Otherwise the labels
    /// as they are.
    pub fn labels(&self, classes: Option<&Classes>) -> Result<Option<NdArray>> {
        let Some(numbers) = &self.numbers else { return Ok(None) };
        let row = |row: usize| format!("row {} of values", self.start + row + 1);
        let Some(classes) = classes.filter(|_| numbers.shape()[1..] == [1]) else {
            if let Some((at, word)) = self.words.first() {
                bail!(Value, "{}: the label {word:?} is no number", row(*at));
            }
            return Ok(Some(numbers.clone()));
        };
        let mut found = Vec::with_capacity(numbers.len());
        self.for_each_label(|label| {
            let class = label.map_or_else(|word| classes.of_word(word), |it| classes.of_number(it));
            found.push(class.map_err(|error| error.within(row(found.len())))? as i64);
            Ok(())
        })?;
        NdArray::from_vec(found, numbers.shape()).map(Some)
    }

    /// Adds the labels of its one column of them, as text.
    pub fn gather(&self, found: &mut BTreeSet<String>) -> Result<()> {
        self.for_each_label(|label| {
            if label.is_ok() || label.is_err_and(|word| !found.contains(word)) {
                found.insert(label.map_or_else(String::from, |number| number.to_string()));
            }
            Ok(())
        })
    }

    fn for_each_label(&self, mut visit: impl FnMut(Result<f64, &str>) -> Result<()>) -> Result<()> {
        let numbers = self.numbers.as_ref().map(NdArray::to_vec).transpose()?.unwrap_or_default();
        let mut words = self.words.iter().peekable();
        numbers.into_iter().enumerate().try_for_each(|(row, number)| {
            visit(words.next_if(|(at, _)| *at == row).map_or(Ok(number), |(_, word)| Err(word)))
        })
    }
}
