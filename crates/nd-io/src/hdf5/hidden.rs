//! The shapes of attributes, which hdf5-pure reads but does not tell. They are picked from the
//! header messages as it reads them, on the thread of one `guard::run`.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};

use nd_core::{Result, bail};

const ATTRIBUTE: u8 = 12;

/// By an attribute's name and number of elements.
type Shapes = HashMap<(Vec<u8>, usize), HashSet<Vec<usize>>>;

thread_local! {
    static SHAPES: RefCell<Shapes> = RefCell::default();
    /// The flags of the last header of version 2, which hold for its continuations too.
    static FLAGS: Cell<u8> = const { Cell::new(0) };
}

/// Looks into one read, which may be a block of a header or a single message from a heap.
pub(super) fn note(bytes: &[u8]) {
    note_shape(bytes);
    for (_, message) in messages(bytes).filter(|(kind, _)| *kind == ATTRIBUTE) {
        note_shape(message);
    }
}

/// The shape of an attribute of `len` elements that has been read and is no scalar.
pub(super) fn shape(name: &str, len: usize) -> Result<Vec<usize>> {
    SHAPES.with_borrow(|shapes| match shapes.get(&(name.into(), len)) {
        Some(shapes) if shapes.len() > 1 => {
            bail!(Unsupported, "its shape cannot be told from another of this name and size")
        }
        shapes => Ok(shapes.and_then(|it| it.iter().next().cloned()).unwrap_or(vec![len])),
    })
}

/// The kind and the body of each message. A block of version 1 has no signature.
pub(super) fn messages(block: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    let optional = |flag: u8, bytes: usize| if FLAGS.get() & flag == 0 { 0 } else { bytes };
    let (start, size_at, prefix) = match *block {
        [b'O', b'H', b'D', b'R', 2, flags, ..] => {
            FLAGS.set(flags);
            let (times, thresholds, size) = (optional(32, 16), optional(16, 4), 1 << (flags & 3));
            (6 + times + thresholds + size, 1, 4 + optional(4, 2))
        }
        [b'O', b'C', b'H', b'K', ..] => (4, 1, 4 + optional(4, 2)),
        _ => (0, 2, 8),
    };
    let mut rest = block.get(start..).unwrap_or_default();
    std::iter::from_fn(move || {
        let head = rest.split_off(..prefix)?;
        Some((head[0], rest.split_off(..number(&head[size_at..][..2]))?))
    })
}

fn note_shape(message: &[u8]) -> Option<()> {
    let (head @ [version @ 1..=3, ..], mut rest) = message.split_first_chunk::<8>()? else {
        return None;
    };
    rest = rest.get(usize::from(*version == 3)..)?;
    let mut field = |at: usize| {
        let (len, alignment) = (number(&head[at..at + 2]), if *version == 1 { 8 } else { 1 });
        rest.split_off(..len.next_multiple_of(alignment))?.get(..len)
    };
    let (name, _datatype, dataspace) = (field(2)?.strip_suffix(&[0])?, field(4)?, field(6)?);
    let ([1, rank @ 1..=32, flags, _, _, _, _, _, sizes @ ..]
    | [2, rank @ 1..=32, flags, _, sizes @ ..]) = dataspace
    else {
        return None;
    };
    // The maximum sizes may follow the sizes.
    let width = sizes.len() / usize::from(rank << (flags & 1));
    let shape = Vec::from_iter(sizes.chunks(width.max(1)).take((*rank).into()).map(number));
    let len = shape.iter().try_fold(1usize, |len, &size| len.checked_mul(size))?;
    SHAPES.with_borrow_mut(|all| all.entry((name.into(), len)).or_default().insert(shape));
    Some(())
}

pub(super) fn number(little_endian: &[u8]) -> usize {
    little_endian.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte))
}
