//! Checking what a dataset declares, and reading it.

use std::hint::black_box;

use hdf5_pure::{ChunkIndex, Layout as Stored, MaxExtent};
use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Layout, Order, Result, bail, error};

use super::element::{Element, check_text};
use super::guard::{self, Converted};
use crate::header::Header;
use crate::source::Source;
use crate::{ArrayInfo, Limits};

const DEFLATE_FILTER: u16 = 1;
const LZF_FILTER: u16 = 32000;
/// What deflate makes of one byte at most.
const MOST_EXPANSION: u64 = 1032;
/// Reading a string takes a few small reads, each of which costs more than its bytes.
const READING_PER_FILE_BYTE: u64 = 8;

pub(super) struct Dataset {
    handle: hdf5_pure::Dataset,
    element: Element,
    layout: Layout,
    stored: Stored,
    /// Of all elements.
    bytes: u64,
}

/// What the datasets of one call may still take, besides what may be decompressed.
pub(super) struct Allowance {
    file_len: u64,
    /// Bytes that are plainly in the file. With many links to one dataset they run out.
    plain: u64,
    /// Bytes that only a header speaks of: elements that were never written have a fill value.
    unwritten: u64,
    /// Bytes that hdf5-pure may read. Each link to a dataset has it follow the index again.
    reading: u64,
}

impl Allowance {
    pub(super) fn new(file_len: u64, limits: Limits) -> Self {
        let (unwritten, reading) = (limits.header_bytes as u64, guard::total_allowance(file_len));
        Self { file_len, plain: file_len, unwritten, reading }
    }
}

pub(super) fn byte_size(dataset: &hdf5_pure::Dataset) -> Result<u64> {
    let (shape, size) = (dataset.shape().converted()?, dataset.element_size().converted()?);
    Ok(shape.into_iter().fold(size, u64::saturating_mul))
}

impl Dataset {
    pub(super) fn new(
        handle: hdf5_pure::Dataset,
        element: Element,
        file_len: u64,
        limits: Limits,
    ) -> Result<Self> {
        let (mut shape, stored) = (handle.shape().converted()?, handle.layout().converted()?);
        let mut bytes = byte_size(&handle)?;
        limits.check_rank(shape.len())?;
        match stored {
            // A null dataspace has no axis, and no element either.
            Stored::Contiguous { size: 0, .. } | Stored::Compact { size: 0 }
                if shape.is_empty() =>
            {
                (shape, bytes) = (vec![0], 0);
            }
            Stored::Contiguous { size, .. } | Stored::Compact { size } if size != bytes => {
                bail!(Format, "the shape {shape:?} needs {bytes} bytes, but {size} are stored");
            }
            Stored::Contiguous { address: Some(start), size }
                if size > file_len.saturating_sub(start) =>
            {
                let fault = error!(Truncated, "{size} bytes are declared, but the file ends first");
                return Err(fault.at_byte(start));
            }
            _ => {}
        }
        let largest = handle.maxshape().converted()?.unwrap_or_default();
        let is_beyond = |(size, most): (&u64, _)| matches!(most, MaxExtent::Fixed(n) if *size > n);
        if shape.iter().zip(largest).any(is_beyond) {
            bail!(Format, "the shape {shape:?} is beyond the dataset's own maximum");
        }
        let sizes = shape.into_iter().map(|size| usize::try_from(size).unwrap_or(usize::MAX));
        let layout = Layout::dense(sizes.collect::<Vec<_>>(), Order::C)?;
        Ok(Self { handle, element, layout, stored, bytes })
    }

    pub(super) fn info(&self, name: &str) -> ArrayInfo {
        let codec = self.handle.filters().into_iter().find_map(|filter| match filter {
            DEFLATE_FILTER => Some("DEFLATE"),
            LZF_FILTER => Some("LZF"),
            _ => None,
        });
        ArrayInfo {
            name: name.into(),
            dtype: self.element.dtype,
            shape: self.layout.shape().into(),
            order: Order::C,
            codec: codec.map(str::to_owned),
        }
    }

