//! NumPy's `.npy`, versions 1 to 3.
//!
//! These calls read and write exactly an array's bytes, so arrays can lie within a longer stream.
//! [`Reader`](crate::Reader) and [`Writer`](crate::Writer) have the options.

mod dict;
mod strings;

use std::io::{Read, Write};

use nd_buffer::{ByteOrder, HostArray};
use nd_core::{DType, Layout, Order, Result, bail, error};

pub(crate) use self::strings::FixedText;
use crate::header::{Body, Header, in_order};
use crate::source::Source;

pub(crate) const MAGIC: &[u8; 6] = b"\x93NUMPY";
/// The data starts at a multiple of this.
const ALIGN: usize = 64;
/// NumPy leaves room for the slowest axis to grow to this many digits.
const GROWTH_DIGITS: usize = 21;

const CODES: [(DType, &str); 12] = [
    (DType::F64, "f8"),
    (DType::F32, "f4"),
    (DType::F16, "f2"),
    (DType::I64, "i8"),
    (DType::I32, "i4"),
    (DType::I16, "i2"),
    (DType::I8, "i1"),
    (DType::U64, "u8"),
    (DType::U32, "u4"),
    (DType::U16, "u2"),
    (DType::U8, "u1"),
    (DType::Bool, "b1"),
];

/// Reads one array, and not a byte more.
///
/// # Errors
/// If the input fails, ends early or is no `.npy`; or holds pickled objects, complex numbers,
/// records or dates.
#[doc(alias("createFromNpyFile", "readNpy", "createNpyFromByteArray"))]
#[doc(alias("createNpyFromInputStream", "createFromNpyPointer"))]
pub fn read(reader: impl Read) -> Result<HostArray> {
    let source = &mut Source::stream(reader);
    read_header(source).map_err(|error| error.at_byte(0))?.read(source)
}

/// Writes an array in row-major order, with the bytes that `numpy.save` gives.
///
/// # Errors
/// If the writer fails, or the dtype is bf16, which NumPy lacks.
#[doc(alias("writeAsNumpy", "toNpyByteArray", "convertToNumpy"))]
pub fn write(mut writer: impl Write, array: &impl AsRef<HostArray>) -> Result<()> {
    write_array(&mut writer, array.as_ref(), Order::C)
}

pub(crate) fn read_header(source: &mut Source) -> Result<Header> {
    if source.field("the .npy signature")? != *MAGIC {
        bail!(Format, "the .npy signature is missing");
    }
    let len = match source.field("the .npy version")? {
        [1, 0] => u16::from_le_bytes(source.field("the header's length")?).into(),
        [2 | 3, 0] => u32::from_le_bytes(source.field("the header's length")?).into(),
        [major, minor] => bail!(Unsupported, ".npy version {major}.{minor} is not supported"),
    };
    source.limits().check_header(len)?;
    let start = source.position();
    let text = source.long_field(len, "the .npy header")?;
    let dict = dict::parse(&text, start, &source.limits())?;
    let layout = Layout::dense(dict.shape, if dict.is_fortran { Order::F } else { Order::C })?;
    describe(dict.descr, layout).map_err(|error| error.at_byte(start))
}

fn describe(descr: &[u8], layout: Layout) -> Result<Header> {
    let (order, code) = match descr {
        [b'>', code @ ..] => (ByteOrder::Big, code),
        [b'<', code @ ..] => (ByteOrder::Little, code),
        [b'|' | b'=', code @ ..] | code => (ByteOrder::NATIVE, code),
    };
    if let Some(&(dtype, _)) = CODES.iter().find(|(_, known)| known.as_bytes() == code) {
        let len = layout.len();
        return Header::raw(dtype, layout, len, order);
    }
    let descr = descr[..descr.len().min(40)].escape_ascii();
    let refused = match code {
        [kind @ (b'U' | b'S'), width @ ..] => {
            let unit = if *kind == b'U' { DType::U32 } else { DType::U8 };
            let width = String::from_utf8_lossy(width).parse();
            let width = width.map_err(|_| error!(Format, "unknown dtype '{descr}'"))?;
            let body = Body::Text(FixedText { unit, width, order });
            return Ok(Header { dtype: DType::Utf8, layout, body });
        }
        [b'O', ..] => "pickled objects",
        [b'c', ..] => "complex numbers",
        [b'V', ..] => "raw records",
        [b'M' | b'm', ..] => "dates and durations",
        b"f12" | b"f16" => "long doubles",
        _ => bail!(Format, "unknown dtype '{descr}'"),
    };
    bail!(Unsupported, "{refused} (dtype '{descr}') are not supported")
}

pub(crate) fn write_array(writer: &mut dyn Write, array: &HostArray, order: Order) -> Result<()> {
    writer.write_all(&header_bytes(array, order)?)?;
    in_order(array, order, |array| match array.dtype() {
        DType::Utf8 => strings::write(writer, array),
        _ => array.write_to(writer, ByteOrder::Little),
    })
}

/// The bytes that an array's elements take in a file.
pub(crate) fn data_bytes(array: &HostArray) -> Result<u64> {
    let size = match array.dtype() {
        DType::Utf8 => 4 * strings::width(array)?,
        dtype => dtype.size(),
    };
    Ok((array.len() as u64).saturating_mul(size as u64))
}

fn header_bytes(array: &HostArray, order: Order) -> Result<Vec<u8>> {
    let descr = match (array.dtype(), CODES.iter().find(|(dtype, _)| *dtype == array.dtype())) {
        (dtype, Some((_, code))) if dtype.size() == 1 => format!("|{code}"),
        (_, Some((_, code))) => format!("<{code}"),
        (DType::Utf8, None) => format!("<U{}", strings::width(array)?),
        (dtype, None) => bail!(DType, ".npy has no {dtype}; cast to f32, or save as safetensors"),
    };
    let sizes: Vec<_> = array.shape().iter().map(usize::to_string).collect();
    let shape = sizes.join(", ") + if sizes.len() == 1 { "," } else { "" };
    let (fortran, slowest) = match order {
        Order::C => ("False", sizes.first()),
        Order::F => ("True", sizes.last()),
    };
    let dict = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': ({shape}), }}");
    let room = slowest.map_or(0, |size| GROWTH_DIGITS - size.len());
    let prefix_len = MAGIC.len() + 4;
    // As in NumPy, a header that happens to be aligned gets a whole further block.
    let end = ((prefix_len + dict.len() + room + 1) / ALIGN + 1) * ALIGN;
    let len = u16::try_from(end - prefix_len).expect("64 sizes fit in a version 1 header");
    let mut bytes = [MAGIC, &[1, 0][..], &len.to_le_bytes(), dict.as_bytes()].concat();
    bytes.resize(end - 1, b' ');
    bytes.push(b'\n');
    Ok(bytes)
}
