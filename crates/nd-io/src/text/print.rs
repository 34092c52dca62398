//! Elements as decimal text.

use std::io::{self, BufWriter, Write};

use nd_buffer::HostArray;
use nd_buffer::internal::Place;
use nd_core::{DType, Result, Scalar, error, with_type};

pub(crate) type Output<'a> = BufWriter<&'a mut dyn Write>;

/// Lets `write` make small writes, and leaves nothing buffered.
pub(crate) fn buffered(
    writer: &mut dyn Write,
    write: impl FnOnce(&mut Output) -> Result<()>,
) -> Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, writer);
    write(&mut out)?;
    Ok(out.flush()?)
}

/// Visits each element and its number, in row-major order.
pub(crate) fn for_each_scalar(
    array: &HostArray,
    visit: &mut dyn FnMut(usize, Scalar) -> io::Result<()>,
) -> Result<()> {
    let array = array.to_place(Place::HOST)?;
    with_type!(element, array.dtype(), T => {
        let mut elements = array.iter::<T>()?.enumerate();
        Ok(elements.try_for_each(|(index, value)| visit(index, value.into()))?)
    }, else Err(error!(DType, "this format holds numbers, not strings")))
}

/// The one f32 whose fewest digits give its neighbour to a reader that takes them as an f64 first.
const ROUNDED_TWICE: f64 = 7.038531e-26f32 as f64;

/// The fewest digits that give the same value of `dtype`, Java's words for the non-finite, and bools
/// as 0 or 1. Halves have an f64's digits.
pub(crate) fn write_number(out: &mut impl Write, value: Scalar, dtype: DType) -> io::Result<()> {
    match value {
        Scalar::Float(f64::INFINITY) => out.write_all(b"Infinity"),
        Scalar::Float(f64::NEG_INFINITY) => out.write_all(b"-Infinity"),
        Scalar::Float(value) if dtype == DType::F32 && value.abs() != ROUNDED_TWICE => {
            out.write_all(zmij::Buffer::new().format(value as f32).as_bytes())
        }
        Scalar::Float(value) => out.write_all(zmij::Buffer::new().format(value).as_bytes()),
        Scalar::Bool(value) => out.write_all(&[b'0' + u8::from(value)]),
        integer => write!(out, "{integer}"),
    }
}
