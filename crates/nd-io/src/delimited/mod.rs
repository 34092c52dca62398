//! Delimited text: CSV, TSV, and what `numpy.savetxt` writes and `Nd4j.readNumpy` reads.
//!
//! ```
//! let saved_by_a_spreadsheet = "Orchard 7\r\nheight;girth\r\n1,5;0,25\r\n2;NaN\r\n";
//! let table = nd_io::delimited::read(saved_by_a_spreadsheet.as_bytes())?;
//! assert_eq!(table.array.shape(), [2, 2]);
//! assert_eq!(table.array.get([0, 1])?.to_f64(), 0.25);
//! assert_eq!(table.column_names, ["height", "girth"]);
//! assert_eq!(table.notices[0], r#"line 1: skipped the title "Orchard 7""#);
//! # Ok::<(), nd_core::Error>(())
//! ```

pub(crate) mod blocks;
mod body;
mod cell;
mod columns;
mod decimal_marks;
mod header;
mod notices;
mod outline;
mod plain_rows;
mod record;
mod sniff;
mod stream;
mod strings;

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Result, bail};

#[doc(hidden)]
pub use self::{stream::Rows, strings::quoted};
use crate::{Limits, text, write_file};

/// What stands between the cells of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Separator {
    /// `,`
    Comma,
    /// `;`
    Semicolon,
    /// One tab.
    Tab,
    /// `|`
    Pipe,
    /// Any run of spaces and tabs; one space when writing.
    Spaces,
}

impl Separator {
    fn byte(self) -> u8 {
        match self {
            Self::Comma => b',',
            Self::Semicolon => b';',
            Self::Tab => b'\t',
            Self::Pipe => b'|',
            Self::Spaces => b' ',
        }
    }
}

/// What stands before the fraction of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DecimalMark {
    /// `1.5`, and `1,234` for a thousand and more.
    Point,
    /// `1,5`, and `1.234` for a thousand and more.
    Comma,
}

/// What a row without values means: one of nothing but separators, or a blank line in a single column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EmptyRows {
    /// It is a gap, as a spreadsheet leaves them.
    Skip,
    /// All its values are missing, as pandas and databases mean it.
    Missing,
}

/// The values of delimited text, and all else that it held.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Table {
    /// The rows, without their labels. Always of rank 2.
    pub array: HostArray,
    /// One for each column if there was a header, and otherwise none.
    pub column_names: Vec<String>,
    /// A sentence for each thing that was skipped or assumed, safe to print.
    pub notices: Vec<String>,
}

