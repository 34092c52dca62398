//! What `DataSet.save` and `MultiDataSet.save` write: binary arrays, after flags or counts.

use std::io::Write;

use nd_buffer::internal::Operand;
use nd_buffer::{Buffer, HostArray};
use nd_core::{ErrorKind, Order, Result, bail, error};

use super::{HostDataSet, HostMultiDataSet, LABEL_NAMES, PARTS};
use crate::binary::record::{Mode, read_count, write_count};
use crate::catalog::Catalog;
use crate::header::order_of;
use crate::java::{self, Node, Objects};
use crate::options::{Era, Options};
use crate::source::Source;
use crate::{Format, binary};

/// One for each of [`PARTS`].
const PART_FLAGS: [u8; 4] = [0x01, 0x02, 0x08, 0x10];
const LABELS_ARE_FEATURES: u8 = 0x04;
const METADATA: u8 = 0x20;
const HAS_LABEL_NAMES: u8 = 0x40;
const UNKNOWN_FLAG: u8 = 0x80;
const COUNTS_BYTES: usize = 4 * PARTS.len();
/// A mask that is only this value stands for none.
const NO_MASK: f32 = -1.0;

pub(crate) fn sniff(head: &[u8]) -> Option<Format> {
    let has_array_at = |start: usize| head.get(start..).and_then(Mode::starting).is_some();
    match *head {
        [1..UNKNOWN_FLAG, ..] if has_array_at(1) => Some(Format::DataSet),
        [0, 0, _, _, 0, 0, _, _, 0, 0, _, _, 0, 0, ..] if has_array_at(COUNTS_BYTES) => {
            Some(Format::MultiDataSet)
        }
        _ => None,
    }
}

pub(crate) fn walk(source: &mut Source, catalog: &mut Catalog) -> Result<()> {
    let [flags] = source.field("the data set's flags")?;
    let is_shared = flags & LABELS_ARE_FEATURES != 0;
    if flags & UNKNOWN_FLAG != 0 || (is_shared && flags & PART_FLAGS[1] != 0) {
        return Err(error!(Format, "a data set cannot have the flags {flags:#04x}").at_byte(0));
    }
    for part in (0..PARTS.len()).filter(|&part| flags & PART_FLAGS[part] != 0) {
        let names = if part == 0 && is_shared { &PARTS[..2] } else { &PARTS[part..=part] };
        catalog.add_shared(names, source, binary::read_header)?;
    }
    if flags & METADATA != 0 {
        catalog.info.notices.push(left_behind());
    }
    match flags & (METADATA | HAS_LABEL_NAMES) {
        0 => source.check_end("the data set"),
        METADATA => Ok(()),
        _ => match label_names(source, flags & METADATA != 0) {
            Ok(names) => names.map_or(Ok(()), |names| catalog.add_label_names(names)),
            Err(error) if error.kind() == ErrorKind::Io => Err(error),
            Err(error) => {
                catalog.info.notices.push(format!("its label names cannot be read: {error}"));
                Ok(())
            }
        },
    }
}

/// They are a Java object, which follows that of any metadata.
fn label_names(source: &mut Source, has_metadata: bool) -> Result<Option<HostArray>> {
    let objects = Objects::read(source, true)?;
    let list = objects.object(usize::from(has_metadata));
    let names = list.map(|list| objects.strings(list, source.limits())).transpose()?.flatten();
    if names.is_none() && list.and_then(Node::items).is_none_or(|items| items.len() > 0) {
        bail!(Format, "they are no list of strings");
    }
    Ok(names)
}

pub(crate) fn walk_multi(source: &mut Source, catalog: &mut Catalog) -> Result<()> {
    let mut counts = [0; PARTS.len()];
    for count in &mut counts {
        *count = read_count::<4>(source, "a count of arrays")?;
    }
    let total = counts.into_iter().fold(0, usize::saturating_add);
    source.limits().check_entries(total).map_err(|error| error.at_byte(0))?;
    for (part, count) in PARTS.into_iter().zip(counts) {
        for index in 0..count {
            let (name, start) = (format!("{part}_{index}"), source.position());
            let place = |error: nd_core::Error| error.at_byte(start).within(&name);
            let mut header = binary::read_header(source).map_err(place)?;
            if part.ends_with("_mask") && header.layout.len() == 1 && header.dtype.is_float() {
                let mask = header.read(source).map_err(place)?;
                if mask.to_buffer(Order::C)?.cast_range::<f32>(..)? == [NO_MASK] {
                    continue;
                }
                header = mask.into();
            }
            catalog.add(&name, source, |_| Ok(header))?;
        }
    }
    if source.peek(4)? == 1i32.to_be_bytes() {
        catalog.info.notices.push(left_behind());
        return Ok(());
    }
    source.check_end("the data set")
}

fn left_behind() -> String {
    "the example metadata is a Java object, and is not read".into()
}

pub(crate) fn write(writer: &mut dyn Write, data: &HostDataSet, options: &Options) -> Result<()> {
    let (mut parts, mut flags) = (data.parts(), 0);
    if let [Some(features), Some(labels), ..] = parts
        && is_same_memory(features, labels)
    {
        (parts[1], flags) = (None, LABELS_ARE_FEATURES);
    }
    flags |=
        parts.iter().zip(PART_FLAGS).filter_map(|(part, flag)| part.and(Some(flag))).sum::<u8>();
    let names = data.label_names.as_ref().filter(|names| !names.is_empty());
    let names =
        names.map(|it| it.strings().map_err(|error| error.within(LABEL_NAMES))).transpose()?;
    writer.write_all(&[flags | names.as_ref().map_or(0, |_| HAS_LABEL_NAMES)])?;
    PARTS.into_iter().zip(parts).try_for_each(|(name, array)| match array {
        Some(array) => {
            binary::write::array(writer, array, options).map_err(|error| error.within(name))
        }
        None => Ok(()),
    })?;
    Ok(writer.write_all(&names.map(java::list_of).unwrap_or_default())?)
}

fn is_same_memory(a: &HostArray, b: &HostArray) -> bool {
    let start = |x: &HostArray| (x.place(), Operand::from(x).address());
    let is_alike = a.dtype() == b.dtype() && a.dtype().is_numeric() && a.layout() == b.layout();
    is_alike
        && !a.is_empty()
        && a.layout().is_contiguous(order_of(a.layout()))
        && start(a) == start(b)
}

pub(crate) fn write_multi(
    writer: &mut dyn Write,
    data: &HostMultiDataSet,
    options: &Options,
) -> Result<()> {
    let mut parts = data.parts();
    // ND4J takes no masks, or a place for each array.
    for (arrays, masks) in [(0, 2), (1, 3)] {
        let len = if parts[masks].iter().any(Option::is_some) { parts[arrays].len() } else { 0 };
        parts[masks].resize(len, None);
    }
    parts.iter().try_for_each(|part| write_count(writer, part.len()))?;
    let shape: &[usize] = if options.era == Era::Beta3 { &[1, 1] } else { &[1] };
    let no_mask = HostArray::from_buffer(Buffer::from_vec(vec![NO_MASK]), shape, Order::C)?;
    // A lossy codec could change the mark.
    let plain = Options { era: options.era, ..Options::default() };
    for (name, arrays) in PARTS.into_iter().zip(parts) {
        for (index, array) in arrays.into_iter().enumerate() {
            let (array, options) = array.map_or((&no_mask, &plain), |array| (array, options));
            let written = binary::write::array(writer, array, options);
            written.map_err(|error| error.within(format_args!("{name}_{index}")))?;
        }
    }
    Ok(())
}
