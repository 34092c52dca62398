//! Diagonals and triangles.

use std::ops::RangeBounds;

use nd_core::{DType, Layout, Result, bail};

use crate::debug::op;
use crate::{Device, NdArray, NdArrayMut};

/// # Diagonals and triangles
///
/// These work on the last two axes, and fail on a lower rank. `above` picks a diagonal: 0 is the
/// main one, 1 the one above it, and -1 the one below.
///
/// ```
/// # use nd_ops::{NdArray, array};
/// let x = array![[1, 2], [3, 4]];
/// assert_eq!(x.triu(0)?, array![[1, 2], [0, 4]]);
/// assert_eq!(NdArray::from_diagonal(&x.diagonal(0)?, 0)?, array![[1, 0], [0, 4]]);
/// # Ok::<(), nd_core::Error>(())
/// ```
impl NdArray {
    /// A view of a diagonal, as the last axis.
    #[doc(alias = "diagPart", alias = "diag_part")]
    #[doc(alias = "diag")]
    pub fn diagonal(&self, above: isize) -> Result<Self> {
        self.0.diagonal(above).map(Self).map_err(|error| error.within("diagonal"))
    }

    /// Square matrices of zeros with the last axis of `values` as a diagonal.
    #[doc(alias = "diag")]
    #[doc(alias = "diagflat")]
    pub fn from_diagonal(values: &NdArray, above: isize) -> Result<Self> {
        op("from_diagonal", &[values], || {
            let [batch @ .., len] = values.shape() else { bail!(Shape, "a scalar is no vector") };
            let size = len.saturating_add(above.unsigned_abs());
            let mut matrices =
                values.device().zeros([batch, &[size, size]].concat(), values.dtype())?;
            matrices.view_mut()?.into_diagonal(above)?.assign(values)?;
            Ok(matrices)
        })
    }

    /// A matrix of ones on and below a diagonal, and zeros above it.
    pub fn tri(rows: usize, cols: usize, above: isize, dtype: DType) -> Result<Self> {
        let ones = Self::ones([], dtype)?.broadcast_to([rows, cols])?;
        if ones.is_empty() {
            ones.dup()
        } else {
            marks([rows, cols], ..=above, dtype, Device::CPU)?.dup()
        }
    }

    /// With zeros above a diagonal.
    pub fn tril(&self, above: isize) -> Result<Self> {
        self.keep_diagonals("tril", ..=above)
    }

    /// With zeros below a diagonal.
    pub fn triu(&self, above: isize) -> Result<Self> {
        self.keep_diagonals("triu", above..)
    }

    /// With zeros outside a range of diagonals: `-1..=1` keeps a tridiagonal matrix.
    #[doc(alias = "matrixBandPart")]
    pub fn band(&self, diagonals: impl RangeBounds<isize>) -> Result<Self> {
        self.keep_diagonals("band", diagonals)
    }

    fn keep_diagonals(&self, name: &str, diagonals: impl RangeBounds<isize>) -> Result<Self> {
        op(name, &[self], || {
            let &[.., rows, cols] = self.shape() else {
                bail!(Shape, "the shape {:?} is no matrix", self.shape());
            };
            if self.is_empty() {
                return self.dup();
            }
            let mask = marks([rows, cols], diagonals, DType::Bool, self.device())?;
            mask.select(self, Self::zeros([], self.dtype())?)
        })
    }
}

/// A matrix that is not empty, with ones on these diagonals. It is a view in which each row is the one
/// above it, moved one place to the right.
fn marks(
    [rows, cols]: [usize; 2],
    diagonals: impl RangeBounds<isize>,
    dtype: DType,
    device: Device,
) -> Result<NdArray> {
    let mut kept = NdArray::zeros(rows + cols - 1, DType::Bool)?;
    for (is_kept, above) in kept.view_mut()?.as_slice_mut()?.iter_mut().zip(1 - rows as isize..) {
        *is_kept = diagonals.contains(&above);
    }
    let layout = Layout::strided([rows, cols], &[-1, 1], rows - 1)?;
    kept.cast(dtype)?.to(device)?.0.with_layout(layout).map(NdArray)
}

impl NdArrayMut<'_> {
    /// See [`NdArray::diagonal`].
    #[doc(alias = "setDiag")]
    #[doc(alias = "fill_diagonal")]
    pub fn into_diagonal(self, above: isize) -> Result<Self> {
        self.0.into_diagonal(above).map(Self).map_err(|error| error.within("diagonal"))
    }
}
