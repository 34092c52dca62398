//! LU, and determinants.

use nd_core::{DType, Ellipsis, NewAxis, Result, s};

use super::host::Movable;
use super::host::on_host;
use super::solve::{identity_like, solve_columns};
use super::stack::{Sizes, Stack, result_dtype, with_headroom, within_range};
use crate::debug::{Outcome, op};
use crate::{Device, NdArray, backend};

/// The factors of `a = p l u`, from [`lu`]. For an `m` by `n` matrix, `k` is the lesser.
///
/// ```
/// # use nd_ops::{array, linalg};
/// let a = array![[1.0, 3.0], [2.0, 4.0]];
/// let lu = linalg::lu(&a)?;
/// assert_eq!(lu.u()?, array![[2.0, 4.0], [0.0, 1.0]]);
/// assert_eq!(lu.p()?.matmul(&lu.l()?)?.matmul(&lu.u()?)?, a);
/// assert_eq!(lu.solve(&array![4.0, 6.0])?, array![1.0, 1.0]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Lu {
    /// Column-major, which the kernels take as it is.
    factors: NdArray,
    /// One column of the same dtype for each matrix.
    pivots: NdArray,
    /// What each matrix was multiplied by first, if any was; see [`with_headroom`].
    scales: Option<NdArray>,
    dtype: DType,
    /// Where results go. The factors stay on the processor.
    device: Device,
}

impl Movable for Lu {
    fn moved(self, device: Device) -> Result<Self> {
        Ok(Self { device, ..self })
    }
}

impl Outcome for Lu {
    fn arrays(&self) -> Vec<&NdArray> {
        vec![&self.factors]
    }
}

/// The LU decomposition with partial pivoting, of a matrix of any shape. A singular one has a zero
/// on the diagonal of `u`, or a rounding error in its place.
#[doc(alias = "getrf")]
pub fn lu(a: &NdArray) -> Result<Lu> {
    on_host("lu", [a], |[a]| Lu::new(a, a.dtype()))
}

impl Lu {
    /// With factors that are accurate enough for a result of `dtype`.
    pub(super) fn new(a: &NdArray, dtype: DType) -> Result<Self> {
        let (sizes, (scaled, scales)) = (Sizes::of(a)?, with_headroom(a)?);
        let work = within_range(sizes.working_dtype(dtype), a, 2)?;
        let (mut factors, mut pivots) =
            (Stack::copy_of(&scaled, work)?, sizes.allocate(sizes.least(), 1, work)?);
        backend::linalg::lu(&mut factors.0, &mut pivots.0)?;
        Ok(Self {
            factors: factors.into_view()?,
            pivots: pivots.into_view()?,
            scales,
            dtype: a.dtype(),
            device: Device::CPU,
        })
    }

    /// `u`, with `l` below its diagonal: what ND4J's `lu` returns.
    pub fn packed(&self) -> Result<NdArray> {
        let Some(scales) = &self.scales else { return self.rounded(&self.factors) };
        self.rounded(&self.factors.triu(0)?.try_div(scales)?.try_add(self.factors.tril(-1)?)?)
    }

    /// `k` row numbers, as `i64`: row `i` was swapped with row `pivots[i]`, for each `i` in turn.
    /// They count from 0, as in SciPy; LAPACK's and ND4J's count from 1.
    pub fn pivots(&self) -> Result<NdArray> {
        self.pivots.squeeze(-1)?.row_major_as(DType::I64)?.to(self.device)
    }

    /// The `m` by `m` permutation matrix.
    #[doc(alias = "getPFactor")]
    pub fn p(&self) -> Result<NdArray> {
        let (sizes, pivots) = (Sizes::of(&self.factors)?, self.pivots.row_major_as(DType::I64)?);
        let numbers = NdArray::arange(0, sizes.rows, 1, DType::I64)?;
        let mut sources = numbers.broadcast_to([sizes.batch, &[sizes.rows]].concat())?.dup()?;
        let mut view = sources.view_mut()?;
        let orders = view.as_slice_mut::<i64>()?.chunks_mut(sizes.rows.max(1));
        for (order, swaps) in orders.zip(pivots.as_slice::<i64>()?.chunks(sizes.least().max(1))) {
            swaps.iter().enumerate().for_each(|(row, &other)| order.swap(row, other as usize));
        }
        self.rounded(&sources.expand_dims(-2)?.equal(numbers.slice(s![.., NewAxis])?)?)
    }

