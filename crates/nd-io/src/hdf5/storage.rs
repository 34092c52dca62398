//! The bytes of a file, as hdf5-pure asks for them.

use hdf5_pure::FormatError;

use super::{guard, hidden};
use crate::source::Whole;

pub(super) struct Storage {
    pub whole: Whole,
    pub len: u64,
}

impl hdf5_pure::Source for Storage {
    fn len(&self) -> u64 {
        self.len
    }

    fn read_at(&self, address: u64, into: &mut [u8]) -> Result<(), FormatError> {
        let end = address.saturating_add(into.len() as u64);
        if end > self.len {
            let [expected, available] = [end, self.len].map(|n| n.try_into().unwrap_or(usize::MAX));
            return Err(FormatError::UnexpectedEof { expected, available });
        }
        guard::note_read(address, into.len())
            .and_then(|()| self.whole.read_at(address, into))
            .map_err(|error| FormatError::Source(error.to_string()))
    }

    fn read_metadata_at(&self, address: u64, len: usize) -> Result<Vec<u8>, FormatError> {
        let mut bytes = self.read_exact_at(address, len)?;
        hidden::note(&bytes);
        hide_soft_links(&mut bytes);
        Ok(bytes)
    }
}

/// Takes the soft links out of `bytes`, if those are a node of a symbol table. hdf5-pure skips
/// them in the newer kind of group, but in this kind it fails on their undefined address.
fn hide_soft_links(bytes: &mut [u8]) {
    /// An entry ends in its kind, four reserved bytes and sixteen of scratch.
    const TAIL_BYTES: usize = 24;
    const SOFT_LINK: [u8; 4] = 2u32.to_le_bytes();

    let [b'S', b'N', b'O', b'D', 1, 0, low, high, entries @ ..] = bytes else { return };
    let count = u16::from_le_bytes([*low, *high]);
    let Some(size @ TAIL_BYTES..) = entries.len().checked_div(count.into()) else { return };
    let mut kept = 0u16;
    for start in (0..count.into()).map(|entry: usize| entry * size) {
        if !entries[start + size - TAIL_BYTES..].starts_with(&SOFT_LINK) {
            entries.copy_within(start..start + size, usize::from(kept) * size);
            kept += 1;
        }
    }
    [*low, *high] = kept.to_le_bytes();
}
