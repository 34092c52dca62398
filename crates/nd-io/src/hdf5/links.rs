//! Soft and external links, which hdf5-pure passes over. They are picked from what it reads, on the
//! thread of one `guard::run`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::CStr;

use hdf5_pure::FormatError;

use super::guard;
use super::hidden::{messages, number};

const LINK: u8 = 6;

pub(super) enum Link {
    Soft { target: String },
    External,
}

/// By name. A small group has its links in its header, and a large or an old one in a heap.
#[derive(Default)]
pub(super) struct Links {
    pub in_headers: BTreeMap<String, Link>,
    pub in_heaps: BTreeMap<String, Link>,
}

/// The entries of a symbol table point into its local heap, which is read just before them.
#[derive(Default)]
struct LocalHeap {
    header_len: usize,
    /// `None` until the read that follows the header.
    text: Option<Vec<u8>>,
}

thread_local! {
    static LINKS: RefCell<Links> = RefCell::default();
    static HEAP: RefCell<LocalHeap> = RefCell::default();
}

/// Looks into one read, and takes out what hdf5-pure would fail on.
pub(super) fn note(bytes: &mut [u8]) -> Result<(), FormatError> {
    HEAP.with_borrow_mut(|heap| match heap {
        LocalHeap { header_len: 1.., text: text @ None } => *text = Some(bytes.into()),
        _ if bytes.starts_with(b"HEAP\0") => {
            *heap = LocalHeap { header_len: bytes.len(), text: None };
        }
        _ => {}
    });
    LINKS.with_borrow_mut(|links| {
        let in_header = messages(bytes).filter(|(kind, _)| *kind == LINK);
        links.in_headers.extend(in_header.filter_map(|(_, message)| parse(message)));
        links.in_heaps.extend(parse(bytes));
        HEAP.with_borrow(|heap| move_from_symbol_table(bytes, heap, &mut links.in_heaps))
    })
}

/// Those that have been read since the last call.
pub(super) fn take() -> Links {
    LINKS.take()
}

/// The name and the link in a link message, unless it is a hard one.
fn parse(message: &[u8]) -> Option<(String, Link)> {
    const SOFT: u8 = 1;
    const EXTERNAL: u8 = 64;
    let [1, flags @ (8..16 | 24..32), kind @ (SOFT | EXTERNAL), rest @ ..] = message else {
        return None;
    };
    // The order of creation and the character set are optional.
    let mut rest = rest.get(usize::from(2 * (flags & 4) + flags / 16)..)?;
    let mut text = |width: usize| {
        let len = number(rest.split_off(..width)?);
        rest.split_off(..len).map(decoded)
    };
    let name = text(1 << (flags & 3))?;
    Some((name, if *kind == SOFT { Link::Soft { target: text(2)? } } else { Link::External }))
}

/// Moves the soft links out of `bytes`, if those are a node of a symbol table. hdf5-pure skips
/// them in the newer kind of group, but in this kind it fails on their undefined address.
fn move_from_symbol_table(
    bytes: &mut [u8],
    heap: &LocalHeap,
    links: &mut BTreeMap<String, Link>,
) -> Result<(), FormatError> {
    /// An entry ends in its kind, four reserved bytes and sixteen of scratch.
    const TAIL_BYTES: usize = 24;

    let [b'S', b'N', b'O', b'D', 1, 0, low, high, entries @ ..] = bytes else { return Ok(()) };
    let count = u16::from_le_bytes([*low, *high]);
    let Some(size @ TAIL_BYTES..) = entries.len().checked_div(count.into()) else { return Ok(()) };
    let mut kept = 0u16;
    for start in (0..count.into()).map(|entry: usize| entry * size) {
        let (head, tail) = entries[start..start + size].split_at(size - TAIL_BYTES);
        if let [2, 0, 0, 0, _, _, _, _, scratch @ ..] = tail {
            // The head is a length, which locates the name, and an address. The heap's header has
            // eight bytes, the same two, and one more length.
            let width = heap.header_len.saturating_sub(8 + head.len()).min(head.len());
            let (name, target) = (heap.text_at(&head[..width])?, heap.text_at(&scratch[..4])?);
            links.insert(name, Link::Soft { target });
        } else {
            entries.copy_within(start..start + size, usize::from(kept) * size);
            kept += 1;
        }
    }
    [*low, *high] = kept.to_le_bytes();
    Ok(())
}

impl LocalHeap {
    fn text_at(&self, offset: &[u8]) -> Result<String, FormatError> {
        let (all, start) = (self.text.as_deref().unwrap_or_default(), number(offset));
        let text = all.get(start..).and_then(|rest| CStr::from_bytes_until_nul(rest).ok());
        let (expected, available) = (start.max(all.len()).saturating_add(1), all.len());
        let text = text.ok_or(FormatError::UnexpectedEof { expected, available })?.to_bytes();
        // Many entries may point to one long text.
        guard::spend(text.len()).map_err(|error| FormatError::Source(error.to_string()))?;
        Ok(decoded(text))
    }
}

/// Text that is not UTF-8 is escaped, so that two names stay apart.
fn decoded(text: &[u8]) -> String {
    str::from_utf8(text).map_or_else(|_| text.escape_ascii().to_string(), String::from)
}
