//! `BinarySerde`: an array as it lies in native memory. Nothing marks the release that wrote it.

use std::io::Write;

use nd_buffer::codec::{self, CompressedArray};
use nd_buffer::{ByteOrder, HostArray};
use nd_core::{DType, Layout, Result, bail, error};

use crate::binary::record::read_words;
use crate::compressed::{self, Descriptor};
use crate::header::{Header, in_order};
use crate::options::{Era, Options};
use crate::shape_info::{self, ShapeInfo};
use crate::source::Source;
use crate::types::WireType;

/// By their numbers. ND4J misspells `UINT8`, so it neither writes nor reads that one.
const CODECS: [&str; 7] = ["FLOAT8", "FLOAT16", "GZIP", "INT8", "INT16", "NOOP", "UINT8"];
const LAST_OLD_ORDINAL: i32 = 5;
const LAST_ORDINAL: i32 = 14;

fn compressed_ordinal(era: Era) -> i32 {
    if era == Era::Beta3 { 4 } else { 10 }
}

fn ordinal(wire: &WireType, era: Era) -> Option<i32> {
    if era == Era::Beta3 { wire.old_ordinal } else { Some(wire.ordinal) }
}

pub(crate) fn sniff(head: &[u8]) -> bool {
    let prefix = read_prefix(&mut Source::stream(head));
    prefix.is_ok_and(|(ordinal, ..)| (0..=LAST_ORDINAL).contains(&ordinal))
}

fn read_int(source: &mut Source, what: &str) -> Result<i32> {
    Ok(i32::from_le_bytes(source.field(what)?))
}

/// The type's ordinal, the shape, and whose numbering the ordinal is in.
fn read_prefix(source: &mut Source) -> Result<(i32, Layout, Era)> {
    let rank = shape_info::parse_rank(read_int(source, "the rank")?.into(), &source.limits())?;
    let (ordinal, count) = (read_int(source, "the type")?, shape_info::word_count(rank));
    // Where 32-bit words end in the order, 64-bit ones have the upper half of a word.
    let last = source.peek(4 * count)?.get(4 * count - 4..).and_then(<[u8]>::first_chunk);
    let is_narrow = last.is_some_and(|&last| shape_info::is_order(i32::from_le_bytes(last).into()));
    let word = if is_narrow { DType::I32 } else { DType::I64 };
    let words = read_words(source, count, word, ByteOrder::Little)?;
    let ShapeInfo { layout, extras } = ShapeInfo::parse(&words, is_narrow, &source.limits())?;
    let is_old = extras == 0 && ordinal <= LAST_OLD_ORDINAL;
    Ok((ordinal, layout, if is_old { Era::Beta3 } else { Era::Current }))
}

pub(crate) fn read_header(source: &mut Source) -> Result<Header> {
    let (number, layout, era) = read_prefix(source)?;
    if number == compressed_ordinal(era) {
        return read_descriptor(source, era)?.into_header(source, layout);
    }
    let wire = WireType::find(|wire| ordinal(wire, era) == Some(number));
    let dtype = wire.ok_or_else(|| error!(Format, "unknown type number {number}"))?.dtype;
    let len = layout.len();
    Header::raw(dtype, layout, len, ByteOrder::Little)
}

fn read_descriptor(source: &mut Source, era: Era) -> Result<Descriptor> {
    read_int(source, "the kind of codec")?;
    let number = read_int(source, "the codec")?;
    let Some(&codec) = usize::try_from(number).ok().and_then(|number| CODECS.get(number)) else {
        bail!(Unsupported, "the codec is number {number}, and the file does not say its name");
    };
    let sizes = read_words(source, 4, DType::I64, ByteOrder::Little)?;
    let size = |index: usize| {
        usize::try_from(sizes[index]).map_err(|_| error!(Format, "a size is {}", sizes[index]))
    };
    Ok(Descriptor {
        codec: codec.to_owned(),
        original_bytes: size(0)?,
        payload_bytes: size(1)?,
        len: size(2)?,
        ordinal: (era == Era::Current)
            .then(|| read_int(source, "the original type"))
            .transpose()?,
    })
}

pub(crate) fn write(writer: &mut dyn Write, array: &HostArray, options: &Options) -> Result<()> {
    if let Some(packed) = options.compress(array)? {
        return write_compressed(writer, &packed, options.era);
    }
    let (order, era) = (options.order_for(array), options.era);
    era.check_numbers(array.dtype())?;
    let words = shape_info::dense_words(array.shape(), order, array.dtype(), era)?;
    let ordinal = ordinal(WireType::of(array.dtype()), era).expect("the era has this type");
    writer.write_all(&prefix(array.rank(), ordinal, &words))?;
    in_order(array, order, |array| array.write_to(writer, ByteOrder::Little))
}

pub(crate) fn write_compressed(
    writer: &mut dyn Write,
    array: &CompressedArray,
    era: Era,
) -> Result<()> {
    let (name, writable) = (array.codec(), &CODECS[..CODECS.len() - 1]);
    let Some(number) = writable.iter().position(|known| known.eq_ignore_ascii_case(name)) else {
        bail!(Value, "BinarySerde cannot hold the codec {name}; it has {}", writable.join(", "));
    };
    let words = shape_info::compressed_words(array, era)?;
    let mut header = prefix(array.shape().len(), compressed_ordinal(era), &words);
    header.extend(i32::from(!codec::find(name)?.is_lossless()).to_le_bytes());
    header.extend((number as i32).to_le_bytes());
    header.extend(compressed::original_bytes(array).to_le_bytes());
    for size in [array.payload().len(), array.layout().len(), array.dtype().size()] {
        header.extend((size as u64).to_le_bytes());
    }
    if era == Era::Current {
        header.extend(WireType::of(array.dtype()).ordinal.to_le_bytes());
    }
    writer.write_all(&header)?;
    Ok(writer.write_all(array.payload())?)
}

fn prefix(rank: usize, ordinal: i32, words: &[i64]) -> Vec<u8> {
    let mut bytes = [(rank as i32).to_le_bytes(), ordinal.to_le_bytes()].concat();
    bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    bytes
}
