//! One array as several views.

use nd_core::internal::{resolve_axes, resolve_axis};
use nd_core::{Axis, AxisList, Result, SliceItem, bail};

use super::along_axis::{on_axis, reserved};
use crate::{NdArray, NdArrayMut};

/// # Splitting
///
/// The parts are views.
impl NdArray {
    /// `count` equal parts along `axis`.
    ///
    /// # Errors
    /// If `count` does not divide the axis.
    #[doc(alias("hsplit", "vsplit"))]
    pub fn split(&self, count: usize, axis: impl Axis) -> Result<Vec<Self>> {
        let axis = resolve_axis(axis, self.rank()).map_err(|error| error.within("split"))?;
        let size = self.shape()[axis];
        if count == 0 || !size.is_multiple_of(count) {
            bail!(Shape, "split: an axis of {size} does not make {count} equal parts");
        }
        self.parts(std::iter::repeat_n(size / count, count), axis)
    }

    /// The parts before and from `index` on `axis`.
    ///
    /// ```
    /// # use nd_ops::array;
    /// assert_eq!(array![[1, 2, 3]].split_at(2, -1)?, (array![[1, 2]], array![[3]]));
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `index` is beyond the size of the axis.
    pub fn split_at(&self, index: usize, axis: impl Axis) -> Result<(Self, Self)> {
        self.0.layout().split_at(index, axis).map_err(|error| error.within("split"))?;
        let axis = resolve_axis(axis, self.rank())?;
        Ok((self.slice(&on_axis(axis, ..index))?, self.slice(&on_axis(axis, index..))?))
    }

    /// Parts of the given sizes along `axis`.
    ///
    /// ```
    /// # use nd_ops::array;
    /// assert_eq!(array![1, 2, 3].split_sizes(&[1, 2], 0)?, [array![1], array![2, 3]]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the sizes do not add up to the axis.
    #[doc(alias = "splitV")]
    #[doc(alias = "array_split")]
    pub fn split_sizes(&self, sizes: &[usize], axis: impl Axis) -> Result<Vec<Self>> {
        let axis = resolve_axis(axis, self.rank()).map_err(|error| error.within("split"))?;
        if sizes.iter().fold(0, |sum: usize, &size| sum.saturating_add(size)) != self.shape()[axis]
        {
            bail!(Shape, "split: {sizes:?} do not add up to axis {axis} of {:?}", self.shape());
        }
        self.parts(sizes.iter().copied(), axis)
    }

    fn parts(&self, sizes: impl ExactSizeIterator<Item = usize>, axis: usize) -> Result<Vec<Self>> {
        let mut parts = reserved(sizes.len()).map_err(|error| error.within("split"))?;
        let mut start = 0;
        for size in sizes {
            parts.push(self.slice(&on_axis(axis, start..start + size))?);
            start += size;
        }
        Ok(parts)
    }

    /// Each slice along `axis`, without that axis: the rows of a matrix for 0.
    ///
    /// ```
    /// # use nd_ops::array;
    /// let columns: Vec<_> = array![[1, 2], [3, 4]].iter_axis(1)?.collect();
    /// assert_eq!(columns, [array![1, 3], array![2, 4]]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    #[doc(alias = "unstack", alias = "slices")]
    #[doc(alias = "apply_along_axis")]
    pub fn iter_axis(&self, axis: impl Axis) -> Result<SubArrays> {
        let axis = resolve_axis(axis, self.rank()).map_err(|error| error.within("iter_axis"))?;
        Ok(SubArrays::new(self.move_axis(axis, 0)?, 1))
    }

    /// Each sub-array that spans `axes`, in that order, going through the other axes in row-major
    /// order: the rows of a matrix for `[1]`. ND4J sorts the axes first.
    #[doc(alias("tensorAlongDimension", "vectorAlongDimension", "tear"))]
    #[doc(alias("tensorsAlongDimension", "vectorsAlongDimension"))]
    #[doc(alias = "sliceVectors")]
    pub fn tensors_along(&self, axes: impl AxisList) -> Result<SubArrays> {
        let spanned = resolve_axes(axes, self.rank()).map_err(|e| e.within("tensors_along"))?;
        let others = (0..self.rank()).filter(|axis| !spanned.contains(axis));
        let order: Vec<_> = others.chain(spanned.iter().copied()).collect();
        Ok(SubArrays::new(self.permute(order)?, self.rank() - spanned.len()))
    }
}

impl NdArrayMut<'_> {
    /// Each slice along `axis`, as [`NdArray::iter_axis`] has them. They can be written at once,
    /// from different threads too.
    pub fn into_sub_arrays(self, axis: impl Axis) -> Result<Vec<Self>> {
        let axis =
            resolve_axis(axis, self.rank()).map_err(|error| error.within("into_sub_arrays"))?;
        let mut slices =
            reserved(self.shape()[axis]).map_err(|error| error.within("into_sub_arrays"))?;
        let (first, mut rest) = (on_axis(axis, 0), self);
        while rest.shape()[axis] > 0 {
            let head;
            (head, rest) = rest.into_split(1, axis)?;
            slices.push(head.into_slice(&first)?);
        }
        Ok(slices)
    }
}

/// Views of an array, from [`NdArray::iter_axis`] or [`NdArray::tensors_along`]. `nth` is O(1).
#[derive(Clone, Debug)]
pub struct SubArrays {
    /// Its first `leading` axes number the views.
    array: NdArray,
    leading: usize,
    left: std::ops::Range<usize>,
}

impl SubArrays {
    fn new(array: NdArray, leading: usize) -> Self {
        Self { left: 0..array.shape()[..leading].iter().product(), array, leading }
    }

    fn get(&self, mut number: usize) -> NdArray {
        let mut items = [SliceItem::NewAxis; nd_core::MAX_RANK];
        let items = &mut items[..self.leading];
        for (item, &size) in items.iter_mut().zip(self.array.shape()).rev() {
            (*item, number) = ((number % size).into(), number / size);
        }
        self.array.slice(items).expect("the indices are in range")
    }
}

impl Iterator for SubArrays {
    type Item = NdArray;

    fn next(&mut self) -> Option<NdArray> {
        self.nth(0)
    }

    fn nth(&mut self, skipped: usize) -> Option<NdArray> {
        self.left.nth(skipped).map(|number| self.get(number))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }
}

impl DoubleEndedIterator for SubArrays {
    fn next_back(&mut self) -> Option<NdArray> {
        self.left.next_back().map(|number| self.get(number))
    }
}

impl ExactSizeIterator for SubArrays {}
