//! Writing arrays and buffers, plain or compressed.

use std::io::Write;

use nd_buffer::codec::CompressedArray;
use nd_buffer::{Buffer, ByteOrder, HostArray};
use nd_core::Result;

use super::record::{Mode, Record, write_text};
use crate::header::in_order;
use crate::options::{Era, Options};
use crate::types::WireType;
use crate::{compressed, shape_info};

pub(crate) fn array(writer: &mut dyn Write, array: &HostArray, options: &Options) -> Result<()> {
    if let Some(packed) = options.compress(array)? {
        return compressed(writer, &packed, options.era);
    }
    let order = options.order_for(array);
    options.era.check_numbers(array.dtype())?;
    let words = shape_info::dense_words(array.shape(), order, array.dtype(), options.era)?;
    buffer(writer, &Buffer::from_vec(words).into(), options.era)?;
    in_order(array, order, |array| buffer(writer, array, options.era))
}

/// The elements in row-major order, without their shape.
pub(crate) fn buffer(writer: &mut dyn Write, array: &HostArray, era: Era) -> Result<()> {
    era.check_numbers(array.dtype())?;
    let mut header = Vec::new();
    Record { mode: era.into(), len: array.len(), dtype: Some(array.dtype()) }.write(&mut header)?;
    writer.write_all(&header)?;
    array.write_to(writer, ByteOrder::Big)
}

pub(crate) fn compressed(writer: &mut dyn Write, array: &CompressedArray, era: Era) -> Result<()> {
    let words = shape_info::compressed_words(array, era)?;
    let mut header = Vec::new();
    buffer(&mut header, &Buffer::from_vec(words).into(), era)?;
    // Readers tell by the mode whether a type follows, so beta3 keeps the oldest one here.
    let mode = if era == Era::Beta3 { Mode::Narrow } else { Mode::MixedTypes };
    let payload = array.payload();
    Record { mode, len: payload.len(), dtype: None }.write(&mut header)?;
    write_text(&mut header, array.codec())?;
    let len = array.layout().len() as u64;
    for size in [payload.len() as u64, compressed::original_bytes(array), len] {
        header.extend(size.to_be_bytes());
    }
    if mode == Mode::MixedTypes {
        header.extend(WireType::of(array.dtype()).ordinal.to_be_bytes());
    }
    writer.write_all(&header)?;
    Ok(writer.write_all(payload)?)
}
