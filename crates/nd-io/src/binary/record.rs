//! The buffer record: mode, length, type name, then big-endian elements.

use std::io::Write;

use nd_buffer::ByteOrder;
use nd_core::{DType, Result, error};

use crate::Era;
use crate::source::Source;
use crate::types::WireType;

const COMPRESSED: &str = "COMPRESSED";

/// A record's first field, which tells the releases apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Up to 1.0.0-beta, with 32-bit lengths.
    Narrow,
    LongShape,
    MixedTypes,
}

const MODES: [(&str, Mode); 5] = [
    ("MIXED_DATA_TYPES", Mode::MixedTypes),
    ("LONG_SHAPE", Mode::LongShape),
    ("JAVACPP", Mode::Narrow),
    ("DIRECT", Mode::Narrow),
    ("HEAP", Mode::Narrow),
];

impl Mode {
    /// The mode that `bytes` start with, and how many of them it takes.
    pub(crate) fn starting(bytes: &[u8]) -> Option<(Self, usize)> {
        let found = MODES.iter().find(|(name, _)| starts_with_text(bytes, name));
        found.map(|&(name, mode)| (mode, 2 + name.len()))
    }

    /// The mode that comes next. Peeks no further than its name would reach.
    pub(super) fn peek(source: &mut Source) -> Result<Option<(Self, usize)>> {
        match *source.peek(2)? {
            [0, len @ 4..=16] => Ok(Self::starting(source.peek(2 + usize::from(len))?)),
            _ => Ok(None),
        }
    }

    pub(super) fn length_width(self) -> usize {
        if self == Self::Narrow { 4 } else { 8 }
    }
}

impl From<Era> for Mode {
    fn from(era: Era) -> Self {
        match era {
            Era::Current => Self::MixedTypes,
            Era::Beta3 => Self::LongShape,
        }
    }
}

/// A record up to its elements.
pub(super) struct Record {
    pub(super) mode: Mode,
    pub(super) len: usize,
    /// `None` if the buffer is compressed.
    pub(super) dtype: Option<DType>,
}

impl Record {
    pub(super) fn read(source: &mut Source) -> Result<Self> {
        let start = source.position();
        let no_record = || error!(Format, "no ND4J buffer starts here").at_byte(start);
        let name_len @ 4..=16 = u16::from_be_bytes(source.field("a buffer's header")?) else {
            return Err(no_record());
        };
        let name = source.long_field(name_len.into(), "a buffer's header")?;
        let &(_, mode) =
            MODES.iter().find(|mode| mode.0.as_bytes() == name).ok_or_else(no_record)?;
        let len = match mode {
            Mode::Narrow => read_count::<4>(source, "a buffer's length")?,
            _ => read_count::<8>(source, "a buffer's length")?,
        };
        let start = source.position();
        let name = read_text(source, "a buffer's type")?;
        let dtype = WireType::find(|wire| wire.name == name).map(|wire| wire.dtype);
        if dtype.is_none() && name != COMPRESSED {
            let name: String = name.chars().take(40).collect();
            return Err(error!(Format, "unknown element type {name:?}").at_byte(start));
        }
        Ok(Self { mode, len, dtype })
    }

    pub(super) fn write(&self, writer: &mut dyn Write) -> Result<()> {
        let (name, _) = MODES.iter().find(|(_, mode)| *mode == self.mode).expect("all are listed");
        write_text(writer, name)?;
        match self.mode {
            Mode::Narrow => write_count(writer, self.len)?,
            _ => writer.write_all(&(self.len as u64).to_be_bytes())?,
        }
        write_text(writer, self.dtype.map_or(COMPRESSED, |dtype| WireType::of(dtype).name))
    }
}

/// `count` integers of type `dtype`, widened.
pub(crate) fn read_words(
    source: &mut Source,
    count: usize,
    dtype: DType,
    order: ByteOrder,
) -> Result<Vec<i64>> {
    source.elements(count, dtype, order)?.cast_range(..)
}

/// A signed big-endian integer of at most 8 bytes.
pub(super) fn big_endian(bytes: &[u8]) -> i64 {
    let sign = bytes.first().map_or(0, |&byte| i64::from(byte.cast_signed()) >> 7);
    bytes.iter().fold(sign, |word, &byte| word << 8 | i64::from(byte))
}

/// A big-endian integer of `N` bytes that must not be negative.
pub(crate) fn read_count<const N: usize>(source: &mut Source, what: &str) -> Result<usize> {
    let start = source.position();
    let count = big_endian(&source.field::<N>(what)?);
    count.try_into().map_err(|_| error!(Format, "{what} is {count}").at_byte(start))
}

/// Writes a count as Java's `int`.
pub(crate) fn write_count(writer: &mut dyn Write, count: usize) -> Result<()> {
    let count = i32::try_from(count).map_err(|_| error!(Limit, "{count} overflows a 32-bit field"));
    Ok(writer.write_all(&count?.to_be_bytes())?)
}

/// A string as Java's `writeUTF` stores it. Those of ND4J are ASCII.
pub(crate) fn read_text(source: &mut Source, what: &str) -> Result<String> {
    let len = u16::from_be_bytes(source.field(what)?);
    Ok(String::from_utf8_lossy(&source.long_field(len.into(), what)?).into_owned())
}

pub(crate) fn write_text(writer: &mut dyn Write, text: &str) -> Result<()> {
    let len = u16::try_from(text.len()).map_err(|_| error!(Limit, "a name is above 65535 bytes"));
    writer.write_all(&len?.to_be_bytes())?;
    Ok(writer.write_all(text.as_bytes())?)
}

pub(crate) fn starts_with_text(bytes: &[u8], text: &str) -> bool {
    let rest = bytes.strip_prefix(&[0, text.len() as u8]);
    rest.is_some_and(|rest| rest.starts_with(text.as_bytes()))
}