    /// The `m` by `k` lower factor, with ones on its diagonal.
    #[doc(alias = "getLFactor")]
    pub fn l(&self) -> Result<NdArray> {
        let size = Sizes::of(&self.factors)?.least();
        let mut lower = self.rounded(&self.factors.slice(s![Ellipsis, ..size])?.tril(0)?)?;
        lower.view_mut()?.into_diagonal(0)?.fill(1)?;
        Ok(lower)
    }

    /// The `k` by `n` upper factor.
    #[doc(alias = "getUFactor")]
    pub fn u(&self) -> Result<NdArray> {
        let size = Sizes::of(&self.factors)?.least();
        self.packed()?.slice(s![Ellipsis, ..size, ..])?.triu(0)
    }

    /// As [`solve`](super::solve), without decomposing again. A `b` of a wider dtype than the matrix
    /// does not make the factors more accurate.
    #[doc(alias = "getrs")]
    pub fn solve(&self, b: &NdArray) -> Result<NdArray> {
        op("solve", &[b], || {
            self.device.0.check_readable(&b.0)?;
            self.substitute(&b.to(Device::CPU)?)?.to(self.device)
        })
    }

    /// As [`inverse`](super::inverse), without decomposing again.
    #[doc(alias = "getri")]
    pub fn inverse(&self) -> Result<NdArray> {
        op("inverse", &[&self.factors], || {
            self.substitute(&identity_like(&self.factors)?)?.to(self.device)
        })
    }

    pub(super) fn substitute(&self, b: &NdArray) -> Result<NdArray> {
        let sizes = Sizes::of_square(&self.factors)?;
        solve_columns(sizes, [self.dtype, self.factors.dtype()], b, |columns| {
            let work = columns.dtype();
            let (factors, pivots) =
                (Stack::view_of(&self.factors, work)?, Stack::view_of(&self.pivots, work)?);
            if let Some(scales) = &self.scales {
                columns.view_mut()?.mul_in_place(scales)?;
            }
            backend::linalg::lu_solve(&factors.0, &pivots.0, &mut columns.0)
        })
    }

    fn rounded(&self, x: &NdArray) -> Result<NdArray> {
        x.row_major_as(result_dtype(self.dtype))?.to(self.device)
    }
}

/// The determinant of a square matrix.
#[doc(alias = "matrixDeterminant")]
pub fn det(a: &NdArray) -> Result<NdArray> {
    on_host("det", [a], |[a]| determinants(a)?.slice(s![Ellipsis, 0])?.dup())
}

/// The sign of the determinant, and the natural logarithm of its magnitude, which does not
/// overflow. A determinant of 0 gives 0 and minus infinity.
///
/// ```
/// # use nd_ops::{array, linalg};
/// let (sign, logarithm) = linalg::slogdet(&array![[0.0, 1e300], [1e300, 0.0]])?;
/// assert_eq!(sign.item::<f64>()?, -1.0);
/// assert!(logarithm.all_close(600.0 * 10f64.ln(), 1e-15, 0.0)?);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[doc(alias = "logdet")]
pub fn slogdet(a: &NdArray) -> Result<(NdArray, NdArray)> {
    on_host("slogdet", [a], |[a]| {
        let forms = determinants(a)?;
        Ok((forms.slice(s![Ellipsis, 1])?.dup()?, forms.slice(s![Ellipsis, 2])?.dup()?))
    })
}

/// With a last axis of the value, its sign and its logarithm.
fn determinants(a: &NdArray) -> Result<NdArray> {
    let (sizes, lu) = (Sizes::of_square(a)?, Lu::new(a, a.dtype())?);
    let work = lu.factors.dtype();
    let (factors, pivots) = (Stack::view_of(&lu.factors, work)?, Stack::view_of(&lu.pivots, work)?);
    let mut forms = sizes.allocate(3, 1, work)?;
    let scales = lu.scales.as_ref().map_or(Ok(Vec::new()), NdArray::to_vec)?;
    backend::linalg::determinant(&factors.0, &pivots.0, &scales, &mut forms.0)?;
    forms.into_vectors(result_dtype(a.dtype()))
}
