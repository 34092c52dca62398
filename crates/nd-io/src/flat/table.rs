//! As much of FlatBuffers as reading graphs takes. It reads only the bytes that it follows.

use nd_core::{Result, error};

use crate::source::Source;

/// No table that is read here needs a later field.
const FIELDS: usize = 23;

/// Where the fields of a table lie.
pub struct Table {
    pub(super) start: u64,
    pub(super) vtable: u64,
    pub(super) field_count: usize,
    pub(super) size: u16,
    /// From `start`, or 0 if absent.
    offsets: [u16; FIELDS],
}

#[derive(Clone, Copy, Default)]
pub(super) struct Vector {
    pub(super) start: u64,
    pub(super) len: usize,
}

fn read_at<const N: usize>(source: &mut Source, position: u64) -> Result<[u8; N]> {
    source.go_to(position)?;
    source.field("the FlatBuffer")
}

fn follow(source: &mut Source, pointer: u64) -> Result<u64> {
    Ok(pointer + u64::from(u32::from_le_bytes(read_at(source, pointer)?)))
}

impl Table {
    /// The table that the offset at `pointer` leads to. The root's is at 0.
    pub(super) fn behind(source: &mut Source, pointer: u64) -> Result<Self> {
        let start = follow(source, pointer)?;
        let invalid = || error!(Format, "no FlatBuffers table starts here").at_byte(start);
        let distance = i32::from_le_bytes(read_at(source, start)?);
        let vtable = start.checked_add_signed(-i64::from(distance)).ok_or_else(invalid)?;
        let mut word =
            |index: usize| read_at(source, vtable + 2 * index as u64).map(u16::from_le_bytes);
        let field_count = usize::from(word(0)? / 2).checked_sub(2).ok_or_else(invalid)?;
        let (size, mut offsets) = (word(1)?, [0; FIELDS]);
        for (id, offset) in offsets.iter_mut().enumerate().take(field_count) {
            *offset = Some(word(2 + id)?).filter(|&offset| offset < size).ok_or_else(invalid)?;
        }
        Ok(Self { start, vtable, field_count, size, offsets })
    }

    fn position(&self, id: usize) -> Option<u64> {
        self.has(id).then(|| self.start + u64::from(self.offsets[id]))
    }

    /// Whether the field is present.
    pub fn has(&self, id: usize) -> bool {
        self.offsets[id] != 0
    }

    pub(super) fn byte(&self, source: &mut Source, id: usize) -> Result<u8> {
        self.number(source, id).map(u8::from_le_bytes)
    }

    /// An absent number is 0.
    pub(super) fn number<const N: usize>(&self, source: &mut Source, id: usize) -> Result<[u8; N]> {
        self.position(id).map_or(Ok([0; N]), |position| read_at(source, position))
    }

    pub(super) fn table(&self, source: &mut Source, id: usize) -> Result<Option<Self>> {
        self.position(id).map(|pointer| Self::behind(source, pointer)).transpose()
    }

    /// An absent vector is empty. The source is left at the first item.
    pub(super) fn vector(&self, source: &mut Source, id: usize) -> Result<Vector> {
        self.position(id).map_or(Ok(Vector::default()), |pointer| Vector::behind(source, pointer))
    }
}

impl Vector {
    /// It leaves the source at the first item.
    pub(super) fn behind(source: &mut Source, pointer: u64) -> Result<Self> {
        let start = follow(source, pointer)?;
        let len = u32::from_le_bytes(read_at(source, start)?) as usize;
        Ok(Self { start: start + 4, len })
    }
}
