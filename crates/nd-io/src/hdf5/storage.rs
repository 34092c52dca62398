//! The bytes of a file, as hdf5-pure asks for them.

use hdf5_pure::FormatError;

use super::{guard, hidden, links};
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
        links::note(&mut bytes)?;
        Ok(bytes)
    }
}
