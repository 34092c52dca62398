//! Sorting.

use nd_core::internal::resolve_axis;
use nd_core::{Axis, DType, Result, bail};

use super::along_axis::{on_axis, replace_axis};
use crate::debug::op;
use crate::{NdArray, backend};

/// # Sorting
///
/// Each lane along the axis is sorted by itself. The sorts are stable. NaN counts as greater than
/// every number, and strings go by their bytes. Indices are `i64`. They treat the two zeros as
/// equal, whereas the sorted values have -0 below 0.
///
/// ```
/// # use nd_ops::array;
/// let x = array![[3, 1, 2], [0, 9, 0]];
/// assert_eq!(x.sort(-1)?, array![[1, 2, 3], [0, 0, 9]]);
/// assert_eq!(x.argsort_descending(-1)?, array![[0i64, 2, 1], [1, 0, 2]]);
/// assert_eq!(x.top_k(1, 0)?, (array![[3, 9, 2]], array![[0i64, 1, 0]]));
/// assert_eq!(x.sort_rows_by(0)?, array![[0, 9, 0], [3, 1, 2]]);
/// # Ok::<(), nd_core::Error>(())
/// ```
impl NdArray {
    /// The values from least to greatest.
    pub fn sort(&self, axis: impl Axis) -> Result<Self> {
        op("sort", &[self], || sort(self, resolve_axis(axis, self.rank())?, false))
    }

    /// The values from greatest to least.
    pub fn sort_descending(&self, axis: impl Axis) -> Result<Self> {
        op("sort", &[self], || sort(self, resolve_axis(axis, self.rank())?, true))
    }

    /// The indices that [`take_along`](Self::take_along) turns into [`sort`](Self::sort).
    #[doc(alias = "sortWithIndices")]
    pub fn argsort(&self, axis: impl Axis) -> Result<Self> {
        op("argsort", &[self], || argsort(self, resolve_axis(axis, self.rank())?, false, None))
    }

    /// The indices from the greatest value to the least.
    pub fn argsort_descending(&self, axis: impl Axis) -> Result<Self> {
        op("argsort", &[self], || argsort(self, resolve_axis(axis, self.rank())?, true, None))
    }

    /// The `k` greatest values, greatest first, and their indices.
    ///
    /// # Errors
    /// If the axis is shorter than `k`.
    #[doc(alias = "topK")]
    #[doc(alias("argpartition", "partition"))]
    pub fn top_k(&self, k: usize, axis: impl Axis) -> Result<(Self, Self)> {
        op("top_k", &[self], || {
            let axis = resolve_axis(axis, self.rank())?;
            if k > self.shape()[axis] {
                bail!(Shape, "axis {axis} of {:?} has fewer than {k} elements", self.shape());
            }
            let indices = argsort(self, axis, true, Some(k))?;
            Ok((self.take_along(&indices, axis)?, indices))
        })
    }

    /// The rows of a matrix, in the ascending order of one column.
    #[doc(alias = "sortRows")]
    pub fn sort_rows_by(&self, column: impl Axis) -> Result<Self> {
        op("sort_rows_by", &[self], || sort_slices(self, 0, column))
    }

    /// The columns of a matrix, in the ascending order of one row.
    #[doc(alias = "sortColumns")]
    pub fn sort_columns_by(&self, row: impl Axis) -> Result<Self> {
        op("sort_columns_by", &[self], || sort_slices(self, 1, row))
    }
}

fn sort_slices(matrix: &NdArray, axis: usize, key: impl Axis) -> Result<NdArray> {
    if matrix.rank() != 2 {
        bail!(Shape, "the shape {:?} is no matrix", matrix.shape());
    }
    matrix.take(&matrix.slice(&on_axis(1 - axis, key))?.argsort(0)?, axis)
}

fn sort(x: &NdArray, axis: usize, descending: bool) -> Result<NdArray> {
    if x.dtype() == DType::Utf8 {
        return x.take_along(&argsort(x, axis, descending, None)?, axis);
    }
    let mut rows = rows_for(x, axis, x.shape()[axis], x.dtype())?;
    backend::sort(descending, &x.swap_axes(axis, -1)?.0, &mut rows.0)?;
    rows.cast(x.dtype())?.swap_axes(axis, -1)
}

/// Room for `len` results of each lane along `axis`, which has changed places with the last. Only the
/// processor's kernels take any layout and dtype.
fn rows_for(x: &NdArray, axis: usize, len: usize, dtype: DType) -> Result<NdArray> {
    let mut shape = replace_axis(x.shape(), axis, &[len]).to_vec();
    if x.place().is_host() && x.dtype() != DType::Utf8 {
        return x.device().for_overwrite(shape, dtype)?.swap_axes(axis, -1);
    }
    shape.swap(axis, x.rank() - 1);
    x.device().for_overwrite(shape, backend::sort_dtype(dtype))
}

fn argsort(x: &NdArray, axis: usize, descending: bool, kept: Option<usize>) -> Result<NdArray> {
    let (mut rows, cols) = (x.swap_axes(axis, -1)?, x.shape()[axis]);
    let kept = kept.unwrap_or(cols);
    let mut indices = rows_for(x, axis, kept, DType::I64)?;
    if x.dtype() != DType::Utf8 {
        if !x.place().is_host() {
            rows = rows.row_major_as(backend::sort_dtype(x.dtype()))?;
        }
        backend::argsort(descending, &rows.0, indices.0.target()?)?;
    } else if !indices.is_empty() {
        let (mut strings, mut view) = (rows.strings()?, indices.view_mut()?);
        for indices in view.as_slice_mut::<i64>()?.chunks_mut(kept) {
            let mut row: Vec<_> = (0..cols as i64).zip(&mut strings).collect();
            row.sort_by(|a, b| if descending { b.1.cmp(a.1) } else { a.1.cmp(b.1) });
            indices.iter_mut().zip(row).for_each(|(index, (sorted, _))| *index = sorted);
        }
    }
    indices.swap_axes(axis, -1)
}
