//! The grammar of Java's object streams, from chapter 6 of its serialization specification.

use std::ops::Range;

use nd_buffer::internal::reserve;
use nd_core::{DType, Result, bail, error};

use super::MAGIC;
use super::graph::{Objects, Record, SlotKind, Stored, Value};
use crate::source::Source;

pub(super) const NULL: u8 = 0x70;
pub(super) const REFERENCE: u8 = 0x71;
pub(super) const CLASS: u8 = 0x72;
pub(super) const OBJECT: u8 = 0x73;
pub(super) const STRING: u8 = 0x74;
const ARRAY: u8 = 0x75;
const CLASS_OBJECT: u8 = 0x76;
pub(super) const BLOCK: u8 = 0x77;
pub(super) const END: u8 = 0x78;
const RESET: u8 = 0x79;
pub(super) const LONG_BLOCK: u8 = 0x7a;
const EXCEPTION: u8 = 0x7b;
pub(super) const LONG_STRING: u8 = 0x7c;
pub(super) const PROXY_CLASS: u8 = 0x7d;
const ENUM: u8 = 0x7e;
const FIRST_HANDLE: usize = 0x7e_0000;
/// An array in a map of objects takes about ten values.
const VALUES_PER_ENTRY: usize = 64;
/// A few compressed bytes can stand for millions of values, which each take memory.
const VALUES_PER_ZIPPED_ENTRY: usize = 4;

/// An object or a list whose members are being read.
struct Open {
    id: usize,
    /// Where its members start among the pending ones.
    first: usize,
    rest: Rest,
}

enum Rest {
    Slots { class: usize, slots: Range<usize> },
    Elements { class: usize, left: usize },
    Extras { slot: usize },
}

pub(super) struct Parser<'a, 'b> {
    pub source: &'a mut Source<'b>,
    pub objects: Objects,
    /// The record of each handle.
    pub handles: Vec<usize>,
    open: Vec<Open>,
    pending: Vec<Value>,
}

/// The dtype of a primitive's type letter.
pub(super) fn primitive(letter: u8) -> Option<DType> {
    use DType::*;
    let at = b"ZBCSIJFD".iter().position(|&own| own == letter)?;
    Some([Bool, I8, U16, I16, I32, I64, F32, F64][at])
}

/// Appends, and gives the place. Running out of memory is an error.
pub(super) fn add<T>(table: &mut Vec<T>, item: T) -> Result<usize> {
    reserve(table, 1)?;
    table.push(item);
    Ok(table.len() - 1)
}

impl Objects {
    /// Reads to the end of the input. With `skims`, the elements of large arrays are passed over.
    pub(crate) fn read(source: &mut Source, skims: bool) -> Result<Self> {
        source.buffered(|source| Self::parse(source, skims))
    }

    fn parse(source: &mut Source, skims: bool) -> Result<Self> {
        let (objects, start) = (Self { is_skimmed: skims, ..Self::default() }, source.position());
        let (handles, open, pending) = Default::default();
        let mut parser = Parser { source, objects, handles, open, pending };
        if let Err(error) = parser.stream() {
            return Err(parser.blame(error));
        }
        parser.objects.roots = parser.take_members(0)?;
        parser.objects.bytes = parser.source.position() - start + parser.source.state.expanded;
        Ok(parser.objects)
    }
}

