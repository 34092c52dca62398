//! Cumulative ops.

use nd_core::internal::{ReduceOp, resolve_axis};
use nd_core::{Axis, DType, Result};

use super::along_axis::on_axis;
use crate::NdArray;
use crate::backend;
use crate::debug::op;

/// # Cumulative ops
///
/// Each element of the result takes in those up to its own along the axis. The dtypes are those of
/// the [reductions](Self::sum); totals are kept in 64 bits, and NaN propagates. To run from the
/// end, [`flip`](Self::flip) before and after.
///
/// ```
/// # use nd_ops::array;
/// let x = array![1.0, 3.0, 2.0];
/// assert_eq!(x.cumsum(0)?, array![1.0, 4.0, 6.0]);
/// assert_eq!(x.cumsum_exclusive(0)?, array![0.0, 1.0, 4.0]);
/// assert_eq!(x.cummax(0)?, array![1.0, 3.0, 3.0]);
/// # Ok::<(), nd_core::Error>(())
/// ```
impl NdArray {
    /// The running sum.
    #[doc(alias = "cumsumi")]
    #[doc(alias = "cumulative_sum")]
    pub fn cumsum(&self, axis: impl Axis) -> Result<Self> {
        op("cumsum", &[self], || scan(ReduceOp::Sum, self, resolve_axis(axis, self.rank())?))
    }

    /// The running product.
    #[doc(alias = "cumulative_prod")]
    pub fn cumprod(&self, axis: impl Axis) -> Result<Self> {
        op("cumprod", &[self], || scan(ReduceOp::Prod, self, resolve_axis(axis, self.rank())?))
    }

    /// The least element so far.
    #[doc(alias = "minimum.accumulate")]
    pub fn cummin(&self, axis: impl Axis) -> Result<Self> {
        op("cummin", &[self], || scan(ReduceOp::Min, self, resolve_axis(axis, self.rank())?))
    }

    /// The greatest element so far.
    #[doc(alias = "maximum.accumulate")]
    pub fn cummax(&self, axis: impl Axis) -> Result<Self> {
        op("cummax", &[self], || scan(ReduceOp::Max, self, resolve_axis(axis, self.rank())?))
    }

    /// The sum of the elements before each, which starts at 0.
    pub fn cumsum_exclusive(&self, axis: impl Axis) -> Result<Self> {
        op("cumsum_exclusive", &[self], || shifted(self, axis, 0)?.cumsum(axis))
    }

    /// The product of the elements before each, which starts at 1.
    pub fn cumprod_exclusive(&self, axis: impl Axis) -> Result<Self> {
        op("cumprod_exclusive", &[self], || shifted(self, axis, 1)?.cumprod(axis))
    }

    /// The difference of each element and the one before it along `axis`, which gets one shorter.
    #[doc(alias = "ediff1d")]
    pub fn diff(&self, axis: impl Axis) -> Result<Self> {
        op("diff", &[self], || {
            let axis = resolve_axis(axis, self.rank())?;
            self.slice(&on_axis(axis, 1..))?.try_sub(self.slice(&on_axis(axis, ..-1))?)
        })
    }
}

/// `x` moved one place on, with `first` in front.
fn shifted(x: &NdArray, axis: impl Axis, first: u8) -> Result<NdArray> {
    let padded = x.pad_axis((1, 0), crate::PadMode::constant(first), axis)?;
    padded.slice(&on_axis(resolve_axis(axis, x.rank())?, ..-1))
}

fn scan(op: ReduceOp, x: &NdArray, axis: usize) -> Result<NdArray> {
    let dtype = op.result_dtype(x.dtype())?;
    if x.place().is_host() {
        let mut result = x.device().for_overwrite(x.shape(), dtype)?;
        return backend::scan(op, &x.0, axis, result.0.target()?).map(|()| result);
    }
    let computed =
        if dtype.is_float() || dtype == DType::U64 { dtype.computed_as() } else { DType::I64 };
    let mut result = x.device().for_overwrite(x.shape(), computed)?;
    backend::scan(op, &x.row_major_as(computed)?.0, axis, result.0.target()?)?;
    if computed == dtype { Ok(result) } else { result.cast(dtype) }
}
