//! Linear interpolation between points.

use nd_core::{DType, Result, bail};

use super::is_non_decreasing;
use crate::debug::op;
use crate::{Device, NdArray, backend};

/// At each element of `x`, the height of the line that joins the points `(xp[i], fp[i])`. Beyond its
/// ends the line is level. The result is `f64`, and has the shape of `x`. Arrays on a GPU go through
/// the host.
///
/// ```
/// # use nd_ops::{array, math};
/// let heights = math::interp(&array![-1.0, 0.5, 3.0], &array![0, 1, 2], &array![10, 20, 0])?;
/// assert_eq!(heights, array![10.0, 15.0, 0.0]);
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// # Errors
/// Unless `xp` and `fp` are vectors of one length, not empty, and `xp` is in ascending order.
#[doc(alias = "interpolate")]
pub fn interp(x: &NdArray, xp: &NdArray, fp: &NdArray) -> Result<NdArray> {
    op("interp", &[x, xp, fp], || {
        if xp.rank() != 1 || xp.shape() != fp.shape() || xp.is_empty() {
            let (xp, fp) = (xp.shape(), fp.shape());
            bail!(
                Shape,
                "the points need two vectors of one length above 0, not {xp:?} and {fp:?}"
            );
        }
        let device = Device::shared_by(&[x, xp, fp])?;
        let fetch = |x: &NdArray| x.to(Device::CPU)?.row_major_as(DType::F64);
        let (x, xp, fp) = (fetch(x)?, fetch(xp)?, fetch(fp)?);
        if !is_non_decreasing(&xp)? {
            bail!(Value, "the positions of the points must be in ascending order, without NaN");
        }
        let mut heights = Device::CPU.for_overwrite(x.shape(), DType::F64)?;
        let (x, xp, fp) = (x.as_slice()?, xp.as_slice()?, fp.as_slice()?);
        backend::host::interp(x, xp, fp, heights.view_mut()?.as_slice_mut()?);
        heights.to(device)
    })
}
