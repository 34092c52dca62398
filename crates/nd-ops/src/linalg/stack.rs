//! Moving matrices into and out of the form that the kernels work on.

use nd_buffer::HostArray;
use nd_core::{DType, KeepDims, Result, bail};

use crate::{Device, NdArray};

/// The leading axes of an array, and the size of its matrices.
#[derive(Clone, Copy)]
pub(super) struct Sizes<'a> {
    pub(super) batch: &'a [usize],
    pub(super) rows: usize,
    pub(super) cols: usize,
}

impl<'a> Sizes<'a> {
    pub(super) fn of(a: &'a NdArray) -> Result<Self> {
        let &[ref batch @ .., rows, cols] = a.shape() else {
            bail!(Shape, "the shape {:?} is no matrix", a.shape());
        };
        if a.dtype() == DType::Utf8 {
            bail!(DType, "not defined for strings");
        }
        Ok(Self { batch, rows, cols })
    }

    pub(super) fn of_square(a: &'a NdArray) -> Result<Self> {
        let sizes = Self::of(a)?;
        if sizes.rows != sizes.cols {
            bail!(Shape, "the shape {:?} is no square matrix", a.shape());
        }
        Ok(sizes)
    }

    /// The length of the diagonal.
    pub(super) fn least(self) -> usize {
        self.rows.min(self.cols)
    }

    /// Room for one result of this size for each matrix.
    pub(super) fn allocate(self, rows: usize, cols: usize, dtype: DType) -> Result<Stack> {
        Ok(Stack(Device::CPU.for_overwrite([self.batch, &[cols, rows]].concat(), dtype)?.0))
    }

    /// The dtype to work in for a result of `dtype`. Small matrices are no slower in `f64`, and
    /// the longest have more rows than `f32` can number.
    pub(super) fn working_dtype(self, dtype: DType) -> DType {
        let is_worth_it = self.least() > 16 && self.rows <= 1 << 24;
        if is_worth_it { result_dtype(dtype).computed_as() } else { DType::F64 }
    }
}

/// Column-major matrices, one after another.
pub(super) struct Stack(pub(super) HostArray);

impl Stack {
    pub(super) fn copy_of(a: &NdArray, dtype: DType) -> Result<Self> {
        Ok(Self(a.swap_axes(-1, -2)?.dup_as(dtype)?.0))
    }

    /// For a kernel that only reads, so that the memory can be shared.
    pub(super) fn view_of(a: &NdArray, dtype: DType) -> Result<Self> {
        Ok(Self(a.swap_axes(-1, -2)?.row_major_as(dtype)?.0))
    }

    pub(super) fn into_view(self) -> Result<NdArray> {
        NdArray(self.0).swap_axes(-1, -2)
    }

    pub(super) fn into_matrices(self, dtype: DType) -> Result<NdArray> {
        self.into_view()?.row_major_as(dtype)
    }

    /// For matrices of one column.
    pub(super) fn into_vectors(self, dtype: DType) -> Result<NdArray> {
        NdArray(self.0).squeeze(-2)?.cast(dtype)
    }
}

/// `dtype`, unless that is `f32` and one of these matrices or vectors is so large or so small that
/// the steps of an elimination could leave its range.
pub(super) fn within_range(dtype: DType, x: &NdArray, rank: usize) -> Result<DType> {
    if dtype != DType::F32 || !x.dtype().is_float() {
        return Ok(dtype);
    }
    let sizes = x.norm_max(&[-1, -2][..rank.min(x.rank())])?.cast(DType::F64)?;
    let is_ordinary = sizes.iter::<f64>()?.all(|size| size == 0.0 || (1e-15..1e15).contains(&size));
    Ok(if is_ordinary { dtype } else { DType::F64 })
}

/// `a` with room above its elements for the sums of a decomposition. If any matrix had to shrink for
/// that, there is also the power of two that each was multiplied by, as `[.., 1, 1]`.
pub(super) fn with_headroom(a: &NdArray) -> Result<(NdArray, Option<NdArray>)> {
    const LARGE: f64 = 1e300;
    Sizes::of(a)?;
    if a.dtype() != DType::F64 || a.norm_max(..)?.item::<f64>()? <= LARGE {
        return Ok((a.clone(), None));
    }
    let (matrices, shrink) = (KeepDims([-2, -1]), 2f64.powi(-32));
    // A matrix that also has elements which shrinking would round stays as it is.
    let is_exact = a.try_mul(shrink)?.try_div(shrink)?.equal(a)?.all(matrices)?;
    let scales = a.norm_max(matrices)?.greater(LARGE)?.try_and(is_exact)?.select(shrink, 1.0)?;
    Ok((a.try_mul(&scales)?, Some(scales)))
}

/// The dtype of what is computed from an array of `dtype`.
pub(super) fn result_dtype(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { DType::F64 }
}
