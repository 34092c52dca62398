//! Buffers and arrays as raw bytes: in memory, mapped, and through streams.

use std::any::Any;
use std::fs::File;
use std::io::{self, Read, Write};
use std::ptr::NonNull;
use std::slice;

use nd_core::{DType, Order, Result, bail, error};

use crate::buffer::byte_size;
use crate::memory::{Block, Memory};
use crate::{Buffer, HostArray, vectorized};

/// Bytes are swapped in pieces that stay in cache between the swap and the system call.
const PIECE_BYTES: usize = 256 << 10;
/// What a reader allocates before it has seen any data.
const FIRST_BLOCK_BYTES: usize = 1 << 20;
/// The most of a strided array that a writer holds in a copy.
const GATHER_BYTES: usize = 4 << 20;

/// The order of the bytes within each element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    /// Least significant first, as in `.npy` files and on nearly every processor.
    Little,
    /// Most significant first, as in Java's streams.
    Big,
}

impl ByteOrder {
    /// This processor's order.
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };
}

/// Reverses each group of `width` bytes.
pub fn swap_bytes(bytes: &mut [u8], width: usize) {
    macro_rules! swap {
        ($word:ty) => {
            vectorized!(_simd => for word in bytes.as_chunks_mut().0 {
                *word = <$word>::from_ne_bytes(*word).swap_bytes().to_ne_bytes();
            })
        };
    }
    match width {
        2 => swap!(u16),
        4 => swap!(u32),
        8 => swap!(u64),
        _ => {}
    }
}