impl Parser<'_, '_> {
    fn stream(&mut self) -> Result<()> {
        let start = self.source.position();
        if self.source.field("the header")? != MAGIC {
            return Err(error!(Format, "no Java object stream starts here").at_byte(start));
        }
        loop {
            // A class that leaves its fields out takes no bytes for them.
            let is_within = self.source.state.depth > 0;
            let each = if is_within { VALUES_PER_ZIPPED_ENTRY } else { VALUES_PER_ENTRY };
            let most = self.source.limits().entries.saturating_mul(each);
            let most = most.min(4096 + 8 * (self.source.position() - start) as usize);
            if self.objects.members.len() + self.pending.len() + self.objects.slots.len() > most {
                bail!(Limit, "the stream has more than {most} fields and elements");
            }
            // Only where the count of records is open does the next byte tell what to do.
            let tag = match self.open.last().map(|open| &open.rest) {
                None | Some(Rest::Extras { .. }) => self.source.peek(1)?.first().copied(),
                _ => None,
            };
            match (self.open.last_mut().map(|open| &mut open.rest), tag) {
                (None, None) if self.source.position() == start + MAGIC.len() as u64 => {
                    bail!(Truncated, "the input ends before its first object")
                }
                (None, None) => return Ok(()),
                (None, Some(BLOCK | LONG_BLOCK)) => self.blocks(None)?,
                // Appending to a file repeats the header.
                (None, Some(tag)) if tag == RESET || tag == MAGIC[0] => {
                    if self.byte()? != RESET && self.source.field::<3>("the header")? != MAGIC[1..]
                    {
                        bail!(Format, "unexpected bytes follow the last object");
                    }
                    self.handles.clear();
                }
                (Some(Rest::Extras { slot }), Some(BLOCK | LONG_BLOCK)) => {
                    let slot = *slot;
                    self.blocks(Some(slot))?;
                }
                (Some(Rest::Extras { .. }), Some(END)) => self.byte().and_then(|_| self.close())?,
                (None | Some(Rest::Extras { .. }), _) => self.value()?,
                (Some(Rest::Elements { left: 0, .. }), _) => self.close()?,
                (Some(Rest::Elements { left, .. }), _) => {
                    *left -= 1;
                    self.value()?;
                }
                (Some(Rest::Slots { slots, .. }), _) => match slots.next() {
                    Some(slot) => self.slot(slot)?,
                    None => self.close()?,
                },
            }
        }
    }

    fn slot(&mut self, slot: usize) -> Result<()> {
        match self.objects.slots[slot].kind {
            SlotKind::Number(dtype) => {
                let bits = self.number(dtype.size())?;
                self.push(Value::Number(dtype, bits))
            }
            SlotKind::Optional if matches!(self.source.peek(1)?, [BLOCK | LONG_BLOCK | END]) => {
                self.push(Value::Null)
            }
            SlotKind::Object | SlotKind::Optional => self.value(),
            SlotKind::Extras => {
                let id = add(&mut self.objects.records, Record::Other)?;
                self.begin(id, Rest::Extras { slot })
            }
        }
    }

    /// Reads a record, or opens one that has members.
    fn value(&mut self) -> Result<()> {
        let tag = self.byte()?;
        let id = match tag {
            NULL => return self.push(Value::Null),
            REFERENCE | STRING | LONG_STRING => self.string(tag)?,
            CLASS | PROXY_CLASS => self.class(tag)?,
            OBJECT | ARRAY | ENUM | CLASS_OBJECT => return self.instance(tag),
            EXCEPTION => bail!(Truncated, "Java threw an exception here, and wrote no more"),
            _ => bail!(Format, "expected an object, but found the byte {tag:#04x}"),
        };
        self.push(Value::Record(id))
    }

    fn instance(&mut self, tag: u8) -> Result<()> {
        let class = self.byte().and_then(|tag| self.class(tag))?;
        let Record::Class { name, slots } = &self.objects.records[class] else { unreachable!() };
        let (name, slots) = (self.objects.str(name).as_bytes(), slots.clone());
        let dtype = if let [b'[', letter] = name { primitive(*letter) } else { None };
        let id = self.handle(Record::Other)?;
        match tag {
            OBJECT => return self.begin(id, Rest::Slots { class, slots }),
            ARRAY => {
                let left = i32::from_be_bytes(self.source.field("an array's length")?);
                let left = left.try_into().map_err(|_| error!(Format, "a length is {left}"))?;
                let Some(dtype) = dtype else {
                    return self.begin(id, Rest::Elements { class, left });
                };
                let stored = Stored::primitives(self.source, dtype, left, self.objects.is_skimmed)?;
                self.objects.records[id] = Record::Array(stored.into());
            }
            ENUM => {
                let name = self.byte().and_then(|tag| self.string(tag))?;
                if let Record::Text(name) = &self.objects.records[name] {
                    self.objects.records[id] = Record::Text(name.clone());
                }
            }
            _ => {}
        }
        self.push(Value::Record(id))
    }

