//! What ops along one axis share.

use nd_buffer::HostArray;
use nd_core::internal::AxisSet;
use nd_core::{DType, IntoShape, Layout, Order, Result, Shape, SliceItem};

use crate::{Device, NdArray};

/// The slice that takes `item` from `axis`, and the other axes whole.
pub(crate) fn on_axis(axis: usize, item: impl Into<SliceItem>) -> Vec<SliceItem> {
    let mut items = vec![SliceItem::from(..); axis];
    items.push(item.into());
    items
}

/// `shape` with `sizes` in the place of `axis`.
pub(crate) fn replace_axis(shape: &[usize], axis: usize, sizes: &[usize]) -> Shape {
    shape[..axis].iter().chain(sizes).chain(&shape[axis + 1..]).copied().collect()
}

/// An empty vector with room for `count` items. An empty or broadcast array can have more slices
/// or elements than memory holds, and growing a vector to that size would abort.
pub(crate) fn reserved<T>(count: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    nd_buffer::internal::reserve(&mut items, count)?;
    Ok(items)
}

impl Device {
    /// A row-major array of unspecified values.
    #[inline]
    pub(crate) fn for_overwrite(self, shape: impl IntoShape, dtype: DType) -> Result<NdArray> {
        self.for_overwrite_like(&Layout::dense(shape, Order::C)?, dtype)
    }

    /// As [`Device::for_overwrite`], with the shape and axis order of `like`.
    #[inline(always)]
    pub(crate) fn for_overwrite_like(self, like: &Layout, dtype: DType) -> Result<NdArray> {
        HostArray::for_overwrite_at(self.0, like, dtype).map(NdArray)
    }

    /// The `i64`s from 0 up to but without `count`.
    pub(crate) fn count_to(self, count: usize) -> Result<NdArray> {
        match self == Self::CPU {
            true => NdArray::arange(0, count, 1, DType::I64),
            false => self.ones(count, DType::Bool)?.cumsum(0)?.try_sub(1),
        }
    }
}

/// An array on the processor with some of its axes as one, for a kernel that takes a lane at a time.
pub(crate) struct Joined {
    pub x: NdArray,
    pub axis: usize,
    /// The array's first shape, with 1 for the other axes.
    lane: Shape,
}

impl Joined {
    /// `None` unless the axes are neighbours, and the lanes fit the cache or are enough to share out.
    pub(crate) fn new(x: &NdArray, axes: AxisSet) -> Result<Option<Self>> {
        const LONG_LANE: usize = 16 << 10;
        const ENOUGH_LANES: usize = 64;
        let (shape, len) = (x.shape(), axes.reduced_count(x.shape()));
        let mut members = (0..x.rank()).filter(|&axis| axes.contains(axis));
        let Some(axis) = members.next().filter(|_| x.place().is_host() && !x.is_empty()) else {
            return Ok(None);
        };
        let end = axis + 1 + members.clone().count();
        if members.any(|other| other >= end) || (len > LONG_LANE && x.len() / len < ENOUGH_LANES) {
            return Ok(None);
        }
        let lane = (0..x.rank()).map(|i| if axes.contains(i) { shape[i] } else { 1 }).collect();
        let x = match end - axis {
            1 => x.clone(),
            _ => x.reshape([&shape[..axis], &[len], &shape[end..]].concat())?,
        };
        Ok(Some(Self { x, axis, lane }))
    }

    /// The elements of a `term` along a lane, if it is the same for all lanes.
    pub(crate) fn along_lane(&self, term: &NdArray) -> Result<Option<NdArray>> {
        Device::shared_by(&[&self.x, term])?;
        term.broadcast_to(&self.lane).ok().map(|term| term.to_contiguous(Order::C)).transpose()
    }

    /// Room for a result of the same shape, dtype and order.
    pub(crate) fn for_result(&self) -> Result<NdArray> {
        Device::CPU.for_overwrite_like(self.x.0.layout(), self.x.dtype())
    }
}

impl NdArray {
    /// See [`HostArray::dup_as`].
    pub(crate) fn dup_as(&self, dtype: DType) -> Result<Self> {
        self.0.dup_as(dtype).map(Self)
    }

    /// See [`HostArray::row_major_as`].
    pub(crate) fn row_major_as(&self, dtype: DType) -> Result<Self> {
        self.0.row_major_as(dtype).map(Self)
    }
}
