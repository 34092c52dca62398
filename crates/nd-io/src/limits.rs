//! What a reader refuses to go beyond.

use nd_core::{MAX_RANK, Result, bail};

/// Bounds on input, past which a reader stops with [`ErrorKind::Limit`](nd_core::ErrorKind).
///
/// Uncompressed data needs none: memory is taken only for bytes that are really there.
///
/// ```
/// let mut limits = nd_io::Limits::default();
/// limits.decompressed_bytes = 100 << 20;
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most axes of an array. The default, 64, is also the most that arrays can have.
    pub rank: usize,
    /// The longest header of a `.npy` or safetensors file. In HDF5 it bounds what is read of groups
    /// and attributes, and also the elements that were never written. The default is 100 MiB.
    pub header_bytes: usize,
    /// The deepest nesting of brackets in text, and of groups in HDF5. The default is 128.
    pub nesting: usize,
    /// The most arrays or archive entries in one input. The default is 1,000,000.
    pub entries: usize,
    /// The most bytes that one input's compressed parts expand to, together, and the most that the
    /// pixels of a picture take. The default is 32 GiB.
    pub decompressed_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            rank: MAX_RANK,
            header_bytes: 100 << 20,
            nesting: 128,
            entries: 1_000_000,
            decompressed_bytes: 32 << 30,
        }
    }
}

impl Limits {
    pub(crate) fn check_rank(&self, rank: usize) -> Result<()> {
        let limit = self.rank.min(MAX_RANK);
        if rank > limit {
            bail!(Limit, "rank {rank} is above the limit of {limit}");
        }
        Ok(())
    }

    pub(crate) fn check_header(&self, bytes: u64) -> Result<()> {
        if bytes > self.header_bytes as u64 {
            bail!(Limit, "a header of {bytes} bytes is above the limit of {}", self.header_bytes);
        }
        Ok(())
    }

    pub(crate) fn check_entries(&self, count: usize) -> Result<()> {
        if count > self.entries {
            bail!(Limit, "{count} entries are above the limit of {}", self.entries);
        }
        Ok(())
    }

    pub(crate) fn check_decompressed(&self, bytes: u64) -> Result<()> {
        let limit = self.decompressed_bytes;
        if bytes > limit {
            bail!(Limit, "the data expands to {bytes} bytes, above the limit of {limit}");
        }
        Ok(())
    }
}
