//! ND4J's text form (`Nd4j.writeTxt`): a header with the shape, then values in nested brackets.
//!
//! ```
//! use nd_buffer::{Buffer, HostArray};
//! use nd_core::DType;
//! use nd_io::txt;
//!
//! let ids = HostArray::from(Buffer::from_vec(vec![9_007_199_254_740_993i64, -1]));
//! let mut text = Vec::new();
//! txt::write(&mut text, &ids)?;
//! assert_eq!(txt::Options::new().dtype(DType::I64).read(&text[..])?, ids);
//! # Ok::<(), nd_core::Error>(())
//! ```

mod parse;

use std::io::{self, Read, Write};

use nd_buffer::HostArray;
use nd_core::{DType, Order, Result, Scalar, bail};

use crate::{Limits, text};

/// The columns that a value is aligned in.
const WIDTH: usize = 25;

/// How to read. The text names no dtype, so it is f64 unless set here.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    dtype: Option<DType>,
    limits: Limits,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Parses straight into this dtype, which must hold every value.
    pub fn dtype(mut self, dtype: DType) -> Self {
        self.dtype = Some(dtype);
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Reads all of the input.
    ///
    /// # Errors
    /// If it fails, is not this format, disagrees with its own shape or is past the limits, or if
    /// a value does not fit the dtype.
    pub fn read(&self, mut reader: impl Read) -> Result<HostArray> {
        parse::array(&mut text::decoded(&mut reader as &mut dyn Read), self)
    }
}

/// Reads the text of any release as f64.
///
/// # Errors
/// As [`Options::read`].
#[doc(alias = "readTxt", alias = "readTxtString")]
pub fn read(reader: impl Read) -> Result<HostArray> {
    Options::new().read(reader)
}

/// Writes an array at full precision, as ND4J does from 1.0.0-alpha on.
///
/// # Errors
/// If the writer fails, or the elements are strings.
#[doc(alias = "writeTxt")]
pub fn write(mut writer: impl Write, array: &impl AsRef<HostArray>) -> Result<()> {
    let array = array.as_ref();
    if array.dtype() == DType::Utf8 {
        bail!(DType, "ND4J text cannot hold strings; JSON and CSV can");
    }
    text::buffered(&mut writer, |out| write_array(out, array))
}

pub(crate) fn sniff(head: &[u8]) -> bool {
    let head = text::decoded_head(head);
    let rest = head.trim_ascii_start().strip_prefix(b"{");
    rest.is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\"filefrom"))
}

/// ND4J's reader goes by line numbers, and takes one innermost row from each line.
fn write_array(out: &mut dyn Write, array: &HostArray) -> Result<()> {
    let (shape, rank, layout) = (array.shape(), array.rank(), array.layout());
    let is_column_major = layout.is_contiguous(Order::F) && !layout.is_contiguous(Order::C);
    let order = if is_column_major { 'f' } else { 'c' };
    write!(out, "{{\n\"filefrom\": \"dl4j\",\n\"ordering\": \"{order}\",\n")?;
    write!(out, "\"shape\":\t{shape:?},\n\"data\":\n")?;
    if array.is_empty() {
        return Ok(out.write_all(b"[]\n}\n")?);
    }

    // What stands between two values, by the number of axes that end there.
    let between = |ended: usize| match ended {
        0 => ",".to_owned(),
        _ => {
            let (close, open, indent) = ("]".repeat(ended), "[".repeat(ended), rank - ended);
            format!("{close}, {}{:indent$}{open}", "\n".repeat(ended), "")
        }
    };
    let between: Vec<_> = (0..rank).map(between).collect();
    let width = if shape.last().is_some_and(|&size| size > 1) { WIDTH } else { 0 };
    out.write_all("[".repeat(rank).as_bytes())?;
    text::for_each_scalar(array, &mut |index, value| {
        if index > 0 {
            let spans = shape.iter().rev().scan(1, |span, size| {
                *span *= size;
                Some(*span)
            });
            out.write_all(between[spans.take_while(|span| index % span == 0).count()].as_bytes())?;
        }
        write_value(out, value, width)
    })?;
    Ok(write!(out, "{}\n}}\n", "]".repeat(rank))?)
}

fn write_value(out: &mut dyn Write, value: Scalar, width: usize) -> io::Result<()> {
    let text = match value {
        Scalar::Float(value) if value.is_infinite() => value.to_string().replace("inf", "∞"),
        // ND4J ignores an exponent after `e` or `E+`. Rust writes neither here.
        Scalar::Float(value) if value.is_finite() && value != 0.0 => {
            let text = format!("{value:E}");
            let (mantissa, exponent) = text.split_once('E').expect("just asked for");
            let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
            format!("{whole}.{fraction:0<18}E{exponent}")
        }
        Scalar::Float(value) => value.to_string(),
        // ND4J writes `true`, but reads it as 0.
        Scalar::Bool(value) => u8::from(value).to_string(),
        integer => integer.to_string(),
    };
    write!(out, "{text:>width$}")
}
