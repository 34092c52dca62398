//! GZIP: a gzip stream around one big-endian ND4J buffer record.

use std::io::{self, Read};

use flate2::bufread::MultiGzDecoder;
use nd_core::{DType, Error, ErrorKind, Result, bail, error};

use super::{Codec, map_in_parallel, members};
use crate::buffer::byte_size;
use crate::bytes::swap_bytes;
use crate::memory::reserve;
use crate::{Buffer, ByteOrder};

/// The bytes of elements in one gzip member. It is fixed, so the thread count never changes the
/// output.
const PIECE_BYTES: usize = 512 << 10;
/// Bounds the members that wait to be joined.
const PIECES_AT_ONCE: usize = 128;
const DEFLATE_NANOSECONDS_PER_BYTE: usize = 10;
const INFLATE_NANOSECONDS_PER_BYTE: usize = 2;

const TYPE_NAMES: [(DType, &str); 13] = [
    (DType::F64, "DOUBLE"),
    (DType::F32, "FLOAT"),
    (DType::F16, "HALF"),
    (DType::BF16, "BFLOAT16"),
    (DType::I64, "LONG"),
    (DType::I32, "INT"),
    (DType::I16, "SHORT"),
    (DType::I8, "BYTE"),
    (DType::U64, "UINT64"),
    (DType::U32, "UINT32"),
    (DType::U16, "UINT16"),
    (DType::U8, "UBYTE"),
    (DType::Bool, "BOOL"),
];

/// `GZIP`: lossless, for every dtype but strings. It works on all cores, and the bytes do not
/// depend on how many there are.
#[derive(Clone, Copy, Debug)]
pub struct Gzip;

impl Codec for Gzip {
    fn name(&self) -> &str {
        "GZIP"
    }

    fn is_lossless(&self) -> bool {
        true
    }

    fn compress(&self, elements: &Buffer) -> Result<Vec<u8>> {
        let (bytes, width) = (elements.as_bytes()?, elements.dtype().size());
        let header = record_header(elements.len(), elements.dtype());
        let count = bytes.len().div_ceil(PIECE_BYTES).max(1);
        let pack_piece = |_, index: usize| {
            let piece = bytes.chunks(PIECE_BYTES).nth(index).unwrap_or_default();
            let prefix = if index == 0 { &header[..] } else { &[] };
            let mut text = [prefix, piece].concat();
            swap_big_endian(&mut text[prefix.len()..], width);
            members::pack(&text)
        };
        let mut stream = Vec::new();
        let nanoseconds = bytes.len().saturating_mul(DEFLATE_NANOSECONDS_PER_BYTE);
        for first in (0..count).step_by(PIECES_AT_ONCE) {
            let indices = first..count.min(first + PIECES_AT_ONCE);
            for member in map_in_parallel(indices, nanoseconds, pack_piece) {
                let member = member?;
                reserve(&mut stream, member.len())?;
                stream.extend_from_slice(&member);
            }
        }
        stream.shrink_to_fit();
        Ok(stream)
    }

    fn decompress(&self, payload: &[u8], len: usize, dtype: DType) -> Result<Buffer> {
        match inflate_in_parallel(payload, len, dtype) {
            Some(bytes) => bytes.reinterpret(dtype),
            None => {
                inflate(&mut MultiGzDecoder::new(payload), len, dtype).map_err(blame_the_payload)
            }
        }
    }
}

fn swap_big_endian(bytes: &mut [u8], width: usize) {
    if ByteOrder::NATIVE != ByteOrder::Big {
        swap_bytes(bytes, width);
    }
}

/// The elements' bytes, if the payload is a sound one of ours. Any other is left to [`inflate`],
/// which names what is wrong.
fn inflate_in_parallel(payload: &[u8], len: usize, dtype: DType) -> Option<Buffer> {
    let size =
        byte_size(len, dtype).ok().filter(|&size| size > PIECE_BYTES && dtype != DType::Utf8)?;
    let count = size.div_ceil(PIECE_BYTES);
    let members = members::split(payload, size).filter(|members| members.len() == count)?;
    let (header, mut bytes) =
        (record_header(len, dtype), Buffer::for_overwrite(size, DType::U8).ok()?);
    let pieces = bytes.as_bytes_mut().ok()?.chunks_mut(PIECE_BYTES);
    let nanoseconds = size.saturating_mul(INFLATE_NANOSECONDS_PER_BYTE);
    let outcomes = map_in_parallel(pieces, nanoseconds, |index, piece| {
        let is_sound =
            members::unpack(members[index], if index == 0 { &header } else { &[] }, piece);
        swap_big_endian(piece, dtype.size());
        is_sound
    });
    outcomes.into_iter().all(|is_sound| is_sound).then_some(bytes)
}

fn inflate(record: &mut impl Read, len: usize, dtype: DType) -> Result<Buffer> {
    let (held_len, held_dtype) = read_record_header(record)?;
    if (usize::try_from(held_len), held_dtype) != (Ok(len), dtype) {
        bail!(Format, "the payload holds {held_len} {held_dtype} values, not {len} {dtype}");
    }
    let elements = Buffer::read_from(&mut *record, len, dtype, ByteOrder::Big)?;
    // Only reading on to the end verifies the checksum.
    if record.read(&mut [0])? > 0 {
        bail!(Format, "the payload goes on after its {len} {dtype} values");
    }
    Ok(elements)
}

/// The dtype that a payload names.
pub(super) fn dtype_of(payload: &[u8]) -> Result<DType> {
    let header = read_record_header(&mut MultiGzDecoder::new(payload));
    Ok(header.map_err(blame_the_payload)?.1)
}

/// Reading from memory cannot fail, so the decoder's I/O errors are faults of the data.
fn blame_the_payload(error: Error) -> Error {
    match error.io_error().map(io::Error::kind) {
        Some(io::ErrorKind::UnexpectedEof) => {
            Error::new(ErrorKind::Truncated, "the payload ends early")
        }
        Some(_) => error!(Format, "the payload is damaged: {error}"),
        None => error,
    }
}

/// Every release reads the oldest form inside a payload, so only a long buffer gets a newer one.
fn record_header(len: usize, dtype: DType) -> Vec<u8> {
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let (_, name) = TYPE_NAMES.iter().find(|entry| entry.0 == dtype).expect("not strings");
    match i32::try_from(len) {
        Ok(len) => [text("JAVACPP"), len.to_be_bytes().into(), text(name)],
        Err(_) => [text("MIXED_DATA_TYPES"), (len as u64).to_be_bytes().into(), text(name)],
    }
    .concat()
}

fn read_record_header(record: &mut impl Read) -> Result<(i64, DType)> {
    let len = match read_text(record)?.as_str() {
        "JAVACPP" | "HEAP" | "DIRECT" => i32::from_be_bytes(read_bytes(record)?).into(),
        "LONG_SHAPE" | "MIXED_DATA_TYPES" => i64::from_be_bytes(read_bytes(record)?),
        _ => bail!(Format, "the payload holds no ND4J buffer"),
    };
    let name = read_text(record)?;
    match TYPE_NAMES.iter().find(|entry| entry.1 == name) {
        Some(&(dtype, _)) => Ok((len, dtype)),
        None => bail!(Unsupported, "the payload holds values of type \"{name:.20}\""),
    }
}

fn read_bytes<const N: usize>(record: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    record.read_exact(&mut bytes).map(|()| bytes)
}

fn read_text(record: &mut impl Read) -> io::Result<String> {
    let mut text = Vec::new();
    let len = u16::from_be_bytes(read_bytes(record)?);
    record.take(len.into()).read_to_end(&mut text)?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}
