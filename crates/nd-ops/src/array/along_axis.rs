//! What ops along one axis share.

use nd_buffer::HostArray;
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

impl NdArray {
    /// A row-major copy in `dtype`, made in one pass.
    pub(crate) fn dup_as(&self, dtype: DType) -> Result<Self> {
        let mut copy = self.device().for_overwrite(self.shape(), dtype)?;
        copy.0.view_mut()?.assign(&self.0)?;
        Ok(copy)
    }

    /// This array if it is row-major and of `dtype`, and otherwise a copy that is.
    pub(crate) fn row_major_as(&self, dtype: DType) -> Result<Self> {
        if self.dtype() == dtype { self.to_contiguous(Order::C) } else { self.dup_as(dtype) }
    }
}
