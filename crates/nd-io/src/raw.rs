//! Little-endian numbers without a header, whose dtype and shape the caller states.

use std::io::Write;

use nd_buffer::{ByteOrder, HostArray};
use nd_core::{DType, INFER, Layout, Order, Result, bail};

use crate::header::{Header, in_order};
use crate::source::Source;
use crate::{Format, detect};

/// Raw numbers can look like anything but a long signature.
pub(crate) fn detect(head: &[u8]) -> Result<Format> {
    use Format::{Binary, Hdf5, Npy, Raw, Safetensors, Zip};
    let is_signed = |format: &Format| matches!(format, Binary | Hdf5 | Npy | Safetensors | Zip);
    Ok(detect::format(head).ok().filter(is_signed).unwrap_or(Raw))
}

pub(crate) fn describe(source: &mut Source) -> Result<Header> {
    let Some((dtype, shape)) = source.state.settings.raw.clone() else {
        bail!(Value, "raw numbers need their dtype and shape to be stated");
    };
    if dtype == DType::Utf8 {
        bail!(DType, "raw data holds numbers, not strings");
    }
    source.limits().check_rank(shape.len())?;
    let (bytes, size) = (source.make_seekable()?, dtype.size() as u64);
    let Some(len) = usize::try_from(bytes / size).ok().filter(|_| bytes % size == 0) else {
        bail!(Format, "{bytes} bytes are no whole number of {dtype} values");
    };
    let known = shape
        .iter()
        .filter(|&&size| size != INFER)
        .fold(1, |all: usize, &size| all.saturating_mul(size));
    let sizes = shape.iter().map(|&size| if size == INFER { len / known.max(1) } else { size });
    let layout = Layout::dense(Vec::from_iter(sizes), Order::C)?;
    if layout.len() != len || shape.iter().filter(|&&size| size == INFER).count() > 1 {
        bail!(Shape, "its {len} values of {dtype} do not make the shape {shape}");
    }
    Header::raw(dtype, layout, len, ByteOrder::Little)
}

pub(crate) fn write(writer: &mut dyn Write, array: &HostArray, order: Order) -> Result<()> {
    if array.dtype() == DType::Utf8 {
        bail!(DType, "raw data holds numbers, not strings");
    }
    in_order(array, order, |array| array.write_to(writer, ByteOrder::Little))
}