/// Reads until `bytes` is full or the input ends, and tells how many bytes came.
pub fn fill_from(reader: &mut dyn Read, bytes: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < bytes.len() {
        match reader.read(&mut bytes[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

fn check_fixed_width(dtype: DType) -> Result<()> {
    if dtype == DType::Utf8 {
        bail!(DType, "strings have no fixed-width bytes");
    }
    Ok(())
}

impl Buffer {
    /// Takes native-endian bytes as elements of `dtype`. The vector is adopted without a copy if
    /// it is aligned for the dtype, as memory from the system's allocator is.
    ///
    /// # Errors
    /// As [`Buffer::reinterpret`].
    pub fn from_bytes(bytes: Vec<u8>, dtype: DType) -> Result<Self> {
        Self::from_vec(bytes).reinterpret(dtype)
    }

    /// Maps a whole file as `u8` elements, which are read from disk as they are touched. Writing
    /// to the buffer copies it, and never changes the file.
    ///
    /// # Safety
    /// Nothing may change or truncate the file while this buffer, or anything that shares its
    /// memory, is alive.
    ///
    /// # Errors
    /// If the file cannot be mapped.
    pub unsafe fn map_file(file: &File) -> Result<Self> {
        // SAFETY: the caller keeps the file as it is.
        let mapping = unsafe { memmap2::Mmap::map(file) }?;
        // SAFETY: the bytes stay where they are until the mapping is dropped.
        Ok(unsafe { Self::from_foreign(NonNull::from(&mapping[..]), mapping) })
    }

    /// Takes another library's memory as `u8` elements, without a copy. Writing to the buffer copies
    /// it, so that memory is only ever read.
    ///
    /// # Safety
    /// The `bytes` must be initialised, and stay where they are for as long as `owner` lives.
    /// Nothing may change them while an op reads them.
    pub unsafe fn from_foreign(bytes: NonNull<[u8]>, owner: impl Any + Send + Sync) -> Self {
        Self::on_host(Memory::foreign(bytes.cast(), Box::new(owner)), bytes.len(), DType::U8)
    }

    /// The first element, for another library to read. It may write there too if the array
    /// [is exclusive](HostArray::is_exclusive). Up to 8 bytes lie in the buffer itself, and move
    /// with it.
    #[doc(hidden)]
    pub fn as_mut_ptr(&mut self) -> NonNull<u8> {
        self.memory.as_mut_ptr()
    }

    /// The same bytes as elements of another dtype. Copies only if they are misaligned for it.
    ///
    /// # Errors
    /// If the bytes are no whole number of elements, a bool is not 0 or 1, or either side is
    /// strings.
    pub fn reinterpret(self, dtype: DType) -> Result<Self> {
        check_fixed_width(dtype)?;
        let bytes = self.as_bytes()?;
        if !bytes.len().is_multiple_of(dtype.size()) {
            bail!(Shape, "{} bytes are not a whole number of {dtype} values", bytes.len());
        }
        // The fold vectorises; the search runs only to word the error.
        if dtype == DType::Bool && bytes.iter().fold(0, |seen, byte| seen | byte) > 1 {
            let index = bytes.iter().take_while(|&&byte| byte <= 1).count();
            bail!(Format, "bool number {index} is the byte {}, not 0 or 1", bytes[index]);
        }
        let len = bytes.len() / dtype.size();
        let is_aligned = bytes.as_ptr().addr().is_multiple_of(dtype.size());
        let memory = if is_aligned { self.memory } else { Self::from_slice(bytes)?.memory };
        Ok(Self::on_host(memory, len, dtype))
    }

    /// The elements' native-endian bytes, without a copy.
    ///
    /// # Errors
    /// If the elements are strings.
    pub fn as_bytes(&self) -> Result<&[u8]> {
        check_fixed_width(self.dtype)?;
        // SAFETY: the memory holds `len` elements, and elements have no padding.
        Ok(unsafe { slice::from_raw_parts(self.memory.as_ptr(), self.len * self.dtype.size()) })
    }

    /// The elements' native-endian bytes, to write to. A shared or mapped buffer is copied first.
    ///
    /// # Errors
    /// For bools and strings, which not all bytes are valid for.
    pub fn as_bytes_mut(&mut self) -> Result<&mut [u8]> {
        if !self.dtype.is_numeric() {
            bail!(DType, "{} values cannot be written as raw bytes", self.dtype);
        }
        self.make_exclusive()?;
        let size = self.len * self.dtype.size();
        // SAFETY: the memory is ours alone, and any bytes make valid numbers.
        Ok(unsafe { slice::from_raw_parts_mut(self.memory.as_mut_ptr().as_ptr(), size) })
    }

    /// Reads exactly `len` raw elements, and not a byte more.
    ///
    /// Memory grows with the data that arrives, so `len` may come from an untrusted header.
    ///
    /// # Errors
    /// If the input ends early or fails, a bool is not 0 or 1, or `dtype` is strings.
    pub fn read_from(
        mut reader: impl Read,
        len: usize,
        dtype: DType,
        byte_order: ByteOrder,
    ) -> Result<Self> {
        read_growing(&mut reader, len, dtype, byte_order)
    }

    /// Writes the raw elements.
    ///
    /// # Errors
    /// If the writer fails, or the elements are strings.
    pub fn write_to(&self, mut writer: impl Write, byte_order: ByteOrder) -> Result<()> {
        write_buffer(self, &mut writer, byte_order)
    }
}

fn read_growing(
    reader: &mut dyn Read,
    len: usize,
    dtype: DType,
    byte_order: ByteOrder,
) -> Result<Buffer> {
    check_fixed_width(dtype)?;
    let (total, width) = (byte_size(len, dtype)?, dtype.size());
    let mut fill = |bytes: &mut [u8], mut done: usize| -> Result<()> {
        for piece in bytes[done..].chunks_mut(PIECE_BYTES) {
            let count = fill_from(reader, piece)?;
            done += count;
            if count < piece.len() {
                let present = done / width;
                return Err(error!(Truncated, "{len} {dtype} values declared, {present} present"));
            }
            if byte_order != ByteOrder::NATIVE {
                swap_bytes(piece, width);
            }
        }
        Ok(())
    };
    if total <= FIRST_BLOCK_BYTES {
        let mut bytes = Buffer::for_overwrite(total, DType::U8)?;
        fill(bytes.as_bytes_mut()?, 0)?;
        return bytes.reinterpret(dtype);
    }
    let mut block = Block::zeroed(FIRST_BLOCK_BYTES)?;
    let mut done = 0;
    loop {
        let end = total.min(block.size());
        fill(&mut block.bytes_mut()[..end], done)?;
        done = end;
        if done == total {
            let memory = Memory::from_block(block);
            return Buffer::on_host(memory, total, DType::U8).reinterpret(dtype);
        }
        block.grow(total.min(done * 2))?;
    }
}

fn write_buffer(buffer: &Buffer, writer: &mut dyn Write, byte_order: ByteOrder) -> Result<()> {
    let (bytes, width) = (buffer.as_bytes()?, buffer.dtype.size());
    if byte_order == ByteOrder::NATIVE || width == 1 {
        return Ok(writer.write_all(bytes)?);
    }
    let mut swapped = Vec::new();
    for piece in bytes.chunks(PIECE_BYTES) {
        swapped.clear();
        swapped.extend_from_slice(piece);
        swap_bytes(&mut swapped, width);
        writer.write_all(&swapped)?;
    }
    Ok(())
}

impl HostArray {
    /// Writes the raw elements in row-major order. However the array is laid out, at most 4 MiB
    /// of it are copied at a time.
    ///
    /// # Errors
    /// If the writer fails, or the elements are strings.
    pub fn write_to(&self, mut writer: impl Write, byte_order: ByteOrder) -> Result<()> {
        self.for_each_piece(&mut |piece| write_buffer(piece, &mut writer, byte_order))
    }

    /// Visits the elements in row-major order, as buffers that are either shared or small copies.
    #[doc(hidden)]
    pub fn for_each_piece(&self, visit: &mut dyn FnMut(&Buffer) -> Result<()>) -> Result<()> {
        let is_shareable =
            self.layout().is_contiguous(Order::C) && !self.is_borrowed() && self.place().is_host();
        let is_small = self.len() <= GATHER_BYTES / self.dtype().size();
        match self.shape().iter().position(|&size| size > 1) {
            Some(axis) if !is_shareable && !is_small => {
                let (head, tail) = self.layout().split_at(self.shape()[axis] / 2, axis)?;
                self.with_part(head, |head| head.for_each_piece(visit))?;
                self.with_part(tail, |tail| tail.for_each_piece(visit))
            }
            _ => visit(&self.to_buffer(Order::C)?),
        }
    }
}
