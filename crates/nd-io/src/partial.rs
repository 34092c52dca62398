//! Reading a slice of an array without the rest of it.

use std::cmp::Reverse;

use nd_buffer::internal::reserve;
use nd_buffer::{Buffer, ByteOrder, HostArray};
use nd_core::{DType, Layout, Order, Result};

use crate::source::Source;

/// The most that is read at once to pick scattered elements from.
const PIECE_BYTES: usize = 1 << 20;
/// A smaller gap is quicker to read than to seek over.
const GAP_BYTES: usize = 16 << 10;

/// The size of an axis, and its stride in the input.
type Axis = (usize, usize);

/// Reads the elements that `part` names among the next `len`, and passes over the others. It never
/// goes back, so the input may be a stream, and `part` must not overlap itself.
pub(crate) fn read(
    source: &mut Source,
    part: &Layout,
    len: usize,
    dtype: DType,
    order: ByteOrder,
) -> Result<HostArray> {
    source.check_present(len, dtype)?;
    if part.is_empty() {
        source.skip_elements(len, dtype)?;
        return HostArray::zeros(part.shape(), dtype);
    }
    let mut slowest_first: Vec<_> = (0..part.rank()).filter(|&i| part.shape()[i] > 1).collect();
    slowest_first.sort_by_key(|&i| Reverse(part.strides()[i].unsigned_abs()));

    // The result has the elements in the input's order, without the gaps.
    let (mut strides, mut offset, mut step) = (vec![0; part.rank()], 0, 1);
    let (mut axes, mut start) = (Vec::new(), part.offset());
    for &i in slowest_first.iter().rev() {
        let (size, stride) = (part.shape()[i], part.strides()[i]);
        if stride < 0 {
            start -= (size - 1) * stride.unsigned_abs();
            offset += (size - 1) * step;
        }
        strides[i] = stride.signum() * step as isize;
        step *= size;
        axes.insert(0, (size, stride.unsigned_abs()));
    }

    let mut cursor = Cursor { source, dtype, order, position: 0 };
    let elements = if span(&axes) == part.len() {
        cursor.take(start, part.len())?
    } else {
        let mut bytes = Vec::new();
        cursor.gather(&axes, start, &mut bytes)?;
        Buffer::from_bytes(bytes, dtype)?
    };
    cursor.source.skip_elements(len - cursor.position, dtype)?;
    HostArray::new(elements, Layout::strided(part.shape(), &strides, offset)?)
}

/// How many elements lie from the first that `axes` name to the last.
fn span(axes: &[Axis]) -> usize {
    1 + axes.iter().map(|(size, stride)| (size - 1) * stride).sum::<usize>()
}

struct Cursor<'a, 'b> {
    source: &'a mut Source<'b>,
    dtype: DType,
    order: ByteOrder,
    /// The elements that have been read or passed over.
    position: usize,
}

impl Cursor<'_, '_> {
    fn take(&mut self, start: usize, len: usize) -> Result<Buffer> {
        self.source.skip_elements(start - self.position, self.dtype)?;
        self.position = start + len;
        self.source.elements(len, self.dtype, self.order)
    }

    /// Appends the elements that `axes` name from `start` on.
    fn gather(&mut self, axes: &[Axis], start: usize, bytes: &mut Vec<u8>) -> Result<()> {
        let Some((&(size, stride), inner)) = axes.split_first() else {
            return self.append(axes, start, bytes);
        };
        let per_piece = PIECE_BYTES / self.dtype.size() / stride;
        if per_piece == 0 || stride - span(inner) >= GAP_BYTES / self.dtype.size() {
            return (0..size).try_for_each(|i| self.gather(inner, start + i * stride, bytes));
        }
        (0..size).step_by(per_piece).try_for_each(|i| {
            let piece = [&[(per_piece.min(size - i), stride)], inner].concat();
            self.append(&piece, start + i * stride, bytes)
        })
    }

    fn append(&mut self, axes: &[Axis], start: usize, bytes: &mut Vec<u8>) -> Result<()> {
        let (shape, strides): (Vec<_>, Vec<_>) =
            axes.iter().map(|&(size, stride)| (size, stride as isize)).unzip();
        let layout = Layout::strided(shape, &strides, 0)?;
        let piece = HostArray::new(self.take(start, span(axes))?, layout)?.to_buffer(Order::C)?;
        reserve(bytes, piece.as_bytes()?.len())?;
        bytes.extend_from_slice(piece.as_bytes()?);
        Ok(())
    }
}