    /// A new string, or any record that came before.
    pub fn string(&mut self, tag: u8) -> Result<usize> {
        match tag {
            REFERENCE => {
                let handle = (self.number(4)? as usize).wrapping_sub(FIRST_HANDLE);
                let id = self.handles.get(handle).copied();
                id.ok_or_else(|| error!(Format, "a reference leads to no object"))
            }
            STRING | LONG_STRING => {
                let text = self.text(if tag == STRING { 2 } else { 8 })?;
                // Half of a surrogate pair has no form in Rust, and need not stop the rest.
                self.handle(text.map_or(Record::Other, Record::Text))
            }
            _ => bail!(Format, "expected a string, but found the byte {tag:#04x}"),
        }
    }

    /// Modified UTF-8 behind its length, which has so many bytes.
    pub fn text(&mut self, width: usize) -> Result<Option<Range<usize>>> {
        let len = self.number(width)?;
        let bytes = self.source.long_field(len, "a string")?;
        let Ok(text) = cesu8::from_java_cesu8(&bytes) else { return Ok(None) };
        let (start, all) = (self.objects.text.len(), &mut self.objects.text);
        all.try_reserve(text.len()).map_err(|_| error!(OutOfMemory, "no memory for a string"))?;
        all.push_str(&text);
        Ok(Some(start..all.len()))
    }

    pub fn byte(&mut self) -> Result<u8> {
        self.source.field("an object").map(|[byte]| byte)
    }

    pub fn number(&mut self, width: usize) -> Result<u64> {
        let mut bytes = [0; 8];
        if nd_buffer::internal::fill_from(self.source, &mut bytes[8 - width..])? < width {
            bail!(Truncated, "the input ends within an object");
        }
        Ok(u64::from_be_bytes(bytes))
    }

    /// Adds a record that later ones may refer to.
    pub fn handle(&mut self, record: Record) -> Result<usize> {
        let id = add(&mut self.objects.records, record)?;
        add(&mut self.handles, id).map(|_| id)
    }

    pub fn push(&mut self, value: Value) -> Result<()> {
        add(&mut self.pending, value).map(drop)
    }

    fn begin(&mut self, id: usize, rest: Rest) -> Result<()> {
        self.push(Value::Record(id))?;
        add(&mut self.open, Open { id, first: self.pending.len(), rest }).map(drop)
    }

    fn close(&mut self) -> Result<()> {
        let Open { id, first, rest } = self.open.pop().expect("only what is open is closed");
        let members = self.take_members(first)?;
        self.objects.records[id] = match rest {
            Rest::Slots { class, .. } => Record::Object { class, members },
            Rest::Elements { class, .. } => Record::List { class: Some(class), members },
            Rest::Extras { .. } => Record::List { class: None, members },
        };
        self.objects.simplify(id, &self.source.limits())
    }

    fn take_members(&mut self, first: usize) -> Result<Range<usize>> {
        let (start, members) = (self.objects.members.len(), &mut self.objects.members);
        reserve(members, self.pending.len() - first)?;
        members.extend(self.pending.drain(first..));
        Ok(start..members.len())
    }

    /// Names the innermost class, since one that writes its fields by hand can break the grammar.
    fn blame(&self, error: nd_core::Error) -> nd_core::Error {
        let class = self.open.iter().rev().find_map(|open| match open.rest {
            Rest::Slots { class, .. } => Some(self.objects.class(class)?.0),
            _ => None,
        });
        let error = error.at_byte(self.source.position());
        class.into_iter().fold(error, |error, class| error.within(format_args!("{class:.200}")))
    }
}
