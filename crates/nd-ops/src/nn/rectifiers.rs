//! The rectifiers that are no function of one element alone.

use nd_core::internal::{BinaryOp, resolve_axis};
use nd_core::{Axis, Result};

use super::{check_spreads, float_op};
use crate::NdArray;
use crate::array::arithmetic::unnamed;

/// `x` above 0, and `slopes` times `x` below. The slopes broadcast to `x`.
///
/// ```
/// # use nd_ops::{array, nn};
/// let x = array![[-4.0, -4.0], [1.0, 2.0]];
/// assert_eq!(nn::prelu(&x, &array![0.5, 0.25])?, array![[-2.0, -1.0], [1.0, 2.0]]);
/// # Ok::<(), nd_core::Error>(())
/// ```
pub fn prelu(x: &NdArray, slopes: &NdArray) -> Result<NdArray> {
    float_op("prelu", [x, slopes], |[x, slopes]| {
        check_spreads("slopes", &slopes, x.shape())?;
        unnamed(BinaryOp::LeakyRelu, &x, &slopes)
    })
}

/// `max(x, 0)` and `max(-x, 0)`, joined along `axis`.
#[doc(alias = "cReLU")]
pub fn crelu(x: &NdArray, axis: impl Axis) -> Result<NdArray> {
    float_op("crelu", [x], |[x]| {
        let (axis, mut shape) = (resolve_axis(axis, x.rank())?, x.shape().to_vec());
        let len = shape[axis];
        shape[axis] = len.saturating_mul(2);
        let mut both = x.device().for_overwrite(shape, x.dtype())?;
        let (positive, negative) = both.split_at_mut(len, axis)?;
        x.lazy().maximum(0).eval_into(positive)?;
        (-x.lazy()).maximum(0).eval_into(negative)?;
        Ok(both)
    })
}
