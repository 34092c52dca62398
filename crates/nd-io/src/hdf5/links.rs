//! Soft and external links, which hdf5-pure passes over. They are picked from what it reads, on the
//! thread of one `guard::run`.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::CStr;

use nd_core::Result;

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

thread_local! {
    static LINKS: RefCell<Links> = RefCell::default();
    /// The text of the last local heap, which the entries of a symbol table point into.
    static LOCAL_HEAP: RefCell<Vec<u8>> = RefCell::default();
    static FOLLOWS_HEAP_HEADER: Cell<bool> = const { Cell::new(false) };
}

/// Looks into one read, and takes out what hdf5-pure would fail on.
pub(super) fn note(bytes: &mut [u8]) -> Result<()> {
    if FOLLOWS_HEAP_HEADER.replace(bytes.starts_with(b"HEAP\0")) {
        LOCAL_HEAP.set(bytes.into());
        return Ok(());
    }
    LINKS.with_borrow_mut(|links| {
        let in_header = messages(bytes).filter(|(kind, _)| *kind == LINK);
        links.in_headers.extend(in_header.filter_map(|(_, message)| parse(message)));
        links.in_heaps.extend(parse(bytes));
        move_from_symbol_table(bytes, &mut links.in_heaps)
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
        Some(String::from_utf8_lossy(rest.split_off(..len)?).into_owned())
    };
    let name = text(1 << (flags & 3))?;
    Some((name, if *kind == SOFT { Link::Soft { target: text(2)? } } else { Link::External }))
}

/// Moves the soft links out of `bytes`, if those are a node of a symbol table. hdf5-pure skips
/// them in the newer kind of group, but in this kind it fails on their undefined address.
fn move_from_symbol_table(bytes: &mut [u8], links: &mut BTreeMap<String, Link>) -> Result<()> {
    /// An entry ends in its kind, four reserved bytes and sixteen of scratch.
    const TAIL_BYTES: usize = 24;

    let [b'S', b'N', b'O', b'D', 1, 0, low, high, entries @ ..] = bytes else { return Ok(()) };
    let count = u16::from_le_bytes([*low, *high]);
    let Some(size @ TAIL_BYTES..) = entries.len().checked_div(count.into()) else { return Ok(()) };
    let mut kept = 0u16;
    for start in (0..count.into()).map(|entry: usize| entry * size) {
        // The head has the offset of the name, and an address of the same width.
        let (head, tail) = entries[start..start + size].split_at(size - TAIL_BYTES);
        if let [2, 0, 0, 0, _, _, _, _, scratch @ ..] = tail {
            let target = local_text(&scratch[..4])?;
            links.insert(local_text(&head[..head.len() / 2])?, Link::Soft { target });
        } else {
            entries.copy_within(start..start + size, usize::from(kept) * size);
            kept += 1;
        }
    }
    [*low, *high] = kept.to_le_bytes();
    Ok(())
}

fn local_text(offset: &[u8]) -> Result<String> {
    LOCAL_HEAP.with_borrow(|heap| {
        let rest = heap.get(number(offset)..).unwrap_or_default();
        let text = CStr::from_bytes_until_nul(rest).map_or(rest, CStr::to_bytes);
        // Many entries may point to one long text.
        guard::spend(text.len())?;
        Ok(String::from_utf8_lossy(text).into_owned())
    })
}