/// How to read and write. Reading works out whatever is not set, or says what to set.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    separator: Option<Separator>,
    decimal_mark: Option<DecimalMark>,
    header: Option<bool>,
    empty_rows: Option<EmptyRows>,
    columns: Vec<String>,
    /// The columns that hold what a model is to predict.
    targets: Vec<String>,
    skip_lines: usize,
    dtype: Option<DType>,
    limits: Limits,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads and writes with this separator. Otherwise commas are written.
    pub fn separator(mut self, separator: Separator) -> Self {
        self.separator = Some(separator);
        self
    }

    /// Reads with this decimal mark, and takes the other to group thousands. Points are always
    /// written.
    pub fn decimal_mark(mut self, mark: DecimalMark) -> Self {
        self.decimal_mark = Some(mark);
        self
    }

    /// Says whether the first row holds column names or values. No title is looked for then.
    pub fn header(mut self, header: bool) -> Self {
        self.header = Some(header);
        self
    }

    /// Says what an empty row among numbers means. Without this, one that could be a row of missing
    /// values is an error if more values follow.
    pub fn empty_rows(mut self, meaning: EmptyRows) -> Self {
        self.empty_rows = Some(meaning);
        self
    }

    /// Names the columns. Reading takes only these, in this order, from below the first row that
    /// has all the names, so the others may hold anything. Writing puts them in a header row.
    ///
    /// For reading, a numeral that no header has is a column's number: `"0"` is the first, `"-1"` the
    /// last, and `"2-5"` stands for four.
    pub fn columns(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.columns = names.into_iter().map(Into::into).collect();
        self
    }

    /// Ignores this many lines at the start, whatever they hold.
    pub fn skip_lines(mut self, count: usize) -> Self {
        self.skip_lines = count;
        self
    }

    /// Parses straight into this dtype, which must hold every value. Otherwise the dtype is f64, or
    /// a 64-bit integer for integers that f64 would round. With
    /// [`DType::Utf8`] every cell is a value: no comment, title or header is looked for.
    pub fn dtype(mut self, dtype: DType) -> Self {
        self.dtype = Some(dtype);
        self
    }

    /// Replaces the default limits. `header_bytes` bounds all that precedes the first row of
    /// values, and each line.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// What [`dtype`](Self::dtype) has set.
    #[doc(hidden)]
    pub fn chosen_dtype(&self) -> Option<DType> {
        self.dtype
    }

    /// Whether anything has been said of how a table is laid out.
    pub(crate) fn is_set(&self) -> bool {
        let Self { separator, decimal_mark, header, empty_rows, columns, skip_lines, .. } = self;
        (separator, decimal_mark, header, skip_lines) != (&None, &None, &None, &0)
            || empty_rows.is_some()
            || !columns.is_empty()
    }

    /// Reads all of the input. Large inputs are parsed on several threads.
    ///
    /// # Errors
    /// If it fails, holds no rows, has uneven rows or a cell that does not fit the dtype, can be
    /// read in two ways or is past the limits. The message has the line and the column.
    pub fn read(&self, mut reader: impl Read) -> Result<Table> {
        let mut input = text::decoded(&mut reader as &mut dyn Read);
        let blocks = &mut blocks::BlocksOf::new(
            &mut input as &mut dyn Read,
            blocks::BLOCK_BYTES,
            self.limits.header_bytes,
        );
        if self.dtype == Some(DType::Utf8) {
            return strings::read(blocks, self);
        }
        let mut parser = body::Parser::new(blocks, self.clone())?;
        let (array, _) = parser.rows(blocks, usize::MAX)?;
        Ok(Table {
            array,
            column_names: parser.schema.column_names,
            notices: parser.schema.notices,
        })
    }

    /// As [`read`](Self::read), from a file, which errors name.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Table> {
        let table = File::open(&path).map_err(Into::into).and_then(|file| self.read(file));
        table.map_err(|error| error.within(path.as_ref().display()))
    }

    /// Writes a matrix, a vector as a column, or a scalar. A float has the fewest digits that tell
    /// it from its neighbours, so it reads back the same in its dtype.
    ///
    /// Strings are quoted. One that a spreadsheet would run as a formula gets an apostrophe in
    /// front, which reading removes.
    ///
    /// # Errors
    /// If the writer fails, the rank is above 2, or there are names but not one for each column.
    pub fn write(&self, mut writer: impl Write, array: &impl AsRef<HostArray>) -> Result<()> {
        let separator = self.separator.unwrap_or(Separator::Comma);
        write_array(&mut writer, array.as_ref(), &self.columns, separator)
    }

    /// As [`write`](Self::write), to a file, which appears whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>, array: &impl AsRef<HostArray>) -> Result<()> {
        write_file(path, |file| self.write(file, array))
    }
}

/// Loads a table of numbers as f64, with its column names.
///
/// # Errors
/// As [`Options::read`].
pub fn load(path: impl AsRef<Path>) -> Result<Table> {
    Options::new().load(path)
}

/// Reads a table of numbers as f64.
///
/// # Errors
/// As [`Options::read`].
#[doc(alias = "readNumpy", alias = "loadtxt")]
pub fn read(reader: impl Read) -> Result<Table> {
    Options::new().read(reader)
}

/// Writes comma-separated values.
///
/// # Errors
/// As [`Options::write`].
#[doc(alias = "writeNumpy", alias = "savetxt")]
pub fn write(writer: impl Write, array: &impl AsRef<HostArray>) -> Result<()> {
    Options::new().write(writer, array)
}

fn write_array(
    writer: &mut dyn Write,
    array: &HostArray,
    names: &[String],
    separator: Separator,
) -> Result<()> {
    let columns = match *array.shape() {
        [] | [_] => 1,
        [_, columns] => columns,
        ref shape => bail!(Shape, "delimited text holds rows and columns, not the shape {shape:?}"),
    };
    let after =
        |index: usize| [if (index + 1).is_multiple_of(columns) { b'\n' } else { separator.byte() }];
    if !names.is_empty() {
        if names.len() != columns {
            bail!(Shape, "there are {} names for {columns} columns", names.len());
        }
        let header = HostArray::from(Buffer::from_strings(names));
        text::buffered(writer, |out| strings::write(out, &header, after))?;
    }
    text::buffered(writer, |out| match array.dtype() {
        DType::Utf8 => strings::write(out, array, after),
        _ => text::for_each_scalar(array, &mut |index, value| {
            text::write_number(out, value, array.dtype())?;
            out.write_all(&after(index))
        }),
    })
}
