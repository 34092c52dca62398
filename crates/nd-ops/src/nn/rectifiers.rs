//! The rectifiers that are no function of one element alone.

use nd_core::{Axis, Result};

use super::{check_spreads, float_op};
use crate::NdArray;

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
        (x.lazy().maximum(0) + x.lazy().minimum(0) * slopes).eval()
    })
}

/// `max(x, 0)` and `max(-x, 0)`, joined along `axis`.
#[doc(alias = "cReLU")]
pub fn crelu(x: &NdArray, axis: impl Axis) -> Result<NdArray> {
    float_op("crelu", [x], |[x]| {
        NdArray::concat([x.maximum(0)?, (-x.lazy()).maximum(0).eval()?], axis)
    })
}
