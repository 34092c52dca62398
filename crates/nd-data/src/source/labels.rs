//! Labels as a file has them, before they are matched to classes.

use std::collections::BTreeSet;

use nd_core::{Error, Result, bail, error};
use nd_ops::NdArray;

use super::classes::Classes;

pub(super) struct Labels {
    /// A row for each example. Words stand here as 0.
    pub numbers: NdArray,
    /// Each with its row.
    pub words: Vec<(usize, String)>,
    /// How many examples precede these.
    pub start: usize,
}

impl Labels {
    /// A vector has one label for each example.
    pub fn of_array(array: NdArray) -> Result<Self> {
        if let Ok(strings) = array.strings() {
            let width = array.shape().get(1..).map_or(1, |example| example.iter().product());
            return Self::of_cells(strings, width);
        }
        let numbers = if array.rank() < 2 { array.reshape([array.len(), 1])? } else { array };
        Ok(Self { numbers, words: Vec::new(), start: 0 })
    }

    /// From text, in rows of `width`.
    pub fn of_cells<'a>(cells: impl Iterator<Item = &'a str>, width: usize) -> Result<Self> {
        let (mut numbers, mut words, width) = (Vec::new(), Vec::new(), width.max(1));
        for (index, cell) in cells.map(str::trim).enumerate() {
            if cell.is_empty() {
                bail!(Value, "example {}: the label is missing", index / width + 1);
            }
            numbers.push(cell.parse::<f64>().unwrap_or_else(|_| {
                words.push((index / width, cell.into()));
                0.0
            }));
        }
        let shape = [numbers.len() / width, width];
        Ok(Self { numbers: NdArray::from_vec(numbers, shape)?, words, start: 0 })
    }

    fn is_one_column(&self) -> bool {
        self.numbers.shape()[1] == 1
    }

    pub fn has_class_words(&self) -> bool {
        !self.words.is_empty() && self.is_one_column()
    }

    fn blame(&self, row: usize, error: Error) -> Error {
        error.within(format_args!("example {}", self.start + row + 1))
    }

    /// The numbers of the classes, if there are such and one column holds them. Otherwise the labels
    /// as they are.
    pub fn resolve(&self, classes: Option<&Classes>) -> Result<NdArray> {
        let Some(classes) = classes.filter(|_| self.is_one_column()) else {
            if let Some((row, word)) = self.words.first() {
                return Err(self.blame(*row, error!(Value, "the label {word:?} is no number")));
            }
            return Ok(self.numbers.clone());
        };
        let steps = self.numbers.shape()[1..].iter().product::<usize>();
        let class = |(index, label): (usize, Result<f64, &str>)| {
            let class = label.map_or_else(|word| classes.of_word(word), |it| classes.of_number(it));
            Ok(class.map_err(|error| self.blame(index / steps, error))? as i64)
        };
        let found = self.each()?.enumerate().map(class).collect::<Result<_>>()?;
        NdArray::from_vec(found, self.numbers.shape())
    }

    /// Adds the words of its one column. A number among words is likelier one among missing values
    /// than a class of its own.
    pub fn gather(&self, found: &mut BTreeSet<String>) -> Result<()> {
        for (row, label) in self.each()?.enumerate() {
            match label {
                Err(word) if found.contains(word) => {}
                Err(word) => _ = found.insert(word.into()),
                Ok(number) => {
                    let word = self.words.first().map(|it| &it.1).or(found.first());
                    let error = error!(
                        Value,
                        "the labels mix numbers like {number} with words like {:?}; if both are \
                         classes, set the class names",
                        word.map_or("", String::as_str)
                    );
                    return Err(self.blame(row, error));
                }
            }
        }
        Ok(())
    }

    /// Each label of its one column: a number, or else a word.
    fn each(&self) -> Result<impl Iterator<Item = Result<f64, &str>>> {
        let mut words = self.words.iter().peekable();
        Ok(self.numbers.to_vec()?.into_iter().enumerate().map(move |(row, number)| {
            words.next_if(|(at, _)| *at == row).map_or(Ok(number), |(_, word)| Err(&**word))
        }))
    }
}
