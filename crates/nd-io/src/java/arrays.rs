//! The forms that an array has had in a stream, each made into one kind of record.

use nd_buffer::{Buffer, ByteOrder, HostArray};
use nd_core::{DType, Layout, Order, Result, bail, error};

use super::graph::{Node, Objects, Record, SlotKind, Stored, Value};
use crate::header::{Header, check_extent, order_of};
use crate::source::Source;
use crate::{Limits, shape_info};

/// Shapes and other small arrays are needed even for a listing.
const ALWAYS_READ: usize = 256;

impl Stored {
    pub(super) fn read(header: Header, source: &mut Source, skims: bool) -> Result<Self> {
        let (order, codec) = (order_of(&header.layout), header.codec().map(String::from));
        let array = if skims && header.layout.len() > ALWAYS_READ {
            let array = stand_in(header.dtype, header.layout.shape())?;
            header.skip(source).map(|()| array)
        } else {
            header.read(source)
        };
        Ok(Self { array: array?, order, codec })
    }

    pub(super) fn primitives(
        source: &mut Source,
        dtype: DType,
        len: usize,
        skims: bool,
    ) -> Result<Self> {
        let header = Header::raw(dtype, Layout::dense(len, Order::C)?, len, ByteOrder::Big)?;
        Self::read(header, source, skims)
    }

    /// A vector's elements under another layout.
    fn view(&self, layout: Layout) -> Result<Self> {
        check_extent(&layout, self.array.len())?;
        let order = order_of(&layout);
        let array = match self.array.layout().may_overlap() {
            true => stand_in(self.array.dtype(), layout.shape())?,
            false => HostArray::new(self.array.to_buffer(Order::C)?, layout)?,
        };
        Ok(Self { array, order, codec: self.codec.clone() })
    }
}

impl From<HostArray> for Stored {
    fn from(array: HostArray) -> Self {
        Self { order: order_of(array.layout()), array, codec: None }
    }
}

pub(super) fn stand_in(dtype: DType, shape: &[usize]) -> Result<HostArray> {
    HostArray::zeros([], dtype)?.broadcast_to(shape)
}

impl Objects {
    /// Replaces an object that has just been read by the array or the number that it stands for.
    pub(super) fn simplify(&mut self, id: usize, limits: &Limits) -> Result<()> {
        let node = self.node(Value::Record(id));
        let class = node.class().unwrap_or_default();
        if class.starts_with("java.lang.")
            && let Some(Node { value: value @ Value::Number(..), .. }) = node.field("value")
        {
            self.records[id] = Record::Boxed(value);
            return Ok(());
        }
        let class = node.library_class().unwrap_or_default();
        let (is_proxy, is_whole) = (class == "BaseNDArrayProxy", class == "NDArray");
        if !is_proxy && !class.ends_with("Buffer") && !is_whole && class != "JCublasNDArray" {
            return Ok(());
        }
        let extras = node.slots().filter(|(slot, ..)| slot.kind == SlotKind::Extras);
        let data = extras.filter_map(|(.., list)| list.items()?.next()).next();
        let Some(data) = data.or_else(|| node.field("data")) else { return Ok(()) };
        let sizes = |name| match node.field(name).and_then(Node::array) {
            Some(sizes) => limits.check_rank(sizes.len()).and_then(|()| sizes.to_vec::<i64>()),
            None => Err(error!(Format, "an array has no {name}")),
        };
        let number = |name| node.field(name).and_then(Node::number).map(|it| it.to_f64() as i64);
        let stored = match (data.record(), data.stored()) {
            (Some(Record::Unreadable(reason)), _) => {
                self.records[id] = Record::Unreadable(reason.clone());
                return Ok(());
            }
            (_, None) => return Ok(()),
            (_, Some(flat)) if is_proxy => {
                let is_f = number("arrayOrdering") == Some(b'f'.into());
                flat.view(dense(&sizes("arrayShape")?, if is_f { Order::F } else { Order::C })?)?
            }
            // In 0.4-rc3.8, views share their parent's buffer.
            (_, Some(flat)) if node.field("stride").is_some() && node.field("data").is_some() => {
                let (shape, strides) = (sizes("shape")?, sizes("stride")?);
                if shape.len() != strides.len() || flat.array.rank() != 1 {
                    bail!(Format, "shape {shape:?} with strides {strides:?} is invalid");
                }
                flat.view(shape_info::layout(&shape, &strides, number("offset").unwrap_or(0))?)?
            }
            (_, Some(whole)) => Stored::clone(whole),
        };
        self.records[id] = Record::Array(stored.into());
        Ok(())
    }
}

fn dense(shape: &[i64], order: Order) -> Result<Layout> {
    let sizes: Result<Vec<usize>, _> = shape.iter().map(|&size| size.try_into()).collect();
    let layout = sizes.ok().and_then(|sizes| Layout::dense(sizes, order).ok());
    layout.ok_or_else(|| error!(Format, "the shape {shape:?} is invalid"))
}

/// The vector of some boxed numbers that all have this dtype.
pub(super) fn unboxed(dtype: DType, bits: impl ExactSizeIterator<Item = u64>) -> Result<HostArray> {
    let mut bytes = Vec::new();
    nd_buffer::internal::reserve(&mut bytes, bits.len() * dtype.size())?;
    let len = bits.len();
    bits.for_each(|bits| bytes.extend(&bits.to_be_bytes()[8 - dtype.size()..]));
    Ok(Buffer::read_from(&bytes[..], len, dtype, ByteOrder::Big)?.into())
}
