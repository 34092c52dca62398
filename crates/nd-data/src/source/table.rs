//! A table's rows as features and labels.

use std::fs;
use std::io::Seek;

use nd_core::{Result, bail, s};
use nd_io::Format;
use nd_io::delimited::{Rows, Separator};
use nd_ops::NdArray;

use super::DataSource;
use super::file::File;
use super::labels::Labels;

/// A table that is being read. Its errors do not name the file.
pub(super) struct Table {
    pub rows: Rows,
    twin: Option<fs::File>,
    /// How many rows have been read.
    count: usize,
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

    /// The features and the labels of the next rows.
    pub fn next(&mut self, takes_all: bool) -> Result<Option<(NdArray, Option<Labels>)>> {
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
        Ok(Some((
            columns(&cells, &others)?,
            numbers.map(|numbers| Labels { numbers, words, start }),
        )))
    }
}

/// A view, if they follow one another.
fn columns(cells: &NdArray, places: &[usize]) -> Result<NdArray> {
    match places.windows(2).all(|pair| pair[0] + 1 == pair[1]) {
        true => cells.slice(s![.., places[0]..places[0] + places.len()]),
        false => cells.take(places, 1),
    }
}
