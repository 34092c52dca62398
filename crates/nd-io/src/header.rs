//! What every format says of an array before its data, and reading that data.

use nd_buffer::{ByteOrder, HostArray};
use nd_core::{DType, Layout, Order, Result, bail};

use crate::compressed::Payload;
use crate::npy::FixedText;
use crate::partial;
use crate::source::Source;

pub(crate) struct Header {
    pub(crate) dtype: DType,
    pub(crate) layout: Layout,
    pub(crate) body: Body,
}

pub(crate) enum Body {
    /// There may be more elements than the layout uses.
    Raw {
        len: usize,
        order: ByteOrder,
    },
    Text(FixedText),
    Compressed(Payload),
    /// The format could not tell the header without reading the data too.
    Read(HostArray),
}

impl Header {
    pub(crate) fn raw(dtype: DType, layout: Layout, len: usize, order: ByteOrder) -> Result<Self> {
        if dtype == DType::Utf8 {
            bail!(Unsupported, "strings without their text: ND4J leaves it out of this format");
        }
        check_extent(&layout, len)?;
        Ok(Self { dtype, layout, body: Body::Raw { len, order } })
    }

    pub(crate) fn codec(&self) -> Option<&str> {
        match &self.body {
            Body::Compressed(payload) => Some(&payload.codec),
            _ => None,
        }
    }

    pub(crate) fn read(self, source: &mut Source) -> Result<HostArray> {
        let buffer = match self.body {
            Body::Raw { len, order } => source.elements(len, self.dtype, order)?,
            Body::Text(text) => text.read(source, self.layout.len())?,
            Body::Compressed(payload) => {
                return payload.decompress(source, self.layout, self.dtype);
            }
            Body::Read(array) => return Ok(array),
        };
        HostArray::new(buffer, self.layout)
    }

    /// As [`Header::read`], but only the slice that the reader was told to take, if any.
    pub(crate) fn read_chosen(self, source: &mut Source) -> Result<HostArray> {
        let Some(items) = source.state.settings.slice.clone() else { return self.read(source) };
        match self.body {
            Body::Raw { len, order } if !self.layout.may_overlap() => {
                partial::read(source, &self.layout.slice(&items)?, len, self.dtype, order)
            }
            _ => self.read(source)?.slice(&items),
        }
    }

    pub(crate) fn skip(self, source: &mut Source) -> Result<()> {
        match self.body {
            Body::Raw { len, .. } => source.skip_elements(len, self.dtype),
            Body::Text(text) => text.skip(source, self.layout.len()),
            Body::Compressed(payload) => payload.skip(source),
            Body::Read(_) => Ok(()),
        }
    }
}

impl From<HostArray> for Header {
    fn from(array: HostArray) -> Self {
        Self { dtype: array.dtype(), layout: array.layout().clone(), body: Body::Read(array) }
    }
}

pub(crate) fn check_extent(layout: &Layout, len: usize) -> Result<()> {
    if layout.extent() > len {
        let (shape, needed) = (layout.shape(), layout.extent());
        bail!(Format, "shape {shape:?} needs {needed} values, but its buffer declares {len}");
    }
    Ok(())
}

/// Column-major for a layout that is only that, and otherwise row-major.
pub(crate) fn order_of(layout: &Layout) -> Order {
    match layout.is_contiguous(Order::F) && !layout.is_contiguous(Order::C) {
        true => Order::F,
        false => Order::C,
    }
}

/// Calls `write` with a view whose row-major order is `order` of `array`.
pub(crate) fn in_order<T>(
    array: &HostArray,
    order: Order,
    write: impl FnOnce(&HostArray) -> T,
) -> T {
    match order {
        Order::C => write(array),
        Order::F => write(&array.transpose()),
    }
}
