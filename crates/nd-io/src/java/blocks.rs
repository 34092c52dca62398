//! Block data: the bytes that a class writes by itself, among which ND4J puts its elements.

use std::io::{self, Read};

use nd_core::{ErrorKind, Result, bail};

use super::graph::{Record, Stored, Value};
use super::parse::{BLOCK, LONG_BLOCK, Parser, add};
use crate::binary::record::Mode;
use crate::source::Source;
use crate::{Format, binary, detect};

/// The longest mark of an ND4J buffer.
const MARK_BYTES: usize = 18;

/// Neighbouring blocks as one stream. Java cuts them every 1024 bytes, even within an element.
struct Joined<'a, 'b> {
    source: &'a mut Source<'b>,
    left: usize,
}

impl Joined<'_, '_> {
    fn fill(&mut self, into: &mut [u8]) -> Result<usize> {
        while self.left == 0 {
            self.left = match self.source.peek(1)? {
                [BLOCK] => self.source.field::<2>("block data")?[1].into(),
                [LONG_BLOCK] => {
                    let [_, len @ ..] = self.source.field::<5>("block data")?;
                    u32::from_be_bytes(len) as usize
                }
                _ => return Ok(0),
            };
        }
        let len = into.len().min(self.left);
        let count = self.source.read(&mut into[..len])?;
        if count == 0 && len > 0 {
            bail!(Truncated, "the input ends within block data");
        }
        self.left -= count;
        Ok(count)
    }
}

impl Read for Joined<'_, '_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.fill(into).map_err(io::Error::other)
    }
}

impl Parser<'_, '_> {
    /// Reads a run of blocks, and keeps the arrays or the zip in it. `slot` tells its class.
    pub fn blocks(&mut self, slot: Option<usize>) -> Result<()> {
        let slot = slot.map(|slot| &self.objects.slots[slot]);
        let class = slot.map_or("", |slot| self.objects.str(&slot.name));
        let is_jdk = slot.is_some_and(|slot| slot.is_jdk);
        let is_nd4j = class.starts_with("org.nd4j.");
        let is_buffer = is_nd4j && (class.ends_with("Buffer") || class.ends_with("Proxy"));
        let (start, state) = (self.source.position(), self.source.state.inner());
        let mut data = Source::part(Joined { source: self.source, left: 0 }, None, state);
        let (mut records, mut used) = (Vec::new(), 0);
        if !is_jdk && data.peek(4)? == b"PK\x03\x04" {
            let mut zip = Vec::new();
            data.read_to_end(&mut zip)?;
            used = data.position();
            records.push(Record::Zip(zip.into()));
        }
        while !is_jdk && let Some(format) = seek_array(&mut data)? {
            data.limits().check_entries(records.len())?;
            let array_start = data.position();
            let header = match is_buffer || format == Format::Buffer {
                true => binary::read_buffer_header(&mut data),
                false => binary::read_header(&mut data),
            };
            match header.and_then(|it| Stored::read(it, &mut data, self.objects.is_skimmed)) {
                Ok(stored) => records.push(Record::Array(stored.into())),
                // Another class may have bytes that only look like an array's.
                Err(error)
                    if error.kind() == ErrorKind::Unsupported
                        || (!is_nd4j && error.kind() == ErrorKind::Format) =>
                {
                    records.push(Record::Unreadable(error.to_string().into()));
                    break;
                }
                Err(error) => return Err(error.within(format_args!("block data at byte {start}"))),
            }
            used += data.position() - array_start;
        }
        io::copy(&mut data, &mut io::sink())?;
        if used < data.position() && !is_jdk && !is_nd4j && self.objects.unread.is_none() {
            self.objects.unread = Some(class.into());
        }
        let expanded = data.state.expanded;
        drop(data);
        self.source.state.expanded = expanded;
        for record in records {
            let id = add(&mut self.objects.records, record)?;
            self.push(Value::Record(id))?;
        }
        Ok(())
    }
}

/// Goes on to the next array or buffer, and tells which it is.
fn seek_array(data: &mut Source) -> Result<Option<Format>> {
    loop {
        let head = data.peek(detect::HEAD_BYTES)?;
        let found = memchr::memchr_iter(0, head).find(|&at| Mode::starting(&head[at..]).is_some());
        let skipped = match found {
            Some(0) => return Ok(binary::sniff(head)),
            Some(at) => at,
            None if head.len() < detect::HEAD_BYTES => return Ok(None),
            None => head.len() - MARK_BYTES,
        };
        data.skip(skipped as u64)?;
    }
}
