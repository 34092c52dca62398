//! Bounds on what hdf5-pure does with a hostile file.
//!
//! It follows every pointer, however often they lead to the same place, and recurses as deep as the
//! file nests. So it runs on a thread of its own, which has a deep stack and may read only so much.

use std::cell::Cell;
use std::thread;

use hdf5_pure::FormatError;
use nd_core::{Error, Result, error};

use crate::Limits;

/// Enough for the 2^16 levels that a tree can declare, and the 2^13 of a datatype. Only the pages
/// that are reached take memory.
const STACK_BYTES: usize = 256 << 20;
/// The heap of strings is searched anew for each attribute, so even sound files are reread often.
const MOST_REREADING: u64 = 1024;
/// What a read costs at least.
const LEAST_READ_BYTES: usize = 32;

thread_local! {
    /// The bytes that may still be read, or `None` once more were asked for.
    static LEFT: Cell<Option<u64>> = const { Cell::new(None) };
    static FIRST_ADDRESS: Cell<Option<u64>> = const { Cell::new(None) };
}

/// How much may be read of a file of this length, by many calls together.
pub(super) fn total_allowance(file_len: u64) -> u64 {
    file_len.saturating_mul(MOST_REREADING)
}

/// How much may be read of all that describes a file of this length.
pub(super) fn header_allowance(file_len: u64, limits: Limits) -> u64 {
    total_allowance(file_len).min(limits.header_bytes as u64)
}

/// Calls `work`, which may read `most` bytes, and takes what it reads from the `total` that is left.
pub(super) fn run<T: Send>(
    most: u64,
    total: &mut u64,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let allowance = most.min(*total);
    let metered = || {
        LEFT.set(Some(allowance));
        let result = work();
        // The error of a refused read may have been swallowed.
        LEFT.get().map(|left| (left, result))
    };
    let outcome = thread::scope(|scope| {
        let builder = thread::Builder::new().name("hdf5".into()).stack_size(STACK_BYTES);
        builder.spawn_scoped(scope, metered).map(|thread| thread.join())
    });
    match outcome
        .map_err(|error| Error::from(error).within("starting the thread that reads HDF5"))?
    {
        Ok(Some((left, result))) => {
            *total -= allowance - left;
            result
        }
        Ok(None) => Err(error!(
            Limit,
            "the file's links and headers take more than the limit of {allowance} bytes to follow"
        )),
        Err(_) => Err(error!(Format, "the HDF5 file is damaged: its reader gave up")),
    }
}

/// Takes `bytes` from the allowance of the present [`run`].
pub(super) fn spend(bytes: usize) -> Result<()> {
    LEFT.set(LEFT.get().and_then(|left| left.checked_sub(bytes as u64)));
    LEFT.get().map(drop).ok_or_else(|| error!(Limit, "the allowance is spent"))
}

/// Accounts for a read.
pub(super) fn note_read(address: u64, len: usize) -> Result<()> {
    FIRST_ADDRESS.set(FIRST_ADDRESS.get().or(Some(address)));
    spend(len.max(LEAST_READ_BYTES))
}

/// Where `work` first reads. For a look at a group that is its header, whose address hdf5-pure does
/// not tell otherwise.
pub(super) fn first_address<T>(work: impl FnOnce() -> T) -> (Option<u64>, T) {
    FIRST_ADDRESS.set(None);
    let result = work();
    (FIRST_ADDRESS.get(), result)
}

/// A result of hdf5-pure as one of ours.
pub(super) trait Converted<T> {
    fn converted(self) -> Result<T>;
}

impl<T> Converted<T> for Result<T, hdf5_pure::Error> {
    fn converted(self) -> Result<T> {
        self.map_err(|error| match error {
            hdf5_pure::Error::Format(fault) => convert(fault),
            hdf5_pure::Error::FileMarkedInUse(_) => {
                error!(Format, "the HDF5 file is marked as open for writing; h5clear resets that")
            }
            other => error!(Format, "the HDF5 file is damaged: {other}"),
        })
    }
}

fn convert(fault: FormatError) -> Error {
    use FormatError::*;
    match fault {
        UnexpectedEof { .. } => error!(Truncated, "the HDF5 file is damaged or cut short: {fault}"),
        Source(message) => error!(Io, "{message}"),
        InvalidLayoutVersion(5) => {
            error!(Unsupported, "the chunks of HDF5 2.0 are not supported; save with libver v114")
        }
        UnsupportedFilter(_)
        | UnsupportedFilteredHeapObject
        | UnsupportedVirtualLayout
        | UnsupportedExternalStorage
        | UnsupportedVersion(_) => error!(Unsupported, "{fault}"),
        _ => error!(Format, "the HDF5 file is damaged: {fault}"),
    }
}