    pub(super) fn read(&self, source: &mut Source, allowance: &mut Allowance) -> Result<HostArray> {
        let (Element { dtype, order }, len) = (self.element, self.layout.len());
        let elements = match self.stored {
            _ if len == 0 => Buffer::zeros(0, dtype)?,
            Stored::Contiguous { address: Some(start), size } if dtype != DType::Utf8 => {
                source.expand(size.saturating_sub(allowance.plain))?;
                allowance.plain = allowance.plain.saturating_sub(size);
                source.go_to(start)?;
                return Header::raw(dtype, self.layout.clone(), len, order)?.read_chosen(source);
            }
            _ => self.decode(source, allowance)?,
        };
        Header::from(HostArray::new(elements, self.layout.clone())?).read_chosen(source)
    }

    /// hdf5-pure allocates on a header's word, so all that it will take is counted first.
    fn decode(&self, source: &mut Source, allowance: &mut Allowance) -> Result<Buffer> {
        let (Element { dtype, order }, len) = (self.element, self.layout.len());
        let (file_len, total) = (allowance.file_len, &mut allowance.reading);
        let most = guard::header_allowance(file_len, source.limits())
            .saturating_add(file_len.saturating_mul(READING_PER_FILE_BYTE));
        let Extent { declared, written } = guard::run(most, total, || self.extent(file_len))?;
        let unwritten = declared - written;
        allowance.unwritten = allowance.unwritten.checked_sub(unwritten).ok_or_else(|| {
            let (shape, limit) = (self.layout.shape(), source.limits().header_bytes);
            error!(
                Limit,
                "the shape {shape:?} needs {unwritten} bytes that are not in the file, above the \
                 limit of {limit} for headers"
            )
        })?;
        let handles =
            if dtype == DType::Utf8 { len.saturating_mul(size_of::<String>()) } else { 0 };
        let needed = declared.saturating_add(handles as u64);
        source.expand(needed)?;
        // Where this fails, its own allocation would end the process.
        black_box(&mut Vec::<u8>::new())
            .try_reserve_exact(needed.try_into().unwrap_or(usize::MAX))
            .map_err(|_| error!(OutOfMemory, "cannot allocate {needed} bytes"))?;

        if dtype == DType::Utf8 {
            let strings = guard::run(most, total, || {
                let strings = self.handle.read_string().converted()?;
                let checked = check_text(&self.handle.datatype().converted()?, &strings);
                checked.map(|()| strings).map_err(|reason| error!(Unsupported, "{reason}"))
            })?;
            source.expand(strings.iter().map(|string| string.len() as u64).sum())?;
            return Ok(Buffer::from_strings(strings));
        }
        let bytes = guard::run(most, total, || self.handle.read_raw().converted())?;
        Source::memory(Buffer::from_vec(bytes)).elements(len, dtype, order)
    }

    fn extent(&self, file_len: u64) -> Result<Extent> {
        let declared = self.bytes;
        let chunk_shape = match &self.stored {
            Stored::Chunked { index: ChunkIndex::BTreeV2, .. } => {
                bail!(Unsupported, "the newer index of several unlimited axes is not supported")
            }
            // These chunks all lie in the file. hdf5-pure lists them on the shape's word alone.
            Stored::Chunked { index: ChunkIndex::Implicit, .. }
                if declared.max(self.layout.len() as u64) > file_len =>
            {
                bail!(
                    Format,
                    "the chunks of the shape {:?} do not fit the file",
                    self.layout.shape()
                )
            }
            Stored::Chunked { chunk_shape, .. } => chunk_shape,
            Stored::Contiguous { address: None, .. } => return Ok(Extent { declared, written: 0 }),
            _ => return Ok(Extent { declared, written: declared }),
        };
        let (size, chunks) =
            (self.handle.element_size().converted()?, self.handle.chunks().converted()?);
        let stored = chunks.iter().map(|chunk| chunk.storage_size).fold(0, u64::saturating_add);
        if stored > file_len {
            bail!(Format, "the chunks claim {stored} of the file's {file_len} bytes");
        }
        let chunk_bytes = chunk_shape.iter().copied().fold(size, u64::saturating_mul);
        let in_chunks = chunk_bytes.saturating_mul(chunks.len() as u64);
        let expansion = if self.handle.filters().is_empty() { 1 } else { MOST_EXPANSION };
        let written = in_chunks.min(stored.saturating_mul(expansion));
        Ok(Extent { declared: declared.max(in_chunks), written })
    }
}

/// The size of a dataset once decoded.
struct Extent {
    /// With the parts of chunks that reach beyond the shape.
    declared: u64,
    /// The most of that which the stored bytes can stand for.
    written: u64,
}
